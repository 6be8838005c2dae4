"""FlexE, CoDM and ContS, which compare the distances between CA atoms and need no superposition.

Each takes a complex as a whole. Residues of different chains are never neighbours in the sequence.
"""

import math

import numpy as np

from ..errors import UndefinedError
from ..kernels.atoms import gather
from ..kernels.contacts import gather_rows
from ..kernels.distances import BONDED_REACH, spring_energy, weighted_covariances
from ..kernels.types import Float32s, Float32s2, Floats, Floats2, Ints2
from ..pairing.comparison import Comparison
from ..pairing.contacts import close_residues, padded_positions
from ..pairing.positions import sequence_positions
from ..pairing.target import Target
from .measure import Measure, Score

CONTACT_CUTOFF = 8.44  # Å, inferred from CASP's tables
CONTACT_TOLERANCE = 0.2  # of a contact's length; an error of this size halves its credit
_LEAST_VARIANCE = 1e-8  # Å²; less is rounding


def _common_atoms(comparison: Comparison) -> tuple[Float32s2, Float32s2, Float32s, int]:
    """The target's and the model's matched CA atoms, their positions in that list, and their number."""
    unit, matched = comparison.target.unit, comparison.matched
    target, model = (gather_rows(xyz, unit.ca_atoms[matched]) for xyz in (unit.coordinates, comparison.coordinates))
    positions = np.arange(len(matched)) + BONDED_REACH * unit.chain[matched]
    return target, model, padded_positions(positions, target), len(matched)


def flexe(comparison: Comparison) -> Score:
    """FlexE is the energy of the model in an elastic network on the target's CA atoms, in kcal/mol for each residue.

    The network has the matched residues alone, so missing residues cost nothing.
    """
    if (count := len(comparison.matched)) < 2:
        raise UndefinedError("fewer than two residues are matched")
    cutoff = max(8.0, 2.9 * math.log(count) - 2.9)
    return Score(0.2 * spring_energy(*comparison.derived(_common_atoms), cutoff) / count)


def codm(comparison: Comparison) -> Score:
    """CoDM is the correlation of the two matrices of CA distances, in which short distances weigh most.

    It is multiplied by the square of the share of the target's residues that the model has.
    """
    if (count := len(comparison.matched)) < 4:
        raise UndefinedError("fewer than four residues are matched")
    *variances, covariance = weighted_covariances(*comparison.derived(_common_atoms))
    if not min(variances) > _LEAST_VARIANCE:
        raise UndefinedError("the distances between CA atoms do not vary")
    correlation = max(-1.0, min(covariance / math.sqrt(math.prod(variances)), 1.0))
    return Score(correlation * (count / len(comparison.target)) ** 2)


def _lengths(coordinates: Floats2, pairs: Ints2) -> Floats:
    vectors = gather(coordinates, pairs[0]) - gather(coordinates, pairs[1])
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def _contacts(target: Target) -> tuple[Ints2, Floats]:
    """The target's contacts as two rows of CA atoms, and their lengths."""
    unit = target.unit
    # The search runs in single precision, so it reaches a little further.
    residues = np.stack(np.divmod(close_residues(unit.ca, np.arange(len(unit)), CONTACT_CUTOFF + 0.01), len(unit)))
    earlier, later = sequence_positions(unit.chain, unit.number, 1)[residues]
    lengths = _lengths(unit.ca, residues)
    kept = (later - earlier >= 2) & (lengths <= CONTACT_CUTOFF) & (lengths > 0)
    return unit.ca_atoms[residues.compress(kept, axis=1)], lengths[kept]


def conts(comparison: Comparison) -> Score:
    """ContS is the mean credit, from 0 to 100, for the lengths of the target's CA contacts within 8.44 Å.

    Neighbours in the sequence are left out, and a contact of a missing residue earns nothing.
    """
    pairs, lengths = comparison.target.derived(_contacts)
    if not len(lengths):
        raise UndefinedError(f"the target has no contact between CA atoms within {CONTACT_CUTOFF} Å")
    errors = (_lengths(comparison.coordinates, pairs) / lengths - 1) / CONTACT_TOLERANCE
    return Score(float(100 * np.exp2(-np.square(errors[~np.isnan(errors)])).sum() / len(lengths)))


FLEXE = Measure(
    name="flexe",
    label="FlexE",
    meaning="The elastic energy that it takes to deform the target into the model, in kcal/mol a residue.",
    compute=flexe,
    bounds=(0, None),
    higher_is_better=False,
    citation="Perez et al. 2012",
)
CODM = Measure(
    name="codm",
    label="CoDM",
    meaning="The correlation of the model's CA distances with the target's, in which short ones weigh most.",
    compute=codm,
    bounds=(-1, 1),
    citation="Tai et al. 2014",
)
CONTS = Measure(
    name="conts",
    label="ContS",
    meaning="How well the model keeps the lengths of the target's CA contacts.",
    compute=conts,
    bounds=(0, 100),
    citation="Cong et al. 2011",
)
