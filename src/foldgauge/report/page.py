"""Put a page together: one HTML file that needs no network."""

import base64
import gzip
import hashlib
import json
import os
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from ..io.files import require_page_name, unused_name, write_file
from ..io.provenance import logged_warnings, provenance, running_settings
from ..parallel.workers import thread_count, workers
from ..ranking.pockets import Molecule
from ..text import counted, worded
from .addresses import address
from .figures.style import CHAIN_COLOURS, Drawing
from .settings import settings_text
from .terms import Glossary

_HERE = Path(__file__).parent
_COMPRESSION = 4  # Higher levels take twice as long to save a few percent.
_DRAWINGS_A_PROCESS = 100  # Drawing this many figures takes about twice as long as starting a process.


@dataclass(frozen=True)
class Layer:
    """One or more conformers in a 3D view. With `top`, they are coloured by B-factor from 0 to that value.

    A `ligand` is drawn in thick sticks, and a `site` in thin ones.
    """

    label: str
    colour: str
    pdb: str = ""
    shown: bool = True
    thin: bool = False
    top: float | None = None
    ligand: Molecule | None = None
    site: Molecule | None = None


@dataclass(frozen=True)
class Track:
    """A track links a sequence figure to the 3D view. `span` is where the residues lie, as shares of the width."""

    span: tuple[float, float]
    labels: list[str]
    centres: list[list[float]]


@dataclass(frozen=True)
class View:
    title: str
    figure: Drawing
    caption: str
    layers: list[Layer]
    track: Track | None = None


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FunctionLoader(lambda name: worded((_HERE / "templates" / name).read_text("utf-8"))),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals |= {"address": address, "chain_colours": CHAIN_COLOURS, "counted": counted}


class _Page:
    """The templates call this as `page`. It gives them placeholders for what is known only once they are rendered.

    So all figures can be drawn in parallel, and a page holds just the scripts that it needs.
    """

    def __init__(self) -> None:
        self.names: dict[Drawing, str] = {}
        self.drawn: dict[Drawing, str] = {}
        self._mark, self._fillers = secrets.token_hex(), list[Callable[[], str]]()
        self._scripts = dict.fromkeys(["tables.js", "page.js"])

    def needs(self, *scripts: str) -> str:
        """Add scripts from the folder `static`. The result is empty, so that a template may print it."""
        self._scripts |= dict.fromkeys(scripts)
        return ""

    def scripts(self) -> str:
        return self._placeholder(lambda: "\n".join(f"<script>{_static(name)}</script>" for name in self._scripts))

    def script_hashes(self) -> str:
        """The page's policy allows only these scripts."""
        return self._placeholder(lambda: " ".join(f"'sha256-{_script_hash(name)}'" for name in self._scripts))

    def svg(self, drawing: Drawing, name: str) -> str:
        self.names[drawing] = name
        return self._placeholder(lambda: self.drawn[drawing])

    def image(self, drawing: Drawing, name: str) -> str:
        svg = self.svg(drawing, name)
        return self._placeholder(lambda: f"data:image/svg+xml;base64,{_base64(self.filled(svg).encode())}")

    def packed(self, markup: str, **fields: object) -> str:
        """Compress what the page's scripts unpack when the reader asks for it."""

        def text() -> str:
            data = json.dumps({"markup": self.filled(markup)} | fields, default=_plain, separators=(",", ":"))
            return _base64(gzip.compress(data.encode(), _COMPRESSION, mtime=0))

        return self._placeholder(text)

    def filled(self, text: str) -> str:
        return re.sub(f"{self._mark}([0-9]+);", lambda found: self._fillers[int(found[1])](), text)

    def _placeholder(self, filler: Callable[[], str]) -> str:
        self._fillers.append(filler)
        return f"{self._mark}{len(self._fillers) - 1};"


def write_page(
    template: str, path: str | os.PathLike[str], *, figures: Path | None = None, threads: int | None = 1, **content: Any
) -> None:
    """With a folder for `figures`, each figure on the page is also written there as SVG."""
    require_page_name(path)
    page, style = _Page(), _static("page.css") + _static("tables.css")
    text = _ENVIRONMENT.get_template(template).render(
        content,
        page=page,
        style=style,
        made=provenance(),
        settings=settings_text(running_settings()),
        logged=logged_warnings(),
        glossary=Glossary(),
    )
    count = min(thread_count(threads), 1 + len(page.names) // _DRAWINGS_A_PROCESS)
    with workers(count, slow=True, thread_safe=False) as pool:  # Matplotlib's style is global.
        page.drawn, used = dict(pool.run(Drawing.svg, page.names)), set[str]()
    if figures:
        for drawing, name in page.names.items():
            _write(figures / f"{unused_name(name, used)}.svg", page.drawn[drawing])
    _write(Path(path), page.filled(text))


def _plain(value: object) -> object:
    """A figure is packed as markup, and is left out of the fields."""
    return None if isinstance(value, Drawing) else vars(value)


def _script_hash(name: str) -> str:
    return _base64(hashlib.sha256(_static(name).encode()).digest())


def _static(name: str) -> str:
    return (_HERE / "static" / name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _write(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="backslashreplace"))
