"""All figures share one style, which suits print and colour-blind readers."""

import functools
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVarTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from ...io.tables import printable
from ...text import cut_names

Arguments = TypeVarTuple("Arguments")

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
        return text.getvalue()[text.getvalue().index("<svg") :]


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


def short_labels(names: Iterable[str], width: int = _LONGEST_LABEL) -> list[str]:
    """Cut names for a figure, so that those that differ still look different."""
    return cut_names(list(map(printable, names)), width)


def short(name: str) -> str:
    """Cut a name that stands alone."""
    return short_labels([name])[0]
