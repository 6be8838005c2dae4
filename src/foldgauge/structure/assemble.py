"""Decide which atom records make up which residue of which chain."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..chemistry.components import (
    KINDS,
    PACKED_ATOMS,
    PACKED_KINDS,
    PACKED_NAMES,
    POLYMER_KINDS,
    POLYMERS,
    STANDARD_SIZES,
    UNKNOWN,
    UNKNOWN_RNA,
    MoleculeType,
)
from ..errors import InputError
from ..kernels.records import ATOM, PACKED_SITE
from ..kernels.residues import (
    CHAIN,
    FIRST,
    KIND,
    MODIFIED,
    are_same_atoms,
    choose_atoms,
    find_runs,
    find_slots,
    place_atoms,
)
from ..kernels.types import Ints, Ints2
from .chains import untangle
from .header import Header
from .nucleotides import nucleotide_kinds
from .others import elements_of, find_others
from .recent import Recent
from .structure import ALTERNATE, NO_ALTERNATES, RESIDUE, Chain, Structure, Table, index_ranges

MAX_ATOMS = 1_000_000  # records in one model
COPY_MARK = "\t"  # In atom records, it parts a chain id from the number of its copy in an assembly.
_NO_POLYMER = "no amino-acid residue with a CA atom, and no nucleotide with a C3' atom"


class _Plan(NamedTuple):
    """A structure without its coordinates, occupancies and B-factors, and the records that have those."""

    chains: tuple[Chain, ...]
    residues: Table
    atoms: Table
    records: Ints
    """Each atom's, or -1."""
    unchosen: Ints
    """The records of the alternate positions."""
    unchosen_atoms: Ints

    def structure(self, name: str, sites: Table, header: Header) -> Structure:
        atoms, coordinates = place_atoms(sites.view(PACKED_SITE), self.atoms, self.records)
        alternates = NO_ALTERNATES
        if len(self.unchosen):
            alternates = np.zeros(len(self.unchosen), ALTERNATE)
            alternates["atom"] = self.unchosen_atoms
            for column in ALTERNATE.names[1:]:  # type: ignore[index]
                alternates[column] = sites[column][self.unchosen]
        return Structure(name, self.chains, self.residues, atoms.view(ATOM), coordinates, alternates, header)


# Under the number of records and the first atoms' names: such records, how they were grouped, and their plan.
_plans = Recent[tuple[int, bytes], tuple[Table, tuple[object, ...], _Plan]]()


def assemble(name: str, sites: Table, header: Header) -> Structure:
    """The structure that one model's atom records describe."""
    if len(sites) > MAX_ATOMS:
        raise InputError(f"{name}: {len(sites):,} atoms, and the limit is {MAX_ATOMS:,} in one model")
    packed = sites.view(PACKED_SITE)
    residue_of_site, runs, plain, unplaced = find_runs(
        packed, PACKED_NAMES, PACKED_KINDS, UNKNOWN, UNKNOWN_RNA, header.states_chains
    )
    if len(unplaced):
        return assemble(name, _without(sites, unplaced), header)
    if not len(runs):
        raise InputError(f"{name}: {_NO_POLYMER}")
    _apply_stated_parents(sites, runs, header)
    chain = runs[:, CHAIN]
    labels = sites["chain"][runs[chain.searchsorted(np.arange(chain[-1] + 1)), FIRST]].tolist()
    if not plain or len(set(labels)) < len(labels):
        labels, chain, leaders, residue_of_run = untangle(sites, runs)
        runs, residue_of_site = runs[leaders], residue_of_run[residue_of_site]
        if not labels:
            raise InputError(f"{name}: {_NO_POLYMER}")
    # Coordinates have now decided all that they can, so models that list the same atoms can share the rest of the work.
    grouping = labels, chain.tobytes(), runs.tobytes(), residue_of_site.tobytes()
    known = _plans.get(key := (len(sites), sites["name"][:64].tobytes()))
    if known and known[1] == grouping and are_same_atoms(packed, known[0]):
        return known[2].structure(name, sites, header)
    plan = _plan(sites, labels, chain, runs, residue_of_site)
    copy = sites.view(np.uint8).copy().view(PACKED_SITE)  # Records with padding would be copied field by field.
    _plans.put(key, (copy, grouping, plan), len(sites))
    return plan.structure(name, sites, header)


def _plan(sites: Table, labels: list[bytes], chain: Ints, runs: Ints2, residue_of_site: Ints) -> _Plan:
    """This may use only the columns of `sites` that `are_same_atoms` compares."""
    components, first = runs[:, KIND].copy(), runs[:, FIRST]
    types: list[MoleculeType] = ["protein"] * len(labels)
    if components.max() > UNKNOWN:
        components = nucleotide_kinds(sites, residue_of_site, components, chain, sites["residue"][first])
        order = np.argsort(components > UNKNOWN, kind="stable")
        components, first, chain = components[order], first[order], chain[order]
        residue_of_site = np.append(np.argsort(order), -1)[residue_of_site]
        labels = [labels[at] for at in dict.fromkeys(chain.tolist())]
        chain = np.concatenate([[0], (chain[1:] != chain[:-1]).cumsum()])
        types = _chain_types(components, chain)
    molecules = sites["molecule"][first[chain.searchsorted(np.arange(len(labels)))]].tolist()
    chains = [
        Chain(label.decode("latin-1"), kind, molecule.decode("latin-1"))
        for label, kind, molecule in zip(labels, types, molecules, strict=True)
    ]
    return _with_others(sites, chains, residue_of_site, (chain, components, first))


def assemble_ligands(name: str, sites: Table, header: Header) -> Structure:
    """As `assemble`, for a file that need have no polymer. Unless it has one, a lone amino acid is a ligand too."""
    try:
        if len((structure := assemble(name, sites, header)).polymers) > len(structure.polymers.chain_names):
            return structure
    except InputError:
        if len(sites) > MAX_ATOMS:
            raise
    none = np.zeros(0, np.int64)
    return _with_others(sites, [], np.full(len(sites), -1), (none, none, none)).structure(name, sites, header)


def _with_others(sites: Table, chains: list[Chain], residue_of_site: Ints, polymer: tuple[Ints, ...]) -> _Plan:
    """`polymer` has each polymer residue's chain, component and first record. Other records have the residue -1."""
    chain, components, first = polymer
    if residue_of_site.min() < 0:
        added: list[tuple[int, int, int]] = []
        records, added_residues = list[int](), list[int]()
        for other, members in find_others(sites, np.flatnonzero(residue_of_site < 0)):
            for component, atoms in members:
                records += atoms
                added_residues += [len(first) + len(added)] * len(atoms)
                added.append((len(chains), component, atoms[0]))
            chains.append(other)
        residue_of_site[records] = added_residues
        chain, components, first = np.concatenate([polymer, np.array(added, np.int64).reshape(-1, 3).T], axis=1).copy()
    residues, leading = np.zeros(len(first), RESIDUE), sites.take(first)
    residues["chain"], residues["component"], residues["name"] = chain, components, leading["residue"]
    residues["number"], residues["insertion"] = leading["number"], leading["insertion"]
    return _Plan(with_distinct_names(chains), residues, *_atoms(sites, residue_of_site, residues))


def _chain_types(kinds: Ints, chains: Ints) -> list[MoleculeType]:
    """A strand that has both kinds of sugar is of the commoner kind."""
    nucleic, dna = (np.bincount(chains, kinds > last).tolist() for last in (UNKNOWN, UNKNOWN_RNA))
    return [
        "dna" if 2 * deoxy > count else "rna" if count else "protein" for count, deoxy in zip(nucleic, dna, strict=True)
    ]


def _without(sites: Table, records: Ints) -> Table:
    """The other records. A boundary that a dropped record marks passes to the next one."""
    kept = np.delete(np.arange(len(sites)), records)
    remaining = sites.take(kept)
    if len(kept):
        remaining["boundary"] = np.bitwise_or.reduceat(sites["boundary"][: kept[-1] + 1], np.append(0, kept[:-1] + 1))
    return remaining


def _apply_stated_parents(sites: Table, runs: Ints2, header: Header) -> None:
    """Give the residues whose names are unknown the kind of the parent that the header states."""
    for run in (runs[:, KIND] == UNKNOWN).nonzero()[0].tolist():
        if (name := sites["residue"][runs[run, FIRST]].decode("latin-1")) not in KINDS:
            runs[run, KIND] = KINDS.get(header.parents.get(name, ""), UNKNOWN) % MODIFIED


def _atoms(sites: Table, residue_of_site: Ints, residues: Table) -> tuple[Table, Ints, Ints, Ints]:
    """The last four fields of a `_Plan`. The residues get their sizes."""
    packed, components = sites.view(PACKED_SITE), residues["component"].astype(np.int64)
    polymer = int(np.count_nonzero(components < POLYMER_KINDS))
    slots, sizes = find_slots(packed, residue_of_site, components, polymer, STANDARD_SIZES, PACKED_ATOMS)
    residues["size"], starts = sizes, np.concatenate([[0], sizes.cumsum()])
    tables = components, STANDARD_SIZES, PACKED_ATOMS
    named, records, unchosen = choose_atoms(packed, residue_of_site, slots, starts, *tables)
    atoms, standard_ends = named.view(ATOM), starts[:-1] + STANDARD_SIZES[components]
    if len(extended := np.flatnonzero(standard_ends < starts[1:])):
        further = index_ranges(standard_ends[extended], starts[extended + 1])
        names = residues["name"][starts.searchsorted(further, "right") - 1]
        atoms["element"][further] = elements_of(atoms["name"][further], names, atoms["element"][further])
    unchosen_atoms = starts[residue_of_site[unchosen]] + slots[unchosen]
    order = unchosen_atoms.argsort(kind="stable")
    return named, records, unchosen[order], unchosen_atoms[order]


def with_distinct_names(chains: Iterable[Chain]) -> tuple[Chain, ...]:
    """The second polymer chain with the id A is named `A#2`. Ligands and waters keep the id that they share with it."""
    seen: dict[str, int] = {}
    named = []
    for chain in chains:
        name = chain.name.partition(COPY_MARK)[0]
        if chain.type in POLYMERS:
            seen[name] = seen.get(name, 0) + 1
            name = f"{name}#{seen[name]}" if seen[name] > 1 else name
        named.append(chain if name == chain.name else chain._replace(name=name))
    return tuple(named)
