"""Choose the target's chains that a model is scored on, and give each one of the model's."""

from collections.abc import Sequence

import numpy as np

from ..kernels.types import Floats2, Ints, Ints2
from ..structure.superposition import least_squares
from .counterparts import REFUSED, Counterparts
from .geometry import choice_terms, contributions, exhaustive_mapping, heuristic_mapping, interface_sizes, mapping_terms

_CLOSE = 3.0  # Å


def choose_chains(found: Counterparts) -> list[int]:
    """The chains that the model has a counterpart for; among more copies than it has, the closest.

    If the target has a composition, that is kept to, with chains that the model lacks.
    """
    target, (scores, rows, has_choice) = found.target, found.shared(_candidates)
    proteins, wanted = np.array(target.entities()), target.composition
    if has_choice:
        terms = choice_terms(target, found.model, residue_maps(found), scores)
        mapping = heuristic_mapping(terms, terms.single)
        for protein in sorted(set(wanted or ())):
            while len(copies := np.flatnonzero((proteins == protein) & (mapping >= 0))) > (wanted or ()).count(protein):
                mapping[copies[contributions(terms, mapping)[copies].argmin()]] = -1
        rows = np.flatnonzero(mapping >= 0)
    chosen: list[int] = rows.tolist()
    for protein in sorted(set(wanted or ())) if chosen else ():
        # A copy that the model lacks is the one that touches the others most.
        while sum(proteins[chosen] == protein) < (wanted or ()).count(protein):
            free = np.setdiff1d(np.flatnonzero(proteins == protein), chosen)
            chosen.append(int(free[interface_sizes(target)[free][:, chosen].sum(axis=1).argmax()]))
    return sorted(chosen)


def _candidates(found: Counterparts) -> tuple[Floats2, Ints, bool]:
    """The scores within the composition, the chains that have a counterpart, and whether those are too many."""
    scores, proteins, wanted = found.scores.copy(), np.array(found.target.entities()), found.target.composition
    if wanted is not None:
        scores[~np.isin(proteins, wanted)] = REFUSED
    allowed = scores >= 0
    rows = np.flatnonzero(allowed.any(axis=1))
    candidates = allowed[rows].astype(np.float32)
    rivals = (candidates @ candidates.T > 0).sum(axis=1)
    has_surplus = wanted is not None and any((proteins[rows] == each).sum() > wanted.count(each) for each in wanted)
    return scores, rows, has_surplus or bool((rivals > candidates.sum(axis=1)).any())


def map_chains(found: Counterparts) -> Ints:
    """For each of the target's chains the model's, or -1. Sequence comes first, and geometry decides among copies."""
    if (mapping := found.shared(_only_mapping)) is not None:
        return mapping
    if len(found.scores) == 1:
        best = np.flatnonzero(found.scores[0] == found.scores.max())
        return best[[np.argmax([_closeness(found, column) for column in best.tolist()])]]
    terms = mapping_terms(found.target, found.model, residue_maps(found), found.scores)
    return exhaustive_mapping(terms, heuristic_mapping(terms, found.scores))


def _only_mapping(found: Counterparts) -> Ints | None:
    """The mapping, if no chain has more than one counterpart."""
    if found.scores.size == 1:
        return np.array([0 if found.scores[0, 0] >= 0 else -1])
    allowed = found.scores >= 0
    if max(allowed.sum(axis=0).max(), allowed.sum(axis=1).max()) > 1:
        return None
    return np.where(allowed.any(axis=1), allowed.argmax(axis=1), -1)


def residue_map_of(found: Counterparts, columns: Sequence[int]) -> Ints:
    """For each scored residue of the target the model's, if `columns` has the model's chain for each of its chains."""
    residue_map = np.concatenate([_in_chain(found, row, column) for row, column in enumerate(columns)])
    residue_map.setflags(write=False)
    return residue_map


def _in_chain(found: Counterparts, row: int, column: int) -> Ints:
    """For each scored residue of a target's chain the model's residue, if this chain of the model stands for it."""
    kept = found.target.chains()[row].kept
    if column < 0 or (pairing := found.pairings[row][column]) is None:
        return np.full(len(kept), -1)
    in_chain = pairing.residue_map[kept]
    return np.where(in_chain >= 0, in_chain + found.model.chain_residues[column][0], -1) if column else in_chain


def residue_maps(found: Counterparts) -> Ints2:
    """For each of the model's chains, its residues if it stood for every chain of the target that it can."""
    return found.shared(_residue_maps)


def _residue_maps(found: Counterparts) -> Ints2:
    rows, columns = found.scores.shape
    return np.array([residue_map_of(found, [column] * rows) for column in range(columns)])


def _closeness(found: Counterparts, column: int) -> float:
    """A soft count of a single chain's residues that one plain fit brings close."""
    residue_map = residue_maps(found)[column]
    model, target = found.model.ca[residue_map[residue_map >= 0]], found.target.unit.ca[residue_map >= 0]
    return float((1 / (1 + least_squares(model, target).squared_distances(model, target) / _CLOSE**2)).sum())
