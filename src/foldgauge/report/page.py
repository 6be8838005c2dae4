"""Put a page together: one HTML file that needs no network."""

import base64
import gzip
import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from ..errors import InputError
from ..files import replacing, require_page_name, unused_name

_HERE = Path(__file__).parent
_VIEWER, _VIEWER_LICENCE = "3Dmol-min.js", "3Dmol-LICENSE.txt"
MAX_TABLE_ROWS = 2000
# The commands that write a folder's report.html, by how its title begins.
_WRITERS = {b"Assessment": "assess", b"Uncertainty": "study", b"Models": "landscape", b"Ensemble": "ensemble"}


@dataclass(frozen=True)
class Table:
    """Cells ready to show, each with whether its column is numeric."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    count: int
    """Of all rows, shown or not."""


def table(
    frame: pl.DataFrame, headings: Mapping[str, str] | None = None, decimals: Mapping[str, int] | None = None
) -> Table:
    """The columns that `headings` names (by default all), without those that are empty."""
    headings = {
        name: text for name, text in (headings or {name: name for name in frame.columns}).items() if frame[name].count()
    }
    formats = [f".{(decimals or {}).get(name, 2)}f" if frame[name].dtype.is_float() else "" for name in headings]
    rows = [
        ["" if cell is None else format(cell, spec) for cell, spec in zip(row, formats, strict=True)]
        for row in frame.head(MAX_TABLE_ROWS).select(list(headings)).iter_rows()
    ]
    return Table(list(headings.values()), [frame[name].dtype.is_numeric() for name in headings], rows, len(frame))


@dataclass(frozen=True)
class Layer:
    """One or more conformers in a 3D view. With `top`, they are coloured by B-factor from 0 to that value."""

    label: str
    colour: str
    pdb: str
    shown: bool = True
    thin: bool = False
    top: float | None = None


@dataclass(frozen=True)
class Track:
    """Links a figure along the sequence to the 3D view. `span` is where the residues lie, as shares of its width."""

    span: tuple[float, float]
    labels: list[str]
    centres: list[list[float]]


@dataclass(frozen=True)
class View:
    title: str
    figure: str
    caption: str
    layers: list[Layer]
    track: Track | None = None


@dataclass(frozen=True)
class PackedView:
    title: str
    data: str


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Page:
    """With a folder for `figures`, each figure on the page is also written there as SVG."""

    def __init__(self, figures: Path | None = None) -> None:
        self.figures, self._names, self._has_views = figures, set[str](), False

    def pack(self, view: View) -> PackedView:
        self._save(view.figure, f"view_{view.title}")
        self._has_views = True
        return PackedView(view.title, _base64(gzip.compress(json.dumps(asdict(view)).encode(), 6, mtime=0)))

    def write(self, template: str, path: str | os.PathLike[str], **content: Any) -> None:
        require_page_name(path)
        scripts = [_static("page.js")]
        if self._has_views:
            viewer = (
                [f"/*\n{_static(_VIEWER_LICENCE)}*/\n{_static(_VIEWER)}"]
                if (_HERE / "static" / _VIEWER).exists()
                else []
            )
            scripts += [*viewer, _static("views.js")]
        allowed = " ".join(f"'sha256-{_base64(hashlib.sha256(script.encode()).digest())}'" for script in scripts)
        given = {"style": _static("page.css"), "scripts": scripts, "allowed": allowed, "image": self._image}
        _write(Path(path), _ENVIRONMENT.get_template(template).render(given | content))

    def _image(self, svg: str, name: str) -> str:
        self._save(svg, name)
        return f"data:image/svg+xml;base64,{_base64(svg.encode())}"

    def _save(self, svg: str, name: str) -> None:
        if self.figures:
            _write(self.figures / f"{unused_name(name, self._names)}.svg", svg)


def require_folder_of(folder: str | os.PathLike[str], *commands: str) -> str | None:
    """Which of `commands` wrote the folder's report, if any. The report of another command must not be replaced."""
    path = Path(folder, "report.html")
    if not path.is_file():
        return None
    with path.open("rb") as file:
        title = re.search(rb"<title>(\w+) of .* foldgauge</title>", file.read(2**16))
    writer = _WRITERS.get(title[1]) if title else None
    if writer and writer not in commands:
        raise InputError(f"{folder} holds the report of `foldgauge {writer}`; choose another output folder")
    return writer


def remove_figures(page: Path, figures: Path) -> None:
    """Those that were saved with a page, and no others that share their folder."""
    names = re.findall(rb'data-name="(\w+)"', page.read_bytes()) if page.is_file() else []
    for path in [*figures.glob("view_*.svg"), *(figures / f"{name.decode()}.svg" for name in names)]:
        path.unlink(missing_ok=True)


def _static(name: str) -> str:
    return (_HERE / "static" / name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", errors="backslashreplace", newline="\n")
