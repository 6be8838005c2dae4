"""Fit a formula to the scores: a preset for each kind of unit, and the terms that the scores have."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from .columns import PUBLISHED_ONLY
from .formula import PRESETS, Formula, parse_formula, preset_name
from .pool import listing


class Kind(NamedTuple):
    is_nucleic: bool
    is_complex: bool


DEFAULT_PRESET = "casp11"
_DEFAULTS = {
    Kind(False, False): DEFAULT_PRESET,
    Kind(False, True): "casp15_multimer",
    Kind(True, False): "casp16_rna",
    Kind(True, True): "casp16_rna_multimer",
}
_WORDS = dict(
    zip(
        _DEFAULTS.values(), ["single chains", "complexes", "nucleic acids", "complexes with nucleic acids"], strict=True
    )
)
_SIGNS = ("inf_all", "ics")  # A unit is of a kind if any of its models has this measure.
_POOLED = {"ics_weighted": "ics", "ips_weighted": "ips"}
_OTHER_FORM = {"ase": "qse", "qse": "ase"}  # CASP calls both ASE, and its tables have either under the heading QSE.
_OTHER = "Choose another formula with --formula."


def _presets(formula: str | None) -> dict[Kind, str]:
    """The preset for each kind of unit. It is empty if one formula serves them all."""
    if formula is None:
        return _DEFAULTS
    if preset_name(formula) == "casp16_rna":
        return {kind: _DEFAULTS[kind._replace(is_nucleic=True)] for kind in _DEFAULTS}
    return {}


def needed_measures(formula: str | None, kinds: Iterable[Kind]) -> list[str]:
    """The measures that the presets need for these kinds of unit, and those by which a table shows the kinds."""
    presets, needed = _presets(formula), list[str]()
    for kind in sorted(kinds) if presets else ():
        needed += [
            *parse_formula(presets[kind]).weights,
            *(sign for sign, has in zip(_SIGNS, kind, strict=True) if has),
        ]
    return needed


def measures_to_score(formula: Formula, text: str | None) -> list[str]:
    """The formula's measures. A preset can do without those that only tables have, and takes either form of ASE."""
    if text is None or not preset_name(text):
        return list(formula.weights)
    names = [name for name in formula.weights if name not in PUBLISHED_ONLY]
    return names + [_OTHER_FORM[name] for name in names if name in _OTHER_FORM]


def fit_to_scores(formula: Formula, text: str | None, scores: pl.DataFrame) -> tuple[Formula, list[str]]:
    """Return the formula for these scores, and notices. `formula` was parsed from the user's `text`, or is the default.

    The Prediction Center's tables keep one formula for all units.
    """
    presets = {} if scores["published"].any() else _presets(text)
    units = _units_by_preset(presets, scores) if presets else {}
    if not units or list(units) == [presets[Kind(False, False)]]:
        chosen, notices = formula, list[str]()
    else:
        (first, _), *others = units.items()
        chosen = replace(parse_formula(first), floor=formula.floor)
        if others:
            described = " and ".join(f"{name} for {_WORDS[name]}" for name in units)
            exceptions = tuple((listed, parse_formula(name).weights) for name, listed in others)
            chosen = replace(chosen, text=described, exceptions=exceptions)
        notices = [_notice(units) + (f" {_OTHER}" if text is None else "")]
    preset = preset_name(text) if text else None
    if text is None or preset:
        pooled = _with_pooled(chosen, scores.columns)
        if pooled.measures != chosen.measures:
            notices.append("The scores have no ics_weighted and ips_weighted, so ics and ips stand for them.")
        chosen = pooled
    counts = Counter(scores.count().row(0, named=True))
    if forms := [name for name in _OTHER_FORM if name in chosen.weights and _OTHER_FORM[name] not in chosen.weights]:
        chosen = _with_one_ase(chosen, forms[0], preset, scores, counts, notices)
    if preset and (dropped := [name for name in chosen.weights if name in PUBLISHED_ONLY and not counts[name]]):
        chosen = chosen.dropping(dropped)
        notices.append(
            f"The scores have no {' or '.join(dropped)}, which no free program computes. "
            f"The ranking is by the rest of {preset}, so it may differ from CASP's."
        )
    return chosen, notices


def _with_one_ase(
    formula: Formula, name: str, preset: str | None, scores: pl.DataFrame, counts: Counter[str], notices: list[str]
) -> Formula:
    """A preset takes the form of ASE that more models have, or does without the term if its column is empty."""
    other = _OTHER_FORM[name]
    if (preset or name not in scores) and counts[name] < counts[other]:
        formula = formula.with_weights(_renamed(formula.weights, {name: other}))
        notices.append(
            f"{'Fewer' if counts[name] else 'No'} models have {name}, so {other}, CASP's other form of ASE, "
            "stands for it."
        )
        name, other = other, name
    if not preset or name not in scores:
        return formula
    if not counts[name]:
        notices.append(f"No model gives pLDDT or errors in Å, so the ranking is by the rest of {preset}, without ASE.")
        return formula.dropping([name])
    if counts[other] and (count := scores[other].filter(scores[name].is_null()).count()):
        notices.append(
            f"{count} models have {other} and no {name}. These two forms of ASE cannot be pooled, "
            "so those models count as giving no estimates."
        )
    return formula


def _units_by_preset(presets: dict[Kind, str], scores: pl.DataFrame) -> dict[str, list[str]]:
    """A unit whose preset needs a column that the table lacks gets that of a simpler kind."""

    def is_possible(kind: Kind) -> bool:
        return set(_with_pooled(parse_formula(presets[kind]), scores.columns).weights) <= set(scores.columns)

    signs = [(pl.col(name).count() > 0 if name in scores else pl.lit(False)).alias(name) for name in _SIGNS]
    scored = scores.filter(pl.any_horizontal(pl.col(pl.Float64).exclude("matched").is_not_null()))
    chosen = {
        kind: next(filter(is_possible, [kind, kind._replace(is_complex=False), kind._replace(is_nucleic=False)]), None)
        for kind in presets
    }
    units: dict[str, list[str]] = {name: [] for name in presets.values()}
    for unit, *kind in scored.group_by("unit").agg(signs).sort("unit").iter_rows():
        units[presets[chosen[Kind(*kind)] or Kind(False, False)]].append(unit)
    return {name: listed for name, listed in units.items() if listed}


def _with_pooled(formula: Formula, columns: Collection[str]) -> Formula:
    """With two chains, pooled and weighted scores are equal. CASP's own tables of that time call the latter ICS."""
    names = {name: pooled for name, pooled in _POOLED.items() if name not in columns and pooled in columns}
    exceptions = tuple((units, _renamed(weights, names)) for units, weights in formula.exceptions)
    return replace(formula, weights=_renamed(formula.weights, names), exceptions=exceptions)


def _renamed(weights: Mapping[str, float], names: Mapping[str, str]) -> dict[str, float]:
    return {names.get(name, name): weight for name, weight in weights.items()}


def _notice(units: dict[str, list[str]]) -> str:
    (first, _), *others = units.items()
    if not others:
        return f"All units are {_WORDS[first]}, so they are ranked by {first}, which is {PRESETS[first]}."
    sentences = [
        f"The {_WORDS[name]} ({listing(listed)}) are ranked by {name}, which is {PRESETS[name]}."
        for name, listed in others
    ]
    return " ".join([*sentences, f"The other units are ranked by {first}, and every unit has the same weight."])
