"""Chain ends, residue names, orders of residues and placeholders, as simulation and NMR programs write them."""

import gemmi
import numpy as np
import pytest
from samples import atom_lines, in_chain, number, put, renumbered, save, shifted

from foldgauge import read_structure
from foldgauge.structure.others import describe_others

LINES = in_chain(atom_lines(), " ")
NEXT, LATER = (shifted(renumbered(LINES, lambda n, by=by: n + by), 60) for by in (103, 300))


@pytest.fixture
def read(tmp_path):
    return lambda lines: read_structure(save(tmp_path / "model", lines))


def atom(like, name, residue=None, at=None):
    line = put(like, 13, f" {name:3}" if len(name) < 4 else name)[:66]
    return put(put(line, 18, residue), 23, f"{at:4}") if residue else line


def segment(lines, name):
    return [put(line, 73, name) for line in lines]


def renamed(lines, names):
    return [put(line, 18, names.get(line[17:20], line[17:20])) for line in lines]


def assert_same(structure, expected):
    assert (structure.sequence, structure.chain_names) == (expected.sequence, expected.chain_names)
    np.testing.assert_array_equal(structure.xyz, expected.xyz)


DIMERS = {
    **{name: [*LINES, atom(LINES[-1], name), *LATER] for name in ("OXT", "OT2", "OC2", "O2", "OT", "OCT2", "NT")},
    **{name: [*LINES, atom(LINES[-1], "N", name, 104), *LATER] for name in ("NME", "NH2", "NHE", "NMA")},
    "ACE": [*LINES, "TER", atom(LATER[0], "CH3", "ACE", 300), *LATER],
    "CHARMM's acetyl": [*LINES, atom(LATER[0], "CAY"), *LATER],
    "TER within running numbers": [*LINES, "TER", *NEXT],
    "segments": segment(LINES, "A   ") + segment(LATER, "B   "),
    "segments under one id": in_chain(segment(LINES, "PROA") + segment(NEXT, "PROB"), "P"),
    "falling numbers": [*LATER, atom(LATER[-1], "OXT"), *LINES],
    "a modified first residue": [*LINES, atom(LINES[-1], "OXT"), *(
        put(line, 1, "HETATM") if number(line) == 301 else line for line in LATER
    )],
    "an unplaced first atom": [*LINES, "TER", put(NEXT[0], 31, "9999.000" * 3), *NEXT[1:]],
}  # fmt: skip


@pytest.mark.parametrize("form", DIMERS)
def test_two_molecules_are_two_chains(form, read):
    assert [len(chain) for chain in read(DIMERS[form]).polymers.split()] == [103, 103]


HEAD, TAIL = ([line for line in LINES if (number(line) <= 50) == side] for side in (True, False))
CLOSED = [*LINES, atom(LINES[-1], "OXT")]
MONOMERS = {
    "a terminal oxygen before a linked residue": [*HEAD, atom(HEAD[-1], "OXT"), "TER", *TAIL],
    "a CASP submission": ["PFRMAT TS", *HEAD, atom(HEAD[-1], "OXT"), *shifted(TAIL, 30)],
    "an entry's gap": ["SEQRES   1 A  103  GLY", *HEAD, atom(HEAD[-1], "OXT"), *shifted(TAIL, 30)],
    "TER at a gap": [*HEAD, "TER", *renumbered(shifted(TAIL, 30), lambda n: n + 9)],
    "the end first": [*TAIL, atom(TAIL[-1], "OXT"), *HEAD],
    "conformers in blocks": [put(line, 17, altloc) for altloc in "AB" for line in CLOSED],
    "a modification's O2": [
        *(put(line, 18, "SEP") if number(line) == 50 else line for line in [*HEAD, atom(HEAD[-1], "O2")]),
        *shifted(TAIL, 30),
    ],
}


@pytest.mark.parametrize("form", MONOMERS)
def test_one_molecule_is_one_chain(form, read):
    assert [len(chain) for chain in read(MONOMERS[form]).polymers.split()] == [103]


@pytest.mark.parametrize("chain", " A")
@pytest.mark.parametrize(
    "names",
    [
        {"LYS": "LYS+", "ARG": "ARG+", "ASP": "ASP-", "GLU": "GLU-", "HIS": "HIST", "CYS": "CYSS", "PRO": "cPRO"},
        {"LYS": "LYSN", "ARG": "ARGN", "ASP": "ASP1", "ASN": "ASN1", "HIS": "HIS1", "CYS": "CYN", "GLN": "QLN"},
        {"ASP": "AS4", "GLU": "GL4", "HIS": "NHIE", "CYS": "CCYX", "LYS": "LYP", "ALA": "NALA"},
        {"ASP": "ASPT", "GLU": "GLUT", "HIS": "HSPT", "LYS": "LYST"},
    ],
)
def test_residue_names_of_other_programs(names, chain, read):
    lines = in_chain(LINES, chain)
    assert_same(read(renamed(lines, names)), read(lines))


@pytest.mark.parametrize("chain", ["AA", "HB", "T1", "A "])
def test_a_chain_id_in_column_21_is_no_part_of_a_name(chain, read):
    sugar = put(atom(LINES[0], "C1", "NAG", 1), 1, "HETATM")
    structure = read([*(put(line, 21, chain) for line in LINES), put(sugar, 21, "XY")])
    assert [chain.name for chain in structure.chains] == [chain.strip(), "XY"]
    assert structure.residues["name"].tolist() == [*read(LINES).residues["name"], b"NAG"]


def test_lipids_and_ligands_keep_their_names(read):
    cyanide = [put(atom(LINES[0], name, "CYN", 200), 1, "HETATM") for name in "CN"]
    structure = read([*LINES, *cyanide, *(atom(LINES[0], name, "POPC", 300) for name in ("N", "C12"))])
    assert describe_others(structure) == "CYN, POPC"
    assert {(chain.name, chain.type) for chain in structure.chains} == {("", "protein"), ("", "ligand")}


def test_the_header_names_a_modified_residues_parent(read):
    lines = in_chain(renamed(LINES, {"LYS": "ZZ_"}), "A")
    assert "X" in read(lines).sequence
    expected = read(in_chain(LINES, "A"))
    assert_same(read(["MODRES 1ABC ZZ_ A    4  LYS", *lines]), expected)
    text = gemmi.read_pdb_string("\n".join(lines)).make_mmcif_document().as_string()
    stated = ["_pdbx_struct_mod_residue.label_comp_id ZZ_", "_pdbx_struct_mod_residue.parent_comp_id LYS"]
    assert_same(read([text, *stated]), expected)


@pytest.mark.parametrize("only_ca", [False, True])
def test_residues_are_ordered_so_that_they_link(only_ca, read):
    lines = [line for line in CLOSED if line[12:16] == " CA " or not only_ca]
    keys = [f"{n:4} " for n in range(1, 51)] + [f"  50{code}" for code in "ABC"] + [f"  51{code}" for code in "CBA"]
    keys += [f"{n:4} " for n in range(51, 98)]
    imgt = [put(line, 23, keys[number(line) - 1]) for line in lines]
    assert_same(read(sorted(imgt, key=lambda line: line[22:27])), read(lines))
    assert_same(read(sorted(imgt, key=lambda line: line[22:27], reverse=True)), read(lines))
    backwards = sorted(lines, key=number, reverse=True)
    assert_same(read(backwards), read(lines))
    if not only_ca:
        assert_same(read(renumbered(backwards, lambda n: 200 - n)), read(lines))


@pytest.mark.parametrize(
    "place", ["9999.000" * 3 + "  1.00", "9999.999" * 3, "   0.000" * 3 + " -1.00", "  12.500" * 3 + "  0.00"]
)
def test_atoms_without_a_position_are_absent(place, read):
    def is_lost(line):
        return number(line) == 30 or (line[17:20] == "LYS" and line[13:15] in ("CE", "NZ"))

    expected = read([line for line in LINES if not is_lost(line)])
    assert_same(read([put(line, 31, place) if is_lost(line) else line for line in LINES]), expected)


def test_an_unoccupied_atom_at_the_origin_counts_only_where_all_are_unoccupied(read):
    lines = [put(LINES[0], 31, "   0.000" * 3 + "  0.00"), *(put(line, 55, "  1.00") for line in LINES[1:])]
    assert np.isnan(read(lines).xyz[0, 0]).all()
    assert read([put(line, 55, "  0.00") for line in lines]).xyz[0, 0].tolist() == [0, 0, 0]
