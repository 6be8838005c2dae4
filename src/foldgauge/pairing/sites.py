"""The binding sites of a target's ligands, and the model's chains and residues that can stand for theirs."""

from typing import NamedTuple

import numpy as np

from ..chemistry.components import (
    EQUIVALENT_ATOMS,
    KINDS,
    PHOSPHATE_OXYGENS,
    POLYMER_ATOM_NAMES,
    UNKNOWN,
    partner_slots,
    slots_of,
)
from ..errors import InputError, UndefinedError
from ..kernels.atoms import gather
from ..kernels.ligands import count_contacts
from ..kernels.residues import MODIFIED
from ..kernels.sites import chain_mappings, groups_within
from ..kernels.types import Floats2, Floats3, Ints, Ints2, Mask, Mask2
from ..structure.ligands import Ligand
from ..structure.polymers import Polymers
from .chains import residue_maps
from .comparison import Comparison
from .counterparts import find_counterparts
from .target import Target

SITE_RADIUS, SHELL_RADIUS, POCKET_RADIUS = 4.0, 10.0, 10.0  # Å
# For an amino acid and for a nucleotide, the slots that are fitted.
_SITE_SLOTS = np.array([[*slots_of("GLY", ["CA", "N", "C"]), -1, -1], slots_of("N", "C3' O5' C5' C4' O3'".split())])  # noqa: SIM905
_POCKET_SLOTS = np.array([slots_of("GLY", ["CA"]), slots_of("N", ["C1'"])])
_EXCHANGES = partner_slots(EQUIVALENT_ATOMS | PHOSPHATE_OXYGENS, POLYMER_ATOM_NAMES.shape[1])


class Receptor(NamedTuple):
    """All the polymers of a target, whichever of them are scored."""

    target: Target
    coordinates: Floats2
    """With NaN for the atoms that do not count. A modified residue keeps all its atoms."""
    twins: Ints
    """For each atom the one that it may exchange names with, which is mostly itself."""
    centres: Floats2
    """Of the chains."""


class Frame(NamedTuple):
    """Residues to superpose on."""

    chains: Ints
    rows: Ints2
    """Each residue, its place in `chains`, and its slots, as `least_rmsds` takes them."""


class Site(NamedTuple):
    """What lies around one ligand of a target."""

    shell: Ints2
    """Each residue that has an atom within 10 Å, and its chain."""
    chains: Ints
    """The shell's chains."""
    all_chains: Ints
    """These, and then the receptor's other chains, nearest first."""
    contacts: int
    binding: Frame
    """The residues that have an atom within 4 Å."""
    pocket: Frame
    """The CA and C1' atoms within 10 Å, of the chain that has most of them."""


class PairedReceptor(NamedTuple):
    """A model's polymers, with each chain paired with every chain of the receptor that it can stand for."""

    receptor: Receptor
    model: Polymers
    allowed: Mask2
    """Rows are the receptor's chains, and columns the model's."""
    maps: Ints2
    """For each of the model's chains and each residue of the receptor, the model's residue or -1."""
    residues: Ints2
    """For each of the receptor's chains and each residue of the model, the receptor's residue or -1."""
    chain_starts: Ints
    """The first atom of each of the model's chains, and the end of the last."""

    def chains_near(self, poses: Floats3, radius: float) -> tuple[Ints, Ints]:
        return groups_within(self.model.coordinates, self.chain_starts, poses, radius)

    def mappings(self, site: Site, chains: Ints, near: tuple[Ints, Ints], most: int) -> tuple[Ints, Ints2, Mask]:
        """The mappings of these chains onto those `near` each pose, as `chain_mappings` gives them."""
        ca = self.receptor.target.unit.ca
        return chain_mappings(self.allowed, chains, *near, most, site.shell, self.maps, ca, self.model.ca)


def receptor_of(target: Target) -> Receptor:
    """All the chains of `target` must count, uncut."""
    unit, twins = target.unit, np.arange(len(target.unit.atoms))
    names = unit.residues["name"].tolist()
    unusual = [name for name in set(names) if KINDS.get(name.decode("latin-1"), MODIFIED) >= MODIFIED]
    is_unusual = np.array([name in unusual for name in names]) if unusual else False
    is_modified = np.where(unit.kind > UNKNOWN, unit.is_modified, is_unusual)[unit.atom_residues]
    counts = unit.is_compared | (is_modified & (unit.atoms["name"] != b"OXT"))
    plain = np.flatnonzero(unit.is_standard & ~is_modified)
    twins[plain] += _EXCHANGES[unit.kind[unit.atom_residues[plain]], unit.atom_slots[plain]] - unit.atom_slots[plain]
    coordinates = np.where(counts[:, None], unit.coordinates, np.nan)
    is_present, firsts = ~np.isnan(coordinates), _chain_starts(unit)[:-1]
    centres = np.add.reduceat(np.where(is_present, coordinates, 0), firsts) / np.add.reduceat(is_present, firsts)
    return Receptor(target, coordinates, twins, centres)


def site_of(receptor: Receptor, ligand: Ligand) -> Site:
    unit, pose = receptor.target.unit, ligand.coordinates[None]
    shell = groups_within(receptor.coordinates, unit.starts, pose, SHELL_RADIUS)[1].copy()
    xyz, chains = gather(receptor.coordinates, unit.atoms_of(shell)), np.flatnonzero(np.bincount(unit.chain[shell]))
    binding = shell[groups_within(xyz, np.append(0, unit.residues["size"][shell].cumsum()), pose, SITE_RADIUS)[1]]
    anchors = gather(unit.coordinates, unit.starts[shell] + _slots(unit, shell, _POCKET_SLOTS)[:, 0])
    pocket = shell[groups_within(anchors, np.arange(len(shell) + 1), pose, POCKET_RADIUS)[1]]
    pocket = pocket[unit.chain[pocket] == np.bincount(unit.chain[pocket], minlength=1).argmax()]
    centre = (xyz[~np.isnan(xyz[:, 0])] if len(xyz) else ligand.coordinates).mean(axis=0)
    remoteness = np.square(receptor.centres - centre).sum(axis=1)
    remoteness[chains] = -1
    return Site(
        np.column_stack([shell, unit.chain[shell]]),
        chains,
        np.argsort(remoteness, kind="stable"),
        count_contacts(ligand.coordinates, xyz),
        _frame(unit, binding, _SITE_SLOTS),
        _frame(unit, pocket, _POCKET_SLOTS),
    )


def _slots(unit: Polymers, residues: Ints, slots: Ints2) -> Ints2:
    return slots[(unit.kind[residues] > UNKNOWN).astype(np.int64)]


def _frame(unit: Polymers, residues: Ints, slots: Ints2) -> Frame:
    chains = np.flatnonzero(np.bincount(unit.chain[residues]))
    places = chains.searchsorted(unit.chain[residues])
    return Frame(chains, np.column_stack([residues, places, _slots(unit, residues, slots)]))


def _chain_starts(structure: Polymers) -> Ints:
    return structure.starts[structure.chain.searchsorted(np.arange(len(structure.chain_names) + 1))]


def pair_receptor(comparison: Comparison, receptor: Receptor) -> PairedReceptor:
    """The mapping of the whole complex is not used, since each pair of ligands finds its own."""
    unit, found = receptor.target.unit, comparison.counterparts
    if not found or (found.target.unit.chain_names, len(found.target)) != (unit.chain_names, len(unit)):
        try:
            found = find_counterparts(receptor.target, comparison.model, comparison.options)
        except InputError as error:
            raise UndefinedError(str(error)) from None
    model, allowed, maps = found.model, found.scores >= 0, residue_maps(found)
    residues, paired = np.full((len(allowed), len(model)), -1), np.nonzero(maps >= 0)
    residues[unit.chain[paired[1]], maps[paired]] = paired[1]
    return PairedReceptor(receptor, model, allowed, maps, residues, _chain_starts(model))
