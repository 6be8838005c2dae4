"""Write the tables and files of a command that has a result for each model, as the results arrive."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from ..files import unused_name
from ..table import Column, Format, Row, open_table
from .bar import progress


class _HasRow(Protocol):
    def row(self) -> Row: ...


Result = TypeVar("Result", bound=_HasRow)


def write_results(
    results: Iterable[Result],
    what: str,
    columns: Sequence[Column],
    output: Path | None,
    form: Format | None,
    *extras: tuple[Path | None, Sequence[Column], Callable[[Result], Iterable[Row]]],
    save: Callable[[Result], object] | None = None,
) -> int:
    """Returns the exit status. An extra table is written if it has a path, and `save` gets each result that is ok."""
    failed = False
    with contextlib.ExitStack() as stack:
        tables = [(stack.enter_context(open_table(own, path)), rows) for path, own, rows in extras if path]
        add = stack.enter_context(open_table(columns, output, form))
        # A bar would mix with rows that go to the same terminal one by one.
        shown = bool(output) or form in (None, "table") or not sys.stdout.isatty()
        advance = stack.enter_context(progress(what, shown=shown))
        for done, result in enumerate(results, 1):
            add(row := result.row())
            for add_extra, rows in tables:
                list(map(add_extra, rows(result)))
            if row["status"] == "error":
                failed = True
            elif save:
                save(result)
            advance(done, None)
    return int(failed)


def file_namer(folder: Path, suffix: str) -> Callable[[str], Path]:
    """Makes the folder. A model's file there has neither its own name nor, in any letter case, one given before."""
    folder.mkdir(parents=True, exist_ok=True)
    used = set[str]()

    def path(model: str) -> Path:
        base = re.sub(r"(\.(pdb|ent|cif|mmcif))?(\.gz)?(?=(#[0-9]+)?$)", "", Path(model).name, flags=re.IGNORECASE)
        return folder / f"{unused_name(base, used)}_{suffix}"

    return path
