"""How well a predictor's confidences track the true scores of its samples."""

from collections.abc import Sequence

import polars as pl

from ..measures.measure import Measure
from .outcomes import Grid
from .samples import CONFIDENCES

CONFIDENCE_TABLE = pl.Schema(
    dict.fromkeys(["predictor", "confidence", "measure"], pl.String)
    | {"units": pl.Int64, "across_units": pl.Float64, "ranked_units": pl.Int64}
    | dict.fromkeys(["within_units", "loss", "random_loss"], pl.Float64)
)
FEWEST_MODELS = 3  # Two points always have a correlation of 1 or -1.


def top_ranked(grid: Grid, measure: Measure) -> pl.DataFrame:
    """Return each predictor's most confident sample of each unit, among those that have a value of the measure."""
    rows = grid.rows.select("predictor", "position", measure.name, *CONFIDENCES).drop_nulls(measure.name)
    return rows.unique(["predictor", "position"], keep="first", maintain_order=True)


def confidence_table(grid: Grid, measures: Sequence[Measure]) -> pl.DataFrame:
    """Return Spearman's correlations across and within units, and what picking by each confidence loses to the oracle.

    Only scored samples count. A measure in which lower is better is turned around, so that 1 is always perfect.
    """
    tables = [CONFIDENCE_TABLE.to_frame()]
    for measure in measures:
        true, tops = pl.col(measure.name) * (1 if measure.higher_is_better else -1), top_ranked(grid, measure)
        for name in CONFIDENCES:
            correlation = pl.when(pl.len() >= FEWEST_MODELS).then(pl.corr(name, true, method="spearman").fill_nan(None))
            across = tops.drop_nulls(name).group_by("predictor", maintain_order=True)
            rows = grid.rows.select("predictor", "position", name, measure.name).drop_nulls()
            units = rows.group_by("predictor", "position", maintain_order=True).agg(
                within_units=correlation,
                loss=pl.when(pl.len() > 1).then(true.max() - true.get(pl.col(name).arg_max())),
                random_loss=pl.when(pl.len() > 1).then(true.max() - true.mean()),
            )
            within = units.group_by("predictor").agg(
                pl.col("within_units", "loss", "random_loss").mean(), ranked_units=pl.col("within_units").count()
            )
            table = across.agg(units=pl.len(), across_units=correlation).join(
                within, "predictor", maintain_order="left"
            )
            table = table.with_columns(confidence=pl.lit(name), measure=pl.lit(measure.name))
            tables.append(table.select(CONFIDENCE_TABLE.names()).cast(CONFIDENCE_TABLE))
    return pl.concat(tables)
