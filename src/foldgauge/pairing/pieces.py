"""Join or split a model's chains where the target's chains end elsewhere.

A model may hold two of the target's proteins in one chain, by a linker or a jump in its numbers, or one protein in
several pieces.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..kernels.types import Ints
from ..structure.polymers import Polymers
from ..structure.structure import Chain
from .residues import LEAST_IDENTITY, LEAST_OVERLAP, Pairing, pair_residues, pairing_key
from .stretches import has_gap
from .target import Target

_LEAST_PIECE, _LEAST_CHAIN = 7, 4  # identical residues that show a piece to belong to a chain, or to be all of it
_MOST_OVERLAP = 0.1  # of the shorter of two pieces that are joined
_WHOLE = 0.9  # of a target's chain: so much is no piece of it, but a copy
_JUMP = 30  # residue numbers; programs put 32 or 200 between two proteins
_KEPT_CUTS = 500

_Group = tuple[Chain, Ints]


def recut(
    target: Target, model: Polymers, chains: Sequence[Polymers], pairings: Sequence[Sequence[Pairing | None]]
) -> Polymers | None:
    """The model with other chain ends, or None if its own serve. Split pieces keep their chain's name."""
    if len(chains) == len(pairings) == 1 and not has_jump(chains[0]):
        return None
    matches = [[pairing if pairing and pairing.is_same_molecule else None for pairing in row] for row in pairings]
    joined, groups = _joined(target, chains, matches), list[_Group]()
    proteins = [set(itertools.compress(target.entities(), column)) for column in zip(*matches, strict=True)]
    is_short = sum(map(bool, proteins)) < len(matches) or not all(map(any, matches))
    for column, residues in enumerate(model.chain_residues[: len(chains)]):
        if column not in joined:
            may_hold_several = len(proteins[column]) > 1 or (is_short and proteins[column] and len(matches) > 1)
            may_hold_several = may_hold_several or (proteins[column] and has_jump(chains[column]))
            pieces = np.split(residues, _cuts(target, chains[column])) if may_hold_several else [residues]
            groups += [(model.chains[column], piece) for piece in pieces]
        elif joined[column][0] == column:
            ids = {model.chains[at].author_id for at in joined[column]}
            name = ids.pop() if len(ids) == 1 else "+".join(model.chain_names[at] for at in joined[column])
            groups.append(
                (
                    Chain(name, model.chains[column].type),
                    np.concatenate([model.chain_residues[at] for at in joined[column]]),
                )
            )
    if not joined and len(groups) == len(chains):
        return None
    groups += zip(model.chains[len(chains) :], model.chain_residues[len(chains) :], strict=True)
    arranged = model.take(np.concatenate([residues for _, residues in groups]))
    table = arranged.residues.copy()
    table["chain"] = np.repeat(np.arange(len(groups)), [len(residues) for _, residues in groups])
    return replace(arranged, chains=tuple(chain for chain, _ in groups), residues=table)


def has_jump(chain: Polymers) -> bool:
    """Whether the numbers jump as they do between proteins that were predicted as one chain."""
    return bool(chain.number[-1] - chain.number[0] >= len(chain) + _JUMP and (np.diff(chain.number) > _JUMP).any())


def _joined(
    target: Target, chains: Sequence[Polymers], matches: Sequence[Sequence[Pairing | None]]
) -> dict[int, list[int]]:
    """For each of the model's chains that is a piece of a target's chain, all the pieces in their order."""
    joined: dict[int, list[int]] = {}
    parts = target.chains()
    is_whole = [
        any(
            (pairing := row[column]) and pairing.paired == len(part.whole)
            for part, row in zip(parts, matches, strict=True)
        )
        for column in range(len(chains))
    ]
    for part, row in zip(parts, matches, strict=True):
        pieces = {column: pairing for column, pairing in enumerate(row) if pairing and not is_whole[column]}
        for first in sorted(pieces, key=lambda column: -pieces[column].paired):
            if first not in joined and len(group := _grown(part.whole, chains, first, pieces, joined)) > 1:
                joined |= dict.fromkeys(group, group)
    return joined


def _grown(
    whole: Polymers, chains: Sequence[Polymers], first: int, pieces: dict[int, Pairing], used: dict[int, list[int]]
) -> list[int]:
    """Add to one piece those that continue it: first those with its id, then those that lie as in the target."""
    pieces, rest = dict(pieces), np.flatnonzero(pieces[first].residue_map < 0)
    for column, pairing in pieces.items():
        # The target's chain may hold two copies of a protein, and then both of the model's have found the first.
        has_room = column != first and len(rest) >= _WHOLE * pairing.paired and pairing.residue_map[rest].max() < 0
        again = pair_residues(whole.take(rest), chains[column]) if has_room else None
        if again and again.identical >= _WHOLE * pairing.identical:
            pieces[column] = replace(again, residue_map=np.full(len(whole), -1))
            pieces[column].residue_map[rest] = again.residue_map
    covers = {column: pairing.residue_map >= 0 for column, pairing in pieces.items()}

    def misfit(column: int) -> tuple[bool, float]:
        in_target = whole.ca[covers[column]].mean(axis=0) - whole.ca[covers[first]].mean(axis=0)
        centres = [chains[at].ca[pieces[at].residue_map[covers[at]]].mean(axis=0) for at in (column, first)]
        is_namesake = chains[column].chains[0].author_id == chains[first].chains[0].author_id
        return not is_namesake, abs(float(np.linalg.norm(in_target) - np.linalg.norm(centres[0] - centres[1])))

    def continues(column: int) -> bool:
        shorter = min(pieces[column].paired, pieces[first].paired)
        return bool((covers[column] & covered).sum() <= _MOST_OVERLAP * shorter)

    group, covered = [first], covers[first]
    for column in sorted(filter(continues, pieces.keys() - used.keys()), key=lambda column: (misfit(column), column)):
        if continues(column) and (pieces[column].identical >= _LEAST_PIECE or not misfit(column)[0]):
            group, covered = [*group, column], covered | covers[column]
    return sorted(group, key=lambda column: covers[column].argmax())


def _known_cuts(target: Target) -> dict[bytes, list[int]]:
    return {}


def _cuts(target: Target, chain: Polymers) -> list[int]:
    """The residues of a model's chain at which a further protein of the target begins."""
    known, key = target.derived(_known_cuts), pairing_key(chain)
    if key in known:
        return known[key]
    breaks = np.flatnonzero(has_gap(chain)) + 1
    regions = _regions(target, chain)
    # What lies beyond a break, outside the known proteins, may be a peptide, a design or a further copy.
    cuts = [at for at in breaks.tolist() if regions and not any(start < at < stop for start, stop in regions)]
    for (_, stop), (start, _) in itertools.pairwise(regions):
        if not any(stop <= at <= start for at in cuts):
            cuts = sorted([*cuts, (stop + start) // 2])
    if len(known) < _KEPT_CUTS:
        known[key] = cuts
    return cuts


def _regions(target: Target, chain: Polymers) -> list[tuple[int, int]]:
    """The stretches of a chain that are each one of the target's chains, the best matches first taken."""
    parts, proteins = target.chains(), target.entities()
    regions, free, taken = list[tuple[int, int]](), [(0, len(chain))], list[int]()
    while free:
        start, stop = free.pop()
        stretch, found = chain.take(slice(start, stop)), list[tuple[int, int, Ints]]()
        for protein in sorted(set(proteins)):
            whole = parts[protein].whole
            # A repeat within one protein must not pass for a second copy of it.
            least = _WHOLE * len(whole) if protein in taken else min(LEAST_OVERLAP, LEAST_IDENTITY * len(whole))
            if taken.count(protein) < proteins.count(protein) and (pairing := pair_residues(whole, stretch)):
                is_identical = (pairing.residue_map >= 0) & (stretch.symbols[pairing.residue_map] == whole.symbols)
                if pairing.identical >= max(least, min(_LEAST_PIECE, len(whole)), _LEAST_CHAIN):
                    found.append((pairing.identical, protein, start + pairing.residue_map[is_identical]))
        if found:
            _, protein, residues = max(found, key=lambda match: match[0])
            taken.append(protein)
            regions.append((int(residues.min()), int(residues.max()) + 1))
            free += [
                own for own in ((start, regions[-1][0]), (regions[-1][1], stop)) if own[1] - own[0] >= _LEAST_CHAIN
            ]
    return sorted(regions)
