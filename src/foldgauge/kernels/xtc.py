"""Follow the bits of an XTC frame's compressed coordinates, without decoding them."""

from .jit import helper, kernel
from .records import byte_at
from .types import Bytes

_FEWEST_BITS, _MOST_BITS = 9, 72  # of an atom that is stored relative to its neighbour


@kernel
def packed_bits(data: Bytes, atoms: int, whole_bits: int, relative_bits: int) -> int:
    """How many bits hold exactly this many atoms, or -1 if the data break the format's rules.

    An atom's whole position is followed by a run of relative ones. A flag says whether five bits come before the run,
    which give its new length, and by how much the width of later relative positions changes.
    """
    at, run = 0, 0
    while atoms > 0:
        at, change = at + whole_bits + 1, 0
        if at > 8 * len(data) or not _FEWEST_BITS <= relative_bits <= _MOST_BITS:
            return -1
        if _bits(data, at - 1, 1):
            at, code = at + 5, _bits(data, at, 5)
            run, change = code // 3, code % 3 - 1
        at, atoms, relative_bits = at + run * relative_bits, atoms - 1 - run, relative_bits + change
    return at if atoms == 0 and _FEWEST_BITS <= relative_bits <= _MOST_BITS else -1


@helper
def _bits(data: Bytes, at: int, count: int) -> int:
    """A number of up to eight bits, of which the highest comes first."""
    pair = 0
    for place in range(at >> 3, (at >> 3) + 2):
        pair = 256 * pair + (int(byte_at(data, place)) if place < len(data) else 0)
    return pair >> (16 - (at & 7) - count) & (1 << count) - 1
