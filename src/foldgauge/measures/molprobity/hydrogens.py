"""Which hydrogens each kind of part has, how they are built, and which of them can move."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...chemistry.components import NAMES
from ...kernels.lanes import WIDTH
from ...kernels.molprobity.atoms import ALIPHATIC_H, AROMATIC_H, CHARGED_H, PLACES, POLAR_H
from ...kernels.molprobity.hydrogens import ALWAYS, BISECTOR, LINKED, N_TERMINAL, OPPOSITE, PEPTIDE, TORSION
from ...kernels.molprobity.optimise import AMIDE, RING, RING_METHYL, ROTOR
from ...kernels.types import Floats3, Ints3
from .parts import PART_ATOMS
from .torsions import frame_offset

# Bond lengths in Å to the centre of the hydrogen's electron cloud, as MolProbity uses them for X-ray structures.
ALIPHATIC, AROMATIC, PLANAR_N, AMMONIUM, HYDROXYL, THIOL = 0.97, 0.93, 0.86, 0.89, 0.84, 1.2
_TO_NUCLEUS = {ALIPHATIC: 1.09, AROMATIC: 1.08, PLANAR_N: 1.02, AMMONIUM: 1.04, HYDROXYL: 0.98, THIOL: 1.3}
TETRAHEDRAL, METHYLENE = 109.5, 126.5  # degrees

# Each entry is a shape, the parent, and the heavy atoms that fix the hydrogens' places.
_SIDE_CHAINS = {
    "ALA": "CH3 CB CA N",
    "ARG": "CH2 CB CA CG, CH2 CG CB CD, CH2 CD CG NE, NH NE CD CZ, NH2 NH1 CZ NE, NH2 NH2 CZ NE",
    "ASN": "CH2 CB CA CG, NH2 ND2 CG OD1",
    "ASP": "CH2 CB CA CG",
    "CYS": "CH2 CB CA SG, OH SG CB CA",
    "GLN": "CH2 CB CA CG, CH2 CG CB CD, NH2 NE2 CD OE1",
    "GLU": "CH2 CB CA CG, CH2 CG CB CD",
    "GLY": "CH2 CA N C",
    "HIS": "CH2 CB CA CG, NH ND1 CG CE1, NH NE2 CD2 CE1, ring CD2 CG NE2, ring CE1 ND1 NE2",
    "ILE": "CH CB CA CG1 CG2, CH2 CG1 CB CD1, CH3 CG2 CB CA, CH3 CD1 CG1 CB",
    "LEU": "CH2 CB CA CG, CH CG CB CD1 CD2, CH3 CD1 CG CB, CH3 CD2 CG CB",
    "LYS": "CH2 CB CA CG, CH2 CG CB CD, CH2 CD CG CE, CH2 CE CD NZ, NH3 NZ CE CD",
    "MET": "CH2 CB CA CG, CH2 CG CB SD, CH3 CE SD CG",
    "PHE": "CH2 CB CA CG, ring CD1 CG CE1, ring CD2 CG CE2, ring CE1 CD1 CZ, ring CE2 CD2 CZ, ring CZ CE1 CE2",
    "PRO": "CH2 CB CA CG, CH2 CG CB CD, CH2 CD CG N",
    "SER": "CH2 CB CA OG, OH OG CB CA",
    "THR": "CH CB CA OG1 CG2, OH OG1 CB CA, CH3 CG2 CB CA",
    "TRP": "CH2 CB CA CG, ring CD1 CG NE1, NH NE1 CD1 CE2, ring CE3 CD2 CZ3, ring CZ2 CE2 CH2, ring CZ3 CE3 CH2, "
    "ring CH2 CZ2 CZ3",
    "TYR": "CH2 CB CA CG, ring CD1 CG CE1, ring CD2 CG CE2, ring CE1 CD1 CZ, ring CE2 CD2 CZ, OH OH CZ CE1",
    "VAL": "CH CB CA CG1 CG2, CH3 CG1 CB CA, CH3 CG2 CB CA",
    "UNK": "",
}
# N* is the first atom of the base that follows. O3' and O5' lose their hydrogens where they are bonded to a phosphorus.
_SUGAR = "CH2 C5' C4' O5', CH C4' C5' O4' C3', CH C3' C4' O3' C2', CH C1' O4' C2' N*, OH O5' C5' C4', OH O3' C3' C4'"
_NUCLEOTIDE_PARTS = {
    "RNA": f"{_SUGAR}, CH C2' C3' C1' O2', OH O2' C2' C3'",
    "DNA": f"{_SUGAR}, CH2 C2' C3' C1'",
    "A": "ring C8 N7 N9, NH2 N6 C6 C5, ring C2 N1 N3",
    "C": "NH2 N4 C4 N3, ring C5 C4 C6, ring C6 C5 N1",
    "G": "ring C8 N7 N9, NH N1 C6 C2, NH2 N2 C2 N1",
    "U": "NH N3 C4 C2, ring C5 C4 C6, ring C6 C5 N1",
    "T": "NH N3 C4 C2, CH3 C7 C5 C4, ring C6 C5 N1",
    "N": "",
    "PSU": "NH N3 C4 C2, NH N1 C2 C6, ring C6 C5 N1",
}
_PRIMED_NAMES = {"H5'2": "H5'", "H5'3": "H5''", "H2'2": "H2'", "H2'3": "H2''"}
_AMINO_END = (ROTOR, "H1", 3, "")
_HYDROXYLS = [(ROTOR, name, 1, "") for name in ("HO2'", "HO3'", "HO5'")]
# The sort of each movable group, its first hydrogen, their number, and the heavy atoms that a flip exchanges.
_GROUPS = {
    "SER": (ROTOR, "HG", 1, ""),
    "THR": (ROTOR, "HG1", 1, ""),
    "TYR": (ROTOR, "HH", 1, ""),
    "CYS": (ROTOR, "HG", 1, ""),
    "LYS": (ROTOR, "HZ1", 3, ""),
    "ASN": (AMIDE, "HD21", 2, "OD1 ND2"),
    "GLN": (AMIDE, "HE21", 2, "OE1 NE2"),
    "HIS": (RING, "HD1", 4, "ND1 CD2 NE2 CE1"),
    "T": (RING_METHYL, "H71", 3, ""),
}


class Hydrogen(NamedTuple):
    name: str
    type: int
    method: int
    atoms: list[str]
    lengths: tuple[float, float, float]
    when: int = ALWAYS


def _expand(residue: str, entry: str, when: int = ALWAYS) -> Iterator[Hydrogen]:
    shape, *atoms = entry.split()
    stem, polar = f"H{atoms[0][1:]}", CHARGED_H if residue == "ARG" else POLAR_H
    if shape == "CH":
        yield Hydrogen(stem, ALIPHATIC_H, OPPOSITE, atoms, (-ALIPHATIC, 0, 0))
    elif shape in ("ring", "NH"):
        kind, length = (AROMATIC_H, AROMATIC) if shape == "ring" else (polar, PLANAR_N)
        yield Hydrogen(stem, kind, BISECTOR, atoms, (-length, 0, 0))
    elif shape == "CH2":
        kind, length = (POLAR_H, PLANAR_N) if atoms[0] == "N" else (ALIPHATIC_H, ALIPHATIC)
        along, out = length * math.cos(math.radians(METHYLENE)), length * math.sin(math.radians(METHYLENE))
        for digit, side in ((2, -1), (3, 1)):
            name = f"{stem}{digit}"
            yield Hydrogen(_PRIMED_NAMES.get(name, name), kind, BISECTOR, atoms, (along, side * out, 0), when)
    elif shape == "OH":
        offset = frame_offset(THIOL if residue == "CYS" else HYDROXYL, TETRAHEDRAL, 180)
        yield Hydrogen(stem if residue in NAMES else f"H{atoms[0]}", POLAR_H, TORSION, atoms, offset)
    elif shape == "NH2":
        for digit, torsion in enumerate((180, 0) if residue in ("GLN", "A", "C", "G") else (0, 180), 1):
            yield Hydrogen(f"{stem}{digit}", polar, TORSION, atoms, frame_offset(PLANAR_N, 120, torsion))
    else:
        kind, length = (
            (ALIPHATIC_H, ALIPHATIC) if shape == "CH3" else (CHARGED_H if when == ALWAYS else POLAR_H, AMMONIUM)
        )
        for digit, torsion in enumerate((180, -60, 60), 1):
            yield Hydrogen(f"{stem}{digit}", kind, TORSION, atoms, frame_offset(length, TETRAHEDRAL, torsion), when)


def _hydrogens(residue: str) -> list[Hydrogen]:
    entries = (_SIDE_CHAINS | _NUCLEOTIDE_PARTS)[residue].split(",")
    found = [hydrogen for entry in entries if entry for hydrogen in _expand(residue, entry)]
    if residue in _NUCLEOTIDE_PARTS:
        return found
    if residue != "GLY":
        found = [*_expand(residue, "CH CA N C CB"), *found]
    if residue == "PRO":
        return [*found, *_expand(residue, "CH2 N CA CD", N_TERMINAL)]
    amide = Hydrogen("H", POLAR_H, PEPTIDE, ["N", "CA"], (PLANAR_N, 0, 0), LINKED)
    return [amide, *found, *_expand(residue, "NH3 N CA C", N_TERMINAL)]


HYDROGENS = tuple(map(_hydrogens, PART_ATOMS))


def _slots(part: str, atoms: list[str]) -> list[int]:
    return [PLACES if atom == "N*" else PART_ATOMS[part].index(atom) for atom in atoms]


def _tables() -> tuple[Ints3, Floats3, Floats3, Ints3]:
    recipes, lengths = np.zeros((len(PART_ATOMS), WIDTH, 6), np.int64), np.zeros((len(PART_ATOMS), WIDTH, 3))
    groups = np.zeros((len(PART_ATOMS), len(_HYDROXYLS), 7), np.int64)
    nuclear_lengths = lengths.copy()
    for kind, (residue, hydrogens) in enumerate(zip(PART_ATOMS, HYDROGENS, strict=True)):
        for k, hydrogen in enumerate(hydrogens):
            recipes[kind, k] = hydrogen.method, *[*_slots(residue, hydrogen.atoms), 0, 0][:4], hydrogen.when
            lengths[kind, k], bond = hydrogen.lengths, round(math.hypot(*hydrogen.lengths), 2)
            nuclear_lengths[kind, k] = lengths[kind, k] * _TO_NUCLEUS[bond] / bond
        names = [hydrogen.name for hydrogen in hydrogens]
        movable = [*_HYDROXYLS] if residue in ("RNA", "DNA") else [_GROUPS.get(residue)]
        if residue in NAMES:
            movable.insert(0, _AMINO_END)
        for row, group in zip(groups[kind], movable, strict=False):
            if group and group[1] in names:
                heavy = _slots(residue, group[3].split())
                row[: 3 + len(heavy)] = group[0], WIDTH + names.index(group[1]), group[2], *heavy
    return recipes, lengths, nuclear_lengths, groups


RECIPES, LENGTHS, NUCLEAR_LENGTHS, GROUPS = _tables()
