"""Which of a model's ligands can stand for which of a target's, and which of the target's count."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..kernels.types import Floats2, Floats3
from ..structure.ligands import Ligand
from .comparison import Comparison
from .memo import Memo
from .sites import PairedReceptor, Receptor, Site, pair_receptor, receptor_of, site_of
from .symmetries import Match, graph_key, match_graphs
from .target import Target

MAX_PAIRS = 1_000_000  # of a ligand of the target and one of the model
_KEPT_GRAPHS = 1000


class Matches(NamedTuple):
    """What one kind of model ligand is to the target's ligands, which are given by their indices."""

    found: dict[int, Match]
    refused: dict[int, str]
    """Why there is no match, where that needs saying."""


class TargetLigands(Memo):
    """The ligands of a target that a model's are assigned to. It keeps their matches and sites for all models."""

    target: Target
    ligands: tuple[Ligand, ...]
    rows: list[int]
    """The indices of the ligands that take part, in an order that depends on their coordinates alone."""
    is_fixed: bool
    """Whether these count for every model, also one that lacks them."""
    first: "TargetLigands | None"
    """For a member of an ensemble, those of the first member."""
    _matches: dict[tuple[bytes, bytes], Matches]

    def matches(self, model_ligand: Ligand) -> Matches:
        if (matches := self._matches.get(key := graph_key(model_ligand))) is None:
            matches = self._match(model_ligand)
            if len(self._matches) < _KEPT_GRAPHS:
                self._matches[key] = matches
        return matches

    def _match(self, model_ligand: Ligand) -> Matches:
        kinds = {graph_key(self.ligands[row]): self.ligands[row] for row in self.rows}
        by_kind = {key: match_graphs(ligand, model_ligand) for key, ligand in kinds.items()}
        by_row = {row: by_kind[graph_key(self.ligands[row])] for row in self.rows}
        found = {row: match for row, match in by_row.items() if isinstance(match, Match)}
        if self.first and not self.first.matches(model_ligand).found:
            found = {}
        elif self.first and not found:
            raise UndefinedError(f"{self.target.conformers[0].name} lacks a ligand of the ensemble's first member")
        return Matches(found, {row: why for row, why in by_row.items() if why and isinstance(why, str)})

    def receptor(self) -> Receptor:
        return self.derived(_receptor)

    def site(self, row: int) -> Site:
        return self.derived(_site, row)

    def molecules(self) -> dict[str, list[int]]:
        """The copies of each molecule that can be matched, under a name that no other molecule has."""
        return self.derived(_molecules)

    def required(self, obstacle: Callable[[Site], str]) -> list[tuple[set[int], int]]:
        """For each molecule that counts for every model, its copies and how many of them a model must have.

        Those are as many as lie on the scored chains, but no more than `with_copies` allows. A ligand that no model
        could get a score for is left out.
        """
        return self.derived(_required, obstacle)


class Copies(NamedTuple):
    """A model's ligands that have one graph."""

    columns: list[int]
    """Their places in `Candidates.columns`."""
    poses: Floats3
    matches: list[tuple[int, Match]]
    """With places in `TargetLigands.rows`."""


class Candidates(NamedTuple):
    """The pairs of a target's and a model's ligands whose graphs match."""

    target: TargetLigands
    columns: list[int]
    """The indices of the model's ligands, in an order that depends on their coordinates alone."""
    kinds: list[Copies]
    coverages: Floats2
    """For each of `target.rows` and `columns`, with 0 where there is no match."""
    refused: list[dict[int, str]]
    """For each of `columns`."""
    width: int
    """How many of `columns` make one model. That is all of them, unless they are a block of docking poses."""


def candidates_of(comparison: Comparison) -> Candidates:
    return comparison.derived(_candidates)


def predicted_copies(comparison: Comparison) -> Counter[int]:
    """How many of the model's ligands are meant for each of the target's, by its index. Nothing is scored.

    A ligand that matches none, such as a distorted pose, is meant for those that have its atoms.
    """
    found, copies = candidates_of(comparison), Counter[int]()
    for column, coverages, refused in zip(found.columns, found.coverages.T, found.refused, strict=True):
        size = len(comparison.model_ligands()[column].elements)
        matched = [found.target.rows[place] for place in np.flatnonzero(coverages).tolist()]
        copies.update(matched or [row for row in refused if len(found.target.ligands[row].elements) == size])
    return copies


def with_copies(target: Target, copies: Mapping[int, int]) -> Target:
    """The target on which these of its ligands count for every model, which needs at most so many copies of each."""
    return target.with_ligands(copies)._replace(ligand_copies=copies)


def molecule_names(target: Target) -> dict[int, str]:
    """For each of the target's ligands that can be matched, a name that only its copies share."""
    return {row: name for name, rows in target.derived(_target_ligands).molecules().items() for row in rows}


def paired_receptor(comparison: Comparison, target: TargetLigands) -> PairedReceptor:
    """Docking poses share this, since they share the receptor."""
    return (comparison.receptor or comparison).derived(_paired_receptor, target)


def _paired_receptor(comparison: Comparison, ligands: TargetLigands) -> PairedReceptor:
    return pair_receptor(comparison, ligands.receptor())


def _candidates(comparison: Comparison) -> Candidates:
    target = comparison.target.derived(_target_ligands)
    ligands = comparison.model_ligands()
    if len(ligands) * len(target.rows) > MAX_PAIRS:
        raise UndefinedError(f"target and model have more than the limit of {MAX_PAIRS:,} pairs of ligands")
    order = list(range(len(ligands))) if comparison.is_block else _in_content_order(ligands, range(len(ligands)))
    by_graph, refused = dict[object, list[int]](), [dict[int, str]()] * len(order)
    for place, at in enumerate(order):
        by_graph.setdefault(graph_key(ligands[at]), []).append(place)
    kinds, coverages = list[Copies](), np.zeros((len(target.rows), len(order)))
    for places in by_graph.values():
        matches = target.matches(ligands[order[places[0]]])
        for place in places if matches.refused else ():
            refused[place] = matches.refused
        if found := [(place, matches.found[row]) for place, row in enumerate(target.rows) if row in matches.found]:
            kinds.append(Copies(places, np.array([ligands[order[at]].coordinates for at in places]), found))
            for place, match in found:
                coverages[place].put(places, match.coverage)
    columns, width = ([0] * len(order), 1) if comparison.is_block else (order, max(len(order), 1))
    return Candidates(target, columns, kinds, coverages, refused, width)


def _in_content_order(ligands: Sequence[Ligand], indices: Iterable[int]) -> list[int]:
    """In this order, a tie falls the same way whatever the order and the names of ligands and atoms."""
    listed = list(indices)
    return sorted(listed, key=lambda at: sorted(ligands[at].coordinates.tolist())) if len(listed) > 1 else listed


def _target_ligands(target: Target) -> TargetLigands:
    first, wanted = None, target.wanted_ligands
    if target.member_of:
        ensemble, member = target.member_of
        first, target = ensemble.derived(_target_ligands), ensemble._replace(conformers=(ensemble.conformers[member],))
        wanted = tuple(_same_ligands(first, target)) if first.is_fixed else None
    ligands = target.ligands()
    rows = _in_content_order(ligands, range(len(ligands)) if wanted is None else wanted)
    return TargetLigands(
        target=target, ligands=ligands, rows=rows, is_fixed=wanted is not None, first=first, _matches={}
    )


def _same_ligands(first: TargetLigands, member: Target) -> set[int]:
    """The member's ligands for those of the first member: its namesake, or else every copy."""
    found = set[int]()
    for ligand in map(first.ligands.__getitem__, first.rows):
        copies = [
            at
            for at, other in enumerate(member.ligands())
            if isinstance(match_graphs(ligand, other), Match) or isinstance(match_graphs(other, ligand), Match)
        ]
        if not copies:
            raise UndefinedError(f"{member.conformers[0].name} lacks the ligand {ligand.name} of the first member")
        found.update([at for at in copies if member.ligands()[at].id == ligand.id] or copies)
    return found


def _receptor(ligands: TargetLigands) -> Receptor:
    target = ligands.target
    is_whole = target.is_fixed and len(target) == len(target.conformers[0]) and not ligands.first
    return receptor_of(target if is_whole else Target(target.conformers[0], chain="all"))


def _site(ligands: TargetLigands, row: int) -> Site:
    return site_of(ligands.receptor(), ligands.ligands[row])


def _molecules(target: TargetLigands) -> dict[str, list[int]]:
    ligands, molecules = target.ligands, list[list[int]]()
    for row in sorted(target.rows, key=lambda row: -len(ligands[row].elements)):
        if row in target.matches(ligands[row]).found:
            # A copy with unresolved atoms joins the most complete one.
            copies = next((rows for rows in molecules if row in target.matches(ligands[rows[0]]).found), [])
            if not copies:
                molecules.append(copies)
            copies.append(row)
    names = ["/".join(sorted({ligands[row].name for row in rows})) for rows in molecules]
    return {
        name if names.count(name) == 1 else f"{name} ({ligands[min(rows)].id})": rows
        for name, rows in zip(names, molecules, strict=True)
    }


def _required(target: TargetLigands, obstacle: Callable[[Site], str]) -> list[tuple[set[int], int]]:
    names, scored = target.receptor().target.unit.chain_names, target.target.unit.chain_names
    voted = [
        (target.matches((target.first or target).ligands[row]).found, count)
        for row, count in target.target.ligand_copies.items()
    ]

    def is_on_scored_chain(row: int) -> bool:
        site = target.site(row)
        return any(names[chain] in scored for chain in site.pocket.chains.tolist() or site.chains.tolist())

    required = []
    for copies in target.molecules().values():
        if rows := {row for row in copies if not obstacle(target.site(row))}:
            most = max((count for found, count in voted if rows & found.keys()), default=len(rows))
            required.append((rows, max(1, min(most, sum(map(is_on_scored_chain, rows))))))
    return required
