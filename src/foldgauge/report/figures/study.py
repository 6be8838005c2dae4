"""Figures of the SDs of a round's scores."""

import itertools

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...ensembles.significance import EXPERIMENT_NAMES, PUBLISHED_SDS
from ...ensembles.study import LENGTH_BIN, Study
from ...measures.measure import Measure
from .style import BLUE, GREY, ORANGE, PURPLE, SKY, drawing, panels

_LOOKS = {"xray": (SKY, "o"), "nmr": (PURPLE, "^")}
_DENSE = 1500


def _points(axes: Axes, scores: pl.DataFrame, x: str, y: str) -> None:
    for rows in scores.partition_by("experiment"):
        kind = rows["experiment"][0]
        colour, marker = _LOOKS[kind]
        look = {"markersize": 4, "alpha": 0.7, "markeredgewidth": 0, "rasterized": len(rows) > _DENSE}
        axes.plot(rows[x], rows[y], marker, color=colour, label=EXPERIMENT_NAMES[kind], **look)  # type: ignore[arg-type]


@drawing
def sd_against_mean(study: Study, measure: Measure) -> Figure:
    tables = study.sd_table.filter(measure=measure.name).partition_by("experiment")
    figure, (points, *binned) = panels(1 + len(tables), 3, 3.6, 3)
    _points(points, study.scores, measure.name, f"{measure.name}_sd")
    points.set(xlabel=f"Mean {measure.label}", ylabel=f"SD of {measure.label}", ylim=(0, None))
    points.legend()
    for axes, table in zip(binned, tables, strict=True):
        kind, width = table["experiment"][0], 0.4 * (table["bin_high"] - table["bin_low"])
        axes.bar(table["bin_low"] + 0.75 * width, table["sd"], width, color=BLUE, label="All")
        typical = table["sd_normalised"].to_numpy()
        axes.bar(table["bin_low"] + 1.75 * width, typical, width, color=ORANGE, label="Typical ensembles")
        axes.axhline(
            PUBLISHED_SDS[kind][measure.name],
            color="black",
            linewidth=0.8,
            linestyle=":",
            label="Published, for proteins",
        )
        axes.set(xlabel=f"Mean {measure.label}", ylabel="Mean SD", xlim=measure.bounds, title=EXPERIMENT_NAMES[kind])
        axes.legend(fontsize=7)
    return figure


@drawing
def flexibility_by_score(study: Study, measure: Measure) -> Figure:
    """Plot how flexible the ensembles are whose models fall in each bin, as in the insets of Li's Figure 3."""
    tables = study.sd_table.filter(measure=measure.name).partition_by("experiment")
    figure, axes = panels(len(tables), 2, 3.6, 2.6)
    for panel, table in zip(axes, tables, strict=True):
        centres = (table["bin_low"] + table["bin_high"]) / 2
        panel.plot(centres, table["self_gdt_sd"].to_numpy(), "o-", color=BLUE, label="All")
        typical = table["self_gdt_sd_normalised"].to_numpy()
        panel.plot(centres, typical, "s--", color=ORANGE, markersize=4, label="Typical ensembles")
        panel.set(xlabel=f"Mean {measure.label}", ylabel="Mean SD of selfGDT", xlim=measure.bounds)
        panel.set_ylim(0, 1.2 * panel.get_ylim()[1])
        panel.set_title(EXPERIMENT_NAMES[table["experiment"][0]])
        panel.legend(fontsize=7)
    return figure


@drawing
def measure_against_reference(study: Study, reference: Measure, measure: Measure) -> Figure:
    figure, (means, sds) = panels(2, 2, 3.6, 3)
    diagonal = (measure.bounds[1] or 1) / (reference.bounds[1] or 1)
    for axes, suffix, word in ((means, "", "Mean"), (sds, "_sd", "SD of")):
        _points(axes, study.scores, reference.name + suffix, measure.name + suffix)
        axes.axline((0, 0), slope=diagonal, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlabel=f"{word} {reference.label}", ylabel=f"{word} {measure.label}")
    fits = study.regressions.filter(measure=measure.name).drop_nulls("sd_slope")
    for kind, slope in fits["experiment", "sd_slope"].rows():
        sds.axline((0, 0), slope=slope, color=_LOOKS[kind][0], linewidth=1.2)
    means.legend()
    return figure


@drawing
def sd_by_length(study: Study, measure: Measure) -> Figure:
    tables = study.lengths.partition_by("experiment")
    figure, axes = panels(len(tables), 2, 4.6, 3.2)
    for panel, table in zip(axes, tables, strict=True):
        series = table.partition_by("length_low")
        for at, (bins, marker) in enumerate(zip(series, itertools.cycle("o^sDv"), strict=False)):
            low, colour = bins["length_low"][0], matplotlib.colormaps["viridis"](at / len(series))
            centres = (bins["bin_low"] + bins["bin_high"]) / 2
            panel.plot(centres, bins["sd"], marker=marker, color=colour, label=f"{low} to {low + LENGTH_BIN - 1}")
        title = EXPERIMENT_NAMES[table["experiment"][0]]
        panel.set(xlabel=f"Mean {measure.label}", ylabel="Mean SD", ylim=(0, None), title=title)
        panel.legend(title="Residues", fontsize=7)
    return figure
