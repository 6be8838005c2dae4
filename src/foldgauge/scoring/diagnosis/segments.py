"""The stretches of a model that are missing, or wrong even when each rigid domain is fitted by itself."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from ...errors import UndefinedError
from ...kernels.atoms import gather
from ...kernels.fits import subset_rmsds
from ...kernels.types import Floats, Ints, Mask
from ...measures.confidence import plddt_profile
from ...measures.lddt import lddt_ca
from ...pairing.comparison import Comparison
from .domains import RigidBodies

SHORTEST, SHORTEST_SHIFT, SHORTEST_DISPLACED = 3, 5, 10  # residues
BRIDGED = 2  # residues that fit, within a segment
LONGEST_HINGE = 8  # residues between two domains that fit neither
CONFIDENT = 70.0  # pLDDT

Kind = Literal["missing", "wrong", "displaced", "register shift", "confident but wrong"]


class Segment(NamedTuple):
    """The residues of one chain from `first` to `last`. Only those that are `confident but wrong` overlap others."""

    first: int
    last: int
    kind: Kind
    shift: int = 0
    """In a register shift, the model's residue i lies where the target has residue i + shift."""

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def residues(self) -> slice:
        return slice(self.first, self.last + 1)


def find_segments(comparison: Comparison, bodies: RigidBodies) -> list[Segment]:
    chain, is_far = comparison.target.unit.chain, bodies.distances > bodies.epsilon
    is_missing, segments = comparison.residue_map < 0, list[Segment]()
    if len(comparison.matched) < len(chain):
        segments += (Segment(*run, "missing") for run in _runs(is_missing, chain, 1))
    if np.count_nonzero(is_far) < SHORTEST:
        return segments
    # No segment may bridge a missing residue, so each one starts a new stretch.
    stretch, is_left = chain + is_missing.cumsum(), is_far.copy()
    shifts = bodies.shifts[is_far]
    for shift in (np.bincount(shifts - shifts.min()) >= SHORTEST_SHIFT).nonzero()[0] + shifts.min():
        for first, last in _runs(is_left & (bodies.shifts == shift), stretch, SHORTEST_SHIFT, 1) if shift else ():
            segments.append(Segment(first, last, "register shift", int(shift)))
            is_left[first : last + 1] = False
            stretch[last:] += 1
    for first, last, _ in bodies.hinges:
        is_left[first:last] &= last - first - 1 > LONGEST_HINGE
    for first, last in _runs(is_left & bodies.is_displaced, stretch, SHORTEST_DISPLACED, BRIDGED):
        segments.append(Segment(first, last, "displaced"))
        is_left[first : last + 1] = False
    for first, last in _runs(is_left, stretch, SHORTEST, BRIDGED):
        has_shape = last - first + 1 >= SHORTEST_DISPLACED and shape_rmsd(comparison, first, last) <= bodies.epsilon / 2
        segments.append(Segment(first, last, "displaced" if has_shape else "wrong"))
    return sorted([*segments, *_confident(comparison, segments, is_far, stretch)])


def shape_rmsd(comparison: Comparison, first: int, last: int) -> float:
    """The CA RMSD of a stretch that the model has, after a fit on that stretch alone."""
    unit, size = comparison.target.unit, last - first + 1
    model = gather(comparison.coordinates, unit.ca_atoms[first : last + 1])
    return float(subset_rmsds(model, unit.ca[first : last + 1], np.array([0, 1]), np.array([[0, size]]))[0][0])


def lddt_ca_profile(comparison: Comparison) -> Floats:
    try:
        return np.asarray(comparison.derived(lddt_ca).per_residue)
    except UndefinedError:
        return np.full(len(comparison.target), np.nan)


def _confident(comparison: Comparison, segments: list[Segment], is_far: Mask, stretch: Ints) -> Iterator[Segment]:
    """pLDDT predicts the lDDT of CA atoms, so a residue that an error only carries along does not count."""
    is_wrong = np.zeros(len(is_far), bool)
    for segment in segments:
        is_wrong[segment.residues] = is_far[segment.residues]
    if is_wrong.any():
        is_wrong &= plddt_profile(comparison) >= CONFIDENT
    if is_wrong.any():
        is_wrong &= 100 * comparison.derived(lddt_ca_profile) < CONFIDENT
    yield from (Segment(*run, "confident but wrong") for run in _runs(is_wrong, stretch, SHORTEST, BRIDGED))


def _runs(chosen: Mask, stretch: Ints, shortest: int, bridged: int = 0) -> list[tuple[int, int]]:
    """The first and last residue of each run of at least `shortest` chosen ones, with gaps of up to `bridged`."""
    residues = chosen.nonzero()[0]
    if len(residues) < shortest:
        return []
    places = residues + (bridged + 1) * stretch[residues]
    ends, listed = ((places[1:] - places[:-1] > bridged + 1).nonzero()[0] + 1).tolist(), residues.tolist()
    bounds = zip([0, *ends], [*ends, len(listed)], strict=True)
    return [(listed[start], listed[end - 1]) for start, end in bounds if end - start >= shortest]
