"""A model's pLDDT, which is its B-factor column if there is evidence for that.

Where a predictor wrote pLDDT elsewhere, `io.plddt` has put it into that column on reading.
"""

import math

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import UndefinedError
from ..io.plddt import column_fault, percent_factor
from ..kernels.types import Floats, Ints
from ..structure.polymers import Polymers
from ..structure.structure import Structure
from .contacts import close_residues

BURIAL_RADIUS = 12.0  # Å between CA atoms
# pLDDT rises towards the core, and B-factors and errors fall. Below a median of 50, where B-factors are common and
# pLDDTs are rare, the correlation with burial must speak for pLDDT; above, it must only not speak against it.
DOUBTFUL_MEDIAN, CLEAR_RISE, CLEAR_FALL = 50.0, 0.1, -0.15
# The correlation between neighbours in the chain is 0 ± 1/√n for n random numbers, and mostly above 0.6 for pLDDT.
LEAST_SMOOTHNESS, CHANCE_DEVIATIONS = 0.3, 2.0
HIGHEST_MEDIAN = 99.9  # No predictor is this sure of half a chain.


def atom_plddt(model: Polymers) -> Floats:
    """Each atom's pLDDT from 0 to 100, with NaN for an absent atom. The column itself may run to 1 or to 100."""
    column, ca_atoms = model.atoms["b_factor"].astype(np.float64), model.ca_atoms
    column *= percent_factor(column[ca_atoms])
    fault = column_fault(model.atoms["b_factor"][ca_atoms], model.header)
    if not fault and not model.header.states_plddt:
        fault = _statistical_fault(model, column[ca_atoms])
    if fault:
        reason = f"the B-factor column is no pLDDT (it {fault})"
        raise UndefinedError(f"{reason}, and {model.header.plddt_fault}" if model.header.plddt_fault else reason)
    return np.where(np.isnan(model.coordinates[:, 0]), np.nan, column)


def plddt(model: Polymers) -> Floats:
    """Each residue's pLDDT from 0 to 100, read at its CA or C3' atom."""
    return atom_plddt(model)[model.ca_atoms]


def mean_plddt(model: Structure) -> float:
    """The mean pLDDT of the amino acids and nucleotides, read at CA and C3'. Raises `UndefinedError` if it has none."""
    return float(np.nanmean(plddt(model.polymers)))


def _statistical_fault(model: Polymers, values: Floats) -> str:
    """Burial says little about nucleotides, so a complex is judged by its amino acids, and RNA or DNA by its level."""
    if np.median(values) >= HIGHEST_MEDIAN:
        return "is mostly 99.9 or more, which marks an unknown value"
    if count := int((model.kind <= UNKNOWN).sum()):
        values, pairs = values[:count], close_residues(model.ca[:count], np.arange(count), BURIAL_RADIUS)
        neighbours = np.bincount(np.concatenate(np.divmod(pairs, count)), minlength=count)
        if _correlation(neighbours, values) < (CLEAR_RISE if np.median(values) < DOUBTFUL_MEDIAN else CLEAR_FALL):
            return "does not rise towards the core, as pLDDT does"
    elif model.header.experiment:
        return "belongs to an experimental structure"
    elif np.median(values) < DOUBTFUL_MEDIAN:
        return "is mostly below 50, as B-factors often are, and the file does not say that it is pLDDT"
    if _correlation(values[:-1], values[1:]) < max(LEAST_SMOOTHNESS, CHANCE_DEVIATIONS / math.sqrt(len(values))):
        return "does not vary smoothly along the chain, as pLDDT does"
    return ""


def _correlation(first: Floats | Ints, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
