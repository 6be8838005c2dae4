"""Sums over all pairs of CA atoms of their distance t in the target and m in the model, sixteen pairs at a time.

Atoms are laid out as the rows of `contacts`. `positions` are their places in the sequence, and must rise.
"""

import math

from .contacts import squared_distances
from .jit import kernel
from .lanes import WIDTH, load, spread, total, where
from .types import Float32s, Float32s2

BONDED_REACH = 3  # FlexE ties residues this close in the sequence with stiff springs


@kernel
def spring_energy(target: Float32s2, model: Float32s2, positions: Float32s, count: int, cutoff: float) -> float:
    """The sum of k (t - m)² over FlexE's springs among the first `count` atoms."""
    energy = spread(0.0)
    for atom in range(count):
        for first in range(0, atom, WIDTH):
            earlier = (1 << min(atom - first, WIDTH)) - 1
            squared, apart = squared_distances(target, atom, first), positions[atom] - load(positions, first)
            is_bonded = apart <= BONDED_REACH
            springs = earlier & (is_bonded | (squared <= cutoff * cutoff))
            if springs:
                ratio = 6.0**2 / where(squared > 3.8**2, squared, 3.8**2)
                stiffness = where(is_bonded, 60.0 / (apart * apart), ratio * ratio * ratio)
                stretch = math.sqrt(squared) - math.sqrt(squared_distances(model, atom, first))
                energy += where(springs, stiffness * stretch * stretch, 0.0)
    return float(total(energy))


@kernel
def weighted_covariances(
    target: Float32s2, model: Float32s2, positions: Float32s, count: int
) -> tuple[float, float, float]:
    """The variances of t and m and their covariance, under CoDM's weights, without neighbours in the sequence."""
    mass = sum_t = sum_m = sum_tt = sum_mm = sum_tm = spread(0.0)
    for atom in range(count):
        for first in range(0, atom, WIDTH):
            counted = (positions[atom] - load(positions, first) >= 2) & (1 << min(atom - first, WIDTH)) - 1
            tt = where(counted, squared_distances(target, atom, first), 0.0)
            mm = where(counted, squared_distances(model, atom, first), 0.0)
            a, b = where(tt > 0.1**2, tt, 0.1**2), where(mm > 0.1**2, mm, 0.1**2)
            single = where(counted, 1.0 / (a + a * a * (1 / 64)) + 1.0 / (b + b * b * (1 / 64)), 0.0)
            # The variances are differences of large sums, so from here on the precision is double.
            weight, t, m = spread(0.0) + single, math.sqrt(tt), math.sqrt(mm)
            mass, sum_t, sum_m = mass + weight, sum_t + weight * t, sum_m + weight * m
            sum_tt, sum_mm, sum_tm = sum_tt + weight * t * t, sum_mm + weight * m * m, sum_tm + weight * t * m
    share = 1.0 / total(mass)
    mean_t, mean_m = total(sum_t) * share, total(sum_m) * share
    return (
        total(sum_tt) * share - mean_t * mean_t,
        total(sum_mm) * share - mean_m * mean_m,
        total(sum_tm) * share - mean_t * mean_m,
    )
