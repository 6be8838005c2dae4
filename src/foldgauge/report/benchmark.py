"""The page of a benchmark."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ..measures.measure import Measure
from ..ranking.benchmark import Findings
from ..ranking.confidences import top_ranked
from ..ranking.outcomes import PASS_MARKS, SELECTIONS
from ..ranking.samples import CONFIDENCES
from ..ranking.verdicts import counted, p_text
from .figures.benchmark import MOST_PREDICTORS, confidence_chart, seed_chart, summary_chart
from .page import write_page
from .tables import Table, table

_MOST_CATEGORIES = 16  # in the chart and the sentences; the tables have all

_CONFIDENCE_HEADINGS = {
    "predictor": "Predictor",
    "measure": "Measure",
    "confidence": "Confidence",
    "units": "Units",
    "across_units": "Across units",
    "within_units": "Within a unit",
    "loss": "Loss",
    "random_loss": "Loss at random",
}


def write_benchmark_report(
    found: Findings, notices: Sequence[str], unmatched: Mapping[str, str], path: Path, threads: int | None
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
    confidence = found.confidence.with_columns(
        pl.col("measure").replace({name: measure.label for name, measure in found.measures.items()}),
        pl.col("confidence").replace(CONFIDENCES),
    )
    measures = [*found.headlines, *(measure for name, measure in found.measures.items() if name not in names)]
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
        headlines=names,
        lead=lead,
        chart=summary_chart(charted, found.headlines, predictors),
        scores=[(measure, _scores(found.summary, measure)) for measure in measures],
        pairs=[(measure, _pairs(found.head_to_head, measure)) for measure in measures if len(found.head_to_head)],
        seeds=seed_chart(seeds, found.headlines, predictors) if (seeds["seeds"] > 1).any() else None,
        scatter=confidence_chart(tops, lead, predictors) if has_confidence else None,
        confidence=table(confidence, _CONFIDENCE_HEADINGS, {"loss": 3, "random_loss": 3}),
        failures=table(found.failures, {name: name.capitalize() for name in found.failures.columns}),
        unmatched=table(pl.DataFrame({"Name": list(unmatched), "Reason": list(unmatched.values())})),
    )


def _interval(rows: pl.DataFrame, low: str, high: str, decimals: int) -> pl.Series:
    ends = rows[low, high].rows()
    return pl.Series([None if a is None else f"{a:.{decimals}f} to {b:.{decimals}f}" for a, b in ends], dtype=pl.String)


def _scores(summary: pl.DataFrame, measure: Measure) -> Table:
    """Make a row for each category and predictor, with the three selections side by side."""
    rows = summary.filter(measure=measure.name).with_columns(pl.col("^success.*$") * 100)
    top, oracle, mean = (rows.filter(selection=selection) for selection in SELECTIONS)
    columns = {name.capitalize(): top[name] for name in ("category", "predictor", "units", "failed")}
    if (top["clusters"] != top["units"]).any():
        columns["Clusters"] = top["clusters"]
    columns |= {"Top-ranked": top["mean"], "95% interval": _interval(top, "low", "high", measure.decimals)}
    columns |= {"Oracle": oracle["mean"], "All samples": mean["mean"]}
    decimals = dict.fromkeys(columns, measure.decimals)
    for name, mark in PASS_MARKS.get(measure.name, {}).items():
        if not top[name].count():
            continue
        columns[f"{mark.text} (%)"] = top[name]
        if name == "success":
            columns["95% interval (%)"] = _interval(top, "success_low", "success_high", 1)
            columns["Oracle (%)"] = oracle[name]
    return table(pl.DataFrame(columns), decimals=dict.fromkeys(columns, 1) | decimals)


def _pairs(head_to_head: pl.DataFrame, measure: Measure) -> Table:
    rows = head_to_head.filter(measure=measure.name, selection="top")

    def p_values(name: str) -> pl.Series:
        return pl.Series([None if value is None else p_text(value) for value in rows[name]], dtype=pl.String)

    columns = {name.capitalize(): rows[name] for name in ("category", "predictor", "other", "units", "difference")}
    columns |= {"95% interval": _interval(rows, "low", "high", measure.decimals), "p": p_values("p_adjusted")}
    columns |= {"Wins": rows["wins"], "Losses": rows["losses"]}
    columns |= {
        "Difference in success (%)": rows["success_difference"] * 100,
        "p of success": p_values("success_p_adjusted"),
    }
    return table(pl.DataFrame(columns), decimals={"Difference": measure.decimals, "Difference in success (%)": 1})
