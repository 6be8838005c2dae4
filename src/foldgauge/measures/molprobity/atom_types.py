"""Radii, hydrogen-bonding roles and surface dots of the atom types, under each protocol."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...chemistry.components import NAMES
from ...kernels.lanes import WIDTH
from ...kernels.molprobity.atoms import CHARGED_H, COVALENT_RADIUS, PLACES, RADIUS
from ...kernels.types import Float32s3, Floats, Floats2, Ints2
from ...options import Protocol
from .hydrogens import HYDROGENS
from .parts import PART_ATOMS

ClashProtocol = Protocol | Literal["nuclear"]
"""`nuclear` is `current` with hydrogens at their nuclei, which is how CASP judged targets with nucleic acids."""

# Radius and covalent radius in Å, donor, acceptor, charge. The first eight are in the order that the kernels name.
_TYPES = {
    "aliphatic H": (1.22, 0.30, 0, 0, 0),
    "aromatic H": (1.05, 0.30, 0, 0, 0),
    "polar H": (1.05, 0.30, 1, 0, 0),
    "charged H": (1.05, 0.30, 1, 0, 1),
    "polymer N": (1.55, 0.70, 0, 0, 0),
    "acceptor N": (1.55, 0.70, 0, 1, 0),
    "polymer O": (1.40, 0.66, 0, 1, 0),
    "S": (1.80, 1.04, 0, 1, 0),
    "carboxylate O": (1.40, 0.66, 0, 1, -1),
    "C": (1.70, 0.77, 0, 0, 0),
    "carbonyl C": (1.65, 0.77, 0, 0, 0),
    "ring C": (1.75, 0.77, 0, 0, 0),
    "acceptor C": (1.75, 0.77, 0, 1, 0),
    # Waters and ligands get no hydrogens, so their N and O may take either side of a hydrogen bond.
    "N": (1.55, 0.70, 1, 1, 0),
    "O": (1.40, 0.66, 1, 1, 0),
    "SE": (1.90, 1.17, 0, 0, 0),
    "P": (1.80, 1.10, 0, 0, 0),
    "B": (1.80, 0.88, 0, 0, 0),
    "F": (1.30, 0.58, 0, 1, 0),
    "CL": (1.77, 0.99, 0, 1, 0),
    "BR": (1.95, 1.14, 0, 1, 0),
    "I": (2.10, 1.33, 0, 1, 0),
    # A radius of 0 keeps a metal out of the clash count. It still displaces the hydrogen of an atom that binds it.
    "metal": (0.0, 1.40, 0, 0, 0),
}
TYPE = {name: index for index, name in enumerate(_TYPES)}
OLD_CARBONYL_RADIUS = 1.603  # Å, as in Probe 2.16
NUCLEAR_SHRINKAGE = 0.05  # Å that a hydrogen's radius is less when it is centred on the nucleus
DOT_DENSITY = 16  # per Å²

_CARBONYLS = {"ASP": "CG", "ASN": "CG", "GLU": "CD", "GLN": "CD"}


@dataclass(frozen=True)
class AtomTypes:
    of_place: Ints2
    """For each kind of part, the type of each of its places."""
    table: Floats2
    dots: Float32s3
    radii: Floats
    """NaN for a metal, which touches nothing."""
    covalent_radii: Floats
    """NaN for a hydrogen, whose bond is known."""


def _nucleotide_type(part: str, atom: str) -> str:
    if atom[0] == "C":
        return "C" if atom[-1] == "'" or atom == "C7" else "acceptor C"
    if atom[0] == "N":
        return "polymer N" if atom in ("N2", "N4", "N6") else "acceptor N"
    return "polymer O" if atom[0] == "O" else "P"


def _heavy_type(residue: str, atom: str, protocol: ClashProtocol) -> str:
    if residue not in NAMES:
        return _nucleotide_type(residue, atom)
    side_chain = atom not in ("N", "CA", "C", "O", "CB")
    if atom in ("C", _CARBONYLS.get(residue)):
        return "carbonyl C"
    if side_chain and atom[0] == "C" and residue in ("PHE", "TYR", "TRP", "HIS"):
        five_membered = residue == "HIS" or (residue == "TRP" and atom in ("CG", "CD1") and protocol != "casp")
        return "ring C" if five_membered else "acceptor C"
    if atom[0] == "N":
        return "acceptor N" if side_chain and residue == "HIS" else "polymer N"
    if atom[0] == "O":
        return "carboxylate O" if side_chain and residue in ("ASP", "GLU") else "polymer O"
    return atom[0]


def _dot_sphere(radius: float) -> Floats2:
    """Probe's dots as unit vectors: rings of latitude, alternately staggered, and tilted a little."""
    wanted = int(4 * math.pi * DOT_DENSITY * radius**2)
    equator = int(math.sqrt(math.pi * wanted))
    rings = []
    for ring in range(equator // 2 + 1):
        polar = math.pi * ring / (equator // 2)
        count = max(1, int(equator * math.sin(polar)))
        azimuth = (2 * math.pi * np.arange(count) + (0 if ring % 2 else 0.2)) / count
        rings.append(
            [np.cos(azimuth) * math.sin(polar), np.sin(azimuth) * math.sin(polar), np.full(count, math.cos(polar))]
        )
    x, y, z = np.concatenate(rings, axis=1)[:, :wanted]
    cos, sin = math.cos(math.radians(2.5)), math.sin(math.radians(2.5))
    return np.array([x, y * cos - z * sin, y * sin + z * cos])


@functools.cache
def atom_types(protocol: ClashProtocol) -> AtomTypes:
    table = np.array(list(_TYPES.values()))
    if protocol == "casp":
        table[TYPE["carbonyl C"], 0] = OLD_CARBONYL_RADIUS
    if protocol == "nuclear":
        table[: CHARGED_H + 1, 0] -= NUCLEAR_SHRINKAGE
    of_place = np.zeros((len(PART_ATOMS), PLACES), np.int64)
    for row, (residue, atoms), hydrogens in zip(of_place, PART_ATOMS.items(), HYDROGENS, strict=True):
        row[: len(atoms)] = [TYPE[_heavy_type(residue, atom, protocol)] for atom in atoms]
        row[WIDTH : WIDTH + len(hydrogens)] = [hydrogen.type for hydrogen in hydrogens]
    spheres = {radius: _dot_sphere(radius) for radius in set(table[:, 0].tolist()) - {0}}
    longest = max(sphere.shape[1] for sphere in spheres.values())
    dots = np.full((len(table), 3, longest + -longest % WIDTH), np.nan, np.float32)
    for padded, radius in zip(dots, table[:, 0], strict=True):
        if radius:
            padded[:, : spheres[radius].shape[1]] = spheres[radius]
    radii, covalent_radii = np.where(table[:, RADIUS], table[:, RADIUS], np.nan), table[:, COVALENT_RADIUS].copy()
    covalent_radii[: CHARGED_H + 1] = np.nan
    return AtomTypes(of_place, table, dots, radii, covalent_radii)
