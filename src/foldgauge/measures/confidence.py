"""How well a model estimates its own accuracy, as pLDDT or as errors in Å."""

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..io.plddt import is_constant
from ..kernels.types import Floats
from ..pairing.comparison import Comparison
from ..pairing.plddt import plddt
from ..structure.polymers import Polymers
from .lddt import lddt
from .measure import Measure, Score
from .rmsd import ca_distances

ERROR_SCALE, ERROR_CAP = 5.0, 15.0  # Å; the cap is inferred from CASP's tables
DOUBTFUL_QSE = f"qse reads the B-factors as errors in Å, though most are over {ERROR_CAP:.0f}"


def plddt_profile(comparison: Comparison) -> Floats:
    """The model's pLDDT for each target residue. It is NaN for a missing residue, and for all if the model has none."""
    return comparison.derived_of_model(_plddt_profile)


def _plddt_profile(comparison: Comparison) -> Floats:
    try:
        return np.where(comparison.residue_map >= 0, plddt(comparison.model)[comparison.residue_map], np.nan)
    except UndefinedError:
        return np.full(len(comparison.target), np.nan)


def calibration(comparison: Comparison) -> tuple[Floats, Floats]:
    """The predicted and the actual lDDT of each target residue, from 0 to 100; both NaN unless there are both."""
    predicted = plddt(comparison.model)[comparison.residue_map]
    actual = 100 * np.asarray(lddt(comparison).per_residue)
    scored = (comparison.residue_map >= 0) & ~np.isnan(actual)
    if not scored.any():
        raise UndefinedError("no residue of the model has an lDDT")
    return np.where(scored, predicted, np.nan), np.where(scored, actual, np.nan)


def ase(comparison: Comparison) -> Score:
    """100 less the mean distance between pLDDT and the all-atom lDDT in percent, over the matched residues.

    This is CASP15's measure. That of earlier rounds is `qse`.
    """
    predicted, actual = comparison.derived(calibration)
    accuracy = 100 - np.abs(predicted - actual)
    return Score(float(np.nanmean(accuracy)), accuracy)


def _has_plddt(model: Polymers) -> bool:
    try:
        plddt(model)
    except UndefinedError:
        return model.header.states_plddt
    return True


def _error_estimates(comparison: Comparison) -> Floats:
    """The estimate in Å for each matched residue, which is the B-factor of its CA atom."""
    model = comparison.model
    estimates = model.atoms["b_factor"][model.ca_atoms[comparison.residue_map[comparison.matched]]].astype(np.float64)
    if is_constant(estimates) or not estimates.min() >= 0:
        raise UndefinedError("the B-factor column has no error estimates (it is blank, constant or negative)")
    if _has_plddt(model):
        raise UndefinedError("the model gives pLDDT, which ase judges, and no error estimates in Å")
    return estimates


def qse(comparison: Comparison) -> Score:
    """The ASE of CASP12 to 14 is 100 less the mean gap between estimated and actual CA errors, each as an S-score.

    The actual error is taken under the final superposition, and missing residues cost nothing. As in CASP, any
    B-factor column that varies is read as errors in Å. Unlike there, one that is pLDDT gives no value.
    """
    estimates = comparison.derived_of_model(_error_estimates)
    errors = np.minimum([estimates, ca_distances(comparison)[comparison.matched]], ERROR_CAP)
    estimated, actual = 100 / (1 + np.square(errors / ERROR_SCALE))
    remark = ""
    if 2 * np.count_nonzero(estimates > ERROR_CAP) > len(estimates):
        remark = DOUBTFUL_QSE
    return Score(float(100 - np.abs(estimated - actual).mean()), remark=remark)


QSE = Measure(
    name="qse",
    label="QSE",
    meaning="How well the model's estimates of its errors in Å match its true errors.",
    compute=qse,
    bounds=(0, 100),
    citation="CASP12",
)
ASE = Measure(
    name="ase",
    label="ASE",
    meaning="How well the model's pLDDT predicts the true lDDT of each residue.",
    compute=ase,
    bounds=(0, 100),
    per_residue=True,
    revision=3,
    citation="CASP15",
    types=POLYMERS,
)
