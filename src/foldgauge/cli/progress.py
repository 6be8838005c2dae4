"""`foldgauge progress`"""

from pathlib import Path
from typing import Annotated

from ..io.tables import write_frame
from .options import OUTPUT, FormatOption, ThreadsOption, limit_threads


def progress(
    *rounds: Path,
    output: Annotated[Path | None, OUTPUT] = None,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Compare rounds by how far their best models are ahead of their best templates.

    Parameters
    ----------
    rounds
        Output folders of `assess`. A round without templates is left out, with a notice.
    output
        A page (.html), the figure (.svg), or the table of all units (.tsv, .csv, .json, .parquet).
    """
    limit_threads(threads)
    from ..workflows.progress import progress as compare_rounds

    write_frame(compare_rounds(rounds, output), None, format)
