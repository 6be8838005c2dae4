"""Root-mean-square deviations. They cover only what both structures have, so they do not penalise missing atoms."""

import math
from collections.abc import Callable

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.fits import fitted_rmsd
from ..kernels.types import Floats, Floats2
from ..pairing.comparison import Comparison
from .gdc import lga_names
from .gdt import best_set, final_superposition
from .likelihood import fit_likelihood
from .measure import Measure, Score

_TOO_FEW = "fewer than three atoms to fit"


def _rmsd(model: Floats2, target: Floats2) -> Score:
    atoms = np.arange(len(model))
    if math.isnan(rmsd := fitted_rmsd(model, target, atoms, atoms)):
        raise UndefinedError(_TOO_FEW)
    return Score(rmsd)


def rmsd_ca(comparison: Comparison) -> Score:
    """Return the RMSD of all matched CA atoms after their least-squares fit, with no trimming."""
    return _rmsd(*comparison.ca_pairs())


def rmsd_backbone(comparison: Comparison) -> Score:
    """Return the RMSD of the common N, CA, C and O atoms after their fit, as designers measure a motif.

    A nucleotide's backbone is its phosphate and sugar.
    """
    unit = comparison.target.unit
    return _rmsd(comparison.coordinates[unit.is_backbone], unit.coordinates[unit.is_backbone])


def rmsd_all(comparison: Comparison) -> Score:
    """Return the RMSD of all common heavy atoms after their fit, with Asp, Glu, Phe and Tyr named as for GDC."""
    return _rmsd(comparison.derived(lga_names), comparison.target.unit.coordinates)


def rmsd_4a(comparison: Comparison) -> Score:
    """Return the RMSD of the largest set of CA atoms within 4 Å after fitting that set, as in LGA's summary line."""
    return _rmsd(*comparison.derived(best_set))


def rmsd_ml(comparison: Comparison) -> Score:
    """Return the RMSD of all matched CA atoms under the maximum-likelihood fit, which favours the well-fitting core.

    It is Theseus's "classical LS pairwise RMSD", and never below the least-squares RMSD.
    """
    if len(comparison.matched) < 3:
        raise UndefinedError(_TOO_FEW)
    return Score(fit_likelihood(np.stack(comparison.ca_pairs())).rmsd)


def ca_distances(comparison: Comparison) -> Floats:
    """Return each target residue's CA distance under the final superposition, or NaN if it is not matched."""
    model = comparison.coordinates[comparison.target.unit.ca_atoms]
    return np.sqrt(comparison.derived(final_superposition).squared_distances(model, comparison.target.unit.ca))


def _declare(compute: Callable[[Comparison], Score], label: str, meaning: str, citation: str) -> Measure:
    return Measure(
        name=compute.__name__,
        label=f"{label} (Å)",
        meaning=meaning,
        compute=compute,
        bounds=(0, None),
        higher_is_better=False,
        decimals=3,
        citation=citation,
        types=POLYMERS,
    )


RMSD_CA = _declare(
    rmsd_ca,
    "CA RMSD",
    "The root-mean-square distance of the matched CA or C3' atoms after their best fit.",
    "Horn 1987",
)
RMSD_BACKBONE = _declare(
    rmsd_backbone,
    "Backbone RMSD",
    "The root-mean-square distance of the backbone atoms after their best fit.",
    "Horn 1987",
)
RMSD_ALL = _declare(
    rmsd_all,
    "All-atom RMSD",
    "The root-mean-square distance of all shared heavy atoms after their best fit.",
    "Zemla 2003",
)
RMSD_4A = _declare(
    rmsd_4a, "RMSD of the 4 Å set", "The RMSD of the largest set of CA atoms that fit within 4 Å.", "Zemla 2003"
)
RMSD_ML = _declare(
    rmsd_ml,
    "Maximum-likelihood RMSD",
    "The RMSD of the CA atoms after a fit in which those that agree weigh most.",
    "Theobald and Wuttke 2006",
)
