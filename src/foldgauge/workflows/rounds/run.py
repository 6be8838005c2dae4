"""Score what a round's store still lacks, and gather the table of all its scores."""

import functools
import itertools
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from ...errors import InputError
from ...io.reading import submitted_numbers
from ...io.sources import Source
from ...measures.catalogue import are_built_in
from ...measures.measure import Measure
from ...options import Options
from ...parallel.store import Store, digest
from ...parallel.workers import Workers
from ...ranking.lists import with_groups
from ...ranking.names import LAST_RANKED_MODEL, group_ids
from ...ranking.pool import listing
from ...report.addresses import explain_command
from ...scoring.models import as_text
from ...scoring.result import row_note
from .fingerprints import Fingerprint, Fingerprints
from .keys import score_key
from .layout import SAMPLE_COLUMNS, Entry, Round, Unit
from .numbers import group_names, numbered, stated_numbers
from .pictures import keep_pictures, picture_store
from .specs import UnitSpecs
from .tasks import DETAILS, RECORD, Job, TargetSpec, Task, column, ligand_value_columns, measure_columns, run_task

Progress = Callable[[int, int | None], None]
FILE_MARK = "\0"  # stands for a file's name in a task, since files with one content share their results
_LOGGED_NOTICES = 20
_TASK_JOBS, _TASK_BYTES = 24, 8 * 2**20
_LISTING: dict[str, Any] = {
    "unit": str,
    "group": str,
    "number": int,
    "model": str,
    "kind": str,
    "key": str,
    "error": str,
    "origin": int,
    "misfit": bool,
    "stride": int,
    "stated": pl.List(pl.Int64),
    "in_manifest": bool,
    "is_ranked_by_name": bool,
    "is_score_stated": bool,
    "doubt": int,
}
_SAID: dict[str, Any] = SAMPLE_COLUMNS | {"ptm": float, "iptm": float, "job": str, "rank": int}


@dataclass(frozen=True)
class Shard:
    """The I-th of N shares of the files, counted from 1."""

    index: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", "1/1" if text is None else text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise InputError(f"the shard must be I/N with I from 1 to N, such as 2/8, not {text!r}")
        return cls(int(found[1]), int(found[2]))

    def has(self, entry: Entry) -> bool:
        # By name and not by path, since the jobs of an array may reach the round by different paths.
        name = f"{entry.units[0].name}/{entry.group}/{Path(entry.source.name).name}"
        name += f"/{entry.said('rank')}" if entry.source.prediction else ""  # All may be named model.cif.
        return zlib.crc32(as_text(name).encode()) % self.count == self.index - 1


def round_units(round_: Round) -> pl.DataFrame:
    units = [(as_text(unit.name), unit.category, unit.pool) for unit in round_.units]
    return pl.DataFrame(units, schema={"unit": str, "class": str, "pool": str}, orient="row")


class Scorer:
    """One run over a round. Results are stored by content.

    A benchmark scores `with_details`: it stores more of each model, and remembers its many large files.
    A model that is scored now and `is_pictured` also gets the pictures that a landscape needs.
    """

    def __init__(
        self,
        specs: UnitSpecs,
        store: Store,
        measures: Sequence[Measure],
        *,
        with_details: bool = False,
        is_pictured: Callable[[Entry, Unit], bool] = lambda entry, unit: False,
    ) -> None:
        self.with_details = with_details
        self._pictures = picture_store(store.folder)
        self._is_pictured = is_pictured
        self._options: dict[str, Options] = {}
        self._fingerprints = Fingerprints(Store(store.folder, "files") if with_details else None)
        self.round, self.store, self.measures = specs.round, store, tuple(measures)
        self.specs, self.spec = specs, specs.spec
        self._details = DETAILS | dict.fromkeys(ligand_value_columns(measures).values(), list[float])
        self.schema = RECORD | (self._details if with_details else {}) | measure_columns(measures)
        # Nothing tells whether a user's measure has been edited since the last run, so it is never stored.
        self._unstored = measure_columns(measure for measure in measures if not are_built_in([measure]))
        stored = [name for name in self.schema if name not in self._unstored]
        self.results = [part.select(name for name in stored if name in part) for part in store.parts()]
        self.listing: list[tuple[object, ...]] = []
        self.computed = self.reused = self.files_done = 0

    def run(self, workers: Workers, shard: Shard, progress: Progress | None) -> None:
        total = sum(map(shard.has, self.round.entries())) if progress else None

        def advance(files: int) -> None:
            self.files_done += files
            if progress:
                progress(self.files_done, total)

        def keep(task: Task, records: list[Any]) -> None:
            keep_pictures(self._pictures, records)
            advance(len(task))

        tasks = self._tasks(filter(shard.has, self.round.entries()), advance)
        new = self.store.compute(workers, run_task, tasks, self.schema, keep, self._unstored)
        self.results.append(new)
        self._fingerprints.save()
        self._pictures.flush()

    def _merged(self) -> pl.DataFrame:
        """One row for each model, with all that any part knows of it."""
        rows = pl.concat([pl.DataFrame(schema=self.schema), *self.results], how="diagonal", rechunk=True)
        return rows.group_by("key", "index").agg(pl.all().drop_nulls().first())

    def _missing(self) -> dict[str, tuple[Measure, ...]]:
        """For each file that the store has whole, the measures that it lacks."""
        known = [pl.any_horizontal(pl.col(column(m), column(m, ":reason")).is_not_null()).all() for m in self.measures]
        files = self._merged().group_by("key").agg(*known, whole=pl.len() == pl.first("count")).filter("whole")
        lacking = functools.cache(
            lambda *has: tuple(m for m, present in zip(self.measures, has, strict=True) if not present)
        )
        return {key: lacking(*has) for key, *has in files.drop("whole").iter_rows()}

    def _tasks(self, entries: Iterable[Entry], advance: Callable[[int], None]) -> Iterator[Task]:
        missing, places = self._missing(), {id(origin): at for at, origin in enumerate(self.round.origins)}
        task: list[tuple[Source, list[Job]]] = []
        size = 0
        for entry in entries:
            jobs, name = [], entry.source.name
            try:
                (source, (content, numbers)), fault = self._read(entry, missing), None
            except InputError as error:
                source, content, numbers, fault = entry.source, "", [], as_text(str(error))
            stated = stated_numbers(entry, numbers)
            ranking = entry.said("is_ranked_by_name") is not False, "ranking_score" in entry.origin.stated, entry.doubt
            said = stated, entry.origin.number is not None, *ranking, *map(entry.said, _SAID)
            for unit in entry.units:
                spec, key = self.spec(unit), None
                if isinstance(spec, TargetSpec) and not fault:
                    key = score_key(spec.key, content, options := entry.options(unit))
                    self._options[key] = options
                    if needed := missing.get(key, self.measures):
                        jobs.append(Job(key, spec, options, needed, self.with_details, self._is_pictured(entry, unit)))
                    self.computed, self.reused = self.computed + bool(needed), self.reused + (not needed)
                cause = spec if isinstance(spec, str) else fault
                who = as_text(unit.name), as_text(entry.group), entry.number
                place = places[id(entry.origin)], (unit, name) in self.round.misfits, entry.source.stride
                self.listing.append((*who, as_text(name), entry.kind, key, cause, *place, *said))
            if jobs:
                task.append((source, jobs))
                size += len(source.content or b"")
            else:
                advance(1)
            if sum(len(jobs) for _, jobs in task) >= _TASK_JOBS or size > _TASK_BYTES:
                yield task
                task, size = [], 0
        if task:
            yield task

    def _read(self, entry: Entry, missing: dict[str, tuple[Measure, ...]]) -> tuple[Source, Fingerprint]:
        """The file with its content, unless it is known to be unchanged and has all its scores."""
        signature = self._fingerprints.signature(entry.source)
        if known := self._fingerprints.get(signature):
            specs = ((self.spec(unit), entry.options(unit)) for unit in entry.units)
            keys = (
                score_key(spec.key, known.content, options) for spec, options in specs if isinstance(spec, TargetSpec)
            )
            if not any(missing.get(key, self.measures) for key in keys):
                return entry.source, known
        source = entry.source.in_memory(FILE_MARK)
        self._fingerprints.add(signature, found := Fingerprint(digest(*source.key_parts()), submitted_numbers(source)))
        return source, found

    def groups(self) -> pl.Series:
        """Those that a manifest or the command names, with or without models."""
        names = group_names((origin.group for origin in self.round.origins if origin.group), self.round.groups)
        return pl.Series(names, dtype=pl.String).unique(maintain_order=True)

    def table(self) -> pl.DataFrame:
        """unit, group, number, the columns of `score`, any SDs, name, kind, class, pool and chains.

        `SAMPLE_COLUMNS` follow if they are known for any model, and `with_details` adds what a benchmark needs.
        Then, for internal use, come the stored `key` and `index`, and any `MEASURE:members`.
        """
        listed = pl.DataFrame(self.listing, schema=_LISTING | _SAID, orient="row")
        rows = listed.with_row_index("row").join(self._merged(), on="key", how="left", suffix="_scored")
        rows = rows.sort("row", "index")
        several, pieces = pl.col("count") > 1, pl.col("error_scored").str.splitn(FILE_MARK, 2).struct
        error = pl.coalesce("error", pl.concat_str(pieces[0], "model", pieces[1]), "error_scored")
        rows = rows.with_columns(group=group_ids(rows["group"]), name=pl.lit(None, pl.String), error=error)
        rows = rows if self.round.groups is None else with_groups(rows, self.round.groups)
        rows = numbered(rows)
        for unit, group in rows.filter("by_name")["unit", "group"].rows():
            self.specs.add_notice(unit, f"Nothing says which model of {group} is the first, so their names decide.")
        known = [name for name in SAMPLE_COLUMNS if self.with_details or rows[name].count()]
        ok, place = pl.col("error").is_null(), (pl.col("index") - 1) * pl.col("stride") + 1
        # No name tells `rank` of a submission's sixth model. A manifest may number any count of samples.
        ranked = (pl.col("in_manifest") | (pl.col("stated") <= LAST_RANKED_MODEL)).fill_null(True).alias("ranked")
        lists = {m.name: column(m, ":members") for m in self.measures}
        members = {name: pl.when(ok).then(stored) for name, stored in lists.items() if rows[stored].count()}
        rows = rows.with_columns(self._notes(rows))
        return (
            round_units(self.round)
            .join(rows, on="unit", maintain_order="left_right")
            .select(
                "unit",
                "group",
                "number",
                pl.when(several).then(pl.format("{}#{}", "model", place)).otherwise("model").alias("model"),
                pl.when(ok).then(pl.lit("ok")).otherwise(pl.lit("error")).alias("status"),
                pl.coalesce("error", "note").alias("note"),
                *(pl.when(ok).then(name).alias(name) for name in ("target_length", "matched")),
                *(pl.when(ok).then(column(m)).alias(m.name) for m in self.measures),
                *(values.list.std().alias(f"{name}_sd") for name, values in members.items()),
                "name",
                pl.col("kind").drop_nulls().first().over("group"),
                "class",
                "pool",
                pl.when(ok).then("chains").alias("chains"),
                *([] if rows.select(ranked.all()).item() else [ranked]),
                *known,
                *(["ptm", "iptm", "job", "doubt", *self._details] if self.with_details else []),
                "key",
                "index",
                *(values.alias(f"{name}:members") for name, values in members.items()),
            )
        )

    def explain_commands(self, rows: pl.DataFrame) -> pl.Series:
        """For rows of `table` that were scored, the command that explains each model as it was paired here."""
        # A spec holds its target's file, so only what the command needs is kept of it.
        specs = ((unit, self.spec(unit)) for unit in self.round.units)
        units = {
            as_text(unit.name): (as_text(unit.target), spec.selection, spec.composition)
            for unit, spec in specs
            if isinstance(spec, TargetSpec)
        }

        def command(name: str, key: str, model: str, chains: str | None) -> str | None:
            if chains is None or name not in units:
                return None
            target, selection, composition = units[name]
            selection = selection if composition is None else replace(selection, chain=chains)
            return explain_command(target, model, selection, self._options[key])

        return pl.Series(
            "command", itertools.starmap(command, rows["unit", "key", "model", "chains"].rows()), pl.String
        )

    def report(self, scores: pl.DataFrame, *, is_missing_counted: bool = False) -> None:
        """Log what was not assessed and how targets were read. Raises if nothing was scored."""
        log, unassigned, predicted = logging.getLogger("foldgauge"), self.round.unassigned, set(scores["unit"].unique())
        if not is_missing_counted:
            unassigned |= {f"unit {u.name}": "it has no models" for u in self.round.units if u.name not in predicted}
        for reason in dict.fromkeys(unassigned.values()):
            log.warning(
                "Not assessed (%s): %s.", reason, listing([name for name in unassigned if unassigned[name] == reason])
            )
        for sentence in (sentences := self.specs.sentences())[:_LOGGED_NOTICES]:
            log.warning("%s", sentence)
        if len(sentences) > _LOGGED_NOTICES:
            log.getChild("run").warning("The report has %d more notices like these.", len(sentences) - _LOGGED_NOTICES)
        if self.round.passed_over:
            log.warning("Passed over %d hidden or non-structure files.", sum(self.round.passed_over.values()))
        if not (scores["status"] == "ok").any():
            raise InputError(f"no model could be scored{'; the first: ' + scores['note'][0] if len(scores) else ''}")

    def _notes(self, rows: pl.DataFrame) -> pl.Series:
        @functools.cache
        def note(pairing: str | None, *cells: str | None) -> str:
            remarks, reasons = cells[: len(self.measures)], cells[len(self.measures) :]
            undefined = {m.name: reason for m, reason in zip(self.measures, reasons, strict=True) if reason}
            return row_note([pairing], dict(zip((m.name for m in self.measures), remarks, strict=True)), undefined)

        cells = rows.select("note", *(column(m, part) for part in (":remark", ":reason") for m in self.measures))
        return pl.Series("note", itertools.starmap(note, cells.iter_rows()), pl.String)
