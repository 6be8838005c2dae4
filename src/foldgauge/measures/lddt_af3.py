"""lDDT as AlphaFold 3 reports it (Abramson et al. 2024), by the definition of PXMeter 1.1."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..chemistry.components import STANDARD_SIZES, UNKNOWN
from ..errors import UndefinedError
from ..kernels.atoms import closest_names, gather, slot_atoms
from ..kernels.contacts import gather_rows
from ..kernels.lddt import count_within_radii
from ..kernels.superpose import fit
from ..kernels.types import Floats, Floats2, Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import padded_positions
from .lddt import LDDT, RADIUS, exchanges_of
from .measure import Score

NUCLEIC_RADIUS = 30  # Å


class PairedAtoms(NamedTuple):
    """Columns over atoms. Those of further molecules can be joined to them, with residues beyond the unit's."""

    target: Floats2
    model: Floats2
    radii: Ints
    residues: Ints


def _polymer_atoms(comparison: Comparison) -> PairedAtoms:
    """Equivalent atoms get the names that bring them closest to the target's after a fit of all other atoms."""
    unit, model = comparison.target.unit, comparison.coordinates.copy()
    slots, exchanges = slot_atoms(unit.starts, unit.kind, STANDARD_SIZES), exchanges_of(unit)
    is_exchangeable = exchanges != np.arange(slots.shape[1])
    weights = np.ones(len(model))
    weights[slots[is_exchangeable]] = 0
    in_slots = [gather(xyz, slots.ravel()).reshape(*slots.shape, 3) for xyz in (model, unit.coordinates)]
    renamed = closest_names(in_slots[0], in_slots[1], fit(model, unit.coordinates, weights), exchanges, True)
    model[slots[is_exchangeable]] = renamed[is_exchangeable]
    radii = np.where(unit.kind > UNKNOWN, NUCLEIC_RADIUS, int(RADIUS))[unit.atom_residues]
    return PairedAtoms(unit.coordinates, model, radii, unit.atom_residues)


def _counts(paired: PairedAtoms, length: int) -> tuple[Floats, Floats]:
    """For each residue, the tests that its atoms' distances pass, and how many they have."""
    atoms = np.flatnonzero(~np.isnan(paired.target[:, 0] + paired.model[:, 0]))
    target, model = gather_rows(paired.target, atoms), gather_rows(paired.model, atoms)
    counts = count_within_radii(model, target, padded_positions(paired.radii[atoms], target), float(paired.radii.max()))
    preserved, tests = (np.bincount(paired.residues[atoms], row[: len(atoms)], length) for row in counts)
    return preserved.astype(float), tests.astype(float)


def lddt_af3(comparison: Comparison) -> Score:
    """lDDT without checks, over each atom's distances under 15 Å, or under 30 Å if the atom is in DNA or RNA.

    Distances within a residue count. Atoms that the model lacks are left out, so an incomplete model loses nothing.
    """
    length = len(comparison.target)
    preserved, tests = _counts(_polymer_atoms(comparison), length)
    if not tests.any():
        raise UndefinedError(f"the model has no two atoms that are within {RADIUS:.0f} Å in the target")
    has_ligands = any(chain.type in ("ligand", "ion") for chain in comparison.target.conformers[0].chains)
    remark = "lddt_af3 leaves out the target's ligands" if has_ligands else ""
    return Score(float(preserved.sum() / tests.sum()), (preserved / np.where(tests, tests, np.nan))[:length], remark)


LDDT_AF3 = replace(
    LDDT, name="lddt_af3", label="lDDT, AlphaFold 3 style", compute=lddt_af3, citation="Abramson et al. 2024"
)
