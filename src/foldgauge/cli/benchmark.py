"""`foldgauge benchmark`"""

import logging
import sys
from pathlib import Path
from typing import Literal

from ..errors import InputError
from ..io.tables import is_readable, write_frame
from ..options import Options, Selection
from .bar import progress
from .options import (
    ClusterOption,
    FolderOption,
    FormatOption,
    ScoringFlags,
    SeedOption,
    SelectionFlags,
    ThreadsOption,
    limit_threads,
)


def benchmark(
    targets: Path | None = None,
    /,
    *predictions: str,
    output: FolderOption,
    scores: Path | None = None,
    measures: str | None = None,
    selection: SelectionFlags = Selection(),
    options: ScoringFlags = Options(),
    failures: Literal["count", "drop"] = "count",
    clusters: Path | None = None,
    seed: SeedOption = 0,
    cluster: ClusterOption = None,
    shard: str | None = None,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Compare predictors over many targets, seeds and samples.

    Parameters
    ----------
    targets
        A folder of experimental structures, or a manifest with the columns target, model and group.
    predictions
        NAME=FOLDER for each predictor. Its predictions are matched to the targets by name.
    scores
        Summarise this table in place of structures. It has a row for each sample, with the columns unit, predictor,
        ranking_score and measures.
    measures
        Measures or sets, as in score. Default: lddt, tm_score and rmsd_ca, with the main measures of interfaces,
        nucleic acids and ligands where the targets have them.
    failures
        Count a missing or failed prediction as the worst value, or leave it out.
    clusters
        A table of unit and cluster. Units are then averaged within each cluster first.
    shard
        With I/N, only score and store the I-th of N shares. A last run without it gathers them.
    """
    limit_threads(threads)
    from ..workflows.benchmark import benchmark as run_benchmark

    with progress("Scoring") as advance:
        done = run_benchmark(
            targets,
            list(map(_named_folder, predictions)),
            output=output,
            scores=scores,
            measures=measures,
            failures=failures,
            clusters=clusters,
            seed=seed,
            threads=threads,
            cluster=cluster,
            shard=shard,
            progress=advance if sys.stderr.isatty() else None,
            **(vars(selection) | vars(options)),
        )
    if done.report is None:
        return 0
    write_frame(done.overview() if is_readable(None, format) else done.summary, None, format)
    for sentence in (*done.verdicts["all"], f"The report is {done.report}"):
        logging.getLogger("foldgauge").warning("%s", sentence)
    return int(scores is None and "error" in done.samples["status"])


def _named_folder(text: str) -> tuple[str, str]:
    name, _, folder = text.partition("=")
    if not (name.strip() and folder):
        raise InputError(f"{text}: give each predictor as NAME=FOLDER, such as af3=af3_output")
    return name.strip(), folder
