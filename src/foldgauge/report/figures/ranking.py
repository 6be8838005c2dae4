"""Figures of a ranking."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...kernels.types import Floats, Mask
from ...measures.measure import Measure
from ...stats.bootstrap import CONFIDENCE
from .sheet import LEGEND, Panel, Sheet, grid, margin
from .style import BLUE, GREY, ORANGE, Limits, drawing, padded, short_labels

TOP = 20
_DARK_ORANGE = "#9a6700"


def labels(groups: pl.DataFrame) -> list[str]:
    return [f"{name} ({group})" if name and name != group else group for group, name in groups["group", "name"].rows()]


def by_rows(panel: Panel, count: int) -> Panel:
    """The panel with rows 0, 1 and so on from the top."""
    return replace(panel, y=(count - 0.5, -0.5))


def z_bars(panel: Panel, top: pl.DataFrame, sums: pl.Series, label: str) -> Panel:
    lengths, rows = sums.fill_null(0).to_numpy(), np.arange(len(top))[:, None]
    panel = replace(
        by_rows(panel, len(top)), x=padded(np.append(lengths, 0), (0 if lengths.min() >= 0 else -np.inf, np.inf))
    )
    bars, is_server = panel.at(lengths[:, None] * [0, 1, 1, 0], np.add(rows, [-0.4, -0.4, 0.4, 0.4])), _are_servers(top)
    panel.sheet.lines(bars[~is_server], "none", facecolor=BLUE)
    panel.sheet.lines(bars[is_server], "none", facecolor=ORANGE)
    panel.sheet.lines([panel.at(0, panel.y)], width=0.6)
    panel.x_axis(f"Sum of {label}")
    return panel


def _are_servers(groups: pl.DataFrame) -> Mask:
    return groups["kind"].eq_missing("server").to_numpy()


def kind_legend(sheet: Sheet, left: float, top: pl.DataFrame) -> None:
    if 0 < _are_servers(top).sum() < len(top):
        kinds = {"Human groups": BLUE, "Servers": ORANGE}
        sheet.legend(left, sheet.height - 14, {kind: {"marker": "s", "ms": 8, "color": c} for kind, c in kinds.items()})


def _intervals(panel: Panel, low: Floats, high: Floats, middle: Floats, colour: str) -> None:
    rows = np.arange(len(middle))
    lines = panel.at(np.column_stack([low, high]), rows[:, None])
    panel.sheet.lines(lines[np.isfinite(low + high)], colour, 1)
    panel.sheet.plot(panel.at(middle, rows), marker="o", ms=3.5, color=colour, zorder=3)


@drawing
def ranking_chart(top: pl.DataFrame, label: str) -> Figure:
    names, height = short_labels(labels(top)), 17 * len(top)
    left, has_intervals = margin(names), not top["tier"].has_nulls()
    sheet = Sheet(left + 460, 36 + height + LEGEND)
    sums = z_bars(Panel(sheet, left, 36, 280 if has_intervals else 440, height), top, top["sum_z"], label)
    sums.rows(names)
    kind_legend(sheet, left, top)
    if has_intervals:
        low, high, rank = top["rank_low", "rank_high", "rank"].to_numpy().T
        last = max(high.max(), rank.max(), 2)
        ranks = replace(sums, left=left + 304, width=140, x=(1, last))
        _intervals(ranks, low, high, rank, "black")
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10], integer=True).tick_values(1, last)
        ranks.x_axis("Rank, with its 95% interval", np.array([1, *(tick for tick in ticks if 1 < tick <= last)]))
        borders = sums.at(0, np.flatnonzero(np.diff(top["tier"])) + 0.5)[:, 1]
        sheet.lines([[(left, y), (left + 444, y)] for y in borders], GREY, linestyle=":")
    return sheet.figure


def matrix_panel(rows: Sequence[str], columns: Sequence[str], cell: Limits, size: float) -> Panel:
    """Make a sheet with one labelled panel of cells, and with room for its colour scale."""
    rows, columns = short_labels(rows), short_labels(columns)
    left, bottom = max(margin(rows, size), margin(columns, size) / 2), 0.87 * margin(columns, size) + 6
    width, height = cell[0] * max(len(columns), 4), cell[1] * max(len(rows), 4)
    sheet = Sheet(left + width + 72, bottom + height + 10)
    panel = by_rows(Panel(sheet, left, bottom, width, height, (-0.5, len(columns) - 0.5)), len(rows))
    panel.rows(rows, size)
    panel.columns(columns, size)
    return panel


@drawing
def head_to_head_matrix(top: pl.DataFrame, pairs: pl.DataFrame) -> Figure:
    places = {group: at for at, group in enumerate(top["group"])}
    wins = np.full((len(top), len(top)), np.nan)
    shown = pl.all_horizontal(pl.col("group", "other").is_in(list(places)))
    for group, other, share in pairs.filter(shown)["group", "other", "wins"].rows():
        wins[places[group], places[other]] = np.nan if share is None else share
    panel, (rows, columns) = matrix_panel(labels(top), labels(top), (21, 19), 9), np.nonzero(~np.isnan(wins))
    panel.image(wins, "PuOr")
    for (x, y), share in zip(panel.at(columns, rows).tolist(), wins[rows, columns], strict=True):
        colour, weight = "white" if abs(share - 0.5) > 0.3 else "black", "bold" if share >= CONFIDENCE else "normal"
        panel.sheet.text(x, y - 2.6, f"{np.floor(100 * share + 1e-9):.0f}", size=7.5, colour=colour, weight=weight)
    panel.colour_scale("PuOr", (0, 100), "Row wins (%)")
    return panel.sheet.figure


@drawing
def raw_means(top: pl.DataFrame, measures: Sequence[Measure], most_across: int) -> Figure:
    """Chart the means with missing units filled in. For a group with some, add their number and the unfilled mean."""
    names, ring = short_labels(labels(top)), {"marker": "o", "ms": 5, "color": ORANGE, "mfc": "none"}
    left = margin(names)
    sheet, panels = grid(len(measures), most_across, (118, 13.5 * len(top)), 20, 14, indent=left)
    for at, (panel, measure) in enumerate(zip(panels, measures, strict=True)):
        parts = "filled", "filled_low", "filled_high", "mean", "missing"
        filled, low, high, mean, missing = (top[f"{measure.name}_{part}"].cast(float).to_numpy() for part in parts)
        rows = np.flatnonzero(missing > 0)
        panel = replace(by_rows(panel, len(top)), x=padded(np.r_[filled, low, high, mean[rows]], measure.limits))
        sheet.lines(panel.at(panel.x, np.arange(len(top))[:, None]), "#e3e6ea", 0.5)
        _intervals(panel, low, high, filled, BLUE)
        panel.x_axis(measure.label)
        if at % most_across == 0:
            replace(panel, left=panel.left - 3).rows(names)
        if len(rows):
            sheet.plot(panel.at(mean[rows], rows), **ring)
            right = panel.left + panel.width + 18
            sheet.text(right, panel.bottom + panel.height + 3, "Missing", "right", size=7.5, colour=_DARK_ORANGE)
            for y, count in zip(panel.at(0, rows)[:, 1], missing[rows], strict=True):
                sheet.text(right, y - 2.6, f"{count:.0f}", "right", size=7.5, colour=_DARK_ORANGE)
    if any(top[f"{measure.name}_missing"].sum() for measure in measures):
        dot = {"marker": "o", "ms": 3.5, "color": BLUE}
        sheet.legend(
            4, sheet.height - 14, {"Missing units take the unit's worst value": dot, "Missing units left out": ring}
        )
    return sheet.figure
