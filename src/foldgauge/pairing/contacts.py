"""Contact lists, as chain mapping and the distance-based measures use them."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import UndefinedError
from ..kernels.contacts import find_contacts, gather_rows, residue_pairs
from ..kernels.jit import Floats3, Ints, Singles, Singles2

COLLAPSED = "the structure is collapsed: far too many atoms share one spot"


class Contacts(NamedTuple):
    """See `kernels.contacts` for the layout."""

    starts: Ints
    entries: Ints


def padded_positions(positions: Ints, rows: Singles2) -> Singles:
    padded = np.zeros(rows.shape[1], np.float32)
    padded[: len(positions)] = positions
    return padded


def contacts(
    rows: Singles2, cutoff: float, positions: Singles | None = None, least: int = 1, most: float = math.inf
) -> Contacts:
    """The pairs closer than `cutoff`. With `positions` in the sequence, only those `least` to `most` apart there."""
    if positions is None:
        positions, least = np.zeros(rows.shape[1], np.float32), 0
    found = Contacts(*find_contacts(rows, positions, cutoff, float(least), float(most)))
    if not len(found.starts):
        raise UndefinedError(COLLAPSED)
    return found


def close_residues(xyz: Floats3, groups: Ints, cutoff: float) -> Ints:
    """The residues of different groups with atoms closer than `cutoff`, as `earlier * len(xyz) + later`."""
    flat = np.ascontiguousarray(xyz.reshape(-1, 3))
    atoms = np.flatnonzero(~np.isnan(flat[:, 0]))
    rows, residues = gather_rows(flat, atoms), atoms // xyz.shape[1]
    return residue_pairs(*contacts(rows, cutoff, padded_positions(groups[residues], rows)), residues, len(xyz))
