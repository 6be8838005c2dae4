"""The atom record that both file parsers fill, and the reading of its fields from bytes."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from .jit import helper, rare_helper
from .types import Bytes, Floats, Ints2

_NUMBERS = [("occupancy", "f4"), ("b_factor", "f4"), ("number", "i4"), ("line", "i4")]
_CODES = [("element", "S2"), ("insertion", "S1"), ("altloc", "S1"), ("hetero", "?"), ("boundary", "u1")]
_CHAINS = [("chain", "S16"), ("molecule", "S8")]  # mmCIF's auth_asym_id and label_asym_id
SITE = np.dtype([("xyz", "f8", (3,)), ("name", "S8"), ("residue", "S8"), *_CHAINS, *_NUMBERS, *_CODES], True)
# The same bytes as kernels see them: text as little-endian integers, which compare in one step.
_WORDS = [(name, "i8") for name in ("name", "residue", "chain", "chain_end", "molecule")]
_PACKED_CODES = [(name, kind.replace("S", "u")) for name, kind in _CODES]
PACKED_SITE = np.dtype([("xyz", "f8", (3,)), *_WORDS, *_NUMBERS, *_PACKED_CODES], True)
Sites = Annotated[NDArray[np.void], PACKED_SITE, 1]

# A structure's table of atoms, and of the alternate positions that were not chosen.
_ATOM_FIELDS = [("name", "S8"), ("occupancy", "f4"), ("b_factor", "f4"), ("element", "S2"), ("altloc", "S1")]
PACKED_ATOM = np.dtype([(name, kind.replace("S8", "i8").replace("S", "u")) for name, kind in _ATOM_FIELDS], True)
ATOM = np.dtype({"names": list(dict(_ATOM_FIELDS)), "formats": list(dict(_ATOM_FIELDS).values()), "itemsize": 24})
Atoms = Annotated[NDArray[np.void], PACKED_ATOM, 1]

# The bits of `boundary`, for a record that may begin a molecule. A TER record or a new segment id alone may also mark
# a gap. Both together are certain, and a new label_asym_id counts as both.
TER_RECORD, NEW_SEGMENT, CERTAIN_BOUNDARY = 1, 2, 3

# A parser describes each model by a row: its first record, its end, its first fault with the line, and its name.
START, STOP, FAULT, FAULT_LINE, MODEL_NAME = range(5)
CUT_SHORT, BAD_COORDINATE, BAD_NUMBER, LONG_CHAIN_NAME, TOO_MANY = range(1, 6)

# The numbers that a parser reads for a record, in an array that is as long as `read_decimals` needs.
X, Y, Z, NUMBER, OCCUPANCY, B_FACTOR = range(6)
NUMBERS = 8

MAX_COORDINATE = 1e5  # Å
MAX_RECORDS = 4_000_000  # in one file
SPACE, LF, CR = b" \n\r"
PLUS, MINUS, POINT, ZERO, NINE = b"+-.09"
UPPER_A, UPPER_Z, LOWER_A, LOWER_E, LOWER_Z = b"AZaez"
POWERS = 10.0 ** np.arange(23)


def packed(text: str) -> int:
    """Up to eight characters as the integer that kernels compare."""
    return int.from_bytes(text.encode(), "little")


@helper
def pack(text: Bytes, start: int, stop: int, upper: bool) -> int:
    """The first eight characters that are not blank, as one integer."""
    code, shift = 0, 0
    while start < stop and shift < 64:
        byte, start = byte_at(text, start), start + 1
        if byte > SPACE:
            code |= (byte - 32 if upper and LOWER_A <= byte <= LOWER_Z else byte) << shift
            shift += 8
    return code


@helper
def byte_at(text: Bytes, at: int) -> Any:
    # An unsigned index spares the test for counting from the end.
    return np.int64(text[np.uint64(at)])


@helper
def decimal(text: Bytes, at: int, stop: int) -> float:
    """The number in a field, or NaN if the field holds anything else."""
    while at < stop and byte_at(text, at) == SPACE:
        at += 1
    if at == stop:
        return math.nan
    sign = byte_at(text, at)
    at += sign == MINUS or sign == PLUS
    mantissa, digits, point, exponent = 0, 0, -1, 0
    while at < stop:
        byte = byte_at(text, at)
        if ZERO <= byte <= NINE:
            if digits < 18:
                mantissa, digits = 10 * mantissa + byte - ZERO, digits + 1
            elif point < 0:
                return math.nan
        elif byte == POINT and point < 0:
            point = digits
        else:
            break
        at += 1
    if at + 1 < stop and byte_at(text, at) | 32 == LOWER_E:
        direction = byte_at(text, at + 1)
        at += 1 + (direction == MINUS or direction == PLUS)
        if at == stop or not ZERO <= byte_at(text, at) <= NINE:
            return math.nan
        while at < stop and ZERO <= byte_at(text, at) <= NINE:
            exponent, at = min(10 * exponent + byte_at(text, at) - ZERO, 999), at + 1
        exponent = -exponent if direction == MINUS else exponent
    while at < stop and byte_at(text, at) == SPACE:
        at += 1
    exponent -= digits - point if point >= 0 else 0
    if at < stop or digits == 0 or exponent > 22:
        return math.nan
    value = mantissa * POWERS[exponent] if exponent >= 0 else mantissa / POWERS[min(-exponent, 22)]
    value = 0.0 if exponent < -40 else value / POWERS[-exponent - 22] if exponent < -22 else value
    return float(-value if sign == MINUS else value)


@rare_helper
def unusual_decimal(text: Bytes, at: int, stop: int) -> float:
    return decimal(text, at, stop)


@helper
def open_model(models: Ints2, index: int, start: int, name: int) -> None:
    models[index, MODEL_NAME] = name
    models[index, START], models[index, STOP], models[index, FAULT], models[index, FAULT_LINE] = start, start, 0, 0


@helper
def report(models: Ints2, index: int, fault: int, line: int) -> None:
    if not models[index, FAULT]:
        models[index, FAULT], models[index, FAULT_LINE] = fault, line


@helper
def set_numbers(site: Any, numbers: Floats, models: Ints2, index: int) -> None:
    """Fill in a record's numbers, and report its residue number or a coordinate if unusable."""
    number, occupancy = numbers[NUMBER], numbers[OCCUPANCY]
    site.occupancy, site.b_factor = 1.0 if math.isnan(occupancy) else occupancy, numbers[B_FACTOR]
    if not abs(number) < 1e9 or number != math.floor(number):
        report(models, index, BAD_NUMBER, site.line)
        number = 0.0
    site.number = int(number)
    for axis in range(3):
        site.xyz[axis] = numbers[X + axis]
        if not abs(site.xyz[axis]) <= MAX_COORDINATE:
            report(models, index, BAD_COORDINATE, site.line)
