"""Compare all pairs of many structures."""

import functools
import itertools
import logging
import math
import sys
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from ..errors import InputError
from ..kernels.lanes import WIDTH
from ..kernels.pair_rmsds import least_squares_rmsds, pair_rmsds
from ..kernels.records import MAX_COORDINATE
from ..kernels.types import Floats2, Floats3, Ints, Ints2, Mask
from ..measures.gdt import GDT_TS, STANDARD_CUTOFFS, search_gdt
from ..measures.measure import Measure
from ..measures.rmsd import RMSD_CA, RMSD_ML
from ..measures.tm import TM_SCORE, search_tm
from ..options import Options, Search, Selection
from ..parallel.workers import ordered_map
from .model_sets import Failure, ModelSet, Stack, read_members
from .models import Models, with_frames

Matrix = NDArray[np.floating]
Tile = tuple[Any, Any]

MAX_PAIRED = 25_000_000  # pairs that are paired one by one, which take hours
STACKED = (RMSD_CA, RMSD_ML, TM_SCORE, GDT_TS)
"""The measures that need only the CA or C3' atoms, and are computed for a whole stack at once."""
_BLOCK = 4 * WIDTH  # structures along a tile's side
_MANY_PAIRED = 100_000


def _fill(
    matrix: Matrix,
    tiles: Iterable[Tile],
    compute: Callable[[Tile], tuple[Matrix, Matrix | None]],
    threads: int | None,
    *,
    portable: bool = False,
) -> Matrix:
    """The one loop over pairs. A tile indexes the matrix, and gives its values and perhaps those of the transpose."""
    tiles, copies = itertools.tee(tiles)
    for tile, (values, mirrored) in zip(copies, ordered_map(compute, tiles, threads, portable=portable), strict=True):
        matrix[tile] = values
        if mirrored is not None:
            matrix.T[tile] = mirrored
    return matrix


def _upper_tiles(size: int, side: int) -> Iterable[Tile]:
    blocks = [slice(first, min(first + side, size)) for first in range(0, size, side)]
    return itertools.combinations_with_replacement(blocks, 2)


def _symmetric(tile: Tile, values: Floats2) -> tuple[Matrix, Matrix]:
    """Cut off a kernel's padding. Where the tile crosses the diagonal, only what is above that counts."""
    rows, columns = tile
    values = values[: rows.stop - rows.start, : columns.stop - columns.start]
    if rows.stop > columns.start:
        upper = np.triu(values[columns.start - rows.start :], 1)
        values[columns.start - rows.start :] = upper + upper.T
    return values, values


def _likelihood_rmsds(ca: Floats3, matrix: Matrix, threads: int | None) -> Matrix:
    centres = np.nansum(ca, axis=1, keepdims=True) / (~np.isnan(ca)).sum(axis=1, keepdims=True).clip(1)
    xyz, size = np.ascontiguousarray(ca - centres, np.float32), len(ca)
    ends = {first: min(first + WIDTH, size) for first in reversed(range(0, size, WIDTH))}
    tiles = [np.s_[0:end, first:end] for first, end in ends.items()]
    return _fill(matrix, tiles, lambda tile: _symmetric(tile, pair_rmsds(xyz, tile[1].start)), threads)


def _least_squares_rmsds(ca: Floats3, matrix: Matrix, threads: int | None) -> Matrix:
    """The sums that the fits need are one matrix product for each tile, in double precision."""

    def columns(first: int) -> tuple[Floats3, Floats2, bool]:
        """For a block of structures: x, y, z and 1 of each atom, or 0 if it is missing, and the sums of squares."""
        xyz, block = ca[first : first + _BLOCK].transpose(2, 0, 1), np.zeros((4, _BLOCK, ca.shape[1]))
        used = block[:, : xyz.shape[1]]
        used[:3] = xyz
        used[3] = present = ~np.isnan(used[:3].sum(axis=0))
        np.copyto(used[:3], 0, where=~present)
        used[:3] -= used[:3].sum(axis=2, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1) * present
        return block, np.square(block[:3]).sum(axis=0), bool(present.all())

    blocks = {first: columns(first) for first in range(0, len(ca), _BLOCK)}

    def compute(tile: Tile) -> tuple[Matrix, Matrix]:
        (a, squares_a, is_whole_a), (b, squares_b, is_whole_b) = (blocks[side.start] for side in tile)
        if is_whole_a and is_whole_b:
            a, b, squares = a[:3], b[:3], squares_a.sum(axis=1)[:, None] + squares_b.sum(axis=1)
        else:
            squares = squares_a @ b[3].T + a[3] @ squares_b.T
        products = a.reshape(-1, ca.shape[1]) @ b.reshape(-1, ca.shape[1]).T
        return _symmetric(tile, least_squares_rmsds(products, squares, ca.shape[1]))

    with threadpool_limits(1, "blas"):
        return _fill(matrix, _upper_tiles(len(ca), _BLOCK), compute, threads)


def _searched(
    ca: Floats3,
    both_ways: Callable[[Floats2, Floats2, int, int], tuple[float, float]],
    matrix: Matrix,
    threads: int | None,
    tiles: Iterable[Tile] | None = None,
) -> Matrix:
    """`both_ways` takes the common atoms of two structures and their indices, and scores with each as the target."""
    present = ~np.isnan(ca[..., 0])
    is_whole = [bool(atoms.all()) for atoms in present]

    def compute(tile: Tile) -> tuple[Matrix, Matrix]:
        values = np.full((len(tile[1]), 2), np.nan)
        for at, (row, column) in enumerate(np.broadcast(*tile)):
            both = slice(None) if is_whole[row] and is_whole[column] else present[row] & present[column]
            if len(first := ca[row, both]):
                values[at] = both_ways(first, ca[column, both], row, column)
        return values[:, 0], values[:, 1]

    if tiles is None:
        every = np.arange(len(ca))
        tiles = ((row, every[first : first + _BLOCK]) for row in every for first in range(row, len(ca), _BLOCK))
    return _fill(matrix, tiles, compute, threads, portable=True)


def gdt_scores(ca: Floats3, search: Search, matrix: Matrix, threads: int | None, pairs: Ints2 | None = None) -> Matrix:
    """Fill in GDT_TS with the row as the target, for all pairs or for these. One search serves both directions."""
    lengths = (~np.isnan(ca[..., 0])).sum(axis=1).tolist()

    def both_ways(first: Floats2, second: Floats2, row: int, column: int) -> tuple[float, float]:
        count = search_gdt(first, second, 1, STANDARD_CUTOFFS, search).gdt_ts if row != column else 100 * len(first)
        return count / lengths[row], count / lengths[column]

    tiles = None if pairs is None else (tuple(pairs[at : at + _BLOCK].T) for at in range(0, len(pairs), _BLOCK))
    return _searched(ca, both_ways, matrix, threads, tiles)


def _tm_scores(ca: Floats3, is_nucleic: Mask, matrix: Matrix, threads: int | None) -> Matrix:
    """One search serves both directions if they have one d0."""
    scales = list(zip((~np.isnan(ca[..., 0])).sum(axis=1).tolist(), is_nucleic.tolist(), strict=True))

    def both_ways(first: Floats2, second: Floats2, row: int, column: int) -> tuple[float, float]:
        forth = search_tm(second, first, scales[row][0], nucleic=scales[row][1]) if row != column else 1.0
        if scales[row] == scales[column]:
            return forth, forth
        return forth, search_tm(first, second, scales[column][0], nucleic=scales[column][1])

    return _searched(ca, both_ways, matrix, threads)


def _of_stack(stack: Stack, measure: Measure, search: Search, matrix: Matrix, threads: int | None) -> Matrix:
    if measure is GDT_TS:
        return gdt_scores(stack.ca, search, matrix, threads)
    if measure is TM_SCORE:
        return _tm_scores(stack.ca, stack.is_nucleic, matrix, threads)
    return (_least_squares_rmsds if measure is RMSD_CA else _likelihood_rmsds)(stack.ca, matrix, threads)


def _paired(models: ModelSet, measure: Measure, tile: tuple[Ints, Ints]) -> tuple[Matrix, None]:
    """Pair and score as `score` does."""
    rows, columns = (side.ravel().tolist() for side in tile)
    structures = [models.members[column].structure() for column in columns]
    values = np.full((len(rows), len(columns)), np.nan)
    for row, target in enumerate(map(models.target, rows)):
        for column, model in enumerate(structures):
            values[row, column] = models.score(measure, target, model)[0]
    return values, None


def score_matrix(models: ModelSet, measure: Measure, threads: int | None, dtype: type[np.floating]) -> Matrix:
    """The score of each model (columns) against each as the target (rows), or NaN where there is none."""
    size = len(models.members)
    stacks, layouts, is_direct = list[Stack](), np.zeros(size, np.int64), np.zeros((1, 1), bool)
    if measure in STACKED:
        stacks, layouts, is_direct = models.stacks()
    counts = np.bincount(layouts)
    paired = sum(int(count * counts[~row].sum()) for count, row in zip(counts, is_direct, strict=True))
    if paired > MAX_PAIRED:
        raise InputError(
            f"{paired:,} pairs of these models would have to be paired one by one, since they differ in their residues "
            f"or have copies of a chain. The limit is {MAX_PAIRED:,}; give a sample of the models"
        )
    if paired > _MANY_PAIRED:
        logging.getLogger("foldgauge.run").warning("Scoring %s pairs one by one, which takes a while.", f"{paired:,}")
    matrix = np.full((size, size), np.nan, dtype, order="F")  # A data frame takes such columns without a copy.
    for stack in stacks:
        values = _of_stack(stack, measure, models.options.search, np.zeros((len(stack.ca),) * 2, dtype), threads)
        for column, member in enumerate(stack.members.tolist()):
            matrix[stack.members, member] = values[:, column]

    def pieces(indices: Ints, most: int) -> list[Ints]:
        return np.array_split(indices, math.ceil(len(indices) / most)) if len(indices) else []

    tiles: Iterable[Any] = (
        np.ix_(rows, columns)
        for layout, row in enumerate(is_direct)
        for rows in pieces(np.flatnonzero(layouts == layout), WIDTH // 2)
        for columns in pieces(np.flatnonzero(~row[layouts]), 2 * _BLOCK)
    )
    return _fill(matrix, tiles, functools.partial(_paired, models, measure), threads, portable=True)


def _checked_coordinates(given: ArrayLike) -> Floats3:
    """A structure with an impossible coordinate loses all its atoms, since the kernels would give it any RMSD."""
    wanted = "coordinates must have the shape (structures, atoms, 3)"
    try:
        xyz = np.asarray(given, np.float64)
    except ValueError:
        raise InputError(f"{wanted} and be numbers, with NaN for an atom that a structure lacks") from None
    if xyz.ndim != 3 or xyz.shape[2] != 3 or not xyz.shape[1]:
        raise InputError(f"{wanted}, not {xyz.shape}")
    is_bad = ((xyz > MAX_COORDINATE) | (xyz < -MAX_COORDINATE)).any(axis=(1, 2), keepdims=True)
    return np.where(is_bad, np.nan, xyz) if is_bad.any() else xyz


def rmsd_matrix(
    ca: Floats3 | Models,
    threads: int | None = None,
    *,
    measure: Literal["rmsd_ml", "rmsd_ca"] = "rmsd_ml",
    topology: str | None = None,
    stride: int = 1,
) -> Floats2:
    """Compute the RMSD of every pair of structures, each pair under its own superposition.

    Parameters
    ----------
    ca : array of shape (structures, atoms, 3), or models as in `score`
        An array is in Å, with NaN for a missing atom. Models are paired as in `score`, with the row as the target.
    threads, topology, stride
        As in `score`.
    measure : {"rmsd_ml", "rmsd_ca"}
        The RMSD under the maximum-likelihood superposition, or the plain one after a least-squares fit.

    Returns
    -------
    array of shape (structures, structures)
        In Å, over each pair's common atoms. It is NaN if those are fewer than three, or if a coordinate of either
        structure is infinite or beyond ±100,000 Å.

    Raises
    ------
    InputError
        If a model cannot be read. `cluster` goes on without such a model.

    Examples
    --------
    >>> import foldgauge, numpy as np
    >>> members = foldgauge.read_structures("examples/chemokine_nmr.pdb.gz")
    >>> foldgauge.rmsd_matrix(np.stack([member.ca for member in members])).shape
    (12, 12)
    >>> foldgauge.rmsd_matrix(members, measure="rmsd_ca").shape
    (12, 12)
    """
    if measure not in (RMSD_ML.name, RMSD_CA.name):
        raise InputError(f"measure must be rmsd_ml or rmsd_ca, not {measure!r}")
    chosen = RMSD_ML if measure == RMSD_ML.name else RMSD_CA
    given: Any = ca
    first = given[0] if isinstance(given, list | tuple) and given else None
    if hasattr(given, "__array__") or hasattr(first, "__array__") or isinstance(first, list | tuple):
        xyz = _checked_coordinates(given)
        compute = _least_squares_rmsds if chosen is RMSD_CA else _likelihood_rmsds
        return np.asarray(compute(xyz, np.zeros((len(xyz),) * 2), threads), np.float64)
    members, files = [], with_frames(given, Options(topology=topology, stride=stride))
    for member in read_members(files, Selection(), None, threads, side_chains=False, limit=sys.maxsize):
        if isinstance(member, Failure):
            raise InputError(member.cause)
        members.append(member)
    models = ModelSet(members, Selection(), Options(), None)
    return np.ascontiguousarray(score_matrix(models, chosen, threads, np.float64), np.float64)
