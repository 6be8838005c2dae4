"""Each unit's landscape, computed as a task and stored like scores."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterator

import numpy as np
import polars as pl

from ...errors import InputError
from ...io.reading import parse
from ...io.sources import Source
from ...measures.gdt import GDT_TS
from ...measures.lddt import LDDT
from ...measures.ligands import LIGAND, OF_LIGANDS
from ...measures.rmsd import RMSD_ML
from ...options import Options
from ...pairing.comparison import pair
from ...parallel.store import JSON_RECORD, Store, digest
from ...parallel.workers import Workers
from ...ranking.landscape import Landscape, make_landscape, mode_column, sketch
from ...ranking.pockets import Pockets
from ...scoring.models import as_text
from .layout import Unit
from .run import Progress, Scorer, result_key, score_key
from .tasks import Record, TargetSpec

REVISION = 2
_MEASURES = (GDT_TS, LDDT, RMSD_ML)  # which a landscape is made from
MAX_UNITS, MAX_MODELS = 300, 1000  # the units with most models; and in each, evenly spaced by GDT_TS
MAX_POCKETS = 4  # in each unit
_Task = tuple[str, TargetSpec, list[tuple[Source, Options, int]], bool]


def _run(task: _Task) -> list[Record]:
    """The record's `data` is the landscape as JSON, or `null` if there is none."""
    key, spec, models, has_ligand_scores = task
    target, parsed = spec.prepared(), functools.lru_cache(maxsize=1)(parse)
    sketches, pockets = {}, Pockets(MAX_POCKETS)
    for at, (source, options, index) in enumerate(models):
        sketches[at] = sketch(comparison := pair(target, parsed(source)[index - 1].structure(), options))
        if has_ligand_scores:
            pockets.add(at, comparison)
    try:
        data = json.dumps(vars(make_landscape(sketches, threads=1)) | {"pockets": pockets.pockets()})
    except InputError:
        data = "null"
    return [{"key": key, "data": data}]


def unit_landscapes(
    scorer: Scorer, scores: pl.DataFrame, store: Store, workers: Workers, progress: Progress | None
) -> dict[str, tuple[Landscape, pl.DataFrame]]:
    """For each unit its landscape, and the rows of `scores` that the landscape's positions count."""
    tables = scores.drop_nulls("gdt_ts").partition_by("unit", as_dict=True)
    largest = set(sorted(tables, key=lambda unit: -len(tables[unit]))[:MAX_UNITS])
    rows = {str(unit[0]): _thinned(table) for unit, table in tables.items() if unit in largest}
    models = {unit: [f"{key}#{index}" for key, index in table["key", "index"].rows()] for unit, table in rows.items()}
    ligand_columns = [measure.name for measure in OF_LIGANDS if measure.name in scores.columns]
    with_ligands = {unit for unit in rows if any(rows[unit][name].count() for name in ligand_columns)}
    keys = {
        unit: result_key(REVISION, [*models[unit], "pockets"], (*_MEASURES, *LIGAND))
        if unit in with_ligands
        else result_key(REVISION, models[unit], _MEASURES)
        for unit in rows
    }
    wanted = set(keys.values())
    stored = {key: data for part in store.parts() for key, data in part.rows() if key in wanted}

    def tasks() -> Iterator[_Task]:
        for unit in scorer.round.units:
            name = as_text(unit.name)
            if name in keys and keys[name] not in stored and isinstance(spec := scorer.spec(unit), TargetSpec):
                yield keys[name], spec, _models(scorer, unit, spec, rows[name]), name in with_ligands

    done = itertools.count(len(stored) + 1)
    new = store.compute(workers, _run, tasks(), JSON_RECORD, lambda _: progress and progress(next(done), len(keys)))
    stored |= new["key", "data"].rows()
    fields = {unit: json.loads(stored.get(key, "null")) for unit, key in keys.items()}
    return {unit: (Landscape(**fields[unit]), rows[unit]) for unit in keys if fields[unit]}


def map_table(landscape: Landscape, rows: pl.DataFrame) -> pl.DataFrame:
    points = pl.DataFrame(landscape.mds, ["mds_1", "mds_2"], orient="row")
    table = rows[landscape.positions].select(
        "unit", "group", "number", "model", gdt_ts=pl.Series(landscape.gdt_ts), rmsd_ml=pl.Series(landscape.rmsd_ml)
    )
    return table.hstack(points).with_columns(mode=mode_column(table["gdt_ts"])).sort("group", "number", "model")


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    """In an order that depends on content alone, so that renaming files changes nothing."""
    rows = rows.sort("gdt_ts", "key", "index", maintain_order=True)
    spaced = np.linspace(0, len(rows) - 1, min(len(rows), MAX_MODELS)).round().astype(int)
    return rows[spaced].sort("key", "index", maintain_order=True)


def _models(scorer: Scorer, unit: Unit, spec: TargetSpec, rows: pl.DataFrame) -> list[tuple[Source, Options, int]]:
    wanted, sources = set(rows["key"]), {}
    for entry in scorer.round.entries_of(unit):
        with contextlib.suppress(InputError):
            source = entry.source.in_memory()
            if (key := score_key(spec, digest(*source.key_parts()), entry.options(unit))) in wanted:
                sources[key] = source, entry.options(unit)
    if wanted - set(sources):
        raise InputError(f"a model of {unit.name} changed during the run; run again")
    return [(*sources[key], index) for key, index in rows["key", "index"].rows()]
