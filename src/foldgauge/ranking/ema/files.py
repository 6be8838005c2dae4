"""Find the files of true scores and of estimates, and read what their names say."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

import polars as pl

from ...errors import InputError
from ...io.casp_qa import is_qa_file
from ...io.sheets import SheetSource, as_source, is_table
from ...io.sources import ARCHIVES, natural_order, without_compression
from ..names import name_key
from ..pool import listing
from ..tables import TABLE_ENDINGS, Tables

ALIASES = dict.fromkeys(["model_name", "model_id", "decoy", "description", "file", "filename"], "model")
ALIASES |= dict.fromkeys(["target", "target_id", "target_name", "pdb_id", "entry_id"], "unit")
_OUTPUT_TABLES = ("scores.tsv", "samples.tsv")  # of `assess` and `benchmark`
_SCORES = re.compile(r"(?i)[\W_]*(?:quality|true)?[\W_]*scores$")
_WORD = re.compile(r"[^\W_]+")


def find_tables(tables: Tables) -> list[SheetSource]:
    """Return the data frames and files, and the tables and QA files in the folders at any depth, each once."""
    given = list(map(as_source, [tables] if is_table(tables) else cast(Iterable[SheetSource], tables)))
    paths = [Path(source) for source in given if not isinstance(source, pl.DataFrame)]
    files = dict.fromkeys(file for path in paths for file in _files(path))
    return [*(source for source in given if isinstance(source, pl.DataFrame)), *files]


def _files(path: Path) -> list[Path]:
    if path.name.lower().endswith(ARCHIVES):
        raise InputError(f"{path}: it is an archive; unpack it, and give the folder")
    if not path.is_dir():
        return [path]
    found, others = list[Path](), list[Path]()
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = natural_order(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        if results := [name for name in _OUTPUT_TABLES if name in names and "report.html" in names]:
            subfolders[:], names = [], results[:1]
        for file in (Path(folder, name) for name in natural_order(names) if not name.startswith(".")):
            is_read = without_compression(file.name).lower().endswith(TABLE_ENDINGS) or is_qa_file(str(file))
            (found if is_read else others).append(file)
    if not found:
        raise InputError(f"{path}: it holds no table ({', '.join(TABLE_ENDINGS)}) and no file in CASP's QA format")
    if others:
        passed_over = listing([str(file.relative_to(path)) for file in others])
        logging.getLogger("foldgauge").warning("%s: not read as tables: %s.", path, passed_over)
    return found


def file_labels(source: SheetSource) -> list[str]:
    """Return the file's name without its endings, and then its folder's. A data frame has neither."""
    if isinstance(source, pl.DataFrame):
        return []
    path = Path(source).absolute()
    return [Path(without_compression(path.name)).stem, path.parent.name]


def unit_of_scores(source: SheetSource) -> str:
    """Name the unit of a table that states none: `T1_quality_scores.csv` and `T1/scores.tsv` are both for T1."""
    return next(filter(None, (_SCORES.sub("", label) for label in file_labels(source))), "target")


def word_key(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name_key(name)))


def targets_and_methods(sources: Sequence[SheetSource], names: Iterable[str]) -> list[tuple[str | None, str]]:
    """Read each file's target, which is one of `names`, and its method. They serve where the file states none.

    Beside files that are named after targets, one that is not is for a target without true scores.
    """
    targets = {word_key(name): name for name in names}
    found = [_target_and_method(source, targets) for source in sources]
    folders = [None if isinstance(source, pl.DataFrame) else Path(source).parent for source in sources]
    by_target = {folder for folder, (target, _) in zip(folders, found, strict=True) if target}
    return [
        (file_labels(source)[0] if target is None and folder in by_target else target, method)
        for source, folder, (target, method) in zip(sources, folders, found, strict=True)
    ]


def _target_and_method(source: SheetSource, targets: Mapping[tuple[str, ...], str]) -> tuple[str | None, str]:
    """Read both from the names of a file and its folder, as in `voro/T1.csv`, `T1/voro.csv` or `T1_voro.csv`.

    `targets` are listed by their `word_key`. Of several that a name holds, the longest counts.
    """
    found, methods = [], []
    for label in file_labels(source):
        words = list(_WORD.finditer(label))
        spans = [(words[first].start(), words[last].end()) for last in range(len(words)) for first in range(last + 1)]
        spans = [(start, end) for start, end in spans if word_key(label[start:end]) in targets]
        start, end = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
        found.append(targets.get(word_key(label[start:end])))
        methods.append((label[:start] + label[end:]).strip("_-. "))
    return next(filter(None, found), None), next(filter(None, methods), "estimate")
