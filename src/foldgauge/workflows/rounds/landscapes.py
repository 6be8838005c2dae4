"""Each unit's landscape, computed as a task and stored like scores."""

import contextlib
import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...errors import InputError
from ...io.reading import parse
from ...io.sources import Source
from ...measures.ligands import OF_LIGANDS
from ...options import Options
from ...pairing.comparison import pair
from ...parallel.store import JSON_RECORD, Store, digest
from ...parallel.workers import Workers
from ...ranking.landscape import Landscape, make_landscape, mode_column, sketch
from ...ranking.pockets import Pockets
from ...ranking.portraits import target_portrait
from ...report.views import Mapped
from ...scoring.models import as_text
from .keys import score_key
from .layout import Entry, Unit
from .pictures import keep_pictures, picture_keys, picture_records, picture_store, stored_sketch
from .run import Progress, Scorer
from .tasks import Record, TargetSpec

REVISION = 3
MAX_UNITS, MAX_MODELS = 300, 1000  # the units with most models; and in each, evenly spaced by GDT_TS
MAX_POCKETS = 4  # in each unit
_Entries = Callable[[Unit], Iterable[Entry]]


class _Unread(NamedTuple):
    """A model whose pictures are still to be made."""

    source: Source
    options: Options
    key: str
    place: int


_Task = tuple[str, TargetSpec, list[str | _Unread], bool]


def _run(task: _Task) -> list[Record]:
    """The record has the landscape as JSON, or `null` if there is none, and the `pictures` that were still lacking."""
    key, spec, models, has_ligand_scores = task
    target, parsed = spec.prepared(), functools.lru_cache(maxsize=1)(parse)
    records, sketches, pockets = [], {}, Pockets(MAX_POCKETS)
    for at, model in enumerate(models):
        if isinstance(model, str):
            sketches[at] = stored_sketch(model)
            continue
        comparison = pair(target, parsed(model.source)[model.place - 1].structure(), model.options)
        records += picture_records(model.key, model.place, comparison)
        sketches[at] = sketch(comparison)
        if has_ligand_scores:
            pockets.add(at, comparison)
    try:
        landscape = vars(make_landscape(target, sketches, threads=1)) | {"pockets": pockets.pockets()}
    except InputError:
        return [{"key": key, "data": "null", "pictures": records}]
    scored = map(target.on_named_chains, dict.fromkeys(model.chains for model in sketches.values()))
    data = {"landscape": landscape, "targets": {part.chain_list(): target_portrait(part) for part in scored}}
    return [{"key": key, "data": json.dumps(data), "pictures": records}]


def unit_landscapes(
    scorer: Scorer, scores: pl.DataFrame, entries_of: _Entries, workers: Workers, progress: Progress | None
) -> dict[str, Mapped]:
    """Map these rows of `scorer.table()`, which have a further column `row`. `entries_of` finds a unit's files."""
    tables = scores.partition_by("unit", as_dict=True)
    store, of_models = Store(scorer.store.folder, "landscapes"), picture_store(scorer.store.folder)
    largest = set(sorted(tables, key=lambda unit: -len(tables[unit]))[:MAX_UNITS])
    rows = {str(unit[0]): _thinned(table) for unit, table in tables.items() if unit in largest}
    pictures = {unit: list(itertools.starmap(picture_keys, rows[unit]["key", "index"].rows())) for unit in rows}
    ligand_columns = [measure.name for measure in OF_LIGANDS if measure.name in scores.columns]
    has_ligands = {unit: any(rows[unit][name].count() for name in ligand_columns) for unit in rows}
    keys = {unit: digest(str(REVISION), str(has_ligands[unit]), *(key for key, _ in pictures[unit])) for unit in rows}
    wanted = {*keys.values(), *(key for both in pictures.values() for pair in both for key in pair)}
    parts = itertools.chain(store.parts(), of_models.parts())
    stored = {key: data for part in parts for key, data in part.rows() if key in wanted}

    def tasks() -> Iterator[_Task]:
        for unit in scorer.round.units:
            name = as_text(unit.name)
            if name not in keys or not isinstance(spec := scorer.spec(unit), TargetSpec):
                continue
            sketches = [stored.get(drawn) if portrait in stored else None for drawn, portrait in pictures[name]]
            if keys[name] not in stored or not all(sketches):
                # A pocket needs whole models, so those of a unit with ligands are read again.
                known = [None] * len(sketches) if has_ligands[name] else sketches
                yield keys[name], spec, _models(unit, spec, entries_of, rows[name], known), has_ligands[name]

    done = itertools.count(sum(key in stored for key in keys.values()) + 1)

    def keep(task: _Task, records: list[Any]) -> None:
        keep_pictures(of_models, records)
        stored.update((record["key"], record["data"]) for record in (*records, *records[0]["pictures"]))
        if progress:
            progress(next(done), len(keys))

    store.compute(workers, _run, tasks(), JSON_RECORD, keep)
    of_models.flush()
    mapped = {}
    for unit, key in keys.items():
        if data := json.loads(stored.get(key, "null")):
            portraits = (json.loads(stored[portrait]) for _, portrait in pictures[unit])
            by_row = dict(zip(rows[unit]["row"], portraits, strict=True))
            mapped[unit] = Mapped(Landscape(**data["landscape"]), rows[unit], by_row, data["targets"])
    return mapped


def map_table(mapped: Mapped) -> pl.DataFrame:
    landscape, rows = mapped.landscape, mapped.scores
    points = pl.DataFrame(landscape.mds, ["mds_1", "mds_2"], orient="row")
    table = rows[landscape.positions].select(
        "unit", "group", "number", "model", gdt_ts=pl.Series(landscape.gdt_ts), rmsd_ml=pl.Series(landscape.rmsd_ml)
    )
    return table.hstack(points).with_columns(mode=mode_column(table["gdt_ts"])).sort("group", "number", "model")


def _thinned(rows: pl.DataFrame) -> pl.DataFrame:
    """In an order that depends on content alone, so that renaming files changes nothing."""
    if len(rows) > MAX_MODELS:
        spaced = np.linspace(0, len(rows) - 1, MAX_MODELS).round().astype(int)
        rows = rows.sort("gdt_ts", "key", "index", maintain_order=True)[spaced]
    return rows.sort("key", "index", maintain_order=True)


def _models(
    unit: Unit, spec: TargetSpec, entries_of: _Entries, rows: pl.DataFrame, sketches: Sequence[str | None]
) -> list[str | _Unread]:
    """Each model's sketch if it is given, and else its file."""
    models, sources = list(zip(rows["key", "index", "model"].rows(), sketches, strict=True)), {}
    wanted = {key: name for (key, _, name), drawn in models if not drawn}
    names = {file for name in wanted.values() for file in (name, name.rpartition("#")[0])}
    for entry in entries_of(unit) if wanted else ():
        with contextlib.suppress(InputError):
            if as_text(entry.source.name) in names:
                source, options = entry.source.in_memory(), entry.options(unit)
                sources[score_key(spec.key, digest(*source.key_parts()), options)] = source, options
    if wanted.keys() - sources.keys():
        raise InputError(f"a model of {unit.name} changed during the run; run again")
    return [drawn or _Unread(*sources[key], key, index) for (key, index, _), drawn in models]
