"""Run a function over a stream of items on several threads. Kernels release the GIL, so threads are enough."""

import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 1024
_TASK_SECONDS, _LARGEST_TASK = 0.015, 16


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    return threads


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int | None) -> Iterator[Result]:
    """Results in the order of the items. Only a few items a thread are in memory at a time."""
    count = thread_count(threads)
    if count == 1:
        yield from map(function, items)
        return

    def run(task: list[Item]) -> tuple[list[Result], float]:
        start = time.perf_counter()
        return [function(item) for item in task], time.perf_counter() - start

    pool, remaining, size = ThreadPoolExecutor(count), iter(items), 1
    running: deque[Future[tuple[list[Result], float]]] = deque()
    try:
        while True:
            while len(running) < 2 * count and (task := list(itertools.islice(remaining, size))):
                running.append(pool.submit(run, task))
            if not running:
                return
            results, seconds = running.popleft().result()
            # Each task wakes this thread, which competes for the GIL, so quick items go several to a task.
            size = min(size + 1, _LARGEST_TASK) if seconds < _TASK_SECONDS else max(size // 2, 1)
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
