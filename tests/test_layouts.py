"""Models that list the same atoms share work, and yet each gets the result that it would get alone."""

import numpy as np
import pytest
from samples import TARGET, atom_lines, in_chain, number, put, renumbered, save, shifted

import foldgauge
from foldgauge.cli.main import run
from foldgauge.structure.recent import Recent


def variants():
    """Files that differ in one thing at a time, which the shared work must notice."""
    lines = [line for line in atom_lines(TARGET) if line[16] == " "]
    middle = number(lines[len(lines) // 2])
    front, back = ([line for line in lines if (number(line) < middle) == side] for side in (True, False))
    at = next(at for at, line in enumerate(lines) if line[12:16] == " CB ")

    def changed(*new):
        return [*lines[:at], *new, *lines[at + 1 :]]

    def conformers(first, second):
        return changed(put(put(lines[at], 17, "A"), 55, first), *shifted([put(put(lines[at], 17, "B"), 55, second)], 3))

    yield lines
    yield changed(put(lines[at], 13, " CX "))
    yield conformers("  0.70", "  0.30")
    yield conformers("  0.30", "  0.70")
    yield [put(line, 31, f"{-float(line[30:38]):8.3f}") for line in lines]
    for step in (0, 40):
        # A break tells where a missing residue belongs, and where a second copy begins.
        gapped = [*front, *shifted([line for line in back if number(line) > middle], step)]
        yield renumbered(gapped, lambda old: 200 + old - (old > middle))
        yield [*in_chain(shifted(lines, step), "A"), *in_chain(shifted(lines, 40 - step), "B")]
        yield [*in_chain(front, "A"), *in_chain(shifted(back, step), "B")]


@pytest.mark.parametrize("is_dimer", [False, True])
def test_a_result_does_not_depend_on_the_models_before_it(tmp_path, monkeypatch, is_dimer):
    models = [save(tmp_path / f"{at}.pdb", lines) for at, lines in enumerate(variants())]
    target, options = models[6] if is_dimer else TARGET, {"measures": "rmsd_all,lddt"}
    together = foldgauge.score(target, models * 3, threads=2, **options).rows()
    monkeypatch.setattr(Recent, "get", lambda self, key: None)
    assert together == foldgauge.score(target, models, threads=1, **options).rows() * 3


def test_shared_arrays_cannot_be_changed():
    (result,) = foldgauge.score_each(TARGET, TARGET, measures="rmsd_ca")
    model = result.comparison.model
    for array in (result.comparison.residue_map, model.residues, model.kind, model.starts):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[1]


def test_numbers_in_mmcif_are_read_as_python_reads_them(tmp_path, rng):
    sizes = rng.uniform(-1, 1, 600) * 10.0 ** rng.integers(-3, 5, 600)
    texts = [f"{size:.{places}f}" for size, places in zip(sizes, rng.integers(0, 11, 600), strict=True)]
    texts[:6] = "5.", ".5", "-.5", "+1.5", "-1.25E-2", "'7.5'"
    tags = "label_atom_id label_comp_id auth_seq_id Cartn_x Cartn_y Cartn_z"
    rows = [f"CA GLY {at + 1}{' ' * (at % 70)} {' '.join(texts[3 * at : 3 * at + 3])}" for at in range(200)]
    (path := tmp_path / "model.cif").write_text(
        "\n".join(["data_model", "loop_", *(f"_atom_site.{tag}" for tag in tags.split()), *rows])
    )
    structure = foldgauge.read_structure(path)
    assert structure.ca[np.argsort(structure.number)].ravel().tolist() == [float(text.strip("'")) for text in texts]


def test_a_long_list_of_files_keeps_its_order(tmp_path, capsys):
    models = [str(save(tmp_path / f"{at}.pdb", atom_lines(TARGET))) for at in range(24)]
    assert run(["score", str(TARGET), *models[:12], "--measures", "rmsd_ca", *models[12:]]) == 0
    assert [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()[1:]] == models
