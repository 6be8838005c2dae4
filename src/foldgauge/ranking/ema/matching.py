"""Find the true score that belongs to each estimate."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ...errors import InputError
from ...io.sheets import FILE, LINE
from ...io.sources import STRUCTURE_ENDING
from ..names import CASP_MODEL, name_key, name_keys, split_unit, whole_names
from ..pool import listing

_DOMAIN = re.compile(r"(ts[0-9]+[0-9_ou]*)-d[0-9]+$")
_CASP_MODEL = re.compile(CASP_MODEL)
Match = tuple[str, str, int]  # the unit, the model's key, and the row of the true scores


def model_keys(models: pl.Series) -> pl.Series:
    """Return the names without letter case, structure endings, and the start of a path that names no folder."""
    paths = name_keys(models).str.replace_all(r"[\\/]+", "/").str.replace(r"^(?:\.{0,2}/)+", "")
    return paths.str.replace(STRUCTURE_ENDING.removesuffix("$") + "(#[0-9]+)?$", "$1").str.strip_suffix(".ts")


def without_repeats(rows: pl.DataFrame, keys: Sequence[str], value: str, what: str, notices: list[str]) -> pl.DataFrame:
    """Keep one row for each model. A row may be repeated or empty, but not contradicted."""
    if rows.n_unique(keys) == len(rows):
        return rows
    rows = rows.filter(pl.col(value).is_not_null() | pl.col(value).is_null().all().over(keys))
    distinct = rows.unique([*keys, value], keep="first", maintain_order=True)
    if len(rivals := distinct.filter(pl.struct(keys).is_duplicated()).sort(keys, maintain_order=True)):
        first, second = rivals.head(2).to_dicts()
        places = " and ".join(f"{row[value]:g} ({row[FILE]}, line {row[LINE]})" for row in (first, second))
        whose, columns = (f" by {first['group']}", "`target` and `method`") if "group" in first else ("", "`target`")
        raise InputError(
            f"the model {first['model']} of {first['unit']} has two {what}{whose}: {places}; "
            f"leave one out, or tell them apart by the columns {columns}"
        )
    if len(distinct) < len(rows):
        notices.append(f"Repeated {what} count once ({len(rows) - len(distinct)} in all).")
    return distinct


def target_names(units: pl.Series) -> dict[str, set[str]]:
    """Return the units that each name stands for. A target's name stands for its domains too."""
    found: dict[str, set[str]] = {}
    units = units.unique()
    for unit, whole in zip(units, whole_names(units), strict=True):
        for name in (unit, whole, split_unit(whole)[0]):
            found.setdefault(name, set()).add(unit)
    return found


class Models:
    """An index of the models that have a row of true scores, by their paths and by the ends of their paths."""

    def __init__(self, truth: pl.DataFrame) -> None:
        self._truth, self._units = truth, {name_key(name): units for name, units in target_names(truth["unit"]).items()}
        self._paths: dict[str, dict[str, list[Match]]] = {}
        self._ends: dict[str, dict[str, list[Match]]] = {}
        listed = set(truth["unit", "key"].rows())
        for row, (unit, key) in enumerate(truth["unit", "key"].rows()):
            # An estimate of a whole model serves for its domains, which CASP names like T0759TS044_1-D1.
            whole = _DOMAIN.sub(r"\1", key)
            for name in {key} if (unit, whole) in listed else {key, whole}:
                for index, end in ((self._paths, name), *((self._ends, end) for end in _path_ends(name))):
                    index.setdefault(end, {}).setdefault(unit, []).append((unit, name, row))

    def find(self, target: str | None, key: str, model: str) -> list[int]:
        """Return the model's rows of true scores, one for each unit. One of the two paths must end with the other.

        `target` is a name's key, `key` is the model's, and `model` is its name for messages.
        """
        units = None if target is None else self._units.get(target, set())
        if not units and _CASP_MODEL.match(key.rpartition("/")[2]):
            units = None  # The model's name is enough, however its target is spelled.
        places = [self._paths.get(key), self._ends.get(key), *map(self._paths.get, _path_ends(key))]
        for by_unit in filter(None, places):
            if matches := [match for unit in (by_unit if units is None else units) for match in by_unit.get(unit, ())]:
                self._require_one_model(matches, model)
                return [row for _, _, row in matches]
        return []

    def _require_one_model(self, matches: list[Match], model: str) -> None:
        if len(matches) == 1:
            return
        units, keys, rows = (sorted(set(column)) for column in zip(*matches, strict=True))
        targets = {split_unit(unit.partition("[")[0])[0] for unit in units}
        if len(targets) > 1 and (len(keys) > 1 or "/" not in keys[0]):
            raise InputError(
                f"the targets {listing(units)} each have a model {model}; "
                "add a column `target` to the estimates, or name each file after its target"
            )
        if len(units) < len(matches):
            paths = listing(self._truth["model"].gather(rows).unique(maintain_order=True).to_list())
            raise InputError(f"the estimate for {model} fits several models ({paths}); give more of its path")


def _path_ends(key: str) -> Iterable[str]:
    """Yield `b/c` and then `c` for `a/b/c`."""
    while key := key.partition("/")[2]:
        yield key


def match_models(truth: pl.DataFrame, named: pl.DataFrame, notices: list[str]) -> pl.DataFrame:
    """Give each distinct `target` and `model` of the estimates its `row` of `truth`, for each unit that has it."""
    index = Models(truth)
    names = named.select(name_keys(named["target"]), model_keys(named["model"]).alias("key"), "model").rows()
    rows = [index.find(*name) for name in names]
    counts = np.array(list(map(len, rows)))
    unknown = named.filter(counts == 0)
    if len(unknown) == len(named):
        raise InputError(
            f"no estimate is for a model that has a true score: the estimates name {_examples(unknown, 'target')}, "
            f"and the true scores {_examples(truth, 'unit')}"
        )
    if len(unknown):
        notices.append(
            f"Estimates of {len(unknown)} models are left out, since the true scores have no such model: "
            f"{_examples(unknown, 'target')}."
        )
    if shared := np.flatnonzero(counts > 1).tolist():
        model, units = named["model"][shared[0]], listing(sorted(truth["unit"].gather(rows[shared[0]])))
        notices.append(f"{len(shared)} models count in several units, as {model} does in {units}.")
    flat = pl.Series("row", [row for found in rows for row in found], pl.UInt32)
    return named[np.repeat(np.arange(len(named)), counts)].with_columns(flat)


def _examples(models: pl.DataFrame, unit: str, count: int = 3) -> str:
    names = [f"{model} of {target}" if target else model for target, model in models[unit, "model"].head(count).rows()]
    return ", ".join(names) + (" and others" if len(models) > count else "")
