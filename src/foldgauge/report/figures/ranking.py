"""Figures of a ranking."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...measures.measure import Measure
from ...stats.bootstrap import CONFIDENCE
from .style import BLUE, ORANGE, drawing, row_labels, short_labels

TOP = 20


def labels(groups: pl.DataFrame) -> list[str]:
    return [f"{name} ({group})" if name and name != group else group for group, name in groups["group", "name"].rows()]


def group_axis(axes: Axes, groups: pl.DataFrame, size: float | None = None) -> None:
    row_labels(axes, short_labels(labels(groups)), size)
    axes.set_ylim(len(groups) - 0.4, -0.6)


def bars(axes: Axes, lengths: pl.Series, colours: str | list[str]) -> None:
    """Draw horizontal bars as `barh` does, but with one artist for all, which is faster."""
    shapes = [
        [(0, row - 0.4), (x, row - 0.4), (x, row + 0.4), (0, row + 0.4)] for row, x in enumerate(lengths.fill_null(0))
    ]
    collection = PolyCollection(shapes, facecolors=colours, linewidths=0)
    collection.sticky_edges.x.append(0)
    axes.add_collection(collection)
    axes.autoscale(axis="x")


def z_bars(axes: Axes, top: pl.DataFrame, sums: pl.Series, label: str, size: float | None = None) -> None:
    bars(axes, sums, [ORANGE if kind == "server" else BLUE for kind in top["kind"]])
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlabel(f"Sum of {label}")
    group_axis(axes, top, size)


def kind_legend(figure: Figure, top: pl.DataFrame) -> None:
    if 0 < (top["kind"] == "server").sum() < len(top):
        handles = [Patch(color=BLUE, label="Human groups"), Patch(color=ORANGE, label="Servers")]
        figure.legend(handles=handles, loc="outside upper right", ncols=2)


@drawing
def ranking_chart(top: pl.DataFrame, label: str) -> Figure:
    figure = Figure((8, 1.1 + 0.24 * len(top)), layout="constrained")
    has_intervals = not top["tier"].has_nulls()
    widths = [2, 1] if has_intervals else [2]
    axes = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    z_bars(axes[0], top, top["sum_z"], label)
    kind_legend(figure, top)
    if has_intervals:
        axes[1].hlines(range(len(top)), top["rank_low"], top["rank_high"], color="black", linewidth=1)
        axes[1].plot(top["rank"], range(len(top)), "o", color="black", markersize=3.5)
        axes[1].set_xlabel("Rank, with its 95% interval")
        axes[1].xaxis.set_major_locator(MaxNLocator(integer=True))
        for border in np.flatnonzero(np.diff(top["tier"])):
            for panel in axes:
                panel.axhline(border + 0.5, color="grey", linewidth=0.6, linestyle=":")
    return figure


@drawing
def head_to_head_matrix(top: pl.DataFrame, pairs: pl.DataFrame) -> Figure:
    places = {group: at for at, group in enumerate(top["group"])}
    wins = np.full((len(top), len(top)), np.nan)
    shown = pl.all_horizontal(pl.col("group", "other").is_in(list(places)))
    for group, other, share in pairs.filter(shown)["group", "other", "wins"].rows():
        wins[places[group], places[other]] = np.nan if share is None else share
    figure = Figure((3.6 + 0.27 * len(top), 1.9 + 0.27 * len(top)), layout="constrained")
    axes = figure.subplots()
    cells = axes.pcolormesh(*[np.arange(len(top) + 1) - 0.5] * 2, 100 * wins, cmap="PuOr", vmin=0, vmax=100)
    for row, column in zip(*np.nonzero(~np.isnan(wins)), strict=True):
        share = wins[row, column]
        label = f"{np.floor(100 * share + 1e-9):.0f}"
        colour, weight = "white" if abs(share - 0.5) > 0.3 else "black", "bold" if share >= CONFIDENCE else "normal"
        text = axes.text(column, row, label, ha="center", va="center", size=7, color=colour, weight=weight)
        text.set_in_layout(False)
    group_axis(axes, top)
    axes.set_xticks(range(len(top)), short_labels(labels(top)), rotation=60, ha="right", rotation_mode="anchor")
    axes.spines[:].set_visible(False)
    figure.colorbar(cells, label="Row wins (%)", shrink=0.8)
    return figure


@drawing
def raw_means(top: pl.DataFrame, measures: Sequence[Measure], most_across: int) -> Figure:
    """Chart the means with missing units filled in. For a group with some, add their number and the unfilled mean."""
    across = min(len(measures), most_across)
    down = -(-len(measures) // across)
    figure = Figure((2 + 2 * across, 0.3 + down * (0.8 + 0.19 * len(top))), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    marks = {}
    for axes, measure in zip(panels, measures, strict=False):
        parts = "filled", "filled_low", "filled_high", "mean", "missing"
        filled, low, high, mean, missing = (top[f"{measure.name}_{part}"].to_numpy() for part in parts)
        axes.hlines(range(len(top)), low, high, color=BLUE, linewidth=1)
        dots = axes.plot(filled, range(len(top)), "o", color=BLUE, markersize=3.5, zorder=3)
        axes.set_xlabel(measure.label)
        if len(rows := np.flatnonzero(missing)):
            rings = axes.plot(mean[rows], rows, "o", color=ORANGE, markerfacecolor="none", markersize=5)
            marks = {"Missing units take the unit's worst value": dots[0], "Missing units left out": rings[0]}
            margin = axes.secondary_yaxis("right")
            margin.set_ticks(rows, list(map(str, missing[rows])), color=ORANGE, size=7.5)
            margin.tick_params(length=0)
            margin.spines[:].set_visible(False)
            axes.set_title("Missing", color=ORANGE, size=7.5, x=1.04, ha="right", pad=2)
    if marks:
        figure.legend(marks.values(), marks, loc="outside upper right", ncols=2)
    for axes in panels[::across]:
        group_axis(axes, top)
    for axes in panels[len(measures) :]:
        axes.remove()
    return figure
