"""GDT, TM-score and lDDT of bare coordinates, for instance in a training loop's validation step.

Anything that NumPy can convert will do as an array, such as a PyTorch tensor on the CPU. `gdt_ts` describes the
parameters that all the functions share.
"""

import functools
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError, UndefinedError
from .kernels.records import MAX_COORDINATE
from .kernels.types import Floats2, Ints
from .measures.gdt import CURVE_CUTOFFS, STANDARD_CUTOFFS, GdtFits, search_gdt
from .measures.lddt import prepare
from .measures.measure import Score
from .measures.tm import search_tm
from .options import Options, Search
from .parallel.workers import ordered_map

__all__ = ["gdt_fits", "gdt_ha", "gdt_ts", "lddt", "lddt_per_residue", "tm_score"]

Scores = NDArray[np.float64]
Value = TypeVar("Value")


def gdt_ts(
    target: ArrayLike,
    model: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    search: Search = "casp",
    threads: int | None = None,
) -> Scores:
    """Compute the GDT_TS of CA or C3' atoms in chain order.

    Parameters
    ----------
    target, model : array of shape (..., atoms, 3)
        In Å. Atoms are paired by position, and the leading axes broadcast, so one target serves a batch of models.
        NaN in a model is a missing atom, which counts against it.
    mask : array of bool, of shape (..., atoms), optional
        False where the target has no atom, as NaN in the target also says.
    search, threads
        As in `foldgauge.score`.

    Returns
    -------
    array of shape (...)
        From 0 to 100, or NaN where the target has nothing to compare.

    Examples
    --------
    >>> import foldgauge
    >>> ca = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").ca
    >>> foldgauge.arrays.gdt_ts(ca, [ca, ca + 10]).tolist()
    [100.0, 100.0]
    """
    return _ca_scores(lambda x, y, n: _fits(x, y, n, STANDARD_CUTOFFS, search).gdt_ts, target, model, mask, threads)


def gdt_ha(
    target: ArrayLike,
    model: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    search: Search = "casp",
    threads: int | None = None,
) -> Scores:
    """Compute the GDT_HA of CA or C3' atoms in chain order.

    Parameters
    ----------
    target, model, mask, search, threads
        As in `gdt_ts`.

    Returns
    -------
    array of shape (...)
        From 0 to 100, or NaN where the target has nothing to compare.

    Examples
    --------
    >>> import foldgauge
    >>> ca = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").ca
    >>> float(foldgauge.arrays.gdt_ha(ca, ca + 10))
    100.0
    """
    return _ca_scores(lambda x, y, n: _fits(x, y, n, STANDARD_CUTOFFS, search).gdt_ha, target, model, mask, threads)


def tm_score(
    target: ArrayLike,
    model: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    nucleic: bool = False,
    threads: int | None = None,
) -> Scores:
    """Compute the TM-score of CA or C3' atoms in chain order.

    Parameters
    ----------
    target, model, mask, threads
        As in `gdt_ts`.
    nucleic : bool
        Whether the atoms are the C3' of RNA or DNA, which have another d0.

    Returns
    -------
    array of shape (...)
        From 0 to 1, or NaN where the target has nothing to compare.

    Examples
    --------
    >>> import foldgauge
    >>> ca = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").ca
    >>> foldgauge.arrays.tm_score(ca, [ca, ca + 10]).round(4).tolist()
    [1.0, 1.0]
    """
    return _ca_scores(functools.partial(search_tm, nucleic=nucleic), target, model, mask, threads)


def gdt_fits(target: ArrayLike, model: ArrayLike, *, mask: ArrayLike | None = None, search: Search = "casp") -> GdtFits:
    """Find the GDT curve of one model, with the superposition behind each count.

    Parameters
    ----------
    target, model, mask, search
        As in `gdt_ts`, but without leading axes.

    Returns
    -------
    GdtFits
        For the 20 cutoffs from 0.5 to 10 Å.

    Examples
    --------
    >>> import foldgauge
    >>> ca = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").ca
    >>> foldgauge.arrays.gdt_fits(ca, ca + 10).superposition(4.0).translation.round(2).tolist()
    [-10.0, -10.0, -10.0]
    """
    targets, models, shape = _checked(target, model, mask)
    if shape or not len((pairs := _matched(targets, models))[0]):
        raise InputError("gdt_fits takes one target and one model of shape (atoms, 3), with an atom in common")
    return _fits(*pairs, CURVE_CUTOFFS, search)


def lddt(
    target: ArrayLike,
    model: ArrayLike,
    *,
    residue: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    threads: int | None = None,
) -> Scores:
    """Compute lDDT, without stereochemistry checks or exchanges of atom names.

    Parameters
    ----------
    target, model, mask, threads
        As in `gdt_ts`, but the atoms may be any, in any order.
    residue : array of int, of shape (atoms,) or shaped like `mask`, optional
        Each atom's residue. Distances within a residue are left out. By default each atom is a residue, as with CA.

    Returns
    -------
    array of shape (...)
        From 0 to 1, or NaN where the target has nothing to compare.

    Examples
    --------
    >>> import foldgauge
    >>> structure = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
    >>> float(foldgauge.arrays.lddt(structure.coordinates, structure.coordinates, residue=structure.atom_residues))
    1.0
    """
    scores, shape, _ = _lddt(target, model, residue, mask, threads)
    return np.array([score.value for score in scores]).reshape(shape)[()]


def lddt_per_residue(
    target: ArrayLike,
    model: ArrayLike,
    *,
    residue: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    threads: int | None = None,
) -> Scores:
    """Compute the lDDT of each residue.

    Parameters
    ----------
    target, model, residue, mask, threads
        As in `lddt`.

    Returns
    -------
    array of shape (..., residues)
        The last axis is over the distinct values of `residue`, in rising order.

    Examples
    --------
    >>> import foldgauge
    >>> ca = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz").ca
    >>> foldgauge.arrays.lddt_per_residue(ca, [ca, ca + 10]).shape
    (2, 71)
    """
    scores, shape, length = _lddt(target, model, residue, mask, threads)
    return np.array([score.per_residue for score in scores]).reshape((*shape, length))


def _lddt(
    target: ArrayLike, model: ArrayLike, residue: ArrayLike | None, mask: ArrayLike | None, threads: int | None
) -> tuple[list[Score], tuple[int, ...], int]:
    targets, models, shape = _checked(target, model, mask)
    labels = np.arange(targets.shape[-2]) if residue is None else np.asarray(residue)
    if labels.dtype.kind not in "iu" or labels.shape not in (targets.shape[:-1], targets.shape[-2:-1]):
        raise InputError(
            f"residue must be integers of shape {targets.shape[-2:-1]}, not {labels.dtype} of {labels.shape}"
        )
    distinct, inverse = np.unique(labels, return_inverse=True)
    residues: Ints = np.broadcast_to(inverse.reshape(labels.shape), targets.shape[:-1])

    def scorer(at: tuple[int, ...]) -> Callable[[Floats2], Score]:
        atoms = np.flatnonzero(~np.isnan(targets[at][:, 0]))
        reference = prepare(targets[at], atoms, residues[at][atoms], len(distinct))
        return reference.score if reference.tests.any() else lambda _: Score(math.nan, np.full(len(distinct), math.nan))

    try:
        return _each(scorer, targets, models, shape, threads), shape, len(distinct)
    except UndefinedError as error:
        raise InputError(f"target: {error}") from None


def _fits(model: Floats2, target: Floats2, length: int, cutoffs: tuple[float, ...], search: Search) -> GdtFits:
    return search_gdt(model, target, length, cutoffs, Options(search=search).search)


def _matched(target: Floats2, model: Floats2) -> tuple[Floats2, Floats2, int]:
    exists = ~np.isnan(target[:, 0])
    both = exists & ~np.isnan(model[:, 0])
    return model[both], target[both], int(exists.sum())


def _ca_scores(
    function: Callable[[Floats2, Floats2, int], float],
    target: ArrayLike,
    model: ArrayLike,
    mask: ArrayLike | None,
    threads: int | None,
) -> Scores:
    targets, models, shape = _checked(target, model, mask)

    def score(at: tuple[int, ...], xyz: Floats2) -> float:
        first, second, length = _matched(targets[at], xyz)
        return function(first, second, length) if len(first) else 0.0 if length else math.nan

    return np.array(_each(lambda at: functools.partial(score, at), targets, models, shape, threads)).reshape(shape)[()]


def _each(
    scorer: Callable[[tuple[int, ...]], Callable[[Floats2], Value]],
    targets: Scores,
    models: Scores,
    shape: tuple[int, ...],
    threads: int | None,
) -> list[Value]:
    """Score the whole batch. `scorer` prepares the target at an index, once for a run of its models."""
    prepared = functools.lru_cache(maxsize=32)(scorer)
    places = list(np.ndindex(targets.shape[:-2]))
    owners = np.broadcast_to(np.arange(len(places)).reshape(targets.shape[:-2]), shape)
    batch, items = np.broadcast_to(models, (*shape, *models.shape[-2:])), list(np.ndindex(shape))
    return list(
        ordered_map(lambda at: prepared(places[owners[at]])(batch[at]), items, threads if len(items) > 1 else 1)
    )


def _checked(target: ArrayLike, model: ArrayLike, mask: ArrayLike | None) -> tuple[Scores, Scores, tuple[int, ...]]:
    """Both as float64 with all of a missing atom NaN, and the shape of the batch."""
    targets, models = (np.array(xyz, np.float64, order="C") for xyz in (target, model))
    shapes = f"target {targets.shape}, model {models.shape}" + ("" if mask is None else f", mask {np.shape(mask)}")
    if targets.ndim < 2 or targets.shape[-1] != 3 or targets.shape[-2:] != models.shape[-2:] or not targets.shape[-2]:
        raise InputError(f"target and model must both have shape (..., atoms, 3); got {shapes}")
    try:
        if mask is not None:
            targets = np.ascontiguousarray(np.where(np.asarray(mask, bool)[..., None], targets, np.nan))
        shape = np.broadcast_shapes(targets.shape[:-2], models.shape[:-2])
    except ValueError:
        raise InputError(f"the shapes do not broadcast: {shapes}") from None
    for name, xyz in (("target", targets), ("model", models)):
        if xyz.size and not -MAX_COORDINATE <= xyz.min() <= xyz.max() <= MAX_COORDINATE:
            if name == "model":
                absent = np.isnan(targets[..., :1]).all(axis=tuple(range(targets.ndim - 2)))
                np.copyto(xyz, np.nan, where=np.isnan(targets) if targets.shape == xyz.shape else absent)
            if (np.abs(xyz) > MAX_COORDINATE).any():
                raise InputError(f"{name} has a coordinate beyond ±{MAX_COORDINATE:,.0f} Å")
            xyz[np.isnan(xyz).any(axis=-1)] = np.nan
    return targets, models, shape
