"""What a page shows of one model and of its target, in plain values that are small enough to keep for a whole round."""

import base64
import contextlib
from typing import TypedDict

import numpy as np
from isal import isal_zlib

from ..errors import UndefinedError
from ..io.cartoons import cartoon_atoms, cartoon_records
from ..kernels.atoms import gather
from ..kernels.types import Floats, Floats2, Ints
from ..measures.confidence import plddt_profile
from ..measures.gdt import CURVE_CUTOFFS, final_superposition, gdt_fits
from ..measures.interfaces import model_contacts, target_contacts
from ..measures.lddt import lddt
from ..measures.rmsd import ca_distances
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..scoring.diagnosis import diagnose
from ..scoring.diagnosis.domains import EPSILON
from ..structure.structure import chain_label
from .pockets import Molecule, ligand_molecule

_MOST_LIGANDS = 100
_NEAR = 12.0  # Å from a ligand's atom to the nearest scored CA or C3' atom
_FARTHEST = 1600.0  # Å from the centre, so that a step between two atoms, in tenths, fits 16 bits


class Portrait(TypedDict):
    """One model. Its residues are those of the target, in the order of the target's file."""

    chains: str
    """The chains that it is scored on, which name its `TargetPortrait`."""
    sentences: list[str]
    segments: list[tuple[int, int]]
    """The first and the last residue of each wrong segment."""
    curve: list[float]
    profiles: str
    """Packed rows: the distance in 0.1 Å, lDDT and pLDDT in percent, the domain, and 1 at an interface. -1 is none."""
    atoms: str | None
    """The packed atoms of its cartoon, in the target's frame. A page may leave them out."""
    ligands: list[Molecule]


class Chain(TypedDict):
    name: str
    first: int
    last: int


class TargetPortrait(TypedDict):
    trace: str
    is_ensemble: bool
    residues: list[str]
    numbers: list[int]
    chains: list[Chain]
    interface: list[int]
    """The residues that touch another chain."""
    cutoffs: tuple[float, ...]
    lines: list[str]
    """A PDB record for each atom of a cartoon, into which the page puts the target's or a model's coordinates."""
    atom_residues: list[int]
    atoms: str
    ligands: list[Molecule]


def portrait(comparison: Comparison, epsilon: float = EPSILON) -> Portrait:
    """If this is called before the measures, they share its GDT search."""
    return comparison.derived(_portrait, epsilon)


def _portrait(comparison: Comparison, epsilon: float) -> Portrait:
    target, curve = comparison.target, gdt_fits(comparison, CURVE_CUTOFFS).percent
    diagnosis, (order, places) = diagnose(comparison, epsilon), target.derived(file_order)
    profiles = np.zeros((5, len(target)))
    profiles[:4] = (
        10 * ca_distances(comparison),
        100 * lddt_profile(comparison),
        plddt_profile(comparison),
        diagnosis.domains,
    )
    with contextlib.suppress(UndefinedError):
        if target.is_complex:
            profiles[4, _touching(model_contacts(comparison), target)] = 1
    move, centre, ligands = comparison.derived(final_superposition).apply, target.derived(_centre), []
    with contextlib.suppress(UndefinedError):
        drawn = comparison.model_ligands()[:_MOST_LIGANDS]
        ligands = [ligand_molecule(ligand, move(ligand.coordinates) - centre) for ligand in drawn]
    return Portrait(
        chains=target.chain_list(),
        sentences=diagnosis.sentences,
        segments=[(places.item(segment.first), places.item(segment.last)) for segment in diagnosis.segments],
        curve=curve.round(1).tolist(),
        profiles=packed(np.minimum(np.fmax(profiles.take(order, axis=1), -1), 10 * _FARTHEST)),
        atoms=_packed_atoms(target, move(gather(comparison.coordinates, target.derived(_cartoon_atoms)))),
        ligands=ligands,
    )


def target_portrait(target: Target) -> TargetPortrait:
    """The target must be a comparison's, so that it has just the chains that are scored."""
    unit, (order, places), centre = target.unit, target.derived(file_order), target.derived(_centre)
    interface = []
    with contextlib.suppress(UndefinedError):
        interface = places[_touching(target_contacts(target), target)].tolist()
    ends = {unit.chain_names[chain]: places[unit.chain_residues[chain]] for chain in target.chain_order()}
    near = [
        ligand
        for ligand in (target.ligands() if target.has_ligands else ())
        if np.linalg.norm(unit.ca[:, None] - ligand.coordinates, axis=2).min() < _NEAR
    ]
    return TargetPortrait(
        trace=unit.trace_name,
        is_ensemble=target.is_ensemble,
        residues=[f"{name} {chain} {number}{code}" for chain, number, code, name in map(unit.identify, order)],
        numbers=unit.number[order].tolist(),
        chains=[Chain(name=chain_label(name), first=at.item(0), last=at.item(-1)) for name, at in ends.items()],
        interface=interface,
        cutoffs=CURVE_CUTOFFS,
        lines=cartoon_records(unit),
        atom_residues=places[cartoon_atoms(unit)[1]].tolist(),
        atoms=_packed_atoms(target, unit.coordinates[target.derived(_cartoon_atoms)]),
        ligands=[ligand_molecule(ligand, ligand.coordinates - centre) for ligand in near[:_MOST_LIGANDS]],
    )


def lddt_profile(comparison: Comparison) -> Floats:
    """Each residue's lDDT, or NaN where it has none."""
    with contextlib.suppress(UndefinedError):
        return np.asarray(lddt(comparison).per_residue)
    return np.full(len(comparison.target), np.nan)


def packed(rows: Floats2) -> str:
    """Round rows of numbers that change by small steps to whole ones, and compress them as text.

    A step takes 16 bits, of which the last is its sign. All low bytes come before all high bytes, which are mostly 0.
    """
    steps = np.rint(rows).astype(np.int16)
    steps[:, 1:] = steps[:, 1:] - steps[:, :-1]
    unsigned = ((steps << 1) ^ (steps >> 15)).astype("<i2").ravel()
    return base64.b64encode(isal_zlib.compress(unsigned.view("u1").reshape(-1, 2).T.tobytes(), 1)).decode()


def _packed_atoms(target: Target, cartoon: Floats2) -> str:
    """Rows of x, y and z in 0.1 Å. A missing atom lies exactly on the atom before it."""
    rows = np.zeros((3, 1 + len(cartoon)))
    np.subtract(cartoon.T, target.derived(_centre)[:, None], out=rows[:, 1:])
    last_present = np.maximum.accumulate(np.where(np.isnan(rows[0]), 0, np.arange(rows.shape[1])))
    return packed(10 * rows.take(last_present[1:], axis=1).clip(-_FARTHEST, _FARTHEST))


def _cartoon_atoms(target: Target) -> Ints:
    return cartoon_atoms(target.unit)[0]


def _touching(contacts: Ints, target: Target) -> Ints:
    return np.unique(np.divmod(contacts, len(target)))


def _centre(target: Target) -> Floats:
    return np.asarray(target.unit.ca.mean(axis=0))


def file_order(target: Target) -> tuple[Ints, Ints]:
    """The unit's residues with their chains as the file lists them, and each residue's place in that order."""
    order = np.concatenate([target.unit.chain_residues[chain] for chain in target.chain_order()])
    return order, order.argsort()
