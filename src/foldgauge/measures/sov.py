"""The overlap of the segments of secondary structure (Zemla et al. 1999)."""

import numpy as np

from ..chemistry.components import CA, CB, NAMES, C, N
from ..errors import UndefinedError
from ..kernels.alignment import COIL
from ..kernels.atoms import gather
from ..kernels.contacts import gather_rows
from ..kernels.dssp import BOND_REACH, assign_states, hydrogen_bonds
from ..kernels.types import Ints, Mask
from ..pairing.comparison import Comparison
from ..pairing.contacts import contacts
from ..pairing.target import Target
from ..structure.polymers import Polymers
from .measure import Measure, Score
from .torsions import are_bonded

UNASSIGNED = -1
_PROLINE = NAMES.index("PRO")


def dssp_states(structure: Polymers, residues: Ints) -> Ints:
    """Each residue's class among these amino acids. It is `UNASSIGNED` for others, and without N, CA, C or O."""
    atoms = structure.starts[residues, None] + np.arange(CB)
    is_whole = ~np.isnan(structure.coordinates[:, 0][atoms].sum(axis=1))
    states, residues, atoms = np.full(len(structure), UNASSIGNED), residues[is_whole], atoms[is_whole]
    if len(residues):
        xyz, chain, firsts = structure.coordinates, structure.chain[residues], structure.starts[residues]
        follows = np.concatenate([[False], chain[1:] == chain[:-1]])
        is_linked = follows & np.concatenate([[False], are_bonded(xyz, firsts[:-1] + C, firsts[1:] + N)])
        close = contacts(gather_rows(xyz, firsts + CA), BOND_REACH)
        acceptors = hydrogen_bonds(gather(xyz, atoms.ravel()), follows & (structure.kind[residues] != _PROLINE), *close)
        states[residues] = assign_states(acceptors, (~is_linked).cumsum())
    return states


def _target_states(target: Target) -> Ints:
    return dssp_states(target.unit, np.arange(len(target)))


def _model_states(comparison: Comparison) -> Ints:
    """The class of each residue of the unit in the model, whose paired chains are taken uncut."""
    model, residue_map = comparison.model, comparison.residue_map
    is_paired = np.bincount(model.chain[residue_map[comparison.matched]], minlength=len(model.chain_names)) > 0
    return np.where(residue_map >= 0, dssp_states(model, np.flatnonzero(is_paired[model.chain]))[residue_map], COIL)


def _runs(begins: Mask) -> tuple[Ints, Ints]:
    """Each residue's run, and each run's length."""
    runs = begins.cumsum() - 1
    return runs, np.bincount(runs)


def segment_overlap(target: Ints, model: Ints, chain: Ints) -> float:
    """SOV of two strings of states, whose segments end with their chain."""
    strings = np.stack([target, model])
    begins = np.ones(strings.shape, bool)
    begins[:, 1:] = (strings[:, 1:] != strings[:, :-1]) | (chain[1:] != chain[:-1])
    (target_runs, target_lengths), (model_runs, model_lengths) = map(_runs, begins)
    # Two segments overlap in a run that neither string interrupts.
    either = begins[0] | begins[1]
    firsts = np.flatnonzero(either & (target == model))
    shared_runs, shared_lengths = _runs(either)
    a, b = target_lengths[target_runs[firsts]], model_lengths[model_runs[firsts]]
    overlap = shared_lengths[shared_runs[firsts]]
    span = a + b - overlap
    allowance = np.minimum(np.minimum(span - overlap, overlap), np.minimum(a, b) // 2)
    partners = np.bincount(target_runs[firsts], minlength=len(target_lengths))
    return float(100 * (a * (overlap + allowance) / span).sum() / (target_lengths @ np.maximum(partners, 1)))


def sov(comparison: Comparison) -> Score:
    """SOV is the overlap, from 0 to 100, of the target's segments of helix, strand and coil with the model's.

    The states are DSSP's, for the target's unit and for the model's chains before they are cut. A residue that the
    model lacks is coil, and so is one without N, C or O.
    """
    target, model = comparison.target.derived(_target_states), comparison.derived_of_model(_model_states)
    for name, states in (("target", target), ("model", model[comparison.matched])):
        if 2 * np.count_nonzero(states == UNASSIGNED) > len(states):
            raise UndefinedError(f"most residues of the {name} lack N, C or O")
    return Score(segment_overlap(np.maximum(target, COIL), np.maximum(model, COIL), comparison.target.unit.chain))


SOV = Measure(
    name="sov",
    label="SOV",
    meaning="How well the model's helices, strands and coils overlap the target's.",
    compute=sov,
    bounds=(0, 100),
    citation="Zemla et al. 1999",
)
