"""The experimental structure that models are scored against."""

import copy
import os
import re
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..errors import InputError
from ..kernels.jit import Flags
from ..structure.reading import read_structures
from ..structure.sources import Source
from ..structure.structure import Structure, chain_label
from .memo import Memo
from .residues import are_copies

_RANGE = re.compile(r"(?:([^:]+):)?(?:(-?[0-9]{1,9})(?:-(-?[0-9]{1,9}))?)?")


class Target(Memo):
    """A structure cut to one assessment unit. It keeps what the measures derive from it, so reuse it across calls.

    `source` is a file, a structure, or the conformers of an ensemble. `chain` lists author chain ids, as in `"R,P"`,
    and `residues` ranges of author numbers, as in `"12-45,60-99"` or `"R:30-130,P:7-36"`. `assembly` is the id of a
    biological assembly in the file's header.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Structure | Sequence[Structure],
        *,
        residues: str | None = None,
        chain: str | None = None,
        assembly: str | None = None,
    ) -> None:
        super().__init__()
        path = source if isinstance(source, str | os.PathLike) else None
        if isinstance(source, str | os.PathLike):
            source = read_structures(source)
        conformers: list[Structure] = [*source] if isinstance(source, list | tuple) else [cast(Structure, source)]
        if not conformers or not all(isinstance(conformer, Structure) for conformer in conformers):
            raise InputError("a target is a path or one or more Structures; foldgauge.arrays takes coordinates")
        if not all(isinstance(option, str | None) for option in (residues, chain)):
            raise InputError('residues and chain are text, such as "12-45,60-99" and "A"')
        first, *others = conformers
        whole = first if chain is None else _chains(first, chain)
        if assembly is not None:
            whole, *others = _assembled([whole, *others], path, str(assembly))
            first = whole
        self.first = first
        """The first conformer, with all its chains."""
        self.residues = residues
        self.other_conformers = tuple(others)
        self.is_complex = False
        """Whether a model is scored on all the unit's chains, and not on the one that it matches best."""
        self.is_decided = False
        """Whether `is_complex` stands even if the next models would choose otherwise."""
        self._is_assembly = assembly is not None
        self._cut(whole)
        if len(self.unit.chain_names) > 1 and (chain is not None or ":" in (residues or "")):
            self._join()

    def _cut(self, whole: Structure) -> None:
        self.whole = whole
        """The chosen chains uncut. Models are paired with these, so that a cut cannot mislead an alignment."""
        self.kept = np.flatnonzero(_within(self.whole, self.residues, self._is_assembly))
        """The unit's residues, as indices into `whole`."""
        self.unit = self.whole if len(self.kept) == len(self.whole) else self.whole.take(self.kept)

    def _join(self) -> None:
        # The searches of GDT and TM-score start from runs of residues, so the chains' order would show in scores.
        self.is_complex = True
        self._cut(self.whole.in_standard_order())

    def as_complex(self) -> "Target":
        """The target on which a model is scored with all the unit's chains."""
        return self if self.is_complex or len(self.unit.chain_names) == 1 else self.derived(_joined)

    def chain_order(self) -> list[int]:
        """The unit's chains as the file lists them."""
        names = self.unit.chain_names
        return [names.index(name) for name in self.first.chain_names if name in names]

    def __len__(self) -> int:
        return len(self.unit)

    def __repr__(self) -> str:
        return f"<Target {self.unit.name!r}: {len(self)} residues, chains {self.unit.chain_names}>"

    def chains(self) -> list["Target"]:
        """One target for each different chain of the unit. Of several copies, the most complete stands for all."""
        return [self] if len(self.whole.chain_names) == 1 else self.derived(_split)


def _joined(target: Target) -> Target:
    joined = copy.copy(target)
    joined._join()
    return joined


def _assembled(conformers: list[Structure], path: str | os.PathLike[str] | None, name: str) -> list[Structure]:
    from ..structure.assembly import build_assembly, read_operators  # spares other calls the import of gemmi

    if path is None:
        raise InputError("an assembly is built from a file's header, so give the target as a path")
    operators = read_operators(Source(os.fspath(path)), name)
    return [build_assembly(conformer, operators) for conformer in conformers]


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


def chain_index(structure: Structure, name: str) -> int:
    labels = [chain_label(name) for name in structure.chain_names]
    if chain_label(name) not in labels:
        raise InputError(f"{structure.name} has no protein chain {chain_label(name)}; it has {', '.join(labels)}")
    return labels.index(chain_label(name))


def listed_chains(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text) or [""]


def _chains(structure: Structure, wanted: str) -> Structure:
    return structure.take(np.isin(structure.chain, [chain_index(structure, own) for own in listed_chains(wanted)]))


def empty_ranges(structure: Structure, residues: str | None) -> list[str]:
    return [part for part, chosen in _ranges(structure, residues).items() if not chosen.any()] if residues else []


def _within(structure: Structure, residues: str | None, with_copies: bool) -> Flags:
    if residues is None:
        return np.ones(len(structure), bool)
    chosen: Flags = np.logical_or.reduce(list(_ranges(structure, residues, with_copies).values()))
    if not chosen.any():
        span = f"{structure.number.min()} to {structure.number.max()}"
        chains = f", in chains {', '.join(map(chain_label, structure.chain_names))}" if ":" in residues else ""
        raise InputError(f"{structure.name} has no residue in {residues}; its numbers run from {span}{chains}")
    return chosen


def _ranges(structure: Structure, residues: str, with_copies: bool = False) -> dict[str, Flags]:
    """A chain id holds for the ranges after it, and alone it means the whole chain. Without one, all chains are cut."""
    chosen, prefix, in_chain = {}, "", np.ones(len(structure), bool)
    text = re.sub(r"(?<=[0-9])\s*[-\N{EN DASH}]\s*", "-", re.sub(r"\s*:\s*(?=-?[0-9])", ":", residues.strip()))
    if re.search("[0-9],0[0-9]{2}", text):
        raise InputError(f"residues {residues!r}: write numbers without a comma for thousands")
    for part in re.split(r"[\s,;]+", text.strip(",;")):
        found = _RANGE.fullmatch(part)
        if not part or not found or int(found[2] or 0) > int(found[3] or found[2] or 0):
            raise InputError(
                f"residues {residues!r}: {part!r} is not a rising range; write them like 12-45,60-99 or A:12-45,B:3-80"
            )
        name, first, last = found.groups()
        if name:
            prefix = f"{name}:"
            labels = map(chain_label, structure.chain_names)
            named = [own == name or (with_copies and own.startswith(f"{name}#")) for own in labels]
            in_chain = np.array(named)[structure.chain]
        numbered = (structure.number >= int(first)) & (structure.number <= int(last or first)) if first else True
        chosen[part if name else prefix + part] = in_chain & numbered
    return chosen
