"""The jobs of one folder, from submission to expiry."""

import contextlib
import errno
import logging
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock

from ..errors import InputError
from .child import TICK, Child
from .disk import Disk, Files, files_under
from .job import RECORD, UNPACKED, Job
from .limits import Limits

_SURVEY_SECONDS, _SWEEP_SECONDS = 0.5, 60
_TARGET_SECONDS = 600  # The page needs a target's list of chains only until it has read it.
_FOR_UPLOADS = 0.9  # of the disk's limit. The rest is kept for the results of the jobs that were accepted.
_ADVICE = "Send fewer or smaller structures, or run foldgauge on your own computer"
_NO_SPACE = "the server has no disk space left for this. Delete jobs that you no longer need, or try again later"
_log = logging.getLogger("foldgauge")


class FullError(Exception):
    pass


class Queue:
    """Refinements wait in a separate queue with its own worker, so that they cannot delay scoring."""

    def __init__(self, folder: Path, limits: Limits, cores: int) -> None:
        self.folder, self.limits, self._cores = folder, limits, cores
        self.jobs: dict[str, Job] = {}
        self.progress: dict[str, tuple[int, int | None, str]] = {}
        """This has the progress of exactly those jobs that a worker holds."""
        self._waiting = {refining: deque[str]() for refining in (False, True)}
        self._changed, self._stopping, self._starting = threading.Condition(), threading.Event(), threading.Lock()
        self._scratch, self._disk = folder / ".foldgauge-scratch", Disk()

    def __enter__(self) -> Self:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            self._lock = filelock.FileLock(self.folder / "server.lock", timeout=0)
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"another server is using {self.folder}; stop it, or choose other --jobs") from None
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(0o700)
        for job in sorted(self._records(), key=lambda job: job.created):
            self.jobs[job.id] = job
            self._disk.add(job.id, files_under(self.folder / job.id))
            if not job.finished:
                self._update(job.id, state="queued")
        self._threads = [threading.Thread(target=self._sweep)]
        for refining in [False] * min(max(self._cores // 2, 2), 8) + [True]:
            self._threads.append(threading.Thread(target=self._serve, args=(refining,)))
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        self._lock.release()

    @contextlib.contextmanager
    def submitting(self, job: Job) -> Iterator[Path]:
        """Yield a folder to put the job's files in. The job exists only once the block has succeeded."""
        folder = self._scratch / job.id
        try:
            folder.mkdir(0o700)
            yield folder
            job.save(folder)
            files = files_under(folder)
            with self._changed:
                self._require_room(job)
                if not self._fits(files, _FOR_UPLOADS):
                    raise FullError(_NO_SPACE)
                folder.rename(self.folder / job.id)
                self.jobs[job.id] = job
                self._disk.add(job.id, files)
                self._enqueue(job)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise FullError(_NO_SPACE) from None
            if job.parent and job.parent not in self.jobs:
                raise InputError("the earlier job has just been deleted") from None
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def ahead(self, job: Job) -> int:
        return sum(other.created < job.created for other in self._unfinished(job.refines))

    def cancel(self, job: Job) -> None:
        """Cancel the job, and return when no worker holds it any more."""
        with self._changed:
            self._update(job.id, state="cancelled")
            self._changed.wait_for(lambda: job.id not in self.progress)

    def delete(self, job: Job) -> None:
        with self._changed:
            self.cancel(job)
            if self.jobs.pop(job.id, None):
                self._disk.remove(job.id)
                with contextlib.suppress(FileNotFoundError):
                    (self.folder / job.id).rename(self._scratch / job.id)
        shutil.rmtree(self._scratch / job.id, ignore_errors=True)

    def _records(self) -> Iterator[Job]:
        for path in self.folder.glob(f"*/{RECORD}"):
            try:
                job = Job.model_validate_json(path.read_bytes())
            except (ValueError, OSError):
                _log.warning("%s is damaged or from a newer foldgauge, and is left alone.", path)
                continue
            if job.id == path.parent.name:
                yield job

    def _unfinished(self, refining: bool) -> list[Job]:
        return [job for job in list(self.jobs.values()) if not job.finished and job.refines == refining]

    def _require_room(self, job: Job) -> None:
        if sum(other.id != job.id for other in self._unfinished(job.refines)) >= self.limits.queue:
            raise FullError(f"the queue is at its limit of {self.limits.queue} jobs. Try again in a few minutes")

    def _fits(self, files: Files, share: float = 1) -> bool:
        return self._disk.used + self._disk.growth(files) <= share * self.limits.disk_mb * 2**20

    def _disk_fault(self, files: Files) -> str | None:
        if self._disk.growth(files) > self.limits.results_mb * 2**20:
            return f"the results passed the limit of {self.limits.results_mb:g} MiB. Send fewer models at a time"
        return None if self._fits(files) else _NO_SPACE

    def _enqueue(self, job: Job) -> None:
        self._waiting[job.refines].append(job.id)
        self._changed.notify_all()

    def _update(self, identity: str, **changes: Any) -> Job | None:
        """Change and save a job's record. A finished or deleted job stays as it is, and gives None."""
        with self._changed:
            if not (job := self.jobs.get(identity)) or job.finished:
                return None
            job = job.model_copy(update=changes)
            if "inputs" in changes and job.refines:
                try:
                    self._require_room(job)
                except FullError as error:
                    job.state, job.message = "failed", str(error)
            job.finished = None if job.state in ("queued", "running") else time.time()
            self.jobs[identity] = job
            try:
                job.save(self.folder / identity)
            except (InputError, OSError) as error:
                _log.error("A job's record could not be saved: %s", error)
            if job.state == "queued":
                self._enqueue(job)
            return job

    def _take(self, refining: bool) -> Job | None:
        """Wait for the next job. Return None when the server stops."""
        with self._changed:
            while not self._stopping.is_set():
                if not self._waiting[refining]:
                    self._changed.wait()
                elif job := self._update(self._waiting[refining].popleft(), state="running"):
                    self.progress[job.id] = (0, None, "")
                    return job
        return None

    def _start(self, refining: bool) -> Child:
        # Workers start one at a time, because the first may have to compile the kernels.
        with self._starting:
            child = Child(self.limits, refining)
            child.wait_until_ready(self._stopping)
        return child

    def _serve(self, refining: bool) -> None:
        child = None if refining else self._start(refining)
        while job := self._take(refining):
            if not (child and child.process.is_alive()):
                child = self._start(refining)
            changes = self._watch(child, job)
            if not child.is_fresh():
                child.kill()
            self._settle(job, changes)
            if not (child.process.is_alive() or refining or self._stopping.is_set()):
                child = self._start(refining)
        if child:
            child.kill()

    def _settle(self, job: Job, changes: dict[str, Any]) -> None:
        """Record how a job has ended, and count its files. One without a result keeps only its uploads."""
        folder = self.folder / job.id
        shutil.rmtree(folder / UNPACKED, ignore_errors=True)
        files = files_under(folder)
        with self._changed:
            if changes.get("state") in ("done", "queued") and (fault := self._disk_fault(files)):
                changes = {"state": "failed", "message": fault}
            if changes.get("state") == "failed" or self.jobs[job.id].state == "cancelled":
                for path in folder.iterdir():
                    if path.is_dir() and path.name not in job.inputs:
                        shutil.rmtree(path, ignore_errors=True)
                files = files_under(folder)
            self._disk.add(job.id, files)
            del self.progress[job.id]
            if changes:  # This comes last, because readers of the record take no lock.
                self._update(job.id, **changes)
            self._changed.notify_all()

    def _watch(self, child: Child, job: Job) -> dict[str, Any]:
        """Send the child a job, and return the changes to its record. The child is killed unless it finishes."""
        minutes = self.limits.refinement_minutes if job.refines else self.limits.minutes
        deadline, survey = time.monotonic() + 60 * minutes, time.monotonic() + _SURVEY_SECONDS
        threads = 1 if job.one_thread else max(self._cores - 1, 1) if job.refines else self._cores
        fault = None
        try:
            child.pipe.send((job, self.folder / job.id, threads))
            while not (fault or self._stopping.is_set()) and self.jobs[job.id].state == "running":
                if child.pipe.poll(TICK):
                    news = child.pipe.recv()
                    if isinstance(news, dict):
                        return news
                    if isinstance(news, tuple):
                        self.progress[job.id] = news
                if time.monotonic() > deadline:
                    fault = f"the job passed the limit of {minutes:g} minutes. {_ADVICE}"
                elif child.memory_mb() > self.limits.memory_mb:
                    if threads > 1:  # Each thread holds a model, so that more cores must not make a job fail.
                        child.kill()
                        return {"state": "queued", "one_thread": True}
                    fault = f"the job passed the limit of {self.limits.memory_mb:g} MiB of memory. {_ADVICE}"
                elif time.monotonic() > survey:
                    survey = time.monotonic() + _SURVEY_SECONDS
                    child.find_helpers()
                    fault = self._disk_fault(files_under(self.folder / job.id))
        except (EOFError, OSError):
            # A service manager signals the children along with the server, and their jobs must then stay unfinished.
            if not self._stopping.wait(3):
                fault = f"the worker died, perhaps out of memory. {_ADVICE}"
        child.kill()
        return {"state": "failed", "message": fault} if fault else {}

    def _sweep(self) -> None:
        kept = self.limits.days * 86_400
        while True:
            for job in list(self.jobs.values()):
                if job.finished and time.time() - job.finished > (_TARGET_SECONDS if job.kind == "target" else kept):
                    self.delete(job)
            if self._stopping.wait(min(_SWEEP_SECONDS, kept)):
                return
