"""Recognise which files are a predictor's samples, and find and read their side files."""

import functools
import math
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from ..errors import InputError
from .jobs import Job, absolute, job_and_seed
from .layouts import LAYOUTS, SIDE_FILE, Layout
from .sources import STRUCTURE_ENDING, Source, without_compression
from .summaries import Values

_T = TypeVar("_T")
_MODELS = [(layout, place, re.compile(model)) for layout in LAYOUTS for place, model in enumerate(layout.models)]
_ANY_MODEL = re.compile("|".join(re.sub(r"\(\?P<\w+>", "(?:", pattern.pattern) for *_, pattern in _MODELS))
_ENDING = re.compile(STRUCTURE_ENDING)
NO_SCORE = (math.inf, 0.0)


@dataclass(slots=True)
class Sample:
    """A file whose name fits a layout."""

    file: Source
    layout: Layout
    folder: str
    """It ends with a slash, unless it is empty."""
    fields: Values
    preference: tuple[int, bool, str]
    """The lowest wins among the copies of a prediction."""
    job: Job = Job("", "")  # noqa: RUF009
    folder_seed: int | None = None
    """A seed that only a folder's name gives, which the user chose and the predictor did not write."""
    values: Values = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def number(self, name: str) -> int | None:
        if (digits := self.fields.get(name)) is None:
            return self.folder_seed if name == "seed" else None
        return int(digits)

    def value(self, key: str) -> float | None:
        value = self.values.get(key)
        while isinstance(value, list) and len(value) == 1:
            value = value[0]
        return float(value) if type(value) in (int, float) and abs(value) < 1e9 else None  # type: ignore[arg-type]

    def confidence(self) -> tuple[float, float]:
        """Sorts the most confident first. Scores of different kinds are not compared."""
        scores = enumerate(map(self.value, self.layout.scores))
        return next(((kind, -score) for kind, score in scores if score is not None), NO_SCORE)


def parent_of(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]


def readings(file: Source) -> Iterator[Sample]:
    """The file as a sample of each layout that its name fits."""
    folder, slash, name = file.name.rpartition("/")
    if ending := _ENDING.search(name):
        stem = name[: ending.start()]
        for layout, place, pattern in _MODELS:
            if match := pattern.fullmatch(stem):
                is_pdb = ending[0].lower().startswith(".pdb")
                preference = (place, is_pdb != layout.prefers_pdb, name)
                yield Sample(
                    file, layout, folder + slash, {"seed": None, "sample": None} | match.groupdict(), preference
                )


def may_be_prediction(path: str) -> bool:
    name = os.path.basename(path)  # noqa: PTH119
    ending = _ENDING.search(name)
    return bool(ending and _ANY_MODEL.fullmatch(name, 0, ending.start()))


class SideFiles:
    """The side files that a search has met, by their names without compression."""

    def __init__(self) -> None:
        self._files: dict[str, Source] = {}
        self._kept: dict[str, Source] = {}
        self._tables: dict[str, tuple[dict[str, Values] | None, str]] = {}

    def add(self, file: Source, kept: Source | None = None) -> None:
        """`kept` gives the content of a tar member without another pass through the archive."""
        if SIDE_FILE.search(file.name):
            self._files[without_compression(file.name)] = file
            if kept:
                self._kept[file.name] = kept

    def find(self, sample: Sample, names: Iterable[str]) -> Source | None:
        for template in names:
            name = template.format_map(sample.fields)
            if not name.startswith("../"):
                file = self._files.get(sample.folder + name)
            else:
                file = self._files.get(parent_of(sample.folder) + name[3:])
                # The search may have started in a sample's folder, below the table.
                if not file and not sample.file.load and os.path.isfile(sample.folder + name):  # noqa: PTH113
                    file = Source(posixpath.normpath(sample.folder + name))
            if file:
                return file
        return None

    def summary(self, sample: Sample) -> Values:
        if file := self._required(sample, sample.layout.summary):
            values, fault = self._read(file, sample.layout.read_summary)
            sample.notes.append(fault)
            return values or {}
        return {}

    def row(self, sample: Sample) -> Values:
        table = sample.layout.table
        if not table or not (file := self._required(sample, table.names)):
            return {}
        if file.name not in self._tables:
            self._tables[file.name] = self._read(file, table.read)
        rows, fault = self._tables[file.name]
        row = (rows or {}).get(table.row.format_map(sample.fields))
        if row is None:
            sample.notes.append(fault or f"{posixpath.basename(file.name)} does not list this model")
        return row or {}

    def _required(self, sample: Sample, names: tuple[str, ...]) -> Source | None:
        file = self.find(sample, names)
        if names and not file:
            sample.notes.append(f"{posixpath.basename(names[0].format_map(sample.fields))} is missing")
        return file

    def _read(self, file: Source, read: Callable[[Source], _T]) -> tuple[_T | None, str]:
        try:
            return read(self._kept.get(file.name, file)), ""
        except InputError as error:
            cause = str(error).removeprefix(f"{file.name}: ")
        except Exception:  # Whatever a side file holds, it must cost only its own values.
            cause = "damaged, or not in the predictor's format"
        return None, f"{posixpath.basename(file.name)}: {cause}"


def recognised(files: Iterable[Source], side_files: SideFiles) -> list[Sample]:
    """A side file of any sample shows which predictor wrote a run. Failing that, its names and its folder must."""
    by_file = [found for file in files if (found := list(readings(file)))]
    located = functools.cache(job_and_seed)
    evidence: dict[tuple[Layout, str, str | None], int] = defaultdict(int)
    for sample in (sample for found in by_file for sample in found):
        layout, fields = sample.layout, sample.fields
        run = (layout, sample.folder, fields.get("job"))
        in_folder = _folder_fields(sample)
        for name, value in (in_folder or {}).items():
            fields[name] = fields[name] or value
        if evidence[run] < 2:
            has_side_file = side_files.find(sample, (*layout.summary, *layout.pae, *layout.plddt))
            evidence[run] = 2 if has_side_file else int(in_folder is not None)
    samples = []
    for found in by_file:
        strengths = [evidence[each.layout, each.folder, each.fields.get("job")] for each in found]
        if max(strengths):
            sample = found[strengths.index(max(strengths))]
            sample.job, sample.folder_seed = located(sample.folder, sample.fields.get("job"))
            sample.fields["job"] = sample.job.name
            samples.append(sample)
    return samples


def _folder_fields(sample: Sample) -> Values | None:
    """None if the folder is not named as the layout's are."""
    if not sample.layout.folder:
        return {}
    folder = absolute(sample.folder)
    # The job's name is replaced in the folder's, since a pattern for each job would have to be compiled.
    if "{job}" in sample.layout.folder and folder.endswith(f"/{sample.fields['job']}"):
        folder = folder.removesuffix(sample.fields["job"]) + "{job}"
    match = re.search(f"{sample.layout.folder}$", folder)
    return match.groupdict() if match else None
