"""Structural alignment's two steps, dynamic programming and superposition, for sixteen candidates at a time.

A candidate is a transform that carries the *target* onto the template, and each lane holds one. Chains are centred CA
coordinates. For each target residue, `paired` has four rows of lanes: x, y and z of its partner, and 1 if there is one.
"""

import math
from typing import Any

import numpy as np

from .jit import allocating_helper, brief_kernel, helper, kernel
from .lanes import WIDTH, aligned_zeros, bit_count, load, spread, store, transpose, where
from .superpose import single_transforms, solve_lanes, squared_deviation
from .types import Float32s, Float32s2, Floats, Floats2, Ints, Ints2

COIL, HELIX, STRAND = range(3)
_FLAT = 1e6  # Å: a d0 under which all pairs weigh the same
_ROW, _BITS = 4 * WIDTH, 32  # a residue's elements in `paired`, and the columns in a word of the trace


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


@brief_kernel
def fragment_runs(n: int, m: int, length: int, most: int) -> Ints2:
    """Up to `most` runs, on a Fibonacci lattice so that they cover both chains and all shifts evenly."""
    rows, columns = n - length + 1, m - length + 1
    runs = np.empty((min(most, rows * columns), 3), np.int64)
    for k in range(len(runs)):
        turns = k * (math.sqrt(5) - 1) / 2
        column = k % columns if len(runs) == rows * columns else int((turns - math.floor(turns)) * columns)
        runs[k, 0], runs[k, 1], runs[k, 2] = k * rows // len(runs), column, length
    return runs


@kernel
def fit_runs(target: Float32s2, template: Float32s2, runs: Ints2, d0: float, steps: int) -> tuple[Floats2, Floats]:
    """The transform and TM sum of each run (target start, template start, length): a plain fit, then `steps` more."""
    transforms, scores = np.zeros((len(runs), 12)), np.zeros(len(runs))
    # The target's side is gathered too, so that short runs cost little wherever they lie.
    residues, paired = aligned_zeros((len(target) + 3) * _ROW), aligned_zeros((len(target) + 3) * _ROW)
    target_points, template_points = _points(target, len(target) + 4), _points(template, len(target) + 4)
    lanes, sums, lengths, square = np.zeros((12, WIDTH)), np.zeros((17, WIDTH)), np.zeros(WIDTH), aligned_zeros(256)
    for first in range(0, len(runs), WIDTH):
        batch, longest = min(WIDTH, len(runs) - first), 0
        for lane in range(batch):
            longest, lengths[lane] = max(longest, runs[first + lane, 2]), runs[first + lane, 2]
        for side in range(2):
            points, gathered = (template_points, paired) if side else (target_points, residues)
            for at in range(0, longest, 4):
                for lane in range(batch):
                    store(square, lane * WIDTH, load(points, 4 * (runs[first + lane, side] + at + 1)))
                transpose(square, gathered[at * _ROW :])
        for at in range(longest):
            store(paired, at * _ROW + 3 * WIDTH, where(load(lengths, 0) > at, spread(np.float32(1)), 0.0))
        for k in range(12):
            store(lanes, (k, 0), spread(0.0))
        for step in range(steps + 1):
            _weigh(residues, paired, longest, lanes, d0 if step else _FLAT, sums)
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
    """The transform, TM sum and partners of each start, after an alignment and `steps` fits for each row of `schedule`.

    A row is (d0, gap, share). A pair earns 1 / (1 + d²/d0²) and `share` of `bonus[classes[i], j]`; opening a gap
    costs `gap`. With d0 = 0 the transform counts for nothing, and the alignment gets a plain fit.
    """
    n, m = len(target), len(template)
    transforms, scores, residue_map = (
        np.zeros((len(starts), 12)),
        np.zeros(len(starts)),
        np.empty((len(starts), n), np.int64),
    )
    residues, paired, points = aligned_zeros(n * _ROW), aligned_zeros(n * _ROW), _points(template, 0)
    above, earned, words = aligned_zeros(m * 2 * WIDTH), np.empty(bonus.shape, np.float32), -(-m // _BITS)
    trace, remaining = np.empty(n * words * 3 * WIDTH, np.uint32), np.empty(words * WIDTH, np.uint32)
    lanes, sums, partners = np.zeros((12, WIDTH)), np.zeros((17, WIDTH)), np.empty(n * WIDTH, np.uint32)
    for i in range(n):
        for axis in range(3):
            store(residues, i * _ROW + axis * WIDTH, spread(target[i, axis]))
    for first in range(0, len(starts), WIDTH):
        batch = min(WIDTH, len(starts) - first)
        for lane in range(batch):
            for k in range(12):
                lanes[k, lane] = starts[first + lane, k]
        for stage in range(len(schedule)):
            d0 = schedule[stage, 0]
            for k in range(len(bonus)):
                for j in range(m):
                    earned[k, j] = np.float32(schedule[stage, 2]) * bonus[k, j]
            _fill(target, points, classes, earned, lanes, d0, schedule[stage, 1], above, trace)
            _trace_back(trace, m, remaining, partners)
            for i in range(n):
                for lane in range(WIDTH):
                    for k in range(4):
                        paired[i * _ROW + k * WIDTH + lane] = points[4 * np.int64(partners[i * WIDTH + lane]) + k]
            for _ in range(steps):
                _weigh(residues, paired, n, lanes, d0 if d0 > 0 else _FLAT, sums)
                solve_lanes(sums, lanes)
        for lane in range(batch):
            scores[first + lane] = sums[16, lane]
            for k in range(12):
                transforms[first + lane, k] = lanes[k, lane]
            for i in range(n):
                residue_map[first + lane, i] = np.int64(partners[i * WIDTH + lane]) - 1
    return transforms, scores, residue_map


@allocating_helper
def _points(chain: Float32s2, spare: int) -> Float32s:
    """Four zeros for a gap, then x, y, z and 1 of each residue, and then `spare` more gaps."""
    points = aligned_zeros(4 * (len(chain) + 1 + spare))
    for i in range(len(chain)):
        for k in range(4):
            points[4 * i + 4 + k] = chain[i, k] if k < 3 else 1.0
    return points


@helper
def _fill(
    target: Float32s2,
    points: Float32s,
    classes: Ints,
    earned: Float32s2,
    lanes: Floats2,
    d0: float,
    gap: float,
    above: Float32s,
    trace: Any,
) -> None:
    """Needleman and Wunsch's table, with a cost for opening a gap and none for extending it.

    A cell has two values: the best sum up to it, and the best if a gap follows. They are the same if gaps are free.
    `trace` gets a bit for whether each of these ends in a pair, and for whether the better gap comes from above. A word
    holds the bits of 32 columns, the first of them in its highest bit.
    """
    r, zero, columns, at = single_transforms(lanes), spread(np.float32(0)), earned.shape[1], 0
    scale, floor = zero + d0 * d0, zero + (d0 * d0 + 1e-6)
    for j in range(2 * columns):
        store(above, j * WIDTH, zero)
    for i in range(len(target)):
        a, b, c, bonus = target[i, 0], target[i, 1], target[i, 2], earned[classes[i]]
        x = r[3] + r[0] * a + r[1] * b + r[2] * c
        y = r[7] + r[4] * a + r[5] * b + r[6] * c
        z = r[11] + r[8] * a + r[9] * b + r[10] * c
        diagonal = left = zero
        for word in range(-(-columns // _BITS)):
            pairs = pairs_before_gap = from_above = spread(np.uint32(0))
            for k in range(min(_BITS, columns - word * _BITS)):
                j, bit = word * _BITS + k, 1 << _BITS - 1 - k
                dx, dy, dz = x - points[4 * j + 4], y - points[4 * j + 5], z - points[4 * j + 6]
                pair = diagonal + bonus[j] + scale / (floor + dx * dx + dy * dy + dz * dz)
                diagonal = up = load(above, 2 * j * WIDTH)
                if gap:
                    up = load(above, (2 * j + 1) * WIDTH)
                skip, from_above = where(left > up, left, up), where(left <= up, from_above | bit, from_above)
                left, pairs = where(pair > skip, pair, skip), where(pair > skip, pairs | bit, pairs)
                store(above, 2 * j * WIDTH, left)
                if gap:
                    left = where(pair - gap > skip, pair - gap, skip)
                    pairs_before_gap = where(pair - gap > skip, pairs_before_gap | bit, pairs_before_gap)
                    store(above, (2 * j + 1) * WIDTH, left)
            store(trace, at, pairs)
            store(trace, at + WIDTH, pairs_before_gap if gap else pairs)
            store(trace, at + 2 * WIDTH, from_above)
            at += 3 * WIDTH


@helper
def _trace_back(trace: Any, columns: int, remaining: Any, partners: Any) -> None:
    """Give each row its partner's column plus 1, or 0. `remaining` has the bits of the columns not yet passed.

    In each row a path runs left to the first cell where it pairs or goes up, which is the lowest such bit of a word.
    """
    words, every = len(remaining) // WIDTH, (1 << WIDTH) - 1
    for word in range(words):
        store(remaining, word * WIDTH, spread(np.uint32(-1 << max(0, (word + 1) * _BITS - columns))))
    has_paired = every
    for i in range(len(partners) // WIDTH - 1, -1, -1):
        partner, running, before_gap = spread(np.uint32(0)), every, has_paired
        for word in range(words - 1, -1, -1):
            cells, at = load(remaining, word * WIDTH), (i * words + word) * 3 * WIDTH
            # No gap follows the cell that a path enters from a pair.
            pairs = load(trace, at + WIDTH) | where(before_gap, load(trace, at) & cells & 0 - cells, 0)
            stops = cells & (pairs | load(trace, at + 2 * WIDTH))
            stop = stops & 0 - stops
            is_pair = running & (stop & pairs > 0)
            partner = where(is_pair, (word + 1) * _BITS - bit_count(stop - 1), partner)
            store(remaining, word * WIDTH, where(running, 0 - where(is_pair, 2 * stop, stop), cells))
            running, before_gap = running & (stop < 1), before_gap & (cells < 1)
        store(partners, i * WIDTH, partner)
        has_paired = partner > 0


@helper
def _weigh(residues: Float32s, paired: Float32s, count: int, lanes: Floats2, d0: float, sums: Floats2) -> None:
    """The sixteen moments with each pair weighted by its TM term squared, and then the sum of those terms.

    The term is convex in d², so the fit with these weights cannot lower the sum.
    """
    transform, scale = single_transforms(lanes), np.float32(d0 * d0)
    score = sx = sy = sz = su = sv = sw = xu = xv = xw = yu = yv = yw = zu = zv = zw = spread(np.float32(0))
    mass = score + 1e-30
    for i in range(0, count * _ROW, _ROW):
        x, y, z = load(residues, i), load(residues, i + WIDTH), load(residues, i + 2 * WIDTH)
        u, v, w = load(paired, i), load(paired, i + WIDTH), load(paired, i + 2 * WIDTH)
        term = load(paired, i + 3 * WIDTH) * scale / (scale + squared_deviation(transform, x, y, z, u, v, w))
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
