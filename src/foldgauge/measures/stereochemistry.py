"""The checks that remove implausible atoms from a model before lDDT, as CASP runs them for proteins."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..chemistry.components import ATOMS, BACKBONE_SIZES, NAMES, O3_PRIME, POLYMER_KINDS, UNKNOWN, C, data_rows
from ..kernels.contacts import gather_rows
from ..kernels.residues import LINKED_C3
from ..kernels.stereochemistry import TYPES_PER_KIND, bad_geometry, clashing, survivors, typed_atoms
from ..kernels.types import Floats2, Floats3, Ints, Ints3, Mask
from ..pairing.contacts import contacts
from ..structure.chains import LINKED_CA
from ..structure.structure import Structure

TOLERANCE = 12  # standard deviations from the mean of a bond length or angle
SHORTEST_LINK = 0.8125  # Å; OpenStructure takes a closer C and N for a clash
CLASH_ELEMENTS = "CNOSP"
_LONGEST_CLASH = 2.11  # Å; just above the limits of either set of checks
_TAIL_SLOTS = np.where(np.arange(POLYMER_KINDS) > UNKNOWN, O3_PRIME, C)


class Restraints(NamedTuple):
    """The allowed bonds and angles of each kind of residue or link. See `kernels.stereochemistry` for the layout."""

    tests: Ints3
    ranges: Floats3
    elements: Ints
    bonded: Ints


def restraints(rows: list[list[str]], atom_names: Mapping[str, Sequence[str]]) -> Restraints:
    """Arrange rows of (kind, atoms, mean, SD). `atom_names` has the kinds in order, each with its slots' names."""
    kinds, longest = list(atom_names), max(sum(row[0] == name for row in rows) for name in atom_names)
    tests, ranges = np.full((len(kinds), longest, 3), -1), np.zeros((len(kinds), longest, 2))
    bonded, filled = np.zeros((len(kinds), TYPES_PER_KIND), np.int64), [0] * len(kinds)
    for name, atoms, mean, sd in rows:
        kind, slots = kinds.index(name), [atom_names[name].index(atom) for atom in atoms.split("-")]
        low, high = float(mean) - TOLERANCE * float(sd), float(mean) + TOLERANCE * float(sd)
        if len(slots) == 2:
            bonded[kind, slots] |= [1 << slot for slot in slots[::-1]]
            slots, limits = [*slots, slots[0]], (low**2, high**2)
        else:
            limits = (math.cos(math.radians(high)) if high < 180 else -2.0, math.cos(math.radians(low)))
        tests[kind, filled[kind]], ranges[kind, filled[kind]] = slots, limits
        filled[kind] += 1
    elements = np.zeros_like(bonded)
    for kind, names in enumerate(atom_names.values()):
        elements[kind, : len(names)] = [CLASH_ELEMENTS.index(name[0]) for name in names]
    # Where a residue's bonds are not known, none of its atoms can be said to clash with another.
    bonded[np.equal(filled, 0)] = -1
    return Restraints(tests, ranges * np.abs(ranges), elements.ravel(), bonded.ravel())


def _links_in_chains(structure: Structure) -> Ints:
    chain, links = structure.chain, np.full(len(structure), -1)
    tails = structure.starts[: len(structure)] + _TAIL_SLOTS[structure.kind]
    np.copyto(links[1:], tails[:-1], where=chain[1:] == chain[:-1])
    return links


def link_atoms(structure: Structure) -> Ints:
    """For each residue, the C or O3' of the one before it in its chain, or -1.

    The pieces of a chain that pairing has split keep its name and bonds.
    """
    kinds, names, links = structure.kind, structure.chain_names, structure.derived_of_layout(_links_in_chains)
    if len(set(names)) < len(names):
        links = links.copy()
        for i, j in itertools.permutations(range(len(names)), 2):
            last, first = structure.chain_residues[i][-1], structure.chain_residues[j][0]
            longest = LINKED_C3 if kinds[last] > UNKNOWN else LINKED_CA
            if names[i] == names[j] and math.dist(structure.ca[last], structure.ca[first]) <= longest:
                links[first] = structure.starts[last] + _TAIL_SLOTS[kinds[last]]
    return links


def clashes(structure: Structure, atoms: Ints, types: Ints, links: Ints, tables: Restraints, limits: Floats2) -> Mask:
    """Whether each of the structure's atoms is in a clash among `atoms`."""
    xyz, residues = structure.coordinates, structure.atom_residues
    close = contacts(gather_rows(xyz, atoms), _LONGEST_CLASH)
    return clashing(xyz, atoms, *close, residues, types, links, tables.elements, tables.bonded, limits, SHORTEST_LINK)


def _engh_huber() -> Restraints:
    rows = data_rows("engh_huber.tsv")
    rows += [["UNK", *row[1:]] for row in rows if row[0] == "ALA"]
    return restraints(rows, dict(zip(NAMES, ATOMS, strict=True)))


def _clash_limits() -> Floats2:
    limits = np.zeros((len(CLASH_ELEMENTS), len(CLASH_ELEMENTS)))
    for pair, limit in data_rows("clash_limits.tsv"):
        a, b = map(CLASH_ELEMENTS.index, pair.split("-"))
        limits[a, b] = limits[b, a] = float(limit)
    return limits


_TABLES, _LIMITS = _engh_huber(), _clash_limits()


def plausible_atoms(model: Structure, residues: Ints) -> Ints:
    """The atoms of these amino acids that pass the classic checks. A residue of -1 is passed over.

    A fault at a side-chain atom removes the side chain, and one at a backbone atom the residue. Clashes are sought
    among the atoms whose bonds and angles have passed.
    """
    xyz, residues = model.coordinates, residues[residues >= 0]
    slots, kinds = model.slots.take(residues, axis=0), model.kind[residues]
    atoms, types, is_backbone = typed_atoms(xyz, slots, kinds, BACKBONE_SIZES)
    faults = bad_geometry(xyz, slots, kinds, _TABLES.tests, _TABLES.ranges, False)
    atoms = survivors(atoms, faults, model.atom_residues, is_backbone)
    faults = clashes(model, atoms, types, link_atoms(model), _TABLES, _LIMITS)
    return survivors(atoms, faults, model.atom_residues, is_backbone)
