"""The experimental structure that models are scored against."""

import os
import re
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..errors import InputError
from ..kernels.jit import Flags
from ..structure.reading import read_structures
from ..structure.structure import Structure, chain_label
from .memo import Memo
from .residues import are_copies

_RANGE = re.compile(r"(-?[0-9]{1,9})(?:-(-?[0-9]{1,9}))?")


class Target(Memo):
    """A structure cut to one assessment unit. It keeps what the measures derive from it, so reuse it across calls.

    `source` is a file, a structure, or the conformers of an ensemble. `chain` is an author's chain id, and `residues`
    lists ranges of author numbers, as in `"12-45,60-99"`.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Structure | Sequence[Structure],
        *,
        residues: str | None = None,
        chain: str | None = None,
    ) -> None:
        super().__init__()
        if isinstance(source, str | os.PathLike):
            source = read_structures(source)
        conformers: list[Structure] = [*source] if isinstance(source, list | tuple) else [cast(Structure, source)]
        if not conformers or not all(isinstance(conformer, Structure) for conformer in conformers):
            raise InputError("a target is a path or one or more Structures; foldgauge.arrays takes coordinates")
        if not all(isinstance(option, str | None) for option in (residues, chain)):
            raise InputError('residues and chain are text, such as "12-45,60-99" and "A"')
        first, *others = conformers
        self.first = first
        """The first conformer, with all its chains."""
        self.whole = first if chain is None else _chain(first, chain)
        """The chosen chains uncut. Models are paired with these, so that a cut cannot mislead an alignment."""
        self.kept = np.flatnonzero(_within(self.whole, residues))
        """The unit's residues, as indices into `whole`."""
        self.unit = self.whole if len(self.kept) == len(self.whole) else self.whole.take(self.kept)
        self.residues = residues
        self.other_conformers = tuple(others)

    def __len__(self) -> int:
        return len(self.unit)

    def __repr__(self) -> str:
        return f"<Target {self.unit.name!r}: {len(self)} residues, chains {self.unit.chain_names}>"

    def chains(self) -> list["Target"]:
        """One target for each different chain of the unit. Of several copies, the most complete stands for all."""
        return [self] if len(self.whole.chain_names) == 1 else self.derived(_split)


def _split(target: Target) -> list[Target]:
    chains = [chain for chain in target.whole.chains() if chain.chain_names[0] in target.unit.chain_names]
    distinct: list[Target] = []
    for chain in sorted(
        (Target([c, *target.other_conformers], residues=target.residues) for c in chains), key=len, reverse=True
    ):
        chain.first = target.first
        if not any(are_copies(other.whole, chain.whole) for other in distinct):
            distinct.append(chain)
    return distinct


def _chain(structure: Structure, wanted: str) -> Structure:
    names = [name.strip() for name in wanted.split(",")]
    if len(names) > 1:
        raise InputError(f"chains {wanted}: complexes are not scored, so name one chain")
    labels = [chain_label(name) for name in structure.chain_names]
    name = chain_label(names[0])
    if name not in labels:
        raise InputError(f"{structure.name} has no protein chain {name}; it has {', '.join(labels)}")
    return structure.take(structure.chain == labels.index(name))


def empty_ranges(structure: Structure, residues: str | None) -> list[str]:
    return [part for part, chosen in _ranges(structure, residues).items() if not chosen.any()] if residues else []


def _within(structure: Structure, residues: str | None) -> Flags:
    if residues is None:
        return np.ones(len(structure), bool)
    chosen: Flags = np.logical_or.reduce(list(_ranges(structure, residues).values()))
    if not chosen.any():
        span = f"{structure.number.min()} to {structure.number.max()}"
        raise InputError(f"{structure.name} has no residue in {residues}; its numbers run from {span}")
    return chosen


def _ranges(structure: Structure, residues: str) -> dict[str, Flags]:
    chosen = {}
    text = re.sub(r"(?<=[0-9])\s*[-\N{EN DASH}]\s*", "-", residues.strip())
    for part in re.split(r"[\s,;]+", text.strip(",;")):
        found = _RANGE.fullmatch(part)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError(f"residues {residues!r}: {part!r} is not a rising range; write them like 12-45,60-99")
        chosen[part] = (structure.number >= int(found[1])) & (structure.number <= int(found[2] or found[1]))
    return chosen
