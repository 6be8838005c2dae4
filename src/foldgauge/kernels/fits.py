"""All-atom deviations of paired atoms under superpositions. A pair with NaN does not count."""

import math
from typing import Any

import numpy as np

from .geometry import Vector, between, dot, point
from .jit import brief_kernel, helper, kernel
from .lanes import WIDTH, load, spread, store
from .superpose import solve, solve_lanes, squared_deviation
from .types import Floats, Floats2, Ints, Ints2, unsigned


@helper
def _deviation(transform: Any, x: Vector, y: Vector) -> Any:
    return squared_deviation(transform, x[0], x[1], x[2], y[0], y[1], y[2])


@helper
def _add_moments(sums: Floats, x: Vector, y: Vector) -> None:
    """See `superpose` for the sixteen moments."""
    sums[0] += 1.0
    for k in range(3):
        sums[1 + k] += x[k]
        sums[4 + k] += y[k]
        for other in range(3):
            sums[7 + 3 * k + other] += x[k] * y[other]


@helper
def _pair(model: Floats2, target: Floats2, atom: int, origin: int) -> tuple[Vector, Vector]:
    """An atom in both structures, as seen from another, which keeps sums of products small."""
    at, start = unsigned(atom), unsigned(origin)
    return between(point(model, start), point(model, at)), between(point(target, start), point(target, at))


@brief_kernel
def closest_names(model: Floats2, target: Floats2, transform: Floats, pairs: Ints2, bounds: Ints) -> Floats2:
    """The model with names exchanged where, under `transform`, that lowers the squared deviation of the atoms involved.

    The exchangeable atoms `pairs[bounds[g]:bounds[g + 1]]` go together.
    """
    renamed = np.empty(model.shape)
    for atom in range(len(model)):
        for axis in range(3):
            renamed[atom, axis] = model[atom, axis]
    for group in range(len(bounds) - 1):
        gain = 0.0
        for k in range(bounds[group], bounds[group + 1]):
            for side in range(2):
                atom, other = pairs[k, side], pairs[k, 1 - side]
                at = point(target, atom)
                gain += _deviation(transform, point(model, atom), at) - _deviation(transform, point(model, other), at)
        for k in range(bounds[group], bounds[group + 1]):
            for side in range(2):
                at = point(model, pairs[k, side ^ (gain > 0)])
                for axis in range(3):
                    renamed[pairs[k, side], axis] = at[axis]
    return renamed


@brief_kernel
def gdc_credit(model: Floats2, target: Floats2, transform: Floats, starts: Ints, end_atoms: Ints) -> Floats2:
    """For each residue, the credit summed over its atoms (row 0), and that of its end atom or NaN (row 1)."""
    earned, credit = np.empty(len(model)), np.empty((2, len(end_atoms)))
    for atom in range(len(model)):
        # An atom passes the widest `passed` of the ten cutoffs, whose weights are 1, 2, ... `passed`.
        passed = 11.0 - np.ceil(2 * math.sqrt(_deviation(transform, point(model, atom), point(target, atom))))
        passed = 0.0 if passed < 0.0 else 10.0 if passed > 10.0 else passed
        earned[atom] = passed * (passed + 1)
    for residue in range(len(end_atoms)):
        summed = 0.0
        for atom in range(unsigned(starts[residue]), unsigned(starts[residue + 1])):
            summed += earned[atom] if earned[atom] > 0.0 else 0.0
        credit[0, residue] = 100 * summed / 110
        credit[1, residue] = 100 * earned[end_atoms[residue]] / 110 if end_atoms[residue] >= 0 else math.nan
    return credit


@brief_kernel
def fitted_rmsd(model: Floats2, target: Floats2, fitted: Ints, measured: Ints) -> float:
    """The RMSD of the `measured` atoms after the fit of the `fitted`. NaN if there are none, or under three to fit."""
    sums, origin = np.zeros(16), -1
    for atom in fitted:
        if not math.isnan(model[unsigned(atom), 0] + target[unsigned(atom), 0]):
            origin = atom if origin < 0 else origin
            _add_moments(sums, *_pair(model, target, atom, origin))
    if sums[0] < 3:
        return math.nan
    transform, summed, count = solve(sums)[0], 0.0, 0.0
    for atom in measured:
        x, y = _pair(model, target, atom, origin)
        if not math.isnan(x[0] + y[0]):
            summed, count = summed + _deviation(transform, x, y), count + 1
    return math.sqrt(summed / count)


@kernel
def subset_rmsds(model: Floats2, target: Floats2, bounds: Ints, runs: Ints2) -> tuple[Floats, Floats]:
    """The RMSD after its own fit, and the number of pairs, of each subset of the atoms.

    Subset k is made of `runs[bounds[k]:bounds[k + 1]]`, each the start and stop of consecutive atoms.
    """
    # With the sums over all earlier atoms, a run of any length costs one difference.
    before, squares = np.empty((len(model) + 1, 16)), np.empty(len(model) + 1)
    sums, square, origin = np.zeros(16), 0.0, -1
    for atom in range(len(model) + 1):
        for k in range(16):
            before[atom, k] = sums[k]
        squares[atom] = square
        if atom < len(model) and not math.isnan(model[atom, 0] + target[atom, 0]):
            origin = atom if origin < 0 else origin
            x, y = _pair(model, target, atom, origin)
            _add_moments(sums, x, y)
            square += dot(x, x) + dot(y, y)
    subsets = len(bounds) - 1
    rmsds, sizes = np.empty(subsets), np.empty(subsets)
    summed, moments, transforms = np.zeros(16), np.ones((16, WIDTH)), np.empty((12, WIDTH))
    for first in range(0, subsets, WIDTH):
        for subset in range(first, min(first + WIDTH, subsets)):
            of_subset, square = spread(0.0), 0.0
            for k in range(unsigned(bounds[subset]), unsigned(bounds[subset + 1])):
                start, stop = unsigned(runs[k, 0]), unsigned(runs[k, 1])
                of_subset += load(before, (stop, 0)) - load(before, (start, 0))
                square += squares[stop] - squares[start]
            store(summed, 0, of_subset)
            for k in range(16):
                moments[k, subset - first] = summed[k]
            rmsds[subset], sizes[subset] = square, summed[0]
        store(summed, 0, solve_lanes(moments, transforms))
        for subset in range(first, min(first + WIDTH, subsets)):
            residual = max(rmsds[subset] - summed[subset - first], 0.0)
            rmsds[subset] = math.sqrt(residual / sizes[subset]) if sizes[subset] else math.nan
    return rmsds, sizes
