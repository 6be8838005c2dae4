"""Find the chains, and the order of their residues, where a file does not list them plainly."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from ..chemistry.components import UNKNOWN
from ..kernels.residues import (
    BEGINS,
    C_SITE,
    CA_SITE,
    CERTAIN_START,
    DOUBTFUL,
    FIRST,
    KIND,
    LINKED_C3,
    N_SITE,
    NO_START,
    PEPTIDE_BOND,
    PHOSPHATE_BOND,
)
from ..kernels.types import Ints, Ints2
from .structure import Table

SAME_CA, LINKED_CA = 2.5, 4.3  # Å between the CA atoms of neighbouring residues


@dataclass(slots=True)
class _Run:
    """A stretch of records with one chain, number and residue name.

    `n`, `xyz` and `c` are the positions of its N, CA and C atoms, or of a nucleotide's P, C3' and O3'.
    """

    index: int
    kind: int
    has_ca: bool
    label: bytes
    key: tuple[int, bytes]
    hetero: bool
    """In HETATM records or of a modified name, and so perhaps a ligand."""
    begins: int
    altloc: bytes
    occupancy: float
    xyz: list[float]
    n: list[float]
    c: list[float]

    @property
    def molecule(self) -> tuple[bytes, bool]:
        """A protein and a nucleic acid are two chains, even under one label."""
        return self.label, self.kind > UNKNOWN

    def rivals(self, other: "_Run") -> bool:
        """Whether both are a whole residue, and not parts or alternate conformers of one."""
        return self.has_ca and other.has_ca and self.altloc == other.altloc

    def links(self, other: "_Run") -> bool:
        if not (self.has_ca and other.has_ca):
            return False
        if self.kind <= UNKNOWN:
            return SAME_CA < math.dist(self.xyz, other.xyz) <= LINKED_CA
        # Nucleotides that are merely stacked lie as close as neighbours do, so only a bare trace goes by distance.
        bonds = math.dist(self.c, other.n), math.dist(other.c, self.n)
        if self.hetero or other.hetero or not all(map(math.isnan, bonds)):
            return any(bond < PHOSPHATE_BOND for bond in bonds)
        return SAME_CA < math.dist(self.xyz, other.xyz) <= LINKED_C3

    def precedes(self, other: "_Run") -> bool:
        """Whether both are linked, and not the other way round. Without N and C atoms, their numbers tell."""
        backward_bond = math.dist(self.n, other.c)
        is_backwards = self.key[0] > other.key[0] if math.isnan(backward_bond) else backward_bond < PEPTIDE_BOND
        return self.links(other) and not is_backwards


_Residue = tuple[_Run, list[_Run]]
"""The run that names a residue, and all its runs."""


@dataclass
class _Chain:
    label: bytes
    residues: list[list[_Run]] = field(default_factory=list)
    by_key: dict[tuple[int, bytes], list[_Run]] = field(default_factory=dict)

    def is_ended_by(self, last: _Run, stretch: list[_Run]) -> bool:
        """Whether the file marks a stretch as another molecule. Nothing parts two linked residues."""
        run = stretch[0]
        if run.begins == NO_START or run.links(last):
            return False
        if run.hetero and not _leads_polymer(stretch):
            return False
        if run.begins == CERTAIN_START:
            return True
        # A piece that is written out of order, or a further conformer, may follow the chain's last residue.
        before, after = (self.by_key.get((number, b""), [])[:8] for number in (run.key[0] - 1, stretch[-1].key[0] + 1))
        is_linked = any(map(run.links, before)) or any(map(stretch[-1].links, after))
        return run.has_ca and run.key not in self.by_key and not is_linked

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
        """A run with a used number is a further residue if it has another name, or continues the chain elsewhere."""
        parts = self.by_key.get(run.key, [])
        rival = next((part for part in parts[:8] if run.rivals(part)), None)
        elsewhere = rival and math.dist(run.xyz, rival.xyz) > SAME_CA and self.is_continued_by(run)
        if not parts or elsewhere or (rival and rival.kind != run.kind):
            parts = self.by_key[run.key] = []
            self.residues.append(parts)
        parts.append(run)


def untangle(sites: Table, runs: Ints2) -> tuple[list[bytes], Ints, Ints, Ints]:
    """Chain labels, each residue's chain and leading run, and each run's residue (with a last entry of -1)."""
    first, ca = sites.take(runs[:, FIRST]), sites.take(runs[:, CA_SITE])
    columns = [runs[:, KIND], runs[:, CA_SITE] >= 0, first["chain"]]
    columns += [first[["number", "insertion"]], runs[:, DOUBTFUL] > 0, runs[:, BEGINS]]
    columns += [ca["altloc"], ca["occupancy"], ca["xyz"]]
    columns += [np.where(runs[:, [site]] >= 0, sites["xyz"][runs[:, site]], np.nan) for site in (N_SITE, C_SITE)]
    chains: list[_Chain] = []
    current: dict[tuple[bytes, bool], _Chain] = {}
    stretches = _stretches(list(map(_Run, itertools.count(), *(column.tolist() for column in columns))))
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        label = stretch[0].molecule
        if (
            label not in current
            or (before and current[label].is_ended_by(before[-1], stretch))
            or current[label].is_repeated_by(stretch)
        ):
            current[label] = _Chain(stretch[0].label)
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
    """Runs, split where the chain label changes, the numbering steps back, or a molecule may begin."""
    stretches = [runs[:1]]
    for last, run in itertools.pairwise(runs):
        may_begin = run.begins != NO_START and not run.links(last)
        if run.molecule != last.molecule or run.key[0] < last.key[0] or may_begin:
            stretches.append([])
        stretches[-1].append(run)
    return stretches


def _leads_polymer(stretch: list[_Run]) -> bool:
    """Whether a stretch begins with modified residues that are linked to a standard one, unlike a free amino acid."""
    for last, run in itertools.pairwise(stretch):
        if not run.links(last) or not run.hetero:
            return run.links(last)
    return False


def _polymer(chain: _Chain) -> list[_Residue]:
    """The chain's residues in order, without free amino acids and nucleotides."""
    residues = [
        (max(whole, key=lambda run: run.occupancy if run.altloc else math.inf), parts)
        for parts in chain.residues
        if (whole := [run for run in parts if run.has_ca])
    ]
    residues = _in_linked_order(residues, has_distinct_numbers=len(chain.by_key) == len(chain.residues))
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


def _in_linked_order(residues: list[_Residue], *, has_distinct_numbers: bool) -> list[_Residue]:
    """The residues as listed, by number, or last to first: whichever order links the most."""
    orders, links = [residues], _count_links(residues)
    if links == len(residues) - 1:
        return residues
    numbers = [leader.key[0] for leader, _ in residues]
    if has_distinct_numbers and numbers != sorted(numbers):
        orders.append(sorted(residues, key=lambda residue: residue[0].key[0]))
    if 2 * links < len(residues) and _count_links(residues[::-1]) > 2 * links:
        orders.append(residues[::-1])
    if len(set(numbers)) < len(numbers):
        orders = list(map(_with_linked_insertions, orders))
    return max(orders, key=_count_links) if len(orders) > 1 else orders[0]


def _with_linked_insertions(residues: list[_Residue]) -> list[_Residue]:
    """Residues that share a number go in the order that links them. IMGT counts 111, 111A, 112B, 112A, 112."""
    ordered: list[_Residue] = []
    for _, members in itertools.groupby(residues, lambda residue: residue[0].key[0]):
        group = list(members)
        if len(group) > 1:
            rising, stop = sorted(group, key=lambda residue: residue[0].key), len(ordered) + len(group)
            orders = [group, rising, rising[::-1]]
            links = [_count_links([*ordered[-1:], *order, *residues[stop : stop + 1]]) for order in orders]
            group = orders[links.index(max(links))]
        ordered += group
    return ordered


def _count_links(residues: list[_Residue]) -> int:
    return sum(a.precedes(b) for (a, _), (b, _) in itertools.pairwise(residues))


def _is_between(number: int, beside: list[_Run]) -> bool:
    return len(beside) == 2 and beside[0].key[0] < number < beside[1].key[0] and not beside[1].hetero
