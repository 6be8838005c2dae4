"""Read estimates of accuracy from tables and from CASP's QA files, and pair each with its true score."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ...errors import InputError
from ...io.casp_qa import is_qa_file, read_qa
from ...io.sheets import FILE, LINE, Sheet, SheetSource, column_name
from ...measures.catalogue import BETWEEN_CHAINS
from .. import columns
from ..names import group_ids
from ..pool import listing
from ..tables import read_table
from .files import ALIASES, targets_and_methods
from .matching import match_models, target_names, without_repeats
from .truth import Truth

QaScore = Literal["overall", "interface"]
_ALIASES = ALIASES | dict.fromkeys(["estimator", "variable"], "method")  # `melt` writes variable and value.
_ALIASES |= dict.fromkeys(["score", "prediction", "predicted_score", "value"], "estimate")
# These columns describe a model, as in the tables of `assess`, `benchmark` and `confidence`, and estimate nothing.
_DESCRIPTIONS = """
    unit model method group number name kind class pool category cluster chains status note predictor job seed sample
    rank target_length matched length index id unnamed:_0 # near_best
"""
_NOT_ESTIMATES = {"", *_DESCRIPTIONS.split()}
_NUMBER = r"^\s*[-+\u{2212}]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?\s*$"
_VALUES = pl.Schema({"at": pl.UInt32, "estimate": pl.Float64, "group": pl.String})


@dataclass(frozen=True)
class _File:
    """The rows of a file have `target`, `model`, `FILE` and `LINE`. Each of its `_VALUES` is `at` one of the rows."""

    rows: pl.DataFrame
    values: pl.DataFrame


def read_estimates(
    sources: Sequence[SheetSource],
    truth: Truth,
    true_sources: Sequence[SheetSource],
    qa_score: QaScore | None,
    lower: Collection[str],
    notices: list[str],
) -> pl.DataFrame:
    """Return the `row` of the true scores, the `group`, the value as `given`, and the `estimate`, which is higher
    for a better model. `lower` has the column names of the groups for which it must be turned around.
    """
    labels = targets_and_methods(sources, target_names(truth.models["unit"]))
    files, qa_sheets, unread = [], [], dict[str, None]()
    true_files = {_identity(source) for source in true_sources}
    for source, (target, method) in zip(sources, labels, strict=True):
        if not isinstance(source, pl.DataFrame) and is_qa_file(os.fspath(source)):
            qa_sheets.append(_qa_sheet(source, target, method))
            continue
        sheet = read_table(source, ["model"], aliases=_ALIASES)
        # In a table that holds the true scores too, the other measures that need the target are no estimates.
        is_true = _identity(source) in true_files
        measures = [name for name in sheet.headings if is_true and _is_true_score(name, truth)]
        files.append(_table(sheet, measures, target, method, unread))
    methods = {method for file in files for method in file.values["group"].unique()}
    if unused := [heading for heading in unread if heading not in methods]:
        notices.append(f"These columns are empty, or are not read as estimates: {listing(unused)}.")
    if qa_sheets:
        name = columns.ALIASES.get(truth.measure.name, truth.measure.name)
        usual: QaScore = "interface" if name in [measure.name for measure in BETWEEN_CHAINS] else "overall"
        files.append(_qa_estimates(qa_sheets, qa_score or usual, notices))
    if not any(len(file.values) for file in files):
        raise InputError("there are no estimates; give QA files, or a table with `model` and a column for each method")
    return _turned(_matched(files, truth, notices), {*lower} - {truth.measure.name}, notices)


def _identity(source: SheetSource) -> object:
    return id(source) if isinstance(source, pl.DataFrame) else os.path.realpath(source)


def _is_true_score(name: str, truth: Truth) -> bool:
    measure = columns.quantities().get(columns.ALIASES.get(name, name).removesuffix("_sd"))
    return name == truth.measure.name or name.startswith(("tmscore", "rmsd")) or bool(measure and measure.needs_target)


def _table(sheet: Sheet, measures: list[str], target: str | None, method: str, unread: dict[str, None]) -> _File:
    """Read a table with a column for each method, or with the columns `method` and `estimate`."""
    rows = sheet.cells.select(
        FILE,
        LINE,
        target=sheet.text("unit") if "unit" in sheet else pl.lit(target, pl.String),
        model=sheet.text("model"),
    )
    offered = [name for name in sheet.headings if name not in _NOT_ESTIMATES and name not in measures]
    numbers = _numeric_columns(sheet, offered)
    names = numbers.columns
    # Where each model has one row, `group` says who made the model, and not who judged it.
    is_judge = "group" in sheet and "estimate" in names and rows.n_unique(["target", "model"]) < len(rows)
    judges = "method" if "method" in sheet else "group" if is_judge else None
    if judges and "estimate" in names:
        names = ["estimate"]
    elif judges and len(names) > 1:
        raise InputError(
            f"{rows[FILE][0]}: it has a column `method`, so name its column of estimates `estimate`; "
            f"it has {listing([sheet.headings[name] for name in names])}"
        )
    unread |= dict.fromkeys(sheet.headings[name] for name in offered if name not in names)
    headings = {"estimate": method} if names == ["estimate"] else sheet.headings
    if not names:
        return _File(rows, _VALUES.to_frame())
    values = numbers.with_row_index(LINE).unpivot(names, index=LINE, variable_name="group", value_name="_value")
    groups = sheet.required(judges) if judges else pl.col("group").replace(dict(headings))
    values = values.select(at=LINE, estimate="_value", group=groups).filter(pl.col("estimate").is_finite())
    is_used = pl.repeat(False, len(rows), eager=True).scatter(values["at"], True)
    sheet.refuse(is_used & rows["model"].is_null(), "model", "is empty")
    if "unit" in sheet:
        sheet.refuse(is_used & rows["target"].is_null(), "unit", "is empty")
    return _File(rows, values)


def _numbers(sheet: Sheet, column: str) -> pl.Series:
    """Read a column of estimates, in which CASP writes X for none."""
    return Sheet(sheet.cells.with_columns(pl.col(column).replace(["X", "x"], None))).numbers(column)


def _numeric_columns(sheet: Sheet, names: list[str]) -> pl.DataFrame:
    """Read those of the columns that hold numbers. Plain numbers are read all at once, since that is much faster."""
    cells = sheet.cells[:, names]
    plain = cells.cast(pl.Float64, strict=False)
    read = [
        values if values.count() == text.count() else _numbers(sheet, text.name)
        for text, values in zip(cells, plain, strict=True)
        if values.count() or text.name == "estimate" or (text.count() and text.str.contains(_NUMBER).any())
    ]
    return pl.DataFrame(read)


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
    estimates = _numbers(Sheet(last.rename({qa_score: "estimate"})), "estimate")
    values = last.select(estimate=estimates, group="method").with_row_index("at").drop_nulls("estimate")
    return _File(last.select(FILE, LINE, target="unit", model="model"), values)


def _matched(files: list[_File], truth: Truth, notices: list[str]) -> pl.DataFrame:
    rows = pl.concat(file.rows for file in files).with_row_index("at")
    starts = pl.Series([0, *(len(file.rows) for file in files[:-1])]).cum_sum()
    values = pl.concat(file.values.with_columns(pl.col("at") + at) for file, at in zip(files, starts, strict=True))
    rows = rows.join(values, on="at", how="semi", maintain_order="left")
    if truth.is_unnamed and rows["target"].n_unique() == 1:
        rows = rows.with_columns(target=pl.lit(None, pl.String))
    found = match_models(truth.models, rows.select("target", "model").unique(maintain_order=True), notices)
    rows = rows.join(found, on=["target", "model"], nulls_equal=True, maintain_order="left")
    values = values.with_columns(group_ids(values["group"]))
    groups = values["group"].unique(maintain_order=True)
    values = values.join(rows["at", "row"], on="at", maintain_order="left")
    if lost := groups.filter(~groups.is_in(values["group"].unique().implode())).to_list():
        notices.append(f"Not ranked, since the true scores have none of their models: {listing(lost)}.")
    if values.n_unique(["row", "group"]) < len(values):
        values = values.join(rows.drop("target"), on=["at", "row"], maintain_order="left")
        values = values.with_columns(unit=truth.models["unit"].gather(values["row"]))
        values = without_repeats(values, ["row", "group"], "estimate", "estimates", notices)
    return values["row", "group", "estimate"]


def _turned(estimates: pl.DataFrame, lower: Collection[str], notices: list[str]) -> pl.DataFrame:
    measures = {name for name, measure in columns.quantities().items() if not measure.higher_is_better}
    aliases = {alias for alias, name in columns.ALIASES.items() if name in measures}
    known = {name.replace("_", "") for name in measures | aliases}  # A heading may be `Clash Score`.
    names = {group: column_name(group) for group in estimates["group"].unique(maintain_order=True)}
    if unknown := sorted({*lower} - {*names.values()}):
        methods = listing(list(names))
        raise InputError(f"--lower-is-better names {unknown[0]}, which is neither the measure nor a method ({methods})")
    turned = [group for group, name in names.items() if name in lower or name.replace("_", "") in known]
    if turned:
        notices.append(f"A lower estimate means a better model for {listing(turned)}.")
    sign = pl.when(pl.col("group").is_in(turned)).then(-1).otherwise(1)
    return estimates.with_columns(pl.col("estimate") * sign, given="estimate")
