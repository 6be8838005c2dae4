"""lDDT's count of preserved distances, over a contact list and against one or several references."""

import math
from typing import Any

import numpy as np

from .contacts import MASK, bounding_boxes, first_atom, near_blocks, squared_distances
from .jit import allocating_helper, helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, bit_count, halvings, load, spread, store, total, where
from .types import Float32s, Float32s2, Float32s3, Floats, Ints, WritableFloat32s2, unsigned

_STRICT = 1 + 2**-23  # makes a float32 just greater, so that an error equal to a tolerance fails


@helper
def _passed(error: Lanes) -> Lanes:
    """How many of the tolerances 0.5, 1, 2 and 4 each error is within."""
    passed = halvings(4.0, abs(error))
    passed = where(passed > 0.0, passed, 0.0)
    return where(passed < 4.0, passed, 4.0)


@helper
def _preserved(model: Float32s2, model_atom: int, references: Float32s3, atom: int, entry: int) -> Lanes:
    """At how many tolerances each listed distance of an atom is preserved, if `model_atom` stands for it."""
    first = first_atom(entry)
    distance = math.sqrt(squared_distances(model, model_atom, first))
    error = distance - math.sqrt(squared_distances(references[0], atom, first))
    if len(references) > 1:
        # The error is that from the nearer end of the references' range, and 0 within it.
        least = most = error
        for k in range(1, len(references)):
            error = distance - math.sqrt(squared_distances(references[k], atom, first))
            least, most = where(error < least, error, least), where(error > most, error, most)
            if not ((least > 0.0) | (most < 0.0)) & entry:
                break
        error = where(least > 0.0, least, where(most >= 0.0, 0.0, most))
    return where(entry, _passed(error), 0.0)


@helper
def _add(by_atom: Float32s, entry: int, counts: Lanes) -> None:
    store(by_atom, first_atom(entry), load(by_atom, first_atom(entry)) + counts)


@allocating_helper
def _by_residue(by_atom: Float32s, by_list: Float32s, residues: Ints, length: int) -> Floats:
    by_residue = np.zeros(length)
    for atom in range(len(residues)):
        by_residue[unsigned(residues[atom])] += by_atom[atom] + by_list[atom]
    return by_residue


@kernel
def count_tests(starts: Ints, entries: Ints, residues: Ints, length: int) -> Floats:
    """For each of `length` residues, the (distance, tolerance) tests that involve its atoms."""
    by_atom, by_list = aligned_zeros(len(starts)), aligned_zeros(len(starts))
    for atom in range(len(residues)):
        of_atom = 0
        for k in range(unsigned(starts[atom]), unsigned(starts[atom + 1])):
            of_atom += bit_count(entries[k] & MASK)
            _add(by_atom, entries[k], where(entries[k], spread(np.float32(4)), 0.0))
        by_list[atom] = 4 * of_atom
    return _by_residue(by_atom, by_list, residues, length)


@helper
def _choose_names(
    model: Float32s2, references: Float32s3, starts: Ints, entries: Ints, groups: Ints, tallies: Any, scratch: Float32s
) -> None:
    """Name each group so as to preserve most of its distances to the fixed atoms, and count those distances.

    `scratch` keeps the counts under both namings until the choice is made, so that no distance is taken twice.
    """
    by_atom, by_list, counted = tallies
    for group in range(len(groups) - 1):
        gain, offset = spread(np.float32(0)), starts[groups[group]]
        for atom in range(groups[group], groups[group + 1]):
            k = starts[atom]
            while k < starts[atom + 1] and first_atom(entries[unsigned(k)]) < groups[0]:
                named = _preserved(model, atom, references, atom, entries[unsigned(k)])
                exchanged = _preserved(model, atom ^ 1, references, atom, entries[unsigned(k)])
                store(scratch, 2 * (k - offset) * WIDTH, named)
                store(scratch, (2 * (k - offset) + 1) * WIDTH, exchanged)
                gain, k = gain + (exchanged - named), k + 1
            counted[atom] = k - starts[atom]
        is_exchanged = total(gain) > 0
        for atom in range(groups[group], groups[group + 1]):
            of_atom = spread(np.float32(0))
            for k in range(starts[atom], starts[atom] + counted[atom]):
                passed = load(scratch, (2 * (k - offset) + is_exchanged) * WIDTH)
                of_atom += passed
                _add(by_atom, entries[unsigned(k)], passed)
            by_list[atom] = total(of_atom)
        if is_exchanged:
            for atom in range(groups[group], groups[group + 1], 2):
                for axis in range(3):
                    model[axis, atom], model[axis, atom + 1] = model[axis, atom + 1], model[axis, atom]


@kernel
def count_preserved(
    model: WritableFloat32s2,
    references: Float32s3,
    starts: Ints,
    entries: Ints,
    groups: Ints,
    residues: Ints,
    length: int,
) -> Floats:
    """For each of `length` residues, the tests that involve its atoms and that the model passes.

    The atoms whose names are fixed come first in the rows. Then atoms `groups[g]` to `groups[g + 1]` are one residue's
    exchangeable pairs. They are exchanged in `model` if that preserves more of their distances to the fixed atoms.
    """
    # What an atom gains from its own list is kept apart, since a load of a block would wait for a store of one atom.
    by_atom, by_list = aligned_zeros(model.shape[1]), aligned_zeros(model.shape[1])
    counted, longest = np.zeros(model.shape[1], np.int64), 0
    for group in range(len(groups) - 1):
        longest = max(longest, starts[groups[group + 1]] - starts[groups[group]])
    scratch = aligned_zeros(2 * WIDTH * longest)
    _choose_names(model, references, starts, entries, groups, (by_atom, by_list, counted), scratch)
    for atom in range(len(residues)):
        of_atom = spread(np.float32(0))
        for k in range(unsigned(starts[atom] + counted[atom]), unsigned(starts[atom + 1])):
            passed = _preserved(model, atom, references, atom, entries[k])
            of_atom += passed
            _add(by_atom, entries[k], passed)
        by_list[atom] += total(of_atom)
    return _by_residue(by_atom, by_list, residues, length)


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
                    passed = _passed((math.sqrt(squared_distances(model, atom, first)) - distance) * _STRICT)
                    outward = (distance < radii[atom]) & mask
                    inward = (distance < load(radii, first)) & mask
                    preserved += where(outward, passed, 0.0)
                    tests += where(outward, four, 0.0)
                    store(counts, (0, first), load(counts, (0, first)) + where(inward, passed, 0.0))
                    store(counts, (1, first), load(counts, (1, first)) + where(inward, four, 0.0))
            counts[0, atom] += total(preserved)
            counts[1, atom] += total(tests)
    return counts
