"""Ligands as graphs of elements and bonds."""

from dataclasses import dataclass

import numpy as np

from ..kernels.types import Floats2, Ints, Ints2
from .structure import Structure


@dataclass(frozen=True, eq=False)
class Ligand:
    """The heavy atoms of one small molecule, ion or sugar."""

    id: str
    """What tells it from the structure's other ligands in tables."""
    name: str
    elements: Ints
    """Atomic numbers."""
    coordinates: Floats2
    bonds: Ints2
    """Of shape (bonds, 2), each once."""


def ligands_of(structure: Structure) -> tuple[Ligand, ...]:
    import gemmi

    found = []
    for chain, residues in zip(structure.chains, structure.chain_residues, strict=True):
        for residue in residues.tolist() if chain.type in ("ligand", "ion") else ():
            atoms = slice(*structure.starts[residue : residue + 2])
            elements = [gemmi.Element(symbol.decode()) for symbol in structure.atoms["element"][atoms]]
            xyz, radii = structure.coordinates[atoms], np.array([element.covalent_r for element in elements])
            bonds = np.argwhere(np.triu(np.linalg.norm(xyz - xyz[:, None], axis=2) < radii + radii[:, None] + 0.4, 1))
            _, number, insertion, name = structure.identify(residue)
            numbers = np.array([element.atomic_number for element in elements])
            found.append(Ligand(f"{chain.name}:{number}{insertion}", name, numbers, xyz, np.ascontiguousarray(bonds)))
    return tuple(found)
