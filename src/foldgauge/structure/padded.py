"""Make structures from the atom14 and atom37 layouts of AlphaFold and OpenFold.

Their residue types are our kinds, and atom14 has our slots. Only atom37 has another order, and a place for OXT.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chemistry.components import ATOM_NAMES, NAMES, STANDARD_SIZES, UNKNOWN
from ..errors import InputError
from ..kernels.records import ATOM
from ..kernels.residues import SLOTS
from ..kernels.types import Floats, Floats2, Ints, Mask
from .header import Header
from .polymers import Polymers
from .structure import RESIDUE, Chain, Structure, Table

_ATOM37 = (
    "N CA C CB O CG CG1 CG2 OG OG1 SG CD CD1 CD2 ND1 ND2 OD1 OD2 SD CE CE1 CE2 CE3 NE NE1 NE2 OE1 OE2 CH2 NH1 NH2 OH "
    "CZ CZ2 CZ3 NZ OXT"
)
ATOM37 = tuple(_ATOM37.split())
# Each kind's atom names, with OXT in a further slot.
_NAMES = np.column_stack([ATOM_NAMES, np.full(len(NAMES), "OXT")])
# For each width of a layout, the column of each kind's slots, or -1.
COLUMNS = {
    SLOTS: np.where(np.isin(_NAMES, ["", "OXT"]), -1, np.arange(SLOTS + 1)),
    len(ATOM37): np.array([[ATOM37.index(name) if name else -1 for name in names] for names in _NAMES.tolist()]),
}
_IS_STANDARD = np.arange(SLOTS + 1) < STANDARD_SIZES[: len(NAMES), None]
_RESIDUE_NAMES = np.array(NAMES, RESIDUE["name"])
# An atom keeps its residue's row in the arrays, in four spare bytes, because pairing may reorder, join or split chains.
_ATOMS = np.zeros(_NAMES.size, np.dtype([*ATOM.descr[:-1], ("row", "i4")], True))
_ATOMS["name"], _ATOMS["element"] = _NAMES.ravel(), _NAMES.ravel().astype("U1")
_ATOMS["occupancy"], _ATOMS["b_factor"] = 1.0, np.nan
_NO_HEADER, _STATES_PLDDT = Header(), Header(b"data_model\n_ma_qa_metric.type pLDDT\n", is_mmcif=True)


@dataclass(frozen=True, eq=False)
class Topology:
    """The tables of a structure, which all samples with the same residues share."""

    chains: tuple[Chain, ...]
    residues: Table
    atoms: Table
    places: Ints
    """Each atom's index in the layout, with its axes of residues and atoms flattened."""

    def structure(self, name: str, coordinates: Floats2, plddt: Floats | None) -> Polymers:
        """`coordinates` are over `places`, and `plddt` over the rows of the arrays."""
        atoms, header = self.atoms, _NO_HEADER
        if plddt is not None:
            atoms, header = atoms.copy(), _STATES_PLDDT
            atoms["b_factor"] = plddt[atoms["row"]]
        return Polymers(name, self.chains, self.residues, atoms, coordinates, header=header)


def topology(
    width: int, is_kept: Mask, has_oxt: Mask, types: NDArray[Any], chains: NDArray[Any], numbers: NDArray[Any] | None
) -> Topology:
    """The kept residues, chain by chain. The arguments have a value for each row, which may be anything if not kept.

    The chains are as stated. The rules for files, which also go by distances, would rearrange an untrained model.
    """
    rows = is_kept.nonzero()[0]
    ids, sizes = chains[rows[:1]], np.array([len(rows)])
    if (chains[rows] != ids).any():
        ids, first, inverse = np.unique(chains[rows], return_index=True, return_inverse=True)
        rows, ids = rows[np.argsort(first[inverse], kind="stable")], ids[first.argsort()]
        sizes = np.bincount(inverse)[first.argsort()]
    names = ids.tolist() if ids.dtype.kind == "U" else list(map(str, _whole_numbers("chains", ids).tolist()))
    kinds, residues = _whole_numbers("residue_types", types[rows]), np.zeros(len(rows), RESIDUE)
    if len(bad := kinds[(kinds < 0) | (kinds > UNKNOWN)]):
        raise InputError(f"residue_types has {bad[0]} outside the padding; give 0 to 20 for ARNDCQEGHILKMFPSTWYVX")
    residues["chain"], residues["component"] = np.repeat(np.arange(len(ids)), sizes), kinds
    residues["name"], residues["size"] = _RESIDUE_NAMES[kinds], STANDARD_SIZES[kinds] + has_oxt[rows]
    if numbers is None:
        counts = np.cumsum(chains == ids[:, None], axis=1)
        residues["number"] = counts[residues["chain"], rows]
    else:
        residues["number"] = _whole_numbers("residue_numbers", numbers[rows])
        if len(falls := np.flatnonzero((np.diff(residues["number"]) <= 0) & (np.diff(residues["chain"]) == 0))):
            before, after = residues["number"][falls[0] : falls[0] + 2]
            raise InputError(
                f"residue_numbers goes from {before} to {after} within a chain; give chains if a new one begins there, "
                "mask the padding, or leave the numbers out"
            )
    exists = _IS_STANDARD.take(kinds, axis=0)
    exists[:, SLOTS] = has_oxt[rows]
    slots = (kinds[:, None] * (SLOTS + 1) + np.arange(SLOTS + 1))[exists]
    atoms, atom_rows = _ATOMS.take(slots), np.repeat(rows, residues["size"])
    atoms["row"] = atom_rows
    return Topology(tuple(map(Chain, names)), residues, atoms, atom_rows * width + COLUMNS[width].take(slots))


def rows_of(structure: Structure) -> Ints:
    """For a structure that a `Topology` made, each residue's row in the arrays."""
    return structure.atoms["row"][structure.starts[:-1]].astype(np.int64)


def _whole_numbers(keyword: str, values: NDArray[Any]) -> Ints:
    if len(bad := values[~(np.abs(values) < 1e9) | (values != values.round())]):
        raise InputError(f"{keyword} has {bad[0]}, which is not a whole number of up to nine digits")
    return values.astype(np.int64)
