"""A round's units, and the files of models that each has."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from ...errors import InputError
from ...io.ligand_files import POSES_ENDING, files_of_each, find_models_or_poses
from ...io.sources import Source
from ...io.trajectories import with_topology
from ...options import Options, Selection
from ...ranking.names import casp_target, parse_model_name, part_name, split_unit
from .matching import group_of_prediction

SAMPLE_COLUMNS = {"seed": int, "sample": int, "ranking_score": float}


@dataclass(frozen=True)
class Unit:
    name: str
    target: str
    """The path of the target's file."""
    selection: Selection
    options: Options
    category: str | None = None
    pool: str | None = None


@dataclass(frozen=True)
class Origin:
    """A file, folder or archive of models for some units. Without a `group`, the files' names say whose they are."""

    path: str
    units: tuple[Unit, ...]
    group: str | None = None
    number: int | None = None
    kind: str | None = None
    options: Options | None = None
    """In place of the unit's."""
    stated: Mapping[str, float] = field(default_factory=dict)
    """Those of `SAMPLE_COLUMNS` that a manifest gives."""
    units_of: Callable[[Source], tuple[tuple[Unit, ...], int]] | None = None
    """For a predictor's folder of many targets, finds a file's units and its `Match.doubt`, or raises `InputError`."""


@dataclass(frozen=True)
class Entry:
    """One file of models."""

    source: Source
    origin: Origin
    units: tuple[Unit, ...]
    group: str
    number: int | None
    kind: str | None
    doubt: int = 0

    def options(self, unit: Unit) -> Options:
        return self.origin.options or unit.options

    def said(self, name: str) -> Any:
        """A field of `Prediction`, as the manifest or else the predictor gives it. None if neither does."""
        return self.origin.stated.get(name, getattr(self.source.prediction, name, None))


@dataclass
class Round:
    units: list[Unit]
    origins: list[Origin]
    """Those of one target follow each other."""
    groups: pl.DataFrame | None = None
    unassigned: dict[str, str] = field(default_factory=dict)
    """What is not assessed, and why."""
    templates: list[Origin] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)
    misfits: set[tuple[Unit, str]] = field(default_factory=set)
    """Files that fit no part of a unit that is split, each with the part that lists it."""
    _parts: dict[Unit, dict[str, Unit]] = field(default_factory=dict)
    """For a unit that is split, the part that each file is for."""
    _left_out: set[Unit] = field(default_factory=set)
    _listed: dict[str, list[Source]] = field(default_factory=dict)

    def leave_out(self, units: Collection[Unit]) -> None:
        self.units = [unit for unit in self.units if unit not in units]
        self._left_out.update(units)
        self.origins = [origin for origin in self.origins if not self._left_out.issuperset(origin.units)]

    def split(self, chains: Mapping[Unit, Mapping[str, str | None]]) -> None:
        """Replace units by one for each of their chains. A file without a chain is left to fail in the first."""
        parts: dict[Unit, list[Unit]] = {}
        for unit, own in chains.items():
            used = sorted(set(filter(None, own.values())))
            names = {chain: part_name(unit.name, chain) if used[1:] else unit.name for chain in used}
            named = {c: replace(unit, name=names[c], selection=replace(unit.selection, chain=c)) for c in used}
            parts[unit] = list(named.values())
            self._parts[unit] = {file: named[chain or used[0]] for file, chain in own.items()}
            self.misfits |= {(named[used[0]], file) for file, chain in own.items() if not chain}
            self._origins_by_unit |= dict.fromkeys(parts[unit], self._origins_by_unit[unit])

        def replaced(units: Iterable[Unit]) -> list[Unit]:
            return [part for unit in units for part in parts.get(unit, [unit])]

        self.units = replaced(self.units)
        self.templates = [replace(origin, units=tuple(replaced(origin.units))) for origin in self.templates]
        if twice := [name for name, count in Counter(unit.name for unit in self.units).items() if count > 1]:
            raise InputError(f"two units would be named {twice[0]}; give each its `chain` and its own name")

    def paths(self) -> list[str]:
        """The files and folders of all targets, models and templates."""
        return [*(unit.target for unit in self.units), *(origin.path for origin in (*self.origins, *self.templates))]

    def has_pose(self) -> bool:
        """Whether any unit or model has a selection to superpose on."""
        return any(
            own.options and own.options.superpose_on for own in list[Unit | Origin]([*self.units, *self.origins])
        )

    def entries_of(self, unit: Unit) -> Iterator[Entry]:
        return (entry for entry in self.entries(self._origins_by_unit[unit]) if unit in entry.units)

    def entries_for(self, is_wanted: Callable[[Unit], bool]) -> Iterator[Entry]:
        """The files of some units, in one pass. It must come before any unit is split."""
        for entry in self.entries(origin for origin in self.origins if any(map(is_wanted, origin.units))):
            if units := tuple(filter(is_wanted, entry.units)):
                yield replace(entry, units=units)

    @functools.cached_property
    def _origins_by_unit(self) -> dict[Unit, list[Origin]]:
        found: dict[Unit, list[Origin]] = {unit: [] for unit in self.units}
        for origin in self.origins:
            for unit in origin.units:
                found[unit].append(origin)
        return found

    def entries(self, origins: Iterable[Origin] | None = None) -> Iterator[Entry]:
        """The files of the origins, by default of all. Files that belong to no unit are added to `unassigned`."""
        for entry in self._entries(self.origins if origins is None else origins):
            units = (self._parts[unit].get(entry.source.name) if unit in self._parts else unit for unit in entry.units)
            if kept := tuple(unit for unit in units if unit and unit not in self._left_out):
                yield entry if kept == entry.units else replace(entry, units=kept)

    def _sources(self, path: str) -> Iterator[Source]:
        """A folder is searched once. An archive is read anew each time, since its members would fill the memory."""
        if path in self._listed:
            yield from self._listed[path]
            return
        found: list[Source] | None = []
        for source in find_models_or_poses(path, self.passed_over):
            if source.content is not None:
                found = None
            elif found is not None:
                found.append(source)
            yield source
        if found is not None:
            self._listed[path] = found

    @functools.cached_property
    def _model_ligands(self) -> dict[str, tuple[Source, ...]]:
        """Each model's ligand files. All models are listed first, so that no file goes to two of them."""
        if not (pattern := self.units and self.units[0].options.model_ligands):
            return {}
        return files_of_each((source.name for origin in self.origins for source in self._sources(origin.path)), pattern)

    def _entries(self, origins: Iterable[Origin]) -> Iterator[Entry]:
        for origin in origins:
            options = origin.options or next((unit.options for unit in (*origin.units, *self.units)), Options())
            for source in with_topology(self._sources(origin.path), origin.path, options):
                if files := self._model_ligands.get(source.name):
                    source = replace(source, ligand_files=files)
                try:
                    yield _entry(source, origin)
                except InputError as error:
                    # One line serves for all the samples of a job.
                    job = source.prediction and f"{Source(origin.path).name} (job {source.prediction.job})"
                    self.unassigned[job or source.name] = str(error)


def _entry(source: Source, origin: Origin) -> Entry:
    """Raises `InputError` with the reason if the file belongs to no unit."""
    is_unreadable = bool(source.fault) and source.name == Source(origin.path).name
    if is_unreadable and (origin.group is None or origin.units_of):
        raise InputError(source.fault)
    if origin.group is not None:
        is_numbered = origin.number is not None or "ranking_score" in origin.stated
        number = origin.number if is_numbered else parse_model_name(source.name).number
        units, doubt = origin.units_of(source) if origin.units_of else (origin.units, 0)
        return Entry(source, origin, units, origin.group, number, origin.kind, doubt)
    if source.prediction:
        group = group_of_prediction(source, origin.path, Path(origin.path).name.partition(".")[0])
        return Entry(source, origin, origin.units, group, None, None)
    name = parse_model_name(POSES_ENDING.sub("", source.name))
    targets = {casp_target(split_unit(unit.name)[0]) for unit in origin.units} - {None}
    if name.target and targets and casp_target(name.target) not in targets:
        raise InputError("named for another target than its folder")
    domain = (name.domain or "").upper()
    units = tuple(unit for unit in origin.units if not domain or split_unit(unit.name)[1] == domain)
    if not units:
        raise InputError(f"its target has no unit {domain}")
    number = 1 if name.number is None else name.number
    return Entry(source, origin, units, name.group, number, "server" if name.is_server else None)
