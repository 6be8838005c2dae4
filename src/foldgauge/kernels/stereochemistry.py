"""lDDT's checks of bonds, angles and clashes."""

import math

import numpy as np

from .contacts import MASK, first_atom
from .geometry import between, dot, point, point_or_nan, squared_distance
from .jit import brief_kernel, kernel
from .lanes import lowest_bit
from .types import Floats2, Floats3, Ints, Ints2, Ints3, Mask, unsigned

TYPES_PER_KIND = 32  # An atom's type is its residue's kind times this, plus its slot.


@kernel
def bad_geometry(xyz: Floats2, atoms: Ints2, kinds: Ints, tests: Ints3, ranges: Floats3, whole_angles: bool) -> Mask:
    """Whether each atom is in a bad bond, or is the vertex of a bad angle, or with `whole_angles` any atom of one.

    A row of `atoms` has the atom in each slot of a residue or link. A row of `tests[kind]` is the slots (a, vertex, b)
    with a range for the angle's cosine, or (a, vertex, a) with a range for the bond's squared length. Both are squared
    with their sign kept, which spares a root. A row of -1 ends the list. An atom of -1 or with NaN is not tested.
    """
    faults = np.zeros(len(xyz), np.bool_)
    for row in range(len(kinds)):
        kind = unsigned(kinds[row])
        for k in range(tests.shape[1]):
            if tests[kind, k, 0] < 0:
                break
            a, b = atoms[row, unsigned(tests[kind, k, 0])], atoms[row, unsigned(tests[kind, k, 2])]
            vertex = atoms[row, unsigned(tests[kind, k, 1])]
            if a | vertex | b < 0:
                continue
            origin = point_or_nan(xyz, vertex)
            to_a, to_b = between(origin, point_or_nan(xyz, a)), between(origin, point_or_nan(xyz, b))
            value, scale = dot(to_a, to_b), 1.0 if a == b else dot(to_a, to_a) * dot(to_b, to_b)
            value *= abs(value)
            if value < ranges[kind, k, 0] * scale or value > ranges[kind, k, 1] * scale:
                faults[vertex] = True
                if whole_angles or a == b:
                    faults[a] = faults[b] = True
    return faults


@kernel
def clashing(
    xyz: Floats2,
    tested: Ints,
    starts: Ints,
    entries: Ints,
    residues: Ints,
    types: Ints,
    links: Ints,
    elements: Ints,
    bonded: Ints,
    limits: Floats2,
    shortest_link: float,
) -> Mask:
    """Whether each atom is closer to another than the limit for their elements. The contact list is over `tested`.

    `links` has for each residue the atom of the one before that its first atom is bonded to, or -1. `elements` and
    `bonded` are by type, and bit s of the latter says that an atom is bonded to slot s of its residue.
    """
    faults = np.zeros(len(xyz), np.bool_)
    for i in range(len(tested)):
        a = tested[i]
        for k in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            mask = entries[k] & MASK
            while mask:
                b, mask = tested[unsigned(first_atom(entries[k]) + lowest_bit(mask))], mask & mask - 1
                is_bonded = bonded[unsigned(types[unsigned(a)])] >> types[unsigned(b)] % TYPES_PER_KIND & 1
                if residues[unsigned(a)] == residues[unsigned(b)] and is_bonded:
                    continue
                is_link = links[residues[a]] == b and residues[a - 1] != residues[a]
                is_link = is_link or (links[residues[b]] == a and residues[b - 1] != residues[b])
                limit = shortest_link if is_link else limits[elements[types[a]], elements[types[b]]]
                if squared_distance(point(xyz, a), point(xyz, b)) < limit * limit:
                    faults[a] = faults[b] = True
    return faults


@brief_kernel
def survivors(atoms: Ints, faults: Mask, residues: Ints, is_backbone: Mask) -> Ints:
    """What is left of `atoms` if a fault in the backbone removes its residue, and any other fault the side chain."""
    damage = np.zeros(residues[-1] + 1, np.int64)
    for atom in atoms:
        if faults[unsigned(atom)]:
            damage[residues[atom]] |= 1 + is_backbone[atom]
    kept, count = np.empty(len(atoms), np.int64), 0
    for atom in atoms:
        kept[unsigned(count)] = atom
        count += damage[unsigned(residues[unsigned(atom)])] <= is_backbone[unsigned(atom)]
    return kept[:count]


@brief_kernel
def typed_atoms(xyz: Floats2, atoms: Ints2, kinds: Ints, backbone_sizes: Ints) -> tuple[Ints, Ints, Mask]:
    """Those of `atoms` that have coordinates, and for all atoms their types and whether they are in the backbone."""
    present, count = np.empty(atoms.size, np.int64), 0
    types, is_backbone = np.zeros(len(xyz), np.int64), np.zeros(len(xyz), np.bool_)
    for row in range(len(kinds)):
        first_type, backbone_size = kinds[row] * TYPES_PER_KIND, backbone_sizes[kinds[row]]
        for slot in range(atoms.shape[1]):
            atom = atoms[row, slot]
            if atom >= 0 and not math.isnan(xyz[atom, 0]):
                types[atom], is_backbone[atom] = first_type + slot, slot < backbone_size
                present[unsigned(count)] = atom
                count += 1
    return present[:count], types, is_backbone


@brief_kernel
def gather_kept(xyz: Floats2, kept: Ints, atoms: Ints) -> tuple[Floats2, float]:
    """The coordinates of `atoms`, with NaN for -1 and for those not in `kept`, and the share that this removes."""
    is_kept, gathered, before, after = np.zeros(len(xyz), np.bool_), np.empty((len(atoms), 3)), 0, 0
    for atom in kept:
        is_kept[unsigned(atom)] = True
    for row in range(len(atoms)):
        is_present = atoms[row] >= 0 and not math.isnan(xyz[atoms[row], 0])
        survives = is_present and is_kept[atoms[row]]
        before += is_present
        after += survives
        for axis in range(3):
            gathered[row, axis] = xyz[atoms[row], axis] if survives else math.nan
    return gathered, 1 - after / before
