"""Tell from its names which target a prediction is for, and whose it is."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ...errors import InputError
from ...io.ligand_files import POSES_ENDING
from ...io.sources import Source, without_archive_ending
from ...ranking.names import name_key, stem

_Words = tuple[str, ...]
BY_JOB, BY_FOLDER, _UNNAMED_JOB, NO_PREDICTION, _UNNAMED_FILE = range(5)
_RUN_FOLDER = re.compile(r"(?i)(seed|trunk)[-_]?[0-9].*|[0-9]+|predictions|boltz_results_.*")


class Match(NamedTuple):
    target: str
    doubt: int
    """Of a predictor's files for one target, only those with the least doubt are its samples."""


def _words(name: str) -> _Words:
    """Predictors change the letter case and the punctuation of a job's name."""
    return tuple(re.findall(r"[^\W_]+", name_key(name)))


def _has(words: _Words, part: _Words) -> bool:
    return any(words[at : at + len(part)] == part for at in range(len(words)))


def _folders(source: Source, top: str) -> list[str]:
    """The folders and archives between `top` and a file, the outermost first."""
    inner = PurePosixPath(source.name.removeprefix(Source(top).name).lstrip("/")).parts[:-1]
    return list(map(without_archive_ending, inner))


def group_of_prediction(source: Source, top: str, target: str) -> str:
    """In a round's folder for a target: the prediction's folder or job, or its predictor if those name the target."""
    assert source.prediction
    names = [*_folders(source, top)[:1], source.prediction.job]
    words = _words(target)
    names = [name for name in names if not _has(_words(name), words) and words[: len(_words(name))] != _words(name)]
    return next(itertools.filterfalse(_RUN_FOLDER.fullmatch, names), source.prediction.predictor)


class TargetNames:
    """Finds the one of some targets that a file is named for."""

    def __init__(self, targets: Iterable[str]) -> None:
        self._whole: dict[_Words, list[str]] = {}
        self._begun: dict[_Words, list[str]] = {}
        self._targets = list(targets)
        for target in self._targets:
            self._whole.setdefault(words := _words(target), []).append(target)
            for count in range(1, len(words)):
                self._begun.setdefault(words[:count], []).append(target)
        self._tests = [functools.cache(test) for test in (self._equal, self._within, self._beginning)]

    def find(self, source: Source, top: str) -> Match:
        """Try the job's name, or the file's, and its folders from the outermost in, up to `top` itself.

        A name that equals a target's goes before one that holds it, and that before one which begins it. If there
        is only one target, any other name comes last.
        """
        folders, last = _folders(source, top), PurePosixPath(Source(top).name).name
        if source.prediction:
            job = source.prediction.job
            # The folder `7xyz` says no more than its job `7xyz_B`, which is not for the target `7xyz_A`.
            outer = [name for name in (*folders, last) if not _has(_words(job), _words(name))]
            groups = {BY_JOB: [job], BY_FOLDER: outer}
        else:
            name = stem(POSES_ENDING.sub("", source.name))
            own = [] if folders and name.isdigit() else [name]
            groups = {NO_PREDICTION: [*folders, *own, last]}
        for test, (doubt, names) in itertools.product(self._tests, groups.items()):
            if found := next(filter(None, map(test, names)), None):
                if len(found) > 1:
                    raise InputError(f"its name fits both {found[0]} and {found[1]}")
                is_job_s = doubt == BY_FOLDER and any(other(job) == found for other in self._tests)
                return Match(found[0], BY_JOB if is_job_s else doubt)
        if len(self._targets) == 1:
            return Match(self._targets[0], _UNNAMED_JOB if source.prediction else _UNNAMED_FILE)
        raise InputError("no target has its name")

    def _equal(self, name: str) -> list[str]:
        alike = self._whole.get(_words(name), [])
        return [target for target in alike if name_key(target) == name_key(name)] or alike

    def _within(self, name: str) -> list[str]:
        """Such as `7xyz` in `fold_7xyz_run2`. Of `7xyz` and `7xyz_A`, the longer counts."""
        fitting = list(dict.fromkeys(part for part in _parts(_words(name)) if part in self._whole))
        longest = [part for part in fitting if not any(other != part and _has(other, part) for other in fitting)]
        return [target for part in longest for target in self._whole[part]]

    def _beginning(self, name: str) -> list[str]:
        """Such as `7xyz` for the target `7xyz-assembly1`."""
        return self._begun.get(_words(name), [])


def _parts(words: _Words) -> Iterator[_Words]:
    """Each run of words. A bare number further on is a seed's or a sample's, and no name."""
    for start, stop in itertools.combinations(range(len(words) + 1), 2):
        if not start or not "".join(words[start:stop]).isdigit():
            yield words[start:stop]
