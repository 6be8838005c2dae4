"""An approximation of RPF's DP score (Huang et al. 2014), inferred from the values that CASP published."""

import math
from dataclasses import dataclass

import numpy as np

from ..chemistry.components import ELEMENTS
from ..errors import UndefinedError
from ..kernels.contacts import count_within, gather_rows
from ..kernels.types import Float32s, Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import Contacts, contacts, padded_positions
from ..pairing.positions import sequence_positions
from ..pairing.target import Target
from .measure import Measure, Score

CUTOFF = 9.0  # Å
CHAIN_REACH = 2  # residues: the baseline's contacts are all pairs this close in the sequence
BASELINE_FACTOR = 0.96  # fitted to CASP's tables


@dataclass(frozen=True)
class _Reference:
    atoms: Ints
    positions: Float32s
    """This is each atom's place in the sequence. A gap is kept up to the width that puts two residues out of reach."""
    contacts: Contacts
    local_contacts: Contacts
    count: int


def _reference(target: Target) -> _Reference:
    unit = target.unit
    atoms = unit.slots[np.isin(ELEMENTS, ["C", "N"])[unit.kind] & ~np.isnan(unit.xyz[..., 0])]
    rows = gather_rows(unit.coordinates, atoms)
    positions = padded_positions(
        sequence_positions(unit.chain, unit.number, CHAIN_REACH)[unit.atom_residues[atoms]], rows
    )
    close, local = contacts(rows, CUTOFF, positions), contacts(rows, CUTOFF, positions, most=CHAIN_REACH)
    return _Reference(atoms, positions, close, local, count_within(rows, *close, math.inf))


def rpf(comparison: Comparison) -> Score:
    """RPF is the F-measure (recall weighted 4 to 1) of carbon and nitrogen contacts within 9 Å, above a random chain's.

    1 is perfect, 0 is no better than a chain without a fold, and less is possible. The original program and its
    random chain are not public, so the baseline is a stand-in and the score an approximation.
    """
    reference = comparison.target.derived(_reference)
    if not reference.count:
        raise UndefinedError(f"the target has no two residues within {CUTOFF:.0f} Å")
    rows = gather_rows(comparison.coordinates, reference.atoms)

    def f_measure(shared: int, predicted: float) -> float:
        return 5 * shared / (4 * reference.count + predicted)

    predicted = count_within(rows, *contacts(rows, CUTOFF, reference.positions), math.inf)
    achieved = f_measure(count_within(rows, *reference.contacts, CUTOFF), predicted)
    sizes = np.bincount(reference.positions.astype(np.int64), ~np.isnan(rows[0]))
    local_pairs = sum(float(sizes[step:] @ sizes[:-step]) for step in range(1, CHAIN_REACH + 1))
    baseline = BASELINE_FACTOR * f_measure(count_within(rows, *reference.local_contacts, math.inf), local_pairs)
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
