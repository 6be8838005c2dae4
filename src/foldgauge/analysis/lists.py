"""The lists of units and of groups that users write."""

import os
import re
from collections.abc import Sequence

import polars as pl

from ..errors import InputError
from .names import group_ids
from .sheets import Sheet, SheetSource, read_sheet, read_text

POOLS = {"all": "all", "human": "all", "servers": "servers", "server": "servers"}
KINDS = {"human": "human", "humans": "human", "server": "server", "servers": "server"}
ALIASES = {"units": "unit", "groups": "group", "gr#": "group", "chains": "chain", "method": "group"}


def read_units(source: SheetSource | Sequence[str]) -> pl.DataFrame:
    """The columns unit, target, chain, residues, class and pool. A bare list of names needs no header."""
    if not isinstance(source, str | os.PathLike | pl.DataFrame):
        source = pl.DataFrame({"unit": list(source)})
    try:
        sheet = read_sheet(source, ["unit"], aliases=ALIASES | {"domain": "unit"})
    except InputError:
        names = [] if isinstance(source, pl.DataFrame) else read_text(os.fspath(source)).strip().splitlines()
        if not names or any(re.search(r"[\s,;]", name.strip()) for name in names):
            raise
        sheet = read_sheet(pl.DataFrame({"unit": names}), ["unit"])
    texts = map(sheet.text, ("target", "chain", "residues", "class"))
    return _distinct(sheet, pl.DataFrame([sheet.required("unit"), *texts, sheet.choice("pool", POOLS)]), "unit")


def read_groups(source: SheetSource) -> pl.DataFrame:
    """The columns group, name and kind."""
    sheet = read_sheet(source, ["group", "name"], ["group", "kind"], aliases=ALIASES)
    groups = sheet.required("group")
    table = pl.DataFrame([group_ids(groups), sheet.text("name"), kinds_of(sheet, groups)])
    return _distinct(sheet, table, "group", "name")


def kinds_of(sheet: Sheet, groups: pl.Series) -> pl.Series:
    """As stated, or else `server` for a number with CASP's trailing s."""
    marked = groups.str.contains("^[0-9]+[sS]$").replace_strict({True: "server"}, default=None, return_dtype=pl.String)
    return sheet.choice("kind", KINDS).fill_null(marked)


def _distinct(sheet: Sheet, table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A row may be repeated, but not contradicted."""
    new = table.select(pl.struct(pl.all().str.to_lowercase()).is_first_distinct()).to_series()
    for key in keys:
        again = ~table[key].str.to_lowercase().is_first_distinct() & table[key].is_not_null()
        sheet.refuse(new & again, key, "is listed before with other values")
    return table.filter(new)


def with_groups(scores: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """Join groups that go by their names to their numbers, and take names and kinds from the list."""
    known, named = pl.col("group").str.to_lowercase(), groups.drop_nulls("name")
    by_name = known.replace_strict(
        named["name"].str.to_lowercase(), named["group"], default=None, return_dtype=pl.String
    )

    def listed(column: str) -> pl.Expr:
        return known.replace_strict(
            groups["group"].str.to_lowercase(), groups[column], default=None, return_dtype=pl.String
        )

    scores = scores.with_columns(group=pl.coalesce(listed("group"), by_name, "group"))
    return scores.with_columns(name=pl.coalesce(listed("name"), "name"), kind=pl.coalesce(listed("kind"), "kind"))
