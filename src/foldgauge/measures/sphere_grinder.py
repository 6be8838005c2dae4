"""SphereGrinder: local all-atom fits around each residue (Lukasiak et al. 2015)."""

import numpy as np

from ..kernels.contacts import gather_rows, neighbours_of
from ..kernels.fits import subset_rmsds
from ..kernels.types import Ints, Ints2
from ..pairing.comparison import Comparison
from ..pairing.contacts import contacts
from ..pairing.target import Target
from ..structure.superposition import least_squares
from .exchanges import best_named
from .measure import Measure, Score

RADIUS = 6.0  # Å
TIGHT, LOOSE = 2.0, 4.0  # Å of RMSD


def _spheres(target: Target) -> tuple[Ints, Ints2, Ints]:
    """The atoms around each residue's CA as `subset_rmsds` takes them, and how many they are."""
    unit = target.unit
    atoms = np.flatnonzero(unit.is_standard & ~np.isnan(unit.coordinates[:, 0]))
    rows = gather_rows(unit.coordinates, atoms)
    bounds, members = neighbours_of(rows, *contacts(rows, RADIUS), atoms.searchsorted(unit.ca_atoms))
    members = atoms[members]
    begins_run = np.diff(members, prepend=-1, append=-1) != 1
    begins_run[bounds] = True
    edges = np.flatnonzero(begins_run)
    return (
        edges.searchsorted(bounds),
        np.column_stack([members[edges[:-1]], members[edges[1:] - 1] + 1]),
        np.diff(bounds),
    )


def sphere_grinder(comparison: Comparison) -> Score:
    """SphereGrinder is the percentage of residues whose sphere fits within 2 Å RMSD, averaged with that for 4 Å.

    A sphere holds the target's atoms within 6 Å of a CA. It counts by the share of its atoms that the model has, and a
    missing residue earns 0.
    """
    bounds, runs, sizes = comparison.target.derived(_spheres)
    model = best_named(comparison, least_squares(*comparison.ca_pairs()), as_lga=False)
    rmsds, common = subset_rmsds(model, comparison.target.unit.coordinates, bounds, runs)
    passed = 50.0 * (rmsds <= TIGHT) + 50.0 * (rmsds <= LOOSE)
    credit = passed * common / sizes * ((common >= 3) & (comparison.residue_map >= 0))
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
