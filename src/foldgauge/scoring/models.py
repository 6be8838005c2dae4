"""Apply a function to every model in some files, folders and archives, on several cores and in order."""

import contextlib
import functools
import itertools
import logging
import os
import re
import stat
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from ..errors import InputError
from ..io.ligand_files import files_of_each
from ..io.molfiles import Record
from ..io.predictors import predictions_of
from ..io.reading import ParsedModel, parse, parse_with_poses, read_ligands
from ..io.samples import may_be_prediction
from ..io.sources import Source, find_sources
from ..io.trajectories import read_frames, with_topology
from ..options import Options
from ..pairing.comparison import Poses
from ..pairing.target import Target
from ..parallel.workers import workers
from ..structure.conversion import converted
from ..structure.ligands import Ligand, with_ligands
from ..structure.structure import Structure

Model = str | os.PathLike[str] | Structure
Models = Model | Iterable[Model]
Outcome = TypeVar("Outcome")
Plain = TypeVar("Plain")
Item = TypeVar("Item")
_BLOCK = 64  # The most docking poses in a block. A file has this many blocks before they grow beyond one pose.
_DESCRIPTOR = re.compile(r"/(dev/(stdin|fd/)|proc/self/)")


def as_iterable(models: Model | Iterable[Item]) -> Iterable[Model | Item]:
    models = converted(models)
    if isinstance(models, Mapping):
        raise InputError("models are a list of paths or structures, not a mapping; give its values")
    return [models] if isinstance(models, str | os.PathLike | Structure) else models


def source_files(inputs: Iterable[object]) -> Iterator[object]:
    """The inputs, with each target or structure that is already loaded replaced by the name of its file."""
    for given in inputs:
        if isinstance(given, Target):
            yield from source_files(given.conformers)
        else:
            yield re.sub("#[0-9]+$", "", given.name) if isinstance(given, Structure) else given


def rereadable(model: Model | Source) -> Model | Source:
    """The content of a pipe or descriptor, which could not be read twice or elsewhere; anything else as it is."""
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        with contextlib.suppress(InputError, OSError, ValueError):
            if _DESCRIPTOR.match(name) or stat.S_ISFIFO(os.stat(name).st_mode):  # noqa: PTH116
                return Source(name, Source(name).read())
    return model


@dataclass(frozen=True)
class Batch(Generic[Outcome]):
    """`function(name, structure)` for each model, or `failed(name, cause)`. One model's fault costs no other."""

    function: Callable[[str, Structure], Outcome]
    failed: Callable[[str, str], Outcome]
    models: Iterable[Model | Source]
    threads: int | None
    portable: bool = True
    """Whether the function can run in another process."""
    quiet: bool = False
    """For a pass before the real one: files that are passed over, or a lack of models, are not reported."""
    of_pose: Callable[[str, Ligand, Poses], Outcome] | None = None
    """What takes the place of `function` for each docking pose of an SDF. Without it, an SDF fails."""

    def __iter__(self) -> Iterator[Outcome]:
        return replace(self, portable=False).map(lambda outcome: outcome)

    def map(self, extract: Callable[[Outcome], Plain]) -> Generator[Plain]:
        """What `extract` takes from each outcome. That should be small and plain, as it may come from a process."""
        items = (model for file in _files(self.models, self.quiet) for model in _streamed(file))
        if (first := next(items, None)) is None:
            if self.quiet:
                return
            raise InputError("no model was given: the list is empty, or the iterator is used up")
        work = functools.partial(_work, self.function, self.of_pose, self.failed, extract)
        with workers(self.threads, portable=self.portable) as pool:
            for finished, remaining in pool.map(work, itertools.chain([first], items)):
                yield from finished or (outcome for block, _ in pool.map(work, remaining) for outcome in block)


def _work(
    function: Callable[[str, Structure], Outcome],
    of_pose: Callable[[str, Ligand, Poses], Outcome] | None,
    failed: Callable[[str, str], Outcome],
    extract: Callable[[Outcome], Plain],
    item: Source | ParsedModel | Sequence[Record] | Structure,
) -> tuple[list[Plain], Sequence[ParsedModel | Sequence[Record]]]:
    """Finish a single model now. The models of a larger file are handed back, to be spread over the workers."""
    if not isinstance(item, Source | ParsedModel | Structure):
        assert of_pose
        return list(map(extract, _of_poses(of_pose, failed, item))), []
    try:
        if isinstance(item, Source):
            parsed = parse_with_poses(item) if of_pose else parse(item)
            if records := [record for record in parsed if isinstance(record, Record)]:
                size = min(-(-len(records) // _BLOCK), _BLOCK)
                return [], [records[at : at + size] for at in range(0, len(records), size)]
            if len(models := [model for model in parsed if isinstance(model, ParsedModel)]) > 1:
                return [], models
            item = models[0]
        outcome = function(as_text(item.name), item if isinstance(item, Structure) else item.structure())
    except Exception as error:
        outcome = failed(as_text(item.name), cause_of(item.name, error))
    return [extract(outcome)], []


def _of_poses(
    of_pose: Callable[[str, Ligand, Poses], Outcome], failed: Callable[[str, str], Outcome], records: Sequence[Record]
) -> Iterator[Outcome]:
    contents = list[Ligand | Exception]()
    for record in records:
        try:
            contents.append(record.content())
        except Exception as error:
            contents.append(error)
    poses = Poses(ligands=tuple(content for content in contents if isinstance(content, Ligand)))
    for record, content in zip(records, contents, strict=True):
        try:
            if isinstance(content, Exception):
                raise content
            outcome = of_pose(as_text(record.name), content, poses)
        except Exception as error:
            outcome = failed(as_text(record.name), cause_of(record.name, error))
        yield outcome


def _files(models: Iterable[Model | Source], quiet: bool) -> Iterator[Source | Structure]:
    return (item for model in _with_predictions(map(rereadable, models)) for item in _expand(model, quiet))


def _streamed(file: Source | Structure) -> Iterator[Source | Structure | ParsedModel]:
    """A trajectory's frames are read as the workers ask for them. Any other file is left to a worker."""
    try:
        yield from read_frames(file) if isinstance(file, Source) and file.trajectory_format else [file]
    except Exception as error:
        yield Source(file.name, fault=cause_of(file.name, error).removeprefix(f"{file.name}: "))


def with_frames(models: Model | Iterable[Model | Source], options: Options) -> Iterable[Model | Source]:
    """The models, each file with the `topology` and `stride` of the options."""
    if not (options.topology or options.stride > 1):
        return as_iterable(models)

    def files(model: Model | Source) -> Iterable[Source | Structure]:
        if isinstance(model, str | os.PathLike):
            return with_topology(find_sources(model), os.fspath(model), options)
        return with_topology([model], model.name, options) if isinstance(model, Source) else _expand(model, False)

    return (file for model in _with_predictions(map(rereadable, as_iterable(models))) for file in files(model))


def with_ligand_files(models: Iterable[Model | Source], text: str) -> list[Source | Structure]:
    """The models, each with the ligands in the files that `text` names for it."""
    items = list(_files(models, quiet=False))
    structures = [item for item in items if isinstance(item, Structure)]
    if len(set(structures)) > len({structure.name for structure in structures}):
        raise InputError("model_ligands needs structures with different names, to tell whose ligands are whose")
    files = files_of_each((item.name for item in items), text)
    return [
        replace(item, ligand_files=files[item.name])
        if isinstance(item, Source)
        else with_ligands(item, read_ligands(files[item.name]))
        for item in items
    ]


def _with_predictions(models: Iterable[Model | Source]) -> Iterator[Model | Source]:
    """A predictor's files that are named one by one get what their folder says of them, which is listed once."""

    def is_predictors_file(model: Model | Source) -> bool:
        if not isinstance(model, str | os.PathLike):
            return False
        return may_be_prediction(os.fspath(model)) and Path(model).is_file()

    for are_predictions, group in itertools.groupby(models, is_predictors_file):
        if are_predictions:
            names = [os.fspath(model) for model in group if isinstance(model, str | os.PathLike)]
            yield from (
                Source(name, prediction=found) for name, found in zip(names, predictions_of(names), strict=True)
            )
        else:
            yield from group


def _expand(model: Model | Source, quiet: bool) -> Iterable[Source | Structure]:
    if isinstance(model, Structure | Source):
        return [model]
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"a model is a path or a Structure, not {type(model).__name__}. Convert it with Structure.from_biotite, "
            "from_gemmi or from_arrays, or give bare coordinates to foldgauge.arrays"
        )
    return find_sources(model, tally={} if quiet else None)


def as_text(name: str) -> str:
    """A file name that any table can hold, even if its bytes are no valid text."""
    return name.encode(errors="backslashreplace").decode()


def cause_of(name: str, error: Exception) -> str:
    if isinstance(error, InputError):
        return as_text(str(error))
    if isinstance(error, MemoryError):
        return as_text(f"{name}: there is not enough memory for it")
    logging.getLogger("foldgauge").debug("Unexpected failure on %s", name, exc_info=error)
    return as_text(f"{name}: unexpected failure ({type(error).__name__}: {error})")
