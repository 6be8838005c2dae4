"""The table with a row for each model and ligand of the target."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from ..errors import UndefinedError
from ..io.tables import Column, Row, frame
from ..measures.assignment import OverLigands, counted_pairs
from ..measures.catalogue import Measures
from ..measures.ligands import LIGAND
from ..measures.measure import Measure
from ..options import ScoringKeywords, split_keywords
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from .batch import read_target, start_scoring
from .models import Model, Models
from .result import Result, long_rows, measure_columns, note_of

if TYPE_CHECKING:
    import polars as pl

_NAMES = ("model", "ligand", "name", "atoms", "model_ligand", "note")


def score_ligands(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "ligand",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> "pl.DataFrame":
    """Score models against a target, ligand by ligand.

    Parameters
    ----------
    target, models, measures, threads, **options
        As in `score`. The set `ligand` is always given, and `measures` may name further ligand measures.

    Returns
    -------
    polars.DataFrame
        A row for each model and ligand of the target. `note` says why a ligand has no score. A model that cannot be
        scored is only logged.

    Examples
    --------
    >>> import foldgauge
    >>> table = foldgauge.score_ligands("examples/ligand/dhfr.pdb.gz", "examples/ligand/model.pdb.gz")
    >>> table.select("ligand", "name", "atoms", "model_ligand").rows()
    [('A:301', 'TQD', 27, 'A:301')]
    """
    selection, chosen = split_keywords(options)
    used, results = start_scoring(read_target(target, selection), models, measures, chosen, threads)
    return frame(ligand_columns(used), long_rows(results, functools.partial(ligand_rows, measures=used)))


def _of_ligands(measures: Sequence[Measure]) -> dict[Measure, OverLigands]:
    return {measure: measure.compute for measure in (*LIGAND, *measures) if isinstance(measure.compute, OverLigands)}


def ligand_columns(measures: Sequence[Measure]) -> list[Column]:
    """The table has the set `ligand`, and the further ligand measures among these."""
    chosen = _of_ligands(measures)
    details = [Column(compute.detail[0], str) for compute in chosen.values() if compute.detail]
    return [*(Column(name, int if name == "atoms" else str) for name in _NAMES), *measure_columns([*chosen]), *details]


def ligand_rows(result: Result, measures: Sequence[Measure] = ()) -> list[Row]:
    """A row for each ligand of the target, in the file's order.

    The key `counts` has the ligand's value for each measure in whose mean it is, with NaN for a missing RMSD.
    Measures may count different copies of a ligand.
    """
    if (comparison := result.comparison) is None or not (ligands := comparison.target.ligands()):
        return []
    cells = [dict[str, Any](model_ligand=None, counts={}) for _ in ligands]
    remarks, reasons = [list[str]() for _ in ligands], [dict[str, str]() for _ in ligands]
    for measure, compute in _of_ligands(measures).items():
        try:
            _add_measure(comparison, measure.name, compute, cells, remarks, reasons)
        except UndefinedError as error:
            for why in reasons:
                why[measure.name] = str(error)
    return [
        {"model": result.model, "ligand": ligand.id, "name": ligand.name, "atoms": len(ligand.elements)}
        | row
        | {"note": note_of((), remarked, why) if row["model_ligand"] else "; ".join(dict.fromkeys(why.values()))}
        for ligand, row, remarked, why in zip(ligands, cells, remarks, reasons, strict=True)
    ]


def _add_measure(
    comparison: Comparison,
    name: str,
    compute: OverLigands,
    cells: list[dict[str, Any]],
    remarks: list[list[str]],
    reasons: list[dict[str, str]],
) -> None:
    found = comparison.derived(compute.assignment)
    counted, lacking = counted_pairs(found)
    for at, row in enumerate(cells):
        if at in counted:
            row["counts"][name] = counted[at].value
        elif at in lacking:
            row["counts"][name] = math.nan if compute.missing is None else compute.missing
        if (pair := found.pairs.get(at)) is None:
            reasons[at][name] = found.reason(at)
            row[name] = compute.missing if at in lacking else None
            continue
        label = comparison.model_ligands()[pair.model_ligand].id
        row[name], row["model_ligand"] = pair.value, row["model_ligand"] or label
        remarks[at] += [pair.remark, "" if label == row["model_ligand"] else f"{name} is that of {label}"]
        if compute.detail:
            row[compute.detail[0]] = compute.detail[1](comparison, at)
