"""The fixed-column parser for PDB files and CASP's TS submissions."""

import math

import numpy as np

from .jit import helper, kernel
from .lanes import lowest_bit
from .records import (
    B_FACTOR,
    CR,
    CUT_SHORT,
    FIELDS,
    LF,
    MAX_RECORDS,
    NEW_SEGMENT,
    NINE,
    NUMBER,
    NUMBERS,
    OCCUPANCY,
    PACKED_SITE,
    STOP,
    TER_RECORD,
    TOO_MANY,
    UPPER_A,
    UPPER_Z,
    ZERO,
    Sites,
    X,
    byte_at,
    open_model,
    pack,
    packed,
    read_fields,
    report,
    set_field,
    set_numbers,
)
from .types import Bytes, Ints2
from .words import BLOCK, bits_between

ATOM, HETATM, MODEL, ENDMDL, END, TER, PARENT = map(
    packed, ["ATOM", "HETATM", "MODEL", "ENDMDL", "END", "TER", "PARENT"]
)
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
    fields, numbers = np.zeros(FIELDS, np.int64), np.empty(NUMBERS)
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
            site.chain, site.chain_end = pack(text, start + 21, start + 22, False), 0
            is_new_segment = segment != before and UPPER_A <= segment & 255 <= UPPER_Z
            site.boundary = (TER_RECORD if after_ter else 0) | (NEW_SEGMENT if is_new_segment else 0)
            site.line, site.hetero, after_ter = line, record == HETATM, False
            site.name, site.altloc = pack(text, start + 12, start + 16, True), pack(text, start + 16, start + 17, False)
            site.residue = pack(text, start + 17, start + 20, True)
            site.molecule = pack(text, start + 20, start + 21, False)
            fills_column_21 = fills_column_21 or site.molecule != 0
            # Numbers past 9999 come with a fifth digit, or in hybrid-36.
            has_fifth = ZERO <= byte_at(text, start + 26) <= NINE
            site.insertion = 0 if has_fifth else pack(text, start + 26, start + 27, False)
            set_field(fields, NUMBER, text, start + 22, start + 26 + has_fifth)
            for axis in range(3):
                set_field(fields, X + axis, text, start + 30 + 8 * axis, start + 38 + 8 * axis)
            set_field(fields, OCCUPANCY, text, start + 54, min(start + 60, stop))
            set_field(fields, B_FACTOR, text, min(start + 60, stop), min(start + 66, stop))
            read_fields(fields, text, numbers)
            if UPPER_A <= byte_at(text, start + 22) <= UPPER_Z and not has_fifth:
                numbers[NUMBER] = _hybrid_36(text, start + 22)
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
def _hybrid_36(text: Bytes, at: int) -> float:
    """A000 is 10000."""
    value = 0.0
    for column in range(at, at + 4):
        byte = byte_at(text, column)
        digit = byte - ZERO if ZERO <= byte <= NINE else byte - UPPER_A + 10 if UPPER_A <= byte <= UPPER_Z else math.nan
        value = 36 * value + digit
    return value - 10 * 36**3 + 10_000
