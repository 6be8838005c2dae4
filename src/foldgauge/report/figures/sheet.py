"""Panels at fixed places, for figures that are drawn by the hundred. They take a tenth of the time of axes.

Places and lengths are in points, from the figure's lower left corner. Nothing is clipped, so a dot on a limit is whole.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, IdentityTransform
from numpy.typing import ArrayLike

from ...kernels.types import Floats, Floats2
from .style import OVERLAY, Limits

POINTS = 72  # in an inch, and also the resolution at which SVG is drawn
TICK = 3.5
Alignment = Literal["left", "center", "right"]


@functools.cache
def _font(size: float, weight: str) -> FontProperties:
    return FontProperties(size=size, weight=weight)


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
            context.set_url(address)
            anchor.set_position((x, y))
            anchor.set_horizontalalignment(alignment)
            renderer.draw_text(context, x, renderer.height - y, text, font, angle, mtext=anchor)


class Sheet:
    """A figure to draw on by places."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width / POINTS, height / POINTS))
        self._below, self._above = _Direct(0), _Direct(9)
        self.figure.add_artist(self._below)
        self.figure.add_artist(self._above)

    def _add(self, artist: Artist) -> None:
        artist.set_transform(IdentityTransform())
        self.figure.add_artist(artist)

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
        points = np.round(lines, 1)
        if points.size:
            codes = np.full(points.shape[:2], Path.LINETO)
            codes[:, 0] = Path.MOVETO
            path = Path(points.reshape(-1, 2), codes.ravel())
            self._add(PathPatch(path, edgecolor=colour, linewidth=width, **{"facecolor": "none", **look}))

    def dots(self, points: Floats2, colours: Any, diameter: float, addresses: Sequence[str] = ()) -> None:
        marker = MarkerStyle("o")
        circle = marker.get_path().transformed(marker.get_transform().scale(diameter))
        self._add(PathCollection([circle], offsets=points, facecolors=colours, linewidths=0, urls=addresses or [None]))

    def marker(self, point: ArrayLike, marker: str, size: float, **look: Any) -> None:
        """Draw a marker that lets clicks through to the dots below it."""
        x, y = np.reshape(point, (2, 1))
        self._add(Line2D(x, y, marker=marker, markersize=size, linestyle="", gid=OVERLAY, **look))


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

    def title(self, text: str, weight: str = "bold") -> None:
        self.sheet.text(self.left, self.bottom + self.height + 8, text, "left", weight=weight)

    def x_axis(self, label: str, ticks: Floats | None = None, texts: Sequence[str] = (), drop: float = 0) -> None:
        """`drop` moves the axis down from the panel."""
        ticks, y = _ticks(self.x, self.width / 30) if ticks is None else ticks, self.bottom - drop
        places = self.at(ticks, 0)[:, 0].tolist()
        self.sheet.lines([[(self.left, y), (self.left + self.width, y)], *([(x, y), (x, y - TICK)] for x in places)])
        for x, text in zip(places, texts or map(_number, ticks), strict=True):
            self.sheet.text(x, y - 14, text)
        self.sheet.text(self.left + self.width / 2, y - 27, label)

    def y_axis(
        self, label: str, ticks: Floats | None = None, texts: Sequence[str] = (), side: Alignment = "left"
    ) -> None:
        x, way = (self.left, -1) if side == "left" else (self.left + self.width, 1)
        ticks = _ticks(self.y, self.height / 16) if ticks is None else ticks
        places, texts = self.at(0, ticks)[:, 1].tolist(), texts or list(map(_number, ticks))
        marks = ([(x, y), (x + way * TICK, y)] for y in places)
        self.sheet.lines([[(x, self.bottom), (x, self.bottom + self.height)], *marks])
        for y, text in zip(places, texts, strict=True):
            self.sheet.text(x + way * 6, y - 3.3, text, "right" if side == "left" else "left")
        room = 14 + 5.7 * max(map(len, texts))
        self.sheet.text(x + way * room + 3, self.bottom + self.height / 2, label, angle=90)

    def image(self, values: Floats2, colours: str) -> None:
        """Fill the panel with cells for values from 0 to 1, the first row on top. NaN stays white."""
        cells = matplotlib.colormaps[colours](values[::-1], bytes=True)
        self.sheet.image(self.left, self.bottom, self.width, self.height, cells)

    def colour_scale(
        self, colours: str, limits: Limits, label: str, ticks: Floats | None = None, texts: Sequence[str] = ()
    ) -> None:
        """Add a bar at the right."""
        bar = Panel(self.sheet, self.left + self.width + 8, self.bottom, 8, self.height, y=limits)
        bar.image(np.linspace(1, 0, 128)[:, None], colours)
        bar.y_axis(label, ticks, texts, "right")


@functools.lru_cache(maxsize=64)
def _ticks(limits: Limits, room: float) -> Floats:
    """Round values, with no more steps between them than there is `room` for."""
    ticks = np.round(MaxNLocator(min(round(room), 6), steps=[1, 2, 5, 10]).tick_values(*limits), 9)
    return ticks[(ticks >= limits[0]) & (ticks <= limits[1])]


def _number(value: float) -> str:
    return f"{value + 0:g}".replace("-", "\N{MINUS SIGN}")
