"""The MolProbity score and its parts, as measures. They need no target."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ...chemistry.components import ATOM_NAMES, CB, POLYMERS, PROTEINS, UNKNOWN, O
from ...errors import UndefinedError
from ...kernels.types import Mask
from ...pairing.comparison import NO_PROTEIN, Comparison
from ...pairing.memo import Memo
from ...structure.polymers import Polymers
from ...structure.structure import Structure
from ..measure import Measure, Score
from .atom_types import ClashProtocol
from .clashes import Clashes, find_clashes
from .torsions import FAVORED, Verdicts, cbeta_deviations, ramachandran, rotamers


class Validation(Memo):
    """The analysis of one structure. Each part is computed when it is first asked for."""

    model: Polymers
    protocol: ClashProtocol
    with_others: bool

    def __init__(self, model: Polymers, protocol: ClashProtocol, *, with_others: bool) -> None:
        super().__init__(model=model, protocol=protocol, with_others=with_others)

    def verdicts(self, judge: Callable[[Structure], Verdicts]) -> Verdicts:
        return self.derived(_judged, judge)

    def clashes(self) -> Clashes:
        return self.derived(_clashes)


def _judged(validation: Validation, judge: Callable[[Structure], Verdicts]) -> Verdicts:
    model = validation.model
    if not len(model.slots):
        raise UndefinedError(NO_PROTEIN)
    return judge(model.take(np.arange(len(model.slots))) if model.has_nucleotides else model)


def _clashes(validation: Validation) -> Clashes:
    model = validation.model
    if len(model.slots) and not validation.verdicts(rotamers).judged and not _needs_no_rotamers(model):
        raise UndefinedError(_NO_SIDE_CHAINS)
    if model.has_nucleotides and not _has_whole_nucleotide(model):
        raise UndefinedError("the model has no whole nucleotide")
    return find_clashes(model, validation.protocol, with_others=validation.with_others)


def _needs_no_rotamers(model: Polymers) -> bool:
    """Whether the protein is a whole backbone of residues that end at CB or before."""
    return bool(
        (ATOM_NAMES[model.kind[: len(model.slots)], CB + 1] == "").all() and not np.isnan(model.xyz[:, O]).all()
    )


def _has_whole_nucleotide(model: Polymers) -> bool:
    lacking = np.bincount(model.atom_residues, np.isnan(model.coordinates[:, 0]))[: len(model)]
    return bool((lacking[model.kind > UNKNOWN] <= _MOST_LACKING).any())


_MOST_LACKING = 4  # atoms of a whole nucleotide, since a 5' end may be without its phosphate and O5'
_NO_SIDE_CHAINS = "the model has no whole side chain"
_NO_BACKBONE = "no residue has a whole backbone joined to both neighbours"


def _percent(verdicts: Verdicts, flagged: Mask, reason: str) -> Score:
    if not (judged := verdicts.judged):
        raise UndefinedError(reason)
    return Score(100 * int(np.count_nonzero(flagged)) / judged)


def clashscore(validation: Validation) -> Score:
    """Pairs that overlap by 0.4 Å or more, per 1,000 atoms with hydrogens added. It depends slightly on orientation."""
    clashes = validation.clashes()
    if not clashes.atoms:
        raise UndefinedError("no atom is occupied")
    return Score(1000 * len(clashes.pairs) / clashes.atoms)


def rama_favored(validation: Validation) -> Score:
    """The percentage of residues in the regions that hold 98% of the reference residues."""
    verdicts = validation.verdicts(ramachandran)
    return _percent(verdicts, verdicts.values >= FAVORED, _NO_BACKBONE)


def rama_outliers(validation: Validation) -> Score:
    verdicts = validation.verdicts(ramachandran)
    return _percent(verdicts, verdicts.outlier, _NO_BACKBONE)


def rotamer_outliers(validation: Validation) -> Score:
    """Of the side chains that have all their chi atoms, the percentage rarer than 0.3% of the reference."""
    verdicts = validation.verdicts(rotamers)
    return _percent(verdicts, verdicts.outlier, _NO_SIDE_CHAINS)


def cbeta_outliers(validation: Validation) -> Score:
    """The percentage of CB atoms 0.25 Å or more from where the backbone puts them. No part of the score."""
    verdicts = validation.verdicts(cbeta_deviations)
    return _percent(verdicts, verdicts.outlier, "no residue has N, CA, C and CB")


def molprobity(validation: Validation) -> Score:
    """The resolution in Å at which such clashes, rotamers and backbone angles would be typical; 0.5 is the best."""
    rotamer_term = 0.33 * math.log1p(max(0, rotamer_outliers(validation).value - 1))
    rama_term = 0.25 * math.log1p(max(0, 98 - rama_favored(validation).value))
    return Score(0.426 * math.log1p(clashscore(validation).value) + rotamer_term + rama_term + 0.5)


def clash_protocol(comparison: Comparison) -> ClashProtocol:
    protocol = comparison.options.protocol
    return "nuclear" if protocol == "casp" and comparison.target.unit.has_nucleotides else protocol


def _cut_model(comparison: Comparison) -> Validation:
    residues = np.sort(comparison.residue_map[comparison.matched])
    model = comparison.model if len(residues) == len(comparison.model) else comparison.model.take(residues)
    return Validation(model, clash_protocol(comparison), with_others=False)


def _on_cut_model(comparison: Comparison, part: Callable[[Validation], Score]) -> Score:
    return part(comparison.derived(_cut_model))


def _declare(
    part: Callable[[Validation], Score], label: str, meaning: str, bounds: tuple[float, float | None]
) -> Measure:
    return Measure(
        name=part.__name__,
        label=label,
        meaning=meaning,
        compute=functools.partial(_on_cut_model, part=part),
        bounds=bounds,
        higher_is_better=part is rama_favored,
        needs_target=False,
        types=POLYMERS if part is clashscore else PROTEINS,
        citation="Williams et al. 2018",
    )


PARTS = {
    _declare(part, label, meaning, bounds): part
    for part, label, meaning, bounds in [
        (
            molprobity,
            "MolProbity score",
            "The model's clashes and unusual torsions in one number, on the scale of a crystal's resolution.",
            (0.5, None),
        ),
        (
            clashscore,
            "Clashscore",
            "The number of pairs of atoms that overlap by 0.4 Å or more, per 1,000 atoms.",
            (0, None),
        ),
        (
            rama_favored,
            "Ramachandran favoured (%)",
            "The percentage of residues whose backbone angles are common.",
            (0, 100),
        ),
        (
            rama_outliers,
            "Ramachandran outliers (%)",
            "The percentage of residues whose backbone angles are very rare.",
            (0, 100),
        ),
        (
            rotamer_outliers,
            "Rotamer outliers (%)",
            "The percentage of side chains whose angles are very rare.",
            (0, 100),
        ),
        (
            cbeta_outliers,
            "C-beta outliers (%)",
            "The percentage of CB atoms that are 0.25 Å or more from their ideal place.",
            (0, 100),
        ),
    ]
}
MOLPROBITY = tuple(PARTS)
