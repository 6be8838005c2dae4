"""Pair the CA atoms of two superposed chains by their distances alone."""

import numpy as np

from .geometry import point, squared_distance
from .jit import kernel
from .types import Floats2, Ints

_SKIP_MODEL, _SKIP_TARGET, _PAIR = range(3)


@kernel
def pair_in_order(model: Floats2, target: Floats2, cutoff: float, d0: float) -> tuple[Ints, Ints]:
    """For each of the model's atoms its partner in the target, and its nearest atom there, or -1.

    Both are closer than `cutoff`. The partners keep their order, and have the largest sum of 1 / (1 + d²/d0²).
    """
    partners, nearest = np.empty(len(model), np.int64), np.empty(len(model), np.int64)
    sums, moves = np.zeros(len(target)), np.empty((len(model), len(target)), np.uint8)
    for i in range(len(model)):
        partners[i] = nearest[i] = -1
        least, diagonal, left = cutoff * cutoff, 0.0, 0.0
        for j in range(len(target)):
            squared, above = squared_distance(point(model, i), point(target, j)), sums[j]
            moves[i, j], left = _SKIP_TARGET if left > above else _SKIP_MODEL, max(left, above)
            if squared < cutoff * cutoff:
                if squared < least:
                    least, nearest[i] = squared, j
                paired = diagonal + 1 / (1 + squared / (d0 * d0))
                if paired > left:
                    moves[i, j], left = _PAIR, paired
            diagonal, sums[j] = above, left
    i, j = len(model) - 1, len(target) - 1
    while i >= 0 and j >= 0:
        move = moves[i, j]
        if move == _PAIR:
            partners[i] = j
        i, j = i - (move != _SKIP_TARGET), j - (move != _SKIP_MODEL)
    return partners, nearest
