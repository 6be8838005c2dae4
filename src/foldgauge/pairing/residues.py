"""Pair the residues of two chains, by number or by sequence."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..kernels.jit import Ints
from ..kernels.sequence import PLACEHOLDER, align_sequences, count_pairs, match_numbers
from ..structure.assemble import LINKED_CA
from ..structure.residues import UNKNOWN
from ..structure.structure import Structure

LEAST_IDENTITY = 0.8  # among the paired residues; below it, two chains are different proteins
LEAST_OVERLAP = 20  # identical residues in an alignment, or half of the shorter chain if that is less
MAX_ALIGNMENT_CELLS = 200_000_000
_LONGEST_GAP = 300  # a longer jump in the numbering is taken for a new series, not for missing residues
_GAP_AT_BREAK, _GAP_IN_CHAIN = 20, 48  # against 16 for an identical pair, so one chance match never pays for a gap


@dataclass(frozen=True)
class Pairing:
    partners: Ints
    """For each target residue the model's, or -1."""
    paired: int
    identical: int
    different: int
    """Pairs of two known amino acids that differ."""
    by_sequence: bool

    @property
    def is_same_protein(self) -> bool:
        return self.identical > 0 and self.identical >= LEAST_IDENTITY * (self.identical + self.different)


def pair_residues(target: Structure, model: Structure) -> Pairing | None:
    """By number, unless an alignment pairs more identical residues. None if the chains are different proteins."""
    numbered = _counted(target, model, _by_number(target, model), by_sequence=False)
    shorter = min(len(target), len(model))
    if numbered.identical == shorter:
        return numbered
    aligned = _counted(target, model, _by_sequence(target, model), by_sequence=True)
    # The ends of any two sequences overlap by a few residues, and a His tag is no evidence either.
    convincing = aligned.is_same_protein and aligned.identical >= min(LEAST_OVERLAP, shorter / 2)
    if numbered.is_same_protein and not (convincing and aligned.identical > numbered.identical):
        return numbered
    return aligned if convincing else None


def _counted(target: Structure, model: Structure, partners: Ints, *, by_sequence: bool) -> Pairing:
    return Pairing(partners, *count_pairs(target.kind, model.kind, partners, UNKNOWN), by_sequence)


def _by_number(target: Structure, model: Structure) -> Ints:
    return match_numbers(target.number, target.insertion.view(np.uint8), model.number, model.insertion.view(np.uint8))


def _by_sequence(target: Structure, model: Structure) -> Ints:
    (a, gap_in_a, places_a), (b, gap_in_b, places_b) = _with_placeholders(target), _with_placeholders(model)
    if len(a) * len(b) > MAX_ALIGNMENT_CELLS:
        raise InputError(
            f"{model.name}: chains of {len(target):,} and {len(model):,} residues are too long to align "
            f"(their product may be {MAX_ALIGNMENT_CELLS:,}); number the model as the target is numbered"
        )
    residue_at = np.full(len(b) + 1, -1)
    residue_at[places_b] = np.arange(len(model))
    return residue_at[align_sequences(a, b, gap_in_a, gap_in_b, UNKNOWN)[places_a]]


def _with_placeholders(chain: Structure) -> tuple[Ints, Ints, Ints]:
    """The sequence with its numbering gaps filled, the cost of a gap before each position, and the residues' places."""
    steps = np.diff(chain.number)
    broken = (steps != 1) | (np.square(np.diff(chain.ca, axis=0)).sum(axis=1) > LINKED_CA**2)
    steps = np.where((steps > 1) & (steps <= _LONGEST_GAP), steps, 1)
    if steps.sum() > 2 * len(chain) + 4 * _LONGEST_GAP:
        steps[:] = 1
    places = np.concatenate([[0], np.cumsum(steps)])
    sequence, costs = np.full(places[-1] + 1, PLACEHOLDER), np.full(places[-1] + 2, _GAP_AT_BREAK)
    sequence[places] = chain.kind
    costs[places[1:][~broken]] = _GAP_IN_CHAIN
    return sequence, costs, places
