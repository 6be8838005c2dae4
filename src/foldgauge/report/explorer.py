"""The groups and the units that a reader can open on the page of a round or of a benchmark."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ..measures.measure import Measure
from ..ranking.verdicts import counted
from ..text import abridged
from .addresses import address
from .notes import Outline
from .tables import MAX_TABLE_ROWS, Table, table
from .terms import TERMS, Term
from .views import Mapped, UnitView, best_first, keep_most_useful, model_names, unit_view

MAX_ROWS = 100_000  # in the tables of all units together, and as many in those of all groups
_MOST_BARS, _MOST_NAMED = 300, 40
_ABOUT = ("number", "seed", "sample", "ranking_score", "is_counted", "z")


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

    def linked(self, shown: Table, **groups: Iterable[str]) -> Table:
        """Link a table's units, and the named columns to these groups, as far as they can be opened."""
        links = {column: list(map(self._group_links.get, names)) for column, names in groups.items()}
        if "unit" in shown.frame:
            links["unit"] = list(map(self._unit_links.get, shown.frame["unit"]))
        return shown.linked(**links)

    def with_groups(self, ranking: Table) -> Table:
        """Link the groups of a ranking's table."""
        return self.linked(ranking, group=ranking.frame["group"], name=ranking.frame["group"])

    @functools.cached_property
    def _group_links(self) -> dict[str, str]:
        return {view.name: address(group=view.name) for view in self.groups}

    @functools.cached_property
    def _unit_links(self) -> dict[str, str]:
        return {view.name: address(unit=view.name) for view in self.units}


@dataclass(frozen=True)
class Round:
    """What `explore` shows."""

    models: pl.DataFrame
    """It has `unit`, `group`, the group's `title`, `model`, `is_counted` and the measures.

    It may have `z`, `note`, `command`, and the `row` by which the landscapes know a model.
    """
    measures: Sequence[Measure]
    """Models are sorted by the first."""
    groups: Mapping[str, Group]
    ranked_units: Sequence[str]
    terms: Mapping[str, Term] = field(default_factory=dict)
    missing_z: float | None = None
    landscapes: Mapping[str, Mapped] = field(default_factory=dict)
    targets: Mapping[str, Outline] = field(default_factory=dict)


def explore(round_: Round) -> Explorer:
    """A very large round keeps its first units with their best models, and its first groups."""
    absent = [pl.lit(None, pl.String).alias(name) for name in ("note", "command") if name not in round_.models]
    models = (round_.models if "row" in round_.models else round_.models.with_row_index("row")).with_columns(absent)
    models = models.filter(
        pl.col("unit").is_in(models["unit"].unique(maintain_order=True).head(MAX_TABLE_ROWS).implode())
    )
    ordered = models.sort(best_first(round_.measures[0]), nulls_last=True, maintain_order=True)
    named = [rows.with_columns(model_names(rows)) for rows in ordered.partition_by("unit")]
    most = min(MAX_TABLE_ROWS, MAX_ROWS // len(named))
    units = [_unit(round_, rows, most) for rows in named]
    keep_most_useful(units)
    listed = pl.concat(named).with_columns(is_listed=pl.int_range(pl.len()).over("unit") < most)
    explorer = Explorer(_groups(round_, listed), units, bool(round_.landscapes))
    linked = [
        replace(unit, table=explorer.linked(unit.table, group=rows["group"].head(most).to_list()))
        for unit, rows in zip(units, named, strict=True)
    ]
    groups = [replace(group, table=explorer.linked(group.table)) for group in explorer.groups]
    return replace(explorer, units=linked, groups=groups)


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
    lead, who = round_.measures[0], ["group", "unit"]
    order = -pl.col("z") if "z" in models else best_first(lead)
    counts = models.filter("is_counted").with_columns(place=order.rank("min").over("unit").cast(int))
    failures = models.filter(pl.col(lead.name).is_null()).unique(who, maintain_order=True).select(*who, cause="note")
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
    links = [
        address(unit=unit, model=model) if is_listed else None
        for unit, model, is_listed in rows["unit", "model", "is_listed"].rows()
    ]
    value, chart = "z" if "z" in rows else round_.measures[0].name, None
    if 1 < len(rows) <= _MOST_BARS:
        bars = rows.select("unit", "is_missing", value=value, address=pl.Series(links, dtype=pl.String))
        label = TERMS["z"].label if value == "z" else round_.measures[0].label
        chart = {"title": f"{group.title} in each unit", "label": label, "bars": bars.to_dicts()}
    shown = rows.select("unit", "model", "^z$", "place", *(measure.name for measure in round_.measures), "note")
    return GroupView(
        name, group.title, sentences, table(shown, round_.terms, round_.measures).linked(model=links), chart
    )
