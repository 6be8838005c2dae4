"""Finished results, kept as Parquet parts that are written once and never changed.

A part is named by the format's version and the hash of its bytes. So writers never collide, need no lock, and a
damaged part is recognised.
"""

import contextlib
import dataclasses
import hashlib
import io
import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from ..errors import InputError
from ..io.files import write_file

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from .workers import Workers

Task = TypeVar("Task")
FORMAT = 1
JSON_RECORD = {"key": str, "data": str, "error": str}  # the schema of a result that is kept as one JSON text
_FLUSH_SECONDS = 1.0  # Writing no more often keeps the number of parts small.
_log = logging.getLogger("foldgauge.run")


def digest(*parts: bytes | str | None) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:32]


def key_parts(settings: "DataclassInstance") -> list[Any]:
    """All fields of some settings, for a key. Defaults at the end are left out, so that a new field keeps old keys."""
    fields = list(dataclasses.fields(settings))
    while len(fields) > 2 and getattr(settings, fields[-1].name) == fields[-1].default:
        fields.pop()
    return [getattr(settings, field.name) for field in fields]


class Store:
    """The parts of one kind of result, such as `scores`, in a folder."""

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder, self.kind = folder, kind
        self._waiting: list[pl.DataFrame] = []
        self._flushed = time.monotonic()

    def parts(self) -> Iterator[pl.DataFrame]:
        """A damaged part is set aside, so that what it held is computed again."""
        for path in sorted(self.folder.glob(f"{self.kind}.v*.parquet")):
            if not path.name.startswith(f"{self.kind}.v{FORMAT}."):
                raise InputError(f"{path} was stored by a later foldgauge; upgrade, or choose another output folder")
            if not re.fullmatch("[0-9a-f]{32}", path.suffixes[-2][1:]):
                continue  # It is a user's own file.
            with contextlib.suppress(FileNotFoundError):  # another run may set it aside first
                data = path.read_bytes()
                if path.name == self._name(data):
                    yield pl.read_parquet(data)
                else:
                    path.rename(path.with_suffix(".damaged"))
                    _log.warning("%s is damaged. It is set aside, and its results are computed again.", path)

    def compute(
        self,
        workers: "Workers",
        function: Callable[[Task], list[dict[str, object]]],
        tasks: Iterable[Task],
        schema: Mapping[str, Any],
        done: Callable[[Task, list[dict[str, object]]], object] = lambda task, records: None,
        unstored: Iterable[str] = (),
    ) -> pl.DataFrame:
        """Run the tasks and return all their records, which are stored as they arrive, less the columns `unstored`.

        A record with an `error` is not stored, so that a later run tries again. `done` sees each task with its
        records, which may hold more than the schema.
        """
        frames, arrived = [pl.DataFrame(schema=schema)], list[dict[str, object]]()

        def store(after: float = _FLUSH_SECONDS) -> None:
            if arrived and time.monotonic() - self._flushed >= after:
                frames.append(pl.DataFrame(arrived, schema=schema))
                arrived.clear()
                self.add(frames[-1].filter(pl.col("error").is_null()).drop("error", *unstored))
            self.flush(after)

        try:
            for task, records in workers.run(function, tasks, store):
                arrived += records
                done(task, records)
        finally:
            store(0.0)
        return pl.concat(frames)

    def add(self, rows: pl.DataFrame) -> None:
        """Store rows that `compute` does not. The last of them wait for `flush`."""
        self._waiting += [rows] if len(rows) else []
        self.flush(_FLUSH_SECONDS)

    def flush(self, after: float = 0.0) -> None:
        if not self._waiting or time.monotonic() - self._flushed < after:
            return
        buffer, waiting, self._waiting = io.BytesIO(), self._waiting, []
        pl.concat(waiting).write_parquet(buffer)
        try:
            write_file(self.folder / self._name(buffer.getvalue()), buffer.getvalue())
        except (OSError, InputError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"cannot store results in {self.folder}: {cause}. What is stored is safe; run again to go on."
            ) from None
        self._flushed = time.monotonic()

    def _name(self, data: bytes) -> str:
        return f"{self.kind}.v{FORMAT}.{digest(data)}.parquet"
