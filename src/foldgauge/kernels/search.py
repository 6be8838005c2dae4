"""The search for superpositions that bring many pairs close together, which GDT and TM-score share.

Each seed, a run of pairs, is fitted. A fit selects the pairs within a radius, those are fitted in turn, and so on
until a set comes up that this branch has selected before. Every fit is scored. Which sets are visited does not
depend on the order of work, so sixteen waiting sets are fitted at a time, one in each lane.
"""

from typing import Any

import numpy as np

from .jit import allocating_helper, helper, kernel
from .lanes import WIDTH, aligned_zeros, bit_count, least, load, lowest_bit, spread, store, total, where
from .superpose import pair_moments, solve_lanes, squared_deviation, uncentre
from .types import Float32s, Float32s2, Float32s3, Floats, Floats2, Ints, Ints2

TIE_CUTOFF = 4.0  # Å: the one cutoff whose best set, and not only its size, is used further
_SEED = -1
_PADDING = 1e15  # Å: far enough to score nothing, near enough for its square to stay finite


@kernel
def search(
    model: Floats2, target: Floats2, seeds: Ints2, radii: Floats2, widen: float, cutoffs: Floats, scales: Floats2
) -> Floats2:
    """The best transform for each of `cutoffs` and then for the row of `scales`, which has one or none.

    A seed (start, stop) branches once for each row of `radii`: its own fit selects within the row's first radius,
    and all later fits within the second. If under three pairs are selected, the radius grows by `widen` until there
    are three; with `widen` 0 that branch ends. At a cutoff the most pairs win, and at `TIE_CUTOFF` then the least sum
    of their squared distances. For the row (d0, reach) of `scales`, the greatest sum of 1 / (1 + d²/d0²) over d < reach
    wins.
    """
    moments, _, centres = pair_moments(model, target)
    rows, nibbles, before = subset_tables(moments)
    blocks = rows.shape[1] // WIDTH
    distances, chosen = aligned_zeros(blocks * WIDTH), np.zeros(blocks, np.int64)
    keys = hash_keys(blocks + len(radii))
    seen, visited = np.zeros(8192, np.int64), 0

    # A seed adds at most one set a branch and any other fit at most one, so this many can wait.
    room = WIDTH * (len(radii) + 1)
    waiting, branches, queued, seeded = np.ones((room, 16)), np.zeros(room, np.int64), 0, 0
    by_lane, lane_branches, transforms = np.ones((16, WIDTH)), np.zeros(WIDTH, np.int64), np.zeros((12, WIDTH))
    best, records = np.zeros((len(cutoffs) + len(scales), 12)), np.zeros((len(cutoffs) + len(scales), 2))
    for k in range(len(records)):
        records[k, 0] = -1.0

    while queued or seeded < len(seeds):
        while queued < WIDTH and seeded < len(seeds):
            store(waiting, (queued, 0), load(before, (seeds[seeded, 1], 0)) - load(before, (seeds[seeded, 0], 0)))
            branches[queued] = _SEED
            queued, seeded = queued + 1, seeded + 1
        batch = min(queued, WIDTH)
        queued -= batch
        for lane in range(batch):
            lane_branches[lane] = branches[queued + lane]
            for k in range(16):
                by_lane[k, lane] = waiting[queued + lane, k]
        solve_lanes(by_lane, transforms)
        if 4 * (visited + room) > len(seen):
            seen = enlarged(seen, visited + room)

        for lane in range(batch):
            is_seed, first = lane_branches[lane] == _SEED, max(lane_branches[lane], 0)
            radius = radii[first, 0 if is_seed else 1]
            score, size, code = measure_pairs(rows, transforms[:, lane], scales, radius, keys, distances, chosen)
            _count(distances, cutoffs, transforms, lane, records, best)
            if len(scales) and score > records[len(cutoffs), 0]:
                _keep(transforms, lane, np.float64(score), score, len(cutoffs), records, best)
            for branch in range(first, len(radii) if is_seed else first + 1):
                if branch > first:
                    radius = radii[branch, 0]
                    size, code = _select(distances, radius, keys, chosen)
                if size < 3 and widen > 0 and len(model) >= 3:
                    size, code = _select(distances, _widened(distances, radius, widen), keys, chosen)
                if size >= 3 and is_new(seen, (code + keys[blocks + branch]) | 1):
                    store(waiting, (queued, 0), moments_of(chosen, nibbles))
                    branches[queued] = branch
                    queued, visited = queued + 1, visited + 1

    for k in range(len(best)):
        uncentre(best[k], centres)
    return best


@allocating_helper
def subset_tables(moments: Floats2) -> tuple[Float32s2, Float32s3, Floats2]:
    """One padded row per axis; the moments of every subset of each four pairs; the moments before each pair."""
    n = len(moments)
    padded = -(-n // WIDTH) * WIDTH
    rows, nibbles = (
        aligned_zeros(6 * padded).reshape(6, padded),
        aligned_zeros(64 * padded).reshape(padded // 4, 16, 16),
    )
    before = np.zeros((n + 1, 16))
    for i in range(n):
        for k in range(6):
            rows[k, i] = moments[i, 1 + k]
        pair, bit = load(moments, (i, 0)), 1 << (i & 3)
        store(before, (i + 1, 0), load(before, (i, 0)) + pair)
        for subset in range(bit):
            store(nibbles, (i >> 2, bit + subset, 0), pair + load(nibbles, (i >> 2, subset, 0)))
    for i in range(n, padded):
        rows[3, i] = _PADDING
    return rows, nibbles, before


@helper
def measure_pairs(
    rows: Float32s2, m: Floats, scales: Floats2, radius: float, keys: Ints, distances: Float32s, chosen: Ints
) -> tuple[Any, int, int]:
    """Fill `distances` under a transform. Returns the sum for the scale, if there is one, and what `_select` would.

    One pass for all three lets the divisions overlap with the rest, which saves a tenth of a TM-score's time.
    """
    transform = m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]
    d0, reach = (scales[0, 0] * scales[0, 0], scales[0, 1] * scales[0, 1]) if len(scales) else (0.0, 0.0)
    sums, size, code = spread(np.float32(0)), 0, 0
    for block in range(len(chosen)):
        i = block * WIDTH
        x, y, z = load(rows, (0, i)), load(rows, (1, i)), load(rows, (2, i))
        squares = squared_deviation(transform, x, y, z, load(rows, (3, i)), load(rows, (4, i)), load(rows, (5, i)))
        store(distances, i, squares)
        if len(scales):
            sums += where(squares < reach, d0 / (d0 + squares), 0.0)
        chosen[block] = mask = squares <= radius * radius
        size, code = size + bit_count(mask), code + mask * keys[block]
    return total(sums), size, code


@helper
def _count(
    distances: Float32s, cutoffs: Floats, transforms: Floats2, lane: int, records: Floats2, best: Floats2
) -> None:
    """Keep the transform at each cutoff where it beats the record."""
    count = len(distances)
    for k in range(len(cutoffs) - 1, -1, -1):
        # Cutoffs rise, so the count at a wider one is a bound that often spares counting.
        needed = records[k, 0] + (cutoffs[k] != TIE_CUTOFF)
        if count < needed:
            continue
        limit, count = cutoffs[k] * cutoffs[k], 0
        for i in range(0, len(distances), WIDTH):
            count += bit_count(load(distances, i) <= limit)
        if count >= needed:
            sums = spread(np.float32(0))
            for i in range(0, len(distances), WIDTH):
                sums += where(load(distances, i) <= limit, load(distances, i), 0.0)
            if count > records[k, 0] or total(sums) < records[k, 1]:
                _keep(transforms, lane, float(count), total(sums), k, records, best)


@helper
def _keep(transforms: Floats2, lane: int, score: Any, tie_break: Any, k: int, records: Floats2, best: Floats2) -> None:
    records[k, 0], records[k, 1] = score, tie_break
    for element in range(12):
        best[k, element] = transforms[element, lane]


@helper
def _select(distances: Float32s, radius: float, keys: Ints, chosen: Ints) -> tuple[int, int]:
    """Mark the pairs within the radius, a bit each. Returns their number and a hash of the set."""
    size, code = 0, 0
    for block in range(len(chosen)):
        mask = load(distances, block * WIDTH) <= radius * radius
        chosen[block] = mask
        size += bit_count(mask)
        code += mask * keys[block]
    return size, code


@helper
def _widened(distances: Float32s, radius: float, step: float) -> float:
    """The radius after as many steps as it takes to reach three pairs."""
    first = second = third = spread(np.float32(np.inf))  # the three least in each lane
    for i in range(0, len(distances), WIDTH):
        square = load(distances, i)
        first, square = where(square < first, square, first), where(square < first, first, square)
        second, square = where(square < second, square, second), where(square < second, second, square)
        third = where(square < third, square, third)
    for _ in range(2):
        taken = 1 << lowest_bit(first <= least(first))
        first, second = where(taken, second, first), where(taken, third, second)
    return float(radius + step * np.ceil((np.sqrt(np.float64(least(first))) * (1 + 1e-6) - radius) / step))


@helper
def moments_of(chosen: Ints, nibbles: Float32s3) -> Any:
    a = b = c = d = spread(np.float32(0))
    for block in range(len(chosen)):
        mask = chosen[block]
        a += load(nibbles, (4 * block, mask & 15, 0))
        b += load(nibbles, (4 * block + 1, mask >> 4 & 15, 0))
        c += load(nibbles, (4 * block + 2, mask >> 8 & 15, 0))
        d += load(nibbles, (4 * block + 3, mask >> 12, 0))
    return (a + b) + (c + d)


@allocating_helper
def hash_keys(count: int) -> Ints:
    keys, state = np.zeros(count, np.int64), 1
    for k in range(count):
        state = (state ^ state >> 29) * 6364136223846793005 + 1442695040888963407
        keys[k] = state | 1
    return keys


@helper
def is_new(seen: Ints, code: int) -> bool:
    """Enter a non-zero hash into an open-addressed table."""
    at = code >> 36 & len(seen) - 1
    while seen[at]:
        if seen[at] == code:
            return False
        at = at + 1 & len(seen) - 1
    seen[at] = code
    return True


@allocating_helper
def enlarged(seen: Ints, needed: int) -> Ints:
    size = len(seen)
    while size < 16 * needed:
        size *= 2
    larger = np.zeros(size, np.int64)
    for code in seen:
        if code:
            is_new(larger, code)
    return larger
