"""Read the true scores of models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ...errors import InputError
from ...io.sheets import FILE, LINE, Sheet, SheetSource, column_name
from ...measures.measure import Measure
from .. import columns
from ..names import one_spelling, parse_model_names
from ..tables import failure_marks, read_table, within_range
from .files import ALIASES, unit_of_scores
from .matching import model_keys, without_repeats

# These are PSBench's names. Its `tmscore_mmalign` is the TM-score that CASP16 used.
_SPELLINGS = columns.ALIASES | {"tmscore_mmalign": "tm_score", "rmsd": "rmsd_ca"}
_FILE_UNIT = "_file_unit"  # This column has the unit that a file's name gives, if the file has no column of units.


@dataclass(frozen=True)
class Truth:
    measure: Measure
    models: pl.DataFrame
    """A row for each model of each unit, with `unit`, `model`, its `key`, and its `true` score, which may be null."""
    is_unnamed: bool
    """Whether all the models are of one target, which only the file's name gave a name to."""


def read_truth(sources: Sequence[SheetSource], measure: str, lower: Collection[str], notices: list[str]) -> Truth:
    """Read the column `measure`. If it is none of foldgauge's, higher is better unless `lower` names it."""
    name = column_name(measure)
    known = columns.quantities().get(_SPELLINGS.get(name, name))
    chosen = replace(known or Measure(name=name, label=measure, decimals=3), name=name)
    if known and known.higher_is_better and name in lower:
        raise InputError(f"higher is already better for {name}; if the column holds another measure, rename it")
    aliases = ALIASES | {"gr#": "group"} | {alias: name for alias, meaning in _SPELLINGS.items() if meaning == name}
    if not sources:
        raise InputError("give one or more tables of true scores")
    sheet = _scored(Sheet(pl.concat((_read(source, name, aliases) for source in sources), how="diagonal")), name)
    stated, casp_units = sheet.text("unit"), _casp_units(sheet)
    units = stated.fill_null(casp_units).fill_null(sheet.cells[_FILE_UNIT])
    sheet.refuse(units.is_null(), "unit", "is empty")
    sheet, values = Sheet(sheet.cells.with_columns(unit=units)), sheet.numbers(name)
    is_published = casp_units.is_not_null() & sheet.text("group").is_not_null()  # by the Prediction Center
    values = values.set(failure_marks(sheet, chosen, values) & is_published, None)
    values = within_range(sheet, chosen, values, True, notices, "model")
    if not values.count():
        raise InputError(f"no model has a true value of {name}; choose another column with --measure")
    if not known:
        bounds = (0, 1) if values.is_between(0, 1).all() else (None, None)
        chosen = replace(chosen, bounds=bounds, higher_is_better=name not in lower)
        if name not in lower:
            notices.append(f"Higher is taken to be better for {name}. If it is not, name it in --lower-is-better.")
    models = sheet.cells.select(FILE, LINE, unit=one_spelling(sheet.cells["unit"]), model=sheet.text("model"))
    models = models.with_columns(key=model_keys(models["model"]), true=values)
    is_unnamed = len(sources) == 1 and not (stated.count() or casp_units.count())
    if is_unnamed:
        notices.append("The true scores have no column `target`, so all their models count as those of one target.")
    models = without_repeats(models, ["unit", "key"], "true", "true scores", notices)
    return Truth(chosen, models.drop(FILE, LINE), is_unnamed)


def _read(source: SheetSource, measure: str, aliases: dict[str, str]) -> pl.DataFrame:
    sheet = read_table(source, ["model", measure], ["model"], aliases=aliases)
    if measure not in sheet:
        place = "the data frame" if isinstance(source, pl.DataFrame) else source
        others = ", ".join(name for name in sheet.headings if name not in ("", "unit", "model"))
        raise InputError(f"{place}: it has no column {measure}; choose the true score with --measure from {others}")
    file_unit = pl.lit(None if "unit" in sheet else unit_of_scores(source), pl.String)
    return sheet.cells.with_columns(file_unit.alias(_FILE_UNIT))


def _scored(sheet: Sheet, measure: str) -> Sheet:
    """Return the rows that have a model, with the scores of failed ones emptied."""
    is_ok = ~sheet.text("status").str.to_lowercase().is_in(["error", "failed", "missing"]).fill_null(False)
    cells = sheet.cells.with_columns(pl.when(is_ok).then(pl.col(measure)))
    return Sheet(cells.filter(is_ok | sheet.text("model").is_not_null()))


def _casp_units(sheet: Sheet) -> pl.Series:
    """Take the units from CASP's names for the models, in the tables that have no column of units."""
    names = parse_model_names(sheet.required("model"))
    named = pl.when(pl.col(_FILE_UNIT).is_not_null()).then(names["target"] + ("-" + names["domain"]).fill_null(""))
    rows, unit = sheet.cells.select(FILE, unit=named), pl.col("unit")
    is_stray = rows.select(unit.is_null() & (unit.drop_nulls().n_unique().over(FILE) > 1)).to_series()
    sheet.refuse(is_stray, "model", "is not named after one of its table's targets; add a column `target`")
    return rows.select(unit.fill_null(unit.drop_nulls().first().over(FILE))).to_series()
