"""Build hydrogens from the heavy atoms around them."""

import math

import numpy as np

from ..geometry import Vector, between, cross, dot, frame, in_frame, point, squared_distance, step, unit
from ..jit import helper, kernel
from ..lanes import WIDTH
from ..types import Floats, Floats2, Floats3, Ints, Ints3
from .atoms import PLACES

# A recipe is a method, the parent's slot, up to three more slots, and when it applies; and three numbers in Å.
# A slot from PLACES on is in the next part.
METHOD, PARENT, FIRST, SECOND, THIRD, WHEN = range(6)
NONE, OPPOSITE, BISECTOR, TORSION, PEPTIDE = range(5)
ALWAYS, LINKED, N_TERMINAL = range(3)
_N, _CA, _C = range(3)


@helper
def hydrogen_site(heavy: Floats2, recipe: Ints, lengths: Floats, previous_c: Vector) -> Vector:
    """Where a recipe puts its hydrogen among the places from its part on; NaN if one that it needs is missing."""
    parent, first = point(heavy, recipe[PARENT]), point(heavy, recipe[FIRST])
    if recipe[METHOD] == TORSION:
        return in_frame(parent, frame(point(heavy, recipe[SECOND]), first, parent), lengths[0], lengths[1], lengths[2])
    u = unit(between(parent, first))
    v = unit(between(parent, previous_c if recipe[METHOD] == PEPTIDE else point(heavy, recipe[SECOND])))
    if recipe[METHOD] == OPPOSITE:
        w = unit(between(parent, point(heavy, recipe[THIRD])))
        return step(parent, unit(step(step(u, v, 1.0), w, 1.0)), lengths[0])
    if recipe[METHOD] == BISECTOR:
        return step(step(parent, unit(step(u, v, 1.0)), lengths[0]), unit(cross(u, v)), lengths[1])
    angle = 0.48 * (2 * math.pi - math.acos(dot(u, v)))
    outward = unit(cross(u, cross(u, v)))
    return step(step(parent, u, lengths[0] * math.cos(angle)), outward, lengths[0] * math.sin(angle))


@helper
def put(xyz: Floats2, atom: int, site: Vector) -> None:
    """Rounded as in a PDB file, through which the reference programs pass their hydrogens."""
    xyz[atom, 0], xyz[atom, 1] = np.rint(site[0] * 1000) / 1000, np.rint(site[1] * 1000) / 1000
    xyz[atom, 2] = np.rint(site[2] * 1000) / 1000


@kernel
def lay_out(
    coordinates: Floats2, atoms: Ints, kinds: Ints, chain: Ints, numbers: Ints, recipes: Ints3, lengths: Floats3
) -> tuple[Floats2, Ints]:
    """All atoms in the flat layout, movable hydrogens at their starting angles, and each hydrogen's parent or -1.

    `atoms` has the heavy atom in each place, or -1. `kinds`, `chain` and `numbers` describe the parts.
    """
    xyz, parents = np.empty((len(atoms), 3)), np.empty(len(atoms), np.int64)
    for place in range(len(atoms)):
        parents[place] = -1
        for axis in range(3):
            xyz[place, axis] = coordinates[atoms[place], axis] if atoms[place] >= 0 else math.nan
    for part in range(len(kinds)):
        first, kind = part * PLACES, kinds[part]
        previous_c = point(xyz, max(first - PLACES, 0) + _C)
        follows = part > 0 and chain[part - 1] == chain[part]
        linked = follows and 1.21 < squared_distance(previous_c, point(xyz, first + _N)) < 2.89
        state = LINKED if linked else N_TERMINAL if numbers[part] <= 1 else ALWAYS
        for k in range(WIDTH):
            recipe = recipes[kind, k]
            if recipe[METHOD] != NONE and (recipe[WHEN] == ALWAYS or recipe[WHEN] == state):
                put(xyz, first + WIDTH + k, hydrogen_site(xyz[first:], recipe, lengths[kind, k], previous_c))
                parents[first + WIDTH + k] = first + recipe[PARENT]
    return xyz, parents
