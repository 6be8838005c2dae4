"""Score a benchmark's samples as a round, and make the tables that it summarises."""

import functools
from pathlib import Path
from typing import Any

import polars as pl

from ...measures.catalogue import Measures, are_built_in, resolve
from ...parallel.store import Store
from ...parallel.workers import workers
from ...report.views import Mapped
from ...scoring.models import as_text
from .landscapes import unit_landscapes
from .layout import Entry, Round, Unit
from .run import Progress, Scorer, Shard, round_units
from .specs import UnitSpecs
from .tasks import INTERFACE, LIGAND, ligand_value_columns

_DEFAULT = "lddt,tm_score,rmsd_ca"
# These are added where the set of that name applies.
_FURTHER = {
    "interface": "dockq,dockq_wave,irmsd,lrmsd",
    "nucleic": "inf_all",
    "ligand": "ligand,lddt_pli_classic,pocket_rmsd",
}
_STRAY = "it lies beside predictions that fit its target better"
_COPY = "it is a copy of another of the predictor's samples"
FOR_THE_PAGE = ("row", "command")
PICTURED_UNITS, PICTURED_SAMPLES = 100, 1000
_WHOSE = ("unit", "predictor")
_WHICH = ("seed", "sample", "rank", "ranking_score", "model")


def score_samples(
    round_: Round,
    store: Path,
    measures: Measures | None,
    threads: int | None,
    cluster: str | None,
    shard: Shard,
    progress: Progress | None,
) -> Scorer:
    """Score what the store lacks, by default with the measures that benchmarks of predictors report."""
    specs = UnitSpecs(round_, threads)
    if measures is None:
        measures = [_DEFAULT, *(names for name, names in _FURTHER.items() if name in specs.applicable_sets)]
    chosen = resolve(measures, applicable=specs.applicable_sets)
    chosen = resolve([*chosen, *(["pose_rmsd"] if round_.has_pose() else [])])
    units, ranks = _pictured(round_)

    def is_pictured(entry: Entry, unit: Unit) -> bool:
        return as_text(unit.name) in units and (entry.said("rank") or entry.number or 1) <= ranks

    scorer = Scorer(specs, Store(store, "samples"), chosen, with_details=True, is_pictured=is_pictured)
    with workers(threads, cluster, portable=are_built_in(chosen)) as pool:
        scorer.run(pool, shard, progress)
    return scorer


def _pictured(round_: Round) -> tuple[set[str], int]:
    """The units whose samples get pictures, and how many of each predictor's do. These add little time."""
    units = {as_text(unit.name) for unit in round_.units[:PICTURED_UNITS]}
    predictors = len({origin.group for origin in round_.origins})
    return units, max(1, PICTURED_SAMPLES // max(1, len(units) * predictors))


def _without_strays(scores: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    """Leave out, and name, what merely lies near a target's predictions, and their copies in a second place."""
    is_stray = pl.col("doubt") > pl.col("doubt").min().over("unit", "group")
    is_first = pl.struct("unit", "group", "key", "index", "seed", "sample").is_first_distinct()
    is_copy = ~is_first & pl.col("job").is_not_null() & pl.col("key").is_not_null()
    for test, reason in ((is_stray, _STRAY), (is_copy, _COPY)):
        scorer.round.unassigned |= dict.fromkeys(scores.filter(test)["model"], reason)
        scores = scores.filter(~test)
    return scores


def sample_rows(scorer: Scorer) -> pl.DataFrame:
    """A row for each sample, the most confident first, with all that the store has of it.

    A predictor that has nothing for a unit gets a row with the status `missing`. A unit whose target cannot be read
    is no predictor's failure, and is left out.
    """
    round_, specs = scorer.round, scorer.specs
    round_.unassigned |= {f"unit {unit.name}": cause for unit, cause in specs.failed.items()}
    categories = {as_text(unit.name): specs.category(unit) for unit in round_.units if unit not in specs.failed}
    units = round_units(round_).filter(pl.col("unit").is_in(list(categories)))
    units = units.select("unit", "class", category=pl.col("unit").replace_strict(categories, return_dtype=pl.String))
    scores = _without_strays(scorer.table(), scorer)
    scorer.report(scores, is_missing_counted=True)
    scores = scores.drop("class").rename({"group": "predictor"})
    scores = scores.with_columns(rank=pl.col("number").rank("ordinal").over(_WHOSE).cast(pl.Int64))
    pairs = units.join(scorer.groups().alias("predictor").to_frame(), how="cross", maintain_order="left_right")
    rows = pairs.with_row_index("place").join(scores, on=_WHOSE, how="left").sort("place", "rank")
    rows = rows.with_columns(
        pl.col("status").fill_null("missing"),
        note=pl.when(pl.col("status").is_null()).then(pl.lit("no prediction was found")).otherwise("note"),
    )
    return rows.with_row_index("row").with_columns(scorer.explain_commands(rows))


def sample_tables(scorer: Scorer, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The tables of the samples, of their interfaces and of their ligands. The first ends with `FOR_THE_PAGE`."""
    measures = [measure.name for measure in scorer.measures]
    values = "target_length", "matched", *measures, "plddt", "ptm", "iptm", "chains"
    samples = rows.select(*_WHOSE, "category", "class", *_WHICH, "status", "note", *values, *FOR_THE_PAGE)
    ligands = _unpacked(rows, "ligands", LIGAND, lists := ligand_value_columns(scorer.measures))
    ligands = ligands.with_columns(counts=pl.any_horizontal(False, pl.col(list(lists)).is_not_null()))
    return samples, _unpacked(rows, "interfaces", INTERFACE, {}), ligands


def sample_landscapes(scorer: Scorer, rows: pl.DataFrame, threads: int | None) -> dict[str, Mapped]:
    """Map the most confident samples of the first units."""
    units, ranks = _pictured(scorer.round)
    rows = rows.filter(pl.col("unit").is_in(list(units)), pl.col("rank") <= ranks).drop_nulls("matched")
    # The page has no section on ligands, so none of their scores asks for one.
    rows = rows.drop(measure.name for measure in scorer.measures if "ligand" in measure.types)
    names = {file for name in rows["model"] for file in (name, name.rpartition("#")[0])}

    @functools.cache
    def entries() -> list[Entry]:
        """A predictor's folder holds all units, so it is searched only once."""
        return [entry for entry in scorer.round.entries() if as_text(entry.source.name) in names]

    with workers(threads) as pool:
        return unit_landscapes(scorer, rows, lambda unit: [e for e in entries() if unit in e.units], pool, None)


def _unpacked(rows: pl.DataFrame, name: str, keys: dict[str, Any], lists: dict[str, str]) -> pl.DataFrame:
    """A row for each item of a column of JSON lists. `lists` names further columns that have a value for each item."""
    items = pl.col(name).str.json_decode(pl.List(pl.Struct(keys)))
    listed = rows.select(*_WHOSE, *_WHICH, items, **lists).filter(pl.col(name).list.len() > 0)
    return listed.explode(name, *lists).unnest(name)
