"""Annotate pairs of bases as stacked or hydrogen-bonded, with the classes of Leontis and Westhof (2001).

A base is a row of atoms: its six-membered ring, from the middle of the Watson-Crick edge on to the Hoogsteen side,
then a purine's three other ring atoms, then the further atoms that can form hydrogen bonds. An absent atom is NaN.
"""

import math

import numpy as np

from .geometry import Vector, between, cross, dot, point, squared_distance, step, unit
from .jit import helper, kernel
from .types import Floats2, Floats3, Ints, Ints2

SIX_RING = 6
DONOR, ACCEPTOR, CARBON, SUGAR = 1, 2, 4, 8  # bits of an atom's role
CENTROID, ORIGIN, TO_WATSON_CRICK, NORMAL = range(4)  # rows of a base's frame
WATSON_CRICK, HOOGSTEEN, SUGAR_EDGE = range(3)
# A pair's class is 9 * is_trans + 3 * first edge + second edge. A stack's is STACK + 2 * first face + second face.
NONE, CIS_WATSON_CRICK, STACK, CLASSES = -1, 0, 18, 22

REACH = 9.0  # Å between the centroids of two bases that can pair
STACK_REACH, STACK_RISE, PAIR_RISE = 5.0, 2.5, 2.0  # Å
STACK_ANGLE, PAIR_ANGLE = 35.0, 65.0  # degrees between the planes; a helix's last pair can be strongly buckled
POLAR_BOND, CARBON_BOND = 3.5, 3.8  # Å from a donor N or O, or from a donor C, to the acceptor


@helper
def _mean(atoms: Floats2, count: int) -> Vector:
    total = 0.0, 0.0, 0.0
    for atom in range(count):
        total = step(total, point(atoms, atom), 1 / count)
    return total


@kernel
def base_frames(atoms: Floats3, ring_sizes: Ints) -> Floats3:
    """Each base's centroid, the centre of its six-membered ring, and two axes. The centroid needs every ring atom."""
    frames = np.empty((len(atoms), 4, 3))
    for base in range(len(atoms)):
        ring, normal = atoms[base], (0.0, 0.0, 0.0)
        origin = _mean(ring, SIX_RING)
        for atom in range(SIX_RING):
            spoke, following = between(origin, point(ring, atom)), between(origin, point(ring, (atom + 1) % SIX_RING))
            normal = step(normal, cross(spoke, following), 1.0)
        rows = _mean(ring, ring_sizes[base]), origin, unit(between(origin, point(ring, 0))), unit(normal)
        for row in range(4):
            frames[base, row, 0], frames[base, row, 1], frames[base, row, 2] = rows[row]
    return frames


@helper
def _edge(frame: Floats2, partner: Vector, roles: int) -> int:
    """The edge that faces the partner's bonded atoms, or the sugar edge if O2' is among the `roles` that bond.

    The Watson-Crick edge ends at the two ring atoms beside its middle, whose substituents serve two edges each.
    """
    if roles & SUGAR:
        return SUGAR_EDGE
    direction, ahead = between(point(frame, ORIGIN), partner), point(frame, TO_WATSON_CRICK)
    aside = dot(direction, cross(point(frame, NORMAL), ahead))
    return WATSON_CRICK if abs(aside) < math.sqrt(3) * dot(direction, ahead) else HOOGSTEEN if aside > 0 else SUGAR_EDGE


@helper
def _pair_class(atoms: Floats3, roles: Ints2, frames: Floats3, first: int, second: int) -> int:
    """A pair needs a bond between the two bases, and a bond from N or O that a base takes part in. They may be one."""
    first_sum, second_sum, bonds, has_polar, joins_bases = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0, False, False
    first_roles, second_roles = 0, 0
    for i in range(atoms.shape[1]):
        for j in range(atoms.shape[1] if roles[first, i] else 0):
            a, b = roles[first, i], roles[second, j]
            if not ((a & DONOR and b & ACCEPTOR) or (a & ACCEPTOR and b & DONOR)) or (a | b) >= CARBON | SUGAR:
                continue
            here, there = point(atoms[first], i), point(atoms[second], j)
            if squared_distance(here, there) < (CARBON_BOND if (a | b) & CARBON else POLAR_BOND) ** 2:
                first_sum, second_sum, bonds = step(first_sum, here, 1.0), step(second_sum, there, 1.0), bonds + 1
                first_roles, second_roles = first_roles | a, second_roles | b
                has_polar |= not ((a | b) & CARBON or a & b & SUGAR)
                joins_bases |= not (a | b) & SUGAR
    if not (has_polar and joins_bases):
        return NONE
    first_edge = _edge(frames[first], step((0.0, 0.0, 0.0), second_sum, 1 / bonds), first_roles)
    second_edge = _edge(frames[second], step((0.0, 0.0, 0.0), first_sum, 1 / bonds), second_roles)
    # Seen from one side, the Hoogsteen edge runs towards the sugar in the opposite sense to the other two edges.
    is_parallel = dot(point(frames[first], NORMAL), point(frames[second], NORMAL)) > 0
    is_trans = is_parallel != ((first_edge == HOOGSTEEN) != (second_edge == HOOGSTEEN))
    return 9 * is_trans + 3 * first_edge + second_edge


@kernel
def classify(atoms: Floats3, roles: Ints2, frames: Floats3, pairs: Ints) -> Ints:
    """The class of each pair of bases, which is given as `first * len(atoms) + second`."""
    classes = np.empty(len(pairs), np.int64)
    for at in range(len(pairs)):
        first, second = pairs[at] // len(atoms), pairs[at] % len(atoms)
        apart = between(point(frames[first], CENTROID), point(frames[second], CENTROID))
        first_normal, second_normal = point(frames[first], NORMAL), point(frames[second], NORMAL)
        first_height, second_height = dot(apart, first_normal), -dot(apart, second_normal)
        rise, cosine = (abs(first_height) + abs(second_height)) / 2, abs(dot(first_normal, second_normal))
        if dot(apart, apart) < STACK_REACH**2 and rise > STACK_RISE and cosine > math.cos(math.radians(STACK_ANGLE)):
            classes[at] = STACK + 2 * (first_height > 0) + (second_height > 0)
        elif rise < PAIR_RISE and cosine > math.cos(math.radians(PAIR_ANGLE)):
            classes[at] = _pair_class(atoms, roles, frames, first, second)
        else:
            classes[at] = NONE
    return classes
