"""Residue-by-residue work on paired atoms: their order, their names and GDC's credit."""

import math

import numpy as np

from .jit import brief_kernel, helper, kernel
from .residues import SLOTS
from .superpose import squared_deviation
from .types import Floats, Floats2, Floats3, Ints, Ints2, Ints3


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


@helper
def _gap(transform: Floats, x: Floats, y: Floats) -> float:
    return float(squared_deviation(transform, x[0], x[1], x[2], y[0], y[1], y[2]))


@brief_kernel
def closest_names(model: Floats3, target: Floats3, transform: Floats, exchanges: Ints2, together: bool) -> Floats3:
    """The model with names exchanged where, under `transform`, that lowers the squared deviation of the atoms involved.

    `exchanges[residue, slot]` is the slot's partner. A residue's pairs go all `together`, or each by itself.
    """
    renamed, gains = np.empty(model.shape), np.zeros(SLOTS)
    for residue in range(len(model)):
        x, y, overall = model[residue], target[residue], 0.0
        for slot in range(SLOTS):
            other = exchanges[residue, slot]
            gains[slot] = (
                _gap(transform, x[slot], y[slot]) - _gap(transform, x[other], y[slot]) if other != slot else 0.0
            )
            overall += gains[slot]
        for slot in range(SLOTS):
            other = exchanges[residue, slot]
            source = other if (overall if together else gains[slot] + gains[other]) > 0 else slot
            for axis in range(3):
                renamed[residue, slot, axis] = x[source, axis]
    return renamed


@kernel
def gdc_credit(model: Floats3, target: Floats3, transform: Floats, end_atoms: Ints) -> Floats2:
    """For each residue, the credit summed over its atoms (row 0), and that of its end atom or NaN (row 1)."""
    credit = np.zeros((2, len(model)))
    for residue in range(len(model)):
        credit[1, residue] = math.nan
        for slot in range(SLOTS):
            gap = _gap(transform, model[residue, slot], target[residue, slot])
            if not math.isnan(gap):
                # An atom passes the widest `passed` of the ten cutoffs, whose weights are 1, 2, ... `passed`.
                passed = min(max(11.0 - np.ceil(2 * math.sqrt(gap)), 0.0), 10.0)
                earned = 100 * passed * (passed + 1) / 110
                credit[0, residue] += earned
                if slot == end_atoms[residue]:
                    credit[1, residue] = earned
    return credit
