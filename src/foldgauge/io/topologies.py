"""Read the names and numbers of the atoms in GRO and PSF files.

MDAnalysis would add 100,000 to a GRO file's residue numbers from 0 on, drop a PSF file's insertion codes, and set
memory aside for as many atoms as a header claims.
"""

import io
import itertools
import re

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.records import MAX_RECORDS, SITE

_COUNT = {"gro": re.compile(rb"\A.*\n *(\d{1,18})\s*?\n"), "psf": re.compile(rb"(?m)^ *+(\d{1,18}) +!NATOM.*\n")}
_ATOM = {
    "gro": re.compile(rb"(?P<number>[-\d ]{5})(?P<residue>.{5})(?P<name>.{5})"),
    # The widths of the columns vary, and the segment may be blank.
    "psf": re.compile(
        rb"\s*+\d+\s+(?:(?P<chain>\S+)\s+)?(?P<number>-?\d{1,9})(?P<insertion>[A-Za-z]?)"
        rb"\s+(?P<residue>\S+)\s+(?P<name>\S+)"
    ),
}


def checked_count(name: str, atoms: int) -> int:
    """The number of atoms that a header states. Too many are refused before any memory is set aside for them."""
    if atoms > MAX_RECORDS:
        raise InputError(f"{name}: it states {atoms:,} atoms, and the limit is {MAX_RECORDS:,}")
    return atoms


def atom_records(name: str, text: bytes, form: str) -> NDArray[np.void]:
    """The atoms of a GRO or PSF file, without positions. A PSF's segments are its chains."""
    damaged = InputError(f"{name}: it is damaged, or no {form.upper()} file")
    if not (header := _COUNT[form].search(text)):
        raise damaged
    count, pattern, stream = checked_count(name, int(header[1])), _ATOM[form], io.BytesIO(text)
    stream.seek(header.end())
    atoms = itertools.takewhile(bool, map(pattern.match, itertools.islice(stream, count)))
    fields = np.fromiter((atom.groups(b"") for atom in atoms if atom), [(key, "S16") for key in pattern.groupindex])
    if len(fields) < count:
        raise damaged
    sites = np.zeros(count, SITE)
    for key in pattern.groupindex:
        words = np.strings.strip(fields[key])
        try:
            sites[key] = np.strings.upper(words) if key in ("residue", "name") else words
        except ValueError:
            raise damaged from None
    return sites
