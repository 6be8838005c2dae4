"""The figure of how models place one ligand."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ...kernels.types import Floats
from .sheet import Panel, Sheet
from .style import GREEN, GREY, drawing

RIGHT_RMSD, RIGHT_PLI = 2.0, 0.8  # Å, and lDDT-PLI


@drawing
def pose_scores(title: str, rmsds: Floats, plis: Floats, colours: Mapping[int, str]) -> Figure:
    """Draw a dot for each model. `colours` has those of the models that the 3D view shows, by their indices."""
    sheet = Sheet(400, 204)
    panel = Panel(sheet, 46, 36, 340, 138, (0, 1.05 * max(rmsds.max(), 2 * RIGHT_RMSD)))
    places = panel.at(rmsds, np.nan_to_num(plis))
    sheet.title(title, panel.left)
    corner = panel.at([0, RIGHT_RMSD, RIGHT_RMSD, 0], [RIGHT_PLI, RIGHT_PLI, 1, 1])
    sheet.lines([corner], "none", facecolor=GREEN, alpha=0.12)
    sheet.lines([panel.at(RIGHT_RMSD, panel.y)], GREY, linestyle="--")
    sheet.plot(np.unique(places, axis=0), marker="o", color=GREY, ms=2.5 if len(rmsds) > 200 else 4, alpha=0.6, mew=0)
    for at, colour in reversed(list(colours.items())):
        sheet.plot(places[at], marker="o", color=colour, ms=7, mec="white", zorder=3)
    panel.x_axis("Ligand RMSD (Å)")
    panel.y_axis("lDDT-PLI")
    return sheet.figure
