"""The amino acids: their names, aliases and heavy atoms.

A residue's *kind* is its index in `NAMES`, and an atom's *slot* its index in `ATOMS[kind]`.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..kernels.jit import Ints, Ints3
from ..kernels.records import packed
from ..kernels.residues import MODIFIED, SLOTS

_SIDE_CHAINS = {
    "ALA": "CB",
    "ARG": "CB CG CD NE CZ NH1 NH2",
    "ASN": "CB CG OD1 ND2",
    "ASP": "CB CG OD1 OD2",
    "CYS": "CB SG",
    "GLN": "CB CG CD OE1 NE2",
    "GLU": "CB CG CD OE1 OE2",
    "GLY": "",
    "HIS": "CB CG ND1 CD2 CE1 NE2",
    "ILE": "CB CG1 CG2 CD1",
    "LEU": "CB CG CD1 CD2",
    "LYS": "CB CG CD CE NZ",
    "MET": "CB CG SD CE",
    "PHE": "CB CG CD1 CD2 CE1 CE2 CZ",
    "PRO": "CB CG CD",
    "SER": "CB OG",
    "THR": "CB OG1 CG2",
    "TRP": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "TYR": "CB CG CD1 CD2 CE1 CE2 CZ OH",
    "VAL": "CB CG1 CG2",
    "UNK": "CB",
}
NAMES = tuple(_SIDE_CHAINS)
LETTERS = "ARNDCQEGHILKMFPSTWYVX"
UNKNOWN = NAMES.index("UNK")
ATOMS = tuple(("N", "CA", "C", "O", *side_chain.split()) for side_chain in _SIDE_CHAINS.values())
N, CA, C, O, CB = range(5)  # noqa: E741

# Protonation states and termini as Amber, CHARMM and GROMACS name them.
_FORCE_FIELD_NAMES = {
    "ARG": "ARN",
    "ASP": "ASH ASPH ASPP",
    "CYS": "CYX CYM CYS2 CYSH",
    "GLU": "GLH GLUH GLUP",
    "HIS": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH",
    "LYS": "LYN LSN LYSH",
}
_ATOM_ALIASES = {"ILE": {"CD": "CD1"}, "MET": {"SE": "SD"}, "CYS": {"SE": "SG"}}
_TERMINAL_OXYGENS = {"OT1": "O", "OC1": "O", "O1": "O"}

# Atoms that differ in name only. The measures disagree on which of them may be exchanged.
CARBOXYLS_AND_RINGS = {
    "ASP": ["OD1 OD2"],
    "GLU": ["OE1 OE2"],
    "PHE": ["CD1 CD2", "CE1 CE2"],
    "TYR": ["CD1 CD2", "CE1 CE2"],
}
EQUIVALENT_ATOMS = CARBOXYLS_AND_RINGS | {"ARG": ["NH1 NH2"], "LEU": ["CD1 CD2"], "VAL": ["CG1 CG2"]}

DATA = Path(__file__).parents[1] / "data"


def data_rows(name: str) -> list[list[str]]:
    """The rows of a table in the package's data folder."""
    return [line.split("\t") for line in (DATA / name).read_text().splitlines()]


def slots_of(residue: str, atoms: Iterable[str]) -> list[int]:
    return [ATOMS[NAMES.index(residue)].index(atom) for atom in atoms]


def partner_slots(pairs: dict[str, list[str]]) -> Ints:
    """For each kind and slot, the slot that it may be exchanged with, which is mostly itself."""
    partners = np.tile(np.arange(SLOTS), (len(NAMES), 1))
    for residue, listed in pairs.items():
        for pair in listed:
            a, b = slots_of(residue, pair.split())
            partners[NAMES.index(residue), [a, b]] = b, a
    return partners


def _kinds_by_name() -> dict[str, int]:
    modified = {row[0]: row[1] for row in data_rows("parents.tsv")} | {"SEC": "CYS", "PYL": "LYS"}
    standard = {alias: parent for parent, aliases in _FORCE_FIELD_NAMES.items() for alias in aliases.split()}
    standard |= {prefix + name: name for name in NAMES for prefix in ("", "N", "C")}
    kinds = {name: NAMES.index(parent) + MODIFIED for name, parent in modified.items()}
    return kinds | {name: NAMES.index(parent) for name, parent in standard.items()}


def _atom_names() -> Ints3:
    table = np.full((len(NAMES), SLOTS + len(_TERMINAL_OXYGENS), 2), -1)
    for kind, atoms in enumerate(ATOMS):
        names = {atom: atom for atom in atoms} | _ATOM_ALIASES.get(NAMES[kind], {}) | _TERMINAL_OXYGENS
        table[kind, : len(names)] = [(packed(name), atoms.index(atom)) for name, atom in names.items()]
    return table


KINDS = _kinds_by_name()
PACKED_NAMES, PACKED_KINDS = np.array(sorted((packed(name), kind) for name, kind in KINDS.items())).T.copy()
PACKED_ATOMS = _atom_names()
ATOM_NAMES = np.array([atoms + ("",) * (SLOTS - len(atoms)) for atoms in ATOMS])
ELEMENTS = ATOM_NAMES.astype("U1")
