"""Figures of the SDs of a round's scores."""

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...ensembles.significance import EXPERIMENT_NAMES, PUBLISHED_SDS
from ...ensembles.study import LENGTH_BIN, Study, bin_of
from ...kernels.types import Floats2
from ...measures.measure import Measure
from .style import BLUE, GREY, ORANGE, PURPLE, SKY, drawing, keep_within, panels

_LOOKS = {"xray": (SKY, "o"), "nmr": (PURPLE, "^")}
_DENSE, _MARKERS = 1500, "o^sDv"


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
    keep_within(points, measure.limits)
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
        low, high = _middle_sds(study.scores.filter(experiment=kind), table, measure)
        axes.vlines(table["bin_low"] + 0.75 * width, low, high, color="black", linewidth=1, label="Middle 95% of all")
    _legend(figure)
    return figure


def _middle_sds(scores: pl.DataFrame, bins: pl.DataFrame, measure: Measure) -> Floats2:
    """The ends of the middle 95% of the models' SDs, for each bin."""
    scores, sd = scores.with_columns(bin_low=bin_of(measure)[0]), f"{measure.name}_sd"
    return np.transpose(
        [np.quantile(scores.filter(bin_low=low)[sd].drop_nulls(), [0.025, 0.975]) for low in bins["bin_low"]]
    )


def _legend(figure: Figure) -> None:
    """Put one legend above the panels, where it covers nothing."""
    handles = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=min(len(handles), 2 * len(figure.axes)))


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
        keep_within(panel)
    _legend(figure)
    return figure


@drawing
def measure_against_reference(study: Study, reference: Measure, measure: Measure) -> Figure:
    figure, (means, sds) = panels(2, 2, 3.6, 3)
    diagonal = (measure.bounds[1] or 1) / (reference.bounds[1] or 1)
    for axes, suffix, word in ((means, "", "Mean"), (sds, "_sd", "SD of")):
        _points(axes, study.scores, reference.name + suffix, measure.name + suffix)
        axes.axline((0, 0), slope=diagonal, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlabel=f"{word} {reference.label}", ylabel=f"{word} {measure.label}")
        keep_within(axes, reference.limits, measure.limits)
    fits = study.regressions.filter(measure=measure.name).drop_nulls("sd_slope")
    for kind, slope in fits["experiment", "sd_slope"].rows():
        sds.axline((0, 0), slope=slope, color=_LOOKS[kind][0], linewidth=1.2)
    _legend(figure)
    return figure


@drawing
def sd_by_length(study: Study, measure: Measure) -> Figure:
    tables = study.lengths.partition_by("experiment")
    figure, axes = panels(len(tables), 2, 4.6, 3.2)
    lengths = study.lengths["length_low"].unique().sort().to_list()
    for panel, table in zip(axes, tables, strict=True):
        for bins in table.partition_by("length_low"):
            at = lengths.index(low := bins["length_low"][0])
            colour, label = (
                matplotlib.colormaps["viridis"](at / len(lengths)),
                f"{low} to {low + LENGTH_BIN - 1} residues",
            )
            centres = (bins["bin_low"] + bins["bin_high"]) / 2
            panel.plot(centres, bins["sd"], marker=_MARKERS[at % len(_MARKERS)], color=colour, label=label)
        title = EXPERIMENT_NAMES[table["experiment"][0]]
        panel.set(xlabel=f"Mean {measure.label}", ylabel="Mean SD", xlim=measure.bounds, ylim=(0, None), title=title)
        keep_within(panel)
    _legend(figure)
    return figure
