"""The figure of one target's landscape. Each dot and each row's name is a link to its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ...kernels.types import Floats, Floats2
from ...measures.gdt import CURVE_CUTOFFS, GDT_TS
from ...measures.measure import Measure
from ...measures.rmsd import RMSD_CA
from ...ranking.landscape import BEST, TARGET, Landscape
from ...stats.density import density
from .densities import FEWEST
from .residues import AXIS_HEIGHT, residue_axis
from .sheet import Look, Panel, Sheet, margin
from .style import BLUE, ORANGE, SKY, VERMILION, drawing, padded, short_labels

_ROLES = {
    TARGET: ("black", "*"),
    BEST: (SKY, "^"),
    "upper mode": (ORANGE, "D"),
    "single mode": (ORANGE, "D"),
    "lower mode": (VERMILION, "s"),
}
_MOST_CURVES = 150
_MAP_COLOURS, _STRIP_COLOURS = "viridis", "cividis"
_WIDTH, _LEFT, _RIGHT, _SIDE, _STRIP = 792, 46, 776, 180, 9.5  # points


@dataclass(frozen=True)
class _Models:
    """What the panels share. Each list has an entry for each of the landscape's models."""

    labels: Sequence[str]
    addresses: Sequence[str]
    scores: Floats
    colours: Floats2
    marks: Mapping[str, int]


def shown_marks(landscape: Landscape) -> dict[str, int]:
    """A handful of models has no modes, so only its best is marked."""
    return {role: at for role, at in landscape.marks.items() if role == BEST or len(landscape.gdt_ts) >= FEWEST}


@drawing
def landscape_figure(
    title: str,
    landscape: Landscape,
    names: Sequence[str],
    addresses: Sequence[str],
    densities: Mapping[Measure, Floats],
    atoms: str,
) -> Figure:
    """`names` and `addresses` follow the landscape's models, and an empty address makes no link.

    `densities` has up to three more measures' values.
    """
    scores, rmsds = np.array(landscape.gdt_ts), np.array(landscape.rmsd_ca)
    rmsd = replace(RMSD_CA, label=RMSD_CA.label.replace("CA ", f"{atoms} "))
    rmsd_limits = padded(np.append(rmsds, [0, 1]), rmsd.limits)
    marks = shown_marks(landscape)
    colours = matplotlib.colormaps[_MAP_COLOURS](rmsds / rmsd_limits[1])
    models = _Models(short_labels(names), addresses, scores, colours, marks)

    strips_height = max(_STRIP * len(landscape.strips), 36)
    middle = AXIS_HEIGHT + strips_height + 62
    upper = middle + _SIDE + 62
    sheet = Sheet(_WIDTH, upper + 130)
    sheet.title(title, _LEFT)
    looks = {f"{role.capitalize()}: {models.labels[at]}": _look(role) for role, at in marks.items()}
    sheet.legend(
        _LEFT, upper + 96, {"Target": _look(TARGET)} | looks, [None, *(addresses[at] for at in marks.values())]
    )

    shown = {GDT_TS: scores, rmsd: rmsds} | dict(densities)
    pitch = (_RIGHT - _LEFT + 30) / len(shown)
    for at, (measure, values) in enumerate(shown.items()):
        _distribution(Panel(sheet, _LEFT + at * pitch, upper, pitch - 30, 58), values, measure)

    plane = _map(Panel(sheet, _LEFT, middle, _SIDE, _SIDE), landscape, models)
    plane.colour_scale(_MAP_COLOURS, rmsd_limits, f"Colour: {rmsd.label} to the target")
    against = Panel(sheet, 344, middle, _SIDE, _SIDE, padded(np.append(scores, [99, 100]), GDT_TS.limits), rmsd_limits)
    against.heading(f"GDT_TS against {atoms} RMSD")
    against.x_axis(GDT_TS.label)
    against.y_axis(rmsd.label)
    _scatter(against, np.column_stack([scores, rmsds]), (100, 0), models)
    _curves(Panel(sheet, 572, middle, _RIGHT - 572, _SIDE, (0, 100), (0, 10)), np.array(landscape.curves), models)
    residues, rows = (-0.5, len(landscape.numbers) - 0.5), (len(landscape.strips) - 0.5, -0.5)
    left = max(150, margin([max((models.labels[at] for at in landscape.strip_models), key=len)], 7.5))
    _strips(Panel(sheet, left, AXIS_HEIGHT, 730 - left, strips_height, residues, rows), landscape, models)
    return sheet.figure


def _look(role: str) -> Look:
    """A model's mark is an outline, through which its dot shows. The target's lies above all else."""
    colour, marker = _ROLES[role]
    if role == TARGET:
        return {"marker": marker, "ms": 12, "color": colour, "mec": "white", "mew": 0.6, "zorder": 4}
    return {"marker": marker, "ms": 13 if role == BEST else 10, "mfc": "none", "mec": colour, "mew": 1.8, "zorder": 3}


def _distribution(panel: Panel, values: Floats, measure: Measure) -> None:
    """Draw the density, or of a handful the values themselves."""
    sheet, values = panel.sheet, np.sort(values[np.isfinite(values)])
    if len(values) < FEWEST or values[0] == values[-1]:
        panel = replace(panel, x=padded(values, measure.limits), y=(-1, len(values)))
        panel.heading(
            "All equal" if len(values) >= FEWEST else "Each model, sorted" if len(values) > 1 else "", "normal"
        )
        sheet.dots(panel.at(values, np.arange(len(values))), BLUE, 5)
    else:
        curve = density(values)
        low, high = np.clip(curve.x[[0, -1]], *measure.limits)
        panel = replace(panel, x=(low, high), y=(0, curve.y.max()))
        panel.heading("One mode" if curve.split is None else "Two modes", "normal")
        x, modes = np.linspace(low, high, 200), np.clip(curve.modes, low, high)[:, None]
        outline = panel.at(np.r_[low, x, high], np.r_[0, np.interp(x, curve.x, curve.y), 0])
        sheet.lines([outline], "none", facecolor="#a6cee4")
        sheet.lines(panel.at(modes, np.interp(modes, curve.x, curve.y) * [0, 1]), BLUE, 1.5)
        if curve.split is not None:
            sheet.lines([panel.at(curve.split, panel.y)], linestyle=":")
    panel.x_axis(measure.label)


def _map(panel: Panel, landscape: Landscape, models: _Models) -> Panel:
    points, shares = np.array([landscape.target_mds, *landscape.mds]), landscape.variance_shares
    (x, y), half = (points.min(axis=0) + points.max(axis=0)) / 2, 0.56 * max(np.ptp(points, axis=0).max(), 0.1)
    panel = replace(panel, x=(x - half, x + half), y=(y - half, y + half))
    panel.heading("Map by maximum-likelihood RMSD")
    panel.x_axis(f"Axis 1, {shares[0]:.0%} of variance (Å)")
    panel.y_axis(f"Axis 2, {shares[1]:.0%} (Å)")
    _scatter(panel, points[1:], landscape.target_mds, models)
    return panel


def _scatter(panel: Panel, points: Floats2, target: Sequence[float], models: _Models) -> None:
    """Better models lie on top of worse ones, and the marked ones on top of all."""
    places, count = panel.at(*points.T), len(points)
    order = np.lexsort((models.scores, np.isin(np.arange(count), list(models.marks.values()))))
    addresses = [models.addresses[at] for at in order]
    panel.sheet.dots(
        places[order], models.colours[order], 6.5 if count <= 30 else 4.5 if count <= 500 else 3, addresses
    )
    for role, at in models.marks.items():
        panel.sheet.plot(places[at], **_look(role))
    panel.sheet.plot(panel.at(*target), **_look(TARGET))


def _curves(panel: Panel, curves: Floats2, models: _Models) -> None:
    count = min(len(curves), _MOST_CURVES)
    spaced = np.argsort(-models.scores)[np.linspace(0, len(curves) - 1, count).round().astype(int)]
    panel.heading("GDT curves" + (f": a sample, {count} of {len(curves):,}" if count < len(curves) else ""))
    panel.sheet.lines(panel.at(curves[spaced], CURVE_CUTOFFS), "#b4bac1", 0.5 if len(curves) > 30 else 0.9)
    for number, (role, at) in reversed(list(enumerate(models.marks.items()))):
        line = panel.at(curves[at], CURVE_CUTOFFS)
        panel.sheet.lines([line], _ROLES[role][0], 1.8)
        panel.sheet.plot(line[3 + 4 * number], **_look(role))
    panel.x_axis("Residues within the cutoff (%)")
    panel.y_axis("Cutoff (Å)")


def _strips(panel: Panel, landscape: Landscape, models: _Models) -> None:
    strips, count = np.array(landscape.strips, float), len(models.scores)
    sample = f": a sample, {len(strips)} of {count:,} models evenly spaced by GDT_TS" if len(strips) < count else ""
    panel.heading(f"lDDT by residue{sample}" + (" (white has no value)" if np.isnan(strips).any() else ""))
    panel.image(strips, _STRIP_COLOURS)
    panel.colour_scale(_STRIP_COLOURS, (0, 1), "lDDT")
    shown = landscape.strip_models
    panel.rows([models.labels[at] for at in shown], 7.5, [models.addresses[at] for at in shown])
    residue_axis(panel, landscape.chains, landscape.numbers)
