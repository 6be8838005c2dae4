"""Figures that compare measures: their rankings and their best values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ...measures.measure import Measure
from ...stats.regression import robust_line
from .ranking import TOP, kind_legend, labels, z_bars
from .sheet import Look, Panel, grid, margin
from .style import BLUE, ORANGE, drawing, padded, short_labels

_DENSE = 2000  # With more points than this, they are drawn as an image.
_POOLS: dict[str, Look] = {
    "Open to all": {"color": BLUE, "marker": "o", "ms": 3.5},
    "Servers only": {"color": ORANGE, "marker": "^", "ms": 3.5},
}


@drawing
def summed_scores(table: pl.DataFrame, sums: Mapping[str, pl.Expr], label: str) -> Figure:
    """Chart the leading groups by each of several sums."""
    table = table.with_columns(label=pl.Series(short_labels(labels(table))))
    tops = [
        table.with_columns(total=total).sort("total", descending=True, maintain_order=True).head(TOP)
        for total in sums.values()
    ]
    left = max(margin([name for top in tops for name in top["label"]], 7.5), 70)
    sheet, panels = grid(len(sums), 3, (140, 12 * len(tops[0])), left, 20)
    for panel, title, top in zip(panels, sums, tops, strict=True):
        z_bars(panel, top, top["total"], label).rows(top["label"].to_list(), 7.5)
        sheet.text(panel.left + panel.width, panel.bottom + panel.height + 6, title, "right", size=8, weight="bold")
    kind_legend(sheet, left, table)
    return sheet.figure


@drawing
def best_against_best(best: pl.DataFrame, pairs: Sequence[tuple[Measure, Measure]]) -> Figure:
    sheet, panels = grid(len(pairs), 3, (150, 136), 52, 8)
    for panel, (x, y) in zip(panels, pairs, strict=True):
        points = best.drop_nulls([x.name, y.name])
        across, up = points[x.name].to_numpy(), points[y.name].to_numpy()
        panel = replace(panel, x=padded(across, x.limits), y=padded(up, y.limits))
        for only_servers, look in enumerate(_POOLS.values()):
            places = panel.at(across, up)[points["only_servers"].to_numpy() == only_servers]
            sheet.plot(places, rasterized=len(places) > _DENSE, **look)
        if len(points) > 2 and np.ptp(across):
            _line(panel, *robust_line(across, up), (across.min(), across.max()))
        panel.x_axis(x.label)
        panel.y_axis(f"Best {y.label}")
    if best["only_servers"].n_unique() > 1:
        sheet.legend(52, sheet.height - 14, _POOLS)
    return sheet.figure


def _line(panel: Panel, intercept: float, slope: float, ends: tuple[float, float]) -> None:
    """Draw a line between two values of x, as far as it stays in the panel."""
    y = np.clip(intercept + slope * np.array(ends), *panel.y)
    panel.sheet.lines([panel.at((y - intercept) / slope if abs(slope) > 1e-9 else ends, y)], width=1)
