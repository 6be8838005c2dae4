"""The number of each model within its group, and so which of them is the group's first."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import polars as pl

from ...errors import InputError
from ...io.ligand_files import POSES_ENDING
from ...io.reading import parse_with_poses, submitted_numbers
from ...io.sources import STRUCTURE_ENDING, Source, natural_key, natural_order
from ...options import Options
from ...ranking.lists import with_groups
from ...ranking.names import LAST_RANKED_MODEL, group_ids, parse_model_name, parse_model_names
from ...scoring.models import as_text
from ...structure.ligands import Ligand
from ...structure.structure import Structure
from .layout import Entry, Unit

Finding = TypeVar("Finding")
_Place = tuple[float, tuple[float, ...], bool, str]


def stated_numbers(entry: Entry, numbers: Sequence[int]) -> list[int]:
    """For a CASP submission, its models' numbers by their `MODEL` records. A name or manifest sets the lowest."""
    if not numbers:
        return []
    given = parse_model_name(entry.source.name).number if entry.origin.number is None else entry.origin.number
    return [number if given is None else given + number - min(numbers) for number in numbers]


def numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each model of a file its own `number`, from the file's `number`, its `stated` numbers and its `index`.

    Models that are then still without one follow a group's others: the most confident first, and otherwise row by row
    of a manifest and in natural order. `by_name` marks a group's first model if only its name made it so.
    """
    stated = pl.when(pl.col("stated").list.len() == pl.col("count")).then(
        pl.col("stated").list.get(pl.col("index") - 1, null_on_oob=True)
    )
    rows = rows.with_columns(stated=stated)
    rows = rows.with_columns(own=pl.coalesce("stated", pl.col("number") + pl.col("index").fill_null(1) - 1))
    # Several files of one group may all say MODEL 1, and then that says nothing.
    clash = (pl.col("own").is_duplicated() & pl.col("stated").is_not_null()).any().over("unit", "group")
    rows = rows.with_columns(number=pl.when(pl.col("number").is_not_null() | ~clash).then("own"))
    if not rows["number"].has_nulls():
        return rows.with_columns(by_name=False)
    names = natural_order(rows["model"].unique())
    # A file such as LICENSE among a folder's models must not take the first place.
    junk = pl.col("error").is_not_null() & ~pl.col("model").str.contains(f"{STRUCTURE_ENDING}|{POSES_ENDING.pattern}")
    name_order = pl.col("model").cast(pl.Enum(names)).to_physical()
    # Scores decide among jobs. Within one the predictor's own order holds, which rounded or lost scores would upset.
    job, score = ("unit", "group", "job"), pl.col("ranking_score")
    is_ordered = (pl.col("rank").is_unique() & ~pl.col("is_score_stated")).all().over(job) & pl.col("job").is_not_null()
    score = pl.when(is_ordered).then(score.backward_fill().cum_min().over(job, order_by="rank")).otherwise(score)
    rows = rows.with_columns(lack=-score.fill_null(-math.inf))
    order = [*map(pl.col, ("misfit", "lack")), pl.col("rank").fill_null(2**62), pl.col("origin"), junk, name_order]
    place = (
        pl.col("number").is_null().cum_sum().over("unit", "group", order_by=[*order, pl.coalesce("stated", "index")])
    )
    number = pl.col("number").max().fill_null(0).over("unit", "group") + place
    has_rival = pl.col("model").filter(pl.col("error").is_null()).n_unique().over("unit", "group", "origin") > 1
    by_name = (
        pl.col("number").is_null()
        & (number == 1)
        & pl.col("is_ranked_by_name")
        & ~pl.col("is_score_stated")
        & has_rival
    )
    return rows.with_columns(pl.col("number").fill_null(number), by_name=by_name)


def group_names(groups: Iterable[str], listed: pl.DataFrame | None) -> list[str]:
    """Each group as the table of scores has it, so that `43`, `043` and its name in the list of groups are one."""
    table = pl.DataFrame({"group": group_ids(pl.Series(list(map(as_text, groups)), dtype=pl.String))})
    table = table.with_columns(name=pl.lit(None, pl.String), kind=pl.lit(None, pl.String))
    return (table if listed is None else with_groups(table, listed))["group"].to_list()


def are_ranked(names: Iterable[str]) -> list[bool]:
    """For each file, whether its name allows its models to be ranked."""
    return parse_model_names(pl.Series(list(map(as_text, names)), dtype=pl.String))["ranked"].to_list()


def of_first_models(
    judge: Callable[[Unit, Structure | Ligand, Options], Finding | None],
    entries: Iterable[Entry],
    groups: pl.DataFrame | None,
) -> dict[Unit, list[Finding]]:
    """What `judge` finds in each unit for each group's first ranked model for which it finds anything.

    Groups that gave no model 1 are passed over, unless all groups are such.
    """
    first = defaultdict[Unit, dict[str, tuple[_Place, Finding]]](dict)
    origins, have_one = dict[int, int](), defaultdict[Unit, set[str]](set)
    for entry in entries:
        stated = stated_numbers(entry, submitted_numbers(entry.source))
        place = _place(entry, stated, origins.setdefault(id(entry.origin), len(origins)))
        if stated and place[0] > LAST_RANKED_MODEL and entry.origin.number is None:
            continue
        for unit in entry.units:
            if not 1 < place[0] < math.inf:
                have_one[unit].add(entry.group)
            if entry.group in first[unit] and first[unit][entry.group][0] <= place:
                continue
            if parse_model_name(entry.source.name).number is not None and not are_ranked([entry.source.name])[0]:
                continue
            found = _of_first_model(functools.partial(judge, unit), entry.options(unit), entry.source, stated)
            if found is not None:
                first[unit][entry.group] = place, found
    spellings = sorted({group for found in (*first.values(), *have_one.values()) for group in found})
    names, votes = dict(zip(spellings, group_names(spellings, groups), strict=True)), {}
    for unit, firsts in first.items():
        findings = {
            names[group]: firsts[group][1] for group in sorted(firsts, key=lambda g: firsts[g][0], reverse=True)
        }
        voters = findings.keys() & {names[group] for group in have_one[unit]} or findings.keys()
        votes[unit] = [findings[group] for group in voters]
    return votes


def _place(entry: Entry, stated: list[int], origin: int) -> _Place:
    """Sorts a group's files as `numbered` does."""
    name, score, rank = entry.source.name, entry.said("ranking_score"), entry.said("rank")
    number = min(stated, default=math.inf if entry.number is None else entry.number)
    among = (math.inf if score is None else -score, rank or math.inf, origin) if entry.number is None else (0, 0, 0)
    return number, among, not parse_model_name(name).domain, natural_key(name)


def _of_first_model(
    judge: Callable[[Structure | Ligand, Options], Finding | None], options: Options, source: Source, stated: list[int]
) -> Finding | None:
    try:
        models = parse_with_poses(source)
    except InputError:
        return None
    for at in sorted(range(len(models)), key=stated.__getitem__ if len(stated) == len(models) else None):
        try:
            if (finding := judge(models[at].content(), options)) is not None:
                return finding
        except InputError:
            continue
    return None
