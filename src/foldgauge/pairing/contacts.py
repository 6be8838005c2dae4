"""Contact lists, as chain mapping and the distance-based measures use them."""

from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..kernels.contacts import find_contacts, gather_rows, residue_pairs
from ..kernels.types import Float32s, Float32s2, Floats2, Ints

COLLAPSED = "the structure is collapsed: far too many atoms share one spot"


class Contacts(NamedTuple):
    """See `kernels.contacts` for the layout."""

    starts: Ints
    entries: Ints


def padded_positions(positions: Ints, rows: Float32s2) -> Float32s:
    padded = np.zeros(rows.shape[1], np.float32)
    padded[: len(positions)] = positions
    return padded


def contacts(rows: Float32s2, cutoff: float, groups: Ints | None = None) -> Contacts:
    """The pairs closer than `cutoff`. With each atom's group, such as its residue, only those of different groups."""
    labels = np.arange(rows.shape[1], dtype=np.float32) if groups is None else padded_positions(groups, rows)
    starts, entries = find_contacts(rows, labels, cutoff)
    if not len(starts):
        raise UndefinedError(COLLAPSED)
    return Contacts(starts, entries)


def close_residues(coordinates: Floats2, groups: Ints, cutoff: float) -> Ints:
    """The residues of different `groups` that are closer than `cutoff`, as `earlier * len(groups) + later`.

    Each residue is one point.
    """
    present = np.flatnonzero(~np.isnan(coordinates[:, 0]))
    return touching_residues(np.ascontiguousarray(coordinates), present, present, groups, cutoff)


def touching_residues(xyz: Floats2, atoms: Ints, residues: Ints, groups: Ints, cutoff: float) -> Ints:
    """As `close_residues`, for the closest of these `atoms`, which belong to `residues`."""
    return residue_pairs(*contacts(gather_rows(xyz, atoms), cutoff, groups[residues]), residues, len(groups))
