"""From a crystal's model and reflections to its ensemble: one refinement for each pTLS, and the best of them."""

import contextlib
import dataclasses
import functools
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .ensembles.ensemble import ENSEMBLE_FILE, Ensemble, read_ensemble
from .ensembles.nmr import Trimmed
from .ensembles.spread import spread
from .errors import InputError
from .execution.cluster import workers
from .execution.store import digest
from .files import replacing
from .pairing.target import Target
from .report.ensembles import EnsembleResult, require_apart, write_ensemble
from .report.figures.ensembles import against_ptls
from .report.page import table
from .scoring.models import as_text
from .structure.reading import parse
from .structure.sources import Source
from .table import write_frame
from .threads import thread_count
from .xray.refine import REVISION, Refined, Settings, check_settings, refine
from .xray.reflection_files import read_reflections
from .xray.reflections import Reflections

EXHAUSTIVE_PTLS = (0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)  # as in Li et al. 2016
CLEARLY_WORSE = 0.02  # of R-free above the input's, beyond what another seed would change
RUN_FORMAT = 1
MAX_RUNS = 32
_STOP = 3  # in a run's row of progress, after its share done, R-work and R-free
RunProgress = Callable[[int, int, str], None]
_log = logging.getLogger("foldgauge")


@dataclasses.dataclass(frozen=True)
class _Task:
    place: int
    key: str
    model: Source
    reflections: Reflections
    settings: Settings
    restraints: Source | None


class _StoppedError(Exception):
    pass


def _run(task: _Task, board: Path | None) -> tuple[Refined, dict[str, Any]] | InputError:
    """One run's failure costs no other."""
    row = np.load(board, "r+")[task.place] if board else np.zeros(4)

    def watch(done: int, total: int, r_work: float, r_free: float) -> None:
        if row[_STOP]:
            raise _StoppedError
        row[:_STOP] = done / total, r_work, r_free

    try:
        refined = refine(task.model, task.reflections, task.settings, task.restraints, watch)
        members = [model.structure() for model in parse(Source("the ensemble", refined.mmcif.encode()))]
        return refined, spread(Ensemble.of(Target(members)), task.settings.seed, 1)
    except InputError as error:
        return error


def xray_ensemble(
    model: str | os.PathLike[str],
    reflections: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    ptls: float | Iterable[float] = Settings.ptls,
    restraints: str | os.PathLike[str] | None = None,
    column: str | None = None,
    free_flag: str | None = None,
    equilibration: float = Settings.equilibration,
    acquisition: float = Settings.acquisition,
    members: int = Settings.members,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: RunProgress | None = None,
) -> EnsembleResult:
    """Refine an ensemble for each `ptls`, keep all in `output`, and make the one with the lowest R-free its result.

    Runs that `output` already holds are not repeated, and take part in the choice. The summary's `fits` is false if
    the ensemble fits the data clearly worse than the input does.
    `equilibration` and `acquisition` are in units of the averaging time.
    """
    out = Path(output)
    values = sorted(set(map(float, ptls))) if isinstance(ptls, Iterable) else [float(ptls)]
    if not 0 < len(values) <= MAX_RUNS or not all(0 <= value <= 1 for value in values) or seed < 0:
        raise InputError(f"give 1 to {MAX_RUNS} values of pTLS, each from 0 to 1, and a seed that is not negative")
    if members < 2 or acquisition < 1:
        raise InputError("an ensemble needs 2 members or more, and an acquisition of 1 averaging time or more")
    require_apart(model, out)
    start, measured, library = _loaded(model), _loaded(reflections), _loaded(restraints) if restraints else None
    data = read_reflections(measured, column, free_flag)
    _log.warning("%s.", data.choice)
    inputs = digest(
        str(REVISION),
        start.content,
        measured.content,
        library.content if library else None,
        data.choice,
        os.environ.get("CLIBD_MON"),
    )

    def task_of(place: int, value: float) -> _Task:
        settings = Settings(value, seed, float(equilibration), float(acquisition), members)
        check_settings(settings)
        return _Task(place, digest(inputs, repr(settings)), start, data, settings, library)

    earlier = _earlier_values(out)
    kept = {value: run for value in {*values, *earlier} if (run := _stored(out, task_of(0, value)))}
    needed = [task_of(place, value) for place, value in enumerate(values) if value not in kept]
    if others := [value for value in earlier if value not in kept]:
        names = ", ".join(_folder(out, value).name for value in others)
        _log.warning("Of other inputs or settings, and replaced or left out of the choice: %s in %s.", names, out)
    with replacing(out / ".writable"):  # before the work, not after it
        pass
    (out / ".writable").unlink()
    failures = _complete(needed, out, threads, cluster, progress)
    kept |= {task.settings.ptls: run for task in needed if (run := _stored(out, task))}
    runs = [kept[value] for value in sorted(kept)]
    if not runs:
        raise next(iter(failures.values()))
    notices = [*dict.fromkeys(text for run in runs for text in run.pop("notices"))]
    notices += [f"The run at pTLS {value:g} failed: {error}" for value, error in failures.items()]
    best = min(runs, key=lambda run: run["r_free"])
    fits = best["r_free"] <= best["start_r_free"] + CLEARLY_WORSE
    if not fits:
        notices.append(
            f"The ensemble fits the data clearly worse than its input (R-free {best['r_free']:.3f} against "
            f"{best['start_r_free']:.3f}). Do not use it for error bars; try other values of pTLS."
        )
    for notice in notices:
        _log.warning("%s", notice)
    summary = {"ensemble": as_text(start.name), **best, "fits": fits, "failed_runs": len(failures)}
    return _publish(out, summary, pl.DataFrame(runs), [f"{data.choice}.", *notices])


def _loaded(path: str | os.PathLike[str]) -> Source:
    return Source(os.fspath(path), Source(os.fspath(path)).read())


def _folder(out: Path, ptls: float) -> Path:
    return out / f"ptls_{ptls!r}"


def _earlier_values(out: Path) -> list[float]:
    names = (re.fullmatch(r"ptls_(0\.[0-9]+|1\.0)", path.parent.name) for path in out.glob("ptls_*/run.json"))
    return sorted(float(name[1]) for name in names if name)


def _stored(out: Path, task: _Task) -> dict[str, Any] | None:
    """A finished run's figures, if its folder has them for these inputs and its ensemble is intact."""
    folder = _folder(out, task.settings.ptls)
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((folder / "run.json").read_text())
        intact = stored["key"] == task.key and stored["checksum"] == digest((folder / ENSEMBLE_FILE).read_bytes())
        return dict(stored["run"]) if stored["format"] == RUN_FORMAT and intact else None
    return None


def _complete(
    tasks: list[_Task], out: Path, threads: int | None, cluster: str | None, progress: RunProgress | None
) -> dict[float, InputError]:
    """Run and store the tasks. Returns the errors by pTLS."""
    failures = {}
    count = min(thread_count(threads), len(tasks) or 1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, workers(count, cluster, 0) as pool:
        # Threads and processes alike can write their progress to a mapped file.
        path, places = Path(scratch, "progress.npy"), [task.place for task in tasks]
        board = np.lib.format.open_memmap(path, "w+", float, (MAX_RUNS, 4))

        def show() -> None:
            running = [
                f"pTLS {task.settings.ptls:g}: R-work {board[task.place, 1]:.3f}, R-free {board[task.place, 2]:.3f}"
                for task in tasks
                if 0 < board[task.place, 0] < 1
            ]
            if progress:
                progress(int(100 * board[places, 0].mean()), 100, running[0] if running else "")

        try:
            for task, outcome in pool.run(functools.partial(_run, board=None if cluster else path), tasks, show):
                board[task.place, 0] = 1
                if isinstance(outcome, InputError):
                    failures[task.settings.ptls] = outcome
                else:
                    _store(_folder(out, task.settings.ptls), task.key, *outcome)
        finally:
            board[:, _STOP] = 1
    return dict(sorted(failures.items()))


def _store(folder: Path, key: str, refined: Refined, stats: dict[str, Any]) -> None:
    figures = {name: value for name, value in vars(refined).items() if name not in ("mmcif", "pdb")}
    record = {"format": RUN_FORMAT, "key": key, "checksum": digest(refined.mmcif.encode()), "run": stats | figures}
    (folder / "ensemble.pdb").unlink(missing_ok=True)
    # The record comes last, so that it vouches for the files.
    for name, text in {
        ENSEMBLE_FILE: refined.mmcif,
        "ensemble.pdb": refined.pdb,
        "run.json": json.dumps(record, indent=1),
    }.items():
        if text is not None:
            with replacing(folder / name) as scratch:
                scratch.write_bytes(text.encode())


def _publish(out: Path, summary: dict[str, Any], runs: pl.DataFrame, notices: list[str]) -> EnsembleResult:
    folder = _folder(out, summary["ptls"])
    for name in (ENSEMBLE_FILE, "ensemble.pdb"):
        (out / name).unlink(missing_ok=True)
        if (folder / name).exists():
            with replacing(out / name) as scratch:
                shutil.copyfile(folder / name, scratch)
    runs = runs.select("ptls", "r_work", "r_free", pl.exclude("ptls", "r_work", "r_free"))
    write_frame(runs, out / "runs.tsv")
    ensemble = Ensemble.of(read_ensemble(folder))
    whole = Trimmed(ensemble, np.ones(len(ensemble.structure), bool))
    digits = dict.fromkeys(["r_work", "r_free", "start_r_work", "start_r_free", "bond_rms"], 3)
    return write_ensemble(
        whole, out, summary, "xray", None, runs=table(runs, None, digits), chart=against_ptls(runs), notices=notices
    )
