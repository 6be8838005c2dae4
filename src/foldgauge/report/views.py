"""What a page shows of one target: a figure, its marked models and their 3D view, packed until it is opened."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ..ranking.columns import quantities
from ..ranking.landscape import Landscape
from ..structure.polymers import Polymers
from ..text import short_names
from .figures.landscape import ROLES, landscape_figure
from .page import Layer, View

_DENSITIES = ("gdc_all", "lddt", "sphere_grinder")
_COMPLEX_DENSITIES = ("lddt", "dockq", "ics")


@dataclass(frozen=True)
class Mapped:
    """A landscape comes with the names that its `positions` index, and with the scores of all the target's models."""

    landscape: Landscape
    names: Sequence[str]
    scores: pl.DataFrame


def trace_name(structure: Polymers) -> str:
    """The name of the atoms that stand for the structure's residues."""
    if not structure.has_nucleotides:
        return "CA"
    return "CA/C3'" if "protein" in structure.types else "C3'"


def landscape_view(title: str, mapped: Mapped) -> View:
    landscape, known = mapped.landscape, quantities()
    paths = [mapped.names[at] for at in landscape.positions]
    if "group" in mapped.scores.columns:
        groups = mapped.scores[landscape.positions]["group", "number"].rows()
        names = short_names([f"{group}, model {number}" for group, number in groups])
    else:
        names = short_names(paths)
    scores = {column.name: column for column in mapped.scores if column.count()}
    shown = _COMPLEX_DENSITIES if scores.keys() & {"dockq", "ics"} else _DENSITIES
    densities = {known[name]: scores[name].to_numpy() for name in shown if name in scores}
    figure = landscape_figure(landscape, names, densities)
    labels, dockqs = {}, dict(mapped.scores["model", "dockq"].rows()) if "dockq" in scores else {}
    for role, at in landscape.marks.items():
        labels[role] = f"{role.capitalize()}: {names[at]}, GDT_TS {landscape.gdt_ts[at]:.1f}"
        if (dockq := dockqs.get(paths[at])) is not None:
            labels[role] += f", DockQ {dockq:.3f}"
    layers = [
        Layer(labels.get(role, "Target"), ROLES[role][0], text, shown=role != "lower mode")
        for role, text in landscape.backbones.items()
    ]
    shares = ", ".join(f"{share:.1%}" for share in landscape.variance_shares)
    caption = (
        f"{len(names)} models. The map is the classical scaling of all pairs' RMSDs under maximum-likelihood "
        f"superposition. Its first ten axes hold {shares} of the variance, counting all positive eigenvalues."
    )
    return View(title, figure, caption, layers)
