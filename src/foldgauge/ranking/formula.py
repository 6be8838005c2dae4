"""Ranking formulas: weighted sums of measures. The text is parsed, and never run."""

import ast
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ..errors import InputError
from .columns import ALIASES, quantities

DEFAULT_FLOOR = -2.0
MAX_LENGTH = 500
_LOCAL = "(lddt + cad_aa + sphere_grinder + side_chain_torsions)/16"
_CASP16_RNA = "0.3*tm_score + 0.3*gdt_ts + 0.4*lddt"
PRESETS = {
    "casp10": "gdt_ha + gdc_all + lddt + rpf",
    "casp11": "gdt_ha + gdc_all + lddt + sphere_grinder + 0.2*molprobity",
    "casp12": "gdt_ha/3 + (lddt + cad_aa + sphere_grinder)/9 + qse/3",
    "casp13": f"{_LOCAL} + (clashscore + backbone_torsions)/8 + (gdt_ha + qse)/4",
    "casp13_fm": "gdt_ts + qcs",
    "casp14": f"{_LOCAL} + (clashscore + backbone_torsions + dipdiff)/12 + (gdt_ha + qse)/4",
    "casp14_refinement": "0.46*rmsd_ca + 0.2*sphere_grinder + 0.17*gdt_ha + 0.15*qcs + 0.02*molprobity",
    "casp15": f"{_LOCAL} + (clashscore + backbone_torsions + dipdiff)/12 + (gdt_ha + ase + rellg)/6",
    "casp15_multimer": "(ics_weighted + ips_weighted + lddt + tm_score)/4",
    "casp15_rna": "(tm_score + gdt_ts)/3 + (inf_all + lddt_unchecked)/8 + clashscore/12",
    "casp16": "(gdt_ha + rellg_const + ase)/6 + (sphere_grinder + cad_aa)/8 + (gdc_sc + al0_p + lddt + molprobity)/16",
    "casp16_multimer": "(ics + ips + qs_best + dockq + lddt + tm_score)/6",
    "casp16_rna": _CASP16_RNA,
    "casp16_rna_multimer": f"0.3*({_CASP16_RNA}) + 0.7*(ics + ips + ilddt)/3",
}
_PRESET_FLOORS = {"casp14": 0.0}
_DECIMAL_COMMA = re.compile(r"\b(0|[0-9]+(?!,[0-9]{3})),(?=[0-9])")  # In 1,000 the comma may be a thousands separator.
_SIGNS = str.maketrans("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{EN DASH}\N{MINUS SIGN}", "**--")
# A ranking keeps these columns beside the measures, so no measure may have their names.
_NO_MEASURES = (
    "unit group number model matched name kind pool ranked segment domain marked published z unfloored rivals conflict"
)
_CONSTANT = ""  # the key of a bare number among the weights


@dataclass(frozen=True)
class Formula:
    text: str
    weights: Mapping[str, float]
    floor: float = DEFAULT_FLOOR
    exceptions: tuple[tuple[list[str], Mapping[str, float]], ...] = ()
    """Lists of units, each with the weights that take the place of `weights` there."""

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys([*self.weights, *(name for _, weights in self.exceptions for name in weights)]))

    def without(self, measures: Collection[str]) -> str:
        """Return the formula's text without these measures. It is empty if no term is left."""
        return " + ".join(_term(name, weight) for name, weight in self.weights.items() if name not in measures)

    def with_weights(self, weights: Mapping[str, float]) -> "Formula":
        """Return the formula with these terms, and with a text that shows them."""
        formula = replace(self, weights=weights)
        return replace(formula, text=formula.without(()))

    def dropping(self, measures: Collection[str]) -> "Formula":
        return self.with_weights({name: weight for name, weight in self.weights.items() if name not in measures})


def _term(name: str, weight: float) -> str:
    if weight == 1:
        return name
    return f"{name}/{1 / weight:.0f}" if math.isclose(1 / weight, round(1 / weight)) else f"{weight:.10g}*{name}"


def preset_name(text: str) -> str | None:
    name = text.strip().lower().replace("-", "_")
    return name if name in PRESETS else None


def parse_formula(text: str) -> Formula:
    """Parse a preset's name, or a sum such as `gdt_ha + 0.2*molprobity` or `(GDT-HA + lDDT)/2`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is longer than the limit of {MAX_LENGTH} characters")
    if name := preset_name(text):
        return Formula(PRESETS[name], parse_formula(PRESETS[name]).weights, _PRESET_FLOORS.get(name, DEFAULT_FLOOR))
    source = _DECIMAL_COMMA.sub(r"\1.", " ".join(text.lower().translate(_SIGNS).split()))
    for known in (*quantities(), *ALIASES):
        source = re.sub(rf"(?<![a-z_]){known.replace('_', '[-_]')}\b", known, source)
    source = re.sub(r"(?<![\w.])([0-9.]+) ?(?!e[-+]?[0-9])(?=[a-z(])", r"\1*", source)
    try:
        if not re.fullmatch(r"[a-z0-9_.+\-*/() ]*", source):
            raise SyntaxError
        weights = _weights(ast.parse(source, mode="eval").body)
    except (SyntaxError, ArithmeticError, RecursionError, MemoryError):
        example = f"such as 'gdt_ha + 0.2*molprobity', or one of {', '.join(PRESETS)}"
        raise InputError(f"the formula {text!r} must be a weighted sum of measures, {example}") from None
    weights = {name: weight for name, weight in weights.items() if weight}
    if not weights or _CONSTANT in weights or not all(0 < weight < 1e9 for weight in weights.values()):
        raise InputError(
            f"the formula {text!r} needs a positive weight for each measure, and no constant; a measure where lower "
            "is better, such as molprobity, is turned around by itself"
        )
    if taken := [name for name in weights if name in _NO_MEASURES.split()]:
        raise InputError(f"the formula {text!r} cannot rank by {taken[0]}; if that column is a measure, rename it")
    return Formula(text.strip(), weights)


def _weights(node: ast.expr) -> dict[str, float]:
    match node:
        case ast.Name(id=name):
            return {ALIASES.get(name, name): 1.0}
        case ast.Constant(value=int() | float() as value) if math.isfinite(value):
            return {_CONSTANT: float(value)}
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            return _scaled(_weights(operand), -1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=operator, right=right):
            a, b = _weights(left), _weights(right)
            if isinstance(operator, ast.Add | ast.Sub):
                b = _scaled(b, -1 if isinstance(operator, ast.Sub) else 1)
                return {name: a.get(name, 0) + b.get(name, 0) for name in a | b}
            if isinstance(operator, ast.Mult | ast.Div) and list(b) == [_CONSTANT]:
                return _scaled(a, b[_CONSTANT] if isinstance(operator, ast.Mult) else 1 / b[_CONSTANT])
            if isinstance(operator, ast.Mult) and list(a) == [_CONSTANT]:
                return _scaled(b, a[_CONSTANT])
    raise SyntaxError


def _scaled(weights: dict[str, float], factor: float) -> dict[str, float]:
    return {name: weight * factor for name, weight in weights.items()}
