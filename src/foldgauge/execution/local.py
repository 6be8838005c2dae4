"""Tasks on this machine: on threads, which start at once, and on processes if the work turns out to be long.

Between kernels a task holds the interpreter's lock, so threads gain little beyond three or four cores.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import loky

Outcome = TypeVar("Outcome")
FEWEST_PROCESSES = 4
PATIENCE = 2.0  # s, about what it takes to start the processes


class Local(Executor):
    """Tasks that are submitted after `patience` seconds go to processes."""

    def __init__(self, count: int, patience: float) -> None:
        self._count, self._threads = count, ThreadPoolExecutor(count)
        self._processes: Any = None
        self._change = time.monotonic() + (patience if count >= FEWEST_PROCESSES else float("inf"))

    def submit(self, function: Callable[..., Outcome], /, *arguments: Any, **keywords: Any) -> Future[Outcome]:
        if not self._processes and time.monotonic() >= self._change:
            # Unlike the standard library's, loky's processes do not run the user's script again.
            single = dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
            self._processes = loky.ProcessPoolExecutor(
                self._count, initializer=_follow, initargs=(os.getpid(),), env=single
            )
        future: Future[Outcome] = (self._processes or self._threads).submit(function, *arguments, **keywords)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._processes:
            self._processes.shutdown(kill_workers=True)
        self._threads.shutdown(wait, cancel_futures=cancel_futures)


def _follow(parent: int) -> None:
    """Leave Ctrl+C to the parent, and end if it is killed."""

    def watch() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("foldgauge").setLevel(logging.ERROR)  # or each would say that it compiles
    threading.Thread(target=watch, daemon=True).start()
