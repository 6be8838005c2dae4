"""How far an ensemble's members are from each other: the central member, selfGDT and minGDT."""

import itertools
import math
import os
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import polars as pl

from ..errors import InputError
from ..io.tables import Column, frame
from ..kernels.types import Floats2, Floats3, Ints
from ..options import Options, Selection, SelectionKeywords
from ..pairing.members import check_members, ensemble_of, fullest_member
from ..pairing.target import Target
from ..scoring.models import as_text
from ..scoring.pairs import gdt_scores
from ..structure.ensemble import Ensemble
from ..structure.structure import Structure
from .ensemble import as_ensemble, ensemble_members

TRIPLES = 1000
ALL_PAIRS = 250  # members, up to which every pair is searched
FIRST_ROUND, CLEAR_LEAD = 24, 4.0  # members that every member meets; standard errors
OUTLIER_SDS = 3
COLUMNS = (
    Column("ensemble", str),
    *(Column(name, int) for name in ("members", "residues", "central")),
    *(Column(name) for name in ("self_gdt_mean", "self_gdt_sd", "min_gdt")),
)


class _PairScores:
    """GDT_TS of members (rows) against members as the target (columns). A pair is searched when it is first needed."""

    def __init__(self, ca: Floats3, threads: int | None) -> None:
        self._ca, self._threads = ca, threads
        self._matrix, self._is_known = 100 * np.eye(len(ca)), np.eye(len(ca), dtype=bool)

    def __len__(self) -> int:
        return len(self._ca)

    def __call__(self, rows: Ints, columns: Ints) -> Floats2:
        """The indices broadcast."""
        before = self._is_known.copy()
        self._is_known[rows, columns] = self._is_known[columns, rows] = True
        gdt_scores(self._ca, "casp", self._matrix, self._threads, np.argwhere(np.triu(self._is_known & ~before)))
        return np.nan_to_num(self._matrix[columns, rows])


def _central(scores: _PairScores) -> int:
    """The member with the highest sum of scores.

    In a large ensemble, candidates meet twice as many random members in each round. One drops out when another has
    clearly done better against the same members, or when it is not among the best that the next round has room for.
    """
    size = len(scores)
    candidates, opponents = np.arange(size), np.random.default_rng(0).permutation(size)
    met = size if size <= ALL_PAIRS else FIRST_ROUND
    while met < size:
        is_self = candidates[:, None] == opponents[:met]
        values = np.where(is_self, np.nan, scores(candidates[:, None], opponents[:met]))
        means = np.nanmean(values, axis=1)
        deviations = np.nan_to_num(values - means[:, None])
        covariances = deviations @ deviations.T / (met - 1)
        variances = (covariances.diagonal() + covariances.diagonal()[:, None] - 2 * covariances).clip(0)
        errors = np.sqrt(variances * (1 / met - 1 / size))
        remaining = np.flatnonzero(~(means - means[:, None] > CLEAR_LEAD * errors + 1e-9).any(axis=1))
        best = remaining[np.argsort(-means[remaining], kind="stable")][: FIRST_ROUND * size // met]
        candidates, met = candidates[np.sort(best)], 2 * met
    return int(candidates[scores(candidates[:, None], np.arange(size)).sum(axis=1).round(9).argmax()])


def _min_gdt(scores: _PairScores, seed: int) -> float | None:
    """Average the lowest of the three scores in a triple of members, over all triples or 1,000 random ones."""
    if len(scores) < 3:
        return None
    rng = np.random.default_rng(seed)
    few = math.comb(len(scores), 3) <= TRIPLES
    drawn = (
        itertools.combinations(range(len(scores)), 3)
        if few
        else (rng.choice(len(scores), 3, replace=False) for _ in range(TRIPLES))
    )
    triples = np.array(list(drawn))
    return float(scores(triples[:, [0, 0, 1, 1, 2, 2]], triples[:, [1, 2, 0, 2, 0, 1]]).min(axis=1).mean())


def by_radius(xyz: Floats3) -> Ints:
    """The members in the order of their radius of gyration, in which a draw or a tie does not depend on the input's."""
    return np.argsort(np.nanvar(xyz, axis=1).sum(axis=1), kind="stable")


def spread(ensemble: Ensemble, seed: int = 0, threads: int | None = None) -> dict[str, Any]:
    """Return the ensemble's value for each of `COLUMNS` but the first."""
    if seed < 0:
        raise InputError("the seed must not be negative")
    ca = ensemble.ca
    order = by_radius(ca)
    scores = _PairScores(ca[order], threads)
    central = _central(scores)
    self_gdt = scores(np.array(central), np.delete(np.arange(len(ca)), central))
    sizes = {"members": len(ca), "residues": len(ensemble.structure), "central": int(order[central]) + 1}
    mean, deviation = float(self_gdt.mean()), float(self_gdt.std(ddof=1)) if len(self_gdt) > 1 else None
    return sizes | {"self_gdt_mean": mean, "self_gdt_sd": deviation, "min_gdt": _min_gdt(scores, seed)}


def _row(members: list[Structure], selection: Selection, seed: int, threads: int | None) -> dict[str, Any]:
    """The fullest member, and not the first, decides the chains and residues."""
    numbers = list(range(1, len(members) + 1))
    numbers.insert(0, numbers.pop(fullest_member(members)))
    target = as_ensemble(Target([members[number - 1] for number in numbers], **vars(selection)))
    note, row = check_members(target, numbers=numbers), spread(ensemble_of(target), seed, threads)
    central = numbers[row["central"] - 1]
    return row | {
        "central": central,
        "status": "ok",
        "note": as_text(note),
        "central_file": as_text(members[central - 1].name),
    }


def beyond(column: str, sds: float) -> pl.Expr:
    """Test whether a value is more than `sds` sample SDs from its column's mean."""
    return ((pl.col(column) - pl.mean(column)).abs() > sds * pl.std(column) + 1e-12).fill_null(False)


def is_outlier(sds: float = OUTLIER_SDS) -> pl.Expr:
    return beyond("self_gdt_mean", sds) | beyond("self_gdt_sd", sds)


def ensemble_stats(
    ensembles: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    topology: str | None = None,
    stride: int = 1,
    seed: int = 0,
    threads: int | None = None,
    **selection: Unpack[SelectionKeywords],
) -> pl.DataFrame:
    """Measure how far the members of each ensemble are from each other, by GDT_TS.

    Parameters
    ----------
    ensembles : path, or an iterable of paths
        Each is a file with several models, a trajectory, a folder of files, or the output folder of an ensemble.
    seed : int
        For the triples of members behind `min_gdt`, which are drawn if there are over 1,000.
    topology, stride, threads, **selection
        As in `score`. The selection is `chain`, `residues` and `assembly`.

    Returns
    -------
    polars.DataFrame
        A row for each ensemble, with its `central` member counted from 1, `self_gdt_mean`, `self_gdt_sd` and
        `min_gdt`. `outlier` marks a selfGDT mean or SD that is three SDs from the average of all.
        `central_file` names the central member, as `score` would. No value depends on the order of the members.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.ensemble_stats("examples/chemokine_nmr.pdb.gz", residues="11-60")["members", "residues"].rows()
    [(12, 50)]
    """
    rows, options = [], Options(topology=topology, stride=stride)
    for path in [ensembles] if isinstance(ensembles, str | os.PathLike) else ensembles:
        try:
            row = _row(ensemble_members(path, options), Selection(**selection), seed, threads)
        except InputError as error:
            row = {"status": "error", "note": as_text(str(error))}
        rows.append(row | {"ensemble": as_text(os.fspath(path))})
    if not any(row["status"] == "ok" for row in rows):
        raise InputError(rows[0]["note"] if rows else "give one or more ensembles")
    table = frame([*COLUMNS, *(Column(name, str) for name in ("status", "note", "central_file"))], rows)
    return table.insert_column(len(COLUMNS), pl.when(status="ok").then(is_outlier()).alias("outlier"))
