"""The members of an ensemble, each in the order of the first."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import InputError
from ..kernels.types import Ints, Ints2, Mask
from ..options import Selection
from ..structure.ensemble import Ensemble
from ..structure.polymers import Polymers
from ..structure.structure import Structure, chain_label
from ..text import worded
from .comparison import Comparison, pair
from .notes import box_crossing
from .target import Target
from .unlike import pair_chains

MAX_MEMBERS = 1000
MOST_LACKING = 0.15  # of a chain's residues, or of their atoms; more than a few disordered ends or side chains
_SAME_PLACE = 0.005  # Å, which allows for the rounding in files


def ensemble_of(target: Target) -> Ensemble:
    """All conformers of the target, with their atoms in the order of its unit."""
    ensemble: Ensemble = target.derived(_placed)[0]
    return ensemble


def _placed(target: Target) -> tuple[Ensemble, Ints2]:
    """Also, for each member and chain, how many residues it has that the first member lacks."""
    (first, *others), unit, parts = target.conformers, target.unit, target.chains()
    if len(target.conformers) > MAX_MEMBERS:
        raise InputError(f"{unit.name}: {len(target.conformers):,} members, and the limit is {MAX_MEMBERS:,}")
    coordinates, spare = [np.where(unit.is_compared[:, None], unit.coordinates, np.nan)], [[0] * len(parts)]
    all_chains = first.split()
    for member in others:
        chains = {chain.chain_names[0]: chain for chain in member.split()}
        paired = [pair(part, _counterpart(part.whole, all_chains, member, chains)) for part in parts]
        coordinates.append(np.concatenate([comparison.coordinates for comparison in paired]))
        spare.append([0 if target.selection.residues else _count_spare(comparison) for comparison in paired])
    return Ensemble(unit, np.stack(coordinates)), np.array(spare)


def _count_spare(paired: Comparison) -> int:
    chain = paired.model.chain
    return int((chain == chain[paired.residue_map.max()]).sum()) - len(paired.matched)


def _counterpart(
    chain: Polymers, all_chains: list[Polymers], member: Polymers, member_chains: dict[str, Polymers]
) -> Polymers:
    """The member's namesake of a chain of the first member, or else what can stand for no other of `all_chains`."""
    name = chain.chain_names[0]

    def has_namesake(other: Polymers) -> bool:
        return other.chain_names[0] in member_chains and _can_pair(other, member_chains[other.chain_names[0]])

    if has_namesake(chain):
        return member_chains[name]
    taken = [other.chain_names[0] for other in all_chains if has_namesake(other)]
    rivals = [other for other in all_chains if other.chain_names[0] not in (name, *taken)]
    free = [key for key, other in member_chains.items() if key not in taken and _can_pair(chain, other)]
    if not free and len(all_chains) == 1:
        kind = "nucleic acid" if chain.has_nucleotides else "protein"
        raise InputError(f"{member.name} is not the {kind} of the ensemble's member {chain.name}")
    if not free:
        raise InputError(
            f"{member.name} lacks chain {chain_label(name)} of {chain.name}; " + worded("choose chains with --chain")
        )
    if len(all_chains) == 1:
        return member
    if len(free) > 1 or any(_can_pair(rival, member_chains[free[0]]) for rival in rivals):
        raise InputError(
            f"{member.name}: it is unclear if chain {' or '.join(map(chain_label, free))} is chain "
            f"{chain_label(name)} of {chain.name} or another copy; name the chains alike in all members"
        )
    return member_chains[free[0]]


def _can_pair(chain: Polymers, other: Polymers) -> bool:
    return pair_chains(chain, other, np.ones(len(chain), bool), "auto") is not None


def check_members(target: Target, kept: Mask | None = None, numbers: Sequence[int] = ()) -> str:
    """Refuse a member that lacks much of the others' (`kept`) residues or atoms. Returns what a user should know.

    `numbers` are the members' places in the input, if they have been put in another order.
    """
    numbers = numbers or range(1, len(target.conformers) + 1)
    (ensemble, spare), unit = target.derived(_placed), target.unit
    names = [member.name for member in target.conformers]
    present = ~np.isnan(ensemble.coordinates[..., 0])
    incomplete = np.zeros(len(names), bool)
    for index, chain in enumerate(unit.chain_names):
        chosen = (unit.chain == index) & (True if kept is None else kept)
        atoms, residues = present & chosen[unit.atom_residues], present[:, unit.ca_atoms[chosen]]
        sizes = np.bincount(unit.atom_residues, atoms.any(axis=0))[chosen].astype(np.int64)
        wanted = np.full(len(names), residues.shape[1])
        wanted[0] += spare[:, index].max()
        counts = [
            ("residues", residues.sum(axis=1), wanted, worded("choose residues that all have with --residues")),
            ("atoms", atoms.sum(axis=1), residues @ sizes, "complete it"),
        ]
        for what, has, full, remedy in counts:
            if (short := np.flatnonzero(full - has > MOST_LACKING * full)).size:
                at = short[0]
                raise InputError(
                    f"{names[at]}: member {numbers[at]} has only {has[at]} of the {full[at]} {what} that others have "
                    f"in chain {chain_label(chain)}{'' if kept is None else ' after trimming'}, so its scores would "
                    f"not compare with theirs; remove it, or {remedy}"
                )
            incomplete |= has < full
    notices = list(_cautions(target))
    if incomplete.any():
        such = f"such as member {min(numbers[at] for at in np.flatnonzero(incomplete).tolist())}"
        notices.append(f"{incomplete.sum()} of {len(names)} members, {such}, lack a few residues or atoms of others.")
    return " ".join(notices)


def _cautions(target: Target) -> Iterator[str]:
    largest = max(target.conformers, key=lambda member: len(member.chain_names))
    if target.selection == Selection() and len(largest.chain_names) > len(target.conformers[0].chain_names):
        yield f"{largest.name} has more chains than the first member, and the further ones are left out."
    if split := next(filter(box_crossing, target.conformers), None):
        yield f"{split.name} looks split across a periodic box after {box_crossing(split)}; make its chains whole."


def fullest_member(members: Sequence[Structure]) -> int:
    """The member with the most chains, residues and atoms. Content breaks a tie, so their order does not count."""

    def key(at: int) -> tuple[object, ...]:
        member = members[at].polymers
        absent = np.isnan(member.coordinates[member.is_compared, 0])
        sizes = -len(member.chain_names), -len(member), -int((~absent).sum())
        return *sizes, member.chain_names, *(row.tobytes() for row in (member.kind, member.number, member.ca))

    return min(range(len(members)), key=key)


def distinct_members(target: Target) -> list[int]:
    """The members, counted from 0, that are not an earlier one again, however it lies."""
    ensemble = ensemble_of(target)
    radii = np.linalg.norm(ensemble.coordinates - np.nanmean(ensemble.ca, axis=1, keepdims=True), axis=2)
    sizes, distinct = np.nanmean(radii, axis=1), list[int]()
    for at, member in enumerate(radii):
        alike = (radii[other] for other in distinct if abs(sizes[other] - sizes[at]) <= _SAME_PLACE)
        if not any(np.allclose(member, other, rtol=0, atol=_SAME_PLACE, equal_nan=True) for other in alike):
            distinct.append(at)
    return distinct


def _member_targets(target: Target) -> list[tuple[Target, Ints]]:
    ensemble = ensemble_of(target)
    present = ~np.isnan(ensemble.ca[..., 0])
    return [
        (Target(ensemble.member(at))._replace(member_of=(target, at)), np.flatnonzero(present[at]))
        for at in range(1, len(ensemble))
    ]


def member_comparisons(comparison: Comparison) -> list[Comparison]:
    """The model against each of the target's conformers. Each is prepared once, and the model is paired once."""
    comparisons = [comparison]
    for member, present in comparison.target.derived(_member_targets):
        if len(present) == len(comparison.target):
            comparisons.append(comparison.against(member))
        elif comparison.residue_map[present].max() < 0:
            raise InputError(f"{comparison.model.name}: the model has no residue of member {len(comparisons) + 1}")
        else:
            cut = Comparison(member, comparison.model, comparison.residue_map[present], comparison.options)
            comparisons.append(cut._replace(pose=comparison.pose, receptor=comparison.receptor))
    return comparisons
