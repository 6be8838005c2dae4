"""The residues of a file that are no part of a polymer: ligands, ions and waters."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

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
from ..kernels.types import Ints
from ..text import abridged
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
    rows = sites.take(records)
    keys = zip(*(rows[column].tolist() for column in _KEY), strict=True)
    columns = (column.tolist() for column in (records, rows["name"], rows["element"], rows["altloc"]))
    residues: list[tuple[tuple[Any, ...], list[int]]] = []
    for key, record, name, stated, altloc in zip(keys, *columns, strict=True):
        if element(name, key[-1], stated) not in ("H", "D", ""):
            if not residues or key != residues[-1][0] or (key[-1] in WATERS and altloc <= b"A"):
                residues.append((key, []))
            residues[-1][1].append(record)
    chains: dict[tuple[bytes, bytes, int], list[tuple[int, list[int]]]] = {}
    alternates = functools.cache(lambda: _places_with_alternates(sites, records))
    for (chain, label, number, insertion, name), atoms in residues:
        component = _component(name, sites, atoms)
        if component == LIGAND and sites["altloc"][atoms].all() and (chain, number, insertion) in alternates():
            component = FRAGMENT  # It is another form of the polymer's residue.
        chains.setdefault((chain, label, component), []).append((component, atoms))
    for (name, label, component), members in chains.items():
        yield Chain(name.decode("latin-1"), COMPONENTS[component].type, label.decode("latin-1")), members


def _places_with_alternates(sites: Table, others: Ints) -> set[tuple[bytes, int, bytes]]:
    """The chain, number and insertion code of each residue of a polymer that has alternate positions."""
    is_alternate = sites["altloc"] != b""
    is_alternate[others] = False
    return set(sites[["chain", "number", "insertion"]][is_alternate].tolist())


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


def _other_residues(structure: Structure) -> list[tuple[int, bytes, bool]]:
    """The index and the name of each residue that is neither in a polymer nor water, and whether it is a ligand."""
    if structure.chains[-1].type in POLYMERS:
        return []
    components = structure.residues["component"]
    found = np.flatnonzero((components >= LIGAND) & (components != WATER))
    indices, rows = found.tolist(), structure.residues.take(found).tolist()
    return [
        (at, name, component != FRAGMENT and name not in NO_LIGANDS and size <= MAX_LIGAND_ATOMS)
        for at, (name, _, _, component, size, _) in zip(indices, rows, strict=True)
    ]


def ligand_residues(structure: Structure) -> Ints:
    """The residues that are small molecules, sugars or ions."""
    return np.array([at for at, _, is_ligand in structure.derived_of_layout(_other_residues) if is_ligand], np.int64)


def describe_others(structure: Structure, *, with_ligands: bool = True) -> str:
    """The names of the residues, but for water, that are no part of a polymer. Empty if there are none."""
    others = structure.derived_of_layout(_other_residues)
    if not others:
        return ""
    sizes, too_large = np.diff(structure.starts), f" (over the limit of {MAX_LIGAND_ATOMS} atoms)"
    return describe_names(
        name.decode("latin-1") + (too_large if sizes[at] > MAX_LIGAND_ATOMS else "")
        for at, name, is_ligand in others
        if (with_ligands or not is_ligand) and structure.atoms["altloc"][structure.starts[at]] <= b"A"
    )


def describe_names(residues: Iterable[str]) -> str:
    return abridged(sorted(set(residues)), _LISTED)
