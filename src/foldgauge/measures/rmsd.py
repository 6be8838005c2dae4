"""Root-mean-square deviations. They cover only what both structures have, so they do not penalise missing atoms."""

import math
from collections.abc import Callable

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.types import Floats, Floats2
from ..pairing.comparison import Comparison
from ..structure.superposition import least_squares
from .gdc import lga_names
from .gdt import best_set, final_superposition
from .likelihood import fit_likelihood
from .measure import Measure, Score


def _rmsd(model: Floats2, target: Floats2) -> Score:
    distances = least_squares(model, target).squared_distances(model, target)
    distances = distances[~np.isnan(distances)]
    _require_three(len(distances))
    return Score(math.sqrt(distances.sum() / len(distances)))


def _require_three(atoms: int) -> None:
    if atoms < 3:
        raise UndefinedError("fewer than three atoms to fit")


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
    unit = comparison.target.unit
    model, target = comparison.derived(lga_names).reshape(-1, 3), unit.xyz.reshape(-1, 3)
    if unit.has_nucleotides:
        first = unit.starts[len(unit.xyz)]
        model, target = (
            np.vstack([model, comparison.coordinates[first:]]),
            np.vstack([target, unit.coordinates[first:]]),
        )
    return _rmsd(model, target)


def rmsd_4a(comparison: Comparison) -> Score:
    """Return the RMSD of the largest set of CA atoms within 4 Å after fitting that set, as in LGA's summary line."""
    return _rmsd(*comparison.derived(best_set))


def rmsd_ml(comparison: Comparison) -> Score:
    """Return the RMSD of all matched CA atoms under the maximum-likelihood fit, which favours the well-fitting core.

    It is Theseus's "classical LS pairwise RMSD", and never below the least-squares RMSD.
    """
    _require_three(len(comparison.matched))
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
