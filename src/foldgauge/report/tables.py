"""The tables of a page, formatted for the macro in `table.html`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

MAX_TABLE_ROWS = 2000


@dataclass(frozen=True)
class Table:
    """A table holds its cells as text, and says of each column whether it is numeric."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    count: int
    """This counts all rows, whether they are shown or not."""
    names: list[str]
    """The frame's names of the columns."""
    links: dict[int, Sequence[str | None]] = field(default_factory=dict)
    """For a column's index, the address that each of its cells leads to."""

    def linked(self, **addresses: Sequence[str | None]) -> "Table":
        """Make links of the cells in those of the named columns that are shown."""
        links = {at: addresses[name] for at, name in enumerate(self.names) if name in addresses}
        return replace(self, links=self.links | links)


def table(
    frame: pl.DataFrame, headings: Mapping[str, str] | None = None, decimals: Mapping[str, int] | None = None
) -> Table:
    """Format the columns that `headings` names (by default all), and leave out those that are empty."""
    headings = {
        name: text for name, text in (headings or {name: name for name in frame.columns}).items() if frame[name].count()
    }
    formats = [f".{(decimals or {}).get(name, 2)}f" if frame[name].dtype.is_float() else "" for name in headings]
    rows = [
        ["" if cell is None else format(cell, spec) for cell, spec in zip(row, formats, strict=True)]
        for row in frame.head(MAX_TABLE_ROWS).select(list(headings)).iter_rows()
    ]
    return Table(
        list(headings.values()), [frame[name].dtype.is_numeric() for name in headings], rows, len(frame), list(headings)
    )
