"""Panels at fixed places, for figures that are drawn by the hundred. They take a tenth of the time of axes.

Places and lengths are in points, from the figure's lower left corner. Nothing is clipped, so a dot on a limit is whole.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from ...kernels.types import Floats, Floats2
from .style import OVERLAY, Limits, short

POINTS = 72  # in an inch, and also the resolution at which SVG is drawn
LEGEND, _TICK = 20, 3.5  # the room for a legend above a grid, and the length of a tick
_FEW_CELLS = 60
Look = Mapping[str, Any]
Alignment = Literal["left", "center", "right"]


@functools.cache
def _font(size: float, weight: str) -> FontProperties:
    return FontProperties(size=size, weight=weight)


@functools.lru_cache(maxsize=1024)
def text_width(text: str, size: float = 9) -> float:
    return float(text_to_path.get_text_width_height_descent(text, _font(size, "normal"), ismath=False)[0])


def margin(labels: Sequence[str], size: float = 9) -> float:
    """The room that labels of rows need at the left of a panel."""
    return 12 + max((text_width(label, size) for label in labels), default=0)


class _Direct(Artist):
    """Texts and images go straight to the renderer, which saves measuring and resampling them."""

    def __init__(self, zorder: float) -> None:
        super().__init__()
        self.zorder = zorder
        self.texts: list[tuple[float, float, str, FontProperties, Alignment, float, str, str | None]] = []
        self.images: list[tuple[float, float, Any, Affine2D]] = []

    def draw(self, renderer: Any) -> None:
        context, anchor = renderer.new_gc(), Text(rotation_mode="anchor")
        for image in self.images:
            renderer.draw_image(context, *image)
        for x, y, text, font, alignment, angle, colour, address in self.texts:
            context.set_foreground(colour)
            context.set_url(address or None)
            anchor.set_position((x, y))
            anchor.set_horizontalalignment(alignment)
            renderer.draw_text(context, x, renderer.height - y, text, font, angle, mtext=anchor)


class Sheet:
    """A figure to draw on by places."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width / POINTS, height / POINTS))
        self.width, self.height = width, height
        self._scale = Affine2D().scale(1 / POINTS) + self.figure.dpi_scale_trans  # Rasterizing changes the resolution.
        self._below, self._above = _Direct(0), _Direct(9)
        self.figure.add_artist(self._below)
        self.figure.add_artist(self._above)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        alignment: Alignment = "center",
        *,
        size: float = 9,
        weight: str = "normal",
        angle: float = 0,
        colour: str = "black",
        address: str | None = None,
    ) -> None:
        """The place is on the text's baseline."""
        self._above.texts.append(
            (round(x, 1), round(y, 1), text, _font(size, weight), alignment, angle, colour, address)
        )

    def image(self, left: float, bottom: float, width: float, height: float, cells: ArrayLike) -> None:
        self._below.images.append((left, bottom, cells, Affine2D().scale(width, height)))

    def lines(self, lines: ArrayLike, colour: str = "black", width: float = 0.8, **look: Any) -> None:
        """Draw lines with equally many points as one path. With a `facecolor` they are filled."""
        points = np.asarray(lines, float).round(1)
        if points.size:
            codes = np.full(points.shape[:2], Path.LINETO)
            codes[:, 0] = Path.MOVETO
            path = Path(points.reshape(-1, 2), codes.ravel())
            look = {"facecolor": "none", "transform": Affine2D(), **look}
            self.figure.add_artist(PathPatch(path, edgecolor=colour, linewidth=width, **look))

    def dots(self, points: Floats2, colours: Any, diameter: float, addresses: Sequence[str] = ()) -> None:
        circle = Path.circle(radius=diameter / 2)
        urls = [address or None for address in addresses] or [None]
        look: Look = {"facecolors": colours, "linewidths": 0, "urls": urls, "transform": Affine2D()}
        self.figure.add_artist(PathCollection([circle], offsets=points, **look))

    def plot(self, points: ArrayLike, **look: Any) -> None:
        """Draw markers or a line as `Axes.plot` does. They let clicks through to the dots below them."""
        x, y = np.reshape(points, (-1, 2)).T
        self.figure.add_artist(Line2D(x, y, gid=OVERLAY, transform=self._scale, **{"linestyle": "", **look}))

    def legend(self, left: float, y: float, looks: Mapping[str, Look], addresses: Sequence[str | None] = ()) -> None:
        """Write the entries from left to right, each after its marker or line, and on in a new line at the edge."""
        x = left
        for (text, look), address in itertools.zip_longest(looks.items(), addresses):
            if x + 18 + text_width(text) > self.width:
                x, y = left, y - 14
            self.plot([(x + step, y + 3) for step in (0, 7, 14)], markevery=[1], **look)
            self.text(x + 18, y, text, "left", address=address)
            x += 32 + text_width(text) * (1.14 if address else 1)  # A page shows the chosen model's link in bold.

    def title(self, text: str, left: float) -> None:
        """Name what the figure is of, so that a saved copy still says so."""
        self.text(left, self.height - 15, short(text, int((self.width - left) / 7.5)), "left", size=11, weight="bold")


@dataclass(frozen=True)
class Panel:
    """A rectangle of a sheet, with the limits of the values that it shows."""

    sheet: Sheet
    left: float
    bottom: float
    width: float
    height: float
    x: Limits = (0, 1)
    y: Limits = (0, 1)

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats2:
        """The places of values, with x and y along a new last axis."""
        across = self.left + self.width * np.subtract(x, self.x[0]) / (self.x[1] - self.x[0])
        up = self.bottom + self.height * np.subtract(y, self.y[0]) / (self.y[1] - self.y[0])
        return np.stack(np.broadcast_arrays(across, up), axis=-1).round(1)

    def heading(self, text: str, weight: str = "bold") -> None:
        self.sheet.text(self.left, self.bottom + self.height + 8, text, "left", weight=weight)

    def x_axis(self, label: str, ticks: Floats | None = None, texts: Sequence[str] = (), drop: float = 0) -> None:
        """`drop` moves the axis down from the panel."""
        room = self.width / (24 if self.x[1] - self.x[0] >= 5 else 30)  # Whole numbers are shorter than decimals.
        ticks, y = _ticks(self.x, room) if ticks is None else ticks, self.bottom - drop
        places = self.at(ticks, 0)[:, 0].tolist()
        self.sheet.lines([[(self.left, y), (self.left + self.width, y)], *([(x, y), (x, y - _TICK)] for x in places)])
        for x, text in zip(places, texts or map(_number, ticks), strict=True):
            self.sheet.text(x, y - 14, text)
        self.sheet.text(self.left + self.width / 2, y - 27, label)

    def y_axis(
        self, label: str, ticks: Floats | None = None, texts: Sequence[str] = (), side: Alignment = "left"
    ) -> None:
        x, way = (self.left, -1) if side == "left" else (self.left + self.width, 1)
        ticks = _ticks(self.y, self.height / 16) if ticks is None else ticks
        places, texts = self.at(0, ticks)[:, 1].tolist(), texts or list(map(_number, ticks))
        marks = ([(x, y), (x + way * _TICK, y)] for y in places)
        self.sheet.lines([[(x, self.bottom), (x, self.bottom + self.height)], *marks])
        for y, text in zip(places, texts, strict=True):
            self.sheet.text(x + way * 6, y - 3.3, text, "right" if side == "left" else "left")
        room = 2 + margin(texts)
        self.sheet.text(x + way * (room + 2) + 3, self.bottom + self.height / 2, label, angle=90)

    def rows(self, labels: Sequence[str], size: float = 9, addresses: Sequence[str] = ()) -> None:
        """Label the rows 0, 1 and so on."""
        places = self.at(0, np.arange(len(labels)))[:, 1].tolist()
        for y, label, address in itertools.zip_longest(places, labels, addresses):
            self.sheet.text(self.left - 4, y - 0.35 * size, label, "right", size=size, address=address)

    def columns(self, labels: Sequence[str], size: float = 9) -> None:
        """Label the columns 0, 1 and so on, at a slant."""
        for x, label in zip(self.at(np.arange(len(labels)), 0)[:, 0].tolist(), labels, strict=True):
            self.sheet.text(x + 0.4 * size, self.bottom - 6, label, "right", size=size, angle=60)

    def image(self, values: Floats2, colours: str, missing: str = "none") -> None:
        """Fill the panel with cells for values from 0 to 1, the first row on top. NaN takes the colour `missing`."""
        cells = matplotlib.colormaps[colours].with_extremes(bad=missing)(values[::-1], bytes=True)
        if max(values.shape) <= _FEW_CELLS:  # Some viewers of PDF and SVG blur an image that they enlarge.
            cells = cells.repeat(8, axis=0).repeat(8, axis=1)
        self.sheet.image(self.left, self.bottom, self.width, self.height, cells)

    def colour_scale(
        self, colours: str, limits: Limits, label: str, ticks: Floats | None = None, texts: Sequence[str] = ()
    ) -> None:
        """Add a bar at the right."""
        bar = Panel(self.sheet, self.left + self.width + 8, self.bottom, 8, self.height, y=limits)
        bar.image(np.linspace(1, 0, 128)[:, None], colours)
        bar.y_axis(label, ticks, texts, "right")


def grid(
    count: int, across: int, size: Limits, left: float, top: float, indent: float = 0
) -> tuple[Sheet, list[Panel]]:
    """Make `count` panels of one size in rows. Each has `left` and `top` as room, and below it room for an axis."""
    across = min(count, across)
    down, wide, high = -(-count // across), left + size[0] + 12, top + size[1] + 36
    sheet = Sheet(max(indent + across * wide + 12, 370), down * high + LEGEND)
    cells = (divmod(at, across) for at in range(count))
    return sheet, [
        Panel(sheet, indent + column * wide + left, (down - 1 - row) * high + 36, *size) for row, column in cells
    ]


@functools.lru_cache(maxsize=64)
def _ticks(limits: Limits, room: float) -> Floats:
    """Round values, with no more steps between them than there is `room` for."""
    ticks = np.round(MaxNLocator(min(round(room), 6), steps=[1, 2, 5, 10]).tick_values(*limits), 9)
    return ticks[(ticks >= limits[0]) & (ticks <= limits[1])]


def _number(value: float) -> str:
    return f"{value + 0:g}".replace("-", "\N{MINUS SIGN}")
