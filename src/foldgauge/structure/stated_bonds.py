"""The bonds that a structure file states for its ligands: `chem_comp_bond` in mmCIF, and CONECT records in PDB."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..kernels.types import Ints, Ints2
from .bonds import bond_arrays, fragments

Bonds = tuple[Ints2, Ints | None]
"""Pairs of atoms, and their orders if all are known."""
BondRows = tuple[tuple[bytes, bytes, int], ...]
"""For each bond of a component, the names of two atoms and an order, which is 0 if unknown."""
# The lines up to the next loop, data block or tag of another category.
_BOND_CATEGORY = re.compile(rb"(?i)(?:.*+\n(?![ \t]*+(?:loop_|data_|_(?!chem_comp_bond\.))))*+.*")
_ORDERS = {"SING": 1, "DOUB": 2, "TRIP": 3, "AROM": 4}
_TAIL = 512  # bytes, within which the last CONECT record lies before a file's end


def conect_records(text: bytes) -> bytes:
    """What gives the bonds of a PDB file's ligands: the first model's HETATM records, and the CONECT records.

    Empty unless all CONECT records follow all atoms, since otherwise they differ from model to model.
    """
    if b"\nCONECT" not in text[-_TAIL:] or b"HETATM" in (tail := text[text.find(b"\nCONECT") :]):
        return b""
    end = text.find(b"\nENDMDL")
    atoms = re.findall(rb"HETATM(?<![^\n]HETATM).{11}(?!HOH).*", text[: end if end > 0 else None])
    return b"\n".join(atoms) + tail if atoms else b""


class Connections:
    """CONECT records, by residue."""

    def __init__(self, records: bytes) -> None:
        self._atoms: dict[tuple[str, str, str], list[tuple[bytes, bytes, bytes]]] = {}
        self._partners: dict[bytes, list[bytes]] = {}
        serials = Counter[bytes]()
        for line in records.splitlines():
            serial = line[6:11].strip()
            if line.startswith(b"HETATM"):
                name, chain, number = (
                    part.strip().decode("latin-1") for part in (line[17:20], line[21:22], line[22:27])
                )
                atom = serial, line[12:16].replace(b" ", b"").upper(), line[76:78].strip()
                self._atoms.setdefault((name.upper(), chain, number), []).append(atom)
                serials[serial] += 1
            elif line.startswith(b"CONECT"):
                self._partners.setdefault(serial, []).extend(line[at : at + 5].strip() for at in range(11, 31, 5))
        if len(serials) < serials.total():
            self._partners.clear()

    def bonds(self, residue: tuple[str, str, str], names: Sequence[bytes]) -> Bonds | None:
        """None unless the records join all these atoms. A partner that is listed twice has a double bond."""
        listed = [
            (serial, name) for serial, name, element in self._atoms.get(residue, ()) if element not in (b"H", b"D")
        ]
        listed = [(serial, name) for serial, name in listed if name in names]
        if [name for _, name in listed] == list(names):
            places = {serial: at for at, (serial, _) in enumerate(listed)}
        else:  # There are alternate positions. With repeated names, some atom then stays unbonded.
            places = {serial: names.index(name) for serial, name in listed}
        orders: dict[tuple[int, int], int] = {}
        for serial, atom in places.items():
            for partner, order in Counter(self._partners.get(serial, ())).items():
                if (other := places.get(partner, atom)) != atom:
                    orders[min(atom, other), max(atom, other)] = order
        return _if_complete(len(names), orders, has_orders=len(set(orders.values())) > 1 and max(orders.values()) <= 3)


def bond_table(header: bytes) -> Mapping[str, BondRows]:
    """The rows of `chem_comp_bond` for each component. A job's samples share this category's text, and little else."""
    if (start := header.find(b"_chem_comp_bond.")) < 0:
        return {}
    is_loop = header[max(start - 200, 0) : start].rstrip().lower().endswith(b"loop_")
    return _read_bond_table((b"loop_ " if is_loop else b"") + _BOND_CATEGORY.match(header, start)[0])  # type: ignore[index]


@functools.lru_cache(maxsize=8)
def _read_bond_table(category: bytes) -> Mapping[str, BondRows]:
    from gemmi import cif

    try:
        block = cif.read_string("data_bonds " + category.upper().decode("latin-1"), check_level=0)[0]
        table = block.get_mmcif_category("_CHEM_COMP_BOND.")
        names, firsts, seconds = table["COMP_ID"], table["ATOM_ID_1"], table["ATOM_ID_2"]
    except (RuntimeError, ValueError, KeyError):
        return {}
    rows = dict[str, list[tuple[bytes, bytes, int]]]()
    for name, first, second, order in itertools.zip_longest(names, firsts, seconds, table.get("VALUE_ORDER", ())):
        if first and second:
            rows.setdefault(name, []).append((first.encode(), second.encode(), _ORDERS.get(str(order)[:4], 0)))
    return {name: tuple(bonds) for name, bonds in rows.items()}


@functools.lru_cache(maxsize=256)
def component_bonds(rows: BondRows, names: tuple[bytes, ...]) -> Bonds | None:
    """The bonds among these atoms. None unless they join all. Ligands that have the same graph share its arrays."""
    places, orders = {name: at for at, name in enumerate(names)}, {}
    for first, second, order in rows:
        if first in places and second in places and first != second:
            orders[min(places[first], places[second]), max(places[first], places[second])] = order
    return _if_complete(len(names), orders, has_orders=all(orders.values()))


def _if_complete(atoms: int, orders: dict[tuple[int, int], int], *, has_orders: bool) -> Bonds | None:
    if len(fragments(atoms, orders)) > 1:
        return None
    bonds, values = bond_arrays(orders)
    return bonds, values if has_orders else None
