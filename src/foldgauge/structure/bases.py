"""The base of each nucleotide, whatever its sugar and its modifications."""

import numpy as np

from ..chemistry.components import BACKBONE_SIZES, C1_PRIME, COMPONENT_INDEX, COMPONENTS, POLYMER_KINDS, UNKNOWN
from ..kernels.types import Ints, Ints2, Ints3
from .polymers import Polymers

# A base's first atom is the one that is bonded to the sugar. Pseudouridine is uracil turned over, with C5 there.
BASES = {
    name[-1]: COMPONENTS[COMPONENT_INDEX[name]].atom_names[BACKBONE_SIZES[COMPONENT_INDEX[name]] :]
    for name in ("A", "C", "G", "U", "DT", "N")
} | {"PSU": ("C5", "C4", "O4", "N3", "C2", "O2", "N1", "C6")}
_PSEUDOURIDINE = list(BASES).index("PSU")
_BASE_OF_KIND = np.array(
    [list(BASES).index(COMPONENTS[kind].name[-1] if kind > UNKNOWN else "N") for kind in range(POLYMER_KINDS)]
)


def atom_slots(names: list[tuple[str, ...]]) -> Ints3:
    """For each kind of residue, the slots of these atoms, padded with -1. An atom that the kind lacks has -1 too."""
    slots = np.full((POLYMER_KINDS, len(names), max(map(len, names))), -1)
    for kind, component in enumerate(COMPONENTS[UNKNOWN + 1 : POLYMER_KINDS], UNKNOWN + 1):
        for row, atoms in zip(slots[kind], names, strict=True):
            row[: len(atoms)] = [component.atom_names.index(a) if a in component.atom_names else -1 for a in atoms]
    return slots


_JOINTS = atom_slots([("N1", "C5")])[:, 0]
_IS_URACIL = np.isin(_BASE_OF_KIND, [list(BASES).index(name) for name in "UT"])


def base_kinds(structure: Polymers, nucleotides: Ints) -> Ints:
    """Each nucleotide's index in `BASES`. A modified one has its parent's, unless it is bonded as pseudouridine is."""
    kinds = structure.kind[nucleotides]
    bases, uracils = _BASE_OF_KIND[kinds], np.flatnonzero(_IS_URACIL[kinds] & structure.is_modified[nucleotides])
    starts, xyz = structure.starts[nucleotides[uracils], None], structure.coordinates
    to_n1, to_c5 = np.linalg.norm(xyz[starts + _JOINTS[kinds[uracils]]] - xyz[starts + C1_PRIME], axis=2).T
    bases[uracils[to_c5 < to_n1]] = _PSEUDOURIDINE
    return np.asarray(bases)


def named_atoms(structure: Polymers, residues: Ints, slots: Ints3, rows: Ints) -> Ints2:
    """For each residue the atoms that its row of `atom_slots` names, or -1."""
    chosen = slots[structure.kind[residues], rows]
    return np.where(chosen >= 0, structure.starts[residues, None] + chosen, -1)
