"""The all-atom clash analysis: add hydrogens, optimise them, and find the pairs that overlap by 0.4 Å or more."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...errors import UndefinedError
from ...kernels.lanes import WIDTH
from ...kernels.molprobity.atoms import LIGAND_GAP, PLACES, RADIUS, find_bonds
from ...kernels.molprobity.clashes import OVERLAP, bonded_partners, clashing_pairs
from ...kernels.molprobity.hydrogens import lay_out
from ...kernels.molprobity.optimise import optimise
from ...kernels.molprobity.spheres import close_pairs, index_spheres
from ...kernels.residues import TERMINAL_OXYGENS
from ...kernels.types import Floats, Floats2, Ints, Ints2, Mask
from ...pairing.contacts import COLLAPSED
from ...structure.others import WATER
from ...structure.polymers import Polymers
from ...structure.structure import Structure, Table
from .atom_types import TYPE, ClashProtocol, atom_types
from .hydrogens import GROUPS, HYDROGENS, LENGTHS, NUCLEAR_LENGTHS, RECIPES
from .parts import PART_ATOMS, Parts, find_parts

MAX_CONFORMERS = 26
_BITS = np.arange(16)
_INTERLEAVED = (1 << 3 * _BITS + np.arange(3)[:, None]).ravel()  # the worth of each axis's bits on a Z-order curve
_TERMINAL_OXYGENS = [name.encode() for name in TERMINAL_OXYGENS]


@dataclass(frozen=True)
class Conformer:
    """One set of alternate positions with its hydrogens, in the layout of `kernels.molprobity`."""

    altloc: bytes
    xyz: Floats2
    start: Floats2
    """Before optimisation, if there are other conformers to compare it with."""
    types: Ints
    parents: Ints
    atoms: Table
    """The structure's table of atoms, with this conformer's occupancies."""
    pairs: Ints2
    """The clashing atoms, the lesser first."""


@dataclass(frozen=True)
class Clashes:
    model: Polymers
    protocol: ClashProtocol
    parts: Parts
    others: Ints
    """The structure's atoms that follow the parts in the layout."""
    conformers: list[Conformer]
    pairs: Ints2
    sources: Ints
    """The conformer in which each pair was found."""
    altlocs: NDArray[np.bytes_]
    """Of the two atoms of each pair."""
    atoms: int
    """With hydrogens and every alternate position, and without waters."""

    def overlaps(self) -> Floats:
        """Of each pair, in Å."""
        at = self.sources[:, None], self.pairs
        ends = np.array([conformer.xyz for conformer in self.conformers])[at]
        radii = atom_types(self.protocol).table[
            np.array([conformer.types for conformer in self.conformers])[at], RADIUS
        ]
        return np.asarray(radii.sum(axis=1) - np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))

    def describe(self, atom: int) -> tuple[str, int, str, str, str]:
        """An atom's chain, residue number, insertion code, residue name and name."""
        model, parts, (part, place) = self.model, self.parts, divmod(atom, PLACES)
        if part >= len(parts.kinds):
            other = self.others[atom - parts.atoms.size]
            residue, name = model.residues["name"][model.atom_residues[other]], model.atoms["name"][other]
            return *model.identify(model.atom_residues[other])[:3], residue.decode("latin-1"), name.decode("latin-1")
        kind = parts.kinds[part]
        name = [*PART_ATOMS.values()][kind][place] if place < WIDTH else HYDROGENS[kind][place - WIDTH].name
        return *model.identify(parts.residues[part]), name


def find_clashes(model: Structure, protocol: ClashProtocol, *, with_others: bool) -> Clashes:
    """Hydrogens in the file are ignored. `with_others` brings in waters and ligands, as heavy atoms."""
    model = model.polymers
    parts, (others, other_types) = find_parts(model), _others(model, with_others)
    atoms = np.concatenate([parts.atoms.ravel(), others])
    types = np.concatenate([atom_types(protocol).of_place.take(parts.kinds, axis=0).ravel(), other_types])
    sulfurs = (types == TYPE["S"]).nonzero()[0]
    types[sulfurs[model.atoms["element"][atoms[sulfurs]] == b"SE"]] = TYPE["SE"]
    waters = parts.atoms.size + (model.residues["component"][model.atom_residues[others]] == WATER).nonzero()[0]
    altlocs = [b""]
    if np.count_nonzero(model.atoms["altloc"].view(np.uint8)):
        altlocs = sorted({*model.atoms["altloc"].tolist(), *model.alternates["altloc"].tolist()} - {b""})
    if len(altlocs) > MAX_CONFORMERS:
        raise UndefinedError(f"over {MAX_CONFORMERS} alternate conformers")
    conformers = [
        _analyse(model.conformer(altloc) if altloc else model, altloc, parts, atoms, types.copy(), protocol)
        for altloc in altlocs
    ]
    return Clashes(model, protocol, parts, others, conformers, *_merge(atoms, waters, conformers))


def _others(model: Polymers, with_others: bool) -> tuple[Ints, Ints]:
    """The atoms that have no slot, each once and sorted so that neighbours share blocks, and their types."""
    polymer_end = model.starts[len(model)]
    atoms = (~model.is_standard[: None if with_others else polymer_end]).nonzero()[0]
    rows, types, seen = model.atoms.take(atoms), dict[int, int](), set()
    columns = atoms, rows["name"], rows["element"], rows["altloc"], model.coordinates.take(atoms, axis=0)
    for atom, name, element, altloc, xyz in zip(*(column.tolist() for column in columns), strict=True):
        if element not in (b"H", b"D", b"") and not math.isnan(xyz[0]) and (name, altloc, *xyz) not in seen:
            seen.add((name, altloc, *xyz))
            is_terminal = atom < polymer_end and name in _TERMINAL_OXYGENS
            types[atom] = TYPE.get("carboxylate O" if is_terminal else element.decode("latin-1"), TYPE["metal"])
    kept = np.array(list(types), np.int64)
    order = _spatial_order(model.coordinates[kept]) if len(kept) > WIDTH else slice(None)
    return kept[order], np.array(list(types.values()), np.int64)[order]


def _spatial_order(xyz: Floats2) -> Ints:
    """Along a Z-order curve through cells of 4 Å."""
    cells = ((xyz - xyz.min(axis=0)) / 4).astype(np.int64)
    return np.argsort((cells[:, :, None] >> _BITS & 1).reshape(len(xyz), -1) @ _INTERLEAVED, kind="stable")


def _analyse(
    model: Polymers, altloc: bytes, parts: Parts, atoms: Ints, types: Ints, protocol: ClashProtocol
) -> Conformer:
    """`atoms` has the structure's atom in each place, or -1. `types` is changed."""
    kinds, lengths = atom_types(protocol), NUCLEAR_LENGTHS if protocol == "nuclear" else LENGTHS
    chain, numbers = model.chain[parts.residues], model.number[parts.residues]
    xyz, parents = lay_out(model.coordinates, atoms, parts.kinds, chain, numbers, RECIPES, lengths)
    rows, boxes, _ = index_spheres(xyz, types, kinds.covalent_radii)
    close = _unless_collapsed(*close_pairs(rows, boxes, LIGAND_GAP, np.zeros(len(xyz), np.int64)))
    bonds, bonded = find_bonds(xyz, types, kinds.table, parents, parts.atoms.size, close)
    if not len(bonds):
        raise UndefinedError(COLLAPSED)
    start, flips = xyz.copy() if altloc else xyz, protocol == "casp"
    # Reduce kept the carbonyl radius that Probe shrank. The larger spheres serve both searches.
    reduce = atom_types("current" if flips else protocol)
    rows, boxes, _ = spheres = index_spheres(xyz, types, reduce.radii)
    optimise(xyz, types, reduce.table, bonds, *spheres, parts.kinds, GROUPS, RECIPES, lengths, flips)

    close = _unless_collapsed(*close_pairs(rows, boxes, -OVERLAP, bonded_partners(xyz, types, kinds.table, bonded)))
    keys = _unless_collapsed(*clashing_pairs(xyz, types, kinds.table, bonds, *spheres, close, kinds.dots))
    keys.sort()
    pairs = np.empty((len(keys), 2), np.int64)
    pairs[:, 0], pairs[:, 1] = keys >> 32, keys & 0xFFFFFFFF
    return Conformer(altloc, xyz, start, types, parents, model.atoms, pairs)


def _unless_collapsed(pairs: Ints, finished: bool) -> Ints:
    if not finished:
        raise UndefinedError(COLLAPSED)
    return pairs


def _merge(places: Ints, waters: Ints, conformers: list[Conformer]) -> tuple[Ints2, Ints, NDArray[np.bytes_], int]:
    """The distinct clashes and atoms of all conformers. `places` has the structure's atom in each place, or -1."""
    if not conformers[0].altloc:
        pairs, atoms = conformers[0].pairs, int(np.count_nonzero(_counted(conformers[0], waters)))
        return pairs, np.zeros(len(pairs), np.int64), np.zeros(pairs.shape, "S1"), atoms
    # Each atom is known by the first conformer that has it in the same place.
    origins = np.zeros((len(conformers), len(places)), np.int64)
    for index, conformer in enumerate(conformers[1:], 1):
        origins[index] = index
        for earlier in reversed(range(index)):
            x, y, z = (conformers[earlier].start == conformer.start).T
            np.putmask(origins[index], x & y & z, earlier)
    shared = (origins == 0).all(axis=0)
    found, atoms = [], 0
    for index, (conformer, origin) in enumerate(zip(conformers, origins, strict=True)):
        pairs, (occupancy, altloc) = conformer.pairs, _occupancies(places, conformer)
        partial = (occupancy[pairs].sum(axis=1) <= 1.0001) & (altloc[pairs] == b"").any(axis=1)
        belongs = ((altloc[pairs] == b"") | (altloc[pairs] == conformer.altloc)).all(axis=1)
        pairs = pairs[belongs & (occupancy[pairs].min(axis=1) >= 0.0199) & ~partial]
        atoms += int(np.count_nonzero(_counted(conformer, waters) & (occupancy > 0.0101) & (origin == index)))
        found.append((pairs, origin[pairs], np.full(len(pairs), index), np.where(shared[pairs], b"", conformer.altloc)))
    pairs, known_as, sources, altlocs = map(np.concatenate, zip(*found, strict=True))
    first = np.unique(np.hstack([pairs, known_as]), return_index=True, axis=0)[1] if len(found) > 1 else slice(None)
    return pairs[first], sources[first], altlocs[first], atoms


def _counted(conformer: Conformer, waters: Ints) -> Mask:
    """Whether each place has an atom that is no water."""
    counted: Mask = ~np.isnan(conformer.xyz[:, 0])
    counted[waters] = False
    return counted


def _occupancies(atoms: Ints, conformer: Conformer) -> tuple[Floats, NDArray[np.bytes_]]:
    """Each atom's occupancy, and altloc. A hydrogen has its parent's."""
    rows = np.where(conformer.parents >= 0, atoms[conformer.parents], atoms)
    return conformer.atoms["occupancy"][rows].astype(np.float64), conformer.atoms["altloc"][rows]
