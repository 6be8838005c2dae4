"""Rigid motions, and the seeds from which searches for them start."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..kernels.superpose import fit, squared_distances
from ..kernels.types import Floats, Floats2, Ints2

MAX_SEED_POSITIONS = 500  # for each window length; on longer chains the windows are spread evenly


@dataclass(frozen=True)
class Superposition:
    """The transform `rotation @ x + translation`, which carries a model onto its target. `apply(xyz)` moves atoms.

    Attributes
    ----------
    transform : array of shape (12,)
        The rows of the 3 by 4 matrix that `rotation` and `translation` make side by side.
    """

    transform: Floats

    @property
    def rotation(self) -> Floats2:
        return self.transform.reshape(3, 4)[:, :3]

    @property
    def translation(self) -> Floats:
        return self.transform[3::4]

    def apply(self, xyz: ArrayLike) -> Floats2:
        return np.asarray(xyz, np.float64) @ self.rotation.T + self.translation

    def squared_distances(self, model: Floats2, target: Floats2) -> Floats:
        return squared_distances(model, target, self.transform[None]).ravel()


def least_squares(model: Floats2, target: Floats2) -> Superposition:
    """The plain fit of all pairs without NaN."""
    return Superposition(fit(model, target, np.ones(len(model))))


@functools.lru_cache(maxsize=256)
def seed_windows(pairs: int, lengths: tuple[int, ...]) -> Ints2:
    """(start, stop) of all the pairs, and of each window of those lengths."""
    seeds = [np.array([[0, pairs]])]
    for length in sorted({length for length in lengths if length < pairs}):
        positions = pairs - length + 1
        starts = np.linspace(0, positions - 1, min(positions, MAX_SEED_POSITIONS)).round().astype(np.int64)
        seeds.append(np.column_stack([starts, starts + length]))
    return np.concatenate(seeds)


def tm_scale(length: int, *, nucleic: bool = False) -> float:
    """TM-score's d0 in Å, for a target of this many residues. That of nucleic acids is by Gong et al. 2019."""
    if nucleic:
        return 0.6 * math.sqrt(length - 0.5) - 2.5 if length >= 30 else min(max(length // 4 + 1, 3), 7) / 10
    return max(0.5, 1.24 * math.cbrt(length - 15) - 1.8)
