"""Ligands as graphs of elements and bonds: find them in a structure, choose among them, and add them to one."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import InputError
from ..kernels.types import Floats2, Ints, Ints2
from ..text import abridged
from .bonds import bonds_by_distance, fragments, metal_bonds
from .others import ION, LIGAND, MAX_LIGANDS, NO_LIGANDS, ligand_residues
from .selection import AnyStructure
from .structure import RESIDUE, Chain, Structure

_LISTED = 20
_SAME_PLACE = 1.0  # Å, between the centres of an assembly's copies of a ligand that lies on an axis of symmetry
_OVERLAP = 2.0  # Å, between centres
_NO_BONDS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Ligand:
    """The heavy atoms of one small molecule, ion or sugar."""

    id: str
    """What tells it from the structure's other ligands in tables: chain and number, as in `A:201`, or its file."""
    name: str
    """The residue's name, or the title of its record in an SDF."""
    elements: Ints
    """Atomic numbers."""
    coordinates: Floats2
    bonds: Ints2
    """Of shape (bonds, 2), each once."""
    orders: Ints | None = None
    """Each bond's order, if the file states it, with 4 for an aromatic bond and 0 for an unstated bond to a metal."""
    molfile: bytes = field(default=b"", repr=False)
    """The record that it was read from, if that is a molfile. It also has the hydrogens and the charges."""
    residue: int = -1
    """Its index among the structure's residues. A docking pose has none."""


def ligands_of(structure: Structure, *, with_lone_residues: bool = False) -> tuple[Ligand, ...]:
    """A ligand's further copies in an assembly have ids that end in `#2`, `#3` and so on.

    A free amino acid or nucleotide in ATOM records is read as a chain of one residue. `with_lone_residues` adds those.
    """
    found, namesakes = [], dict[str, list[Ligand]]()
    residues = ligand_residues(structure).tolist()
    if with_lone_residues:
        chains = structure.chain_residues[: len(structure.polymers.chain_names)]
        residues += [int(chain[0]) for chain in chains if len(chain) == 1]
    for residue in residues if len(residues) <= MAX_LIGANDS else ():
        for ligand in _ligands_in(structure, residue):
            earlier = namesakes.setdefault(ligand.id, [])
            if not any(_coincide(ligand, other) for other in earlier[:60]):
                earlier.append(ligand)
                found.append(replace(ligand, id=f"{ligand.id}#{len(earlier)}") if len(earlier) > 1 else ligand)
    return tuple(found)


def _coincide(a: Ligand, b: Ligand) -> bool:
    return a.name == b.name and bool(np.linalg.norm(a.coordinates.mean(0) - b.coordinates.mean(0)) < _SAME_PLACE)


def _ligands_in(structure: Structure, residue: int) -> Iterator[Ligand]:
    """A residue is one ligand, unless it repeats the same atoms for several molecules."""
    atoms = np.arange(structure.starts[residue], structure.starts[residue + 1])
    if stated := structure.chains[structure.residues["chain"][residue]].ligand:
        yield replace(stated, coordinates=structure.coordinates[atoms], residue=residue)
        return
    atoms = atoms[~np.isnan(structure.coordinates[atoms, 0])]
    rows, xyz = structure.atoms[atoms], structure.coordinates[atoms]
    elements, names = np.array(list(map(atomic_number, rows["element"].tolist())), np.int64), rows["name"].tolist()
    chain, number, insertion, name = structure.identify(residue)
    label = f"{chain}:{number}{insertion}".removeprefix(":")
    if len(atoms) < 2:
        if len(atoms):
            yield Ligand(label, name, elements, xyz, _NO_BONDS, residue=residue)
    elif stated_bonds := structure.header.bonds(name, (chain, f"{number}{insertion}"), names):
        yield Ligand(label, name, elements, xyz, *stated_bonds, residue=residue)
    else:
        bonds = bonds_by_distance(elements, xyz)
        parts = fragments(len(atoms), bonds.tolist()) if len(set(names)) <= len(names) // 2 else []
        if len(parts) > 1 == len({tuple(names[atom] for atom in part) for part in parts}):
            for part in parts:
                bonds = bonds_by_distance(elements[part], xyz[part])
                yield Ligand(label, name, elements[part], xyz[part], bonds, residue=residue)
        else:
            yield Ligand(label, name, elements, xyz, bonds, residue=residue)


def with_metal_bonds(ligand: Ligand) -> Ligand:
    if not len(added := metal_bonds(ligand.elements, ligand.coordinates, ligand.bonds)):
        return ligand
    orders = None if ligand.orders is None else np.append(ligand.orders, np.zeros(len(added), np.int64))
    return replace(ligand, bonds=np.vstack([ligand.bonds, added]), orders=orders)


@functools.lru_cache(maxsize=256)
def atomic_number(symbol: bytes) -> int:
    """0 for an unknown element."""
    import gemmi

    return gemmi.Element(symbol.decode("ascii", "ignore")).atomic_number


def symbols_of(elements: Ints) -> list[str]:
    import gemmi

    return [gemmi.Element(number).name for number in elements.tolist()]


def named_ligands(ligands: Sequence[Ligand], text: str, target: str) -> tuple[int, ...]:
    """The indices of the ligands that text such as `ATP,A:301` names. A name stands for all copies."""
    chosen = set[int]()
    for word in [word.strip() for word in text.split(",") if word.strip()] or [text]:
        found = [at for at, ligand in enumerate(ligands) if word == ligand.id or word.upper() == ligand.name.upper()]
        if not found:
            listed = abridged([f"{ligand.name} ({ligand.id})" for ligand in ligands], _LISTED) or "none"
            raise InputError(f"{target} has no ligand {word[:40]!r}; it has {listed}")
        chosen.update(found)
    return tuple(sorted(chosen))


def overlap_notes(ligands: Sequence[Ligand]) -> tuple[str, ...]:
    """A caution if some ligands of one size lie on each other, as a docking program's alternative poses do."""
    centres = np.array([ligand.coordinates.mean(axis=0) for ligand in ligands])
    sizes = np.array([len(ligand.elements) for ligand in ligands])
    is_near = np.linalg.norm(centres[:, None] - centres, axis=2) < _OVERLAP
    if count := np.count_nonzero((is_near & (sizes[:, None] == sizes)).sum(axis=1) > 1):
        return (f"{count} of the model's ligands overlap, as alternative poses do, and the best of them counts",)
    return ()


def with_ligands(structure: AnyStructure, ligands: Iterable[Ligand]) -> AnyStructure:
    """The structure with these ligands in the place of those that it has.

    Each is one residue, which takes the id of the nearest polymer chain and the next free number.
    """
    bare = structure.take(np.delete(np.arange(len(structure.residues)), ligand_residues(structure)))
    polymers, last = bare.polymers, int(bare.residues["number"].max())
    chains, residues, atoms, xyz = list(bare.chains), [bare.residues], [bare.atoms], [bare.coordinates]
    for number, ligand in enumerate(ligands, last + 1):
        nearest = np.argmin(((polymers.ca - ligand.coordinates.mean(axis=0)) ** 2).sum(axis=1))
        symbols, counts = [symbol.upper() for symbol in symbols_of(ligand.elements)], Counter[str]()
        is_ion = len(symbols) == 1
        is_code = re.fullmatch("[A-Z0-9]{3}", ligand.name) and ligand.name.encode() not in NO_LIGANDS
        name = symbols[0] if is_ion else ligand.name if is_code else "LIG"
        residues.append(np.array([(name, len(chains), number, ION if is_ion else LIGAND, len(symbols), "")], RESIDUE))
        chains.append(Chain(chains[polymers.chain[nearest]].author_id, "ion" if is_ion else "ligand", "", ligand))
        rows = np.zeros(len(symbols), bare.atoms.dtype)
        rows["element"], rows["occupancy"], rows["b_factor"] = symbols, 1, np.nan
        for at, symbol in enumerate(symbols):
            counts[symbol] += 1
            rows["name"][at] = symbol if is_ion else f"{symbol}{counts[symbol]}"
        atoms.append(rows)
        xyz.append(ligand.coordinates)
    residue_table, atom_table = (np.concatenate(parts, dtype=parts[0].dtype) for parts in (residues, atoms))
    return replace(bare, chains=tuple(chains), residues=residue_table, atoms=atom_table, coordinates=np.vstack(xyz))
