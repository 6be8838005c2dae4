"""The page of a ranked round."""

import os
from collections.abc import Mapping

import polars as pl

from ..analysis.ranking import Ranking
from .figures.ranking import TOP, head_to_head_matrix, ranking_chart, raw_means
from .page import Table, table, write_page

_PAIRED_GROUPS = 10


def write_round_report(
    ranking: Ranking,
    path: str | os.PathLike[str],
    *,
    scores: pl.DataFrame | None = None,
    not_assessed: Mapping[str, str] | None = None,
) -> None:
    errors = None if scores is None else scores.filter(status="error")
    strays = pl.DataFrame({"What": list(not_assessed or {}), "Why": list((not_assessed or {}).values())})
    write_page(
        "round.html",
        path,
        ranking=ranking,
        top=TOP,
        leaders=ranking.table.filter(tier=1),
        ranking_table=ranking_table(ranking),
        chart=ranking_chart(ranking),
        matrix=head_to_head_matrix(ranking) if ranking.head_to_head["wins"].count() else None,
        means=raw_means(ranking),
        pairs=_paired_table(ranking),
        errors=None if errors is None else table(errors, {"unit": "Unit", "group": "Group", "note": "Cause"}),
        strays=table(strays),
    )


def ranking_table(ranking: Ranking) -> Table:
    headings = {"rank": "Rank", "group": "Group", "name": "Name", "kind": "Kind", "units": "Units", "sum_z": "Sum of Z"}
    headings |= {"mean_z": "Mean Z", "interval": "Rank, 95%", "tier": "Tier"}
    headings |= {f"{measure.name}_mean": measure.label for measure in ranking.measures}
    shown = ranking.table.with_columns(interval=pl.format("{} to {}", "rank_low", "rank_high"))
    return table(shown, headings, {f"{measure.name}_mean": measure.decimals for measure in ranking.measures})


def _paired_table(ranking: Ranking) -> Table:
    """Each pair of the leading groups once, the better first."""
    order = pl.Enum(ranking.table["group"])
    first, second = (pl.col(name).cast(order).to_physical() for name in ("group", "other"))
    pairs = ranking.head_to_head.filter(first < second, second < _PAIRED_GROUPS)
    rows = [
        (
            row["group"],
            row["other"],
            m.label,
            row["units"],
            *(row[f"{m.name}_{part}"] for part in ("difference", "low", "high", "p")),
        )
        for row in pairs.iter_rows(named=True)
        for m in ranking.measures
    ]
    schema = dict.fromkeys(["Group", "Other", "Measure"], str) | {"Units": int}
    numbers = ["Difference", "Low", "High", "p"]
    return table(
        pl.DataFrame(rows, schema | dict.fromkeys(numbers, float), orient="row"), None, dict.fromkeys(numbers, 3)
    )
