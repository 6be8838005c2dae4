"""The page of a benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ..measures.measure import Measure
from ..ranking.benchmark import Findings
from ..ranking.confidences import top_ranked
from ..ranking.interfaces import class_counts, interfaces_verdict
from ..ranking.outcomes import PASS_MARKS, SELECTIONS, Grid
from ..ranking.samples import CONFIDENCES
from ..text import counted
from .explorer import Explorer, Group, Round, explore
from .figures.benchmark import MOST_PREDICTORS, confidence_chart, seed_chart, summary_chart
from .notes import Outline, as_scored, summarise_notes, target_table
from .page import write_page
from .tables import Table, interval, labelled, table
from .terms import TERMS, Term, measure_term
from .views import Mapped

_MOST_CATEGORIES = 16  # in the chart and the sentences; the tables have all


def write_benchmark_report(
    found: Findings,
    notices: Sequence[str],
    unmatched: Mapping[str, str],
    targets: Mapping[str, Outline],
    landscapes: Mapping[str, Mapped],
    path: Path,
    threads: int | None,
) -> None:
    """Write the page, and its figures into the folder `figures` beside it."""
    lead, names = found.headlines[0], [measure.name for measure in found.headlines]
    leading = found.summary.filter(category="all", measure=lead.name, selection="top")
    leading = leading.sort("mean", descending=lead.higher_is_better, nulls_last=True, maintain_order=True)
    predictors = leading["predictor"].head(MOST_PREDICTORS).to_list()
    categories = list(found.verdicts)[:_MOST_CATEGORIES]
    charted = found.summary.filter(pl.col("category").is_in(categories), pl.col("measure").is_in(names))
    seeds = found.seeds.filter(pl.col("predictor").is_in(predictors), category="all")
    tops = top_ranked(found.grid, lead).filter(pl.col("predictor").is_in(predictors))
    has_confidence = any(tops[name].count() for name in CONFIDENCES)
    confidence = labelled(found.confidence, found.headlines).with_columns(pl.col("confidence").replace(CONFIDENCES))
    confidence = confidence.select("predictor", "measure", pl.exclude("predictor", "measure", "ranked_units"))
    measures = [*found.headlines, *(measure for name, measure in found.measures.items() if name not in names)]
    complexes, explored = _complexes(found.grid), _explored(found.grid, found.headlines, landscapes, targets)
    write_page(
        "benchmark.html",
        path,
        figures=path.parent / "figures",
        threads=threads,
        predictors=counted(len(found.grid.predictors), "predictor"),
        units=counted(len(found.grid.categories["all"].at), "unit"),
        verdicts={category: found.verdicts[category] for category in categories},
        is_cut=len(predictors) < len(leading) or len(categories) < len(found.verdicts),
        notices=notices,
        notes=summarise_notes(found.grid.rows, "predictor"),
        targets=explored.linked(target_table(targets, found.grid.rows)) if targets else None,
        interface_verdict=interfaces_verdict(complexes, "predictor") if len(complexes) else "",
        dockq_classes=explored.linked(table(class_counts(complexes).rename({"group": "predictor"}))),
        headlines=names,
        lead=lead,
        chart=summary_chart(charted, found.headlines, predictors),
        scores=[(measure, explored.linked(_scores(found.summary, measure))) for measure in measures],
        explored=explored,
        by_unit=explored.linked(_by_unit(found.grid, found.headlines)),
        pairs=[
            (measure, explored.linked(_pairs(found.head_to_head, measure)))
            for measure in measures
            if len(found.head_to_head)
        ],
        seeds=seed_chart(seeds, found.headlines, predictors) if (seeds["seeds"] > 1).any() else None,
        scatter=confidence_chart(tops, lead, predictors) if has_confidence else None,
        confidence=explored.linked(table(confidence)),
        failures=explored.linked(table(found.failures)),
        unmatched=table(pl.DataFrame({"subject": list(unmatched), "reason": list(unmatched.values())})),
    )


def _with_leads(grid: Grid, headlines: Sequence[Measure]) -> pl.DataFrame:
    """Add each unit's `:lead`, the first headline that applies to it, its `:value`, and which sample `is_top`."""
    lead, value = pl.lit(None, pl.String), pl.lit(None, pl.Float64)
    for measure in reversed(headlines):
        is_expected = grid.rows[measure.name].is_not_null() | pl.Series(grid.failed[measure.name])
        applies = pl.when(pl.col("unit").is_in(grid.rows["unit"].filter(is_expected).implode()))
        lead, value = applies.then(pl.lit(measure.label)).otherwise(lead), applies.then(measure.name).otherwise(value)
    may_count = pl.col("status" if grid.counts_failures else ":value").is_not_null()
    rows = grid.rows.with_columns(lead.alias(":lead"), value.alias(":value"))
    return rows.with_columns(is_top=may_count & (may_count.cum_sum() == 1).over("predictor", "unit"))


def _explored(
    grid: Grid, headlines: Sequence[Measure], landscapes: Mapping[str, Mapped], targets: Mapping[str, Outline]
) -> Explorer:
    is_counted = pl.col("is_top") & (pl.col("status") == "ok")
    models = _with_leads(grid, headlines).with_columns(group="predictor", title="predictor", is_counted=is_counted)
    measures = list({measure.name: measure for measure in (*headlines, *grid.measures)}.values())
    groups = {name: Group(name, ["These are its top-ranked samples."]) for name in grid.predictors}
    counts = Term("Top-ranked", "Whether this is the sample that its predictor is most confident of.")
    terms = {"group": TERMS["predictor"], "is_counted": counts}
    units = grid.rows["unit"].unique(maintain_order=True).to_list()
    shown = Round(models.filter(pl.col("status") != "missing"), measures, groups, units, terms, landscapes=landscapes)
    return explore(replace(shown, targets=as_scored(targets, models)) if targets else shown)


def _by_unit(grid: Grid, headlines: Sequence[Measure]) -> Table:
    """Make a row for each unit, and a column for each predictor with its top-ranked sample's score."""
    columns = {name: f"predictor {at}" for at, name in enumerate(grid.predictors)}
    rows = _with_leads(grid, headlines).filter("is_top")
    rows = rows.with_columns(pl.col("predictor").replace(columns), measure=":lead")
    meaning = Term("A predictor's column", "The score of its top-ranked sample of each unit.")
    parts, decimals = (meaning, *map(measure_term, headlines)), max(measure.decimals for measure in headlines)
    terms = {column: Term(name, decimals=decimals, parts=parts) for name, column in columns.items()}
    return table(rows.pivot("predictor", index=["unit", "category", "measure"], values=":value"), terms)


def _complexes(grid: Grid) -> pl.DataFrame:
    """Return the DockQ of the top-ranked sample, for each predictor and each unit that has one."""
    rows = grid.rows.select(
        "unit", group="predictor", dockq="dockq" if "dockq" in grid.failed else pl.lit(None, pl.Float64)
    )
    rows = rows.filter(pl.col("dockq").is_not_null().any().over("unit"))
    chosen = pl.col("dockq") if grid.counts_failures else pl.col("dockq").drop_nulls()
    return rows.group_by("group", "unit", maintain_order=True).agg(chosen.first())


def _scores(summary: pl.DataFrame, measure: Measure) -> Table:
    """Make a row for each category and predictor, with the three selections side by side."""
    rows = summary.filter(measure=measure.name).with_columns(pl.col("^success.*$") * 100)
    top, oracle, mean = (rows.filter(selection=selection) for selection in SELECTIONS)
    clusters = ["clusters"] if (top["clusters"] != top["units"]).any() else []
    columns: list[str | pl.Expr | pl.Series] = ["category", "predictor", "units", "failed", *clusters, "mean"]
    columns += [interval("low", "high").alias("interval"), oracle["mean"].alias("oracle"), mean["mean"].alias("all")]
    terms = {"interval": replace(TERMS["interval"], decimals=measure.decimals)}
    for column, name in (("mean", "top_ranked"), ("oracle", "oracle"), ("all", "all_samples")):
        term = measure_term(measure)
        terms[column] = replace(term, label=TERMS[name].label, parts=(TERMS[name], term))
    for name, mark in PASS_MARKS.get(measure.name, {}).items():
        meaning = f"The share of units whose top-ranked sample reaches {mark.text}, from 0 to 100."
        terms[name] = Term(f"{mark.text} (%)", meaning, True, 1)
        columns.append(name)
        if name == "success":
            columns += [interval("success_low", "success_high").alias("success_interval")]
            columns += [oracle[name].alias("oracle_success")]
    return table(top.select(columns), terms)


def _pairs(head_to_head: pl.DataFrame, measure: Measure) -> Table:
    rows = head_to_head.filter(measure=measure.name, selection="top").select(
        *("category", "predictor", "other", "units", "difference", interval("low", "high").alias("interval")),
        *("p_adjusted", "wins", "losses", pl.col("success_difference") * 100, "success_p_adjusted"),
    )
    return table(rows, {name: replace(TERMS[name], decimals=measure.decimals) for name in ("difference", "interval")})
