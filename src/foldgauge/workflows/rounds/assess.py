"""From a round's files to its scores, its ranking and its report."""

import html
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack, cast

import polars as pl

from ...errors import InputError
from ...io.folder_record import SCORE_STORE
from ...io.outputs import REPORT, OutputFolder
from ...io.provenance import recorded
from ...io.sheets import SheetSource
from ...io.tables import write_frame
from ...measures import cad
from ...measures.catalogue import BY_NAME, Measures, are_built_in, resolve
from ...measures.confidence import DOUBTFUL_QSE
from ...measures.measure import Measure
from ...options import ScoringKeywords, split_keywords
from ...parallel.store import Store
from ...parallel.workers import workers
from ...ranking.counting import refusal
from ...ranking.options import RankingOptions
from ...ranking.pool import choose_units, listing
from ...ranking.presets import measures_to_score, needed_measures
from ...ranking.ranking import Ranking, rank_by
from ...ranking.rules import Rules, make_rules, split_names
from ...ranking.units import SUMMARY_FILE, summarise_units
from ...report.round import Findings, write_round_report
from .landscapes import map_table, unit_landscapes
from .members import MEMBERS, with_near_best
from .reading import read_round
from .run import Progress, Scorer, Shard, round_units
from .specs import UnitSpecs
from .tasks import TargetSpec
from .templates import align_templates

_log = logging.getLogger("foldgauge")
_RANKING_FILES = ("ranking.tsv", "head_to_head.tsv", "z_scores.tsv")
_FILES = ("scores.tsv", *_RANKING_FILES, REPORT, SUMMARY_FILE, "landscapes.tsv", "templates.tsv")


@dataclass(frozen=True)
class Assessment:
    """A scored and ranked round, as `assess` returns it.

    Attributes
    ----------
    scores : polars.DataFrame
        A row for each model and unit. `failed` has those that are errors.
    ranking, report : Ranking, Path
        The ranking of the groups, and the path of the page. Both are None for a shard.
    not_assessed : dict
        Files that belong to no unit and units without models, each with the reason.
    computed, reused : int
        How many pairs of a file and a unit were scored now, and how many were in the store.
    """

    scores: pl.DataFrame
    ranking: Ranking | None
    not_assessed: dict[str, str]
    computed: int
    reused: int
    report: Path | None

    @property
    def failed(self) -> pl.DataFrame:
        """The rows of `scores` that are errors. Their models count as missing."""
        return self.scores.filter(status="error").select("unit", "group", "number", "model", "note")

    def _summary(self) -> str:
        counts = f"{len(self.scores) - len(self.failed)} models scored, {len(self.failed)} failed"
        if self.not_assessed:
            counts += f", {len(self.not_assessed)} files or units not assessed"
        return f"{counts}." + (f" The report is {self.report}" if self.report else "")

    def __repr__(self) -> str:
        return self._summary() + (f"\n{self.ranking!r}" if self.ranking else "")

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._summary())}</p>{self.ranking._repr_html_() if self.ranking else ''}"


class AssessKeywords(ScoringKeywords, RankingOptions, total=False):
    """The keywords of `score` that select and pair, and those of `rank`."""


@recorded("assess")
def assess(
    round: SheetSource,
    output: str | os.PathLike[str],
    *,
    measures: Measures = "casp",
    landscapes: bool = True,
    draw_members: bool = False,
    threads: int | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    progress: Progress | None = None,
    **options: Unpack[AssessKeywords],
) -> Assessment:
    """Score and rank a round, and write its tables and its report.

    Parameters
    ----------
    round : path or data frame
        A folder with `targets/` and `models/`, or a manifest with the columns `target`, `model` and `group`.
    output : path
        The folder for the results. Only what it has not stored yet is computed.
    landscapes : bool
        Whether to map each unit's models.
    draw_members : bool
        Whether the intervals of ranks also draw a member of each target that is an ensemble.
    cluster : str, optional
        The address of a Dask scheduler to run on.
    shard : str, optional
        As in `"2/8"`, only store that share of the scores. A last run without it gathers them.
    progress : function, optional
        Called as `progress(done, total)`.
    measures, threads, **options
        As in `score`. The keywords of `rank` are taken too.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> import foldgauge
    >>> done = foldgauge.assess("examples/round", "results/round", measures="gdt_ts", formula="gdt_ts")
    >>> len(done.scores), len(done.ranking.table), done.report.name
    (30, 5, 'report.html')
    """
    measures = measures if isinstance(measures, str | Measure) else list(measures)
    out, chosen, share = Path(output), resolve(measures), Shard.parse(shard)
    ranked = {name: value for name, value in options.items() if name in RankingOptions.__annotations__}
    settings = split_keywords({name: value for name, value in options.items() if name not in ranked})
    rules = make_rules(cast(RankingOptions, ranked), chosen)
    needed = measures_to_score(rules.formula, rules.settings.formula)
    lacking = [name for name in needed if name not in [measure.name for measure in chosen]]
    if foreign := [name for name in lacking if name not in BY_NAME]:
        raise InputError(f"the formula needs {', '.join(foreign)}, which foldgauge does not compute")
    if not cluster:  # A cluster's workers may have an extra that this process lacks.
        _require_extra(resolve([*chosen, *lacking]), rules)
    if lacking:
        _log.warning("Also scoring %s, which the formula needs.", ", ".join(lacking))
    round_ = read_round(round, *settings)
    inputs = [round, options.get("units"), options.get("groups"), *round_.paths()]
    folder = OutputFolder(out, _FILES, inputs, stored=SCORE_STORE, shared_with="study")
    specs = UnitSpecs(round_, threads)
    chosen = resolve(measures, applicable=specs.applicable_sets)
    lacking += needed_measures(rules.settings.formula, specs.kinds)
    lacking += ["pose_rmsd"] if round_.has_pose() else []
    chosen = resolve([*chosen, *lacking, *(["gdt_ts"] if landscapes or round_.templates else [])])
    if not shard:
        _require_rankable(specs, rules, draw_members)
    scorer = Scorer(specs, Store(out / "store", "scores"), chosen, is_pictured=lambda entry, unit: landscapes)
    with workers(threads, cluster, portable=are_built_in(chosen)) as pool:
        scorer.run(pool, share, progress)
        keyed, unassigned = scorer.table(), round_.unassigned
        deciding = "gdt_ts" if "gdt_ts" in keyed.columns else next(iter(rules.formula.weights))
        scores = with_near_best(keyed, rules.quantities[deciding], scorer).drop("key", "index", MEMBERS)
        if shard:
            with folder.writing(keep_earlier=True):
                pass  # The share is in the store, and the folder's record says so.
            return _announced(Assessment(scores, None, unassigned, scorer.computed, scorer.reused, None))
        scorer.report(scores)
        if rules.units is not None and rules.units["residues"].count():
            _log.warning(
                "--units only chooses what is ranked. Targets are cut by the round's own units.tsv or manifest."
            )
        ranking = rank_by(scores, rules, keyed.select(MEMBERS) if draw_members else None)
        _point_out_doubtful_qse(scores, ranking)
        mapped = {}
        if landscapes:
            rows = keyed.with_row_index("row").drop_nulls("gdt_ts")
            mapped = unit_landscapes(scorer, rows, round_.entries_of, pool, progress)
        templates = align_templates(scorer, Store(out / "store", "templates"), pool)

    with folder.writing() as new:
        write_frame(scores, new / "scores.tsv")
        write_frame(ranking.table, new / "ranking.tsv")
        write_frame(ranking.head_to_head, new / "head_to_head.tsv")
        write_frame(ranking.z_scores, new / "z_scores.tsv")
        if templates is not None:
            write_frame(templates, new / "templates.tsv")
        units = summarise_units(ranking, templates)
        write_frame(units, new / SUMMARY_FILE)
        if mapped:
            write_frame(pl.concat(map(map_table, mapped.values())), new / "landscapes.tsv")
        models = scores.with_columns(scorer.explain_commands(keyed))
        findings = Findings(models, unassigned, units, mapped, new / "figures", specs.sentences(), specs.outlines)
        write_round_report(ranking, new / REPORT, findings, threads)
    return _announced(Assessment(scores, ranking, unassigned, scorer.computed, scorer.reused, out / REPORT))


def _require_extra(measures: tuple[Measure, ...], rules: Rules) -> None:
    """Refuse a formula that needs CAD-score without its library, and warn if that only leaves a column empty."""
    empty = [measure.name for measure in measures if measure in cad.CAD_SCORES and not cad.IS_INSTALLED]
    if weighted := [name for name in empty if name in rules.formula.weights]:
        others = [measure.name for measure in measures if measure.name not in empty]
        raise refusal(rules.formula, weighted, f"but CAD-score {cad.NEEDS_EXTRA}", others)
    if empty:
        _log.warning("%s will be empty, since CAD-score %s", " and ".join(empty), cad.NEEDS_EXTRA)


def _require_rankable(specs: UnitSpecs, rules: Rules, draw_members: bool) -> None:
    """Refuse before scoring what the ranking would refuse even if every unit were scored and counted."""
    round_ = specs.round
    targets = (spec.prepared() for spec in map(specs.spec, round_.units) if isinstance(spec, TargetSpec))
    if draw_members and not any(target.is_ensemble for target in targets):
        raise InputError("no target is an ensemble, so there are no members to draw")
    # The groups' kinds come from a list, or from the manifest or a name.
    listed = (kind for groups in (round_.groups, rules.groups) if groups is not None for kind in groups["kind"])
    stated = ("server" if re.fullmatch("[0-9]+[sS]", entry.group) else entry.kind for entry in round_.entries())
    kind = "server" if rules.settings.servers and ("server" in listed or "server" in stated) else "human"
    units = round_units(round_).with_columns(kind=pl.lit(kind), value=0)
    choose_units(
        units,
        ["value"],
        units if rules.units is None else rules.units,
        split_names(rules.settings.classes),
        rules.settings.servers,
    )


def _point_out_doubtful_qse(scores: pl.DataFrame, ranking: Ranking) -> None:
    """With estimates of 15 Å or more throughout, the worst model has the best qse."""
    doubtful = scores.filter(pl.col("note").str.contains(DOUBTFUL_QSE, literal=True))
    doubtful = doubtful.join(ranking.z_scores, on=["unit", "model"], how="semi")
    if "qse" in ranking.rules.formula.measures and len(doubtful):
        ranking.notices.append(
            f"In {len(doubtful)} models of {listing(doubtful['group'].unique().sort().to_list())}, {DOUBTFUL_QSE}. "
            "If they are no such estimates, that term favours poor models, so use a --formula without it."
        )
        _log.warning("%s", ranking.notices[-1])


def _announced(done: Assessment) -> Assessment:
    if len(failed := done.failed):
        first = failed["note"][0]
        _log.warning("%d of %d rows are errors and count as missing, such as %s", len(failed), len(done.scores), first)
    return done
