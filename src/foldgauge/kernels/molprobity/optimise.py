"""Turn OH, SH and NH3+ groups and thymine's methyl, protonate histidines and flip amides and rings, one by one."""

import math
from typing import Any

import numpy as np

from ..geometry import Vector, frame, in_frame, point, squared_distance, step
from ..jit import helper, kernel
from ..lanes import WIDTH, load, lowest_bit, store, where
from ..types import (
    Floats,
    Floats2,
    Floats3,
    Indices2,
    Ints,
    Ints2,
    Ints3,
    WritableFloat32s2,
    WritableFloat32s3,
    WritableFloats2,
    WritableInts,
)
from .atoms import (
    ACCEPTOR_N,
    CHARGED_H,
    NITROGEN,
    PLACES,
    POLAR_H,
    RADIUS,
    allowance,
    remove,
    walk_bonds,
    walk_space,
)
from .hydrogens import FIRST, PARENT, SECOND, hydrogen_site, put
from .spheres import follow, local, parts_near, touching

# A group is its sort, its first hydrogen's place, the number of its hydrogens, and up to four heavy atoms' slots.
# An amide lists O and N; a ring ND1, CD2, NE2 and CE1, and its hydrogens are HD1, HE2, HD2 and HE1.
SORT, HYDROGEN, HYDROGENS, HEAVY = range(4)
NO_GROUP, ROTOR, RING_METHYL, AMIDE, RING = range(5)
FLIP_PENALTY, CHARGE_PENALTY = 0.5, 0.05
_SWEEPS = 2
_REACH = 2.35  # Å from a heavy atom to the far side of its hydrogens, at most
_TIE = 1e-9
_MOST_MOVING = 8  # atoms of a group
# The cosines and sines of a rotor's 72 angles, in whole blocks. The even ones, which serve a lone hydrogen, come first.
_ANGLES = [math.radians(180 + 5 * (2 * k % 72 + k // 36)) for k in range(5 * WIDTH)]
_TURNS = np.array([[*map(math.cos, _ANGLES)], [*map(math.sin, _ANGLES)]])


@kernel
def optimise(
    xyz: WritableFloats2,
    types: WritableInts,
    table: Floats2,
    bonds: Indices2,
    rows: WritableFloat32s2,
    boxes: WritableFloat32s3,
    origin: Floats2,
    kinds: Ints,
    groups: Ints3,
    recipes: Ints3,
    lengths: Floats3,
    flips: bool,
) -> None:
    """Move the hydrogens, and with `flips` heavy atoms too, and their spheres."""
    spheres, molecule, parts = (rows, boxes, origin), (xyz, types, table, bonds), rows.shape[1] // PLACES
    near, space, stamp = np.empty(parts, np.int64), walk_space(len(xyz)), 0
    # For each moving atom of the group in hand, and each part, a bit for each atom up to three bonds away.
    bonded, moving = np.empty((_MOST_MOVING, parts), np.int64), np.empty(_MOST_MOVING, np.int64)
    # What a moving atom can touch: place, sum of radii, weight, allowance.
    touched, gains = np.empty((len(xyz), 6)), np.empty(_TURNS.shape[1])
    built = np.empty(len(xyz), np.bool_)
    for atom in range(len(xyz)):
        built[atom] = not math.isnan(xyz[atom, 0])
    for _ in range(_SWEEPS):
        for part in range(len(kinds)):
            for group in groups[kinds[part]]:
                base, recipe = part * PLACES, recipes[kinds[part]]
                first = base + group[HYDROGEN]
                if group[SORT] == NO_GROUP or (group[SORT] == AMIDE and not flips):
                    continue
                if not built[first + 2 if group[SORT] == RING else first] or not built[first + group[HYDROGENS] - 1]:
                    continue
                centre, extent = point(xyz, base + recipe[group[HYDROGEN] - WIDTH, PARENT]), 0.0
                heavy = 4 if group[SORT] == RING else 2 if group[SORT] == AMIDE else 0
                atoms = moving[: heavy + group[HYDROGENS] if heavy else 1]
                for k in range(len(atoms)):
                    atoms[k] = base + group[HEAVY + k] if k < heavy else first + k - heavy
                    extent = max(extent, squared_distance(centre, point(xyz, atoms[k])) if k < heavy else 0.0)
                around = near[: parts_near(spheres, local(spheres, centre), math.sqrt(extent) + _REACH, near)]
                for k in range(len(atoms)):
                    stamp += 8
                    for other in around:
                        bonded[k, other] = 0
                    for atom in space[1, : walk_bonds(molecule, atoms[k], 3, False, stamp, space)]:
                        bonded[k, np.uint64(atom // PLACES)] |= 1 << atom % PLACES
                scene = xyz, types, table, spheres, around, atoms, bonded, built, touched
                if heavy:
                    _settle(scene, base, group, recipe, lengths[kinds[part]], built, flips)
                else:
                    _turn(scene, base, group, recipe[group[HYDROGEN] - WIDTH], lengths[kinds[part]], gains)


@helper
def _survey(scene: Any, k: int, centre: Vector, arm: float) -> int:
    """List the atoms over three bonds from the k-th moving atom that it can touch from up to `arm` from `centre`."""
    xyz, types, table, spheres, around, atoms, bonded, built, touched = scene
    kind, site, count = types[atoms[k]], local(spheres, centre), 0
    radius = table[kind, RADIUS]
    for part in around:
        mask = touching(spheres[0], part, site, radius + arm) & ~bonded[k, part]
        while mask:
            other, mask = part * PLACES + lowest_bit(mask), mask & mask - 1
            size = table[types[other], RADIUS]
            touched[count, 0], touched[count, 1], touched[count, 2] = point(xyz, other)
            touched[count, 3], touched[count, 4] = radius + size, math.pi * radius * size / (radius + size)
            touched[count, 5] = allowance(table, kind, types[other])
            count += built[other]
    return count


@helper
def _gain(touched: Floats2, count: int, x: Any, y: Any, z: Any) -> Any:
    """Reduce's dot score in closed form: overlap is rewarded up to a hydrogen bond's allowance, and else penalised.

    The site's coordinates are scalars, or lanes for sixteen sites.
    """
    gain = x * 0.0
    for k in range(count):
        dx, dy, dz = x - touched[k, 0], y - touched[k, 1], z - touched[k, 2]
        overlap = touched[k, 3] - math.sqrt(dx * dx + dy * dy + dz * dz)
        overlap = where(overlap > 0.0, overlap, 0.0)
        allowed = where(overlap < touched[k, 5], overlap, touched[k, 5])
        gain += touched[k, 4] * (2.0 * allowed * allowed - 5.0 * (overlap - allowed) * (overlap - allowed))
    return gain


@helper
def _angle(turn: int, arm: int) -> int:
    """Where in `_TURNS` a rotor's hydrogen is after so many steps of 5 degrees."""
    return (turn // 2 + 12 * arm) % 36 + 36 * (turn & 1)


@helper
def _turn(scene: Any, base: int, group: Ints, recipe: Ints, lengths: Floats2, gains: Floats) -> None:
    """Scan one hydrogen every 10 degrees, or three every 5. Ties go to the angle nearest the start.

    A methyl group on a ring has two positions, each with one hydrogen upright on the ring's plane.
    """
    xyz, touched, first, arms = scene[0], scene[-1], base + group[HYDROGEN], group[HYDROGENS]
    parent = point(xyz, base + recipe[PARENT])
    axes = frame(point(xyz, base + recipe[SECOND]), point(xyz, base + recipe[FIRST]), parent)
    along, out = lengths[group[HYDROGEN] - WIDTH, 0], -lengths[group[HYDROGEN] - WIDTH, 1]
    hub = step(parent, axes[0], along)
    count = _survey(scene, 0, hub, abs(out))
    for at in range(0, 36 if arms == 1 else 72, WIDTH):
        x, y, z = step(step(hub, axes[1], out * load(_TURNS, (0, at))), axes[2], out * load(_TURNS, (1, at)))
        store(gains, at, _gain(touched, count, x, y, z))
    best, chosen = -np.inf, 0
    for trial in range(2 if group[SORT] == RING_METHYL else 36 if arms == 1 else 24):
        turn = (trial + 1) // 2 * (1 if trial & 1 else -1) * (2 if arms == 1 else 1)
        if group[SORT] == RING_METHYL:
            turn = 36 * trial - 6
        gain = gains[_angle(turn, 0)]
        if arms > 1:
            gain += gains[_angle(turn, 1)] + gains[_angle(turn, 2)]
        if gain > best + _TIE:
            best, chosen = gain, turn
    for arm in range(arms):
        at = _angle(chosen, arm)
        put(xyz, first + arm, in_frame(parent, axes, along, out * _TURNS[0, at], out * _TURNS[1, at]))
        follow(scene[3], xyz, first + arm)


@helper
def _settle(scene: Any, base: int, group: Ints, recipes: Ints2, lengths: Floats2, built: Any, flips: bool) -> None:
    """Choose an amide's or ring's side and a ring's protons: 0 is HE2, 1 is HD1, 2 is both."""
    xyz, types, touched, first, ring = scene[0], scene[1], scene[-1], base + group[HYDROGEN], group[SORT] == RING
    heavy, protons = 4 if ring else 2, (3 if flips else 2) if ring else 1
    # The last slot of the part's heavy block is free, and its type records whether the group is flipped now.
    note, best, chosen, states = base + WIDTH - 1, -np.inf, 0, protons * (2 if flips else 1)
    for trial in range(states + 1):
        state = trial if trial < states else chosen
        flipped, proton = state // protons, state % protons
        if flipped != types[note]:
            types[note] = flipped
            for k in range(HEAVY, HEAVY + heavy, 2):
                for axis in range(3):
                    a, b = base + group[k], base + group[k + 1]
                    xyz[a, axis], xyz[b, axis] = xyz[b, axis], xyz[a, axis]
        for k in range(group[HYDROGENS]):
            at = group[HYDROGEN] - WIDTH + k
            put(xyz, first + k, hydrogen_site(xyz[base:], recipes[at], lengths[at], point(xyz, base)))
            if not built[first + k] or (ring and k == proton and k < 2):
                remove(xyz, first + k)
            if ring and k < 2:
                types[first + k] = CHARGED_H if proton == 2 else POLAR_H
                bare = math.isnan(xyz[first + k, 0]) or (trial == states and proton < 2)
                types[base + group[HEAVY + 2 * k]] = ACCEPTOR_N if bare else NITROGEN
        for atom in scene[5]:
            follow(scene[3], xyz, atom)
        gain = -FLIP_PENALTY * flipped - CHARGE_PENALTY * (proton == 2)
        for k in range(len(scene[5]) if trial < states else 0):
            site = point(xyz, scene[5][k])
            if not math.isnan(site[0]):
                gain += _gain(touched, _survey(scene, k, site, 0.0), site[0], site[1], site[2])
        if gain > best + _TIE:
            best, chosen = gain, state
