"""Dihedral angles of listed atoms."""

import numpy as np

from .geometry import dihedral, point
from .jit import brief_kernel
from .types import Floats, Floats2, Ints2


@brief_kernel
def dihedrals(xyz: Floats2, quadruples: Ints2) -> Floats:
    """The angle of each four atoms in degrees, from -180 to 180. It is NaN if one is absent, or three are on a line."""
    angles = np.empty(len(quadruples))
    for k in range(len(quadruples)):
        atoms = quadruples[k]
        angles[k] = dihedral(point(xyz, atoms[0]), point(xyz, atoms[1]), point(xyz, atoms[2]), point(xyz, atoms[3]))
    return angles
