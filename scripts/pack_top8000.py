"""Pack the Top8000 Ramachandran and rotamer grids from Debian's source package `king`.

apt-get source --download-only king
python scripts/pack_top8000.py king_2.24+dfsg2.orig.tar.xz
"""

import re
import struct
import sys
import tarfile
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[1] / "src/foldgauge/data"
GRID = re.compile(r"rotarama/(rama|rota)8000/(?:rota8000-)?([a-z]+)(?:-clean)?\.ndft$")


def read_ndft(data):
    """The values, and each axis's lower and upper end. All axes of these grids are periodic."""
    at = data.index(0) + 1
    (axes,) = struct.unpack_from(">i", data, at)
    *fields, _ = struct.unpack_from(f">{2 * axes}f{axes}i{axes}?i", data, at + 4)
    assert all(fields[3 * axes :])
    values = np.frombuffer(data, ">f4", offset=at + 8 + 13 * axes).reshape(fields[2 * axes : 3 * axes])
    return values, np.reshape(fields[: 2 * axes], (2, axes))


if __name__ == "__main__":
    arrays = {}
    with tarfile.open(sys.argv[1]) as archive:
        for member in archive:
            if found := GRID.search(member.name):
                values, ends = read_ndft(archive.extractfile(member).read())
                # Half precision keeps the large rotamer grids small, and is exact to one part in 2,000.
                arrays[f"{found[1]}_{found[2]}"] = values.astype("<f4" if found[1] == "rama" else "<f2")
                arrays[f"{found[1]}_{found[2]}_ends"] = ends
            elif member.name.endswith("/king/LICENSE.txt"):
                (DATA / "top8000_LICENSE.txt").write_bytes(archive.extractfile(member).read())
    np.savez_compressed(DATA / "top8000.npz", **dict(sorted(arrays.items())))
