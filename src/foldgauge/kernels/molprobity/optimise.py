"""Turn OH, SH and NH3+ groups and thymine's methyl, protonate histidines and flip amides and rings, one by one."""

import math
from typing import Any

import numpy as np

from ..contacts import atoms_near, bounding_boxes
from ..geometry import Vector, frame, in_frame, point, squared_distance
from ..jit import helper, kernel
from ..lanes import WIDTH
from ..types import Float32s2, Floats2, Floats3, Ints, Ints2, Ints3, WritableFloats2, WritableInts
from .atoms import (
    ACCEPTOR_N,
    CHARGED_H,
    MAX_NEIGHBOURS,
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

# A group is its sort, its first hydrogen's place, the number of its hydrogens, and up to four heavy atoms' slots.
# An amide lists O and N; a ring ND1, CD2, NE2 and CE1, and its hydrogens are HD1, HE2, HD2 and HE1.
SORT, HYDROGEN, HYDROGENS, HEAVY = range(4)
NO_GROUP, ROTOR, RING_METHYL, AMIDE, RING = range(5)
FLIP_PENALTY, CHARGE_PENALTY = 0.5, 0.05
_SWEEPS = 2
_REACH = 4.1  # Å from a hydrogen's parent to the centre of the furthest atom that the hydrogen can touch
_TRAVEL = 3.4  # Å that an atom can have moved since it was indexed
_TIE = 1e-9


@kernel
def optimise(
    xyz: WritableFloats2,
    types: WritableInts,
    table: Floats2,
    bonds: Ints2,
    rows: Float32s2,
    kinds: Ints,
    groups: Ints3,
    recipes: Ints3,
    lengths: Floats3,
    flips: bool,
) -> bool:
    """Move the hydrogens, and with `flips` heavy atoms too. False if an atom is too crowded to go on."""
    boxes, blocks = bounding_boxes(rows), np.empty(rows.shape[1] // WIDTH, np.int64)
    around, space = np.empty(4 * MAX_NEIGHBOURS, np.int64), walk_space(len(xyz))
    # What a moving atom can touch: place, sum of radii, weight, allowance. The last row holds the stamp and count.
    touched, turns = np.zeros((len(around) + 1, 6)), np.empty((72, 2))
    for k in range(72):
        turns[k, 0], turns[k, 1] = math.cos(math.radians(180 + 5 * k)), math.sin(math.radians(180 + 5 * k))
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
                centre = base + recipe[group[HYDROGEN] - WIDTH, PARENT]
                reach = _REACH + (_TRAVEL if flips else 1.5) + (0.0 if group[SORT] < AMIDE else 2.3)
                count = atoms_near(rows, boxes, centre, reach, blocks, around)
                if count > len(around):
                    return False
                scene = xyz, types, table, bonds, around[:count], space, touched
                if group[SORT] < AMIDE:
                    _turn(scene, base, group, recipe[group[HYDROGEN] - WIDTH], lengths[kinds[part]], turns)
                else:
                    _settle(scene, base, group, recipe, lengths[kinds[part]], built, flips)
    return True


@helper
def _survey(scene: Any, atom: int, centre: Vector, arm: float) -> int:
    """List the atoms over three bonds from `atom` that it can touch from up to `arm` away from `centre`."""
    xyz, types, table, bonds, around, space, touched = scene
    touched[-1, 0] += 8
    stamp, radius, count = int(touched[-1, 0]), table[types[atom], RADIUS], 0
    walk_bonds(bonds, atom, 3, stamp, 0, space)
    for other in around:
        size = table[types[other], RADIUS]
        if (
            squared_distance(centre, point(xyz, other)) < (arm + radius + size) ** 2
            and space[0, other] < stamp
            and size
        ):
            touched[count, 0], touched[count, 1], touched[count, 2] = point(xyz, other)
            touched[count, 3], touched[count, 4] = radius + size, math.pi * radius * size / (radius + size)
            touched[count, 5] = allowance(table, types[atom], types[other])
            count += 1
    return count


@helper
def _gain(touched: Floats2, count: int, site: Vector) -> float:
    """Reduce's dot score in closed form: overlap is rewarded up to a hydrogen bond's allowance, and else penalised."""
    gain = 0.0
    for k in range(count):
        squared = squared_distance(site, point(touched, k))
        if squared < touched[k, 3] * touched[k, 3]:
            overlap = touched[k, 3] - math.sqrt(squared)
            excess = max(overlap - touched[k, 5], 0.0)
            gain += touched[k, 4] * (2 * (overlap - excess) ** 2 - 5 * excess**2)
    return gain


@helper
def _turn(scene: Any, base: int, group: Ints, recipe: Ints, lengths: Floats2, turns: Floats2) -> None:
    """Scan one hydrogen every 10 degrees, or three every 5. Ties go to the angle nearest the start.

    A methyl group on a ring has two positions, each with one hydrogen upright on the ring's plane.
    """
    xyz, touched, first, arms = scene[0], scene[6], base + group[HYDROGEN], group[HYDROGENS]
    parent = point(xyz, base + recipe[PARENT])
    axes = frame(point(xyz, base + recipe[SECOND]), point(xyz, base + recipe[FIRST]), parent)
    along, out = lengths[group[HYDROGEN] - WIDTH, 0], -lengths[group[HYDROGEN] - WIDTH, 1]
    count = _survey(scene, first, parent, math.sqrt(along * along + out * out))
    best, chosen = -np.inf, 0
    for trial in range(2 if group[SORT] == RING_METHYL else 36 if arms == 1 else 24):
        turn = (trial + 1) // 2 * (1 if trial & 1 else -1) * (2 if arms == 1 else 1)
        if group[SORT] == RING_METHYL:
            turn = 36 * trial - 6
        gain = 0.0
        for arm in range(arms):
            at = (turn + 24 * arm) % 72
            gain += _gain(touched, count, in_frame(parent, axes, along, out * turns[at, 0], out * turns[at, 1]))
        if gain > best + _TIE:
            best, chosen = gain, turn
    for arm in range(arms):
        at = (chosen + 24 * arm) % 72
        put(xyz, first + arm, in_frame(parent, axes, along, out * turns[at, 0], out * turns[at, 1]))


@helper
def _settle(scene: Any, base: int, group: Ints, recipes: Ints2, lengths: Floats2, built: Any, flips: bool) -> None:
    """Choose an amide's or ring's side and a ring's protons: 0 is HE2, 1 is HD1, 2 is both."""
    xyz, types, touched, first, ring = scene[0], scene[1], scene[6], base + group[HYDROGEN], group[SORT] == RING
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
        gain = -FLIP_PENALTY * flipped - CHARGE_PENALTY * (proton == 2)
        for k in range((heavy + group[HYDROGENS]) * (trial < states)):
            atom = base + group[HEAVY + k] if k < heavy else first + k - heavy
            if not math.isnan(xyz[atom, 0]):
                gain += _gain(touched, _survey(scene, atom, point(xyz, atom), 0.0), point(xyz, atom))
        if gain > best + _TIE:
            best, chosen = gain, state
