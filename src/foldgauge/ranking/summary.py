"""A benchmark's means and success rates, and the paired comparisons of its predictors."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ..kernels.types import Floats2, Ints
from ..stats.bootstrap import DRAWS, mean_interval, means, rate_interval, reproducible
from ..stats.signed_rank import DECIMALS, holm, signed_rank_p
from .outcomes import PASS_MARKS, SELECTIONS, Grid, Units

_RATES = list(dict.fromkeys(name for marks in PASS_MARKS.values() for name in marks))
_LABELS = dict.fromkeys(["category", "measure", "selection"], pl.String)
SUMMARY = pl.Schema(
    {"predictor": pl.String, **_LABELS, "units": pl.Int64, "failed": pl.Int64}
    | dict.fromkeys(["mean", "low", "high"], pl.Float64)
    | {rate + end: pl.Float64 for rate in _RATES for end in ("", "_low", "_high")}
    | {"clusters": pl.Int64, "cluster_success": pl.Float64}
)
HEAD_TO_HEAD = pl.Schema(
    {"predictor": pl.String, "other": pl.String, **_LABELS, "units": pl.Int64, "clusters": pl.Int64}
    | dict.fromkeys(["difference", "low", "high", "p_value", "p_adjusted"], pl.Float64)
    | dict.fromkeys(["wins", "losses"], pl.Int64)
    | dict.fromkeys(["success_difference", "success_p_value", "success_p_adjusted"], pl.Float64)
)
_CELLS = 4_000_000  # A matrix of differences or of their resampled sums with about this many cells is made at a time.


def summarise_grid(grid: Grid, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the tables `SUMMARY` and `HEAD_TO_HEAD` for the grid's categories."""
    labels, selected = _selected(grid)
    summaries, comparisons = [SUMMARY.to_frame()], [HEAD_TO_HEAD.to_frame()]
    with reproducible():
        for category, units in grid.categories.items():
            values = {name: (rows, matrix[:, units.at]) for name, (rows, matrix) in selected.items()}
            counts = {"units": (~np.isnan(values["mean"][1])).sum(axis=1), "failed": values["failed"][1].sum(axis=1)}
            rows = labels.with_columns(**counts, category=pl.lit(category))
            rows = rows.with_columns(occurs=(pl.col("units") + pl.col("failed")).sum().over("measure") > 0)
            summaries.append(_as(SUMMARY, _summary(rows, values, units, seed).filter("occurs")))
            comparisons += [_as(HEAD_TO_HEAD, part) for part in _comparisons(rows, values, units, seed)]
    adjusted = [
        pl.col(f"{prefix}p_value")
        .map_batches(lambda column: pl.Series(holm(column.to_numpy()), nan_to_null=True), pl.Float64)
        .over(list(_LABELS))
        .alias(f"{prefix}p_adjusted")
        for prefix in ("", "success_")
    ]
    return pl.concat(summaries), pl.concat(comparisons).with_columns(adjusted)


# For `mean`, `failed` and each rate: the rows of the labels that have it, and a row of values over the units for each.
Selected = dict[str, tuple[Ints, Floats2]]


def _selected(grid: Grid) -> tuple[pl.DataFrame, Selected]:
    """Return a row of labels for each measure, selection and predictor, and their values."""
    labels, matrices = list[tuple[object, ...]](), dict[str, list[tuple[Ints, Floats2]]]()
    for measure in grid.measures:
        rows = len(labels) + np.arange(len(SELECTIONS) * len(grid.predictors))
        sign, limits = 1 if measure.higher_is_better else -1, map(float, measure.limits)
        described = (measure.name, sign, *limits)
        labels += [(*described, selection, predictor) for selection in SELECTIONS for predictor in grid.predictors]
        matrices.setdefault("failed", []).append((rows, grid.failed_units(measure)))
        for name, values in grid.outcomes(measure).items():
            matrices.setdefault(name, []).append((rows, grid.select(values, name != "mean" or sign > 0)))
    table = pl.DataFrame(labels, ["measure", "sign", "lowest", "highest", "selection", "predictor"], orient="row")
    return table.with_row_index("row"), {
        name: (np.concatenate([rows for rows, _ in parts]), np.vstack([matrix for _, matrix in parts]))
        for name, parts in matrices.items()
    }


def _summary(rows: pl.DataFrame, values: Selected, units: Units, seed: int) -> pl.DataFrame:
    clusters = units.cluster_means(values["mean"][1])
    estimate, (low, high) = means(clusters), mean_interval(clusters, seed)
    rows = rows.with_columns(mean=estimate.mean, low=low, high=high, clusters=estimate.count)
    rows = rows.with_columns(pl.col("mean", "low", "high").fill_nan(None).clip("lowest", "highest"))
    for name in values.keys() & _RATES:
        at, passes = values[name]
        rates = means(units.cluster_means(passes))
        ends = rate_interval(rates.mean, rates.count)
        columns = {"row": at, name: rates.mean, f"{name}_low": ends[0], f"{name}_high": ends[1]}
        rows = rows.join(pl.DataFrame(columns).cast({"row": pl.UInt32}), "row", "left", maintain_order="left")
    shares = np.full(len(rows), np.nan)
    for name, marks in PASS_MARKS.items():
        own_rows = (rows["measure"] == name).to_numpy()
        part = clusters[own_rows]
        shares[own_rows] = means(np.where(np.isnan(part), np.nan, marks["success"].passes(part))).mean
    return rows.with_columns(cluster_success=shares)


def _comparisons(rows: pl.DataFrame, values: Selected, units: Units, seed: int) -> Iterator[pl.DataFrame]:
    others = rows.select("measure", "selection", other="predictor", other_row="row")
    pairs = rows.filter("occurs").join(others, ["measure", "selection"]).filter(pl.col("row") < pl.col("other_row"))
    for part in pairs.sort("row", "other_row").iter_slices(_CELLS // max(len(units.at), DRAWS) + 1):
        first, second = part["row"].to_numpy(), part["other_row"].to_numpy()
        differences = values["mean"][1][first] - values["mean"][1][second]
        clusters = units.cluster_means(differences)
        estimate, (low, high) = means(clusters), mean_interval(clusters, seed)
        margins = clusters.round(DECIMALS) * part["sign"].to_numpy()[:, None]
        gains, gain_p = np.full((2, len(part)), np.nan)
        if "success" in values:
            at, passes = values["success"]
            rated = np.isin(first, at)
            gained = units.cluster_means(passes[at.searchsorted(first[rated])] - passes[at.searchsorted(second[rated])])
            gains[rated], gain_p[rated] = means(gained).mean, [signed_rank_p(row) for row in gained]
        span = pl.col("highest") - pl.col("lowest")
        yield part.with_columns(
            units=(~np.isnan(differences)).sum(axis=1),
            clusters=estimate.count,
            difference=estimate.mean,
            low=low,
            high=high,
            p_value=np.array([signed_rank_p(row) for row in clusters]),
            wins=(margins > 0).sum(axis=1),
            losses=(margins < 0).sum(axis=1),
            success_difference=gains,
            success_p_value=gain_p,
        ).with_columns(pl.col("low", "high").fill_nan(None).clip(-span, span))


def _as(schema: pl.Schema, table: pl.DataFrame) -> pl.DataFrame:
    columns = [
        (pl.col(name) if name in table else pl.lit(None)).cast(kind).alias(name) for name, kind in schema.items()
    ]
    return table.select(columns).fill_nan(None)
