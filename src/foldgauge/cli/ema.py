"""`foldgauge ema`"""

from pathlib import Path
from typing import Literal

from ..io.tables import write_frame
from ..ranking.options import EMA_FORMULA
from .options import FormatOption, OutputOption, SeedOption, ThreadsOption, check_outputs, limit_threads
from .ranking import print_ranking


def ema(
    scores: Path,
    /,
    *estimates: Path,
    measure: str = "tm_score",
    lower_is_better: str = "",
    qa_score: Literal["overall", "interface"] | None = None,
    min_coverage: float = 0.8,
    min_best: float = 0.6,
    formula: str = EMA_FORMULA,
    floor: float = 0.0,
    units: Path | None = None,
    groups: Path | None = None,
    seed: SeedOption = 0,
    per_target: Path | None = None,
    head_to_head: Path | None = None,
    report: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Judge estimates of model accuracy against true scores, and rank their methods.

    Parameters
    ----------
    scores
        A table with the models' true scores, a folder of such tables, or an output folder of assess or benchmark.
    estimates
        Tables with the column model and a column for each method, or CASP's QA files, as files or folders.
    measure
        The column of the true scores.
    lower_is_better
        The methods whose lower estimates mean better models, with commas. Name the measure too if it is such a
        column of your own.
    qa_score
        Which of a QA file's two estimates is judged. Default: interface for a measure of interfaces, else overall.
    min_coverage
        Grade a method on a target if it has estimates for this share of the scored models.
    min_best
        Judge a target if its best model reaches this share of the measure's range.
    formula
        The weighted sum of grades whose Z-scores rank the methods.
    floor
        The least Z-score, which a missing grade gets too.
    units
        A table of the targets to rank on.
    groups
        A table of the groups' numbers and names.
    per_target
        Also write each method's Pearson, Spearman, loss and AUROC for each target to this table.
    head_to_head
        Also write each pair of methods' bootstrap, differences and t-tests to this table.
    report
        Also write an HTML page.
    """
    limit_threads(threads)
    from ..ranking.ema.files import find_tables
    from ..workflows.ema import ema as judge

    true_files, files = find_tables(scores), find_tables(estimates)
    check_outputs(output, format, per_target, head_to_head, report=report, inputs=(*true_files, *files, units, groups))
    result = judge(
        true_files,
        files,
        measure=measure,
        lower_is_better=lower_is_better,
        qa_score=qa_score,
        min_coverage=min_coverage,
        min_best=min_best,
        formula=formula,
        floor=floor,
        units=units,
        groups=groups,
        seed=seed,
        report=report,
        threads=threads,
    )
    if per_target:
        write_frame(result.per_target, per_target)
    if head_to_head:
        write_frame(result.ranking.head_to_head, head_to_head)
    print_ranking(result.ranking, output, format)
