"""`foldgauge explain`"""

import logging

from ..io.tables import is_readable, printable, write_frame
from ..options import Options, Selection
from ..text import worded
from .options import (
    FolderOption,
    FormatOption,
    MeasuresOption,
    ScoringFlags,
    SelectionFlags,
    ThreadsOption,
    limit_threads,
)


def explain(
    target: str,
    model: str,
    /,
    *,
    output: FolderOption,
    epsilon: float = 3.0,
    model_number: int = 1,
    measures: MeasuresOption = "casp",
    selection: SelectionFlags = Selection(),
    options: ScoringFlags = Options(),
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Say where and how one model is wrong: domains and hinges, segments, interfaces and ligands.

    Parameters
    ----------
    target
        The experimental structure. Of several conformers the first is used.
    model
        The model's file. Of a file, folder or archive with several models, one is explained.
    epsilon
        A residue fits if its domain's superposition brings it within this many Å. A smaller value finds more domains.
    model_number
        Which of several models, in the order of the rows of `score`. A predictor's most confident is the first.
    """
    limit_threads(threads)
    from ..scoring.result import note_of
    from ..workflows.explain import explain as explain_model

    shared = vars(selection) | vars(options)
    found = explain_model(
        target, model, output, epsilon=epsilon, model_number=model_number, measures=measures, threads=threads, **shared
    )
    log = logging.getLogger("foldgauge")
    if is_readable(None, format):
        print(*map(printable, found.sentences), sep="\n")
    else:
        write_frame(found.domains, None, format)
        for sentence in found.sentences:
            log.warning("%s", sentence)
    comparison = found.result.compared()
    # The terminal shows few measures, so it does not say why others have no value.
    if note := note_of(comparison.notes, (score.remark for score in found.result.scores.values()), {}):
        log.warning("Note: %s.", note)
    if found.domains.is_empty() and not comparison.pose:
        log.warning(worded("A larger --epsilon, such as 5 for RNA, may find a domain."))
    log.warning("The report is %s", output / "report.html")
