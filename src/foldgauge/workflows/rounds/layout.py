"""Find a round's units, groups and model files, in a folder or a manifest."""

import functools
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import polars as pl

from ...errors import InputError
from ...io.ligand_files import POSES_ENDING, files_of_each, find_models_or_poses
from ...io.predictors import predictions_of
from ...io.samples import may_be_prediction
from ...io.sheets import FILE, LINE, SheetSource, as_source, read_sheet
from ...io.sources import COMPRESSED_ENDING, Source, is_other_file, natural_order, without_archive_ending
from ...options import Options, Selection
from ...ranking.lists import (
    ALIASES,
    PAIRING_COLUMNS,
    SELECTION_COLUMNS,
    UNIT_COLUMNS,
    classes_of,
    cuts_of,
    kinds_of,
    read_groups,
    read_units,
)
from ...ranking.names import casp_target, name_key, parse_model_name, part_name, split_unit, stem
from .matching import BY_JOB, NO_PREDICTION, TargetNames, group_of_prediction

SAMPLE_COLUMNS = {"seed": int, "sample": int, "ranking_score": float}
_TABLE = rf"(\.(tsv|csv|txt))+{COMPRESSED_ENDING}"  # Notepad saves units.tsv as units.tsv.txt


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
            for source in self._sources(origin.path):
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


def read_round(source: SheetSource, selection: Selection = Selection(), options: Options = Options()) -> Round:
    """A folder with `targets/` and `models/`, or a manifest with the columns target, model and group.

    `selection` and `options` hold wherever the manifest or the list of units does not say otherwise.
    """
    source, plain = as_source(source), Unit("", "", selection, options)
    is_manifest = isinstance(source, pl.DataFrame) or not Path(source).is_dir()
    return _manifest(source, plain) if is_manifest else _folder(Path(cast(str, source)), plain)


def read_predictions(
    targets: str | os.PathLike[str],
    folders: Iterable[tuple[str, str | os.PathLike[str]]],
    selection: Selection = Selection(),
    options: Options = Options(),
) -> Round:
    """A target's file, or a folder of them that may hold `units.tsv`, and named folders of predictions for all."""
    path, plain, unassigned = Path(targets), Unit("", "", selection, options), dict[str, str]()
    if is_folder := path.is_dir():
        units, owners = _units(path, _list(path, "units"), unassigned, plain)
    elif path.exists():
        units, owners = [replace(plain, name=stem(path.name), target=os.fspath(path))], {}
    else:
        raise InputError(f"{path}: no such file or folder of targets")
    names, origins = TargetNames(owners), []

    def units_of(top: str, source: Source) -> tuple[tuple[Unit, ...], int]:
        if not is_folder:
            return tuple(units), BY_JOB if source.prediction else NO_PREDICTION
        target, doubt = names.find(source, top)
        return tuple(owners[target]), doubt

    for name, folder in folders:
        if not Path(top := os.path.expanduser(folder)).exists():  # noqa: PTH111
            raise InputError(f"{top}: no such folder of predictions for {name}")
        origins.append(Origin(top, tuple(units), name, units_of=functools.partial(units_of, top)))
    return Round(units, origins, unassigned=unassigned)


def _described(plain: Unit, name: str, target: str, row: Mapping[str, Any]) -> Unit:
    """The unit that a row of a manifest or list describes."""
    selection = replace(plain.selection, **{column: row[column] for column in SELECTION_COLUMNS if row[column]})
    try:
        options = replace(plain.options, **{column: row[column] for column in PAIRING_COLUMNS if row[column]})
    except InputError as error:
        raise InputError(f"unit {name}: {error}") from None
    return Unit(name, target, selection, options, row["class"], row["pool"])


def _child(folder: Path, pattern: str) -> Path | None:
    """The one entry with such a name, in any letter case."""
    found = sorted(path for path in folder.iterdir() if re.fullmatch(pattern, path.name.lower()))
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _list(folder: Path, name: str) -> Path | None:
    found = _child(folder, name + _TABLE)
    if not found and (workbook := _child(folder, name + r"\.(xlsx?|ods|numbers)")):
        raise InputError(f"{workbook}: a workbook is not read; save it as {name}.csv (UTF-8) or {name}.tsv")
    return found


def _visible(folder: Path) -> list[Path]:
    names = [path.name for path in folder.iterdir() if not is_other_file(path.name + "/" * path.is_dir())]
    return [folder / name for name in natural_order(names)]


def _folder(folder: Path, plain: Unit) -> Round:
    targets, models = _child(folder, "targets"), _child(folder, "models")
    if targets is None or models is None:
        raise InputError(
            f"{folder}: a round has the folders targets/ and models/, or is a table of target, model and group"
        )
    listed, groups = _list(folder, "units"), _list(folder, "groups")
    unassigned: dict[str, str] = {}
    units, owners = _units(targets, listed, unassigned, plain)
    origins, templates = _origins(models, owners, unassigned), _origins(_child(folder, "templates"), owners, unassigned)
    order = {unit.name: index for index, unit in enumerate(units)}
    origins.sort(key=lambda origin: order[origin.units[0].name])
    return Round(units, origins, read_groups(groups) if groups else None, unassigned, templates)


def _origins(folder: Path | None, owners: dict[str, list[Unit]], unassigned: dict[str, str]) -> list[Origin]:
    origins = []
    for path in _visible(folder) if folder else []:
        if own := _units_for(path, owners):
            origins.append(Origin(os.fspath(path), own))
        else:
            unassigned[os.fspath(path)] = "belongs to no target"
    return origins


def _units_for(path: Path, owners: dict[str, list[Unit]]) -> tuple[Unit, ...]:
    """The units that a folder, archive (`T0949.3D.srv.tar.gz`) or lone model is named for."""
    name = name_key(path.name)
    bare = without_archive_ending(name)
    if path.is_dir():
        names = [name]
    elif bare != name:
        names = [bare, name.partition(".")[0]]
    else:
        target = parse_model_name(name).target or ""
        names = [target, target.removesuffix("o")]
    return tuple(next((owners[name] for name in names if name in owners), ()))


def _units(
    folder: Path, listed: Path | None, unassigned: dict[str, str], plain: Unit
) -> tuple[list[Unit], dict[str, list[Unit]]]:
    """The units, and which of them each target's or unit's name stands for."""
    files: dict[str, Path] = {}
    for path in _visible(folder):
        if (other := files.setdefault(name_key(stem(path.name)), path)) != path:
            raise InputError(f"{folder} has both {other.name} and {path.name} for one target; keep one")
    units: list[tuple[Unit, str]] = []
    for row in read_units(listed).to_dicts() if listed else []:
        name, target = row["unit"], stem(row["target"] or split_unit(row["unit"])[0])
        own = files.get(name_key(name))
        file = own or files.get(name_key(target))
        if file is None:
            unassigned[f"unit {name}"] = f"{folder} has no file for it"
        elif not (own or row["residues"] or row["chain"]) and split_unit(name)[1] not in (None, "D0"):
            raise InputError(f"{listed}: unit {name} is cut from {file.name}, so it needs residues or a chain")
        else:
            units.append((_described(plain, name, os.fspath(file), row), target))
    used = {unit.target for unit, _ in units}
    for path in files.values():
        if os.fspath(path) not in used:
            units.append((replace(plain, name=stem(path.name), target=os.fspath(path)), split_unit(stem(path.name))[0]))
    if not units:
        raise InputError(f"{folder} holds no target")
    owners: dict[str, list[Unit]] = {}
    for unit, target in units:
        for name in {name_key(unit.name), name_key(target)}:
            owners.setdefault(name, []).append(unit)
    return [unit for unit, _ in units], owners


def _manifest(source: SheetSource, plain: Unit) -> Round:
    optional = ["unit", "number", "kind", *UNIT_COLUMNS, *SAMPLE_COLUMNS]
    aliases = ALIASES | {"predictor": "group"}
    sheet = read_sheet(source, ["target", "model", "group"], optional=optional, aliases=aliases)
    base = Path() if isinstance(source, pl.DataFrame) else Path(source).parent

    def resolved(text: str) -> str:
        # Unlike Path's, this leaves a name such as ~draft.pdb as it is.
        return os.fspath(base / os.path.expanduser(text))  # noqa: PTH111

    columns = [*map(sheet.required, ("target", "model", "group")), sheet.optional("unit"), *sheet.cells[FILE, LINE]]
    columns += [sheet.whole_numbers("seed", 2**53), sheet.whole_numbers("sample"), sheet.numbers("ranking_score")]
    table = pl.DataFrame(
        [*columns, sheet.whole_numbers("number"), kinds_of(sheet), *cuts_of(sheet), *classes_of(sheet)]
    )
    table = table.with_columns(pl.col("class", "pool").drop_nulls().first().over("target", "unit", *SELECTION_COLUMNS))
    if table.is_empty():
        raise InputError("the manifest has no rows")
    paths = {text: os.path.normpath(resolved(text)) for text in table["target"].unique()}
    # A unit without a name takes its target's, or the whole path where two targets share a file name.
    stems_differ = len({name_key(stem(path)) for path in paths.values()}) == len(set(paths.values()))
    units: dict[str, Unit] = {}
    origins: dict[str, list[Origin]] = {}
    for row in table.iter_rows(named=True):
        path = paths[row["target"]]
        parts = stem(path) if stems_differ else os.path.normpath(row["target"]), row["chain"], row["residues"]
        name = row["unit"] or ":".join(filter(None, [*parts, row["assembly"] and f"assembly{row['assembly']}"]))
        own = _described(plain, name, path, row)
        unit = units.setdefault(name_key(name), own)
        if (unit.target, unit.selection) != (path, own.selection):
            raise InputError(
                f"{row[FILE]}, line {row[LINE]}: unit {name} has another target, chain, residues or assembly above"
            )
        stated = {column: row[column] for column in SAMPLE_COLUMNS if row[column] is not None}
        origin = Origin(resolved(row["model"]), (unit,), row["group"], row["number"], row["kind"], own.options, stated)
        origins.setdefault(unit.name, []).append(origin)
    ordered = [origin for of_unit in origins.values() for origin in of_unit]
    # A predictor's files that are listed one by one get what their folders say of them.
    files = [origin.path for origin in ordered if may_be_prediction(origin.path) and Path(origin.path).is_file()]
    listed = {file: [Source(file, prediction=found)] for file, found in zip(files, predictions_of(files), strict=True)}
    return Round(list(units.values()), ordered, _listed=listed)
