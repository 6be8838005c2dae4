"""Pair a model with a target that comes from the same rows of a padded batch."""

import contextlib

import numpy as np

from ..errors import InputError
from ..kernels.types import Ints
from ..options import Options
from ..pairing.comparison import Comparison, pair
from ..pairing.target import Target
from ..structure.padded import rows_of
from ..structure.polymers import Polymers


def pair_rows(target: Target, model: Polymers, options: Options) -> Comparison:
    """As `pair`, but unless the options say how to pair, only whole copies of a chain may leave their rows.

    Sequences alone can misplace the residues of a repeat, or of a backbone that is all glycine or UNK.
    """
    if options.pair != "auto" or options.mapping:
        return pair(target, model, options)
    by_row = _residues_at(model, rows_of(target.unit))
    with contextlib.suppress(InputError):
        found = pair(target, model, options)
        if found.model is model and np.array_equal(found.residue_map, by_row):
            return found
        rows = np.append(rows_of(found.model), -1)[found.residue_map]
        if _exchanges_whole_chains(target.unit, model, _residues_at(model, rows), by_row):
            return found
    if by_row.max() < 0:
        raise InputError("the model has none of the target's residues")
    return Comparison(target, model, by_row, options, ["paired by position"])


def _residues_at(model: Polymers, rows: Ints) -> Ints:
    """The model's residue in each of these rows, or -1, which is also what the row -1 gives."""
    model_rows = rows_of(model)
    residues = np.full(max(model_rows.max(), rows.max()) + 2, -1)
    residues[model_rows] = np.arange(len(model))
    return residues[rows]


def _exchanges_whole_chains(unit: Polymers, model: Polymers, residue_map: Ints, by_row: Ints) -> bool:
    """Whether each chain is paired by row, or with a copy, by number or from the start of both."""
    if np.array_equal(residue_map, by_row):
        return True
    firsts = {name: model.number[model.chain_residues[at][0]] for at, name in enumerate(model.chain_names)}
    used = set[int]()
    for name, residues in zip(unit.chain_names, unit.chain_residues, strict=True):
        paired = residues[residue_map[residues] >= 0]
        if not len(partners := residue_map[paired]):
            continue
        chain = int(model.chain[partners[0]])
        other, shifts = model.chain_names[chain], model.number[partners] - unit.number[paired]
        if other == name:
            fits = np.array_equal(residue_map[residues], by_row[residues])
        else:
            is_in_register = not np.ptp(shifts) and shifts[0] in (0, firsts[other] - firsts.get(name, firsts[other]))
            fits = is_in_register and np.array_equal(model.kind[partners], unit.kind[paired])
        if not fits or chain in used or np.ptp(model.chain[partners]):
            return False
        used.add(chain)
    return len(used) >= len(np.unique(unit.chain[by_row >= 0]))
