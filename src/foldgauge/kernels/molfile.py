"""The fixed-column parser for the atoms and bonds of an MDL molfile in the form V2000."""

import numpy as np

from .jit import brief_kernel, helper
from .records import LF, MAX_COORDINATE, SPACE, UPPER_A, UPPER_Z, byte_at, decimal, pack
from .types import Bytes, Floats2, Ints

BAD_COUNTS, CUT_SHORT, BAD_COORDINATE, BAD_ELEMENT, BAD_BOND, SURPLUS = range(1, 7)


@brief_kernel
def parse_molfile(text: Bytes, at: int, numbers: Bytes) -> tuple[Floats2, Ints, int, int]:
    """The heavy atoms' coordinates, their graph, and a fault with its line, counted from the counts line at `at`.

    The graph is the atomic numbers followed by two atoms and an order for each bond. `numbers` has the atomic number
    for each packed symbol of up to two capital letters.
    """
    stop = _line_stop(text, at)
    atoms, bonds = _whole(text, at, stop), _whole(text, at + 3, stop)
    xyz, graph = np.empty((max(atoms, 0), 3)), np.empty(max(atoms, 0) + 3 * max(bonds, 0), np.int64)
    places = np.empty(max(atoms, 0), np.int64)
    fault, line, heavy, filled = BAD_COUNTS if atoms < 0 or bonds < 0 else 0, 0, 0, 0
    while not fault and line <= atoms + bonds:
        at, line = min(stop + 1, len(text)), line + 1
        stop = _line_stop(text, at)
        is_property = stop > at and UPPER_A <= byte_at(text, at) <= UPPER_Z
        if line > atoms + bonds:
            fault = SURPLUS if _whole(text, at, stop) > 0 and _whole(text, at + 3, stop) > 0 else 0
        elif is_property or stop - at < (32 if line <= atoms else 9):
            fault = CUT_SHORT
        elif line <= atoms:
            symbol = pack(text, at + 30, min(at + 34, stop), True)
            number = numbers[symbol] if 0 <= symbol < len(numbers) else 0
            fault = 0 if number else BAD_ELEMENT
            for axis in range(3):
                xyz[heavy, axis] = decimal(text, at + 10 * axis, at + 10 * axis + 10)
                fault = fault if abs(xyz[heavy, axis]) <= MAX_COORDINATE else BAD_COORDINATE
            graph[heavy], places[line - 1] = number, heavy if number > 1 else -1
            heavy += number > 1
            filled = heavy
        else:
            first, second, order = _whole(text, at, stop), _whole(text, at + 3, stop), _whole(text, at + 6, stop)
            if not (0 < first <= atoms and 0 < second <= atoms and first != second and order >= 0):
                fault = BAD_BOND
            elif places[first - 1] >= 0 and places[second - 1] >= 0:
                graph[filled], graph[filled + 1], graph[filled + 2] = places[first - 1], places[second - 1], order
                filled += 3
    return xyz[:heavy], graph[:filled], fault, line


@helper
def _line_stop(text: Bytes, at: int) -> int:
    while at < len(text) and byte_at(text, at) != LF:
        at += 1
    return at


@helper
def _whole(text: Bytes, at: int, stop: int) -> int:
    """The number in a field of three columns, or -1."""
    end = min(at + 3, stop)
    while end > at and byte_at(text, end - 1) <= SPACE:
        end -= 1
    value = decimal(text, at, max(at, end))
    return int(value) if 0 <= value <= 999 and value == int(value) else -1
