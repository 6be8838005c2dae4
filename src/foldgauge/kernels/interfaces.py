"""Compare a model's contacts between chains with the target's. They are coded as `earlier * residues + later`."""

import math

import numpy as np

from .geometry import point, squared_distance
from .jit import brief_kernel, helper
from .types import Floats2, Ints, unsigned

QS_CUTOFF = 12.0  # Å
CERTAIN, FADING = 5.0, 4.28  # Å: up to where a contact has full weight, and how fast the weight then falls


@helper
def _find(native: Ints, code: int) -> int:
    """The place of a contact among the target's, which are sorted, or -1."""
    place, size = 0, len(native)
    while size > 1:
        half = size >> 1
        place, size = place + half * (native[unsigned(place + half)] <= code), size - half
    return place if size and native[place] == code else -1


@brief_kernel
def overlap(native: Ints, predicted: Ints, length: int) -> tuple[int, float, float]:
    """How many contacts are shared, their F1 score, and the Jaccard index of the residues that take part."""
    in_patches, shared, in_both, in_either = np.zeros(length, np.int64), 0, 0, 0
    for code in native:
        in_patches[code // length] = in_patches[code % length] = 1
    for code in predicted:
        shared += int(_find(native, code) >= 0)
        in_patches[code // length] |= 2
        in_patches[code % length] |= 2
    for patches in in_patches:
        in_both, in_either = in_both + int(patches == 3), in_either + int(patches > 0)
    return shared, 2 * shared / (len(native) + len(predicted)), in_both / in_either


@helper
def _contact(xyz: Floats2, first: int, second: int) -> tuple[float, float]:
    """The distance of two residues, and its weight in QS-score."""
    distance = math.sqrt(squared_distance(point(xyz, first), point(xyz, second)))
    return distance, math.exp(-2 * (max(distance - CERTAIN, 0.0) / FADING) ** 2)


@brief_kernel
def qs_sums(
    target: Floats2, native: Ints, model: Floats2, predicted: Ints, residue_map: Ints, stands_for: Ints
) -> tuple[float, float, float, float]:
    """The weighted agreement of the shared contacts, and then the weights of three sets of contacts.

    The first set is all those, shared or not, whose residues both structures have. The others are the target's and the
    model's with a residue that the other lacks. `stands_for` is the inverse of `residue_map`.
    """
    agreement = among_paired = target_only = model_only = 0.0
    distances, weights = np.empty(len(native)), np.empty(len(native))
    for k in range(len(native)):
        first, second = divmod(native[k], len(target))
        distances[k], weights[k] = _contact(target, first, second)
        if min(residue_map[first], residue_map[second]) < 0:
            target_only += weights[k]
        else:
            among_paired += weights[k]
    for code in predicted:
        i, j = divmod(code, len(model))
        first, second = min(stands_for[i], stands_for[j]), max(stands_for[i], stands_for[j])
        distance, weight = _contact(model, i, j)
        if first < 0:
            model_only += weight
            continue
        among_paired += weight
        k = _find(native, first * len(target) + second)
        if k >= 0:
            # A shared contact counts once, with the weight of its shorter distance.
            among_paired -= min(weight, weights[k])
            agreement += max(weight, weights[k]) * (1 - abs(distance - distances[k]) / QS_CUTOFF)
    return agreement, among_paired, target_only, model_only
