"""lDDT's count of preserved distances, over a contact list and against one or several references."""

import math

import numpy as np

from .contacts import bounding_boxes, first_atom, near_blocks, squared_distances
from .jit import helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, load, spread, store, total, where
from .types import Float32s, Float32s2, Float32s3, Floats, Ints

_STRICT = 1 + 2**-23  # makes a float32 just greater, so that an error equal to a tolerance fails


@helper
def _range(references: Float32s3, atom: int, first: int) -> tuple[Lanes, Lanes]:
    """The least and greatest reference distances from an atom to a block."""
    low = high = math.sqrt(squared_distances(references[0], atom, first))
    for k in range(1, len(references)):
        distance = math.sqrt(squared_distances(references[k], atom, first))
        low, high = where(distance < low, distance, low), where(distance > high, distance, high)
    return low, high


@helper
def _passed(error: Lanes) -> Lanes:
    """How many of the four tolerances each error is within."""
    passed = where(error <= 4.0, spread(np.float32(1)), 0.0)
    return where(error <= 0.5, 4.0, where(error <= 1.0, 3.0, where(error <= 2.0, 2.0, passed)))


@helper
def _preserved(model: Float32s2, atom: int, entry: int, low: Lanes, high: Lanes) -> Lanes:
    """At how many of the four tolerances each listed distance is preserved."""
    distance = math.sqrt(squared_distances(model, atom, first_atom(entry)))
    short, long = low - distance, distance - high
    return where(entry, _passed(where(short > long, short, long)), 0.0)


@kernel
def exchange_names(model: Float32s2, references: Float32s3, starts: Ints, entries: Ints, groups: Ints) -> Float32s2:
    """The model with each residue named so as to preserve more distances to the atoms whose names are fixed.

    Those come first in the rows. Then atoms `groups[g]` to `groups[g + 1]` are one residue's exchangeable pairs.
    """
    renamed = aligned_zeros(model.size).reshape(3, model.shape[1])
    for axis in range(3):
        for atom in range(model.shape[1]):
            renamed[axis, atom] = model[axis, atom]
    for group in range(len(groups) - 1):
        gain = spread(np.float32(0))
        for atom in range(groups[group], groups[group + 1]):
            for entry in entries[starts[atom] : starts[atom + 1]]:
                if first_atom(entry) >= groups[0]:
                    break
                low, high = _range(references, atom, first_atom(entry))
                gain += _preserved(model, atom ^ 1, entry, low, high) - _preserved(model, atom, entry, low, high)
        if total(gain) > 0:
            for atom in range(groups[group], groups[group + 1]):
                for axis in range(3):
                    renamed[axis, atom] = model[axis, atom ^ 1]
    return renamed


@kernel
def count_preserved(
    model: Float32s2, references: Float32s3, starts: Ints, entries: Ints, residues: Ints, length: int
) -> Floats:
    """For each of `length` residues, the preserved (distance, tolerance) tests that involve its atoms."""
    by_atom, by_residue = aligned_zeros(model.shape[1]), np.zeros(length)
    for atom in range(len(residues)):
        of_atom = spread(np.float32(0))
        for entry in entries[starts[atom] : starts[atom + 1]]:
            low, high = _range(references, atom, first_atom(entry))
            passed = _preserved(model, atom, entry, low, high)
            of_atom += passed
            store(by_atom, first_atom(entry), load(by_atom, first_atom(entry)) + passed)
        by_residue[residues[atom]] += total(of_atom)
    for atom in range(len(residues)):
        by_residue[residues[atom]] += by_atom[atom]
    return by_residue


@kernel
def count_within_radii(model: Float32s2, target: Float32s2, radii: Float32s, widest: float) -> Float32s2:
    """For each atom, the tests that its distances under its radius pass (row 0), and how many it has (row 1).

    The tolerances are strict. No contact list is made, because at 30 Å one would take kilobytes for each atom.
    """
    atoms, limit = target.shape[1], np.float32(widest * widest)
    boxes, near = bounding_boxes(target), np.empty(atoms // WIDTH, np.int64)
    counts = aligned_zeros(2 * atoms).reshape(2, atoms)
    for block in range(atoms // WIDTH):
        box = boxes[0, :, block]
        found = near_blocks(boxes, (box[0], box[1], box[2]), (box[3], box[4], box[5]), block, limit, near)
        for atom in range(block * WIDTH, (block + 1) * WIDTH):
            preserved = tests = spread(np.float32(0))
            four = spread(np.float32(4))
            for k in range(found):
                first = near[k] * WIDTH
                squared = squared_distances(target, atom, first)
                mask = (squared < limit) & (1 << min(atom - first, WIDTH)) - 1
                if mask:
                    distance = math.sqrt(squared)
                    passed = _passed(abs(math.sqrt(squared_distances(model, atom, first)) - distance) * _STRICT)
                    outward = (distance < radii[atom]) & mask
                    inward = (distance < load(radii, first)) & mask
                    preserved += where(outward, passed, 0.0)
                    tests += where(outward, four, 0.0)
                    store(counts, (0, first), load(counts, (0, first)) + where(inward, passed, 0.0))
                    store(counts, (1, first), load(counts, (1, first)) + where(inward, four, 0.0))
            counts[0, atom] += total(preserved)
            counts[1, atom] += total(tests)
    return counts
