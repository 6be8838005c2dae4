"""Maximum-likelihood superposition of two or many structures, as Theseus does it by default."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import UndefinedError
from ..kernels.likelihood import superpose_likelihood
from ..kernels.types import Floats, Floats2, Floats3
from ..structure.superposition import Superposition


@dataclass(frozen=True)
class LikelihoodFit:
    """A maximum-likelihood superposition, as `superpose_ml` returns it.

    Attributes
    ----------
    superpositions : tuple of Superposition
        One for each structure, onto `mean`.
    mean, variances : arrays of shape (atoms, 3) and (atoms,)
        The mean structure, and the variance per coordinate in Å². NaN for an atom that under two structures have.
    rmsd : float
        Over all pairs of structures and their common atoms, unweighted: Theseus's "classical LS pairwise RMSD".
    sigma : float
        Theseus's "maximum likelihood sigma": a spread per coordinate that the best-fitting atoms set, and no RMSD.
    """

    superpositions: tuple[Superposition, ...]
    mean: Floats2
    variances: Floats
    rmsd: float
    sigma: float


def fit_likelihood(xyz: Floats3) -> LikelihoodFit:
    """Superpose coordinates of shape (structures, atoms, 3), with NaN for missing atoms."""
    present = ~np.isnan(xyz[..., 0])
    observed = present.sum(axis=0)
    shared = observed > 1
    earlier = np.logical_or.accumulate(present)[:-1]
    if len(xyz) < 2 or not (present[1:] & earlier).any(axis=1).all():
        raise UndefinedError(
            "a superposition needs two or more structures, each with an atom in common with an earlier one"
        )
    mean, variances = np.full(xyz.shape[1:], np.nan), np.full(len(shared), np.nan)
    transforms, mean[shared], spreads, variances[shared] = superpose_likelihood(xyz.compress(shared, axis=1))
    counts = observed[shared]
    rmsd = math.sqrt((counts * spreads).sum() / (counts * (counts - 1) / 2).sum())
    sigma = math.sqrt(len(counts) / (1 / variances[shared]).sum())
    return LikelihoodFit(tuple(map(Superposition, transforms)), mean, variances, rmsd, sigma)
