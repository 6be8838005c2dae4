"""A round unit by unit: its median and best model (Modi et al. 2016, Tables I and II), and its best template."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..errors import InputError
from ..io.sheets import read_sheet
from ..measures.catalogue import INTERFACE
from ..measures.measure import Measure
from ..stats.density import density
from .pool import listing, one_row_per_model

if TYPE_CHECKING:
    from .ranking import Ranking

SUMMARY_FILE = "unit_summary.tsv"
TEMPLATE_ADVICE = "put some in ROUND/templates/TARGET/ and assess it again"
_MAX_DENSITIES = 2000  # units
_ONLY_SERVERS = pl.col("kind").eq_missing("server").all()


def best_scores(scores: pl.DataFrame, measures: Iterable[Measure]) -> pl.DataFrame:
    """Return each unit's best value of each measure, and whether only servers predicted the unit."""
    best = [pl.max(m.name) if m.higher_is_better else pl.min(m.name) for m in measures]
    return scores.group_by("unit", maintain_order=True).agg(*best, only_servers=_ONLY_SERVERS)


def main_measure(ranking: "Ranking") -> Measure:
    """Return GDT_TS if the scores have it, and else the formula's first measure."""
    return next((measure for measure in ranking.measures if measure.name == "gdt_ts"), ranking.measures[0])


def interface_measure(ranking: "Ranking") -> Measure | None:
    """Return DockQ if the scores have it, and else the first other interface score that they have."""
    scores = ranking.scores
    return next(
        (ranking.rules.quantities[m.name] for m in INTERFACE if m.name in scores and scores[m.name].count()), None
    )


def summarise_units(ranking: "Ranking", templates: pl.DataFrame | None = None) -> pl.DataFrame:
    """Summarise each unit. `templates` has `unit` and the columns of `align`, and the highest GDT_TS is the best."""
    measure, interface = main_measure(ranking), interface_measure(ranking)
    summary = _medians_and_modes(ranking, measure)
    if templates is not None and measure.name == "gdt_ts":
        summary = _with_gains(summary, templates)
    parts = []
    if interface is not None and interface.name != measure.name:
        parts.append(_interfaces(ranking.scores, interface.name))
    if "gdt_ha" in ranking.scores and ranking.scores["gdt_ha"].count():
        parts.append(_high_accuracy(ranking.scores).drop(set(summary.columns) - {"unit"}, strict=False))
    for part in parts:
        summary = summary.join(part, on="unit", how="left", maintain_order="left")
    return summary


def _interfaces(scores: pl.DataFrame, name: str) -> pl.DataFrame:
    value = pl.col(name)
    return (
        scores.drop_nulls(name)
        .group_by("unit")
        .agg(
            value.median().name.prefix("median_"),
            value.max().name.prefix("best_"),
            best_interface_group=pl.col("group").get(value.arg_max()),
        )
    )


def _high_accuracy(scores: pl.DataFrame) -> pl.DataFrame:
    """Return the median GDT_HA of each unit's first models, and its best model, as in Modi's Tables I and II."""
    value = pl.col("gdt_ha")
    try:
        first = one_row_per_model(scores, ["gdt_ha"], first=True)[0].filter(number=1)
    except InputError:  # The models have no numbers that tell which is a group's first.
        first = scores.clear()
    medians = first.group_by("unit").agg(median_first_gdt_ha=value.median())
    pool = pl.when(_ONLY_SERVERS).then(pl.lit("servers")).otherwise(pl.lit("all"))
    best = scores.group_by("unit").agg(
        pl.col("pool").drop_nulls().first().fill_null(pool),
        value.max().name.prefix("best_"),
        pl.col("group", "number", "model").get(value.arg_max()).name.prefix("best_gdt_ha_"),
    )
    joined = best.join(medians, on="unit", how="left")
    return joined.select("unit", "pool", "median_first_gdt_ha", "^best_.*$")


def _medians_and_modes(ranking: "Ranking", measure: Measure) -> pl.DataFrame:
    value, known = pl.col(measure.name), ranking.scores.drop_nulls(measure.name)
    top = value.arg_max() if measure.higher_is_better else value.arg_min()
    summary = known.group_by("unit", maintain_order=True).agg(
        pl.col("class").drop_nulls().first(),
        pl.len().alias("models"),
        value.median().alias(f"median_{measure.name}"),
        value.get(top).alias(f"best_{measure.name}"),
        pl.col("group").get(top).alias("best_group"),
        pl.col("model").get(top).alias("best_model"),
        values=value,
    )
    modes = [density(values).modes for values in summary["values"].head(_MAX_DENSITIES)]
    unknown = [(None, None)] * (len(summary) - len(modes))
    found = [*((peaks[0] if len(peaks) > 1 else None, peaks[-1]) for peaks in modes), *unknown]
    return summary.drop("values").hstack(pl.DataFrame(found, {"lower_mode": float, "upper_mode": float}, orient="row"))


def _with_gains(summary: pl.DataFrame, templates: pl.DataFrame) -> pl.DataFrame:
    best = templates.drop_nulls("gdt_ts").sort("gdt_ts", descending=True, maintain_order=True)
    best = best.unique("unit", keep="first")
    best = best.select("unit", template="model", template_identity="identity", template_gdt_ts="gdt_ts")
    summary = summary.join(best, on="unit", how="left", maintain_order="left")
    return summary.with_columns(gain=pl.col("best_gdt_ts") - pl.col("template_gdt_ts"))


def read_gains(folders: Iterable[str | os.PathLike[str]]) -> tuple[pl.DataFrame, list[str]]:
    """Read the units that have a template from the output folders of `assess`, and name the rounds that have none.

    A round is named by its folder.
    """
    paths, parts, bare = [Path(folder) for folder in folders], [], []
    if not paths:
        raise InputError("give one or more output folders of `assess`")
    names = [path.resolve().name for path in paths]
    for path, name in zip(paths, names if len(set(names)) == len(names) else map(str, paths), strict=True):
        if not (path / SUMMARY_FILE).is_file():
            raise InputError(f"{path} has no {SUMMARY_FILE}, so it is no finished output folder of `assess`")
        sheet = read_sheet(path / SUMMARY_FILE, ["unit"])
        numbers = map(sheet.numbers, ("template_identity", "template_gdt_ts", "best_gdt_ts", "gain"))
        if "template" in sheet:  # A row of totals has a gain too, but no template.
            sheet.refuse(sheet.text("template").is_null() & sheet.numbers("gain").is_not_null(), "template", "is empty")
        gains = pl.DataFrame([sheet.required("unit"), *numbers]).drop_nulls("gain")
        if gains.is_empty():
            bare.append(name)
        else:
            parts.append(gains.select(pl.lit(name).alias("round"), pl.all()))
    if not parts:
        raise InputError(f"{listing(list(map(str, paths)))}: no unit has a template; {TEMPLATE_ADVICE}")
    return pl.concat(parts), bare
