"""Ligands in files beside a structure: which files belong to which structure."""

import glob
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..errors import InputError
from .sources import Source, natural_order, without_endings

_PLACEHOLDER = re.compile(r"(\{(?:model|folder|name)\})")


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
        found = [Source(path) for path in natural_order(glob.glob(wild))]  # noqa: PTH207
        found = [
            file for file in found if file.name != structure and re.fullmatch(re.sub("/+", "/+", exact), file.name)
        ]
        files |= {file.name: file for file in found or [Source(name, fault="no file has such a name")]}
    return tuple(files.values())


def _whole_numbers(text: str) -> str:
    before, after = ("(?<![0-9])" if text[:1].isdecimal() else ""), ("(?![0-9])" if text[-1:].isdecimal() else "")
    return before + re.escape(text) + after


def files_of_each(models: Iterable[str], text: str) -> Iterator[tuple[Source, ...]]:
    """The ligand files of each model. A file that several models would get has a fault for all of them."""
    names = list(models)
    if len(set(names)) > 1 and not _PLACEHOLDER.search(text):
        raise InputError(
            f"--model-ligands names the same files for {len(set(names))} models. Name each model's files by a pattern "
            "such as '{model}_ligand*.sdf' or '{folder}/ligand.sdf'"
        )
    files, owners = [files_of(name, text) for name in names], defaultdict[str, set[str]](set)
    for name, found in zip(names, files, strict=True):
        for file in found:
            owners[os.path.realpath(file.name)].add(os.path.realpath(name))
    fault = "--model-ligands gives it to several models, so it is used for none"
    for found in files:
        yield tuple(replace(f, fault=fault) if len(owners[os.path.realpath(f.name)]) > 1 else f for f in found)
