"""Which units, groups and models a ranking counts."""

from collections.abc import Sequence

import polars as pl

from ..errors import InputError
from .names import is_refinement, overlapping_units

_LISTED = 8


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def choose_units(
    scores: pl.DataFrame, listed: pl.DataFrame | None, classes: Sequence[str], servers: bool
) -> tuple[pl.DataFrame, list[str]]:
    """The rows of the ranked units and groups, and notices of what is left out."""
    is_server, key = pl.col("kind").eq_missing("server"), pl.col("unit").str.to_lowercase().alias("key")
    units = scores.group_by("unit", maintain_order=True).agg(
        pl.col("class", "pool").drop_nulls().first(), only_servers=is_server.all()
    )
    notices: list[str] = []

    def leave_out(names: list[str], what: str) -> None:
        nonlocal units
        if 0 < len(names) < len(units):
            units = units.filter(~pl.col("unit").is_in(names))
            notices.append(f"Not ranked, {what}: {listing(names)}.")

    if listed is None:
        leave_out(overlapping_units(units["unit"].to_list()), "because their domains are")
        leave_out(list(filter(is_refinement, units["unit"])), "as refinement targets")
        units = units.with_columns(pl.col("pool").fill_null(pl.when("only_servers").then(pl.lit("servers"))))
    else:
        units = units.with_columns(key).join(listed.select(key, "class", "pool"), on="key", suffix="_listed")
        if absent := listed.filter(~key.is_in(units["key"].implode()))["unit"].to_list():
            notices.append(f"Listed units without scores: {listing(absent)}.")
        units = units.with_columns(pl.coalesce("class_listed", "class").alias("class"), pool="pool_listed")
        if units.is_empty():
            present = listing(scores["unit"].unique(maintain_order=True).to_list())
            raise InputError(f"none of the listed units has scores; the tables have {present}")
    if classes:
        known = units["class"].drop_nulls().unique().sort()
        if unknown := [name for name in classes if name.lower() not in known.str.to_lowercase()]:
            raise InputError(
                f"no unit has the class {unknown[0]!r}; "
                + (f"there are {listing(known.to_list())}" if len(known) else "give classes with --units")
            )
        units = units.filter(pl.col("class").str.to_lowercase().is_in([name.lower() for name in classes]))
    if not servers:
        leave_out(units.filter(pool="servers")["unit"].to_list(), "as open to servers only (see --servers)")
    chosen = scores.drop("class").join(units.select("unit", "class"), on="unit", maintain_order="left")
    chosen = chosen.filter(is_server) if servers else chosen
    if chosen.is_empty():
        raise InputError("no group is known to be a server; give each group's kind with --groups")
    return chosen, notices


def one_row_per_model(scores: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Of several segments of one model the longest stands for it. Models without numbers are numbered in order."""
    scores = (
        scores.with_columns(pl.col("number").fill_null(pl.int_range(1, pl.len() + 1).over("unit", "group")))
        if scores["number"].has_nulls()
        else scores
    )
    scores, model = scores.filter("ranked"), pl.struct("unit", "group", "number")
    repeated = scores.select(model.is_duplicated()).to_series()
    if not repeated.any():
        return scores, []
    longest = scores.filter(repeated).sort("matched", descending=True, nulls_last=True, maintain_order=True)
    longest = longest.filter(model.is_first_distinct())
    example = "unit {unit}, group {group}, model {number}".format_map(longest.row(0, named=True))
    notice = f"{len(longest)} models have several rows or segments, and the longest counts (such as {example})."
    return pl.concat([scores.filter(~repeated), longest]), [notice]
