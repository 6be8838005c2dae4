"""An approximation of RPF's DP score (Huang et al. 2014), inferred from the values that CASP published."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..chemistry.components import ELEMENTS
from ..errors import UndefinedError
from ..kernels.contacts import count_contacts, gather_rows
from ..kernels.types import Float32s, Float32s2, Ints, Mask
from ..pairing.comparison import Comparison
from ..pairing.contacts import COLLAPSED, padded_positions
from ..pairing.positions import sequence_positions
from ..pairing.target import Target
from .measure import Measure, Score

CUTOFF = 9.0  # Å
CHAIN_REACH = 2  # residues: the baseline's contacts are all pairs this close in the sequence
BASELINE_FACTOR = 0.96  # fitted to CASP's tables


@dataclass(frozen=True)
class _Reference:
    atoms: Ints
    rows: Float32s2
    positions: Float32s
    """This is each atom's place in the sequence. A gap is kept up to the width that puts two residues out of reach."""

    def contacts(self, rows: Float32s2, reach: float = math.inf) -> tuple[int, int]:
        """How many contacts `rows` has between residues up to `reach` apart, and how many of them the target has."""
        count, shared = count_contacts(rows, self.rows, self.positions, CUTOFF, reach)
        if count < 0:
            raise UndefinedError(COLLAPSED)
        return count, shared

    @functools.cached_property
    def count(self) -> int:
        return self.contacts(self.rows)[0]

    def f_measure(self, predicted: float, shared: int) -> float:
        return 5 * shared / (4 * self.count + predicted)

    def baseline(self, is_absent: Mask) -> float:
        """The F-measure of a chain without a fold that has the same atoms as a model."""
        sizes = np.bincount(self.positions.astype(np.int64), ~is_absent)
        local_pairs = sum(float(sizes[step:] @ sizes[:-step]) for step in range(1, CHAIN_REACH + 1))
        shared, _ = self.contacts(np.where(is_absent, np.nan, self.rows), float(CHAIN_REACH))
        return BASELINE_FACTOR * self.f_measure(local_pairs, shared)

    @functools.cached_property
    def baseline_if_complete(self) -> float:
        return self.baseline(np.isnan(self.rows[0]))


def _reference(target: Target) -> _Reference:
    unit = target.unit
    atoms = unit.slots[np.isin(ELEMENTS, ["C", "N"])[unit.kind] & ~np.isnan(unit.xyz[..., 0])]
    rows, positions = gather_rows(unit.coordinates, atoms), sequence_positions(unit.chain, unit.number, CHAIN_REACH)
    return _Reference(atoms, rows, padded_positions(positions[unit.atom_residues[atoms]], rows))


def rpf(comparison: Comparison) -> Score:
    """RPF is the F-measure (recall weighted 4 to 1) of carbon and nitrogen contacts within 9 Å, above a random chain's.

    1 is perfect, 0 is no better than a chain without a fold, and less is possible. The original program and its
    random chain are not public, so the baseline is a stand-in and the score an approximation.
    """
    reference = comparison.target.derived(_reference)
    if not reference.count:
        raise UndefinedError(f"the target has no two residues within {CUTOFF:.0f} Å")
    rows = gather_rows(comparison.coordinates, reference.atoms)
    achieved, is_absent = reference.f_measure(*reference.contacts(rows)), np.isnan(rows[0])
    baseline = (
        reference.baseline(is_absent) if is_absent[: len(reference.atoms)].any() else reference.baseline_if_complete
    )
    return Score((achieved - baseline) / (1 - baseline))


RPF = Measure(
    name="rpf",
    label="RPF",
    meaning="How much better the contacts within 9 Å match the target's than a random chain's do.",
    compute=rpf,
    bounds=(None, 1),
    decimals=3,
    citation="Huang et al. 2014",
)
