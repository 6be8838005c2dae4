"""The rules of a ranking: its options, with the formula parsed and the lists read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ..errors import InputError
from ..measures.catalogue import INTERFACE
from ..measures.ligands import LIGAND
from ..measures.measure import Measure
from .columns import ALIASES, quantities
from .formula import Formula, parse_formula
from .lists import read_groups, read_units
from .options import RankingSettings
from .presets import DEFAULT_PRESET, fit_to_scores


@dataclass(frozen=True)
class Rules:
    settings: RankingSettings
    formula: Formula
    """The formula carries the floor that is in force."""
    units: pl.DataFrame | None
    groups: pl.DataFrame | None
    quantities: Mapping[str, Measure] = field(repr=False)
    averaged: Sequence[str] = ("gdt_ts", "lddt", "tm_score", *(measure.name for measure in (*INTERFACE, *LIGAND)))
    """These measures get raw means beside the formula's."""
    entry: str = "model"
    """What notices call a row of the scores."""

    @property
    def score_label(self) -> str:
        return "Z-scores" if self.settings.method == "z" else "scores against the upper mode"

    def for_scores(self, scores: pl.DataFrame) -> tuple["Rules", list[str]]:
        """Return the rules with the presets that suit the units in `scores`, and notices that say which they are."""
        formula, notices = fit_to_scores(self.formula, self.settings.formula, scores)
        return replace(self, formula=formula), notices

    def with_settings(self, **changes: Any) -> "Rules":
        return replace(self, settings=replace(self.settings, **changes))


def make_rules(options: Mapping[str, Any], measures: Iterable[Measure] = ()) -> Rules:
    """Make the rules from the keywords of `rank`. An unknown keyword raises `TypeError`."""
    settings = RankingSettings(**options)
    formula = parse_formula(DEFAULT_PRESET if settings.formula is None else settings.formula)
    known = quantities(measures)
    for higher, listed in ((True, settings.higher_is_better), (False, settings.lower_is_better)):
        for text in split_names(listed):
            name = re.sub(r"[\s.-]+", "_", text.lower())
            name = ALIASES.get(name, name)
            if name not in formula.weights:
                raise InputError(f"a direction is given for {text}, which is not in the formula {formula.text!r}")
            measure = known.setdefault(name, Measure(name=name, label=name, higher_is_better=higher))
            if measure.higher_is_better != higher:
                raise InputError(
                    f"{'lower' if higher else 'higher'} is already better for {name}; "
                    "if the column holds another measure, rename it"
                )
    if settings.floor is not None:
        formula = replace(formula, floor=float(settings.floor))
    units = None if settings.units is None else read_units(settings.units)
    return Rules(settings, formula, units, None if settings.groups is None else read_groups(settings.groups), known)


def split_names(listed: str | Sequence[str] | None) -> list[str]:
    """Return the names in a list, or in a text with commas."""
    return list(filter(None, re.split(r"\s*,\s*", listed.strip()) if isinstance(listed, str) else listed or ()))
