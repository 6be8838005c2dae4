"""The parser for mmCIF's `atom_site` loop."""

import math
from typing import Any

import numpy as np

from .jit import helper, kernel
from .records import (
    CERTAIN_BOUNDARY,
    CR,
    CUT_SHORT,
    LF,
    LONG_CHAIN_NAME,
    MAX_RECORDS,
    NINE,
    PACKED_SITE,
    POINT,
    SPACE,
    STOP,
    TOO_MANY,
    ZERO,
    Sites,
    byte_at,
    check_numbers,
    decimal,
    open_model,
    or_else,
    pack,
    packed,
    report,
)
from .types import Bytes, Ints, Ints2

# A row's value is taken from the first of two columns that has one, such as auth_seq_id and then label_seq_id.
X, Y, Z, NAME, RESIDUE, CHAIN, NUMBER, INSERTION, ALTLOC, ELEMENT, OCCUPANCY, B_FACTOR, GROUP, MODEL, MOLECULE = range(
    15
)

HASH, SEMICOLON, APOSTROPHE, QUOTE, UNDERSCORE, QUESTION, OPENING, CLOSING = b"#;'\"_?()"
_PREFIX = np.frombuffer(b"_atom_site.", np.uint8)
_LOOP, _DATA, _SAVE, _HETATM = map(packed, ["LOOP_", "DATA_", "SAVE_", "HETATM"])


@kernel
def find_atom_site(text: Bytes, at: int, line: int) -> tuple[int, int]:
    """Offset and line of the next `_atom_site.` tag that stands outside quotes and comments; the end if none does."""
    while at < len(text):
        start, stop, bare, at, line = _token(text, at, line)
        matched = 0
        while (
            bare and matched < min(len(_PREFIX), stop - start) and text[start + matched] | 32 == _PREFIX[matched] | 32
        ):
            matched += 1
        if matched == len(_PREFIX):
            return start, line
    return len(text), line


@kernel
def parse_atom_site(text: Bytes, at: int, line: int, width: int, columns: Ints2) -> tuple[Sites, Ints2, int, int]:
    """The rows of a loop `width` columns wide: records, a row for each model, and the offset and line of its end."""
    room = min((len(text) - at) // (2 * width) + 2, MAX_RECORDS)
    sites, models = np.empty(room, PACKED_SITE), np.empty((room + 1, 5), np.int64)
    starts, stops = np.zeros(width + 1, np.int64), np.zeros(width + 1, np.int64)
    count, model, model_name, molecule = 0, -1, 0, 0
    while True:
        filled, first_line = 0, line
        while filled < width:
            start, stop, bare, after, next_line = _token(text, at, line)
            if bare and (start == stop or _is_keyword(text, start, stop)):
                break
            at, line = after, next_line
            null = bare and stop - start == 1 and (text[start] == POINT or text[start] == QUESTION)
            starts[filled], stops[filled] = start, start if null else stop
            first_line = line if filled == 0 else first_line
            filled += 1
        if filled == 0:
            break
        name = _text(text, starts, stops, columns[MODEL], False) if filled == width else model_name
        if model < 0 or name != model_name:
            model, model_name = model + 1, name
            open_model(models, model, count, name)
        if filled < width or count == room:
            report(models, model, CUT_SHORT if filled < width else TOO_MANY, first_line)
            break
        site = sites[count]
        before, molecule = molecule, _text(text, starts, stops, columns[MOLECULE], False)
        site.line, site.boundary = first_line, CERTAIN_BOUNDARY if molecule != before else 0
        site.molecule = molecule
        site.hetero = _text(text, starts, stops, columns[GROUP], True) == _HETATM
        site.name = _text(text, starts, stops, columns[NAME], True)
        site.residue = _text(text, starts, stops, columns[RESIDUE], True)
        site.element = _text(text, starts, stops, columns[ELEMENT], True) & 0xFFFF
        site.insertion = _text(text, starts, stops, columns[INSERTION], False) & 0xFF
        site.altloc = _text(text, starts, stops, columns[ALTLOC], False) & 0xFF
        start, stop = _span(starts, stops, columns[CHAIN])
        site.chain, site.chain_end = pack(text, start, stop, False), pack(text, start + 8, stop, False)
        if stop - start > 16:
            report(models, model, LONG_CHAIN_NAME, first_line)
        for axis in range(3):
            site.xyz[axis] = _number(text, starts, stops, columns[X + axis])
        site.occupancy = or_else(_number(text, starts, stops, columns[OCCUPANCY]), 1.0)
        site.b_factor = _number(text, starts, stops, columns[B_FACTOR])
        number = _number(text, starts, stops, columns[NUMBER])
        check_numbers(site, 0.0 if site.hetero and math.isnan(number) else number, models, model)
        count += 1
        models[model, STOP] = count
    return sites[:count], models[: model + 1], at, line


@helper
def _token(text: Bytes, at: int, line: int) -> tuple[int, int, bool, int, int]:
    """The next value's start and stop, whether it is unquoted, where reading goes on, and the line there."""
    end = len(text)
    while at < end and byte_at(text, at) == SPACE:  # Aligned columns are mostly padding.
        at += 1
    while at < end:
        byte = byte_at(text, at)
        if byte > SPACE and byte != HASH:
            break
        line, at = line + (byte == LF), at + 1
        while byte == HASH and at < end and text[at] != LF and text[at] != CR:
            at += 1
    if at == end:
        return end, end, True, end, line
    start, first = at, byte_at(text, at)
    at += 1
    if first == APOSTROPHE or first == QUOTE:
        while at < end and text[at] != LF and not (text[at] == first and (at + 1 == end or text[at + 1] <= SPACE)):
            at += 1
        return start + 1, at, False, at + (at < end and text[at] != LF), line
    if first == SEMICOLON and (start == 0 or text[start - 1] == LF):
        while at < end and not (text[at] == SEMICOLON and text[at - 1] == LF):
            line, at = line + (text[at] == LF), at + 1
        return start + 1, at, False, min(at + 1, end), line
    while at < end and byte_at(text, at) > SPACE:
        at += 1
    return start, at, True, at, line


@helper
def _is_keyword(text: Bytes, start: int, stop: int) -> bool:
    if stop - start >= 5 and byte_at(text, start + 4) == UNDERSCORE:
        word = pack(text, start, start + 5, True)
        if word == _LOOP or word == _DATA or word == _SAVE:
            return True
    return bool(byte_at(text, start) == UNDERSCORE)


@helper
def _span(starts: Ints, stops: Ints, choices: Ints) -> tuple[Any, Any]:
    """An absent column has the index of the spare last entry, which is always empty."""
    first, second = np.uint64(choices[0]), np.uint64(choices[1])
    column = first if stops[first] > starts[first] else second
    return starts[column], stops[column]


@helper
def _text(text: Bytes, starts: Ints, stops: Ints, choices: Ints, upper: bool) -> int:
    start, stop = _span(starts, stops, choices)
    return pack(text, start, stop, upper)


@helper
def _number(text: Bytes, starts: Ints, stops: Ints, choices: Ints) -> float:
    """A standard uncertainty, as in 12.345(5), is left out."""
    start, stop = _span(starts, stops, choices)
    if stop > start and byte_at(text, stop - 1) == CLOSING:
        at = stop - 2
        while at > start and ZERO <= byte_at(text, at) <= NINE:
            at -= 1
        stop = at if at > start and byte_at(text, at) == OPENING else stop
    return decimal(text, start, stop)
