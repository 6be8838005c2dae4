"""A model's scores against each member of an ensemble."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.jit import Floats
from ..measures.lddt import LDDT_MULTI
from ..measures.measure import Measure, Score
from ..pairing.comparison import Comparison
from ..pairing.members import member_comparisons
from .result import compute_all


def varies(measure: Measure) -> bool:
    """Whether a measure has a value for each member."""
    return measure.needs_target and measure.name != LDDT_MULTI.name


class MemberScores(NamedTuple):
    values: dict[str, Floats]
    """Of the measures that are defined against every member."""
    remarks: dict[str, str]
    reasons: dict[str, str]
    """Why the others are not."""


def member_scores(comparison: Comparison, measures: Sequence[Measure]) -> MemberScores:
    found: dict[str, list[Score]] = {measure.name: [] for measure in measures}
    reasons: dict[str, str] = {}
    for member in member_comparisons(comparison):
        scores, undefined = compute_all(member, {m.name: m.compute for m in measures if m.name not in reasons})
        reasons |= undefined
        for name, score in scores.items():
            found[name].append(score)
    values = {name: np.array([score.value for score in own]) for name, own in found.items() if name not in reasons}
    return MemberScores(values, {name: found[name][0].remark for name in values}, reasons)
