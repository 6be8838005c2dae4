"""Make molecules whole that a simulation has wrapped into its periodic box."""

from typing import TypeGuard

import numpy as np

from ..kernels.types import Floats2, Ints
from .structure import Structure

LEAST_WIDTH = 15.0  # Å; a narrower box is a placeholder, such as the cube of 1 Å or 1 nm that many programs write
_PREFERENCE = 5.0  # Å by which another image must be closer, so that a crystal's cell does not tear a complex apart
_POINTS, _FEWEST_POINTS = 256, 16  # that stand for all polymers when contacts are sought, and for each of them


def is_periodic(box: Floats2 | None) -> TypeGuard[Floats2]:
    """Whether the rows are the edges of a real box."""
    if box is None or not np.isfinite(box).all() or not abs(np.linalg.det(box)) > LEAST_WIDTH**3:
        return False
    return bool(np.linalg.norm(np.linalg.inv(box), axis=0).max() < 1 / LEAST_WIDTH)


def _jumps(steps: Floats2, box: Floats2) -> Floats2:
    """The whole edges of the box that each step contains."""
    return np.asarray((steps @ np.linalg.inv(box)).round() @ box)


def in_one_piece(xyz: Floats2, box: Floats2) -> Floats2:
    """Each atom at its image next to the atom before it."""
    return np.asarray(xyz - _jumps(np.diff(xyz, axis=0, prepend=xyz[:1]), box).cumsum(axis=0))


class Molecules:
    """The pieces of a structure that hang together: each stretch of a chain without a gap, and each other residue."""

    def __init__(self, structure: Structure) -> None:
        polymers, size = structure.polymers, len(structure.polymers)
        self._anchors = np.append(polymers.ca_atoms, structure.starts[size:-1])
        self._residues = structure.atom_residues
        begins = np.ones(len(self._anchors), bool)
        begins[1:size] = (np.diff(polymers.chain) != 0) | (np.diff(polymers.number) > 1)
        self._pieces, self._firsts = begins.cumsum() - 1, np.flatnonzero(begins)
        self._stretches = int(self._pieces[size - 1]) + 1
        most = max(_POINTS // self._stretches, _FEWEST_POINTS)
        pieces = np.split(np.arange(len(begins)), self._firsts[1:])
        self._points: Ints = np.concatenate([residues[:: -(-len(residues) // most)] for residues in pieces])

    def made_whole(self, xyz: Floats2, box: Floats2) -> Floats2:
        """Each piece is joined up, and then moved to its image that is closest to the polymers placed before it."""
        wrapped = xyz[self._anchors]
        shifts = in_one_piece(wrapped, box) - wrapped
        shifts -= shifts[self._firsts][self._pieces]
        if len(self._firsts) > 1:
            shifts += self._gathering((wrapped + shifts)[self._points], box)[self._pieces]
        offsets = xyz - wrapped.take(self._residues, axis=0)
        return np.asarray(xyz - _jumps(offsets, box) + shifts.take(self._residues, axis=0))

    def _gathering(self, points: Floats2, box: Floats2) -> Floats2:
        """The shift of each piece. The stretches are placed as a minimum spanning tree grows, and the rest last."""
        pieces, shifts = self._pieces[self._points], np.zeros((len(self._firsts), 3))
        distances, proposed = np.full(len(points), np.inf), np.zeros_like(points)
        is_open, latest = np.ones(len(points), bool), 0
        for _ in range(self._stretches):
            is_open &= pieces != latest
            if not len(rows := np.flatnonzero(is_open)):
                break
            steps = points[rows, None] - (points[pieces == latest] + shifts[latest])
            jumps = _jumps(steps.reshape(-1, 3), box).reshape(steps.shape)
            images = np.sqrt(np.einsum("ijk,ijk->ij", steps - jumps, steps - jumps)) + _PREFERENCE
            as_placed = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps).min(axis=1))
            best = np.arange(len(rows)), images.argmin(axis=1)
            found = np.minimum(images[best], as_placed)
            moves = np.where((images[best] < as_placed)[:, None], -jumps[best], 0.0)
            is_closer = found < distances[rows]
            distances[rows[is_closer]], proposed[rows[is_closer]] = found[is_closer], moves[is_closer]
            if len(rows := rows[pieces[rows] < self._stretches]):
                nearest = rows[distances[rows].argmin()]
                latest = pieces[nearest]
                shifts[latest] = proposed[nearest]
        shifts[pieces[is_open]] = proposed[is_open]
        return shifts
