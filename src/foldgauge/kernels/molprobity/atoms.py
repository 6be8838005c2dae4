"""Atom types, and the bonds between atoms, which come from distance and not from chemistry."""

import math

import numpy as np

from ..contacts import MASK, first_atom
from ..geometry import point, squared_distance
from ..jit import allocating_helper, helper, kernel
from ..lanes import WIDTH, lowest_bit
from ..types import Floats2, Ints, Ints2, WritableFloats2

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
def _bond(bonds: Ints2, a: int, b: int) -> None:
    """`bonds[a]` is the number of a's partners, and then those. The count runs on if there are too many."""
    for atom, other in ((a, b), (b, a)):
        bonds[atom, 0] += 1
        bonds[atom, min(bonds[atom, 0], MAX_BONDS)] = other


@kernel
def find_bonds(
    xyz: WritableFloats2, types: Ints, table: Floats2, parents: Ints, in_parts: int, starts: Ints, entries: Ints
) -> Ints2:
    """The bonds of all atoms, given the contacts of the heavy ones; empty if an atom has too many.

    Hydrogens are removed where a heavy atom has taken their place. `in_parts` is the number of the parts' places.
    """
    bonds, crowd = np.empty((len(xyz), MAX_BONDS + 1), np.int64), np.zeros(len(xyz), np.int64)
    for atom in range(len(xyz)):
        bonds[atom, 0] = 0
    for a in range(len(xyz)):
        for entry in entries[starts[a] : starts[a + 1]]:
            mask = entry & MASK
            while mask:
                b, mask = first_atom(entry) + lowest_bit(mask), mask & mask - 1
                slack = math.sqrt(squared_distance(point(xyz, a), point(xyz, b)))
                slack -= table[types[a], COVALENT_RADIUS] + table[types[b], COVALENT_RADIUS]
                if slack > 0.25:
                    continue
                if -0.6 < slack <= 0.2:
                    _bond(bonds, a, b)
                crowd[a], crowd[b] = crowd[a] + (slack >= -0.55), crowd[b] + (slack >= -0.55)
                if slack >= -0.65 and a // PLACES != b // PLACES:
                    for host, guest in ((a, b), (b, a)):
                        if host < in_parts:
                            _displace(xyz, types, table, parents, host, guest, guest >= in_parts)
    for atom in range(in_parts):
        parent = parents[atom]
        if parent >= 0 and crowd[parent] > 1 and (types[parent] == OXYGEN or types[parent] == SULFUR):
            remove(xyz, atom)
        if parent >= 0 and not math.isnan(xyz[atom, 0]):
            _bond(bonds, atom, parent)
    for atom in range(len(xyz)):
        if bonds[atom, 0] > MAX_BONDS:
            return bonds[:0]
    return bonds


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
    """Room for `walk_bonds`: each atom's mark, and a queue."""
    return np.zeros((2, atoms), np.int64)


@helper
def walk_bonds(bonds: Ints2, start: int, depth: int, stamp: int, open_mark: int, space: Ints2) -> None:
    """Mark each atom up to `depth` bonds away with `stamp` plus its number of bonds from `start`.

    Paths lead only through atoms whose mark is at least `open_mark`. Each walk needs a greater stamp, by 8 or more.
    """
    marks, queue = space[0], space[1]
    marks[start], queue[0], head, tail = stamp, start, 0, 1
    while head < tail and marks[queue[head]] < stamp + depth:
        atom, head = queue[head], head + 1
        for k in range(1, bonds[atom, 0] + 1):
            other = bonds[atom, k]
            if open_mark <= marks[other] < stamp:
                marks[other], queue[tail], tail = marks[atom] + 1, other, tail + 1
