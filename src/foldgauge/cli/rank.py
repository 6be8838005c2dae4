"""`foldgauge rank`"""

from pathlib import Path

from ..io.tables import write_frame
from .options import FormatOption, OutputOption, ThreadsOption, check_outputs, limit_threads
from .ranking import DEFAULT_FLAGS, RankingFlags, print_ranking


def rank(
    *tables: Path,
    flags: RankingFlags = DEFAULT_FLAGS,
    head_to_head: Path | None = None,
    z_scores: Path | None = None,
    report: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Rank groups from tables of scores, with intervals and tiers.

    Parameters
    ----------
    tables
        The scores.tsv of `assess`, or the Prediction Center's tables, as files or folders.
    head_to_head
        Also write each pair of groups' bootstrap, differences and t-tests to this table.
    z_scores
        Also write each model's Z-scores to this table: those of first models, or with --models best of all.
    report
        Also write an HTML page.
    """
    limit_threads(threads)
    from ..ranking.ranking import rank as rank_tables
    from ..ranking.tables import table_files

    files = [file for table in tables for file in table_files(table)]
    check_outputs(output, format, head_to_head, z_scores, report=report, inputs=(*files, flags.units, flags.groups))
    ranking = rank_tables(files, **vars(flags))
    if head_to_head:
        write_frame(ranking.head_to_head, head_to_head)
    if z_scores:
        write_frame(ranking.z_scores, z_scores)
    if report:
        from ..report.round import write_round_report

        write_round_report(ranking, report, None, threads)
    print_ranking(ranking, output, format)
