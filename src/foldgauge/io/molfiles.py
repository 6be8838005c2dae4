"""Read ligands from MDL molfiles (V2000 and V3000): alone, as the records of an SDF, or in CASP's LG format."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels import molfile
from ..kernels.records import MAX_COORDINATE, packed
from ..kernels.types import Bytes, Ints, Ints2
from ..structure.bonds import bond_arrays, bonds_by_distance, loose_metals
from ..structure.ligands import Ligand, symbols_of, with_metal_bonds
from ..structure.others import MAX_LIGAND_ATOMS
from .sources import without_compression

MAX_RECORDS = 100_000  # in one SDF
MAX_MOLFILE_BYTES = 2**20  # up to `M  END`. The largest ligand needs a fifth of this.
_MAX_REMARKS = 10_000  # that are passed over in one ligand of an LG submission

# The counts line is the fourth, but people lose or add lines of the header. Old files do not state their version.
_COUNTS = re.compile(rb"(?:[^\n]{0,500}\n){0,6}?(?=[ \d]{6}[^\n]{0,60}V([23])000)|(?:[^\n]*\n){3}")
_BEGINNING = re.compile(rb"(?:[^\n]{0,500}\n){0,6}?[ \d]{6}[^\n]{0,60}V[23]000")
_LG_LIGAND = re.compile(rb"^LIGAND\b[ \t]*(\S*)[ \t]*([^\r\n]*)\r?\n?", re.MULTILINE)
_LG_POSE = re.compile(rb"^POSE\b.*\n", re.MULTILINE)
_LG_OTHER = re.compile(rb"^(?:LSCORE|REMARK)\b.*\n", re.MULTILINE)
_FAULTS = {
    molfile.BAD_COUNTS: "the counts line does not give the numbers of atoms and bonds",
    molfile.CUT_SHORT: "the record is cut short, or has fewer atoms or bonds than its counts line says",
    molfile.BAD_COORDINATE: f"a coordinate is not a number within ±{MAX_COORDINATE:,.0f} Å",
    molfile.BAD_ELEMENT: "the element is unknown",
    molfile.BAD_BOND: "the bond does not join two of the record's atoms",
    molfile.SURPLUS: "the record has more atoms or bonds than its counts line says",
}


class Record(NamedTuple):
    """One molfile, which is parsed when its ligand is asked for. A bad record spoils no other in its file."""

    name: str
    text: bytes
    label: str
    """The ligand's id, which is `name` without the folder and the ending of compression."""

    def content(self) -> Ligand:
        return read_molfile(self.name, self.text, self.label)


def is_sdf(name: str, data: bytes) -> bool:
    """By its beginning, or else by its name or last line and a record's end, since the first record may be broken."""
    if _BEGINNING.match(data):
        return not data.startswith(b"PFRMAT")
    is_named = without_compression(name).lower().endswith((".sdf", ".sd", ".mol"))
    return (is_named or b"\n$$$$" in data[-16:]) and b"\nM  END" in data


def records_of(name: str, data: bytes) -> list[Record]:
    """If there are several, their names end in `#1`, `#2` and so on."""
    texts, start = list[bytes](), 0
    while start < len(data):
        # One byte is found much faster than several.
        end = data.find(b"$", start)
        if end > 0 and data[end - 1 : end + 4] != b"\n$$$$":
            end = data.find(b"\n$$$$", end) + 1 or -1
        if end < 0 and data[start:].isspace():
            break
        texts.append(data[start : len(data) if end < 0 else end])
        start = len(data) if end < 0 else data.find(b"\n", end) + 1 or len(data)
        if len(texts) > MAX_RECORDS:
            raise InputError(f"{name}: it has more than the limit of {MAX_RECORDS:,} records in one file")
    label = without_compression(name.rpartition("/")[2])
    if len(texts) == 1:
        return [Record(name, texts[0], label)]
    return [Record(f"{name}#{number}", text, f"{label}#{number}") for number, text in enumerate(texts, 1)]


def read_molfile(place: str, text: bytes, label: str, name: str = "") -> Ligand:
    """The ligand with the id `label`. Ligands that have the same graph share its arrays. `place` is for messages."""
    if not (header := _COUNTS.match(text)):
        raise InputError(f"{place}: the record is cut short")
    counts = header.end()
    end = text.find(b"\nM  END", text.find(b"M", counts) - 1) + 1 or len(text)  # As above, one byte is found first.
    if end > MAX_MOLFILE_BYTES:
        raise InputError(f"{place}: the record is larger than the limit of {MAX_MOLFILE_BYTES >> 20} MiB")
    if text.rfind(b"\nM  END", end) > 0:
        raise InputError(f"{place}: the record holds several molecules, with no line $$$$ between them")
    is_v3000, lines = header[1] == b"3", header[0].splitlines()
    block, at = (_as_v2000(place, text[counts:end]), 0) if is_v3000 else (text, counts)
    xyz, graph, fault, line = molfile.parse_molfile(np.frombuffer(block, np.uint8), at, _atomic_numbers())
    if fault:
        where = "" if is_v3000 else f", line {len(lines) + 1 + line} of the record"
        raise InputError(f"{place}{where}: {_FAULTS[fault]}")
    if not len(xyz):
        raise InputError(f"{place}: the record has no heavy atom")
    if len(lines) > 1 and lines[-2][20:22] == b"2D" and len(xyz) > 3 and not xyz[:, 2].any():
        raise InputError(f"{place}: the record is a 2D drawing, with no position in space")
    if len(xyz) > 1 and not (xyz[0, 0] or xyz.any()):
        raise InputError(f"{place}: all the record's coordinates are zero")
    elements, bonds, orders, is_loose = _graph(graph.tobytes(), len(xyz))
    name = name or (" ".join(lines[0].decode(errors="replace").split()) if len(lines) > 2 else "")
    name = symbols_of(elements)[0].upper() if len(xyz) == 1 else name[:80] or "LIG"
    if len(xyz) > 1 and not len(bonds):
        return Ligand(label, name, elements, xyz, bonds_by_distance(elements, xyz))
    whole = b"\n".join([*[b"", b"", b"", *lines][-3:], text[counts:end]]) + b"M  END\n"
    ligand = Ligand(label, name, elements, xyz, bonds, orders, whole)
    return with_metal_bonds(ligand) if is_loose else ligand


@functools.cache
def _atomic_numbers() -> Bytes:
    numbers = np.zeros(2**15, np.uint8)
    numbers[[packed(symbol.upper()) for symbol in symbols_of(np.arange(1, 119))]] = np.arange(1, 119)
    numbers[[packed("D"), packed("T")]] = 1
    return numbers


@functools.lru_cache(maxsize=256)
def _graph(graph: bytes, atoms: int) -> tuple[Ints, Ints2, Ints, bool]:
    """The elements, the bonds and their orders, and whether a metal has no bond."""
    numbers = np.frombuffer(graph, np.int64)
    orders = {(min(a, b), max(a, b)): order for a, b, order in numbers[atoms:].reshape(-1, 3).tolist()}
    bonds, values = bond_arrays(orders)
    return numbers[:atoms], bonds, values, bool(loose_metals(numbers[:atoms], bonds).any())


def _as_v2000(place: str, text: bytes) -> bytes:
    """The counts line, the atoms and the bonds of a V3000 block, in the columns of V2000."""
    text = text.replace(b"-\r\nM  V30 ", b"").replace(b"-\nM  V30 ", b"")
    counts = re.search(rb"M  V30 COUNTS +(\d{1,9}) +(\d{1,9})", text)
    if counts and max(int(counts[1]), int(counts[2])) > MAX_LIGAND_ATOMS:
        raise InputError(f"{place}: the record has more than the limit of {MAX_LIGAND_ATOMS} atoms or bonds")

    def rows(block: bytes) -> list[list[bytes]]:
        body = text.partition(b"M  V30 BEGIN " + block)[2].partition(b"M  V30 END " + block)[0]
        return [line.split(None, 7)[2:] for line in body.split(b"\n", MAX_LIGAND_ATOMS + 2)[1:-1]]

    atoms, bonds = rows(b"ATOM"), rows(b"BOND")
    if not counts or (int(counts[1]), int(counts[2])) != (len(atoms), len(bonds)):
        raise InputError(f"{place}: the record is cut short, or has other numbers of atoms and bonds than COUNTS says")
    try:
        places = {atom[0]: at for at, atom in enumerate(atoms, 1)}
        lines = [b"%3d%3d" % (len(atoms), len(bonds))]
        for _, symbol, x, y, z, *_ in atoms:
            lines.append(b"".join((b"%10.5f" % float(value))[:10] for value in (x, y, z)) + b" " + symbol)
        lines += [b"%3d%3d%3d" % (places[a], places[b], int(order)) for _, order, a, b, *_ in bonds]
    except (ValueError, LookupError):
        raise InputError(f"{place}: an atom or a bond of the V3000 record cannot be read") from None
    return b"\n".join(lines)


def submitted_ligands(model: bytes) -> Iterator[Ligand | str]:
    """The ligands in one model of CASP's LG format, and notes on them. Of a ligand's several poses the first counts."""
    for head, following in itertools.pairwise(itertools.chain(_LG_LIGAND.finditer(model), [None])):
        assert head
        (number, name), body = head.groups(), model[head.end() : following.start() if following else None]
        label = f"LIGAND {number.decode(errors='replace')[:20]}"
        poses = _LG_POSE.split(body, 2)
        text = _LG_OTHER.sub(b"", poses[len(poses) > 1], _MAX_REMARKS)
        try:
            yield read_molfile(label, text, label, name.decode(errors="replace").strip())
        except InputError as error:
            yield f"left out {error}"
        if len(poses) > 2:
            count = 2 + (b"\n" + poses[2]).count(b"\nPOSE")
            yield f"the first of {count} poses of {label} counts"
