"""Read a round from a folder, a manifest, or a folder of targets and the predictors' folders."""

import functools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import polars as pl

from ...errors import InputError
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
from ...ranking.names import name_key, parse_model_name, split_unit, stem
from .layout import SAMPLE_COLUMNS, Origin, Round, Unit
from .matching import BY_JOB, NO_PREDICTION, TargetNames

_TABLE = rf"(\.(tsv|csv|txt))+{COMPRESSED_ENDING}"  # Notepad saves units.tsv as units.tsv.txt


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
                f"{row[FILE]}, line {row[LINE]}: unit {name} has another target, chain, residues, assembly or ligand "
                "above"
            )
        stated = {column: row[column] for column in SAMPLE_COLUMNS if row[column] is not None}
        origin = Origin(resolved(row["model"]), (unit,), row["group"], row["number"], row["kind"], own.options, stated)
        origins.setdefault(unit.name, []).append(origin)
    ordered = [origin for of_unit in origins.values() for origin in of_unit]
    # A predictor's files that are listed one by one get what their folders say of them.
    files = [origin.path for origin in ordered if may_be_prediction(origin.path) and Path(origin.path).is_file()]
    listed = {file: [Source(file, prediction=found)] for file, found in zip(files, predictions_of(files), strict=True)}
    return Round(list(units.values()), ordered, _listed=listed)
