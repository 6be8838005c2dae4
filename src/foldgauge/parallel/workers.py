"""Map a function over a stream of items, on threads, processes or a Dask cluster."""

import contextlib
import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ..errors import InputError
from .processes import Local

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_THREADS = 1024
PATIENCE = 1.0  # s, about what it takes to start the processes
_TASK_SECONDS, _LARGEST_TASK = 0.03, 32
_log = logging.getLogger("foldgauge")
_task_warnings: ContextVar[list[str] | None] = ContextVar("task_warnings", default=None)


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    return threads


@dataclass(frozen=True)
class Workers:
    """Only a few items for each worker are in memory at a time."""

    submit: Callable[..., Future[Any]]
    capacity: Callable[[], int]
    """How many tasks can run at once, which changes as workers come and go."""

    def map(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Yield the outcomes in the order of the items."""
        if self.capacity() == 1:
            return map(function, items)
        return (outcome for _, outcome in self.run(function, items, in_order=True))

    def run(
        self,
        function: Callable[[Item], Outcome],
        items: Iterable[Item],
        idle: Callable[[], object] = lambda: None,
        *,
        in_order: bool = False,
    ) -> Iterator[tuple[Item, Outcome]]:
        """Yield each item with its outcome when it finishes. `idle` is called at least once a second.

        The tasks' warnings are logged here, each once, so that they reach the user from any process or machine.
        """
        remaining, size, running, logged = iter(items), 1, dict[Future[Any], list[Item]](), set[str]()
        while True:
            while len(running) < 2 * self.capacity() and (task := list(itertools.islice(remaining, size))):
                running[self.submit(_run_task, function, task)] = task
            if not running:
                return
            done = wait([next(iter(running))] if in_order else running, 1.0, FIRST_COMPLETED).done
            # What has succeeded comes first, so that a failure beside it does not lose it.
            for future in sorted(done, key=lambda future: bool(future.exception())):
                outcomes, seconds, warnings = future.result()
                for warning in warnings:
                    if warning not in logged:
                        logged.add(warning)
                        _log.warning("%s", warning)
                if in_order:  # Each task wakes this thread, which competes for the GIL, so quick items share a task.
                    size = min(size + 1, _LARGEST_TASK) if seconds < _TASK_SECONDS else max(size // 2, 1)
                yield from zip(running.pop(future), outcomes, strict=True)
            idle()


def _run_task(function: Callable[[Item], Outcome], task: list[Item]) -> tuple[list[Outcome], float, list[str]]:
    """The outcomes, the seconds that they took, and the warnings, which are held back for the caller."""
    warnings: list[str] = []
    start, token = time.perf_counter(), _task_warnings.set(warnings)
    try:
        return [function(item) for item in task], time.perf_counter() - start, warnings
    finally:
        _task_warnings.reset(token)


def _hold_warning(record: logging.LogRecord) -> bool:
    if (warnings := _task_warnings.get()) is None or record.levelno != logging.WARNING:
        return True
    warnings.append(record.getMessage())
    return False


_log.addFilter(_hold_warning)


@contextlib.contextmanager
def workers(
    threads: int | None,
    cluster: str | None = None,
    *,
    portable: bool = True,
    slow: bool = False,
    thread_safe: bool = True,
) -> Iterator[Workers]:
    """Start workers on this machine, or connect to the Dask scheduler at the address `cluster`.

    If the function, the items and the outcomes are `portable`, long work on this machine moves to processes.
    Work that is known to be `slow` starts them at once. `thread_safe` is as in `Local`.
    """
    count = thread_count(threads)
    if cluster is None:
        with Local(count, 0 if slow else PATIENCE if portable else math.inf, thread_safe) as pool:
            yield Workers(pool.submit, pool.capacity)
    else:
        from .cluster import connect

        with connect(cluster) as (submit, capacity):
            yield Workers(submit, capacity)


def ordered_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], threads: int | None, *, portable: bool = False
) -> Iterator[Outcome]:
    """Run `Workers.map` on workers that end with it."""
    with workers(threads, portable=portable) as pool:
        yield from pool.map(function, items)
