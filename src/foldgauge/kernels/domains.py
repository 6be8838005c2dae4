"""Rigid domains by adaptive fitting (Wriggers and Schulten 1997), and register shifts.

Model and target have a row for each of the target's residues, and the model has NaN where it lacks one.
"""

import math

import numpy as np

from .jit import allocating_helper, brief_kernel, helper, kernel
from .lanes import WIDTH, aligned_zeros, bit_count, load, spread, store, total, where
from .subsets import enlarged, hash_keys, is_new, moments_of, subset_tables
from .superpose import pair_moments, solve_lanes, squared_deviation, weighted_fit
from .types import Float32s, Float32s2, Floats, Floats2, Ints

_FEWEST = 5  # pairs in a set that is still followed


@kernel
def rigid_sets(model: Floats2, target: Floats2, radii: Floats, epsilon: float, least: Ints, most_seeds: int) -> Ints:
    """Each residue's set, or -1. Set k is the largest among the residues left over, and needs `least[k]` of them."""
    labels = np.full(len(model), -1)
    free, free_model, free_target = np.empty(len(model), np.int64), np.empty(model.shape), np.empty(model.shape)
    free_radii = np.empty(len(model))
    for label in range(len(least)):
        count = 0
        for i in range(len(model)):
            if labels[i] < 0 and not math.isnan(model[i, 0]):
                free[count], free_radii[count] = i, radii[i]
                for k in range(3):
                    free_model[count, k], free_target[count, k] = model[i, k], target[i, k]
                count += 1
        if count < least[label]:
            break
        size, chosen = _largest_set(free_model[:count], free_target[:count], free_radii, epsilon, most_seeds)
        if size < least[label]:
            break
        for i in range(count):
            if chosen[i // WIDTH] >> i % WIDTH & 1:
                labels[free[i]] = label
    return labels


@allocating_helper
def _largest_set(model: Floats2, target: Floats2, radii: Floats, epsilon: float, most_seeds: int) -> tuple[int, Ints]:
    """The size and the bits of the largest set whose fit brings just that set within `epsilon`.

    A seed is the pairs within its radius of one atom in the target. Fitting and selecting anew lowers the sum of the
    squared distances capped at `epsilon`, so it ends. Each lane follows a seed until it meets a set seen before.
    """
    rows, nibbles, _ = subset_tables(pair_moments(model, target)[0])
    blocks, seeds = rows.shape[1] // WIDTH, min(len(model), most_seeds)
    distances, chosen, keys = aligned_zeros(blocks * WIDTH), np.zeros(blocks, np.int64), hash_keys(blocks)
    by_lane, transforms, codes = np.ones((16, WIDTH)), np.zeros((12, WIDTH)), np.zeros(WIDTH, np.int64)
    seen, visited, seeded, busy = np.zeros(1024, np.int64), 0, 0, 0
    best, best_size, best_squares, summed = np.zeros(blocks, np.int64), 0, 0.0, np.zeros(16)
    while busy or seeded < seeds:
        if 2 * (visited + seeds + WIDTH) > len(seen):
            seen = enlarged(seen, visited + seeds)
        for lane in range(WIDTH):
            while busy >> lane & 1 or seeded < seeds:
                radius = epsilon
                if not busy >> lane & 1:  # A transform that sends every atom to the seed measures from there.
                    seed, seeded = (2 * seeded + 1) * len(model) // (2 * seeds), seeded + 1
                    radius, codes[lane] = radii[seed], 0
                    for k in range(12):
                        transforms[k, lane] = rows[3 + k // 4, seed] if k % 4 == 3 else 0.0
                busy &= ~(1 << lane)
                size, code = _select(rows, transforms[:, lane], radius, keys, distances, chosen)
                code = 2 * code + 1
                if code == codes[lane] and size >= best_size:
                    sums = spread(np.float32(0))
                    for i in range(0, len(distances), WIDTH):
                        sums += where(chosen[i // WIDTH], load(distances, i), 0.0)
                    if size > best_size or total(sums) < best_squares:
                        best_size, best_squares = size, total(sums)
                        for block in range(blocks):
                            best[block] = chosen[block]
                if size >= _FEWEST and is_new(seen, code):
                    store(summed, 0, moments_of(chosen, 0, 1, -1, nibbles))
                    for k in range(16):
                        by_lane[k, lane] = summed[k]
                    codes[lane], busy, visited = code, busy | 1 << lane, visited + 1
                    break
        solve_lanes(by_lane, transforms)
    return best_size, best


@helper
def _select(
    rows: Float32s2, m: Floats, radius: float, keys: Ints, distances: Float32s, chosen: Ints
) -> tuple[int, int]:
    """Fill `distances` under one transform, and mark the pairs within the radius. Returns their number and hash."""
    transform = m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]
    size, code = 0, 0
    for block in range(len(chosen)):
        i = block * WIDTH
        x, y, z = load(rows, (0, i)), load(rows, (1, i)), load(rows, (2, i))
        squares = squared_deviation(transform, x, y, z, load(rows, (3, i)), load(rows, (4, i)), load(rows, (5, i)))
        store(distances, i, squares)
        chosen[block] = mask = squares <= radius * radius
        size, code = size + bit_count(mask), code + mask * keys[block]
    return size, code


@brief_kernel
def fit_sets(model: Floats2, target: Floats2, labels: Ints, count: int) -> Floats2:
    """The least-squares transform of each of the sets from 0 to below `count`, none of which may be empty."""
    moments, _, centres = pair_moments(model, target)
    transforms, weights = np.empty((count, 12)), np.empty(len(model))
    for label in range(count):
        for i in range(len(model)):
            weights[i] = labels[i] == label
        transform = weighted_fit(moments, weights, centres)
        for k in range(12):
            transforms[label, k] = transform[k]
    return transforms


@brief_kernel
def best_path(squares: Floats2, chain: Ints, epsilon: float, penalty: float) -> tuple[Ints, Floats]:
    """The fit (row of `squares`) that each residue follows, and its distance under that fit, by Viterbi's method.

    A residue costs d² / (d² + epsilon²), or nothing if it is missing. A change of fit within a chain costs `penalty`.
    """
    fits, length = squares.shape
    costs, origins, cheapest = np.zeros(fits), np.zeros((length, fits), np.int64), 0
    for i in range(length):
        changed = costs[cheapest] + (penalty if chain[i] == chain[max(i - 1, 0)] else 0.0)
        for k in range(fits):
            origins[i, k] = k if costs[k] <= changed else cheapest
            cost = 0.0 if math.isnan(squares[k, i]) else squares[k, i] / (squares[k, i] + epsilon * epsilon)
            costs[k] = min(costs[k], changed) + cost
        for k in range(fits):
            if costs[k] < costs[cheapest]:
                cheapest = k
    path, distances = np.empty(length, np.int64), np.empty(length)
    for i in range(length - 1, -1, -1):
        path[i], distances[i] = cheapest, math.sqrt(squares[cheapest, i])
        cheapest = origins[i, cheapest]
    return path, distances


@brief_kernel
def register_shifts(
    model: Floats2, target: Floats2, transforms: Floats2, path: Ints, positions: Ints, cutoff: float, reach: int
) -> Ints:
    """How many places further on, up to `reach`, the nearest of the target's residues within `cutoff` is, or 0.

    Residue i is moved by `transforms[path[i]]`, and gets 0 if it then lies within `cutoff` of its own place.
    """
    shifts = np.zeros(len(model), np.int64)
    for i in range(len(model)):
        transform, x, y, z = transforms[path[i]], model[i, 0], model[i, 1], model[i, 2]
        nearest = cutoff * cutoff
        if squared_deviation(transform, x, y, z, target[i, 0], target[i, 1], target[i, 2]) > nearest:
            for j in range(max(i - reach, 0), min(i + reach + 1, len(model))):
                square = squared_deviation(transform, x, y, z, target[j, 0], target[j, 1], target[j, 2])
                if square < nearest and abs(positions[j] - positions[i]) <= reach:
                    nearest, shifts[i] = square, positions[j] - positions[i]
    return shifts
