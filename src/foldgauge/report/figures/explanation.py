"""Figures of one model's errors: the changes in its distances, and its contacts between chains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ...kernels.types import Floats2, Ints
from ...scoring.contact_changes import ContactChanges
from ...structure.polymers import Polymers
from ...structure.selection import residue_range
from ...structure.structure import chain_label
from .style import BLUE, GREY, PALETTE, VERMILION, drawing, panels, short

_MOST_RESIDUES, _MOST_TICKS, _LIMIT = 600, 8, 8.0


def _label_residues(axis: Axis, unit: Polymers, residues: Ints, most: int = _MOST_TICKS) -> None:
    """Label some of the places 0, 1 and so on with the numbers of these residues."""
    places = np.unique(np.linspace(0, len(residues) - 1, most).round().astype(np.int64))
    axis.set_ticks(places, [short(residue_range(unit, residue, residue)) for residue in residues[places].tolist()])


@drawing
def distance_changes(unit: Polymers, model: Floats2, domains: Ints) -> Figure:
    figure = Figure((7, 5.8), layout="constrained")
    strip, axes = figure.subplots(2, sharex=True, height_ratios=(1, 30))
    shown = np.arange(0, len(unit), -(-len(unit) // _MOST_RESIDUES))
    after, before = (np.linalg.norm(xyz[shown, None] - xyz[shown], axis=2) for xyz in (model, unit.ca))
    axes.set_facecolor("#dddddd")
    image = axes.imshow(after - before, cmap="RdBu_r", vmin=-_LIMIT, vmax=_LIMIT, aspect="auto", interpolation="none")
    figure.colorbar(image, ax=axes, label=f"Change of {unit.trace_name} distance in the model (Å)", extend="both")
    for start in np.flatnonzero(np.diff(unit.chain[shown])) + 0.5:
        axes.axhline(start, color="black", linewidth=0.5)
        axes.axvline(start, color="black", linewidth=0.5)
    for axis in (axes.xaxis, axes.yaxis):
        _label_residues(axis, unit, shown)
    axes.set(xlabel="Residue of the target", ylabel="Residue of the target")
    count = min(domains.max() + 1, len(PALETTE))
    colours = ListedColormap(["white", *PALETTE, GREY])
    strip.imshow(
        [domains[shown]], cmap=colours, vmin=-1.5, vmax=len(PALETTE) + 0.5, aspect="auto", interpolation="none"
    )
    strip.set_axis_off()
    if count:
        handles = [Patch(color=PALETTE[at], label=f"Domain {at + 1}") for at in range(count)]
        handles += [Patch(color=GREY, label="Others")] if domains.max() >= count else []
        figure.legend(handles=handles, loc="outside upper center", ncols=4)
    return figure


@drawing
def contact_maps(unit: Polymers, interfaces: Sequence[ContactChanges]) -> Figure:
    figure, grid = panels(len(interfaces), 2, 5, 4.4)
    for axes, each in zip(grid, interfaces, strict=True):
        first, second = (np.unique(side) for side in np.concatenate([each.kept, each.lost, each.false]).T)
        size = min(200 / max(len(first), len(second)), 7) ** 2
        looks = (each.kept, "Kept", "s", GREY), (each.lost, "Lost", "o", BLUE), (each.false, "False", "X", VERMILION)
        for pairs, kind, marker, colour in looks:
            places = first.searchsorted(pairs[:, 0]), second.searchsorted(pairs[:, 1])
            axes.scatter(*places, size, colour, marker=marker, linewidths=0, label=f"{kind}: {len(pairs)}")
        _label_residues(axes.xaxis, unit, first, 16)
        _label_residues(axes.yaxis, unit, second, 16)
        axes.tick_params("x", labelrotation=90)
        names = short(chain_label(each.chain_1)), short(chain_label(each.chain_2))
        axes.set(title=" and ".join(names), xlabel=f"Residues of {names[0]}", ylabel=f"Residues of {names[1]}")
        axes.legend(
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
            borderpad=0,
            borderaxespad=0.2,
            handletextpad=0,
            columnspacing=0.6,
        )
    return figure
