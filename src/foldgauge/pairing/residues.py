"""Pair the residues of two chains of one protein or nucleic acid, by number or by sequence."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import InputError
from ..kernels.sequence import MISSING, align_sequences, count_pairs, match_numbers
from ..kernels.types import Ints
from ..structure.polymers import Polymers
from .stretches import MOSTLY, agreement, are_apart, is_blank, mended, placeholders, with_mutations, without_tags

LEAST_IDENTITY = 0.8  # among the paired residues; below it, two chains are different molecules
LEAST_OVERLAP = 20  # identical residues in an alignment, or half of the shorter chain if that is less
MAX_ALIGNMENT_CELLS = 200_000_000
_LEAST_BY_NUMBER, _LEAST_EXCESS = 4, 7  # identical residues; for an alignment, less the different ones
_LEAST_NUCLEOTIDES, _BEYOND_CHANCE = 8, 2
_REPEAT_MARGIN = 1.1
_ACROSS_BREAK = 30  # for pairing across a break as if there were none, in a chain with few breaks
_LONGEST_GAP = 300  # a longer jump in the numbering is taken for a new series, not for missing residues
_GAP_AT_BREAK, _GAP_IN_CHAIN = 20, 48  # against 16 for an identical pair, so one chance match never pays for a gap


@dataclass(frozen=True)
class Pairing:
    residue_map: Ints
    """For each target residue the model's, or -1."""
    paired: int
    identical: int
    different: int
    """Pairs of two known residues that differ. A placeholder is not a known one."""
    basis: Literal["number", "sequence", "order"]
    is_same_molecule: bool = True
    """False if the chains were paired although their sequences do not show them to be one molecule."""

    @property
    def is_mostly_identical(self) -> bool:
        return self.identical > 0 and self.identical >= LEAST_IDENTITY * (self.identical + self.different)


def pair_residues(target: Polymers, model: Polymers, *, by_sequence: bool = False) -> Pairing | None:
    """Pair by number, unless an alignment pairs more identical residues. None if the chains are different molecules."""
    if not are_of_one_type(target, model):
        return None
    residue_map, shorter = by_number(target, model), min(len(target), len(model))
    numbered = Pairing(residue_map, *count_pairs(target.symbols, model.symbols, residue_map, UNKNOWN), "number")
    if numbered.identical == shorter and not by_sequence:
        return numbered
    if _is_renumbered(target, model):
        return counted(target, model, np.arange(len(target)), "sequence")
    numbered = counted(target, model, residue_map, "number")
    aligned = counted(target, model, _by_sequence(target, model), "sequence")
    numbers_fit = numbered.is_mostly_identical and numbered.identical >= min(_LEAST_BY_NUMBER, shorter)
    if _is_convincing(aligned, target, model):
        aligned = counted(target, model, mended(target, model, aligned.residue_map), "sequence")
        # Moving to another copy of a tandem repeat must gain more than the odd residue that one copy lacks.
        kept = np.count_nonzero((aligned.residue_map == numbered.residue_map) & (numbered.residue_map >= 0))
        margin = _REPEAT_MARGIN if not numbered.different and 2 * kept < numbered.paired else 1
        if by_sequence or not numbers_fit or aligned.identical > margin * numbered.identical:
            return aligned
    if not numbers_fit or by_sequence:
        return None
    return counted(target, model, with_mutations(target, model, without_tags(target, model, residue_map)), "number")


def are_of_one_type(target: Polymers, model: Polymers) -> bool:
    """Whether two chains are both protein, RNA or DNA. A strand with both kinds of sugar is like either."""
    if not (target.has_nucleotides or model.has_nucleotides):
        return True
    return not target.types.isdisjoint(model.types)


def _is_renumbered(target: Polymers, model: Polymers) -> bool:
    """Whether two chains have one sequence, and numbers that differ by a constant."""
    if len(target) != len(model) or len(target) < LEAST_OVERLAP or is_blank(target):
        return False
    return bool((target.symbols == model.symbols).all() and not np.ptp(target.number - model.number))


def pairing_key(chain: Polymers) -> bytes:
    """All that `pair_residues` sees of a chain."""
    return b"".join(column.tobytes() for column in (chain.kind, chain.number, chain.insertion, are_apart(chain)))


def are_copies(a: Polymers, b: Polymers) -> bool:
    """Whether two chains have one sequence, though not the same residues need be resolved."""
    pairing = pair_residues(a, b)
    return bool(pairing and not pairing.different and 2 * pairing.identical >= min(len(a), len(b)))


def _is_convincing(aligned: Pairing, target: Polymers, model: Polymers) -> bool:
    """Any two sequences share a few residues somewhere, and different proteins can share a tag."""
    known = min(int((~placeholders(chain)).sum()) or len(chain) for chain in (target, model))
    if is_blank(target) and is_blank(model) and min(len(target), len(model)) < MOSTLY * max(len(target), len(model)):
        return False
    if not aligned.is_mostly_identical or aligned.identical < min(LEAST_OVERLAP, known / 2):
        return False
    # Residues that both chains have to spare on the same side of the middle pair.
    residue_map = with_mutations(target, model, aligned.residue_map)
    paired = np.flatnonzero(residue_map >= 0)
    half = len(paired) // 2
    before = paired[half] - half, residue_map[paired[half]] - half
    after = len(target) - len(paired) - before[0], len(model) - len(paired) - before[1]
    least = max(min(len(target), len(model), _LEAST_EXCESS), _LEAST_BY_NUMBER)
    if target.has_nucleotides:  # With four letters, a short strand is found somewhere in any long one.
        shorter, longer = sorted((len(target), len(model)))
        least = max(min(shorter, _LEAST_NUCLEOTIDES), math.ceil(math.log(longer - shorter + 1, 4)) + _BEYOND_CHANCE)
    return bool(aligned.identical - aligned.different >= least and min(before) + min(after) <= aligned.paired)


def counted(
    target: Polymers, model: Polymers, residue_map: Ints, basis: Literal["number", "sequence", "order"]
) -> Pairing:
    signs = agreement(target, model, residue_map)
    return Pairing(residue_map, int((residue_map >= 0).sum()), int((signs > 0).sum()), int((signs < 0).sum()), basis)


def by_number(target: Polymers, model: Polymers, shift: int = 0) -> Ints:
    """For each target residue the model's with its insertion code, and with its number plus `shift`."""
    numbers = target.number + shift if shift else target.number
    return match_numbers(numbers, target.insertion.view(np.uint8), model.number, model.insertion.view(np.uint8))


def _by_sequence(target: Polymers, model: Polymers) -> Ints:
    a, gap_in_a, cut_a, places_a = _with_missing(target, model)
    b, gap_in_b, cut_b, places_b = _with_missing(model, target)
    if len(a) * len(b) > MAX_ALIGNMENT_CELLS:
        raise InputError(
            f"{model.name}: chains of {len(target):,} and {len(model):,} residues are too long to align "
            f"(their product may be {MAX_ALIGNMENT_CELLS:,}); number the model as the target is numbered"
        )
    residue_at = np.full(len(b) + 1, -1)
    residue_at[places_b] = np.arange(len(model))
    return residue_at[align_sequences(a, b, gap_in_a, gap_in_b, cut_a, cut_b, UNKNOWN)[places_a]]


def _with_missing(chain: Polymers, other: Polymers) -> tuple[Ints, Ints, Ints, Ints]:
    """The sequence with its numbering gaps filled, the costs of a gap and of no gap, and the residues' places."""
    steps, apart = np.diff(chain.number), are_apart(chain)
    broken = (steps != 1) | apart
    steps = np.where((steps > 1) & (steps <= _LONGEST_GAP), steps, 1)
    if steps.sum() > 2 * len(chain) + 4 * _LONGEST_GAP:
        steps[:] = 1
    places = np.concatenate([[0], np.cumsum(steps)])
    sequence, costs = np.full(places[-1] + 1, MISSING), np.full(places[-1] + 2, _GAP_AT_BREAK)
    # A run that the other chain has too may well be real, and then helps to place the gaps.
    is_unknown = placeholders(chain) & ~np.isin(chain.symbols, other.symbols[placeholders(other)])
    sequence[places] = np.where(is_unknown, UNKNOWN, chain.symbols)
    costs[places[1:][~broken]] = _GAP_IN_CHAIN
    cuts = np.zeros_like(sequence)
    cuts[places[1:][apart & (steps == 1)]] = _ACROSS_BREAK * (apart.sum() < 0.1 * len(chain))
    return sequence, costs, cuts, places
