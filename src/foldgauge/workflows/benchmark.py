"""From several predictors' samples, or their scores, to a benchmark's tables and its report."""

import html
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack, get_args

import polars as pl

from ..errors import InputError
from ..io.folder_record import SCORE_STORE
from ..io.outputs import REPORT, OutputFolder
from ..io.provenance import recorded
from ..io.sheets import SheetSource
from ..io.tables import html_frame, readable_frame, write_frame
from ..measures.catalogue import Measures
from ..measures.measure import Measure
from ..options import Options, ScoringKeywords, Selection, split_keywords
from ..ranking.benchmark import summarise
from ..ranking.outcomes import check_size, with_missing
from ..ranking.samples import read_clusters, read_samples, with_clusters
from ..report.benchmark import write_benchmark_report
from ..report.notes import Outline
from ..report.views import Mapped
from .rounds.layout import Round
from .rounds.reading import read_predictions, read_round
from .rounds.run import Progress, Shard, round_units
from .rounds.samples import FOR_THE_PAGE, sample_landscapes, sample_rows, sample_tables, score_samples

Failures = Literal["count", "drop"]
Predictions = Mapping[str, str | os.PathLike[str]] | Iterable[tuple[str, str | os.PathLike[str]]]
_TABLES = ("samples", "interfaces", "ligands", "summary", "head_to_head", "seeds", "confidence", "failures")
_FILES = (*(f"{name}.tsv" for name in _TABLES), REPORT)
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True, repr=False)
class Benchmark:
    """The tables of a benchmark, as `benchmark` returns them. Each is also a TSV file of the same name.

    Attributes
    ----------
    samples, interfaces, ligands : polars.DataFrame
        A row for each sample, and for each of its interfaces and ligands. A table of scores gives only the first.
    summary : polars.DataFrame
        Means and success rates with their intervals, for each predictor, category, measure and selection.
    head_to_head : polars.DataFrame
        The paired differences and tests of each pair of predictors.
    seeds, confidence : polars.DataFrame
        The expected scores with so many seeds, and how well each confidence tracks the true score.
    failures : polars.DataFrame
        The predictions that are missing, failed or lack a value.
    verdicts : dict
        For each category, the sentences that say which predictor is better.
    notices : list of str
        What a reader of the results should know.
    report : Path
        The path of the page. For a shard it is None, and the tables are empty.
    """

    samples: pl.DataFrame
    interfaces: pl.DataFrame | None
    ligands: pl.DataFrame | None
    summary: pl.DataFrame
    head_to_head: pl.DataFrame
    seeds: pl.DataFrame
    confidence: pl.DataFrame
    failures: pl.DataFrame
    verdicts: dict[str, list[str]]
    notices: list[str]
    report: Path | None

    def overview(self) -> pl.DataFrame:
        """Summarise all units: `top` is the mean of the top-ranked samples, and `oracle` that of the best ones."""
        if self.summary.is_empty():
            return self.summary
        rows = self.summary.filter(category="all", selection="top")
        best = self.summary.filter(category="all", selection="oracle").select("predictor", "measure", oracle="mean")
        rows = rows.select("predictor", "measure", "units", "failed", "mean", "low", "high", "success")
        return rows.rename({"mean": "top"}).join(best, ["predictor", "measure"], "left", maintain_order="left")

    def __repr__(self) -> str:
        return "\n".join([*self.verdicts["all"], readable_frame(self.overview())])

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(text)}</p>" for text in self.verdicts["all"]) + html_frame(self.overview())


@dataclass(frozen=True)
class SummaryRules:
    """How samples are summarised. Making one refuses bad settings, so that this happens before any scoring."""

    failures: Failures
    clusters: pl.DataFrame | None
    seed: int

    def __post_init__(self) -> None:
        if self.failures not in get_args(Failures):
            raise InputError(f"failures must be count or drop, not {self.failures!r}")
        if self.seed < 0:
            raise InputError(f"the seed must be a whole number from 0, not {self.seed!r}")


@recorded("benchmark")
def benchmark(
    targets: SheetSource | None = None,
    predictions: Predictions = (),
    *,
    output: str | os.PathLike[str],
    scores: SheetSource | None = None,
    measures: Measures | None = None,
    failures: Failures = "count",
    clusters: SheetSource | None = None,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[ScoringKeywords],
) -> Benchmark:
    """Compare predictors over many targets, seeds and samples, and write the tables and the report.

    Parameters
    ----------
    targets : path or data frame
        A folder of experimental structures, or one of them. Without `predictions`, a manifest as for `assess`.
    predictions : mapping of str to path
        Each predictor's name, and its folder or archive. Pairs may give one predictor several.
    output : path
        The folder for the results. Only what it has not stored yet is computed.
    scores : path or data frame, optional
        In place of `targets`, a table with a row for each sample, and the columns `unit`, `predictor`,
        `ranking_score` and measures.
    measures : optional
        As in `score`. By default `lddt`, `tm_score` and `rmsd_ca`, and with complexes also `dockq`,
        `dockq_wave`, `irmsd` and `lrmsd`. Nucleic acids add `inf_all`, and ligands the set `ligand`,
        `lddt_pli_classic` and `pocket_rmsd`.
    failures : {"count", "drop"}
        Whether a missing or failed prediction counts as the worst value, or is left out.
    clusters : path or data frame, optional
        A table of `unit` and `cluster`. Units are then averaged within each cluster first.
    seed : int
        The seed of the bootstrap.
    cluster, shard, progress
        As in `assess`.
    threads, **options
        As in `score`.

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import foldgauge, polars as pl
    >>> table = pl.DataFrame({"unit": ["a", "b", "a"], "predictor": ["new", "new", "old"], "dockq": [0.8, 0.4, 0.6]})
    >>> done = foldgauge.benchmark(scores=table, output="results/two")
    >>> done.overview().select("predictor", "units", "failed", "success").rows()
    [('new', 2, 0, 1.0), ('old', 2, 1, 0.5)]
    """
    rules = SummaryRules(failures, None if clusters is None else read_clusters(clusters), seed)
    settings, share, folders = split_keywords(options), Shard.parse(shard), _named_folders(predictions)
    if scores is not None:
        if targets is not None or folders or measures or cluster or shard or settings != (Selection(), Options()):
            raise InputError("a table of scores is summarised as it is, so give it no targets and no scoring options")
        folder = OutputFolder(output, _FILES, [scores, clusters])
        samples, notices = read_samples(scores)
        for notice in notices:
            _log.warning("%s", notice)
        return write_benchmark(samples, None, None, folder, notices, {}, rules, threads=threads)
    round_ = _round(targets, folders, *settings)
    check_size(list(dict.fromkeys(origin.group for origin in round_.origins if origin.group)), len(round_.units))
    folder = OutputFolder(output, _FILES, [targets, clusters, *round_.paths()], stored=SCORE_STORE)
    if rules.clusters is not None:
        with_clusters(round_units(round_), rules.clusters)  # A table that names no unit is refused at once.
    scorer = score_samples(round_, folder.path / "store", measures, threads, cluster, share, progress)
    logging.getLogger("foldgauge.run").warning(
        "Scored %d models (%d reused from an earlier run).", scorer.computed, scorer.reused
    )
    if shard:
        with folder.writing(keep_earlier=True):
            pass  # The share is in the store, and the folder's record says so.
        empty, verdicts = pl.DataFrame(), {"all": [f"The shard {shard} is stored."]}
        return Benchmark(empty, None, None, empty, empty, empty, empty, empty, verdicts, [], None)
    rows, unmatched = sample_rows(scorer), dict(round_.unassigned)
    return write_benchmark(
        *sample_tables(scorer, rows),
        folder,
        scorer.specs.sentences(),
        unmatched,
        rules,
        measures=scorer.measures,
        targets=scorer.specs.outlines,
        landscapes=sample_landscapes(scorer, rows, threads),
        threads=threads,
    )


def _named_folders(predictions: Predictions) -> list[tuple[str, str | os.PathLike[str]]]:
    if isinstance(predictions, str | os.PathLike):
        raise InputError('predictions need their predictors\' names, as in {"af3": "af3_output"}')
    return list(predictions.items() if isinstance(predictions, Mapping) else predictions)


def _round(
    targets: SheetSource | None,
    folders: list[tuple[str, str | os.PathLike[str]]],
    selection: Selection,
    options: Options,
) -> Round:
    is_path = isinstance(targets, str | os.PathLike)
    if targets is None or (folders and not is_path) or (not folders and is_path and Path(str(targets)).is_dir()):
        raise InputError(
            "give a folder of targets with NAME=FOLDER for each predictor, a manifest, or a table of scores"
        )
    if folders:
        return read_predictions(str(targets), folders, selection, options)
    return read_round(targets, selection, options)


def write_benchmark(
    samples: pl.DataFrame,
    interfaces: pl.DataFrame | None,
    ligands: pl.DataFrame | None,
    folder: OutputFolder,
    notices: Iterable[str],
    unmatched: Mapping[str, str],
    rules: SummaryRules,
    *,
    measures: Sequence[Measure] = (),
    targets: Mapping[str, Outline] | None = None,
    landscapes: Mapping[str, Mapped] | None = None,
    threads: int | None = None,
) -> Benchmark:
    """Summarise the samples, write every file, and log the new notices. `measures` need only name a user's own."""
    samples = with_missing(samples if rules.clusters is None else with_clusters(samples, rules.clusters))
    found = summarise(samples, interfaces, ligands, measures, rules.failures == "count", rules.seed)
    ligands = None if ligands is None else ligands.fill_nan(None)
    tables = found.summary, found.head_to_head, found.seeds, found.confidence, found.failures
    notices = [*notices, *found.notices]
    samples = samples.drop(FOR_THE_PAGE, strict=False)
    done = Benchmark(samples, interfaces, ligands, *tables, found.verdicts, notices, folder.path / REPORT)
    with folder.writing() as new:
        for name in _TABLES:
            if (table := getattr(done, name)) is not None:
                write_frame(table, new / f"{name}.tsv")
        write_benchmark_report(found, done.notices, unmatched, targets or {}, landscapes or {}, new / REPORT, threads)
    for notice in found.notices:
        _log.warning("%s", notice)
    return done
