"""The torsion scores of CASP13 to 15 (Croll et al. 2019), in the form of the CASP14 assessors."""

from dataclasses import dataclass

import numpy as np

from ..chemistry.components import CA, NAMES, C, N, slots_of
from ..errors import UndefinedError
from ..kernels.atoms import gather
from ..kernels.dihedrals import dihedrals
from ..kernels.types import Floats, Floats2, Ints, Ints2, Mask
from ..pairing.comparison import Comparison
from ..pairing.positions import sequence_positions
from ..pairing.target import Target
from .measure import Measure, Score
from .molprobity.torsions import CHI_ATOMS

LONGEST_LINK = 2.5  # Å from C to the next N
CHI1_WIDTH = 30.0  # degrees of error in χ1, beyond which a right χ2 earns little
# The atoms from N to the end of χ2. A side chain without χ2 repeats its last atom.
_CHI_PATHS = np.zeros((len(NAMES), 5), np.int64)
for _name, _atoms in CHI_ATOMS.items():
    _CHI_PATHS[NAMES.index(_name)] = slots_of(_name, ["N", "CA", "CB", *_atoms.split(), _atoms][:5])


@dataclass(frozen=True)
class _Reference:
    """The target's residues that can be scored, and their angles, with a row for each kind of angle."""

    residues: Ints
    quadruples: Ints2
    angles: Floats2

    def angles_in(self, coordinates: Floats2) -> Floats2:
        return dihedrals(coordinates, self.quadruples).reshape(self.angles.shape)


def _reference(target: Target, residues: Ints, paths: Ints2) -> _Reference:
    """An angle runs along each four consecutive atoms of a residue's path."""
    count = paths.shape[1] - 3
    quadruples = np.ascontiguousarray(np.concatenate([paths[:, first : first + 4] for first in range(count)]))
    return _Reference(residues, quadruples, dihedrals(target.unit.coordinates, quadruples).reshape(count, -1))


def are_bonded(coordinates: Floats2, carbons: Ints, nitrogens: Ints) -> Mask:
    """Whether each C atom is close enough to its N atom for a peptide bond."""
    bonds = gather(coordinates, carbons) - gather(coordinates, nitrogens)
    return np.asarray(np.einsum("ij,ij->i", bonds, bonds) < LONGEST_LINK**2)


def _links(target: Target, coordinates: Floats2) -> Mask:
    starts = target.unit.starts[: len(target)]
    return are_bonded(coordinates, starts[:-1] + C, starts[1:] + N)


def _backbone(target: Target) -> _Reference:
    unit = target.unit
    links = _links(target, unit.coordinates) & (np.diff(sequence_positions(unit.chain, unit.number, 1)) == 1)
    residues = np.flatnonzero(links[:-1] & links[1:]) + 1
    starts = unit.starts[residues[:, None] + np.array([-1, -1, 0, 0, 0, 1])]
    return _reference(target, residues, starts + np.array([CA, C, N, CA, C, N]))


def _side_chains(target: Target) -> _Reference:
    unit = target.unit
    residues = np.flatnonzero(_CHI_PATHS[unit.kind, -1])
    return _reference(target, residues, unit.slots[residues[:, None], _CHI_PATHS[unit.kind[residues]]])


def _haversine(degrees: Floats) -> Floats:
    return np.asarray((1 - np.cos(np.radians(degrees))) / 2)


def _mean(errors: Floats, is_counted: Mask, reason: str) -> Score:
    errors = errors[is_counted & ~np.isnan(errors)]
    if not len(errors):
        raise UndefinedError(reason)
    return Score(float(errors.sum() / len(errors)))


def backbone_torsions(comparison: Comparison) -> Score:
    """The mean of (1 - cos Δ) / 2 over φ, ψ and the ω before each residue, from 0 (best) to 1.

    A residue counts if both structures bond it to both its neighbours in the unit. Missing residues cost nothing.
    """
    reference = comparison.target.derived(_backbone)
    errors = _haversine(reference.angles_in(comparison.coordinates) - reference.angles).sum(axis=0) / 3
    links = _links(comparison.target, comparison.coordinates)
    is_linked = links[reference.residues - 1] & links[reference.residues]
    return _mean(errors, is_linked, "no residue is bonded to both its neighbours in both structures")


def side_chain_torsions(comparison: Comparison) -> Score:
    """The mean error of χ1 and χ2, from 0 (best) to 1. χ2 earns credit only where χ1 is about right.

    A residue counts if both structures have it as the same amino acid, with the atoms of these angles. As in CASP14,
    atoms keep their names, so that a flipped ring is an error, and the error of χ1 is not wrapped at 0°.
    """
    reference = comparison.target.derived(_side_chains)
    kinds, angles = comparison.target.unit.kind[reference.residues], reference.angles_in(comparison.coordinates)
    deviations = angles % 360 - reference.angles % 360
    chi1, chi2 = _haversine(deviations)
    both = 1 - (2 * (1 - chi1) + np.exp(-np.square(deviations[0] / CHI1_WIDTH)) * (1 - chi2)) / 3
    errors = np.where((_CHI_PATHS[:, 3] == _CHI_PATHS[:, 4])[kinds], chi1, both)
    is_alike = comparison.model.kind[comparison.residue_map[reference.residues]] == kinds
    return _mean(errors, is_alike, "no side chain has its chi angles in both structures")


BACKBONE_TORSIONS, SIDE_CHAIN_TORSIONS = (
    Measure(
        name=compute.__name__,
        label=f"{part} torsion error",
        meaning=f"The mean error of the angles {angles}, where 0 is exact and 1 is opposite.",
        compute=compute,
        bounds=(0, 1),
        higher_is_better=False,
        decimals=3,
        citation="Croll et al. 2019",
    )
    for compute, part, angles in [
        (backbone_torsions, "Backbone", "phi, psi and omega"),
        (side_chain_torsions, "Side-chain", "chi 1 and chi 2"),
    ]
)
