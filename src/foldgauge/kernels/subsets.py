"""Sets of pairs as bits, sixteen to a block: their moments, and a table of those that a search has visited."""

from typing import Any

import numpy as np

from .jit import allocating_helper, helper
from .lanes import WIDTH, Lanes, aligned_zeros, load, lowest_bit, spread, store
from .types import Float32s, Float32s2, Floats2, Ints

_PADDING = 1e15  # Å: far enough to score nothing, near enough for its square to stay finite


@allocating_helper
def subset_tables(moments: Floats2) -> tuple[Float32s2, Float32s, Floats2]:
    """One padded row per axis; the moments of every subset of each four pairs; the moments before each pair.

    The second is flat, with sixteen moments for each of sixteen subsets, and so 1,024 numbers for a block.
    """
    n = len(moments)
    padded = -(-n // WIDTH) * WIDTH
    rows, nibbles = aligned_zeros(6 * padded).reshape(6, padded), aligned_zeros(64 * padded)
    before = np.zeros((n + 1, 16))
    for i in range(n):
        for k in range(6):
            rows[k, i] = moments[i, 1 + k]
        pair, bit, table = load(moments, (i, 0)), 1 << (i & 3), 256 * (i >> 2)
        store(before, (i + 1, 0), load(before, (i, 0)) + pair)
        for subset in range(bit):
            store(nibbles, table + 16 * (bit + subset), pair + load(nibbles, table + 16 * subset))
    for i in range(n, padded):
        rows[3, i] = _PADDING
    return rows, nibbles, before


@helper
def moments_of(chosen: Any, first: int, step: int, occupied: int, nibbles: Float32s) -> Lanes:
    """The moments of the set whose blocks are `chosen[first::step]`.

    Block k is skipped as empty unless bit k % 64 of `occupied` is set. Most sets of a long, poor model are local.
    """
    a = b = c = d = spread(np.float32(0))
    blocks = len(nibbles) // 1024
    for start in range(0, blocks, 64):
        rest = occupied if blocks - start >= 64 else occupied & (1 << blocks - start) - 1
        while rest:
            block, rest = start + lowest_bit(rest), rest & rest - 1
            mask, table = chosen[np.uint64(first + block * step)], 1024 * block
            a += load(nibbles, table + (mask << 4 & 240))
            b += load(nibbles, table + 256 + (mask & 240))
            c += load(nibbles, table + 512 + (mask >> 4 & 240))
            d += load(nibbles, table + 768 + (mask >> 8 & 240))
    return (a + b) + (c + d)


@allocating_helper
def hash_keys(count: int) -> Ints:
    keys, state = np.zeros(count, np.int64), 1
    for k in range(count):
        state = (state ^ state >> 29) * 6364136223846793005 + 1442695040888963407
        keys[k] = state | 1
    return keys


@helper
def is_new(seen: Ints, code: int) -> Any:
    """Enter a non-zero hash into an open-addressed table."""
    at = code >> 36 & len(seen) - 1
    # This is one test that seldom holds, since the processor cannot foresee whether a set is new.
    while min(np.uint64(seen[at]), np.uint64(seen[at] ^ code)):
        at = at + 1 & len(seen) - 1
    was_free, seen[at] = seen[at] == 0, code
    return was_free


@allocating_helper
def enlarged(seen: Ints, needed: int) -> Ints:
    """A table with the same hashes and ample room for this many."""
    size = 1024
    while size < 16 * needed:
        size *= 2
    larger = np.zeros(size, np.int64)
    for code in seen:
        if code:
            is_new(larger, code)
    return larger
