"""Turn BinaryCIF (Sehnal et al. 2020) into mmCIF text."""

import itertools
import re
from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.records import MAX_RECORDS
from .sources import MAX_BYTES

_MESSAGEPACK_MAP = re.compile(rb"[\x80-\x8f\xde\xdf]")
_TYPES = {1: "<i1", 2: "<i2", 3: "<i4", 4: "<u1", 5: "<u2", 6: "<u4", 32: "<f4", 33: "<f8"}
_NULLS = np.array(["", ".", "?"], object)  # by the value in a column's mask
_MAX_VALUES = MAX_BYTES // 8  # about as many as the largest mmCIF text has
_MAX_ITEMS = 1_000_000  # in all of MessagePack's lists and maps, which describe the columns and hold no values
_TOO_LARGE = f"its text would pass the limit of {MAX_BYTES >> 20} MiB"


def is_binary_cif(data: bytes) -> bool:
    return bool(_MESSAGEPACK_MAP.match(data)) and b"dataBlocks" in data


@np.errstate(divide="raise", over="raise", invalid="raise")
def binary_cif_text(name: str, data: bytes) -> bytes:
    """Each category becomes a loop with one row on each line."""
    try:
        blocks = _unpacked(data)["dataBlocks"]
        categories = [category for block in blocks for category in block["categories"]]
        if sum(abs(category["rowCount"]) * len(category["columns"]) for category in categories) > _MAX_VALUES:
            raise ValueError(_TOO_LARGE)
        if any(category["rowCount"] > MAX_RECORDS for category in categories):
            raise ValueError(f"a category has more than the limit of {MAX_RECORDS:,} rows")
        lines, size = [], 0
        for at, block in enumerate(blocks):
            lines.append(f"data_{at}")
            for category in (category for category in block["categories"] if category["rowCount"]):
                columns = [_values(column, category["rowCount"]) for column in category["columns"]]
                size += sum(sum(map(len, column)) + len(column) for column in columns)
                if size > MAX_BYTES:
                    raise ValueError(_TOO_LARGE)
                prefix = category["name"].removeprefix("_")
                lines += ["loop_", *(f"_{prefix}.{column['name']}" for column in category["columns"])]
                lines += map(" ".join, zip(*columns, strict=True))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = str(error)[:100] if type(error) is ValueError and str(error) else "it is damaged"
        raise InputError(f"{name}: cannot be read as BinaryCIF ({cause})") from None
    return "\n".join([*lines, ""]).encode()


def _unpacked(data: bytes) -> Any:
    """One byte can stand for a whole map, so the items are counted as they are unpacked."""
    import msgpack

    items = 0

    def counted(container: Sized) -> Sized:
        nonlocal items
        if (items := items + 1 + len(container)) > _MAX_ITEMS:
            raise ValueError(f"its blocks, categories and columns pass the limit of {_MAX_ITEMS:,} items")
        return container

    return msgpack.unpackb(data, object_hook=counted, list_hook=counted, max_array_len=_MAX_ITEMS)


def _values(column: dict[str, Any], rows: int) -> list[str]:
    values = _decode(column["data"]["data"], column["data"]["encoding"], rows)
    if values.dtype != object:
        distinct, indices = np.unique(values, return_inverse=True)
        values = distinct.astype(str).astype(object)[indices]
    if values.shape != (rows,):
        raise ValueError(f"the column {column['name']} has {len(values)} values for {rows} rows")
    if column.get("mask"):
        mask = _decode(column["mask"]["data"], column["mask"]["encoding"], rows)
        values = np.where(mask, _NULLS[mask], values)
    return list(values)


def _decode(data: Any, encodings: list[dict[str, Any]], rows: int) -> NDArray[Any]:
    """Undo the encodings, the last one first. Text comes quoted as CIF needs it."""
    if len(encodings) > 8:
        raise ValueError("a column has more than 8 encodings")
    for step in reversed(encodings):
        match step["kind"]:
            case "ByteArray":
                data = np.frombuffer(data, _TYPES[step["type"]])
            case "FixedPoint":
                data = data / step["factor"]
            case "IntervalQuantization":
                data = step["min"] + data * float((step["max"] - step["min"]) / (step["numSteps"] - 1))
            case "RunLength":
                if data[1::2].sum(dtype=np.float64) > 2 * rows + 2:
                    raise ValueError("a column is longer than its category")
                data = np.repeat(data[::2], data[1::2])
            case "Delta":
                # A writer may have let the differences wrap around in the values' type.
                data = (np.cumsum(data, dtype=np.int64) + int(step["origin"])).astype(_TYPES[step["srcType"]])
            case "IntegerPacking":
                # A value at an end of the type's range is added to the next one.
                limits = np.iinfo(data.dtype)
                is_last = (data != limits.max) & (step["isUnsigned"] | (data != limits.min))
                data = np.diff(np.cumsum(data, dtype=np.int64)[is_last], prepend=0)
            case "StringArray":
                ends = _decode(step["offsets"], step["offsetEncoding"], len(step["stringData"]) + rows)
                if (np.diff(ends.astype(np.int64)) < 0).any():
                    raise ValueError("the offsets of a column's strings fall")
                words = [_quoted(step["stringData"][start:stop]) for start, stop in itertools.pairwise(ends.tolist())]
                data = np.array([*words, "?"], object)[_decode(data, step["dataEncoding"], rows)]
            case kind:
                raise ValueError(f"the encoding {kind} is unknown")
    return np.asarray(data)


def _quoted(word: str) -> str:
    """Some writers store a null as the text `.` or `?`, without a mask."""
    from gemmi import cif

    quoted = word if word in (".", "?") else cif.quote(word)
    return f"\n{quoted}\n" if quoted.startswith(";") else quoted
