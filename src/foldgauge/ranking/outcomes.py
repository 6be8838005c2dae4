"""What each sample of a benchmark counts as, and which of a unit's samples is selected."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ..chemistry.components import POLYMERS
from ..errors import InputError
from ..kernels.types import Floats, Floats2, Ints, Mask
from ..measures.catalogue import BETWEEN_CHAINS
from ..measures.measure import NO_POLYMER, Measure
from ..scoring.categories import PROTEIN_CATEGORIES, SINGLE_CHAINS, likeliest_interface
from .samples import CONFIDENCES, SAMPLE_COLUMNS, UNIT_COLUMNS

MAX_PREDICTORS = 300  # Every pair is tested.
MAX_CELLS = 10_000_000  # predictors times units
SELECTIONS = ("top", "oracle", "mean")
FAILURE_COLUMNS = ("unit", "predictor", "seed", "sample", "model", "status", "note")


class PassMark(NamedTuple):
    text: str
    passes: Callable[[Floats], Mask]
    second: tuple[tuple[str, ...], float] | None = None
    """For a joint rule, the measures of which the first that a table has must also exceed this value."""


_PLI = ("lddt_pli", "lddt_pli_classic")
# The keys within a measure are columns of the summary.
PASS_MARKS = {
    "dockq": {
        "success": PassMark("DockQ ≥ 0.23", lambda values: values >= 0.23),
        "success_049": PassMark("DockQ ≥ 0.49", lambda values: values >= 0.49),
        "success_080": PassMark("DockQ ≥ 0.80", lambda values: values >= 0.80),
    },
    "tm_score": {"success": PassMark("TM-score ≥ 0.5", lambda values: values >= 0.5)},
    "ligand_rmsd": {
        "success": PassMark("ligand RMSD < 2 Å", lambda values: values < 2),
        "success_foldbench": PassMark(
            "ligand RMSD < 2 Å and lDDT-PLI > 0.8", lambda values: values < 2, (("lddt_pli_classic", "lddt_pli"), 0.8)
        ),
    },
    "pocket_rmsd": {
        "success": PassMark("pocket RMSD < 2 Å", lambda values: values < 2),
        "success_pb_valid": PassMark(
            "pocket RMSD < 2 Å and PB-valid", lambda values: values < 2, (("pb_valid",), 0.999)
        ),
    },
    **{name: {"success": PassMark("lDDT-PLI > 0.8", lambda values: values > 0.8)} for name in _PLI},
}
_UNIT = ("unit", "type", "interface")
_PART_KEYS = [*_UNIT, "predictor", *SAMPLE_COLUMNS]
_INTERFACE_TYPE = re.compile("(protein|rna|dna)-(protein|peptide|rna|dna)|ligand|ion")


@dataclass(frozen=True)
class Units:
    """Some of a grid's units. `at` has their positions, and `cluster_starts` where each cluster begins among these."""

    at: Ints
    cluster_starts: Ints

    def cluster_means(self, values: Floats2) -> Floats2:
        """Average the columns, one for each of these units, within each cluster."""
        return values if len(self.cluster_starts) == len(self.at) else run_means(values, self.cluster_starts)


@dataclass(frozen=True)
class Grid:
    """Every predictor's samples of every unit.

    `rows` is sorted by predictor, cluster, unit and falling confidence. Each predictor has at least one row for each
    unit, and `starts` has the first of them. `failed` marks, for each measure, the rows that should have a value and
    have none. They count as `worst`, which is NaN if failures are dropped.
    """

    rows: pl.DataFrame
    starts: Ints
    predictors: list[str]
    categories: dict[str, Units]
    measures: list[Measure]
    failed: dict[str, Mask]
    worst: dict[str, float]
    counts_failures: bool

    def outcomes(self, measure: Measure) -> dict[str, Floats]:
        """Return each row's value as `mean`, and its 0 or 1 for each pass mark. NaN is a row that does not count."""
        values, failed = self.rows[measure.name].to_numpy(), self.failed[measure.name]
        no_pass = np.where(failed & self.counts_failures, 0.0, np.nan)
        outcomes = {"mean": np.where(failed, self.worst[measure.name], values)}
        for name, mark in PASS_MARKS.get(measure.name, {}).items():
            passes = mark.passes(values).astype(float)
            if mark.second:
                names, least = mark.second
                if not (other := next((name for name in names if name in self.failed), None)):
                    continue
                second = self.rows[other].to_numpy()
                passes = np.where(np.isnan(second) & ~self.failed[other], np.nan, passes * (second > least))
            outcomes[name] = np.where(np.isnan(values), no_pass, passes)
        return outcomes

    def select(self, values: Floats, higher_is_better: bool) -> Floats2:
        """Return a row for each selection and predictor, in this order, and a column for each unit."""
        first = np.minimum.reduceat(np.where(np.isnan(values), len(values), np.arange(len(values))), self.starts)
        best = (np.fmax if higher_is_better else np.fmin).reduceat(values, self.starts)
        selected = [np.append(values, np.nan)[first], best, run_means(values[None], self.starts)[0]]
        return np.reshape(selected, (len(SELECTIONS) * len(self.predictors), -1))

    def failed_units(self, measure: Measure) -> Floats2:
        """Mark, in the layout of `select`, the units in which the selection has no scored sample."""
        failed = self.failed[measure.name]
        every = np.logical_and.reduceat(failed, self.starts)
        marks = [failed[self.starts] if self.counts_failures else every, every, every]
        return np.reshape(marks, (len(SELECTIONS) * len(self.predictors), -1)).astype(float)

    def failures(self) -> pl.DataFrame:
        """List the rows that failed, and those that were scored but lack a value that their unit has elsewhere."""
        lacking = [pl.when(pl.Series(failed)).then(pl.lit(name)) for name, failed in self.failed.items()]
        names = pl.concat_str(pl.lit(None, pl.String), *lacking, separator=", ", ignore_nulls=True)
        part = pl.when(pl.col("type").is_in(["ligand", "ion"])).then("type").otherwise(pl.lit("interface"))
        place = pl.format(" for the {} {}", part, "interface").fill_null("")
        is_ok = pl.col("status") == "ok"
        note = pl.when(is_ok).then(pl.format("It has no value of {}{}.", names, place)).otherwise("note")
        return self.rows.with_columns(note=note, listed=~is_ok | (names != "")).filter("listed").select(FAILURE_COLUMNS)


def run_means(values: Floats2, starts: Ints) -> Floats2:
    """Average each run of columns, leaving out NaN."""
    has = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(has, values, 0), starts, axis=1) / np.add.reduceat(has, starts, 1, float)


def check_size(predictors: Sequence[str], units: int) -> None:
    """Refuse a benchmark that is too large to summarise."""
    if len(predictors) > MAX_PREDICTORS or len(predictors) * units > MAX_CELLS:
        raise InputError(
            f"there are {len(predictors):,} predictors, such as {predictors[0]}, and {units:,} units. The "
            f"limit is {MAX_PREDICTORS} predictors, and {MAX_CELLS:,} predictors times units"
        )


def with_missing(samples: pl.DataFrame) -> pl.DataFrame:
    """Add a row with the status `missing` wherever a predictor has no row for a unit."""
    described = [pl.col(name).drop_nulls().first() for name in UNIT_COLUMNS if name in samples]
    units = samples.group_by("unit", maintain_order=True).agg(described)
    predictors = samples.select("predictor").unique(maintain_order=True)
    check_size(predictors["predictor"].to_list(), len(units))
    wanted = units.join(predictors, how="cross")
    missing = wanted.join(samples, ["unit", "predictor"], "anti").sort("unit", "predictor")
    missing = missing.with_columns(status=pl.lit("missing"), note=pl.lit("The table has no row for it."))
    return pl.concat([samples, missing], how="diagonal_relaxed")


def unit_grid(samples: pl.DataFrame, measures: Sequence[Measure], counts_failures: bool) -> Grid:
    """Arrange the samples in the category `all`, their own categories, and their classes."""
    rows = _typed(samples, measures).with_columns(
        *(pl.col(name).drop_nulls().first().over("unit") for name in UNIT_COLUMNS),
        *(pl.lit(None, pl.String).alias(name) for name in ("type", "interface")),
        doubt=_doubt(),
        is_docking=_is_docking(),
    )
    found = rows["category"].drop_nulls().unique().sort().to_list()
    names = list(dict.fromkeys([*(name for name in PROTEIN_CATEGORIES if name in found), *found]))
    categories = {name: pl.col("category") == name for name in names}
    for name in rows["class"].drop_nulls().unique().sort():
        is_taken = name in ("all", *names) or _INTERFACE_TYPE.fullmatch(name)
        categories[f"class {name}" if is_taken else name] = pl.col("class") == name
    categories = {"all": pl.col("unit").is_not_null()} | {n: test for n, test in categories.items() if n != "all"}
    return _grid(rows, measures, categories, counts_failures)


def _is_docking() -> pl.Expr:
    """A predictor that gives only docking poses predicts no polymer, and so cannot fail at one."""
    is_pose = pl.col("note").str.contains(NO_POLYMER, literal=True).fill_null(False)
    return (is_pose.any() & (is_pose | (pl.col("status") != "ok")).all()).over("predictor")


def _doubt() -> pl.Expr:
    """Ranks that count the rows from 1 are the predictor's own order, which rounded or lost scores would upset."""
    rank = pl.col("rank").cast(pl.Float64, strict=False)
    is_ranked = rank.eq_missing(pl.int_range(1, pl.len() + 1)).all().over("unit", "predictor")
    return pl.when(is_ranked).then(rank).otherwise(-pl.col("ranking_score"))


def interface_grid(units: Grid, interfaces: pl.DataFrame, measures: Sequence[Measure]) -> Grid:
    """Arrange the interfaces by their types. A model's copies of one interface count as their mean."""
    scored = _typed(interfaces, measures).group_by(_PART_KEYS).agg(pl.col(measure.name).mean() for measure in measures)
    # The interfaces of a complex without any scored model are unknown, so that one failed interface stands for them.
    unscored = units.rows.filter((pl.col("status") != "ok").all().over("unit")).join(scored, "unit", "anti")
    types = {name: likeliest_interface(name) for name in unscored["category"].drop_nulls().unique()}
    stand_ins = unscored.select(
        "unit", type=pl.col("category").replace_strict(types, default=None, return_dtype=pl.String)
    )
    known = pl.concat([scored.select(_UNIT), stand_ins.drop_nulls()], how="diagonal").unique()
    return _grid_of_parts(units, scored, known, measures)


def ligand_grid(units: Grid, ligands: pl.DataFrame, measures: Sequence[Measure]) -> Grid:
    """Arrange the molecules as `ligand` and `ion`. A model's copies of one count as their mean, and NaN spoils that."""
    named = ligands.with_columns(
        interface="molecule", type=pl.when(atoms=1).then(pl.lit("ion")).otherwise(pl.lit("ligand"))
    )
    means = named.group_by(pl.col(name) for name in _PART_KEYS if name in named).agg(
        pl.col(measure.name).mean() for measure in measures
    )
    scored = _typed(means, measures).select(*_PART_KEYS, *(measure.name for measure in measures))
    return _grid_of_parts(units, scored, scored.select(_UNIT).unique(), measures)


def _grid_of_parts(units: Grid, scored: pl.DataFrame, known: pl.DataFrame, measures: Sequence[Measure]) -> Grid:
    """Every sample of a unit gets a row for each of the unit's `known` interfaces or ligands."""
    rows = units.rows.select("unit", "predictor", "cluster", "status", "note", "doubt", "is_docking", *SAMPLE_COLUMNS)
    rows = rows.join(known, "unit", maintain_order="left")
    rows = rows.join(scored, _PART_KEYS, "left", nulls_equal=True, maintain_order="left").with_columns(category="type")
    categories = {name: pl.col("type") == name for name in known["type"].unique().sort()}
    return _grid(rows, measures, categories, units.counts_failures)


def _typed(table: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
    """Give the optional columns one type each, and add those that are absent."""
    texts = ("unit", "predictor", "note", "type", "interface", *UNIT_COLUMNS, *SAMPLE_COLUMNS)
    numbers = (*CONFIDENCES, *(measure.name for measure in measures))
    table = table.with_columns(pl.lit(None).alias(name) for name in (*texts, *numbers) if name not in table)
    return table.with_columns(pl.col(texts).cast(pl.String), pl.col(numbers).cast(pl.Float64).fill_nan(None))


def _grid(
    rows: pl.DataFrame, measures: Sequence[Measure], categories: dict[str, pl.Expr], counts_failures: bool
) -> Grid:
    predictors = rows["predictor"].unique(maintain_order=True).to_list()
    is_ok = pl.col("status") == "ok"
    rows = rows.with_columns(
        *(pl.when(is_ok).then(pl.col(measure.name)) for measure in measures),
        position=pl.struct("cluster", *_UNIT).rank("dense") - 1,
    )
    order = pl.col("predictor").cast(pl.Enum(predictors)), "position", "doubt"
    rows = rows.sort(order, nulls_last=True, maintain_order=True)
    starts = rows.select(pl.struct("predictor", "position").is_first_distinct().arg_true()).to_series()
    units = rows[starts[: len(starts) // len(predictors)]]
    # A unit without a cluster is a cluster by itself. Where no clusters are given, so is each interface.
    alone = pl.when(pl.col("cluster").is_null()).then("unit") if units["cluster"].count() else pl.col("position")
    begins = pl.struct("cluster", alone).is_first_distinct().arg_true()
    chosen = {name: units.filter(test) for name, test in categories.items()}
    members = {name: Units(_ints(part["position"]), _ints(part.select(begins)[:, 0])) for name, part in chosen.items()}
    kept = [measure for measure in measures if rows[measure.name].count()] or list(measures)
    failed = {column.name: column.to_numpy() for column in rows.select(_has_failed(measure, rows) for measure in kept)}
    worst = {m.name: _worst(m, rows[m.name].to_numpy()) if counts_failures else math.nan for m in kept}
    return Grid(rows, _ints(starts), predictors, members, kept, failed, worst, counts_failures)


def _ints(column: pl.Series) -> Ints:
    return column.cast(pl.Int64).to_numpy()


def _has_failed(measure: Measure, rows: pl.DataFrame) -> pl.Expr:
    """A unit has a measure if any sample has a value. With no scored sample, it has the measures of its category."""
    has, is_ok = pl.col(measure.name).is_not_null(), pl.col("status") == "ok"
    needs_chains = measure.name in [other.name for other in BETWEEN_CHAINS]
    impossible = list(SINGLE_CHAINS) if needs_chains else []
    if not measure.types >= POLYMERS:
        impossible += ["rna", "dna"] if "protein" in measure.types else PROTEIN_CATEGORIES
    is_possible = ~pl.col("category").is_in(impossible).fill_null(False)
    # A ligand that every sample has far from its site has no RMSD at all, but an lDDT-PLI of 0.
    is_ligand_rmsd = measure.name in ("ligand_rmsd", "pocket_rmsd") and "lddt_pli" in rows
    applies = has | pl.col("lddt_pli").is_not_null() if is_ligand_rmsd else has
    in_category = pl.when(is_ok.any().over("category")).then(applies.any().over("category")).otherwise(is_possible)
    failed = ~has & pl.when(is_ok.any().over("position")).then(applies.any().over("position")).otherwise(in_category)
    return failed if "ligand" in measure.types else failed & ~pl.col("is_docking")


def open_ended(measure: Measure) -> bool:
    """Tell whether the measure has no worst possible value."""
    return measure.bounds[0 if measure.higher_is_better else 1] is None


def _worst(measure: Measure, values: Floats) -> float:
    if open_ended(measure):
        return float((np.fmin if measure.higher_is_better else np.fmax).reduce(values))
    return float(measure.limits[0 if measure.higher_is_better else 1])
