"""Check the arrays of a padded batch, and make a structure of each sample or say what is wrong with it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chemistry.components import CA, CB, UNKNOWN, C, O
from ..errors import InputError
from ..kernels.records import MAX_COORDINATE
from ..kernels.residues import SLOTS
from ..kernels.types import Floats2, Mask, Mask2
from ..structure.padded import ATOM37, COLUMNS, Topology, topology
from ..structure.polymers import Polymers
from .inputs import LEAST_EVIDENCE, are_mostly, as_array, distances, model_unit_faults, target_unit_faults

Index = tuple[int, ...]
Side = Literal["target", "model"]

_CA_TO_CA, _C_TO_CB, _LONGEST_BOND = 3.8, 2.5, 2.0  # Å
_USUAL_STEPS = (3.3, 4.4)  # Å, between which the median distance of neighbouring CA atoms lies
_SCREENED = 48  # residues at the start of a sample, which show its unit and its order of atoms
_FOREIGN_SHARE = 0.1  # of the residues. A file may give a few of them atoms that their type lacks.
_KEPT_TOPOLOGIES = 32
# For each width, the columns that each kind has no atom for. Any residue may have CB or OXT, and UNK anything.
_IS_FOREIGN = {
    width: ~(columns[..., None] == np.arange(width)).any(axis=1)
    & (np.arange(width) != columns[0, CB])
    & (np.arange(len(columns)) != UNKNOWN)[:, None]
    for width, columns in COLUMNS.items()
}


@dataclass(frozen=True)
class Batched:
    """An array with all the leading axes of a batch, of which some may have the length 1."""

    values: NDArray[Any]

    def index(self, at: Index) -> Index:
        return tuple(place if size > 1 else 0 for place, size in zip(at, self.values.shape, strict=False))

    def __getitem__(self, at: Index) -> NDArray[Any]:
        return self.values[self.index(at)]  # type: ignore[no-any-return]


def coordinates_of(side: Side, given: ArrayLike) -> NDArray[Any]:
    xyz = as_array(side, given, "f")
    if xyz.ndim < 3 or xyz.shape[-2] not in COLUMNS or xyz.shape[-1] != 3 or not xyz.shape[-3]:
        raise InputError(
            f"{side} must have the shape (..., residues, 14, 3) or (..., residues, 37, 3), not {xyz.shape}. "
            "For CA atoms alone, use foldgauge.arrays.lddt, gdt_ts or tm_score"
        )
    return xyz


def batched(keyword: str, values: NDArray[Any], batch: Index, sample: Index) -> Batched:
    """Leading axes must be all of the batch's or none, since NumPy's rule would pair the wrong ones by chance."""
    leading = values.shape[: max(values.ndim - len(sample), 0)]
    fits = len(leading) == len(batch) and all(size in (1, full) for size, full in zip(leading, batch, strict=True))
    if values.shape[len(leading) :] != sample or (leading and not fits):
        shapes = " or ".join(dict.fromkeys(map(str, [sample, (*batch, *sample)])))
        remedy = ". An axis of length 1, as [:, None] adds, serves all the samples along it" if len(batch) > 1 else ""
        raise InputError(f"{keyword} must have the shape {shapes}, not {values.shape}{remedy}")
    return Batched(values.reshape(*(leading or (1,) * len(batch)), *sample))


def mask_of(side: Side, given: ArrayLike | None, batch: Index, length: int, width: int) -> Batched | None:
    """With a last axis over the atoms, which has the length 1 in a mask over residues."""
    if given is None:
        return None
    keyword = f"{side}_mask"
    values = as_array(keyword, given)
    mask = values.astype(bool, copy=False)
    if mask is not values and not np.array_equal(mask, values):
        raise InputError(f"{keyword} must hold only 0 and 1, with 1 for what exists")
    is_over_atoms = mask.shape[-2:] in ((length, width), (length, 1)) and mask.ndim in (2, len(batch) + 2)
    if is_over_atoms and mask.shape == (*batch, length):
        raise InputError(
            f"{keyword} of shape {mask.shape} may be over residues or over atoms; give mask[..., None] or mask[None]"
        )
    if mask.shape[-1:] != (length,) and mask.shape[-2:] not in ((length, width), (length, 1)):
        raise InputError(f"{keyword} must have the shape (..., {length}) or (..., {length}, {width}), not {mask.shape}")
    if is_over_atoms or mask.shape[-1] != length:
        return batched(keyword, mask, batch, mask.shape[-2:])
    return Batched(batched(keyword, mask, batch, (length,)).values[..., None])


@dataclass(frozen=True)
class Residues:
    """What target and model have in common."""

    types: Batched
    chains: Batched
    numbers: Batched | None
    _topologies: dict[bytes, Topology] = field(default_factory=dict)

    def topology(self, at: Index, width: int, is_kept: Mask, has_oxt: Mask) -> Topology:
        columns = is_kept, has_oxt, self.types[at], self.chains[at], self.numbers[at] if self.numbers else None
        key = b"".join([bytes([width]), *(column.tobytes() for column in columns if column is not None)])
        if (found := self._topologies.get(key)) is None:
            if len(self._topologies) >= _KEPT_TOPOLOGIES:
                self._topologies.clear()
            found = self._topologies[key] = topology(width, *columns)
        return found


@dataclass(frozen=True)
class Samples:
    """The targets or the models of a batch."""

    side: Side
    coordinates: Batched
    mask: Batched | None
    residues: Residues
    plddt: Batched | None = None

    def first_like(self, at: Index) -> Index:
        """The first index at which all the arrays have the same entries as at this one."""
        arrays = self.coordinates, self.mask, self.residues.types, self.residues.chains, self.residues.numbers
        return tuple(map(max, zip(*(array.index(at) for array in arrays if array), strict=True)))

    def structure(self, at: Index) -> tuple[Polymers, str]:
        """The sample, and a remark on it that may be empty. Raises `InputError` with the reason if it is bad."""
        xyz, mask = self.coordinates[at], self.mask[at] if self.mask else None
        nan_is_missing, width = mask is None or self.side == "target", xyz.shape[1]
        is_kept = np.ones(len(xyz), bool) if mask is None else mask[:, min(CA, mask.shape[1] - 1)]
        if nan_is_missing:
            is_kept = is_kept & ~np.isnan(np.maximum(np.maximum(xyz[:, CA, 0], xyz[:, CA, 1]), xyz[:, CA, 2]))
        if UNKNOWN in (types := self.residues.types[at]):  # AlphaFold gives such a residue no atoms, and writes zeros.
            is_kept = is_kept & ((types != UNKNOWN) | xyz[:, : C + 1].any(axis=(1, 2)))
        if not is_kept.any():
            raise InputError(f"the {self.side} has no residue with a CA atom: all are masked or NaN")
        tables = self.residues.topology(at, width, is_kept, _has_oxt(xyz, mask))
        flat = xyz.reshape(-1, 3).take(tables.places, axis=0).astype(np.float64, copy=False)
        absent = np.zeros(0, np.int64)
        if mask is not None and mask.shape[1] > 1:
            absent = np.flatnonzero(~mask.reshape(-1).take(tables.places))
            flat[absent] = 1.0
            self._require_fitting_types(at, is_kept, mask)
        if not np.abs(flat).max() <= MAX_COORDINATE:
            self._require_finite(flat, tables, nan_is_missing)
        flat[absent] = np.nan
        if not flat[:, 0].all():
            self._require_no_zeros(flat, tables)
        structure = tables.structure(self.side, flat, self.plddt[at] if self.plddt else None)
        return structure, self._check_geometry(structure)

    def _require_finite(self, flat: Floats2, tables: Topology, nan_is_missing: bool) -> None:
        is_bad = np.abs(flat) > MAX_COORDINATE if nan_is_missing else ~(np.abs(flat) <= MAX_COORDINATE)
        if is_bad.any():
            atom, axis = np.argwhere(is_bad)[0]
            raise InputError(
                f"the {self.side} has the coordinate {flat[atom, axis]} in {_label(tables, atom)}; if that atom does "
                f"not exist, say so in {self.side}_mask"
            )
        flat[np.isnan(flat.sum(axis=1))] = np.nan

    def _require_no_zeros(self, flat: Floats2, tables: Topology) -> None:
        """Atoms at the origin are padding, unless the whole model has collapsed there or the residue is UNK."""
        is_zero = np.asarray(~flat.any(axis=1))
        if self.side == "model" and is_zero[tables.atoms["name"] == b"CA"].all():
            return
        is_unknown = np.repeat(tables.residues["component"] == UNKNOWN, tables.residues["size"])
        flat[is_zero & is_unknown & (tables.atoms["name"] != b"CA")] = np.nan
        zeros = np.flatnonzero(is_zero & ~is_unknown)
        # One atom may lie there by construction, but then it is near the one before it.
        if len(zeros) > 1 or (len(zeros) and zeros[0] and np.linalg.norm(flat[zeros[0] - 1]) > 3 * _CA_TO_CA):
            raise InputError(
                f"the {self.side} has zeros for {len(zeros)} of its atoms, the first being {_label(tables, zeros[0])}; "
                f"give a {self.side}_mask that is 0 for padding and missing atoms, and check the order of residue_types"
            )

    def _require_fitting_types(self, at: Index, is_kept: Mask, mask: Mask2) -> None:
        """A mask that is the same for all of a residue's atoms says nothing of its type."""
        rows = mask[is_kept]
        foreign = rows & _IS_FOREIGN[mask.shape[1]].take(self.residues.types[at][is_kept].astype(np.int64), axis=0)
        if foreign.any() and (foreign.any(axis=1) & ~rows.all(axis=1)).mean() > _FOREIGN_SHARE:
            raise InputError(
                f"{self.side}_mask has atoms that the residue types lack; residue_types must be 0 to 20 for "
                "ARNDCQEGHILKMFPSTWYVX, and the atoms in AlphaFold's order"
            )

    def _check_geometry(self, structure: Polymers) -> str:
        """Refuse what is plainly in another unit or order. An odd scale may be an untrained model's, and is noted."""
        xyz, starts = structure.coordinates, structure.starts[:-1][:_SCREENED]
        if self.side == "target" and _has_coinciding_atoms(xyz):
            raise InputError("atoms of the target coincide; give a target_mask that is 0 for padding and missing atoms")
        ca, numbers, remark = structure.ca[:_SCREENED], structure.number[:_SCREENED], ""
        steps = distances(ca[1:], ca[:-1])[numbers[1:] - numbers[:-1] == 1]
        step = np.sort(steps)[len(steps) // 2] if len(steps) else _CA_TO_CA
        if not _USUAL_STEPS[0] < step < _USUAL_STEPS[1]:
            remark = f"the {self.side}'s neighbouring CA atoms are {step:.2g} Å apart, not {_CA_TO_CA}"
            if self.side == "target":
                is_scaled = step > 0 and are_mostly(steps, [step]).any()
                faults = {**target_unit_faults(steps), f"{remark}; give target and model in Å": np.asarray(is_scaled)}
            else:
                faults = model_unit_faults(steps / _CA_TO_CA)
            if fault := next((fault for fault, applies in faults.items() if applies), ""):
                raise InputError(fault)
        bonds = distances(xyz.take(starts + C, axis=0), xyz.take(starts + O, axis=0))
        if np.count_nonzero(bonds > _LONGEST_BOND) >= LEAST_EVIDENCE and are_mostly(bonds, [_C_TO_CB]).any():
            raise InputError(
                f"the {self.side} has CB in the place of O; atom14 begins with N, CA, C, O, CB, and atom37 with "
                "N, CA, C, CB, O"
            )
        return remark


def _has_oxt(xyz: NDArray[Any], mask: Mask2 | None) -> Mask:
    """Predictors leave OXT's column unset, so it counts only where a mask over atoms singles it out."""
    if mask is None or mask.shape[1] <= SLOTS or not mask[:, ATOM37.index("OXT")].any():
        return np.zeros(len(xyz), bool)
    return np.asarray(mask[:, ATOM37.index("OXT")] & ~mask.all(axis=1))


def _has_coinciding_atoms(xyz: Floats2) -> bool:
    atoms = np.flatnonzero(xyz[1:, 0] == xyz[:-1, 0])
    return len(atoms) > 1 and bool(np.count_nonzero(distances(xyz[atoms], xyz[atoms + 1]) == 0) > 1)


def _label(tables: Topology, atom: int) -> str:
    return f"{tables.atoms['name'][atom].decode()} of the residue at index {tables.atoms['row'][atom]}"
