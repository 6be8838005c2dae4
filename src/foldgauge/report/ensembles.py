"""The 3D views of an ensemble, and the pages of scores against one."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ..ensembles.ensemble import checked_ensemble, superposed
from ..ensembles.significance import Verdict, model_name
from ..ensembles.uncertainty import columns, member_values, spread_row
from ..io.cartoons import cartoon, cartoon_text
from ..io.tables import Row, frame
from ..kernels.types import Mask
from ..measures.catalogue import resolve
from ..measures.gdt import final_superposition
from ..measures.measure import Measure
from ..pairing.comparison import Comparison
from ..ranking.columns import quantities
from ..scoring.models import as_text
from ..scoring.result import Result
from ..structure.ensemble import Ensemble
from ..text import short_names
from .figures.ensembles import forms_beside_ensembles, member_scores
from .figures.residues import SEQUENCE_SPAN
from .figures.style import BLUE, GREY, ORANGE, SKY
from .ligands import LigandReport
from .notes import outline, summarise_notes
from .page import Layer, Track, View, write_page
from .tables import interval, labelled, table
from .terms import Term

SHOWN_MEMBERS, _SHOWN_MODELS = 25, 30
_MEMBERS = (
    "A dot is the score against one member of the target. The thick stroke is their mean, "
    "and the line spans their middle 95%."
)
_COMPARISON_TERMS = {
    "a": Term("Model A", "Model A's score. Against an ensemble it is the mean over the members.", decimals=3),
    "b": Term("Model B", "Model B's score. Against an ensemble it is the mean over the members.", decimals=3),
    "difference": Term("Difference", "Model A's score less model B's.", decimals=3),
    "significant": Term("Significant", "Whether the interval of the difference leaves out 0."),
    "basis": Term("Basis", "Where the spread comes from: the target's ensemble, published SDs, or your study."),
    "threshold": Term("Least significant difference", "Half the interval, which a difference must pass.", decimals=3),
    "paper_threshold": Term(
        "Two published SDs", "The limit that Li et al. 2016 use. It decides nothing here.", None, 3
    ),
}
_FORM_TERMS = {
    "protein": Term("Molecule", "The number of a set of chains that are 90% identical."),
    "a": Term("Form A", "The best-resolved structure of one space group."),
    "b": Term("Form B", "The best-resolved structure of another space group."),
    "space_group_a": Term("Space group A", "The symmetry of form A's crystal."),
    "space_group_b": Term("Space group B", "The symmetry of form B's crystal."),
    "forms": Term("Forms", "The number of the molecule's space groups."),
    "aligned": Term("Aligned", "The number of residues that the two forms share, over which GDT_TS is taken."),
    "min_gdt": Term("Lowest GDT_TS", "The lowest GDT_TS between two of the molecule's forms, from 0 to 100."),
}


def members_layer(label: str, ensemble: Ensemble, *, coloured: bool, residues: Mask | None = None) -> Layer:
    shown = np.unique(np.linspace(0, len(ensemble) - 1, SHOWN_MEMBERS).round().astype(int))
    structure = ensemble.structure.polymers
    members = np.stack([cartoon(structure, xyz) for xyz in ensemble.coordinates[shown]])
    residues = np.ones(len(structure), bool) if residues is None else residues
    members[:, ~residues] = np.nan
    text = cartoon_text(structure, *members, values=np.nan_to_num(ensemble.rmsf))
    top = max(round(float(np.quantile(ensemble.rmsf[residues], 0.95)), 1), 0.1) if coloured else None
    label += f", from blue (still) through yellow to red ({top} Å of fluctuation)" if top else ""
    return Layer(label, BLUE if coloured else GREY, text, thin=True, top=top)


def residue_track(ensemble: Ensemble, residues: pl.DataFrame) -> Track:
    centres = np.nanmean(ensemble.ca, axis=0) - ensemble.structure.ca.mean(axis=0)
    labels = [
        f"{row['residue']} {row['chain']} {row['number']}{row['insertion'] or ''}"
        + (f": {row['rmsf']:.2f} Å" if row["rmsf"] is not None else "")
        + ("" if row["kept"] else ", removed")
        for row in residues.iter_rows(named=True)
    ]
    return Track(SEQUENCE_SPAN, labels, centres.round(1).tolist())


def _on_target(comparisons: Sequence[Comparison], labels: Sequence[str]) -> list[Layer]:
    target, unit = comparisons[0].target, comparisons[0].target.unit
    layers = [Layer("Target", "#555555", cartoon_text(unit, cartoon(unit, unit.coordinates)))]
    if target.is_ensemble:
        layers = [members_layer("Ensemble", superposed(checked_ensemble(target)), coloured=False)]
    for comparison, label, colour in zip(comparisons, labels, (SKY, ORANGE), strict=False):
        if not comparison.pose:
            moved = comparison.derived(final_superposition).apply(comparison.coordinates)
            layers.append(Layer(label, colour, cartoon_text(unit, cartoon(unit, moved))))
    return layers


def _title(comparison: Comparison) -> str:
    """The folder is named too, because every output folder of `ensemble` calls its file the same."""
    return f"Scores against {Path(*Path(as_text(comparison.target.unit.name).removesuffix('#1')).parts[-2:])}"


def write_comparison(verdict: Verdict, path: str | os.PathLike[str]) -> None:
    """Write a page with the verdict, and with the two models superposed on the target."""
    views, measures = [], resolve(verdict.table["measure"].to_list()) if verdict.comparisons else ()
    ligands = LigandReport(measures)
    if verdict.comparisons:
        files = short_names([as_text(model_name(comparison)) for comparison in verdict.comparisons])
        names = [f"{letter}: {name}" for letter, name in zip("AB", files, strict=True)]
        figure = member_scores(_title(verdict.comparisons[0]), names, verdict.member_values, measures, verdict.table)
        caption = _MEMBERS if verdict.comparisons[0].target.is_ensemble else "A stroke is a model's score."
        caption += " Below is the difference. Where its interval includes zero, chance can explain it."
        views = [View("comparison", figure, caption, _on_target(verdict.comparisons, names))]
        for name, comparison in zip(names, verdict.comparisons, strict=True):
            ligands.add(Result(name, comparison=comparison))
    shown = verdict.table.with_columns(low=interval("low", "high")).rename({"low": "interval"}).drop("high", "note")
    known = quantities()
    named = [known[name] for name in shown["measure"] if name in known]
    rows = table(labelled(shown, named), _COMPARISON_TERMS)
    write_page(
        "compare.html",
        path,
        verdict=verdict,
        measures=named,
        target=verdict.comparisons and outline(verdict.comparisons[0].target),
        rows=rows,
        views=views,
        ligands=ligands.section(),
    )


class UncertaintyReport:
    """This collects results as they arrive, and keeps only the leading ones whole for the page."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures, self._ligands = measures, LigandReport(measures)
        self._rows: list[Row] = []
        self._leading: list[Result] = []

    def add(self, result: Result) -> None:
        first = self.measures[0]
        self._rows.append(spread_row(result))
        self._ligands.add(result)
        if first.name in result.scores:
            self._leading.append(result)
            self._leading.sort(key=lambda kept: kept.scores[first.name].value, reverse=first.higher_is_better)
            del self._leading[_SHOWN_MODELS:]

    def write(self, path: str | os.PathLike[str]) -> None:
        views, layout, leading = [], columns(self.measures), self._leading
        if leading:
            names = short_names([as_text(result.model) for result in leading])
            best, count = [result.comparison for result in leading if result.comparison][:1], len(self._rows)
            sample = f": the best {len(leading)} of {count:,} models" if count > _SHOWN_MODELS else ""
            values = list(map(member_values, leading))
            figure = member_scores(_title(best[0]) + sample, names, values, self.measures, None)
            views = [View("uncertainty", figure, _MEMBERS, _on_target(best, names))]
        scores = frame(layout, self._rows)
        first, named = self.measures[0], scores.with_columns(model=pl.Series(short_names(scores["model"].to_list())))
        ranked = named.sort(
            f"{first.name}_mean", descending=first.higher_is_better, nulls_last=True, maintain_order=True
        )
        rows = table(ranked.select(pl.exclude("status", "members", "note"), "members", "note"), measures=self.measures)
        target = next((outline(result.comparison.target) for result in leading if result.comparison), None)
        notes = summarise_notes(scores, "model")
        write_page(
            "uncertainty.html",
            path,
            target=target,
            notes=notes,
            rows=rows,
            views=views,
            ligands=self._ligands.section(),
        )


def write_forms_report(forms: pl.DataFrame, ensembles: pl.DataFrame | None, path: str | os.PathLike[str]) -> None:
    chart, stats = forms_beside_ensembles(forms, ensembles), None if ensembles is None else table(ensembles)
    write_page("forms.html", path, chart=chart, forms=table(forms, _FORM_TERMS), ensembles=stats)
