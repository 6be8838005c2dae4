"""The axis of residues that figures along the sequence share."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb

from ...io.tables import printable
from .sheet import Panel
from .style import CHAIN_COLOURS

AXIS_HEIGHT = 46  # points below the panel
_BAND, _LEAST_GAP, _LETTER = 12, 34, 5.5  # points
_STEPS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]


def residue_axis(panel: Panel, chains: Sequence[str], numbers: Sequence[int], label: str = "Residue") -> None:
    """Number the residues, which lie at 0, 1 and so on. Several chains get a named band each, in their colours."""
    sheet, pitch = panel.sheet, panel.width / len(numbers)
    colours = dict(zip(dict.fromkeys(chains), itertools.cycle(CHAIN_COLOURS)))
    starts = [at for at in range(len(chains)) if at == 0 or chains[at] != chains[at - 1]]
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
