"""One table of scores, from `assess` or from the Prediction Center."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import polars as pl

from ..errors import InputError
from ..io.sheets import FILE, LINE, Sheet, SheetSource, as_source, check_size, is_table, read_sheet
from ..io.sources import natural_order, without_compression
from ..measures.measure import Measure
from . import columns, lists
from .names import group_ids, one_spelling, parse_model_names
from .pool import listing

Tables = SheetSource | Iterable[SheetSource]
_ALIASES = lists.ALIASES | columns.ALIASES | {"np": "matched", "target_classification": "class"}
TABLE_ENDINGS = (".tsv", ".csv", ".txt", ".parquet")
_ALIGNMENT_COLUMNS = ("al0_p", "al4_p", "ali_p")  # The Prediction Center writes 0 in all three where LGA failed.


def read_scores(tables: Tables, measures: Sequence[Measure], used: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    """Return the columns unit, group, number, model, matched, name, kind, class, pool and `measures`, and notices.

    `ranked`, `segment` and `domain` say what a model's name does. A value outside its measure's range is refused if
    the measure is among `used`. In other columns it is null. The Prediction Center's marks of failed runs are NaN,
    and their rows are `marked`. All rows of its tables are `published`.
    """
    sources = map(as_source, [tables] if is_table(tables) else cast(Iterable[SheetSource], tables))
    files = [file for source in sources for file in table_files(source)]
    sheets = [read_table(file, ["unit", "group"], ["model", "group"], aliases=_ALIASES) for file in files]
    if not sheets:
        raise InputError("give one or more tables of scores")
    kinds = [[sheet.cells for sheet in sheets if ("unit" in sheet) == has_unit] for has_unit in (True, False)]
    parts = [_scores(Sheet(pl.concat(cells, how="diagonal")), measures, used) for cells in kinds if cells]
    scores = pl.concat([table for table, _ in parts], how="diagonal")
    if scores.is_empty():
        raise InputError("the tables have no rows of scores")
    notices = [notice for _, notices in parts for notice in notices]
    return scores.with_columns(one_spelling(scores["unit"]), group_ids(scores["group"])), notices


def table_files(source: SheetSource) -> Iterator[SheetSource]:
    """Yield the files that are read for this file or folder."""
    if isinstance(source, pl.DataFrame) or not Path(source).is_dir():
        yield source
    elif Path(source, "scores.tsv").exists():
        yield Path(source, "scores.tsv")
    else:
        names = [path.name for path in Path(source).iterdir() if not path.name.startswith(".")]
        tables = [name for name in names if without_compression(name).lower().endswith(TABLE_ENDINGS)]
        if not tables:
            raise InputError(f"{source}: it holds no table ({', '.join(TABLE_ENDINGS)})")
        if others := natural_order({*names} - {*tables}):
            logging.getLogger("foldgauge").warning("%s: not read as tables: %s.", source, listing(others))
        yield from (Path(source, name) for name in natural_order(tables))


def read_table(source: SheetSource, *needed: Collection[str], aliases: Mapping[str, str]) -> Sheet:
    """Read a table as `read_sheet` does, or from a Parquet file."""
    if not isinstance(source, pl.DataFrame) and os.fspath(source).lower().endswith(".parquet"):
        try:
            scan = pl.scan_parquet(Path(source), glob=False)
            check_size(source, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            table = scan.collect()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{source}: it is not a readable Parquet file ({str(error).splitlines()[0]})") from None
        sheet = read_sheet(table, *needed, aliases=aliases)
        return Sheet(sheet.cells.with_columns(pl.lit(os.fspath(source)).alias(FILE)), headings=sheet.headings)
    return read_sheet(source, *needed, aliases=aliases)


def _scores(sheet: Sheet, measures: Sequence[Measure], used: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    published = "unit" not in sheet
    if published:
        sheet = Sheet(sheet.cells.filter(~sheet.required("model").str.to_lowercase().str.starts_with("starting")))
    models, groups = sheet.optional("model"), sheet.required("group")
    names, kinds = parse_model_names(models), lists.kinds_of(sheet)
    if published:
        sheet.refuse(names["target"].is_null(), "model", "is not named as CASP names models; add a column `unit`")
        units = names["target"] + ("-" + names["domain"]).fill_null("")
        kinds = kinds.fill_null("human")
    else:
        units = sheet.required("unit")
    numbers = sheet.whole_numbers("number").fill_null(names["number"])
    present = [measure for measure in measures if measure.name in sheet]
    sheet = Sheet(sheet.cells.with_columns(unit=units))
    sheet, notices = _without_errors(sheet, [name for name in ("matched", *(m.name for m in present)) if name in sheet])
    values, marked, counts = [], pl.repeat(False, len(units), eager=True), []
    for measure in present:
        given = sheet.numbers(measure.name)
        if published:
            failed = failure_marks(sheet, measure, given)
            given = given.set(failed, math.nan)
            # Some failed runs are `inf` or `nan`, which are read as empty cells.
            marked |= failed | ~sheet.cells[measure.name].cast(pl.Float64, strict=False).is_finite().fill_null(True)
            if failed.any():
                counts.append(f"{failed.sum()} of {measure.name}")
        values.append(within_range(sheet, measure, given, measure.name in used, notices))
    if counts:
        notices.append(
            f"Values that mark failed runs in the Prediction Center's tables are read as missing: {', '.join(counts)}."
        )
    ranked = names["ranked"] & sheet.text("ranked").str.to_lowercase().ne_missing("false")
    described = {"model": models, "name": sheet.optional("name"), "kind": kinds}
    table = pl.DataFrame({"unit": units, "group": groups, "number": numbers} | described)
    table = table.with_columns(*lists.classes_of(sheet), sheet.numbers("matched"), *values, ranked)
    return table.with_columns(*names["segment", "domain"], marked=marked, published=published), notices


def _without_errors(sheet: Sheet, scores: list[str]) -> tuple[Sheet, list[str]]:
    """Empty the `scores` of rows whose status says that they failed."""
    failed = sheet.text("status").str.to_lowercase().is_in(["error", "failed"]).fill_null(False)
    errors = Sheet(sheet.cells.filter(failed))
    if not any(errors.optional(name).count() for name in scores):
        return sheet, []
    notice = f"Rows whose status is error or failed ({failed.sum()} in all) count as missing, whatever their values."
    return Sheet(sheet.cells.with_columns(pl.when(~failed).then(pl.col(scores)))), [notice]


def _rounding(measure: Measure) -> float:
    """Return how far beyond a bound rounding may put a value: one in the last printed place, and 0.01 at most."""
    return 10.0 ** -max(measure.decimals, 2) + 1e-9


def failure_marks(sheet: Sheet, measure: Measure, given: pl.Series) -> pl.Series:
    """Mark the rows in which the Prediction Center's value says that its program failed."""
    failed = (given == -1) & (measure.limits[0] > -1)
    if measure.name in _ALIGNMENT_COLUMNS:
        al0, al4, ali = map(sheet.numbers, _ALIGNMENT_COLUMNS)
        # AL0_P is rarely over 100. On another scale ALI_P, which is no less, would be over 100 too.
        failed |= ((al0 == 0) & (al4 == 0) & (ali == 0)) | ((given > 100 + _rounding(measure)) & (ali <= 100))
    return failed.fill_null(False)


def within_range(
    sheet: Sheet, measure: Measure, given: pl.Series, is_used: bool, notices: list[str], author: str = "group"
) -> pl.Series:
    """Refuse values outside the range, or drop them with a notice. One that rounding explains becomes the bound."""
    values = given.clip(*measure.limits)
    outside = ((values - given).abs().fill_nan(0) > _rounding(measure)).fill_null(False)
    if outside.any():
        row = sheet.cells.filter(outside).row(0, named=True)
        fault = (
            f"{row[FILE]}, line {row[LINE]}: {measure.name} {row[measure.name].strip()[:80]!r} of {author} "
            f"{row[author]} in unit {row['unit']} is outside the measure's range, {measure.range_text}"
        )
        if is_used:
            raise InputError(f"{fault}; correct it, or leave it empty if the run failed")
        notices.append(f"{fault}. Such values of {measure.name} ({outside.sum()} in all) are read as missing.")
    return values.set(outside, None)
