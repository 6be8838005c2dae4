"""Read the true scores of models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ...errors import InputError
from ...io.sheets import FILE, LINE, Sheet, SheetSource, column_name
from ...measures.measure import Measure
from .. import columns
from ..names import one_spelling, parse_model_names
from ..pool import listing
from ..tables import failure_marks, read_table, within_range
from .files import ALIASES, unit_of_scores
from .matching import model_keys, without_repeats

# These are PSBench's names. Its `tmscore_mmalign` is the TM-score that CASP16 used.
_SPELLINGS = columns.ALIASES | {"tmscore_mmalign": "tm_score", "rmsd": "rmsd_ca"}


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
    aliases = ALIASES | {alias: name for alias, meaning in _SPELLINGS.items() if meaning == name}
    sheets = [_with_units(source, _read(source, name, aliases)) for source in sources]
    if not sheets:
        raise InputError("give one or more tables of true scores")
    sheet = Sheet(pl.concat([sheet.cells for sheet in sheets], how="diagonal"))
    values = sheet.numbers(name)
    values = values.set(failure_marks(sheet, chosen, values) & sheet.cells["_published"], None)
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
    is_unnamed = len(sheets) == 1 and sheet.cells["_unnamed"].all()
    if is_unnamed:
        notices.append("The true scores have no column `target`, so all their models count as those of one target.")
    models = without_repeats(models, ["unit", "key"], "true", "true scores", notices)
    return Truth(chosen, models.drop(FILE, LINE), is_unnamed)


def _read(source: SheetSource, measure: str, aliases: dict[str, str]) -> Sheet:
    """Return the rows that have a model, with the scores of failed ones emptied."""
    sheet = read_table(source, ["model", measure], ["model"], aliases=aliases)
    if measure not in sheet:
        place = "the data frame" if isinstance(source, pl.DataFrame) else source
        others = ", ".join(name for name in sheet.headings if name not in ("", "unit", "model"))
        raise InputError(f"{place}: it has no column {measure}; choose the true score with --measure from {others}")
    is_ok = ~sheet.text("status").str.to_lowercase().is_in(["error", "failed", "missing"]).fill_null(False)
    cells = sheet.cells.with_columns(pl.when(is_ok).then(pl.col(measure)))
    sheet = Sheet(cells.filter(is_ok | sheet.text("model").is_not_null()))
    sheet.required("model")
    return sheet


def _with_units(source: SheetSource, sheet: Sheet) -> Sheet:
    """Take the units from their column, or else from CASP's names for the models, or else from the file's name.

    The rows of the Prediction Center's tables are `_published`, and those that go by the file's name `_unnamed`.
    """
    if "unit" in sheet:
        return Sheet(sheet.cells.with_columns(unit=sheet.required("unit"), _published=False, _unnamed=False))
    names = parse_model_names(sheet.text("model"))
    units = names["target"] + ("-" + names["domain"]).fill_null("")
    named = units.drop_nulls().unique(maintain_order=True).to_list()
    if len(named) > 1:
        sheet.refuse(units.is_null(), "model", f"belongs to none of {listing(named)}; add a column `target`")
    units = units.fill_null(named[0] if named else unit_of_scores(source))
    return Sheet(sheet.cells.with_columns(unit=units, _published=bool(named) and "group" in sheet, _unnamed=not named))
