"""Figures of estimates of accuracy."""

from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ...kernels.types import Floats2
from ...measures.measure import Measure
from .ranking import group_axis
from .style import BLUE, drawing, panels, short, short_labels

MOST_TARGETS = 60
_DENSE, _BINS = 1000, 40  # More points than `_DENSE` are counted in a grid.


@drawing
def grade_matrix(top: pl.DataFrame, units: Sequence[str], values: Floats2, grade: Measure) -> Figure:
    """Colour a cell for each method and target. A cell without a grade is grey."""
    figure = Figure((3.4 + 0.17 * max(len(units), 6), 1.3 + 0.2 * max(len(top), 4)), layout="constrained")
    axes = figure.subplots()
    colours = matplotlib.colormaps["PuOr" if grade.higher_is_better else "Oranges"].with_extremes(bad="#bdbdbd")
    low, high = grade.bounds if grade.higher_is_better else (0, np.nanmax(values, initial=0) or 1)
    edges = (np.arange(count + 1) - 0.5 for count in (len(units), len(top)))
    cells = axes.pcolormesh(*edges, values, cmap=colours, vmin=low, vmax=high)
    group_axis(axes, top, 8)
    axes.set_xticks(range(len(units)), short_labels(units), rotation=90, size=7.5)
    axes.spines[:].set_visible(False)
    figure.colorbar(cells, label=grade.label, shrink=0.8)
    return figure


@drawing
def estimates_against_truth(points: Mapping[str, pl.DataFrame], label: str) -> Figure:
    """Draw a panel for each method. Its points are the estimates and then the true scores."""
    figure, axes = panels(len(points), 4, 2.5, 2.3)
    for panel, (method, (estimates, true)) in zip(axes, points.items(), strict=True):
        if len(true) > _DENSE:
            counts, x, y = np.histogram2d(estimates.to_numpy(), true.to_numpy(), _BINS)
            shades, extent = np.ma.masked_equal(counts.T, 0), (x[0], x[-1], y[0], y[-1])
            panel.imshow(
                shades, "Blues", "log", vmin=0.3, origin="lower", extent=extent, aspect="auto", interpolation="none"
            )
        else:
            panel.plot(estimates, true, "o", color=BLUE, markersize=3, alpha=0.7, markeredgewidth=0)
        panel.set(title=short(method), xlabel="Estimate", ylabel=label)
        panel.locator_params(nbins=4)
    return figure
