"""The options that choose a target's residues, and those that change how a model is paired and scored.

Both are passed whole and hashed whole, and the commands take their flags and help from these classes.
"""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args, get_origin

from .errors import InputError

Search = Literal["casp", "thorough"]
Protocol = Literal["current", "casp"]
Pair = Literal["auto", "number", "order", "sequence"]


@dataclass(frozen=True)
class Selection:
    """The part of a structure that models are scored against. `foldgauge.score` describes the fields."""

    chain: str | None = None
    """The target's chains that count, by author id: A, R,P, all, or H+L,A to make H and L one side of an interface.
    Default: those that the model has."""
    residues: str | None = None
    """Cut the target to these residues, as in 12-45,60-99 or A:12-45,B:3-80 or 111A-112A."""
    assembly: str | None = None
    """Build the target's biological assembly with this id, usually 1."""
    ligand: str | None = None
    """The target's ligands that count, by name or id, as in ATP,A:301. Default: those that the model has."""
    target_ligands: str | None = None
    """Take the target's ligands from these SDF, MOL or PDB files, with commas, and not from its own file."""

    def __post_init__(self) -> None:
        if not all(isinstance(text, str | None) for text in (self.residues, self.chain)):
            raise InputError('residues and chain are text, such as "12-45,60-99" and "A"')
        if self.assembly is not None:
            object.__setattr__(self, "assembly", str(self.assembly))
        for name in ("ligand", "target_ligands"):
            object.__setattr__(self, name, _checked_list(name, getattr(self, name)))


@dataclass(frozen=True)
class Options:
    """How a model is paired with the target and scored. `foldgauge.score` describes the fields."""

    search: Search = "casp"
    """How hard GDT searches: `casp` agrees with the published values, `thorough` finds a little more."""
    protocol: Protocol = "current"
    """MolProbity as it runs today, or as it ran for CASP's tables of proteins and of nucleic acids."""
    mapping: str | None = None
    """The model's chain for some or all of the target's, as in R:A,P:B. Others are found."""
    pair: Pair = "auto"
    """How residues are paired: `auto` by number or sequence, and only for one protein; the others for any sequence."""
    superpose_on: str | None = None
    """Add pose_rmsd, the CA RMSD after a fit on these residues of the target's file, written like --residues."""
    model_ligands: str | None = None
    """Take a model's ligands from these SDF, MOL or PDB files, with commas. For several models give a pattern, such as
    `{model}_ligand*.sdf` or `{folder}/ligand.sdf`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, choices = getattr(self, field.name), get_args(field.type)
            if get_origin(field.type) is Literal and value not in choices:
                raise InputError(f"{field.name} must be {' or '.join(choices)}, not {value!r}")
        if self.mapping is not None:
            object.__setattr__(self, "mapping", _checked_mapping(self.mapping))
        object.__setattr__(self, "model_ligands", _checked_list("model_ligands", self.model_ligands))

    @property
    def chain_pairs(self) -> dict[str, str]:
        """The model's chain for each of the target's chains that `mapping` names."""
        return dict(pair.split(":") for pair in self.mapping.split(",")) if self.mapping else {}


class SelectionKeywords(TypedDict, total=False):
    """The fields of `Selection`, as the library's functions take them."""

    chain: str | None
    residues: str | None
    assembly: str | None
    ligand: str | None
    target_ligands: str | None


class ScoringKeywords(SelectionKeywords, total=False):
    """The fields of `Selection` and of `Options`, as the library's functions take them."""

    search: Search
    protocol: Protocol
    mapping: str | None
    pair: Pair
    superpose_on: str | None
    model_ligands: str | None


def split_keywords(keywords: Mapping[str, Any]) -> tuple[Selection, Options]:
    """Make both kinds of settings from a function's keywords. An unknown keyword raises `TypeError`."""
    selected = {name: value for name, value in keywords.items() if name in SelectionKeywords.__annotations__}
    return Selection(**selected), Options(**{name: value for name, value in keywords.items() if name not in selected})


def _checked_list(name: str, value: object) -> str | None:
    """Text with commas, from that or from a path or a list."""
    if value is None:
        return None
    items: Any = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise InputError(f"{name} is text with commas, or a list")
    if not (text := ",".join(map(os.fspath, items))).strip(", "):
        raise InputError(f"{name} is empty")
    return text


def _checked_mapping(text: object) -> str:
    pairs = re.split(r"[\s,;]+", re.sub(r"\s*:\s*", ":", text).strip(" ,;")) if isinstance(text, str) else [""]
    if not all(re.fullmatch("[^:]+:[^:]+", pair) for pair in pairs):
        raise InputError(f"mapping {text!r}: write each target chain with its model chain, as in R:A,P:B")
    if len({pair.split(":")[0] for pair in pairs}) < len(pairs):
        raise InputError(f"mapping {text!r} uses a chain of the target twice")
    return ",".join(pairs)
