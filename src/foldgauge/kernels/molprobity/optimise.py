"""Turn OH, SH and NH3+ groups and thymine's methyl, protonate histidines and flip amides and rings, one by one."""

import math
from typing import Any

import numpy as np

from ..geometry import Vector, between, dot, frame, in_frame, point, squared_distance, step
from ..jit import helper, kernel
from ..lanes import WIDTH, bit_count, load, lowest_bit, store, where
from ..types import (
    Floats,
    Floats2,
    Floats3,
    Indices2,
    Ints,
    Ints2,
    Ints3,
    WritableFloats2,
    WritableInts,
    unsigned,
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
from .hydrogens import FIRST, PARENT, SECOND, hydrogen_axes, put
from .spheres import Boxes, Rows, follow, local, parts_near, touching

# A group is its sort, its first hydrogen's place, the number of its hydrogens, and up to four heavy atoms' slots.
# An amide lists O and N; a ring ND1, CD2, NE2 and CE1, and its hydrogens are HD1, HE2, HD2 and HE1.
SORT, HYDROGEN, HYDROGENS, HEAVY = range(4)
NO_GROUP, ROTOR, RING_METHYL, AMIDE, RING = range(5)
FLIP_PENALTY, CHARGE_PENALTY = 0.5, 0.05
_SWEEPS = 2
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
    rows: Rows,
    boxes: Boxes,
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
    touched, gains, sites = np.empty((len(xyz), 6)), np.empty(_TURNS.shape[1]), np.empty((_MOST_MOVING, 3))
    built = np.empty(len(xyz), np.bool_)
    for atom in range(len(xyz)):
        built[atom] = not math.isnan(xyz[atom, 0])
    # For each group its choice and the number of atoms in its reach. For each part the atoms that its groups' latest
    # choices moved, which are those that have moved since the group in hand last chose.
    history, moved = np.empty((len(kinds), groups.shape[1], 2), np.int64), np.zeros(parts, np.int64)
    scene = xyz, types, table, spheres, near, moving, bonded, built, touched
    for sweep in range(_SWEEPS):
        for part in range(len(kinds)):
            for index in range(groups.shape[1]):
                group, base, recipe = groups[kinds[part], index], part * PLACES, recipes[kinds[part]]
                first = base + group[HYDROGEN]
                if group[SORT] == NO_GROUP or (group[SORT] == AMIDE and not flips):
                    continue
                # A group that has lost a hydrogen to another atom is held by that atom. A ring may lack its protons.
                if not built[first + 2 if group[SORT] == RING else first : first + group[HYDROGENS]].all():
                    continue
                heavy = 4 if group[SORT] == RING else 2 if group[SORT] == AMIDE else 0
                atoms, places = moving[: heavy + group[HYDROGENS]], 0
                for k in range(len(atoms)):
                    atoms[k] = base + group[HEAVY + k] if k < heavy else first + k - heavy
                    places |= 1 << atoms[k] - base
                pivot = base + recipe[group[HYDROGEN] - WIDTH, PARENT]
                centre, reach = _reach(molecule, atoms, heavy, pivot, lengths[kinds[part]])
                site, listed, crowd, changed = local(spheres, centre), 0, 0, 0
                moved[part] &= ~places
                for other in near[: parts_near(spheres, site, reach, near)]:
                    mask = touching(rows, other, site, reach)
                    near[listed], listed = other, listed + (mask != 0)
                    crowd += bit_count(mask & ~places if other == part else mask)
                    changed |= mask & moved[other]
                # If no atom in reach has moved and none has left, the group would choose as before.
                if sweep and not changed and crowd == history[part, index, 1]:
                    continue
                for k in range(len(atoms) if heavy else 1):
                    stamp += 8
                    for other in near[:listed]:
                        bonded[k, other] = 0
                    for atom in space[1, : walk_bonds(molecule, atoms[k], 3, False, stamp, space)]:
                        bonded[k, unsigned(atom // PLACES)] |= 1 << atom % PLACES
                if heavy:
                    choice = _settle(scene, listed, base, group, recipe, lengths[kinds[part]], sites, flips)
                else:
                    choice = _turn(
                        scene, listed, base, group, recipe[group[HYDROGEN] - WIDTH], lengths[kinds[part]], gains
                    )
                if not sweep or choice != history[part, index, 0]:
                    moved[part] |= places
                history[part, index, 0], history[part, index, 1] = choice, crowd


@helper
def _reach(molecule: Any, atoms: Ints, heavy: int, pivot: int, lengths: Floats2) -> tuple[Vector, float]:
    """A sphere that holds a group's atoms whatever it chooses. The first `heavy` of them only change places."""
    xyz, types, table, _ = molecule
    centre, extent, arm = point(xyz, pivot), 0.0, 0.0
    for k in range(heavy):
        centre = step(centre, between(point(xyz, pivot), point(xyz, atoms[k])), 1 / heavy)
    for k in range(len(atoms)):
        bond = point(lengths, atoms[k] % WIDTH) if k >= heavy else (0.0, 0.0, 0.0)
        arm = max(arm, math.sqrt(dot(bond, bond)) + table[types[atoms[k]], RADIUS])
        extent = max(extent, squared_distance(centre, point(xyz, atoms[k])) if k < heavy else 0.0)
    return centre, math.sqrt(extent) + arm


@helper
def _survey(scene: Any, listed: int, k: int, centre: Vector, arm: float) -> int:
    """List the atoms over three bonds from the k-th moving atom that it can touch from up to `arm` from `centre`.

    They are in the first `listed` of the near parts.
    """
    xyz, types, table, spheres, near, atoms, bonded, _, touched = scene
    kind, site, count = types[atoms[k]], local(spheres, centre), 0
    radius = table[kind, RADIUS]
    for part in near[:listed]:
        mask = touching(spheres[0], part, site, radius + arm) & ~bonded[k, part]
        while mask:
            other, mask = part * PLACES + lowest_bit(mask), mask & mask - 1
            size = table[types[other], RADIUS]
            touched[count, 0], touched[count, 1], touched[count, 2] = point(xyz, other)
            touched[count, 3], touched[count, 4] = radius + size, math.pi * radius * size / (radius + size)
            touched[count, 5] = allowance(table, kind, types[other])
            count += 1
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
def _turn(scene: Any, listed: int, base: int, group: Ints, recipe: Ints, lengths: Floats2, gains: Floats) -> int:
    """Scan one hydrogen every 10 degrees, or three every 5. Ties go to the angle nearest the start.

    A methyl group on a ring has two positions, each with one hydrogen upright on the ring's plane.
    """
    xyz, touched, first, arms = scene[0], scene[-1], base + group[HYDROGEN], group[HYDROGENS]
    parent = point(xyz, base + recipe[PARENT])
    axes = frame(point(xyz, base + recipe[SECOND]), point(xyz, base + recipe[FIRST]), parent)
    along, out = lengths[group[HYDROGEN] - WIDTH, 0], -lengths[group[HYDROGEN] - WIDTH, 1]
    hub = step(parent, axes[0], along)
    count = _survey(scene, listed, 0, hub, abs(out))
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
    return chosen


@helper
def _settle(
    scene: Any, listed: int, base: int, group: Ints, recipes: Ints2, lengths: Floats2, sites: Floats2, flips: bool
) -> int:
    """Choose an amide's or ring's side and a ring's protons: 0 is HE2, 1 is HD1, 2 is both."""
    xyz, types, _, spheres, _, moving, _, built, touched = scene
    first, ring = base + group[HYDROGEN], group[SORT] == RING
    heavy, protons = 4 if ring else 2, (3 if flips else 2) if ring else 1
    atoms = moving[: heavy + group[HYDROGENS]]
    # The last slot of the part's heavy block is free, and its type records whether the group is flipped now.
    note, best, chosen, states = base + WIDTH - 1, -np.inf, 0, protons * (2 if flips else 1)
    for trial in range(states + 1):
        state = trial if trial < states else chosen
        flipped, proton = state // protons, state % protons
        turns_over = flipped != types[note]
        if turns_over:
            types[note] = flipped
            for k in range(0, heavy, 2):
                for axis in range(3):
                    xyz[atoms[k], axis], xyz[atoms[k + 1], axis] = xyz[atoms[k + 1], axis], xyz[atoms[k], axis]
        for k in range(group[HYDROGENS]):
            at = group[HYDROGEN] - WIDTH + k
            if turns_over or trial == 0:
                parent, (x, y, z) = point(xyz, base + recipes[at, PARENT]), point(lengths, at)
                put(sites, k, in_frame(parent, hydrogen_axes(xyz[base:], recipes[at], parent), x, y, z))
            xyz[first + k, 0], xyz[first + k, 1], xyz[first + k, 2] = point(sites, k)
            if not built[first + k] or (ring and k == proton and k < 2):
                remove(xyz, first + k)
            if ring and k < 2:
                types[first + k] = CHARGED_H if proton == 2 else POLAR_H
                bare = math.isnan(xyz[first + k, 0]) or (trial == states and proton < 2)
                types[base + group[HEAVY + 2 * k]] = ACCEPTOR_N if bare else NITROGEN
        # On one side, only a ring's two protons come and go.
        for atom in atoms if turns_over or trial == 0 else atoms[heavy : heavy + 2]:
            follow(spheres, xyz, atom)
        gain = -FLIP_PENALTY * flipped - CHARGE_PENALTY * (proton == 2)
        for k in range(len(atoms) if trial < states else 0):
            site = point(xyz, atoms[k])
            if not math.isnan(site[0]):
                gain += _gain(touched, _survey(scene, listed, k, site, 0.0), site[0], site[1], site[2])
        if gain > best + _TIE:
            best, chosen = gain, state
    return chosen
