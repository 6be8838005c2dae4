"""A structure's atoms as the rows that files and other libraries list."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..chemistry.components import COMPONENTS, KINDS, NUCLEOTIDES, POLYMER_ATOM_NAMES, POLYMERS
from ..kernels.residues import MODIFIED
from ..kernels.types import Floats, Floats2, Ints
from .structure import Structure, Table

NO_B_FACTOR = -1.0  # where the column holds a score, and an atom has none


class Residue(NamedTuple):
    chain: str
    name: str
    number: int
    insertion: str
    polymer: bool = True
    water: bool = False
    label: str = ""
    """mmCIF's `label_asym_id`, if the residue came with one."""

    @property
    def hetero(self) -> bool:
        """Whether its records are HETATM, as all are but those of a polymer's standard residues."""
        return not (self.polymer and (KINDS.get(self.name, MODIFIED) < MODIFIED or self.name in NUCLEOTIDES))


@dataclass(frozen=True, eq=False)
class Records:
    """Columns over the atom records that one or more models share. `residue` indexes `residues`."""

    residues: Sequence[Residue]
    residue: Ints
    name: list[str]
    element: list[str]
    altloc: list[str]
    occupancy: Floats
    models: Sequence[Floats2]
    """Each has the columns x, y, z and B, and may go on with U11, U22, U33, U12, U13 and U23 in Å².

    A model lacks the atoms whose x is NaN, and those after its last row.
    """


def all_records(structure: Structure, *, alternates: bool = True) -> Records:
    """Every molecule under the names that it was read with. An atom's alternate positions follow its chosen one."""
    chosen, others = np.flatnonzero(~np.isnan(structure.coordinates[:, 0])), structure.alternates
    others, residues = others if alternates else others[:0], []
    for name, index, number, _, _, insertion in structure.residues.tolist():
        chain, name, insertion = structure.chains[index], name.decode("latin-1"), insertion.decode("latin-1")
        is_polymer = chain.type in POLYMERS or chain.type == "fragment"
        residues.append(Residue(chain.name, name, number, insertion, is_polymer, chain.type == "water", chain.label))
    atom, xyz = np.concatenate([chosen, others["atom"]]), np.concatenate([structure.coordinates[chosen], others["xyz"]])
    altloc, occupancy, b_factor = (
        np.concatenate([structure.atoms[column][chosen], others[column]])
        for column in ("altloc", "occupancy", "b_factor")
    )
    # A water's positions stay in alphabetical order, because position A begins a new water when they are read.
    is_water = np.array([residue.water for residue in residues])[structure.atom_residues[atom]]
    order = np.lexsort([np.where(is_water, altloc, b""), atom])
    atoms = structure.atoms[atom[order]]
    name, element, altloc = (
        np.strings.decode(column, "latin-1").tolist() for column in (atoms["name"], atoms["element"], altloc[order])
    )
    model = np.column_stack([xyz, b_factor])[order]
    return Records(residues, structure.atom_residues[atom[order]], name, element, altloc, occupancy[order], [model])


def polymer_records(
    structure: Structure, conformers: Sequence[Floats2] = (), b_factors: Floats | None = None
) -> Records:
    """The atoms of the proteins and nucleic acids that count in scores, with one B-factor for each residue.

    All have their standard names, except for a modified nucleotide. Each conformer is arranged like
    `structure.coordinates`, which is the only one by default.
    """
    polymers = structure.polymers
    atoms = np.flatnonzero(polymers.is_compared[: polymers.starts[len(polymers)]])
    residue, is_standard = polymers.atom_residues[atoms], polymers.is_standard[atoms]
    names = POLYMER_ATOM_NAMES[polymers.kind[residue], polymers.atom_slots[atoms] * is_standard].astype("U8")
    elements, further = names.astype("U1").astype("U2"), polymers.atoms[atoms[~is_standard]]
    names[~is_standard], elements[~is_standard] = (
        np.strings.decode(further[c], "latin-1") for c in ("name", "element")
    )
    identities = map(polymers.identify, range(len(polymers)))
    residues = [
        Residue(chain, name if is_modified else COMPONENTS[kind].name, number, insertion)
        for (chain, number, insertion, name), kind, is_modified in zip(
            identities, polymers.kind.tolist(), polymers.is_modified.tolist(), strict=True
        )
    ]
    values = np.zeros(len(atoms)) if b_factors is None else b_factors[residue]
    models = [
        np.column_stack([xyz[atoms], values]) for xyz in (conformers if len(conformers) else [polymers.coordinates])
    ]
    return Records(residues, residue, names.tolist(), elements.tolist(), [""] * len(atoms), np.ones(len(atoms)), models)


def ligands_beside(structure: Structure, chains: Container[str]) -> Structure:
    """The ligands and ions, but for those that have the id of a polymer chain which is not among `chains`."""
    polymers = [chain for chain in structure.chains if chain.type in POLYMERS]
    others = {chain.author_id for chain in polymers} - {chain.author_id for chain in polymers if chain.name in chains}
    is_kept = np.array([chain.type in ("ligand", "ion") and chain.name not in others for chain in structure.chains])
    return structure.take(is_kept[structure.residues["chain"]])


def append_ligands(records: Records, ligands: Sequence[Structure]) -> Records:
    """The records, followed by each model's ligands and ions. A model gets none if it has others than the first."""
    first, models = ligands[0], list(records.models)
    if not len(first.atoms):
        return records
    added, is_present = all_records(first, alternates=False), ~np.isnan(first.coordinates[:, 0])
    for at, found in enumerate(ligands):
        if all(map(np.array_equal, _names(found), _names(first))):
            models[at] = np.vstack([models[at], np.insert(found.coordinates[is_present], 3, NO_B_FACTOR, axis=1)])
    return Records(
        [*records.residues, *added.residues],
        np.append(records.residue, added.residue + len(records.residues)),
        records.name + added.name,
        records.element + added.element,
        records.altloc + added.altloc,
        np.append(records.occupancy, added.occupancy.round(2)),
        models,
    )


def _names(structure: Structure) -> tuple[Table, Table]:
    return structure.residues["name"], structure.atoms["name"]
