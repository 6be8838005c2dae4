"""The stereochemistry checks of OpenStructure 2.4 and later, which cover nucleic acids and the links of a chain."""

import functools

import numpy as np

from ..chemistry.components import (
    BACKBONE_SIZES,
    CB,
    COMPONENT_INDEX,
    COMPONENTS,
    KINDS,
    POLYMER_KINDS,
    STANDARD_SIZES,
    UNKNOWN,
    data_rows,
    slots_of,
)
from ..kernels.residues import MODIFIED
from ..kernels.stereochemistry import TYPES_PER_KIND, bad_geometry, survivors, typed_atoms
from ..kernels.types import Floats, Floats2, Ints, Ints2, Mask
from ..pairing.atoms import compared_atoms
from ..structure.polymers import Polymers
from .stereochemistry import CLASH_ELEMENTS, Restraints, clashes, link_atoms, restraints

RADII = {"C": 1.70, "N": 1.55, "O": 1.52, "S": 1.80, "P": 1.80}  # Å; other elements are not tested
OVERLAP = 1.5  # Å that two atoms may overlap
SHORTEST_DISULPHIDE = 1.03  # Å
LONGEST_PEPTIDE_BOND, LONGEST_PHOSPHATE_BOND = 1.99, 2.03  # Å; atoms further apart are at a chain break

# The kinds are the components, three modified nucleotides that have restraints, and one for all other modified
# nucleotides. An atom of that last kind has its element for a slot.
_ATOM_NAMES = {name: (*atoms, "OP3") for name, _, atoms in COMPONENTS[:POLYMER_KINDS]}
_ATOM_NAMES |= {"I": _ATOM_NAMES["G"], "DI": _ATOM_NAMES["DG"], "DU": _ATOM_NAMES["DT"], "": tuple(CLASH_ELEMENTS)}
_KINDS = {name.encode(): kind for kind, name in enumerate(_ATOM_NAMES)}
_OTHER = _KINDS[b""]
_WIDTH = max(map(len, _ATOM_NAMES.values()))
_SLOT_NAMES = [[name.encode() for name in names] + [b""] * (_WIDTH - len(names)) for names in _ATOM_NAMES.values()]
_HAS_SLOT = np.arange(_WIDTH) < STANDARD_SIZES[:, None]
_BACKBONE_SIZES = np.append(BACKBONE_SIZES, [0] * (len(_KINDS) - POLYMER_KINDS))

# A link's slots are three atoms of the first residue and four of the second, whose CA is called CA+.
_PEPTIDE, _PHOSPHATE = ("CA", "O", "C", "N", "CA+", "CD", "CD"), ("C3'", "C3'", "O3'", "P", "O5'", "OP1", "OP2")
_LINK_NAMES = {"PEPTIDE": _PEPTIDE, "GLY": _PEPTIDE, "PRO_TRANS": _PEPTIDE, "PRO_CIS": _PEPTIDE, "NA": _PHOSPHATE}
_PLAIN, _GLYCINE, _TRANS_PROLINE, _CIS_PROLINE, _NUCLEIC = range(len(_LINK_NAMES))
_LINK_SLOTS = np.array([slots_of("PRO", (name.rstrip("+") for name in _PEPTIDE)), slots_of("A", _PHOSPHATE)])


@functools.cache
def _tables() -> tuple[Restraints, Restraints, Floats2]:
    """The restraints of residues and links, and the clash limits. Cysteine's SG is an element by itself."""
    residues = restraints(data_rows("ost_residues.tsv"), _ATOM_NAMES)
    residues.elements[COMPONENT_INDEX["CYS"] * TYPES_PER_KIND + slots_of("CYS", ["SG"])[0]] = len(CLASH_ELEMENTS)
    radii = [RADII[element] for element in f"{CLASH_ELEMENTS}S"]
    limits = np.add.outer(radii, radii) - OVERLAP
    limits[-1, -1] = SHORTEST_DISULPHIDE
    rows = [[kind, atoms.replace("N-CA", "N-CA+"), *rest] for kind, atoms, *rest in data_rows("ost_links.tsv")]
    return residues, restraints(rows, _LINK_NAMES), limits


def _slots(structure: Polymers) -> tuple[Ints2, Ints]:
    """The atom in each slot of each residue, or -1, and the kind whose restraints apply to the residue."""
    kinds, names = structure.kind.copy(), structure.residues["name"]
    slots = np.where(_HAS_SLOT[kinds], structure.starts[: len(kinds), None] + np.arange(_WIDTH), -1)
    # A modified amino acid that lacks some of its parent's atoms may have other bonds, so it ends at CB.
    incomplete = np.flatnonzero(np.bincount(structure.atom_residues[np.isnan(structure.coordinates[:, 0])]))
    for residue, name in zip(incomplete.tolist(), names[incomplete].tolist(), strict=True):
        if residue < len(kinds) and kinds[residue] < UNKNOWN and KINDS.get(name.decode("latin-1"), 0) >= MODIFIED:
            slots[residue, CB + 1 :] = -1
    for residue in np.flatnonzero(structure.has_further_atoms | structure.is_modified).tolist():
        if structure.is_modified[residue]:
            kinds[residue] = _KINDS.get(names[residue], _OTHER)
        named = {} if kinds[residue] == _OTHER else compared_atoms(structure, residue)
        slots[residue] = [named.get(name, -1) for name in _SLOT_NAMES[kinds[residue]]]
    return slots, kinds


def _stretch(structure: Polymers, links: Ints) -> Floats:
    """For each residue, how far its link exceeds the longest bond. NaN if it has no link, or lacks one of the atoms."""
    lengths = np.linalg.norm(
        structure.coordinates[links] - structure.coordinates[structure.starts[: len(links)]], axis=1
    )
    longest = np.where(structure.kind > UNKNOWN, LONGEST_PHOSPHATE_BOND, LONGEST_PEPTIDE_BOND)
    return np.where(links >= 0, lengths - longest, np.nan)


def unnumbered_breaks(structure: Polymers) -> Mask:
    """Whether the chain breaks before each residue, although its number is the next."""
    is_next = np.append(False, np.diff(structure.number) == 1)
    return np.asarray(is_next & (_stretch(structure, link_atoms(structure)) >= 0))


def _bad_links(structure: Polymers, links: Ints, tables: Restraints, by_number: Mask | bool) -> Mask:
    """Whether each atom is in a bad bond or angle between residues. At a chain break there is none."""
    xyz, starts = structure.coordinates, structure.starts
    seconds = np.flatnonzero(links >= 0)
    firsts, kind = structure.atom_residues[links[seconds]], structure.kind[seconds]
    is_nucleic = kind > UNKNOWN
    is_next = structure.number[seconds] == structure.number[firsts] + 1
    is_bonded = (_stretch(structure, links)[seconds] < 0) | (is_next & np.broadcast_to(by_number, len(links))[seconds])
    is_bonded &= is_nucleic == (structure.kind[firsts] > UNKNOWN)
    atoms = _LINK_SLOTS[is_nucleic.astype(int)] + starts[np.column_stack([firsts, seconds])].repeat([3, 4], axis=1)
    kinds = np.where(is_nucleic, _NUCLEIC, np.where(kind == COMPONENT_INDEX["GLY"], _GLYCINE, _PLAIN))
    if len(prolines := np.flatnonzero(kind == COMPONENT_INDEX["PRO"])):
        before, bond, after = np.diff(xyz[atoms[prolines][:, [0, 2, 3, 4]]], axis=1).transpose(1, 0, 2)
        # Across the peptide bond, the bonds on either side point in opposite directions if omega is under 90°.
        is_cis = np.vecdot(before, bond) * np.vecdot(bond, after) > np.vecdot(before, after) * np.vecdot(bond, bond)
        kinds[prolines] = np.where(is_cis, _CIS_PROLINE, _TRANS_PROLINE)
    return bad_geometry(xyz, atoms[is_bonded], kinds[is_bonded], tables.tests, tables.ranges, True)


def plausible_atoms_ost(structure: Polymers, *, by_number: Mask | bool = False) -> Ints:
    """The polymer atoms that pass. All tests see the whole structure, and a bad angle faults all its three atoms.

    A fault in the backbone removes the residue, and any other the side chain or base. The residues that `by_number`
    marks count as bonded to the one with the number before theirs, however far away it is.
    """
    (tables, link_tables, limits), xyz, links = _tables(), structure.coordinates, link_atoms(structure)
    slots, kinds = _slots(structure)
    atoms, types, is_backbone = typed_atoms(xyz, slots, kinds, _BACKBONE_SIZES)
    tested, extended = atoms, np.flatnonzero(structure.has_further_atoms | structure.is_modified)
    if len(extended):
        is_backbone, further = structure.is_backbone.copy(), structure.atoms_of(extended)
        is_backbone[further] |= np.isin(structure.atoms["name"][further], (b"OP3", b"O3P"))
        others = further[(kinds[structure.atom_residues[further]] == _OTHER) & ~np.isnan(xyz[further, 0])]
        matches = structure.atoms["element"][others, None] == _SLOT_NAMES[_OTHER][: len(CLASH_ELEMENTS)]
        types[others] = _OTHER * TYPES_PER_KIND + matches.argmax(axis=1)
        atoms, tested = np.append(atoms, others), np.append(atoms, others[matches.any(axis=1)])
    faults = bad_geometry(xyz, slots, kinds, tables.tests, tables.ranges, True)
    faults |= _bad_links(structure, links, link_tables, by_number) | clashes(
        structure, tested, types, links, tables, limits
    )
    return survivors(atoms, faults, structure.atom_residues, is_backbone)
