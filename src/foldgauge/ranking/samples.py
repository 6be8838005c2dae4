"""Read a benchmark's table of samples, and its clusters of units."""

from collections.abc import Iterable

import polars as pl

from ..errors import InputError
from ..io.sheets import FILE, LINE, Sheet, SheetSource, as_source
from ..measures.measure import Measure
from . import columns
from .names import name_keys, one_spelling
from .pool import listing
from .tables import read_table, within_range

CONFIDENCES = {"ranking_score": "Ranking score", "plddt": "pLDDT", "ptm": "pTM", "iptm": "ipTM"}
UNIT_COLUMNS = ("category", "class", "cluster")
SAMPLE_COLUMNS = ("seed", "sample", "rank", "model")
_STATUSES = {"ok": "ok", "error": "error", "failed": "error", "missing": "missing"}
_SPELLINGS = {
    "unit": "units target pdb_id entry_id",
    "predictor": "method group",
    "cluster": "cluster_id",
    "ranking_score": "ranking_confidence confidence_score aggregate_score",
    "dockq": "dockq_score",
    "irmsd": "irms",
    "lrmsd": "lrms",
}
_ALIASES = columns.ALIASES | {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}


def measures_in(names: Iterable[str], extra: Iterable[Measure] = ()) -> list[Measure]:
    """Return the measures among these column names, in their order."""
    known = columns.quantities(extra)
    return [known[name] for name in names if name in known]


def read_samples(source: SheetSource) -> tuple[pl.DataFrame, list[str]]:
    """Return the table's samples in its order, and notices. A value outside its measure's range is refused."""
    sheet = read_table(as_source(source), ["unit", "predictor"], aliases=_ALIASES)
    if sheet.cells.is_empty():
        raise InputError("the table has no rows of scores")
    name, measures, notices = sheet.cells[FILE][0], measures_in(sheet.cells.columns), list[str]()
    predictors = one_spelling(sheet.required("predictor"))
    units, status = _units(sheet.required("unit"), predictors), sheet.choice("status", _STATUSES).fill_null("ok")
    # A failed run may have left a mark such as -1 in place of its scores.
    scored = Sheet(sheet.cells.with_columns(pl.when(status == "ok").then(pl.col(m.name)) for m in measures))
    values = [within_range(scored, m, scored.numbers(m.name), True, notices, "predictor") for m in measures]
    described = [_of_units(sheet, units, column) for column in UNIT_COLUMNS]
    # A spreadsheet may write seed 1 as 1.0.
    labels = [sheet.optional(column).str.replace("^([0-9]+)[.,]0+$", "$1") for column in SAMPLE_COLUMNS]
    samples = pl.DataFrame([units, predictors, *described, *labels, status])
    samples = samples.with_columns(sheet.text("note"), *values, *map(sheet.numbers, CONFIDENCES))
    unused = [column for column in sheet.cells.columns if column not in (*samples.columns, FILE, LINE)]
    if not any(column.count() for column in values):
        others = f" Its other columns are {listing(unused)}." if unused else ""
        raise InputError(f"{name}: it has no values of a measure such as dockq or lddt.{others}")
    if unused:
        notices.append(f"These columns are not known measures, and are not used: {listing(unused)}.")
    named = samples.filter(pl.col("sample").is_not_null() | pl.col("model").is_not_null())
    if len(again := named.filter(~pl.struct("unit", "predictor", *SAMPLE_COLUMNS).is_first_distinct())):
        notices.append(
            f"{len(again)} rows repeat the seed, sample and model of an earlier row, as in unit {again['unit'][0]}. "
            "Each counts as a sample. If they are different chains or interfaces, give each its own unit."
        )
    absent = [column for column in samples.columns if column not in sheet and column not in ("status", "note")]
    return samples.drop(absent), notices


def _units(units: pl.Series, predictors: pl.Series) -> pl.Series:
    """Join spellings that differ in letter case, unless one predictor has both, as with 1abc_A and 1abc_a."""
    given = pl.DataFrame([units, predictors]).with_columns(joined=one_spelling(units))
    distinct = given.unique().filter(pl.struct("predictor", "joined").is_duplicated())["joined"]
    return units.zip_with(given["joined"].is_in(distinct.implode()), given["joined"])


def _of_units(sheet: Sheet, units: pl.Series, column: str) -> pl.Series:
    """Read a column that describes the unit. One of a unit's rows may give it for all, but none may contradict it."""
    text = sheet.optional(column)
    if not text.count():
        return text
    if column != "cluster":  # Clusters are often named after chains, whose letter case matters.
        text = one_spelling(text.str.to_lowercase() if column == "category" else text)
    first = pl.DataFrame([units, text]).select(pl.col(column).drop_nulls().first().over("unit")).to_series()
    sheet.refuse(text != first, column, "differs from an earlier row of the same unit")
    return first


def read_clusters(source: SheetSource) -> pl.DataFrame:
    """Return the columns unit and cluster, with one row for each unit."""
    sheet = read_table(as_source(source), ["unit", "cluster"], aliases=_ALIASES)
    units = sheet.required("unit")
    return pl.DataFrame([units, _of_units(sheet, units, "cluster")]).drop_nulls().unique(maintain_order=True)


def with_clusters(samples: pl.DataFrame, clusters: pl.DataFrame) -> pl.DataFrame:
    """Set the column `cluster`. A unit is found by its exact name, or else in any letter case."""
    loose = clusters.with_columns(name_keys(clusters["unit"])).unique("unit", keep="none")
    exact, similar = (
        units.replace_strict(listed["unit"], listed["cluster"], default=None, return_dtype=pl.String)
        for units, listed in ((samples["unit"], clusters), (name_keys(samples["unit"]), loose))
    )
    if not (found := exact.fill_null(similar)).count():
        raise InputError(f"the table of clusters names none of the units, such as {samples['unit'][0]}")
    return samples.with_columns(cluster=found)
