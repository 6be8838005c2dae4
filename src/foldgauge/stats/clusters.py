"""Clusters, medoids and consensus from a matrix of all pairs. A tie goes to the lower `rank`."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.types import Floats, Ints, Mask

_ROWS_AT_A_TIME = 256


def mean_of_others(matrix: NDArray[np.floating], missing: float) -> Floats:
    """The mean of each column without its diagonal entry. NaN counts as `missing`."""
    sums = [np.nan_to_num(column, nan=missing).sum(dtype=np.float64) for column in matrix.T]
    return np.asarray((sums - np.nan_to_num(matrix.diagonal(), nan=missing)) / (len(matrix) - 1))


def symmetric_distances(matrix: NDArray[np.floating], best: float, missing: float) -> NDArray[np.floating]:
    """How far the worse of each pair's two values is from the best possible. NaN counts as `missing`."""
    distances = np.empty(matrix.shape, matrix.dtype)
    for first in range(0, len(matrix), _ROWS_AT_A_TIME):
        rows = slice(first, first + _ROWS_AT_A_TIME)
        worse = np.maximum(np.abs(matrix[rows] - best), np.abs(matrix.T[rows] - best))
        distances[rows] = np.nan_to_num(worse, nan=abs(missing - best))
    np.fill_diagonal(distances, 0)
    return distances


def _preferred(is_candidate: Mask, is_minor: Mask) -> Mask:
    return major if (major := is_candidate & ~is_minor).any() else is_candidate


def neighbour_clusters(are_close: NDArray[np.bool_], rank: Ints, is_minor: Mask) -> list[Ints]:
    """The method of Daura et al. (1999): the item with most neighbours leaves with them, until none is left.

    `are_close` is symmetric and true on its diagonal. A minor item starts a cluster only when no other is left.
    The largest cluster comes first.
    """
    counts, is_free, clusters = are_close.sum(axis=1), np.ones(len(rank), bool), []
    while is_free.any():
        centre = np.where(_preferred(is_free, is_minor), counts * len(rank) - rank, -1).argmax()
        clusters.append(members := np.flatnonzero(are_close[centre] & is_free))
        is_free[members] = False
        for member in members.tolist():
            counts -= are_close[member]
    return sorted(clusters, key=len, reverse=True)


def medoid(distances: NDArray[np.floating], members: Ints, rank: Ints, is_minor: Mask) -> int:
    """The member with the least sum of distances to the others. It is minor only if all are."""
    members = members[np.argsort(rank[members])]
    candidates = members[_preferred(np.ones(len(members), bool), is_minor[members])]
    return int(candidates[np.argmin([distances[member, members].sum(dtype=np.float64) for member in candidates])])
