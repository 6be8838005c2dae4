"""Interaction network fidelity (INF): how well a model has the target's base pairs and stacks."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..chemistry.components import NUCLEIC_ACIDS, UNKNOWN
from ..errors import UndefinedError
from ..kernels import bases as kernels
from ..kernels.atoms import gather
from ..kernels.bases import ACCEPTOR, CARBON, CENTROID, CIS_WATSON_CRICK, CLASSES, DONOR, NONE, STACK, SUGAR
from ..kernels.types import Ints, Mask
from ..pairing.comparison import Comparison
from ..pairing.contacts import close_residues
from ..pairing.target import Target
from ..structure.bases import BASES, atom_slots, base_kinds, named_atoms
from ..structure.polymers import Polymers
from .measure import Measure, Score

_PURINE, _PYRIMIDINE = "N1 C6 C5 C4 N3 C2 N7 C8 N9", "N3 C4 C5 C6 N1 C2"
# Each base's rings in the order that the kernels ask for, its other polar atoms, its donors and its acceptors.
_CHEMISTRY = {
    "A": (_PURINE, "N6", "N6 C2 C8", "N1 N3 N7"),
    "C": (_PYRIMIDINE, "O2 N4", "N4 C5 C6", "O2 N3"),
    "G": (_PURINE, "O6 N2", "N1 N2 C8", "O6 N3 N7"),
    "U": (_PYRIMIDINE, "O2 O4", "N3 C5 C6", "O2 O4"),
    "T": (_PYRIMIDINE, "O2 O4", "N3 C6", "O2 O4"),
    "N": (_PYRIMIDINE, "", "", ""),
    "PSU": ("N3 C2 N1 C6 C5 C4", "O2 O4", "N3 N1 C6", "O2 O4"),
}
_ATOMS = [(*_CHEMISTRY[base][0].split(), *_CHEMISTRY[base][1].split(), "O2'") for base in BASES]
_SLOTS, _RING_SIZES = atom_slots(_ATOMS), np.array([len(_CHEMISTRY[base][0].split()) for base in BASES])


def _role(base: str, atom: str) -> int:
    donors, acceptors = (atoms.split() for atoms in _CHEMISTRY[base][2:])
    if atom in donors:
        return DONOR | CARBON if atom[0] == "C" else DONOR
    return ACCEPTOR if atom in acceptors else DONOR | ACCEPTOR | SUGAR if atom == "O2'" else 0


_ROLES = np.array(
    [
        [_role(base, atom) for atom in atoms] + [0] * (_SLOTS.shape[2] - len(atoms))
        for base, atoms in zip(BASES, _ATOMS, strict=True)
    ]
)


class Annotation(NamedTuple):
    interactions: Ints
    """Each is `(first * residues + second) * CLASSES + class`, where `first < second` are places among the residues."""
    has_base: Mask
    """For each residue, whether it has all the ring atoms of a base."""


def annotate(structure: Polymers, residues: Ints) -> Annotation:
    """Find the base pairs and stacks among these residues. An amino acid, or the index -1, takes part in none."""
    places = np.flatnonzero((residues >= 0) & (structure.kind[residues] > UNKNOWN))
    kinds, has_base = base_kinds(structure, residues[places]), np.zeros(len(residues), bool)
    atoms = named_atoms(structure, residues[places], _SLOTS, kinds)
    xyz = gather(structure.coordinates, atoms.ravel()).reshape(*atoms.shape, 3)
    frames = kernels.base_frames(xyz, _RING_SIZES[kinds])
    has_base[places] = ~np.isnan(frames[:, CENTROID, 0])
    pairs = close_residues(frames[:, CENTROID], np.arange(len(places)), kernels.REACH)
    classes = kernels.classify(xyz, _ROLES[kinds], frames, pairs)
    first, second = np.divmod(pairs[classes != NONE], len(places))
    return Annotation((places[first] * len(residues) + places[second]) * CLASSES + classes[classes != NONE], has_base)


def _of_target(target: Target) -> Annotation:
    return annotate(target.unit, np.arange(len(target)))


def _counts(comparison: Comparison) -> list[list[int]]:
    """For each class, the number of interactions in the target, in the model and in both."""
    if not comparison.target.unit.has_nucleotides:
        raise UndefinedError("only nucleic acids have this measure")
    expected, has_base = comparison.target.derived(_of_target)
    found = annotate(comparison.model, np.where(has_base, comparison.residue_map, -1)).interactions
    shared = np.intersect1d(expected, found, assume_unique=True)
    return [np.bincount(keys % CLASSES, minlength=CLASSES).tolist() for keys in (expected, found, shared)]


def inf(comparison: Comparison, classes: slice, what: str) -> Score:
    """An approximation of INF, the geometric mean of the precision and the recall of base interactions, from 0 to 1.

    A hit has the same two residues and the same class: the edges and cis or trans, or the faces that stack. Every cis
    pair of two Watson-Crick edges counts as Watson-Crick. The interactions of a base that the model lacks are missed,
    and those of a base that the target lacks are ignored (Parisien et al. 2009).

    Published values rest on the annotations of ClaRNA or MC-Annotate, which differ from these and from each other.
    The mean absolute difference from them is 0.02 for all interactions, 0.05 for Watson-Crick pairs, 0.04 for stacks
    and 0.18 for other pairs.
    """
    in_target, in_model, in_both = (sum(counts[classes]) for counts in comparison.derived(_counts))
    if not in_target or not in_model:
        raise UndefinedError(f"the {'model' if in_target else 'target'} has no {what}")
    return Score(in_both / math.sqrt(in_target * in_model))


INF = tuple(
    Measure(
        name=name,
        label=f"INF {label} (approx.)",
        meaning=f"How well the model's {what} match the target's, counting both lost and false ones.",
        compute=functools.partial(inf, classes=classes, what=what),
        bounds=(0, 1),
        decimals=3,
        citation="Parisien et al. 2009",
        types=NUCLEIC_ACIDS,
    )
    for name, label, classes, what in [
        ("inf_all", "all", slice(CLASSES), "paired or stacked bases"),
        ("inf_wc", "Watson-Crick", slice(CIS_WATSON_CRICK + 1), "Watson-Crick pairs"),
        ("inf_nwc", "non-Watson-Crick", slice(CIS_WATSON_CRICK + 1, STACK), "non-Watson-Crick pairs"),
        ("inf_stack", "stacking", slice(STACK, CLASSES), "stacked bases"),
    ]
)
