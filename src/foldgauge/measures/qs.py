"""QS-score (Bertoni et al. 2017). Its three forms differ in which unshared contacts they count."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..chemistry.components import CB, POLYMERS
from ..errors import UndefinedError
from ..kernels.atoms import gather
from ..kernels.interfaces import QS_CUTOFF, qs_sums
from ..kernels.types import Floats2, Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import close_residues
from ..pairing.target import Target
from ..structure.polymers import Polymers
from .interfaces import APART, require_chains
from .measure import Measure, Score


class _Sums(NamedTuple):
    agreement: float
    among_paired: float
    """The weight of all contacts, shared or not, whose residues both structures have."""
    target_only: float
    model_only: float
    """The weights of the contacts with a residue that the other structure lacks."""


def _contacts(structure: Polymers, sides: Ints) -> tuple[Floats2, Ints]:
    """Each residue's CB atom, or CA or C3' where there is none, and the contacts between them."""
    xyz, cb = structure.ca.copy(), gather(structure.coordinates, structure.slots[:, CB].copy())
    np.copyto(xyz[: len(cb)], cb, where=~np.isnan(cb))
    return xyz, close_residues(xyz, sides, QS_CUTOFF)


def _native(target: Target) -> tuple[Floats2, Ints]:
    xyz, pairs = _contacts(target.unit, target.sides())
    return xyz, np.sort(pairs)


def _sums(comparison: Comparison) -> _Sums:
    target, model, matched = comparison.target, comparison.model, comparison.matched
    require_chains(target)
    xyz, native = target.derived(_native)
    if not len(native):
        raise UndefinedError(APART)
    partners, stands_for = comparison.residue_map[matched], np.full(len(model), -1)
    stands_for[partners] = matched
    sides = len(target.unit.chain_names) + np.arange(len(model.chain_names))
    sides[model.chain[partners]] = target.sides()[matched]
    if model.has_nucleotides and not target.unit.has_nucleotides:
        model = model.take(slice(len(model.slots)))
    predicted = _contacts(model, sides[model.chain])
    return _Sums(*qs_sums(xyz, native, *predicted, comparison.residue_map, stands_for))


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
