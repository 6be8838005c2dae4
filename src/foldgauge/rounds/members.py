"""What the members of ensemble targets add to a round: which models cannot be told from the best."""

import polars as pl

from ..analysis.columns import Quantity
from ..ensembles.significance import paired_threshold

MEMBERS = "^.*:members$"


def with_near_best(scores: pl.DataFrame, measure: Quantity) -> pl.DataFrame:
    """Adds `near_best`, by the test of `compare`. It is empty where the target is no ensemble."""
    column = f"{measure.name}:members"
    if column not in scores.columns:
        return scores
    near = pl.Series("near_best", [None] * len(scores), pl.Boolean)
    for unit in scores.with_row_index("row").drop_nulls(column).partition_by("unit"):
        means, values = unit[measure.name].to_numpy(), [own.to_numpy() for own in unit[column]]
        best = int(means.argmax() if measure.higher_is_better else means.argmin())
        gaps = zip(abs(means - means[best]), values, strict=True)
        near.scatter(unit["row"], [bool(gap <= paired_threshold(own, values[best]) + 1e-9) for gap, own in gaps])
    return scores.with_columns(near)
