"""Least-squares superposition by the quaternion method (Horn 1987; Theobald 2005).

A set of point pairs is summed up by sixteen *moments*: its weight, the sums of the model's and of the target's
coordinates, and the nine sums of their products. Moments add, so the fit of any subset costs one sum.
A *transform* is twelve numbers, a rotation's rows each followed by its shift, that carry the model onto the target.
"""

import math
from typing import Any

import numpy as np

from .jit import allocating_helper, brief_kernel, helper, kernel
from .lanes import load, spread, store, where
from .types import Floats, Floats2, Ints


@helper
def solve(m: Any) -> tuple[Any, Any]:
    """The best transform for moments `m` (scalars or lanes), and how much it lowers the sum of |x|² + |y|²."""
    share = 1.0 / m[0]
    mx, my, mz, tx, ty, tz = m[1] * share, m[2] * share, m[3] * share, m[4] * share, m[5] * share, m[6] * share
    xx, xy, xz = m[7] - mx * m[4], m[8] - mx * m[5], m[9] - mx * m[6]
    yx, yy, yz = m[10] - my * m[4], m[11] - my * m[5], m[12] - my * m[6]
    zx, zy, zz = m[13] - mz * m[4], m[14] - mz * m[5], m[15] - mz * m[6]
    squares = xx * xx + xy * xy + xz * xz + yx * yx + yy * yy + yz * yz + zx * zx + zy * zy + zz * zz
    norm = math.sqrt(squares) + 1e-100
    s = 1.0 / norm
    diagonal = (xx + yy + zz) * s, (xx - yy - zz) * s, (yy - xx - zz) * s, (zz - xx - yy) * s
    above = (yz - zy) * s, (zx - xz) * s, (xy - yx) * s, (xy + yx) * s, (zx + xz) * s, (yz + zy) * s
    volume = (xx * (yy * zz - yz * zy) - xy * (yx * zz - yz * zx) + xz * (yx * zy - yy * zx)) * s * s * s

    # Newton's method from above on the characteristic polynomial of Horn's matrix. It stops just short of a
    # repeated root (collinear points), where the adjugate below would otherwise vanish.
    c2, c1 = -2.0 * squares * s * s, -8.0 * volume
    root = volume * 0.0
    c0 = _adjugate(diagonal, above, root)[1]
    # With singular values whose squares sum to 1, the root r has r² = 1 + 2 √((1 - c0) / 4 + 2 volume r), and is
    # at most √3. That gives a start that is never too low, and exact for points in a plane.
    inner = 0.25 * (1.0 - c0) + where(volume > 0.0, 3.4642 * volume, 0.0)
    root = math.sqrt(1.0 + 2.0 * math.sqrt(abs(inner))) + 1e-6
    for _ in range(60):
        height = ((root * root + c2) * root + c1) * root + c0
        if not height > 1e-14:
            break
        root = where(height > 1e-14, root - height / ((4.0 * root * root + 2.0 * c2) * root + c1), root)

    # The adjugate's strongest column is the eigenvector; one more product removes what the stop left over.
    a = _adjugate(diagonal, above, root)[0]
    w, x, y, z, strongest = a[0], a[1], a[2], a[3], abs(a[0])
    for k in range(1, 4):
        better = abs(a[5 * k]) > strongest
        w, x = where(better, a[4 * k], w), where(better, a[4 * k + 1], x)
        y, z = where(better, a[4 * k + 2], y), where(better, a[4 * k + 3], z)
        strongest = where(better, abs(a[5 * k]), strongest)
    w, x, y, z = (
        a[0] * w + a[1] * x + a[2] * y + a[3] * z,
        a[4] * w + a[5] * x + a[6] * y + a[7] * z,
        a[8] * w + a[9] * x + a[10] * y + a[11] * z,
        a[12] * w + a[13] * x + a[14] * y + a[15] * z,
    )
    two = 2.0 / (w * w + x * x + y * y + z * z)
    r0, r1, r2 = 1.0 - two * (y * y + z * z), two * (x * y - w * z), two * (x * z + w * y)
    r3, r4, r5 = two * (x * y + w * z), 1.0 - two * (x * x + z * z), two * (y * z - w * x)
    r6, r7, r8 = two * (x * z - w * y), two * (y * z + w * x), 1.0 - two * (x * x + y * y)
    transform = (
        r0, r1, r2, tx - r0 * mx - r1 * my - r2 * mz,
        r3, r4, r5, ty - r3 * mx - r4 * my - r5 * mz,
        r6, r7, r8, tz - r6 * mx - r7 * my - r8 * mz,
    )  # fmt: skip
    return transform, 2.0 * root * norm + m[0] * (mx * mx + my * my + mz * mz + tx * tx + ty * ty + tz * tz)


@helper
def solve_lanes(m: Floats2, transforms: Any) -> Any:
    """Sixteen columns of moments give sixteen columns of motions. Returns how much each lowers its sum of squares."""
    moments = (
        load(m, (0, 0)), load(m, (1, 0)), load(m, (2, 0)), load(m, (3, 0)),
        load(m, (4, 0)), load(m, (5, 0)), load(m, (6, 0)), load(m, (7, 0)),
        load(m, (8, 0)), load(m, (9, 0)), load(m, (10, 0)), load(m, (11, 0)),
        load(m, (12, 0)), load(m, (13, 0)), load(m, (14, 0)), load(m, (15, 0)),
    )  # fmt: skip
    transform, gain = solve(moments)
    for k in range(12):
        store(transforms, (k, 0), transform[k])
    return gain


@helper
def single_transforms(transforms: Any) -> Any:
    """Sixteen columns of transforms as lanes in single precision, which is the type of a sum's first operand."""
    m, zero = transforms, spread(np.float32(-0.0))
    return (
        zero + load(m, (0, 0)), zero + load(m, (1, 0)), zero + load(m, (2, 0)), zero + load(m, (3, 0)),
        zero + load(m, (4, 0)), zero + load(m, (5, 0)), zero + load(m, (6, 0)), zero + load(m, (7, 0)),
        zero + load(m, (8, 0)), zero + load(m, (9, 0)), zero + load(m, (10, 0)), zero + load(m, (11, 0)),
    )  # fmt: skip


@helper
def _adjugate(diagonal: Any, above: Any, shift: Any) -> tuple[Any, Any]:
    """Adjugate (row by row) and determinant of a symmetric 4 by 4 matrix less `shift` times the identity."""
    a, e, h, j = diagonal[0] - shift, diagonal[1] - shift, diagonal[2] - shift, diagonal[3] - shift
    b, c, d, f, g, i = above
    u0, u1, u2, u3, u4, u5 = a * e - b * b, a * f - b * c, a * g - b * d, b * f - e * c, b * g - e * d, c * g - f * d
    v1, v2, v3, v4, v5 = c * i - d * h, c * j - d * i, f * i - g * h, f * j - g * i, h * j - i * i
    a01, a02, a03 = c * v4 - b * v5 - d * v3, g * u5 - i * u4 + j * u3, h * u4 - f * u5 - i * u3
    a12, a13, a23 = i * u2 - d * u5 - j * u1, c * u5 - h * u2 + i * u1, f * u2 - c * u4 - i * u0
    adjugate = (
        e * v5 - f * v4 + g * v3, a01, a02, a03,
        a01, a * v5 - c * v2 + d * v1, a12, a13,
        a02, a12, d * u4 - g * u2 + j * u0, a23,
        a03, a13, a23, c * u3 - f * u1 + h * u0,
    )  # fmt: skip
    return adjugate, u0 * v5 - u1 * v4 + u2 * v3 + u3 * v2 - u4 * v1 + u5 * u5


@helper
def squared_deviation(transform: Any, x: Any, y: Any, z: Any, tx: Any, ty: Any, tz: Any) -> Any:
    """The squared distance of a moved model point from its target point."""
    dx = transform[3] - tx + transform[0] * x + transform[1] * y + transform[2] * z
    dy = transform[7] - ty + transform[4] * x + transform[5] * y + transform[6] * z
    dz = transform[11] - tz + transform[8] * x + transform[9] * y + transform[10] * z
    return dx * dx + dy * dy + dz * dz


@allocating_helper
def pair_moments(model: Floats2, target: Floats2) -> tuple[Floats2, Floats, Floats]:
    """Each pair's moments and |x|² + |y|² about the centroids, and those centroids. A pair with NaN weighs 0."""
    centres, count = np.zeros(6), 0
    for i in range(len(model)):
        if not math.isnan(model[i, 0] + target[i, 0]):
            count += 1
            for k in range(3):
                centres[k] += model[i, k]
                centres[3 + k] += target[i, k]
    for k in range(6):
        centres[k] /= max(count, 1)
    moments, squares = np.zeros((len(model), 16)), np.zeros(len(model))
    for i in range(len(model)):
        if not math.isnan(model[i, 0] + target[i, 0]):
            moments[i, 0] = 1.0
            for k in range(3):
                x, y = model[i, k] - centres[k], target[i, k] - centres[3 + k]
                moments[i, 1 + k], moments[i, 4 + k] = x, y
                squares[i] += x * x + y * y
                for other in range(3):
                    moments[i, 7 + 3 * k + other] = x * (target[i, other] - centres[3 + other])
    return moments, squares, centres


@helper
def uncentre(transform: Floats, centres: Floats) -> None:
    """Turn a transform between centred points into one between the points as given."""
    for k in range(3):
        transform[4 * k + 3] += centres[3 + k]
        for other in range(3):
            transform[4 * k + 3] -= transform[4 * k + other] * centres[other]


@allocating_helper
def weighted_fit(moments: Floats2, weights: Floats, centres: Floats) -> Floats:
    """The transform that minimises the weighted sum of squared distances."""
    sums, summed, transform = spread(0.0), np.zeros(16), np.zeros(12)
    for i in range(len(moments)):
        sums += load(moments, (i, 0)) * weights[i]
    store(summed, 0, sums)
    solution = solve(summed)[0]
    for k in range(12):
        transform[k] = solution[k]
    uncentre(transform, centres)
    return transform


@brief_kernel
def fit(model: Floats2, target: Floats2, weights: Floats) -> Floats:
    """The best transform over the pairs without NaN, of which at least one must have weight."""
    moments, _, centres = pair_moments(model, target)
    return weighted_fit(moments, weights, centres)


@brief_kernel
def squared_distances(model: Floats2, target: Floats2, transforms: Floats2) -> Floats2:
    """Squared distances of all pairs (columns) under each transform (rows)."""
    distances = np.empty((len(transforms), len(model)))
    for k in range(len(transforms)):
        for i in range(len(model)):
            x, y = model[i], target[i]
            distances[k, i] = squared_deviation(transforms[k], x[0], x[1], x[2], y[0], y[1], y[2])
    return distances


@kernel
def longest_runs(model: Floats2, target: Floats2, limit: float) -> Ints:
    """For each pair, the length of the longest run of three or more around it whose own fit has RMSD < `limit`."""
    moments, squares, _ = pair_moments(model, target)
    n = len(model)
    before, squares_before, summed = np.zeros((n + 1, 16)), np.zeros(n + 1), np.zeros(16)
    for i in range(n):
        store(before, (i + 1, 0), load(before, (i, 0)) + load(moments, (i, 0)))
        squares_before[i + 1] = squares_before[i] + squares[i]
    lengths, reached = np.zeros(n, np.int64), 0
    for start in range(n):
        # Runs inside one that has passed tell nothing new.
        end = max(start + 3, reached + 1)
        while end <= n:
            store(summed, 0, load(before, (end, 0)) - load(before, (start, 0)))
            residual = squares_before[end] - squares_before[start] - solve(summed)[1]
            if residual < limit * limit * (end - start):
                reached = end
            # The residual only grows with the run, so no run shorter than this can pass.
            end = max(end + 1, start + int(residual / (limit * limit)))
        for i in range(start, reached):
            lengths[i] = max(lengths[i], reached - start)
    return lengths
