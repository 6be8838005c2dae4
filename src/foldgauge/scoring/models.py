"""Apply a function to every model in some files, folders and archives, on threads and in order."""

import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..structure.reading import ParsedModel, parse
from ..structure.sources import Source, find_sources
from ..structure.structure import Structure
from ..threads import ordered_map

Model = str | os.PathLike[str] | Structure
Models = Model | Iterable[Model]
Outcome = TypeVar("Outcome")


def as_iterable(models: Models) -> Iterable[Model]:
    return [models] if isinstance(models, str | os.PathLike | Structure) else models


def rereadable(model: Model) -> Model | Source:
    """A pipe's content, which could not be read twice; anything else as it is."""
    if isinstance(model, str | os.PathLike) and Path(model).is_fifo():
        with contextlib.suppress(InputError):
            return Source(os.fspath(model), Source(os.fspath(model)).read())
    return model


def map_models(
    function: Callable[[str, Structure], Outcome],
    failed: Callable[[str, str], Outcome],
    models: Iterable[Model | Source],
    threads: int | None,
    *,
    quiet: bool = False,
) -> Iterator[Outcome]:
    """`function(name, structure)` for each model, or `failed(name, cause)`. One model's fault costs no other."""

    def run(model: Structure | ParsedModel) -> Outcome:
        try:
            return function(as_text(model.name), model if isinstance(model, Structure) else model.structure())
        except Exception as error:
            return failed(as_text(model.name), cause_of(model.name, error))

    def start(item: Source | Structure) -> tuple[list[Outcome], list[ParsedModel]]:
        """Finish a single model now. The models of a larger file are handed back, to be spread over the threads."""
        if isinstance(item, Structure):
            return [run(item)], []
        try:
            parsed = parse(item)
        except Exception as error:
            return [failed(as_text(item.name), cause_of(item.name, error))], []
        return ([run(parsed[0])], []) if len(parsed) == 1 else ([], parsed)

    items = (item for model in models for item in _expand(model, quiet))
    for finished, remaining in ordered_map(start, items, threads):
        yield from finished or ordered_map(run, remaining, threads)


def _expand(model: Model | Source, quiet: bool) -> Iterable[Source | Structure]:
    if isinstance(model, Structure | Source):
        return [model]
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"a model is a path or a Structure, not {type(model).__name__}; foldgauge.arrays takes coordinates"
        )
    return find_sources(model, tally={} if quiet else None)


def as_text(name: str) -> str:
    """A file name that any table can hold, even if its bytes are no valid text."""
    return name.encode(errors="backslashreplace").decode()


def cause_of(name: str, error: Exception) -> str:
    if isinstance(error, InputError):
        return as_text(str(error))
    logging.getLogger("foldgauge").debug("Unexpected failure on %s", name, exc_info=error)
    return as_text(f"{name}: unexpected failure ({type(error).__name__}: {error})")
