"""The RMSD and the lDDT-PLI of a model's copies of a ligand, at their best chain mappings and symmetries.

`pairs` has the (target atom, model atom) pairs that any symmetry makes. Those that all make come first, and a row of
`choices` has the indices of one symmetry's other pairs. Terms are tabulated by pair, so that a symmetry costs one sum.
`maps[chain, residue]` is the
model's residue for a residue of the target, if that chain of the model stands for its chain.
"""

import math

import numpy as np

from .jit import allocating_helper, brief_kernel, helper, kernel
from .lanes import WIDTH, Lanes, load, spread, store, where
from .records import Atoms
from .sites import plain_fit, squared_distance
from .superpose import squared_deviation
from .types import Floats, Floats2, Floats3, Ints, Ints2, Mask2

CONTACT = 6.0  # Å
_COVERAGE_WINDOW = 0.2
_TIE = 1e-9
_CONTACT_SQUARE = CONTACT**2 - _TIE  # Rounding must not decide whether a distance of exactly 6 Å is a contact.


@helper
def _common_sum(terms: Floats, count: int) -> float:
    total = 0.0
    for pair in range(count):
        total += terms[pair]
    return total


@helper
def _summed(terms: Floats, pairs: Ints) -> float:
    total = 0.0
    for pair in pairs:
        total += terms[pair]
    return total


@brief_kernel
def least_rmsds(
    ligand: Floats2,
    poses: Floats3,
    pairs: Ints2,
    choices: Ints2,
    mapping_starts: Ints,
    mappings: Ints2,
    site: Ints2,
    xyz: Floats2,
    starts: Ints,
    model_xyz: Floats2,
    model_starts: Ints,
    maps: Ints2,
) -> tuple[Floats, Ints2, Floats2]:
    """For each pose its least RMSD or NaN, the rows of the mapping and the symmetry that give it, and the transform.

    A row of `site` has a residue, its column in `mappings`, and slots, padded with -1. The first slot is fitted, or
    all of them if fewer than three residues are paired.
    """
    rmsds, chosen, transforms = np.empty(len(poses)), np.zeros((len(poses), 2), np.int64), np.empty((len(poses), 12))
    points, squares = np.empty((2, site.size, 3)), np.empty(len(pairs))
    for at in range(len(poses)):
        least = math.inf
        for mapping in range(mapping_starts[at], mapping_starts[at + 1]):
            size = 0
            for place in range(2, site.shape[1]):
                for row in range(len(site)):
                    residue, chain, slot = site[row, 0], mappings[mapping, site[row, 1]], site[row, place]
                    if chain >= 0 and slot >= 0 and maps[chain, residue] >= 0:
                        x, y = model_xyz[model_starts[maps[chain, residue]] + slot], xyz[starts[residue] + slot]
                        for axis in range(3):
                            points[0, size, axis], points[1, size, axis] = x[axis], y[axis]
                        size += not math.isnan(x[0] + y[0])
                if place == 2 and size >= 3:
                    break
            if size < 3:
                continue
            transform = plain_fit(points[0, :size], points[1, :size])
            for pair in range(len(pairs)):
                x, y = poses[at, pairs[pair, 1]], ligand[pairs[pair, 0]]
                squares[pair] = squared_deviation(transform, x[0], x[1], x[2], y[0], y[1], y[2])
            common = _common_sum(squares, len(ligand) - choices.shape[1])
            for symmetry in range(len(choices) if common < least else 0):
                total = common + _summed(squares, choices[symmetry])
                if total < least * (1 - _TIE):
                    least, chosen[at, 0], chosen[at, 1] = total, mapping, symmetry
                    for k in range(12):
                        transforms[at, k] = transform[k]
        rmsds[at] = math.sqrt(least / len(ligand)) if least < math.inf else math.nan
    return rmsds, chosen, transforms


@helper
def _atom_named(name: int, atoms: Atoms, xyz: Floats2, first: int, stop: int, guess: int) -> int:
    if guess >= stop or atoms[guess].name != name:
        guess = first
        while guess < stop and atoms[guess].name != name:
            guess += 1
    return guess if guess < stop and not math.isnan(xyz[guess, 0]) else -1


@helper
def _squares(ends: Floats2, row: int, pair: int, atom: Floats) -> Lanes:
    x, y, z = load(ends, (row, pair)), load(ends, (row + 1, pair)), load(ends, (row + 2, pair))
    x, y, z = x - atom[0], y - atom[1], z - atom[2]
    return x * x + y * y + z * z


@helper
def _passed(error: Lanes) -> Lanes:
    passed = where(error <= 4.0, spread(1.0), 0.0)
    return where(error <= 0.5, 4.0, where(error <= 1.0, 3.0, where(error <= 2.0, 2.0, passed)))


@allocating_helper
def _count_contacts(
    ends: Floats2,
    choices: Ints2,
    common: int,
    added_limit: float,
    shell: Ints,
    residues: Ints,
    xyz: Floats2,
    starts: Ints,
    atoms: Atoms,
    twins: Ints,
    model_xyz: Floats2,
    model_starts: Ints,
    model_atoms: Atoms,
    counts: Floats2,
) -> None:
    """Write, for each symmetry, the tests passed and the contacts added between a pose and the model's `shell`.

    `ends` has x, y and z of the pairs' target atoms and then of their model atoms. `residues` are the target's for
    the model's. The first `common` pairs are in every symmetry. An added contact's square is within `added_limit`.
    """
    size = ends.shape[1]
    passed, added, gains = np.zeros(size), np.zeros(size), np.zeros(size)
    for symmetry in range(len(choices)):
        counts[0, symmetry] = 0.0
    for model_residue in shell:
        residue, may_exchange = residues[model_residue], False
        if residue < 0:
            continue
        first, stop = model_starts[model_residue], model_starts[model_residue + 1]
        for atom in range(starts[residue], starts[residue + 1]):
            guess = first + atom - starts[residue]
            partner = _atom_named(atoms[atom].name, model_atoms, model_xyz, first, stop, guess)
            if partner < 0 or math.isnan(xyz[atom, 0]):
                continue
            twin = -1
            if twins[atom] != atom:
                name = atoms[twins[atom]].name
                twin = _atom_named(name, model_atoms, model_xyz, first, stop, guess + twins[atom] - atom)
            for pair in range(0, size, WIDTH):
                squares, model_squares = _squares(ends, 0, pair, xyz[atom]), _squares(ends, 3, pair, model_xyz[partner])
                in_target, in_model = squares < _CONTACT_SQUARE, model_squares <= added_limit
                if not in_target | in_model:
                    continue
                distances = math.sqrt(squares)
                kept = where(in_target | in_model, _passed(abs(distances - math.sqrt(model_squares))), 0.0)
                store(passed, pair, load(passed, pair) + kept)
                store(added, pair, load(added, pair) + where(in_model & ~in_target, spread(1.0), 0.0))
                if twin >= 0:
                    errors = abs(distances - math.sqrt(_squares(ends, 3, pair, model_xyz[twin])))
                    store(gains, pair, load(gains, pair) + where(in_target | in_model, _passed(errors) - kept, 0.0))
                    may_exchange = True
        if may_exchange:
            gain = _common_sum(gains, common)
            for symmetry in range(len(choices)):
                counts[0, symmetry] += max(gain + _summed(gains, choices[symmetry]), 0.0)
            for pair in range(size):
                gains[pair] = 0.0
    always_passed, always_added = _common_sum(passed, common), _common_sum(added, common)
    for symmetry in range(len(choices)):
        counts[0, symmetry] += always_passed + _summed(passed, choices[symmetry])
        counts[1, symmetry] = always_added + _summed(added, choices[symmetry])


@kernel
def best_lddt_plis(
    ligand: Floats2,
    poses: Floats3,
    pairs: Ints2,
    choices: Ints2,
    mapping_starts: Ints,
    mappings: Ints2,
    contacts: int,
    with_added: bool,
    chains: Ints,
    allowed: Mask2,
    shell_starts: Ints,
    shells: Ints,
    model_chains: Ints,
    residues: Ints2,
    xyz: Floats2,
    starts: Ints,
    atoms: Atoms,
    twins: Ints,
    model_xyz: Floats2,
    model_starts: Ints,
    model_atoms: Atoms,
) -> Floats:
    """For each pose its highest lDDT-PLI or NaN, if the target's ligand has so many `contacts`.

    `chains` has all the target's: those of the columns of `mappings`, and then the others, nearest first. `shells`
    lists the model's residues around each pose, and `residues[chain, model residue]` the target's residue. Counts add
    up over pairs of chains, so each pair is counted once and a mapping costs one sum.
    """
    scores, ends = np.empty(len(poses)), np.empty((6, -(-len(pairs) // WIDTH) * WIDTH))
    added_limit = CONTACT**2 + _TIE if with_added else -1.0
    for row in range(6):
        for pair in range(len(pairs), ends.shape[1]):
            ends[row, pair] = math.nan
    mapped, totals, cuts = mappings.shape[1], np.empty((2, len(choices))), np.empty(allowed.shape[1] + 1, np.int64)
    for at in range(len(poses)):
        for pair in range(len(pairs)):
            for axis in range(3):
                ends[axis, pair], ends[3 + axis, pair] = ligand[pairs[pair, 0], axis], poses[at, pairs[pair, 1], axis]
        shell, near = shells[shell_starts[at] : shell_starts[at + 1]], 0
        for k in range(len(shell)):
            if k == 0 or model_chains[shell[k]] != model_chains[shell[k - 1]]:
                cuts[near], near = k, near + 1
        cuts[near], best, counted = len(shell), -1.0, 0
        entries, is_taken = np.zeros((len(chains), near), np.int64), np.zeros(len(chains), np.int64)
        counts = np.empty((1 + min(len(chains), mapped + near) * near, 2, len(choices)))
        for mapping in range(mapping_starts[at], mapping_starts[at + 1]):
            for symmetry in range(len(choices)):
                totals[0, symmetry], totals[1, symmetry] = 0.0, contacts
            for k in range(near):
                column, place = model_chains[shell[cuts[k]]], 0
                while place < mapped and mappings[mapping, place] != column:
                    place += 1
                # A chain that is not mapped adds its contacts as if it were the nearest chain outside the site.
                while mapped <= place < len(chains) and (
                    is_taken[place] > mapping or not allowed[chains[place], column]
                ):
                    place += 1
                if place == len(chains):
                    continue
                is_taken[place] = mapping + 1
                if not entries[place, k]:
                    entries[place, k] = counted = counted + 1
                    _count_contacts(
                        ends, choices, len(ligand) - choices.shape[1], added_limit, shell[cuts[k] : cuts[k + 1]],
                        residues[chains[place]], xyz, starts, atoms, twins, model_xyz, model_starts, model_atoms,
                        counts[counted],
                    )  # fmt: skip
                for symmetry in range(len(choices)):
                    totals[0, symmetry] += counts[entries[place, k], 0, symmetry]
                    totals[1, symmetry] += counts[entries[place, k], 1, symmetry]
            for symmetry in range(len(choices)):
                if totals[1, symmetry]:
                    best = max(best, totals[0, symmetry] / (4 * totals[1, symmetry]))
        scores[at] = best if best >= 0 else math.nan
    return scores


@brief_kernel
def count_contacts(ligand: Floats2, xyz: Floats2) -> int:
    count = 0
    for atom in range(len(xyz)):
        for other in range(len(ligand)):
            count += squared_distance(xyz[atom], ligand[other]) < _CONTACT_SQUARE
    return count


@brief_kernel
def assign(costs: Floats2, coverages: Floats2, width: int) -> Ints2:
    """Pairs of a row and a column, greedily by least cost among those whose coverage is near the highest left.

    Every `width` columns are a model by themselves. NaN marks a pair without a score. A tie goes to the higher
    coverage, and then to the first pair.
    """
    rows, columns = costs.shape
    chosen, count = np.empty((columns, 2), np.int64), 0
    for first in range(0, columns, width):
        is_struck = np.zeros(rows + width, np.bool_)
        for _ in range(min(rows, width)):
            highest, least, coverage = 0.0, math.inf, 0.0
            for is_choosing in range(2):
                for row in range(rows):
                    for k in range(0 if is_struck[row] else width):
                        cost, covered = costs[row, first + k], coverages[row, first + k]
                        if is_struck[rows + k] or math.isnan(cost):
                            continue
                        highest = max(highest, covered)
                        is_better = cost < least - _TIE or (cost <= least + _TIE and covered > coverage)
                        if is_choosing and is_better and covered >= highest - _COVERAGE_WINDOW - _TIE:
                            least, coverage, chosen[count, 0], chosen[count, 1] = cost, covered, row, first + k
            if not highest:
                break
            is_struck[chosen[count, 0]] = is_struck[rows + chosen[count, 1] - first] = True
            count += 1
    return chosen[:count]
