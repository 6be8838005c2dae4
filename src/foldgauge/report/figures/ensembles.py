"""Figures of ensembles and of the scores against them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...kernels.types import Floats
from ...measures.gdt import GDT_TS
from ...measures.measure import Measure
from ...text import short_names
from .residues import AXIS_HEIGHT, plot_by_chain, residue_axes, residue_axis
from .sheet import Panel, Sheet, margin
from .style import BLUE, GREY, ORANGE, VERMILION, drawing, keep_within, padded, panels, row_labels, short, short_labels

CRYSTAL_FORMS = (98.9, 99.5)  # the usual minGDT between crystal forms of one protein (Li et al. 2016)
_DIFFERENCE = "A \N{MINUS SIGN} B"


@drawing
def fluctuation(title: str, table: pl.DataFrame, threshold: float | None, atoms: str) -> Figure:
    sheet, chains = Sheet(720, 250), table["chain"].to_list()
    sheet.title(title, 43)
    axes, panel = residue_axes(sheet, AXIS_HEIGHT, 158, chains)
    plot_by_chain(axes, chains, table["rmsf"], color=BLUE, label="RMS fluctuation")
    if threshold is not None:
        label = "Largest distance between two members"
        plot_by_chain(axes, chains, table["max_distance"], color=ORANGE, linestyle="--", label=label)
        axes.axhline(threshold, color=VERMILION, linewidth=0.8, linestyle=":", label=f"Threshold, {threshold:g} Å")
        removed = [(at - 0.5, 1) for at in np.flatnonzero(~table["kept"].to_numpy())]
        look = {"color": "#e3e6ea", "linewidth": 0, "transform": axes.get_xaxis_transform(), "zorder": 0}
        axes.broken_barh(removed, (0, 1), label="Removed" if removed else None, **look)  # type: ignore[arg-type]
    sheet.figure.legend(loc="upper left", bbox_to_anchor=(0.05, 0.925), ncols=4)
    residue_axis(panel, chains, table["number"].to_list())
    # A floppy tail would flatten all the rest.
    top = min(axes.get_ylim()[1], 4 * threshold) if threshold else None
    axes.set(ylabel=f"{atoms} deviation (Å)", ylim=(0, top))
    return sheet.figure


@drawing
def member_scores(
    title: str,
    names: Sequence[str],
    values: Sequence[Mapping[str, Floats]],
    measures: Sequence[Measure],
    differences: pl.DataFrame | None,
) -> Figure:
    """Draw a row for each model: a dot for each member, a stroke at their mean, and a line over their middle 95%.

    `differences` is the table of a verdict on two models, whose intervals are drawn below.
    """
    labels, below = short_labels(names), 0 if differences is None else 66
    left, height = margin([*labels, _DIFFERENCE]), 22 * len(names)
    sheet = Sheet(max(left + 195 * len(measures), 420), below + 36 + height + 30)
    sheet.title(title, left)
    for at, measure in enumerate(measures):
        scores = [each.get(measure.name, np.zeros(0)) for each in values]
        limits = padded(np.concatenate(scores), measure.limits)
        panel = Panel(sheet, left + 4 + 195 * at, below + 36, 165, height, limits, (len(names) - 0.5, -0.5))
        if differences is not None:
            row = differences.row(by_predicate=pl.col("measure") == measure.name, named=True)
            _difference(replace(panel, bottom=36, height=22, y=(-1, 1)), row, measure, is_first=at == 0)
            # Without this, a difference that chance explains would span the whole axis.
            ends = np.add.outer(limits, np.array([-0.5, 0.5]) * (row["threshold"] or 0))
            panel = replace(panel, x=(max(ends.min(), measure.limits[0]), min(ends.max(), measure.limits[1])))
        _members(panel, scores)
        panel.x_axis(measure.label)
        if at == 0:
            replace(panel, left=left).rows(labels)
    return sheet.figure


def _members(panel: Panel, scores: Sequence[Floats]) -> None:
    for row, values in enumerate(scores):
        if len(values) > 1:
            places = panel.at(values, row + np.linspace(-0.25, 0.25, len(values)))
            panel.sheet.plot(
                places, marker="o", color=BLUE, ms=3, alpha=0.6, mew=0, rasterized=len(values) > 50, zorder=0.5
            )
            ends = np.quantile(values, [0.025, 0.975])
            panel.sheet.lines([panel.at(ends, row), *panel.at(ends[:, None], [row - 0.15, row + 0.15])], width=1)
        if len(values):
            panel.sheet.lines([panel.at(values.mean(), [row - 0.35, row + 0.35])], width=1.8)


def _difference(panel: Panel, row: Mapping[str, Any], measure: Measure, *, is_first: bool) -> None:
    low, middle, high = values = np.array([row[name] for name in ("low", "difference", "high")], float)
    span = measure.limits[1] - measure.limits[0]
    panel = replace(panel, x=padded(np.append(values, 0), (-span, span)))
    panel.sheet.lines([panel.at(0, panel.y)], GREY, linestyle="--")
    panel.sheet.plot(panel.at([low, high], 0), color=VERMILION, linestyle="-", marker="|")
    panel.sheet.plot(panel.at(middle, 0), color=VERMILION, marker="o", ms=5)
    panel.x_axis("With its 95% interval" if np.isfinite(low) else "No interval is known")
    if is_first:
        replace(panel, left=panel.left - 4).rows([_DIFFERENCE])


@drawing
def forms_beside_ensembles(forms: pl.DataFrame, ensembles: pl.DataFrame | None) -> Figure:
    proteins = forms.drop_nulls("min_gdt").unique("protein", maintain_order=True)
    figure, (left, right) = panels(2, 2, 4.6, 3.4)
    left.plot(forms["forms"], forms["gdt_ts"], "o", color=GREY, markersize=3, label="Pairs")
    left.plot(proteins["forms"], proteins["min_gdt"], "v", color=VERMILION, label="minGDT")
    left.set(xlabel="Crystal forms of the molecule", ylabel="GDT_TS")
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper left", ncols=2)
    others = [] if ensembles is None else ensembles.drop_nulls("min_gdt")["ensemble", "min_gdt"].rows()
    points = [("Crystal forms", proteins["min_gdt"].to_numpy().mean())]
    points += zip(short_names([name for name, _ in others]), (value for _, value in others), strict=True)
    for row, (_, value) in enumerate(points):
        right.plot(value, row, "o", color=VERMILION if row == 0 else BLUE)
    row_labels(right, short_labels(name for name, _ in points))
    # Both panels have one scale, so that a small difference does not look large.
    limits = padded(np.array([*forms["gdt_ts"], *(value for _, value in points), 100], float), GDT_TS.limits)
    left.set(ylim=limits)
    right.set(xlabel="Mean minGDT", xlim=limits, ylim=(len(points) - 0.5, -0.5))
    keep_within(left)
    keep_within(right)
    return figure


@drawing
def against_ptls(title: str, runs: pl.DataFrame, chosen: float) -> Figure:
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
        axes.set(xlabel="pTLS", xlim=(0, 1))
        keep_within(axes, y=None if axes is fit else GDT_TS.limits)
    figure.suptitle(short(title, 80), x=0.01, ha="left", size=11, weight="bold")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
