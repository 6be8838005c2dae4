"""Put a page together: one HTML file that needs no network."""

import base64
import gzip
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from ..io.files import require_page_name, unused_name, write_file
from ..io.provenance import provenance
from ..parallel.workers import thread_count, workers
from ..ranking.pockets import Molecule
from ..text import worded
from .figures.style import Drawing

_HERE = Path(__file__).parent
_DRAWINGS_A_PROCESS = 7  # Drawing this many figures takes about twice as long as starting a process.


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


def write_page(
    template: str, path: str | os.PathLike[str], *, figures: Path | None = None, threads: int | None = 1, **content: Any
) -> None:
    """With a folder for `figures`, each figure on the page is also written there as SVG."""
    require_page_name(path)
    names: dict[Drawing, str] = {}
    views: list[View] = []
    made = provenance()

    def render(**given: Any) -> str:
        return _ENVIRONMENT.get_template(template).render(
            content, style=_static("page.css") + _static("tables.css"), made=made, **given
        )

    # A first pass only lists the figures, so that they can be drawn in parallel.
    render(scripts=[], allowed="", image=names.__setitem__, packed=views.append)
    names |= {view.figure: f"view_{view.title}" for view in views}
    count = min(thread_count(threads), 1 + len(names) // _DRAWINGS_A_PROCESS)
    with workers(count, slow=True, thread_safe=False) as pool:  # Matplotlib's style is global.
        drawn, used = dict(pool.run(Drawing.svg, names)), set[str]()
    if figures:
        for drawing, name in names.items():
            _write(figures / f"{unused_name(name, used)}.svg", drawn[drawing])

    def image(drawing: Drawing, name: str) -> str:
        return f"data:image/svg+xml;base64,{_base64(drawn[drawing].encode())}"

    def packed(view: View) -> str:
        fields = vars(view) | {"figure": drawn[view.figure]}
        return _base64(gzip.compress(json.dumps(fields, default=vars).encode(), 6, mtime=0))

    names_of_scripts = ["tables.js", "page.js", *(["vendor/3dmol.js", "views.js"] if views else [])]
    scripts = list(map(_static, names_of_scripts))
    allowed = " ".join(f"'sha256-{_base64(hashlib.sha256(script.encode()).digest())}'" for script in scripts)
    _write(Path(path), render(scripts=scripts, allowed=allowed, image=image, packed=packed))


def _static(name: str) -> str:
    return (_HERE / "static" / name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _write(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="backslashreplace"))
