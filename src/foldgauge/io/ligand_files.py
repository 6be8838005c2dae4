"""Which files of ligands belong to which structure, and which hold docking poses."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..errors import InputError
from .folders import walk
from .sources import COMPRESSED_ENDING, Source, find_sources, natural_order, without_endings

POSES_ENDING = re.compile(rf"(?i)\.(?:sdf?|mol){COMPRESSED_ENDING}$")
_PLACEHOLDER = re.compile(r"(\{(?:model|folder|name)\})")


def find_models_or_poses(path: str, tally: dict[str, int]) -> Iterator[Source]:
    """As `find_sources`, but a folder without any structure file gives its SDF and MOL files, as docking poses."""
    for source in find_sources(path, tally=tally):
        is_empty = source.fault and source.name == Source(path).name and os.path.isdir(path)  # noqa: PTH112
        files = [file for file, _ in walk(path) if POSES_ENDING.search(file.name)] if is_empty else []
        if poses := [file for file in files if not posixpath.basename(file.name).startswith(".")]:
            tally[path] -= len(poses)
            if not tally[path]:
                del tally[path]
        yield from poses or [source]


def files_of(structure: str, text: str) -> tuple[Source, ...]:
    """The ligand files that `text` names for the structure file of this name. One that is absent has its fault.

    `{model}` stands for the structure's path without its endings, `{folder}` and `{name}` for the two parts of that,
    and `*` for any text. A number is never continued, so that `{model}*.sdf` does not give `m_10.sdf` to `m_1.pdb`.
    """
    stem = without_endings(structure)
    values = {"{model}": stem, "{folder}": posixpath.dirname(stem) or ".", "{name}": posixpath.basename(stem)}
    files: dict[str, Source] = {}
    for pattern in [text] if os.path.isfile(text) else filter(None, map(str.strip, text.split(","))):  # noqa: PTH113
        parts = _PLACEHOLDER.split(pattern.replace(os.sep, "/"))
        name = "".join(values.get(part, part) for part in parts)
        if "*" not in pattern:
            files[name] = Source(name)
            continue
        wild = "".join(glob.escape(values[p]) if p in values else glob.escape(p).replace("[*]", "*") for p in parts)
        exact = "".join(_whole_numbers(values[p]) if p in values else re.escape(p).replace(r"\*", ".*") for p in parts)
        exact = re.sub("/+", "/+", exact)
        found = [Source(path) for path in natural_order(glob.glob(wild))]  # noqa: PTH207
        found = [file for file in found if file.name != structure and re.fullmatch(exact, file.name)]
        files |= {file.name: file for file in found or [Source(name, fault="no file has such a name")]}
    return tuple(files.values())


def _whole_numbers(text: str) -> str:
    before, after = ("(?<![0-9])" if text[:1].isdecimal() else ""), ("(?![0-9])" if text[-1:].isdecimal() else "")
    return before + re.escape(text) + after


def files_of_each(structures: Iterable[str], text: str, role: str = "model") -> dict[str, tuple[Source, ...]]:
    """The ligand files of each model or target, by its name. A file that several would get has a fault for all."""
    names = set(structures)
    if len(names) > 1 and not _PLACEHOLDER.search(text):
        raise InputError(
            f"--{role}-ligands names the same files for {len(names)} {role}s. Name each {role}'s files by a pattern "
            "such as '{model}_ligand*.sdf' or '{folder}/ligand.sdf'"
        )
    files, owners = {name: files_of(name, text) for name in names}, defaultdict[str, set[str]](set)
    for name, found in files.items():
        for file in found:
            owners[os.path.realpath(file.name)].add(os.path.realpath(name))

    def checked(file: Source) -> Source:
        is_shared = len(owners[os.path.realpath(file.name)]) > 1 and not file.fault
        return replace(file, fault=f"--{role}-ligands gives it to several {role}s") if is_shared else file

    return {name: tuple(map(checked, found)) for name, found in files.items()}
