"""Each unit's templates, aligned as tasks and stored like scores."""

import contextlib
import json
import logging
from collections.abc import Iterator

import polars as pl

from ...errors import InputError
from ...io.sources import Source, find_sources
from ...io.tables import Column, frame
from ...pairing.structural import single_chain
from ...parallel.store import JSON_RECORD, Store
from ...parallel.workers import Workers
from ...scoring.alignment import COLUMNS, MEASURES, align_each
from ...scoring.models import as_text
from ...scoring.result import Result
from .keys import result_key
from .run import Scorer
from .tasks import Record, TargetSpec

REVISION = 3
_Task = tuple[str, TargetSpec, Source]


def _run(task: _Task) -> list[Record]:
    """Against an ensemble the scores are means over its members, as those of the models are."""
    key, spec, source = task
    try:
        target = spec.prepared()
        # Scores of the protein alone compare with the models' only if those too are scored on nothing else.
        target = single_chain(target) if target.composition == (0,) else target
        rows = list(align_each(target, [source], 1, over_members=True).map(Result.row))
    except InputError as error:  # Nothing can be aligned with this target.
        rows = [Result(source.name, as_text(str(error))).row()]
    # The name is left to the reader of the store, since another file may have this content.
    data = json.dumps([{name: cell for name, cell in row.items() if name != "model"} for row in rows])
    return [{"key": key, "data": data, "error": None if all(row["status"] == "ok" for row in rows) else "failed"}]


def align_templates(scorer: Scorer, store: Store, workers: Workers) -> pl.DataFrame | None:
    """`unit` and the columns of `align`, or None for a round without templates."""
    if not scorer.round.templates:
        return None
    results = {key: data for part in store.parts() for key, data in part.rows()}
    listed: list[tuple[str, str, str]] = []
    passed_over: dict[str, int] = {}

    def tasks() -> Iterator[_Task]:
        for origin in scorer.round.templates:
            for source in find_sources(origin.path, tally=passed_over):
                with contextlib.suppress(InputError):  # a file that cannot be read fails again, and so gets its row
                    source = source.in_memory()
                for unit in origin.units:
                    if isinstance(spec := scorer.spec(unit), TargetSpec):
                        key = result_key(
                            REVISION, [spec.key, *(source.key_parts() if source.content else [source.name])], MEASURES
                        )
                        listed.append((as_text(unit.name), as_text(source.name), key))
                        if key not in results:
                            yield key, spec, source

    results |= store.compute(workers, _run, tasks(), JSON_RECORD)["key", "data"].rows()
    if count := sum(passed_over.values()):
        logging.getLogger("foldgauge").warning("Passed over %d hidden or non-structure files among templates.", count)
    named = (
        row | {"unit": unit, "model": f"{name}#{index}" if len(rows) > 1 else name}
        for unit, name, key in listed
        for rows in [json.loads(results[key])]
        for index, row in enumerate(rows, 1)
    )
    return frame([Column("unit", str), *COLUMNS], named)
