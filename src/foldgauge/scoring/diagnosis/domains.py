"""The parts of a model that fit the target as rigid bodies, and the hinges between them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...chemistry.components import UNKNOWN
from ...kernels.atoms import gather
from ...kernels.domains import best_path, fit_sets, register_shifts, rigid_sets
from ...kernels.superpose import squared_distances
from ...kernels.types import Floats, Floats2, Ints, Mask
from ...measures.gdt import final_superposition
from ...pairing.comparison import Comparison
from ...pairing.positions import sequence_positions
from ...pairing.target import Target
from ...structure.superposition import Superposition, least_squares

EPSILON = 3.0  # Å
SEED_RADIUS, NUCLEIC_SEED_RADIUS = 10.0, 15.0  # Å; C3' atoms are half as far apart again as CA atoms
MAX_SEEDS = 400  # for each domain; among more residues they are spread evenly
FEWEST, SMALL, LARGE = 5, 15, 40  # residues in any fit, in a domain, and in one that is unlikely to fit by chance
BENDING = 3  # residues on each side of a hinge
LONGEST_LOOP = 30  # residues that do not fit, and still belong to a domain
PENALTY = 2.0  # for a change of domain along a chain, in residues that do not fit
SHIFT_CUTOFF, MAX_SHIFT = 2.5, 12  # Å and residues
_LEAST_SIZES = np.array([SMALL] * 8 + [LARGE] * 120)  # A wrong fold has small sets without end.
_LEAST_SHARE = 1 / 3  # of a model, for a largest domain that is not large
_MOST_SMALL = 3  # domains
_FILLED = 0.8  # of a small domain's part of the chain must fit
_COVERED = 0.7  # of the model must be in domains for small ones to count
_MOVED = 2.5  # times its own RMSD is the least RMSD of a small domain under the fit of any large one
_MAX_REFITS = 20
_LEAST_TURN = 1.0  # degrees, below which the axis is noise


class Domain(NamedTuple):
    size: int
    rmsd: float
    fit: Superposition
    """On its residues away from the hinges."""
    angle: float
    """In degrees, after a fit on the largest domain."""
    displacement: float
    """How far its centre is from its place after that fit, in Å."""


class Hinge(NamedTuple):
    """The last residue that fits one domain, and the first along the chain that fits the next."""

    first: int
    last: int
    domains: tuple[int, int]


@dataclass(frozen=True)
class RigidBodies:
    """A model's rigid domains, the largest first. The arrays have a value for each residue of the target."""

    epsilon: float
    domains: list[Domain]
    hinges: list[Hinge]
    members: Ints
    """The domain whose fit brings the residue within `epsilon`, or -1."""
    spans: Ints
    """As `members`, with the domain's loops and ends that are wrong or missing, unless they are very long."""
    distances: Floats
    """Under the fit of the residue's domain or the nearest, or under the final superposition if there is none."""
    shifts: Ints
    """How many residues further on the residue of the target is on which it then lies, or 0."""
    is_displaced: Mask
    """Whether it is in a piece that fits by itself, but does not count as a domain."""
    largest_set: int
    """The most residues that were found to fit together, or 0 if they are too few for a domain."""

    def slide(self, label: int) -> float | None:
        """How far a domain has moved along the axis about which it has turned, in Å. It is None without a turn.

        As in DynDom, it is positive for a right-handed screw, whichever of the two structures comes first.
        """
        main, domain = self.domains[0].fit, self.domains[label]
        if domain.angle < _LEAST_TURN:
            return None
        rotation = domain.fit.rotation @ main.rotation.T
        axis = np.linalg.eigh(rotation + rotation.T)[1][:, -1]
        handedness = math.copysign(1, axis @ (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]])
        return float(handedness * axis @ (domain.fit.translation - rotation @ main.translation))


class _Trace(NamedTuple):
    """The CA and C3' atoms, with NaN where the model has none."""

    model: Floats2
    target: Floats2
    chain: Ints
    positions: Ints
    epsilon: float

    def assign(self, transforms: Floats2) -> tuple[Ints, Floats, Ints]:
        """The fit that each residue follows, its distance under that fit, and the fit again or -1 if it is too far."""
        squares = squared_distances(self.model, self.target, transforms)
        path, distances = best_path(squares, self.chain, self.epsilon, PENALTY)
        return path, distances, np.where(distances <= self.epsilon, path, -1)

    def shifts(self, transforms: Floats2, path: Ints | None = None) -> Ints:
        path = np.zeros(len(self.model), np.int64) if path is None else path
        return register_shifts(self.model, self.target, transforms, path, self.positions, SHIFT_CUTOFF, MAX_SHIFT)


def _of_target(target: Target) -> tuple[Floats, Ints]:
    unit = target.unit
    radii = np.where(unit.kind > UNKNOWN, NUCLEIC_SEED_RADIUS, SEED_RADIUS)
    return radii, sequence_positions(unit.chain, unit.number, MAX_SHIFT)


def rigid_bodies(comparison: Comparison, epsilon: float) -> RigidBodies:
    """Find the domains by adaptive fitting, and then make them runs of the chain.

    The first set takes every residue near a hinge's axis, and any that it meets by chance. So each residue goes to the
    fit that suits it and its neighbours in the chain, and each domain is fitted anew.
    """
    unit, matched = comparison.target.unit, len(comparison.matched)
    radii, positions = comparison.target.derived(_of_target)
    trace = _Trace(gather(comparison.coordinates, unit.ca_atoms), unit.ca, unit.chain, positions, epsilon)
    least = np.maximum(_LEAST_SIZES, matched // 100)
    least[0] = min(SMALL, max(FEWEST, matched // 2))
    sets = rigid_sets(trace.model, trace.target, radii, epsilon, least, MAX_SEEDS)
    sizes = np.bincount(sets + 1)[1:]
    largest, is_displaced = int(sizes.max(initial=0)), np.zeros(len(unit), bool)
    transforms = fit_sets(trace.model, trace.target, sets, len(sizes))
    overall = _fit_out_of_register(trace, matched) if 2 * largest < matched else None
    if overall or not _is_main(largest, matched):
        transforms = transforms[:0]
    elif len(transforms) > 1:
        transforms, is_displaced = _choose_domains(trace, transforms, matched)

    if not len(transforms):
        frame = (overall or comparison.derived(final_superposition)).transform[None]
        distances, nowhere = trace.assign(frame)[1], np.full(len(unit), -1)
        return RigidBodies(epsilon, [], [], nowhere, nowhere, distances, trace.shifts(frame), is_displaced, largest)
    path, distances, members = trace.assign(transforms)
    for _ in range(_MAX_REFITS if len(sizes) > 1 else 0):
        earlier, transforms = members, _fits_by_size(trace, members)
        path, distances, members = trace.assign(transforms)
        if (members == earlier).all():
            break
    spans = np.where(_is_spanned(members >= 0, unit.chain), path, -1)
    hinges = _hinges(members, unit.chain)
    fits = _fits_without_hinges(trace, members, hinges) if hinges else transforms
    domains = _domains(trace, fits, members, distances)
    shifts = trace.shifts(transforms, path)
    return RigidBodies(epsilon, domains, hinges, members, spans, distances, shifts, is_displaced, largest)


def _is_main(size: int, matched: int) -> bool:
    return size >= min(LARGE, _LEAST_SHARE * matched)


def _is_out_of_register(shifts: Ints, residues: int) -> bool:
    return bool(2 * np.bincount(shifts[shifts != 0] + MAX_SHIFT).max(initial=0) > residues)


def _fit_out_of_register(trace: _Trace, matched: int) -> Superposition | None:
    """The fit of all residues, if it shows most of them to be out of register. No rigid set then has their frame."""
    fit = least_squares(trace.model, trace.target)
    return fit if _is_out_of_register(trace.shifts(fit.transform[None]), matched) else None


def _choose_domains(trace: _Trace, transforms: Floats2, matched: int) -> tuple[Floats2, Mask]:
    """The fits of those sets that are domains, and the residues of the other sets that are still whole pieces.

    Any helix or hairpin fits by itself, and so do scattered residues. A small set is therefore a domain only if it
    fills its part of the chain and has clearly moved, and if a few such sets complete an account of most of the model.
    """
    path, distances, members = trace.assign(transforms)
    sizes, spans = np.bincount(members + 1, minlength=len(transforms) + 1)[1:].tolist(), path[distances >= 0]
    main, *others = sorted(range(len(sizes)), key=lambda label: -sizes[label])
    large, small, pieces = [main], list[int](), np.zeros(len(sizes), bool)
    for label in others:
        if sizes[label] < SMALL:
            break
        pieces[label] = sizes[label] >= _FILLED * np.count_nonzero(spans == label)
        if not (pieces[label] or sizes[label] >= LARGE):
            continue
        is_member = members == label
        squares = squared_distances(trace.model[is_member], trace.target[is_member], transforms[large]).sum(axis=1)
        if _is_out_of_register(trace.shifts(transforms[large[squares.argmin()], None])[is_member], sizes[label]):
            pieces[label] = False  # A helix that has screwed along itself fits as well as one that has turned.
        elif sizes[label] >= LARGE:
            large.append(label)
        elif squares.min() >= _MOVED**2 * np.square(distances[is_member]).sum():
            small.append(label)
    if len(small) > _MOST_SMALL or sum(sizes[label] for label in large + small) < _COVERED * matched:
        small = []
    chosen = large + small
    pieces[chosen] = False
    return transforms[chosen], pieces[path]


def _fits_by_size(trace: _Trace, members: Ints) -> Floats2:
    """The fits of the domains that have residues, the largest first."""
    sizes = np.bincount(members + 1)[1:]
    order = (-sizes).argsort(kind="stable")[: np.count_nonzero(sizes)]
    return fit_sets(trace.model, trace.target, members, len(sizes))[order]


def _fits_without_hinges(trace: _Trace, members: Ints, hinges: list[Hinge]) -> Floats2:
    """The residues next to a hinge bend with it, and would make angles too small. A domain keeps at least half."""
    inner = members.copy()
    for first, last, _ in hinges:
        inner[max(first + 1 - BENDING, 0) : last + BENDING] = -1
    sizes = np.bincount(members + 1)
    is_enough = 2 * np.bincount(inner + 1, minlength=len(sizes)) >= sizes
    return fit_sets(trace.model, trace.target, np.where(is_enough[members + 1], inner, members), len(sizes) - 1)


def _domains(trace: _Trace, transforms: Floats2, members: Ints, distances: Floats) -> list[Domain]:
    main, domains = Superposition(transforms[0]), []
    for label, transform in enumerate(transforms):
        fit, residues, angle, displacement = Superposition(transform), (members == label).nonzero()[0], 0.0, 0.0
        if label:
            angle = math.degrees(math.acos(max(min(((main.rotation * fit.rotation).sum() - 1) / 2, 1), -1)))
            centre = trace.model[residues].sum(axis=0) / len(residues)
            displacement = math.dist(main.apply(centre), fit.apply(centre))
        rmsd = math.sqrt(distances[residues] @ distances[residues] / len(residues))
        domains.append(Domain(len(residues), rmsd, fit, angle, displacement))
    return domains


def _is_spanned(fits: Mask, chain: Ints) -> Mask:
    gaps = fits.cumsum() + chain  # The residues of one gap share a number.
    is_short = np.bincount(gaps, ~fits)[gaps] <= LONGEST_LOOP
    return np.asarray(fits | (is_short & (np.bincount(chain, fits)[chain] > 0)))


def _hinges(members: Ints, chain: Ints) -> list[Hinge]:
    residues = (members >= 0).nonzero()[0]
    labels = members[residues]
    pairs = (residues[at : at + 2].tolist() for at in (labels[1:] != labels[:-1]).nonzero()[0].tolist())
    return [Hinge(a, b, (members.item(a), members.item(b))) for a, b in pairs if chain[a] == chain[b]]
