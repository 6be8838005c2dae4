"""QS-score (Bertoni et al. 2017). Its three forms differ in which unshared contacts they count."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..chemistry.components import CB, POLYMERS
from ..errors import UndefinedError
from ..kernels.types import Floats, Ints, Ints2
from ..pairing.comparison import Comparison
from ..pairing.contacts import close_residues
from ..pairing.target import Target
from ..structure.polymers import Polymers
from .interfaces import APART, require_chains
from .measure import Measure, Score

CUTOFF = 12.0  # Å
CERTAIN, FADING = 5.0, 4.28  # Å: up to where a contact has full weight, and how fast the weight then falls


class _Sums(NamedTuple):
    agreement: float
    among_paired: float
    """The weight of all contacts, shared or not, whose residues both structures have."""
    target_only: float
    model_only: float
    """The weights of the contacts with a residue that the other structure lacks."""


def _contacts(structure: Polymers, sides: Ints) -> tuple[Ints2, Floats]:
    """Between CB atoms, or CA or C3' where there is none."""
    xyz, cb = structure.ca.copy(), structure.xyz[:, CB]
    xyz[: len(cb)] = np.where(np.isnan(cb), xyz[: len(cb)], cb)
    pairs = np.array(np.divmod(close_residues(xyz, sides, CUTOFF), len(xyz)))
    return pairs, np.linalg.norm(xyz[pairs[0]] - xyz[pairs[1]], axis=1)


def _native(target: Target) -> tuple[Ints2, Floats]:
    return _contacts(target.unit, target.sides())


def _weights(distances: Floats) -> Floats:
    return np.asarray(np.exp(-2 * np.square(np.maximum(distances - CERTAIN, 0) / FADING)))


def _sums(comparison: Comparison) -> _Sums:
    require_chains(comparison.target)
    (pairs, native), length = comparison.target.derived(_native), len(comparison.target)
    if not len(native):
        raise UndefinedError(APART)
    model, matched = comparison.model, comparison.matched
    sides = len(comparison.target.unit.chain_names) + np.arange(len(model.chain_names))
    sides[model.chain[comparison.residue_map[matched]]] = comparison.target.sides()[matched]
    if model.has_nucleotides and not comparison.target.unit.has_nucleotides:
        model = model.take(slice(len(model.xyz)))
    model_pairs, predicted = _contacts(model, sides[model.chain])
    stands_for = np.full(len(comparison.model), -1)
    stands_for[comparison.residue_map[comparison.matched]] = comparison.matched
    model_pairs = np.sort(stands_for[model_pairs], axis=0)

    def codes(residues: Ints2) -> Ints:
        return np.asarray(residues[0] * length + residues[1])

    in_model, in_target = (comparison.residue_map[pairs] >= 0).all(axis=0), model_pairs[0] >= 0
    _, i, j = np.intersect1d(codes(pairs), codes(model_pairs[:, in_target]), assume_unique=True, return_indices=True)
    a, b = native[i], predicted[in_target][j]
    # A shared contact counts once, with the weight of its shorter distance.
    paired = _weights(native[in_model]).sum() + _weights(predicted[in_target]).sum() - _weights(np.maximum(a, b)).sum()
    agreement = (_weights(np.minimum(a, b)) * (1 - np.abs(a - b) / CUTOFF)).sum()
    return _Sums(agreement, paired, _weights(native[~in_model]).sum(), _weights(predicted[~in_target]).sum())


def _share(sums: _Sums, unshared: float) -> Score:
    return Score(min(float(sums.agreement / (sums.among_paired + unshared)), 1.0) if sums.agreement else 0.0)


def qs_score(comparison: Comparison) -> Score:
    """The weighted share of the CB contacts between chains, within 12 Å, that both structures have.

    This is QS-global of the model cut to the target's residues: what the model lacks counts against it, and what the
    experiment did not resolve does not.
    """
    sums = comparison.derived(_sums)
    return _share(sums, sums.target_only)


def qs_global(comparison: Comparison) -> Score:
    """QS-global of the uncut model, whose further residues and chains count against it."""
    sums = comparison.derived(_sums)
    return _share(sums, sums.target_only + sums.model_only)


def qs_best(comparison: Comparison) -> Score:
    """QS-score among the residues that both structures have."""
    return _share(comparison.derived(_sums), 0.0)


def _declare(compute: Callable[[Comparison], Score], label: str, meaning: str) -> Measure:
    return Measure(
        name=compute.__name__,
        label=label,
        meaning=meaning,
        compute=compute,
        bounds=(0, 1),
        decimals=3,
        citation="Bertoni et al. 2017",
        types=POLYMERS,
    )


QS_SCORE, QS_GLOBAL = (
    _declare(qs_score, "QS-score", "How well the contacts between the scored chains match the target's."),
    _declare(
        qs_global,
        "QS-global",
        "How well the contacts between chains match the target's, where missing and spare chains count against it.",
    ),
)
QS_BEST = _declare(
    qs_best, "QS-best", "How well the contacts between chains match, among the residues that both structures have."
)
