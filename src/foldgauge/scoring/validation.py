"""MolProbity's analysis of whole files, with no target."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UndefinedError
from ..measures.measure import Score
from ..measures.molprobity.score import MOLPROBITY, PARTS, Validation
from ..measures.molprobity.torsions import RAMA_CLASSES, cbeta_deviations, ramachandran, rotamers
from ..pairing.comparison import Options, Protocol
from ..structure.others import describe_others
from ..structure.structure import Structure
from ..table import Column, Row, frame
from ..threads import thread_count
from .models import Batch, Models, as_iterable
from .result import STATUS_COLUMNS, compute_all, long_rows, measure_columns, note_of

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


@dataclass(frozen=True)
class Validated:
    """What became of one model. Without a `validation` it could not be read, and `note` says why."""

    model: str
    note: str = ""
    validation: Validation | None = None
    scores: Mapping[str, Score] = field(default_factory=dict)

    def row(self) -> Row:
        row = {"model": self.model, "status": "error" if self.validation is None else "ok", "note": self.note}
        return row | {name: score.value for name, score in self.scores.items()}

    def detail_rows(self) -> list[Row]:
        """A row for each clash, worst first, and then for each outlier residue."""
        if self.validation is None:
            return []
        rows: list[dict[str, object]] = []
        names = [column.name for column in DETAIL_COLUMNS]
        with contextlib.suppress(UndefinedError):
            clashes = self.validation.clashes()
            for at in np.argsort(-clashes.overlaps, kind="stable"):
                atoms = zip(clashes.pairs[at].tolist(), clashes.altlocs[at].tolist(), strict=True)
                a, b = ((*clashes.describe(atom), altloc.decode("latin-1")) for atom, altloc in atoms)
                rows.append(dict(zip(names, [self.model, "clash", float(clashes.overlaps[at]), *a, *b], strict=False)))
        for kind, judge in _JUDGES.items():
            verdicts = self.validation.verdicts(judge)
            for at in np.flatnonzero(verdicts.outlier).tolist():
                cells = self.model, kind, float(verdicts.values[at]), *self.validation.model.identify(at)
                labels = ("phi", "psi") if judge is ramachandran else ("chi1", "chi2", "chi3", "chi4")
                angles = [
                    f"{a}={v:.1f}" for a, v in zip(labels, verdicts.angles[at], strict=False) if not math.isnan(v)
                ]
                rows.append(dict(zip(names, cells, strict=False)) | {"angles": " ".join(angles) or None})
                if verdicts.classes is not None:
                    rows[-1]["class"] = RAMA_CLASSES[verdicts.classes[at]][1]
        return list(rows)


def validate(models: Models, *, protocol: Protocol = "current", threads: int | None = None) -> "pl.DataFrame":
    """The MolProbity columns for each whole model: all chains, alternate conformers, waters and ligands."""
    return frame(COLUMNS, validate_each(models, protocol=protocol, threads=threads).map(Validated.row))


def validate_details(models: Models, *, protocol: Protocol = "current", threads: int | None = None) -> "pl.DataFrame":
    """A row for each clash and each outlier residue. A model that cannot be read is only logged."""
    results = validate_each(models, protocol=protocol, threads=threads)
    return frame(DETAIL_COLUMNS, long_rows(results, Validated.detail_rows))


def validate_each(models: Models, *, protocol: Protocol = "current", threads: int | None = None) -> Batch[Validated]:
    options = Options(protocol=protocol)

    def run(name: str, model: Structure) -> Validated:
        validation = Validation(model, options.protocol, with_others=True)
        scores, reasons = compute_all(validation, {measure.name: part for measure, part in PARTS.items()})
        notes = [f"no hydrogens added to {others}"] if (others := describe_others(model)) else []
        return Validated(name, note_of(notes, (), reasons), validation, scores)

    return Batch(run, Validated, as_iterable(models), thread_count(threads))
