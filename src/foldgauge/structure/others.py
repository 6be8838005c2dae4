"""The residues of a file that are no part of a polymer: ligands, ions and waters."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from ..chemistry.components import (
    COMPONENT_INDEX,
    COMPONENTS,
    FORCE_FIELD_NAMES,
    KINDS,
    NUCLEOTIDES,
    POLYMERS,
    WATERS,
    element,
)
from ..kernels.types import Ints, Mask
from .structure import Chain, Structure, Table

LIGAND, ION, WATER, FRAGMENT = (COMPONENT_INDEX[name] for name in ("ligand", "ion", "water", "fragment"))
MAX_LIGAND_ATOMS = 999  # as in a molfile
MAX_LIGANDS = 10_000  # in one structure
# The groups that cap a chain's ends, and placeholders for unknown atoms and for a membrane's planes.
NO_LIGANDS = [b"ACE", b"NH2", b"NME", b"NMA", b"NHE", b"FOR", b"UNX", b"DUM"]
_UNKNOWNS_ATOMS = {b"N", b"CA", b"C", b"O", b"CB", b"CG", b"OXT"}
_LISTED = 10
_KEY = ("chain", "molecule", "number", "insertion", "residue")


def elements_of(names: Table, residues: Table, stated: Table) -> list[str]:
    """`element` for columns of atoms."""
    return list(map(element, names.tolist(), residues.tolist(), stated.tolist()))


def find_others(sites: Table, records: Ints) -> Iterator[tuple[Chain, list[tuple[int, list[int]]]]]:
    """Group records into chains. A residue is its component and its heavy atoms' records."""
    rows, in_polymer = sites.take(records), np.ones(len(sites), bool)
    in_polymer[records] = False
    heavy = ~np.isin(elements_of(rows["name"], rows["residue"], rows["element"]), ["H", "D", ""])
    rows, records = rows[heavy], records[heavy]
    begins = np.isin(rows["residue"], WATERS) & (rows["altloc"] <= b"A")
    for column in _KEY:
        begins[1:] |= rows[column][1:] != rows[column][:-1]
    bounds = [*np.flatnonzero(begins | (np.arange(len(rows)) == 0)).tolist(), len(rows)]
    keys, records = rows[["chain", "molecule", "residue"]].take(bounds[:-1]).tolist(), records.tolist()
    residues = [records[start:stop] for start, stop in itertools.pairwise(bounds)]
    components = [_component(name, sites, atoms) for (*_, name), atoms in zip(keys, residues, strict=True)]
    for at, atoms in enumerate(residues):
        if components[at] == LIGAND and sites["altloc"][atoms].all() and _shares_place(sites, atoms, in_polymer):
            components[at] = FRAGMENT
    chains: dict[tuple[bytes, bytes, int], list[tuple[int, list[int]]]] = {}
    for (name, label, _), component, atoms in zip(keys, components, residues, strict=True):
        chains.setdefault((name, label, component), []).append((component, atoms))
    for (name, label, component), members in chains.items():
        yield Chain(name.decode("latin-1"), COMPONENTS[component].type, label.decode("latin-1")), members


def _shares_place(sites: Table, atoms: list[int], in_polymer: Mask) -> bool:
    """Whether a polymer's residue has the same number and alternate positions, so that this is another form of it."""
    is_namesake = in_polymer & (sites["altloc"] != b"")
    for column in ("chain", "number", "insertion"):
        is_namesake &= sites[column] == sites[column][atoms[0]]
    return bool(is_namesake.any())


def _component(name: bytes, sites: Table, atoms: list[int]) -> int:
    if name in WATERS:
        return WATER
    text, atom_names = name.decode("latin-1"), set(sites["name"][atoms].tolist())
    if (
        text in NUCLEOTIDES
        and not atom_names & {b"C3'", b"C3*"}
        and atom_names & {b"P", b"O3'", b"O3*", b"O5'", b"O5*"}
    ):
        return FRAGMENT
    # The PDB gives many of the force fields' names to ligands: CYN is also cyanide.
    is_amino_acid = text in KINDS and not (text in FORCE_FIELD_NAMES and sites["hetero"][atoms[0]])
    if text == "UNK":  # Many programs give this name to a ligand.
        is_amino_acid = not sites["hetero"][atoms[0]] and len(atoms) <= len(atom_names & _UNKNOWNS_ATOMS)
    if len(atoms) == 1 or (len(atom_names) == 1 and sites["altloc"][atoms].all()):
        return FRAGMENT if is_amino_acid else ION
    return FRAGMENT if is_amino_acid and b"CA" not in atom_names else LIGAND


def ligand_residues(structure: Structure) -> Ints:
    """The residues that are small molecules, sugars or ions."""
    if structure.chains[-1].type in POLYMERS:
        return np.zeros(0, np.int64)
    residues = structure.residues
    found = np.flatnonzero((residues["component"] == LIGAND) | (residues["component"] == ION))
    return found[~np.isin(residues["name"][found], NO_LIGANDS) & (residues["size"][found] <= MAX_LIGAND_ATOMS)]


def describe_others(structure: Structure, *, with_ligands: bool = True) -> str:
    """The names of the residues, but for water, that are no part of a polymer. Empty if there are none."""
    if structure.chains[-1].type in POLYMERS:
        return ""
    components, first_atoms = structure.residues["component"], structure.atoms[structure.starts[:-1]]
    is_listed = (components >= LIGAND) & (components != WATER) & (first_atoms["altloc"] <= b"A")
    if not with_ligands:
        is_listed[ligand_residues(structure)] = False
    return describe_names(name.decode("latin-1") for name in structure.residues["name"][is_listed].tolist())


def describe_names(residues: Iterable[str]) -> str:
    names = sorted(set(residues))
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")
