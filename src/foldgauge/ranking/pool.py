"""Which units, groups and models a ranking counts."""

from collections.abc import Sequence

import polars as pl

from ..errors import InputError
from ..text import abridged
from .names import is_refinement, name_key, name_keys, overlapping_units, whole_names

_LISTED = 8


def listing(names: Sequence[str]) -> str:
    return abridged(names, _LISTED)


def choose_units(
    scores: pl.DataFrame, measures: list[str], listed: pl.DataFrame | None, classes: Sequence[str], servers: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of the ranked units and groups, and notices of what is left out."""
    is_server = pl.col("kind").eq_missing("server")
    units = scores.group_by("unit", maintain_order=True).agg(
        pl.col("class", "pool").drop_nulls().first(),
        only_servers=is_server.all(),
        scored=pl.any_horizontal(pl.col(measures).is_not_null()).any(),
    )
    notices: list[str] = []

    def leave_out(names: list[str], what: str) -> None:
        nonlocal units
        if 0 < len(names) < len(units):
            units = units.filter(~pl.col("unit").is_in(names))
            notices.append(f"Not ranked, {what}: {listing(names)}.")

    def parts_of(wholes: list[str]) -> list[str]:
        return units["unit"].filter(whole_names(units["unit"]).is_in(wholes)).to_list()

    leave_out(units.filter(~pl.col("scored"))["unit"].to_list(), "since they have no scores")
    if listed is None:
        wholes = whole_names(units["unit"]).unique(maintain_order=True).to_list()
        leave_out(parts_of(overlapping_units(wholes)), "since their domains are ranked in their place")
        leave_out(parts_of(list(filter(is_refinement, wholes))), "as refinement targets")
        units = units.with_columns(pl.col("pool").fill_null(pl.when("only_servers").then(pl.lit("servers"))))
    else:
        listed, keys = listed.with_columns(key=name_keys(listed["unit"])), name_keys(units["unit"])
        units = units.with_columns(key=keys.zip_with(keys.is_in(listed["key"].implode()), whole_names(keys)))
        units = units.join(listed["key", "class", "pool"], on="key", suffix="_listed")
        if absent := listed.filter(~pl.col("key").is_in(units["key"].implode()))["unit"].to_list():
            notices.append(f"Listed units without scores: {listing(absent)}.")
        units = units.with_columns(pl.coalesce("class_listed", "class").alias("class"), pool="pool_listed")
        if units.is_empty():
            present = listing(scores["unit"].unique(maintain_order=True).to_list())
            raise InputError(f"none of the listed units has scores; the tables have {present}")
    if classes:
        known = units["class"].drop_nulls().unique().sort()
        if unknown := [name for name in classes if name_key(name) not in name_keys(known)]:
            raise InputError(
                f"no unit has the class {unknown[0]!r}; "
                + (f"there are {listing(known.to_list())}" if len(known) else "give classes with --units")
            )
        units = units.filter(name_keys(units["class"]).is_in(list(map(name_key, classes))))
    if not servers:
        leave_out(units.filter(pool="servers")["unit"].to_list(), "as open to servers only (see --servers)")
    chosen = scores.drop("class").join(units.select("unit", "class"), on="unit", maintain_order="left")
    chosen = chosen.filter(is_server) if servers else chosen
    if chosen.is_empty():
        raise InputError("no group is known to be a server; give each group's kind with --groups")
    return chosen, notices


def count_empty(models: pl.DataFrame, measure: str) -> tuple[int, int]:
    """Count the models that lack a value although they should have one, and all that should have one.

    A model without any score has failed, which is not the measure's fault. In a unit where no model has the measure,
    as with DockQ for a monomer, it favours nobody. Both are left out. A group's models of one unit count as one.
    The mark of a failed run is the measure's fault, even if the model has no other score.
    """
    scored = models.filter(pl.any_horizontal(pl.col(pl.Float64).is_not_null(), "marked"))
    entries = scored.group_by("unit", "group").agg(empty=pl.col(measure).is_null().all())
    empty = entries.filter(~pl.col("empty").all().over("unit"))["empty"]
    return int(empty.sum()), len(empty)


def one_row_per_model(scores: pl.DataFrame, measures: list[str], first: bool) -> tuple[pl.DataFrame, list[str]]:
    """Number the models from 1, with one row each. Rows that could be different models under one number are refused."""
    scores, notices = scores.filter("ranked"), []
    if scores["number"].has_nulls():
        # To rank best models, any distinct numbers will do. To rank first models, a missing number counts as 1.
        entry = ["unit", "group"]
        fresh = pl.col("number").max().fill_null(0).over(entry) + pl.int_range(1, pl.len() + 1).over(entry)
        scores = scores.with_columns(pl.col("number").fill_null(1 if first else fresh))
    if from_zero := scores.filter(number=0)["group", "unit"].unique().sort("group", "unit").rows():
        scores = scores.with_columns(pl.col("number") + (pl.col("number") == 0).any().over("unit", "group"))
        notices.append(f"Model 0 is the first of {listing([f'{group} in {unit}' for group, unit in from_zero])}.")
    model = ["unit", "group", "number"]
    repeated = scores.select(pl.struct(model).is_duplicated()).to_series()
    if not repeated.any():
        return scores, notices
    rows = scores.filter(repeated)
    # A model made for the unit alone goes before one of the whole target, and a longer segment before a shorter.
    for_unit = pl.col("domain").is_not_null()
    displaced = ~for_unit & for_unit.any().over(model)
    if count := rows.filter(displaced).n_unique(model):
        notices.append(
            f"{count} models have a row named for the unit, like CASP's -D1, which counts and not the other."
        )
    rows = rows.filter(~displaced)
    rows = rows.sort("matched", "model", descending=[True, False], nulls_last=True, maintain_order=True)
    segmented = pl.col("segment").any().over(model)
    if count := rows.filter(segmented).n_unique(model):
        notices.append(f"{count} models have several segments, and the longest stands for each.")
    merged = (
        rows.filter(~segmented | pl.struct(model).is_first_distinct())
        .group_by(model, maintain_order=True)
        .agg(
            pl.all().drop_nulls().first(),
            rivals=pl.col("model").drop_nulls(),
            conflict=pl.any_horizontal(pl.col(measures).drop_nulls().n_unique() > 1),
        )
    )
    if len(conflicts := merged.filter("conflict")):
        unit, group, number, rivals = conflicts.select(*model, "rivals").row(0)
        if len(rivals) > 1 == len(set(rivals)):
            raise InputError(f"the tables give {rivals[0]} different values for unit {unit}; leave one of them out")
        raise InputError(
            f"group {group} has several different models {number} for unit {unit}"
            + (f" ({listing(rivals)})" if rivals else "")
            + "; say which is which with the columns `group` and `number` of the table or of a manifest"
        )
    return pl.concat([scores.filter(~repeated), merged.select(scores.columns)]), notices
