"""Which version, command and settings a result comes from. Reports, Parquet files and output folders state it."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import logging
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from ..options import Options

P = ParamSpec("P")
R = TypeVar("R")

# These keywords say where the work runs or where it goes, and never change a result.
_NOT_SETTINGS = {"threads", "cluster", "shard", "progress", "format", "output", "report", "superposed", "baseline"}
_NOT_SETTINGS |= {"per_residue", "per_interface", "per_member", "gdt_curve", "details", "alignment", "head_to_head"}
_NOT_SETTINGS |= {"per_ligand", "per_target", "z_scores"}
_running: ContextVar[tuple[str, dict[str, Any]] | None] = ContextVar("running", default=None)
_warnings: ContextVar[dict[str, None] | None] = ContextVar("warnings", default=None)


def _keep_warning(record: logging.LogRecord) -> bool:
    if (kept := _warnings.get()) is not None and record.levelno == logging.WARNING:
        kept[record.getMessage()] = None
    return True


# A filter does not see the messages of a child logger. So "foldgauge.run" is for those that bear on no result, such
# as how the work goes and where it is kept.
logging.getLogger("foldgauge").addFilter(_keep_warning)


def logged_warnings() -> list[str]:
    """The warnings of the running call so far, each once."""
    return list(_warnings.get() or ())


def provenance() -> dict[str, Any]:
    """foldgauge's `version`, and the `command` and `settings` of the running call, as JSON values."""
    command, settings = _running.get() or ("", {})
    version = importlib.import_module("importlib.metadata").version("foldgauge")
    return {"version": version, "command": command, "settings": settings}


def running_settings() -> dict[str, Any]:
    """The `settings` alone, for which the version need not be looked up."""
    return (_running.get() or ("", {}))[1]


@contextlib.contextmanager
def recording(command: str, call: inspect.BoundArguments) -> Iterator[None]:
    """Take the settings from a call's keywords and their defaults, so that no new option can be forgotten."""
    call.apply_defaults()
    settings = vars(Options()).copy() if "options" in call.arguments else {}
    for name, value in call.kwargs.items():
        is_group = dataclasses.is_dataclass(value) and not hasattr(value, "name")  # of a command's flags
        settings |= vars(value) if is_group else {name: value}
    kept = {name: _plain(value) for name, value in settings.items() if name not in _NOT_SETTINGS and value is not None}
    token, warnings = _running.set((command, kept)), _warnings.set(dict(_warnings.get() or {}))
    try:
        yield
    finally:
        _running.reset(token)
        _warnings.reset(warnings)


def recorded(command: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate the library function behind a command, so that what it writes states its settings."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def run(*arguments: P.args, **keywords: P.kwargs) -> R:
            with recording(command, inspect.signature(function).bind(*arguments, **keywords)):
                return function(*arguments, **keywords)

        return run

    return decorate


def _plain(value: object) -> Any:
    if isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return float(value) if abs(value) < float("inf") else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if dataclasses.is_dataclass(value) and hasattr(value, "name"):  # a measure or a structure
        return value.name
    if hasattr(value, "tolist"):  # a NumPy number or array
        return _plain(value.tolist())
    return f"<{type(value).__name__}>"
