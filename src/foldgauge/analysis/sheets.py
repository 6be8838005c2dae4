"""Read a table as people type it or a spreadsheet saves it."""

import csv
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ..structure.sources import Source

SheetSource = str | os.PathLike[str] | pl.DataFrame
LINE, FILE = "_line", "_file"
MAX_TABLE_BYTES = 2**30
_HEADER_WITHIN = 50  # lines
_SPARE = 4  # cells beyond the header's that are checked to be empty
_LONGEST_HEADER = 20_000
_SEPARATORS = ("\t", ",", ";", "|", " ")
_MISSING = ["n/a", "na", "#n/a", "-", "nan", "null", "none", "inf", "-inf", "infinity"]


@dataclass(frozen=True)
class Sheet:
    """Cells as text under normalised column names, with the `FILE` and `LINE` of each row. An empty cell is null."""

    cells: pl.DataFrame

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def text(self, column: str) -> pl.Series:
        if column not in self:
            return pl.repeat(None, len(self.cells), dtype=pl.String, eager=True).alias(column)
        # The apostrophe that keeps a spreadsheet from running a cell is no part of the text.
        return self.cells[column].str.strip_chars().str.replace(r"^'([=+\-@])", "$1").replace("", None)

    def required(self, column: str) -> pl.Series:
        values = self.text(column)
        self.refuse(values.is_null(), column, "is empty")
        return values

    def numbers(self, column: str) -> pl.Series:
        """With a decimal point or comma. What says that a value is missing or infinite gives null."""
        values = self.cells[column].cast(pl.Float64, strict=False) if column in self else self.text(column).cast(float)
        if column in self and values.null_count() > self.cells[column].null_count():
            text = self.text(column)
            values = text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-").cast(pl.Float64, strict=False)
            self.refuse(values.is_null() & ~text.str.to_lowercase().is_in(_MISSING), column, "is not a number")
        return values.set(~values.is_finite().fill_null(True), None)

    def whole_numbers(self, column: str) -> pl.Series:
        values = self.numbers(column)
        self.refuse((values != values.round()) | (values.abs() > 1e9), column, "is not a whole number")
        return values.cast(pl.Int64)

    def choice(self, column: str, spellings: Mapping[str, str]) -> pl.Series:
        text = self.text(column).str.to_lowercase()
        self.refuse(~text.is_in(list(spellings)), column, f"must be {' or '.join(dict.fromkeys(spellings.values()))}")
        return text.replace(dict(spellings))

    def refuse(self, faulty: pl.Series, column: str, cause: str) -> None:
        if faulty.any():
            row = self.cells.filter(faulty).row(0, named=True)
            value = f" {row[column][:80]!r}" if (row.get(column) or "").strip() else ""
            raise InputError(f"{row[FILE]}, line {row[LINE]}: {column}{value} {cause}")


def column_names(headings: Iterable[str], aliases: Mapping[str, str]) -> list[str]:
    """An alias stands for a column only where that column is absent."""
    names = [re.sub(r"[\s_-]+", "_", heading.strip().lower()).lstrip("#_") or heading.strip() for heading in headings]
    for at, name in enumerate(names):
        names[at] = aliases[name] if name in aliases and aliases[name] not in names else name
    return names


def read_sheet(source: SheetSource, *needed: Collection[str], aliases: Mapping[str, str] | None = None) -> Sheet:
    """The table whose header has all the columns of one of `needed`, wherever that line is and whatever parts it."""
    aliases = aliases or {}
    expected = " or ".join(", ".join(columns) for columns in needed)
    if isinstance(source, pl.DataFrame):
        cells = pl.DataFrame([_as_text(column) for column in source if not column.dtype.is_nested()])
        name, first, separator, names = "the data frame", 1, "", column_names(cells.columns, aliases)
        if not any(set(columns) <= set(names) for columns in needed):
            raise InputError(f"{name} needs the columns {expected}")
    else:
        name = os.fspath(source)
        lines = read_text(name).split("\n", _HEADER_WITHIN)
        header = _find_header(lines[:_HEADER_WITHIN], needed, aliases)
        if header is None:
            raise InputError(
                f"{name}: none of its first {_HEADER_WITHIN} lines is a header with the columns {expected}"
            )
        at, separator, names = header
        first, cells = at + 2, _cells(name, "\n".join(lines[at + 1 :]), separator, len(names) + _SPARE)
    named = {column: heading for column, heading in zip(cells.columns, names, strict=False) if heading}
    if twice := [heading for heading in set(named.values()) if names.count(heading) > 1]:
        raise InputError(f"{name}: two columns are named {twice[0]}")
    chosen = [pl.col(column).alias(heading) for column, heading in named.items()]
    sheet = Sheet(cells.select(*chosen, pl.lit(name).alias(FILE)).with_row_index(LINE, first))
    keys = sheet.text(next(column for columns in needed for column in columns if set(columns) <= set(names)))
    unwanted = keys.str.starts_with("# ").fill_null(False) | _repeated_headers(sheet, cells, keys, names, aliases)
    if keys.null_count():
        unwanted |= cells.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")).to_series()
    if separator:
        _check_rows(sheet, cells, len(names), separator, ~unwanted)
    return Sheet(sheet.cells.filter(~unwanted))


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column], pl.String)
    return column.cast(pl.String)


def _repeated_headers(
    sheet: Sheet, cells: pl.DataFrame, keys: pl.Series, names: list[str], aliases: Mapping[str, str]
) -> pl.Series:
    """Files that were joined end to end repeat their header, which must then be the same."""
    repeated, words = pl.repeat(False, len(keys), eager=True), [*names, *aliases]
    for at in keys.str.to_lowercase().str.replace_all("[ -]", "_").is_in(words).arg_true().head(100_000):
        own = column_names((cell or "" for cell in cells.row(at)[: len(names)]), aliases)
        repeated[at] = own == names
        if own != names and sum(bool(name) and name in names for name in own) > max(1, len(set(names)) // 2):
            row = sheet.cells.row(at, named=True)
            raise InputError(
                f"{row[FILE]}, line {row[LINE]}: a second header with other columns; give the tables separately"
            )
    return repeated


def _check_rows(sheet: Sheet, cells: pl.DataFrame, width: int, separator: str, wanted: pl.Series) -> None:
    def any_cell(columns: list[str], test: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
        return cells.select(pl.any_horizontal(test(pl.col(columns)))).to_series() & wanted

    extra = any_cell(cells.columns[width:], lambda cell: cell.str.strip_chars() != "")
    sheet.refuse(extra, "the row", "has more cells than the header; put quotes around a cell that holds the separator")
    if separator == " ":
        sheet.refuse(
            cells[:, width - 1].is_null() & wanted,
            "the row",
            "has fewer cells than the header; write - for an empty one",
        )
    else:
        swallowed = any_cell(cells.columns[:width], lambda cell: cell.str.contains(f"\n.*[{separator}]"))
        sheet.refuse(swallowed, "the row", "has a quotation mark that is not closed")


def read_text(name: str) -> str:
    try:
        text = Source(name).read(MAX_TABLE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as CSV (UTF-8) or TSV") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _find_header(
    lines: list[str], needed: Collection[Collection[str]], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]] | None:
    """Line, separator and column names. Spaces part columns only if nothing else does, since a title has them too."""
    for separators in (_SEPARATORS[:-1], _SEPARATORS[-1:]):
        for at, line in enumerate(lines):
            for separator in separators if len(line) < _LONGEST_HEADER else ():
                fields = (
                    line.split()
                    if separator == " "
                    else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                )
                names = column_names(fields, aliases)
                if any(set(columns) <= set(names) for columns in needed):
                    return at, separator, names
    return None


def _cells(name: str, text: str, separator: str, width: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    if separator == " ":
        text, separator = "\n".join("\t".join(line.split()) for line in text.split("\n")), "\t"
    elif f'{separator} "' in text:
        text = re.sub(f'{re.escape(separator)} +"', f'{separator}"', text)
    try:
        # A first row of full width makes room for every column, however short the real rows are.
        data = (separator.join(schema) + "\n" + text).encode()
        return pl.read_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError:
        raise InputError(f"{name}: a quotation mark is not closed, or stands inside a cell without quotes") from None
