"""The fixed-column parser for PDB files and CASP's TS submissions."""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import lowest_bit
from .records import (
    B_FACTOR,
    CR,
    CUT_SHORT,
    LF,
    MAX_RECORDS,
    MINUS,
    NEW_SEGMENT,
    NINE,
    NUMBER,
    NUMBERS,
    OCCUPANCY,
    PACKED_SITE,
    POINT,
    POWERS,
    SPACE,
    STOP,
    TER_RECORD,
    TOO_MANY,
    UPPER_A,
    UPPER_Z,
    ZERO,
    Sites,
    X,
    byte_at,
    decimal,
    open_model,
    pack,
    packed,
    report,
    set_numbers,
    unusual_decimal,
)
from .types import Bytes, Ints2
from .words import BLOCK, LOW_BYTES, bits_between, word_at

ATOM, HETATM, MODEL, ENDMDL, END, TER, PARENT = map(
    packed, ["ATOM", "HETATM", "MODEL", "ENDMDL", "END", "TER", "PARENT"]
)
_FULLY_OCCUPIED = packed("  1.00")
_SHORTEST = 54  # an atom record ends no sooner than its z coordinate


@kernel
def parse_pdb(text: Bytes) -> tuple[Sites, Ints2, int, bool]:
    """All atom records, a row for each model, the offset of the first record, and whether any record fills column 21.

    That column may end a residue name or begin a chain id. It is left in `molecule` for the caller to decide.
    """
    room = min(len(text) // _SHORTEST + 1, MAX_RECORDS)
    sites, models = np.empty(room, PACKED_SITE), np.empty((room + 1, 5), np.int64)
    count, model, inside, after_ter, segment, line, at = 0, -1, False, False, 0, 0, 0
    header, fills_column_21 = len(text), False
    numbers, previous, residue, molecule, chain, insertion = np.empty(NUMBERS), 0, 0, 0, 0, 0
    while at < len(text):
        start, line = at, line + 1
        stop = at = _line_end(text, at)
        at += 2 if at + 1 < len(text) and byte_at(text, at) == CR and byte_at(text, at + 1) == LF else 1
        record = 0
        for column in range(min(stop - start, 6)):
            if not UPPER_A <= byte_at(text, start + column) <= UPPER_Z:
                break
            record |= byte_at(text, start + column) << 8 * column
        if record == MODEL or record == ENDMDL or record == END:
            inside = False
        elif record == TER or record == PARENT:
            after_ter = record == TER
        elif record == ATOM or record == HETATM:
            header = min(header, start)
            if not inside:
                model, inside = model + 1, True
                open_model(models, model, count, model)
            if count == room or model == room:
                report(models, model, TOO_MANY if room == MAX_RECORDS else CUT_SHORT, line)
                break
            if stop - start < _SHORTEST:
                report(models, model, CUT_SHORT, line)
                continue
            site = sites[count]
            before, segment = segment, pack(text, start + 72, min(start + 76, stop), False)
            if not (count and _is_same_residue(text, start, previous)):
                residue = pack(text, start + 17, start + 20, True)
                molecule, chain = pack(text, start + 20, start + 21, False), pack(text, start + 21, start + 22, False)
                numbers[NUMBER], insertion = _residue_number(text, start + 22)
                fills_column_21 = fills_column_21 or molecule != 0
            site.residue, site.molecule, site.insertion = residue, molecule, insertion
            site.chain, site.chain_end, previous = chain, 0, start
            is_new_segment = segment != before and UPPER_A <= segment & 255 <= UPPER_Z
            site.boundary = (TER_RECORD if after_ter else 0) | (NEW_SEGMENT if is_new_segment else 0)
            site.line, site.hetero, after_ter = line, record == HETATM, False
            site.name, site.altloc = pack(text, start + 12, start + 16, True), pack(text, start + 16, start + 17, False)
            for axis in range(3):
                numbers[X + axis] = _fixed_point(text, start + 30 + 8 * axis, stop, 8, 3)
            is_full = stop - start >= 60 and word_at(text, start + 54) & LOW_BYTES[6] == _FULLY_OCCUPIED
            numbers[OCCUPANCY] = 1.0 if is_full else _fixed_point(text, start + 54, stop, 6, 2)
            numbers[B_FACTOR] = _fixed_point(text, start + 60, stop, 6, 2)
            site.element = pack(text, start + 76, min(start + 78, stop), True)
            set_numbers(site, numbers, models, model)
            count += 1
            models[model, STOP] = count
    return sites[:count], models[: model + 1], header, fills_column_21


@helper
def _line_end(text: Bytes, at: int) -> int:
    while at < len(text) and byte_at(text, at) != LF and byte_at(text, at) != CR:
        # This goes on to the next control character, which is nearly always the end.
        at += 1 + (lowest_bit(bits_between(text, at + 1, LF, CR)) if at + BLOCK < len(text) else 0)
    return at


@helper
def _is_same_residue(text: Bytes, a: int, b: int) -> bool:
    """Whether two records agree in columns 18 to 27, as most neighbours do."""
    return bool(word_at(text, a + 17) == word_at(text, b + 17) and word_at(text, a + 19) == word_at(text, b + 19))


@helper
def _fixed_point(text: Bytes, at: int, stop: int, width: int, decimals: int) -> float:
    """Nearly every number is written as %8.3f or %6.2f, and is read without the branches that `decimal` mispredicts."""
    if at + width > stop:
        return unusual_decimal(text, min(at, stop), stop)
    point, mantissa, is_negative, has_begun = width - decimals - 1, 0, False, False
    is_usual = byte_at(text, at + point) == POINT
    for column in range(width):
        if column != point:
            byte = byte_at(text, at + column)
            is_digit = (byte >= ZERO) & (byte <= NINE)
            is_usual &= is_digit | ((column < point - 1) & (not has_begun) & ((byte == SPACE) | (byte == MINUS)))
            is_negative, has_begun = is_negative | (byte == MINUS), has_begun | (byte != SPACE)
            mantissa = 10 * mantissa + (byte - ZERO) * is_digit
    if not is_usual:
        return unusual_decimal(text, at, at + width)
    return float(mantissa / POWERS[decimals] * (1 - 2 * is_negative))


@helper
def _residue_number(text: Bytes, at: int) -> tuple[float, int]:
    """Number and insertion code. Numbers past 9999 come with a fifth digit, or in hybrid-36 (A000 is 10000)."""
    if ZERO <= byte_at(text, at + 4) <= NINE:
        return unusual_decimal(text, at, at + 5), 0
    insertion = pack(text, at + 4, at + 5, False)
    if not UPPER_A <= byte_at(text, at) <= UPPER_Z:
        return decimal(text, at, at + 4), insertion
    value = 0.0
    for column in range(at, at + 4):
        byte = byte_at(text, column)
        digit = byte - ZERO if ZERO <= byte <= NINE else byte - UPPER_A + 10 if UPPER_A <= byte <= UPPER_Z else math.nan
        value = 36 * value + digit
    return value - 10 * 36**3 + 10_000, insertion
