"""Give a model's equivalent atoms, such as the two oxygens of a carboxyl group, the names that fit best."""

import numpy as np

from ..chemistry.components import CARBOXYLS_AND_RINGS, EQUIVALENT_ATOMS, partner_slots
from ..kernels.fits import closest_names
from ..kernels.types import Floats2, Ints, Ints2
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..structure.polymers import Polymers
from ..structure.superposition import Superposition

_LGA_PARTNERS, _ALL_PARTNERS = partner_slots(CARBOXYLS_AND_RINGS), partner_slots(EQUIVALENT_ATOMS)


def exchangeable_pairs(unit: Polymers, partners: Ints2, *, by_residue: bool) -> tuple[Ints2, Ints]:
    """The pairs of atoms, from each residue's partner for each slot, and the bounds of the groups that go together."""
    residues, firsts = np.nonzero(partners > np.arange(partners.shape[1]))
    pairs = unit.starts[residues, None] + np.column_stack([firsts, partners[residues, firsts]])
    groups = residues if by_residue else np.arange(len(pairs))
    return pairs, np.append(np.unique(groups, return_index=True)[1], len(pairs))


def _exchanges(target: Target, as_lga: bool) -> tuple[Ints2, Ints]:
    unit, partners = target.unit, _LGA_PARTNERS if as_lga else _ALL_PARTNERS
    return exchangeable_pairs(unit, partners[unit.kind[: len(unit.slots)]], by_residue=as_lga)


def best_named(comparison: Comparison, superposition: Superposition, *, as_lga: bool) -> Floats2:
    """The model's coordinates, with the amino acids' atoms named so as to lie closest under the superposition.

    LGA exchanges names only in Asp, Glu, Phe and Tyr, and both pairs of a ring at once. Otherwise each pair is free.
    """
    target = comparison.target
    exchanges = target.derived(_exchanges, as_lga)
    return closest_names(comparison.coordinates, target.unit.coordinates, superposition.transform, *exchanges)
