"""lDDT as AlphaFold 3 reports it (Abramson et al. 2024), by the definition of PXMeter 1.1."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import UndefinedError
from ..kernels.contacts import gather_rows
from ..kernels.fits import closest_names
from ..kernels.lddt import count_within_radii
from ..kernels.ligands import assign
from ..kernels.superpose import fit
from ..kernels.types import Floats, Floats2, Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import padded_positions
from ..pairing.ligands import candidates_of
from ..pairing.symmetries import Match
from ..structure.superposition import Superposition
from .exchanges import exchangeable_pairs
from .lddt import LDDT, RADIUS, exchanges_of
from .measure import Score

NUCLEIC_RADIUS = 30  # Å


class PairedAtoms(NamedTuple):
    """Columns over atoms. A ligand's atoms have a residue beyond the unit's."""

    target: Floats2
    model: Floats2
    radii: Ints
    residues: Ints


def _polymer_atoms(comparison: Comparison) -> tuple[PairedAtoms, Superposition]:
    """Equivalent atoms get the names that bring them closest to the target's after this fit of all other atoms."""
    unit, weights = comparison.target.unit, np.ones(len(comparison.coordinates))
    pairs, bounds = exchangeable_pairs(unit, exchanges_of(unit), by_residue=True)
    weights[pairs] = 0
    transform = fit(comparison.coordinates, unit.coordinates, weights)
    model = closest_names(comparison.coordinates, unit.coordinates, transform, pairs, bounds)
    radii = np.where(unit.kind > UNKNOWN, NUCLEIC_RADIUS, int(RADIUS))[unit.atom_residues]
    return PairedAtoms(unit.coordinates, model, radii, unit.atom_residues), Superposition(transform)


def _ligand_atoms(comparison: Comparison, superposition: Superposition) -> Iterator[PairedAtoms]:
    """Copies and symmetric atoms are paired by their RMSD under the polymers' fit, and so suit the chain mapping.

    A ligand of the target counts only if its nearest residue is scored.
    """
    if not (comparison.target.has_ligands and comparison.model_ligands()):
        return
    found, unit = candidates_of(comparison), comparison.target.unit
    ligands, all_ca = [found.target.ligands[row] for row in found.target.rows], found.target.target.conformers[0].ca
    costs, matches = np.full(found.coverages.shape, np.nan), dict[tuple[int, int], tuple[Match, int]]()
    for copies in found.kinds:
        poses = superposition.apply(copies.poses)
        for place, match in copies.matches:
            xyz = ligands[place].coordinates
            if _nearest(unit.ca, xyz) <= _nearest(all_ca, xyz):
                squares = np.square(poses[:, match.pairs[:, 1]] - xyz[match.pairs[:, 0]]).sum(axis=2)
                for column, of_pose in zip(copies.columns, squares, strict=True):
                    means = of_pose[match.symmetries].mean(axis=1)
                    costs[place, column], matches[place, column] = means.min(), (match, int(means.argmin()))
    for place, column in assign(costs, found.coverages, found.width).tolist() if matches else ():
        (match, symmetry), xyz = matches[place, column], ligands[place].coordinates
        pose = comparison.model_ligands()[found.columns[column]].coordinates[match.model_atoms(symmetry)]
        yield PairedAtoms(xyz, pose, np.full(len(xyz), int(RADIUS)), np.full(len(xyz), len(unit)))


def _nearest(ca: Floats2, ligand: Floats2) -> float:
    return float(np.square(ca - ligand.mean(axis=0)).sum(axis=1).min())


def _counts(paired: PairedAtoms, length: int) -> tuple[Floats, Floats]:
    """For each residue, the tests that its atoms' distances pass, and how many they have."""
    atoms = np.flatnonzero(~np.isnan(paired.target[:, 0] + paired.model[:, 0]))
    target, model = gather_rows(paired.target, atoms), gather_rows(paired.model, atoms)
    counts = count_within_radii(model, target, padded_positions(paired.radii[atoms], target), float(paired.radii.max()))
    preserved, tests = (np.bincount(paired.residues[atoms], row[: len(atoms)], length) for row in counts)
    return preserved.astype(float), tests.astype(float)


def lddt_af3(comparison: Comparison) -> Score:
    """lDDT without checks, over each atom's distances under 15 Å, or under 30 Å if the atom is in DNA or RNA.

    Distances within a residue count, and so do ligands. Atoms that the model lacks are left out, so an incomplete
    model loses nothing.
    """
    length = len(comparison.target)
    polymers, superposition = _polymer_atoms(comparison)
    columns = zip(polymers, *_ligand_atoms(comparison, superposition), strict=True)
    preserved, tests = _counts(PairedAtoms(*map(np.concatenate, columns)), length)
    if not tests.any():
        raise UndefinedError(f"the model has no two atoms that are within {RADIUS:.0f} Å in the target")
    return Score(float(preserved.sum() / tests.sum()), (preserved / np.where(tests, tests, np.nan))[:length])


LDDT_AF3 = replace(
    LDDT,
    name="lddt_af3",
    label="lDDT, AlphaFold 3 style",
    meaning="The share of local distances that are kept, without checks and among only the atoms that the model has.",
    compute=lddt_af3,
    citation="Abramson et al. 2024",
)
