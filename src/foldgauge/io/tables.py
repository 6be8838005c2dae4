"""Tables of results, as a data frame or written row by row."""

import contextlib
import csv
import io
import itertools
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from ..errors import InputError
from .files import is_stream, open_output
from .provenance import provenance
from .sources import STRUCTURE_ENDING

if TYPE_CHECKING:
    import polars as pl

Format = Literal["table", "tsv", "csv", "json"]
Row = Mapping[str, Any]
AddRow = Callable[[Row], object]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SEPARATORS = {"tsv": "\t", "csv": ","}
_CELLS_AT_A_TIME, _SHOWN_ROWS = 4_000_000, 30
_ENDINGS = ("tsv", "csv", "json", "parquet")


@dataclass(frozen=True)
class Column:
    name: str
    kind: type = float
    decimals: int = 3
    """Only the readable format rounds to this many decimals."""


def frame(columns: Sequence[Column], rows: Iterable[Row]) -> "pl.DataFrame":
    import polars as pl

    schema = {column.name: column.kind for column in columns}
    return pl.DataFrame([tuple(map(row.get, schema)) for row in rows], schema=schema, orient="row")


def write_frame(table: "pl.DataFrame", path: str | os.PathLike[str] | None = None, form: Format | None = None) -> None:
    """Write a whole data frame, as `open_table` writes rows."""
    import polars as pl

    chosen = table_format(path, form)
    if chosen not in _SEPARATORS:
        with open_table(_columns_of(table), path, form) as add:
            for row in table.iter_rows(named=True):
                add(row)
        return
    formula = f"^([{re.escape(''.join(_FORMULA_STARTS))}])"
    guarded = table.with_columns(pl.col(pl.String).str.replace(formula, "'$1").replace("", None)).rename(_cell)
    if path is None:
        sys.stdout.write(guarded.write_csv(separator=_SEPARATORS[chosen]))
        return
    with open_output(Path(path)) as file:
        rows = 1 + _CELLS_AT_A_TIME // max(table.width, 1)
        for at in range(0, max(len(table), 1), rows):
            part = guarded.slice(at, rows)
            file.write(part.write_csv(separator=_SEPARATORS[chosen], include_header=not at).encode())


def _columns_of(table: "pl.DataFrame") -> list[Column]:
    return [Column(name, kind.to_python()) for name, kind in table.schema.items()]


def readable_frame(table: "pl.DataFrame") -> str:
    """Format the first rows with all their columns, for an object's `repr`."""
    more = f"and {len(table) - _SHOWN_ROWS} more rows\n" if len(table) > _SHOWN_ROWS else ""
    return readable(_columns_of(table), table.head(_SHOWN_ROWS).to_dicts(), 120) + more


def html_frame(table: "pl.DataFrame") -> str:
    """Format the first rows with all their columns as HTML, for a notebook."""
    import polars as pl

    with pl.Config(
        tbl_rows=_SHOWN_ROWS, tbl_cols=-1, float_precision=3, fmt_str_lengths=80, tbl_hide_column_data_types=True
    ):
        return table._repr_html_()


def is_readable(path: str | os.PathLike[str] | None, form: Format | None) -> bool:
    """Tell whether a table would be printed for a person to read."""
    return path is None and table_format(path, form) == "table"


def table_format(path: str | os.PathLike[str] | None, form: Format | None) -> str:
    """Return the format that a table would be written in. A name that does not suit a table is refused."""
    if path is None:
        return form or ("table" if sys.stdout.isatty() else "tsv")
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in _ENDINGS and not form and not is_stream(Path(path)):
        raise InputError(f"{path}: a table's name must end in {', '.join('.' + ending for ending in _ENDINGS)}")
    if re.search(STRUCTURE_ENDING, os.fspath(path)):
        raise InputError(f"{path} is the name of a structure file, so no table is written to it")
    return ending if ending in _ENDINGS else form or "tsv"


@contextlib.contextmanager
def open_table(
    columns: Sequence[Column], path: str | os.PathLike[str] | None = None, form: Format | None = None
) -> Iterator[AddRow]:
    """Write rows to a file, in the format of its ending, or to standard output. None is an empty cell."""
    chosen = table_format(path, form)
    if path is None:
        with _writer(columns, sys.stdout, chosen) as add:
            yield add
        return
    with open_output(Path(path)) as file:
        if chosen == "parquet":
            rows: list[Row] = []
            yield rows.append
            frame(columns, rows).write_parquet(file, metadata={"foldgauge": json.dumps(provenance())})
        else:
            with io.TextIOWrapper(file, encoding="utf-8", newline="") as text, _writer(columns, text, chosen) as add:
                yield add


@contextlib.contextmanager
def _writer(columns: Sequence[Column], file: TextIO, form: str) -> Iterator[AddRow]:
    names = [column.name for column in columns]
    if form == "table":
        rows: list[Row] = []
        yield rows.append
        file.write(readable(columns, rows, shutil.get_terminal_size((160, 0)).columns))
    elif form == "json":
        separator = "\n"

        def add(row: Row) -> None:
            nonlocal separator
            file.write(separator + json.dumps({name: row.get(name) for name in names}, allow_nan=False))
            separator = ",\n"

        file.write("[")
        yield add
        file.write("\n]\n")
    else:
        writer = csv.writer(file, delimiter=_SEPARATORS[form], lineterminator="\n")
        writer.writerow(map(_cell, names))
        yield lambda row: writer.writerow([_cell(row.get(name)) for name in names])


def _cell(value: Any) -> Any:
    """Format a cell. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def printable(text: str) -> str:
    """Spell out the text's control characters, so that a name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def readable(columns: Sequence[Column], rows: Sequence[Row], width: int) -> str:
    """Align the columns in as many blocks as the width needs. A shared folder is named first, and notes come last.

    A measure's column, such as `rpf` or `rpf_mean`, is left out if it is empty in every row and a note names `rpf`.
    """
    names = [printable(str(row[columns[0].name])) for row in rows]
    folder = _shared_folder(names)
    names = [name.removeprefix(folder) for name in names]
    blocks = [[_aligned(columns[0], names)]]
    repeated = 1 if columns[0].kind is str else 2  # Every block names its rows, and a rank alone names none.
    named = set(re.findall(r"\w+", " ".join({row.get("note") or "" for row in rows})))
    for column in columns[1:]:
        is_explained = column.kind is float and not named.isdisjoint([column.name, column.name.rpartition("_")[0]])
        if column.name != "note" and not (is_explained and all(row.get(column.name) is None for row in rows)):
            cells = _aligned(column, [_shown(column, row.get(column.name)) for row in rows])
            if len(blocks[-1]) > repeated and sum(len(shown[0]) + 2 for shown in blocks[-1]) + len(cells[0]) > width:
                blocks.append(blocks[0][:repeated])
            blocks[-1].append(cells)
    parts = ["\n".join("  ".join(line).rstrip() for line in zip(*block, strict=True)) for block in blocks]
    notes = _note_lines(names, [printable(row.get("note") or "") for row in rows])
    return "\n\n".join(filter(None, [folder and f"In {folder}", *parts, "\n".join(notes)])) + "\n"


def _note_lines(names: list[str], notes: list[str]) -> list[str]:
    """Give each note once, after the rows that have it. What all the notes begin with comes first, after `all`."""
    clauses = [note.split("; ") for note in notes]
    shared = _shared_start(clauses) if len(notes) > 1 else []
    names_by_note: dict[str, dict[str, None]] = {"; ".join(shared): {"all": None}}
    for name, row in zip(names, clauses, strict=True):
        names_by_note.setdefault("; ".join(row[len(shared) :]), {})[name] = None
    return [f"{', '.join(who)}: {note}" for note, who in names_by_note.items() if note]


def _shared_folder(names: list[str]) -> str:
    """Return the folder that all the names begin with, including its last slash."""
    return "".join(f"{level}/" for level in _shared_start([name.split("/")[:-1] for name in names]))


def _shared_start(lists: list[list[str]]) -> list[str]:
    places = zip(*lists, strict=False)
    return [items[0] for items in itertools.takewhile(lambda items: len(set(items)) == 1, places)]


def _shown(column: Column, value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.{column.decimals}f}" if column.kind is float else printable(str(value))


def _aligned(column: Column, cells: list[str]) -> list[str]:
    cells = [printable(column.name), *cells]
    size = max(map(len, cells))
    return [cell.ljust(size) if column.kind is str else cell.rjust(size) for cell in cells]
