"""Measures between two ensembles, as arrays of shape (members, atoms, 3) that lie in one frame.

The definitions are those of AlphaFlow (Jing, Berger and Jaakkola 2024).
"""

import math

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist

from ..kernels.types import Floats, Floats2, Floats3, Mask

CONTACT = 8.0  # Å between CA atoms
WEAK, TRANSIENT = 0.9, 0.1  # of the members
STILL = 0.005  # Å of fluctuation, which the rounding in files can cause


def _flat(xyz: Floats3) -> Floats2:
    """Distances between the rows are RMSDs."""
    return np.asarray(xyz.reshape(len(xyz), -1) / math.sqrt(xyz.shape[1]))


def pairwise_rmsd(xyz: Floats3) -> float:
    """The mean over all ordered pairs, a member with itself included. Pairs are not fitted anew."""
    return float(2 * pdist(_flat(xyz)).sum() / len(xyz) ** 2)


def moments(xyz: Floats3) -> tuple[Floats2, Floats3]:
    """Each atom's mean, and its 3 by 3 covariance over the members."""
    mean = xyz.mean(axis=0)
    return mean, np.einsum("mai,maj->aij", xyz, xyz) / len(xyz) - mean[:, :, None] * mean[:, None]


def rmsf(covariances: Floats3) -> Floats:
    return np.asarray(np.sqrt(np.trace(covariances, axis1=1, axis2=2).clip(0)))


def rmsf_correlation(first: Floats3, second: Floats3) -> float | None:
    """Pearson's r over atoms, from their covariances. None if the atoms of either ensemble all move alike."""
    profiles = rmsf(first), rmsf(second)
    return float(np.corrcoef(*profiles)[0, 1]) if min(map(np.ptp, profiles)) > STILL else None


def rmwd_parts(first: tuple[Floats2, Floats3], second: tuple[Floats2, Floats3]) -> tuple[float, float]:
    """The root mean 2-Wasserstein distance between each atom's two Gaussians: its parts from means and covariances."""
    roots = np.sqrt(np.linalg.eigvals(first[1] @ second[1]).real.clip(0)).sum(axis=1)
    variance = np.trace(first[1] + second[1], axis1=1, axis2=2) - 2 * roots
    return math.sqrt(np.square(first[0] - second[0]).sum(axis=1).mean()), math.sqrt(max(variance.mean(), 0))


def principal_components(xyz: Floats3) -> Floats2 | None:
    """The first two as columns, or only one if the members lie on a line. None if they do not move."""
    rows = _flat(xyz)
    rows -= rows.mean(axis=0)
    is_tall = len(rows) > rows.shape[1]
    products = rows.T @ rows if is_tall else rows @ rows.T
    values, vectors = eigh(products, subset_by_index=(max(len(products) - 2, 0), len(products) - 1))
    vectors = vectors[:, values > len(rows) * STILL**2][:, ::-1]
    components = vectors if is_tall else rows.T @ vectors
    return components / np.linalg.norm(components, axis=0) if components.size else None


def pca_w2(first: Floats3, second: Floats3, components: Floats2 | None) -> float | None:
    """The 2-Wasserstein distance in the components' plane, between two ensembles of one size."""
    if components is None:
        return None
    squares = cdist(_flat(first) @ components, _flat(second) @ components, "sqeuclidean")
    return math.sqrt(squares[linear_sum_assignment(squares)].mean())


def contact_shares(ca: Floats3) -> Floats:
    """For each pair of residues, the share of members in which they are in contact."""
    counts = np.zeros(math.comb(ca.shape[1], 2), np.int32)
    for member in ca:
        counts += pdist(member, "sqeuclidean") < CONTACT**2
    return counts / len(ca)


def jaccard(first: Mask, second: Mask) -> float | None:
    """None if both sets are empty."""
    return float((first & second).sum() / union) if (union := (first | second).sum()) else None
