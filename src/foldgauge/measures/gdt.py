"""The global distance test (Zemla 2003)."""

from dataclasses import dataclass

import numpy as np

from ..chemistry.components import POLYMERS
from ..kernels.search import TIE_CUTOFF, search
from ..kernels.types import Floats, Floats2, Ints
from ..options import Search
from ..pairing.comparison import Comparison
from ..structure.superposition import Superposition, least_squares, seed_windows
from .measure import Measure, Score

CURVE_CUTOFFS = tuple(0.5 * step for step in range(1, 21))  # Å
STANDARD_CUTOFFS = (0.5, 1.0, 2.0, 4.0, 8.0)

# A search has window lengths, and for each branch a radius (Å) around the seed's fit and one around later fits. On
# average, the default finds as much as LGA does at each cutoff. The thorough search adds to it, and finds more.
_DEFAULT = (4, 8, 16, 32, 64, 128, 256, 512), np.array([[3.0, 1.0], [6.0, 4.0], [10.0, 8.0], [12.0, 10.0]])
_EVERY_RADIUS = (*CURVE_CUTOFFS, 0.75, 1.25, 1.75, 2.25, 3.75, 4.25, 7.75, 8.25, 11.0, 12.0)
_THOROUGH = (
    (3, 4, 5, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128),
    np.array([[radius, radius] for radius in _EVERY_RADIUS] + [[1.5 * radius + 1, radius] for radius in CURVE_CUTOFFS]),
)
_NO_SCALES = np.zeros((0, 2))


@dataclass(frozen=True)
class GdtFits:
    """For each cutoff, the most CA pairs that were brought within it, and the superposition that does so.

    Attributes
    ----------
    cutoffs, counts, percent
        The cutoffs in Å, and the pairs within each, as a number and as a percentage of `length`.
    transforms : array of shape (cutoffs, 12)
        The `transform` of each `superposition(cutoff)`.
    length : int
        The number of the target's residues, matched or not.
    """

    cutoffs: tuple[float, ...]
    counts: Ints
    transforms: Floats2
    length: int

    @property
    def percent(self) -> Floats:
        return 100 * self.counts / self.length

    def superposition(self, cutoff: float) -> Superposition:
        return Superposition(self.transforms[self.cutoffs.index(cutoff)])

    @property
    def gdt_ts(self) -> float:
        return self._mean(1.0, 2.0, 4.0, 8.0)

    @property
    def gdt_ha(self) -> float:
        return self._mean(0.5, 1.0, 2.0, 4.0)

    def _mean(self, *cutoffs: float) -> float:
        return 25 * sum(int(self.counts[self.cutoffs.index(cutoff)]) for cutoff in cutoffs) / self.length


def search_gdt(model: Floats2, target: Floats2, length: int, cutoffs: tuple[float, ...], depth: Search) -> GdtFits:
    """Search on matched CA atoms. The fits that are tried do not depend on `cutoffs`, so neither does any count."""

    def run(lengths: tuple[int, ...], radii: Floats2) -> tuple[Floats2, Floats]:
        return search(model, target, seed_windows(len(model), lengths), radii, 0.0, np.array(cutoffs), _NO_SCALES)

    transforms, counts = run(*_DEFAULT)
    if depth == "thorough":
        others, more = run(*_THOROUGH)
        transforms, counts = np.where((more > counts)[:, None], others, transforms), np.maximum(counts, more)
    return GdtFits(cutoffs, counts.astype(np.int64), transforms, length)


def gdt_fits(comparison: Comparison, cutoffs: tuple[float, ...] = STANDARD_CUTOFFS) -> GdtFits:
    return comparison.derived(_gdt_fits, cutoffs)


def _gdt_fits(comparison: Comparison, cutoffs: tuple[float, ...]) -> GdtFits:
    if curve := comparison.known(_gdt_fits, CURVE_CUTOFFS):  # The search for the whole curve has found the same fits.
        rows = [CURVE_CUTOFFS.index(cutoff) for cutoff in cutoffs]
        return GdtFits(cutoffs, curve.counts[rows], curve.transforms[rows], curve.length)
    return search_gdt(*comparison.ca_pairs(), len(comparison.target), cutoffs, comparison.options.search)


def best_set(comparison: Comparison) -> tuple[Floats2, Floats2]:
    """Return the model's and the target's CA atoms of the largest set within 4 Å."""
    model, target = comparison.ca_pairs()
    members = gdt_fits(comparison).superposition(TIE_CUTOFF).squared_distances(model, target) <= TIE_CUTOFF**2
    return model[members], target[members]


def final_superposition(comparison: Comparison) -> Superposition:
    """Return the least-squares fit of the best 4 Å set, or of all CA atoms if that set has fewer than three."""
    model, target = comparison.derived(best_set)
    return least_squares(model, target) if len(model) >= 3 else least_squares(*comparison.ca_pairs())


def gdt_ts(comparison: Comparison) -> Score:
    """GDT_TS is the mean percentage of the target's CA atoms that a superposition brings within 1, 2, 4 and 8 Å.

    A missing residue counts as too far. The search is not LGA's, so values differ from CASP's by a residue or two.
    """
    return Score(gdt_fits(comparison).gdt_ts)


def gdt_ha(comparison: Comparison) -> Score:
    """GDT_HA is defined as GDT_TS is, with cutoffs of 0.5, 1, 2 and 4 Å."""
    return Score(gdt_fits(comparison).gdt_ha)


GDT_TS = Measure(
    name="gdt_ts",
    label="GDT_TS",
    meaning="The percentage of residues that a superposition brings within 1, 2, 4 and 8 Å, as a mean of the four.",
    compute=gdt_ts,
    bounds=(0, 100),
    citation="Zemla 2003",
    types=POLYMERS,
)
GDT_HA = Measure(
    name="gdt_ha",
    label="GDT_HA",
    meaning="The percentage of residues that a superposition brings within 0.5, 1, 2 and 4 Å, as a mean.",
    compute=gdt_ha,
    bounds=(0, 100),
    citation="Zemla 2003",
    types=POLYMERS,
)
