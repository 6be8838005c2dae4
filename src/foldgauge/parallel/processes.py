"""Tasks on this machine: on threads, which start at once, and on processes if the work turns out to be long.

Between kernels a task holds the interpreter's lock, so threads gain little beyond three or four cores.
"""

import contextlib
import importlib
import logging
import math
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..text import worded
from .garbage import defer_first_collection

MANY_CORES = 4
_FEW_CORES_PATIENCE = 5  # times the usual, since processes gain only a quarter there
# The one warning is that a killed parent's semaphores are being cleaned up.
_CHILD = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore:resource_tracker"}
# A worker that loads a large target grows, which loky would take for a leak.
_WORKER = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_starting = threading.Lock()
_resident: list[Callable[..., Any]] = []


class Local:
    """After `patience` seconds processes start, and once they are ready they get the tasks. With 0 they get all.

    Each process receives the first task's function just once, so that what this derives and keeps is derived once.
    Where no process can start, as inside a daemonic one, the threads go on.
    Work that is not `thread_safe` has one thread, which starts without waiting and goes on beside the processes.
    """

    def __init__(self, count: int, patience: float, thread_safe: bool) -> None:
        self._count, self._thread_safe, self._waits = count, thread_safe, thread_safe and not patience
        self._threads, self._starter = ThreadPoolExecutor(count if thread_safe else 1), ThreadPoolExecutor(1)
        if thread_safe and count < MANY_CORES:
            # Work that is known to be slow spends its time in kernels, so a few threads do as well as processes.
            patience = patience * _FEW_CORES_PATIENCE if patience else math.inf
        self._change = time.monotonic() + (patience if count > 1 else math.inf)
        self._stack, self._function = contextlib.ExitStack(), None
        self._processes: Any = None
        self._started: Future[Future[int]] | None = None
        self._latest = deque[Future[Any]](maxlen=2)  # of the tasks that went to threads

    def capacity(self) -> int:
        return self._count if self._thread_safe or self._has_processes() else 1

    def submit(self, runner: Callable[..., Any], function: Callable[..., Any], task: object) -> Any:
        """Return the future of `runner(function, task)`."""
        if not self._started and time.monotonic() >= self._change:
            self._started = self._starter.submit(self._start, function)
        if self._has_processes() and (self._thread_safe or sum(not f.done() for f in self._latest) == 2):
            return self._processes.submit(runner, _call_resident if function is self._function else function, task)
        self._latest.append(self._threads.submit(runner, function, task))
        return self._latest[-1]

    def _has_processes(self) -> bool:
        def has_succeeded(future: Future[Any]) -> bool:
            return (future.done() or self._waits) and not future.exception()

        return bool(self._started and has_succeeded(self._started) and has_succeeded(self._started.result()))

    def _start(self, function: Any) -> Any:
        count = self._count if self._thread_safe else self._count - 1
        self._function, self._processes = function, self._stack.enter_context(_process_pool(count, function))
        return self._processes.submit(os.getpid)

    def __enter__(self) -> "Local":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._starter.shutdown()
        self._stack.close()
        self._threads.shutdown(cancel_futures=True)
        if isinstance(error, BrokenExecutor):
            raise InputError(
                worded("a worker process died, perhaps out of memory; run again with fewer --threads")
            ) from None


@contextlib.contextmanager
def child_environment(**variables: str) -> Iterator[None]:
    """For starting Python processes, which would otherwise import whatever `random.py` lies in the current folder."""
    variables |= _CHILD
    with _starting:
        before = {name: os.environ.pop(name, None) for name in variables}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]
            os.environ.update({name: value for name, value in before.items() if value is not None})


@contextlib.contextmanager
def _process_pool(count: int, resident: Callable[..., Any]) -> Iterator[Executor]:
    """Never cancel its futures: loky would fail on them when it kills the workers."""
    # Unlike the standard library's, loky's processes do not run the user's script again.
    import loky

    with tempfile.TemporaryDirectory(prefix="foldgauge-") as folder, contextlib.ExitStack() as stack:
        # Through a pipe, a large target would make the processes start one after the other.
        (file := Path(folder, "resident")).write_bytes(loky.backend.reduction.dumps(resident))
        with child_environment(), ThreadPoolExecutor(1) as launcher:
            # loky's count heeds a container's quota, and each process costs memory.
            pool = loky.ProcessPoolExecutor(
                min(count, loky.cpu_count()), initializer=_prepare, initargs=(os.getpid(), file), env=_WORKER
            )
            stack.callback(pool.shutdown, kill_workers=True)
            launcher.submit(_launch, pool).result()
        yield pool


def _launch(pool: Executor) -> None:
    """The first task starts all processes. They inherit this thread's mask, and leave these signals to the parent."""
    if sys.platform != "win32":
        importlib.import_module("multiprocessing.resource_tracker").ensure_running()  # whose start clears the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    pool.submit(int)


def _prepare(parent: int, resident: Path) -> None:
    """Leave Ctrl+C to the parent, and end if it is killed."""

    def watch() -> None:
        _wait_for_end(parent)
        shutil.rmtree(resident.parent, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    defer_first_collection()
    logging.getLogger("foldgauge.run").setLevel(logging.ERROR)  # or each would say that it compiles
    threading.Thread(target=watch, daemon=True).start()
    _resident.append(pickle.loads(resident.read_bytes()))


def _wait_for_end(parent: int) -> None:
    if sys.platform == "win32":  # There an orphan keeps its parent's id.
        import psutil

        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
    else:
        while os.getppid() == parent:
            time.sleep(0.2)


def _call_resident(item: object) -> Any:
    return _resident[0](item)
