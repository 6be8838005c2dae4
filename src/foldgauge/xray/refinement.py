"""Refine a crystal's model against its reflections once for each pTLS, and choose the best ensemble."""

import dataclasses
import functools
import os
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..ensembles.ensemble import checked_ensemble
from ..ensembles.spread import spread
from ..errors import InputError
from ..io.reading import parse
from ..io.sources import Source
from ..pairing.target import Target
from ..parallel.store import digest
from ..parallel.workers import workers
from ..scoring.models import as_text
from ..structure.ensemble import Ensemble
from .choice import best_run, default_values
from .refine import REVISION, Refined, Settings, refine
from .reflection_files import read_reflections
from .reflections import Reflections
from .runs import Run, bring_forward, find_runs, run_folder, store_run

_STOP = 3  # A run's row of progress holds its share done, R-work, R-free, and at this index the flag to stop.
RunProgress = Callable[[int, int, str], None]


@dataclasses.dataclass(frozen=True)
class Inputs:
    """All runs share these inputs. `identity` is a digest of everything but the settings that decides a result."""

    model: Source
    reflections: Reflections
    restraints: Source | None
    identity: str
    origin: dict[str, str]
    """These are the files' names and the choice of data."""

    def key(self, settings: Settings) -> str:
        """Return the key under which a run is stored. It must stay the same from release to release."""
        return digest(self.identity, repr(settings))


@dataclasses.dataclass(frozen=True)
class _Finished:
    refined: Refined
    ensemble: Ensemble
    stats: dict[str, Any]


class _StoppedError(Exception):
    pass


def read_inputs(
    model: str | os.PathLike[str],
    reflections: str | os.PathLike[str],
    restraints: str | os.PathLike[str] | None,
    column: str | None,
    free_flag: str | None,
) -> Inputs:
    def loaded(path: str | os.PathLike[str]) -> Source:
        return Source(os.fspath(path), Source(os.fspath(path)).read())

    start, measured, library = loaded(model), loaded(reflections), loaded(restraints) if restraints else None
    data = read_reflections(measured, column, free_flag)
    contents = start.content, measured.content, library.content if library else None
    identity = digest(str(REVISION), *contents, data.choice, os.environ.get("CLIBD_MON"))
    files = {"model": start, "reflections": measured, "restraints": library}
    names = {role: as_text(source.name) for role, source in files.items() if source}
    return Inputs(start, data, library, identity, names | {"data": data.choice})


def refine_all(
    out: Path,
    inputs: Inputs,
    settings: Settings,
    values: list[float] | None,
    cores: int,
    cluster: str | None,
    progress: RunProgress | None,
) -> tuple[list[Run], Ensemble, dict[float, InputError]]:
    """Refine and store the runs that `out` lacks. Return all runs, the best run's members, and the errors by pTLS.

    The `values` of pTLS run side by side. Without them, the default's run one by one, for as long as they are needed.
    """
    runs, failures, parsed = _reusable(out, inputs, settings), dict[float, InputError](), None
    for batch in [values] if values else ([ptls] for ptls in default_values(runs)):
        needed = [dataclasses.replace(settings, ptls=ptls) for ptls in batch if ptls not in runs]
        with closing(_outcomes(inputs, needed, cores, cluster, progress)) as outcomes:
            for tried, outcome in outcomes:
                if isinstance(outcome, InputError):
                    failures[tried.ptls] = outcome
                    continue
                runs[tried.ptls] = _store(out, inputs, tried, outcome)
                if best_run(runs.values()) is runs[tried.ptls]:
                    parsed = outcome.ensemble
    if not runs:
        raise failures[min(failures)]
    placed = bring_forward(out, [runs[ptls] for ptls in sorted(runs)])
    return placed, parsed or _ensemble_of(best_run(placed).mmcif()), failures


def _reusable(out: Path, inputs: Inputs, settings: Settings) -> dict[float, Run]:
    """Find the intact runs of these inputs and settings, at any pTLS."""
    kept = {}
    for run in find_runs(out):
        ptls = run.figures["ptls"]
        if ptls not in kept and run.key == inputs.key(dataclasses.replace(settings, ptls=ptls)):
            with suppress(InputError):
                run.pdb()  # Reading the gzip file verifies its checksum.
                if run.checksum == digest(run.mmcif()):
                    kept[ptls] = run
    return kept


def _ensemble_of(mmcif: bytes) -> Ensemble:
    return checked_ensemble(Target([model.structure() for model in parse(Source("the ensemble", mmcif))]))


def _outcomes(
    inputs: Inputs, needed: list[Settings], cores: int, cluster: str | None, progress: RunProgress | None
) -> Generator[tuple[Settings, _Finished | InputError]]:
    if not needed:
        return
    count = min(cores, len(needed))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, workers(count, cluster, slow=True) as pool:
        # Threads and processes alike can write their progress to a mapped file.
        path = Path(scratch, "progress.npy")
        board = np.lib.format.open_memmap(path, "w+", float, (len(needed), 4))

        def show() -> None:
            running = (
                f"pTLS {settings.ptls:g}: R-work {r_work:.3f}, R-free {r_free:.3f}"
                for settings, (done, r_work, r_free, _) in zip(needed, board, strict=True)
                if 0 < done < 1
            )
            if progress:
                progress(int(100 * board[:, 0].mean()), 100, next(running, ""))

        work = functools.partial(_refine_one, inputs, None if cluster else path, 1 if cluster else cores // count)
        try:
            for (place, settings), outcome in pool.run(work, enumerate(needed), show):
                board[place, 0] = 1
                yield settings, outcome
        finally:
            board[:, _STOP] = 1


def _refine_one(inputs: Inputs, board: Path | None, threads: int, task: tuple[int, Settings]) -> _Finished | InputError:
    """Refine at one pTLS, and return any `InputError`, so that other runs go on. Only the statistics use `threads`."""
    place, settings = task
    row = np.load(board, "r+")[place] if board else np.zeros(4)

    def watch(done: int, total: int, r_work: float, r_free: float) -> None:
        if row[_STOP]:
            raise _StoppedError
        row[:_STOP] = done / total, r_work, r_free

    try:
        refined = refine(inputs.model, inputs.reflections, settings, inputs.restraints, watch)
        ensemble = _ensemble_of(refined.mmcif.encode())
        return _Finished(refined, ensemble, spread(ensemble, settings.seed, threads))
    except InputError as error:
        return error


def _store(out: Path, inputs: Inputs, settings: Settings, finished: _Finished) -> Run:
    refined = finished.refined
    fit = {name: value for name, value in vars(refined).items() if name not in ("mmcif", "pdb", "notices")}
    folder, figures = run_folder(out, settings.ptls), finished.stats | fit
    run = Run(folder, inputs.key(settings), digest(refined.mmcif.encode()), figures, refined.notices)
    store_run(run, refined.mmcif, refined.pdb, inputs.origin | vars(settings))
    return run
