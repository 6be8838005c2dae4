"""The figure of how the scores of each unit's models spread."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ...kernels.types import Floats
from ...stats.density import density
from .sheet import Panel, Sheet
from .style import BLUE, GREY, drawing, short_labels

FEWEST = 10  # values for a density; fewer are drawn one by one
_ACROSS, _PITCH, _WIDTH, _ROW, _HEIGHT = 9, 84, 68, 64, 34  # all but the first in points


@drawing
def unit_densities(values: Mapping[str, Floats], label: str, top: float) -> Figure:
    """Scale each density to its peak, and count the values that lie beyond `top`."""
    across = min(len(values), _ACROSS)
    down = -(-len(values) // across)
    width = max(_PITCH * across + 6, 3 * _PITCH)
    sheet, x = Sheet(width, _ROW * down + 22), np.linspace(0, top, 2 * _WIDTH)
    shapes, splits, strokes, axes = {BLUE: [], GREY: []}, [], [], []  # type: ignore[var-annotated]
    for at, (unit, scores) in enumerate(zip(short_labels(values, 16), values.values(), strict=True)):
        row, column = divmod(at, across)
        panel = Panel(sheet, 8 + _PITCH * column, 32 + _ROW * (down - 1 - row), _WIDTH, _HEIGHT, (0, top))
        if len(scores) < FEWEST or np.ptp(scores) == 0:
            strokes += list(panel.at(np.unique(scores[scores <= top])[:, None], [0, 0.45]))
        else:
            curve = density(scores)
            y = np.interp(x, curve.x, curve.y / curve.y.max(), left=0, right=0)
            shapes[GREY if curve.split is None else BLUE].append(panel.at(np.r_[0, x, top], np.r_[0, y, 0]))
            if curve.split is not None and curve.split < top:
                splits.append(panel.at(curve.split, [0, 1]))
        axes.append(panel.at([0, top], 0))
        sheet.text(panel.left, panel.bottom + _HEIGHT + 4, unit, "left", size=7.5)
        sheet.text(panel.left, panel.bottom - 9, "0", "left", size=7)
        sheet.text(panel.left + _WIDTH, panel.bottom - 9, f"{top:g}", "right", size=7)
        if beyond := (scores > top).sum():
            sheet.text(panel.left + _WIDTH, panel.bottom + _HEIGHT - 6, f"{beyond} beyond", "right", size=7)
    for colour, outlines in shapes.items():
        sheet.lines(outlines, "none", facecolor=colour, alpha=0.7)
    sheet.lines(strokes, width=0.9)
    sheet.lines(splits, width=0.6, linestyle=":")
    sheet.lines(axes, width=0.5)
    sheet.text(width / 2, 6, label)
    return sheet.figure
