"""Read the few numbers that a predictor writes beside a model. Nothing is unpickled."""

import csv
import io
import json
import os
import re
import statistics
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

from .sources import Source

MAX_SUMMARY_BYTES = 16 * 2**20
Values = dict[str, Any]
_END_BYTES = 2**16  # These hold the pLDDT of 9,000 residues.
# A member of an uncompressed `.npz` file that holds floats: its checksum, its name, and NumPy's header.
_STORED_ARRAY = re.compile(
    rb"PK\x03\x04.{10}(.{4}).{12}(\w+)\.npy.{0,32}?(\x93NUMPY\x01\x00..\{'descr': '<f([48])'[^\n]*\n)", re.DOTALL
)
_NPZ_KEYS = ("aggregate_score", "ptm", "iptm")


def summary(file: Source) -> Values:
    """The values of a JSON object, or the scores in Chai-1's `.npz` file."""
    data = file.read(MAX_SUMMARY_BYTES)
    return _npz_scores(data) if data.startswith(b"PK") else {**json.loads(data)}


def _npz_scores(data: bytes) -> Values:
    values = {}
    # `np.load` is too slow for thousands of files. The checksum shows that an array is whole and has one number.
    for array in _STORED_ARRAY.finditer(data):
        number = data[array.end() : array.end() + int(array[4])]
        if zlib.crc32(array[3] + number) == int.from_bytes(array[1], "little"):
            (values[array[2].decode()],) = struct.unpack("<f" if len(number) == 4 else "<d", number)
    if all(key in values for key in _NPZ_KEYS):
        return values
    import numpy as np

    from .archives import zip_content  # That module imports this one.

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        small = {member.filename: member for member in archive.infolist() if member.file_size < 2**10}
    arrays = {key: zip_content(io.BytesIO(data), small[f"{key}.npy"]) for key in _NPZ_KEYS if f"{key}.npy" in small}
    return {key: np.load(io.BytesIO(array), allow_pickle=False).item() for key, array in arrays.items()}


def colabfold_scores(file: Source) -> Values:
    """pLDDT is at the start of the file, and pTM and ipTM are at its end. The large PAE between them is not parsed."""
    if file.load or file.fault or file.content is not None or not file.name.endswith(".json"):
        data = file.read()
        start, end = data[:_END_BYTES], data[-_END_BYTES:]
    else:
        with Path(file.name).open("rb") as stream:
            start = stream.read(_END_BYTES)
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _END_BYTES))
            end = stream.read()
    if not end.rstrip().endswith(b"}"):
        raise EOFError
    values = {}
    for key in ("ptm", "iptm"):
        for part in (end, start):
            if (at := part.rfind(f'"{key}"'.encode())) >= 0:
                values[key] = float(re.split(rb"[:,}]", part[at : at + 64])[1])
                break
    if "ptm" in values and "iptm" in values:
        values["multimer"] = round(0.8 * values["iptm"] + 0.2 * values["ptm"], 6)
    elif plddt := re.search(rb'"plddt":\s*(\[[^\]]*\])', start):
        values["plddt"] = statistics.fmean(json.loads(plddt[1]))
    return values


def alphafold2_ranking(file: Source) -> dict[str, Values]:
    """The rank and score of each prediction, by its name and by the name of its ranked copy."""
    ranking = summary(file)
    scores = ranking.get("iptm+ptm") or ranking.get("plddts") or {}
    rows = {}
    for rank, name in enumerate(ranking["order"]):
        row = {"name": name, "rank": rank, "ranking_score": scores.get(name)}
        if model := re.match(r"model_([0-9]{1,9})", name):
            row["sample"] = model[1]
        rows[name] = rows[f"ranked_{rank}"] = row
    return rows


def alphafold3_ranking(file: Source) -> dict[str, Values]:
    """The score of each seed and sample. A last line that was cut short is left out."""
    lines = file.read(MAX_SUMMARY_BYTES).decode("utf-8-sig").split("\n")
    if len(lines) < 2:
        raise EOFError
    rows = csv.DictReader(lines[:-1])
    return {f"{row['seed']} {row['sample']}": {"ranking_score": float(row["ranking_score"])} for row in rows}


def server_request(file: Source) -> dict[str, Values]:
    """The seed, which all samples of a job share."""
    seeds = json.loads(file.read(MAX_SUMMARY_BYTES))[0]["modelSeeds"]
    return {"": {"seed": int(seeds[0])} if len(seeds) == 1 else {}}
