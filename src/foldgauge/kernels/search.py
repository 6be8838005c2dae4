"""The search for superpositions that bring many pairs close together, which GDT and TM-score share.

Each seed, a run of pairs, is fitted. A fit selects the pairs within a radius, those are fitted in turn, and so on
until a set comes up that this branch has selected before. Every fit is scored. Which sets are visited does not
depend on the order of work, so sixteen waiting sets are fitted, scored and followed at a time, one in each lane.
Arrays of lanes are flat, so that the compiler knows their stride.
"""

import math
from typing import Any

import numpy as np

from .jit import helper, kernel, rare_helper
from .lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    bit_count,
    load,
    lowest_bit,
    spread,
    store,
    tallied,
    tally_above,
    transpose,
    upper_halves,
    where,
)
from .subsets import enlarged, hash_keys, is_new, moments_of, subset_tables
from .superpose import pair_moments, single_transforms, solve_lanes, squared_deviation, uncentre
from .types import Float32s, Float32s2, Floats, Floats2, Ints, Ints2

TIE_CUTOFF = 4.0  # Å: the one cutoff whose best set, and not only its size, is used further
_SEED = -1
_FAR = 1e18  # Å²: a squared distance that earns nothing, and whose square is finite in single precision


@kernel
def search(
    model: Floats2, target: Floats2, seeds: Ints2, radii: Floats2, widen: float, cutoffs: Floats, scales: Floats2
) -> tuple[Floats2, Floats]:
    """The best transform and its score for each of `cutoffs`, or for the one row of `scales`. The other is empty.

    A seed (start, stop) branches once for each row of `radii`: its own fit selects within the row's first radius,
    and all later fits within the second. If under three pairs are selected, the radius grows by `widen` until there
    are three; with `widen` 0 that branch ends. At a cutoff the most pairs win, and at `TIE_CUTOFF` then the least sum
    of their squared distances. For the row (d0, reach) of `scales`, the greatest sum of 1 / (1 + d²/d0²) over d < reach
    wins.
    """
    moments, _, centres = pair_moments(model, target)
    rows, nibbles, before = subset_tables(moments)
    blocks = rows.shape[1] // WIDTH
    distances, halves = aligned_zeros(rows.shape[1] * WIDTH), aligned_zeros(rows.shape[1] * WIDTH // 2)
    # A batch selects in turns. The first serves every lane, and the others serve the seeds' further branches.
    chosen, codes = np.empty(len(radii) * blocks * WIDTH, np.uint32), np.zeros((len(radii), 2 * WIDTH), np.int64)
    keys = hash_keys(blocks + len(radii))
    seen, visited = enlarged(keys[:0], len(seeds) * len(radii) // 2), 0

    # A seed adds at most one set a branch and any other fit at most one, so this many can wait.
    room = WIDTH * (len(radii) + 1)
    waiting, branches = np.zeros((room, 16)), np.zeros(room, np.int64)
    found, occupied = np.zeros(room, np.int64), np.zeros(room, np.int64)
    by_lane, lane_branches, transforms = np.zeros((16, WIDTH)), np.zeros(WIDTH, np.int64), np.zeros((12, WIDTH))
    lane_radii, scores, queued, seeded = np.zeros(WIDTH), np.zeros((2, WIDTH)), 0, 0
    best, records = np.zeros((len(cutoffs) + len(scales), 12)), np.zeros((len(cutoffs) + len(scales), 2))
    for k in range(len(records)):
        records[k, 0] = -1.0

    while queued or seeded < len(seeds):
        turns = 1
        while queued < WIDTH and seeded < len(seeds):
            store(waiting, (queued, 0), load(before, (seeds[seeded, 1], 0)) - load(before, (seeds[seeded, 0], 0)))
            branches[queued] = _SEED
            queued, seeded, turns = queued + 1, seeded + 1, len(radii)
        batch = min(queued, WIDTH)
        queued, busy = queued - batch, (1 << batch) - 1
        for lane in range(batch):
            lane_branches[lane] = branch = branches[queued + lane]
            lane_radii[lane] = radii[max(branch, 0), 0 if branch == _SEED else 1]
        transpose(waiting[queued:], by_lane)
        solve_lanes(by_lane, transforms)

        sums = _measure(rows, transforms, scales, distances, halves)
        if len(scales):
            store(scores, (0, 0), sums)
            _keep(busy & (sums > records[0, 0]), scores, transforms, records[0], best[0])
        _count(distances, halves, len(model), busy, cutoffs, transforms, scores, records, best)

        for turn in range(turns):
            if turn:
                store(lane_radii, 0, radii[turn, 0])
            for may_widen in (widen > 0 and len(model) >= 3, False):
                short = busy & _select(distances, lane_radii, keys, chosen[turn * blocks * WIDTH :], codes[turn])
                if not (short and may_widen):
                    break
                _widen(distances, short, widen, lane_radii, scores[0])

        # The sets are all looked up before any is summed, so that the waits for memory overlap.
        if 3 * (visited + room) > len(seen):
            seen = enlarged(seen, visited + room)
        count = 0
        for lane in range(batch):
            for turn in range(turns if lane_branches[lane] == _SEED else 1):
                code, branch = codes[turn, lane], max(lane_branches[lane], turn)
                if code:
                    branches[queued + count], found[count] = branch, turn * blocks * WIDTH + lane
                    occupied[count] = codes[turn, WIDTH + lane]
                    count += is_new(seen, (code + keys[blocks + branch]) | 1)
        for k in range(count):
            store(waiting, (queued + k, 0), moments_of(chosen, found[k], WIDTH, occupied[k], nibbles))
        queued, visited = queued + count, visited + count

    # The search runs in single precision. Scoring again in double makes each score true of its transform.
    exact = np.zeros(len(best))
    for k in range(len(best)):
        uncentre(best[k], centres)
        exact[k] = _score(model, target, best[k], scales, 0.0 if len(scales) else cutoffs[k])
    return best, exact


@helper
def _score(model: Floats2, target: Floats2, transform: Floats, scales: Floats2, cutoff: float) -> float:
    score = 0.0
    for i in range(len(model)):
        x, y = model[i], target[i]
        square = squared_deviation(transform, x[0], x[1], x[2], y[0], y[1], y[2])
        if not len(scales):
            score += square <= cutoff * cutoff
        elif square < scales[0, 1] * scales[0, 1]:
            score += 1 / (1 + square / (scales[0, 0] * scales[0, 0]))
    return score


@helper
def _measure(rows: Float32s2, transforms: Floats2, scales: Floats2, distances: Float32s, halves: Float32s) -> Lanes:
    """Fill in each pair's squared distance in each lane. Returns the sums for the scale, or else fills in `halves`."""
    transform, sums = single_transforms(transforms), spread(0.0)
    d0, reach = (scales[0, 0] * scales[0, 0], scales[0, 1] * scales[0, 1]) if len(scales) else (0.0, 0.0)
    reach = where(reach < _FAR, reach, _FAR)
    x, y, z, u, v, w = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5]
    for block in range(len(x) // WIDTH):
        terms = spread(np.float32(0))
        for half in range(WIDTH // 2):
            i = block * WIDTH + 2 * half
            a = squared_deviation(transform, x[i], y[i], z[i], u[i], v[i], w[i])
            b = squared_deviation(transform, x[i + 1], y[i + 1], z[i + 1], u[i + 1], v[i + 1], w[i + 1])
            store(distances, i * WIDTH, a)
            store(distances, (i + 1) * WIDTH, b)
            if len(scales):  # Division is slow, so two terms share one.
                a, b = where(a < reach, a + d0, _FAR), where(b < reach, b + d0, _FAR)
                terms += (a + b) / (a * b)
            else:
                store(halves, i * (WIDTH // 2), upper_halves(a, b))
        sums += terms
    return sums * d0


@helper
def _count(
    distances: Float32s,
    halves: Float32s,
    pairs: int,
    busy: int,
    cutoffs: Floats,
    transforms: Floats2,
    scores: Floats2,
    records: Floats2,
    best: Floats2,
) -> None:
    """Keep the transform at each cutoff where one of the busy lanes beats the record."""
    counts = spread(np.float32(pairs))
    for k in range(len(cutoffs) - 1, -1, -1):
        is_tied, limit = cutoffs[k] == TIE_CUTOFF, spread(np.float32(cutoffs[k] * cutoffs[k]))
        needed = records[k, 0] + (not is_tied)
        # Cutoffs rise, so the count at a wider one is a bound that often spares counting.
        if busy & (counts >= needed):
            counts = _most_within(halves, limit)
        if busy & (counts >= needed):
            counts, sums = _within(distances, limit)
            store(scores, (0, 0), counts)
            store(scores, (1, 0), sums if is_tied else spread(np.float32(0)))
            _keep(busy & (counts >= needed), scores, transforms, records[k], best[k])


@helper
def _most_within(halves: Float32s, limit: Lanes) -> Lanes:
    """A bound on the count of `_within` from the distances' leading bits, which is seldom higher and much cheaper."""
    limits = upper_halves(limit, limit)
    a = b = c = d = spread(np.float32(0))
    for i in range(0, len(halves), 4 * WIDTH):
        a, b = tally_above(a, load(halves, i), limits), tally_above(b, load(halves, i + WIDTH), limits)
        c, d = tally_above(c, load(halves, i + 2 * WIDTH), limits), tally_above(d, load(halves, i + 3 * WIDTH), limits)
    return 2 * len(halves) // WIDTH - ((tallied(a) + tallied(b)) + (tallied(c) + tallied(d)))


@helper
def _within(distances: Float32s, limit: Lanes) -> tuple[Lanes, Lanes]:
    """The number of squared distances up to the limit, and their sum."""
    counts = sums = spread(np.float32(0))
    for i in range(0, len(distances), 2 * WIDTH):
        a, b, one = load(distances, i), load(distances, i + WIDTH), spread(np.float32(1))
        counts += where(a <= limit, one, 0.0) + where(b <= limit, one, 0.0)
        sums += where(a <= limit, a, 0.0) + where(b <= limit, b, 0.0)
    return counts, sums


@rare_helper
def _keep(lanes: int, scores: Floats2, transforms: Floats2, record: Floats, best: Floats) -> None:
    """Keep the transform of each of these lanes that beats the record: by a greater first score, or a lower second."""
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & lanes - 1
        if scores[0, lane] > record[0] or (scores[0, lane] == record[0] and scores[1, lane] < record[1]):
            record[0], record[1] = scores[0, lane], scores[1, lane]
            for k in range(12):
                best[k] = transforms[k, lane]


@helper
def _select(distances: Float32s, radii: Floats, keys: Ints, chosen: Any, codes: Ints) -> Any:
    """Mark the pairs within each lane's radius, a bit each.

    `codes` gets a hash of each set, and then its occupied blocks for `moments_of`.
    Returns the lanes with under three pairs, whose hash is 0.
    """
    limits = spread(np.float32(0)) + load(radii, 0) * load(radii, 0)
    sizes, hashes, occupied = spread(np.uint32(0)), spread(np.int64(1)), spread(np.int64(0))
    for block in range(len(distances) // WIDTH // WIDTH):
        bits = spread(np.uint32(0))
        for k in range(WIDTH):
            bits = where(load(distances, (block * WIDTH + k) * WIDTH) <= limits, bits | 1 << k, bits)
        store(chosen, block * WIDTH, bits)
        sizes, hashes = sizes + bit_count(bits), hashes + spread(keys[block]) * bits
        occupied = where(bits > 0, occupied | 1 << (block & 63), occupied)
    store(codes, 0, where(sizes < 3, 0, hashes))
    store(codes, WIDTH, occupied)
    return sizes < 3


@rare_helper
def _widen(distances: Float32s, lanes: int, step: float, radii: Floats, thirds: Floats) -> None:
    """Grow the radii of these lanes by as many steps as it takes to reach three pairs."""
    first = second = third = spread(np.float32(np.inf))
    for i in range(0, len(distances), WIDTH):
        square = load(distances, i)
        first, square = where(square < first, square, first), where(square < first, first, square)
        second, square = where(square < second, square, second), where(square < second, second, square)
        third = where(square < third, square, third)
    store(thirds, 0, third)
    for lane in range(WIDTH):
        if lanes >> lane & 1:
            radii[lane] += step * np.ceil((math.sqrt(thirds[lane]) * (1 + 1e-6) - radii[lane]) / step)
