"""The uncertainty paper's analysis, for a round whose targets are ensembles."""

import logging
import os
from dataclasses import fields
from pathlib import Path
from typing import Unpack

from ...ensembles.ensemble import checked_ensemble
from ...ensembles.spread import COLUMNS, spread
from ...ensembles.study import Study, analyse
from ...errors import InputError
from ...io.folder_record import SCORE_STORE
from ...io.outputs import REPORT, OutputFolder, holds
from ...io.provenance import recorded
from ...io.sheets import SheetSource
from ...io.tables import Column, frame, write_frame
from ...measures.catalogue import resolve
from ...options import ScoringKeywords, split_keywords
from ...parallel.store import Store
from ...parallel.workers import workers
from ...ranking.pool import listing
from ...report.study import write_study_report
from ...scoring.models import as_text
from ...structure.header import Experiment
from .reading import read_round
from .run import Progress, Scorer, Shard
from .specs import UnitSpecs
from .tasks import TargetSpec

MEASURES = resolve("gdt_ts,gdt_ha,lddt")


@recorded("study")
def study(
    round: SheetSource,
    output: str | os.PathLike[str],
    *,
    experiment: Experiment | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[ScoringKeywords],
) -> Study:
    """Find how the SD of a score depends on the score, over a round whose targets are ensembles (Li et al. 2016).

    Parameters
    ----------
    round, output, cluster, progress
        As in `assess`. Targets that are no ensembles are left out.
    experiment : {"xray", "nmr"}, optional
        For targets whose files do not state theirs.
    seed
        As in `ensemble_stats`.
    threads, **options
        As in `score`.

    Returns
    -------
    Study

    Examples
    --------
    >>> import foldgauge, polars as pl
    >>> row = {"target": "examples/chemokine_nmr.pdb.gz", "model": "examples/round/models/chemokine", "group": "all"}
    >>> found = foldgauge.study(pl.DataFrame([row]), "results/study", experiment="nmr")
    >>> found.ensembles["members"].to_list(), len(found.scores)
    ([12], 5)
    """
    out, round_, log = Path(output), read_round(round, *split_keywords(options)), logging.getLogger("foldgauge")
    tables = {field.name: f"{field.name}.tsv" for field in fields(Study)} | {"scores": "study_scores.tsv"}
    page = "study.html" if holds(out, "assess") else REPORT  # An assessment may share the folder, and so the store.
    folder = OutputFolder(out, [*tables.values(), page], [round, *round_.paths()], stored=SCORE_STORE)
    scorer, rows, single = Scorer(UnitSpecs(round_, threads), Store(out / "store", "scores"), MEASURES), [], []
    nucleic: list[str] = []
    for unit in round_.units:
        spec = scorer.spec(unit)
        if not isinstance(spec, TargetSpec):
            continue  # its models become error rows
        if spec.prepared().is_ensemble:
            kind = spec.prepared().unit.header.experiment or experiment
            if kind is None:
                raise InputError(f"{unit.target} does not say if it is from X-ray or NMR; say so with --experiment")
            stats = spread(checked_ensemble(spec.prepared()), seed, threads)
            rows.append({"unit": as_text(unit.name), "experiment": kind, **stats})
            nucleic += [unit.name] if spec.prepared().unit.has_nucleotides else []
        else:
            single.append(unit)
    if not rows:
        raise InputError("no target of the round is a usable ensemble")
    if 0 < len(nucleic) < len(rows):
        log.warning("The SDs pool proteins with targets that have nucleic acids: %s.", listing(nucleic))
    if single:
        log.warning("Left out, since their targets are no ensembles: %s.", listing([unit.name for unit in single]))
        round_.leave_out(set(single))
    with workers(threads, cluster) as pool:
        scorer.run(pool, Shard(), progress)
    scores = scorer.table()
    scorer.report(scores)
    found = analyse(scores, frame([Column("unit", str), Column("experiment", str), *COLUMNS[1:]], rows), MEASURES)
    if found.scores.is_empty():
        raise InputError("every model is partial, so none is left to study")
    if len(errors := found.failed):
        log.warning("%d of %d models failed, such as %s", len(errors), len(scores), errors["note"][0])
    with folder.writing() as new:
        for name, file in tables.items():
            write_frame(getattr(found, name), new / file)
        write_study_report(found, MEASURES, scores, scorer.specs.outlines, scorer.specs.sentences(), new / page)
    return found
