"""Least-squares and maximum-likelihood RMSDs of many pairs of structures, sixteen pairs at a time.

With two structures, the method of `likelihood` is a reweighted fit of one onto the other.
"""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import WIDTH, Lanes, aligned_zeros, load, spread, store, where
from .likelihood import LEAST_SCALE, SHAPE
from .superpose import solve, solve_lanes, squared_deviation
from .types import Float32s2, Float32s3, Floats2

_TOLERANCE, _ROUNDS = 1e-5, 2000
# Where two atoms fit exactly, the others still have to fix the turn about them, and must not be lost in rounding.
_LEAST_WEIGHT = 1e-5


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
    """Rows for all structures up to the block's end, and a column for each of the block of sixteen from `first` on.

    Structures should be centred. NaN marks a missing atom, and is the result for under three common atoms.
    """
    atoms, stop = xyz.shape[1], min(first + WIDTH, len(xyz))
    block = aligned_zeros(atoms * 3 * WIDTH).reshape(atoms, 3, WIDTH)
    spreads, m = aligned_zeros(atoms * WIDTH).reshape(atoms, WIDTH), aligned_zeros(12 * WIDTH).reshape(12, WIDTH)
    moments, rmsds, zero = np.empty((16, WIDTH)), np.empty((stop, WIDTH)), spread(np.float32(0))
    for atom in range(atoms):
        for axis in range(3):
            for lane in range(WIDTH):
                block[atom, axis, lane] = xyz[first + lane, atom, axis] if first + lane < stop else math.nan
    for row in range(stop):
        own, scale, rmsd = xyz[row], zero + LEAST_SCALE, zero + math.nan
        for atom in range(atoms):
            store(spreads, (atom, 0), (load(block, (atom, 0, 0)) + own[atom, 0]) * 0.0)
        _sum_moments(own, block, spreads, zero + 1.0, moments)
        solve_lanes(moments, m)
        common = zero + load(moments, (0, 0))
        moving = common >= 3.0
        for _ in range(_ROUNDS):
            transform = (
                load(m, (0, 0)), load(m, (1, 0)), load(m, (2, 0)), load(m, (3, 0)),
                load(m, (4, 0)), load(m, (5, 0)), load(m, (6, 0)), load(m, (7, 0)),
                load(m, (8, 0)), load(m, (9, 0)), load(m, (10, 0)), load(m, (11, 0)),
            )  # fmt: skip
            total = zero
            for atom in range(atoms):
                x, y, z = load(block, (atom, 0, 0)), load(block, (atom, 1, 0)), load(block, (atom, 2, 0))
                gap = squared_deviation(transform, own[atom, 0], own[atom, 1], own[atom, 2], x, y, z)
                store(spreads, (atom, 0), 0.5 * gap)
                total += where(gap >= 0.0, gap, 0.0)
            # A lane keeps the value at which it settled, so that it does not depend on its neighbours.
            rmsd = where(moving, math.sqrt(total / common), rmsd)
            scale = _prior_scale(spreads, common, scale, moving)
            least = total / common * _LEAST_WEIGHT
            _sum_moments(own, block, spreads, where(scale > least, scale, least), moments)
            solve_lanes(moments, m)
            changed = 0
            for k in range(11):
                changed |= (abs(load(m, (k, 0)) - transform[k]) > _TOLERANCE) if k % 4 < 3 else 0
            moving &= changed
            if not moving:
                break
        store(rmsds, (row, 0), rmsd)
    return rmsds


@helper
def _sum_moments(own: Float32s2, block: Float32s3, spreads: Float32s2, scale: Lanes, moments: Floats2) -> None:
    """With weights 1 / (spread + scale), times the scale to keep them near 1."""
    n = x = y = z = u = v = w = xu = xv = xw = yu = yv = yw = zu = zv = zw = spread(np.float32(0))
    for atom in range(len(own)):
        if math.isnan(own[atom, 0]):
            continue
        weight = scale / (load(spreads, (atom, 0)) + scale)
        known, (ox, oy, oz) = weight > 0.0, (own[atom, 0], own[atom, 1], own[atom, 2])
        a, b = (
            where(known, weight * load(block, (atom, 0, 0)), 0.0),
            where(known, weight * load(block, (atom, 1, 0)), 0.0),
        )
        c, weight = where(known, weight * load(block, (atom, 2, 0)), 0.0), where(known, weight, 0.0)
        n, x, y, z, u, v, w = n + weight, x + weight * ox, y + weight * oy, z + weight * oz, u + a, v + b, w + c
        xu, xv, xw, yu, yv, yw = xu + ox * a, xv + ox * b, xw + ox * c, yu + oy * a, yv + oy * b, yw + oy * c
        zu, zv, zw = zu + oz * a, zv + oz * b, zw + oz * c
    sums = n, x, y, z, u, v, w, xu, xv, xw, yu, yv, yw, zu, zv, zw
    for k in range(16):
        store(moments, (k, 0), sums[k])


@helper
def _prior_scale(spreads: Float32s2, common: Lanes, scale: Lanes, moving: int) -> Lanes:
    """As in `likelihood`, for two structures in each lane."""
    for _ in range(200):
        near = slope = spread(np.float32(0))
        for atom in range(len(spreads)):
            inverse = 1.0 / (scale + load(spreads, (atom, 0)))
            inverse = where(inverse > 0.0, inverse, 0.0)
            near, slope = near + inverse, slope + inverse * (1.0 - scale * inverse)
        height = common * (SHAPE / 2) - scale - (3 + SHAPE / 2) * scale * near
        stepped = scale + height / (1.0 + (3 + SHAPE / 2) * slope)
        before, scale = scale, where(moving, where(stepped > LEAST_SCALE, stepped, LEAST_SCALE), scale)
        moving &= abs(scale - before) > 0.01 * scale
        if not moving:
            break
    return scale
