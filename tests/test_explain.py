"""`explain`: its kernels against naive twins, errors that were built in, DynDom's answers, and its output folder."""

import itertools
import os
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from browser import opened
from naive import distances, gaps, kabsch
from samples import (
    ENSEMBLE,
    EXAMPLES,
    HAIRPIN,
    REPRESSOR,
    ROUND,
    atom_lines,
    changed,
    in_chain,
    moved,
    number,
    one_row,
    put,
    random_walk,
    save,
    shifted,
)
from scipy.spatial.transform import Rotation

import foldgauge
from foldgauge.kernels.domains import best_path, rigid_sets
from foldgauge.measures.dockq import dockq_class

LDH, HINGED = ROUND / "targets/ldh.pdb.gz", ROUND / "models/ldh/dahlia.pdb.gz"
TARGET = foldgauge.read_structure(ROUND / "targets/mdh.pdb.gz")  # numbered 1 to 146


def explain(target, model, **options):
    return foldgauge.explain(target, model, measures="gdt_ts", **options)


def naive_sets(model, target, epsilon):
    labels = np.full(len(model), -1)
    for label in itertools.count():
        is_free, stable = (labels < 0) & ~np.isnan(model[:, 0]), {}
        for members in (distances(target) <= 10)[is_free] & is_free:
            while members.sum() >= 5 and members.tobytes() not in stable:
                errors = gaps(kabsch(model[members], target[members])(model), target)
                if np.array_equal(chosen := is_free & (errors <= epsilon), members):
                    stable[members.tobytes()] = members.sum(), -np.square(errors[members]).sum(), members.tolist()
                members = chosen
        if not stable or max(stable.values())[0] < 15:
            return labels
        labels[max(stable.values())[2]] = label


@pytest.mark.parametrize(("group", "epsilon"), [("cedar", 1.5), ("dahlia", 3.0), ("elm", 3.0)])
def test_adaptive_fitting_agrees_with_its_twin(group, epsilon):
    model = foldgauge.read_structure(ROUND / f"models/mdh/{group}.pdb.gz").ca.copy()
    model[[0, 40, 41]] = np.nan
    found = rigid_sets(model, TARGET.ca, np.full(len(model), 10.0), epsilon, np.full(20, 15), 400)
    assert found.max() > 0
    assert found.tolist() == naive_sets(model, TARGET.ca, epsilon).tolist()


def test_the_path_is_the_cheapest_of_all(rng):
    squares, chain = rng.exponential(12, (3, 7)), np.array([0, 0, 0, 0, 1, 1, 1])

    def cost(path):
        changes = (np.diff(path) != 0) & (np.diff(chain) == 0)
        return (squares / (squares + 9))[path, np.arange(7)].sum() + 0.2 * changes.sum()

    assert tuple(best_path(squares, chain, 3.0, 0.2)[0]) == min(itertools.product(range(3), repeat=7), key=cost)


def screwed(degrees, slide=0.0, first=90):
    """The target's atoms, with those from one residue on turned about its CA, and moved along the axis."""
    xyz, axis = TARGET.xyz.copy(), np.array([2, -1, 2]) / 3
    turn = Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix()
    xyz[first:] = (xyz[first:] - TARGET.ca[first]) @ turn.T + TARGET.ca[first] + slide * axis
    return xyz


@pytest.mark.parametrize(("degrees", "slide"), [(25, 0), (70, 2), (70, -2), (175, 0)])
def test_a_domain_that_only_moved_has_its_angle_and_no_wrong_segment(degrees, slide, rng):
    found = explain(TARGET, moved(changed(TARGET, xyz=screwed(degrees, slide)), rng))
    assert found.domains["angle"].to_list() == pytest.approx([0, degrees], abs=0.3)
    assert found.domains["slide"][1] == pytest.approx(slide, abs=0.1)
    assert abs(int(found.domains["hinges"][1].split("-")[0]) - 90) <= 1
    assert found.domains["gdt_ts"].min() > 99
    assert found.segments.is_empty()
    assert f"domain 2 is turned by {degrees}°" in found.sentences[1]


def test_segments_are_found_in_a_domain_that_moved(rng):
    xyz = screwed(60)
    xyz[120:128] += rng.normal(0, 3, (8, 1, 3)) + 8
    xyz[40:52] = TARGET.xyz[43:55, 1:2] + TARGET.xyz[40:52] - TARGET.xyz[40:52, 1:2]
    model = changed(TARGET, xyz=xyz).take(np.arange(5, 146))
    found = explain(TARGET, model)
    assert found.segments["kind", "residues", "domain", "shift"].rows() == [
        ("missing", "1-5", None, None),
        ("register shift", "41-52", 1, 3),
        ("wrong", "121-128", 2, None),
    ]
    assert "The sequence is out of register at 41-52 (by +3)." in found.sentences


def trace(xyz):
    return foldgauge.Structure.from_arrays(xyz, "CA", "ALA", np.arange(1, len(xyz) + 1))


@pytest.mark.parametrize("shift", [1, 2, 4])
def test_a_whole_chain_out_of_register(shift):
    found = explain(trace(TARGET.ca[:-shift]), trace(TARGET.ca[shift:]), pair="order")
    shifts = found.segments.filter(kind="register shift")
    assert set(shifts["shift"]) == {shift}
    assert shifts["size"].sum() > 120


def test_a_helix_that_screwed_along_itself_is_no_domain():
    steps = np.arange(25.0)
    helix = np.column_stack([2.3 * np.cos(1.745 * steps), 2.3 * np.sin(1.745 * steps), 1.5 * steps]) + TARGET.ca[-1]
    target, model = (trace(np.vstack([TARGET.ca, part])) for part in (helix[:-1], helix[1:]))
    found = explain(target, model, pair="order")
    assert (len(found.domains), found.segments["kind", "shift"].rows()) == (1, [("register shift", 1)])


def test_scattered_pieces_are_no_domains(rng):
    pieces = [moved(TARGET, rng).xyz[first : first + 20] for first in range(0, 146, 20)]
    found = explain(TARGET, changed(TARGET, xyz=np.concatenate(pieces)))
    assert found.domains.is_empty()
    assert found.sentences[0].startswith("No domain of the model fits the target within 3 Å")


def test_confident_but_wrong(tmp_path):
    def lines(plddt):
        for line in atom_lines(ROUND / "targets/mdh.pdb.gz"):
            line = put(line, 61, f"{plddt.get(number(line) // 10, 92):6.2f}")
            yield shifted([line], 9)[0] if number(line) // 10 in plddt and number(line) % 10 < 6 else line

    found = explain(TARGET, save(tmp_path / "model.pdb", list(lines({5: 88, 8: 45}))))
    assert found.segments.filter(kind="confident but wrong")["residues", "plddt"].rows() == [("50-55", 88)]
    assert found.segments.filter(kind="wrong")["residues"].to_list() == ["50-55", "80-85"]


@pytest.mark.parametrize("length", [1, 2, 3, 5, 14, 40, 700])
def test_odd_models_are_explained(length, rng):
    target = random_walk(rng, length)
    for xyz in (target, -target, random_walk(rng, length), np.outer(np.arange(length), [3.8, 0, 0])):
        for epsilon in (0.5, 10):
            assert explain(trace(target), trace(xyz), pair="order", epsilon=epsilon).sentences


def test_the_domains_scores_are_those_of_score():
    for row in explain(LDH, HINGED).domains.to_dicts():
        fitting = one_row(LDH, HINGED, residues=row["residues"], measures="rmsd_ca")
        assert (fitting["matched"], fitting["rmsd_ca"]) == pytest.approx((row["size"], row["rmsd_ca"]))
        span = one_row(LDH, HINGED, residues=row["span"], measures="gdt_ts,lddt")
        assert (span["gdt_ts"], span["lddt"]) == pytest.approx((row["gdt_ts"], row["lddt"]))


@pytest.mark.parametrize("order", [1, -1])
def test_angles_agree_with_dyndom(order, unpacked):
    folder = unpacked("motions/dyndom") / "pdb"
    published = {
        (("4ake", "A"), ("2eck", "B")): ([0, 53.0, 46.1], [133, 43, 34], [1.18, 1.41]),
        (("1OMP", "A"), ("1ANF", "A")): ([0, 36.0], [203, 163], [-0.55]),
    }
    for pair, (angles, sizes, slides) in published.items():
        (target, chain), (model, model_chain) = pair[::order]
        found = explain(
            folder / f"{target}.pdb", folder / f"{model}.pdb", chain=chain, mapping=f"{chain}:{model_chain}"
        )
        assert found.domains["angle"].to_list() == pytest.approx(angles, abs=3)
        assert found.domains["size"].to_list() == pytest.approx(sizes, rel=0.15)
        assert found.domains["slide"][1:].to_list() == pytest.approx(slides, abs=0.5)


def test_the_receptor_has_two_good_domains(data):
    folder = data / "modern/glp1r_6x18"
    found = explain(folder / "6x18.cif.gz", folder / "chai_pred.model_idx_0.rank_0.cif.gz", chain="R")
    assert found.domains["span"].to_list() == ["136-423", "29-129"]
    assert found.domains["gdt_ts"].to_list() == pytest.approx([84, 95], abs=1)


def naive_contacts(structure):
    polymers = structure.polymers
    atoms = np.flatnonzero(polymers.is_compared[: polymers.starts[len(polymers)]])
    residues = [polymers.identify(residue)[:2] for residue in polymers.atom_residues[atoms]]
    close = np.argwhere(distances(polymers.coordinates[atoms]) < 5)
    return {(*residues[a], *residues[b]) for a, b in close.tolist() if residues[a][0] < residues[b][0]}


def test_lost_and_false_contacts_of_a_protein_on_dna():
    target, _, model = foldgauge.read_structures(REPRESSOR)
    found, native, predicted = explain(target, model), naive_contacts(target), naive_contacts(model)
    for kind, expected in (("lost", native - predicted), ("false", predicted - native)):
        listed = found.contacts.filter(kind=kind)
        pairs = {
            (*min(row[:2], row[2:]), *max(row[:2], row[2:]))
            for row in listed["chain_1", "number_1", "chain_2", "number_2"].rows()
        }
        assert pairs == expected != set()
        assert found.interfaces[kind].sum() == len(expected)
        assert ((listed["target_distance"] < 5) == (kind == "lost")).all()
        assert ((listed["model_distance"] < 5) == (kind == "false")).all()
    for row in found.chains.to_dicts():
        assert row["gdt_ts"] == one_row(target, model, chain=row["chain"], measures="gdt_ts")["gdt_ts"]


def test_a_false_interface_and_a_missing_chain(tmp_path):
    lines = atom_lines(LDH)

    def chains(name, **places):
        copies = [line for chain, by in places.items() for line in in_chain(shifted(lines, by), chain)]
        return save(tmp_path / name, copies)

    found = explain(chains("t.pdb", A=0, B=100, C=200), chains("m.pdb", A=0, B=30), chain="all", mapping="A:A,B:B")
    assert found.interfaces["chain_1", "chain_2", "contacts", "dockq"].rows() == [("A", "B", 0, None)]
    assert found.chains["model_chain", "gdt_ts"].rows() == [("A", 100), ("B", 100), (None, 0)]
    assert found.sentences[-1].startswith("Chains that are apart in the target touch in the model: A and B")


def test_the_classes_of_dockq():
    classes = [dockq_class(value) for value in (0, 0.229, 0.23, 0.49, 0.799, 0.8, 1)]
    assert classes == ["incorrect", "incorrect", "acceptable", "medium", "medium", "high", "high"]


def test_a_docking_pose(tmp_path):
    files = EXAMPLES / "ligand/dhfr.pdb.gz", EXAMPLES / "ligand/poses.sdf.gz"
    rmsd = foldgauge.score(*files, measures="ligand_rmsd")["ligand_rmsd"][4]
    found = foldgauge.explain(*files, tmp_path, model_number=5)
    assert found.sentences == [f"Ligand TQD A:301 has the wrong pose (RMSD {rmsd:.1f} Å)."]
    assert found.domains.is_empty()
    assert 'id="ligands"' in (tmp_path / "report.html").read_text()


def test_ensembles_and_files_of_several_models(caplog):
    assert explain(HAIRPIN, HAIRPIN).result.scores["gdt_ts"].value == 100
    assert "8 conformers and the first is used" in caplog.text
    assert "the first is explained" in caplog.text
    assert explain(HAIRPIN, HAIRPIN, model_number=8).result.model.endswith("#8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ENSEMBLE, ENSEMBLE, "--model-number", 13], "there are fewer models"),
        ([ENSEMBLE, ENSEMBLE, "--model-number", 0], "a whole number from 1"),
        ([LDH, HINGED, "--epsilon", "nan"], "epsilon must be from 0.5 to 10"),
        ([LDH, ENSEMBLE], "not the target's protein"),
    ],
)
def test_bad_input_writes_nothing(arguments, message, command, tmp_path):
    done = command("explain", *arguments, "-o", tmp_path / "out")
    assert (done.status, message in done.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The output for a dimer with a turned chain, whose names mean something to programs."""
    root, name = tmp_path_factory.mktemp("explain"), '<i>a; b, "c" #$d'

    def dimer(path):
        return [line if number(line) < 100 else put(line, 22, ";") for line in in_chain(atom_lines(path), "=")]

    files = save(root / "t.pdb", dimer(LDH)), save(root / f"{name}.pdb", dimer(HINGED))
    foldgauge.explain(*files, root / name, epsilon=2.5)
    return root / name


def test_the_folder(folder):
    domains = pl.read_csv(folder / "domains.tsv", separator="\t")
    assert domains.columns[:5] == ["domain", "residues", "size", "rmsd_ca", "angle"]
    assert domains["residues"][0].startswith("'=:")
    assert '"epsilon": 2.5' in (folder / "foldgauge.json").read_text()
    target, model = (foldgauge.read_structure(folder / f"{name}.pdb") for name in ("target", "model"))
    for structure in (target, model):
        assert structure.atoms["b_factor"][structure.ca_atoms] == pytest.approx(gaps(target.ca, model.ca), abs=0.01)
    assert not any("$" in (folder / name).read_text() for name in ("view.pml", "view.cxc"))
    with opened(folder / "report.html") as page:
        assert page.locator("h1").inner_text().startswith(folder.name)
        assert "domain 2 is turned by" in page.locator("#summary").inner_text()
        assert "The target has chains =,;." in page.locator(".notices").inner_text()
        assert "epsilon = 2.5 Å" in page.locator("#domains").inner_text()
        assert page.locator("#interfaces table").count() == 2


def test_pymol_opens_both_from_another_folder(folder, tmp_path):
    if not (pymol := shutil.which("pymol")):
        pytest.skip("PyMOL is not on the PATH")
    report = "iterate name CA, print(model, b, *cmd.get_color_tuple(color), file=open('atoms', 'a'))"
    environment = {"PATH": os.defpath}  # Debian's PyMOL needs the system's Python.
    shutil.copytree(folder, tmp_path / "moved here")
    done = subprocess.run(
        [pymol, "-cqk", "moved here/view.pml", "-d", report],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "error" not in (done.stdout + done.stderr).lower()
    atoms = [line.split() for line in (tmp_path / "atoms").read_text().splitlines()]
    assert sorted(atom[0] for atom in atoms) == ["prediction"] * 140 + ["target"] * 140
    best, *_, worst = sorted([float(value) for value in atom[1:]] for atom in atoms if atom[0] == "prediction")
    assert best[1:] == pytest.approx([0, best[0] / 2, 1], abs=0.02)
    assert worst[1:] == [1, 0, 0]
