"""TM-score and MaxSub, by the search of the TMscore program (Zhang and Skolnick 2004)."""

import functools
import math

import numpy as np

from ..chemistry.components import POLYMERS
from ..kernels.search import search
from ..kernels.types import Floats2, Ints2
from ..pairing.comparison import Comparison
from ..structure.superposition import seed_windows, tm_scale
from .measure import Measure, Score

MAXSUB_CUTOFF = 3.5  # Å
_SHORTEST_SEED = 4
_WIDENING = 0.5  # Å
_NO_CUTOFFS = np.zeros(0)


@functools.lru_cache(maxsize=256)
def _settings(pairs: int, length: int, maxsub: bool, nucleic: bool) -> tuple[Ints2, Floats2, Floats2]:
    """The seeds, radii and scales of the search."""
    scale = tm_scale(length, nucleic=nucleic)
    d0, reach = (MAXSUB_CUTOFF, MAXSUB_CUTOFF) if maxsub else (scale, math.inf)
    radius = min(max(scale, 4.5), 8.0)
    lengths = (_SHORTEST_SEED, *(max(pairs >> halvings, _SHORTEST_SEED) for halvings in range(1, 5)))
    return seed_windows(pairs, lengths), np.array([[radius - 1, radius + 1]]), np.array([[d0, reach]])


def search_tm(model: Floats2, target: Floats2, length: int, *, maxsub: bool = False, nucleic: bool = False) -> float:
    """Return the TM-score of matched CA atoms, or their MaxSub over the same fits."""
    seeds, radii, scales = _settings(len(model), length, maxsub, nucleic)
    return float(search(model, target, seeds, radii, _WIDENING, _NO_CUTOFFS, scales)[1][0]) / length


def tm_score(comparison: Comparison) -> Score:
    """TM-score is the best mean of 1 / (1 + (d/d0)²) over the target's CA atoms. d0 grows with the target's length.

    Missing residues earn 0. Residues are paired by sequence, so this is not TM-align's score. As in US-align, a target
    with more nucleotides than amino acids has the d0 of nucleic acids.
    """
    target = comparison.target
    return Score(search_tm(*comparison.ca_pairs(), len(target), nucleic=target.unit.is_mostly_nucleic))


def maxsub(comparison: Comparison) -> Score:
    """MaxSub is defined as TM-score is, with d0 fixed at 3.5 Å and nothing earned beyond that distance."""
    return Score(search_tm(*comparison.ca_pairs(), len(comparison.target), maxsub=True))


TM_SCORE = Measure(
    name="tm_score",
    label="TM-score",
    meaning="The likeness of the whole fold, scaled for its length, where over 0.5 usually means the same fold.",
    compute=tm_score,
    bounds=(0, 1),
    decimals=3,
    citation="Zhang and Skolnick 2004",
    types=POLYMERS,
)
MAXSUB = Measure(
    name="maxsub",
    label="MaxSub",
    meaning="The share of residues that a superposition brings within 3.5 Å, weighted by how close they come.",
    compute=maxsub,
    bounds=(0, 1),
    decimals=3,
    citation="Siew et al. 2000",
    types=POLYMERS,
)
