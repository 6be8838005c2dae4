"""Figures of clustered models: their matrix and map, and their agreement along the chain."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ...ranking.clusters import MAX_MEDOIDS, Overview
from .ensembles import SEQUENCE_SPAN
from .style import BLUE, GREY, ORANGE, PALETTE, VERMILION, drawing, row_labels, short_labels

_MOST_LABELS, _DENSE = 30, 700


@drawing
def matrix_and_map(shown: Overview, labels: Sequence[str]) -> Figure:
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
    plane.set_title("Map of the models")
    plane.set_aspect("equal", "datalim")
    for axis in (plane.xaxis, plane.yaxis):
        axis.set_major_locator(MaxNLocator(5))
    figure.legend(loc="outside right upper", handletextpad=0.2)
    return figure


@drawing
def agreement(residues: pl.DataFrame, atoms: str) -> Figure:
    figure, places, chains = Figure((10, 3.6)), np.arange(len(residues)), residues["chain"].to_numpy()
    grid = figure.add_gridspec(2, left=SEQUENCE_SPAN[0], right=SEQUENCE_SPAN[1], bottom=0.13, top=0.9, hspace=0.15)
    upper, lower = figure.add_subplot(grid[0]), figure.add_subplot(grid[1])
    upper.plot(places, residues["lddt_ca"], color=BLUE, label="Mean lDDT of the other models")
    if residues["plddt"].count():
        upper.plot(places, residues["plddt"] / 100, color=ORANGE, linestyle="--", label="Mean pLDDT / 100")
    lower.plot(places, residues["ca_distance"], color=VERMILION, label=f"Mean {atoms} distance after superposition")
    breaks, ticks = (
        np.flatnonzero(chains[1:] != chains[:-1]),
        np.unique(np.linspace(0, places[-1], 12).round().astype(int)),
    )
    for axes in (upper, lower):
        axes.set(xlim=(-0.5, len(places) - 0.5), xticks=[])
        axes.vlines(breaks + 0.5, 0, 1, transform=axes.get_xaxis_transform(), color=GREY, linewidth=0.6)
    label = "{chain} {number}" if len(breaks) else "{number}"
    lower.set_xticks(ticks, [label.format(**residue) for residue in residues[ticks].to_dicts()])
    upper.set(ylabel="lDDT", ylim=(0, 1.02))
    lower.set(xlabel="Residue of the consensus model", ylabel="Distance (Å)", ylim=(0, None))
    figure.legend(loc="upper center", ncols=3)
    return figure
