"""Atom types, and the bonds between atoms, which come from distance and not from chemistry."""

import math
from typing import Any

import numpy as np

from ..geometry import point, squared_distance
from ..jit import allocating_helper, helper, kernel
from ..lanes import WIDTH
from ..types import Floats2, Indices2, Ints, Ints2, WritableFloats2, unsigned

PROBE = 0.25  # Å, the radius of Probe's ball
LIGAND_GAP = 0.25  # Å between covalent surfaces, up to which an atom binds another and displaces its hydrogens
_ION_RADIUS = 0.7  # Å, about that of zinc; it makes a metal a neighbour of the atoms that bind it
PLACES = 2 * WIDTH  # of one part
RADIUS, COVALENT_RADIUS, DONOR, ACCEPTOR, CHARGE = range(5)  # columns of the table of types
# Types that kernels name. Hydrogens come first.
ALIPHATIC_H, AROMATIC_H, POLAR_H, CHARGED_H, NITROGEN, ACCEPTOR_N, OXYGEN, SULFUR = range(8)
MAX_BONDS, MAX_NEIGHBOURS = 11, 400  # of one atom; with more, the structure has collapsed


@helper
def is_hydrogen(kind: int) -> bool:
    return kind <= CHARGED_H


@helper
def allowance(table: Floats2, a: int, b: int) -> float:
    """How far atoms of two types may overlap in a hydrogen bond; 0 if they cannot form one."""
    charges = table[a, CHARGE] * table[b, CHARGE]
    if charges > 0 or table[a, DONOR] * table[b, ACCEPTOR] + table[a, ACCEPTOR] * table[b, DONOR] == 0:
        return 0.0
    return 0.8 if charges < 0 else 0.6


@helper
def members(pair: int) -> tuple[int, int]:
    """The two atoms of `later << 32 | earlier`. The masks tell the compiler that neither is negative."""
    return pair >> 32 & 0x7FFFFFFF, pair & 0x7FFFFFFF


@kernel
def find_bonds(
    xyz: WritableFloats2, types: Ints, table: Floats2, parents: Ints, in_parts: int, close: Ints
) -> tuple[Indices2, Ints]:
    """The bonds of all atoms, given the close pairs of the heavy ones: by atom, and as pairs.

    `bonds[a]` is the number of a's partners, and then those. It comes back empty if an atom has too many.
    Hydrogens are removed where a heavy atom has taken their place. `in_parts` is the number of the parts' places.
    """
    bonds, crowd = np.zeros((len(xyz), MAX_BONDS + 1), np.uint32), np.zeros(len(xyz), np.int64)
    pairs, count = np.empty(len(close) + in_parts, np.int64), 0
    for pair in close:
        a, b = members(pair)
        slack = math.sqrt(squared_distance(point(xyz, a), point(xyz, b)))
        slack -= table[types[a], COVALENT_RADIUS] + table[types[b], COVALENT_RADIUS]
        if slack > LIGAND_GAP:
            continue
        if -0.6 < slack <= 0.2:
            pairs[count], count = pair, count + 1
        crowd[a], crowd[b] = crowd[a] + (slack >= -0.55), crowd[b] + (slack >= -0.55)
        if slack >= -0.65 and a // PLACES != b // PLACES:
            for host, guest in ((a, b), (b, a)):
                if host < in_parts:
                    _displace(xyz, types, table, parents, host, guest, guest >= in_parts)
    for first in range(WIDTH, in_parts, PLACES):
        for atom in range(first, first + WIDTH):
            parent = parents[atom]
            if parent >= 0:
                if (crowd[parent] > 1) & ((types[parent] == OXYGEN) | (types[parent] == SULFUR)):
                    remove(xyz, atom)
                if not math.isnan(xyz[atom, 0]):
                    pairs[count], count = atom << 32 | parent, count + 1
    for pair in pairs[:count]:
        a, b = members(pair)
        for atom, other in ((a, b), (b, a)):
            if bonds[atom, 0] == MAX_BONDS:
                return bonds[:0], pairs[:0]
            bonds[atom, 0] += 1
            bonds[atom, bonds[atom, 0]] = other
    return bonds, pairs[:count]


@helper
def _displace(xyz: Floats2, types: Ints, table: Floats2, parents: Ints, host: int, guest: int, foreign: bool) -> None:
    """Remove an N-H that another part's atom is in the way of, and any hydrogen in the way of a modification."""
    if foreign or types[host] == NITROGEN or types[host] == ACCEPTOR_N:
        reach = table[types[guest], RADIUS] + 0.125 if table[types[guest], RADIUS] else 2.0
        for atom in range(host | WIDTH - 1, (host | PLACES - 1) + 1):
            if parents[atom] == host and squared_distance(point(xyz, atom), point(xyz, guest)) < reach * reach:
                remove(xyz, atom)


@helper
def remove(xyz: Floats2, atom: int) -> None:
    xyz[atom, 0] = xyz[atom, 1] = xyz[atom, 2] = math.nan


@allocating_helper
def walk_space(atoms: int) -> Ints2:
    """Room for `walk_bonds`: each atom's mark, and a queue with a spare place."""
    return np.zeros((2, atoms + 1), np.int64)


@helper
def are_neighbours(xyz: Floats2, types: Ints, table: Floats2, a: int, b: int) -> bool:
    """Whether Probe's ball can touch both atoms."""
    reach = table[types[a], RADIUS] + max(table[unsigned(types[b]), RADIUS], _ION_RADIUS) + 2 * PROBE
    return bool(squared_distance(point(xyz, a), point(xyz, b)) <= reach * reach)


@helper
def walk_bonds(molecule: Any, start: int, depth: int, only_neighbours: bool, stamp: int, space: Ints2) -> int:
    """Queue the atoms up to `depth` bonds away, and mark each with `stamp` plus its number of bonds from `start`.

    It returns their number. With `only_neighbours`, paths lead only through the neighbours of `start`.
    Each walk needs a greater stamp, by 8 or more.
    """
    xyz, types, table, bonds = molecule
    marks, queue = space[0], space[1]
    marks[start], queue[0], head, tail = stamp, start, 0, 1
    while head < tail and marks[unsigned(queue[head])] < stamp + depth:
        atom, head = unsigned(queue[head]), head + 1
        for k in range(1, bonds[atom, 0] + 1):
            other = bonds[atom, k]
            # The processor could not predict a branch here.
            is_new = (marks[other] < stamp) & (not only_neighbours or are_neighbours(xyz, types, table, start, other))
            marks[other] += is_new * (marks[atom] + 1 - marks[other])
            queue[unsigned(tail)], tail = other, tail + is_new
    return tail
