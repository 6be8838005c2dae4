"""Figures of the best models against the best templates."""

import itertools
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ...stats.density import density
from .densities import FEWEST
from .style import GREY, PALETTE, drawing, keep_within, panels, short_labels

_MARKERS, _DASHES = "o^sDv*x", ["-", "--", "-.", ":"]


@drawing
def gains(table: pl.DataFrame) -> Figure:
    """Plot each round's best models against their templates, and how the templates and the gains spread."""
    rounds = table.partition_by("round")
    figure, (points, templates, gained) = panels(3, 3, 3.4, 3.2)
    points.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle=":")
    gained.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    looks = zip(itertools.cycle(PALETTE), itertools.cycle(_MARKERS), itertools.cycle(_DASHES))
    handles, are_few = [], min(map(len, rounds)) < FEWEST
    for at, (rows, (colour, marker, dashes)) in enumerate(zip(rounds, looks, strict=False)):
        look: dict[str, Any] = {"color": colour, "markersize": 4, "alpha": 0.85}
        points.plot(rows["template_gdt_ts"], rows["best_gdt_ts"], marker, **look)
        for axes, column in ((templates, "template_gdt_ts"), (gained, "gain")):
            if are_few:
                axes.plot(rows[column].sort(), at + (np.arange(len(rows)) + 1) / (len(rows) + 1), marker, **look)
            else:
                curve = density(rows[column])
                axes.plot(curve.x, curve.y, color=colour, linestyle=dashes)
        handles += points.plot([], [], color=colour, marker=marker, linestyle="" if are_few else dashes)
    points.set(xlim=(0, 100), ylim=(0, 100), xlabel="GDT_TS of the best template", ylabel="GDT_TS of the best model")
    templates.set(xlim=(0, 100), xlabel="GDT_TS of the best template")
    gained.set(xlabel="Gain of the best model (GDT_TS)")
    for axes in (templates, gained):
        axes.set(ylim=(0, len(rounds) if are_few else None), ylabel="Each unit, sorted" if are_few else "Density")
        axes.set_yticks([])
    for axes in (points, templates, gained):
        keep_within(axes, (-100, 100))
    if len(rounds) > 1:
        names = short_labels(rows["round"][0] for rows in rounds)
        figure.legend(handles, names, loc="outside upper center", ncols=min(len(names), 5))
    return figure
