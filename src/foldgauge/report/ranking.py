"""The figures and tables that every page with a ranking has."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ..ranking.ranking import Ranking
from .figures.ranking import TOP, head_to_head_matrix, labels, ranking_chart, raw_means
from .figures.style import Drawing
from .tables import Table, table

_PAIRED_GROUPS = 10


def ranking_content(
    ranking: Ranking, who: str = "group", unit: str = "unit", means: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return what the macros of `ranking.html` show. `who` and `unit` are the page's words for a group and a unit."""
    top, wins = ranking.table.head(TOP), ranking.head_to_head["group", "other", "wins"]
    return {
        "ranking": ranking,
        "who": who,
        "unit": unit,
        "top": TOP,
        "leaders": ranking.table.filter(tier=1),
        "ranking_table": ranking_table(ranking, who, unit, means),
        "chart": chart(ranking),
        "matrix": head_to_head_matrix(top, wins) if wins["wins"].count() else None,
        "means": raw_means(top, ranking.measures, 4),
        "pairs": _paired_table(ranking, who, unit),
    }


def chart(ranking: Ranking) -> Drawing:
    return ranking_chart(ranking.table.head(TOP), ranking.rules.score_label)


def group_labels(ranking: Ranking) -> dict[str, str]:
    return dict(zip(ranking.groups["group"], labels(ranking.groups), strict=True))


def ranking_table(
    ranking: Ranking, who: str = "group", unit: str = "unit", means: Mapping[str, str] | None = None
) -> Table:
    """`means` has the columns and headings of the raw means, if they are not to be the ranking's usual ones."""
    headings = {"rank": "Rank", "group": who.title(), "name": "Name", "kind": "Kind", "units": f"{unit.title()}s"}
    headings |= {"sum_z": "Sum of Z", "mean_z": "Mean Z", "missing": "Missing", "interval": "Rank, 95%", "tier": "Tier"}
    headings |= means or ranking.shown_means()
    shown = ranking.table.with_columns(interval=pl.format("{} to {}", "rank_low", "rank_high"))
    return table(shown, headings, {f"{measure.name}_mean": measure.decimals for measure in ranking.measures})


def _paired_table(ranking: Ranking, who: str, unit: str) -> Table:
    """List each pair of the leading groups once, with the better group first."""
    order = pl.Enum(ranking.table["group"])
    first, second = (pl.col(name).cast(order).to_physical() for name in ("group", "other"))
    pairs = ranking.head_to_head.filter(first < second, second < _PAIRED_GROUPS)
    names, parts = group_labels(ranking), ("units", "difference", "low", "high", "p")
    rows = [
        (names[row["group"]], names[row["other"]], m.label, *(row[f"{m.name}_{part}"] for part in parts))
        for row in pairs.iter_rows(named=True)
        for m in ranking.measures
    ]
    schema = dict.fromkeys([who.title(), "Other", "Measure"], str) | {f"{unit.title()}s": int}
    numbers = ["Difference", "Low", "High", "p"]
    return table(
        pl.DataFrame(rows, schema | dict.fromkeys(numbers, float), orient="row"), None, dict.fromkeys(numbers, 3)
    )
