"""Pair the atoms of paired residues by their names."""

import numpy as np

from ..chemistry.components import POLYMER_ATOM_NAMES
from ..kernels.atoms import map_atoms
from ..kernels.types import Ints
from ..structure.polymers import Polymers

# For a target kind, a model kind and a target slot: the model's slot of the same name, or -1.
_MATCHES = POLYMER_ATOM_NAMES[:, None, :, None] == POLYMER_ATOM_NAMES[None, :, None, :]
_SAME_NAME = np.where(_MATCHES.any(axis=3) & (POLYMER_ATOM_NAMES != "")[:, None], _MATCHES.argmax(axis=3), -1)


def pair_atoms(target: Polymers, model: Polymers, residue_map: Ints) -> Ints:
    """For each of the target's atoms the model's, or -1. Only those that count in scores are paired."""
    atom_map = map_atoms(target.starts, target.kind, model.starts, model.kind, residue_map, _SAME_NAME)
    if target.has_nucleotides:
        has_further = target.has_further_atoms | model.has_further_atoms[residue_map]
        for residue in np.flatnonzero(has_further & (residue_map >= 0)).tolist():
            named = compared_atoms(model, residue_map[residue])
            for name, atom in compared_atoms(target, residue).items():
                atom_map[atom] = named.get(name, -1)
    return atom_map


def compared_atoms(structure: Polymers, residue: int) -> dict[bytes, int]:
    atoms = np.arange(structure.starts[residue], structure.starts[residue + 1])
    atoms = atoms[structure.is_compared[atoms]]
    names = (name.replace(b"*", b"'").replace(b"O3P", b"OP3") for name in structure.atoms["name"][atoms].tolist())
    return dict(zip(names, atoms.tolist(), strict=True))
