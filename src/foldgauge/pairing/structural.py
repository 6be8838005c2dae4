"""Pair residues by structure alone, in the manner of TM-align (Zhang and Skolnick 2005) and US-align.

Many superpositions are tried on thinned chains, and ever fewer of them are refined on the whole ones.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..kernels.alignment import COIL, fit_runs, fragment_runs, refine, secondary_structure
from ..kernels.lanes import WIDTH
from ..kernels.types import Float32s2, Floats, Floats2, Ints, Ints2
from ..options import Options
from ..structure.polymers import Polymers
from ..structure.structure import Structure, chain_label
from ..structure.superposition import Superposition, tm_scale
from .comparison import Comparison
from .notes import left_out
from .target import Target

MAX_LENGTH = 5000  # residues in a chain; the table of two such chains takes 150 MB
_MAX_EXTENT = 1e5  # Å from the centroid, beyond which single precision loses the atoms' places

# The breadth of the search, set on pairs of CASP targets and of their fragments; see docs/alignment.md.
_THREADINGS = 4 * WIDTH - 1  # with the start from secondary structure, whole batches of lanes
_FRAGMENT_LENGTHS = (8, 24)
_FRAGMENTS_PER_RESIDUE, _MAX_FRAGMENTS = 5, 80 * WIDTH  # pairs kept of each length
_FITTED_PER_KEPT = 3
_SEEDED = 8  # the first starts skip the thinned chains, which blur an exact match
_SEMIFINALISTS, _FINALISTS = 5 * WIDTH, WIDTH
_SMALL_TABLE, _MAX_BREADTH = 16_000, 4  # cells; smaller tables are cheap and rugged, so more candidates go on
_MAX_STRIDE, _LEAST_THINNED = 4, 25  # residues
_SAME_FOLD = 0.85  # a mean TM term on long thinned chains that leaves fragments nothing to find
_GAP = 0.6  # TM-align's cost of opening a gap
_CLASS_BONUS = 0.2  # for a pair with the same secondary structure
_OPTIONS = Options()


@dataclass(frozen=True)
class _Trace:
    """A chain's centred CA or C3' atoms and their secondary structure, which only a protein has."""

    ca: Float32s2
    classes: Ints
    centre: Floats
    is_nucleic: bool

    def __len__(self) -> int:
        return len(self.ca)

    @functools.cached_property
    def is_of_class(self) -> Float32s2:
        """A row for each class, with 1 for its residues."""
        return np.array(np.arange(3)[:, None] == self.classes, np.float32)

    def thinned(self, stride: int) -> "_Trace":
        """One point for each `stride` residues: their mean, which depends little on where the groups begin."""
        if stride == 1:
            return self
        firsts = np.arange(0, len(self), stride)
        sizes = np.diff(firsts, append=len(self))
        means = np.add.reduceat(self.ca, firsts) / sizes[:, None]
        return replace(self, ca=means.astype(np.float32), classes=self.classes[firsts + sizes // 2])


def pair_by_structure(target: Target, template: Structure) -> Comparison:
    """Pair the unit's residues with those of the template's best chain, in order, for the highest TM-score.

    A protein is aligned with proteins, and RNA or DNA with either. The comparison's model is the template under that
    superposition, rounded to 0.001 Å as a file would hold it, so that a written baseline scores exactly the same.
    """
    require_alignable(target)
    template, is_nucleic = template.polymers, target.unit.has_nucleotides
    trace, chains = target.derived(_unit_trace), template.split()
    found = {at: _align(trace, _trace(chain)) for at, chain in enumerate(chains) if chain.has_nucleotides == is_nucleic}
    if not found:
        kind = "RNA or DNA" if is_nucleic else "protein"
        raise InputError(f"{template.name}: it has no {kind} chain to align with the target's")
    index = max(found, key=lambda at: found[at][0])
    _, residue_map, superposition = found[index]
    notes = []
    if len(chains) > 1:
        labels = [chain_label(name) for name in template.chain_names]
        notes.append(f"template chain {labels.pop(index)} used, {', '.join(labels)} left out")
        residue_map = np.where(residue_map >= 0, template.chain_residues[index][residue_map], -1)
    moved = template.with_coordinates(superposition.apply(template.coordinates).round(3))
    return Comparison(target, moved, residue_map, _OPTIONS, notes + left_out(template))


def single_chain(target: Target) -> Target:
    """The target on its protein chain, if it has just one beside nucleic acids. Any other is returned as it is."""
    types = [chain.type for chain in target.unit.chains]
    return target.on_chains((0,)) if target.is_complex and types.count("protein") == 1 else target


def require_alignable(target: Target) -> None:
    """Raise `InputError` if nothing could be aligned with this target."""
    if len(target.unit.chain_names) > 1:
        chains = ", ".join(map(chain_label, target.unit.chain_names))
        raise InputError(f"{target.unit.name} has chains {chains}; name the one to align with --chain")
    target.derived(_unit_trace)


def _unit_trace(target: Target) -> _Trace:
    return _trace(target.unit)


def _trace(chain: Polymers) -> _Trace:
    if not 0 < len(chain) <= MAX_LENGTH:
        raise InputError(
            f"{chain.name}: a chain of {len(chain)} residues cannot be aligned; it must have 1 to {MAX_LENGTH}"
        )
    ca = chain.ca
    centre = ca.mean(axis=0)
    if not np.abs(ca - centre).max() < _MAX_EXTENT:
        raise InputError(f"{chain.name}: a residue lies over {_MAX_EXTENT:.0f} Å from the chain's centre")
    centred = (ca - centre).astype(np.float32)
    classes = np.full(len(chain), COIL) if chain.has_nucleotides else secondary_structure(centred)
    return _Trace(centred, classes, centre, chain.has_nucleotides)


def _align(target: _Trace, template: _Trace) -> tuple[float, Ints, Superposition]:
    """The TM sum, the residue map, and the transform of the template onto the target."""
    shorter, d0 = min(len(target), len(template)), tm_scale(len(target), nucleic=target.is_nucleic)
    # A rough superposition earns next to nothing under the true d0, so the search narrows down to it.
    wide = max(d0, 1.0)
    breadth = max(1, min(_MAX_BREADTH, _SMALL_TABLE // (len(target) * len(template))))
    starts = _candidates(target, template, wide, breadth * _SEMIFINALISTS)
    transforms, scores, _ = _refine(target, template, starts, [(wide + 1, _GAP, 0), (wide, 0, 0)], steps=2)
    starts = _best(transforms, scores, breadth * _FINALISTS)
    transforms, scores, residue_map = _refine(target, template, starts, [(d0, 0, 0)] * 5, steps=4)
    winner = int(np.argmax(scores))
    forward, chosen = Superposition(transforms[winner]), residue_map[winner]
    distances = np.where(chosen >= 0, np.square(forward.apply(target.ca) - template.ca[chosen]).sum(axis=1), np.inf)
    # Gaps are free, so the table pairs whatever is left over. Only pairs within TM-align's reach count as aligned.
    close = distances <= max((1.5 * shorter**0.3 + 3.5) ** 2, distances.min())
    back = forward.rotation.T
    transform = np.column_stack([back, target.centre - back @ (template.centre + forward.translation)])
    return (
        float((1 / (1 + distances[close] / d0**2)).sum()),
        np.where(close, chosen, -1),
        Superposition(transform.ravel()),
    )


def _refine(
    target: _Trace, template: _Trace, starts: Floats2, schedule: list[tuple[float, float, float]], *, steps: int
) -> tuple[Floats2, Floats, Ints2]:
    """A row of the schedule is d0, the cost of a gap, and the bonus for the same secondary structure."""
    return refine(
        target.ca, template.ca, target.classes, template.is_of_class, starts, np.array(schedule, float), steps
    )


def _best(transforms: Floats2, scores: Floats, count: int) -> Floats2:
    return transforms.take((-scores).argsort()[:count], axis=0)


def _candidates(target: _Trace, template: _Trace, d0: float, count: int) -> Floats2:
    """Up to `count` superpositions that align the thinned chains well."""
    stride = max(1, min(_MAX_STRIDE, min(len(target), len(template)) // _LEAST_THINNED))
    thinned, schedule = (target.thinned(stride), template.thinned(stride)), [(d0 + 2, 0.0, _CLASS_BONUS)]
    starts = _whole_chain_starts(target, template, d0 + 1)
    transforms, scores, _ = _refine(*thinned, starts, schedule, steps=2)
    if stride == _MAX_STRIDE and scores.max() > _SAME_FOLD * len(thinned[0]):
        count = 2 * WIDTH
    else:
        more, more_scores, _ = _refine(*thinned, _fragment_starts(target, template, d0 + 1), schedule, steps=2)
        transforms, scores = np.concatenate([transforms, more]), np.concatenate([scores, more_scores])
    return np.concatenate([starts[:_SEEDED], _best(transforms, scores, count - _SEEDED)])


def _whole_chain_starts(target: _Trace, template: _Trace, d0: float) -> Floats2:
    """The superposition from secondary structure alone, and then those of the best gapless threadings."""
    n, m = len(target), len(template)
    by_class = _refine(target, template, np.zeros((1, 12)), [(0, 1, 1)], steps=1)[0]
    least = (min(n, m) + 1) // 2
    shifts = np.arange(least - n, m - least + 1)
    i, j = np.maximum(-shifts, 0), np.maximum(shifts, 0)
    runs = np.column_stack([i, j, np.minimum(n - i, m - j)])
    return np.concatenate([by_class, _best(*fit_runs(target.ca, template.ca, runs, d0, 2), _THREADINGS)])


def _fragment_starts(target: _Trace, template: _Trace, d0: float) -> Floats2:
    """The superpositions of the pairs of fragments that are most alike."""
    n, m = len(target), len(template)
    kept, starts = min(int(_FRAGMENTS_PER_RESIDUE * math.sqrt(n * m)), _MAX_FRAGMENTS), []
    for length in _FRAGMENT_LENGTHS:
        runs = fragment_runs(n, m, min(length, (min(n, m) + 1) // 2), _FITTED_PER_KEPT * kept)
        starts.append(_best(*fit_runs(target.ca, template.ca, runs, d0, 1), kept))
    return np.concatenate(starts)
