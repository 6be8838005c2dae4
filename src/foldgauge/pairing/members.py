"""The members of an ensemble, each in the order of the first."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..kernels.jit import Floats3, Ints
from ..structure.residues import CA
from ..structure.structure import Structure
from .comparison import Comparison, pair
from .target import Target

MAX_MEMBERS = 1000


def member_coordinates(target: Target) -> list[Floats3]:
    """Each conformer's atoms in the order of the target's unit, NaN where it has none. The first is the unit's own."""
    return target.derived(_coordinates)


def _coordinates(target: Target) -> list[Floats3]:
    if len(target.other_conformers) >= MAX_MEMBERS:
        raise InputError(
            f"{target.unit.name}: {len(target.other_conformers) + 1:,} members, and the limit is {MAX_MEMBERS:,}"
        )
    chains = [chain for chain in target.whole.chains() if chain.chain_names[0] in target.unit.chain_names]
    parts = [Target(chain, residues=target.residues) for chain in chains]
    others = [np.concatenate([_placed(part, member) for part in parts]) for member in target.other_conformers]
    return [target.unit.xyz, *others]


def _placed(chain: Target, member: Structure) -> Floats3:
    """A chain is its namesake in every member that has one, so that copies of one protein are not mixed up."""
    name = chain.unit.chain_names[0]
    if len(member.chain_names) > 1 and name in member.chain_names:
        member = member.take(member.chain == member.chain_names.index(name))
    try:
        return pair(chain, member).xyz
    except InputError:
        raise InputError(
            f"{member.name} is not the protein of the ensemble's first member, {chain.unit.name}"
        ) from None


def _member_targets(target: Target) -> list[tuple[Target, Ints]]:
    found = []
    for xyz in member_coordinates(target)[1:]:
        present = np.flatnonzero(~np.isnan(xyz[:, CA, 0]))
        found.append((Target(replace(target.unit, xyz=xyz).take(present)), present))
    return found


def member_comparisons(comparison: Comparison) -> list[Comparison]:
    """The model against each of the target's conformers. Each is prepared once, and the model is paired once."""
    comparisons = [comparison]
    for member, present in comparison.target.derived(_member_targets):
        if comparison.partners[present].max() < 0:
            raise InputError(f"{comparison.model.name}: the model has no residue of member {len(comparisons) + 1}")
        comparisons.append(Comparison(member, comparison.model, comparison.partners[present], comparison.options))
    return comparisons
