"""Pair residues by structure alone, in the manner of TM-align (Zhang and Skolnick 2005).

Many superpositions are tried on thinned chains, and ever fewer of them are refined on the whole ones.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..kernels.alignment import fit_runs, refine, secondary_structure
from ..kernels.jit import Floats, Floats2, Ints, Ints2, Singles2
from ..kernels.lanes import WIDTH
from ..pairing.comparison import Comparison, Options
from ..pairing.target import Target
from ..structure.others import describe_others
from ..structure.structure import Structure, chain_label
from .superposition import Superposition
from .tm import tm_scale

MAX_LENGTH = 5000  # residues in a chain; the table of two such chains takes 150 MB
_MAX_EXTENT = 1e5  # Å from the centroid, beyond which single precision loses the atoms' places

# The breadth of the search, set on pairs of CASP targets and of their fragments; see docs/alignment.md.
_THREADINGS = 4 * WIDTH - 1  # with the start from secondary structure, whole batches of lanes
_FRAGMENT_LENGTHS = (6, 16)
_FRAGMENTS_FITTED, _FRAGMENTS_KEPT = 96 * WIDTH, 24 * WIDTH  # of each length
_SEMIFINALISTS, _FINALISTS = 6 * WIDTH, WIDTH
_SMALL_TABLE, _MAX_BREADTH = 16_000, 4  # cells; smaller tables are cheap and rugged, so more candidates go on
_MAX_STRIDE, _LEAST_THINNED = 3, 20  # residues
_LEAST_SEARCH_D0 = 2.0  # Å: under a smaller d0 a rough superposition earns nothing
_GAP = 0.6  # TM-align's cost of opening a gap
_CLASS_BONUS = 0.2  # for a pair with the same secondary structure


@dataclass(frozen=True)
class _Trace:
    """A chain's centred CA atoms and their secondary structure."""

    ca: Singles2
    classes: Ints
    centre: Floats

    def __len__(self) -> int:
        return len(self.ca)

    def thinned(self, stride: int) -> "_Trace":
        return _Trace(self.ca[::stride].copy(), self.classes[::stride].copy(), self.centre)


def pair_by_structure(target: Target, template: Structure) -> Comparison:
    """Pair the unit's residues with those of the template's best chain, in order, for the highest TM-score.

    The comparison's model is the template under that superposition, rounded to 0.001 Å as a file would hold it, so
    that a written baseline scores exactly the same.
    """
    require_alignable(target)
    own, chains = target.derived(_unit_trace), template.chains()
    found = [_align(own, other) for other in [_trace(chain) for chain in chains]]
    index = max(range(len(chains)), key=lambda k: found[k][0])
    _, partners, superposition = found[index]
    notes = []
    if len(chains) > 1:
        labels = [chain_label(name) for name in template.chain_names]
        notes.append(f"template chain {labels.pop(index)} used, {', '.join(labels)} left out")
        partners = np.where(partners >= 0, np.flatnonzero(template.chain == index)[partners], -1)
    if others := describe_others(template):
        notes.append(f"left out: {others}")
    sites = template.sites.copy()
    sites["xyz"] = superposition.apply(sites["xyz"]).round(3)
    xyz = superposition.apply(template.xyz.reshape(-1, 3)).round(3).reshape(template.xyz.shape)
    return Comparison(target, replace(template, xyz=xyz, sites=sites), partners, Options(), tuple(notes))


def require_alignable(target: Target) -> None:
    """Raise `InputError` if nothing could be aligned with this target."""
    if len(target.unit.chain_names) > 1:
        chains = ", ".join(map(chain_label, target.unit.chain_names))
        raise InputError(f"{target.unit.name} has chains {chains}; name the one to align with --chain")
    target.derived(_unit_trace)


def _unit_trace(target: Target) -> _Trace:
    return _trace(target.unit)


def _trace(chain: Structure) -> _Trace:
    if not 0 < len(chain) <= MAX_LENGTH:
        raise InputError(
            f"{chain.name}: a chain of {len(chain)} residues cannot be aligned; it must have 1 to {MAX_LENGTH}"
        )
    ca = chain.ca
    centre = ca.mean(axis=0)
    if not np.abs(ca - centre).max() < _MAX_EXTENT:
        raise InputError(f"{chain.name}: a CA atom lies over {_MAX_EXTENT:.0f} Å from the chain's centre")
    centred = (ca - centre).astype(np.float32)
    return _Trace(centred, secondary_structure(centred), centre)


def _align(target: _Trace, template: _Trace) -> tuple[float, Ints, Superposition]:
    """The TM sum, the partners, and the motion of the template onto the target."""
    shorter, d0 = min(len(target), len(template)), tm_scale(len(target))
    wide, stride = max(d0, _LEAST_SEARCH_D0), max(1, min(_MAX_STRIDE, shorter // _LEAST_THINNED))
    breadth = max(1, min(_MAX_BREADTH, _SMALL_TABLE // (len(target) * len(template))))
    starts, thinned = _starts(target, template, wide + 1), (target.thinned(stride), template.thinned(stride))
    motions, scores, _ = _refine(*thinned, starts, [(wide + 1, 0, _CLASS_BONUS)], steps=2)
    starts = _best(motions, scores, breadth * _SEMIFINALISTS)
    motions, scores, _ = _refine(target, template, starts, [(wide + 0.5, _GAP, 0), (wide, 0, 0)], steps=2)
    starts = _best(motions, scores, breadth * _FINALISTS)
    motions, scores, partners = _refine(target, template, starts, [(d0, 0, 0)] * 5, steps=4)
    winner = int(np.argmax(scores))
    forward, chosen = Superposition(motions[winner]), partners[winner]
    gaps = np.where(chosen >= 0, np.square(forward.apply(target.ca) - template.ca[chosen]).sum(axis=1), np.inf)
    # Gaps are free, so the table pairs whatever is left over. Only pairs within TM-align's reach count as aligned.
    close = gaps <= max((1.5 * shorter**0.3 + 3.5) ** 2, gaps.min())
    back = forward.rotation.T
    motion = np.column_stack([back, target.centre - back @ (template.centre + forward.translation)])
    return float((1 / (1 + gaps[close] / d0**2)).sum()), np.where(close, chosen, -1), Superposition(motion.ravel())


def _refine(
    target: _Trace, template: _Trace, starts: Floats2, schedule: list[tuple[float, float, float]], *, steps: int
) -> tuple[Floats2, Floats, Ints2]:
    """A row of the schedule is d0, the cost of a gap, and the bonus for the same secondary structure."""
    alike = (np.arange(3)[:, None] == template.classes).astype(np.float32)
    return refine(target.ca, template.ca, target.classes, alike, starts, np.array(schedule, float), steps)


def _best(motions: Floats2, scores: Floats, count: int) -> Floats2:
    return motions[np.argsort(-scores, kind="stable")[:count]]


def _starts(target: _Trace, template: _Trace, d0: float) -> Floats2:
    """Superpositions from secondary structure, from gapless threading and from pairs of fragments."""
    n, m = len(target), len(template)
    starts = [_refine(target, template, np.zeros((1, 12)), [(0, 1, 1)], steps=1)[0]]
    least = (min(n, m) + 1) // 2
    shifts = np.arange(least - n, m - least + 1)
    i, j = np.maximum(-shifts, 0), np.maximum(shifts, 0)
    runs = np.column_stack([i, j, np.minimum(n - i, m - j)])
    starts.append(_best(*fit_runs(target.ca, template.ca, runs, d0, 2), _THREADINGS))
    for length in _FRAGMENT_LENGTHS:
        runs = _fragments(n, m, min(length, least), _FRAGMENTS_FITTED)
        starts.append(_best(*fit_runs(target.ca, template.ca, runs, d0, 1), _FRAGMENTS_KEPT))
    return np.concatenate(starts)


def _fragments(n: int, m: int, length: int, count: int) -> Ints2:
    """Up to `count` pairs of fragments, on a Fibonacci lattice so that they cover both chains and all shifts evenly."""
    rows, columns = n - length + 1, m - length + 1
    k = np.arange(min(count, rows * columns))
    if len(k) == rows * columns:
        i, j = np.divmod(k, columns)
    else:
        i, j = k * rows // len(k), (k * (math.sqrt(5) - 1) / 2 % 1 * columns).astype(np.int64)
    return np.column_stack([i, j, np.full(len(k), length)])
