"""Where a part of a model lies once another part is fitted, as for a binder on its target."""

import math
from dataclasses import replace

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import InputError, UndefinedError
from ..kernels.types import Mask
from ..pairing.comparison import Comparison, pair
from ..pairing.target import Target
from ..structure.selection import residue_mask
from ..structure.structure import chain_label
from ..structure.superposition import least_squares
from ..text import worded
from .measure import Measure, Score


def frame_of(target: Target, selection: str) -> tuple[Target, Mask]:
    """The scored chains and those of the selection, uncut, and which of their residues are to be fitted."""
    first, with_copies = target.conformers[0], target.selection.assembly is not None
    fitted = first.chain[residue_mask(first, selection, with_copies)]
    chains = np.union1d(fitted, [first.chain_names.index(name) for name in target.unit.chain_names])
    frame = Target(first.take(np.isin(first.chain, chains)), chain="all")
    return frame, residue_mask(frame.unit, selection, with_copies)


def pose_rmsd(comparison: Comparison) -> Score:
    """The RMSD of the scored CA atoms after a least-squares fit of the CA atoms that `superpose_on` selects.

    Those may lie in chains that are not scored. Residues that the model lacks are left out.
    """
    if comparison.options.superpose_on is None:
        raise UndefinedError(worded("it needs --superpose-on"))
    frame, is_fitted = comparison.target.derived(frame_of, comparison.options.superpose_on)
    pairs = [(name, other) for name, other in comparison.chain_mapping().items() if other is not None]
    mapping = comparison.options.chain_pairs | {chain_label(name): chain_label(other) for name, other in pairs}
    fitting = [f"{name}:{mapping[name]}" for name in map(chain_label, frame.unit.chain_names) if name in mapping]
    options = replace(comparison.options, mapping=",".join(fitting))
    try:
        wide = pair(frame, comparison.model, options)
    except InputError as error:
        raise UndefinedError(str(error)) from None
    model, target = (ca[is_fitted[wide.matched]] for ca in wide.ca_pairs())
    if len(model) < 3:
        raise UndefinedError(f"the model has fewer than three of the residues {options.superpose_on}")
    remark = (
        f"pose_rmsd is fitted on {len(model)} of {is_fitted.sum()} residues" if len(model) < is_fitted.sum() else ""
    )
    return Score(math.sqrt(least_squares(model, target).squared_distances(*comparison.ca_pairs()).mean()), None, remark)


POSE_RMSD = Measure(
    name="pose_rmsd",
    label="Pose RMSD (Å)",
    meaning="The root-mean-square distance of the CA atoms after a fit on other, chosen residues.",
    compute=pose_rmsd,
    bounds=(0, None),
    higher_is_better=False,
    decimals=3,
    citation="Bennett et al. 2023",
    types=POLYMERS,
)
