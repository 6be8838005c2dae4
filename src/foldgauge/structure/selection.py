"""Find the chains and residues that text such as `R,P` or `A:12-45,60-99` names, and write such text."""

import itertools
import re
from typing import TypeVar

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import InputError
from ..kernels.types import Ints, Mask
from .polymers import Polymers
from .structure import Structure, chain_label

AnyStructure = TypeVar("AnyStructure", bound=Structure)
_RANGE = re.compile(r"(?:([^:]+):)?(?:(-?[0-9]{1,9})([A-Za-z]?)(?:-(-?[0-9]{1,9})([A-Za-z]?))?)?")


def chain_index(structure: Polymers, name: str) -> int:
    labels = [chain_label(name) for name in structure.chain_names]
    if chain_label(name) not in labels:
        raise InputError(f"{structure.name} has no chain {chain_label(name)}; it has {', '.join(labels)}")
    return labels.index(chain_label(name))


def listed_chains(text: str) -> list[str]:
    return [name for group in chain_groups(text) for name in group] or [""]


def chain_groups(text: str) -> list[list[str]]:
    """The chains that text such as `H+L,A` lists, with those together that a plus sign joins."""
    return [re.split(r"(?<=.)\+(?=.)", group) for group in re.findall(r"[^\s,;]+", re.sub(r"\s*\+\s*", "+", text))]


def with_chains(structure: AnyStructure, wanted: str) -> AnyStructure:
    """The listed polymer chains, with the other molecules that have their ids."""
    if wanted.strip().lower() == "all":
        return structure
    listed = {chain_index(structure.polymers, name) for name in listed_chains(wanted)}
    ids = {structure.chains[index].author_id for index in listed}
    others = [at for at, chain in enumerate(structure.chains) if chain.type not in POLYMERS and chain.name in ids]
    return structure.take(np.concatenate([structure.chain_residues[at] for at in sorted({*listed, *others})]))


def chain_prefix(structure: Polymers, residue: int) -> str:
    """Such as `A:`, or nothing if the structure is one chain."""
    return f"{chain_label(structure.chain_names[structure.chain[residue]])}:" if len(structure.chain_names) > 1 else ""


def residue_range(structure: Polymers, first: int, last: int) -> str:
    """Such as `A:12-45`, for the indices of two residues of one chain."""
    start, end = ("{1}{2}".format(*structure.identify(residue)) for residue in (first, last))
    return chain_prefix(structure, first) + (start if start == end else f"{start}-{end}")


def residue_ranges(structure: Polymers, residues: Ints) -> list[str]:
    """A `residue_range` for each run of these indices within a chain."""
    steps = residues + structure.chain[residues]
    ends, listed = ((steps[1:] - steps[:-1] != 1).nonzero()[0] + 1).tolist(), residues.tolist()
    bounds = itertools.pairwise([0, *ends, len(listed)] if listed else [])
    return [residue_range(structure, listed[start], listed[end - 1]) for start, end in bounds]


def empty_ranges(structure: Polymers, residues: str | None) -> list[str]:
    return [part for part, chosen in _ranges(structure, residues).items() if not chosen.any()] if residues else []


def residue_mask(structure: Polymers, residues: str | None, with_copies: bool) -> Mask:
    if residues is None:
        return np.ones(len(structure), bool)
    chosen: Mask = np.logical_or.reduce(list(_ranges(structure, residues, with_copies).values()))
    if not chosen.any():
        span = f"{structure.number.min()} to {structure.number.max()}"
        chains = f", in chains {', '.join(map(chain_label, sorted(structure.chain_names)))}" if ":" in residues else ""
        raise InputError(f"{structure.name} has no residue in {residues}; its numbers run from {span}{chains}")
    return chosen


def _ranges(structure: Polymers, residues: str, with_copies: bool = False) -> dict[str, Mask]:
    """A chain id holds for the ranges after it, and alone it means the whole chain. Without one, all chains are cut."""
    chosen, prefix, in_chain = {}, "", np.ones(len(structure), bool)
    text = re.sub(r"(?<=[0-9A-Za-z])\s*[-\N{EN DASH}]\s*", "-", re.sub(r"\s*:\s*(?=-?[0-9])", ":", residues.strip()))
    if re.search("[0-9],0[0-9]{2}", text):
        raise InputError(f"residues {residues!r}: write numbers without a comma for thousands")
    for part in re.split(r"[\s,;]+", text.strip(",;")):
        found = _RANGE.fullmatch(part)
        if not part or not found or int(found[2] or 0) > int(found[4] or found[2] or 0):
            raise InputError(
                f"residues {residues!r}: {part!r} is not a rising range; write them like 12-45,60-99 or A:12-45,B:3-80"
            )
        name, first, first_code, last, last_code = found.groups()
        if name:
            prefix = f"{name}:"
            labels = map(chain_label, structure.chain_names)
            named = [own == name or (with_copies and own.startswith(f"{name}#")) for own in labels]
            in_chain = np.array(named)[structure.chain]
        numbered = np.ones(len(structure), bool)
        if first:
            end = (int(last), last_code) if last else (int(first), first_code)
            numbered = _within_end(structure, int(first), first_code, 1) & _within_end(structure, *end, -1)
        chosen[part if name else prefix + part] = in_chain & numbered
    return chosen


def _within_end(structure: Polymers, number: int, code: str, way: int) -> Mask:
    """The residues from one end of a range on (`way` 1), or up to it (-1). Without a code, all of that number count.

    Residues of one number are taken in their chain's order, since in IMGT's numbering 112B comes before 112A.
    """
    inside = way * (structure.number - number) >= 0
    for residues in structure.chain_residues[: len(structure.chain_names)] if code else ():
        namesakes = residues[structure.number[residues] == number]
        codes = np.strings.upper(structure.insertion[namesakes]).view(np.uint8).astype(np.int64)
        places = way * (codes - ord(code.upper()))
        inside[namesakes] = (way * (namesakes - namesakes[places == 0][0]) if (places == 0).any() else places) >= 0
    return inside
