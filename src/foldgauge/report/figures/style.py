"""All figures share one style, which suits print and colour-blind readers."""

import functools
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVarTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ...io.sources import without_endings
from ...io.tables import printable
from ...kernels.types import Floats
from ...text import cut_names

Arguments = TypeVarTuple("Arguments")
Limits = tuple[float, float]

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")  # by Okabe and Ito
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = PALETTE
GREY = "#8a8a8a"
CHAIN_COLOURS = [*PALETTE, "#882255", "#999933", "#332288", "#44aa99", "#8c564b", "#aa4499"]
"""The colours of a target's chains in their order, in figures and 3D views. Further chains repeat them."""
_LONGEST_LABEL = 26
_DPI = 200  # of the parts that are drawn as images
_STYLE: Any = {
    "figure.dpi": _DPI,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],  # Each text repeats this list.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "foldgauge",
    # Names are users' text, in which a dollar sign is no formula.
    "text.parse_math": False,
}
OVERLAY = "overlay"
"""An artist with this `gid` lets clicks through to the links below it."""
# A page holds the SVG itself, so it must style nothing else, and its links must stay in the page.
_REPLACED = {
    '<style type="text/css">*{stroke-linejoin: round; stroke-linecap: butt}</style>': "",
    "<svg ": '<svg stroke-linejoin="round" ',
    ' target="_blank">': ">",
    f'<g id="{OVERLAY}">': '<g pointer-events="none">',
}


@dataclass(frozen=True, eq=False)
class Drawing:
    """A figure that is still to be drawn, perhaps in another process."""

    function: Any
    arguments: tuple[Any, ...]

    def svg(self) -> str:
        text = io.StringIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The reader's fonts draw the text.
            # `savefig` would draw everything twice.
            canvas: Any = FigureCanvasSVG(self.function.__wrapped__(*self.arguments))
            canvas.print_svg(text, metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]))
        svg = text.getvalue()[text.getvalue().index("<svg") :]
        return functools.reduce(lambda svg, pair: svg.replace(*pair), _REPLACED.items(), svg)


def drawing(draw: Callable[[*Arguments], Figure]) -> Callable[[*Arguments], Drawing]:
    """Turn a function that makes a figure into one that returns its `Drawing`, in the shared style."""

    @functools.wraps(draw)
    def deferred(*arguments: *Arguments) -> Drawing:
        return Drawing(deferred, arguments)

    return deferred


def row_labels(axes: Axes, labels: Sequence[str], size: float | None = None) -> None:
    """Label the rows 0, 1 and so on with plain texts, which take a fifth of the time of ticks."""
    place = axes.get_yaxis_transform() + ScaledTranslation(-0.05, 0, axes.figure.dpi_scale_trans)
    for row, label in enumerate(labels):
        axes.text(0, row, label, transform=place, ha="right", va="center_baseline", size=size)
    axes.set_yticks([])


def panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Make a figure with `count` axes, each of this size in inches."""
    across = min(count, across)
    down = -(-count // across)
    figure = Figure((across * width, down * height), layout="constrained")
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def padded(values: Floats, bounds: Limits = (-np.inf, np.inf)) -> Limits:
    """Limits for an axis that hold the values with a margin, and stay within a measure's bounds."""
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = 0.06 * ((high - low) or abs(high) or 1)
    return max(low - margin, min(bounds[0], low)), min(high + margin, max(bounds[1], high))


def keep_within(axes: Axes, x: Limits | None = None, y: Limits | None = None) -> None:
    """Cut the axes to the bounds of their measures, and leave the markers on a bound whole."""
    if x:
        axes.set_xlim(*np.clip(axes.get_xlim(), *x))
    if y:
        axes.set_ylim(*np.clip(axes.get_ylim(), *y))
    for line in axes.lines:
        if line.get_marker() != "None":
            line.set(clip_on=False, in_layout=False)


def short_labels(names: Iterable[str], width: int = _LONGEST_LABEL) -> list[str]:
    """Cut names for a figure, so that those that differ still look different."""
    whole = list(map(printable, names))
    bare = list(map(without_endings, whole))
    return cut_names(bare if len(set(bare)) == len(set(whole)) else whole, width)


def short(name: str, width: int = _LONGEST_LABEL) -> str:
    """Cut a name that stands alone."""
    return short_labels([name], width)[0]
