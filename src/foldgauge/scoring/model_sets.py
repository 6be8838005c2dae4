"""Many models held in little memory, to be compared with each other."""

import hashlib
import itertools
import math
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..chemistry.components import UNKNOWN
from ..errors import InputError, UndefinedError
from ..io.folders import files_in
from ..io.sources import Source, find_sources
from ..kernels.types import Floats, Floats2, Floats3, Ints, Mask, Mask2
from ..measures.measure import Measure
from ..options import Options, Selection
from ..pairing.comparison import Comparison, pair
from ..pairing.confident import confident_residues
from ..pairing.pieces import has_jump
from ..pairing.plddt import plddt
from ..pairing.target import Target
from ..pairing.unlike import pair_chains
from ..structure.header import Header
from ..structure.polymers import Polymers
from ..structure.selection import residue_mask
from ..structure.structure import Structure
from ..text import worded
from .models import Batch, Model, as_iterable, cause_of


@dataclass(frozen=True)
class Failure:
    name: str
    cause: str


@dataclass(frozen=True)
class Member:
    """One model of a set, with its chains in standard order."""

    name: str
    template: Polymers
    """The chains, residues and atoms, which it shares with the other models that have them."""
    stored: Mask
    coordinates: Floats2
    """Those of the template's atoms that `stored` marks."""
    plddt: Floats
    """For each residue, or NaN."""
    is_confident: Mask
    is_selected: Mask
    ca: Floats2
    """With NaN for a residue that is not selected, or not confident."""
    digest: bytes
    """Orders the models by their content, so that no result depends on their names or their order."""

    @property
    def size(self) -> int:
        """The number of residues that count."""
        return int(np.count_nonzero(~np.isnan(self.ca[:, 0])))

    def structure(self) -> Polymers:
        """The model, whose CA and C3' atoms carry `plddt` as their B-factor and `is_confident` as their occupancy."""
        coordinates, atoms = np.full(self.template.coordinates.shape, np.nan), self.template.atoms.copy()
        coordinates[self.stored], trace = self.coordinates, self.template.ca_atoms
        atoms["b_factor"][trace], atoms["occupancy"][trace] = self.plddt, self.is_confident
        return replace(self.template, name=self.name, atoms=atoms, coordinates=coordinates)


@dataclass(frozen=True)
class Stack:
    """Models whose CA or C3' atoms fit into one array, with NaN for the residues that a model lacks."""

    members: Ints
    ca: Floats3
    is_nucleic: Mask


@dataclass(frozen=True)
class ModelSet:
    """The models that could be read, and how any two of them are compared."""

    members: Sequence[Member]
    selection: Selection
    options: Options
    min_plddt: float | None

    def target(self, index: int) -> Target:
        return Target(self.members[index].structure(), **vars(self.selection))

    def compare(self, target: Target, model: Polymers) -> Comparison:
        """Pair the whole models as `score` does, and then leave out the residues that are not confident."""
        whole = pair(target, model, self.options)
        if self.min_plddt is None:
            return whole
        paired = np.where(is_confident(whole.model)[whole.residue_map], whole.residue_map, -1)
        residue_map = paired[is_confident(whole.target.unit)]
        if not (residue_map >= 0).any():
            raise UndefinedError("no residue is confident in both models")
        return Comparison(whole.target.derived(_confident_part), whole.model, residue_map, self.options)

    def score(self, measure: Measure, target: Target, model: Polymers) -> tuple[float, str]:
        """A pair's value, or NaN and the cause. One pair's fault costs no other."""
        try:
            return measure.score(self.compare(target, model)).value, ""
        except Exception as error:
            return math.nan, str(error) if isinstance(error, UndefinedError) else cause_of(model.name, error)

    def stacks(self) -> tuple[list[Stack], Ints, Mask2]:
        """Stack the models that pair residue by residue whatever their coordinates, which spares pairing them.

        Also returns each model's layout, and for any two layouts whether their models pair so.
        """
        groups = dict[tuple[Hashable, tuple[int, ...]], list[int]]()
        known = dict[tuple[Polymers, bytes], list[int]]()
        for index, member in enumerate(self.members):
            if (key := (member.template, member.is_selected.tobytes())) not in known:
                known[key] = groups.setdefault(_layout(member, self.options), [])
            known[key].append(index)
        keys = sorted(groups, key=lambda key: (-len(key[1]), key[1]))
        residues, frames = [frozenset(codes) for _, codes in keys], dict[int, list[int]]()
        layouts, is_direct = np.zeros(len(self.members), np.int64), np.zeros((len(keys),) * 2, bool)
        for at, (family, _) in enumerate(keys):
            layouts[groups[keys[at]]] = at
            if family is not None:
                frame = next(
                    (first for first in frames if keys[first][0] == family and residues[at] <= residues[first]), at
                )
                frames.setdefault(frame, []).append(at)
                holders = [other for other in frames[frame] if residues[at] <= residues[other]]
                is_direct[at, holders] = is_direct[holders, at] = True
        stacks = []
        for frame, parts in frames.items():
            order = sorted((i for at in parts for i in groups[keys[at]]), key=lambda i: self.members[i].digest)
            columns = {at: np.isin(keys[frame][1], keys[at][1]) for at in parts}
            ca, is_nucleic = np.full((len(order), len(keys[frame][1]), 3), np.nan), np.zeros(len(order), bool)
            for row, index in enumerate(order):
                member = self.members[index]
                ca[row, columns[layouts[index]]] = member.ca
                is_nucleotide = member.template.kind[~np.isnan(member.ca[:, 0])] > UNKNOWN
                is_nucleic[row] = 2 * is_nucleotide.sum() > len(is_nucleotide)
            stacks.append(Stack(np.array(order), ca, is_nucleic))
        return stacks, layouts, is_direct


def is_confident(structure: Polymers) -> Mask:
    """`Member.is_confident` of its structure, however that has been rearranged in pairing."""
    return np.asarray(structure.atoms["occupancy"][structure.ca_atoms] > 0)


def _confident_part(target: Target) -> Target:
    return target.on_residues(is_confident(target.unit))


def _layout(member: Member, options: Options) -> tuple[Hashable, tuple[int, ...]]:
    """A family, and a code for each residue. In a family, two models pair by these codes if one has all the other's.

    There is no family where geometry has to choose among copies of a chain.
    """
    model = member.template
    numbers = (model.chain << 32) + model.number
    codes = tuple((((numbers << 8) + model.insertion.view(np.uint8) << 8) + model.kind).tolist())
    exact = codes, member.is_selected.tobytes()
    if len(model.chain_names) > 1:
        twos = itertools.permutations(model.split(), 2)
        has_copies = any(pair_chains(a, b, np.ones(len(a), bool), options.pair) for a, b in twos)
        return None if has_copies else exact, codes
    if options.pair == "order":
        return (model.types, member.is_selected.tobytes()), tuple(range(len(model)))
    is_plain = (np.diff(model.number) > 0).all() and UNKNOWN not in model.symbols and not has_jump(model)
    return "by number" if is_plain and options.pair == "auto" else exact, codes


def read_members(
    models: Model | Iterable[Model | Source],
    selection: Selection,
    min_plddt: float | None,
    threads: int | None,
    *,
    side_chains: bool,
    limit: int,
) -> Iterator[Member | Failure]:
    """Read the models in order. More than `limit` are refused, if possible before any is read."""
    given = as_iterable(models)
    too_many = InputError(f"there are more than the limit of {limit:,} models for this measure; give a sample of them")
    if isinstance(given, Collection) and _are_more_than(limit, given):
        raise too_many

    def read(name: str, structure: Structure) -> Member | Failure:
        return _member(name, structure.polymers, selection, min_plddt, side_chains)

    failed: Callable[[str, str], Member | Failure] = Failure
    templates = dict[Hashable, Member]()
    for count, member in enumerate(Batch(read, failed, given, threads).map(lambda outcome: outcome)):
        if count == limit:
            raise too_many
        if isinstance(member, Member):
            model = member.template
            chains = tuple(chain[:2] for chain in model.chains)
            columns = [model.residues[name] for name in model.residues.dtype.names or ()] + [model.atoms["name"]]
            first = templates.setdefault((chains, *(column.tobytes() for column in columns)), member)
            member = replace(member, template=first.template, stored=first.stored)
        yield member


def _are_more_than(limit: int, models: Collection[Model | Source]) -> bool:
    """As far as names tell. A folder's files are counted first, since finding its predictions reads some of them."""
    folders = [os.fspath(path) for path in models if isinstance(path, str | os.PathLike) and Path(path).is_dir()]
    room = limit - len(models) + len(folders)
    listings = map(files_in, folders), (find_sources(folder, tally={}) for folder in folders)
    return room < 0 or all(any(itertools.islice(itertools.chain(*listing), room, None)) for listing in listings)


def _member(name: str, model: Polymers, selection: Selection, min_plddt: float | None, side_chains: bool) -> Member:
    model = model.in_standard_order()
    chains = Target(model, **vars(selection)).whole.chain_names
    is_selected = np.isin(model.chain_names, chains)[model.chain] & residue_mask(model, selection.residues, False)
    try:
        confidence = plddt(model)
    except UndefinedError as error:
        if min_plddt is not None:
            raise InputError(f"{name}: {worded('--min-plddt')} needs pLDDT, but {error}") from None
        confidence = np.full(len(model), np.nan)
    confident = np.ones(len(model), bool) if min_plddt is None else confident_residues(model, confidence, min_plddt)
    if (counts := is_selected & confident).sum() < 3:
        wanted = "" if min_plddt is None else f" with a pLDDT of {min_plddt:g} or more"
        raise InputError(f"{name}: it has fewer than three residues{wanted}")
    is_nucleotide = np.isin(model.atom_residues, np.flatnonzero(model.kind > UNKNOWN))
    stored = model.is_backbone | is_nucleotide | ~model.is_standard | side_chains
    template = replace(model.with_coordinates(model.coordinates), header=Header())
    ca, digest = np.where(counts[:, None], model.ca, np.nan), hashlib.sha256(model.coordinates.tobytes()).digest()
    return Member(name, template, stored, model.coordinates[stored], confidence, confident, is_selected, ca, digest)
