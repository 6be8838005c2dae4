"""The figures and tables that every page with a ranking has."""

from typing import Any

import polars as pl

from ..ranking.ranking import Ranking
from ..ranking.winners import winner_sentences
from .figures.ranking import TOP, head_to_head_matrix, labels, ranking_chart, raw_means
from .figures.style import Drawing
from .tables import Table, interval, table
from .terms import TERMS, Term, measure_terms

_PAIRED_GROUPS = 10


def ranking_content(ranking: Ranking, who: str = "group", unit: str = "unit") -> dict[str, Any]:
    """Return what the macros of `ranking.html` show. `who` and `unit` are the page's words for a group and a unit."""
    top, wins = ranking.table.head(TOP), ranking.head_to_head.select("group", "other", wins="wins_all")
    terms = ranking_terms(ranking, who, unit)
    return {
        "ranking": ranking,
        "who": who,
        "unit": unit,
        "terms": terms,
        "top": TOP,
        "winners": winner_sentences(ranking, who, unit),
        "ranking_table": ranking_table(ranking, terms),
        "chart": chart(ranking),
        "matrix": head_to_head_matrix(top, wins) if wins["wins"].count() else None,
        "means": raw_means(top, ranking.measures, 4),
        "pairs": _paired_table(ranking, terms),
    }


def chart(ranking: Ranking) -> Drawing:
    return ranking_chart(ranking.table.head(TOP), ranking.rules.score_label)


def group_labels(ranking: Ranking) -> dict[str, str]:
    return dict(zip(ranking.groups["group"], labels(ranking.groups), strict=True))


def ranking_terms(ranking: Ranking, who: str = "group", unit: str = "unit") -> dict[str, Term]:
    """Return the terms in the page's words, with those of the ranking's measures."""
    terms = TERMS | measure_terms(ranking.measures)
    if ranking.rules.settings.method == "density":
        meaning = "How far a model is above the upper mode of its unit's density, in that mode's standard deviations."
        terms["z"] = Term("Z-score", f"{meaning} It is weighted by the formula, and never below the floor.", True)
    words = {old: new for old, new in (("group", who), ("unit", unit), ("model", ranking.rules.entry)) if old != new}
    terms |= {name: terms[name].reworded(words) for name in terms if name not in ranking.rules.quantities}
    if who == "method":
        terms |= {"unit": TERMS["target"], "group": TERMS["method"]}
    return terms


def ranking_table(ranking: Ranking, terms: dict[str, Term]) -> Table:
    names = ["rank", "group", "name", "kind", "units", "sum_z", "mean_z", "missing"]
    ranks = interval("rank_low", "rank_high").alias("rank_interval")
    return table(ranking.table.select(*names, ranks, "tier", *ranking.shown_means()), terms)


def _paired_table(ranking: Ranking, terms: dict[str, Term]) -> Table:
    """List each pair of the leading groups once, with the better group first."""
    order = pl.Enum(ranking.table["group"])
    first, second = (pl.col(name).cast(order).to_physical() for name in ("group", "other"))
    pairs = ranking.head_to_head.filter(first < second, second < _PAIRED_GROUPS).with_row_index()
    rows = pl.concat(
        pairs.select(
            "index",
            pl.col("group", "other").replace(group_labels(ranking)),
            measure=pl.lit(measure.label),
            units=f"{measure.name}_units",
            difference=f"{measure.name}_difference",
            interval=interval(f"{measure.name}_low", f"{measure.name}_high"),
            p=f"{measure.name}_p",
        )
        for measure in ranking.measures
    )
    return table(rows.sort("index", maintain_order=True).drop("index"), terms)
