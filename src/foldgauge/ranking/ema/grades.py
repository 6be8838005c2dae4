"""Grade each method's estimates, target by target, by the rules of CASP16."""

import polars as pl

from ...errors import InputError
from ...measures.measure import Measure
from ..confidences import FEWEST_MODELS
from ..pool import listing
from .truth import Truth

GRADES = ("pearson", "spearman", "loss", "auroc")
GOOD_QUANTILE = 0.75  # AUROC tells the models from this quantile of the true scores upwards from the rest.
_CONSTANT, _ALL_GOOD = "all its estimates are equal", "all the models are in the top quarter"
_TOO_FEW = "it has estimates for too few models"


def grade_measures(measure: Measure) -> list[Measure]:
    """Declare the four grades, so that a ranking knows their ranges and directions."""
    low, high = measure.bounds
    span = None if low is None or high is None else high - low
    return [
        Measure(
            name="pearson",
            label="Pearson",
            meaning="The linear correlation of a method's estimates with the true scores of a target's models.",
            bounds=(-1, 1),
            decimals=3,
        ),
        Measure(
            name="spearman",
            label="Spearman",
            meaning="The correlation of the order of a method's estimates with the true order of a target's models.",
            bounds=(-1, 1),
            decimals=3,
        ),
        Measure(
            name="loss",
            label="Loss",
            meaning="How far the model that a method picks falls short of the target's best model.",
            bounds=(0, span),
            higher_is_better=False,
            decimals=measure.decimals,
        ),
        Measure(
            name="auroc",
            label="AUROC",
            meaning="How well a method tells the best quarter of the models from the rest, where 0.5 is chance.",
            bounds=(0, 1),
            decimals=3,
        ),
    ]


def grade(
    truth: Truth, estimates: pl.DataFrame, min_coverage: float, min_best: float, notices: list[str]
) -> pl.DataFrame:
    """Return a row for each unit and each method that has estimates for it, with the grades or a `note` of why not."""
    models = truth.models.select("unit", pl.col("true") * (1 if truth.measure.higher_is_better else -1))
    units = _units(models, truth.measure, min_best)
    pairs = estimates.with_columns(models[estimates["row"]])
    if unscored := pairs.filter(pl.col("true").is_null())["row"].n_unique():
        notices.append(f"Estimates of {unscored} models are left out, since their true {truth.measure.name} is empty.")
    if absent := units.join(pairs, on="unit", how="anti", maintain_order="left")["unit"].to_list():
        notices.append(f"No method has estimates for {listing(absent)}.")
    table = units.join(_grades(pairs.drop_nulls("true")), on="unit", maintain_order="left_right")
    # The small margin keeps 4 of 5 models at 80%, whatever the rounding.
    too_few = pl.col("estimated") < (min_coverage * pl.col("models") - 1e-9).clip(FEWEST_MODELS)
    reason = pl.col("unit_note").fill_null(pl.when(too_few).then(pl.lit(_TOO_FEW)))
    undefined = pl.when("is_constant").then(pl.lit(_CONSTANT)).when(pl.col("auroc").is_null()).then(pl.lit(_ALL_GOOD))
    table = table.select(
        "unit", "group", "models", "estimated", pl.when(reason.is_null()).then(pl.col(GRADES)), "unit_note",
        note=reason.fill_null(undefined),
    )  # fmt: skip
    gaps = _gaps(table, min_coverage)
    if not table["loss"].count():
        raise InputError(" ".join(["no estimates can be judged.", *gaps]).removesuffix("."))
    notices += gaps + _reversed(table)
    return table.drop("unit_note")


def _units(models: pl.DataFrame, measure: Measure, min_best: float) -> pl.DataFrame:
    """Count each unit's scored models, and say in `unit_note` why a unit is not judged."""
    true, (low, high) = pl.col("true"), measure.bounds
    note = (
        pl.when(true.count() < FEWEST_MODELS)
        .then(pl.lit(f"fewer than {FEWEST_MODELS} models have a true score"))
        .when(true.min() == true.max())
        .then(pl.lit("all true scores are equal"))
    )
    if measure.higher_is_better and low is not None and high is not None:
        least = round(low + min_best * (high - low), 9)
        note = note.when(true.max() < least).then(pl.lit(f"no model reaches {least:g} (see --min-best)"))
    return models.group_by("unit", maintain_order=True).agg(models=true.count().cast(pl.Int64), unit_note=note)


def _grades(pairs: pl.DataFrame) -> pl.DataFrame:
    """Models without an estimate play no part in a method's grades."""
    true, estimate = pl.col("true"), pl.col("estimate")
    is_good = true >= true.quantile(GOOD_QUANTILE, "linear")
    good, ranks = is_good.sum().cast(pl.Float64), estimate.rank("average")
    varies = (estimate.min() < estimate.max()) & (true.min() < true.max())
    grades = pairs.group_by("unit", "group", maintain_order=True).agg(
        estimated=pl.len().cast(pl.Int64),
        is_constant=estimate.min() == estimate.max(),
        pearson=pl.when(varies).then(pl.corr(estimate, true).clip(-1, 1)),
        spearman=pl.when(varies).then(pl.corr(ranks, true.rank("average")).clip(-1, 1)),
        loss=(true.max() - true).filter(estimate == estimate.max()).mean(),
        auroc=(ranks.filter(is_good).sum() - good * (good + 1) / 2)
        / (good * (pl.len() - good)),  # Mann and Whitney's U
    )
    return grades.fill_nan(None)


def _gaps(table: pl.DataFrame, min_coverage: float) -> list[str]:
    """Say which units are not judged, and which methods lack grades."""
    left_out = table.drop_nulls("unit_note").group_by("unit_note", maintain_order=True)
    said = [
        f"Not judged, since {note}: {listing(units)}."
        for note, units in left_out.agg(pl.col("unit").unique(maintain_order=True)).rows()
    ]
    causes = {
        _TOO_FEW: f"No grades, since under {min_coverage:.0%} of the models have an estimate (see --min-coverage)",
        _CONSTANT: "No correlations, since all estimates are equal",
        _ALL_GOOD: "No AUROC, since all models tie for the top quarter",
    }
    for note, cause in causes.items():
        methods = table.filter(note=note).group_by("group", maintain_order=True).agg("unit")
        names = [
            f"{group} in {units[0] if len(units) == 1 else f'{len(units)} targets'}" for group, units in methods.rows()
        ]
        if names:
            said.append(f"{cause}: {listing(names)}.")
    if len(partial := table.drop_nulls("loss").filter(pl.col("estimated") < pl.col("models"))):
        group, unit, estimated, models = partial["group", "unit", "estimated", "models"].row(0)
        said.append(
            f"{len(partial)} results leave out models that have no estimate, "
            f"as that of {group} in {unit}, which is on {estimated} of {models}."
        )
    return said


def _reversed(table: pl.DataFrame) -> list[str]:
    means = table.group_by("group", maintain_order=True).agg(pl.mean("spearman"))
    if groups := means.filter(pl.col("spearman") < 0)["group"].to_list():
        return [
            f"On average, better models have worse estimates by {listing(groups)}. "
            "A method that estimates an error or an energy must be named in --lower-is-better."
        ]
    return []
