"""How well a model's pLDDT predicts its lDDT."""

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.types import Floats
from ..pairing.comparison import Comparison
from ..pairing.plddt import plddt
from .lddt import lddt
from .measure import Measure, Score


def calibration(comparison: Comparison) -> tuple[Floats, Floats]:
    """The predicted and the actual lDDT of each target residue, from 0 to 100; both NaN unless there are both."""
    predicted = plddt(comparison.model)[comparison.residue_map]
    actual = 100 * np.asarray(comparison.derived(lddt).per_residue)
    scored = (comparison.residue_map >= 0) & ~np.isnan(actual)
    if not scored.any():
        raise UndefinedError("no residue of the model has an lDDT")
    return np.where(scored, predicted, np.nan), np.where(scored, actual, np.nan)


def ase(comparison: Comparison) -> Score:
    """100 less the mean distance between pLDDT and the all-atom lDDT in percent, over the matched residues.

    This is CASP15's measure. The QSE of earlier tables judges error estimates in Å, and is another.
    """
    predicted, actual = comparison.derived(calibration)
    accuracy = 100 - np.abs(predicted - actual)
    return Score(float(np.nanmean(accuracy)), accuracy)


ASE = Measure(
    name="ase",
    label="ASE",
    compute=ase,
    bounds=(0, 100),
    per_residue=True,
    revision=2,
    citation="CASP15",
    types=POLYMERS,
)
