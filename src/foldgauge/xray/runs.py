"""The finished runs in an output folder, none of which is ever replaced.

The runs of the present inputs and settings lie in `ptls_VALUE`, and all others in `other_runs`.
"""

import contextlib
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from isal import igzip

from ..ensembles.ensemble import ENSEMBLE_FILE
from ..errors import InputError
from ..io.files import unused_name, write_file
from ..io.sources import Source

FORMAT = 2
OTHER_RUNS, RECORD, PDB_FILE = "other_runs", "run.json", "ensemble.pdb"


@dataclass(frozen=True)
class Run:
    """`key` is a digest of the inputs and settings, and `checksum` one of the mmCIF file as it was written."""

    folder: Path
    key: str
    checksum: str
    figures: dict[str, Any]
    notices: tuple[str, ...]

    def mmcif(self) -> bytes:
        return Source(str(self.folder / ENSEMBLE_FILE)).stored()

    def pdb(self) -> bytes | None:
        """Return the PDB file, or None if that format cannot hold the ensemble."""
        path = self.folder / f"{PDB_FILE}.gz"
        return Source(str(path)).read() if path.exists() else None


def run_folder(out: Path, ptls: float) -> Path:
    return out / f"ptls_{ptls!r}"


def require_room(out: Path, values: Iterable[float], inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    """Refuse a user's folder in a run's place, and an input inside a run, because runs are moved as whole folders."""
    places = {run_folder(out, ptls) for ptls in values}
    for run in find_runs(out):
        places |= {run.folder, run_folder(out, run.figures["ptls"])}
    for place in filter(os.path.lexists, sorted(places)):
        if place.is_symlink() or not place.is_dir() or not _is_run(place):
            raise InputError(f"{place} was not written there by foldgauge; move it, or choose another folder")
        for given in filter(None, inputs):
            if place.resolve() in Path(given).resolve().parents:
                raise InputError(f"an output would replace the input {given}; choose another folder")


def _is_run(folder: Path) -> bool:
    """Tell whether foldgauge wrote this folder. Even a damaged run has its record, its ensemble or no file yet."""
    for name, start in ((RECORD, b'{\n "format": '), (ENSEMBLE_FILE, b"data_ensemble\n_entry.id ensemble\n")):
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            if file.read(len(start)) == start:
                return True
    return all(path.suffix == ".partial" for path in folder.iterdir())


def find_runs(out: Path) -> Iterator[Run]:
    """Yield the runs whose record this release can read, starting with those that are not set aside."""
    for path in [*sorted(out.glob(f"ptls_*/{RECORD}")), *sorted(out.glob(f"{OTHER_RUNS}/*/{RECORD}"))]:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record, folder = json.loads(path.read_bytes()), path.parent
            figures = dict(record["run"])
            notices, ptls = tuple(figures.pop("notices")), figures["ptls"]
            is_in_place = folder.parent != out or folder == run_folder(out, ptls)  # A renamed copy is a user's.
            if record["format"] == FORMAT and 0 <= ptls <= 1 and is_in_place:
                yield Run(folder, record["key"], record["checksum"], figures, notices)


def store_run(run: Run, mmcif: str, pdb: str | None, origin: dict[str, Any]) -> None:
    """Write a run's files. `origin` tells a reader which inputs and settings the key stands for."""
    _set_aside(run.folder)
    figures = run.figures | {"notices": run.notices}
    record = {"format": FORMAT, "key": run.key, "checksum": run.checksum, "origin": origin, "run": figures}
    write_file(run.folder / ENSEMBLE_FILE, mmcif.encode())
    if pdb is not None:
        write_file(run.folder / f"{PDB_FILE}.gz", igzip.compress(pdb.encode(), mtime=0))
    # The record comes last, so that it vouches for the files.
    write_file(run.folder / RECORD, json.dumps(record, indent=1, default=int).encode())


def bring_forward(out: Path, runs: list[Run]) -> list[Run]:
    """Move each of these runs to its `ptls_VALUE` folder, and set all others aside."""
    wanted, placed = {run.folder for run in runs}, []
    for other in list(find_runs(out)):
        if other.folder.parent == out and other.folder not in wanted:
            _set_aside(other.folder)
    for run in runs:
        place = run_folder(out, run.figures["ptls"])
        if run.folder != place:
            _set_aside(place)
            _move(run.folder, place)
        placed.append(replace(run, folder=place))
    return placed


def publish_files(run: Run, out: Path) -> bool:
    """Put this run's ensemble in the output folder, and return whether there is a PDB file of it."""
    try:
        (out / ENSEMBLE_FILE).hardlink_to((run.folder / ENSEMBLE_FILE).resolve())
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(run.folder / ENSEMBLE_FILE, out / ENSEMBLE_FILE)
    if (pdb := run.pdb()) is not None:
        write_file(out / PDB_FILE, pdb)
    return pdb is not None


def _set_aside(folder: Path) -> None:
    if folder.exists():
        others = folder.with_name(OTHER_RUNS)
        place = others / unused_name(folder.name, {path.name.lower() for path in others.glob("*")})
        _move(folder, place)
        logging.getLogger("foldgauge.run").warning(
            "%s came from other inputs or settings, or was damaged. It is kept as %s.", folder.name, place
        )


def _move(folder: Path, place: Path) -> None:
    try:
        place.parent.mkdir(exist_ok=True)
        folder.rename(place)
    except OSError as error:
        raise InputError(f"{folder}: cannot be moved to {place} ({error.strerror})") from None
