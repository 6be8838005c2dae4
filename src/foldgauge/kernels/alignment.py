"""Structural alignment's two steps, dynamic programming and superposition, for sixteen candidates at a time.

A candidate is a transform that carries the *target* onto the template, and each lane holds one. Chains are centred CA
coordinates. `paired[i]` has four rows of lanes: x, y and z of target residue i's partner, and 1 if there is one.
"""

from typing import Any

import numpy as np

from .jit import brief_kernel, helper, kernel
from .lanes import WIDTH, aligned_zeros, load, spread, store, where
from .superpose import single_transforms, solve_lanes, squared_deviation
from .types import Float32s2, Float32s3, Floats, Floats2, Ints, Ints2

COIL, HELIX, STRAND = range(3)
_FLAT = 1e6  # Å: a d0 under which all pairs weigh the same


@brief_kernel
def secondary_structure(ca: Float32s2) -> Ints:
    """Each residue's class, from the CA distances across two, three and four residues in the five around it."""
    classes = np.zeros(len(ca), np.int64)
    for i in range(2, len(ca) - 2):
        helix = strand = True
        for span, in_helix, in_strand in ((2, 5.45, 6.1), (3, 5.18, 10.4), (4, 6.37, 13.0)):
            for a in range(i - 2, i + 3 - span):
                x, y, z = ca[a, 0] - ca[a + span, 0], ca[a, 1] - ca[a + span, 1], ca[a, 2] - ca[a + span, 2]
                distance = np.sqrt(x * x + y * y + z * z)
                helix &= abs(distance - in_helix) < 2.1
                strand &= abs(distance - in_strand) < 1.42
        classes[i] = HELIX if helix else STRAND if strand else COIL
    return classes


@kernel
def fit_runs(target: Float32s2, template: Float32s2, runs: Ints2, d0: float, steps: int) -> tuple[Floats2, Floats]:
    """Motion and TM sum of each gapless run (target start, template start, length): a plain fit, then `steps` more."""
    transforms, scores = np.zeros((len(runs), 12)), np.zeros(len(runs))
    paired = aligned_zeros(len(target) * 4 * WIDTH).reshape(len(target), 4, WIDTH)
    # The target's side is gathered too, so that short runs cost little wherever they lie.
    own = aligned_zeros(len(target) * 4 * WIDTH).reshape(len(target), 4, WIDTH)
    lanes, sums = np.zeros((12, WIDTH)), np.zeros((17, WIDTH))
    for first in range(0, len(runs), WIDTH):
        batch, longest = min(WIDTH, len(runs) - first), 0
        for lane in range(batch):
            longest = max(longest, runs[first + lane, 2])
        for at in range(longest):
            store(paired, (at, 3, 0), spread(0.0))
        for lane in range(batch):
            i, j = runs[first + lane, 0], runs[first + lane, 1]
            for at in range(runs[first + lane, 2]):
                for axis in range(3):
                    own[at, axis, lane], paired[at, axis, lane] = target[i + at, axis], template[j + at, axis]
                paired[at, 3, lane] = 1.0
        for k in range(12):
            store(lanes, (k, 0), spread(0.0))
        for step in range(steps + 1):
            _weigh(own, paired, longest, lanes, d0 if step else _FLAT, sums)
            solve_lanes(sums, lanes)
        for lane in range(batch):
            scores[first + lane] = sums[16, lane]
            for k in range(12):
                transforms[first + lane, k] = lanes[k, lane]
    return transforms, scores


@kernel
def refine(
    target: Float32s2,
    template: Float32s2,
    classes: Ints,
    bonus: Float32s2,
    starts: Floats2,
    schedule: Floats2,
    steps: int,
) -> tuple[Floats2, Floats, Ints2]:
    """Motion, TM sum and partners of each start, after an alignment and `steps` fits for each row of `schedule`.

    A row is (d0, gap, share). A pair earns 1 / (1 + d²/d0²) and `share` of `bonus[classes[i], j]`; opening a gap
    costs `gap`. With d0 = 0 the transform counts for nothing, and the alignment gets a plain fit.
    """
    n, m = len(target), len(template)
    transforms, scores, residue_map = (
        np.zeros((len(starts), 12)),
        np.zeros(len(starts)),
        np.empty((len(starts), n), np.int64),
    )
    paired, own = aligned_zeros(n * 4 * WIDTH).reshape(n, 4, WIDTH), aligned_zeros(n * 4 * WIDTH).reshape(n, 4, WIDTH)
    above, trace = aligned_zeros(m * 2 * WIDTH).reshape(m, 2, WIDTH), np.empty((n, 3, m), np.uint16)
    lanes, sums = np.zeros((12, WIDTH)), np.zeros((17, WIDTH))
    for i in range(n):
        for axis in range(3):
            store(own, (i, axis, 0), spread(target[i, axis]))
    for first in range(0, len(starts), WIDTH):
        batch = min(WIDTH, len(starts) - first)
        for lane in range(batch):
            for k in range(12):
                lanes[k, lane] = starts[first + lane, k]
        for stage in range(len(schedule)):
            d0 = schedule[stage, 0]
            _fill(target, template, classes, bonus, lanes, d0, schedule[stage, 1], schedule[stage, 2], above, trace)
            for i in range(n):
                store(paired, (i, 3, 0), spread(0.0))
            for lane in range(batch):
                _trace_back(trace, lane, residue_map[first + lane])
                for i in range(n):
                    j = residue_map[first + lane, i]
                    for axis in range(3):
                        paired[i, axis, lane] = template[max(j, 0), axis]
                    paired[i, 3, lane] = j >= 0
            for _ in range(steps):
                _weigh(own, paired, n, lanes, d0 if d0 > 0 else _FLAT, sums)
                solve_lanes(sums, lanes)
        for lane in range(batch):
            scores[first + lane] = sums[16, lane]
            for k in range(12):
                transforms[first + lane, k] = lanes[k, lane]
    return transforms, scores, residue_map


@helper
def _fill(
    target: Float32s2,
    template: Float32s2,
    classes: Ints,
    bonus: Float32s2,
    lanes: Floats2,
    d0: float,
    gap: float,
    share: float,
    above: Float32s3,
    trace: Any,
) -> None:
    """Needleman and Wunsch's table, with a cost for opening a gap and none for extending it.

    A cell has two values: the best sum up to it, and the best if a gap follows. `trace` gets a bit a lane for
    whether each of these ends in a pair, and for whether the better gap comes from the left.
    """
    r, zero = single_transforms(lanes), spread(np.float32(0))
    scale, floor, weight = zero + d0 * d0, zero + (d0 * d0 + 1e-6), zero + share
    for j in range(len(template)):
        store(above, (j, 0, 0), zero)
        store(above, (j, 1, 0), zero)
    for i in range(len(target)):
        a, b, c, earned = target[i, 0], target[i, 1], target[i, 2], bonus[classes[i]]
        x = r[3] + r[0] * a + r[1] * b + r[2] * c
        y = r[7] + r[4] * a + r[5] * b + r[6] * c
        z = r[11] + r[8] * a + r[9] * b + r[10] * c
        diagonal = left = zero
        for j in range(len(template)):
            dx, dy, dz = x - template[j, 0], y - template[j, 1], z - template[j, 2]
            pair = diagonal + weight * earned[j] + scale / (floor + dx * dx + dy * dy + dz * dz)
            diagonal, up = load(above, (j, 0, 0)), load(above, (j, 1, 0))
            skip, opened = where(left > up, left, up), pair - gap
            trace[i, 0, j], trace[i, 1, j], trace[i, 2, j] = pair > skip, opened > skip, left > up
            left = where(opened > skip, opened, skip)
            store(above, (j, 0, 0), where(pair > skip, pair, skip))
            store(above, (j, 1, 0), left)


@helper
def _trace_back(trace: Any, lane: int, residue_map: Ints) -> None:
    i, j, in_gap = len(residue_map) - 1, trace.shape[2] - 1, 0
    while i >= 0 and j >= 0:
        if np.int64(trace[i, in_gap, j]) >> lane & 1:
            residue_map[i] = j
            i, j, in_gap = i - 1, j - 1, 0
        else:
            leftward = int(np.int64(trace[i, 2, j]) >> lane & 1)
            residue_map[i] = -1
            i, j, in_gap = i - 1 + leftward, j - leftward, 1
    for rest in range(i + 1):
        residue_map[rest] = -1


@helper
def _weigh(own: Float32s3, paired: Float32s3, count: int, lanes: Floats2, d0: float, sums: Floats2) -> None:
    """The sixteen moments with each pair weighted by its TM term squared, and then the sum of those terms.

    The term is convex in d², so the fit with these weights cannot lower the sum.
    """
    transform, scale = single_transforms(lanes), np.float32(d0 * d0)
    score = sx = sy = sz = su = sv = sw = xu = xv = xw = yu = yv = yw = zu = zv = zw = spread(np.float32(0))
    mass = score + 1e-30
    for i in range(count):
        x, y, z = load(own, (i, 0, 0)), load(own, (i, 1, 0)), load(own, (i, 2, 0))
        u, v, w = load(paired, (i, 0, 0)), load(paired, (i, 1, 0)), load(paired, (i, 2, 0))
        term = load(paired, (i, 3, 0)) * scale / (scale + squared_deviation(transform, x, y, z, u, v, w))
        weight = term * term
        x, y, z = x * weight, y * weight, z * weight
        score, mass = score + term, mass + weight
        sx, sy, sz, su, sv, sw = sx + x, sy + y, sz + z, su + u * weight, sv + v * weight, sw + w * weight
        xu, xv, xw = xu + x * u, xv + x * v, xw + x * w
        yu, yv, yw = yu + y * u, yv + y * v, yw + y * w
        zu, zv, zw = zu + z * u, zv + z * v, zw + z * w
    values = mass, sx, sy, sz, su, sv, sw, xu, xv, xw, yu, yv, yw, zu, zv, zw, score
    for k in range(17):
        store(sums, (k, 0), values[k])
