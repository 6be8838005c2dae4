"""Residue-by-residue work on paired atoms: their order."""

import math

import numpy as np

from .jit import brief_kernel
from .residues import SLOTS
from .types import Floats2, Ints, Ints2, Ints3


@brief_kernel
def map_atoms(
    starts: Ints, kinds: Ints, model_starts: Ints, model_kinds: Ints, residue_map: Ints, same_name: Ints3
) -> Ints:
    """For each atom of a target the model's atom of the same name in the paired residue, or -1."""
    atom_map = np.empty(starts[-1], np.int64)
    for residue in range(len(residue_map)):
        partner = residue_map[residue]
        for slot in range(starts[residue + 1] - starts[residue]):
            is_listed = partner >= 0 and slot < same_name.shape[2]
            source = same_name[kinds[residue], model_kinds[partner], slot] if is_listed else -1
            atom_map[starts[residue] + slot] = model_starts[partner] + source if source >= 0 else -1
    return atom_map


@brief_kernel
def gather(xyz: Floats2, atoms: Ints) -> Floats2:
    """The coordinates of these atoms, with NaN for -1."""
    gathered = np.empty((len(atoms), 3))
    for row in range(len(atoms)):
        for axis in range(3):
            gathered[row, axis] = xyz[atoms[row], axis] if atoms[row] >= 0 else math.nan
    return gathered


@brief_kernel
def slot_atoms(starts: Ints, kinds: Ints, standard: Ints) -> Ints2:
    """The atom in each slot of each amino acid, or -1 where its kind has no such slot."""
    atoms = np.empty((len(kinds), SLOTS), np.int64)
    for residue in range(len(kinds)):
        for slot in range(SLOTS):
            atoms[residue, slot] = starts[residue] + slot if slot < standard[kinds[residue]] else -1
    return atoms
