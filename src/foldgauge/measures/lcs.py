"""Longest continuous segments, and the LGA_S3 score that joins them with GDT (Zemla 2003)."""

import functools

import numpy as np

from ..chemistry.components import POLYMERS
from ..kernels.superpose import longest_runs
from ..kernels.types import Floats
from ..pairing.comparison import Comparison
from .gdt import CURVE_CUTOFFS, gdt_fits
from .measure import Measure, Score

_CURVE_WEIGHTS = np.array([0, *range(18, 0, -1), 0]) / 171


def _run_lengths(comparison: Comparison, limit: float) -> Floats:
    lengths, (model, target) = np.zeros(len(comparison.target)), comparison.ca_pairs()
    chains = comparison.target.unit.chain[comparison.matched]
    for in_chain in (chains == chain for chain in np.unique(chains)):
        lengths[comparison.matched[in_chain]] = longest_runs(model[in_chain], target[in_chain], limit)
    return lengths


def lcs(comparison: Comparison, limit: float) -> Score:
    """LCS is the length of the longest run of three or more matched residues that fits with a CA RMSD below `limit`.

    A residue's value is the longest such run that contains it. A run stays within one chain.
    """
    lengths = comparison.derived(_run_lengths, limit)
    return Score(float(lengths.max()), lengths)


def lga_s3(comparison: Comparison) -> Score:
    """LGA_S3 is 3/4 of the weighted GDT curve from 1 to 9.5 Å, plus 1/4 of the mean segment length at 2 Å.

    This is LGA's sequence-dependent score, not the LGA_S column of CASP's tables.
    """
    segments = 100 * comparison.derived(_run_lengths, 2.0).sum() / (len(comparison.matched) * len(comparison.target))
    return Score(min(float(0.75 * gdt_fits(comparison, CURVE_CUTOFFS).percent @ _CURVE_WEIGHTS + 0.25 * segments), 100))


LCS = tuple(
    Measure(
        name=f"lcs_{limit:.0f}",
        label=f"LCS {limit:.0f} Å",
        meaning=f"The number of residues in the longest run that fits the target within {limit:.0f} Å of RMSD.",
        compute=functools.partial(lcs, limit=limit),
        bounds=(0, None),
        per_residue=True,
        decimals=0,
        citation="Zemla 2003",
        types=POLYMERS,
    )
    for limit in (1.0, 2.0, 5.0)
)
LGA_S3 = Measure(
    name="lga_s3",
    label="LGA_S3",
    meaning="A blend of the GDT curve and the lengths of the runs of residues that fit within 2 Å.",
    compute=lga_s3,
    bounds=(0, 100),
    citation="Zemla 2003",
    types=POLYMERS,
)
