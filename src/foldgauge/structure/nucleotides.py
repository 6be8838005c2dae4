"""Tell RNA from DNA, and find the parents of modified nucleotides, where their names do not say."""

import numpy as np

from ..chemistry.components import COMPONENT_INDEX, UNKNOWN, UNKNOWN_DNA, UNKNOWN_RNA
from ..kernels.records import PACKED_SITE, packed
from ..kernels.types import Ints, Mask
from .structure import Table

_A, _C, _G, _U, _DT = (COMPONENT_INDEX[name] for name in ("A", "C", "G", "U", "DT"))
_TO_DNA = UNKNOWN_DNA - UNKNOWN_RNA


def nucleotide_kinds(sites: Table, residue_of_site: Ints, kinds: Ints, chains: Ints, names: Table) -> Ints:
    """The residues' kinds, of which `kinds` has those that their `names` give.

    Old files and force fields call DNA's bases A, C and G too. A chain that has no name beginning with D is then DNA if
    it has T and no U. If it has neither or both, O2' decides for each residue, as it does for a modified one.
    """

    def have(*atoms: str) -> Mask:
        codes = [packed(spelling) for atom in atoms for spelling in {atom, atom.replace("'", "*")}]
        found = np.zeros(len(kinds) + 1, bool)
        found[residue_of_site[np.isin(sites.view(PACKED_SITE)["name"], codes)]] = True
        return found[:-1]

    def in_chain(marks: Mask) -> Mask:
        return np.asarray(np.bincount(chains, marks)[chains] > 0)

    initials, is_unknown = names.astype("S1"), (kinds == UNKNOWN_RNA) | (kinds == UNKNOWN_DNA)
    is_old = (kinds > UNKNOWN) & ~is_unknown & (initials != b"R")
    is_old &= ~in_chain((kinds > UNKNOWN_RNA) & ~is_unknown & (initials == b"D"))
    has_t, has_u = in_chain(kinds == _DT), in_chain(kinds == _U)
    is_dna = np.where(is_old, has_t, kinds > UNKNOWN_RNA)
    is_open = (is_old & (has_t == has_u) & (kinds != _U)) | (is_unknown & (initials != b"D"))
    if is_open.any():
        is_dna = np.where(is_open, np.where(have("C2'"), ~have("O2'"), kinds > UNKNOWN_RNA), is_dna)
    bases = np.where(kinds > UNKNOWN_RNA, kinds - _TO_DNA, kinds)
    if is_unknown.any():
        is_purine, is_pyrimidine = have("N9"), have("N3") & have("C6")
        cases = [is_purine & have("O6", "S6"), is_purine, is_pyrimidine & have("N4"), is_pyrimidine]
        bases = np.where(is_unknown, np.select(cases, [_G, _A, _C, _U], UNKNOWN_RNA), bases)
    return np.asarray(bases + _TO_DNA * is_dna)
