"""Figures of the spread of models: densities for all units, and one unit's landscape."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...kernels.types import Floats, Floats2
from ...measures.gdt import CURVE_CUTOFFS
from ...measures.measure import Measure
from ...ranking.landscape import BEST, TARGET, Landscape
from ...stats.density import density
from .style import BLUE, GREY, ORANGE, SKY, VERMILION, drawing, row_labels, short, short_labels

ROLES = {
    TARGET: ("#555555", "*"),
    BEST: (SKY, "^"),
    "upper mode": (ORANGE, "D"),
    "single mode": (ORANGE, "D"),
    "lower mode": (VERMILION, "s"),
}
_ACROSS, _MOST_CURVES, _DENSE = 9, 150, 700


@drawing
def unit_densities(values: Mapping[str, Floats], label: str, top: float) -> Figure:
    """Draw all densities on one axes, which is far faster than an axes for each. Each is scaled to its peak."""
    across = min(len(values), _ACROSS)
    down = -(-len(values) // across)
    figure = Figure((max(1.15 * across, 3), 0.75 * down + 0.5), layout="constrained")
    axes, shapes, colours, splits = figure.subplots(), [], [], []
    for at, (unit, scores) in enumerate(values.items()):
        (row, column), curve = divmod(at, across), density(scores)
        x = np.linspace(0, top, 80)
        y = np.interp(x, curve.x, curve.y / curve.y.max(), left=0, right=0)
        shapes.append(np.column_stack([column + 0.88 * np.r_[0, x, top] / top, 0.68 * np.r_[0, y, 0] - row]))
        colours.append(BLUE if curve.split is not None else GREY)
        if curve.split is not None and curve.split < top:
            splits.append([(column + 0.88 * curve.split / top, height - row) for height in (0, 0.68)])
        axes.text(column, 0.72 - row, short(unit)[:16], size=7.5).set_in_layout(False)
    axes.add_collection(PolyCollection(shapes, facecolors=colours, edgecolors=colours, linewidths=0.6, alpha=0.7))
    axes.add_collection(LineCollection(splits, colors="black", linewidths=0.6, linestyles=":"))
    ticks = [column + 0.88 * share for column in range(across) for share in (0, 0.5)]
    axes.set_xticks(ticks, [f"{share * top:g}" for share in (0, 0.5)] * across, size=6.5)
    axes.set(xlim=(-0.05, across), ylim=(0.92 - down, 1), yticks=[], xlabel=f"{label}, from 0 to {top:g}")
    axes.spines[:].set_visible(False)
    return figure


def _density_panel(axes: Axes, values: Floats, label: str, highest: float) -> None:
    axes.set(xlabel=label, yticks=[])
    if np.isfinite(values).sum() > 1:
        curve = density(values)
        axes.fill_between(curve.x, curve.y, color=BLUE, alpha=0.35, linewidth=0)
        axes.vlines(curve.modes, 0, np.interp(curve.modes, curve.x, curve.y), color=BLUE)
        if curve.split is not None:
            axes.axvline(curve.split, color="black", linewidth=0.7, linestyle=":")
        axes.set(xlim=(max(curve.x[0], 0), min(curve.x[-1], highest)), ylim=(0, None))
        axes.set_title("One mode" if curve.split is None else "Two modes", weight="normal")


def _marked_points(axes: Axes, points: Floats2, target: Sequence[float], landscape: Landscape) -> None:
    for role, (x, y) in ({TARGET: target} | {role: points[at] for role, at in landscape.marks.items()}).items():
        colour, marker = ROLES[role]
        axes.plot(x, y, marker, color=colour, markeredgecolor="black", markersize=13 if role == TARGET else 8)


@drawing
def landscape_figure(landscape: Landscape, names: Sequence[str], densities: Mapping[Measure, Floats]) -> Figure:
    """`names` has a name for each of the landscape's models, and `densities` has up to three more measures' values."""
    # The panels have fixed places, because a layout engine would triple the time, and a round has a hundred figures.
    labels = short_labels(names)
    height = 0.04 + 0.29 * len(landscape.strips) / 23
    cut = 0.31 - height  # This share of the full 9.6 inches is left out where there are few strips.

    def level(share: float) -> float:
        return (share - cut) / (1 - cut)

    figure = Figure((11, 9.6 * (1 - cut)))
    grid = functools.partial(figure.add_gridspec, left=0.06, right=0.98)
    rmsds, scores, points = np.array(landscape.rmsd_ml), np.array(landscape.gdt_ts), np.array(landscape.mds)
    shown = [(scores, "GDT_TS", 100), (rmsds, "RMSD to the target (Å)", np.inf)]
    shown += [(values, measure.label, measure.limits[1]) for measure, values in densities.items()]
    row = grid(1, len(shown), top=level(0.935), bottom=level(0.83), wspace=0.25).subplots(squeeze=False)[0]
    for axes, panel in zip(row, shown, strict=True):
        _density_panel(axes, *panel)
    row[0].set_ylabel("Density")

    plane, against, curves = grid(1, 3, top=level(0.73), bottom=level(0.45), wspace=0.27).subplots(squeeze=False)[0]
    look = {"c": rmsds, "s": 14, "cmap": "viridis", "vmin": 0, "linewidths": 0, "rasterized": len(rmsds) > _DENSE}
    plane.scatter(*points.T, **look)
    shares = landscape.variance_shares
    plane.set(xlabel=f"Axis 1, {shares[0]:.0%} of variance (Å)", ylabel=f"Axis 2, {shares[1]:.0%} (Å)")
    plane.set_aspect("equal", "datalim")
    _marked_points(plane, points, landscape.target_mds, landscape)
    against.scatter(scores, rmsds, **look)
    against.set(xlabel="GDT_TS", ylabel="RMSD to the target (Å)")
    _marked_points(against, np.column_stack([scores, rmsds]), (100, 0), landscape)
    spaced = np.argsort(scores)[:: len(scores) // _MOST_CURVES + 1]
    lines = [np.column_stack([landscape.curves[at], CURVE_CUTOFFS]) for at in spaced]
    curves.add_collection(LineCollection(lines, colors="#c4c9cf", linewidths=0.5))
    for role, at in landscape.marks.items():
        curves.plot(landscape.curves[at], CURVE_CUTOFFS, color=ROLES[role][0], marker=ROLES[role][1], markevery=4)
    curves.set(xlim=(0, 101), ylim=(0, 10), xlabel="Residues within the cutoff (%)", ylabel="Cutoff (Å)")

    bottom, top = level(0.37 - height), level(0.37)
    strips, bar = (
        figure.add_axes((left, bottom, width, top - bottom)) for left, width in ((0.2, 0.71), (0.925, 0.012))
    )
    image = strips.imshow(
        np.array(landscape.strips), cmap="cividis", vmin=0, vmax=1, aspect="auto", interpolation="none"
    )
    figure.colorbar(image, bar, label="lDDT", ticks=[0, 0.5, 1])
    row_labels(strips, [labels[at] for at in landscape.strip_models], 7)
    places = np.unique(np.linspace(0, len(landscape.numbers) - 1, 9).round().astype(int))
    chains = np.array(landscape.chains or [""] * len(landscape.numbers))
    strips.set_xticks(places, [f"{chains[at]} {landscape.numbers[at]}".strip() for at in places])
    strips.vlines(np.flatnonzero(chains[1:] != chains[:-1]) + 0.5, -0.5, len(landscape.strips) - 0.5, color="white")
    strips.set_xlabel("Chain and residue" if landscape.chains else "Residue")
    for axes, title in (
        (plane, "Map of the models, coloured by RMSD"),
        (against, "GDT_TS against RMSD"),
        (curves, "GDT curves"),
        (strips, "lDDT by residue"),
    ):
        axes.set_title(title)
    for axis in (plane.xaxis, plane.yaxis, against.xaxis, against.yaxis, *(axes.xaxis for axes in row)):
        axis.set_major_locator(MaxNLocator(4))

    roles = {TARGET: "Target"} | {role: f"{role.capitalize()}: {labels[at]}" for role, at in landscape.marks.items()}
    handles = [Line2D([], [], color=ROLES[role][0], marker=ROLES[role][1], mec="black", linestyle="") for role in roles]
    figure.legend(handles, list(roles.values()), loc="upper center", ncols=4, columnspacing=1, handletextpad=0.2)
    return figure
