"""Approximations of AL0_P, AL4_P and ALI_P, which CASP takes from LGA's sequence-independent superposition."""

import functools

import numpy as np

from ..errors import InputError, UndefinedError
from ..kernels.equivalences import pair_in_order
from ..pairing.comparison import Comparison
from ..pairing.positions import sequence_positions
from ..pairing.structural import pair_by_structure
from ..structure.superposition import least_squares
from .measure import Measure, Score

CUTOFF, D0 = 3.8, 4.0  # Å
MAX_SHIFT = 4  # residues
MAX_FITS = 20


def aligned_counts(comparison: Comparison) -> dict[str, int]:
    """How many of the model's CA atoms lie at their own residue, at one up to four away, and at any.

    The model is superposed without regard to its sequence. That may settle on another alignment than LGA's, as in a
    long helix, and the counts are then far from CASP's.
    """
    unit, matched = comparison.target.unit, comparison.matched
    if comparison.target.is_complex:
        raise UndefinedError("only a single chain can be aligned by structure")
    try:
        model = pair_by_structure(
            comparison.target, unit.with_coordinates(comparison.coordinates).take(matched)
        ).model.ca
    except InputError as error:
        raise UndefinedError(str(error).removeprefix(f"{unit.name}: ")) from None
    partners, nearest = pair_in_order(model, unit.ca, CUTOFF, D0)
    for _ in range(MAX_FITS):
        if (is_paired := partners >= 0).sum() < 3:
            break
        fitted, model = partners, least_squares(model[is_paired], unit.ca[partners[is_paired]]).apply(model)
        partners, nearest = pair_in_order(model, unit.ca, CUTOFF, D0)
        if np.array_equal(partners, fitted):
            break
    positions = sequence_positions(unit.chain, unit.number, MAX_SHIFT)
    shifts, exact = np.abs(positions[partners] - positions[matched])[partners >= 0], int((nearest == matched).sum())
    return {"al0_p": exact, "al4_p": max(int((shifts <= MAX_SHIFT).sum()), exact), "ali_p": max(len(shifts), exact)}


def _percent(name: str, comparison: Comparison) -> Score:
    return Score(100 * comparison.derived(aligned_counts)[name] / len(comparison.target))


ALIGNED = tuple(
    Measure(
        name=name,
        label=name.upper(),
        meaning=f"The percentage of residues that a superposition by shape alone {pairing}.",
        compute=functools.partial(_percent, name),
        bounds=(0, 100),
        citation="Zemla 2003",
    )
    for name, pairing in [
        ("al0_p", "pairs with the right residue"),
        ("al4_p", "pairs with one at most four places from the right one"),
        ("ali_p", "pairs with any residue"),
    ]
)
