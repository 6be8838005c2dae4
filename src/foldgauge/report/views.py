"""What a page shows of one unit: the table of its models, their portraits and their landscape."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import polars as pl

from ..measures.measure import Measure
from ..ranking.columns import quantities
from ..ranking.landscape import Landscape
from ..ranking.portraits import Portrait, TargetPortrait
from ..text import short_names
from .addresses import address
from .figures.landscape import landscape_figure, shown_marks
from .figures.style import Drawing
from .tables import Table

PROFILE_BYTES = COORDINATE_BYTES = 16_000_000  # of a page, for all its models
_DENSITIES = ("gdc_all", "lddt", "sphere_grinder")
_COMPLEX_DENSITIES = ("lddt", "dockq", "ics")
_SENTENCE_BYTES, _LIGAND_ATOM_BYTES = 30, 12  # when packed
_WINDOWS_SEPARATOR = re.compile(r"\\(?!udc[0-9a-f]{2})")  # The other backslashes escape bytes that are no text.


@dataclass(frozen=True)
class Mapped:
    """A landscape's `positions` index `scores`, whose column `row` is each model's row in the page's whole table."""

    landscape: Landscape
    scores: pl.DataFrame
    portraits: Mapping[int, Portrait] = field(default_factory=dict)
    """By `row`."""
    targets: Mapping[str, TargetPortrait] = field(default_factory=dict)


@dataclass
class ListedModel:
    name: str
    command: str | None
    portrait: Portrait | None
    is_cut: bool
    """Whether the page leaves out its portrait or its coordinates."""


@dataclass(frozen=True)
class LandscapeView:
    title: str
    figure: Drawing
    caption: str
    marks: list[tuple[str, str, str]]
    """The role, the name and the address of each marked model."""


@dataclass(frozen=True)
class UnitView:
    name: str
    """This is empty on the page of one target."""
    table: Table
    models: list[ListedModel]
    """These follow the table's rows."""
    most_useful: list[ListedModel]
    """The same models: the marked ones, then those that count in a ranking, then the rest."""
    targets: Mapping[str, TargetPortrait]
    landscapes: list[LandscapeView]
    names: Mapping[int, str]
    addresses: Mapping[int, str]
    """Both go by `row`. A model that the table does not list has no address."""
    sentences: Sequence[str] = ()


def best_first(measure: Measure) -> pl.Expr:
    """A key to sort models by. Those without a value come last if nulls do."""
    return pl.col(measure.name) * (-1 if measure.higher_is_better else 1)


def model_names(rows: pl.DataFrame) -> pl.Series:
    """Name a unit's models by their files, or by group and number if the files' names do not tell them apart."""
    paths = [_WINDOWS_SEPARATOR.sub("/", path) for path in rows["model"].fill_null("")]
    if "number" in rows and (len({PurePath(path).name for path in paths}) < len(paths) or not all(paths)):
        paths = [group + (f", model {number}" if number else "") for group, number in rows["group", "number"].rows()]
    return pl.Series("model", short_names(paths), pl.String)


def unit_view(
    name: str,
    rows: pl.DataFrame,
    table: Table,
    portraits: Mapping[int, Portrait] | None,
    targets: Mapping[str, TargetPortrait],
    landscapes: Mapping[str, Mapped],
    sentences: Sequence[str] = (),
) -> UnitView:
    """`table` shows the first of `rows`, which have `row`, `model` with short names, `command` and `matched`.

    `portraits` is None if the page has no pictures of any model. `landscapes` go by their titles.
    """
    names, listed = dict(rows["row", "model"].rows()), rows.head(table.rows)
    links = {row: address(unit=name, model=model) for row, model in listed["row", "model"].rows()}
    models = {}
    for row, command, matched in listed["row", "command", "matched"].rows():
        portrait = (portraits or {}).get(row)
        is_cut = portraits is not None and not portrait and bool(command and matched)  # A docking pose has none.
        models[row] = ListedModel(names[row], command, portrait, is_cut)
    marked = [_rows(mapped)[at] for mapped in landscapes.values() for at in mapped.landscape.marks.values()]
    counted = listed.filter("is_counted")["row"].to_list() if "is_counted" in listed else []
    order = dict.fromkeys(row for row in [*marked, *counted, *models] if row in models)
    return UnitView(
        name,
        table.linked(model=list(links.values())),
        list(models.values()),
        [models[row] for row in order],
        targets,
        [_landscape_view(title, mapped, names, links, targets) for title, mapped in landscapes.items()],
        names,
        links,
        sentences,
    )


def keep_most_useful(units: Iterable[UnitView]) -> None:
    """Drop the portraits, and the coordinates of portraits, that pass the page's limits. The units take turns."""
    turns = sorted((turn for unit in units for turn in enumerate(unit.most_useful)), key=lambda turn: turn[0])
    profiles = coordinates = 0
    for _, model in turns:
        if portrait := model.portrait:
            profiles += len(portrait["profiles"]) + _SENTENCE_BYTES * (2 + len(portrait["sentences"]))
            ligand_atoms = sum(len(ligand["elements"]) for ligand in portrait["ligands"])
            coordinates += len(portrait["atoms"] or "") + _LIGAND_ATOM_BYTES * ligand_atoms
            if profiles > PROFILE_BYTES:
                model.portrait, model.is_cut = None, True
            elif coordinates > COORDINATE_BYTES:
                model.portrait, model.is_cut = portrait | {"atoms": None, "ligands": []}, True


def _rows(mapped: Mapped) -> list[int]:
    """The `row` of each of the landscape's models."""
    return mapped.scores["row"].gather(mapped.landscape.positions).to_list()


def _landscape_view(
    title: str,
    mapped: Mapped,
    names: Mapping[int, str],
    links: Mapping[int, str],
    targets: Mapping[str, TargetPortrait],
) -> LandscapeView:
    landscape, rows, known = mapped.landscape, _rows(mapped), quantities()
    scores = {column.name: column for column in mapped.scores if column.count()}
    shown = _COMPLEX_DENSITIES if scores.keys() & {"dockq", "ics"} else _DENSITIES
    densities = {known[name]: scores[name].to_numpy() for name in shown if name in scores}
    labels, addresses = [names[row] for row in rows], [links.get(row, "") for row in rows]
    shares = ", ".join(f"{share:.1%}" for share in landscape.variance_shares)
    caption = (
        f"The map is the classical scaling of all pairs' RMSDs under maximum-likelihood superposition. "
        f"Its first ten axes hold {shares} of the variance, counting all positive eigenvalues."
    )
    if any(target["is_ensemble"] for target in targets.values()):
        caption += " GDT_TS, RMSDs and the profiles are against the ensemble's first member, and not the table's means."
    atoms = next((target["trace"] for target in targets.values()), "CA")
    marks = [(role, labels[at], addresses[at]) for role, at in shown_marks(landscape).items() if addresses[at]]
    count = mapped.scores.get_column("gdt_ts", default=pl.Series(rows)).count()
    heading = title + (f": {len(rows):,} of {count:,} models are mapped" if len(rows) < count else "")
    figure = landscape_figure(heading, landscape, labels, addresses, densities, atoms)
    return LandscapeView(title, figure, caption, marks)
