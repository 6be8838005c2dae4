"""How well a set of models agrees with one of them, residue by residue."""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from ..errors import InputError, UndefinedError
from ..io.tables import Column, Row
from ..kernels.types import Floats2
from ..measures.lddt import lddt_ca
from ..measures.likelihood import fit_likelihood
from ..pairing.comparison import pair
from ..pairing.target import Target
from ..parallel.workers import ordered_map
from .model_sets import ModelSet, is_confident

COLUMNS = (
    *(Column("chain", str), Column("number", int), Column("insertion", str), Column("residue", str)),
    *(Column("models", int), Column("lddt_ca"), Column("ca_distance"), Column("plddt", float, 2)),
    Column("confident", int),
)


def _profiles(models: ModelSet, target: Target, index: int) -> Floats2:
    """For each of the target's residues, the model's lDDT, distance, pLDDT and 1 if it is confident, or else NaN."""
    found = np.full((4, len(target)), np.nan)
    with contextlib.suppress(InputError, UndefinedError):
        comparison = pair(target, models.members[index].structure(), models.options)
        model, matched = comparison.model, comparison.matched
        partners, (model_ca, target_ca) = comparison.residue_map[matched], comparison.ca_pairs()
        found[2:, matched] = model.atoms["b_factor"][model.ca_atoms[partners]], is_confident(model)[partners]
        found[0, matched] = np.asarray(lddt_ca(comparison).per_residue)[matched]
        first, second = fit_likelihood(np.stack([model_ca, target_ca])).superpositions
        found[1, matched] = np.linalg.norm(first.apply(model_ca) - second.apply(target_ca), axis=1)
    return found


def agreement_rows(models: ModelSet, target: Target, reference: int, threads: int | None) -> Iterator[Row]:
    """A row for each residue of `target`, which is the model `reference` with fixed chains, in the unit's order.

    lDDT and distance are means over the other models that have the residue. The other columns count all models.
    """
    order = sorted(range(len(models.members)), key=lambda index: models.members[index].digest)
    sums, counts = np.zeros((4, len(target))), np.zeros((4, len(target)), np.int64)
    profiles = ordered_map(functools.partial(_profiles, models, target), order, threads, portable=True)
    for index, values in zip(order, profiles, strict=True):
        if index == reference:
            values[:2] = np.nan
        sums, counts = sums + np.nan_to_num(values), counts + ~np.isnan(values)
    means = np.where(counts > 0, sums / counts.clip(1), np.array(None))
    for at in range(len(target)):
        chain, number, insertion, name = target.unit.identify(at)
        confident = None if models.min_plddt is None else int(sums[3, at])
        cells = chain, number, insertion, name, counts[3, at], *means[:3, at], confident
        yield {column.name: cell for column, cell in zip(COLUMNS, cells, strict=True)}
