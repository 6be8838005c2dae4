"""The global distance calculation: side-chain and all-atom accuracy under one CA superposition (Keedy et al. 2009)."""

import numpy as np

from ..chemistry.components import ATOMS, NAMES, slots_of
from ..errors import UndefinedError
from ..kernels.fits import gdc_credit
from ..kernels.types import Floats2, Ints
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from .exchanges import best_named
from .gdt import final_superposition
from .measure import Measure, Score

END_ATOMS = {
    "ARG": "NH2", "ASN": "OD1", "ASP": "OD2", "CYS": "SG", "GLN": "OE1", "GLU": "OE2",
    "HIS": "NE2", "ILE": "CD1", "LEU": "CD1", "LYS": "NZ", "MET": "CE", "PHE": "CZ",
    "PRO": "CG", "SER": "OG", "THR": "OG1", "TRP": "CH2", "TYR": "OH", "VAL": "CG1",
}  # fmt: skip
_END_SLOTS = np.array([slots_of(name, [END_ATOMS[name]])[0] if name in END_ATOMS else -1 for name in NAMES])
_ATOM_COUNTS = np.array([len(atoms) for atoms in ATOMS])


def lga_names(comparison: Comparison) -> Floats2:
    """Return the model's atoms, with Asp, Glu, Phe and Tyr named to fit best under the final superposition."""
    return best_named(comparison, comparison.derived(final_superposition), as_lga=True)


def _end_atoms(target: Target) -> Ints:
    slots = _END_SLOTS[target.unit.kind]
    return np.where(slots >= 0, target.unit.starts[:-1] + slots, -1)


def _credit(comparison: Comparison) -> Floats2:
    target, transform = comparison.target, comparison.derived(final_superposition).transform
    model, unit = comparison.derived(lga_names), target.unit
    return gdc_credit(model, unit.coordinates, transform, unit.starts, target.derived(_end_atoms))


def gdc_sc(comparison: Comparison) -> Score:
    """GDC_SC is the mean credit of one atom near each side chain's end: 100 within 0.5 Å, falling to 0 beyond 5 Å.

    As in CASP's tables, only atoms that both structures have are counted, so an incomplete model is not penalised.
    """
    credit = comparison.derived(_credit)[1]
    counted = credit[~np.isnan(credit)]
    if not len(counted):
        raise UndefinedError("no side-chain end atom is in both structures")
    return Score(float(counted.sum() / len(counted)), credit)


def gdc_all(comparison: Comparison) -> Score:
    """GDC_ALL gives the same credit to all heavy atoms, averaged in each residue and then over the target's residues.

    A residue's divisor is its full atom count, so atoms that the target lacks cost too, as they do in LGA.
    """
    credit = comparison.derived(_credit)[0] / _ATOM_COUNTS[comparison.target.unit.kind]
    return Score(float(credit.sum() / len(credit)), credit)


GDC_SC = Measure(
    name="gdc_sc",
    label="GDC_SC",
    meaning="How close the ends of the side chains lie to the target's after a superposition, within 5 Å.",
    compute=gdc_sc,
    bounds=(0, 100),
    per_residue=True,
    citation="Keedy et al. 2009",
)
GDC_ALL = Measure(
    name="gdc_all",
    label="GDC_ALL",
    meaning="How close all atoms lie to the target's after a superposition, within 5 Å.",
    compute=gdc_all,
    bounds=(0, 100),
    per_residue=True,
    citation="Keedy et al. 2009",
)
