"""What a report shows of clustered models: a sample of the matrix, its map, and the superposed medoids."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, UndefinedError
from ..io.cartoons import cartoon, cartoon_text
from ..kernels.types import Floats, Floats2, Ints
from ..measures.gdt import final_superposition
from ..measures.measure import Measure
from ..pairing.target import Target
from ..scoring.model_sets import ModelSet
from ..scoring.pairs import Matrix
from ..stats.mds import classical_mds
from ..structure.polymers import Polymers

MAX_DRAWN, MAX_MEDOIDS = 1000, 6


@dataclass(frozen=True)
class Overview:
    """The drawn models are in the order of their clusters, and in each from the medoid outwards."""

    measure: Measure
    threshold: float
    min_plddt: float | None
    reference: Polymers
    """The consensus model."""
    names: list[str]
    clusters: Ints
    """Each drawn model's cluster, counted from 0."""
    matrix: Matrix
    points: Floats2
    variance_shares: Floats
    backbones: dict[int, str]
    """By cluster, the PDB text of its medoid in the consensus model's frame."""


def overview(
    models: ModelSet,
    target: Target,
    measure: Measure,
    threshold: float,
    matrix: Matrix,
    distances: Matrix,
    groups: Sequence[Ints],
    medoids: Sequence[int],
    rank: Ints,
) -> Overview:
    """Of very many models an even sample is drawn, with the leading medoids. `target` is the consensus model."""
    ordered = [
        group[np.lexsort((rank[group], distances[centre, group], group != centre))]
        for group, centre in zip(groups, medoids, strict=True)
    ]
    sizes = [len(group) for group in groups]
    places = np.union1d(np.linspace(0, len(rank) - 1, MAX_DRAWN).astype(int), np.cumsum([0, *sizes[:-1]])[:MAX_MEDOIDS])
    drawn, clusters = np.concatenate(ordered)[places], np.repeat(np.arange(len(groups)), sizes)[places]
    points, shares = classical_mds(distances[np.ix_(drawn, drawn)].astype(np.float64))
    backbones, centre = {}, target.unit.ca.mean(axis=0)
    for number, index in enumerate(medoids[:MAX_MEDOIDS]):
        with contextlib.suppress(InputError, UndefinedError):  # It may be another molecule than the consensus model.
            member = models.members[index]
            model = member.structure()
            moved = models.compare(target, model).derived(final_superposition).apply(model.coordinates)
            # The text is centred on the structure that it is given, which has to be the same place for all.
            atoms = cartoon(model, moved - centre + model.ca.mean(axis=0))
            atoms[np.isnan(member.ca[:, 0])] = np.nan
            backbones[number] = cartoon_text(model, atoms)
    names, values = [models.members[at].name for at in drawn], matrix[np.ix_(drawn, drawn)]
    return Overview(
        measure, threshold, models.min_plddt, target.unit, names, clusters, values, points[:, :2], shares, backbones
    )
