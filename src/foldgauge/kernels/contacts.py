"""Find and count close atom pairs, sixteen at a time.

Atoms are laid out as *rows*: one float32 row per axis, padded with NaN to whole blocks of sixteen. A *contact list*
gives for atom i the entries `starts[i]` to `starts[i + 1]`, each `block << 16 | mask`: the earlier atoms of that
block which are in contact with it. Atoms that follow each other in a chain are near in space, so masks are well filled.
"""

import math
from typing import Any

import numpy as np

from .geometry import point_or_nan
from .jit import allocating_helper, brief_kernel, helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, bit_count, least, load, lowest_bit, spread, store, total, where
from .types import Float32s, Float32s2, Float32s3, Floats2, Ints, Mask, unsigned

MASK = 0xFFFF
_NOWHERE = 1e15  # the ends of an empty box


@brief_kernel
def gather_rows(xyz: Floats2, atoms: Ints) -> Float32s2:
    """The chosen atoms as rows, about their centroid to keep float32 precise. An index of -1 gives NaN."""
    x, y, z, count = 0.0, 0.0, 0.0, 0
    for atom in atoms:
        at = point_or_nan(xyz, atom)
        if not math.isnan(at[0]):
            x, y, z, count = x + at[0], y + at[1], z + at[2], count + 1
    x, y, z = x / max(count, 1), y / max(count, 1), z / max(count, 1)
    padded = -(-len(atoms) // WIDTH) * WIDTH
    rows = aligned_zeros(3 * padded).reshape(3, padded)
    for i in range(padded):
        at = point_or_nan(xyz, atoms[i] if i < len(atoms) else -1)
        rows[0, i], rows[1, i], rows[2, i] = at[0] - x, at[1] - y, at[2] - z
    return rows


@helper
def squared_distances(rows: Float32s2, atom: int, first: int) -> Lanes:
    """From one atom to the block of atoms that starts at `first`."""
    at = unsigned(atom)
    dx, dy = load(rows, (0, first)) - rows[0, at], load(rows, (1, first)) - rows[1, at]
    dz = load(rows, (2, first)) - rows[2, at]
    return dx * dx + dy * dy + dz * dz


@helper
def first_atom(entry: int) -> int:
    return (entry >> 16) * WIDTH


@kernel
def find_contacts(rows: Float32s2, groups: Float32s, cutoff: float) -> tuple[Ints, Ints]:
    """The pairs closer than `cutoff` whose `groups` differ.

    `starts` comes back empty if the list outgrows anything that atoms of real size could need.
    """
    atoms, limit = rows.shape[1], np.float32(cutoff * cutoff)
    boxes, near, masks = bounding_boxes(rows), np.empty(atoms // WIDTH, np.int64), aligned_zeros(atoms)
    starts, entries, count = np.zeros(atoms + 1, np.int64), np.empty(int(2 * cutoff + 4) * atoms, np.int64), 0
    for first in range(0, atoms, WIDTH):
        touching = 0
        for k in range(_candidates(rows, groups, boxes, first, limit, near)):
            # Each lane adds up the mask of one of this block's atoms, for which a float has bits enough.
            entry, bits = near[k], spread(np.float32(0))
            while entry & MASK:
                other = first_atom(entry) + lowest_bit(entry)
                is_close = squared_distances(rows, other, first) < limit
                is_close &= load(groups, first) != groups[unsigned(other)]
                bits += where(is_close, spread(np.float32(entry & -entry)), 0.0)
                entry &= entry - 1
            store(masks, touching * WIDTH, bits)
            near[unsigned(touching)] = entry
            touching += (bits > 0.0) != 0
        if count + WIDTH * touching >= len(entries):
            if count > _most_entries(atoms):
                return starts[:0], entries[:0]
            entries = enlarged(entries, count, 2 * (count + WIDTH * touching))
        for lane in range(WIDTH):
            for k in range(touching):
                mask = np.int64(masks[unsigned(k * WIDTH + lane)])
                mask &= (1 << lane) - 1 if first_atom(near[k]) == first else MASK
                entries[unsigned(count)] = near[k] | mask
                count += mask != 0
            starts[unsigned(first + lane + 1)] = count
    return starts, entries[:count]


@kernel
def count_contacts(
    rows: Float32s2, rival: Float32s2, positions: Float32s, cutoff: float, most: float
) -> tuple[int, int]:
    """How many pairs are closer than `cutoff` in `rows`, and how many of those in `rival` too. It is -1 for too many.

    Only pairs count whose `positions`, which must not fall, differ by 1 to `most`.
    """
    atoms, limit, count, shared = rows.shape[1], np.float32(cutoff * cutoff), 0, 0
    boxes, near, one = bounding_boxes(rows), np.empty(atoms // WIDTH, np.int64), spread(np.float32(1))
    for first in range(0, atoms, WIDTH):
        close = both = spread(np.float32(0))
        latest = load(positions, first)
        earliest = latest - most
        for k in range(_candidates(rows, positions, boxes, first, limit, near)):
            entry = near[k] & ~(load(positions, first_atom(near[k])) < np.float32(positions[first] - most))
            while entry & MASK:
                other, entry = first_atom(entry) + lowest_bit(entry), entry & entry - 1
                position = positions[unsigned(other)]
                # Choosing in turn is quicker than joining the masks, where the processor has no mask registers.
                counted = where(latest > position, where(earliest <= position, one, 0.0), 0.0)
                counted = where(squared_distances(rows, other, first) < limit, counted, 0.0)
                close += counted
                both += where(squared_distances(rival, other, first) < limit, counted, 0.0)
        count, shared = count + int(total(close)), shared + int(total(both))
        if count > WIDTH * _most_entries(atoms):
            return -1, -1
    return count, shared


@helper
def _most_entries(atoms: int) -> int:
    return 4_000_000 + 256 * atoms


@helper
def _candidates(rows: Float32s2, groups: Float32s, boxes: Float32s3, first: int, limit: Any, near: Ints) -> int:
    """List as entries the atoms, up to the end of the block at `first`, that are in reach of that block's box.

    If the whole block is of one group, the atoms of that group are left out.
    """
    box = boxes[0, :, first // WIDTH]
    low, high, count = (box[0], box[1], box[2]), (box[3], box[4], box[5]), 0
    is_mixed = load(groups, first) != groups[first]
    for k in range(near_blocks(boxes, low, high, first // WIDTH, limit, near)):
        other, squared = near[k] * WIDTH, spread(np.float32(0))
        for axis in range(3):
            value = load(rows, (axis, other))
            gap = value - where(value < low[axis], low[axis], where(value > high[axis], high[axis], value))
            squared += gap * gap
        mask = (squared <= limit * 1.001) & (MASK if is_mixed else load(groups, other) != groups[first])
        near[unsigned(count)] = near[k] << 16 | mask
        count += mask != 0
    return count


@allocating_helper
def bounding_boxes(rows: Float32s2) -> Float32s3:
    """The lowest (rows 0 to 2) and highest (rows 3 to 5) coordinates of each block, and of each sixteen blocks."""
    blocks = rows.shape[1] // WIDTH
    boxes = np.empty((2, 6, (blocks // WIDTH + 1) * WIDTH), np.float32)
    for axis in range(3):
        for block in range(boxes.shape[2]):
            boxes[0, axis, block] = boxes[1, axis, block] = _NOWHERE
            boxes[0, 3 + axis, block] = boxes[1, 3 + axis, block] = -_NOWHERE
        for block in range(blocks):
            values = load(rows, (axis, block * WIDTH))
            low = least(where(values < _NOWHERE, values, _NOWHERE))
            high = -least(where(values < _NOWHERE, 0.0 - values, _NOWHERE))
            boxes[0, axis, block], boxes[0, 3 + axis, block] = low, high
            boxes[1, axis, block // WIDTH] = min(low, boxes[1, axis, block // WIDTH])
            boxes[1, 3 + axis, block // WIDTH] = max(high, boxes[1, 3 + axis, block // WIDTH])
    return boxes


@helper
def near_blocks(boxes: Float32s3, low: Any, high: Any, last: int, limit: Any, near: Ints) -> int:
    """List the blocks up to `last` whose boxes are within the square root of `limit` of the box from low to high."""
    found = 0
    for coarse in range(0, last // WIDTH + 1, WIDTH):
        groups = _near_boxes(boxes[1], coarse, low, high, limit) & (2 << min(last // WIDTH - coarse, WIDTH)) - 1
        while groups:
            first, groups = (coarse + lowest_bit(groups)) * WIDTH, groups & groups - 1
            mask = _near_boxes(boxes[0], first, low, high, limit) & (2 << min(last - first, WIDTH)) - 1
            while mask:
                near[found], found, mask = first + lowest_bit(mask), found + 1, mask & mask - 1
    return found


@helper
def _near_boxes(boxes: Float32s2, first: int, low: Any, high: Any, limit: Any) -> Any:
    squared = spread(np.float32(0))
    for axis in range(3):
        above, below = load(boxes, (axis, first)) - high[axis], low[axis] - load(boxes, (3 + axis, first))
        gap = where(above > below, above, below)
        squared += where(gap > 0.0, gap * gap, 0.0)
    return squared <= limit * 1.001


@allocating_helper
def enlarged(entries: Ints, count: int, size: int) -> Ints:
    larger = np.empty(size, np.int64)
    for k in range(count):
        larger[k] = entries[k]
    return larger


@kernel
def keep_within(rows: Float32s2, starts: Ints, entries: Ints, cutoff: float) -> Ints:
    """The entries without the pairs that are `cutoff` or more apart in `rows`. A pair with NaN stays."""
    kept, limit = np.empty(len(entries), np.int64), np.float32(cutoff * cutoff)
    for atom in range(rows.shape[1]):
        for k in range(starts[atom], starts[atom + 1]):
            kept[k] = entries[k] & ~(squared_distances(rows, atom, first_atom(entries[k])) >= limit)
    return kept


@kernel
def neighbours_of(rows: Float32s2, starts: Ints, entries: Ints, centres: Ints) -> tuple[Ints, Ints]:
    """Each centre atom with all its contacts, earlier and later, in order as `members[bounds[k]:bounds[k + 1]]`."""
    centre_of, bounds = np.zeros(rows.shape[1], np.int64), np.zeros(len(centres) + 2, np.int64)
    for k in range(len(centres)):
        centre_of[centres[k]] = k + 1
    members = np.empty(0, np.int64)
    for filling in (False, True):
        for atom in range(rows.shape[1]):
            for entry in entries[starts[atom] : starts[atom + 1]]:
                mask = entry & MASK
                while mask:
                    other, mask = first_atom(entry) + lowest_bit(mask), mask & mask - 1
                    _enter(other, centre_of[atom], bounds, members, filling)
                    _enter(atom, centre_of[other], bounds, members, filling)
            _enter(atom, centre_of[atom], bounds, members, filling)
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


@kernel
def residue_pairs(starts: Ints, entries: Ints, residues: Ints, length: int) -> Ints:
    """Each pair of residues with listed atoms once, as `earlier * length + later`. `residues` must not fall."""
    most = 0
    for entry in entries:
        most += bit_count(entry & MASK)
    pairs, count, last_met = np.empty(most, np.int64), 0, np.zeros(length, np.int64)
    # For each block, the last residue that met it and the atoms that it met, which need no second look.
    met = np.zeros(len(starts) // WIDTH, np.int64)
    for atom in range(len(residues)):
        for k in range(starts[atom], starts[atom + 1]):
            entry, residue = entries[k], residues[atom]
            known = met[entry >> 16] if met[entry >> 16] >> 16 == residue else residue << 16
            mask, met[entry >> 16] = entry & MASK & ~known, known | entry & MASK
            while mask:
                other, mask = residues[first_atom(entry) + lowest_bit(mask)], mask & mask - 1
                pairs[count] = other * length + residue
                count += last_met[other] <= residue
                last_met[other] = residue + 1
    return pairs[:count]


@brief_kernel
def atoms_of_partners(xyz: Floats2, starts: Ints, is_wanted: Mask, residue_map: Ints) -> tuple[Ints, Ints]:
    """The wanted atoms with coordinates of the residues in `residue_map`, and for each its residue's place there."""
    size = 0
    for partner in residue_map:
        size += starts[partner + 1] - starts[partner] if partner >= 0 else 0
    atoms, places, count = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for place, partner in enumerate(residue_map):
        if partner >= 0:
            for atom in range(unsigned(starts[partner]), unsigned(starts[partner + 1])):
                atoms[unsigned(count)], places[unsigned(count)] = atom, place
                count += is_wanted[atom] & (not math.isnan(xyz[atom, 0]))
    return atoms[:count], places[:count]
