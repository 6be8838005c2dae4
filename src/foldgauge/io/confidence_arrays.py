"""Read the PAE matrix or the pLDDT array of a predictor's side file, which is JSON, `.npy` or `.npz`."""

import io
import math
import re
import zipfile
from tokenize import TokenError

import numpy as np
from isal import isal_zlib

from ..errors import InputError
from ..kernels.pae import parse_json_array
from ..kernels.types import Floats, Floats2
from .archives import ZIP_HEADER, zip_content
from .sources import DAMAGED, Source

MAX_BYTES = 2**30  # of a side file, which is enough for AlphaFold 3's JSON of 10,000 tokens
PAE_KEYS = ("pae", "predicted_aligned_error", "token_pair_pae")
PLDDT_KEYS = ("plddt", "atom_plddts", "atom_plddt", "confidenceScore")
# NumPy reads the header of `.npy` as a Python literal, and zipfile has a type of error for each unsupported feature.
_DAMAGED = (ValueError, TypeError, SyntaxError, TokenError, OverflowError, RuntimeError, *DAMAGED)


def read_pae(source: Source, tokens: int) -> Floats2:
    """The matrix in Å, which must have a row and a column for each token."""
    values, shape = _read_array(source, PAE_KEYS, tokens**2)
    if shape != (tokens, tokens):
        size = " by ".join(map(str, shape))
        raise InputError(f"{source.name}: the PAE matrix is {size}, but the model has {tokens} tokens")
    return values.reshape(tokens, tokens)


def read_plddt(source: Source, tokens: int, atoms: int) -> Floats:
    """A value for each token or for each atom, on the file's scale."""
    values, shape = _read_array(source, PLDDT_KEYS, max(tokens, atoms))
    if shape not in ((1, tokens), (1, atoms)):
        raise InputError(
            f"{source.name}: it has {math.prod(shape)} values, but the model has {tokens} tokens and {atoms} atoms"
        )
    return values


def _read_array(source: Source, keys: tuple[str, ...], room: int) -> tuple[Floats, tuple[int, int]]:
    """The numbers under the first of the keys, and the count of rows and columns. Only `room` numbers are kept."""
    data = source.read(MAX_BYTES)
    try:
        if data.startswith(b"PK"):
            values, shape = _from_npy(_npz_member(data, keys), room)
        elif data.startswith(b"\x93NUMPY"):
            values, shape = _from_npy(data, room)
        else:
            values, shape = _from_json(data, keys, room)
    except _DAMAGED as error:
        raise InputError(f"{source.name}: {error}") from None
    if len(values) and not 0 <= values.min() <= values.max() < math.inf:
        raise InputError(f"{source.name}: it has values that are negative or not finite")
    return values, shape


def _from_json(data: bytes, keys: tuple[str, ...], room: int) -> tuple[Floats, tuple[int, int]]:
    for key in keys:
        quoted = f'"{key}"'.encode()
        at = data.find(quoted)  # This is much faster than a pattern's search.
        if at >= 0 and (found := re.compile(quoted + rb"\s*+:\s*+(?=\[)").search(data, at)):
            values, count, width = parse_json_array(np.frombuffer(data, np.uint8), found.end(), min(room, len(data)))
            if count <= 0 or not width or count % width:
                raise ValueError(f"its array `{key}` is cut short, uneven, or not all numbers from 0 up")
            return values[:count], (count // width, width)
    raise ValueError(f"it has no array `{keys[0]}`")


def _npz_member(data: bytes, keys: tuple[str, ...]) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        name = next((f"{key}.npy" for key in keys if f"{key}.npy" in archive.namelist()), None)
        if name is None:
            raise ValueError(f"it has no array `{keys[0]}`")
        member = archive.getinfo(name)
        if not 0 < member.file_size <= MAX_BYTES:
            raise ValueError(f"its array is empty, or larger than the limit of {MAX_BYTES >> 20} MiB")
        archive.open(member).close()  # This refuses a member that is encrypted, or whose header is damaged.
    if member.compress_type != zipfile.ZIP_DEFLATED:
        return zip_content(io.BytesIO(data), member)
    # With zipfile's zlib, inflating would take a third of a model's time.
    start = member.header_offset + ZIP_HEADER.size + sum(ZIP_HEADER.unpack_from(data, member.header_offset))
    content: bytes = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS).decompress(data[start:], member.file_size)
    if isal_zlib.crc32(content) != member.CRC:
        raise ValueError("its array is damaged")
    return content


def _from_npy(data: bytes, room: int) -> tuple[Floats, tuple[int, int]]:
    """Unlike `np.load`, this sets no memory aside for a shape that the file only claims to have."""
    stream, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.kind not in "fiu" or not shape:
        raise ValueError("it holds no array of numbers")
    values = np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(
        shape, order="F" if is_fortran else "C"
    )
    return values.ravel()[:room].astype(np.float64), (math.prod(shape[:-1]), shape[-1])
