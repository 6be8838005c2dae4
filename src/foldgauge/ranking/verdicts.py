"""Say in sentences which predictor is better, and whether that is more than chance."""

from typing import Any

import polars as pl

from ..measures.measure import Measure
from ..stats.bootstrap import CONFIDENCE
from ..text import counted, joined
from .outcomes import PASS_MARKS

_TIE = 1e-9
_FEWEST_TO_TELL = 6  # With fewer pairs, no two-sided signed-rank test reaches 5%.


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def verdict(summary: pl.DataFrame, head_to_head: pl.DataFrame, category: str, measure: Measure) -> str:
    """Judge the top-ranked samples of one category by one measure. The text is empty if there are none."""
    chosen = {"category": category, "measure": measure.name, "selection": "top"}
    rows = summary.filter(**chosen).drop_nulls("mean")
    if rows.is_empty():
        return ""
    first, *others = rows.sort("mean", descending=measure.higher_is_better, maintain_order=True).to_dicts()
    extreme = f"the {'highest' if measure.higher_is_better else 'lowest'} mean {measure.label},"
    value = f"{first['mean']:.{measure.decimals}f}"
    described = f"{extreme} {value}," if others else f"a mean {measure.label} of {value}"
    text = f"{first['predictor']} has {described} on {counted(first['units'], 'unit')}"
    if tied := [other["predictor"] for other in others if abs(other["mean"] - first["mean"]) < _TIE]:
        text = f"{joined([first['predictor'], *tied], len(rows))} tie for {extreme} {value}. "
        text += f"Of these, {first['predictor']} is scored on {counted(first['units'], 'unit')}"
    if first["failed"]:
        text += f", with {first['failed']:,} failed"
    if first["success"] is not None:
        mark = PASS_MARKS[measure.name]["success"].text
        text += f", and reaches {mark} in {first['success']:.1%} "
        text += f"(95% interval {first['success_low']:.1%} to {first['success_high']:.1%})"
    pairs = {frozenset((row["predictor"], row["other"])): row for row in head_to_head.filter(**chosen).to_dicts()}
    sentences, judged = [f"{text}."], dict[str, list[str]]()
    for other in others:
        name = other["predictor"]
        judgement, figures = _judge(pairs[frozenset((first["predictor"], name))], first["predictor"], measure)
        # Only the closest predictor of each judgement gets its figures. The table has the others.
        names = judged.setdefault(judgement, [])
        names.append(f"{name} ({figures})" if figures and not names else name)
    return " ".join(sentences + [judgement.format(joined(names, len(names))) for judgement, names in judged.items()])


def _judge(pair: dict[str, Any], leader: str, measure: Measure) -> tuple[str, str]:
    """Return a sentence with a place for the other predictor, and the figures. Test and interval must agree."""
    if not pair["units"]:
        return "It has no unit in common with {}.", ""
    sign = 1 if (pair["predictor"] == leader) == measure.higher_is_better else -1
    lead = f"lead {sign * pair['difference'] + 0:.{measure.decimals}f}"
    if pair["clusters"] < _FEWEST_TO_TELL:
        return f"It takes {_FEWEST_TO_TELL} independent units to tell it from {{}}.", lead
    low, high = sorted((sign * pair["low"] + 0, sign * pair["high"] + 0))
    p_value = p_text(pair["p_adjusted"])
    figures = f"{lead}, 95% interval {low:.{measure.decimals}f} to {high:.{measure.decimals}f}, "
    figures += f"p {p_value}" if "<" in p_value else f"p = {p_value}"
    if pair["p_adjusted"] >= 1 - CONFIDENCE:
        return "It cannot be told apart from {}.", figures
    if low > 0:
        return "Chance is unlikely to explain its lead over {}.", figures
    if high < 0:
        return "On the units that both have, however, it is worse than {}.", figures
    return "The test finds a difference, but the interval of the mean includes zero, against {}.", figures
