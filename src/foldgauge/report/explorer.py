"""The groups and the units that a reader can open on the page of a round or of a benchmark."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ..measures.measure import Measure
from ..text import abridged, counted
from .addresses import address
from .notes import Outline
from .tables import MAX_TABLE_ROWS, Table, table
from .terms import TERMS, Term
from .views import Mapped, UnitView, best_first, keep_most_useful, model_names, unit_view

MAX_ROWS = 100_000  # in the tables of all units together, and as many in those of all groups
_MOST_BARS, _MOST_NAMED = 300, 40
_ABOUT = ("number", "seed", "sample", "ranking_score", "is_counted", "z")
_GROUP_COLUMNS = ("group", "predictor", "other", "best_group", "best_gdt_ha_group", "best_interface_group")
_MODEL_COLUMNS = (
    *(("model", "group"), ("model", "predictor")),
    *(("best_model", "best_group"), ("best_gdt_ha_model", "best_gdt_ha_group")),
)


@dataclass(frozen=True)
class Group:
    """How a page introduces a group or a predictor."""

    title: str
    sentences: list[str]


@dataclass(frozen=True)
class GroupView:
    name: str
    title: str
    sentences: list[str]
    table: Table
    chart: dict[str, Any] | None


@dataclass(frozen=True)
class Explorer:
    groups: list[GroupView]
    units: list[UnitView]
    has_pictures: bool
    models: pl.DataFrame
    """For each `unit`, group's `title` and `path`, it has the `model`'s short name and whether it `is_listed`."""

    def linked(self, shown: Table) -> Table:
        """Link the units, groups and models that a table names, as far as they can be opened.

        A model must be given by its path, beside its unit and its group's title. It gets its short name.
        """
        rows, links = shown.frame, {}
        for column in filter(rows.columns.__contains__, _GROUP_COLUMNS):
            links[column] = list(map(self._group_links.get, rows[column]))
        if "name" in rows and "group" in rows:
            links["name"] = links["group"]
        if "unit" in rows:
            links["unit"] = list(map(self._unit_links.get, rows["unit"]))
        for column, group in _MODEL_COLUMNS:
            if {"unit", column, group} <= set(rows.columns):
                wanted = rows.select("unit", title=group, path=column)
                found = wanted.join(self.models, wanted.columns, "left", maintain_order="left")
                rows = rows.with_columns(found["model"].fill_null(found["path"]).alias(column))
                links[column] = _model_links(found)
        return replace(shown, frame=rows).linked(**links)

    @functools.cached_property
    def _group_links(self) -> dict[str, str]:
        names = {view.title: view.name for view in self.groups} | {view.name: view.name for view in self.groups}
        return {shown: address(group=name) for shown, name in names.items()}

    @functools.cached_property
    def _unit_links(self) -> dict[str, str]:
        return {view.name: address(unit=view.name) for view in self.units}


@dataclass(frozen=True)
class Round:
    """What `explore` shows."""

    models: pl.DataFrame
    """It has `unit`, `group`, the group's `title`, `model`, `is_counted` and the measures.

    It may have `z`, `note`, `command`, `matched`, and the `row` by which the landscapes know a model.
    """
    measures: Sequence[Measure]
    """A unit's models are sorted by the first that some of them have."""
    groups: Mapping[str, Group]
    ranked_units: Sequence[str]
    terms: Mapping[str, Term] = field(default_factory=dict)
    missing_z: float | None = None
    landscapes: Mapping[str, Mapped] = field(default_factory=dict)
    targets: Mapping[str, Outline] = field(default_factory=dict)


def explore(round_: Round) -> Explorer:
    """A very large round keeps its first units with their best models, and its first groups."""
    absent = [
        pl.lit(None, pl.String).alias(name) for name in ("note", "command", "matched") if name not in round_.models
    ]
    models = (round_.models if "row" in round_.models else round_.models.with_row_index("row")).with_columns(absent)
    models = models.filter(
        pl.col("unit").is_in(models["unit"].unique(maintain_order=True).head(MAX_TABLE_ROWS).implode())
    )
    named = [_sorted_and_named(rows, round_.measures) for rows in models.partition_by("unit")]
    most = min(MAX_TABLE_ROWS, MAX_ROWS // len(named))
    units = [_unit(round_, rows, most) for rows in named]
    keep_most_useful(units)
    listed = pl.concat(named).with_columns(is_listed=pl.int_range(pl.len()).over("unit") < most)
    names = listed.select("unit", "title", "path", "model", "is_listed")
    names = names.unique(["unit", "title", "path"], keep="first", maintain_order=True)
    explorer = Explorer(_groups(round_, listed), units, bool(round_.landscapes), names)
    return replace(
        explorer,
        units=[replace(unit, table=explorer.linked(unit.table)) for unit in units],
        groups=[replace(group, table=explorer.linked(group.table)) for group in explorer.groups],
    )


def _sorted_and_named(rows: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
    lead = next((measure for measure in measures if rows[measure.name].count()), measures[0])
    rows = rows.with_columns(sort_key=best_first(lead), path=pl.col("model").cast(pl.String))
    rows = rows.sort("sort_key", nulls_last=True, maintain_order=True)
    return rows.with_columns(model_names(rows))


def _model_links(rows: pl.DataFrame) -> list[str | None]:
    places = rows["unit", "model", "is_listed"].rows()
    return [address(unit=unit, model=model) if is_listed else None for unit, model, is_listed in places]


def _unit(round_: Round, rows: pl.DataFrame, most: int) -> UnitView:
    name = rows["unit"][0]
    columns = [column for column in (*_ABOUT, *(measure.name for measure in round_.measures), "note") if column in rows]
    shown = rows.head(most).select("model", pl.col("title").alias("group"), *columns)
    mapped, sentences = round_.landscapes.get(name), [str(round_.targets[name])] if name in round_.targets else []
    if not rows["is_counted"].any():
        sentences.append("None of its models counts in the result.")
    return unit_view(
        name,
        rows,
        replace(table(shown, round_.terms, round_.measures), count=len(rows)),
        mapped.portraits if mapped else {} if round_.landscapes else None,
        mapped.targets if mapped else {},
        {name: mapped} if mapped else {},
        sentences,
    )


def _groups(round_: Round, models: pl.DataFrame) -> list[GroupView]:
    """Give each group a row for each ranked unit, with the model that counts or else with the reason for none."""
    units = pl.DataFrame({"unit": round_.ranked_units}).filter(pl.col("unit").is_in(models["unit"].implode()))
    groups = pl.DataFrame({"group": list(round_.groups)[: MAX_ROWS // max(len(units), 1)]})
    who, order = ["group", "unit"], -pl.col("z") if "z" in models else pl.col("sort_key")
    counts = models.filter("is_counted").with_columns(place=order.rank("min").over("unit").cast(int))
    failures = models.filter(pl.all_horizontal(pl.col(measure.name).is_null() for measure in round_.measures))
    failures = failures.unique(who, keep="first", maintain_order=True).select(*who, cause="note")
    rows = groups.join(units, how="cross", maintain_order="left_right")
    rows = rows.join(counts, who, "left", maintain_order="left").join(failures, who, "left", maintain_order="left")
    is_missing = pl.col("is_counted").is_null()
    rows = rows.with_columns(
        pl.col("^z$").fill_null(round_.missing_z or 0),
        note=pl.when(is_missing).then(pl.coalesce("cause", pl.lit("No model counts."))).otherwise("note"),
        is_missing=is_missing,
    )
    return [_group(round_, part, len(units) == len(round_.ranked_units)) for part in rows.partition_by("group")]


def _group(round_: Round, rows: pl.DataFrame, is_whole: bool) -> GroupView:
    name, missing = rows["group"][0], rows.filter("is_missing")["unit"].to_list()
    group, sentences = round_.groups[name], list(round_.groups[name].sentences)
    if not is_whole:
        sentences.append(f"This page lists only the first {len(rows):,} units.")
    if missing:
        sentences.append(
            f"It has no model that counts in {counted(len(missing), 'unit')}: {abridged(missing, _MOST_NAMED)}."
        )
    links = _model_links(rows)
    value, chart = "z" if "z" in rows else round_.measures[0].name, None
    if 1 < len(rows) <= _MOST_BARS:
        bars = rows.select("unit", "is_missing", value=value, address=pl.Series(links, dtype=pl.String))
        bars = bars.filter(pl.col("is_missing") | pl.col("value").is_not_null())
        label = TERMS["z"].label if value == "z" else round_.measures[0].label
        chart = {"title": f"{group.title} in each unit", "label": label, "bars": bars.to_dicts()}
    shown = rows.select("unit", "model", "^z$", "place", *(measure.name for measure in round_.measures), "note")
    return GroupView(
        name, group.title, sentences, table(shown, round_.terms, round_.measures).linked(model=links), chart
    )
