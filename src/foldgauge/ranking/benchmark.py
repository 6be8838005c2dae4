"""From the scores of a benchmark's samples to all of its tables and sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..measures.measure import Measure
from ..text import counted
from .confidences import confidence_table
from .outcomes import Grid, interface_grid, ligand_grid, open_ended, unit_grid
from .pool import listing
from .samples import measures_in
from .seeds import seed_curves
from .summary import summarise_grid
from .verdicts import verdict

# Sentences and figures use the first measure of each line that the table has.
_HEADLINES = (("dockq",), ("ligand_rmsd",), ("lddt", "tm_score", "gdt_ts"))


@dataclass(frozen=True)
class Findings:
    """All that follows from a benchmark's samples. `verdicts` has each category's sentences on the `headlines`."""

    grid: Grid
    measures: dict[str, Measure]
    headlines: list[Measure]
    summary: pl.DataFrame
    head_to_head: pl.DataFrame
    seeds: pl.DataFrame
    confidence: pl.DataFrame
    failures: pl.DataFrame
    verdicts: dict[str, list[str]]
    notices: list[str]


def summarise(
    samples: pl.DataFrame,
    interfaces: pl.DataFrame | None,
    ligands: pl.DataFrame | None,
    extra: Sequence[Measure],
    counts_failures: bool,
    seed: int,
) -> Findings:
    """Summarise samples in which every predictor has a row for every unit. `extra` are a user's own measures."""
    units = unit_grid(samples, measures_in(samples.columns, extra), counts_failures)
    grids = [units]
    if interfaces is not None and len(interfaces):
        # A model whose chains are apart has no fnonnat, and that is no failure.
        grids.append(interface_grid(units, interfaces, measures_in(interfaces.drop("fnonnat", strict=False).columns)))
    if ligands is not None and len(ligands := ligands.filter("counts")):
        grids.append(ligand_grid(units, ligands, measures_in(ligands.columns)))
    summary, head_to_head = map(pl.concat, zip(*(summarise_grid(grid, seed) for grid in grids), strict=True))
    verdicts = {
        category: [text for measure in _headlines(grid) if (text := verdict(summary, head_to_head, category, measure))]
        for grid in grids
        for category in grid.categories
    }
    failures = pl.concat([units.failures(), *(grid.failures().filter(status="ok") for grid in grids[1:])])
    return Findings(
        units,
        {measure.name: measure for grid in grids for measure in grid.measures},
        _headlines(units),
        summary,
        head_to_head,
        pl.concat(seed_curves(grid, _headlines(grid)) for grid in grids),
        confidence_table(units, _headlines(units)),
        failures,
        verdicts,
        [*_failure_notices(units, failures), *_sample_notices(units), *_unit_notices(units)],
    )


def _headlines(grid: Grid) -> list[Measure]:
    named = {measure.name: measure for measure in grid.measures}
    present = ([named[name] for name in line if name in named] for line in _HEADLINES)
    return [measures[0] for measures in present if measures] or grid.measures[:1]


def _failure_notices(grid: Grid, failures: pl.DataFrame) -> Iterator[str]:
    kinds = {"missing": "has no prediction of {}", "error": "has failed samples in {}", "ok": "lacks some values in {}"}
    for predictor in grid.predictors:
        units = {status: failures.filter(predictor=predictor, status=status)["unit"].unique() for status in kinds}
        if parts := [
            kinds[status].format(f"{counted(len(names), 'unit')} ({listing(sorted(names))})")
            for status, names in units.items()
            if len(names)
        ]:
            yield f"{predictor} {', and '.join(parts)}."
    if len(failures) and not grid.counts_failures:
        yield "Failures are left out, which flatters a predictor that fails on hard units."
    elif len(failures):
        stand_ins = [
            f"{measure.label} {grid.worst[measure.name]:.{measure.decimals}f}"
            for measure in grid.measures
            if open_ended(measure) and grid.failed[measure.name].any() and not np.isnan(grid.worst[measure.name])
        ]
        rest = f", or else as the worst value of any sample ({', '.join(stand_ins)})" if stand_ins else ""
        yield f"A failure counts as the worst value of a measure's range{rest}."


def _sample_notices(grid: Grid) -> Iterator[str]:
    score = pl.col("ranking_score")
    cells = grid.rows.filter(pl.col("status") != "missing").group_by("predictor", "position", maintain_order=True)
    counts = cells.agg(samples=pl.len(), scores=score.count(), tied=(score == score.max()).sum() > 1)
    counts = counts.group_by("predictor", maintain_order=True).agg(
        pl.col("samples").median(),
        unranked=((pl.col("samples") > 1) & (pl.col("scores") == 0)).sum(),
        partly=((pl.col("scores") > 0) & (pl.col("scores") < pl.col("samples"))).sum(),
        tied=pl.col("tied").sum(),
    )
    for column, opening in (
        ("unranked", "Where a unit's samples have no ranking_score, the first is taken as top-ranked"),
        (
            "partly",
            "Where only some samples have a ranking_score, the others go last or by their rank",
        ),
        ("tied", "Where several samples share the highest ranking_score, the first is taken as top-ranked"),
    ):
        if named := [
            f"{counted(number, 'unit')} of {name}" for name, number in counts["predictor", column].rows() if number
        ]:
            yield f"{opening}: {listing(named)}."
    if counts["samples"].n_unique() > 1:
        named = [f"{name} {number:g}" for name, number in counts["predictor", "samples"].rows()]
        yield f"The median number of samples of a unit differs ({listing(named)}), and more samples favour a predictor."


def _unit_notices(grid: Grid) -> Iterator[str]:
    units = grid.rows.group_by("unit", maintain_order=True).agg(
        pl.col("cluster").first(),
        is_empty=pl.col("status").eq("ok").any()
        & (pl.sum_horizontal(pl.col(m.name).count() for m in grid.measures) == 0),
    )
    if empty := units.filter("is_empty")["unit"].to_list():
        yield f"Units without any value are left out, unless their status is error: {listing(empty)}."
    if units["cluster"].count():
        clusters = counted(len(grid.categories["all"].cluster_starts), "cluster")
        yield f"Units are averaged within {clusters} first. Intervals and tests are over the clusters."
        if alone := units.filter(pl.col("cluster").is_null())["unit"].to_list():
            yield f"These units have no cluster, so each is a cluster by itself: {listing(alone)}."
