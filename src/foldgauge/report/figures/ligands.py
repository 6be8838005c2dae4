"""The figure of how models place one ligand."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ...kernels.types import Floats
from .style import GREEN, GREY, drawing

RIGHT_RMSD, RIGHT_PLI = 2.0, 0.8  # Å, and lDDT-PLI


@drawing
def pose_scores(rmsds: Floats, plis: Floats, colours: Mapping[int, str]) -> Figure:
    """Draw a dot for each model. `colours` has those of the models that the 3D view shows, by their indices."""
    figure = Figure((5.5, 2.6), layout="constrained")
    axes, plis, is_dense = figure.add_subplot(), np.nan_to_num(plis), len(rmsds) > 200
    axes.fill_between([0, RIGHT_RMSD], RIGHT_PLI, 1.05, color=GREEN, alpha=0.12, linewidth=0)
    axes.axvline(RIGHT_RMSD, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(rmsds, plis, "o", color=GREY, markersize=2 if is_dense else 4, alpha=0.6, mew=0, rasterized=is_dense)
    for at, colour in reversed(list(colours.items())):
        axes.plot(rmsds[at], plis[at], "o", color=colour, markersize=7, mec="white", clip_on=False, zorder=3)
    right = 1.05 * max(rmsds.max(), 2 * RIGHT_RMSD)
    axes.set(xlabel="Ligand RMSD (Å)", ylabel="lDDT-PLI", xlim=(0, right), ylim=(-0.03, 1.05))
    return figure
