"""MolProbity's analysis of whole files, with no target."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..io.tables import Column, Row, frame
from ..measures.measure import Score
from ..measures.molprobity.score import MOLPROBITY, PARTS, Validation, clash_protocol
from ..measures.molprobity.torsions import RAMA_CLASSES, cbeta_deviations, ramachandran, rotamers
from ..options import Options, Protocol
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..structure.others import describe_others
from ..structure.structure import Structure
from .models import Batch, Models, with_frames
from .result import STATUS_COLUMNS, Result, evaluate, long_rows, measure_columns

if TYPE_CHECKING:
    import polars as pl

COLUMNS = (*STATUS_COLUMNS, *measure_columns(MOLPROBITY))
_ATOM = {"chain": str, "number": int, "insertion": str, "residue": str, "atom": str, "altloc": str}
DETAIL_COLUMNS = (
    Column("model", str),
    Column("kind", str),
    Column("value"),
    *(Column(prefix + name, kind) for prefix in ("", "other_") for name, kind in _ATOM.items()),
    Column("class", str),
    Column("angles", str),
)
_JUDGES = {"ramachandran": ramachandran, "rotamer": rotamers, "cbeta": cbeta_deviations}


def _whole_model(comparison: Comparison) -> Validation:
    return Validation(comparison.model, clash_protocol(comparison), with_others=True)


def _on_whole_model(part: Callable[[Validation], Score], comparison: Comparison) -> Score:
    return part(comparison.derived(_whole_model))


# MolProbity's score of a mixed file joins the clashes of all its molecules with the torsions of its protein.
_MEASURES = [
    replace(measure, compute=functools.partial(_on_whole_model, part), types=POLYMERS)
    for measure, part in PARTS.items()
]


def detail_rows(result: Result) -> list[Row]:
    """A row for each clash, worst first, and then for each outlier residue."""
    if result.comparison is None:
        return []
    validation, names, rows = result.comparison.derived(_whole_model), [c.name for c in DETAIL_COLUMNS], list[Row]()
    with contextlib.suppress(UndefinedError):
        clashes = validation.clashes()
        overlaps = clashes.overlaps()
        for at in np.argsort(-overlaps, kind="stable"):
            atoms = zip(clashes.pairs[at].tolist(), clashes.altlocs[at].tolist(), strict=True)
            a, b = ((*clashes.describe(atom), altloc.decode("latin-1")) for atom, altloc in atoms)
            rows.append(dict(zip(names, [result.model, "clash", float(overlaps[at]), *a, *b], strict=False)))
    for kind, judge in _JUDGES.items() if len(validation.model.slots) else ():
        verdicts = validation.verdicts(judge)
        for at in np.flatnonzero(verdicts.outlier).tolist():
            cells = result.model, kind, float(verdicts.values[at]), *validation.model.identify(at)
            labels = ("phi", "psi") if judge is ramachandran else ("chi1", "chi2", "chi3", "chi4")
            angles = [f"{a}={v:.1f}" for a, v in zip(labels, verdicts.angles[at], strict=False) if not math.isnan(v)]
            category = None if verdicts.classes is None else RAMA_CLASSES[verdicts.classes[at]][1]
            rows.append(dict(zip(names, cells, strict=False)) | {"angles": " ".join(angles) or None, "class": category})
    return rows


def validate(
    models: Models,
    *,
    protocol: Protocol = "current",
    topology: str | None = None,
    stride: int = 1,
    threads: int | None = None,
) -> "pl.DataFrame":
    """Run MolProbity's analysis on whole models, with all their polymers, alternate conformers, waters and ligands.

    Parameters
    ----------
    models, protocol, topology, stride, threads
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each model, with `status`, `note`, the MolProbity score and its parts.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.validate("examples/round/models/kunitz").select("model", "molprobity", "clashscore").shape
    (5, 3)
    """
    return frame(
        COLUMNS,
        validate_each(models, protocol=protocol, topology=topology, stride=stride, threads=threads).map(Result.row),
    )


def validate_details(
    models: Models,
    *,
    protocol: Protocol = "current",
    topology: str | None = None,
    stride: int = 1,
    threads: int | None = None,
) -> "pl.DataFrame":
    """List the clashes and the outlier residues that `validate` counts.

    Parameters
    ----------
    models, protocol, topology, stride, threads
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each, whose `kind` is `clash`, `ramachandran`, `rotamer` or `cbeta`. A model that cannot be read is
        only logged.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.validate_details("examples/round/models/kunitz/elm.pdb.gz").columns[:5]
    ['model', 'kind', 'value', 'chain', 'number']
    """
    results = validate_each(models, protocol=protocol, topology=topology, stride=stride, threads=threads)
    return frame(DETAIL_COLUMNS, long_rows(results, detail_rows))


def validate_each(
    models: Models,
    *,
    protocol: Protocol = "current",
    topology: str | None = None,
    stride: int = 1,
    threads: int | None = None,
) -> Batch[Result]:
    options = Options(protocol=protocol, topology=topology, stride=stride)

    def run(name: str, model: Structure) -> Result:
        notes = [f"no hydrogens added to {others}"] if (others := describe_others(model)) else []
        comparison = Comparison(Target(model), model, np.arange(len(model.polymers)), options, notes)
        return evaluate(name, comparison, _MEASURES)

    return Batch(run, Result, with_frames(models, options), thread_count(threads))
