"""SphereGrinder: local all-atom fits around each residue (Lukasiak et al. 2015)."""

import numpy as np

from ..chemistry.components import CA, EQUIVALENT_ATOMS, partner_slots
from ..kernels.atoms import closest_names
from ..kernels.contacts import gather_rows, neighbours_of
from ..kernels.residues import SLOTS
from ..kernels.superpose import subset_rmsds
from ..kernels.types import Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import contacts
from ..pairing.target import Target
from ..structure.superposition import least_squares
from .measure import Measure, Score

RADIUS = 6.0  # Å
TIGHT, LOOSE = 2.0, 4.0  # Å of RMSD
_EXCHANGES = partner_slots(EQUIVALENT_ATOMS)


def _spheres(target: Target) -> tuple[Ints, Ints]:
    """The flat indices of the atoms around residue k's CA are `members[bounds[k]:bounds[k + 1]]`."""
    xyz = target.unit.xyz.reshape(-1, 3)
    atoms = np.flatnonzero(~np.isnan(xyz[:, 0]))
    rows = gather_rows(xyz, atoms)
    bounds, members = neighbours_of(rows, *contacts(rows, RADIUS), np.flatnonzero(atoms % SLOTS == CA))
    return bounds, atoms[members]


def sphere_grinder(comparison: Comparison) -> Score:
    """SphereGrinder is the percentage of residues whose sphere fits within 2 Å RMSD, averaged with that for 4 Å.

    A sphere holds the target's atoms within 6 Å of a CA. It counts by the share of its atoms that the model has, and a
    missing residue earns 0.
    """
    unit, (bounds, members) = comparison.target.unit, comparison.target.derived(_spheres)
    transform = least_squares(*comparison.ca_pairs()).transform
    model = closest_names(comparison.xyz, unit.xyz, transform, _EXCHANGES[unit.kind], False)
    rmsds, common = subset_rmsds(model.reshape(-1, 3), unit.xyz.reshape(-1, 3), bounds, members)
    passed = 50.0 * (rmsds <= TIGHT) + 50.0 * (rmsds <= LOOSE)
    credit = passed * common / (bounds[1:] - bounds[:-1]) * ((common >= 3) & (comparison.residue_map >= 0))
    return Score(float(credit.sum() / len(credit)), credit)


SPHERE_GRINDER = Measure(
    name="sphere_grinder",
    label="SphereGrinder",
    meaning="The percentage of residues whose surroundings within 6 Å fit the target's within 2 and 4 Å of RMSD.",
    compute=sphere_grinder,
    bounds=(0, 100),
    per_residue=True,
    citation="Lukasiak et al. 2015",
)
