"""Find and count close atom pairs, sixteen at a time.

Atoms are laid out as *rows*: one float32 row per axis, padded with NaN to whole blocks of sixteen. A *contact list*
gives for atom i the entries `starts[i]` to `starts[i + 1]`, each `block << 16 | mask`: the earlier atoms of that
block which are in contact with it. Atoms that follow each other in a chain are near in space, so masks are well filled.
"""

import math
from typing import Any

import numpy as np

from .jit import Floats2, Ints, Singles, Singles2, allocating_helper, brief_kernel, helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, bit_count, load, lowest_bit

MASK = 0xFFFF


@brief_kernel
def gather_rows(xyz: Floats2, atoms: Ints) -> Singles2:
    """The chosen atoms as rows, about their centroid to keep float32 precise. An index of -1 gives NaN."""
    x, y, z, count = 0.0, 0.0, 0.0, 0
    for atom in atoms:
        if atom >= 0 and not math.isnan(xyz[atom, 0]):
            x, y, z, count = x + xyz[atom, 0], y + xyz[atom, 1], z + xyz[atom, 2], count + 1
    centre = x / max(count, 1), y / max(count, 1), z / max(count, 1)
    padded = -(-len(atoms) // WIDTH) * WIDTH
    rows = aligned_zeros(3 * padded).reshape(3, padded)
    for axis in range(3):
        for i in range(rows.shape[1]):
            rows[axis, i] = xyz[atoms[i], axis] - centre[axis] if i < len(atoms) and atoms[i] >= 0 else math.nan
    return rows


@helper
def squared_distances(rows: Singles2, atom: int, first: int) -> Lanes:
    """From one atom to the block of atoms that starts at `first`."""
    at = np.uint64(atom)
    dx, dy = load(rows, (0, first)) - rows[0, at], load(rows, (1, first)) - rows[1, at]
    dz = load(rows, (2, first)) - rows[2, at]
    return dx * dx + dy * dy + dz * dz


@helper
def first_atom(entry: int) -> int:
    return (entry >> 16) * WIDTH


@kernel
def find_contacts(rows: Singles2, positions: Singles, cutoff: float, least: float, most: float) -> tuple[Ints, Ints]:
    """The pairs closer than `cutoff` whose `positions` in the sequence are `least` to `most` apart.

    `starts` comes back empty if the list outgrows anything that atoms of real size could need.
    """
    atoms, limit = rows.shape[1], np.float32(cutoff * cutoff)
    boxes, near = _boxes(rows), np.empty(atoms // WIDTH, np.int64)
    starts, entries, count = np.zeros(atoms + 1, np.int64), np.empty(int(2 * cutoff + 4) * atoms, np.int64), 0
    for block in range(atoms // WIDTH):
        found = _near_blocks(boxes, block, limit * 1.001, near)
        if count + WIDTH * found >= len(entries):
            if count > 4_000_000 + 256 * atoms:
                return starts[:0], entries[:0]
            entries = _enlarged(entries, count, 2 * (count + WIDTH * found))
        for atom in range(block * WIDTH, (block + 1) * WIDTH):
            for k in range(found):
                first = near[k] * WIDTH
                apart = abs(load(positions, first) - positions[atom])
                mask = (squared_distances(rows, atom, first) < limit) & (apart >= least) & (apart <= most)
                mask &= (1 << min(atom - first, WIDTH)) - 1
                entries[np.uint64(count)] = near[k] << 16 | mask
                count += mask != 0
            starts[atom + 1] = count
    return starts, entries[:count]


@allocating_helper
def _boxes(rows: Singles2) -> Singles2:
    """Each block's lowest (rows 0 to 2) and highest (rows 3 to 5) coordinates."""
    blocks = rows.shape[1] // WIDTH
    boxes = np.zeros((6, blocks + WIDTH), np.float32)
    for axis in range(3):
        for block in range(blocks):
            low, high = np.float32(1e15), np.float32(-1e15)
            for atom in range(block * WIDTH, (block + 1) * WIDTH):
                value = rows[axis, atom]
                low, high = value if value < low else low, value if value > high else high
            boxes[axis, block], boxes[3 + axis, block] = low, high
    return boxes


@helper
def _near_blocks(boxes: Singles2, block: int, limit: Any, near: Ints) -> int:
    """List the blocks up to `block` whose boxes are within the square root of `limit` of its own."""
    found = 0
    for first in range(0, block + 1, WIDTH):
        x, y, z = _box_gap(boxes, 0, block, first), _box_gap(boxes, 1, block, first), _box_gap(boxes, 2, block, first)
        mask = (x * x + y * y + z * z <= limit) & (2 << min(block - first, WIDTH)) - 1
        while mask:
            near[found], found, mask = first + lowest_bit(mask), found + 1, mask & mask - 1
    return found


@helper
def _box_gap(boxes: Singles2, axis: int, block: int, first: int) -> Lanes:
    above, below = (
        load(boxes, (axis, first)) - boxes[3 + axis, block],
        boxes[axis, block] - load(boxes, (3 + axis, first)),
    )
    return 0.5 * ((above + abs(above)) + (below + abs(below)))


@allocating_helper
def _enlarged(entries: Ints, count: int, size: int) -> Ints:
    larger = np.empty(size, np.int64)
    for k in range(count):
        larger[k] = entries[k]
    return larger


@kernel
def count_within(rows: Singles2, starts: Ints, entries: Ints, cutoff: float) -> int:
    """How many of the listed pairs are closer than `cutoff` in `rows`."""
    count, limit = 0, np.float32(cutoff * cutoff)
    for atom in range(rows.shape[1]):
        for entry in entries[starts[atom] : starts[atom + 1]]:
            count += bit_count((squared_distances(rows, atom, first_atom(entry)) < limit) & entry)
    return count


@kernel
def keep_within(rows: Singles2, starts: Ints, entries: Ints, cutoff: float) -> Ints:
    """The entries without the pairs that are `cutoff` or more apart in `rows`. A pair with NaN stays."""
    kept, limit = np.empty(len(entries), np.int64), np.float32(cutoff * cutoff)
    for atom in range(rows.shape[1]):
        for k in range(starts[atom], starts[atom + 1]):
            kept[k] = entries[k] & ~(squared_distances(rows, atom, first_atom(entries[k])) >= limit)
    return kept


@kernel
def neighbours_of(rows: Singles2, starts: Ints, entries: Ints, centres: Ints) -> tuple[Ints, Ints]:
    """Each centre atom with all its contacts, earlier and later, as `members[bounds[k]:bounds[k + 1]]`."""
    centre_of, bounds = np.zeros(rows.shape[1], np.int64), np.zeros(len(centres) + 2, np.int64)
    for k in range(len(centres)):
        centre_of[centres[k]] = k + 1
    members = np.empty(0, np.int64)
    for filling in (False, True):
        for atom in range(rows.shape[1]):
            _enter(atom, centre_of[atom], bounds, members, filling)
            for entry in entries[starts[atom] : starts[atom + 1]]:
                mask = entry & MASK
                while mask:
                    other, mask = first_atom(entry) + lowest_bit(mask), mask & mask - 1
                    _enter(other, centre_of[atom], bounds, members, filling)
                    _enter(atom, centre_of[other], bounds, members, filling)
        if not filling:
            for k in range(1, len(bounds)):
                bounds[k] += bounds[k - 1]
            members = np.empty(bounds[-1], np.int64)
    return bounds[:-1], members


@helper
def _enter(atom: int, centre: int, bounds: Ints, members: Ints, filling: bool) -> None:
    """The first pass counts a centre's members one place further on, where their sum becomes its write position."""
    if centre and filling:
        members[bounds[centre]] = atom
    if centre:
        bounds[centre + (not filling)] += 1
