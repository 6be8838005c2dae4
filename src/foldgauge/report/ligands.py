"""The section of a page that shows how models place the target's ligands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..io.tables import Row, frame
from ..measures.assignment import OverLigands
from ..measures.measure import Measure
from ..ranking.pockets import Pocket, Pockets
from ..scoring.ligands import ligand_columns, ligand_rows
from ..scoring.result import Result
from ..text import short_names
from .addresses import address
from .figures.ligands import RIGHT_PLI, RIGHT_RMSD, pose_scores
from .figures.style import BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, short
from .page import Layer, View
from .tables import Table, table
from .views import Mapped, UnitView

MAX_ROWS, _MAX_SENTENCES, _MAX_VIEWS = 200, 3, 100
_FAR = 5.0  # Å; a pose beyond this is shown with the chains around it
_COLOURS = (GREEN, ORANGE, PURPLE, SKY, VERMILION, BLUE)


@dataclass(frozen=True)
class LigandSection:
    sentences: list[str]
    summary: Table
    """A row for each ligand."""
    views: list[View]
    is_of_ensemble: bool
    rows: Table | None = None
    """A row for each model and ligand."""
    has_more_rows: bool = False
    left_out: int = 0
    """The number of a round's models that have a ligand RMSD, and no part in the section."""


class LigandReport:
    """This watches results go by, and keeps what their section needs."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self._measures = [measure for measure in measures if isinstance(measure.compute, OverLigands)]
        self._pockets, self._has_more_rows = Pockets(), False
        self._names: list[str] = []
        self._rows: list[Row] = []

    def add(self, result: Result) -> None:
        place = len(self._names)
        self._names.append(result.model)
        if self._measures and result.comparison and result.comparison.target.has_ligands:
            self._pockets.add(place, result.comparison)
            self._has_more_rows = len(self._rows) >= MAX_ROWS
            if not self._has_more_rows:
                rows = ligand_rows(result, self._measures)
                self._rows += [{**row, "place": place} for row in rows if row["counts"] or row["model_ligand"]]

    def section(self, unit: UnitView | None = None) -> LigandSection | None:
        """None unless some model has one of the target's ligands. A `unit` of the same results names and links them."""
        if not (pockets := self._pockets.pockets()):
            return None
        names, links = (unit.names, unit.addresses) if unit else (dict(enumerate(short_names(self._names))), {})
        rows = frame(ligand_columns(self._measures), [{**row, "model": names[row["place"]]} for row in self._rows])
        shown = table(rows.select(pl.exclude("note"), "note").rename({"name": "ligand_name"}), measures=self._measures)
        shown = shown.linked(model=[links.get(row["place"]) for row in self._rows])
        section = _section(
            [("", pocket, [(names[at], links.get(at)) for at in pocket["positions"]]) for pocket in pockets]
        )
        return replace(section, rows=shown, has_more_rows=self._has_more_rows)


def unit_ligands(
    landscapes: Mapping[str, Mapped], units: Iterable[UnitView], scores: pl.DataFrame
) -> LigandSection | None:
    """The section of a round's page, or None if no unit has ligand scores."""
    found = []
    for unit in units:
        for pocket in landscapes[unit.name].landscape.pockets if unit.name in landscapes else ():
            rows = landscapes[unit.name].scores["row"].gather(pocket["positions"])
            found.append((unit.name, pocket, [(unit.names[row], unit.addresses.get(row)) for row in rows]))
    if not found:
        return None
    section, count = _section(found), sum(min(pocket["rmsds"]) < RIGHT_RMSD for _, pocket, _ in found)
    mapped_scores = (mapped.scores for mapped in landscapes.values())
    section = replace(section, left_out=_rmsd_count(scores) - sum(map(_rmsd_count, mapped_scores)))
    sentence = (
        f"Of the units' {len(found)} largest ligands, {count} have a model with an RMSD under {RIGHT_RMSD:.0f} Å."
    )
    return replace(section, sentences=[sentence]) if len(found) > _MAX_SENTENCES else section


def _rmsd_count(scores: pl.DataFrame) -> int:
    return scores["ligand_rmsd"].count() if "ligand_rmsd" in scores else 0


def _section(found: Sequence[tuple[str, Pocket, Sequence[tuple[str, str | None]]]]) -> LigandSection:
    """Each pocket comes with its unit, if any, and with the name and the address of each of its models."""
    rows, sentences, views, links = [], [], list[View](), []
    for unit, pocket, named in found:
        title = pocket["id"] if pocket["name"] in ("", pocket["id"]) else f"{short(pocket['name'])} ({pocket['id']})"
        models, rmsds = [name for name, _ in named], np.array(pocket["rmsds"])
        best, right = int(rmsds.argmin()), int((rmsds < RIGHT_RMSD).sum())
        rows.append(
            {"unit": unit or None, "ligand": title, "atoms": len(pocket["ligand"]["elements"])}
            | {"models_with_ligand": len(models), "right_poses": right, "closest_model": models[best]}
            | {"closest_rmsd": rmsds[best], "closest_lddt_pli": pocket["plis"][best]}
            | {"median_ligand_rmsd": np.median(rmsds)}
        )
        links.append(named[best][1])
        title = f"{unit}: {title}" if unit else title
        sentences.append(f"{title}: {_verdict(models[best], rmsds[best], right, len(models))}")
        if len(views) < _MAX_VIEWS:
            views.append(_view(title, pocket, models))
    is_of_ensemble = any(pocket["is_of_ensemble"] for _, pocket, _ in found)
    summary = table(pl.DataFrame(rows, infer_schema_length=None).fill_nan(None))
    summary = summary.linked(unit=[address(unit=unit) for unit, _, _ in found], closest_model=links)
    return LigandSection(sentences[:_MAX_SENTENCES], summary, views, is_of_ensemble)


def _verdict(closest: str, rmsd: float, right: int, count: int) -> str:
    if not right:
        subject = (
            f"no model has the pose right. The closest is {closest}" if count > 1 else f"{closest} has the pose wrong"
        )
        return f"{subject}, with an RMSD of {rmsd:.2f} Å."
    sentence = f"{closest} has the pose right, with an RMSD of {rmsd:.2f} Å."
    if count == 1:
        return sentence
    if right == 1:
        return f"{sentence} No other is under {RIGHT_RMSD:.0f} Å."
    return f"{sentence} It is the closest, and {right:,} of {count:,} are under {RIGHT_RMSD:.0f} Å."


def _view(title: str, pocket: Pocket, models: Sequence[str]) -> View:
    rmsds, poses = np.array(pocket["rmsds"]), pocket["poses"]
    layers = [
        Layer("Target's ligand", "#555555", ligand=pocket["ligand"]),
        Layer("Target's site", "#aaaaaa", site=pocket["site"]),
        Layer("Target's chains", "#d0d0d0", site=pocket["trace"], shown=bool(rmsds.min() > _FAR)),
    ]
    colours = {pose["index"]: colour for pose, colour in zip(poses, _COLOURS, strict=False)}
    for pose in poses:
        label, colour = f"{models[pose['index']]}, {rmsds[pose['index']]:.2f} Å", colours[pose["index"]]
        is_shown = pose is poses[0] or len(poses) == 2
        layers.append(Layer(label, colour, ligand=pose["ligand"], site=pose["site"], shown=is_shown))
    caption = (
        f"A dot is a model. The shaded corner has an RMSD under {RIGHT_RMSD:.0f} Å and an lDDT-PLI over {RIGHT_PLI}. "
        "In the 3D view each model is superposed on the site, which is the target's residues within 4 Å of the ligand."
    )
    if len(poses) < len(models):
        caption += " It has the closest poses, the farthest, and that of the first model."
    return View(title, pose_scores(title, rmsds, np.array(pocket["plis"]), colours), caption, layers)
