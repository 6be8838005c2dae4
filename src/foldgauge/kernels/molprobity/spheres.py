"""Find the atoms that touch, a whole part at a time.

The atoms are held as *rows* of float32: x, y and z about an origin, and the radius, which is NaN for an atom that takes
no part. The atoms that follow the parts are grouped by 32 too. The *boxes* enclose each part's spheres, in the layout
of `contacts.bounding_boxes`. Searches err by `MARGIN` on the side of too many atoms, and their callers test exactly.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from ..contacts import enlarged, near_blocks
from ..geometry import Vector, between, point, step
from ..jit import helper, kernel
from ..lanes import WIDTH, aligned_zeros, least, load, lowest_bit, spread, where
from ..types import Floats, Floats2, Ints, WritableFloat32s2, WritableFloat32s3, unsigned
from .atoms import MAX_NEIGHBOURS, PLACES

# Only `follow` writes to them, but helpers would be compiled a second time for read-only arrays.
Rows: TypeAlias = WritableFloat32s2
Boxes: TypeAlias = WritableFloat32s3
MARGIN = 0.02  # Å, far more than float32 loses
_RADIUS = 3
_MOST_PAIRS = PLACES * MAX_NEIGHBOURS  # of one part
_NOWHERE = 1e15  # the ends of an empty box


@kernel
def index_spheres(xyz: Floats2, types: Ints, radii: Floats) -> tuple[Rows, Boxes, Floats2]:
    """The rows, the boxes and the origin. `radii` has the radius of each type, or NaN."""
    parts, summed, count = -(-len(xyz) // PLACES), (0.0, 0.0, 0.0), 0
    for atom in range(1, len(xyz), PLACES):
        if not math.isnan(xyz[atom, 0]):
            summed, count = step(summed, point(xyz, atom), 1.0), count + 1
    origin, centre = np.empty((1, 3)), step((0.0, 0.0, 0.0), summed, 1 / max(count, 1))
    origin[0, 0], origin[0, 1], origin[0, 2] = centre
    rows = aligned_zeros(4 * parts * PLACES).reshape(4, parts * PLACES)
    for atom in range(len(xyz)):
        rows[0, atom], rows[1, atom], rows[2, atom] = between(centre, point(xyz, atom))
        rows[_RADIUS, atom] = radii[unsigned(types[atom])]
    for atom in range(len(xyz), parts * PLACES):
        rows[_RADIUS, atom] = math.nan
    boxes = np.empty((2, 6, (parts // WIDTH + 1) * WIDTH), np.float32)
    for axis in range(3):
        for part in range(boxes.shape[2]):
            boxes[0, axis, part] = boxes[1, axis, part] = _NOWHERE
            boxes[0, 3 + axis, part] = boxes[1, 3 + axis, part] = -_NOWHERE
    for part in range(parts):
        for axis in range(3):
            low = high = spread(np.float32(_NOWHERE))  # The highest end is the least of the negated ones.
            for first in (part * PLACES, part * PLACES + WIDTH):
                centres, sizes = load(rows, (axis, first)), load(rows, (_RADIUS, first))
                lows, highs = centres - sizes, 0.0 - centres - sizes
                low, high = where(lows < low, lows, low), where(highs < high, highs, high)
            _enclose(boxes, part, axis, least(low), -least(high))
    return rows, boxes, origin


@helper
def _enclose(boxes: Boxes, part: int, axis: int, low: Any, high: Any) -> None:
    for level, box in ((0, unsigned(part)), (1, unsigned(part // WIDTH))):
        boxes[level, axis, box] = low if low < boxes[level, axis, box] else boxes[level, axis, box]
        boxes[level, 3 + axis, box] = high if high > boxes[level, 3 + axis, box] else boxes[level, 3 + axis, box]


@helper
def follow(spheres: Any, xyz: Floats2, atom: int) -> None:
    """Bring the index up to date with an atom that has moved."""
    rows, boxes, origin = spheres
    for axis in range(3):
        centre = np.float32(xyz[atom, axis] - origin[0, axis])
        rows[axis, atom] = centre
        _enclose(boxes, atom // PLACES, axis, centre - rows[_RADIUS, atom], centre + rows[_RADIUS, atom])


@helper
def local(spheres: Any, site: Vector) -> Any:
    """A point in the coordinates of the rows."""
    x, y, z = between(point(spheres[2], 0), site)
    return np.float32(x), np.float32(y), np.float32(z)


@helper
def parts_near(spheres: Any, centre: Any, radius: float, near: Ints) -> int:
    """List the parts that can have an atom which touches a sphere."""
    return near_blocks(spheres[1], centre, centre, len(near) - 1, np.float32((radius + MARGIN) ** 2), near)


@helper
def touching(rows: Rows, part: int, centre: Any, radius: float) -> Any:
    """A bit for each atom of the part that touches a sphere."""
    mask, size = 0, np.float32(radius + MARGIN)
    for half in (0, WIDTH):
        first = part * PLACES + half
        dx, dy = load(rows, (0, first)) - centre[0], load(rows, (1, first)) - centre[1]
        dz, reach = load(rows, (2, first)) - centre[2], load(rows, (_RADIUS, first)) + size
        mask |= (dx * dx + dy * dy + dz * dz < reach * reach) << half
    return mask


@helper
def _touching_box(rows: Rows, part: int, boxes: Boxes, box: int, gap: Any) -> Any:
    """A bit for each atom of the part whose surface is within `gap` of another part's box."""
    mask, at = 0, unsigned(box)
    for half in (0, WIDTH):
        first, squared = part * PLACES + half, spread(np.float32(0))
        for axis in range(3):
            centres, low, high = load(rows, (axis, first)), boxes[0, axis, at], boxes[0, 3 + axis, at]
            raised = where(centres > low, centres, low)
            apart = centres - where(raised < high, raised, high)
            squared += apart * apart
        reach = load(rows, (_RADIUS, first)) + gap
        mask |= (squared < reach * reach) << half
    return mask


@kernel
def close_pairs(rows: Rows, boxes: Boxes, gap: float, skipped: Ints) -> tuple[Ints, bool]:
    """The pairs whose surfaces are within `gap`, as `later << 32 | earlier`, and False if they are far too many.

    `skipped[atom]` has a bit for each partner to leave out: the low half for the previous part, the high for its part.
    """
    parts, wider = rows.shape[1] // PLACES, np.float32(gap + MARGIN)
    near, pairs, count = np.empty(parts, np.int64), np.empty(rows.shape[1] + 2 * _MOST_PAIRS, np.int64), 0
    for part in range(parts):
        low = boxes[0, 0, part] - wider, boxes[0, 1, part] - wider, boxes[0, 2, part] - wider
        high = boxes[0, 3, part] + wider, boxes[0, 4, part] + wider, boxes[0, 5, part] + wider
        found, most = near_blocks(boxes, low, high, part, np.float32(0), near), count + _MOST_PAIRS
        if most + PLACES * PLACES > len(pairs):
            pairs = enlarged(pairs, count, 2 * len(pairs))
        # First the atoms that reach each near part's box, beside its index. Then those atoms against that part's.
        listed = 0
        for k in range(found):
            atoms = _touching_box(rows, part, boxes, near[k], wider)
            near[unsigned(listed)], listed = near[k] << PLACES | atoms, listed + (atoms != 0)
        for k in range(listed):
            other, atoms = near[k] >> PLACES, near[k] & (1 << PLACES) - 1
            shift, known = PLACES * (other == part), -1 if other >= part - 1 else 0
            while atoms:
                place, atoms = lowest_bit(atoms), atoms & atoms - 1
                atom = unsigned(part * PLACES + place)
                mask = touching(rows, other, (rows[0, atom], rows[1, atom], rows[2, atom]), rows[_RADIUS, atom] + gap)
                # Within a part, only the earlier places stay.
                mask &= ~(skipped[atom] >> shift & known) & (1 << place + PLACES - shift) - 1
                while mask:
                    pairs[unsigned(count)] = part * PLACES + place << 32 | other * PLACES + lowest_bit(mask)
                    count, mask = count + 1, mask & mask - 1
            if count > most:
                return pairs[:0], False
    return pairs[:count], True
