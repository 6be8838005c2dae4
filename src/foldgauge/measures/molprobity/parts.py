"""Cut polymers into the parts that the clash kernels lay out: amino acids, and nucleotides' backbones and bases."""

from typing import NamedTuple

import numpy as np

from ...chemistry.components import ATOMS, BACKBONE_SIZES, COMPONENTS, NAMES, UNKNOWN, UNKNOWN_DNA, UNKNOWN_RNA
from ...kernels.molprobity.atoms import PLACES
from ...kernels.types import Ints, Ints2
from ...structure.bases import BASES, atom_slots, base_kinds, named_atoms
from ...structure.polymers import Polymers

_BACKBONES = {
    name: COMPONENTS[kind].atom_names[: BACKBONE_SIZES[kind]]
    for name, kind in {"RNA": UNKNOWN_RNA, "DNA": UNKNOWN_DNA}.items()
}
PART_ATOMS = dict(zip(NAMES, ATOMS, strict=True)) | _BACKBONES | BASES
"""The heavy atoms of each kind of part. An amino acid has the same index here as in `NAMES`."""
_RNA, _FIRST_BASE = len(NAMES), len(NAMES) + len(_BACKBONES)
_SLOTS = atom_slots([*_BACKBONES.values(), *BASES.values()])


class Parts(NamedTuple):
    residues: Ints
    kinds: Ints
    """Indices into `PART_ATOMS`."""
    atoms: Ints2
    """The structure's atom in each place of each part, or -1."""


def find_parts(model: Polymers) -> Parts:
    amino_acids, slots = model.slots.shape
    residues, kinds = np.arange(amino_acids), model.kind[:amino_acids]
    atoms = np.full((2 * len(model) - amino_acids, PLACES), -1)
    atoms[:amino_acids, :slots] = model.slots
    if model.has_nucleotides:
        nucleotides = np.flatnonzero(model.kind > UNKNOWN)
        backbones = _RNA + (model.kind[nucleotides] > UNKNOWN_RNA)
        halves = np.column_stack([backbones, _FIRST_BASE + base_kinds(model, nucleotides)]).ravel()
        residues, kinds = np.append(residues, nucleotides.repeat(2)), np.append(kinds, halves)
        atoms[amino_acids:, : _SLOTS.shape[2]] = named_atoms(model, residues[amino_acids:], _SLOTS, halves - _RNA)
    return Parts(residues, kinds, atoms)
