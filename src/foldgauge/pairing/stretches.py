"""Mend a pairing where the two sequences differ: in redesigned loops, at mutations and at tags."""

import functools
import re

import numpy as np

from ..chemistry.components import LETTERS, UNKNOWN
from ..kernels.residues import LINKED_C3
from ..kernels.types import Floats, Ints, Mask
from ..structure.chains import LINKED_CA
from ..structure.polymers import Polymers

MOSTLY = 0.8  # of a chain: with so many placeholders it has no sequence, though a few residues may be fixed
_LOOSE_END = 3  # residues that may differ at an end and still be paired
_FIRM, _FIRM_END = 6, 4  # identical residues less different ones, in a block of pairs that is no chance match
_PLACEHOLDERS = re.compile(rb"[GAVX]{12,}|G{5,}|A{5,}|V{5,}")
_LETTERS = LETTERS.encode().ljust(256)


def placeholders(chain: Polymers) -> Mask:
    """The residues that stand for no sequence: UNK, and long runs of Gly, Ala or Val, as in a designed backbone."""
    return _placeholders(chain.symbols.astype(np.uint8).tobytes())


@functools.lru_cache(maxsize=256)
def _placeholders(sequence: bytes) -> Mask:
    kinds = np.frombuffer(sequence, np.uint8)
    found: Mask = kinds == UNKNOWN
    for run in _PLACEHOLDERS.finditer(sequence.translate(_LETTERS)):
        found[run.start() : run.end()] = True
    if _are_most(found):  # A fixed residue may cut a run short.
        found |= np.isin(kinds, kinds[found])
    found.flags.writeable = False
    return found


def _are_most(marks: Mask) -> bool:
    return bool(np.count_nonzero(marks) >= MOSTLY * len(marks))


def is_blank(chain: Polymers) -> bool:
    """Whether a chain has no sequence to speak of."""
    return _are_most(placeholders(chain))


def agreement(target: Polymers, model: Polymers, residue_map: Ints) -> Ints:
    """For each target residue, 1 if its partner is identical, -1 if it differs, and otherwise 0.

    A placeholder differs from nothing. It is identical only to its like, and a chain of them not to a mere linker.
    """
    marks, model_marks = placeholders(target), placeholders(model)
    are_alike = _are_most(marks) == _are_most(model_marks)
    is_same, model_marks = target.symbols == model.symbols[residue_map], model_marks[residue_map]
    are_known = ~marks & ~model_marks
    identical = is_same & (are_known | (marks & model_marks & are_alike & (target.symbols != UNKNOWN)))
    return np.where(residue_map >= 0, identical.astype(np.int64) - (~is_same & are_known), 0)


def are_apart(chain: Polymers) -> Mask:
    """For each residue but the last, whether it is not linked to the next."""
    return np.asarray(_squared_steps(chain) > (LINKED_C3 if chain.has_nucleotides else LINKED_CA) ** 2)


def chain_breaks(structure: Polymers) -> bytes:
    """What `are_apart` finds in all the chains. Pairing their residues uses nothing else of the coordinates."""
    return (_squared_steps(structure) > structure.derived_of_layout(_squared_links)).tobytes()


def _squared_steps(structure: Polymers) -> Floats:
    steps = structure.ca[1:] - structure.ca[:-1]
    return np.asarray(np.einsum("ij,ij->i", steps, steps))


def _squared_links(structure: Polymers) -> Floats:
    longest = np.where(structure.kind[1:] > UNKNOWN, LINKED_C3**2, LINKED_CA**2)
    return np.where(structure.chain[1:] == structure.chain[:-1], longest, np.inf)


def has_gap(chain: Polymers) -> Mask:
    """For each residue but the last, whether the numbers jump or the chain breaks after it."""
    return np.asarray((np.abs(np.diff(chain.number)) > 1) | are_apart(chain))


def _gaps_before(chain: Polymers) -> Ints:
    """For each residue, how often the numbers have jumped or the chain has broken before it."""
    return np.append(0, np.cumsum(has_gap(chain)))


def without_chance_matches(target: Polymers, model: Polymers, residue_map: Ints) -> Ints:
    """Unpair the short blocks for which an alignment leaves its register and returns, or jumps to an end."""
    paired = np.flatnonzero(residue_map >= 0)
    blocks = np.split(paired, np.flatnonzero(np.diff(residue_map[paired] - paired)) + 1)
    if len(blocks) < 2:
        return residue_map
    signs, gaps, model_gaps = agreement(target, model, residue_map), _gaps_before(target), _gaps_before(model)

    def broken_chains(before: Ints, after: Ints) -> int:
        i, j = before[-1], after[0]
        return int(gaps[i] != gaps[j]) + int(model_gaps[residue_map[i]] != model_gaps[residue_map[j]])

    kept = list[Ints]()
    for block in blocks:
        for at in reversed(range(len(kept))):
            if residue_map[kept[at][0]] - kept[at][0] == residue_map[block[0]] - block[0]:
                kept = kept[: at + 1] if broken_chains(kept[at], block) < 2 else kept
                break
            if signs[kept[at]].sum() >= _FIRM:
                break
        kept.append(block)
    for end, neighbours in ((0, slice(2)), (-1, slice(-2, None))):
        while len(kept) > 1 and signs[kept[end]].sum() < _FIRM_END and not broken_chains(*kept[neighbours]):
            del kept[end]
    return np.where(np.isin(np.arange(len(target)), np.concatenate(kept)), residue_map, -1)


def without_tags(target: Polymers, model: Polymers, residue_map: Ints) -> Ints:
    """Unpair each end in which most residues differ, and more than a few. Three identical ones in a row end a tag."""
    signs, residue_map = agreement(target, model, residue_map), residue_map.copy()
    for way in (1, -1):
        outer = (signs[::way] > 0).tobytes().partition(b"\1\1\1")[0]
        stop = int(np.append(0, np.cumsum(signs[::way][: len(outer)])).argmin())
        if np.count_nonzero(signs[::way][:stop] < 0) > _LOOSE_END:
            residue_map[::way][:stop] = -1
    return residue_map


def with_mutations(target: Polymers, model: Polymers, residue_map: Ints) -> Ints:
    """Also pair the stretches of equal length between paired neighbours.

    At an end only a few residues or a placeholder are added, so that no tag is paired.
    """
    paired = np.flatnonzero(residue_map >= 0)
    if len(paired) in (0, len(target), len(model)):
        return residue_map
    residue_map, partners = residue_map.copy(), residue_map[paired]
    is_free, gaps = ~np.isin(np.arange(len(model)), partners), (_gaps_before(target), _gaps_before(model))

    def fill(i: int, j: int, steps: Ints) -> None:
        rows, columns = i + steps, j + steps
        spans = zip(gaps, ([i, *rows], [j, *columns]), strict=True)
        # Where both chains lack residues, two stretches can have one length by chance.
        if is_free[columns].all() and not all(np.ptp(before[span]) for before, span in spans):
            residue_map[rows] = np.where(residue_map[rows] < 0, columns, residue_map[rows])

    for at in np.flatnonzero((np.diff(paired) > 1) & (np.diff(paired) == np.diff(partners))):
        is_free[partners[at + 1]] = True
        fill(paired[at], partners[at], np.arange(1, paired[at + 1] - paired[at] + 1))
    for end, way in ((0, -1), (-1, 1)):
        i, j = paired[end], partners[end]
        beyond = placeholders(target)[i::way][1:], placeholders(model)[j::way][1:]
        shorter = min(map(len, beyond))
        count = int(np.logical_and.accumulate(beyond[0][:shorter] | beyond[1][:shorter]).sum())
        count = shorter if len(beyond[0]) == len(beyond[1]) <= count + _LOOSE_END else count
        fill(i, j, way * np.arange(1, count + 1))
    return residue_map


def mended(target: Polymers, model: Polymers, aligned: Ints) -> Ints:
    """An alignment without chance matches and tags, and with its mutations."""
    firm = without_tags(target, model, without_chance_matches(target, model, aligned))
    found = [with_mutations(target, model, firm)]
    # A placeholder gives an alignment no hold, so its neighbours place it wherever that pairs more residues.
    if (is_loose := placeholders(target) | placeholders(model)[firm]).any():
        found.append(with_mutations(target, model, np.where(is_loose, -1, firm)))
    return max(found, key=lambda residue_map: np.count_nonzero(residue_map >= 0))
