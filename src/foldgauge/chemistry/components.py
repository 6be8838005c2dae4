"""The built-in components, with their names, aliases and heavy atoms.

The amino acids come first, and then the nucleotides. A residue's *kind* is its index in `COMPONENTS`, and an atom's
*slot* is its index in the component's `atom_names`. `NAMES`, `ATOMS` and `ATOM_NAMES` cover the amino acids alone.
"""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ..kernels.records import packed
from ..kernels.residues import MODIFIED, SLOTS
from ..kernels.types import Ints, Ints3

MoleculeType = Literal["protein", "rna", "dna", "ligand", "ion", "water", "fragment"]
NUCLEIC_ACIDS: frozenset[MoleculeType] = frozenset(["rna", "dna"])
PROTEINS: frozenset[MoleculeType] = frozenset(["protein"])
POLYMERS = PROTEINS | NUCLEIC_ACIDS


class Component(NamedTuple):
    """A kind of residue. A modified residue has its parent's component, and its further atoms follow the parent's."""

    name: str
    type: MoleculeType
    atom_names: tuple[str, ...] = ()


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
LETTERS = "ARNDCQEGHILKMFPSTWYVXacgunacgtn"  # of the amino acids, the RNA and the DNA
UNKNOWN = NAMES.index("UNK")
ATOMS = tuple(("N", "CA", "C", "O", *side_chain.split()) for side_chain in _SIDE_CHAINS.values())
N, CA, C, O, CB = range(5)  # noqa: E741

_PHOSPHATE_AND_SUGAR = "P OP1 OP2 O5' C5' C4' O4' C3' O3' C2' C1'"
_BASES = {
    "A": "N9 C8 N7 C5 C6 N6 N1 C2 N3 C4",
    "C": "N1 C2 O2 N3 C4 N4 C5 C6",
    "G": "N9 C8 N7 C5 C6 O6 N1 C2 N2 N3 C4",
    "U": "N1 C2 O2 N3 C4 O4 C5 C6",
    "T": "N1 C2 O2 N3 C4 O4 C5 C7 C6",
    "N": "",
}
COMPONENTS = (
    *(Component(name, "protein", atoms) for name, atoms in zip(NAMES, ATOMS, strict=True)),
    *(Component(base, "rna", tuple(f"{_PHOSPHATE_AND_SUGAR} O2' {_BASES[base]}".split())) for base in "ACGUN"),
    *(Component(f"D{base}", "dna", tuple(f"{_PHOSPHATE_AND_SUGAR} {_BASES[base]}".split())) for base in "ACGTN"),
    # These have the atoms that the file gives them. A fragment is a residue that has no CA or C3', or no place.
    Component("ligand", "ligand"),
    Component("ion", "ion"),
    Component("water", "water"),
    Component("fragment", "fragment"),
)
COMPONENT_INDEX = {component.name: index for index, component in enumerate(COMPONENTS)}
STANDARD_SIZES = np.array([len(component.atom_names) for component in COMPONENTS])
NUCLEOTIDES = {prefix + base: COMPONENT_INDEX[base] for prefix in ("", "R") for base in "ACGUN"}
NUCLEOTIDES |= {f"D{base}": COMPONENT_INDEX[f"D{base}"] for base in "ACGTN"}
NUCLEOTIDES |= {name: NUCLEOTIDES[parent] for name, parent in {"T": "DT", "I": "N", "DI": "DN", "DU": "DN"}.items()}
# Amber marks a chain's ends with 5 and 3. CHARMM, X-PLOR and CYANA take the first letters of a base's name.
_NUCLEOTIDE_ALIASES = {name + end: kind for name, kind in NUCLEOTIDES.items() for end in "53" if name[-1] in "ACGUT"}
_NUCLEOTIDE_ALIASES |= {
    prefix + name: NUCLEOTIDES[prefix + name[0]]
    for name in ("ADE", "CYT", "GUA", "URA", "URI", "THY")
    for prefix in ("", "R", "D")
    if prefix + name[0] in NUCLEOTIDES
}
POLYMER_KINDS = COMPONENT_INDEX["ligand"]
UNKNOWN_RNA, UNKNOWN_DNA = COMPONENT_INDEX["N"], COMPONENT_INDEX["DN"]
P, O3_PRIME, C3_PRIME, C1_PRIME = map(_PHOSPHATE_AND_SUGAR.split().index, ["P", "O3'", "C3'", "C1'"])
# For each kind, the slot that stands for the residue, and how many of its first slots are the backbone.
TRACE_SLOTS = np.array([CA if component.type == "protein" else C3_PRIME for component in COMPONENTS[:POLYMER_KINDS]])
BACKBONE_SIZES = np.array([{"protein": 4, "rna": 12, "dna": 11}[kind] for _, kind, _ in COMPONENTS[:POLYMER_KINDS]])
WATERS = (b"HOH", b"WAT", b"H2O", b"DOD", b"SOL", b"TIP", b"TIP3", b"TIP4", b"TP3", b"TP3M", b"T3P", b"T4P", b"SPC")

# Protonation states and bridges, as the residue libraries of Amber, CHARMM, GROMACS, OpenMM, PDB2PQR and CYANA name
# them. Any other name that adds a fourth character to one of these, or to a standard name, is found by its first three.
_FORCE_FIELD_NAMES = {
    "ARG": "ARN AR0 ARGN ARG+",
    "ASN": "ASN1",
    "ASP": "ASH AS4 ASP1 ASPH ASPP ASP-",
    "CYS": "CYX CYM CYN CYS1 CYS2 CYSH CYSS",
    "GLN": "QLN",
    "GLU": "GLH GL4 GLUH GLUP GLU-",
    "HIS": "HID HIE HIH HIP HSD HSE HSH HSP HIS1 HIS2 HISA HISB HISD HISE HISH HISP HIST HIS+",
    "LYS": "LYN LYP LSN LYSH LYSN LYS+",
    "PHE": "PHEH PHEU",
    "TRP": "TRPH TRPU",
    "TYR": "TYM TYRH TYRU",
}
FORCE_FIELD_NAMES = {alias: parent for parent, aliases in _FORCE_FIELD_NAMES.items() for alias in aliases.split()}
_FORCE_FIELD_MODIFICATIONS = {"DALA": "ALA", "PGLU": "GLU", "NHYP": "PRO", "CHYP": "PRO"}
_ATOM_ALIASES = {"ILE": {"CD": "CD1"}, "MET": {"SE": "SD"}, "CYS": {"SE": "SG"}}
_TERMINAL_OXYGENS = {"OT1": "O", "OC1": "O", "O1": "O", "OCT1": "O", "O'": "O"}
_OLD_NUCLEOTIDE_NAMES = {"O1P": "OP1", "O2P": "OP2", "C5M": "C7", "C5A": "C7"}

# Atoms that differ in name only. The measures disagree on which of them may be exchanged.
CARBOXYLS_AND_RINGS = {
    "ASP": ["OD1 OD2"],
    "GLU": ["OE1 OE2"],
    "PHE": ["CD1 CD2", "CE1 CE2"],
    "TYR": ["CD1 CD2", "CE1 CE2"],
}
EQUIVALENT_ATOMS = CARBOXYLS_AND_RINGS | {"ARG": ["NH1 NH2"], "LEU": ["CD1 CD2"], "VAL": ["CG1 CG2"]}
PHOSPHATE_OXYGENS = {component.name: ["OP1 OP2"] for component in COMPONENTS if component.type in NUCLEIC_ACIDS}

_TWO_LETTERS = ("CL", "BR", "SE", "FE", "MG", "ZN", "MN", "CU", "AS", "SI", "PT", "RU")

DATA = Path(__file__).parents[1] / "data"


def data_rows(name: str) -> list[list[str]]:
    """The rows of a table in the package's data folder."""
    return [line.split("\t") for line in (DATA / name).read_text().splitlines()]


@functools.lru_cache(maxsize=4096)
def element(name: bytes, residue: bytes, stated: bytes) -> str:
    """An atom's element: as the file states it, or else by its name. Empty for a water model's massless sites."""
    letters = name.lstrip(b"0123456789").decode("ascii", "ignore")
    if residue in WATERS:
        return letters[:1] if letters.startswith(("O", "H", "D")) else ""
    if stated.isalpha() and (stated[:1] in name[:2] or not letters.startswith(tuple("CNOSPHD"))):
        return stated.decode()
    is_ion = name.rstrip(b"+-123") == residue.rstrip(b"+-123")
    return letters.rstrip("+-123") if is_ion else letters[:2] if letters[:2] in _TWO_LETTERS else letters[:1]


def slots_of(residue: str, atoms: Iterable[str]) -> list[int]:
    return [COMPONENTS[COMPONENT_INDEX[residue]].atom_names.index(atom) for atom in atoms]


def partner_slots(pairs: dict[str, list[str]], slots: int = SLOTS) -> Ints:
    """For each kind and slot, the slot that it may be exchanged with, which is mostly itself."""
    partners = np.tile(np.arange(slots), (POLYMER_KINDS, 1))
    for residue, listed in pairs.items():
        for pair in listed:
            a, b = slots_of(residue, pair.split())
            partners[COMPONENT_INDEX[residue], [a, b]] = b, a
    return partners


def _kinds_by_name() -> dict[str, int]:
    modified = {row[0]: row[1] for row in data_rows("parents.tsv")} | {"SEC": "CYS", "PYL": "LYS"}
    standard = FORCE_FIELD_NAMES | {name: name for name in NAMES}
    # Amber's terminal residues, and CYANA's cis residues, such as cPRO.
    standard |= {prefix + name: parent for name, parent in standard.items() for prefix in "NC" if len(name) == 3}
    kinds = {name: NAMES.index(parent) + MODIFIED for name, parent in (modified | _FORCE_FIELD_MODIFICATIONS).items()}
    return kinds | {name: NAMES.index(parent) for name, parent in standard.items()}


def _atom_names() -> Ints3:
    """For each component, rows of a name that a file may use and its slot. The standard names come first, in order."""
    rows = []
    for name, kind, atoms in COMPONENTS:
        aliases = _ATOM_ALIASES.get(name, {}) | _TERMINAL_OXYGENS if kind == "protein" else _OLD_NUCLEOTIDE_NAMES
        names = {atom: atom for atom in atoms} | {atom.replace("'", "*"): atom for atom in atoms} | aliases
        rows.append([(packed(alias), atoms.index(atom)) for alias, atom in names.items() if atom in atoms])
    width = max(map(len, rows)) + 1
    return np.array([row + [(0, -1)] * (width - len(row)) for row in rows])


KINDS = _kinds_by_name()
_NUCLEOTIDE_KINDS = {name: kind for name, kind in (_NUCLEOTIDE_ALIASES | NUCLEOTIDES).items() if name not in KINDS}
PACKED_NAMES, PACKED_KINDS = np.array(
    sorted((packed(name), kind) for name, kind in (KINDS | _NUCLEOTIDE_KINDS).items())
).T.copy()
NUCLEOTIDE_NAMES = _NUCLEOTIDE_KINDS.keys() - {"I", "DI", "DU"}  # of those that are not modified
PACKED_ATOMS = _atom_names()
ATOM_NAMES = np.array([atoms + ("",) * (SLOTS - len(atoms)) for atoms in ATOMS])
POLYMER_ATOM_NAMES = np.array(
    [atoms + ("",) * (STANDARD_SIZES.max() - len(atoms)) for *_, atoms in COMPONENTS[:POLYMER_KINDS]]
)
ELEMENTS = ATOM_NAMES.astype("U1")
