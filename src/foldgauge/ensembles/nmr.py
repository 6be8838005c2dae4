"""Trim an NMR ensemble to its well-defined residues, as CASP does for its targets."""

from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ..kernels.jit import Flags
from .ensemble import Ensemble


@dataclass(frozen=True)
class Trimmed:
    whole: Ensemble
    """All residues, superposed."""
    kept: Flags

    @property
    def ensemble(self) -> Ensemble:
        return self.whole.take(self.kept)

    def fluctuation(self) -> pl.DataFrame:
        structure = self.whole.structure
        residues = pl.DataFrame(
            map(structure.identify, range(len(structure))), ["chain", "number", "insertion", "residue"], orient="row"
        )
        return residues.with_columns(rmsf=self.whole.rmsf, max_distance=self.whole.max_distance, kept=self.kept)


def trim(ensemble: Ensemble, threshold: float) -> Trimmed:
    """Superpose all residues, and keep those whose CA atoms are within `threshold` in any two members."""
    if not threshold > 0:
        raise InputError(f"the threshold must be above 0 Å, not {threshold}")
    placed = ensemble.superposed()
    kept = placed.max_distance <= threshold
    if kept.sum() < 3:
        raise InputError(
            f"{ensemble.structure.name}: under three residues stay within {threshold} Å; raise --threshold"
        )
    return Trimmed(placed, kept)
