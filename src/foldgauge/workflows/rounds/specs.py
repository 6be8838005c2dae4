"""Each unit's target, with the choice of its chains and ligands made once for all its models."""

import contextlib
import functools
import logging
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from ...ensembles.ensemble import ensemble_path
from ...ensembles.uncertainty import ensemble_notices
from ...errors import InputError, UndefinedError
from ...io.ligand_files import files_of_each
from ...io.sources import Source, find_sources
from ...io.trajectories import with_topology
from ...measures.catalogue import applicable_sets
from ...options import Options
from ...pairing.comparison import pair
from ...pairing.ligands import predicted_copies
from ...pairing.target import Target
from ...parallel.store import digest, key_parts
from ...parallel.workers import ordered_map
from ...ranking.pool import listing
from ...ranking.presets import Kind
from ...report.notes import Outline, outline
from ...scoring.categories import PROTEIN_CATEGORIES, SINGLE_CHAINS, category_of
from ...scoring.chains import Composition, composition_notice, composition_of
from ...scoring.models import Batch, as_text
from ...structure.ligands import Ligand
from ...structure.structure import Structure, chain_label
from .layout import Entry, Round, Unit
from .numbers import are_ranked, group_names, of_first_models
from .tasks import TargetSpec

_File = tuple[str, str, list[str]]
"""A file's name, its group, and the target's chain for each of its models."""
_SPLIT = "The models are of different proteins of the target. Each protein that groups share is assessed by itself."


@dataclass(frozen=True)
class _Choice:
    """The chains that a unit is scored on, and what must be known of them without the target in memory."""

    composition: Composition | None
    """None if the target's chains are fixed."""
    category: str
    size: int
    notice: str
    has_other_proteins: bool
    """Whether one chain is scored, though the target has different proteins."""
    applicable_sets: frozenset[str]


class _Vote(NamedTuple):
    chains: _Choice | None
    """None for a docking pose, which has no chains."""
    ligands: tuple[int, ...]
    """The target's ligands that the model has."""
    copies: tuple[int, ...]
    """How many copies it has of each."""
    ligand_names: str


def _choice(target: Target, composition: Composition | None) -> _Choice:
    chains, proteins = target.in_standard_order().chains(), composition or tuple(target.entities())
    scored = target.with_composition(composition) if composition else target
    return _Choice(
        composition,
        category_of(target, proteins),
        sum(len(chains[at]) for at in proteins),
        composition_notice(scored) if composition else "",
        len(proteins) == 1 < len(set(target.entities())),
        applicable_sets(scored),
    )


class UnitSpecs:
    """Each unit's target and composition. Only a few targets are in memory at a time, and none is parsed needlessly."""

    def __init__(self, round_: Round, threads: int | None) -> None:
        self.round, self.threads = round_, threads
        pattern = round_.units and round_.units[0].selection.target_ligands
        self._ligand_files = files_of_each((unit.target for unit in round_.units), pattern, "target") if pattern else {}
        self.notices: dict[str, dict[str, None]] = {}
        """The units that each notice about a target applies to."""
        self.outlines: dict[str, Outline] = {}
        self.failed: dict[Unit, str] = {}
        """Why a unit's target cannot be used."""
        self.spec, self._uncut = (
            functools.lru_cache(maxsize=64)(self._spec),
            functools.lru_cache(maxsize=64)(self._read),
        )
        self._choices: dict[Unit, _Choice] = {}
        self._ligands: dict[Unit, tuple[tuple[int, int], ...]] = {}
        """The ligands that count and their copies, in the units that vote on them."""
        self._is_open = functools.cache(self._needs_vote)
        votes = of_first_models(self._vote, round_.entries_for(self._is_open), round_.groups)
        for unit in filter(self._is_open, round_.units):
            if unit not in self._choices:
                self._choices[unit] = self._winner(unit, [vote.chains for vote in votes.get(unit, []) if vote.chains])
                self.add_notice(unit.name, self._choices[unit].notice)
            if unit in self._ligands:
                self._choose_ligands(unit, votes.get(unit, []))
        self.applicable_sets = {name for choice in self._choices.values() for name in choice.applicable_sets}
        categories = {choice.category for choice in self._choices.values()}
        self.kinds = {Kind(name not in PROTEIN_CATEGORIES, name not in SINGLE_CHAINS) for name in categories}
        round_.split(self._different_chains())

    def add_notice(self, unit: str, notice: str) -> None:
        self.notices.setdefault(notice, {})[unit] = None

    def sentences(self) -> list[str]:
        return [f"{listing(list(names))}: {notice}" for notice, names in self.notices.items()]

    def category(self, unit: Unit) -> str:
        """Such as `monomer`, for a unit that has not failed."""
        self._is_open(unit)
        return self._choices[unit].category

    def _read(self, unit: Unit) -> TargetSpec:
        path = ensemble_path(unit.target)
        found = with_topology(find_sources(path, tally={}), path, unit.options)
        first, *others = (file if file.trajectory_format else replace(file, stride=1) for file in found)
        first = replace(first, ligand_files=self._ligand_files.get(unit.target, ()))
        # The ligand files travel with the target's file, and count by their content.
        sources, selection = (
            tuple(map(Source.in_memory, (first, *others))),
            replace(unit.selection, target_ligands=None),
        )
        key = digest(*(part for source in sources for part in source.key_parts()), *key_parts(selection))
        return TargetSpec(key, sources, selection)

    def _fail(self, unit: Unit, error: InputError) -> str:
        logging.getLogger("foldgauge").warning("Unit %s cannot be scored: %s", unit.name, error)
        return self.failed.setdefault(unit, as_text(f"target: {error}"))

    def _needs_vote(self, unit: Unit) -> bool:
        """Parse a target for the first time, and keep its notices or its fault."""
        try:
            target = self._uncut(unit).prepared()
            for notice in [*target.notices(), *_ensemble_notices(target)]:
                self.add_notice(unit.name, notice)
            # Files with one content share a prepared target, so its name may be another's.
            self.outlines[as_text(unit.name)] = outline(target, self._uncut(unit).sources[0].name)
        except InputError as error:
            self._fail(unit, error)
            return False
        if target.is_fixed:
            self._choices[unit] = _choice(target, None)
        if target.has_ligands and target.wanted_ligands is None:
            self._ligands[unit] = ()
        return not target.is_fixed or unit in self._ligands

    def _vote(self, unit: Unit, model: Structure | Ligand, options: Options) -> _Vote | None:
        target, copies = self._uncut(unit).prepared(), Counter[int]()
        try:
            comparison = pair(target, model, options)
        except InputError:
            return None
        with contextlib.suppress(UndefinedError):
            copies = predicted_copies(comparison) if unit in self._ligands and comparison.model_ligands() else copies
        chains = self._choices.get(unit) or _choice(target, target.composition_of(comparison.target.unit.chain_names))
        ligands, names = tuple(sorted(copies)), listing(sorted({target.ligands()[at].name for at in copies}))
        return _Vote(None if comparison.pose else chains, ligands, tuple(copies[at] for at in ligands), names)

    def _choose_ligands(self, unit: Unit, votes: list[_Vote]) -> None:
        """The vote is that on the chains. A tie goes to the larger set, and its voters' median says how many copies."""
        counts = Counter((vote.ligands, vote.ligand_names) for vote in votes)
        chosen, names = max(counts, key=lambda key: (counts[key], len(key[0]), key), default=((), ""))
        copies = zip(*(vote.copies for vote in votes if vote.ligands == chosen), strict=True)
        self._ligands[unit] = tuple(zip(chosen, map(statistics.median_high, copies), strict=True))
        choice = self._choices[unit]
        if chosen:
            self.add_notice(unit.name, f"Every model is scored on the ligands {names}.")
            return
        self._choices[unit] = replace(choice, applicable_sets=choice.applicable_sets - {"ligand"})
        if len(counts) > 1:
            self.add_notice(unit.name, "No ligand counts, as the commonest vote is for none. --ligand names some.")

    def _winner(self, unit: Unit, votes: list[_Choice]) -> _Choice:
        """Each group's first scorable model has one vote, and a tie goes to the larger composition."""
        if not (counts := Counter(votes)):
            target = self._uncut(unit).prepared()
            return _choice(target, tuple(sorted(target.entities())))
        return max(counts, key=lambda c: (counts[c], len(c.composition or ()), c.size, c.composition))

    def _spec(self, unit: Unit) -> TargetSpec | str:
        """The unit's target, or what is wrong with it."""
        is_voted = self._is_open(unit)
        try:
            spec = self.failed.get(unit) or self._uncut(unit)
        except InputError as error:
            return self._fail(unit, error)
        if isinstance(spec, str) or not is_voted:
            return spec
        # More models can turn the vote, and scores on other chains or ligands must not then be reused.
        composition, ligands = self._choices[unit].composition, self._ligands.get(unit)
        key = digest(spec.key, repr(composition), repr(ligands))
        return replace(spec, key=key, composition=composition, ligands=ligands)

    def _different_chains(self) -> dict[Unit, dict[str, str | None]]:
        """Each file's chain of the target, for units with models of different proteins, whose scores do not compare."""
        doubtful = {unit for unit, choice in self._choices.items() if choice.has_other_proteins}
        files = defaultdict[Unit, list[_File]](list)
        of_jobs: dict[tuple[Unit, int, str], list[str]] = {}  # A job's samples all have one sequence.

        def chains_of(scored: tuple[Unit, Entry]) -> tuple[Unit, _File]:
            unit, entry = scored
            job = unit, id(entry.origin), entry.said("job") or entry.source.name
            if not of_jobs.get(job):
                find = functools.partial(self._chain_of, unit, entry.options(unit))
                of_jobs[job] = list(filter(None, Batch(find, lambda *_: "", [entry.source], 1)))
            return unit, (entry.source.name, entry.group, of_jobs[job])

        pairs = ((unit, entry) for entry in self.round.entries_for(doubtful.__contains__) for unit in entry.units)
        for unit, file in ordered_map(chains_of, pairs, self.threads):
            files[unit].append(file)
        split = {unit: found for unit in files if (found := _shared_chains(files[unit], self.round))}
        for unit in split:
            self.add_notice(unit.name, _SPLIT)
        return split

    def _chain_of(self, unit: Unit, options: Options, name: str, model: Structure) -> str:
        target = self._uncut(unit).prepared()
        proteins = composition_of(target, model, options) or ()
        proteins = tuple(set(proteins) & set(self._choices[unit].composition or ())) or proteins
        return chain_label(target.in_standard_order().unit.chain_names[proteins[0]]) if proteins else ""


def _shared_chains(files: list[_File], round_: Round) -> dict[str, str | None]:
    """Each file's chain, or nothing if all have one.

    A file has None if it cannot be scored, or if its group alone predicted that protein and others share theirs.
    Models that are not ranked have no say in this.
    """
    if len({chain for _, _, chains in files for chain in chains}) < 2:
        return {}
    paths, spellings, chains = zip(*files, strict=True)
    ranked = compress(zip(group_names(spellings, round_.groups), chains, strict=True), are_ranked(paths))
    groups = Counter(chain for _, chain in {(group, chain) for group, found in ranked for chain in found})
    if not (shared := [chain for chain in groups if groups[chain] > 1] or list(groups)):
        return {}
    return {name: next((chain for chain in chains if chain in shared), None) for name, _, chains in files}


def _ensemble_notices(target: Target) -> Iterator[str]:
    if target.is_ensemble:
        yield "The target is an ensemble, so scores are means over its members."
        yield from ensemble_notices(target)
