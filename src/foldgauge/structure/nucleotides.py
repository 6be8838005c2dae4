"""Tell RNA from DNA, and find the parents of modified nucleotides, where their names do not say."""

from collections import defaultdict

import numpy as np

from ..chemistry.components import COMPONENT_INDEX, UNKNOWN, UNKNOWN_DNA, UNKNOWN_RNA
from ..kernels.types import Ints, Mask
from .structure import Table

_A, _C, _G, _U, _DT = (COMPONENT_INDEX[name] for name in ("A", "C", "G", "U", "DT"))
_TO_DNA = UNKNOWN_DNA - UNKNOWN_RNA
_AT_C2 = (b"O2'", b"F2'", b"F")  # A 2'-fluoro sugar stands for a ribose.


def nucleotide_kinds(sites: Table, residue_of_site: Ints, kinds: Ints, chains: Ints, names: Table) -> Ints:
    """The residues' kinds, of which `kinds` has those that their `names` give.

    Old files and force fields call DNA's bases A, C and G too. A chain that has no name beginning with D is then DNA if
    it has T and no U. If it has neither or both, O2' decides for each residue, as it does for a modified one.
    """

    def in_chain(marks: Mask) -> Mask:
        return np.asarray(np.bincount(chains, marks)[chains] > 0)

    initials, is_unknown = names.astype("S1"), (kinds == UNKNOWN_RNA) | (kinds == UNKNOWN_DNA)
    is_old = (kinds > UNKNOWN) & ~is_unknown & (initials != b"R")
    is_old &= ~in_chain((kinds > UNKNOWN_RNA) & ~is_unknown & (initials == b"D"))
    has_t, has_u = in_chain(kinds == _DT), in_chain(kinds == _U)
    is_dna = np.where(is_old, has_t, kinds > UNKNOWN_RNA)
    is_open = (is_old & (has_t == has_u) & (kinds != _U)) | (kinds == UNKNOWN_RNA)
    bases, atoms = np.where(kinds > UNKNOWN_RNA, kinds - _TO_DNA, kinds), defaultdict[int, set[bytes]](set)
    records = np.flatnonzero(np.append(is_open | is_unknown, False)[residue_of_site])
    for residue, name in zip(residue_of_site[records].tolist(), sites["name"][records].tolist(), strict=True):
        atoms[residue].add(name.replace(b"*", b"'"))
    for residue, atom_names in atoms.items():
        if is_open[residue] and b"C2'" in atom_names:
            is_dna[residue] = atom_names.isdisjoint(_AT_C2)
        if is_unknown[residue]:
            bases[residue] = _base(atom_names)
    return np.asarray(bases + _TO_DNA * is_dna)


def _base(atom_names: set[bytes]) -> int:
    if atom_names & {b"N9", b"N7"} and b"O2" not in atom_names:
        return _G if atom_names & {b"O6", b"S6"} else _A
    if atom_names & {b"N1", b"N3"}:
        return _C if b"N4" in atom_names else _U
    return UNKNOWN_RNA
