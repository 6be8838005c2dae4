"""Pair two versions of one sequence, by their numbers or by alignment."""

import numpy as np

from .jit import brief_kernel, kernel
from .types import Bytes, Ints

MISSING = -1  # a residue that the numbering implies but the file lacks
MATCH, MISMATCH, GAP_EXTENSION = 16, -8, 1
_IMPOSSIBLE = -(2**40)
# What a cell records: that its best path ends in a gap, that its best gap skips a residue of `a` and not of `b`, that
# either gap is extended, and that its pair comes after a gap.
_GAP_WINS, _SKIPS_A, _EXTENDS_A, _EXTENDS_B, _AFTER_GAP = 1, 2, 4, 8, 16


@brief_kernel
def match_numbers(numbers: Ints, insertions: Bytes, other_numbers: Ints, other_insertions: Bytes) -> Ints:
    """For each residue the other chain's first unused one with the same number and insertion code, or -1."""
    size = 2 * len(other_numbers) + 1
    first, following = np.zeros(size, np.int64), np.zeros(len(other_numbers) + 1, np.int64)
    for j in range(len(other_numbers), 0, -1):
        bucket = other_numbers[j - 1] % size
        first[bucket], following[j] = j, first[bucket]
    residue_map = np.empty(len(numbers), np.int64)
    for i in range(len(numbers)):
        bucket = numbers[i] % size
        before, j = 0, first[bucket]
        while j and (other_numbers[j - 1] != numbers[i] or other_insertions[j - 1] != insertions[i]):
            before, j = j, following[j]
        residue_map[i] = j - 1
        if j and before:
            following[before] = following[j]
        elif j:
            first[bucket] = following[j]
    return residue_map


@brief_kernel
def count_pairs(kinds: Ints, other_kinds: Ints, residue_map: Ints, unknown: int) -> tuple[int, int, int]:
    """How many residues are paired, how many with their like, and how many with another known residue."""
    paired = identical = different = 0
    for i in range(len(kinds)):
        if residue_map[i] >= 0:
            a, b = kinds[i], other_kinds[residue_map[i]]
            known = a != unknown and b != unknown
            paired, identical, different = paired + 1, identical + (known and a == b), different + (known and a != b)
    return paired, identical, different


@kernel
def align_sequences(a: Ints, b: Ints, gap_in_a: Ints, gap_in_b: Ints, cut_a: Ints, cut_b: Ints, unknown: int) -> Ints:
    """For each position of `a` its partner in `b`, or -1. Overhangs at the ends are free.

    `gap_in_a[i]` is the cost of opening a gap before position i of `a`, and likewise for `b`. `cut_a[i]` is the cost
    of running on without a gap into position i where only `a` is broken there.
    """
    n, m = len(a), len(b)
    moves = np.empty((n + 1, m + 1), np.uint8)
    scores, gapped, skipping_a = np.zeros(m + 1, np.int64), np.zeros(m + 1, np.int64), np.empty(m + 1, np.int64)
    for j in range(m + 1):
        skipping_a[j] = _IMPOSSIBLE
    best, end_i, end_j = 0, 0, 0
    for i in range(1, n + 1):
        diagonal, diagonal_gapped, left, skipping_b, kind = 0, 0, 0, _IMPOSSIBLE, a[i - 1]
        silent, opening, cut = kind == MISSING or kind == unknown, gap_in_a[i], cut_a[i - 1]
        for j in range(1, m + 1):
            at, other = np.uint64(j), b[np.uint64(j - 1)]
            gain = 0 if silent or other == MISSING or other == unknown else MATCH if kind == other else MISMATCH
            straight = diagonal - abs(cut - cut_b[np.uint64(j - 1)])
            open_b, open_a = left - opening, scores[at] - gap_in_b[at]
            move = _EXTENDS_B * (skipping_b > open_b) + _EXTENDS_A * (skipping_a[at] > open_a)
            move += _AFTER_GAP * (diagonal_gapped > straight)
            skipping_b = max(skipping_b, open_b) - GAP_EXTENSION * (other != MISSING)
            skipping_a[at] = max(skipping_a[at], open_a) - GAP_EXTENSION * (kind != MISSING)
            paired, diagonal, diagonal_gapped = gain + max(straight, diagonal_gapped), scores[at], gapped[at]
            gapped[at] = max(skipping_b, skipping_a[at])
            scores[at] = left = max(paired, gapped[at])
            moves[i, at] = move + _GAP_WINS * (left != paired) + _SKIPS_A * (gapped[at] != skipping_b)
        for j in range(1 if i == n else m, m + 1):
            if scores[j] > best:
                best, end_i, end_j = scores[j], i, j
    residue_map = np.empty(n, np.int64)
    for i in range(n):
        residue_map[i] = -1
    i, j, forced = end_i, end_j, 0
    while i > 0 and j > 0:
        move = moves[i, j]
        if not (forced or move & _GAP_WINS):
            residue_map[i - 1], i, j, forced = j - 1, i - 1, j - 1, move & _AFTER_GAP
        elif forced == _EXTENDS_A or (forced != _EXTENDS_B and move & _SKIPS_A):
            i, forced = i - 1, move & _EXTENDS_A
        else:
            j, forced = j - 1, move & _EXTENDS_B
    return residue_map
