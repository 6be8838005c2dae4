"""Build hydrogens from the heavy atoms around them."""

import math

import numpy as np

from ..geometry import Vector, between, cross, dot, frame, in_frame, point, point_or_nan, squared_distance, step, unit
from ..jit import helper, kernel
from ..lanes import WIDTH
from ..types import Floats2, Floats3, Ints, Ints3, unsigned
from .atoms import PLACES

# A recipe is a method, the parent's slot, up to three more slots, and when it applies; and three numbers in Å.
# A slot from PLACES on is in the next part.
METHOD, PARENT, FIRST, SECOND, THIRD, WHEN = range(6)
NONE, OPPOSITE, BISECTOR, TORSION, PEPTIDE = range(5)
ALWAYS, LINKED, N_TERMINAL = range(3)
_N, _CA, _C = range(3)


@helper
def hydrogen_axes(heavy: Floats2, recipe: Ints, previous_c: Vector) -> tuple[Vector, Vector, Vector]:
    """The axes along which a recipe's lengths lead from the parent, among the places from its part on.

    They are NaN if an atom that the recipe needs is missing.
    """
    parent, first = point(heavy, unsigned(recipe[PARENT])), point(heavy, unsigned(recipe[FIRST]))
    second = previous_c if recipe[METHOD] == PEPTIDE else point(heavy, unsigned(recipe[SECOND]))
    if recipe[METHOD] == TORSION:
        return frame(second, first, parent)
    u, v, unused = unit(between(parent, first)), unit(between(parent, second)), (0.0, 0.0, 0.0)
    if recipe[METHOD] == OPPOSITE:
        w = unit(between(parent, point(heavy, unsigned(recipe[THIRD]))))
        return unit(step(step(u, v, 1.0), w, 1.0)), unused, unused
    if recipe[METHOD] == BISECTOR:
        return unit(step(u, v, 1.0)), unit(cross(u, v)), unused
    angle = 0.48 * (2 * math.pi - math.acos(dot(u, v)))
    outward = unit(cross(u, cross(u, v)))
    return step(step(unused, u, math.cos(angle)), outward, math.sin(angle)), unused, unused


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
        xyz[place, 0], xyz[place, 1], xyz[place, 2] = point_or_nan(coordinates, atoms[place])
    for part in range(len(kinds)):
        first, kind = part * PLACES, kinds[part]
        previous_c = point(xyz, max(first - PLACES, 0) + _C)
        follows = part > 0 and chain[part - 1] == chain[part]
        linked = follows and 1.21 < squared_distance(previous_c, point(xyz, first + _N)) < 2.89
        state = LINKED if linked else N_TERMINAL if numbers[part] <= 1 else ALWAYS
        # The hydrogens that one method builds on one parent follow each other, and share their axes.
        shared, axes = (NONE, 0), (previous_c, previous_c, previous_c)
        for k in range(WIDTH):
            recipe, atom = recipes[kind, k], unsigned(first + WIDTH + k)
            if recipe[METHOD] == NONE:
                break
            if recipe[WHEN] == ALWAYS or recipe[WHEN] == state:
                if shared != (recipe[METHOD], recipe[PARENT]):
                    shared, axes = (recipe[METHOD], recipe[PARENT]), hydrogen_axes(xyz[first:], recipe, previous_c)
                parents[atom] = first + recipe[PARENT]
                x, y, z = point(lengths[kind], k)
                put(xyz, atom, in_frame(point(xyz, unsigned(parents[atom])), axes, x, y, z))
    return xyz, parents
