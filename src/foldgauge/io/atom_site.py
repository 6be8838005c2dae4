"""Find the `atom_site` loops of mmCIF text, and parse them into atom records."""

import functools
import re

import numpy as np

from ..errors import InputError
from ..kernels import mmcif, records
from ..kernels.types import Ints2
from ..structure.header import Header

_TAG = re.compile(rb"(?:\s|#[^\r\n]*+)*+_atom_site\.(\S+)", re.IGNORECASE)
_ANISOTROPY = re.compile(
    rb"(?:[\s#]*+loop_(?:\s++_atom_site_anisotrop\.\S+)++[^_#]*(?=\n|\Z))?"
)  # as long as the atoms' loop
_COLUMNS = {
    records.X: ["cartn_x"],
    records.Y: ["cartn_y"],
    records.Z: ["cartn_z"],
    mmcif.NAME: ["label_atom_id", "auth_atom_id"],
    mmcif.RESIDUE: ["label_comp_id", "auth_comp_id"],
    mmcif.CHAIN: ["auth_asym_id", "label_asym_id"],
    records.NUMBER: ["auth_seq_id", "label_seq_id"],
    mmcif.INSERTION: ["pdbx_pdb_ins_code"],
    mmcif.ALTLOC: ["label_alt_id"],
    mmcif.ELEMENT: ["type_symbol"],
    records.OCCUPANCY: ["occupancy"],
    records.B_FACTOR: ["b_iso_or_equiv"],
    mmcif.GROUP: ["group_pdb"],
    mmcif.MODEL: ["pdbx_pdb_model_num"],
    mmcif.MOLECULE: ["label_asym_id"],
}
_REQUIRED = (records.X, records.Y, records.Z, mmcif.NAME, mmcif.RESIDUE, records.NUMBER)


def mmcif_tables(
    name: str, data: bytes, *, is_rewritten: bool = False
) -> tuple[list[tuple[records.Sites, Ints2]], Header]:
    """The `atom_site` loop of each data block, and the text around the first."""
    tables: list[tuple[records.Sites, Ints2]] = []
    text = np.frombuffer(data, np.uint8)
    start, line = mmcif.find_atom_site(text, 0, 1)
    header = data[: start - 5 - len(data[max(start - 200, 0) : start].lower().rpartition(b"loop_")[2])]
    while start < len(data):
        at, tags = start, []
        while tag := _TAG.match(data, at):
            tags.append(tag[1])
            at = tag.end()
        if len(tags) == 1 and not is_rewritten and (looped := _with_atom_loops(data)):
            return mmcif_tables(name, looped, is_rewritten=True)
        columns, absent = _columns_of(tuple(tags))
        if absent:
            raise InputError(f"{name}, line {line}: the atom_site loop has no column {absent[0]}")
        line += data.count(b"\n", start, at)
        sites, models, at, line = mmcif.parse_atom_site(text, at, line, len(tags), columns)
        start, line = mmcif.find_atom_site(text, at, line)
        if not tables:
            header += data[_ANISOTROPY.match(data, at).end() : start].rstrip().removesuffix(b"loop_")  # type: ignore[union-attr]
        # A copy frees the room that was set aside for the rest of the file.
        tables.append((sites, models) if start == len(data) else (sites.copy(), models.copy()))
    return tables, Header(header, is_mmcif=True)


@functools.lru_cache(maxsize=16)
def _columns_of(tags: tuple[bytes, ...]) -> tuple[Ints2, list[str]]:
    """The two columns for each field, and the required fields that have none."""
    places = {tag.decode("latin-1").lower(): at for at, tag in enumerate(tags)}
    fields = (_COLUMNS[field] for field in range(len(_COLUMNS)))
    columns = np.array([[places.get(column, len(tags)) for column in [*names, ""][:2]] for names in fields])
    return columns, [" or ".join(_COLUMNS[field]) for field in _REQUIRED if places.keys().isdisjoint(_COLUMNS[field])]


def _with_atom_loops(data: bytes) -> bytes:
    """The text with a loop for each `atom_site` that lists its one atom as pairs. Empty if gemmi cannot read it."""
    import gemmi

    try:
        document = gemmi.cif.read_string(data, check_level=0)
        for block in document:
            if table := block.find_mmcif_category("_atom_site."):  # gemmi would crash on an absent category.
                table.ensure_loop()
        return document.as_string().encode()
    except (RuntimeError, ValueError):
        return b""
