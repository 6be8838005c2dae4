"""Each unit's landscape and its models' portraits, computed as a task and stored like scores."""

import contextlib
import functools
import itertools
import json
from collections.abc import Iterator, Mapping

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
from ...ranking.landscape import Landscape, Pictures, make_landscape, mode_column, pictures
from ...ranking.pockets import Pockets
from ...ranking.portraits import target_portrait
from ...report.views import Mapped
from ...scoring import diagnosis
from ...scoring.models import as_text
from .layout import Unit
from .run import Progress, Scorer, result_key, score_key
from .tasks import Record, TargetSpec

REVISION = 2
_MEASURES = (GDT_TS, LDDT, RMSD_ML)  # which a landscape is made from
MAX_UNITS, MAX_MODELS = 300, 1000  # the units with most models; and in each, evenly spaced by GDT_TS
MAX_POCKETS = 4  # in each unit
_Model = Pictures | tuple[Source, Options, int]
_Task = tuple[str, TargetSpec, list[_Model], bool]


def _run(task: _Task) -> list[Record]:
    """The record's `data` is the landscape and the portraits as JSON, or `null` if there is no landscape."""
    key, spec, models, has_ligand_scores = task
    target, parsed, pockets = spec.prepared(), functools.lru_cache(maxsize=1)(parse), Pockets(MAX_POCKETS)

    def pictured(at: int, source: Source, options: Options, index: int) -> Pictures:
        comparison = pair(target, parsed(source)[index - 1].structure(), options)
        if has_ligand_scores:
            pockets.add(at, comparison)
        return pictures(comparison)

    found = [model if len(model) == 2 else pictured(at, *model) for at, model in enumerate(models)]
    try:
        landscape = make_landscape(target, {at: drawn for at, (drawn, _) in enumerate(found)}, threads=1)
    except InputError:
        return [{"key": key, "data": "null"}]
    scored = {portrait["chains"]: drawn.chains for drawn, portrait in found}
    data = {
        "landscape": vars(landscape) | {"pockets": pockets.pockets()},
        "portraits": [portrait for _, portrait in found],
        "targets": {name: target_portrait(target.on_named_chains(chains)) for name, chains in scored.items()},
    }
    return [{"key": key, "data": json.dumps(data)}]


def unit_landscapes(
    scorer: Scorer, scores: pl.DataFrame, store: Store, workers: Workers, progress: Progress | None
) -> dict[str, Mapped]:
    """Map the units of `scorer.table()`."""
    tables = scores.with_row_index("row").drop_nulls("gdt_ts").partition_by("unit", as_dict=True)
    largest = set(sorted(tables, key=lambda unit: -len(tables[unit]))[:MAX_UNITS])
    rows = {str(unit[0]): _thinned(table) for unit, table in tables.items() if unit in largest}
    models = {unit: [f"{key}#{index}" for key, index in table["key", "index"].rows()] for unit, table in rows.items()}
    ligand_columns = [measure.name for measure in OF_LIGANDS if measure.name in scores.columns]
    with_ligands = {unit for unit in rows if any(rows[unit][name].count() for name in ligand_columns)}
    diagnosed = f"diagnosis {diagnosis.REVISION}"
    keys = {
        unit: result_key(REVISION, [diagnosed, *models[unit], "pockets"], (*_MEASURES, *LIGAND))
        if unit in with_ligands
        else result_key(REVISION, [diagnosed, *models[unit]], _MEASURES)
        for unit in rows
    }
    wanted = set(keys.values())
    stored = {key: data for part in store.parts() for key, data in part.rows() if key in wanted}

    def tasks() -> Iterator[_Task]:
        for unit in scorer.round.units:
            name = as_text(unit.name)
            if name in keys and keys[name] not in stored and isinstance(spec := scorer.spec(unit), TargetSpec):
                # A pocket needs whole models, so those of a unit with ligands are read again.
                known = {} if name in with_ligands else scorer.pictures
                yield keys[name], spec, _models(scorer, unit, spec, rows[name], known), name in with_ligands

    done = itertools.count(len(stored) + 1)
    new = store.compute(workers, _run, tasks(), JSON_RECORD, lambda *_: progress and progress(next(done), len(keys)))
    stored |= new["key", "data"].rows()
    scorer.pictures.clear()
    found = ((unit, json.loads(stored.get(key, "null"))) for unit, key in keys.items())
    return {
        unit: Mapped(
            Landscape(**data["landscape"]),
            rows[unit],
            dict(zip(rows[unit]["row"], data["portraits"], strict=True)),
            data["targets"],
        )
        for unit, data in found
        if data
    }


def map_table(mapped: Mapped) -> pl.DataFrame:
    landscape, rows = mapped.landscape, mapped.scores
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


def _models(
    scorer: Scorer, unit: Unit, spec: TargetSpec, rows: pl.DataFrame, known: Mapping[tuple[str, int], Pictures]
) -> list[_Model]:
    """Each model's pictures if they are known, and else what they are made from."""
    models, sources = rows["key", "index"].rows(), {}
    wanted = {key for key, index in models if (key, index) not in known}
    for entry in scorer.round.entries_of(unit) if wanted else ():
        with contextlib.suppress(InputError):
            source = entry.source.in_memory()
            if (key := score_key(spec, digest(*source.key_parts()), entry.options(unit))) in wanted:
                sources[key] = source, entry.options(unit)
    if wanted - set(sources):
        raise InputError(f"a model of {unit.name} changed during the run; run again")
    return [known.get((key, index)) or (*sources[key], index) for key, index in models]
