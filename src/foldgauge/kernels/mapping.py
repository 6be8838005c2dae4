"""Give each chain of a target a chain of a model, so that the sum of two kinds of terms is greatest.

`single[i, a]` is what target chain i earns with model chain a, and is negative where that is not allowed. For target
chains i < j with an *edge* `e = edges[i, j]` (else -1), `double[e, a, b]` is what they earn together with a and b.
A *mapping* holds each target chain's model chain, or -1.
"""

import math

import numpy as np

from .jit import helper, kernel
from .types import Float32s3, Floats, Floats2, Ints, Ints2

_GAIN = 1e-9  # anything less is rounding
_TIES = 1e-3


@kernel
def distance_terms(
    ca: Floats2,
    residue_map: Ints2,
    single: Floats2,
    chains: Ints2,
    bounds: Ints,
    pairs: Ints2,
    distances: Floats,
    lddt_radius: float,
) -> Float32s3:
    """For each edge and two model chains, the mean of 1 / (1 + (5 Δd / d)²) over the edge's distances.

    Edge e joins the target's `chains[e]` by the residue pairs `bounds[e]` to `bounds[e + 1]`. `residue_map[a, residue]`
    indexes the model's `ca`. An edge from a chain to itself fills only the diagonal. With an `lddt_radius`, the terms
    are the lDDT of the distances below it, and that formula only breaks ties.
    """
    terms = np.zeros((len(chains), len(residue_map), len(residue_map)), np.float32)
    for edge in range(len(chains)):
        i, j = chains[edge, 0], chains[edge, 1]
        for a in range(len(residue_map)):
            for b in range(len(residue_map)):
                if single[i, a] < 0 or single[j, b] < 0 or (i == j) != (a == b):
                    continue
                total = 0.0
                for k in range(bounds[edge], bounds[edge + 1]):
                    p, q = residue_map[a, pairs[k, 0]], residue_map[b, pairs[k, 1]]
                    if p >= 0 and q >= 0:
                        x, y, z = ca[p, 0] - ca[q, 0], ca[p, 1] - ca[q, 1], ca[p, 2] - ca[q, 2]
                        error, scale = math.sqrt(x * x + y * y + z * z) - distances[k], 0.2 * max(distances[k], 1.0)
                        total += (_TIES if lddt_radius else 1.0) * scale * scale / (scale * scale + error * error)
                        if distances[k] < lddt_radius:
                            error = abs(error)
                            total += (1 - _TIES) / 4 * ((error < 0.5) + (error < 1) + (error < 2) + (error < 4))
                terms[edge, a, b] = total / (bounds[edge + 1] - bounds[edge])
    return terms


@helper
def _together(edges: Ints2, double: Float32s3, i: int, a: int, j: int, b: int) -> float:
    return float(double[edges[i, j], a, b] if i < j else double[edges[j, i], b, a])


@helper
def _earned(single: Floats2, edges: Ints2, double: Float32s3, mapping: Ints, i: int, a: int) -> float:
    """What i earns with a, alone and with the other chains that are mapped."""
    if a < 0:
        return 0.0
    total = single[i, a]
    for j in range(len(mapping)):
        if edges[i, j] >= 0 and mapping[j] >= 0:
            total += _together(edges, double, i, a, j, mapping[j])
    return float(total)


@kernel
def mapping_value(single: Floats2, edges: Ints2, double: Float32s3, mapping: Ints) -> float:
    total = 0.0
    for i in range(len(mapping)):
        if mapping[i] >= 0:
            total += (_earned(single, edges, double, mapping, i, mapping[i]) + single[i, mapping[i]]) / 2
    return total


@kernel
def grow_mapping(single: Floats2, edges: Ints2, double: Float32s3, i: int, a: int) -> Ints:
    """From i with a, keep adding the two free chains that earn most."""
    gains, mapping = single.copy(), np.full(len(single), -1)
    while i >= 0:
        mapping[i] = a
        for j in range(len(single)):
            gains[j, a] = -np.inf
            if edges[i, j] >= 0:
                for b in range(single.shape[1]):
                    gains[j, b] += _together(edges, double, i, a, j, b)
        i, best = -1, 0.0
        for j in range(len(single)):
            for b in range(single.shape[1] if mapping[j] < 0 else 0):
                if gains[j, b] > best:
                    i, a, best = j, b, gains[j, b]
    return mapping


@kernel
def improve_mapping(single: Floats2, edges: Ints2, double: Float32s3, start: Ints) -> Ints:
    """Give a chain another partner, whose owner gets the old one in exchange, for as long as that gains."""
    mapping, improved = start.copy(), True
    while improved:
        improved = False
        for i in range(len(mapping)):
            for a in range(single.shape[1]):
                old, owner = mapping[i], -1
                if a == old or single[i, a] < 0:
                    continue
                for j in range(len(mapping)):
                    owner = j if mapping[j] == a else owner
                gain, given = -_earned(single, edges, double, mapping, i, old), -1
                mapping[i] = -1
                if owner >= 0:
                    given = old if old >= 0 and single[owner, old] >= 0 else -1
                    gain += _earned(single, edges, double, mapping, owner, given)
                    gain -= _earned(single, edges, double, mapping, owner, a)
                    mapping[owner] = given
                if gain + _earned(single, edges, double, mapping, i, a) > _GAIN:
                    mapping[i], improved = a, True
                else:
                    mapping[i] = old
                    if owner >= 0:
                        mapping[owner] = a
    return mapping


@kernel
def best_mapping(
    single: Floats2, edges: Ints2, double: Float32s3, ceilings: Floats, start: Ints, value: float, steps: int
) -> Ints:
    """The best of all mappings, or the best found in so many steps. `start` has the `value` to beat.

    The chains from i on can add at most `ceilings[i]`, which spares the branches that cannot win.
    """
    chains, copies = single.shape
    best, mapping, used = start.copy(), np.full(chains, -1), np.zeros(copies + 1, np.bool_)
    tried, sums, i = np.zeros(chains + 1, np.int64), np.zeros(chains + 1), 0
    while i >= 0 and steps > 0:
        if i == chains:
            best, value, i = mapping.copy(), sums[i], i - 1
            continue
        used[mapping[i]], mapping[i] = False, -1
        a = tried[i] if tried[i] < copies else -1
        tried[i] += 1
        if tried[i] > copies + 1:
            i -= 1
        elif a < 0 or (single[i, a] >= 0 and not used[a]):
            sums[i + 1], steps = sums[i] + _earned(single, edges, double, mapping, i, a), steps - 1
            if sums[i + 1] + ceilings[i + 1] > value + _GAIN:
                mapping[i], used[a], tried[i + 1], i = a, True, 0, i + 1
    return best
