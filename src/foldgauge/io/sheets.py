"""Read a table as people type it or a spreadsheet saves it."""

import csv
import functools
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import polars as pl

from ..errors import InputError
from .sources import Source

SheetSource = str | os.PathLike[str] | pl.DataFrame
LINE, FILE = "_line", "_file"
MAX_TABLE_BYTES = 2**30
MAX_TABLE_CELLS = 200_000_000  # lines times columns; even an empty cell takes 16 bytes
_HEADER_WITHIN = 50  # lines
_SPARE = 4  # cells beyond the header's that are checked to be empty
_LONGEST_HEADER = 20_000
_SEPARATORS = "\t,;| "
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+')
_UNIT, _GAP = re.compile(r"(?<=\w) ?[(\[][%å][)\]]$"), re.compile(r"[\s_.-]+")  # in a heading
_NO_TEXT = ["", "-", "\N{EN DASH}", "N/A", "n/a", "#N/A"]
_NO_NUMBER = ["n/a", "na", "#n/a", "nan", "null", "none"]
_FILLER = r"^[\s`:=\-\x1a]*$"  # empty cells, rules and code fences, and the mark that ends a DOS file
_COMMENT = r"^\s*#([^0-9]|[0-9]+[^0-9\s]|$)"  # but `#1` is a name
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True)
class Sheet:
    """A sheet has text cells under normalised column names, and each row's `FILE` and `LINE`. An empty cell is null."""

    cells: pl.DataFrame
    separator: str = ""
    """The separator is empty for a data frame, and a line end for a bare list."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's heading as it was written."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def text(self, column: str) -> pl.Series:
        if column not in self:
            return pl.repeat(None, len(self.cells), dtype=pl.String, eager=True).alias(column)
        # The apostrophe that keeps a spreadsheet from running a cell is no part of the text.
        return _without(self.cells[column].str.strip_chars(), _NO_TEXT).str.replace(r"^'([=+\-@])", "$1")

    def optional(self, column: str) -> pl.Series:
        """Read a column as `text` does, but with null for what R, pandas or a database writes for a missing value."""
        return _without(self.text(column), ["NA", "NaN", "nan", "NULL"])

    def required(self, column: str) -> pl.Series:
        values = self.text(column)
        self.refuse(values.is_null(), column, "is empty")
        return values

    def numbers(self, column: str) -> pl.Series:
        """Read numbers with a decimal point or comma. A cell that marks a missing or infinite value gives null."""
        cells = self.cells[column] if column in self else self.text(column)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count():
            text = self.text(column)
            values = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-").cast(pl.Float64, strict=False)
            self.refuse(values.is_null() & ~text.str.to_lowercase().is_in(_NO_NUMBER), column, "is not a number")
        return values.set(~values.is_finite().fill_null(True), None)

    def whole_numbers(self, column: str, most: float = 1e9) -> pl.Series:
        values = self.numbers(column)
        self.refuse((values != values.round()) | ~values.is_between(0, most), column, "is not a whole number from 0")
        return values.cast(pl.Int64)

    def choice(self, column: str, spellings: Mapping[str, str]) -> pl.Series:
        text = self.optional(column).str.to_lowercase()
        self.refuse(~text.is_in(list(spellings)), column, f"must be {' or '.join(dict.fromkeys(spellings.values()))}")
        return text.replace(dict(spellings))

    def refuse(self, faulty: pl.Series, column: str, cause: str) -> None:
        if faulty.any():
            row = self.cells.filter(faulty).row(0, named=True)
            value = f" {row[column][:80]!r}" if (row.get(column) or "").strip() else ""
            raise InputError(f"{row[FILE]}, line {row[LINE]}: {column}{value} {cause}")


def _without(cells: pl.Series, blanks: list[str]) -> pl.Series:
    return cells.to_frame().select(pl.when(~pl.first().is_in(blanks)).then(pl.first())).to_series()


def column_name(heading: str) -> str:
    """Normalise a heading, so that `GDT-TS (%)` is `gdt_ts`."""
    bare = _UNIT.sub("", heading.strip().lower())
    return _GAP.sub("_", bare).lstrip("#_") or bare


@dataclass(frozen=True)
class _Columns:
    needed: Collection[Collection[str]]
    optional: Collection[str]
    aliases: Mapping[str, str]

    def __str__(self) -> str:
        return " or ".join(", ".join(columns) for columns in self.needed)

    def names(self, headings: Iterable[str]) -> list[str]:
        """Normalise headings to column names. An alias stands for a column only where that column is absent."""
        names = list(map(column_name, headings))
        for at, name in enumerate(names):
            if name in self.aliases and self.aliases[name] not in names:
                names[at] = self.aliases[name]
        return names

    def key(self, names: list[str]) -> str | None:
        """Return the first needed column if these names make a header, and None otherwise."""
        return next((next(iter(columns)) for columns in self.needed if set(columns) <= set(names)), None)


def as_source(source: Any) -> SheetSource:
    """Check that the source is a table, and convert a pandas or lazy data frame to a Polars one."""
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if _is_pandas(source):
        # The frame goes through text, which is how cells are read anyway, and which needs no PyArrow.
        return pl.read_csv(source.to_csv(index=any(source.index.names)).encode(), infer_schema=False)
    if not isinstance(source, str | os.PathLike | pl.DataFrame):
        raise InputError(f"a table is a path, or a Polars or pandas data frame, not {type(source).__name__}")
    return source


def _is_pandas(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def is_table(source: object) -> TypeGuard[SheetSource]:
    return isinstance(source, str | os.PathLike | pl.DataFrame | pl.LazyFrame) or _is_pandas(source)


def read_sheet(
    source: SheetSource, *needed: Collection[str], optional: Collection[str] = (), aliases: Mapping[str, str] = {}
) -> Sheet:
    """Read the table whose header has all the columns of one of `needed`. Its line and separator are detected.

    If the `optional` columns are given, a notice names any others, since a misspelt one would change the result.
    If they are given and only one column is needed, a bare list of its values needs no header.
    """
    columns, source = _Columns(needed, optional, aliases), as_source(source)
    if isinstance(source, pl.DataFrame):
        cells = pl.DataFrame([_as_text(column) for column in source if not column.dtype.is_nested()])
        name, first, separator, headings = "the data frame", 1, "", cells.columns
        if not columns.key(columns.names(headings)):
            raise InputError(f"{name} needs the columns {columns}")
    else:
        name = os.fspath(source)
        lines = read_text(name).split("\n", _HEADER_WITHIN)
        at, separator, headings = _header(name, lines[:_HEADER_WITHIN], columns)
        first, cells = at + 2, _cells(name, "\n".join(lines[at + 1 :]), separator, len(headings) + _SPARE)
    names = columns.names(headings)
    if twice := [heading for heading, count in Counter(names).items() if heading and count > 1]:
        raise InputError(f"{name}: two columns are named {twice[0]}")
    chosen = [pl.col(column).alias(heading) for column, heading in zip(cells.columns, names, strict=False) if heading]
    sheet = Sheet(cells.select(*chosen, pl.lit(name).alias(FILE)).with_row_index(LINE, first), separator)
    wanted = _data_rows(sheet, cells, names, columns)
    if separator:
        _check_rows(sheet, cells, names, wanted)
    known = {"", *optional, *(column for choice in needed for column in choice)}
    if optional and (unused := [heading for heading in names if heading not in known]):
        _log.warning("%s: columns not used: %s. It may have %s.", name, ", ".join(unused), ", ".join(optional))
    return Sheet(sheet.cells.filter(wanted), separator, dict(zip(names, map(str.strip, headings), strict=True)))


def check_size(name: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_TABLE_CELLS:
        raise InputError(
            f"{name}: its {rows:,} rows are over the limit of {MAX_TABLE_CELLS:,} cells, empty ones included"
        )


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column], pl.String)
    return column.cast(pl.String)


def read_text(name: str) -> str:
    """Read a file that may be compressed, with one kind of line end."""
    try:
        text = Source(name).read(MAX_TABLE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name}: it is not UTF-8 text; save it as CSV (UTF-8) or TSV") from None
    # Files that were joined end to end keep their byte-order marks.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def _headers(lines: list[str], columns: _Columns) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the index, separator and headings of each line that has the needed columns."""
    for at, line in enumerate(lines):
        for separator in _SEPARATORS if len(line) < _LONGEST_HEADER else ():
            if separator != "\t" and separator not in line:
                continue
            spaced = " ".join(line.split()) if separator == " " else line
            headings = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
            if columns.key(columns.names(headings)):
                yield at, separator, headings
                break


def _header(name: str, lines: list[str], columns: _Columns) -> tuple[int, str, list[str]]:
    """A title such as "Units" or "Scores by unit group" can pass for a header, so the least doubtful one is taken."""
    doubtful = []
    for at, separator, headings in _headers(lines, columns):
        names = set(columns.names(headings))
        doubts = bool(columns.optional) and names.isdisjoint(columns.optional), separator == " "
        if not any(doubts):
            return at, separator, headings
        doubtful.append((doubts, (at, separator, headings)))
    if doubtful:
        return min(doubtful)[1]
    listed = [list(choice) for choice in columns.needed if len(choice) == 1]
    if listed and columns.optional and any(map(str.strip, lines)):
        return -1, "\n", listed[0]
    raise InputError(f"{name}: none of its first {_HEADER_WITHIN} lines is a header with the columns {columns}")


def _cells(name: str, text: str, separator: str, width: int) -> pl.DataFrame:
    check_size(name, text.count("\n"), width)
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    if separator in " \n":
        words = _WORD.findall if '"' in text else str.split
        text, separator = "\n".join("\t".join(words(line)) for line in text.split("\n")), "\t"
    elif f'{separator} "' in text:
        text = re.sub(f'{re.escape(separator)} +"', f'{separator}"', text)
    try:
        # A first row of full width makes room for every column, however short the real rows are.
        data = (separator.join(schema) + "\n" + text).encode()
        return pl.read_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError:
        raise InputError(f"{name}: a quotation mark is not closed, or stands inside a cell without quotes") from None


def _data_rows(sheet: Sheet, cells: pl.DataFrame, names: list[str], columns: _Columns) -> pl.Series:
    """Mark the rows that are not empty, a comment, or a repeat of the header, as in files joined end to end."""
    keys = sheet.cells[str(columns.key(names))].fill_null("")
    words = [*filter(None, names), *columns.aliases]
    suspects = keys.str.strip_chars().str.to_lowercase().str.replace_all("[ -]", "_").is_in(words).arg_true()
    repeated, names_in = [], functools.cache(columns.names)
    for at, row in zip(suspects, cells[suspects].iter_rows() if len(suspects) else (), strict=True):
        headings = names_in(tuple(cell or "" for cell in row[: len(names)]))
        if headings == names:
            repeated.append(at)
        elif len(set(headings) & set(names) - {""}) > max(1, len(set(names)) // 2):
            place = f"{sheet.cells[FILE][at]}, line {sheet.cells[LINE][at]}"
            raise InputError(f"{place}: a second header has other columns; give the tables separately")
    unwanted = pl.repeat(False, len(keys), eager=True).scatter(repeated, True)
    if keys.str.contains(_FILLER).any():
        unwanted |= cells.select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series().str.contains(_FILLER)
    if not sheet.separator:  # A data frame has no comments.
        return ~unwanted
    comments = cells[:, 0].str.contains(_COMMENT).fill_null(False) & ~unwanted
    if comments.any():
        _log.warning("%s: passed over %d lines that start with #.", sheet.cells[FILE][0], comments.sum())
    return ~(unwanted | comments)


def _check_rows(sheet: Sheet, cells: pl.DataFrame, names: list[str], wanted: pl.Series) -> None:
    def refuse(test: pl.Expr, cause: str) -> None:
        sheet.refuse(cells.select(pl.any_horizontal(test)).to_series() & wanted, "the row", cause)

    width, separator = len(names), sheet.separator
    spare = pl.col(cells.columns[width:]).str.strip_chars() != ""
    if separator == "\n":
        several = pl.any_horizontal(spare, pl.first().str.contains("[,;]"))
        refuse(several, f"is not one name; put each {names[0]} on a separate line, or add a header with `{names[0]}`")
        return
    too_many = "has more cells than the header; put quotes around a cell that holds the separator"
    refuse(spare, too_many)
    if separator == "," and not names[-1]:
        # The header's trailing commas must not hide what spills over from 50,5 or from 1-20,30-50.
        named = max(at for at, name in enumerate(names) if name) + 1
        refuse(pl.nth(named).str.contains(r"^\s*[0-9-]+\s*$"), too_many)
    if separator == " ":
        refuse(pl.nth(width - 1).is_null(), "has fewer cells than the header; write - for an empty one")
    else:
        refuse(
            pl.col(cells.columns[:width]).str.contains(f"\n.*[{separator}]"), "has a quotation mark that is not closed"
        )
