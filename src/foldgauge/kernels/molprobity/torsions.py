"""Torsion angles, their values on the Top8000 grids, and C-beta deviations."""

import math

import numpy as np

from ..geometry import between, dihedral, frame, in_frame, point, squared_distance, step, unit
from ..jit import helper, kernel
from ..types import Float32s, Floats, Floats2, Floats3, Ints, Ints2

GENERAL, GLYCINE, CIS_PROLINE, TRANS_PROLINE, BEFORE_PROLINE, ISOLEUCINE_VALINE = range(6)
_N, _CA, _C, _CB = 0, 1, 2, 4
_LONGEST_PEPTIDE_BOND = 2.0  # Å


@helper
def _interpolate(values: Float32s, grid: Floats, angles: Floats, corners: Floats2) -> float:
    """A grid is its offset in `values`, its number of axes, and for each axis the low end, bin width and bins.

    `corners` is room for the index and the weight of each corner of a cell. Each axis doubles their number.
    """
    corners[0, 0], corners[0, 1], count = 0.0, 1.0, 1
    for axis in range(int(grid[1])):
        if math.isnan(angles[axis]):
            return math.nan
        position, bins = (angles[axis] - grid[2 + 3 * axis]) / grid[3 + 3 * axis] - 0.5, grid[4 + 3 * axis]
        below = np.floor(position)
        lower = below - bins * np.floor(below / bins)
        upper, share = lower + 1 if lower + 1 < bins else 0.0, position - below
        for k in range(count):
            index, weight = corners[k, 0] * bins, corners[k, 1]
            corners[k, 0], corners[k, 1] = index + lower, weight * (1 - share)
            corners[count + k, 0], corners[count + k, 1] = index + upper, weight * share
        count *= 2
    value = 0.0
    for k in range(count):
        value += corners[k, 1] * values[int(grid[0] + corners[k, 0])]
    return value


@kernel
def ramachandran(
    xyz: Floats3, chain: Ints, kinds: Ints, kind_classes: Ints, values: Float32s, grids: Floats2
) -> tuple[Floats, Floats2, Ints]:
    """Each residue's grid value (NaN if it has none), its phi and psi, and its class."""
    scores, angles, classes = np.empty(len(xyz)), np.zeros((len(xyz), 2)), np.zeros(len(xyz), np.int64)
    corners = np.empty((4, 2))
    for i in range(len(xyz)):
        scores[i] = math.nan
        if i == 0 or i + 1 == len(xyz) or chain[i - 1] != chain[i + 1]:
            continue
        before, after = point(xyz[i - 1], _C), point(xyz[i + 1], _N)
        n, ca, c, longest = point(xyz[i], _N), point(xyz[i], _CA), point(xyz[i], _C), _LONGEST_PEPTIDE_BOND**2
        if squared_distance(before, n) < longest and squared_distance(c, after) < longest:
            kind = kind_classes[kinds[i]]
            if kind == TRANS_PROLINE and abs(dihedral(point(xyz[i - 1], _CA), before, n, ca)) < 90:
                kind = CIS_PROLINE
            elif (kind == GENERAL or kind == ISOLEUCINE_VALINE) and kind_classes[kinds[i + 1]] == TRANS_PROLINE:
                kind = BEFORE_PROLINE
            angles[i, 0], angles[i, 1], classes[i] = dihedral(before, n, ca, c), dihedral(n, ca, c, after), kind
            scores[i] = _interpolate(values, grids[kind], angles[i], corners)
    return scores, angles, classes


@kernel
def rotamers(xyz: Floats3, kinds: Ints, paths: Ints2, values: Float32s, grids: Floats2) -> tuple[Floats, Floats2]:
    """Each residue's grid value and chi angles (NaN where there is none). Chi k runs along `paths[kind, k : k + 4]`."""
    scores, angles, corners = np.empty(len(xyz)), np.empty((len(xyz), 4)), np.empty((16, 2))
    for i in range(len(xyz)):
        path, grid, atoms = paths[kinds[i]], grids[kinds[i]], xyz[i]
        for k in range(4):
            angles[i, k] = math.nan
            if path[k + 3] >= 0:
                a, b, c, d = (
                    point(atoms, path[k]),
                    point(atoms, path[k + 1]),
                    point(atoms, path[k + 2]),
                    point(atoms, path[k + 3]),
                )
                angles[i, k] = dihedral(a, b, c, d)
        # Proline's grid has chi1 alone, but its ring must be whole.
        whole = grid[1] > 0 and (path[4] < 0 or not math.isnan(angles[i, 1]))
        scores[i] = _interpolate(values, grid, angles[i], corners) if whole else math.nan
    return scores, angles


@kernel
def cbeta_deviations(xyz: Floats3, kinds: Ints, ideals: Floats3) -> Floats:
    """The distance of each CB from its ideal place, which lies between two estimates, each given in a `frame`."""
    deviations = np.empty(len(xyz))
    for i in range(len(xyz)):
        n, ca, c, ideal = point(xyz[i], _N), point(xyz[i], _CA), point(xyz[i], _C), ideals[kinds[i]]
        p = in_frame(ca, frame(n, c, ca), ideal[0, 0], ideal[0, 1], ideal[0, 2])
        q = in_frame(ca, frame(c, n, ca), ideal[1, 0], ideal[1, 1], ideal[1, 2])
        direction = unit(step(between(ca, p), between(ca, q), 1.0))
        place = step(ca, direction, math.sqrt(squared_distance(ca, p)))
        deviations[i] = math.sqrt(squared_distance(place, point(xyz[i], _CB)))
    return deviations
