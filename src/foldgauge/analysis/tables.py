"""One table of scores, from `assess` or from the Prediction Center."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import cast

import polars as pl

from ..errors import InputError
from ..structure.sources import natural_order
from . import columns, lists
from .names import group_ids, one_spelling, parse_model_names
from .pool import listing
from .sheets import Sheet, SheetSource, as_source, check_size, is_table, read_sheet

Tables = SheetSource | Iterable[SheetSource]
_ALIASES = lists.ALIASES | columns.ALIASES | {"np": "matched", "target_classification": "class"}
_ENDINGS = (".tsv", ".csv", ".txt", ".parquet")


def read_scores(tables: Tables, also: Collection[str] = ()) -> pl.DataFrame:
    """The columns unit, group, number, model, matched, name, kind, class and pool, and the known measures.

    `ranked`, `segment` and `domain` say what a model's name does. `also` names further columns to read as measures.
    """
    sources = map(as_source, [tables] if is_table(tables) else cast(Iterable[SheetSource], tables))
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
        tables = [name for name in names if name.lower().removesuffix(".gz").endswith(_ENDINGS)]
        if not tables:
            raise InputError(f"{source}: holds no table ({', '.join(_ENDINGS)})")
        if others := natural_order({*names} - {*tables}):
            logging.getLogger("foldgauge").warning("%s: not read as tables: %s.", source, listing(others))
        yield from (Path(source, name) for name in natural_order(tables))


def _read(source: SheetSource) -> Sheet:
    if not isinstance(source, pl.DataFrame) and os.fspath(source).lower().endswith(".parquet"):
        try:
            scan = pl.scan_parquet(Path(source), glob=False)
            check_size(source, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            source = scan.collect()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{source}: not a readable Parquet file ({str(error).splitlines()[0]})") from None
    return read_sheet(source, ["unit", "group"], ["model", "group"], aliases=_ALIASES)


def _scores(sheet: Sheet, measures: list[str]) -> pl.DataFrame:
    published = "unit" not in sheet
    if published:
        sheet = Sheet(sheet.cells.filter(~sheet.required("model").str.to_lowercase().str.starts_with("starting")))
    models, groups = sheet.optional("model"), sheet.required("group")
    names, kinds = parse_model_names(models), lists.kinds_of(sheet)
    if published:
        sheet.refuse(names["target"].is_null(), "model", "is not named as CASP names models; add a column `unit`")
        units = names["target"] + ("-" + names["domain"]).fill_null("")
        kinds = kinds.fill_null("human")
    else:
        units = sheet.required("unit")
    numbers = sheet.whole_numbers("number").fill_null(names["number"])
    values = [sheet.numbers(name) for name in dict.fromkeys(measures) if name in sheet]
    described = {"model": models, "name": sheet.optional("name"), "kind": kinds}
    table = pl.DataFrame({"unit": units, "group": groups, "number": numbers} | described)
    return table.with_columns(
        *lists.classes_of(sheet), sheet.numbers("matched"), *values, *names["ranked", "segment", "domain"]
    )
