"""Assign a model's ligands to a target's by a score, and make one value of them for the model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..kernels.ligands import assign
from ..kernels.types import Floats2
from ..pairing.comparison import Comparison
from ..pairing.ligands import Candidates
from ..pairing.sites import Site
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
    pairs: dict[int, Assigned]
    """By the target's ligand, the best pair first."""
    obstacle: Callable[[Site], str]
    """Why no model can get this score in a site, or empty text."""
    out_of_reach: str
    """Why a pair that matches has no score."""

    def with_values(self, value: Callable[[int, int], float]) -> "Assignment":
        """The same pairs with another score, which is a function of the target's and the model's ligand."""
        pairs = {row: pair._replace(value=value(row, pair.model_ligand)) for row, pair in self.pairs.items()}
        return self._replace(pairs=pairs)

    def reason(self, row: int) -> str:
        """Why this ligand of the target is not assigned."""
        target = self.candidates.target
        if row not in target.rows:
            return _NOT_CHOSEN
        if not self.candidates.coverages[place := target.rows.index(row)].any():
            return self.candidates.refused.get(row, NO_MATCH)
        has_rival = not np.isnan(self.values[place]).all()
        return _TOO_FEW if has_rival else self.obstacle(target.site(row)) or self.out_of_reach


def greedy_pairs(candidates: Candidates, costs: Floats2) -> list[tuple[int, int]]:
    """Places in `costs`: the least among the pairs whose coverage is near the highest, then the least of the rest."""
    return list(map(tuple, assign(costs, candidates.coverages).tolist())) if candidates.kinds else []


@dataclass(frozen=True)
class OverLigands:
    """The `compute` of a ligand measure: the mean over the assigned ligands.

    Where the target's ligands are fixed, one that is not assigned counts as `missing`, and NaN leaves the model
    without a value. So leaving out a hard ligand never pays.
    """

    assignment: Callable[[Comparison], Assignment]
    missing: float
    detail: tuple[str, Callable[[Comparison, int], str]] | None = None
    """A further column of the table of ligands: its name, and its text for a ligand of the model."""

    def __call__(self, comparison: Comparison) -> Score:
        found = comparison.derived(self.assignment)
        target = found.candidates.target
        if not target.rows:
            raise UndefinedError("the target has no ligand" + (" that counts" if target.ligands else ""))
        pairs, lacking = counted_pairs(found)
        faults = lacking if target.is_fixed else _faults(found)
        remark = f"ligand {target.ligands[faults[0]].id} is not scored, as {found.reason(faults[0])}" if faults else ""
        remark += f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        if not (pairs or lacking) or (lacking and math.isnan(self.missing)):
            raise UndefinedError(remark or _why_none(found))
        total = math.fsum([pair.value for pair in pairs] + [self.missing] * len(lacking))
        return Score(total / (len(pairs) + len(lacking)), None, remark or max(pair.remark for pair in pairs))


def counted_pairs(found: Assignment) -> tuple[list[Assigned], list[int]]:
    """The pairs that count for the model, and the target's ligands that count although they are not assigned."""
    target = found.candidates.target
    if not target.is_fixed:
        return list(found.pairs.values()), []
    pairs, lacking = list[Assigned](), list[int]()
    for copies, count in target.required(found.obstacle):
        assigned = [pair for row, pair in found.pairs.items() if row in copies][:count]
        pairs += assigned
        lacking += [row for row in copies if row not in found.pairs][: count - len(assigned)]
    return pairs, lacking


def _faults(found: Assignment) -> list[int]:
    """The target's ligands that the model seems to have, but that drop out of its mean."""
    candidates = found.candidates
    if len(found.pairs) == len(candidates.columns):
        return []
    unassigned = [row for row in range(len(candidates.target.ligands)) if row not in found.pairs]
    return [row for row in unassigned if found.reason(row) in (found.out_of_reach, candidates.refused.get(row))]


def _why_none(found: Assignment) -> str:
    target = found.candidates.target
    reasons = [found.reason(row) for row in sorted(target.rows)]
    if (at := next((at for at, reason in enumerate(reasons) if reason != NO_MATCH), None)) is None:
        return NO_SHARED_LIGAND
    return f"ligand {target.ligands[sorted(target.rows)[at]].id} is not scored, as {reasons[at]}"
