"""Remember what files hold, so that a second run need not read gigabytes to find that nothing has changed."""

import contextlib
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ...io.sources import Source
from ...parallel.store import Store, digest

_SCHEMA = {"signature": str, "content": str, "numbers": list[int]}
_SETTLED = 3.0  # s; a file that is changed again within the same tick of its disk's clock keeps its times


class Fingerprint(NamedTuple):
    content: str
    """The digest of all that scores depend on."""
    numbers: Sequence[int]
    """Those that a CASP submission gives its models."""


class Fingerprints:
    """A file counts as unchanged while its path, inode, size and times are. Without a store, nothing is remembered."""

    def __init__(self, store: Store | None) -> None:
        self._store, self._new = store, list[tuple[str, str, Sequence[int]]]()
        rows = (row for part in store.parts() for row in part.iter_rows()) if store else ()
        self._known = {signature: Fingerprint(content, numbers) for signature, content, numbers in rows}

    def signature(self, source: Source) -> str | None:
        """None for a file that is not on disk, or was changed just now. Take it before the file is read."""
        side = source.prediction.plddt_file if source.prediction else None
        files = [source, *([side] if side else []), *source.ligand_files, *source.topologies]
        if self._store and not any(file.content is not None or file.load or file.fault for file in files):
            with contextlib.suppress(OSError, ValueError):
                states = [os.stat(file.name) for file in files]  # noqa: PTH116
                if max(max(state.st_mtime, state.st_ctime) for state in states) < time.time() - _SETTLED:
                    facts = [(state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]
                    return digest(repr((source.name, facts, source.key_parts())))
        return None

    def get(self, signature: str | None) -> Fingerprint | None:
        return self._known.get(signature or "")

    def add(self, signature: str | None, fingerprint: Fingerprint) -> None:
        if signature and signature not in self._known:
            self._new.append((signature, fingerprint.content, list(fingerprint.numbers)))

    def save(self) -> None:
        if self._store and self._new:
            self._store.add(pl.DataFrame(self._new, schema=_SCHEMA, orient="row"))
            self._store.flush()
