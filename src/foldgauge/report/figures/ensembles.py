"""Figures of ensembles and of the scores against them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...kernels.types import Floats
from ...measures.measure import Measure
from .style import BLUE, GREY, ORANGE, VERMILION, drawing, panels, row_labels, short_labels

CRYSTAL_FORMS = (98.9, 99.5)  # the usual minGDT between crystal forms of one protein (Li et al. 2016)
SEQUENCE_SPAN = (0.06, 0.98)  # of the figure's width


@drawing
def fluctuation(table: pl.DataFrame, threshold: float | None, atoms: str) -> Figure:
    figure = Figure((10, 3))
    axes = figure.add_axes((SEQUENCE_SPAN[0], 0.16, SEQUENCE_SPAN[1] - SEQUENCE_SPAN[0], 0.72))
    places = np.arange(len(table))
    axes.plot(places, table["rmsf"], color=BLUE, label="RMS fluctuation")
    if threshold is not None:
        axes.plot(
            places, table["max_distance"], color=ORANGE, linestyle="--", label="Largest distance between two members"
        )
        axes.axhline(threshold, color=VERMILION, linewidth=0.8, linestyle=":", label=f"Threshold, {threshold:g} Å")
        removed = [(at - 0.5, 1) for at in places[~table["kept"].to_numpy()]]
        look = {"color": "#e3e6ea", "linewidth": 0, "transform": axes.get_xaxis_transform(), "zorder": 0}
        axes.broken_barh(removed, (0, 1), label="Removed" if removed else None, **look)  # type: ignore[arg-type]
        figure.legend(loc="upper center", ncols=4)
    ticks = np.unique(np.linspace(0, len(table) - 1, 12).round().astype(int))
    label = "{chain}{number}" if table["chain"].n_unique() > 1 else "{number}"
    axes.set_xticks(ticks, [label.format(**residue) for residue in table[ticks].to_dicts()])
    # A floppy tail would flatten all the rest.
    top = min(axes.get_ylim()[1], 4 * threshold) if threshold else None
    axes.set(xlabel="Residue", ylabel=f"{atoms} deviation (Å)", xlim=(-0.5, len(table) - 0.5), ylim=(0, top))
    return figure


@drawing
def member_scores(names: Sequence[str], values: Sequence[Mapping[str, Floats]], measures: Sequence[Measure]) -> Figure:
    """Draw a row for each model, with a dot for each member and a bar at the mean."""
    figure = Figure((2.2 + 2.7 * len(measures), 0.9 + 0.3 * len(names)), layout="constrained")
    columns = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    row_labels(columns[0], short_labels(names))
    for axes, measure in zip(columns, measures, strict=True):
        for row, scores in enumerate(each.get(measure.name, np.zeros(0)) for each in values):
            jitter = np.linspace(-0.2, 0.2, len(scores)) if len(scores) > 1 else np.zeros(len(scores))
            dense = len(scores) > 50
            axes.plot(scores, row + jitter, "o", color=BLUE, markersize=3, alpha=0.6, mew=0, rasterized=dense)
            axes.vlines(scores.mean() if len(scores) else [], row - 0.35, row + 0.35, color="black")
        axes.set(xlabel=measure.label, ylim=(len(names) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5))
    return figure


@drawing
def forms_beside_ensembles(forms: pl.DataFrame, ensembles: pl.DataFrame | None) -> Figure:
    proteins = forms.drop_nulls("min_gdt").unique("protein", maintain_order=True)
    figure, (left, right) = panels(2, 2, 4.6, 3.4)
    left.plot(forms["forms"], forms["gdt_ts"], "o", color=GREY, markersize=3, label="Pairs")
    left.plot(proteins["forms"], proteins["min_gdt"], "v", color=VERMILION, label="minGDT")
    left.set(xlabel="Crystal forms of the molecule", ylabel="GDT_TS")
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.legend()
    others = [] if ensembles is None else ensembles.drop_nulls("min_gdt")["ensemble", "min_gdt"].rows()
    points = [("Crystal forms", proteins["min_gdt"].to_numpy().mean())]
    points += [(name.rpartition("/")[2], value) for name, value in others]
    for row, (_, value) in enumerate(points):
        right.plot(value, row, "o", color=VERMILION if row == 0 else BLUE)
    row_labels(right, short_labels(name for name, _ in points))
    right.set(xlabel="Mean minGDT", ylim=(len(points) - 0.5, -0.5))
    return figure


@drawing
def against_ptls(runs: pl.DataFrame, chosen: float) -> Figure:
    """Draw the fit and the spread of each run, as in Figures 1 and 2b of Li et al. 2016."""
    figure, (fit, self_gdt, lowest) = panels(3, 3, 3.4, 3.2)
    ptls = runs["ptls"]
    fit.plot(ptls, runs["start_r_free"] - runs["r_free"], marker="o", color=BLUE)
    fit.axhline(0, color="black", linewidth=0.8, label="The input's R-free")
    fit.set(title="Fit to the data", ylabel="Gain in R-free")
    self_gdt.errorbar(ptls, runs["self_gdt_mean"], runs["self_gdt_sd"].fill_null(0), marker="o", color=BLUE, capsize=3)
    self_gdt.set(title="Spread about the central member", ylabel="selfGDT, mean and SD")
    lowest.plot(ptls, runs["min_gdt"].to_numpy(), marker="o", color=BLUE)
    lowest.axhspan(*CRYSTAL_FORMS, color="#e3e6ea", label="minGDT between crystal forms")
    lowest.set(title="Spread beside crystal forms", ylabel="minGDT")
    for axes in (fit, self_gdt, lowest):
        label = f"The chosen pTLS, {chosen:g}" if axes is self_gdt else None
        axes.axvline(chosen, color=VERMILION, linewidth=0.8, linestyle=":", label=label)
        axes.set(xlabel="pTLS", xlim=(-0.05, 1.05))
    figure.legend(loc="outside lower center", ncols=3)
    return figure
