"""Look at 8 or 64 bytes of text at once, which spares a loop over the bytes. A *word* is 8 as one integer.

Numba has no vectors of bytes, so these are LLVM's, which it maps onto whatever registers the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import helper
from .types import Bytes

BLOCK = 64
LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(8)] + [-1])
"""For each count up to 8, the word in which so many of the first bytes are full."""
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_BYTES, _WORDS, _FLOATS = ir.VectorType(_BYTE, BLOCK), ir.VectorType(_WORD, 8), ir.VectorType(ir.DoubleType(), 8)
_EACH = 0x0101_0101_0101_0101


@helper
def word_at(text: Bytes, at: int) -> Any:
    """The word that starts at `at`, with its first byte lowest. It is 0 if it does not lie within the text."""
    return _word_at(text, at) if 0 <= at <= len(text) - 8 else 0


@helper
def capitals(word: int) -> Any:
    """The word in capital letters."""
    # A byte's top bit takes the carry from adding to its other seven, and so tells whether it is from a to z.
    seven = np.uint64(word & 127 * _EACH)
    small = np.int64((seven + np.uint64(31 * _EACH)) & ~(seven + np.uint64(5 * _EACH))) & ~word
    return word ^ small >> 2 & 32 * _EACH


@intrinsic  # type: ignore[untyped-decorator]
def _word_at(_: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, text, values[0], values[1], _WORD), align=1)

    return types.int64(text, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def bits_between(_: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """A bit for each of the `BLOCK` bytes from `at` on that is from `low` to `high`. All must lie within the text."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = builder.load(_address(context, builder, text, values[0], values[1], _BYTES), align=1)
        low, high = (_spread(builder, builder.trunc(value, _BYTE)) for value in values[2:])
        return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low)), _WORD)

    return types.int64(text, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def read_decimals(_: Any, words: Any, numbers: Any) -> Any:
    """Read eight `numbers` of 16 characters each, of which `words` has all the first halves and then all the second.

    A number must be blanks, perhaps a minus, and digits, with at most one point in its second half. Any other is NaN.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = (_address(context, builder, words, values[0], _WORD(at), _WORDS) for at in (0, 8))
        found = _decimals(builder, *(builder.load(half, align=8) for half in halves))
        builder.store(found, _address(context, builder, numbers, values[1], _WORD(0), _FLOATS), align=8)
        return context.get_dummy_value()

    return types.none(words, numbers), emit


def _decimals(b: Any, head: Any, tail: Any) -> Any:
    def words(value: int) -> Any:
        return _WORDS([value] * 8)

    def between(word: Any, low: str, high: str) -> Any:
        offsets = b.sub(b.bitcast(word, _BYTES), _BYTES([ord(low)] * BLOCK))
        found = b.icmp_unsigned("<=", offsets, _BYTES([ord(high) - ord(low)] * BLOCK))
        return b.bitcast(b.sext(found, _BYTES), _WORDS)

    def value_of(digits: Any) -> Any:
        """Digits are joined in pairs, then in fours, and then all."""
        for bits, mask in ((8, 0x00FF_00FF_00FF_00FF), (16, 0x0000_FFFF_0000_FFFF), (32, 0xFFFF_FFFF)):
            digits = b.and_(b.add(b.mul(digits, words(10 ** (bits // 8))), b.lshr(digits, words(bits))), words(mask))
        return digits

    def following(first: Any, second: Any) -> Any:
        """For each byte of `first`, the next of the 16."""
        return b.or_(b.lshr(first, words(8)), b.shl(second, words(56)))

    # What precedes the point moves up to take its place. A 1 in that place is the divisor.
    points = between(tail, ".", ".")
    one, has_point = b.and_(points, b.neg(points)), b.icmp_unsigned("!=", points, words(0))
    moved = b.select(has_point, b.sub(b.shl(one, words(8)), words(1)), words(0))
    shifted = b.or_(b.shl(tail, words(8)), b.lshr(head, words(56)))
    tail = b.or_(b.and_(shifted, moved), b.and_(tail, b.not_(moved)))
    head = b.select(has_point, b.or_(b.shl(head, words(8)), words(ord(" "))), head)
    divisor = b.select(has_point, value_of(one), words(1))
    # A fault is a byte that is neither a blank nor a minus or digit before a digit, or no digit where one must be.
    digits, signs = ([between(half, low, high) for half in (head, tail)] for low, high in ("09", "--"))
    faults = b.and_(b.not_(digits[1]), b.or_(b.select(has_point, b.not_(moved), words(0)), words(255 << 56)))
    mantissa = words(0)
    for half, digit, sign, later in zip((head, tail), digits, signs, (digits[1], words(255)), strict=True):
        sound = b.or_(between(half, " ", " "), b.and_(b.or_(digit, sign), following(digit, later)))
        faults = b.or_(faults, b.not_(sound))
        mantissa = b.add(b.mul(mantissa, words(10**8)), value_of(b.and_(b.and_(half, digit), words(15 * _EACH))))
    size = b.fdiv(b.sitofp(mantissa, _FLOATS), b.sitofp(divisor, _FLOATS))
    signed = b.select(b.icmp_unsigned("!=", b.or_(*signs), words(0)), b.fneg(size), size)
    return b.select(b.icmp_unsigned("==", faults, words(0)), signed, _FLOATS([float("nan")] * 8))


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, wanted: Any) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [at])
    return builder.bitcast(element, wanted.as_pointer())


def _spread(builder: Any, byte: Any) -> Any:
    first = builder.insert_element(_BYTES(None), byte, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))
