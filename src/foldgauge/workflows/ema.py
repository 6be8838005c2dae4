"""From true scores and estimates of accuracy to a ranking of the methods, and its report."""

import html
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from ..errors import InputError
from ..io.files import require_page_name
from ..io.outputs import require_replaceable
from ..io.provenance import recorded
from ..io.sheets import SheetSource, column_name
from ..ranking.ema.estimates import QaScore, read_estimates
from ..ranking.ema.files import find_tables
from ..ranking.ema.grades import GRADES, grade, grade_measures
from ..ranking.ema.truth import read_truth
from ..ranking.options import EMA_FORMULA
from ..ranking.ranking import Ranking, rank_by
from ..ranking.rules import make_rules, split_names
from ..ranking.tables import Tables


@dataclass(frozen=True)
class EmaResult:
    """Judged estimates of accuracy, as `ema` returns them.

    Attributes
    ----------
    per_target : polars.DataFrame
        A row for each target (`unit`) and method (`group`), with `pearson`, `spearman`, `loss` and `auroc`.
    ranking : Ranking
        The methods in order, with their mean grades and intervals.
    notices : list of str
        What was left out or bears on the grades. The ranking has notices of its own.
    """

    per_target: pl.DataFrame
    ranking: Ranking
    notices: list[str]

    def __repr__(self) -> str:
        return "\n".join([repr(self.ranking), *self.notices])

    def _repr_html_(self) -> str:
        return self.ranking._repr_html_() + "".join(f"<p>{html.escape(notice)}</p>" for notice in self.notices)


@recorded("ema")
def ema(
    scores: Tables,
    estimates: Tables,
    *,
    measure: str = "tm_score",
    lower_is_better: str | Sequence[str] = (),
    qa_score: QaScore | None = None,
    min_coverage: float = 0.8,
    min_best: float = 0.6,
    formula: str = EMA_FORMULA,
    floor: float = 0.0,
    units: SheetSource | Sequence[str] | None = None,
    groups: SheetSource | None = None,
    seed: int = 0,
    report: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> EmaResult:
    """Judge estimates of model accuracy against true scores, and rank their methods, as CASP's EMA category does.

    Parameters
    ----------
    scores : path or data frame, or an iterable of them
        Tables with `model` and the true scores, or folders of them. Those of `score`, `assess` and `benchmark` serve.
    estimates : path or data frame, or an iterable of them
        Tables with `model` and a column for each method, or with `method` and `estimate`; CASP's QA files; or folders.
    measure : str
        The column of the true scores.
    lower_is_better : str or list of str
        The methods whose lower estimates mean better models, and `measure` if it is such a column of your own.
    qa_score : {"overall", "interface"}, optional
        Which of a QA file's two estimates is judged. By default it is `interface` for a measure of interfaces.
    min_coverage : float
        A method is graded on a target if it has estimates for this share of the scored models.
    min_best : float
        A target is judged if its best model reaches this share of the measure's range, as 0.6 is a GDT_TS of 60.
    formula : str
        The weighted sum of `pearson`, `spearman`, `loss` and `auroc` whose Z-scores rank the methods.
    floor, units, groups, seed
        As in `rank`.
    report : path, optional
        Also write this HTML page.
    threads
        As in `score`.

    Returns
    -------
    EmaResult

    Examples
    --------
    >>> import foldgauge, polars as pl
    >>> true = pl.DataFrame({"model": ["a", "b", "c", "d"], "tm_score": [0.9, 0.8, 0.5, 0.3]})
    >>> estimates = pl.DataFrame({"model": ["a", "b", "c", "d"], "mine": [0.7, 0.8, 0.4, 0.1]})
    >>> foldgauge.ema(true, estimates).per_target.select(pl.col("spearman", "loss", "auroc").round(2)).rows()
    [(0.8, 0.1, 0.67)]
    """
    if not (0 <= min_coverage <= 1 and 0 <= min_best <= 1):
        raise InputError("--min-coverage and --min-best are shares, from 0 to 1")
    if qa_score not in (None, "overall", "interface"):
        raise InputError(f"qa_score must be overall or interface, not {qa_score!r}")
    true_files, files = find_tables(scores), find_tables(estimates)
    if report:
        require_page_name(report)
        require_replaceable([report], [*true_files, *files])
    lower, notices = list(map(column_name, split_names(lower_is_better))), list[str]()
    options = {"formula": formula, "floor": floor, "units": units, "groups": groups, "seed": seed}
    try:
        truth = read_truth(true_files, measure, lower, notices)
        rules = replace(make_rules(options, grade_measures(truth.measure)), averaged=GRADES, entry="result")
        if not set(rules.formula.weights) <= set(GRADES):
            raise InputError(f"the formula {formula!r} must be a weighted sum of {', '.join(GRADES)}")
        paired = read_estimates(files, truth, true_files, qa_score, lower, notices)
        per_target = grade(truth, paired, min_coverage, min_best, notices)
    finally:  # The notices may explain an error.
        for notice in notices:
            logging.getLogger("foldgauge").warning("%s", notice)
    judged = per_target.filter(pl.col("loss").is_not_null().any().over("unit"))
    result = EmaResult(per_target, rank_by(judged.select("unit", "group", *GRADES), rules), notices)
    if report:
        from ..report.ema import write_ema_report

        # The ranking gives a group that is listed by name its number.
        ids = dict(zip(judged["group"], result.ranking.scores["group"], strict=True))
        points = paired.with_columns(pl.col("group").replace(ids), *truth.models["unit", "true"][paired["row"]])
        write_ema_report(result.ranking, per_target, truth.measure, points, notices, report, threads)
    return result
