"""Rank groups by their summed Z-scores, as CASP does, and say how sure the ranking is."""

import functools
import html
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..io.tables import html_frame, readable_frame
from ..kernels.types import Floats2
from ..measures.catalogue import INTERFACE
from ..measures.measure import Measure
from ..stats import bootstrap
from .counting import ROW, EmptyMeasuresError, check_empty, ranked_measures, with_z_scores
from .formula import Formula
from .lists import with_groups
from .options import RankingOptions
from .pool import choose_units, listing, one_row_per_model
from .rules import Rules, make_rules, split_names
from .tables import Tables, read_scores
from .winners import winner_sentences

MEMBER_DRAWS = 100
MAX_CELLS = 50_000_000  # groups times units
MAX_COMPARED_GROUPS = 500


class Ranking:
    """The groups of a round in order, as `rank` and `assess` return them.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each group, best first, with its `rank`, `sum_z` and raw means, and their intervals.
    head_to_head : polars.DataFrame
        A row for each ordered pair of groups, on the units that both predicted, and in `wins_all` on all units.
    z_scores : polars.DataFrame
        A row for each model that competes, with its Z-scores, its raw scores, and whether it `is_counted`.
    scores, counted : polars.DataFrame
        All the rows that were read, and the models that count with their Z-scores.
    units, notices : list of str
        The ranked units, and what was left out or bears on the result.
    """

    def __init__(self, scores: pl.DataFrame, rules: Rules, members: pl.DataFrame | None = None) -> None:
        self.members = members
        """`members` has a list column `MEASURE:members` for the rows of `scores`, and lets intervals draw from it."""
        marked = [column.name for column in scores.select(pl.col(pl.Float64)) if column.is_nan().any()]
        scores, settings = scores.with_columns(pl.col(marked).fill_nan(None)), rules.settings
        self.scores = scores if rules.groups is None else with_groups(scores, rules.groups)
        self.scores = self.scores.with_columns(pl.col("name", "kind").drop_nulls().first().over("group"))
        self.notices: list[str] = []
        if rules.groups is not None and not self.scores["group"].is_in(rules.groups["group"].implode()).any():
            self.notices.append("None of the listed groups is in the scores.")
        for_all, _ = rules.for_scores(self.scores)
        ranked_measures(self.scores, for_all, marked)  # A faulty formula is refused before the units are chosen by it.
        pool, left_out = choose_units(
            self.scores.with_row_index(ROW),
            for_all.formula.measures,
            rules.units,
            split_names(settings.classes),
            settings.servers,
        )
        rules, presets = rules.for_scores(pool)
        self.rules, weighted = rules, rules.formula.measures
        self.notices += presets
        self.groups = pool.select("group", "name", "kind").unique("group").sort("group")
        self.measures = ranked_measures(pool, rules, marked)
        """The formula's measures, and then those that only get raw means."""
        pool, repeated = one_row_per_model(pool, weighted, settings.models == "first")
        candidates = pool.filter(number=1) if settings.models == "first" else pool
        self.notices += left_out + repeated + check_empty(candidates, rules.formula, self.measures, rules.entry)
        self._has_values = any(pool[name].count() for name in weighted)
        if self._has_values:
            candidates = candidates.filter(pl.any_horizontal(pl.col(weighted).is_not_null()))
        else:
            self.notices.append(f"No group has a rank, since every run of {', '.join(weighted)} failed.")
        if candidates.is_empty():
            raise InputError("no scored model has the number 1; rank with --models best")
        self.z_scores = with_z_scores(candidates, rules, self.measures)
        self.z_rows = self.z_scores.drop_in_place(ROW)
        """For each row of `z_scores`, its row in `scores`."""
        self.counted = self.z_scores.filter("is_counted").drop("is_counted")
        if empty := pool.join(self.counted, on="unit", how="anti")["unit"].unique().sort().to_list():
            self.notices.append(f"Not ranked, since none of their models counts: {listing(empty)}.")
        self.units: list[str] = self.counted["unit"].unique().sort().to_list()
        if len(self.groups) * len(self.units) > MAX_CELLS:
            raise InputError(
                f"{len(self.groups):,} groups times {len(self.units):,} units is over the limit of {MAX_CELLS:,}"
            )
        self.missing_z = rules.formula.floor * sum(rules.formula.weights.values())
        """What a unit adds to the sum of a group that did not predict it."""
        # Sorting is stable, so groups with equal sums stay in the order of their ids.
        self._place_rows()
        self.groups = self.groups[np.argsort(-self.sums("z", self.missing_z).round(9), kind="stable")]
        self._place_rows()

    def __repr__(self) -> str:
        return "\n".join([readable_frame(self.overview()), *winner_sentences(self), *self.notices])

    def _repr_html_(self) -> str:
        sentences = *winner_sentences(self), *self.notices
        return html_frame(self.overview()) + "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)

    def overview(self) -> pl.DataFrame:
        """The main columns of `table`, which end with `shown_means`."""
        shown = ["rank", "group", "name", "units", "sum_z", "mean_z", "missing", "rank_low", "rank_high", "tier"]
        return self.table.select(name for name in [*shown, *self.shown_means()] if self.table[name].count())

    def shown_means(self) -> list[str]:
        """The raw means' columns. Interface scores come first, since a wide table is cut off.

        A mean is followed by its missing units, if any group has some.
        """
        columns, order = [], {measure.name: at for at, measure in enumerate(INTERFACE)}
        for measure in sorted(self.measures, key=lambda measure: order.get(measure.name, len(order))):
            columns.append(f"{measure.name}_mean")
            if self.table[f"{measure.name}_missing"].sum():
                columns.append(f"{measure.name}_missing")
        return columns

    def _place_rows(self) -> None:
        kinds = {"group": pl.Enum(self.groups["group"]), "unit": pl.Enum(self.units)}
        self._places = tuple(self.counted[name].cast(kind).to_physical().to_numpy() for name, kind in kinds.items())

    def matrix(self, column: str, missing: float = math.nan) -> Floats2:
        """A column of `counted`, with a row for each group in ranked order and a column for each of `units`."""
        values = np.full((len(self.groups), len(self.units)), missing)
        values[self._places] = self.counted[column].fill_null(missing).to_numpy()
        return values

    def sums(self, column: str, missing: float) -> Floats2:
        """Each group's sum of a column, over the units in which it has any value."""
        values = self.matrix(column)
        is_used = ~np.isnan(values).all(axis=0)
        return np.asarray(np.where(np.isnan(values), np.where(is_used, missing, 0.0), values).sum(axis=1))

    @functools.cached_property
    @bootstrap.reproducible()
    def resampled_sums(self) -> Floats2:
        """Each group's sum in each resample of all the units, in which a missing model has the floor."""
        rng = np.random.default_rng(self.rules.settings.seed)
        if self.members is None:
            return bootstrap.resampled_sums(self.matrix("z", self.missing_z), rng, bootstrap.DRAWS)
        sums, units = [], self.scores["unit"].rank("dense").to_numpy() - 1
        for _ in range(MEMBER_DRAWS):
            # All the models of a unit face the same member.
            pick = pl.Series(rng.random(units.max() + 1)[units])
            drawn = {
                column.name.partition(":")[0]: column.list.get((pick * column.list.len()).cast(pl.Int64))
                for column in self.members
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
    @bootstrap.reproducible()
    def table(self) -> pl.DataFrame:
        total, predicted = self.sums("z", self.missing_z), bootstrap.means(self.matrix("z"))
        columns = {"rank": bootstrap.ranks(total[:, None])[:, 0], **self.groups["group", "name"].to_dict()}
        columns |= {"units": predicted.count.astype(np.int64), "sum_z": total, "mean_z": predicted.mean}
        intervals = dict.fromkeys(["rank_low", "rank_high", "tier"], pl.Series([None] * len(total), dtype=pl.Int64))
        if len(self.units) >= bootstrap.FEWEST_UNITS:
            sums = self.resampled_sums
            ends_and_tiers = map(pl.Series, [*bootstrap.rank_interval(sums), bootstrap.tiers(sums)])
            intervals = dict(zip(intervals, ends_and_tiers, strict=True))
        columns |= intervals | {"kind": self.groups["kind"]}
        columns |= {
            f"sum_z_{name}": self.sums(f"z_{name}", self.rules.formula.floor) for name in self.rules.formula.measures
        }
        with_missing: dict[str, NDArray[Any]] = {"missing": len(self.units) - predicted.count.astype(np.int64)}
        for measure in self.measures:
            name, values = measure.name, self.matrix(measure.name)
            raw, filled = bootstrap.means(values), bootstrap.means(_filled(values, measure))
            columns[f"{name}_mean"] = raw.mean
            columns[f"{name}_low"], columns[f"{name}_high"] = raw.interval(*measure.limits)
            with_missing[f"{name}_missing"] = (filled.count - raw.count).astype(np.int64)
            with_missing[f"{name}_filled"] = filled.mean
            with_missing[f"{name}_filled_low"], with_missing[f"{name}_filled_high"] = filled.interval(*measure.limits)
        table = pl.DataFrame(columns | with_missing).fill_nan(None)
        return table.with_columns(pl.when(self._has_values).then(pl.col("rank", *intervals)))

    @functools.cached_property
    @bootstrap.reproducible()
    def head_to_head(self) -> pl.DataFrame:
        """Each pair in both directions, on the units that both predicted. Differences are `group` less `other`.

        Only `wins_all` counts missing models, as the ranking and its tiers do.
        """
        names = self.groups["group"][:MAX_COMPARED_GROUPS]
        first, second = np.nonzero(~np.eye(len(names), dtype=bool))
        columns: dict[str, NDArray[Any]] = {}
        counts = {}
        for measure in (Measure(name="z", label="Z"), *self.measures):
            name, (lowest, highest) = measure.name, measure.limits
            values = self.matrix(name)[: len(names)]
            paired = bootstrap.differences(values)
            if name == "z":
                columns["units"] = paired.count.astype(np.int64)
                columns["wins"] = bootstrap.paired_wins(values, paired, self.rules.settings.seed)
            else:
                counts[f"{name}_units"] = paired.count.astype(np.int64)
            interval = paired.interval(lowest - highest, highest - lowest)
            parts = (f"{name}_{part}" for part in ("difference", "low", "high", "p"))
            columns |= zip(parts, (paired.mean, *interval, paired.p_value), strict=True)
        wins_all = np.full((len(names), len(names)), np.nan)
        if len(self.units) >= bootstrap.FEWEST_UNITS:
            wins_all[:] = [bootstrap.wins_of(self.resampled_sums[: len(names)], at) for at in range(len(names))]
        cells = {name: values[first, second] for name, values in (columns | counts | {"wins_all": wins_all}).items()}
        return pl.DataFrame({"group": names[first], "other": names[second]} | cells).fill_nan(None)


def _filled(values: Floats2, measure: Measure) -> Floats2:
    """Give a missing value its unit's worst, as in CASP16. A unit that has no value at all stays empty."""
    worst = np.fmin.reduce(values) if measure.higher_is_better else np.fmax.reduce(values)
    return np.where(np.isnan(values), worst, values)


def rank(tables: Tables, **options: Unpack[RankingOptions]) -> Ranking:
    """Rank groups by their summed Z-scores, as CASP does.

    Parameters
    ----------
    tables : path or data frame, or an iterable of them
        Scores from `assess` or the Prediction Center, or any table with `unit`, `group` and some measures.
    formula : str, optional
        A preset, a measure, or a weighted sum such as `"gdt_ha + 0.2*molprobity"`. By default single chains are ranked
        by `casp11`, complexes by `casp15_multimer`, and nucleic acids by `casp16_rna`.
    models : {"first", "best"}
        Whether each group's first model counts (the default), or its best.
    method : {"z", "density"}
        Whether a model is measured against its unit's mean (the default), or against the upper mode of the density.
    servers : bool
        Rank only the servers, among themselves and on all units.
    floor : float, optional
        The least Z-score, which a missing model gets too. By default it is -2, or the preset's.
    units, groups : path or data frame, optional
        The units to rank, which may be a list of names, and the groups' names and kinds.
    classes : str or list of str, optional
        Rank only the units of these classes.
    seed : int
        For the bootstraps.
    higher_is_better, lower_is_better : str or list of str, optional
        The direction of the formula's columns that are no measure known to foldgauge.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import foldgauge, polars as pl
    >>> scores = pl.DataFrame({"unit": "T1", "group": ["a", "b", "c"], "gdt_ts": [50, 70, 60]})
    >>> foldgauge.rank(scores, formula="gdt_ts").table.select("group", "sum_z").rows()
    [('b', 1.0), ('c', 0.0), ('a', -1.0)]
    """
    return rank_by(tables, make_rules(options))


def rank_by(tables: Tables, rules: Rules, members: pl.DataFrame | None = None) -> Ranking:
    if members is not None and not members.width:
        raise InputError("no target is an ensemble, so there are no members to draw")
    unknown = [Measure(name=name, label=name) for name in rules.formula.weights if name not in rules.quantities]
    scores, unread = read_scores(tables, [*rules.quantities.values(), *unknown], rules.formula.weights)
    log = logging.getLogger("foldgauge")
    for notice in unread:  # These are logged first, since they may explain why the formula is refused.
        log.warning("%s", notice)
    ranking = Ranking(scores, rules, members)
    if len(ranking.units) < bootstrap.FEWEST_UNITS:
        ranking.notices.append(f"Intervals of ranks, tiers and bootstraps need {bootstrap.FEWEST_UNITS} units or more.")
    if len(ranking.groups) <= 3:
        ranking.notices.append("With so few groups Z-scores say little: read the raw means and the paired differences.")
    if len(ranking.groups) > MAX_COMPARED_GROUPS:
        ranking.notices.append(f"Only the top {MAX_COMPARED_GROUPS} groups are compared head to head.")
    if idle := ranking.groups.join(ranking.counted, on="group", how="anti")["group"].to_list():
        ranking.notices.append(f"Groups without a {rules.entry} that counts: {listing(idle)}.")
    for notice in ranking.notices:
        log.warning("%s", notice)
    ranking.notices[:0] = unread
    return ranking


def rank_first_models(ranking: Ranking, names: list[str], averaged: Sequence[str]) -> Ranking | None:
    """Rank the first models anew, by the sum of those named measures that most of them have, if there are any."""
    if not names:
        return None
    formula = Formula("+".join(names), dict.fromkeys(names, 1.0), ranking.rules.formula.floor)
    rules = ranking.rules.with_settings(models="first", formula=formula.text)
    try:
        return Ranking(ranking.scores, replace(rules, formula=formula, averaged=averaged))
    except EmptyMeasuresError as error:
        return rank_first_models(ranking, [name for name in names if name not in error.measures], averaged)
    except InputError:
        return None
