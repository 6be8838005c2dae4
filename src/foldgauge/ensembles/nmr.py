"""Trim an NMR ensemble to its well-defined residues, as CASP does for its targets."""

import logging
from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ..kernels.types import Mask
from ..pairing.members import check_members, ensemble_of
from ..pairing.target import Target
from ..structure.ensemble import Ensemble
from ..text import worded
from .ensemble import superposed


@dataclass(frozen=True)
class Trimmed:
    whole: Ensemble
    """This is the superposed ensemble with all its residues."""
    kept: Mask

    @property
    def ensemble(self) -> Ensemble:
        return self.whole.take(self.kept)

    def fluctuation(self) -> pl.DataFrame:
        structure = self.whole.structure
        residues = pl.DataFrame(
            map(structure.identify, range(len(structure))), ["chain", "number", "insertion", "residue"], orient="row"
        )
        table = residues.with_columns(rmsf=self.whole.rmsf, max_distance=self.whole.max_distance, kept=self.kept)
        return table.fill_nan(None)


def trim(target: Target, threshold: float) -> Trimmed:
    """Superpose all residues, and keep those that most members have, within `threshold` in any two."""
    if not threshold > 0:
        raise InputError(f"the threshold must be above 0 Å, not {threshold}")
    placed = superposed(ensemble_of(target))
    kept = (placed.max_distance <= threshold) & (2 * placed.coverage > len(placed))
    if kept.sum() < 3:
        raise InputError(
            f"{target.unit.name}: under three residues stay within {threshold} Å; raise {worded('--threshold')}"
        )
    if notice := check_members(target, kept):
        logging.getLogger("foldgauge").warning("%s", notice)
    return Trimmed(placed, kept)
