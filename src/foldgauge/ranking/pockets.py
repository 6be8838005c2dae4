"""How one target's models place its ligands: the scores of all, and a few poses superposed on each site."""

import contextlib
from collections import defaultdict
from typing import NamedTuple, TypedDict

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import UndefinedError
from ..kernels.types import Floats, Floats2, Ints, Ints2
from ..measures.ligands import lddt_pli, ligand_fits, ligand_rmsd
from ..pairing.comparison import Comparison
from ..pairing.ligands import candidates_of, paired_receptor
from ..structure.bonds import bonds_by_distance
from ..structure.ligands import Ligand, atomic_number, symbols_of
from ..structure.polymers import Polymers

MAX_POCKETS, _CLOSEST = 12, 4
_TRACE_RADIUS = 35.0  # Å around the ligand
_LONGEST_STEP = 4.5, 8.5  # Å between the CA atoms, and between the C3' atoms, of linked residues


class Molecule(TypedDict):
    """Atoms for a viewer, centred on the target's ligand. A bond is two atoms and an order."""

    elements: list[str]
    coordinates: list[list[float]]
    bonds: list[list[int]]


class Pose(TypedDict):
    """A model's ligand and the residues of its site, superposed as for `ligand_rmsd`."""

    index: int
    """Into the pocket's lists."""
    ligand: Molecule
    site: Molecule | None
    """A docking pose has the target's."""


class Pocket(TypedDict):
    """One ligand of a target, in plain values so that it can be stored as JSON."""

    id: str
    name: str
    is_of_ensemble: bool
    positions: list[int]
    """The models that have the ligand. `rmsds` and `plis` follow this."""
    rmsds: list[float]
    plis: list[float]
    """Of the copies that `ligand_rmsd` pairs, even where `lddt_pli` pairs others."""
    ligand: Molecule
    site: Molecule
    trace: Molecule
    poses: list[Pose]
    """The closest first."""


class _Kept(NamedTuple):
    rmsd: float
    place: int
    comparison: Comparison


class Pockets:
    """This watches comparisons go by. For the `most` largest ligands it keeps the closest, farthest and first pose."""

    def __init__(self, most: int = MAX_POCKETS) -> None:
        self._most = most
        self._scores = defaultdict[int, list[tuple[int, float, float]]](list)
        self._kept = defaultdict[int, list[_Kept]](list)

    def add(self, position: int, comparison: Comparison) -> None:
        with contextlib.suppress(UndefinedError):
            if comparison.target.has_ligands and comparison.model_ligands():
                self._add(position, comparison)

    def _add(self, position: int, comparison: Comparison) -> None:
        rmsds, plis = comparison.derived(ligand_rmsd).pairs, comparison.derived(lddt_pli)
        ligands, found = comparison.target.ligands(), plis.candidates
        rows = sorted({*self._kept, *rmsds}, key=lambda row: (-len(ligands[row].elements), row))
        for row in rows[self._most :]:
            self._kept.pop(row, None)
        for row in rmsds.keys() & rows[: self._most]:
            scores, new = self._scores[row], _Kept(rmsds[row].value, len(self._scores[row]), comparison)
            column = found.columns.index(rmsds[row].model_ligand, plis.span.start)
            scores.append((position, new.rmsd, plis.values.item(found.target.rows.index(row), column)))
            kept = sorted([*self._kept[row], new], key=lambda pose: pose[:2])
            self._kept[row] = [
                pose for at, pose in enumerate(kept) if at < _CLOSEST or pose is kept[-1] or not pose.place
            ]

    def pockets(self) -> list[Pocket]:
        """The largest ligand comes first."""
        found = [_pocket(row, self._scores[row], self._kept[row]) for row in sorted(self._kept)]
        return sorted(found, key=lambda pocket: -len(pocket["ligand"]["elements"]))


def _pocket(row: int, scores: list[tuple[int, float, float]], kept: list[_Kept]) -> Pocket:
    target = candidates_of(kept[0].comparison).target
    ligand, site, receptor = target.ligands[row], target.site(row), target.receptor().target.unit
    centre, poses = ligand.coordinates.mean(axis=0), list[Pose]()
    for _, place, comparison in kept:
        fit, residues = ligand_fits(comparison)[row], None
        pose, move = comparison.model_ligands()[fit.model_ligand], fit.superposition.apply
        if not comparison.pose:
            model = paired_receptor(comparison, candidates_of(comparison).target).model
            residues = _residues(model, fit.residue_map[fit.residue_map >= 0], move(model.coordinates) - centre)
        poses.append(Pose(index=place, ligand=ligand_molecule(pose, move(pose.coordinates) - centre), site=residues))
    positions, rmsds, plis = map(list, zip(*scores, strict=True))
    return Pocket(
        id=ligand.id,
        name=ligand.name,
        is_of_ensemble=target.target.is_ensemble,
        positions=positions,
        rmsds=rmsds,
        plis=plis,
        ligand=ligand_molecule(ligand, ligand.coordinates - centre),
        site=_residues(receptor, site.binding.rows[:, 0], receptor.coordinates - centre),
        trace=_trace(receptor, site.chains, centre),
        poses=poses,
    )


def _molecule(elements: Ints, xyz: Floats2, bonds: Ints2, orders: Ints | None = None) -> Molecule:
    """An aromatic bond, or one without an order, is drawn as a single one."""
    orders = np.ones(len(bonds), np.int64) if orders is None else np.where(np.isin(orders, (2, 3)), orders, 1)
    return Molecule(
        elements=symbols_of(elements), coordinates=xyz.round(2).tolist(), bonds=np.c_[bonds, orders].tolist()
    )


def ligand_molecule(ligand: Ligand, xyz: Floats2) -> Molecule:
    return _molecule(ligand.elements, xyz, ligand.bonds, ligand.orders)


def _residues(structure: Polymers, residues: Ints, coordinates: Floats2) -> Molecule:
    atoms = structure.atoms_of(residues)
    atoms = atoms[~np.isnan(coordinates[atoms, 0])]
    elements = np.array(list(map(atomic_number, structure.atoms["element"][atoms].tolist())), np.int64)
    return _molecule(elements, coordinates[atoms], bonds_by_distance(elements, coordinates[atoms]))


def _trace(receptor: Polymers, chains: Ints, centre: Floats) -> Molecule:
    xyz = receptor.ca - centre
    near = np.flatnonzero(np.isin(receptor.chain, chains) & (np.linalg.norm(xyz, axis=1) < _TRACE_RADIUS))
    longest = np.take(_LONGEST_STEP, receptor.kind[near[1:]] > UNKNOWN)
    is_linked = (np.diff(near) == 1) & (np.linalg.norm(np.diff(xyz[near], axis=0), axis=1) < longest)
    first = np.flatnonzero(is_linked & (np.diff(receptor.chain[near]) == 0))
    return _molecule(np.full(len(near), 6), xyz[near], np.c_[first, first + 1])
