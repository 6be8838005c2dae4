"""What a page says of its targets, and of the notes on its models. The macros are in `notes.html`."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..ensembles.ensemble import checked_ensemble, is_flexible
from ..errors import InputError
from ..measures.lddt import REMOVED_PERCENT
from ..pairing.target import Target
from ..scoring.models import as_text
from ..structure.selection import residue_range
from ..structure.structure import chain_label
from ..text import abridged
from .tables import Table, table
from .terms import TERMS

_MOST_KINDS, _NAMED, _RANGES = 40, 5, 20
_MOST_ATOMS = 50  # percent
_SLOT = "\0"
# These parts of a note differ from model to model: lists of residues or chains, and numbers.
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_VARYING = rf"(?<=^mutations: ).*|(?<=^unpaired: ).*|(?<=^mapping ).*|(?<=^left out: ).*|(?<![\w.]){_NUMBER}(?!\w)"


@dataclass(frozen=True)
class Outline:
    """An outline is what a page says of a target, and is kept in its place."""

    file: str
    chains: dict[str, tuple[list[str], int]]
    """For each chain that may be scored, its ranges of residues and their number."""
    members: int
    is_untrimmed: bool

    def on_chains(self, chains: Iterable[str]) -> "Outline":
        scored = set(chains)
        return replace(self, chains={name: part for name, part in self.chains.items() if name in scored})

    @property
    def length(self) -> int:
        return sum(count for _, count in self.chains.values())

    @property
    def residues(self) -> str:
        chains = f"{'chains' if len(self.chains) > 1 else 'chain'} {abridged(list(self.chains), _RANGES)}"
        return f"{chains}, residues {abridged([run for runs, _ in self.chains.values() for run in runs], _RANGES)}"

    def __str__(self) -> str:
        text = f"The target is {self.file}: {self.residues} ({self.length:,} in all)."
        if self.is_untrimmed:
            return f"{text} It is an untrimmed ensemble of {self.members} members, whose floppy residues lower scores."
        return f"{text} It is an ensemble of {self.members} members." if self.members > 1 else text


def outline(target: Target, name: str | None = None) -> Outline:
    """Describe a target, by default under its own name. `str` of the result is a sentence or two."""
    unit, path, is_untrimmed = target.unit, Path(as_text(name or target.path)), False
    with contextlib.suppress(InputError):  # Members that differ too much can still be scored against one by one.
        is_untrimmed = target.is_ensemble and is_flexible(checked_ensemble(target))
    chains = {}
    for chain in target.chain_order():
        residues = unit.chain_residues[chain]
        runs = np.split(residues, np.flatnonzero(np.diff(unit.number[residues]) > 1) + 1)
        ranges = [residue_range(unit, run[0], run[-1]) for run in runs]
        chains[chain_label(unit.chain_names[chain])] = ranges, len(residues)
    file = "/".join(path.parts[-2:]) if path.stem == "ensemble" else path.name
    return Outline(file, chains, len(target.conformers), is_untrimmed)


def as_scored(outlines: Mapping[str, Outline], scores: pl.DataFrame) -> dict[str, Outline]:
    """Cut each unit's outline to the chains on which most of its models were scored."""
    chains = scores.drop_nulls("chains").group_by("unit", maintain_order=True).agg(pl.col("chains").mode().min())
    return {unit: outlines[unit].on_chains(names.split(",")) for unit, names in chains.rows() if unit in outlines}


def target_table(outlines: Mapping[str, Outline], scores: pl.DataFrame) -> Table:
    rows = []
    for unit, found in as_scored(outlines, scores).items():
        ensemble = (found.members, not found.is_untrimmed) if found.members > 1 else (None, None)
        rows.append((unit, found.file, found.residues, found.length, *ensemble))
    schema = {"unit": str, "target": str, "ranges": str, "target_length": int, "members": int, "trimmed": bool}
    return table(pl.DataFrame(rows, schema, orient="row"))


@dataclass(frozen=True)
class Notes:
    """The notes on many models, with a row for each kind, and `warnings` of those that cost much of a score."""

    kinds: Table
    warnings: list[str]


def summarise_notes(scores: pl.DataFrame, by: str = "group") -> Notes:
    """Summarise the column `note` of the rows whose `status` is ok. `by` is the column that says whose a model is."""
    rows = scores.filter(status="ok").select(whose=by, note=pl.col("note").cast(pl.String))
    rows = rows.with_columns(total=pl.len().over("whose")).with_row_index()
    parts = rows.filter(pl.col("note") != "").with_columns(pl.col("note").str.split("; ")).explode("note")
    texts = parts["note"].unique()
    kinds = pl.DataFrame([texts, pl.Series("kind", [re.sub(_VARYING, _SLOT, text) for text in texts], pl.String)])
    parts = parts.join(kinds, "note", maintain_order="left").unique(["index", "kind"], maintain_order=True)
    found = [
        (_merged(kind, part["note"].unique().to_list()), len(part), _whose(part))
        for (kind,), part in parts.group_by("kind", maintain_order=True)
    ]
    found.sort(key=lambda row: -row[1])
    schema = {"note": str, "noted_models": int, "whose": str}
    shown = table(pl.DataFrame(found[:_MOST_KINDS], schema, orient="row"), {"note": TERMS["kind_of_note"]})
    removed = pl.col("note").str.extract(REMOVED_PERCENT).cast(pl.Int64)
    warnings = []
    if len(gutted := rows.filter(removed >= _MOST_ATOMS)):
        warnings.append(
            f"lDDT's checks remove half or more of the atoms, for clashes or bad geometry, in models of "
            f"{_whose(gutted)}. Their lDDT is then low even if the fold is right; lddt_unchecked has no checks."
        )
    return Notes(replace(shown, count=len(found)), warnings)


def _merged(kind: str, notes: list[str]) -> str:
    """Fill each slot of the kind with what its notes have there, with the range of their numbers, or with dots."""
    for texts in map(set, zip(*(re.findall(_VARYING, note) for note in notes), strict=False)):
        if len(texts) == 1:
            filling = texts.pop()
        elif all(re.fullmatch(_NUMBER, text) for text in texts):
            filling = f"{min(texts, key=float)} to {max(texts, key=float)}"
        else:
            filling = "…"
        kind = kind.replace(_SLOT, filling, 1)
    return kind


def _whose(rows: pl.DataFrame) -> str:
    """Name those who have the rows, from the one with the largest share of its models."""
    counts = rows.group_by("whose").agg(pl.first("total"), count=pl.len())
    counts = counts.sort(pl.col("count") / pl.col("total"), "count", "whose", descending=[True, True, False])
    return abridged(
        [f"{name} ({count} of {total})" if total > 1 else name for name, total, count in counts.rows()], _NAMED
    )
