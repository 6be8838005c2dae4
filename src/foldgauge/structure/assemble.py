"""Decide which atom records make up which residue of which chain."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.jit import Ints, Ints2
from ..kernels.records import CERTAIN_BOUNDARY, PACKED_SITE
from ..kernels.residues import CA_SITE, CHAIN, DOUBTFUL, FIRST, KIND, TERMINAL, find_runs, place_atoms
from .residues import PACKED_ATOMS, PACKED_KINDS, PACKED_NAMES, UNKNOWN
from .structure import Structure

MAX_ATOMS = 1_000_000  # records in one model
SAME_CA, LINKED_CA = 2.5, 4.3  # Å between the CA atoms of neighbouring residues
_NO_PROTEIN = "no amino-acid residue with a CA atom"


def assemble(name: str, sites: NDArray[np.void]) -> Structure:
    """The protein among one model's atom records."""
    if len(sites) > MAX_ATOMS:
        raise InputError(f"{name}: {len(sites):,} atoms, and the limit is {MAX_ATOMS:,} in one model")
    packed = sites.view(PACKED_SITE)
    residue_of_site, runs, plain = find_runs(packed, PACKED_NAMES, PACKED_KINDS, UNKNOWN)
    if not len(runs):
        raise InputError(f"{name}: {_NO_PROTEIN}")
    chain = runs[:, CHAIN].copy()
    labels = sites["chain"][runs[chain.searchsorted(np.arange(chain[-1] + 1)), FIRST]].tolist()
    if not plain or len(set(labels)) < len(labels):
        labels, chain, leaders, residue_of_run = _untangle(sites, runs)
        runs, residue_of_site = runs[leaders], residue_of_run[residue_of_site]
        if not labels:
            raise InputError(f"{name}: {_NO_PROTEIN}")
    kind, first = runs[:, KIND].copy(), runs[:, FIRST]
    record, xyz = place_atoms(packed, residue_of_site, kind, PACKED_ATOMS)
    number, insertion = sites["number"][first].astype(np.int64), sites["insertion"][first]
    return Structure(name, distinct_names(labels), chain, number, insertion, kind, xyz, record, sites, residue_of_site)


@dataclass(slots=True)
class _Run:
    index: int
    kind: int
    has_ca: bool
    terminal: bool
    label: bytes
    key: tuple[int, bytes]
    hetero: bool
    """In HETATM records or of a modified name, and so perhaps a ligand."""
    boundary: int
    altloc: bytes
    occupancy: float
    xyz: list[float]

    def rivals(self, other: "_Run") -> bool:
        """Whether both are a whole residue, and not parts or alternate conformers of one."""
        return self.has_ca and other.has_ca and self.altloc == other.altloc

    def links(self, other: "_Run") -> bool:
        return self.has_ca and other.has_ca and SAME_CA < math.dist(self.xyz, other.xyz) <= LINKED_CA


@dataclass
class _Chain:
    label: bytes
    residues: list[list[_Run]] = field(default_factory=list)
    by_key: dict[tuple[int, bytes], list[_Run]] = field(default_factory=dict)

    def is_repeated_by(self, stretch: list[_Run]) -> bool:
        """Whether a stretch uses this chain's numbers again as another molecule would, not as a slip would."""
        if self.is_continued_by(stretch[0]):
            return False
        rivals = [(a, b) for a in stretch if not a.hetero for b in self.by_key.get(a.key, ())[:8] if a.rivals(b)]
        shorter = min(len(stretch), len(self.residues))
        return len(rivals) > 1 and (2 * len(rivals) >= shorter or any(a.kind != b.kind for a, b in rivals))

    def is_continued_by(self, run: _Run) -> bool:
        return any(map(run.links, self.residues[-1][:8]))

    def add(self, run: _Run) -> None:
        """A run with a used number is a residue of its own if it has another name, or continues the chain elsewhere."""
        parts = self.by_key.get(run.key, [])
        rival = next((part for part in parts[:8] if run.rivals(part)), None)
        elsewhere = rival and math.dist(run.xyz, rival.xyz) > SAME_CA and self.is_continued_by(run)
        if not parts or elsewhere or (rival and rival.kind != run.kind):
            parts = self.by_key[run.key] = []
            self.residues.append(parts)
        parts.append(run)


def _untangle(sites: NDArray[np.void], runs: Ints2) -> tuple[list[bytes], Ints, Ints, Ints]:
    """Chain labels, each residue's chain and leading run, and each run's residue (with a last entry of -1)."""
    first, ca = sites[runs[:, FIRST]], sites[runs[:, CA_SITE]]
    columns = [runs[:, KIND], runs[:, CA_SITE] >= 0, runs[:, TERMINAL] > 0, first["chain"]]
    columns += [first[["number", "insertion"]], runs[:, DOUBTFUL] > 0, first["boundary"]]
    columns += [ca["altloc"], ca["occupancy"], ca["xyz"]]
    chains: list[_Chain] = []
    current: dict[bytes, _Chain] = {}
    stretches = _stretches(list(map(_Run, itertools.count(), *(column.tolist() for column in columns))))
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        label = stretch[0].label
        if (
            label not in current
            or (before and _ends_chain(before[-1], stretch[0]))
            or current[label].is_repeated_by(stretch)
        ):
            current[label] = _Chain(label)
            chains.append(current[label])
        for run in stretch:
            current[label].add(run)

    labels: list[bytes] = []
    leaders: list[int] = []
    chain_of, residue_of_run = [], [-1] * (len(runs) + 1)
    for chain in chains:
        polymer = _polymer(chain)
        for leader, parts in polymer:
            for run in parts:
                if run.kind == leader.kind or not run.altloc:
                    residue_of_run[run.index] = len(leaders)
            chain_of.append(len(labels))
            leaders.append(leader.index)
        labels += [chain.label] if polymer else []
    return labels, np.array(chain_of, np.int64), np.array(leaders, np.int64), np.array(residue_of_run)


def _stretches(runs: list[_Run]) -> list[list[_Run]]:
    """Runs, split where the chain label changes or the numbering steps back."""
    stretches = [runs[:1]]
    for last, run in itertools.pairwise(runs):
        if run.label != last.label or run.key[0] < last.key[0] or _ends_chain(last, run):
            stretches.append([])
        stretches[-1].append(run)
    return stretches


def _ends_chain(last: _Run, run: _Run) -> bool:
    """A hint of a boundary needs a terminal oxygen before it. Nothing parts two linked residues."""
    return run.boundary + last.terminal >= CERTAIN_BOUNDARY and not run.hetero and not run.links(last)


def _polymer(chain: _Chain) -> list[tuple[_Run, list[_Run]]]:
    """The chain's residues in order, each as the run that names it and all its runs, without free amino acids."""
    residues = [
        (max(whole, key=lambda run: run.occupancy if run.altloc else math.inf), parts)
        for parts in chain.residues
        if (whole := [run for run in parts if run.has_ca])
    ]
    numbered = sorted(residues, key=lambda residue: residue[0].key[0])
    if len(chain.by_key) == len(chain.residues) and _count_links(numbered) > _count_links(residues):
        residues = numbered  # pieces written out of order
    if not any(leader.hetero for leader, _ in residues):
        return residues
    standard = {leader.key[0]: at for at, (leader, _) in enumerate(residues) if not leader.hetero}
    places: dict[int, float] = {}
    for at, (leader, _) in enumerate(residues):
        number = leader.key[0]
        beside = [other for other, _ in residues[max(at - 1, 0) : at + 2] if other is not leader]
        left, right = standard.get(number - 1), standard.get(number + 1)
        if not leader.hetero:
            places[at] = at
        elif left is not None and number not in standard and (right is not None or leader.links(residues[left][0])):
            places[at] = left + 0.5  # some programs write all HETATM records last
        elif right is not None and number not in standard and (right > at or leader.links(residues[right][0])):
            places[at] = right - 0.25
        elif any(map(leader.links, beside)) or (number not in standard and _is_between(number, beside)):
            places[at] = at
    return [residues[at] for at in sorted(places, key=places.__getitem__)]


def _count_links(residues: list[tuple[_Run, list[_Run]]]) -> int:
    return sum(a.links(b) for (a, _), (b, _) in itertools.pairwise(residues))


def _is_between(number: int, beside: list[_Run]) -> bool:
    return len(beside) == 2 and beside[0].key[0] < number < beside[1].key[0] and not beside[1].hetero


def distinct_names(labels: list[bytes]) -> tuple[str, ...]:
    """Chain names; a label's second chain is `A#2`."""
    seen: Counter[bytes] = Counter()
    names = []
    for label in labels:
        seen[label] += 1
        names.append(label.decode("latin-1") + (f"#{seen[label]}" if seen[label] > 1 else ""))
    return tuple(names)
