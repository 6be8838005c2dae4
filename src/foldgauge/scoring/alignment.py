"""Align many templates with one target by structure alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..kernels.jit import Floats
from ..measures.gdt import GDT_TS
from ..measures.measure import Score
from ..measures.rmsd import RMSD_CA
from ..measures.structural import pair_by_structure, require_alignable
from ..measures.tm import TM_SCORE
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..structure.residues import CB, UNKNOWN
from ..structure.structure import Structure
from ..structure.writing import StructureText, structure_text
from ..table import Column, Row, frame
from ..threads import thread_count
from .batch import read_target
from .models import Batch, Model, Models, as_iterable
from .result import DISTANCE, STATUS_COLUMNS, evaluate, measure_columns

if TYPE_CHECKING:
    import polars as pl

MEASURES = (RMSD_CA, TM_SCORE, GDT_TS)
COLUMNS = (*STATUS_COLUMNS, Column("aligned", int), Column("identity", float, 1), *measure_columns(MEASURES))
_RESIDUE = {"chain": str, "number": int, "insertion": str, "residue": str}
PAIR_COLUMNS = (
    Column("model", str),
    *(Column(prefix + name, kind) for prefix in ("", "template_") for name, kind in _RESIDUE.items()),
    Column(DISTANCE),
)


@dataclass(frozen=True)
class Aligned:
    """What became of one template. Without a `comparison` it could not be aligned, and `note` says why."""

    model: str
    note: str = ""
    comparison: Comparison | None = None
    scores: Mapping[str, Score] = field(default_factory=dict)

    def row(self) -> Row:
        if self.comparison is None:
            return {"model": self.model, "status": "error", "note": self.note}
        matched = self.comparison.matched
        ours = self.comparison.target.unit.kind[matched]
        theirs = self.comparison.model.kind[self.comparison.partners[matched]]
        identity = 100 * int(((ours == theirs) & (ours != UNKNOWN)).sum()) / len(matched)
        row = {"model": self.model, "status": "ok", "note": self.note, "aligned": len(matched), "identity": identity}
        return row | {name: score.value for name, score in self.scores.items()}

    def pair_rows(self) -> list[Row]:
        """A row for each aligned pair, with its CA distance under the alignment's superposition."""
        if self.comparison is None:
            return []
        unit, template, matched = self.comparison.target.unit, self.comparison.model, self.comparison.matched
        partners = self.comparison.partners[matched].tolist()
        pairs = zip(matched.tolist(), partners, _distances(self.comparison).tolist(), strict=True)
        names = [column.name for column in PAIR_COLUMNS]
        return [
            dict(zip(names, [self.model, *unit.identify(i), *template.identify(j), distance], strict=True))
            for i, j, distance in pairs
        ]

    def baseline(self) -> StructureText:
        """The template's superposed backbone under the target's residue names and numbers, with CA distances as B."""
        if self.comparison is None:
            raise InputError(self.note)
        xyz = self.comparison.xyz[self.comparison.matched]
        xyz[:, CB:] = np.nan
        model = replace(self.comparison.target.unit.take(self.comparison.matched), xyz=xyz)
        return structure_text(model, xyz, _distances(self.comparison))


def _distances(comparison: Comparison) -> Floats:
    distances: Floats = np.linalg.norm(np.subtract(*comparison.ca_pairs()), axis=1)
    return distances


def align(
    target: Target | Model,
    templates: Models,
    *,
    residues: str | None = None,
    chain: str | None = None,
    threads: int | None = None,
) -> "pl.DataFrame":
    """A row for each template, in the order given, with its residues paired with the target's by structure alone.

    `tm_score` and `gdt_ts` are normalised by the target's length; `identity` (percent) and `rmsd_ca` are of the
    aligned pairs. A template that cannot be aligned gets a row with status `error`.
    """
    results = align_each(target, templates, residues=residues, chain=chain, threads=threads)
    return frame(COLUMNS, results.map(Aligned.row))


def align_each(
    target: Target | Model,
    templates: Models,
    *,
    residues: str | None = None,
    chain: str | None = None,
    threads: int | None = None,
) -> Batch[Aligned]:
    """As `align`, but one result at a time."""
    threads = thread_count(threads)
    if isinstance(target, Target) and (residues or chain):
        raise InputError("give residues and chain to Target(...) when the target is prepared")
    unit = target if isinstance(target, Target) else read_target(target, residues, chain)
    require_alignable(unit)
    return Batch(lambda name, template: align_one(unit, name, template), Aligned, as_iterable(templates), threads)


def align_one(target: Target, name: str, template: Structure) -> Aligned:
    """One template's result. Raises `InputError` if it cannot be aligned."""
    result = evaluate(name, pair_by_structure(target, template), MEASURES)
    return Aligned(name, result.note, result.comparison, result.scores)
