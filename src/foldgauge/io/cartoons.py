"""The few atoms from which a 3D viewer draws the cartoon of proteins and nucleic acids."""

import string

import numpy as np
from numpy.typing import NDArray

from ..chemistry.components import COMPONENTS, POLYMER_KINDS, Component
from ..kernels.types import Floats, Floats2, Floats3, Ints, Ints2
from ..structure.polymers import Polymers
from ..structure.records import Records, Residue
from .writing import pdb_text

_PEPTIDE = ["N", "CA", "C", "O"]
_STRAND = ["P", "OP2", "O5'", "C5'", "O3'"]  # O5' and C5' guide the ribbon where a 5' end has no phosphate.


def _drawn_atoms(component: Component) -> list[str]:
    """A base is drawn as a rod that ends on the middle of its Watson-Crick edge."""
    if component.type == "protein":
        return [*_PEPTIDE, "", ""]
    return [*_STRAND, "N1" if "N9" in component.atom_names else "N3"]


_NAMES = np.array([_drawn_atoms(component) for component in COMPONENTS[:POLYMER_KINDS]])
_SLOTS = np.array(
    [
        [atoms.index(name) if name in atoms else -1 for name in names]
        for (*_, atoms), names in zip(COMPONENTS, _NAMES, strict=False)
    ]
)


def _slots(structure: Polymers) -> Ints2:
    return _SLOTS[structure.kind, : None if structure.has_nucleotides else len(_PEPTIDE)]


def cartoon(structure: Polymers, coordinates: Floats2) -> Floats3:
    """The drawn atoms among coordinates of the structure's atoms, of shape (residues, atoms, 3) with NaN for none."""
    slots = _slots(structure)
    return np.where(slots[..., None] >= 0, coordinates[structure.starts[: len(structure), None] + slots], np.nan)


def cartoon_atoms(structure: Polymers) -> tuple[Ints, Ints]:
    """The indices of the drawn atoms among the structure's, and of their residues."""
    slots = _slots(structure)
    residues, places = np.nonzero(slots >= 0)
    return structure.starts[residues] + slots[residues, places], residues


def cartoon_records(structure: Polymers) -> list[str]:
    """A PDB record for each of `cartoon_atoms`, present or not, with made-up coordinates."""
    text = cartoon_text(structure, cartoon(structure, np.zeros_like(structure.coordinates)))
    return [line for line in text.splitlines() if line.startswith("ATOM")]


def cartoon_text(structure: Polymers, *cartoons: NDArray[np.floating], values: Floats | None = None) -> str:
    """PDB text for a viewer: centred on the structure, and renamed where the viewer or PDB's columns need it."""
    residue, place = np.nonzero(_slots(structure) >= 0)
    # The viewer draws a nucleotide only under a standard name, so one with an unknown base is written as A.
    names = [COMPONENTS[kind].name for kind in structure.kind.tolist()]
    numbers, insertions = (structure.number + 999) % 10_999 - 999, np.strings.decode(structure.insertion, "latin-1")
    residues = [
        Residue(string.ascii_letters[chain % 52], "A" if name in ("N", "DN") else name, number, insertion)
        for chain, name, number, insertion in zip(structure.chain, names, numbers, insertions, strict=True)
    ]
    atoms, centre = _NAMES[structure.kind[residue], place].tolist(), structure.ca.mean(axis=0)
    b_factors = np.zeros(len(atoms)) if values is None else values[residue]
    models = [np.column_stack([np.clip(xyz[residue, place] - centre, -999, 999), b_factors]) for xyz in cartoons]
    elements = [name[0] for name in atoms]
    return pdb_text(Records(residues, residue, atoms, elements, [""] * len(atoms), np.ones(len(atoms)), models))
