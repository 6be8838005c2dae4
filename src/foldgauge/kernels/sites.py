"""What lies around ligands, and the ways to map a binding site's chains onto a model's.

Lists of uneven length come as two arrays: list k is `members[starts[k]:starts[k + 1]]`.
"""

import math

import numpy as np

from .jit import allocating_helper, brief_kernel, helper
from .superpose import pair_moments, squared_deviation, weighted_fit
from .types import Floats, Floats2, Floats3, Ints, Ints2, Mask, Mask2

_STEPS_PER_MAPPING = 100


@helper
def squared_distance(x: Floats, y: Floats) -> float:
    return float((x[0] - y[0]) ** 2 + (x[1] - y[1]) ** 2 + (x[2] - y[2]) ** 2)


@brief_kernel
def groups_within(xyz: Floats2, bounds: Ints, poses: Floats3, radius: float) -> tuple[Ints, Ints]:
    """For each pose, the groups of atoms `xyz[bounds[k]:bounds[k + 1]]` that have one within `radius` of it."""
    starts, members = np.zeros(len(poses) + 1, np.int64), np.empty(len(poses) * (len(bounds) - 1), np.int64)
    count = 0
    for at in range(len(poses)):
        pose, extent = poses[at], 0.0
        centre = pose[len(pose) // 2]
        for atom in range(len(pose)):
            extent = max(extent, squared_distance(pose[atom], centre))
        reach = (math.sqrt(extent) + radius + 1e-6) ** 2
        for group in range(len(bounds) - 1):
            is_near = False
            for other in range(bounds[group], bounds[group + 1]):
                if squared_distance(xyz[other], centre) <= reach:
                    for atom in range(len(pose)):
                        if squared_distance(xyz[other], pose[atom]) <= radius * radius:
                            is_near = True
                            break
                    if is_near:
                        members[count], count = group, count + 1
                        break
        starts[at + 1] = count
    return starts, members[:count]


@allocating_helper
def plain_fit(model: Floats2, target: Floats2) -> Floats:
    moments, _, centres = pair_moments(model, target)
    weights = np.empty(len(model))
    for at in range(len(weights)):
        weights[at] = 1.0
    return weighted_fit(moments, weights, centres)


@allocating_helper
def _all_mappings(allowed: Mask2, chains: Ints, near: Ints, found: Ints2) -> int:
    """Fill `found` with the mappings that leave a chain out only for lack of a partner. Returns -1 if it overflows."""
    size = len(chains)
    may_lack, is_used = np.zeros(size, np.bool_), np.zeros(len(near) + 1, np.bool_)
    for site in range(size):
        spare = 0
        for column in near:
            spare += allowed[chains[site], column]
        may_lack[site] = spare == 0
        for other in range(size):
            is_rival = False
            for column in near:
                is_rival |= allowed[chains[site], column] and allowed[chains[other], column]
            spare -= is_rival
        may_lack[site] |= spare < 0
    # A choice is a place in `near` counted from 1, and the place after its end stands for no chain.
    choices, depth, count = np.zeros(size + 1, np.int64), 0, 0
    for _ in range(_STEPS_PER_MAPPING * (len(found) + size * len(near) + size)):
        if depth == size:
            is_full, depth = True, depth - 1
            for site in range(size):
                for k in range(len(near) if choices[site] > len(near) else 0):
                    is_full &= is_used[k] or not allowed[chains[site], near[k]]
            if is_full and count == len(found):
                break
            for site in range(size if is_full else 0):
                found[count, site] = near[choices[site] - 1] if choices[site] <= len(near) else -1
            count += is_full
        if depth < 0:
            return count
        k = choices[depth]
        if k:
            is_used[k - 1] = False
        while k < len(near) and (is_used[k] or not allowed[chains[depth], near[k]]):
            k += 1
        if k < len(near) or (k == len(near) and may_lack[depth]):
            choices[depth], is_used[k], choices[depth + 1] = k + 1, True, 0
            depth += 1
        else:
            depth -= 1
    return -1


@allocating_helper
def _fitted_mappings(
    allowed: Mask2, chains: Ints, near: Ints, shell: Ints2, maps: Ints2, ca: Floats2, model_ca: Floats2, found: Ints2
) -> int:
    """Fit each of the site's chains on each partner in turn, and give the other chains the closest partners left."""
    count, points = 0, np.empty((2, len(shell), 3))
    for anchor in range(len(chains)):
        for partner in near:
            size = 0
            for at in range(len(shell) if allowed[chains[anchor], partner] else 0):
                residue = shell[at, 0]
                if shell[at, 1] == chains[anchor] and maps[partner, residue] >= 0:
                    for axis in range(3):
                        points[0, size, axis] = model_ca[maps[partner, residue], axis]
                        points[1, size, axis] = ca[residue, axis]
                    size += 1
            if not size:
                continue
            transform, is_used = plain_fit(points[0, :size], points[1, :size]), np.zeros(len(maps), np.bool_)
            is_used[partner] = True
            for site in range(len(chains)):
                best, found[count, site] = -1.0, partner if site == anchor else -1
                for column in near:
                    if site == anchor or is_used[column] or not allowed[chains[site], column]:
                        continue
                    closeness = 0.0
                    for at in range(len(shell)):
                        if shell[at, 1] == chains[site] and maps[column, shell[at, 0]] >= 0:
                            x, y = model_ca[maps[column, shell[at, 0]]], ca[shell[at, 0]]
                            closeness += 1 / (1 + squared_deviation(transform, x[0], x[1], x[2], y[0], y[1], y[2]))
                    if closeness > best:
                        best, found[count, site] = closeness, column
                if found[count, site] >= 0:
                    is_used[found[count, site]] = True
            count += 1
    return count


@brief_kernel
def chain_mappings(
    allowed: Mask2,
    chains: Ints,
    near_starts: Ints,
    near: Ints,
    most: int,
    shell: Ints2,
    maps: Ints2,
    ca: Floats2,
    model_ca: Floats2,
) -> tuple[Ints, Ints2, Mask]:
    """For each pose, rows that give each of the site's `chains` one of the model's chains `near` the pose, or -1.

    The third value tells the poses that have over `most` mappings. They get only those that superpositions of the
    `shell` suggest, which lists the residues around the target's ligand with their chains.
    """
    poses = len(near_starts) - 1
    starts, is_partial = np.zeros(poses + 1, np.int64), np.zeros(poses, np.bool_)
    mappings = np.empty((poses * most + len(chains) * len(near), len(chains)), np.int64)
    for at in range(poses):
        columns, rest = near[near_starts[at] : near_starts[at + 1]], mappings[starts[at] :]
        count = _all_mappings(allowed, chains, columns, rest[:most])
        if count < 0:
            is_partial[at], count = True, _fitted_mappings(allowed, chains, columns, shell, maps, ca, model_ca, rest)
        starts[at + 1] = starts[at] + count
    return starts, mappings[: starts[poses]], is_partial
