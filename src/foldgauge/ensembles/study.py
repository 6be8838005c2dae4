"""How the SD of a score depends on the score, over a whole round (Li et al. 2016, Figures 3 to 5 and S4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ..measures.measure import Measure
from .spread import OUTLIER_SDS, beyond, is_outlier

BINS, LENGTH_BIN = 10, 50
MOST_MISSING_XRAY = 100  # A model of a crystal structure that lacks this many residues is left out as partial.
NORMALISING_SDS = 0.5
_WIDER = {("nmr", "gdt_ha"): 1.0}


@dataclass(frozen=True)
class Study:
    """The tables of `study`, each a Polars data frame.

    Attributes
    ----------
    ensembles
        Each unit's experiment and the columns of `ensemble_stats`.
    scores, failed
        The means and SDs of the models that pass the filters, and the models that could not be scored.
    sd_table
        The mean SD in each tenth of a measure's scale. `compare` takes it.
    regressions
        The means and SDs of GDT_HA and of lDDT against those of GDT_TS.
    lengths
        The SD of GDT_TS by score and by the target's length.
    """

    ensembles: pl.DataFrame
    scores: pl.DataFrame
    sd_table: pl.DataFrame
    regressions: pl.DataFrame
    lengths: pl.DataFrame
    failed: pl.DataFrame


def analyse(scores: pl.DataFrame, ensembles: pl.DataFrame, measures: Sequence[Measure]) -> Study:
    """`scores` has each measure's mean under its name, and its SD as `NAME_sd`. The first measure is the reference."""
    ensembles = ensembles.with_columns(outlier=is_outlier().over("experiment"))
    usual = ensembles.filter(~pl.col("outlier"))
    rows = scores.filter(status="ok").join(usual, on="unit", maintain_order="left")
    length, matched = pl.col("target_length"), pl.col("matched")
    rows = rows.filter(
        pl.when(experiment="nmr").then(2 * matched >= length).otherwise(length - matched < MOST_MISSING_XRAY)
    )
    tables = [_sd_table(rows, usual, measure) for measure in measures]
    lengths = _binned(rows.with_columns(length_low=length // LENGTH_BIN * LENGTH_BIN), measures[0], "length_low")
    regressions = [_regression(rows, measures[0], measure) for measure in measures[1:]]
    names = [name for measure in measures for name in (measure.name, f"{measure.name}_sd")]
    shown = rows.select("unit", "experiment", "group", "number", "model", "target_length", "matched", *names)
    failed = scores.filter(status="error")["unit", "model", "note"]
    return Study(ensembles, shown, pl.concat(tables), pl.concat(regressions), lengths, failed)


def bin_of(measure: Measure) -> tuple[pl.Expr, pl.Expr]:
    """The ends of the tenth of the measure's range in which each value lies."""
    top = measure.bounds[1] or 1
    place = (pl.col(measure.name) * BINS / top + 1e-9).floor().clip(0, BINS - 1)
    return (place * top / BINS).round(9), ((place + 1) * top / BINS).round(9)


def _binned(rows: pl.DataFrame, measure: Measure, *keys: str) -> pl.DataFrame:
    """Average the SDs in each tenth of the measure's range, without those that are outliers in their bin."""
    sd, keys, (low, high) = f"{measure.name}_sd", ("experiment", *keys, "bin_low"), bin_of(measure)
    rows = rows.drop_nulls(sd).with_columns(bin_low=low, bin_high=high)
    bins = rows.filter(~beyond(sd, OUTLIER_SDS).over(keys)).group_by(*keys, "bin_high")
    means = bins.agg(models=pl.len(), units=pl.n_unique("unit"), sd=pl.mean(sd), self_gdt_sd=pl.mean("self_gdt_sd"))
    return means.with_columns(pl.col("sd", "self_gdt_sd").round(9)).sort(keys)


def _sd_table(rows: pl.DataFrame, ensembles: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    """Bin the SDs of all ensembles, and beside them (`_normalised`) of those with about average flexibility."""
    typical = [
        group.filter(~is_outlier(_WIDER.get((group["experiment"][0], measure.name), NORMALISING_SDS)))
        for group in ensembles.partition_by("experiment")
    ]
    normalised = _binned(rows.join(pl.concat(typical), on="unit", how="semi"), measure).drop("bin_high", "units")
    table = _binned(rows, measure).join(
        normalised, on=["experiment", "bin_low"], how="left", suffix="_normalised", maintain_order="left"
    )
    return table.select(pl.lit(measure.name).alias("measure"), pl.all())


def _regression(rows: pl.DataFrame, reference: Measure, measure: Measure) -> pl.DataFrame:
    """Fit a line through the origin of one SD on the other, with the uncentred R² that belongs to such a line."""
    x, y = pl.col(f"{reference.name}_sd"), pl.col(f"{measure.name}_sd")
    scale = (reference.bounds[1] or 1) / (measure.bounds[1] or 1)
    fits = (
        rows.filter(x.is_not_null(), y.is_not_null())
        .group_by("experiment")
        .agg(
            models=pl.len(),
            correlation_of_means=pl.corr(reference.name, measure.name),
            sd_slope=(x * y).sum() / (x * x).sum(),
            sd_r_squared=(x * y).sum() ** 2 / ((x * x).sum() * (y * y).sum()),
            share_with_larger_sd=(y * scale > x).mean(),
        )
    )
    fits = fits.with_columns(pl.col(pl.Float64).round(9).fill_nan(None)).sort("experiment")
    return fits.select(pl.lit(measure.name).alias("measure"), pl.all())
