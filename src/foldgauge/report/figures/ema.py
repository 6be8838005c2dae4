"""Figures of estimates of accuracy."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ...kernels.types import Floats2
from ...measures.measure import Measure
from .ranking import labels, matrix_panel
from .style import BLUE, drawing, keep_within, panels, short_labels

MOST_TARGETS = 60
_DENSE, _BINS = 1000, 40  # More points than `_DENSE` are counted in a grid.


@drawing
def grade_matrix(top: pl.DataFrame, units: Sequence[str], values: Floats2, grade: Measure) -> Figure:
    """Colour a cell for each method and target. A cell without a grade is grey."""
    panel, colours = matrix_panel(labels(top), units, (12, 14), 8), "PuOr" if grade.higher_is_better else "Oranges"
    low, high = grade.limits if grade.higher_is_better else (0, np.nanmax(values, initial=0) or 1)
    panel.image((values - low) / (high - low), colours, "#bdbdbd")
    panel.colour_scale(colours, (low, high), grade.label)
    return panel.sheet.figure


@drawing
def estimates_against_truth(points: Mapping[str, pl.DataFrame], measure: Measure) -> Figure:
    """Draw a panel for each method. Its points are the estimates and then the true scores."""
    figure, axes = panels(len(points), 4, 2.5, 2.3)
    for panel, method, (estimates, true) in zip(axes, short_labels(points, 22), points.values(), strict=True):
        if len(true) > _DENSE:
            counts, x, y = np.histogram2d(estimates.to_numpy(), true.to_numpy(), _BINS)
            shades, extent = np.ma.masked_equal(counts.T, 0), (x[0], x[-1], y[0], y[-1])
            panel.imshow(
                shades, "Blues", "log", vmin=0.3, origin="lower", extent=extent, aspect="auto", interpolation="none"
            )
        else:
            panel.plot(estimates, true, "o", color=BLUE, markersize=3, alpha=0.7, markeredgewidth=0)
        panel.set(title=method, xlabel="Estimate", ylabel=measure.label)
        is_on_scale = estimates.is_between(*measure.limits).all()
        keep_within(panel, measure.limits if is_on_scale else None, measure.limits)
        panel.locator_params(nbins=4)
    return figure
