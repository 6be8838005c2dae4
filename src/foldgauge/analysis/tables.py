"""One table of scores, from `assess` or from the Prediction Center."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import polars as pl

from ..errors import InputError
from ..structure.sources import natural_order
from . import columns, lists
from .lists import POOLS, kinds_of
from .names import group_ids, one_spelling, parse_model_names
from .sheets import Sheet, SheetSource, read_sheet

Tables = SheetSource | Iterable[SheetSource]
_ALIASES = lists.ALIASES | columns.ALIASES | {"np": "matched", "target_classification": "class"}
_ENDINGS = (".tsv", ".csv", ".txt", ".parquet")


def read_scores(tables: Tables, also: Collection[str] = ()) -> pl.DataFrame:
    """The columns unit, group, number, model, matched, name, kind, class and pool, and the known measures.

    `ranked`, `segment` and `domain` say what a model's name does. `also` names further columns to read as measures.
    """
    sources = [tables] if isinstance(tables, str | os.PathLike | pl.DataFrame) else tables
    sheets = [_read(file) for source in sources for file in _files(source)]
    if not sheets:
        raise InputError("give one or more tables of scores")
    wanted = [*columns.quantities(), *also]
    kinds = [[sheet.cells for sheet in sheets if ("unit" in sheet) == ours] for ours in (True, False)]
    parts = [_scores(Sheet(pl.concat(cells, how="diagonal")), wanted) for cells in kinds if cells]
    scores = pl.concat(parts, how="diagonal")
    if scores.is_empty():
        raise InputError("the tables have no rows of scores")
    return scores.with_columns(one_spelling(scores["unit"]), group_ids(scores["group"]))


def _files(source: SheetSource) -> Iterator[SheetSource]:
    if isinstance(source, pl.DataFrame) or not Path(source).is_dir():
        yield source
    elif Path(source, "scores.tsv").exists():
        yield Path(source, "scores.tsv")
    else:
        names = [path.name for path in Path(source).iterdir() if not path.name.startswith(".")]
        names = [name for name in names if name.lower().removesuffix(".gz").endswith(_ENDINGS)]
        if not names:
            raise InputError(f"{source}: holds no table ({', '.join(_ENDINGS)})")
        yield from (Path(source, name) for name in natural_order(names))


def _read(source: SheetSource) -> Sheet:
    if not isinstance(source, pl.DataFrame) and os.fspath(source).lower().endswith(".parquet"):
        try:
            source = pl.read_parquet(Path(source), glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{source}: not a readable Parquet file ({str(error).splitlines()[0]})") from None
    return read_sheet(source, ["unit", "group"], ["model", "group"], aliases=_ALIASES)


def _scores(sheet: Sheet, measures: list[str]) -> pl.DataFrame:
    published = "unit" not in sheet
    if published:
        sheet = Sheet(sheet.cells.filter(~sheet.required("model").str.to_lowercase().str.starts_with("starting")))
    models, groups = sheet.text("model"), sheet.required("group")
    names = parse_model_names(models)
    if published:
        sheet.refuse(names["target"].is_null(), "model", "is not named as CASP names models; add a column `unit`")
        units = names["target"] + ("-" + names["domain"]).fill_null("")
        kinds = kinds_of(sheet, groups).fill_null("human")
    else:
        units, kinds = sheet.required("unit"), kinds_of(sheet, groups)
    numbers = sheet.whole_numbers("number").fill_null(names["number"])
    values = [sheet.numbers(name) for name in dict.fromkeys(measures) if name in sheet]
    described = {"name": sheet.text("name"), "kind": kinds, "class": sheet.text("class")}
    table = pl.DataFrame({"unit": units, "group": groups, "number": numbers, "model": models} | described)
    return table.with_columns(
        sheet.choice("pool", POOLS), sheet.numbers("matched"), *values, *names["ranked", "segment", "domain"]
    )
