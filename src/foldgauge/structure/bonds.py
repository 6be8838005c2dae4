"""The bonds within a ligand, from the distances between its atoms."""

import functools
from collections.abc import Iterable, Mapping

import numpy as np

from ..kernels.types import Floats, Floats2, Ints, Ints2, Mask

# How far a distance may exceed the sum of the covalent radii, in Å: in a bond, in a ring of three atoms, and in a bond
# without which the ligand would fall apart. Atoms with a common neighbour exceed it by 0.8 Å or more.
_SLACK, _TRIANGLE_SLACK, _JOINING_SLACK = 0.4, 0.25, 0.65
_BORON = 5
_MOST_NEIGHBOURS = {6: 4, 7: 4, 8: 2, 9: 1}  # of C, N, O and F, not counting metals and boron


@functools.cache
def _elements() -> tuple[Floats, Mask]:
    """By atomic number, the covalent radius and whether the element is a metal."""
    import gemmi

    elements = list(map(gemmi.Element, range(119)))
    return np.array([element.covalent_r for element in elements]), np.array([element.is_metal for element in elements])


def bonds_by_distance(elements: Ints, coordinates: Floats2) -> Ints2:
    """Bonds are taken from the shortest on, so that in a distorted pose a clash does not displace a true bond.

    Two metals are bonded only if nothing else joins them, as the PDB's dictionary has it for iron-sulfur clusters.
    """
    radii, is_metal = _elements()[0][elements], _elements()[1][elements]
    offsets = coordinates[:, None] - coordinates
    excess = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets)) - radii - radii[:, None]
    first, second = np.nonzero(excess < _JOINING_SLACK)
    first, second = first[first < second], second[first < second]
    excesses = excess[first, second]
    excesses[is_metal[first] & is_metal[second]] += _JOINING_SLACK + 1
    # No molecule has more bonds than this, and a collapsed one would have a candidate for every pair of atoms.
    order = np.argsort(excesses, kind="stable")[: 8 * len(elements)]
    is_cage = (is_metal | (elements == _BORON)).tolist()
    room = [_MOST_NEIGHBOURS.get(element, len(elements)) for element in elements.tolist()]
    neighbours, roots = [set[int]() for _ in room], list(range(len(room)))
    bonds = []
    for a, b, stretch in zip(first[order].tolist(), second[order].tolist(), excesses[order].tolist(), strict=True):
        is_plain = not (is_cage[a] or is_cage[b])
        slack = _TRIANGLE_SLACK if is_plain and neighbours[a] & neighbours[b] else _SLACK
        root_a, root_b = _root(roots, a), _root(roots, b)
        if (stretch < slack or root_a != root_b) and (not is_plain or (room[a] and room[b])):
            bonds.append((a, b))
            roots[root_a] = root_b
            if is_plain:
                room[a], room[b] = room[a] - 1, room[b] - 1
                neighbours[a].add(b)
                neighbours[b].add(a)
    return np.array(sorted(bonds), np.int64).reshape(-1, 2)


def loose_metals(elements: Ints, bonds: Ints2) -> Mask:
    """Whether each atom is a metal that has no bond."""
    is_loose = _elements()[1][elements]
    is_loose[bonds] = False
    return is_loose


def metal_bonds(elements: Ints, coordinates: Floats2, bonds: Ints2) -> Ints2:
    """The bonds by distance of the metals that have none among `bonds`, as the iron in many files of haem has not."""
    is_loose = loose_metals(elements, bonds)
    found = bonds_by_distance(elements, coordinates) if is_loose.any() else bonds[:0]
    return found[is_loose[found].any(axis=1)]


def bond_arrays(orders: Mapping[tuple[int, int], int]) -> tuple[Ints2, Ints]:
    """The bonds and their orders as read-only arrays, which ligands that have the same graph can share."""
    bonds, values = np.array(list(orders), np.int64).reshape(-1, 2), np.array(list(orders.values()), np.int64)
    bonds.flags.writeable = values.flags.writeable = False
    return bonds, values


def fragments(atoms: int, bonds: Iterable[Iterable[int]]) -> list[list[int]]:
    """The atoms of each connected part of a graph."""
    roots, parts = list(range(atoms)), dict[int, list[int]]()
    for a, b in bonds:
        roots[_root(roots, a)] = _root(roots, b)
    for atom in range(atoms):
        parts.setdefault(_root(roots, atom), []).append(atom)
    return list(parts.values())


def _root(roots: list[int], atom: int) -> int:
    while roots[atom] != atom:
        roots[atom] = roots[roots[atom]]
        atom = roots[atom]
    return atom
