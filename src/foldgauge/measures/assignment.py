"""Assign a model's ligands to a target's by a score, and make one value of them for the model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..kernels.types import Floats2
from ..pairing.comparison import Comparison
from ..pairing.ligands import Candidates
from ..pairing.sites import Site
from ..pairing.target import ensemble_or_self
from .measure import Score

NO_SHARED_LIGAND = "the model has none of the target's ligands"
NO_MATCH = "the model has no ligand with its atoms and bonds"
_NOT_CHOSEN = "it is not among the ligands that count"
_TOO_FEW = "the model has too few copies of it"


class Assigned(NamedTuple):
    model_ligand: int
    """An index into `Comparison.model_ligands()`."""
    value: float
    remark: str = ""


class Assignment(NamedTuple):
    """One score of a model's ligands. Ligands of the target are given by their indices into `Target.ligands()`."""

    candidates: Candidates
    values: Floats2
    """Shaped like `candidates.coverages`, with NaN where a pair has no score."""
    span: slice
    """The columns that are this model's."""
    pairs: dict[int, Assigned]
    """By the target's ligand, the best pair first."""
    obstacle: Callable[[Site], str]
    """Why no model can get this score in a site, or empty text."""
    out_of_reach: str
    """Why a pair that matches has no score."""
    undefined: Mapping[int, str] = {}
    """Why a score that follows another's pairs has no value for some of them. These do not count as missing."""

    def with_values(self, value: Callable[[int], float]) -> "Assignment":
        """The same pairs with another score of each ligand of the target, which may raise `UndefinedError`."""
        pairs, undefined = dict[int, Assigned](), dict[int, str]()
        for row, pair in self.pairs.items():
            try:
                pairs[row] = pair._replace(value=value(row))
            except UndefinedError as error:
                undefined[row] = str(error)
        return self._replace(pairs=pairs, undefined=undefined)

    def reason(self, row: int) -> str:
        """Why this ligand of the target is not assigned."""
        target = self.candidates.target
        if row in self.undefined or row not in target.rows:
            return self.undefined.get(row, _NOT_CHOSEN)
        if not self.candidates.coverages[place := target.rows.index(row), self.span].any():
            return self.refusal(row) or NO_MATCH
        has_rival = not np.isnan(self.values[place, self.span]).all()
        return _TOO_FEW if has_rival else self.obstacle(target.site(row)) or self.out_of_reach

    def refusal(self, row: int) -> str:
        """Why a ligand of the model that resembles this one of the target does not match it."""
        return max((refused[row] for refused in self.candidates.refused[self.span] if row in refused), default="")


@dataclass(frozen=True)
class OverLigands:
    """The `compute` of a ligand measure: the mean over the assigned ligands.

    Where the target's ligands are fixed, one that is not assigned counts as `missing`, and None leaves the model
    without a value. So leaving out a hard ligand never pays.
    """

    assignment: Callable[[Comparison], Assignment]
    missing: float | None
    detail: tuple[str, Callable[[Comparison, int], str]] | None = None
    """A further column of the table of ligands: its name, and its text for an assigned ligand of the target."""

    def __call__(self, comparison: Comparison) -> Score:
        if not comparison.target.has_ligands:
            raise UndefinedError("the target has no ligand")
        if not (comparison.model_ligands() or ensemble_or_self(comparison.target).wanted_ligands):
            raise UndefinedError(NO_SHARED_LIGAND)  # The target's ligands need not even be read.
        found = comparison.derived(self.assignment)
        target = found.candidates.target
        pairs, lacking = counted_pairs(found)
        faults = lacking if target.is_fixed else _faults(found)
        remark = _unscored(found, faults)
        if not (pairs or lacking) or (lacking and self.missing is None):
            shared = [row for row in sorted(target.rows) if found.reason(row) != NO_MATCH]
            raise UndefinedError(remark or _unscored(found, shared) or NO_SHARED_LIGAND)
        total = math.fsum([pair.value for pair in pairs.values()] + [self.missing or 0.0] * len(lacking))
        return Score(total / (len(pairs) + len(lacking)), None, remark or max(pair.remark for pair in pairs.values()))


def counted_pairs(found: Assignment) -> tuple[dict[int, Assigned], list[int]]:
    """The pairs that count for the model, and the target's ligands that count although they are not assigned."""
    target = found.candidates.target
    if not target.is_fixed:
        return found.pairs, []
    pairs, lacking = dict[int, Assigned](), list[int]()
    for copies, count in target.required(found.obstacle):
        assigned = [(row, pair) for row, pair in found.pairs.items() if row in copies][:count]
        pairs.update(assigned)
        absent = sorted(copies - found.pairs.keys() - found.undefined.keys())
        lacking += absent[: max(count - len(copies) + len(absent), 0)]
    return pairs, lacking


def _faults(found: Assignment) -> list[int]:
    """The target's ligands that the model seems to have, but that drop out of its mean."""
    candidates = found.candidates
    if len(found.pairs) == candidates.width:
        return []
    unassigned = [row for row in range(len(candidates.target.ligands)) if row not in found.pairs]
    return [row for row in unassigned if found.reason(row) in (found.out_of_reach, found.refusal(row))]


def _unscored(found: Assignment, rows: list[int]) -> str:
    if not rows:
        return ""
    more = f" (nor are {len(rows) - 1} more)" if len(rows) > 1 else ""
    return f"ligand {found.candidates.target.ligands[rows[0]].id} is not scored, as {found.reason(rows[0])}{more}"
