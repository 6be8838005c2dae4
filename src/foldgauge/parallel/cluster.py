"""Run tasks on a Dask cluster."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from ..errors import InputError
from .store import digest

CONNECT_SECONDS = 15


@contextlib.contextmanager
def connect(cluster: str) -> Iterator[tuple[Callable[..., Future[Any]], Callable[[], int]]]:
    """Yield a function that submits a task, and one that counts the cluster's threads."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask: install foldgauge with its extra `cluster`") from None
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {cluster} ({error})") from None

    def submit(runner: Any, function: Any, task: object) -> Any:
        # Dask looks into containers among a task's arguments, and a partial hides them.
        return executor.submit(_on_worker, _code_version(), functools.partial(runner, function, task))

    with client:
        executor = client.get_executor(pure=False)
        if not client.nthreads():
            logging.getLogger("foldgauge.run").warning("The cluster has no workers yet. Waiting for them.")
        try:
            yield submit, lambda: max(1, sum(client.nthreads().values()))
        except (distributed.KilledWorker, distributed.comm.CommClosedError, CancelledError) as error:
            raise InputError(f"the cluster failed ({error}). What is stored is safe; run again to go on.") from None


def _on_worker(version: str, call: Callable[[], Any]) -> Any:
    """Each task checks its worker's code first, since a worker may join at any time."""
    if version != _code_version():
        raise InputError("a worker of the cluster has another version of foldgauge; install the same one everywhere")
    return call()


@functools.cache
def _code_version() -> str:
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))
