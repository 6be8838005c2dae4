"""Read XTC, TRR, DCD, GRO and PSF files through MDAnalysis, which is an optional extra."""

import collections
import contextlib
import importlib.util
import io
import itertools
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.records import SITE
from ..kernels.types import Floats2
from ..text import worded
from .sources import Source, fault_of, without_compression

Frame = tuple[NDArray[np.float32], Floats2 | None]
"""The atoms' positions, and the edges of the box as rows. Both are in Å."""
Frames = tuple[int, Callable[[int], Frame | None]]
"""How many frames a file begins, and a function that reads one. It gives None for a frame without positions."""
UNREADABLE = (OSError, ValueError, EOFError, IndexError, StopIteration)  # what MDAnalysis raises on a bad file
_NANOMETRE = 10  # Å
_SHORTEST_GRO_LINE = 38  # bytes of an atom whose coordinates have one decimal
_ATOM_COUNT_AT = {"xtc": 4, "trr": 64}  # bytes into a frame


def require_extra(name: str) -> None:
    if not importlib.util.find_spec("MDAnalysis"):
        raise InputError(f"{name}: " + worded("reading it needs an extra: pip install 'foldgauge[trajectories]'"))


@contextlib.contextmanager
def _library(name: str, form: str) -> Iterator[None]:
    """Silence MDAnalysis's warnings, and name the file in its errors."""
    require_extra(name)
    import MDAnalysis  # noqa: F401  # It sets filters for warnings, which would come before the one below.

    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except UNREADABLE:
        raise InputError(f"{name}: it is damaged, or no {form.upper()} file") from None


def atom_records(name: str, text: bytes, form: str) -> NDArray[np.void]:
    """The atoms of a GRO or PSF file, without positions. A PSF's segments are its chains."""
    with _library(name, form):
        from MDAnalysis import Universe

        atoms = Universe(io.StringIO(text.decode("ascii", "ignore")), topology_format=form, to_guess=()).atoms
    sites = np.zeros(len(atoms), SITE)
    sites["name"], sites["residue"] = (np.strings.upper(names.astype("S8")) for names in (atoms.names, atoms.resnames))
    sites["number"], sites["chain"] = atoms.resids, atoms.segids.astype("S16") if form == "psf" else b""
    return sites


@contextlib.contextmanager
def open_frames(source: Source) -> Iterator[Frames]:
    """A file on disk is read frame by frame, whatever its size."""
    with contextlib.ExitStack() as stack:
        form = source.trajectory_format
        if form == "gro":
            yield _gro_frames(source)
            return
        path = stack.enter_context(_on_disk(source))
        with _library(source.name, form):
            frames = _dcd_frames(path, stack) if form == "dcd" else _xdr_frames(path, form, stack)
        yield frames


@contextlib.contextmanager
def _on_disk(source: Source) -> Iterator[str]:
    if source.content is None and not (source.load or source.fault) and without_compression(source.name) == source.name:
        try:
            Path(source.name).open("rb").close()
        except OSError as error:
            raise InputError(f"{source.name}: {fault_of(error)}") from None
        yield source.name
        return
    with tempfile.TemporaryDirectory(prefix="foldgauge-") as folder:
        (file := Path(folder, "frames")).write_bytes(source.read())
        yield os.fspath(file)


def _xdr_frames(path: str, form: str, stack: contextlib.ExitStack) -> Frames:
    """MDAnalysis's readers of these formats would leave hidden index files beside the trajectory."""
    from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile

    file = stack.enter_context((XTCFile if form == "xtc" else TRRFile)(path))
    raw = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115

    def read(index: int) -> Frame | None:
        # The library would overrun its buffer on a frame of another size, as in files that were joined by mistake.
        raw.seek(int(file.offsets[index]) + _ATOM_COUNT_AT[form])
        if int.from_bytes(raw.read(4), "big") != file.n_atoms:
            raise EOFError
        file.seek(index)
        frame = file.read()
        return (frame.x * _NANOMETRE, frame.box * np.float64(_NANOMETRE)) if form == "xtc" or frame.hasx else None

    return len(file), read


def _dcd_frames(path: str, stack: contextlib.ExitStack) -> Frames:
    """The file's size gives the count, since a header is often wrong."""
    from MDAnalysis.coordinates.DCD import DCDReader
    from MDAnalysis.lib.formats.libdcd import DCDFile

    with DCDFile(path) as file:
        is_cut = bool((Path(path).stat().st_size - file._header_size - file._firstframesize) % file._framesize)
    reader = stack.enter_context(DCDReader(path, dt=1.0))
    return len(reader) + is_cut, lambda index: _frame(reader[index])


def _gro_frames(source: Source) -> Frames:
    """MDAnalysis reads only the first frame of a GRO file, so it is given each by itself. Frames are read in order."""
    text = source.read().rstrip()
    stream, count, passed = io.BytesIO(text), text.count(b"\n") + 1, 0
    with _library(source.name, "gro"):
        from MDAnalysis.coordinates.GRO import GROReader

        size = _gro_atom_count(text) + 3

    def start_of(index: int) -> int:
        """No list of the lines is made, since a small upload can unpack to a hundred million short ones."""
        nonlocal passed
        collections.deque(itertools.islice(stream, (index - passed) * size), maxlen=0)
        passed = index
        return stream.tell()

    def read(index: int) -> Frame:
        frame = text[start_of(index) : start_of(index + 1)] if (index + 1) * size <= count else b""
        if len(frame) < _SHORTEST_GRO_LINE * (size - 3) or _gro_atom_count(frame) != size - 3:
            raise EOFError
        with warnings.catch_warnings(action="ignore"):
            return _frame(GROReader(io.StringIO(frame.decode("ascii", "ignore"))).ts)

    return -(-count // size), read


def _gro_atom_count(frame: bytes) -> int:
    return abs(int(frame.split(b"\n", 2)[1]))


def _frame(step: Any) -> Frame:
    box = step.triclinic_dimensions
    return step.positions, None if box is None else box.astype(np.float64)
