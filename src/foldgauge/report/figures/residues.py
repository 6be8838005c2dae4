"""The axis of residues that figures along the sequence share."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ...io.tables import printable
from .sheet import Panel, Sheet
from .style import CHAIN_COLOURS

SEQUENCE_SPAN = (0.06, 0.98)  # of the figure's width
AXIS_HEIGHT = 46  # points below the panel
_BAND, _LEAST_GAP, _LETTER = 12, 34, 6.2  # points
_STEPS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]


def residue_axes(sheet: Sheet, bottom: float, height: float, chains: Sequence[str]) -> tuple[Axes, Panel]:
    """Add axes over `SEQUENCE_SPAN`, and the panel at the same place that `residue_axis` takes."""
    (left, right), limits = SEQUENCE_SPAN, (-0.5, len(chains) - 0.5)
    axes = sheet.figure.add_axes((left, bottom / sheet.height, right - left, height / sheet.height))
    axes.set(xlim=limits, xticks=[], facecolor="none")
    return axes, Panel(sheet, left * sheet.width, bottom, (right - left) * sheet.width, height, limits)


def plot_by_chain(axes: Axes, chains: Sequence[str], values: pl.Series, **look: Any) -> None:
    """Plot a value for each residue, with no line from one chain to the next."""
    starts = _starts(chains)[1:]
    x, y = (np.insert(np.array(each, float), starts, np.nan) for each in (range(len(chains)), values.to_numpy()))
    axes.plot(x, y, **look)


def _starts(chains: Sequence[str]) -> list[int]:
    return [at for at in range(len(chains)) if at == 0 or chains[at] != chains[at - 1]]


def residue_axis(panel: Panel, chains: Sequence[str], numbers: Sequence[int], label: str = "Residue") -> list[int]:
    """Number the residues, which lie at 0, 1 and so on, and return those that have a tick.

    Several chains get a named band each, in their colours.
    """
    sheet, pitch = panel.sheet, panel.width / len(numbers)
    colours = dict(zip(dict.fromkeys(chains), itertools.cycle(CHAIN_COLOURS)))
    starts = _starts(chains)
    if is_complex := len(colours) > 1:
        borders = panel.left + pitch * np.array([*starts, len(chains)])
        top, bottom = panel.bottom - 1, panel.bottom - _BAND
        for start, (left, right) in zip(starts, itertools.pairwise(borders.tolist()), strict=True):
            name, colour = printable(chains[start]), colours[chains[start]]
            sheet.lines([[(left, top), (right, top), (right, bottom), (left, bottom)]], "none", facecolor=colour)
            ink = "black" if np.dot(to_rgb(colour), (0.3, 0.6, 0.1)) > 0.5 else "white"
            fitting = [text for text in (f"Chain {name}", name) if _LETTER * len(text) <= right - left]
            if fitting:
                sheet.text((left + right) / 2, bottom + 2.7, fitting[0], size=8, weight="bold", colour=ink)
        sheet.lines([[(x, bottom), (x, panel.bottom + panel.height)] for x in borders[1:-1]])
    step = next(step for step in _STEPS if step * pitch >= _LEAST_GAP)
    ticks: list[int] = []
    for at in [0, *starts, *(at for at, number in enumerate(numbers) if number % step == 0)]:
        if all(abs(at - other) * pitch >= 0.75 * _LEAST_GAP for other in ticks):
            ticks.append(at)
    panel.x_axis(label, np.array(ticks, float), [str(numbers[at]) for at in ticks], _BAND if is_complex else 0)
    return ticks
