"""The calibration plot shows the lDDT of residues against the pLDDT that their models claim."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ...kernels.types import Floats, Floats2
from .sheet import Panel, Sheet
from .style import BLUE, GREY, ORANGE, VERMILION, drawing, padded, short_labels

EDGES = np.linspace(0, 100, 51)
_MERGED, _LEAST_RESIDUES = 5, 5
_MOST_NAMED, _MOST_DOTS = 10, 3000
_LEFT, _BOTTOM, _SIDE, _LINE = 46, 34, 205, 13  # points


def binned(predicted: Floats, actual: Floats) -> Floats2:
    """Count residues by pLDDT (rows) and lDDT, and append each row's sums of both. Several models' tables add up."""
    x, y = predicted[~np.isnan(predicted)], actual[~np.isnan(actual)]
    sums = [np.histogram(x, EDGES, weights=weights)[0] for weights in (x, y)]
    return np.column_stack([np.histogram2d(x, y, (EDGES, EDGES))[0], *sums])


@drawing
def calibration_figure(
    title: str, bins: Floats2, means: Sequence[tuple[float, float]], names: Sequence[str], addresses: Sequence[str]
) -> Figure:
    """Each model has its mean pLDDT and lDDT, a name and an address."""
    sheet = Sheet(792, _BOTTOM + _SIDE + 44)
    sheet.title(title, _LEFT)
    _residues(Panel(sheet, _LEFT, _BOTTOM, _SIDE, _SIDE, (0, 100), (0, 100)), bins)
    points = np.array(means)
    limits = padded(np.clip([points.min() - 3, points.max() + 3], 0, 100), (0, 100))
    _models(Panel(sheet, 378, _BOTTOM, _SIDE, _SIDE, limits, limits), points, short_labels(names), addresses)
    return sheet.figure


def _frame(panel: Panel, title: str, x: str, y: str) -> None:
    panel.heading(title)
    panel.x_axis(x)
    panel.y_axis(y)
    panel.sheet.lines([panel.at(panel.x, panel.y)], GREY, 1, linestyle="--")


def _residues(panel: Panel, bins: Floats2) -> None:
    counts, sheet = bins[:, :-2], panel.sheet
    _frame(panel, "Residues", "pLDDT", "lDDT (%)")
    powers = np.log10(np.where(counts > 0, counts, np.nan))
    low, high = -0.5, np.log10(max(counts.max(), 10))
    panel.image((powers.T[::-1] - low) / (high - low), "Blues")
    ticks = np.arange(np.floor(high) + 1)
    panel.colour_scale("Blues", (low, high), "Residues", ticks, [f"{10**power:,.0f}" for power in ticks])
    totals = np.column_stack([counts.sum(axis=1), bins[:, -2:]]).reshape(-1, _MERGED, 3).sum(axis=1)
    size, x, y = totals[totals[:, 0] >= _LEAST_RESIDUES].T
    look = {"marker": "o", "ms": 4, "color": ORANGE, "linestyle": "-"}
    sheet.plot(panel.at(x / size, y / size), **look)
    sheet.legend(panel.left + 10, panel.bottom + panel.height - 12, {"Mean": look})


def _models(panel: Panel, points: Floats2, labels: Sequence[str], addresses: Sequence[str]) -> None:
    """Name all of a few models, and of many the most over-confident. Lines lead from a list at the right to them."""
    sheet, places, excess = panel.sheet, panel.at(*points.T), points[:, 0] - points[:, 1]
    order = np.argsort(-excess, kind="stable")
    named = sorted(order[:_MOST_NAMED], key=lambda at: -points[at, 1])
    drawn = np.union1d(order[np.linspace(0, len(order) - 1, _MOST_DOTS).astype(int)], named)
    sample = f": a sample, {len(drawn):,} of {len(points):,}" if len(drawn) < len(points) else ""
    _frame(panel, f"Models{sample}", "Mean pLDDT", "Mean lDDT (%)")
    left, top = panel.left + panel.width + 24, panel.bottom + panel.height
    heading = "Model" if len(named) == len(points) else "Most over-confident"
    sheet.text(left, top + 8, f"{heading} (pLDDT \N{MINUS SIGN} lDDT)", "left", size=8, weight="bold")
    first = np.clip(places[named, 1].mean() + _LINE * (len(named) - 1) / 2, panel.bottom + _LINE * len(named), top - 8)
    rows = first - _LINE * np.arange(len(named))
    sheet.lines(
        [[places[at], (left - 18, y), (left - 3, y)] for at, y in zip(named, rows, strict=True)], "#b4bac1", 0.5
    )
    for at, y in zip(named, rows, strict=True):
        sheet.text(left, y - 2.6, f"{labels[at]} ({excess[at]:+.1f})", "left", size=7.5, address=addresses[at])
    drawn = drawn[np.argsort(np.isin(drawn, named), kind="stable")]
    colours = [VERMILION if at in named and len(named) < len(points) else BLUE for at in drawn]
    sheet.dots(places[drawn], colours, 5.5 if len(points) <= 30 else 4, [addresses[at] for at in drawn])
