"""Ramachandran and rotamer verdicts on the Top8000 grids, and C-beta deviations."""

import functools
import math
import threading
from dataclasses import dataclass

import numpy as np

from ...chemistry.components import DATA, NAMES, data_rows, slots_of
from ...kernels.molprobity import torsions as kernels
from ...kernels.types import Float32s, Floats, Floats2, Floats3, Ints, Mask
from ...structure.structure import Structure

FAVORED = 0.02  # a grid value is the share of reference residues that lie at lower density
ROTAMER_OUTLIER = 0.003
CBETA_OUTLIER = 0.25  # Å
# In the order of the kernel's classes: grid, name, and the value below which a residue is an outlier.
RAMA_CLASSES = [
    ("general", "General", 0.0005),
    ("glycine", "Gly", 0.001),
    ("cispro", "cis-Pro", 0.002),
    ("transpro", "trans-Pro", 0.001),
    ("prepro", "pre-Pro", 0.001),
    ("ileval", "Ile/Val", 0.001),
]
_RAMA_OUTLIER = np.array([limit for *_, limit in RAMA_CLASSES])
_SPECIAL = {"GLY": kernels.GLYCINE, "PRO": kernels.TRANS_PROLINE} | dict.fromkeys(
    ["ILE", "VAL"], kernels.ISOLEUCINE_VALINE
)
_CLASS_OF_KIND = np.array([_SPECIAL.get(name, kernels.GENERAL) for name in NAMES])

CHI_ATOMS = {
    "ARG": "CG CD NE CZ", "ASN": "CG OD1", "ASP": "CG OD1", "CYS": "SG", "GLN": "CG CD OE1", "GLU": "CG CD OE1",
    "HIS": "CG ND1", "ILE": "CG1 CD1", "LEU": "CG CD1", "LYS": "CG CD CE NZ", "MET": "CG SD CE", "PHE": "CG CD1",
    "PRO": "CG CD", "SER": "OG", "THR": "OG1", "TRP": "CG CD1", "TYR": "CG CD1", "VAL": "CG1",
}  # fmt: skip
_BRANCHES = {"VAL": "CB CA CG1 CG2", "LEU": "CG CB CD1 CD2"}
_STANDARD_NAMES = np.array(NAMES, np.bytes_)
_D_AMINO_ACIDS = frozenset([b"DALA", *(name.encode() for (name,) in data_rows("d_amino_acids.tsv"))])
_PATHS = np.full((len(NAMES), 7), -1)
for _name, _atoms in CHI_ATOMS.items():
    _PATHS[NAMES.index(_name), : 3 + len(_atoms.split())] = slots_of(_name, f"N CA CB {_atoms}".split())


def frame_offset(length: float, angle: float, torsion: float) -> tuple[float, float, float]:
    """A bond of this length, angle and dihedral (degrees) in the axes of `kernels.geometry.frame`."""
    angle, torsion = math.radians(angle), math.radians(torsion)
    out = length * math.sin(angle)
    return length * math.cos(angle), out * math.cos(torsion), out * math.sin(torsion)


# CA-CB length; angle and dihedral from C; angle and dihedral from N.
_CBETA = {"ALA": (1.536, 110.1, 122.9, 110.6, -122.6), "PRO": (1.530, 112.2, 115.1, 103.0, -120.7)}
_CBETA |= dict.fromkeys(["VAL", "THR", "ILE"], (1.540, 109.1, 123.4, 111.5, -122.0))
_IDEALS = np.array(
    [
        [frame_offset(length, a, b), frame_offset(length, c, d)]
        for length, a, b, c, d in (_CBETA.get(name, (1.530, 110.1, 122.8, 110.5, -122.6)) for name in NAMES)
    ]
)


@dataclass(frozen=True)
class Verdicts:
    """One value for each residue, NaN where it cannot be judged."""

    values: Floats
    outlier: Mask
    angles: Floats2
    classes: Ints | None = None

    @property
    def judged(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))


@dataclass(frozen=True)
class _Grids:
    values: Float32s
    rama: Floats2
    rotamer: Floats2


_loading = threading.Lock()


def _grids() -> _Grids:
    with _loading:
        return _load_grids()


@functools.cache
def _load_grids() -> _Grids:
    rama = [f"rama_{grid}" for grid, *_ in RAMA_CLASSES]
    rotamer = [f"rota_{'phetyr' if name in ('PHE', 'TYR') else name.lower()}" for name in NAMES]
    rows, parts, offset = np.zeros((len(rama) + len(rotamer), 14)), [], 0
    with np.load(DATA / "top8000.npz") as file:
        for row, name in zip(rows, rama + rotamer, strict=True):
            if name in file:
                grid, (low, high) = file[name], file[f"{name}_ends"]
                axes = np.column_stack([low, (high - low) / grid.shape, grid.shape])
                row[: 2 + axes.size] = offset, grid.ndim, *axes.ravel()
                parts.append(grid.ravel())
                offset += grid.size
    return _Grids(np.concatenate(parts, dtype=np.float32), rows[: len(rama)], rows[len(rama) :])


def _mirrored_residues(model: Structure) -> Ints:
    """The D-amino acids, and the glycines of chains that have more of them than L-amino acids."""
    names = model.residues["name"][: len(model)]
    if (names == _STANDARD_NAMES[model.kind]).all():
        return np.zeros(0, np.int64)
    is_d, is_glycine = np.array([name in _D_AMINO_ACIDS for name in names.tolist()]), model.kind == NAMES.index("GLY")
    is_d_chain = np.bincount(model.chain, is_d) > np.bincount(model.chain, ~is_d & ~is_glycine)
    return np.flatnonzero(is_d | (is_glycine & is_d_chain[model.chain]))


def _as_l_residues(model: Structure, mirrored: Ints) -> Floats3:
    """The coordinates with these residues mirrored, which keeps each residue's shape but not the bonds between them."""
    if not len(mirrored):
        return model.xyz
    xyz = model.xyz.copy()
    xyz[mirrored] *= -1
    # The PDB names the methyl groups of D-valine and D-leucine by the rule for the L forms, and not as their images.
    for name, atoms in _BRANCHES.items():
        centre, stem, first, second = slots_of(name, atoms.split())
        residues = mirrored[model.kind[mirrored] == NAMES.index(name)]
        a, b, c = (xyz[residues, slot] - xyz[residues, centre] for slot in (stem, first, second))
        swapped = residues[(np.cross(a, b) * c).sum(axis=1) > 0, None]
        xyz[swapped, [first, second]] = xyz[swapped, [second, first]]
    return xyz


def ramachandran(model: Structure) -> Verdicts:
    grids = _grids()
    tables = model.chain, model.kind, _CLASS_OF_KIND, grids.values, grids.rama
    values, angles, classes = kernels.ramachandran(model.xyz, *tables)
    if len(mirrored := model.derived_of_layout(_mirrored_residues)):
        values[mirrored] = kernels.ramachandran(-model.xyz, *tables)[0][mirrored]
    return Verdicts(values, values < _RAMA_OUTLIER[classes], angles, classes)


def rotamers(model: Structure) -> Verdicts:
    grids = _grids()
    mirrored = model.derived_of_layout(_mirrored_residues)
    values, angles = kernels.rotamers(_as_l_residues(model, mirrored), model.kind, _PATHS, grids.values, grids.rotamer)
    if len(mirrored):
        angles[mirrored] *= -1
    return Verdicts(values, values < ROTAMER_OUTLIER, angles)


def cbeta_deviations(model: Structure) -> Verdicts:
    xyz = _as_l_residues(model, model.derived_of_layout(_mirrored_residues))
    deviations = kernels.cbeta_deviations(xyz, model.kind, _IDEALS)
    return Verdicts(deviations, deviations >= CBETA_OUTLIER, np.zeros((len(model), 0)))
