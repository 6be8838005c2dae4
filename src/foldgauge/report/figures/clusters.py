"""Figures of clustered models: their matrix and map, and their agreement along the chain."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ...ranking.clusters import MAX_MEDOIDS, Overview
from .residues import AXIS_HEIGHT, plot_by_chain, residue_axes, residue_axis
from .sheet import Sheet
from .style import BLUE, GREY, ORANGE, PALETTE, VERMILION, drawing, row_labels, short_labels

_MOST_LABELS, _DENSE = 30, 700


@drawing
def matrix_and_map(shown: Overview, labels: Sequence[str], count: int) -> Figure:
    """`count` is the number of all models, of which those that are shown may be a sample."""
    figure, measure, size = Figure((11, 4.8), layout="constrained"), shown.measure, len(labels)
    grid, plane = figure.subplots(1, 2, width_ratios=(1.15, 1))
    # A few far models would leave one colour for all the others.
    others = np.where(np.eye(size, dtype=bool), np.nan, shown.matrix)
    low, high = np.nanquantile(others, [0.02, 0.98])
    limits = (low, measure.limits[1]) if measure.higher_is_better else (0, max(high, 0.01))
    colours, beyond = ("viridis", "min") if measure.higher_is_better else ("viridis_r", "max")
    image = grid.imshow(shown.matrix, cmap=colours, vmin=limits[0], vmax=limits[1], interpolation="none")
    figure.colorbar(image, label=measure.label, shrink=0.8, extend=beyond)
    grid.set(title="All against all", xticks=[], yticks=[], xlabel="Models, in the order of their clusters")
    grid.spines[:].set_visible(False)
    if size <= _MOST_LABELS:
        row_labels(grid, short_labels(labels), 7)
    look = {"s": 14 if size > _MOST_LABELS else 36, "linewidths": 0, "rasterized": size > _DENSE}
    if (is_minor := shown.clusters >= MAX_MEDOIDS).any():
        plane.scatter(*shown.points[is_minor].T, color=GREY, alpha=0.6, label="Others", **look)
    for number, colour in enumerate(PALETTE[: shown.clusters[-1] + 1]):
        places = np.flatnonzero(shown.clusters == number)
        corner, side = (places[0] - 0.5,) * 2, len(places)
        grid.add_patch(Rectangle(corner, side, side, fill=False, edgecolor=VERMILION, linewidth=1.2, clip_on=False))
        plane.scatter(*shown.points[places].T, color=colour, label=f"Cluster {number + 1}", **look)
        plane.plot(
            *shown.points[places[0]], "D", color=colour, markeredgecolor="black", markersize=7, zorder=9 - number
        )
    unit, shares = "" if measure.higher_is_better else " (Å)", shown.variance_shares
    plane.set(xlabel=f"Axis 1, {shares[0]:.0%} of variance{unit}", ylabel=f"Axis 2, {shares[1]:.0%}{unit}")
    plane.set_title("Map of the models" + (f": a sample, {size:,} of {count:,}" if size < count else ""))
    plane.set_aspect("equal", "datalim")
    for axis in (plane.xaxis, plane.yaxis):
        axis.set_major_locator(MaxNLocator(5))
    figure.legend(loc="outside right upper", handletextpad=0.2)
    return figure


@drawing
def agreement(title: str, residues: pl.DataFrame, atoms: str) -> Figure:
    sheet, chains = Sheet(720, 300), residues["chain"].to_list()
    sheet.title(title, 43)
    (upper, _), (lower, panel) = (residue_axes(sheet, AXIS_HEIGHT + rise, 96, chains) for rise in (110, 0))
    plot_by_chain(upper, chains, residues["lddt_ca"], color=BLUE, label="Mean lDDT of the other models", clip_on=False)
    if residues["plddt"].count():
        plot_by_chain(upper, chains, residues["plddt"] / 100, color=ORANGE, linestyle="--", label="Mean pLDDT / 100")
    label = f"Mean {atoms} distance after superposition"
    plot_by_chain(lower, chains, residues["ca_distance"], color=VERMILION, label=label)
    residue_axis(replace(panel, height=206), chains, residues["number"].to_list(), "Residue of the consensus model")
    upper.set(ylabel="lDDT", ylim=(0, 1), yticks=[0, 0.5, 1])
    lower.set(ylabel="Distance (Å)", ylim=(0, None))
    sheet.figure.legend(loc="upper left", bbox_to_anchor=(0.05, 0.935), ncols=3)
    return sheet.figure
