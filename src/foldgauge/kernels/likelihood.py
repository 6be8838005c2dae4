"""Maximum-likelihood superposition with one variance per atom (Theobald and Wuttke 2006)."""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import WIDTH, load, spread, store, total, where
from .superpose import solve, uncentre
from .types import Floats, Floats2, Floats3

SHAPE = 3.0  # twice the shape of the variances' inverse-gamma prior
LEAST_SCALE = 1e-10  # Å²: where many atoms coincide exactly, the prior's scale would fall to zero
_TOLERANCE, _ROUNDS = 1e-7, 10_000


@kernel
def superpose_likelihood(xyz: Floats3) -> tuple[Floats2, Floats2, Floats, Floats]:
    """Each structure's transform, the mean structure, and each atom's summed squared deviation and variance.

    NaN marks a missing atom. Every atom must be in two or more structures, and every structure must share an atom
    with those before it.
    """
    count, atoms = xyz.shape[0], xyz.shape[1]
    padded = -(-atoms // WIDTH) * WIDTH
    # Sixteen atoms are worked on at a time. A structure's rows are x, y and z about its centroid, and 1, or else all 0.
    given, moved, centres = np.zeros((count, 4, padded)), np.zeros((count, 3, padded)), np.zeros((count, 6))
    for j in range(count):
        _centre(xyz[j], given[j], centres[j])
    mean, weights, spreads, observed = np.zeros((3, padded)), np.zeros(padded), np.zeros(padded), np.zeros(padded)
    transforms, sums, scale = np.zeros((count, 12)), np.zeros(16), LEAST_SCALE
    _extend(given[0], given[0], mean, weights)
    for turn in range(_ROUNDS):
        change = 0.0
        for j in range(count):
            _sum_moments(given[j], mean, weights, sums)
            transform = solve(sums)[0]
            for k in range(12):
                change = max(change, abs(transform[k] - transforms[j, k]) if k % 4 < 3 else 0.0)
                transforms[j, k] = transform[k]
            _move(given[j], transforms[j], moved[j])
            if not turn:
                _extend(moved[j], given[j], mean, weights)
        _average(moved, given, mean, spreads, observed)
        scale = _prior_scale(spreads, observed, atoms, scale)
        for i in range(0, padded, WIDTH):
            store(weights, i, (3.0 * load(observed, i) + SHAPE) / (load(spreads, i) + scale))
        if change < _TOLERANCE:
            break
    average, variances = np.empty((atoms, 3)), np.empty(atoms)
    for atom in range(atoms):
        variances[atom] = 1 / weights[atom]
        for axis in range(3):
            average[atom, axis] = mean[axis, atom] + centres[0, axis]
    for j in range(count):
        for axis in range(3):
            centres[j, 3 + axis] = centres[0, axis]
        uncentre(transforms[j], centres[j])
    return transforms, average, spreads[:atoms], variances


@helper
def _centre(xyz: Floats2, rows: Floats2, centre: Floats) -> None:
    count = 0
    for atom in range(len(xyz)):
        if not math.isnan(xyz[atom, 0]):
            rows[3, atom], count = 1.0, count + 1
            for axis in range(3):
                centre[axis] += xyz[atom, axis]
    for axis in range(3):
        centre[axis] /= count
        for atom in range(len(xyz)):
            rows[axis, atom] = xyz[atom, axis] - centre[axis] if rows[3, atom] else 0.0


@helper
def _extend(moved: Floats2, given: Floats2, mean: Floats2, weights: Floats) -> None:
    """An atom that the mean lacks so far starts from this structure's."""
    for atom in range(len(weights)):
        if given[3, atom] and not weights[atom]:
            weights[atom] = 1.0
            for axis in range(3):
                mean[axis, atom] = moved[axis, atom]


@helper
def _sum_moments(given: Floats2, mean: Floats2, weights: Floats, moments: Floats) -> None:
    """Each row of the structure in turn gives four moments, so that the sums stay in registers."""
    for row in range(4):
        n = u = v = w = spread(0.0)
        for i in range(0, len(weights), WIDTH):
            weight = load(weights, i) * load(given, (row, i))
            n, u = n + weight, u + weight * load(mean, (0, i))
            v, w = v + weight * load(mean, (1, i)), w + weight * load(mean, (2, i))
        alone, products = (1 + row, 7 + 3 * row) if row < 3 else (0, 4)
        moments[alone], moments[products] = total(n), total(u)
        moments[products + 1], moments[products + 2] = total(v), total(w)


@helper
def _move(given: Floats2, transform: Floats, moved: Floats2) -> None:
    for axis in range(3):
        a, b, c, shift = transform[4 * axis], transform[4 * axis + 1], transform[4 * axis + 2], transform[4 * axis + 3]
        for i in range(0, given.shape[1], WIDTH):
            turned = a * load(given, (0, i)) + b * load(given, (1, i)) + c * load(given, (2, i))
            store(moved, (axis, i), turned + shift * load(given, (3, i)))


@helper
def _average(moved: Floats3, given: Floats3, mean: Floats2, spreads: Floats, observed: Floats) -> None:
    for i in range(0, len(spreads), WIDTH):
        count = x = y = z = squares = spread(0.0)
        for j in range(len(moved)):
            count += load(given, (j, 3, i))
            x, y, z = x + load(moved, (j, 0, i)), y + load(moved, (j, 1, i)), z + load(moved, (j, 2, i))
        share = where(count > 0.0, 1.0 / count, 0.0)
        x, y, z = x * share, y * share, z * share
        for j in range(len(moved)):
            dx, dy, dz = load(moved, (j, 0, i)) - x, load(moved, (j, 1, i)) - y, load(moved, (j, 2, i)) - z
            squares += load(given, (j, 3, i)) * (dx * dx + dy * dy + dz * dz)
        store(mean, (0, i), x)
        store(mean, (1, i), y)
        store(mean, (2, i), z)
        store(spreads, i, squares)
        store(observed, i, count)


@helper
def _prior_scale(spreads: Floats, observed: Floats, atoms: int, scale: float) -> float:
    """Newton's method on the scale times the log posterior's slope, which is convex and falls."""
    for _ in range(200):
        shares = slopes = spread(0.0)
        for i in range(0, len(spreads), WIDTH):
            inverse = 1.0 / (scale + load(spreads, i))
            share = where(load(observed, i) > 0.0, (1.5 * load(observed, i) + SHAPE / 2) * inverse, 0.0)
            shares, slopes = shares + share, slopes + share * load(spreads, i) * inverse
        height, slope = atoms * SHAPE / 2 - scale - scale * total(shares), -1.0 - total(slopes)
        before, scale = scale, max(scale - height / slope, LEAST_SCALE)
        if abs(scale - before) < 1e-6 * scale:
            break
    return scale
