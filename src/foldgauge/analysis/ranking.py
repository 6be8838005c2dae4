"""Rank groups by their summed Z-scores, as CASP does, and say how sure the ranking is."""

import functools
import html
import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.jit import Floats2
from ..measures.measure import Measure
from ..table import html_frame, readable_frame
from . import bootstrap
from .columns import Quantity, quantities
from .density import mode_scores
from .formula import Formula, parse_formula
from .lists import read_groups, read_units, with_groups
from .pool import choose_units, listing, one_row_per_model
from .sheets import SheetSource
from .tables import Tables, read_scores
from .zscores import z_scores

_METHODS = {"z": z_scores, "density": mode_scores}
MEMBER_DRAWS = 100
MAX_CELLS = 50_000_000  # groups times units
MAX_COMPARED_GROUPS = 500


class RankingOptions(TypedDict, total=False):
    """The keywords of `rank`; `Rules` has their defaults."""

    formula: str
    models: Literal["first", "best"]
    method: Literal["z", "density"]
    servers: bool
    floor: float | None
    units: SheetSource | Sequence[str] | None
    groups: SheetSource | None
    classes: str | Sequence[str]
    seed: int


@dataclass(frozen=True)
class Rules:
    formula: Formula
    floor: float
    models: str
    method: str
    servers: bool
    units: pl.DataFrame | None
    groups: pl.DataFrame | None
    classes: tuple[str, ...]
    seed: int
    quantities: Mapping[str, Quantity] = field(repr=False)

    @property
    def score_label(self) -> str:
        return "Z-scores" if self.method == "z" else "scores against the upper mode"


def make_rules(options: RankingOptions, measures: Iterable[Measure] = ()) -> Rules:
    if unknown := set(options) - set(RankingOptions.__annotations__):
        raise TypeError(f"unexpected keyword {min(unknown)!r}")
    formula, floor = parse_formula(options.get("formula", "casp11")), options.get("floor")
    models, seed, classes = options.get("models", "first"), options.get("seed", 0), options.get("classes", ())
    if models not in ("first", "best"):
        raise InputError(f"models must be first or best, not {models!r}")
    if (method := options.get("method", "z")) not in _METHODS:
        raise InputError(f"method must be z or density, not {method!r}")
    if floor is not None and not -100 <= floor <= 0:
        raise InputError(f"the floor must be from -100 to 0, not {floor}")
    if seed < 0:
        raise InputError("the seed must not be negative")
    units, groups = options.get("units"), options.get("groups")
    return Rules(
        formula=formula,
        floor=formula.floor if floor is None else float(floor),
        models=models,
        method=method,
        servers=options.get("servers", False),
        units=None if units is None else read_units(units),
        groups=None if groups is None else read_groups(groups),
        classes=tuple(filter(None, re.split(r"\s*,\s*", classes.strip())) if isinstance(classes, str) else classes),
        seed=seed,
        quantities=quantities(measures),
    )


class Ranking:
    """`table` has a row for each group, `head_to_head` for each pair, and `counted` for each model that counts."""

    def __init__(self, scores: pl.DataFrame, rules: Rules, members: pl.DataFrame | None = None) -> None:
        self.rules, self.members = rules, members
        """`members` has a list column `MEASURE:members` for the rows of `scores`, and lets intervals draw from it."""
        self.scores = scores if rules.groups is None else with_groups(scores, rules.groups)
        self.scores = self.scores.with_columns(pl.col("name", "kind").drop_nulls().first().over("group"))
        self.notices: list[str] = []
        if rules.groups is not None and not self.scores["group"].is_in(rules.groups["group"].implode()).any():
            self.notices.append("None of the listed groups is in the scores.")
        weighted = [measure.name for measure in self._measures(self.scores)[: len(rules.formula.weights)]]
        self.notices += [
            f"The direction of {name} is unknown; higher is taken as better."
            for name in weighted
            if name not in rules.quantities
        ]
        pool, left_out = choose_units(self.scores, weighted, rules.units, rules.classes, rules.servers)
        self.groups = pool.select("group", "name", "kind").unique("group").sort("group")
        self.measures = self._measures(pool)
        """The formula's measures, and then those that only get raw means."""
        pool, repeated = one_row_per_model(pool, weighted, rules.models == "first")
        self.notices += left_out + repeated
        self.counted = self._count(pool)
        if empty := pool.join(self.counted, on="unit", how="anti")["unit"].unique().sort().to_list():
            self.notices.append(f"Not ranked, since no model of theirs counts: {listing(empty)}.")
        self.units: list[str] = self.counted["unit"].unique().sort().to_list()
        if len(self.groups) * len(self.units) > MAX_CELLS:
            raise InputError(
                f"{len(self.groups):,} groups times {len(self.units):,} units is over the limit of {MAX_CELLS:,}"
            )
        self.missing_z = rules.floor * sum(rules.formula.weights.values())
        """What a unit adds to the sum of a group that did not predict it."""
        # Sorting is stable, so groups with equal sums stay in the order of their ids.
        self._place_rows()
        self.groups = self.groups[np.argsort(-self.sums("z", self.missing_z).round(9), kind="stable")]
        self._place_rows()

    def __repr__(self) -> str:
        return "\n".join([readable_frame(self.overview()), *self.notices])

    def _repr_html_(self) -> str:
        return html_frame(self.overview()) + "".join(f"<p>{html.escape(notice)}</p>" for notice in self.notices)

    def overview(self) -> pl.DataFrame:
        """`table` without empty columns, the sums of single measures and the intervals of means."""
        shown = ["rank", "group", "name", "units", "sum_z", "mean_z", "rank_low", "rank_high", "tier"]
        shown += [f"{measure.name}_mean" for measure in self.measures]
        return self.table.select(name for name in shown if self.table[name].count())

    def _measures(self, pool: pl.DataFrame) -> list[Quantity]:
        known, weights = self.rules.quantities, self.rules.formula.weights
        usable = [
            name
            for name, kind in pool.schema.items()
            if kind == pl.Float64 and pool[name].count() and name != "matched"
        ]
        if absent := [name for name in weights if name not in usable]:
            raise InputError(
                f"the formula {self.rules.formula.text!r} needs {', '.join(absent)}, for which the ranked units "
                f"have no values; choose a --formula from {', '.join(usable) or 'a table that has measures'}"
            )
        names = dict.fromkeys([*weights, *(name for name in ("gdt_ts", "lddt", "tm_score") if name in usable)])
        return [known.get(name, Quantity(name, name)) for name in names]

    def _count(self, pool: pl.DataFrame) -> pl.DataFrame:
        """The Z-scores of each group's first or best model for each unit."""
        rules, weights = self.rules, self.rules.formula.weights
        pool = pool.filter(pl.any_horizontal(pl.col(list(weights)).is_not_null()))
        pool = pool.filter(number=1) if rules.models == "first" else pool
        if pool.is_empty():
            raise InputError("no scored model has the number 1; rank with --models best")
        pool = pool.sort("unit", "group", "number")
        units = pool["unit"].rle_id().to_numpy().astype(np.int64)
        signed = {m.name: pool[m.name].to_numpy() * (1 if m.higher_is_better else -1) for m in self.measures}
        pool = pool.with_columns(
            pl.Series(f"z_{name}", _METHODS[rules.method](signed[name], units), nan_to_null=True) for name in weights
        )

        def combined(floor: float) -> pl.Expr:
            return sum((w * pl.col(f"z_{name}").fill_null(floor).clip(floor) for name, w in weights.items()), pl.lit(0))

        pool = pool.with_columns(
            pl.col(f"z_{name}").fill_null(rules.floor).clip(rules.floor) for name in weights
        ).with_columns(pool.select(z=combined(rules.floor), unfloored=combined(-1e6)))
        if rules.models == "best":
            pool = pool.sort("z", "unfloored", "number", descending=[True, True, False]).unique(
                ["unit", "group"], keep="first"
            )
        shown = [measure.name for measure in self.measures]
        return pool.select("unit", "group", "number", "model", "z", *(f"z_{name}" for name in weights), *shown).sort(
            "unit", "group"
        )

    def _place_rows(self) -> None:
        kinds = {"group": pl.Enum(self.groups["group"]), "unit": pl.Enum(self.units)}
        self._places = tuple(self.counted[name].cast(kind).to_physical().to_numpy() for name, kind in kinds.items())

    def matrix(self, column: str, missing: float = math.nan) -> Floats2:
        """A column of `counted`, with a row for each group in ranked order and a column for each of `units`."""
        values = np.full((len(self.groups), len(self.units)), missing)
        values[self._places] = self.counted[column].fill_null(missing).to_numpy()
        return values

    def sums(self, column: str, missing: float) -> Floats2:
        return np.asarray(self.matrix(column, missing).sum(axis=1))

    def resampled_sums(self) -> Floats2:
        rng = np.random.default_rng(self.rules.seed)
        if self.members is None:
            return bootstrap.resampled_sums(self.matrix("z", self.missing_z), rng, bootstrap.DRAWS)
        sums, units = [], self.scores["unit"].rank("dense").to_numpy() - 1
        for _ in range(MEMBER_DRAWS):
            # All the models of a unit face the same member.
            pick = pl.Series(rng.random(units.max() + 1)[units])
            drawn = {
                own.name.partition(":")[0]: own.list.get((pick * own.list.len()).cast(pl.Int64)) for own in self.members
            }
            other = Ranking(
                self.scores.with_columns(v.fill_null(self.scores[n]).alias(n) for n, v in drawn.items()), self.rules
            )
            order = other.groups["group"].cast(pl.Enum(self.groups["group"])).to_physical().arg_sort()
            sums.append(
                bootstrap.resampled_sums(other.matrix("z", self.missing_z)[order], rng, bootstrap.DRAWS // MEMBER_DRAWS)
            )
        return np.hstack(sums)

    @functools.cached_property
    @bootstrap.reproducible
    def table(self) -> pl.DataFrame:
        total, predicted = self.sums("z", self.missing_z), bootstrap.means(self.matrix("z"))
        columns = {
            "rank": bootstrap.ranks(total[:, None])[:, 0],
            "group": self.groups["group"],
            "name": self.groups["name"],
        }
        columns |= {"units": predicted.count.astype(np.int64), "sum_z": total, "mean_z": predicted.mean}
        sure = dict.fromkeys(["rank_low", "rank_high", "tier"], pl.Series([None] * len(total), dtype=pl.Int64))
        if len(self.units) >= bootstrap.FEWEST_UNITS:
            sums = self.resampled_sums()
            sure = dict(zip(sure, map(pl.Series, [*bootstrap.rank_interval(sums), bootstrap.tiers(sums)]), strict=True))
        columns |= sure | {"kind": self.groups["kind"]}
        columns |= {f"sum_z_{name}": self.sums(f"z_{name}", self.rules.floor) for name in self.rules.formula.weights}
        for measure in self.measures:
            raw = bootstrap.means(self.matrix(measure.name))
            columns |= zip(
                (f"{measure.name}_{part}" for part in ("mean", "low", "high")), (raw.mean, *raw.interval), strict=True
            )
        return pl.DataFrame(columns).fill_nan(None)

    @functools.cached_property
    @bootstrap.reproducible
    def head_to_head(self) -> pl.DataFrame:
        """Each pair in both directions, on the units that both predicted. Differences are `group` less `other`."""
        names = self.groups["group"][:MAX_COMPARED_GROUPS]
        first, second = np.nonzero(~np.eye(len(names), dtype=bool))
        columns: dict[str, NDArray[Any]] = {}
        for name in ("z", *(measure.name for measure in self.measures)):
            values = self.matrix(name)[: len(names)]
            paired = bootstrap.differences(values)
            if name == "z":
                columns |= {
                    "units": paired.count.astype(np.int64),
                    "wins": bootstrap.paired_wins(values, paired, self.rules.seed),
                }
            parts = (f"{name}_{part}" for part in ("difference", "low", "high", "p"))
            columns |= zip(parts, (paired.mean, *paired.interval, paired.p_value), strict=True)
        cells = {name: values[first, second] for name, values in columns.items()}
        return pl.DataFrame({"group": names[first], "other": names[second]} | cells).fill_nan(None)


def rank(tables: Tables, **options: Unpack[RankingOptions]) -> Ranking:
    """Rank the groups in tables of scores: files, folders or data frames, from `assess` or the Prediction Center.

    `formula` is a preset (default `casp11`) or a weighted sum, `models` is `first` or `best`, and `servers` ranks only
    the servers, on all units. `floor` is the least Z-score (default -2, or the preset's). `units` and `groups` are
    tables that list them, and `classes` keeps only units of those classes. `method="density"` measures each model
    against the upper mode of its unit, and not against the mean.
    """
    return rank_by(tables, make_rules(options))


def rank_by(tables: Tables, rules: Rules, members: pl.DataFrame | None = None) -> Ranking:
    if members is not None and not members.width:
        raise InputError("no target is an ensemble, so there are no members to draw")
    ranking = Ranking(read_scores(tables, [*rules.formula.weights, *rules.quantities]), rules, members)
    if len(ranking.units) < bootstrap.FEWEST_UNITS:
        ranking.notices.append(f"Intervals of ranks, tiers and bootstraps need {bootstrap.FEWEST_UNITS} units or more.")
    if len(ranking.groups) <= 3:
        ranking.notices.append("With so few groups Z-scores say little: read the raw means and the paired differences.")
    if len(ranking.groups) > MAX_COMPARED_GROUPS:
        ranking.notices.append(f"Only the top {MAX_COMPARED_GROUPS} groups are compared head to head.")
    if idle := ranking.groups.join(ranking.counted, on="group", how="anti")["group"].to_list():
        ranking.notices.append(f"Groups without a model that counts: {listing(idle)}.")
    for notice in ranking.notices:
        logging.getLogger("foldgauge").warning("%s", notice)
    return ranking
