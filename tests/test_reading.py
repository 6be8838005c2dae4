"""Files as programs really write them."""

import gzip
import re

import gemmi
import numpy as np
import pytest
from samples import ENSEMBLE, MODEL, atom_lines, in_chain, number, put, renumbered, save, shifted

import foldgauge
from foldgauge import InputError, read_structure, read_structures
from foldgauge.chemistry.components import NAMES
from foldgauge.io.writing import mmcif_text, pdb_text
from foldgauge.structure.records import polymer_records

LINES = atom_lines()
CLEAN = read_structure(MODEL)


def residue(at):
    return [line for line in LINES if number(line) == at]


def replaced(at, lines):
    return [line for line in LINES if number(line) < at] + lines + [line for line in LINES if number(line) > at]


def conformer(lines, altloc, occupancy):
    return [put(put(line, 17, altloc), 55, f"{occupancy:6.2f}") for line in lines]


def hetero(lines, name):
    return [put(put(line, 1, "HETATM"), 18, name) for line in lines]


def interleaved(a, b):
    return [line for pair in zip(a, b, strict=True) for line in pair]


SELENO = [line.replace(" SD ", "SE  ") for line in hetero(residue(80), "MSE")]
MINOR, MAJOR = conformer(shifted(residue(20), 2), "A", 0.3), conformer(residue(20), "B", 0.7)
SAME = {
    "lower-case names": [line[:12] + line[12:20].lower() + line[20:] for line in LINES],
    "ends after z": [line[:54] for line in LINES],
    "TS segments": ["PFRMAT TS", "MODEL 1", "PARENT N/A", *replaced(50, ["TER", "PARENT 1abc", *residue(50)]), "END"],
    "text that starts like a record": ["ATOMIC MODEL BY A SERVER", "MODELLER", *replaced(9, ["ENDING", *residue(9)])],
    "the second conformer is major": replaced(20, interleaved(MINOR, MAJOR)),
    "conformers in blocks": [*replaced(20, MINOR), *MAJOR],
    "two amino acids at one site": replaced(20, interleaved([put(line, 18, "THR") for line in MINOR], MAJOR)),
    "repeated atom": replaced(20, residue(20) + shifted(residue(20)[1:2], 3)),
    "repeated residues": replaced(50, residue(50) + shifted(residue(48) + residue(49) + residue(50), 1)),
    "side chains last": sorted(LINES, key=lambda line: line[12:16].strip() not in ("N", "CA", "C", "O")),
    "selenomethionine": replaced(80, SELENO),
    "selenomethionine last": [*replaced(80, []), "TER", *SELENO],
    "a phosphorylated residue": replaced(12, hetero(residue(12), "TPO")),
    "four-letter names": [put(line, 18, "LYSH") if line[17:20] == "LYS" else line for line in LINES],
    "a free amino acid": [*LINES, "TER", *renumbered(hetero(shifted(residue(20), 30), "VAL"), lambda _: 104)],
    "a water with a used number": [*LINES, *hetero(residue(20)[3:4], "HOH")],
    "overflowed B-factors": [put(line, 61, "******") for line in LINES],
}


def assert_clean(structure):
    assert structure.sequence == CLEAN.sequence
    assert structure.number.tolist() == CLEAN.number.tolist()
    assert len(structure.chain_names) == 1
    np.testing.assert_array_equal(structure.xyz, CLEAN.xyz)


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_model(form, tmp_path):
    (structure,) = read_structures(save(tmp_path / "model", SAME[form]))
    assert_clean(structure)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_ends_and_byte_order_mark(ending, tmp_path):
    (tmp_path / "model").write_bytes(ending.join(LINES).encode("utf-8-sig"))
    assert_clean(read_structure(tmp_path / "model"))


def test_chains_without_names_are_kept_apart(tmp_path):
    blank = in_chain(LINES, " ")
    closed = [*blank, put(blank[-1], 14, "OXT"), "TER"]
    for lines in (blank + blank, blank[-300:] + blank, closed + renumbered(blank, lambda n: n + 103)):
        chains = read_structure(save(tmp_path / "model", lines)).polymers.split()
        assert len(chains) == 2
        assert chains[1].sequence == CLEAN.sequence


def test_large_residue_numbers(tmp_path):
    lines = [put(line, 23, text) for at, text in enumerate(["9999 ", "A000 ", "10001"], 1) for line in residue(at)]
    assert read_structure(save(tmp_path / "model", lines)).number.tolist() == [9999, 10000, 10001]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[6][:45], "cut short"),
        (put(LINES[6], 31, "********"), "coordinate"),
        (put(LINES[6], 39, "     nan"), "coordinate"),
        (LINES[6][:29] + " " + LINES[6][29:], "coordinate"),
        (put(LINES[6], 23, "  x1"), "residue number"),
    ],
)
def test_a_bad_line_spoils_only_its_own_model(line, cause, tmp_path):
    path = save(tmp_path / "two", ["MODEL 1", *LINES[:6], line, *LINES[7:], "END", "MODEL 2", *LINES, "END"])
    bad, good = foldgauge.score(MODEL, path, measures="gdt_ts").to_dicts()
    assert (bad["model"], bad["status"], bad["gdt_ts"]) == (f"{path}#1", "error", None)
    assert bad["note"].startswith(f"{path}, line 8:")
    assert cause in bad["note"]
    assert (good["model"], good["gdt_ts"]) == (f"{path}#2", 100)


def gemmi_cif(path):
    structure = gemmi.read_structure(str(path))
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


def test_mmcif_from_gemmi_reads_like_the_pdb_file(tmp_path):
    decoy = "data_x\n_note.text\n;\n_atom_site.id in a text field\n;\n# _atom_site.id\n_note.more '_atom_site.id'\n"
    (tmp_path / "e").write_text(decoy + gemmi_cif(ENSEMBLE))
    for from_cif, from_pdb in zip(read_structures(tmp_path / "e"), read_structures(ENSEMBLE), strict=True):
        assert from_cif.sequence == from_pdb.sequence
        np.testing.assert_allclose(from_cif.xyz, from_pdb.xyz)


def test_mmcif_in_other_layouts(tmp_path):
    text = gemmi_cif(MODEL)
    quoted, wrapped = text.replace(" CA ", ' "CA" '), re.sub(r"(?m)^(ATOM \S+ \S+) ", "\\1 # comment\n", text)
    for variant in (text.replace("Cartn", "CARTN"), quoted, wrapped, text.replace("\n", "\r\n")):
        (tmp_path / "m.cif").write_text(variant)
        assert_clean(read_structure(tmp_path / "m.cif"))
    (tmp_path / "m.cif").write_text(text + text)
    assert len(read_structures(tmp_path / "m.cif")) == 2


def test_mmcif_faults_name_the_line(tmp_path):
    lines = gemmi_cif(MODEL).splitlines()
    at = next(index for index, line in enumerate(lines) if line.startswith("ATOM")) + 5
    with pytest.raises(InputError, match=f"line {at + 1}: the atom record is cut short"):
        read_structure(save(tmp_path / "m.cif", [*lines[:at], lines[at][:20]]))
    with pytest.raises(InputError, match="no column cartn_y"):
        read_structure(save(tmp_path / "m.cif", [line for line in lines if "Cartn_y" not in line]))


def assert_as_gemmi_reads(structure, path):
    model = gemmi.read_structure(str(path))[0]
    atoms = {
        (a.chain.name, a.residue.seqid.num, a.residue.seqid.icode.strip(), a.atom.name, a.atom.altloc): a.atom.pos
        for a in model.all()
    }
    for atom in np.flatnonzero(~np.isnan(structure.coordinates[:, 0])):
        (name, *_, altloc), place = structure.atoms[atom].item(), structure.identify(structure.atom_residues[atom])[:3]
        assert np.allclose(atoms[*place, name.decode(), altloc.decode() or "\0"].tolist(), structure.coordinates[atom])
    assert len(structure) >= sum(res.name in NAMES and bool(res.get_ca()) for c in model for res in c.first_conformer())


def test_real_entries_read_as_gemmi_reads_them(data):
    for name in ["modern/glp1r_6x18/6x18.cif.gz", "xray/1l2h.cif.gz", "xray/5orl.pdb.gz", "xray/3k0n.pdb.gz"]:
        assert_as_gemmi_reads(read_structure(data / name), data / name)


@pytest.mark.parametrize(("name", "render"), [("out.pdb", pdb_text), ("out.cif", mmcif_text)])
def test_written_files_open_in_gemmi(name, render, tmp_path):
    two = read_structure(save(tmp_path / "two", in_chain(LINES, "A") + in_chain(shifted(LINES, 40), "B")))
    (tmp_path / name).write_text(
        render(polymer_records(two, [two.coordinates, two.coordinates + 1], np.arange(len(two)) / 10))
    )
    assert_as_gemmi_reads(two, tmp_path / name)
    again = gemmi.read_structure(str(tmp_path / name))
    assert (len(again), again[1]["B"][0][0].b_iso) == (2, pytest.approx(len(CLEAN) / 10))


def test_damaged_files_raise_only_input_errors(rng, tmp_path):
    for original in (gzip.decompress(MODEL.read_bytes()), gemmi_cif(MODEL).encode()):
        for _ in range(150):
            damaged = np.frombuffer(original[: rng.integers(1, 9000)], np.uint8).copy()
            damaged[rng.integers(len(damaged), size=3)] = rng.choice(list(b"\n \"';_#9.-\xff\0"), 3)
            (tmp_path / "m").write_bytes(damaged.tobytes())
            assert "unexpected" not in "".join(foldgauge.score(CLEAN, tmp_path / "m")["note"])


SECOND = shifted(renumbered(LINES, lambda n: n + 103), 60)


@pytest.mark.parametrize(
    "lines",
    [
        [*(put(line, 73, "PROA") for line in LINES), "TER", *(put(line, 73, "PROB") for line in SECOND)],
        [*LINES, put(LINES[-1], 14, "OT2"), "TER", *SECOND],
        [*in_chain([*LINES, put(LINES[-1], 14, "OXT")], "A"), "TER", *in_chain(SECOND, "A")],
    ],
)
def test_two_molecules_under_one_id_with_running_numbers(lines, tmp_path):
    chains = read_structure(save(tmp_path / "model", lines)).polymers.split()
    assert [chain.sequence for chain in chains] == [CLEAN.sequence] * 2


@pytest.mark.parametrize(
    "lines",
    [
        renumbered(LINES, lambda n: n - 2 * (n > 70)),
        renumbered(LINES, lambda n: n - 60 * (n > 60)),
        renumbered(LINES, lambda n: 4 if n == 5 else n),  # two lysines whose insertion code was lost
        sorted(LINES, key=lambda line: 61 <= number(line) <= 70),
        [*LINES, "TER", *renumbered([put(line, 18, "SAH") for line in shifted(residue(14), 40)], lambda _: 300)],
    ],
)
def test_links_decide_what_is_one_chain(lines, tmp_path):
    structure = read_structure(save(tmp_path / "model", lines))
    assert (structure.sequence, len(structure.chain_names)) == (CLEAN.sequence, 1)
    np.testing.assert_array_equal(structure.xyz, CLEAN.xyz)


def test_a_lone_modified_residue_between_gaps_belongs_to_the_chain(tmp_path):
    lines = [line for line in replaced(80, SELENO) if number(line) not in (78, 79, 81)]
    assert 80 in read_structure(save(tmp_path / "model", lines)).number


def test_mmcif_models_listed_chain_by_chain(tmp_path):
    two = read_structure(save(tmp_path / "two", in_chain(LINES, "A") + in_chain(SECOND, "B")))
    lines = mmcif_text(polymer_records(two, [two.coordinates, two.coordinates])).splitlines()
    models = read_structures(save(tmp_path / "m.cif", sorted(lines, key=lambda line: line[-3:-1] == "B ")))
    assert [(len(model), model.chain_names) for model in models] == [(206, ("A", "B"))] * 2


def test_every_way_to_write_a_coordinate_is_read_as_python_reads_it(tmp_path, rng):
    usual = [f"{value:8.3f}" for value in (*rng.uniform(-999, 9998, 200), *rng.normal(0, 1, 200), -0.0)]
    fields = [*usual, "   -.500", "    .500", "  +1.250", "0012.500", "12.5    ", " 1.25e+1", "  12.50 ", "     -12"]
    lines = [f"ATOM  {at:5}  CA  GLY A{at:4}    {field}{0:8.3f}{5 * at:8.3f}" for at, field in enumerate(fields, 1)]
    assert read_structure(save(tmp_path / "m", lines)).ca[:, 0].tolist() == list(map(float, fields))
    for field in (" 1 2.500", " 1-2.500", " --2.500", "  12.5-0"):
        with pytest.raises(InputError, match="coordinate"):
            read_structure(save(tmp_path / "m", [put(lines[0], 31, field)]))
