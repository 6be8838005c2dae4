"""The server's handle on a worker process."""

import contextlib
import json
import multiprocessing
import threading

import psutil

from ..parallel.processes import child_environment
from ..text import WORDING
from .limits import Limits
from .wording import WORDS
from .worker import work

TICK = 0.05  # s, between two looks at a worker
_PROGRAM_MB = 300  # about what a process takes before it has read any file


class Child:
    def __init__(self, limits: Limits, refining: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, child_end = context.Pipe()
        self.process = context.Process(target=work, args=(child_end, limits, refining))
        with child_environment(**{WORDING: json.dumps(WORDS)}):
            self.process.start()
        child_end.close()
        self._limits = limits
        self._helpers: list[psutil.Process] = []
        self._compiler_mb = 0.0

    def wait_until_ready(self, stopping: threading.Event) -> None:
        """The first worker on a machine compiles the kernels. The memory that this leaves behind is no job's."""
        with contextlib.suppress(BrokenPipeError):  # Windows raises it if the child has died.
            while not (stopping.is_set() or self.pipe.poll(TICK)):
                pass
        self._compiler_mb = max(self.memory_mb() - _PROGRAM_MB, 0)

    def find_helpers(self) -> None:
        """List the processes that the worker has started. This is too slow to do with every look at the memory."""
        with contextlib.suppress(psutil.Error):
            self._helpers = psutil.Process(self.process.pid).children(recursive=True)

    def memory_mb(self) -> float:
        """The worker's resident memory, and what its helpers hold beside the program, so that more cores cost none."""
        total = 0.0
        helpers = [(helper.pid, _PROGRAM_MB) for helper in self._helpers]
        for pid, uncounted_mb in [(self.process.pid, self._compiler_mb), *helpers]:
            with contextlib.suppress(psutil.Error):
                total += max(psutil.Process(pid).memory_info().rss / 2**20 - uncounted_mb, 0)
        return total

    def is_fresh(self) -> bool:
        """Memory that an earlier job has left in a worker must not take the next one over the limit."""
        return self.process.is_alive() and self.memory_mb() < _PROGRAM_MB + self._limits.memory_mb / 5

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        for helper in self._helpers:
            with contextlib.suppress(psutil.Error):
                helper.kill()
