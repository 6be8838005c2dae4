"""Put a page together: one HTML file that needs no network."""

import base64
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from ..files import replacing

_HERE = Path(__file__).parent
MAX_TABLE_ROWS = 2000


@dataclass(frozen=True)
class Table:
    """Cells ready to show, each with whether its column is numeric."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    left_out: int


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
    return Table(
        list(headings.values()), [frame[name].dtype.is_numeric() for name in headings], rows, len(frame) - len(rows)
    )


def _image(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["image"] = _image


def write_page(template: str, path: str | os.PathLike[str], **content: Any) -> None:
    style, script = ((_HERE / "static" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    checksum = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = _ENVIRONMENT.get_template(template).render(style=style, script=script, checksum=checksum, **content)
    with replacing(Path(path)) as scratch:
        scratch.write_text(text, "utf-8", errors="backslashreplace", newline="\n")
