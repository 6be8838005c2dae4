"""The page of one model, for `explain`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..io.tables import frame
from ..measures.measure import Measure
from ..ranking.portraits import file_order, portrait, target_portrait
from ..scoring.contact_changes import contact_changes
from ..scoring.diagnosis import diagnose
from ..scoring.explanation import Explanation
from ..scoring.result import score_columns
from .figures.explanation import contact_maps, distance_changes
from .figures.style import short
from .ligands import LigandReport
from .notes import outline
from .page import write_page
from .tables import table
from .terms import Term
from .views import UnitView, model_names, unit_view

MAX_MAPS = 6
_DOMAINS = {
    "domain": Term("Domain", "A part of the model that fits the target as a rigid body. The largest is number 1."),
    "span": Term("Span", "The domain's part of the chain, with its wrong and missing loops. Its scores cover these."),
    "size": Term("Fitting residues", "The number of the domain's residues that its fit brings within epsilon."),
    "angle": Term("Angle (°)", "How far the domain is turned after a fit on domain 1, from 0 to 180.", decimals=1),
    "displacement": Term("Moved (Å)", "How far the domain's centre is from its place after that fit.", decimals=1),
    "slide": Term("Slide (Å)", "The domain's shift along the axis of its turn. A pure hinge has none.", decimals=1),
    "hinges": Term("Hinges", "The residues at which the chain passes between this domain and a larger one."),
}
_CHAINS = {
    "model_chain": Term("Model's chain", "The chain of the model that stands for the target's."),
    "type": Term("Molecule"),
    "mean_distance": Term(
        "Distance in place (Å)", "The chain's mean error when the whole model is superposed.", False, 1
    ),
}
_SEGMENTS = {
    "kind": Term("Fault"),
    "segment": Term("Segment", "A stretch of the target's residues that are missing, or further off than epsilon."),
    "size": Term("Length"),
    "domain": _DOMAINS["domain"],
    "shift": Term("Shift", "The model's residue i lies where the target has the residue so many places further on."),
    "mean_distance": Term("Mean error (Å)", "The segment's mean distance under the fit of its domain.", decimals=1),
    "max_distance": Term("Largest error (Å)", "Its largest distance under that fit.", decimals=1),
    "rmsd_ca": Term(
        "Shape RMSD (Å)", "The segment's RMSD after a fit on it alone. It is low if the shape is right.", decimals=1
    ),
}
_CONTACTS = {
    "lost": Term("Lost", "The target's contacts that the model lacks."),
    "false": Term("False", "The model's contacts that the target lacks."),
    "first": Term("Residue 1"),
    "second": Term("Residue 2"),
    "kind": Term("Contact"),
    "target_distance": Term("In the target (Å)", "The least distance between the residues' heavy atoms.", decimals=1),
    "model_distance": Term(
        "In the model (Å)", "The same in the model. It is empty if a residue is missing.", decimals=1
    ),
}


def _residue(side: int) -> pl.Expr:
    return pl.format("{} {}{}{}", *(f"{name}_{side}" for name in ("chain", "residue", "number", "insertion")))


def _as_unit(found: Explanation, measures: Sequence[Measure]) -> UnitView:
    """The page shows its model as a round's page does, as the only one of a unit."""
    comparison, rows = found.result.compared(), frame(score_columns(measures), [found.result.row()])
    rows = rows.with_row_index("row").with_columns(model_names(rows), command=None)
    scores = table(rows["model", *(measure.name for measure in measures)], measures=measures)
    if comparison.pose:
        return unit_view("", rows, scores, None, {}, {})
    targets = {comparison.target.chain_list(): target_portrait(comparison.target)}
    return unit_view("", rows, scores, {0: portrait(comparison, found.epsilon)}, targets, {})


def write_explanation(found: Explanation, measures: Sequence[Measure], path: Path, figures: Path, threads: int) -> None:
    result, comparison, ligands = found.result, found.result.compared(), LigandReport(measures)
    ligands.add(result)
    unit, changes = comparison.target.unit, [] if comparison.pose else comparison.derived(contact_changes)
    largest = sorted(changes, key=lambda each: -len(each.kept) - len(each.lost) - len(each.false))[:MAX_MAPS]
    model, domains = comparison.coordinates[unit.ca_atoms], diagnose(comparison, found.epsilon).domains
    contacts = found.contacts.select(
        _residue(1).alias("first"), _residue(2).alias("second"), "kind", "target_distance", "model_distance"
    )
    names = [Path(name).name for name in (result.model, comparison.target.path)]
    title, (order, _) = " against ".join(map(short, names)), file_order(comparison.target)
    write_page(
        "explanation.html",
        path,
        figures=figures,
        threads=threads,
        found=found,
        model=names[0],
        target=names[1],
        unit=_as_unit(found, measures),
        outline=outline(comparison.target),
        domains=table(
            found.domains.select("domain", "span", pl.exclude("domain", "span", "residues", "epsilon")), _DOMAINS
        ),
        distances=None if comparison.pose else distance_changes(title, unit, order, model, domains),
        chains=table(found.chains, _CHAINS),
        segments=table(found.segments.rename({"residues": "segment"}), _SEGMENTS),
        interfaces=table(found.interfaces.drop("dockq_class"), _CONTACTS),
        maps=contact_maps(title, unit, largest) if largest else None,
        mapped=len(largest),
        contacts=table(
            contacts.sort(
                (pl.col("model_distance") - pl.col("target_distance")).abs(),
                descending=True,
                nulls_last=True,
                maintain_order=True,
            ),
            _CONTACTS,
        ),
        ligands=ligands.section(),
    )
