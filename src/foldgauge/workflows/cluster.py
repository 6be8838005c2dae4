"""Compare models with each other, and write the output folder of `cluster`."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import InputError
from ..io.outputs import REPORT, OutputFolder
from ..io.provenance import recorded
from ..io.tables import Column, frame, html_frame, readable_frame, write_frame
from ..kernels.types import Float32s2, Ints
from ..measures.catalogue import resolve
from ..measures.dockq import DOCKQ
from ..measures.measure import Measure
from ..options import Options, Pair, Search, Selection
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..ranking.clusters import overview
from ..scoring.agreement import COLUMNS as RESIDUE_COLUMNS
from ..scoring.agreement import agreement_rows
from ..scoring.model_sets import Failure, Member, ModelSet, read_members
from ..scoring.models import Models, as_iterable, source_files, with_frames
from ..scoring.pairs import STACKED, Matrix, score_matrix
from ..stats.clusters import mean_of_others, medoid, neighbour_clusters, symmetric_distances
from ..text import worded

THRESHOLDS = {"rmsd_ca": 2.0, "tm_score": 0.8, "gdt_ts": 75.0, "lddt": 0.75, "lddt_ca": 0.8, "dockq": 0.49}
MAX_BY_RMSD, MAX_MODELS = 20_000, 5_000
COLUMNS = (
    *(Column("model", str), Column("cluster", int), Column("medoid", bool), Column("consensus")),
    *(Column("residues", int), Column("status", str), Column("note", str)),
)
_FILES = ("matrix.tsv", "clusters.tsv", "residues.tsv", REPORT)
_SHORT = 0.8  # of another model's residues
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """Models compared with each other, as `cluster` returns them.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each model, in the order given: its `cluster` (1 is the largest), whether it is that cluster's
        `medoid`, its `consensus` (its mean score against the others), the `residues` that count, `status` and `note`.
    models : list of str
        The names of the matrix's rows and columns. These are the models whose `status` is `ok`.
    matrix : array of shape (models, models)
        The column's score with the row as the target, in single precision, or NaN where there is none.
    residues : polars.DataFrame
        How well the models agree with the consensus model, for each of its residues.
    consensus_model : str
        The model with the best `consensus`. By RMSD, a model that is much shorter than most is passed over.
    threshold : float
        The value from which two models were neighbours.
    """

    table: pl.DataFrame
    models: list[str]
    matrix: Float32s2
    residues: pl.DataFrame
    consensus_model: str
    threshold: float

    def __repr__(self) -> str:
        return readable_frame(self.table)

    def _repr_html_(self) -> str:
        return html_frame(self.table)


@recorded("cluster")
def cluster(
    models: Models,
    output: str | os.PathLike[str] | None = None,
    *,
    measure: str = "rmsd_ca",
    threshold: float | None = None,
    min_plddt: float | None = None,
    chain: str | None = None,
    residues: str | None = None,
    pair: Pair = "auto",
    search: Search = "casp",
    topology: str | None = None,
    stride: int = 1,
    threads: int | None = None,
) -> Clusters:
    """Score models against each other, cluster them, and find the one that agrees best with the others.

    Parameters
    ----------
    models, topology, stride, threads
        As in `score`. The limit is 20,000 models by RMSD, and 5,000 by the other measures.
    output : path, optional
        The folder for `matrix.tsv`, `clusters.tsv`, `residues.tsv` and `report.html`. Without it nothing is written.
    measure : {"rmsd_ca", "tm_score", "gdt_ts", "lddt", "lddt_ca", "dockq"}
    threshold : float, optional
        Two models are neighbours if each scores at least this well against the other. The defaults for the measures
        are 2 Å, 0.8, 75, 0.75, 0.8 and 0.49.
    min_plddt : float, optional
        Leaves out each model's residues with a lower pLDDT, from 0 to 100. A model without pLDDT is then an error.
    chain, residues, pair, search
        As in `score`. Each model is the target in turn.

    Returns
    -------
    Clusters

    Raises
    ------
    InputError
        If an option cannot be used, there are too many models, or no two can be compared.

    Examples
    --------
    >>> import foldgauge
    >>> found = foldgauge.cluster("examples/chemokine_nmr.pdb.gz", residues="11-60")
    >>> found.matrix.shape, found.table["cluster"].max()
    ((12, 12), 1)
    """
    chosen, threshold = _checked(measure, threshold, min_plddt)
    selection, options, threads = Selection(chain, residues), Options(search, pair=pair), thread_count(threads)
    given = as_iterable(models)
    inputs = source_files([*given, topology]) if isinstance(given, list | tuple) else ()
    files = with_frames(given, Options(topology=topology, stride=stride))
    folder = None if output is None else OutputFolder(output, _FILES, inputs)
    limit = MAX_MODELS if chosen.higher_is_better else MAX_BY_RMSD
    read = _named_apart(
        read_members(files, selection, min_plddt, threads, side_chains=chosen not in STACKED, limit=limit)
    )
    everyone = ModelSet([member for member in read if isinstance(member, Member)], selection, options, min_plddt)
    failures = [member for member in read if isinstance(member, Failure)]
    if len(everyone.members) < 2:
        cause = f"; {failures[0].cause}" if failures else ""
        raise InputError(f"clustering needs two or more models, and {len(everyone.members)} can be used{cause}")
    if chosen is DOCKQ and all(len(member.template.chain_names) == 1 for member in everyone.members):
        raise InputError("DockQ compares complexes, and these models have one chain each")
    compared, matrix, strangers = _comparable(everyone, score_matrix(everyone, chosen, threads, np.float32), chosen)
    members = compared.members
    _warn_of_differences(compared, matrix, chosen)
    # A fragment has a low RMSD to everything, so it would win the consensus and join unlike models in one cluster.
    sizes = np.array([member.size for member in members])
    is_short = sizes < (0 if chosen.higher_is_better else _SHORT * np.median(sizes))

    best, worst = (chosen.limits[1], 0.0) if chosen.higher_is_better else (0.0, float(np.nanmax(matrix)))
    consensus = mean_of_others(matrix, worst)
    order = sorted(
        range(len(members)),
        key=lambda at: (is_short[at], round(abs(float(consensus[at]) - best), 9), members[at].digest, members[at].name),
    )
    rank: Ints = np.argsort(order)
    passes = matrix >= np.float32(threshold) if chosen.higher_is_better else matrix <= np.float32(threshold)
    passes &= passes.T
    np.fill_diagonal(passes, True)
    groups = neighbour_clusters(np.ascontiguousarray(passes), rank, is_short)
    distances = symmetric_distances(matrix, best, worst)
    medoids = [medoid(distances, group, rank, is_short) for group in groups]

    rows = {failure.name: {"status": "error", "note": failure.cause} for failure in [*failures, *strangers]}
    placed = {
        members[at].name: {"cluster": number, "medoid": at == centre, "consensus": consensus[at], "status": "ok"}
        | {"residues": int(sizes[at]), "note": _note(matrix, at, chosen, is_short[at])}
        for number, (group, centre) in enumerate(zip(groups, medoids, strict=True), 1)
        for at in group.tolist()
    }
    table = frame(
        COLUMNS, ({"model": member.name, **(placed.get(member.name) or rows[member.name])} for member in read)
    )
    target = Target(members[order[0]].structure(), chain=chain or "all", residues=residues)
    profile = frame(RESIDUE_COLUMNS, agreement_rows(compared, target, order[0], threads))
    names = [member.name for member in members]
    found = Clusters(table, names, np.asarray(matrix, np.float32), profile, names[order[0]], threshold)
    if folder:
        from ..report.clusters import write_clusters

        shown = overview(compared, target, chosen, threshold, matrix, distances, groups, medoids, rank)
        del distances, passes
        with folder.writing() as new:
            _write_matrix(found, new / "matrix.tsv")
            write_frame(table, new / "clusters.tsv")
            write_frame(profile, new / "residues.tsv")
            write_clusters(shown, table, profile, new / REPORT, new / "figures")
    return found


def _checked(name: str, threshold: float | None, min_plddt: float | None) -> tuple[Measure, float]:
    if name not in THRESHOLDS:
        raise InputError(f"models are clustered by one of {', '.join(THRESHOLDS)}, not by {name!r}")
    (measure,) = resolve(name)
    if threshold is not None and not (math.isfinite(threshold) and measure.limits[0] <= threshold <= measure.limits[1]):
        raise InputError(f"the threshold is a value of {name} ({measure.range_text}), not {threshold:g}")
    if min_plddt is not None and not (min_plddt == 0 or 1 < min_plddt <= 100):
        raise InputError(f"the least pLDDT is on the scale from 0 to 100, as in 70, and cannot be {min_plddt:g}")
    return measure, THRESHOLDS[name] if threshold is None else threshold


def _named_apart(read: Iterable[Member | Failure]) -> list[Member | Failure]:
    """The names become the matrix's columns, so one that is taken gets a number, as in `name (2)`."""
    uses, found = Counter(["model"]), []
    for member in read:
        name = member.name
        while uses[name]:
            uses[member.name] += 1
            name = f"{member.name} ({uses[member.name]})"
        uses[name] += 1
        found.append(member if name == member.name else replace(member, name=name))
    return found


def _comparable(models: ModelSet, matrix: Matrix, measure: Measure) -> tuple[ModelSet, Matrix, list[Failure]]:
    """Leave out the models that have no score against any other, nor any other against them."""
    has_value = ~np.isnan(matrix)
    np.fill_diagonal(has_value, False)
    is_kept, strangers = np.asarray(has_value.any(axis=0) | has_value.any(axis=1)), []
    other = min(range(len(matrix)), key=lambda at: (not is_kept[at], models.members[at].digest))
    for at in np.flatnonzero(~is_kept).tolist():
        name, target = models.members[at].name, models.target(other if other != at else at - 1)
        cause = models.score(measure, target, models.members[at].structure())[1].removeprefix(f"{name}: ")
        strangers.append(Failure(name, f"{name}: no {measure.name} with any other model as the target: {cause}"))
    if not is_kept.any():
        raise InputError(f"no two of the models can be compared. {strangers[0].cause}")
    kept = np.flatnonzero(is_kept)
    members = [models.members[at] for at in kept.tolist()]
    return replace(models, members=members), matrix.T[np.ix_(kept, kept)].T if strangers else matrix, strangers


def _warn_of_differences(models: ModelSet, matrix: Matrix, measure: Measure) -> None:
    sizes = [member.size for member in models.members]
    if missing := np.count_nonzero(np.isnan(matrix)) - np.count_nonzero(np.isnan(matrix.diagonal())):
        cause = "other molecules, or a target without an interface" if measure is DOCKQ else "other molecules or parts"
        _log.warning(
            "%d of %d pairs have no %s, as with %s. They count as the worst value in consensus and on the map.",
            *(missing, matrix.size - len(matrix), measure.name, cause),
        )
    if len({len(member.template.chain_names) for member in models.members}) > 1 and models.selection.chain is None:
        _log.warning(
            "The models differ in their chains, and each pair is scored on those that both have. "
            + worded("--chain fixes them.")
        )
    if min(sizes) < _SHORT * max(sizes) and not measure.higher_is_better:
        _log.warning(
            "The models have %d to %d residues that count. RMSD covers only those that a pair shares, which favours "
            "short models; tm_score does not.",
            *(min(sizes), max(sizes)),
        )


def _note(matrix: Matrix, index: int, measure: Measure, is_short: bool) -> str:
    missing = np.count_nonzero(np.isnan(matrix[:, index])) - int(np.isnan(matrix[index, index]))
    notes = [f"no {measure.name} against {missing} of the others, which counts as the worst value"] if missing else []
    if is_short:
        notes.append("it is much shorter than most, which lowers its RMSD, so it stands for no longer model")
    return "; ".join(notes)


def _write_matrix(found: Clusters, path: Path) -> None:
    named = zip(found.models, found.matrix.T, strict=True)
    columns = [pl.Series(name, column, nan_to_null=True) for name, column in named]
    write_frame(pl.DataFrame([pl.Series("model", found.models), *columns]), path)
