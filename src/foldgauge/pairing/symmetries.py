"""Pair the atoms of two ligands by their elements and bonds alone."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..kernels.graphs import DISCONNECTED, TOO_LONG, TOO_MANY, isomorphisms
from ..kernels.types import Ints, Ints2
from ..structure.ligands import Ligand

MAX_SYMMETRIES = 10_000  # as in OpenStructure
_MAX_STEPS = 50_000_000  # about 0.1 s
# Glycerol, ethylene glycol and sulphate are parts of many molecules, and so are the plain chains of PEG and lipids.
_LEAST_PART, _LEAST_COVERAGE, _LEAST_CHAIN_COVERAGE = 8, 0.5, 0.8
_LEAST_BUT_ONE = 5  # atoms of a ligand that lacks only one, such as a leaving group; more than acetate has
_LEAST_TELLING = 16  # atoms of a part that counts at any coverage; more than an amino sugar or HEPES has
OTHER_BONDS = "the model has a ligand with its atoms, but with other bonds"
_REFUSALS = {
    DISCONNECTED: "its bonds leave it in several pieces",
    TOO_MANY: f"it has more than the limit of {MAX_SYMMETRIES:,} symmetries",
    TOO_LONG: "the search for its symmetries would take too long",
}


class Match(NamedTuple):
    """All the ways to pair a target ligand's atoms with a model ligand's."""

    pairs: Ints2
    """The (target atom, model atom) pairs that any of the ways makes. Those that all make come first."""
    symmetries: Ints2
    """For each way and target atom, an index into `pairs`."""
    choices: Ints2
    """The columns of `symmetries` that differ between the ways."""
    coverage: float
    """The target's atoms over the model's."""

    def model_atoms(self, symmetry: int) -> Ints:
        return np.asarray(self.pairs[self.symmetries[symmetry], 1])


def graph_key(ligand: Ligand) -> tuple[bytes, bytes]:
    """Ligands that share this have the same matches."""
    return ligand.elements.tobytes(), ligand.bonds.tobytes()


def _formula(ligand: Ligand) -> Counter[int]:
    return Counter(ligand.elements.tolist())


def match_graphs(ligand: Ligand, model_ligand: Ligand) -> Match | str:
    """The match, or else why there is none. The text is empty if the two are plainly different molecules.

    A target's ligand may have unresolved atoms, and so be an induced subgraph of the model's.
    """
    size, model_size = len(ligand.elements), len(model_ligand.elements)
    if not (size == model_size or _may_be_part(ligand, model_size)) or not _formula(ligand) <= _formula(model_ligand):
        return ""
    graphs = ligand.elements, ligand.bonds, model_ligand.elements, model_ligand.bonds
    atoms, status = isomorphisms(*graphs, MAX_SYMMETRIES, _MAX_STEPS)
    if not len(atoms):
        return _REFUSALS.get(status, OTHER_BONDS if size == model_size else "")
    varies = (atoms != atoms[0]).any(axis=0)
    codes = atoms + model_size * (np.arange(size) + size * varies)
    is_made = np.bincount(codes.ravel()) > 0
    pairs, symmetries = (
        np.divmod(np.flatnonzero(is_made) % (size * model_size), model_size),
        is_made.cumsum()[codes] - 1,
    )
    return Match(np.column_stack(pairs), symmetries, symmetries.compress(varies, axis=1), size / model_size)


def _may_be_part(ligand: Ligand, model_size: int) -> bool:
    size = len(ligand.elements)
    is_chain = len(ligand.bonds) < size and np.bincount(ligand.bonds.ravel(), minlength=1).max() <= 2
    if (size >= _LEAST_BUT_ONE and size + 1 == model_size) or (size >= _LEAST_TELLING and not is_chain):
        return True
    return size >= max(_LEAST_PART, model_size * (_LEAST_CHAIN_COVERAGE if is_chain else _LEAST_COVERAGE))
