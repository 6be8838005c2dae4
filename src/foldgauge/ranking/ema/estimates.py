"""Read estimates of accuracy from tables and from CASP's QA files, and pair each with its true score."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ...errors import InputError
from ...io.casp_qa import is_qa_file, read_qa
from ...io.sheets import FILE, LINE, Sheet, SheetSource, column_name
from .. import columns
from ..names import group_ids
from ..pool import listing
from ..tables import read_table
from .files import ALIASES, target_and_method, word_key
from .matching import match_models, target_names, without_repeats
from .truth import Truth

QaScore = Literal["overall", "interface"]
_ALIASES = ALIASES | {"estimator": "method"} | dict.fromkeys(["score", "prediction", "predicted_score"], "estimate")
# These columns describe a model, as in the tables of `assess`, `benchmark` and `confidence`, and estimate nothing.
_DESCRIPTIONS = """
    unit model method group number name kind class pool category cluster chains status note predictor job seed sample
    rank target_length matched length index id unnamed:_0 # near_best
"""
_NOT_ESTIMATES = {"", *_DESCRIPTIONS.split()}


@dataclass(frozen=True)
class _File:
    """The rows of a file have `target`, `model`, `FILE` and `LINE`. Its values have `at`, `group` and `estimate`."""

    rows: pl.DataFrame
    values: pl.DataFrame


def read_estimates(
    sources: Sequence[SheetSource],
    truth: Truth,
    true_sources: Sequence[SheetSource],
    qa_score: QaScore,
    lower: Collection[str],
    notices: list[str],
) -> pl.DataFrame:
    """Return the `row` of the true scores, the `group`, the value as `given`, and the `estimate`, which is higher
    for a better model. `lower` has the column names of the groups for which it must be turned around.
    """
    targets = {word_key(name): name for name in target_names(truth.models["unit"])}
    files, qa_sheets, unread = [], [], dict[str, None]()
    true_files = {_identity(source) for source in true_sources}
    for source in sources:
        if not isinstance(source, pl.DataFrame) and is_qa_file(os.fspath(source)):
            qa_sheets.append(_qa_sheet(source, *target_and_method(source, targets)))
            continue
        sheet = read_table(source, ["model"], aliases=_ALIASES)
        # In a table that holds the true scores too, the other measures are no estimates.
        is_true = _identity(source) in true_files
        measures = [name for name in sheet.headings if is_true and _is_true_score(name, truth)]
        files.append(_table(sheet, measures, *target_and_method(source, targets), unread))
    if unread:
        notices.append(f"These columns are not read as estimates: {listing(list(unread))}.")
    if qa_sheets:
        files.append(_qa_estimates(qa_sheets, qa_score, notices))
    if not any(len(file.values) for file in files):
        raise InputError("there are no estimates; give a column `model`, and a column of numbers for each method")
    return _turned(_matched(files, truth, notices), lower, notices)


def _identity(source: SheetSource) -> object:
    return id(source) if isinstance(source, pl.DataFrame) else os.path.realpath(source)


def _is_true_score(name: str, truth: Truth) -> bool:
    measure = columns.ALIASES.get(name, name).removesuffix("_sd")
    return name == truth.measure.name or measure in columns.quantities() or name.startswith(("tmscore", "rmsd"))


def _table(sheet: Sheet, measures: list[str], target: str | None, method: str, unread: dict[str, None]) -> _File:
    """Read a table with a column for each method, or with a column `method`."""
    headings = {
        name: text for name, text in sheet.headings.items() if name not in _NOT_ESTIMATES and name not in measures
    }
    names = [name for name in headings if name != "estimate" and not _has_numbers(sheet, name)]
    unread |= dict.fromkeys(headings[name] for name in names if sheet.optional(name).count())
    headings = {name: text for name, text in headings.items() if name not in names}
    if "method" in sheet and "estimate" in headings:
        unread |= dict.fromkeys(text for name, text in headings.items() if name != "estimate")
        headings = {"estimate": ""}
    if "method" in sheet and len(headings) > 1:
        raise InputError(
            f"{sheet.cells[FILE][0]}: it has a column `method`, so name its column of estimates `estimate`; "
            f"it has {listing(list(headings.values()))}"
        )
    if list(headings) == ["estimate"]:
        headings["estimate"] = method
    values = [
        pl.DataFrame({"estimate": sheet.numbers(name)})
        .with_row_index("at")
        .with_columns(group=sheet.required("method") if "method" in sheet else pl.lit(heading))
        for name, heading in headings.items()
    ]
    long = pl.concat([pl.DataFrame(schema={"at": pl.UInt32, "estimate": pl.Float64, "group": pl.String}), *values])
    long = long.drop_nulls("estimate")
    is_used = pl.repeat(False, len(sheet.cells), eager=True).scatter(long["at"], True)
    targets = sheet.text("unit") if "unit" in sheet else pl.lit(target, pl.String)
    for column in ("model", "unit"):
        if column in sheet:
            sheet.refuse(is_used & sheet.text(column).is_null(), column, "is empty")
    return _File(sheet.cells.select(FILE, LINE, target=targets, model=sheet.text("model")), long)


def _has_numbers(sheet: Sheet, column: str) -> bool:
    return sheet.cells[column].str.contains(r"^\s*[-+\u{2212}]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?\s*$").any()


def _qa_sheet(source: str | os.PathLike[str], target: str | None, method: str) -> tuple[str, pl.DataFrame]:
    cells = read_qa(os.fspath(source)).cells
    stated = pl.col("unit", "method").replace("", None)
    return os.fspath(source), cells.with_columns(stated).with_columns(
        pl.col("unit").fill_null(pl.lit(target, pl.String)), pl.col("method").fill_null(method)
    )


def _qa_estimates(files: list[tuple[str, pl.DataFrame]], qa_score: QaScore, notices: list[str]) -> _File:
    if empty := [name for name, cells in files if cells.is_empty()]:
        notices.append(f"These QA files have no estimates, as in QMODE 3, which only picks models: {listing(empty)}.")
    cells = pl.concat(cells for _, cells in files)
    stage = pl.col("stage").cast(pl.Int64, strict=False).fill_null(1)
    last = cells.filter(stage == stage.max().over("unit", "method"))
    if len(last) < len(cells):
        notices.append("Where a group sent several QA files for a target, the one with the highest MODEL index counts.")
    if qa_score == "interface" and not last["interface"].count():
        notices.append("The QA files have no estimates for interfaces, so their overall estimates are judged.")
        qa_score = "overall"
    elif last["interface"].count():
        notices.append(f"The QA files' {qa_score} estimates are judged; see --qa-score.")
    sheet = Sheet(last.with_columns(estimate=pl.col(qa_score).replace(["X", "x"], None)))
    values = last.select(estimate=sheet.numbers("estimate"), group="method").with_row_index("at")
    return _File(last.select(FILE, LINE, target="unit", model="model"), values.drop_nulls("estimate"))


def _matched(files: list[_File], truth: Truth, notices: list[str]) -> pl.DataFrame:
    rows = pl.concat(file.rows for file in files).with_row_index("at")
    starts = pl.Series([0, *(len(file.rows) for file in files[:-1])]).cum_sum()
    values = pl.concat(file.values.with_columns(pl.col("at") + at) for file, at in zip(files, starts, strict=True))
    rows = rows.join(values, on="at", how="semi", maintain_order="left")
    found = match_models(truth.models, rows.select("target", "model").unique(maintain_order=True), notices)
    rows = rows.join(found, on=["target", "model"], nulls_equal=True, maintain_order="left")
    values = values.with_columns(group_ids(values["group"])).join(rows["at", "row"], on="at", maintain_order="left")
    if values.n_unique(["row", "group"]) < len(values):
        values = values.join(rows.drop("target"), on=["at", "row"], maintain_order="left")
        values = values.with_columns(unit=truth.models["unit"].gather(values["row"]))
        values = without_repeats(values, ["row", "group"], "estimate", "estimates", notices)
    return values["row", "group", "estimate"]


def _turned(estimates: pl.DataFrame, lower: Collection[str], notices: list[str]) -> pl.DataFrame:
    known = {name for name, measure in columns.quantities().items() if not measure.higher_is_better}
    names = {group: column_name(group) for group in estimates["group"].unique(maintain_order=True)}
    turned = [group for group, name in names.items() if name in lower or columns.ALIASES.get(name, name) in known]
    if turned:
        notices.append(f"A lower estimate means a better model for {listing(turned)}.")
    sign = pl.when(pl.col("group").is_in(turned)).then(-1).otherwise(1)
    return estimates.with_columns(pl.col("estimate") * sign, given="estimate")
