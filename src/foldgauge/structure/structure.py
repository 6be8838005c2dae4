"""One conformer of a protein, as read-only columns."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit import Floats2, Floats3, Ints, Ints2
from .residues import CA, LETTERS, NAMES

NOT_PROTEIN, CUT_AWAY = -1, -2


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """The amino-acid residues that have a CA atom, chain by chain, and the atom records they were read from.

    `xyz` has shape (residues, 14, 3): one slot for each heavy atom of the residue's kind, NaN where it is absent.
    """

    name: str
    chain_names: tuple[str, ...]
    chain: Ints
    """Index into `chain_names`."""
    number: Ints
    """The author's residue number."""
    insertion: NDArray[np.bytes_]
    kind: Ints
    xyz: Floats3
    record: Ints2
    """For each slot its index in `sites`, or -1."""
    sites: NDArray[np.void]
    """Every atom record of the model, with hydrogens, waters, ligands and alternate conformers."""
    residue_of_site: Ints
    """For each of `sites` its residue, `NOT_PROTEIN` or `CUT_AWAY`."""

    def __post_init__(self) -> None:
        for name in _COLUMNS:
            getattr(self, name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.kind)

    def __repr__(self) -> str:
        return f"<Structure {self.name!r}: {len(self)} residues, chains {self.chain_names}>"

    @property
    def ca(self) -> Floats2:
        return np.ascontiguousarray(self.xyz[:, CA])

    @property
    def sequence(self) -> str:
        return "".join(LETTERS[kind] for kind in self.kind)

    def label(self, residue: int) -> str:
        """A residue as people write it, such as `HIS87`."""
        return f"{NAMES[self.kind[residue]]}{self.number[residue]}{self.insertion[residue].decode('latin-1')}"

    def identify(self, residue: int) -> tuple[str, int, str, str]:
        """A residue's chain, number, insertion code and name."""
        insertion = self.insertion[residue].decode("latin-1")
        return self.chain_names[self.chain[residue]], int(self.number[residue]), insertion, NAMES[self.kind[residue]]

    def take(self, residues: NDArray[Any]) -> "Structure":
        """The structure cut to some residues, given as indices or as a mask. All of `sites` stay."""
        position = np.full(len(self) + 2, CUT_AWAY)
        position[NOT_PROTEIN] = NOT_PROTEIN
        kept = np.arange(len(self))[residues]
        position[kept] = np.arange(len(kept))
        used, chain = np.unique(self.chain[kept], return_inverse=True)
        columns = {name: getattr(self, name)[kept] for name in ("number", "insertion", "kind", "xyz", "record")}
        names = tuple(self.chain_names[index] for index in used)
        return replace(self, chain_names=names, chain=chain, residue_of_site=position[self.residue_of_site], **columns)

    def chains(self) -> list["Structure"]:
        if len(self.chain_names) == 1:
            return [self]
        return [self.take(self.chain == index) for index in range(len(self.chain_names))]

    def in_standard_order(self) -> "Structure":
        """With the chains in an order that their names and their places in the file have no part in."""
        members, ca = [np.flatnonzero(self.chain == index) for index in range(len(self.chain_names))], self.ca

        def key(index: int) -> tuple[int, list[int], float, list[float]]:
            own = members[index]
            return -len(own), self.kind[own].tolist(), round(ca[own].var(axis=0).sum(), 1), ca[own].ravel().tolist()

        order = sorted(range(len(members)), key=key)
        arranged = self.take(np.concatenate([members[index] for index in order]))
        names = tuple(self.chain_names[index] for index in order)
        return replace(arranged, chain_names=names, chain=np.argsort(order)[arranged.chain])


_COLUMNS = [field.name for field in fields(Structure) if field.name not in ("name", "chain_names")]


def chain_label(name: str) -> str:
    return name or "(blank)"
