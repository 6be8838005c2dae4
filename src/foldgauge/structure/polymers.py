"""A structure as it is paired and scored: proteins and nucleic acids alike."""

from collections import Counter
from typing import ClassVar

import numpy as np

from ..chemistry.components import (
    BACKBONE_SIZES,
    COMPONENTS,
    NUCLEOTIDE_NAMES,
    POLYMER_KINDS,
    POLYMERS,
    STANDARD_SIZES,
    UNKNOWN,
    UNKNOWN_RNA,
    MoleculeType,
)
from ..kernels.types import Ints, Mask
from .structure import Structure
from .views import LayoutView, View

_FIFTH_OXYGEN = (b"OP3", b"O3P")  # of the phosphate at a 5' end
_UNMODIFIED = frozenset(name.encode() for name in NUCLEOTIDE_NAMES)
_SYMBOLS = np.array([*range(UNKNOWN + 1), *2 * [*range(UNKNOWN + 1, UNKNOWN_RNA), UNKNOWN]])


class Polymers(Structure):
    """A `Structure` whose length and columns cover its amino acids and then its nucleotides.

    `ca` has C3' for a nucleotide, and `sequence` a small letter. `xyz` still has the amino acids alone.
    """

    _viewed: ClassVar[frozenset[MoleculeType]] = POLYMERS
    _viewed_kinds: ClassVar[int] = POLYMER_KINDS

    @property
    def polymers(self) -> "Polymers":
        return self

    @LayoutView
    def types(self) -> frozenset[MoleculeType]:
        """The types of its polymer residues. One strand may have both RNA and DNA."""
        return frozenset(COMPONENTS[kind].type for kind in np.flatnonzero(np.bincount(self.kind)).tolist())

    @LayoutView
    def has_nucleotides(self) -> bool:
        return bool(self.kind[-1] > UNKNOWN)

    @LayoutView
    def trace_name(self) -> str:
        """The name of the atoms that stand for its residues."""
        if not self.has_nucleotides:
            return "CA"
        return "CA/C3'" if "protein" in self.types else "C3'"

    @LayoutView
    def is_mostly_nucleic(self) -> bool:
        return bool(self.kind[(len(self) - 1) // 2] > UNKNOWN)

    @LayoutView
    def symbols(self) -> Ints:
        """`kind`, as sequences are compared: DNA has the kinds of RNA, and an unknown base is `UNKNOWN`, as UNK is."""
        return _SYMBOLS[self.kind] if self.has_nucleotides else self.kind

    @LayoutView
    def atom_slots(self) -> Ints:
        """Each atom's place in its residue."""
        return np.asarray(np.arange(len(self.atoms)) - self.starts[self.atom_residues])

    @LayoutView
    def is_backbone(self) -> Mask:
        """Whether each atom is N, CA, C or O of an amino acid, or in a nucleotide's phosphate or sugar."""
        sizes = np.zeros(len(self.residues), np.int64)
        sizes[: len(self)] = BACKBONE_SIZES[self.kind]
        return np.asarray(self.atom_slots < sizes[self.atom_residues])

    @LayoutView
    def is_modified(self) -> Mask:
        """Whether each residue is a modified nucleotide. Its atoms are compared under the names that they have."""
        is_modified, nucleotides = np.zeros(len(self), bool), np.flatnonzero(self.kind > UNKNOWN)
        is_modified[nucleotides] = [name not in _UNMODIFIED for name in self.residues["name"][nucleotides].tolist()]
        return is_modified

    @View
    def is_compared(self) -> Mask:
        """Whether each atom counts in scores: the standard ones, OP3, and all those of a modified nucleotide."""
        if not self.has_nucleotides:
            return self.is_standard
        found, further = self.is_standard.copy(), np.flatnonzero(~self.is_standard[: self.starts[len(self)]])
        residues = self.atom_residues[further]
        is_oxygen = np.array([name in _FIFTH_OXYGEN for name in self.atoms["name"][further].tolist()], bool)
        found[further] = self.is_modified[residues] | (is_oxygen & (self.kind[residues] > UNKNOWN))
        return found

    @View
    def has_further_atoms(self) -> Mask:
        """Whether each residue has atoms that count in scores, but are none of its kind's."""
        if self.starts[len(self)] == STANDARD_SIZES[self.kind].sum():
            return np.zeros(len(self), bool)
        return np.asarray(
            np.bincount(self.atom_residues[self.is_compared & ~self.is_standard], minlength=len(self)) > 0
        )

    def split(self) -> list["Polymers"]:
        """Each polymer chain as a separate structure."""
        if len(self.chains) == 1:
            return [self]
        if len(self.alternates):
            return list(map(self.take, self.chain_residues[: len(self.chain_names)]))
        return list(map(self._chain_view, range(len(self.chain_names))))

    def _chain_view(self, chain: int) -> "Polymers":
        """Unlike `take`, this copies no atom."""
        residues = self.chain_residues[chain]
        table, atoms = self.residues.take(residues), slice(self.starts[residues[0]], self.starts[residues[-1] + 1])
        table["chain"] = 0
        chains = self.chains[chain : chain + 1]
        return Polymers(self.name, chains, table, self.atoms[atoms], self.coordinates[atoms], header=self.header)

    def in_standard_order(self) -> "Polymers":
        """With the polymer chains in an order that depends neither on their names nor on their places in the file."""
        keys, chains = self.derived_of_layout(_sequence_keys), self.chain_residues
        copies = Counter(keys)

        def key(chain: int) -> tuple[object, ...]:
            if copies[keys[chain]] == 1:
                return keys[chain]
            ca = self.ca[chains[chain]]
            return *keys[chain], round(ca.var(axis=0).sum(), 1), ca.ravel().tolist()

        if (order := sorted(range(len(keys)), key=key)) == list(range(len(keys))):
            return self
        return self.take(np.concatenate([*(chains[at] for at in order), np.arange(len(self), len(self.residues))]))


def _sequence_keys(structure: Polymers) -> list[tuple[bool, int, bytes]]:
    """For each polymer chain a key that sorts proteins first, then longer chains, and then by sequence."""
    sequences = (structure.kind[residues] for residues in structure.chain_residues[: len(structure.chain_names)])
    return [(bool(kinds[0] > UNKNOWN), -len(kinds), kinds.astype(np.uint8).tobytes()) for kinds in sequences]
