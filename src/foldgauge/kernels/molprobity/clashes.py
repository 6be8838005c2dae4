"""Probe's rule for a clash: dots on each atom's surface, and who owns them (Word et al. 1999)."""

import math
from typing import Any

import numpy as np

from ..geometry import between, point, squared_distance
from ..jit import helper, kernel
from ..lanes import WIDTH, Lanes, load, lowest_bit
from ..types import Float32s2, Float32s3, Floats2, Indices2, Ints, WritableFloats2, WritableInts, unsigned
from .atoms import (
    MAX_NEIGHBOURS,
    PLACES,
    PROBE,
    RADIUS,
    allowance,
    are_neighbours,
    is_hydrogen,
    members,
    walk_bonds,
    walk_space,
)
from .spheres import Boxes, Rows, local, parts_near, touching

OVERLAP = 0.4  # Å, from which on a contact is a clash
# What is known of a pair. One clash dot settles it, unless a dot of a hydrogen bond could still clear it.
_CLASHES, _SETTLED = 1, 2
_DEEP = 7  # added to a walk's stamp, for an atom that is listed as a deep overlap


@kernel
def bonded_partners(xyz: Floats2, types: Ints, table: Floats2, bonded: Ints) -> Ints:
    """For each atom, bits for most of the atoms up to three bonds away, as `close_pairs` takes them.

    Probe follows bonds only through an atom's neighbours. Only short bonds are followed here, with which that holds:
    each ends within the ball's radius of both atoms' surfaces, so the ends of two in a row are neighbours.
    """
    short, count = np.empty(len(bonded), np.int64), 0
    for pair in bonded:
        a, b = members(pair)
        reach = min(table[unsigned(types[a]), RADIUS], table[unsigned(types[b]), RADIUS]) + PROBE - 1e-6
        short[unsigned(count)] = pair
        count += (squared_distance(point(xyz, a), point(xyz, b)) < reach * reach) & (a // PLACES - b // PLACES <= 1)
    reached, before = np.empty(len(xyz), np.int64), np.empty(len(xyz), np.int64)
    for atom in range(len(xyz)):
        reached[atom] = 1 << PLACES + atom % PLACES
    for _ in range(3):
        for atom in range(len(xyz)):
            before[atom] = reached[atom]
        for pair in short[:count]:
            a, b = members(pair)
            shift = (a ^ b) & PLACES  # 0 within a part, and 32 if b is in the previous one
            reached[a] |= before[b] >> shift & ((1 << PLACES) - 1 if shift else -1)
            reached[b] |= before[a] << shift
    return reached


@helper
def _is_deep(table: Floats2, a: int, b: int, squared: float) -> bool:
    """Whether atoms of these types overlap enough for a clash dot."""
    limit = table[a, RADIUS] + table[b, RADIUS] - OVERLAP + 1e-5
    if squared > limit * limit or table[a, RADIUS] * table[b, RADIUS] == 0:
        return False
    return bool(squared <= (limit - allowance(table, a, b)) ** 2)


@helper
def _within_three_bonds(xyz: Floats2, types: Ints, table: Floats2, bonds: Indices2, a: int, b: int) -> bool:
    """Whether each atom excludes the other for certain, which spares most atoms the walk along their bonds."""
    if _are_bonded(bonds, a, b):
        return True
    for i in range(1, bonds[a, 0] + 1):
        if _are_bonded(bonds, b, bonds[a, i]):
            return True
    for i in range(1, bonds[a, 0] + 1):
        for j in range(1, bonds[b, 0] + 1):
            x, y = bonds[a, i], bonds[b, j]
            if _are_bonded(bonds, x, y):
                return are_neighbours(xyz, types, table, a, y) and are_neighbours(xyz, types, table, b, x)
    return False


@helper
def _are_bonded(bonds: Indices2, a: int, b: int) -> bool:
    for i in range(1, bonds[a, 0] + 1):
        if bonds[a, i] == b:
            return True
    return False


@kernel
def clashing_pairs(
    xyz: WritableFloats2,
    types: WritableInts,
    table: Floats2,
    bonds: Indices2,
    rows: Rows,
    boxes: Boxes,
    origin: Floats2,
    close: Ints,
    dots: Float32s3,
) -> tuple[Ints, bool]:
    """The clashes as `earlier << 32 | later`, and False if an atom is too crowded.

    `close` must have all deep overlaps but those of `bonded_partners`. `dots[type]` has unit vectors as three rows,
    padded with NaN.
    """
    # Pair k has the ends 2k + 2 and 2k + 3. An atom's ends form a list in the order of its partners, up to a 0.
    head, following = np.zeros(len(xyz), np.int64), np.empty(2 * len(close) + 2, np.int64)
    suspect, verdicts = np.zeros(len(xyz), np.bool_), np.zeros(len(close), np.int64)
    for k in range(len(close) - 1, -1, -1):
        a, b = members(close[k])
        if _is_deep(table, types[a], types[b], squared_distance(point(xyz, a), point(xyz, b))):
            following[2 * k + 2], following[2 * k + 3], head[a], head[b] = head[a], head[b], 2 * k + 2, 2 * k + 3
            if not _within_three_bonds(xyz, types, table, bonds, a, b):
                suspect[a] = suspect[b] = True

    space, near = walk_space(len(xyz)), np.empty(rows.shape[1] // PLACES, np.int64)
    # The atoms that overlap the one in hand, as their places relative to it and their radii. First come those that can
    # own a dot, deep overlaps foremost, and second those that are excluded by their bonds and hide dots.
    around = np.empty((2, MAX_NEIGHBOURS + PLACES, 4), np.float32)
    deep, marks, molecule = np.empty((MAX_NEIGHBOURS, 2), np.int64), space[0], (xyz, types, table, bonds)
    for a in range(len(xyz)):
        end = head[a] if suspect[a] else 0
        while end and verdicts[end // 2 - 1] & _SETTLED:
            end = following[end]
        if not end:
            continue
        radius, centre, stamp = table[types[a], RADIUS], point(xyz, a), 8 * (a + 1)
        walk_bonds(molecule, a, 4, True, stamp, space)
        end, listed, is_open = head[a], 0, False
        while end:
            k, b, end = end // 2 - 1, members(close[end // 2 - 1])[1 - end % 2], following[end]
            if not _is_excluded(types, a, b, marks[b] - stamp):
                if listed == MAX_NEIGHBOURS:
                    return verdicts[:0], False
                _note(around[0], listed, molecule, centre, b)
                deep[listed, 0], deep[listed, 1], marks[b], listed = k, b, stamp + _DEEP, listed + 1
                is_open |= not verdicts[k] & _SETTLED
        if not is_open:
            continue
        # An atom that does not overlap this one is outside all its dots, so it neither hides one nor owns a deep one.
        owners, hiders, site = listed, 0, local((rows, boxes, origin), centre)
        marks[a] = stamp + _DEEP
        for part in near[: parts_near((rows, boxes, origin), site, radius, near)]:
            mask = touching(rows, part, site, radius)
            while mask:
                b, mask = part * PLACES + lowest_bit(mask) & 0x7FFFFFFF, mask & mask - 1
                hides = _is_excluded(types, a, b, marks[b] - stamp)
                _note(around[unsigned(hides)], owners + hides * (hiders - owners), molecule, centre, b)
                owners, hiders = owners + ((not hides) & (marks[b] != stamp + _DEEP)), hiders + hides
            if owners + hiders > MAX_NEIGHBOURS:
                return verdicts[:0], False
        for at in range(listed):
            k, allowed = deep[at, 0], np.float32(allowance(table, types[a], types[deep[at, 1]]))
            if not verdicts[k] & _SETTLED:
                surface = dots[types[a]], np.float32(radius)
                verdicts[k] = _judge(surface, around[0, :owners], around[1, :hiders], at, allowed, verdicts[k])

    count = 0  # The clashes take the place of the verdicts that have been read.
    for k in range(len(close)):
        a, b = members(close[k])
        verdicts[count], count = b << 32 | a, count + (verdicts[k] & _CLASHES)
    return verdicts[:count], True


@helper
def _is_excluded(types: Ints, a: int, b: int, bonds_apart: int) -> bool:
    return bool((bonds_apart >= 0) & (bonds_apart <= 3 + (is_hydrogen(types[a]) | is_hydrogen(types[b]))))


@helper
def _note(spheres: Float32s2, k: int, molecule: Any, centre: Any, atom: int) -> None:
    xyz, types, table, _ = molecule
    at = unsigned(k)
    spheres[at, 0], spheres[at, 1], spheres[at, 2] = between(centre, point(xyz, atom))
    spheres[at, 3] = table[unsigned(types[atom]), RADIUS]


@helper
def _squared(spheres: Float32s2, k: int, x: Lanes, y: Lanes, z: Lanes, radius: Any) -> Lanes:
    dx, dy, dz = x * radius - spheres[k, 0], y * radius - spheres[k, 1], z * radius - spheres[k, 2]
    return dx * dx + dy * dy + dz * dz


@helper
def _judge(surface: Any, owners: Float32s2, hiders: Float32s2, partner: int, allowed: Any, verdict: int) -> int:
    """Add to a pair's verdict what the dots show that the partner owns, by being the atom that they are deepest in."""
    dots, radius = surface
    size = owners[partner, 3] - (0.0 if allowed else OVERLAP) + 1e-4
    for first in range(0, dots.shape[1], WIDTH):
        if math.isnan(dots[0, first]):
            break
        x, y, z = load(dots, (0, first)), load(dots, (1, first)), load(dots, (2, first))
        squared = _squared(owners, partner, x, y, z, radius)
        if not squared <= size * size:
            continue
        gap = math.sqrt(squared) - owners[partner, 3]
        clashing = 0 if verdict else gap + allowed <= -OVERLAP
        bonding = (gap >= -allowed) & (gap <= 0.0) if allowed else 0
        alive = clashing | bonding
        for k in range(len(hiders)):
            alive &= _squared(hiders, k, x, y, z, radius) > hiders[k, 3] * hiders[k, 3]
        for k in range(len(owners)):
            if not alive:
                break
            rival = math.sqrt(_squared(owners, k, x, y, z, radius)) - owners[k, 3]
            # A tie goes to the owner that is listed first.
            alive &= -1 if k == partner else gap < rival if k < partner else gap <= rival
        if alive & bonding:
            return _SETTLED
        if alive and not allowed:
            return _CLASHES | _SETTLED
        verdict |= alive != 0
    return verdict
