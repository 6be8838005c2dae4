"""Least-squares and maximum-likelihood RMSDs of many pairs of structures, sixteen pairs at a time.

With two structures, the method of `likelihood` is a reweighted fit of one onto the other.
"""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, bit_count, load, spread, store, where
from .likelihood import LEAST_SCALE, SHAPE
from .superpose import single_transforms, solve, solve_lanes, squared_deviation
from .types import Float32s, Float32s2, Float32s3, Floats2

_TOLERANCE, _ROUNDS = 1e-5, 2000
# Where two atoms fit exactly, the others still have to fix the turn about them, and must not be lost in rounding.
_LEAST_WEIGHT = 1e-5
_REFILL = 4  # lanes


@kernel
def least_squares_rmsds(products: Floats2, squares: Floats2, atoms: int) -> Floats2:
    """The RMSDs of centred structures from each pair's sums over its common atoms. Under three of those give NaN.

    `squares` has the sums of |x|² + |y|², in a multiple of sixteen columns. `products` is a grid of blocks of that
    shape: the sums of each of x, y, z and 1 times each of them. If no atom is missing, the 1 is left out.
    """
    (height, width), p, zero = squares.shape, products, spread(0.0)
    rmsds = np.empty((height, width))
    for x in range(height):
        y, z, one = x + height, x + 2 * height, x + 3 * height
        for u in range(0, width, WIDTH):
            v, w, unit = u + width, u + 2 * width, u + 3 * width
            sums = zero + atoms, zero, zero, zero, zero, zero, zero
            if one < len(p):
                sums = (
                    load(p, (one, unit)), load(p, (x, unit)), load(p, (y, unit)), load(p, (z, unit)),
                    load(p, (one, u)), load(p, (one, v)), load(p, (one, w)),
                )  # fmt: skip
            moments = (
                sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6],
                load(p, (x, u)), load(p, (x, v)), load(p, (x, w)),
                load(p, (y, u)), load(p, (y, v)), load(p, (y, w)),
                load(p, (z, u)), load(p, (z, v)), load(p, (z, w)),
            )  # fmt: skip
            residual = load(squares, (x, u)) - solve(moments)[1]
            rmsd = math.sqrt(where(residual > 0.0, residual, 0.0) / sums[0])
            store(rmsds, (x, u), where(sums[0] >= 3.0, rmsd, math.nan))
    return rmsds


@kernel
def pair_rmsds(xyz: Float32s3, first: int) -> Floats2:
    """A column for each of the sixteen structures from `first` on, with its RMSD from each structure before it.

    Structures should be centred. NaN marks a missing atom, and is the result for under three common atoms.
    Some pairs take many more rounds than others, so a lane that has settled goes on to another pair.
    """
    atoms, stop = xyz.shape[1], min(first + WIDTH, len(xyz))
    models, targets = aligned_zeros(atoms * 3 * WIDTH), aligned_zeros(atoms * 3 * WIDTH)
    spreads, rmsds, zero = aligned_zeros(atoms * WIDTH), np.zeros((stop, WIDTH)), spread(np.float32(0))
    moments, transforms, settled = np.empty((16, WIDTH)), np.zeros((12, WIDTH)), np.empty(WIDTH)
    rows, columns = np.zeros(WIDTH, np.int64), np.zeros(WIDTH, np.int64)
    row, column, moving, scale, common, rounds = 0, max(first, 1), 0, zero, zero, zero
    while moving or column < stop:
        # New pairs take more steps to their prior's scale, which all lanes wait for, so several start together.
        starting = 0
        for lane in range(WIDTH if bit_count(moving) <= WIDTH - _REFILL else 0):
            if column < stop and not moving >> lane & 1:
                _put(xyz[row], models, lane)
                if columns[lane] != column:
                    _put(xyz[column], targets, lane)
                for k in range(12):
                    transforms[k, lane] = 0.0
                rows[lane], columns[lane], starting = row, column, starting | 1 << lane
                row, column = (row + 1, column) if row + 1 < column else (0, column + 1)
        before, total = single_transforms(transforms), zero
        share = where(starting, 0.0, zero + 0.5)  # The first fit is plain.
        for atom in range(atoms):
            (x, y, z), (u, v, w) = _position(models, atom), _position(targets, atom)
            square = squared_deviation(before, x, y, z, u, v, w)
            store(spreads, atom * WIDTH, share * square)
            total += where(square >= 0.0, square, 0.0)
        scale = _prior_scale(spreads, common, where(starting, LEAST_SCALE, scale), moving)
        least = total / common * _LEAST_WEIGHT
        _sum_moments(models, targets, spreads, where(starting, 1.0, where(scale > least, scale, least)), moments)
        solve_lanes(moments, transforms)
        common, rounds = where(starting, zero + load(moments, (0, 0)), common), where(starting, 0.0, rounds + 1.0)
        after, changed = single_transforms(transforms), starting & (common >= 3.0)
        for k in range(11):
            changed |= moving & (abs(after[k] - before[k]) > _TOLERANCE) if k % 4 < 3 else 0
        changed &= rounds < _ROUNDS
        store(settled, 0, where(starting, math.nan, math.sqrt(total / common)))
        for lane in range(WIDTH):
            if ((moving | starting) & ~changed) >> lane & 1:
                rmsds[rows[lane], columns[lane] - first] = settled[lane]
        moving = changed
    return rmsds


@helper
def _put(xyz: Float32s2, lanes: Float32s, lane: int) -> None:
    for atom in range(len(xyz)):
        for axis in range(3):
            lanes[np.uint64((3 * atom + axis) * WIDTH + lane)] = xyz[atom, axis]


@helper
def _position(lanes: Float32s, atom: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(lanes, 3 * atom * WIDTH), load(lanes, (3 * atom + 1) * WIDTH), load(lanes, (3 * atom + 2) * WIDTH)


@helper
def _sum_moments(models: Float32s, targets: Float32s, spreads: Float32s, scale: Lanes, moments: Floats2) -> None:
    """With weights 1 / (spread + scale), times the scale to keep them near 1."""
    n = x = y = z = u = v = w = xu = xv = xw = yu = yv = yw = zu = zv = zw = spread(np.float32(0))
    for atom in range(len(spreads) // WIDTH):
        weight = scale / (load(spreads, atom * WIDTH) + scale)
        known, (mx, my, mz), (tx, ty, tz) = weight > 0.0, _position(models, atom), _position(targets, atom)
        mx, my, mz = where(known, mx, 0.0), where(known, my, 0.0), where(known, mz, 0.0)
        a, b, c = where(known, weight * tx, 0.0), where(known, weight * ty, 0.0), where(known, weight * tz, 0.0)
        weight = where(known, weight, 0.0)
        n, x, y, z, u, v, w = n + weight, x + weight * mx, y + weight * my, z + weight * mz, u + a, v + b, w + c
        xu, xv, xw, yu, yv, yw = xu + mx * a, xv + mx * b, xw + mx * c, yu + my * a, yv + my * b, yw + my * c
        zu, zv, zw = zu + mz * a, zv + mz * b, zw + mz * c
    sums = n, x, y, z, u, v, w, xu, xv, xw, yu, yv, yw, zu, zv, zw
    for k in range(16):
        store(moments, (k, 0), sums[k])


@helper
def _prior_scale(spreads: Float32s, common: Lanes, scale: Lanes, moving: int) -> Lanes:
    """As in `likelihood`, for two structures in each lane."""
    for _ in range(200):
        near = slope = spread(np.float32(0))
        for atom in range(len(spreads) // WIDTH):
            inverse = 1.0 / (scale + load(spreads, atom * WIDTH))
            inverse = where(inverse > 0.0, inverse, 0.0)
            near, slope = near + inverse, slope + inverse * (1.0 - scale * inverse)
        height = common * (SHAPE / 2) - scale - (3 + SHAPE / 2) * scale * near
        stepped = scale + height / (1.0 + (3 + SHAPE / 2) * slope)
        before, scale = scale, where(moving, where(stepped > LEAST_SCALE, stepped, LEAST_SCALE), scale)
        moving &= abs(scale - before) > 0.01 * scale
        if not moving:
            break
    return scale
