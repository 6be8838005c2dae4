"""Figures of a benchmark. A predictor has the same colour in all of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...measures.measure import Measure
from ...ranking.outcomes import PASS_MARKS
from ...ranking.samples import CONFIDENCES
from .style import GREY, PALETTE, drawing, keep_within, panels, row_labels, short_labels

_COLOURS = (*PALETTE, "black", GREY)
MOST_PREDICTORS = len(_COLOURS)
_MOST_VECTOR_POINTS, _MOST_LINEAR_SEEDS = 300, 30


def _quantities(measures: Sequence[Measure]) -> list[tuple[Measure, str]]:
    """List a measure and a column for each panel: the success rate where there is one, and the mean."""
    return [(m, column) for m in measures for column in ("success", "mean") if column == "mean" or m.name in PASS_MARKS]


def _title(measure: Measure, column: str) -> str:
    if column != "mean":
        return f"Success: {PASS_MARKS[measure.name][column].text}"
    return f"Mean {measure.label}" + ("" if measure.higher_is_better else " (lower is better)")


def _legend(figure: Figure, predictors: Sequence[str], *more: Line2D) -> None:
    colours = zip(short_labels(predictors), _COLOURS, strict=False)
    dots = [Line2D([], [], c=colour, marker="o", ls="", label=name) for name, colour in colours]
    handles = [*dots, *more]
    figure.legend(handles, [str(h.get_label()) for h in handles], loc="outside upper center", ncols=4)


@drawing
def summary_chart(summary: pl.DataFrame, measures: Sequence[Measure], predictors: Sequence[str]) -> Figure:
    categories, quantities = summary["category"].unique(maintain_order=True).to_list(), _quantities(measures)
    height = 1.3 + len(categories) * (0.16 + 0.12 * len(predictors))
    figure, all_axes = panels(len(quantities), len(quantities), max(3.3, 6 / len(quantities)), height)
    for axes, (measure, column) in zip(all_axes, quantities, strict=True):
        low, high = ("low", "high") if column == "mean" else (f"{column}_low", f"{column}_high")
        for at, (predictor, colour) in enumerate(zip(predictors, _COLOURS, strict=False)):
            rows = summary.filter(predictor=predictor, measure=measure.name)
            top, oracle = rows.filter(selection="top"), rows.filter(selection="oracle")
            y = np.array([categories.index(name) for name in top["category"]]) + (at + 1) / (len(predictors) + 1) - 0.5
            axes.hlines(y, top[low].to_numpy(), top[high].to_numpy(), color=colour, linewidth=1.2)
            axes.plot(oracle[column], y, "D", color=colour, markersize=4, markerfacecolor="white", clip_on=False)
            axes.plot(top[column], y, "o", color=colour, markersize=4.5, clip_on=False)
        axes.hlines(np.arange(1, len(categories)) - 0.5, 0, 1, "#d9dee4", lw=0.6, transform=axes.get_yaxis_transform())
        axes.set(title=_title(measure, column), ylim=(len(categories) - 0.5, -0.5), yticks=[])
        if column == "mean":
            keep_within(axes, measure.limits)
        else:
            axes.set_xlim(0, 1)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    row_labels(all_axes[0], short_labels(categories))
    _legend(figure, predictors, Line2D([], [], c=GREY, marker="D", mfc="white", ms=4, ls="", label="Oracle"))
    return figure


@drawing
def seed_chart(seeds: pl.DataFrame, measures: Sequence[Measure], predictors: Sequence[str]) -> Figure:
    quantities = _quantities(measures)
    figure, all_axes = panels(len(quantities), 3, max(3.3, 6 / len(quantities)), 3.4)
    for axes, (measure, column) in zip(all_axes, quantities, strict=True):
        for predictor, colour in zip(predictors, _COLOURS, strict=False):
            for selection, line in (("top", "o-"), ("oracle", "--")):
                rows = seeds.filter(predictor=predictor, measure=measure.name, selection=selection)
                axes.plot(rows["seeds"], rows[column], line, color=colour, markersize=3, linewidth=1.2)
        axes.set(title=_title(measure, column), xlabel="Seeds")
        if (seeds["seeds"] > _MOST_LINEAR_SEEDS).any():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        keep_within(axes, y=measure.limits if column == "mean" else (0, 1))
        if column != "mean":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, predictors, Line2D([], [], color=GREY, linestyle="--", label="Oracle"))
    return figure


def _scatter(axes: Axes, x: pl.Series, y: pl.Series, colour: str) -> None:
    many = len(x) > _MOST_VECTOR_POINTS
    alpha = max(0.08, min(0.7, 400 / max(len(x), 1)))
    axes.plot(x, y, "o", color=colour, ms=2.5 if many else 4, mew=0, alpha=alpha, rasterized=many)
    axes.locator_params(nbins=4)


@drawing
def confidence_chart(tops: pl.DataFrame, measure: Measure, predictors: Sequence[str]) -> Figure:
    names = [name for name in CONFIDENCES if tops[name].count()]
    shown = [
        (predictor, colour, name)
        for predictor, colour in zip(predictors, _COLOURS, strict=False)
        if any(tops.filter(predictor=predictor)[name].count() for name in names)
        for name in names
    ]
    titles = dict(zip(predictors, short_labels(predictors, 22), strict=True))
    across = len(names) if len(names) > 2 else 4
    figure, all_axes = panels(len(shown), across, 2.5, 2.1)
    for at, (axes, (predictor, colour, name)) in enumerate(zip(all_axes, shown, strict=True)):
        rows = tops.filter(predictor=predictor).drop_nulls(name)
        _scatter(axes, rows[name], rows[measure.name], colour)
        axes.sharey(all_axes[0])
        axes.set(title=titles[predictor], xlabel=CONFIDENCES[name], ylabel="" if at % across else measure.label)
        axes.set_visible(len(rows) > 0)
        # The predictors' confidences run to 1 or to 100, except for some ranking scores.
        ceiling = next((top for top in (1, 100) if rows[name].is_between(0, top).all()), None)
        keep_within(axes, (0, ceiling) if ceiling else None)
    keep_within(all_axes[0], y=measure.limits)
    return figure
