"""The sums of QS-score over the contacts between chains, which are coded as `earlier * residues + later`."""

import math

from .geometry import point, squared_distance
from .jit import brief_kernel, helper
from .types import Floats2, Ints

CUTOFF = 12.0  # Å
CERTAIN, FADING = 5.0, 4.28  # Å: up to where a contact has full weight, and how fast the weight then falls


@helper
def _contact(xyz: Floats2, first: int, second: int) -> tuple[float, float]:
    """The distance of two residues, and its weight."""
    distance = math.sqrt(squared_distance(point(xyz, first), point(xyz, second)))
    return distance, math.exp(-2 * (max(distance - CERTAIN, 0.0) / FADING) ** 2)


@brief_kernel
def qs_sums(
    target: Floats2, native: Ints, bounds: Ints, model: Floats2, predicted: Ints, residue_map: Ints, stands_for: Ints
) -> tuple[float, float, float, float]:
    """The weighted agreement of the shared contacts, and then the weights of three sets of contacts.

    The first set is all those, shared or not, whose residues both structures have. The others are the target's and the
    model's with a residue that the other lacks. `native[bounds[r]:bounds[r + 1]]` have r as their earlier residue, and
    `stands_for` is the inverse of `residue_map`.
    """
    agreement = among_paired = target_only = model_only = 0.0
    for code in native:
        first, second = divmod(code, len(target))
        if min(residue_map[first], residue_map[second]) < 0:
            target_only += _contact(target, first, second)[1]
        else:
            among_paired += _contact(target, first, second)[1]
    for code in predicted:
        i, j = divmod(code, len(model))
        first, second = min(stands_for[i], stands_for[j]), max(stands_for[i], stands_for[j])
        distance, weight = _contact(model, i, j)
        if first < 0:
            model_only += weight
            continue
        among_paired += weight
        for k in range(bounds[first], bounds[first + 1]):
            if native[k] == first * len(target) + second:
                # A shared contact counts once, with the weight of its shorter distance.
                native_distance, native_weight = _contact(target, first, second)
                among_paired -= min(weight, native_weight)
                agreement += max(weight, native_weight) * (1 - abs(distance - native_distance) / CUTOFF)
    return agreement, among_paired, target_only, model_only
