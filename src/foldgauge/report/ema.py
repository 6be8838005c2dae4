"""The page of judged estimates of accuracy."""

import os

import polars as pl

from ..measures.measure import Measure
from ..ranking.ranking import Ranking
from .figures.ema import MOST_TARGETS, estimates_against_truth, grade_matrix
from .figures.ranking import TOP
from .page import write_page
from .ranking import group_labels, ranking_content
from .tables import table
from .terms import TERMS

_SCATTERED_METHODS = 12


def write_ema_report(
    ranking: Ranking,
    per_target: pl.DataFrame,
    measure: Measure,
    points: pl.DataFrame,
    notices: list[str],
    path: str | os.PathLike[str],
    threads: int | None,
) -> None:
    """`points` has a row for each estimate, with its `unit`, `group`, the value as `given`, and the `true` score."""
    grades = {grade.name: grade for grade in ranking.measures}
    top, units, labels = ranking.table.head(TOP), ranking.units[:MOST_TARGETS], group_labels(ranking)
    points = points.filter(pl.col("unit").is_in(ranking.units)).drop_nulls("true")
    leading = ranking.table.filter(pl.col("units") > 0)["group"].head(_SCATTERED_METHODS)
    scattered = {labels[group]: points.filter(group=group)["given", "true"] for group in leading}
    content = ranking_content(ranking, "method", "target")
    terms = content["terms"] | {name: TERMS[name] for name in ("models", "estimated")}
    write_page(
        "ema.html",
        path,
        threads=threads,
        **content,
        measure=measure,
        notices=[*notices, *ranking.notices],
        most_targets=MOST_TARGETS,
        matrices=[
            (grades[name], grade_matrix(top, units, ranking.matrix(name)[:TOP, :MOST_TARGETS], grades[name]))
            for name in ("spearman", "loss")
            if name in grades
        ],
        scatter=estimates_against_truth(scattered, measure),
        grades=table(per_target["unit", "group", "models", "estimated", *grades, "note"], terms),
    )
