"""The lists of units and of groups that users write."""

from collections.abc import Sequence
from typing import cast

import polars as pl

from ..io.sheets import Sheet, SheetSource, is_table, read_sheet
from .names import group_ids, name_keys, one_spelling

POOLS = {"all": "all", "human": "all", "servers": "servers", "server": "servers"}
KINDS = {"human": "human", "humans": "human", "server": "server", "servers": "server"}
ALIASES = {"units": "unit", "groups": "group", "gr#": "group", "chains": "chain", "method": "group"}
_GROUP_ALIASES = {"group_#": "group", "group_number": "group", "group_name": "name", "group_type": "kind"}
SELECTION_COLUMNS = ("chain", "residues", "assembly", "ligand")
# The fields of `Options` that may differ from unit to unit, and from model to model.
PAIRING_COLUMNS = ("mapping", "pair", "superpose_on")
UNIT_COLUMNS = (*SELECTION_COLUMNS, *PAIRING_COLUMNS, "class", "pool")


def read_units(source: SheetSource | Sequence[str]) -> pl.DataFrame:
    """The columns unit, target and `UNIT_COLUMNS`. A bare list of names needs no header."""
    listed = source if is_table(source) else pl.DataFrame({"unit": list(cast(Sequence[str], source))})
    sheet = read_sheet(listed, ["unit"], optional=["target", *UNIT_COLUMNS], aliases=ALIASES | {"domain": "unit"})
    table = pl.DataFrame([sheet.required("unit"), sheet.optional("target"), *cuts_of(sheet), *classes_of(sheet)])
    return _distinct(sheet, table, "unit")


def read_groups(source: SheetSource) -> pl.DataFrame:
    """The columns group, name and kind."""
    aliases = ALIASES | _GROUP_ALIASES
    sheet = read_sheet(source, ["group", "name"], ["group", "kind"], optional=["name", "kind"], aliases=aliases)
    table = pl.DataFrame([group_ids(sheet.required("group")), sheet.optional("name"), kinds_of(sheet)])
    return _distinct(sheet, table, "group", "name")


def cuts_of(sheet: Sheet) -> list[pl.Series]:
    """The columns that select and pair, spelled so that equal cuts are equal text."""
    if sheet.separator == "," and "residues" in sheet:
        after = sheet.text(sheet.cells.columns[sheet.cells.get_column_index("residues") + 1])
        spilled = after.str.contains(r"^(\w+:)?[0-9]+-[0-9]+$") & sheet.optional("residues").is_not_null()
        sheet.refuse(spilled, "residues", "is followed by another range; put quotes around both, or use tabs")
    residues = sheet.optional("residues").str.replace_all("([0-9])\\s*[-\N{EN DASH}]\\s*", "$1-")
    assembly = sheet.optional("assembly").str.replace("[.,]0+$", "")  # A spreadsheet may write 1 as 1.0.
    columns = sheet.text("chain"), residues, assembly, *map(sheet.optional, ("ligand", *PAIRING_COLUMNS))
    spelled = [text.str.replace_all(r"\s*,\s*", ",") for text in columns]
    return [text.str.to_lowercase() if text.name == "pair" else text for text in spelled]


def classes_of(sheet: Sheet) -> list[pl.Series]:
    """The columns class and pool."""
    return [one_spelling(sheet.optional("class")), sheet.choice("pool", POOLS)]


def kinds_of(sheet: Sheet) -> pl.Series:
    """As stated, or else `server` for a number with CASP's trailing s."""
    marked = sheet.text("group").str.contains("^[0-9]+[sS]$")
    kinds = marked.replace_strict({True: "server"}, default=None, return_dtype=pl.String)
    return sheet.choice("kind", KINDS).fill_null(kinds)


def _distinct(sheet: Sheet, table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A row may be repeated, but not contradicted. Chain ids alone keep their letter case."""
    plain = pl.DataFrame(
        [own if own.name in ("chain", "residues", *PAIRING_COLUMNS) else name_keys(own) for own in table]
    )
    new = plain.to_struct().is_first_distinct()
    for key in keys:
        again = ~plain[key].is_first_distinct() & plain[key].is_not_null()
        sheet.refuse(new & again, key, "is listed before with other values")
    return table.filter(new)


def with_groups(scores: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Join groups that go by their names to their numbers, and take names and kinds from the list."""

    def listed(ids: pl.Series, by: str, column: str) -> pl.Series:
        rows = groups.drop_nulls(by)
        return name_keys(ids).replace_strict(name_keys(rows[by]), rows[column], default=None, return_dtype=pl.String)

    ids = scores["group"]
    ids = listed(ids, "group", "group").fill_null(listed(ids, "name", "group")).fill_null(ids)
    described = {column: listed(ids, "group", column).fill_null(scores[column]) for column in ("name", "kind")}
    return scores.with_columns(group=ids, **described)
