"""Quick tests for models that deserve a closer look."""

import math

import numpy as np

from .jit import brief_kernel
from .types import Floats2, Ints

_ROUNDING = 0.01  # Å², for each point


@brief_kernel
def may_be_mirrored(model: Floats2, target: Floats2, residue_map: Ints, gain: float) -> bool:
    """False if the RMSD of the model's mirror image is sure to be above `gain` times that of the model.

    Let the paired points' covariance have a negative determinant and the singular values a ≥ b ≥ c. The mirror image's
    squared deviations then sum to the points' squared radii less 2(a + b + c), and the model's to 4c more.
    """
    m, sums, radii, count = np.zeros((3, 3)), np.zeros((2, 3)), 0.0, 0
    for residue in range(len(residue_map)):
        if residue_map[residue] >= 0:
            count += 1
            for i in range(3):
                x, y = model[residue_map[residue], i], target[residue, i]
                sums[0, i] += x
                sums[1, i] += y
                radii += x * x + y * y
                for j in range(3):
                    m[i, j] += x * target[residue, j]
    for i in range(3):
        radii -= (sums[0, i] * sums[0, i] + sums[1, i] * sums[1, i]) / count
        for j in range(3):
            m[i, j] -= sums[0, i] * sums[1, j] / count
    determinant = squares = minors = 0.0
    for i in range(3):
        for j in range(3):
            k, n = (i + 1) % 3, (i + 2) % 3
            minor = m[k, (j + 1) % 3] * m[n, (j + 2) % 3] - m[k, (j + 2) % 3] * m[n, (j + 1) % 3]
            determinant += m[i, j] * minor if i == 0 else 0.0
            squares, minors = squares + m[i, j] * m[i, j], minors + minor * minor
    # Upper bounds, from a² + b² + c² = squares, a²b² + b²c² + c²a² = minors and abc = -determinant.
    total, least = math.sqrt(squares + 2 * math.sqrt(3 * minors)), abs(determinant) ** (1 / 3)
    return determinant < 0 and (radii - 2 * total) * (1 - gain * gain) < 4 * least * gain * gain + _ROUNDING * count


@brief_kernel
def long_steps(ca: Floats2, chains: Ints, numbers: Ints, least: float) -> Ints:
    """The residues whose successor in chain and number is over `least` away."""
    found, count = np.empty(len(ca), np.int64), 0
    for residue in range(len(ca) - 1):
        squared = 0.0
        for axis in range(3):
            squared += (ca[residue + 1, axis] - ca[residue, axis]) ** 2
        follows = chains[residue] == chains[residue + 1] and numbers[residue] + 1 == numbers[residue + 1]
        found[count], count = residue, count + (follows and squared > least * least)
    return found[:count]
