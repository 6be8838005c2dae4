"""Find and check the frames of GROMACS's XTC and TRR files. A damaged frame raises ValueError.

MDAnalysis's compiled readers trust every size in a file, and overwrite memory if one is wrong.
"""

import contextlib
import math
import os
import struct
from array import array
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.types import Floats2
from ..kernels.xtc import packed_bits

HEADER_BYTES = 92  # These give any frame's size.
_XTC_MAGIC, _TRR_MAGIC = 1995, 1993
_XTC_START = struct.Struct(">ii44xi")  # the magic number, and the count of atoms twice
_XTC_PACKING = struct.Struct(">60x8i")  # the least and the greatest coordinates, a width in bits, and a size in bytes
_MOST_UNPACKED = 9  # atoms, up to which XTC holds plain floats
_TRR_START = struct.Struct(">i28x3i8x4i8x")  # the magic number, the sizes of six blocks, and the count of atoms


class Extent(NamedTuple):
    atoms: int
    size: int
    """The frame's bytes, with its header."""


def frame_offsets(file: IO[bytes], extent_of: Callable[[bytes], Extent]) -> "array[int]":
    """Where each frame begins. The last may be damaged or cut short."""
    offsets, at, end = array("q"), 0, file.seek(0, os.SEEK_END)
    with contextlib.suppress(ValueError, struct.error):
        while at < end:
            offsets.append(file.seek(at))
            at += extent_of(file.read(HEADER_BYTES)).size
    return offsets


def xtc_extent(frame: bytes) -> Extent:
    magic, atoms, again = _XTC_START.unpack_from(frame)
    if magic != _XTC_MAGIC or not 0 < atoms == again:
        raise ValueError
    if atoms <= _MOST_UNPACKED:
        return Extent(atoms, _XTC_START.size + 12 * atoms)
    if not 0 < (size := _XTC_PACKING.unpack_from(frame)[-1]) <= 13 * atoms:
        raise ValueError
    return Extent(atoms, _XTC_PACKING.size + size + -size % 4)


def check_xtc(frame: bytes, atoms: int) -> None:
    """The compressed coordinates must hold all the atoms and fill their bytes."""
    if atoms > _MOST_UNPACKED:
        *corners, relative_bits, size = _XTC_PACKING.unpack_from(frame)
        ranges = [high - low + 1 for low, high in zip(corners[:3], corners[3:], strict=True)]
        # Three coordinates are packed into one number, unless a range needs more than three bytes.
        whole_bits = math.prod(ranges).bit_length() if max(ranges) < 2**24 else sum(map(int.bit_length, ranges))
        bits = packed_bits(np.frombuffer(frame, np.uint8, size, _XTC_PACKING.size), atoms, whole_bits, relative_bits)
        if not (0 < min(ranges) <= max(ranges) < 2**31 and max(0, 8 * (size - 4)) < bits <= 8 * size):
            raise ValueError


def check_xtc_range(frame: bytes, positions: NDArray[np.float32], precision: float) -> None:
    """XTC has no checksum, but damage that keeps to its rules mostly throws an atom out of the stated range."""
    if len(positions) > _MOST_UNPACKED:
        low, high = np.reshape(_XTC_PACKING.unpack_from(frame)[:6], (2, 3))
        axes, slack = np.ascontiguousarray(positions.T) * precision, 1 + 1e-6 * np.maximum(-low, high)
        if (axes.min(axis=1) < low - slack).any() or (axes.max(axis=1) > high + slack).any():
            raise ValueError


def _trr_blocks(frame: bytes) -> tuple[int, int, list[int]]:
    """The atoms, the bytes of a real number, and the bytes of box, virial, pressure, positions, velocities, forces."""
    magic, *sizes, atoms = _TRR_START.unpack_from(frame)
    counts = [9] * 3 + [3 * atoms] * 3
    widths = {size / count for size, count in zip(sizes, counts, strict=True) if size and count}
    if magic != _TRR_MAGIC or atoms <= 0 or widths not in ({4}, {8}):
        raise ValueError
    return atoms, int(widths.pop()), sizes


def trr_extent(frame: bytes) -> Extent:
    atoms, width, sizes = _trr_blocks(frame)
    return Extent(atoms, _TRR_START.size + 2 * width + sum(sizes))


def trr_arrays(frame: bytes) -> tuple[NDArray[np.float32], Floats2] | None:
    """The positions and the box in nm, or None if the frame has no positions. An absent box is all zeros."""
    atoms, width, sizes = _trr_blocks(frame)
    if not sizes[3]:
        return None
    numbers = np.frombuffer(frame, f">f{width}", offset=_TRR_START.size + 2 * width)  # after the time and lambda
    box = numbers[:9] if sizes[0] else np.zeros(9)
    positions = numbers[sum(sizes[:3]) // width :][: 3 * atoms]
    return positions.reshape(atoms, 3).astype(np.float32), box.reshape(3, 3).astype(np.float64)
