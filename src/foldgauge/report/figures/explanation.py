"""Figures of one model's errors: the changes in its distances, and its contacts between chains."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ...kernels.types import Floats2, Ints
from ...scoring.contact_changes import ContactChanges
from ...structure.polymers import Polymers
from ...structure.selection import residue_range
from ...structure.structure import chain_label
from .residues import AXIS_HEIGHT, residue_axis
from .sheet import Panel, Sheet, margin
from .style import BLUE, CHAIN_COLOURS, GREY, VERMILION, drawing, panels, short

_MOST_RESIDUES, _MOST_TICKS, _LIMIT = 600, 16, 8.0
_SIDE, _STRIP, _NAMED_DOMAINS = 340, 10, 8  # The first two are in points.


def _label_residues(axis: Axis, unit: Polymers, residues: Ints) -> None:
    """Label some of the places 0, 1 and so on with the numbers of these residues."""
    places = np.unique(np.linspace(0, len(residues) - 1, _MOST_TICKS).round().astype(np.int64))
    axis.set_ticks(places, [short(residue_range(unit, residue, residue)) for residue in residues[places].tolist()])


@drawing
def distance_changes(title: str, unit: Polymers, order: Ints, model: Floats2, domains: Ints) -> Figure:
    """`order` lists the unit's residues as they are shown."""
    count = min(len(order), _MOST_RESIDUES)
    shown = order[((np.arange(count) + 0.5) * len(order) / count).astype(np.int64)]
    after, before = (np.linalg.norm(xyz[shown, None] - xyz[shown], axis=2) for xyz in (model, unit.ca))
    labels = [short(residue_range(unit, residue, residue)) for residue in order.tolist()]
    left, top, limits = 24 + margin([max(labels, key=len)]), AXIS_HEIGHT + _SIDE, (-0.5, len(order) - 0.5)
    sheet = Sheet(left + _SIDE + 70, top + _STRIP + 62)
    sheet.title(title, 4)
    panel = Panel(sheet, left, AXIS_HEIGHT, _SIDE, _SIDE, limits, limits[::-1])
    panel.image(0.5 + (after - before) / (2 * _LIMIT), "RdBu_r", "#dddddd")
    panel.colour_scale("RdBu_r", (-_LIMIT, _LIMIT), f"Change of {unit.trace_name} distance in the model (Å)")
    chains = [chain_label(unit.chain_names[chain]) for chain in unit.chain[order]]
    ticks = residue_axis(panel, chains, unit.number[order].tolist(), "Residue of the target")
    panel.y_axis("Residue of the target", np.array(ticks, float), [labels[at] for at in ticks])
    sheet.lines(panel.at(limits, np.flatnonzero(np.diff(unit.chain[order]))[:, None] + 0.5))

    colours = [CHAIN_COLOURS[label % len(CHAIN_COLOURS)] for label in range(domains.max() + 1)]
    cells = (255 * to_rgba_array([*colours, "white"])).round().astype(np.uint8)[domains[shown]]
    sheet.image(left, top + 3, _SIDE, _STRIP, cells[None])
    looks = {f"Domain {at + 1}": {"marker": "s", "color": each} for at, each in enumerate(colours[:_NAMED_DOMAINS])}
    sheet.legend(left, top + _STRIP + 26, looks)
    return sheet.figure


@drawing
def contact_maps(title: str, unit: Polymers, interfaces: Sequence[ContactChanges]) -> Figure:
    figure, grid = panels(len(interfaces), 2, 5, 4.4)
    figure.suptitle(title, x=0.01, ha="left", weight="bold")
    for axes, each in zip(grid, interfaces, strict=True):
        first, second = (np.unique(side) for side in np.concatenate([each.kept, each.lost, each.false]).T)
        size = min(200 / max(len(first), len(second)), 7) ** 2
        looks = (each.kept, "Kept", "s", GREY), (each.lost, "Lost", "o", BLUE), (each.false, "False", "X", VERMILION)
        for pairs, kind, marker, colour in looks:
            places = first.searchsorted(pairs[:, 0]), second.searchsorted(pairs[:, 1])
            axes.scatter(*places, size, colour, marker=marker, linewidths=0, label=f"{kind}: {len(pairs)}")
        _label_residues(axes.xaxis, unit, first)
        _label_residues(axes.yaxis, unit, second)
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
