"""Read CASP's QA format, in which a group estimates the accuracy of one target's models.

A record is a model's name and its overall estimate, with X for none. Up to CASP14, each residue's error in Å may
follow, over several lines. In CASP15 and CASP16 the second number is the estimate for the interfaces, and what follows
it is written like `A17:0.9`.
"""

import re
from pathlib import Path

import polars as pl

from ..errors import InputError
from .sheets import FILE, LINE, Sheet, read_text
from .sources import Source

MAX_LINES = 5_000_000
_BEGINNING = 4096  # bytes, within which a file states its format
_FORMAT = re.compile(rb"(?i)(?:^|[\r\n])\W*PFRMAT[ \t]+QA\b")
_KEYWORDS = ("PFRMAT", "TARGET", "AUTHOR", "MODEL", "QMODE", "REMARK", "METHOD", "END")
_LOCAL_VALUE = re.compile(r"(?i)(?:\w+:)?(?:[-+]?[0-9.]+(?:e[-+]?[0-9]+)?|x|nan|inf),?")
_FILE_NAME = re.compile(r"QA([0-9]{3})_[0-9]")  # The Prediction Center names a file like T1024QA014_1.
_COLUMNS = dict.fromkeys(["unit", "method", "stage", "model", "overall", "interface"], pl.String) | {LINE: pl.UInt32}


def is_qa_file(name: str) -> bool:
    return bool(_FORMAT.search(Source(name).beginning(_BEGINNING)))


def read_qa(name: str) -> Sheet:
    """Return the text columns `unit`, `method`, `stage`, `model`, `overall` and `interface`.

    The method is the group's number in the file's name, or else the AUTHOR. The stage is the index in the MODEL
    record. `interface` is null where a record has no place for it. QMODE 3 only picks models, and gives no rows.
    """
    header, rows, has_ended = dict[str, str](), [], False
    group, text = _FILE_NAME.search(Path(name).name), read_text(name)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name}: it has more than the limit of {MAX_LINES:,} lines in a QA file")
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split(None, 4)
        if not words or words[0].startswith("#"):
            continue
        if (keyword := words[0].upper()) in _KEYWORDS:
            header = {} if keyword == "PFRMAT" else header | {keyword: " ".join(words[1:])}
            has_ended = keyword == "END" or (has_ended and keyword in ("REMARK", "METHOD"))
            continue
        is_continued = header.get("QMODE") != "1" and _LOCAL_VALUE.fullmatch(words[0])
        if has_ended or is_continued or not header or header.get("QMODE") == "3":
            continue
        if len(words) == 1:
            raise InputError(f"{name}, line {number}: {words[0][:80]!r} has no estimate; write X for a missing one")
        has_interface = len(words) > 2 and ":" not in words[2] and (len(words) == 3 or ":" in words[3])
        method = group[1] if group else header.get("AUTHOR")
        values = words[1], words[2] if has_interface else None
        rows.append((header.get("TARGET"), method, header.get("MODEL"), words[0], *values, number))
    return Sheet(pl.DataFrame(rows, _COLUMNS, orient="row").with_columns(pl.lit(name).alias(FILE)))
