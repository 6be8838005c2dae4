"""Vectors as tuples of three floats, which stay in registers."""

import math

from .jit import helper
from .types import Floats2, unsigned

Vector = tuple[float, float, float]


@helper
def point(xyz: Floats2, atom: int) -> Vector:
    return xyz[atom, 0], xyz[atom, 1], xyz[atom, 2]


@helper
def point_or_nan(xyz: Floats2, atom: int) -> Vector:
    """An atom of -1 gives NaN."""
    if atom < 0:
        return math.nan, math.nan, math.nan
    return point(xyz, unsigned(atom))


@helper
def step(start: Vector, direction: Vector, length: float) -> Vector:
    return start[0] + length * direction[0], start[1] + length * direction[1], start[2] + length * direction[2]


@helper
def between(start: Vector, end: Vector) -> Vector:
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def unit(a: Vector) -> Vector:
    scale = 1.0 / math.sqrt(dot(a, a))
    return a[0] * scale, a[1] * scale, a[2] * scale


@helper
def squared_distance(a: Vector, b: Vector) -> float:
    apart = between(a, b)
    return dot(apart, apart)


@helper
def dihedral(a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    """In degrees, from -180 to 180. NaN if three of the points are on a line."""
    axis = between(b, c)
    first, second = cross(between(a, b), axis), cross(axis, between(c, d))
    x, y = dot(first, second), dot(cross(first, second), unit(axis))
    return math.degrees(math.atan2(y, x)) if x != 0 or y != 0 else math.nan


@helper
def frame(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector, Vector]:
    """Axes for an atom bonded to c: back towards b, and across that bond at dihedrals of 0 and 90 degrees from a."""
    back = unit(between(c, b))
    side = unit(cross(between(b, a), back))
    return back, cross(back, side), side


@helper
def in_frame(origin: Vector, axes: tuple[Vector, Vector, Vector], x: float, y: float, z: float) -> Vector:
    return step(step(step(origin, axes[0], x), axes[1], y), axes[2], z)
