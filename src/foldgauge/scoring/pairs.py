"""Compare all pairs of many structures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels.lanes import WIDTH
from ..kernels.pair_rmsds import pair_rmsds
from ..kernels.types import Floats2, Floats3, Ints2
from ..measures.gdt import STANDARD_CUTOFFS, search_gdt
from ..parallel.workers import ordered_map


def _all_pairs(
    size: int, tiles: list[Any], compute: Callable[[Any], Any], threads: int | None, *, portable: bool = False
) -> Floats2:
    """Fill a symmetric matrix with a zero diagonal. The tiles are indices that cover its upper triangle."""
    matrix = np.zeros((size, size))
    for tile, values in zip(tiles, ordered_map(compute, tiles, threads, portable=portable), strict=True):
        matrix[tile] = values
    upper = np.triu(matrix, 1)
    return np.asarray(upper + upper.T)


def rmsd_matrix(ca: Floats3, threads: int | None = None) -> Floats2:
    """Compute the RMSD of every pair of structures, each pair under its maximum-likelihood superposition.

    Parameters
    ----------
    ca : array of shape (structures, atoms, 3)
        In Å, with NaN for a missing atom.
    threads
        As in `score`.

    Returns
    -------
    array of shape (structures, structures)
        In Å, over each pair's common atoms. It is NaN if those are fewer than three.

    Examples
    --------
    >>> import foldgauge, numpy as np
    >>> members = foldgauge.read_structures("examples/chemokine_nmr.pdb.gz")
    >>> foldgauge.rmsd_matrix(np.stack([member.ca for member in members])).shape
    (12, 12)
    """
    xyz, size = np.ascontiguousarray(ca - np.nanmean(ca, axis=1, keepdims=True), np.float32), len(ca)
    tiles = [np.s_[: first + WIDTH, first : first + WIDTH] for first in reversed(range(0, size, WIDTH))]
    return _all_pairs(size, tiles, lambda tile: pair_rmsds(xyz, tile[1].start)[:, : size - tile[1].start], threads)


def fill_gdt_counts(matrix: Floats2, ca: Floats3, pairs: Ints2, threads: int | None) -> None:
    """Enter GDT_TS times the target's length for these pairs of structures. One search serves both directions."""
    present = ~np.isnan(ca[..., 0])
    is_whole = [bool(atoms.all()) for atoms in present]

    def count(row: int, column: int) -> float:
        both = slice(None) if is_whole[row] and is_whole[column] else present[row] & present[column]
        first = ca[row, both]
        return search_gdt(first, ca[column, both], 1, STANDARD_CUTOFFS, "casp").gdt_ts if len(first) else 0

    tiles = [tuple(pairs[first : first + 64].T) for first in range(0, len(pairs), 64)]
    for tile, values in zip(
        tiles, ordered_map(lambda tile: list(map(count, *tile)), tiles, threads, portable=True), strict=True
    ):
        matrix[tile] = matrix.T[tile] = values
