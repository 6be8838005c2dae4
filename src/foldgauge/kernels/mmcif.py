"""The parser for mmCIF's `atom_site` loop."""

import math
from typing import Any

import numpy as np

from .jit import helper, kernel
from .lanes import bit_count, lowest_bit
from .records import (
    B_FACTOR,
    CERTAIN_BOUNDARY,
    CR,
    CUT_SHORT,
    LF,
    LONG_CHAIN_NAME,
    MAX_RECORDS,
    NINE,
    NUMBER,
    NUMBERS,
    PACKED_SITE,
    POINT,
    SPACE,
    STOP,
    TOO_MANY,
    ZERO,
    Sites,
    byte_at,
    open_model,
    pack,
    packed,
    report,
    set_numbers,
    unusual_decimal,
)
from .types import Bytes, Floats, Ints, Ints2
from .words import BLOCK, LOW_BYTES, bits_between, capitals, read_decimals, word_at

# A row's value is taken from the first of two columns that has one, such as auth_seq_id and then label_seq_id.
# The fields begin with the numbers of `records`.
NAME, RESIDUE, ELEMENT, GROUP = range(6, 10)  # text that is read in capitals
CHAIN, INSERTION, ALTLOC, MODEL, MOLECULE = range(10, 15)  # text that keeps its case

HASH, SEMICOLON, APOSTROPHE, QUOTE, UNDERSCORE, QUESTION, OPENING, CLOSING = b"#;'\"_?()"
_BLANKS = packed(" " * 8)
_PREFIX = np.frombuffer(b"_atom_site.", np.uint8)
_LOOP, _DATA, _SAVE, _HETATM = map(packed, ["LOOP_", "DATA_", "SAVE_", "HETATM"])


@kernel
def find_atom_site(text: Bytes, at: int, line: int) -> tuple[int, int]:
    """Offset and line of the next `_atom_site.` tag that stands outside quotes and comments; the end if none does."""
    scanned = at
    while at < len(text):
        if at >= scanned:
            at, line, scanned = _skip_values(text, at, line)
        start, stop, bare, at, line = _token(text, at, line)
        matched = 0
        while (
            bare and matched < min(len(_PREFIX), stop - start) and text[start + matched] | 32 == _PREFIX[matched] | 32
        ):
            matched += 1
        if matched == len(_PREFIX):
            return start, line
    return len(text), line


@helper
def _skip_values(text: Bytes, at: int, line: int) -> tuple[int, int, int]:
    """Pass over lines that can hold no tag and begin no text field. The third result is how far this has looked."""
    ahead, line_ahead = at, line
    while ahead + BLOCK <= len(text):
        if bits_between(text, ahead, UNDERSCORE, UNDERSCORE) | bits_between(text, ahead, SEMICOLON, SEMICOLON):
            break
        ends = bits_between(text, ahead, LF, LF)
        if ends:
            at, line = ahead + lowest_bit(ends), line_ahead
        ahead, line_ahead = ahead + BLOCK, line_ahead + bit_count(ends)
    return at, line, ahead + BLOCK


@kernel
def parse_atom_site(text: Bytes, at: int, line: int, width: int, columns: Ints2) -> tuple[Sites, Ints2, int, int]:
    """The rows of a loop `width` columns wide: records, a row for each model, and the offset and line of its end."""
    room = min((len(text) - at) // (2 * width) + 2, MAX_RECORDS)
    sites, models = np.empty(room, PACKED_SITE), np.empty((room + 1, 5), np.int64)
    spans = np.empty(2 * width + BLOCK, np.int64)  # each value's start and stop
    words, fields, numbers = np.empty(len(columns), np.int64), np.zeros(4 * NUMBERS, np.int64), np.empty(NUMBERS)
    count, model, model_name, molecule = 0, -1, 0, 0
    while True:
        filled, first_line, start = 0, line, at
        while start < len(text) and byte_at(text, start) <= SPACE:
            first_line, start = first_line + (byte_at(text, start) == LF), start + 1
        end = _split_line(text, start, width, spans) if start > at else 0
        if end:
            filled, at, line = width, end, first_line
        while filled < width:
            start, stop, bare, after, next_line = _token(text, at, line)
            if bare and (start == stop or _is_keyword(text, start, stop)):
                break
            at, line = after, next_line
            spans[2 * filled], spans[2 * filled + 1] = start, start if bare and _is_null(text, start, stop) else stop
            first_line = line if filled == 0 else first_line
            filled += 1
        if filled == 0:
            break
        spans[2 * width] = spans[2 * width + 1] = 0  # An absent column has this index.
        if filled == width:
            for field in range(NAME):
                start, stop = _span(text, spans, columns, field)
                _set_field(fields, field, text, start, _without_uncertainty(text, start, stop))
            for field in range(NAME, MOLECULE + 1):
                start, stop = _span(text, spans, columns, field)
                words[field] = _text(text, start, stop, end > 0, field < CHAIN)
        name = words[MODEL] if filled == width else model_name
        if model < 0 or name != model_name:
            model, model_name = model + 1, name
            open_model(models, model, count, name)
        if filled < width or count == room:
            report(models, model, CUT_SHORT if filled < width else TOO_MANY, first_line)
            break
        site = sites[count]
        site.line, site.boundary = first_line, CERTAIN_BOUNDARY if words[MOLECULE] != molecule else 0
        site.molecule = molecule = words[MOLECULE]
        site.hetero, site.name, site.residue = words[GROUP] == _HETATM, words[NAME], words[RESIDUE]
        site.element, site.insertion, site.altloc = words[ELEMENT] & 0xFFFF, words[INSERTION] & 255, words[ALTLOC] & 255
        start, stop = _span(text, spans, columns, CHAIN)
        site.chain, site.chain_end = words[CHAIN], pack(text, start + 8, stop, False)
        if stop - start > 16:
            report(models, model, LONG_CHAIN_NAME, first_line)
        _read_fields(fields, text, numbers)
        if site.hetero and math.isnan(numbers[NUMBER]):
            numbers[NUMBER] = 0.0
        set_numbers(site, numbers, models, model)
        count += 1
        models[model, STOP] = count
    return sites[:count], models[: model + 1], at, line


@helper
def _split_line(text: Bytes, at: int, width: int, spans: Ints) -> int:
    """If the rest of the line is one row of values without blanks in them, fill `spans` and return the row's end.

    Nearly all rows are like that. For any other this returns 0, and `_token` must read it.
    """
    count, carry, ends, marks = 0, 0, 0, 0
    while not ends:
        if at + BLOCK + 8 > len(text) or count > 2 * width:
            return 0
        ends = bits_between(text, at, LF, LF)
        in_line = np.int64(np.uint64(ends) - np.uint64(1)) & ~ends
        if (bits_between(text, at, UNDERSCORE, UNDERSCORE) | bits_between(text, at, SEMICOLON, SEMICOLON)) & in_line:
            return 0
        marks |= bits_between(text, at, QUOTE, APOSTROPHE) & in_line  # The hash lies between the two.
        filled = bits_between(text, at, SPACE + 1, 255) & in_line
        edges, carry = np.uint64(filled ^ (filled << 1 | carry)), filled >> 63 & 1
        while edges:
            spans[np.uint64(count)] = at + lowest_bit(np.int64(edges))  # type: ignore[arg-type]
            count += 1
            edges &= edges - np.uint64(1)
        at += BLOCK
    if count != 2 * width:
        return 0
    end = spans[count - 1]
    for left in range(0, count if marks else 0, 2):
        start, stop = spans[np.uint64(left)], spans[np.uint64(left + 1)]
        if QUOTE <= byte_at(text, start) <= APOSTROPHE:
            if not _is_quote(byte_at(text, start)) or stop - start < 2 or text[stop - 1] != text[start]:
                return 0
            spans[left], spans[left + 1] = start + 1, stop - 1
    return int(end)


@helper
def _is_null(text: Bytes, start: int, stop: int) -> bool:
    return stop - start == 1 and (byte_at(text, start) == POINT or byte_at(text, start) == QUESTION)


@helper
def _is_quote(byte: int) -> bool:
    return byte == APOSTROPHE or byte == QUOTE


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
    if _is_quote(first):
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
def _span(text: Bytes, spans: Ints, columns: Ints2, field: int) -> tuple[Any, Any]:
    """The value in the first of the field's columns that has one. A lone `.` or `?` is none, unless it is quoted."""
    for choice in range(2):
        left = np.uint64(2 * columns[np.uint64(field), choice])
        start, stop = spans[left], spans[left + np.uint64(1)]
        # A quoted value follows its quote, and a bare one a blank.
        if stop > start and not (_is_null(text, start, stop) and byte_at(text, start - 1) <= SPACE):
            return start, stop
    return 0, 0


@helper
def _text(text: Bytes, start: int, stop: int, has_no_blank: bool, upper: bool) -> Any:
    if not has_no_blank:
        return pack(text, start, stop, upper)
    word = word_at(text, start) & LOW_BYTES[np.uint64(min(stop - start, 8))]
    return capitals(word) if upper else word


@helper
def _without_uncertainty(text: Bytes, start: int, stop: int) -> int:
    """Where a number stops, or its standard uncertainty begins, as in 12.345(5)."""
    if stop > start and byte_at(text, stop - 1) == CLOSING:
        at = stop - 2
        while at > start and ZERO <= byte_at(text, at) <= NINE:
            at -= 1
        stop = at if at > start and byte_at(text, at) == OPENING else stop
    return stop


@helper
def _set_field(fields: Ints, field: int, text: Bytes, start: int, stop: int) -> None:
    """Enter a number's text, with blanks before it to make up 16 characters.

    `fields` holds, eight by eight, the two halves of the numbers' text, their starts and their stops.
    """
    at, length = np.uint64(field), stop - start
    for half in range(2):
        before = LOW_BYTES[np.uint64(min(max(16 - 8 * half - length, 0), 8))]
        word = word_at(text, stop - 16 + 8 * half) & ~before | _BLANKS & before
        fields[at + np.uint64(8 * half)] = word if length <= 16 else 0
    fields[at + np.uint64(16)], fields[at + np.uint64(24)] = start, stop


@helper
def _read_fields(fields: Ints, text: Bytes, numbers: Floats) -> None:
    """The numbers that `decimal` would read. It is needed only for those of an unusual form."""
    read_decimals(fields, numbers)
    for field in range(B_FACTOR + 1):
        if math.isnan(numbers[field]):
            numbers[field] = unusual_decimal(text, fields[16 + field], fields[24 + field])
