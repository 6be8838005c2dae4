"""The Z-scores of the models that count, and the refusal of a formula that the scores cannot support."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..errors import InputError
from ..measures.catalogue import BETWEEN_CHAINS
from ..measures.measure import Measure
from ..stats.density import mode_scores
from ..stats.zscores import z_scores
from .formula import DEFAULT_FLOOR, Formula
from .pool import count_empty, listing
from .rules import Rules

ROW = ":row"  # This column leads back to the table of scores, even if the models are numbered anew.


class EmptyMeasuresError(InputError):
    """The formula has `measures` that most of the models, or all, have no value for."""

    def __init__(self, message: str, measures: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.measures = measures


def refusal(formula: Formula, empty: list[str], cause: str, others: list[str]) -> EmptyMeasuresError:
    """Make an error that suggests the formula without the empty measures, or else lists the other measures."""
    remedy = f"choose a --formula from {', '.join(others) or 'a table that has measures'}"
    if rest := formula.without(empty):
        remedy = f'to rank by the rest, use --formula "{rest}"'
        if formula.floor != DEFAULT_FLOOR:
            remedy += f" --floor {formula.floor:g}"
    return EmptyMeasuresError(f"the formula {formula.text!r} needs {', '.join(empty)}, {cause}; {remedy}", empty)


def ranked_measures(pool: pl.DataFrame, rules: Rules, marked: list[str]) -> list[Measure]:
    """Return the formula's measures, then those that only get raw means. The `marked` ones may be wholly empty."""
    known, weighted = rules.quantities, rules.formula.measures
    columns = pool.select(pl.col(pl.Float64).exclude("matched"))
    usable = [column.name for column in columns if column.count() or column.name in marked]
    if absent := [name for name in weighted if name not in usable]:
        raise refusal(rules.formula, absent, "for which the ranked units have no values", usable)
    if unknown := ",".join(name for name in weighted if name not in known):
        raise InputError(
            f"foldgauge does not know whether higher or lower is better for {unknown}; say which with "
            f"--lower-is-better {unknown} or --higher-is-better {unknown} "
            "(lower_is_better= or higher_is_better= in Python)"
        )
    return [known[name] for name in dict.fromkeys([*weighted, *rules.averaged]) if name in usable]


def unit_weights(pool: pl.DataFrame, formula: Formula) -> pl.DataFrame:
    """Return each measure's weight for each row of `pool`. The weights have the same sum in every unit.

    A unit without interfaces, such as a single chain, is ranked by the formula's other measures alone. In the
    Prediction Center's tables an empty column gets the floor instead, as it does in the published rankings.
    """
    weights = {}
    for name in formula.measures:
        weight = pl.repeat(formula.weights.get(name, 0.0), pl.len())
        for units, others in formula.exceptions:
            weight = pl.when(pl.col("unit").is_in(units)).then(others.get(name, 0.0)).otherwise(weight)
        if name in (measure.name for measure in BETWEEN_CHAINS):
            applies = (pl.col(name).is_not_null() | pl.col("published")).any().over("unit")
            weight = pl.when(applies).then(weight).otherwise(0.0)
        weights[name] = weight
    scale = sum(formula.weights.values()) / pl.sum_horizontal(pl.all())
    return pool.select(**weights).select((pl.all() * scale).fill_nan(0))


def check_empty(pool: pl.DataFrame, formula: Formula, measures: list[Measure], entry: str) -> list[str]:
    """Refuse a measure that most models lack, since it would reward merely having it. Other gaps get notices."""
    weights = unit_weights(pool, formula)
    pools = {weight.name: pool.filter(weight > 0) for weight in weights}
    counts = {name: count_empty(rows, name) for name, rows in pools.items()}
    facts = {name: f"{name} is empty for {empty} of {of} {entry}s" for name, (empty, of) in counts.items() if empty}
    if mostly := [name for name, (empty, of) in counts.items() if 2 * empty > of]:
        cause = f"but {' and '.join(facts[name] for name in mostly)}, which would all get the floor"
        raise refusal(formula, mostly, cause, [measure.name for measure in measures if measure.name not in mostly])
    notices = [f"Empty values get the floor: {'; '.join(facts.values())}."] if facts else []
    for name, rows in pools.items():
        if units := _units(rows.filter(pl.col(name).is_null().all().over("unit"))):
            notices.append(f"No {entry} has {name} in {units}, so there it favours no group.")
    if not formula.exceptions and (unused := [weight.name for weight in weights if (weight == 0).any()]):
        units = _units(pool.filter(weights.select(pl.any_horizontal(pl.all() == 0)).to_series()))
        notices.append(
            f"In {units} there is no {' or '.join(unused)}, so the formula's other measures take the weight."
        )
    return notices


def _units(rows: pl.DataFrame) -> str:
    return listing(rows["unit"].unique().sort().to_list())


def with_z_scores(pool: pl.DataFrame, rules: Rules, measures: list[Measure]) -> pl.DataFrame:
    """Give every model its Z-scores, and mark each group's best model for each unit as `is_counted`.

    A measure has no Z-scores in a unit where it has no weight.
    """
    names, floor = rules.formula.measures, rules.formula.floor
    standardise = z_scores if rules.settings.method == "z" else mode_scores
    pool = pool.sort("unit", "group", "number")
    weights = unit_weights(pool, rules.formula)
    units = pool["unit"].rle_id().to_numpy().astype(np.int64)
    signed = {m.name: pool[m.name].to_numpy() * (1 if m.higher_is_better else -1) for m in measures}
    pool = pool.with_columns(
        pl.Series(f"z_{name}", standardise(signed[name], units), nan_to_null=True) for name in names
    )

    def combined(least: float) -> pl.Expr:
        return sum((pl.col(f"z_{name}").fill_null(least).clip(least) * weights[name] for name in names), pl.lit(0))

    z_columns = (pl.when(weights[name] > 0).then(pl.col(f"z_{name}").fill_null(floor).clip(floor)) for name in names)
    floored = combined(floor).alias("z"), *z_columns
    pool = pool.select("unit", "group", "number", "model", ROW, *floored, *signed, unfloored=combined(-1e6))
    pool = pool.sort("z", "unfloored", "number", descending=[True, True, False])
    pool = pool.with_columns(is_counted=pl.struct("unit", "group").is_first_distinct())
    return pool.drop("unfloored").sort("unit", "group", "number")
