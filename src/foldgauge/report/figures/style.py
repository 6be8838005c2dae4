"""One look for all figures, fit for print and for colour-blind readers."""

import functools
import io
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...table import printable

P = ParamSpec("P")

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY)
GREY = "#8a8a8a"
_LONGEST_LABEL = 26
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "foldgauge",
    # Names are users' text, in which a dollar sign is no formula.
    "text.parse_math": False,
}


def svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Turn a function that draws a figure into one that returns it as SVG, in our style."""

    @functools.wraps(draw)
    def render(*arguments: P.args, **keywords: P.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the reader's fonts draw the text, not ours
            draw(*arguments, **keywords).savefig(
                text, format="svg", dpi=200, metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
            )
        return text.getvalue()[text.getvalue().index("<svg") :]

    return render


def panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with so many axes, each of this size in inches."""
    across = min(count, across)
    down = -(-count // across)
    figure = Figure((across * width, down * height), layout="constrained")
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def short(label: str) -> str:
    label = printable(label)
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
