"""Choose among a model's copies of the target's chains by the distances that each choice keeps."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import InputError
from ..kernels.mapping import best_mapping, distance_terms, grow_mapping, improve_mapping, mapping_value
from ..kernels.types import Float32s3, Floats, Floats2, Ints, Ints2
from ..structure.polymers import Polymers
from .contacts import close_residues
from .target import Target

RADIUS, NUCLEIC_RADIUS = 15.0, 30.0  # Å, as in lDDT and in OpenStructure's mapping of nucleic acids
MAX_TERMS = 150_000_000  # four bytes each; reached at about 250 copies
STEPS = 500_000  # of the exhaustive search; seven copies need at most half of them
_REACH, _NUCLEIC_REACH = 4.0, 7.5  # Å from a CA or C3' atom; the C3' atoms of a base pair are up to 15 Å apart
_TOUCHING, _EXACTNESS = 0.05, 32
_FAR_CHAINS, _FAR_RESIDUES = 10, 4
_WORK = 100_000_000  # roughly the inner steps that each stage may take


class Terms(NamedTuple):
    """See `kernels.mapping`."""

    single: Floats2
    edges: Ints2
    double: Float32s3


@dataclass(frozen=True)
class _Distances:
    """The target's distances, edge by edge, as `distance_terms` takes them."""

    chains: Ints2
    bounds: Ints
    pairs: Ints2
    distances: Floats
    weights: Floats
    """Each edge's share of all the distances, before any were left out to save time."""


def _distances(target: Target) -> tuple[_Distances, _Distances]:
    """Those within chains and those between chains."""
    unit, count = target.unit, len(target.unit.chain_names)
    radius = NUCLEIC_RADIUS if unit.has_nucleotides else RADIUS
    close = np.divmod(close_residues(unit.ca, np.arange(len(unit)), radius), len(unit))
    pairs = np.concatenate([np.column_stack(close), _far_pairs(unit)])
    codes = unit.chain[pairs] @ [count, 1]
    order = np.argsort(codes, kind="stable")
    groups = np.split(pairs[order], np.flatnonzero(np.diff(codes[order])) + 1)
    most = max(_FAR_RESIDUES**2, _WORK // (len(groups) * count**2))

    def gathered(within: bool) -> _Distances:
        own = [group for group in groups if (unit.chain[group[0, 0]] == unit.chain[group[0, 1]]) == within]
        sampled = [group[_spread(len(group), most)] for group in own]
        kept, bounds = np.concatenate([pairs[:0], *sampled]), np.cumsum([0, *map(len, sampled)])
        lengths = np.linalg.norm(unit.ca[kept[:, 0]] - unit.ca[kept[:, 1]], axis=1)
        return _Distances(unit.chain[kept[bounds[:-1]]], bounds, kept, lengths, np.array([*map(len, own)]) / len(pairs))

    return gathered(True), gathered(False)


def _spread(length: int, most: int) -> Ints:
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)


def _far_pairs(unit: Polymers) -> Ints2:
    """A few residue pairs from each chain to near and far chains, so that chains which do not touch find a place."""
    members, ca = unit.chain_residues, unit.ca
    centres = np.array([ca[own].mean(axis=0) for own in members])
    ranks = np.geomspace(1, max(len(members) - 1, 1), _FAR_CHAINS).round().astype(int) % len(members)
    nearest = np.argsort(np.linalg.norm(centres - centres[:, None], axis=2).round(2), axis=1, kind="stable")[:, ranks]
    linked = sorted({(min(i, j), max(i, j)) for i, row in enumerate(nearest.tolist()) for j in row})
    few = [own[_spread(len(own), _FAR_RESIDUES)].tolist() for own in members]
    return np.array([pair for i, j in linked for pair in itertools.product(few[i], few[j])])


def _terms(
    target: Target, model: Polymers, residue_map: Ints2, scores: Floats2, single: Floats, double: Floats
) -> Terms:
    """The share of each chain's and each edge's distances that two model chains keep, times these weights."""
    within, between = target.derived(_distances)
    if len(between.chains) * len(residue_map) ** 2 > MAX_TERMS:
        raise InputError(f"{model.name}: too many chains to map; choose fewer, or give the whole mapping by hand")

    lddt_radius = NUCLEIC_RADIUS if target.unit.has_nucleotides else 0.0

    def kept(own: _Distances, weights: Floats) -> Float32s3:
        tested = own.chains, own.bounds, own.pairs, own.distances
        terms = distance_terms(model.ca, residue_map, scores, *tested, lddt_radius)
        terms *= weights.astype(np.float32)[:, None, None]
        return terms

    alone, edges = scores.copy(), np.full((len(scores), len(scores)), -1)
    alone[within.chains[:, 0]] += kept(within, single).diagonal(axis1=1, axis2=2)
    first, second = between.chains.T
    edges[first, second] = edges[second, first] = np.arange(len(first))
    return Terms(alone, edges, kept(between, double))


def mapping_terms(target: Target, model: Polymers, residue_map: Ints2, scores: Floats2) -> Terms:
    """The share of the target's CA distances that a mapping keeps, at most 1, added to the `scores` of its sequences.

    `residue_map[a]` are the model's residues if its chain a stood for every chain of the target that it can.
    """
    within, between = target.derived(_distances)
    return _terms(target, model, residue_map, scores, within.weights, between.weights)


def choice_terms(target: Target, model: Polymers, residue_map: Ints2, scores: Floats2) -> Terms:
    """As `mapping_terms`, for choosing among more copies than the model has.

    Every interface weighs the same, so that a small one that the model has beats a large one that it misses. Chains
    that touch go before chains that do not, unless the model has those almost exactly. Otherwise an undocked model
    would be scored on chains without an interface. Of equally close copies the more complete counts.
    """
    (within, between), count = target.derived(_distances), len(residue_map)
    completeness = within.weights / within.weights.max(initial=1e-9)
    single, edges, double = _terms(target, model, residue_map, scores, completeness, np.ones(len(between.chains)))
    sizes = interface_sizes(target)[tuple(between.chains.T)]
    double[sizes == 0] **= _EXACTNESS
    double[sizes > 0] += (_TOUCHING * (1 + sizes[sizes > 0] / sizes.max(initial=1)))[:, None, None]
    lengths = np.bincount(target.unit.chain)[:, None] / len(target)
    with np.errstate(invalid="ignore"):
        geometry = np.where(scores < 0, 0, single - scores) + 1e-4 * lengths
    return Terms(scores + geometry / count**2, edges, double / np.float32(count**2))


def interface_sizes(target: Target) -> Floats2:
    """For each two chains, how many pairs of their CA or C3' atoms are close enough for the residues to touch."""
    return target.derived(_interface_sizes)


def _interface_sizes(target: Target) -> Floats2:
    unit, sizes = target.unit, np.zeros((len(target.unit.chain_names),) * 2)
    reach = np.where(unit.kind > UNKNOWN, _NUCLEIC_REACH, _REACH)
    pairs = np.array(np.divmod(close_residues(unit.ca, unit.chain, 2 * reach.max()), len(unit)))
    np.add.at(
        sizes, tuple(unit.chain[pairs]), np.linalg.norm(np.subtract(*unit.ca[pairs]), axis=1) < reach[pairs].sum(axis=0)
    )
    return sizes + sizes.T


def contributions(terms: Terms, mapping: Ints) -> Floats:
    """How much less a mapping would earn without each of the target's chains."""
    without = (np.where(np.arange(len(mapping)) == row, -1, mapping) for row in range(len(mapping)))
    return np.array([mapping_value(*terms, mapping) - mapping_value(*terms, less) for less in without])


def heuristic_mapping(terms: Terms, scores: Floats2) -> Ints:
    """Grow a mapping from each of many first choices, and improve the best of them by exchanges."""
    cost = scores.size * len(scores)
    # Growth follows the contacts alone. A long chain's own distances would draw it in before its neighbours.
    seeds = np.argwhere(scores >= 0)[: max(scores.shape[1], _WORK // cost)].tolist()
    grown = dict.fromkeys(tuple(grow_mapping(scores, terms.edges, terms.double, *seed).tolist()) for seed in seeds)

    def value(mapping: Ints) -> float:
        return mapping_value(*terms, mapping)

    leading = sorted(map(np.array, grown), key=value, reverse=True)[: max(4, _WORK // (50 * cost))]
    return max((improve_mapping(*terms, mapping) for mapping in leading), key=value)


def exhaustive_mapping(terms: Terms, start: Ints) -> Ints:
    """The best mapping if `STEPS` suffice to prove it, and never one worse than `start`."""
    best_of_edge = np.append(terms.double.max(axis=(1, 2)).astype(np.float64), 0)
    most = terms.single.max(axis=1).clip(0) + np.tril(best_of_edge[terms.edges]).sum(axis=1)
    ceilings = np.append(np.cumsum(most[::-1])[::-1], 0)
    return best_mapping(*terms, ceilings, start, mapping_value(*terms, start), STEPS)
