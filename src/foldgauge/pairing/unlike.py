"""Pair two chains whose sequences do not show them to be one molecule: designs, peptides, and the user's choice."""

import re
from dataclasses import replace

import numpy as np

from ..chemistry.components import COMPONENTS, UNKNOWN
from ..kernels.types import Ints, Mask
from ..options import Pair
from ..structure.polymers import Polymers
from .residues import Pairing, are_of_one_type, by_number, counted, pair_residues
from .stretches import is_blank, with_mutations

LONGEST_PEPTIDE = 40  # residues
_LEAST_IN_CUT = 10  # identical residues, if only the scored ones are to show that two chains are one protein
_LEAST_IN_PROTEIN = 5  # identical residues that place a peptide in a long chain
_LEAST_HOMOLOGY, _LEAST_NUCLEIC_HOMOLOGY = 0.25, 0.6  # identity over the shorter chain, for `sequence`


def pair_chains(target: Polymers, model: Polymers, scored: Mask, rule: Pair) -> Pairing | None:
    """Pair two chains by the `pair` option's rule, or return None if they cannot stand for each other.

    `scored` marks the target's residues that are scored.
    """
    if not are_of_one_type(target, model):
        return None
    found = _same_molecule(target, model, scored, by_sequence=rule == "sequence")
    if rule == "number":
        numbered = counted(target, model, by_number(target, model), "number")
        overlaps = 2 * numbered.paired >= min(len(target), len(model))
        return replace(numbered, is_same_molecule=bool(found)) if overlaps or (found and numbered.paired) else None
    if rule == "order" and len(target) == len(model):
        return replace(_by_order(target, model), is_same_molecule=bool(found))
    if found:
        return found
    least = (_LEAST_NUCLEIC_HOMOLOGY if target.has_nucleotides else _LEAST_HOMOLOGY) * min(len(target), len(model))
    if rule == "sequence" and (aligned := _by_homology(target, model)).identical >= least:
        return aligned
    if not (blank := [chain for chain in (target, model) if is_blank(chain)]):
        return None
    if len(target) == len(model):
        found = _by_order(target, model)
    elif (found := counted(target, model, by_number(target, model), "number")).paired not in map(len, blank):
        return None
    # The few residues that a designed backbone has fixed must be the model's too.
    return replace(found, is_same_molecule=False) if found.is_mostly_identical or not found.different else None


def pair_anyhow(target: Polymers, model: Polymers, rule: Pair) -> Pairing:
    """The likeliest pairing of two chains that the user has said belong together."""
    numbered = replace(counted(target, model, by_number(target, model), "number"), is_same_molecule=False)
    if rule == "number":
        return numbered
    if rule == "order" or (rule == "auto" and len(target) == len(model)):
        return _by_order(target, model)
    is_short = min(len(target), len(model)) <= LONGEST_PEPTIDE
    aligned = _by_shift(target, model) if is_short else _by_homology(target, model)
    if rule == "auto" and numbered.paired and numbered.identical >= aligned.identical:
        return numbered
    return aligned if aligned.paired else _by_order(target, model)


def pair_peptide(target: Polymers, model: Polymers) -> Pairing | None:
    """For two leftover chains of a complex, if one is a peptide that the other may stand for."""
    shorter, longer = sorted((len(target), len(model)))
    if shorter > LONGEST_PEPTIDE or target.has_nucleotides or model.has_nucleotides:
        return None
    shifted = _by_shift(target, model)
    if shorter < longer <= LONGEST_PEPTIDE and (is_blank(target) or is_blank(model)) and shifted.paired == shorter:
        return shifted
    if longer > LONGEST_PEPTIDE:
        return shifted if shifted.identical >= max(_LEAST_IN_PROTEIN, 0.6 * shorter) else None
    if shorter == longer and shifted.identical <= max((ordered := _by_order(target, model)).identical, shorter / 2):
        return ordered
    return shifted if 3 * shifted.identical >= shorter else None


def _same_molecule(target: Polymers, model: Polymers, scored: Mask, *, by_sequence: bool) -> Pairing | None:
    """The scored residues alone may show it, as when the two constructs have different fusion partners."""
    whole, count = pair_residues(target, model, by_sequence=by_sequence), np.count_nonzero(scored)
    if count == len(target):
        return whole
    matches = (
        0
        if whole is None
        else ((whole.residue_map >= 0) & (model.symbols[whole.residue_map] == target.symbols))[scored].sum()
    )
    cut = pair_residues(target.take(scored), model, by_sequence=by_sequence) if 2 * matches < count else None
    if cut is None or cut.identical < max(_LEAST_IN_CUT, 2 * matches):
        return whole
    residue_map = np.full(len(target), -1)
    residue_map[scored] = cut.residue_map
    return replace(cut, residue_map=residue_map)


def _by_order(target: Polymers, model: Polymers) -> Pairing:
    places = np.arange(len(target))
    return replace(counted(target, model, np.where(places < len(model), places, -1), "order"), is_same_molecule=False)


def _by_shift(target: Polymers, model: Polymers) -> Pairing:
    """Add to the target's numbers whatever pairs most identical residues; of several such shifts, the smallest."""
    rows, columns = np.nonzero((target.symbols[:, None] == model.symbols) & (model.symbols != UNKNOWN))
    shifts, counts = np.unique(np.append(model.number[columns] - target.number[rows], 0), return_counts=True)
    best = shifts[np.lexsort((np.abs(shifts), (shifts == 0) - counts))[0]]
    found = counted(target, model, by_number(target, model, int(best)), "sequence" if best else "number")
    return replace(found, is_same_molecule=False)


def _by_homology(target: Polymers, model: Polymers) -> Pairing:
    """A global alignment, for proteins by BLOSUM62."""
    import gemmi

    names, model_names = ([COMPONENTS[kind].name for kind in chain.symbols] for chain in (target, model))
    scoring = gemmi.AlignmentScoring("s" if target.has_nucleotides else "b")
    cigar = gemmi.align_string_sequences(names, model_names, [], scoring).cigar_str()
    steps = np.array([step for count, step in re.findall("([0-9]+)([MID])", cigar) for _ in range(int(count))])
    residue_map: Ints = np.where(steps == "M", np.cumsum(steps != "I") - 1, -1)[steps != "D"]
    return replace(
        counted(target, model, with_mutations(target, model, residue_map), "sequence"), is_same_molecule=False
    )
