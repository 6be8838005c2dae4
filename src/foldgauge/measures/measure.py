"""What a measure is, and what it returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..chemistry.components import PROTEINS, MoleculeType
from ..errors import UndefinedError
from ..kernels.types import Floats
from ..pairing.comparison import Comparison

PROTEIN_ONLY = "only the protein counts"
NO_POLYMER = "a docking pose has no polymer of its own"


@dataclass(frozen=True)
class Score:
    """What a measure computes for one model.

    Attributes
    ----------
    value : float
        The cell in the table.
    per_residue : array or None
        One value for each residue of the target, with NaN where there is none.
    remark : str
        Text for the row's `note`, where the value would otherwise surprise.
    members : array or None
        Where a model is scored over an ensemble, the value against each member. `value` is then their mean.
    """

    value: float
    per_residue: Floats | None = None
    remark: str = ""
    members: Floats | None = None


def not_computed(comparison: Comparison) -> Score:
    raise UndefinedError("this measure is only read from tables")


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A column of the score table, and the function that computes it.

    Attributes
    ----------
    name, label, citation : str
        The column's name, its heading in reports, and the paper that defines it.
    meaning : str, optional
        A plain sentence that says what it measures. Reports show it with the range and the direction.
    compute : function from Comparison to Score
        It raises `UndefinedError` with the reason where there is no value. A column that is only read has none.
    bounds : tuple
        The lowest and the highest value, with None for an open end.
    higher_is_better, needs_target, per_residue : bool
        The measure's direction, whether its value depends on the target, and whether it fills `Score.per_residue`.
    decimals : int
        How many are printed.
    revision : int
        Raised whenever values change, so that stored results are computed anew.
    types : set of str
        The molecules that it covers, of `protein`, `rna` and `dna`. With the default, which is protein alone, `compute`
        is given a comparison whose target has no nucleic acids.
    """

    name: str
    label: str
    meaning: str = ""
    compute: Callable[[Comparison], Score] = not_computed
    bounds: tuple[float | None, float | None] = (None, None)
    higher_is_better: bool = True
    needs_target: bool = True
    per_residue: bool = False
    decimals: int = 2
    revision: int = 1
    citation: str = ""
    types: frozenset[MoleculeType] = PROTEINS

    def score(self, comparison: Comparison) -> Score:
        """Compute the measure on the molecules that it covers."""
        if comparison.pose and "ligand" not in self.types:
            raise UndefinedError(NO_POLYMER)
        if self.types != PROTEINS or self.compute is not_computed:
            return self.compute(comparison)
        score = self.compute(comparison.of_proteins())
        if not comparison.target.unit.has_nucleotides:
            return score
        score = replace(
            score, remark=f"{score.remark}; {PROTEIN_ONLY} in {self.name}" if score.remark else PROTEIN_ONLY
        )
        if score.per_residue is None:
            return score
        nucleotides = np.full(len(comparison.target) - len(score.per_residue), np.nan)
        return replace(score, per_residue=np.append(score.per_residue, nucleotides))

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds, with infinity for an open end."""
        low, high = self.bounds
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def range_text(self) -> str:
        low, high = self.bounds
        return f"up to {high}" if low is None else f"from {low}" if high is None else f"{low} to {high}"
