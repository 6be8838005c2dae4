"""A model's scores against each member of an ensemble."""

from collections.abc import Sequence

import numpy as np

from ..kernels.jit import Floats
from ..measures.lddt import LDDT_MULTI
from ..measures.measure import Measure
from ..pairing.comparison import Comparison
from ..pairing.members import member_comparisons
from .result import compute_all


def varies(measure: Measure) -> bool:
    """Whether a measure has a value for each member."""
    return measure.needs_target and measure.name != LDDT_MULTI.name


def member_scores(comparison: Comparison, measures: Sequence[Measure]) -> tuple[dict[str, Floats], dict[str, str]]:
    """The values of the measures that are defined against every member, and the reasons why the others are not."""
    values: dict[str, list[float]] = {measure.name: [] for measure in measures}
    reasons: dict[str, str] = {}
    for member in member_comparisons(comparison):
        scores, undefined = compute_all(member, {m.name: m.compute for m in measures if m.name not in reasons})
        reasons |= undefined
        for name, score in scores.items():
            values[name].append(score.value)
    return {name: np.array(own) for name, own in values.items() if name not in reasons}, reasons
