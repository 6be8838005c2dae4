"""Read the frames of XTC, TRR, DCD and GRO files with MDAnalysis, which is an optional extra."""

import collections
import contextlib
import importlib.util
import io
import itertools
import os
import struct
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.types import Floats, Floats2
from ..text import worded
from . import xdr_frames
from .sources import Source, fault_of, without_compression
from .topologies import checked_count

Frame = tuple[NDArray[np.float32], Floats2 | None]
"""The atoms' positions, and the edges of the box as rows. Both are in Å."""
Frames = tuple[int, Callable[[int], Frame | None]]
"""How many frames a file begins, and a function that reads one. It gives None for a frame without positions."""
# Reading a bad file raises one of these.
UNREADABLE = (OSError, ValueError, EOFError, IndexError, StopIteration, ArithmeticError, MemoryError, struct.error)
_NANOMETRE = 10  # Å
_SHARPEST_ANGLE = 40  # degrees, in a box. CHARMM's matrix has a smaller number off its diagonal.
_SHORTEST_GRO_LINE = 38  # bytes of an atom whose coordinates have one decimal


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


@contextlib.contextmanager
def open_frames(source: Source) -> Iterator[Frames]:
    """A file on disk is read frame by frame, whatever its size."""
    with contextlib.ExitStack() as stack:
        name, form = source.name, source.trajectory_format
        if form == "gro":
            yield _gro_frames(source)
            return
        path = stack.enter_context(_on_disk(source))
        with _library(name, form):
            frames = _dcd_frames(name, path, stack) if form == "dcd" else _xdr_frames(name, path, form, stack)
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


def _xdr_frames(name: str, path: str, form: str, stack: contextlib.ExitStack) -> Frames:
    """MDAnalysis decodes only XTC frames that have been checked. Its own reader would leave hidden index files."""
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    raw = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    extent_of = xdr_frames.xtc_extent if form == "xtc" else xdr_frames.trr_extent
    atoms = checked_count(name, extent_of(raw.read(xdr_frames.HEADER_BYTES)).atoms)
    offsets = xdr_frames.frame_offsets(raw, extent_of)
    if form == "xtc":
        decoder = stack.enter_context(XTCFile(path))
        decoder.set_offsets(np.array(offsets, np.int64))

    def decoded(index: int, frame: bytes) -> tuple[NDArray[np.float32], Floats2]:
        xdr_frames.check_xtc(frame, atoms)
        decoder.seek(index)
        step = decoder.read()
        xdr_frames.check_xtc_range(frame, step.x, step.prec)
        return step.x, step.box.astype(np.float64)

    def read(index: int) -> Frame | None:
        raw.seek(offsets[index])
        extent = extent_of(raw.read(xdr_frames.HEADER_BYTES))
        raw.seek(offsets[index])
        if extent.atoms != atoms or len(frame := raw.read(extent.size)) < extent.size:
            raise EOFError
        arrays = decoded(index, frame) if form == "xtc" else xdr_frames.trr_arrays(frame)
        return arrays and (arrays[0] * _NANOMETRE, arrays[1] * _NANOMETRE)

    return len(offsets), read


def _dcd_frames(name: str, path: str, stack: contextlib.ExitStack) -> Frames:
    """The file's size gives the count, since a header is often wrong."""
    from MDAnalysis.lib.formats.libdcd import DCDFile

    file = stack.enter_context(DCDFile(path))
    checked_count(name, file.header["natoms"])
    is_cut = bool((Path(path).stat().st_size - file._header_size - file._firstframesize) % file._framesize)

    def read(index: int) -> Frame:
        file.seek(index)
        frame = file.read()
        return frame.xyz[:, :3].copy(), _dcd_box(frame.unitcell)  # The library reuses its buffers.

    return len(file) + is_cut, read


def _dcd_box(cell: Floats) -> Floats2:
    """Most programs write three lengths, and the angles or their cosines. CHARMM writes a symmetric matrix of edges.

    The header's version does not tell which, since cpptraj has written both as 35. MDAnalysis's own reader would turn
    CHARMM's edges so that the first lies along x, and leave the atoms as they are.
    """
    from MDAnalysis.lib.mdamath import triclinic_vectors

    lengths, angles = cell[[0, 2, 5]], cell[[4, 3, 1]]
    if np.abs(angles).max() <= 1:
        angles = np.degrees(np.arccos(angles))
    elif angles.min() < _SHARPEST_ANGLE:
        return cell[[[0, 1, 3], [1, 2, 4], [3, 4, 5]]]
    return np.asarray(triclinic_vectors([*lengths, *angles], np.float64))


def _gro_frames(source: Source) -> Frames:
    """MDAnalysis reads only the first frame of a GRO file, so it is given each by itself. Frames are read in order."""
    text = source.read().rstrip()
    stream, count, passed = io.BytesIO(text), text.count(b"\n") + 1, 0
    with _library(source.name, "gro"):
        from MDAnalysis.coordinates.GRO import GROReader

        size = checked_count(source.name, _gro_atom_count(text)) + 3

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
            step = GROReader(io.StringIO(frame.decode("ascii", "ignore"))).ts
        box = step.triclinic_dimensions
        return step.positions, None if box is None else box.astype(np.float64)

    return -(-count // size), read


def _gro_atom_count(frame: bytes) -> int:
    return abs(int(frame.split(b"\n", 2)[1]))
