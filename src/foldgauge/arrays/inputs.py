"""Take the arrays of any library, and recognise coordinates that are plainly in another unit or layout."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.types import Floats, Mask

LEAST_STEP = 0.75  # Å. Bonds to hydrogen are longer, and CA or C3' neighbours in nanometres are closer.
LEAST_EVIDENCE = 10  # distances
_GREATEST_STEP = 90.0  # Å. Any bond in picometres is longer.
_TOLERANCE, _MOST = 0.05, 0.75  # Untrained models are irregular, so they do not match a factor this closely this often.
_UNITS = {
    0.1: "is in nanometres; multiply it by 10 to get Å",
    10.0: "is 10 times too large for Å; divide it by 10",
    100.0: "is in picometres; divide it by 100 to get Å",
}
# The least and greatest distance in Å from N to CA, CA to C, C to the next N, and CA to the next CA.
_BACKBONE = np.array([[1.0, 2.1], [1.0, 2.1], [0.8, 2.0], [3.1, 4.5]])
_LEAST_LINKS = 4


def as_array(name: str, given: Any, kinds: str = "biuf") -> NDArray[Any]:
    """A NumPy array with a dtype of these kinds, without a copy where possible. It must not be written to."""
    if isinstance(given, list | tuple) and any(hasattr(item, "detach") for item in given):
        given = [as_array(name, item, kinds) for item in given]
    elif hasattr(given, "detach"):
        given = given.detach().cpu()
        given = given.float() if given.is_floating_point() and given.element_size() < 4 else given
    try:
        array = np.asarray(given)
        if "U" in kinds and array.dtype.kind in "OS":
            return array.astype(str)
        # JAX's bfloat16 is of no kind that NumPy knows.
        return array if array.dtype.kind in kinds and array.dtype != np.float16 else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be one rectangular array of numbers. Encode letters as integers, pad samples to one length, "
            f"and with JAX call this outside jit, grad and vmap ({type(error).__name__}: {str(error).splitlines()[0]})"
        ) from None


def distances(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    difference = first - second
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", difference, difference)))


def are_mostly(ratios: Floats, factors: Sequence[float]) -> Mask:
    """For each factor, on a new last axis, whether most of the ratios equal it. NaN is passed over."""
    known = (~np.isnan(ratios)).sum(axis=-1, keepdims=True)
    wanted = np.array(factors)[:, None]
    close = (np.abs(ratios[..., None, :] - wanted) < _TOLERANCE * wanted).sum(axis=-1)
    return np.asarray((known >= LEAST_EVIDENCE) & (close >= _MOST * known))


def model_unit_faults(ratios: Floats) -> dict[str, Mask]:
    """Each fault with the models that have it. `ratios` are neighbours' distances over what they should be."""
    found = are_mostly(ratios, list(_UNITS))
    return {f"the model {fault}": found[..., at] for at, fault in enumerate(_UNITS.values())}


def target_unit_faults(steps: Floats) -> dict[str, Mask]:
    """Each fault with the targets that have it. `steps` are the distances between consecutive atoms, or NaN."""
    known, short = (steps > 0).sum(axis=-1), ((steps > 0) & (steps < LEAST_STEP)).sum(axis=-1)
    return {
        f"most of the target's consecutive atoms are under {LEAST_STEP} Å apart; if it is in nanometres, multiply "
        "target and model by 10 to get Å": (known >= 3) & (2 * short > known),
        f"all the target's consecutive atoms are over {_GREATEST_STEP:.0f} Å apart; if it is in picometres, divide "
        "target and model by 100 to get Å": (known >= 3) & ((steps > _GREATEST_STEP).sum(axis=-1) == known),
    }


def has_residue_axis(targets: Floats) -> bool:
    """Whether a leading axis plainly runs along a chain and not over samples, or a layout has its CA slot alone."""
    if targets.ndim < 3 or not 3 <= targets.shape[-2] <= 37:
        return False
    has_slot = (~np.isnan(targets[..., 0])).reshape(-1, targets.shape[-2]).any(axis=0)
    if targets.shape[-2] in (14, 37) and np.flatnonzero(has_slot).tolist() == [1]:
        return True
    return any(_are_residues(np.moveaxis(targets, axis, -3)) for axis in range(targets.ndim - 2))


def _are_residues(targets: Floats) -> bool:
    """Each row begins with N, CA and C, and its C is bonded to the next row's N, which it does not hold itself."""
    (n, ca, c), (next_n, next_ca) = (np.moveaxis(x, -2, 0) for x in (targets[..., :-1, :3, :], targets[..., 1:, :2, :]))
    lengths = np.stack([distances(n, ca), distances(ca, c), distances(c, next_n), distances(ca, next_ca)], axis=-1)
    lengths = lengths[lengths.min(axis=-1) > 0]
    fitting = ((lengths > _BACKBONE[:, 0]) & (lengths < _BACKBONE[:, 1])).sum(axis=0).min()
    if fitting < _LEAST_LINKS or 2 * fitting <= len(lengths):
        return False
    # Windows that slide along a backbone are bonded in the same way, but they overlap.
    overlap = (distances(targets[..., :-1, 3:, :], next_n[..., None, :]) < LEAST_STEP).any(axis=-1)
    return bool(2 * np.count_nonzero(overlap & next_n.any(axis=-1)) < fitting)


def log_bad_samples(count: int, total: int, reason: str) -> None:
    logging.getLogger("foldgauge").warning("The scores of %d of %d samples are NaN: %s.", count, total, reason)
