"""GDT, TM-score and lDDT of bare coordinates. `gdt_ts` describes the parameters that all the functions share."""

import functools
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, UndefinedError
from ..kernels.records import MAX_COORDINATE
from ..kernels.types import Floats2, Ints, Mask
from ..measures.gdt import CURVE_CUTOFFS, STANDARD_CUTOFFS, GdtFits, search_gdt
from ..measures.lddt import prepare
from ..measures.measure import Score
from ..measures.tm import search_tm
from ..options import Options, Search
from ..parallel.workers import ordered_map
from .inputs import as_array, distances, has_residue_axis, log_bad_samples, model_unit_faults, target_unit_faults

Scores = NDArray[np.float64]
Value = TypeVar("Value")

_SCREENED = 128  # pairs of consecutive atoms, which show the unit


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
        From 0 to 100, or NaN where the target has nothing to compare. A bad sample, such as one with an infinite
        coordinate, is NaN too, and its reason is logged.

    Raises
    ------
    InputError
        If the arrays plainly have an axis of residues before that of atoms, which `foldgauge.arrays.score` takes, or
        if most samples are plainly not in Å or have padding without a mask.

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
    targets, models, is_bad = _checked(target, model, mask)
    if is_bad.shape or is_bad or not len((pairs := _matched(targets, models))[0]):
        raise InputError("gdt_fits takes one finite target and model of shape (atoms, 3), with an atom in common")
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
    targets, models, is_bad = _checked(target, model, mask)
    labels = np.arange(targets.shape[-2]) if residue is None else as_array("residue", residue)
    if labels.dtype.kind not in "iu" or labels.shape not in (targets.shape[:-1], targets.shape[-2:-1]):
        raise InputError(
            f"residue must be integers of shape {targets.shape[-2:-1]}, not {labels.dtype} of {labels.shape}"
        )
    distinct, inverse = np.unique(labels, return_inverse=True)
    residues: Ints = np.broadcast_to(inverse.reshape(labels.shape), targets.shape[:-1])
    undefined = Score(math.nan, np.full(len(distinct), math.nan))

    def scorer(at: tuple[int, ...]) -> Callable[[Floats2], Score]:
        atoms = np.flatnonzero(~np.isnan(targets[at][:, 0]))
        reference = prepare(targets[at], atoms, residues[at][atoms], len(distinct))
        return reference.score if reference.tests.any() else lambda _: undefined

    try:
        return _each(scorer, targets, models, is_bad, undefined, threads), is_bad.shape, len(distinct)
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
    targets, models, is_bad = _checked(target, model, mask)

    def score(at: tuple[int, ...], xyz: Floats2) -> float:
        first, second, length = _matched(targets[at], xyz)
        return function(first, second, length) if len(first) else 0.0 if length else math.nan

    scores = _each(lambda at: functools.partial(score, at), targets, models, is_bad, math.nan, threads)
    return np.array(scores).reshape(is_bad.shape)[()]


def _each(
    scorer: Callable[[tuple[int, ...]], Callable[[Floats2], Value]],
    targets: Scores,
    models: Scores,
    is_bad: Mask,
    undefined: Value,
    threads: int | None,
) -> list[Value]:
    """Score the whole batch. `scorer` prepares the target at an index, once for a run of its models."""
    prepared, shape = functools.lru_cache(maxsize=32)(scorer), is_bad.shape
    places = list(np.ndindex(targets.shape[:-2]))
    owners = np.broadcast_to(np.arange(len(places)).reshape(targets.shape[:-2]), shape)
    batch, items = np.broadcast_to(models, (*shape, *models.shape[-2:])), list(np.ndindex(shape))

    def score(at: tuple[int, ...]) -> Value:
        return undefined if is_bad[at] else prepared(places[owners[at]])(batch[at])

    return list(ordered_map(score, items, threads if len(items) > 1 else 1))


def _checked(target: ArrayLike, model: ArrayLike, mask: ArrayLike | None) -> tuple[Scores, Scores, Mask]:
    """Both as float64 with all of a missing atom NaN, and for each sample of the batch whether it is bad."""
    targets = np.array(as_array("target", target), np.float64, order="C")
    models = np.array(as_array("model", model), np.float64, order="C")
    exists = None if mask is None else as_array("mask", mask).astype(bool)
    shapes = f"target {targets.shape}, model {models.shape}" + ("" if exists is None else f", mask {exists.shape}")
    if targets.ndim < 2 or targets.shape[-1] != 3 or targets.shape[-2:] != models.shape[-2:] or not targets.shape[-2]:
        raise InputError(f"target and model must both have shape (..., atoms, 3); got {shapes}")
    try:
        if exists is not None:
            targets = np.ascontiguousarray(np.where(exists[..., None], targets, np.nan))
        is_bad = np.zeros(np.broadcast_shapes(targets.shape[:-2], models.shape[:-2]), bool)
    except ValueError:
        raise InputError(f"the shapes do not broadcast: {shapes}") from None
    far_in_target, far_in_model = _drop_far_atoms(targets), _drop_far_atoms(models)
    if has_residue_axis(targets):
        raise InputError(
            f"the target of shape {targets.shape} has an axis of residues, so each residue would be scored as a "
            "structure. Give atom14 or atom37 to foldgauge.arrays.score, or pass the CA atoms, x[..., 1, :]"
        )
    faults = _unit_faults(targets, models)
    for fault, applies in faults.items():
        if 2 * np.count_nonzero(applies) > np.size(applies):
            raise InputError(fault)
    far = f"has a coordinate beyond ±{MAX_COORDINATE:,.0f} Å"
    faults[f"the target {far}"] = np.asarray(far_in_target.any(axis=-1))
    faults[f"the model {far}"] = np.asarray((far_in_model & ~np.isnan(targets[..., 0])).any(axis=-1))
    for fault, applies in faults.items():
        if applies.any():
            log_bad_samples(int(np.broadcast_to(applies, is_bad.shape).sum()), is_bad.size, fault)
            is_bad |= applies
    return targets, models, is_bad


def _drop_far_atoms(xyz: Scores) -> Mask:
    """Set all of an atom to NaN if one coordinate is NaN or too large, and return which atoms had one too large."""
    if not xyz.size or -MAX_COORDINATE <= xyz.min() <= xyz.max() <= MAX_COORDINATE:
        return np.zeros(xyz.shape[:-1], bool)
    x, y, z = np.moveaxis(np.abs(xyz), -1, 0)
    largest = np.maximum(np.maximum(x, y), z)
    xyz[~(largest <= MAX_COORDINATE)] = np.nan
    return np.asarray((x > MAX_COORDINATE) | (y > MAX_COORDINATE) | (z > MAX_COORDINATE))


def _unit_faults(targets: Scores, models: Scores) -> dict[str, Mask]:
    """A model may be collapsed, so only its ratio to the target can show that it has another unit."""
    atoms = np.flatnonzero((~np.isnan(targets[..., 0])).reshape(-1, targets.shape[-2]).any(axis=0))
    stride = len(atoms) // _SCREENED + 1
    first, second = atoms[:-1][::stride], atoms[1:][::stride]
    steps, model_steps = (distances(xyz.take(first, -2), xyz.take(second, -2)) for xyz in (targets, models))
    collapsed = "the target is collapsed, with several atoms on one spot; if those are padding, give mask"
    is_zero = targets[..., 0] == 0
    is_zero[is_zero] = ~targets[is_zero].any(axis=-1)
    return {
        collapsed: (np.count_nonzero(is_zero, axis=-1) > 1) | ((steps == 0).sum(axis=-1) > 2),
        **target_unit_faults(steps),
        **model_unit_faults(model_steps / np.where(steps > 0, steps, np.nan)),
    }
