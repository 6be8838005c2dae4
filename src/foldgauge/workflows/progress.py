"""Several rounds against their templates (Modi et al. 2016, Figures 14 and 15)."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ..io.files import PAGE_ENDINGS, write_file
from ..io.outputs import require_replaceable
from ..io.provenance import recorded
from ..io.tables import write_frame
from ..ranking.units import SUMMARY_FILE, TEMPLATE_ADVICE, read_gains
from ..report.figures.templates import gains
from ..report.page import write_page
from ..report.tables import table
from ..report.terms import Term

LARGE_GAIN = 15  # GDT_TS
_TERMS = {
    "median_template_gdt_ts": Term("Median template GDT_TS", "From 0 to 100. A low value marks a round of hard units."),
    "median_gain": Term("Median gain", "The median of the units' gains in GDT_TS, from -100 to 100.", True),
    "improved": Term("Gain > 0", "The number of units whose best model beats the best template."),
    "much_improved": Term(f"Gain > {LARGE_GAIN}", "The number of units whose best model is far ahead of the template."),
    "much_worse": Term(f"Gain < -{LARGE_GAIN}", "The number of units whose best model is far behind the template."),
}


def summarise(units: pl.DataFrame) -> pl.DataFrame:
    gain = pl.col("gain")
    return units.group_by("round", maintain_order=True).agg(
        units=pl.len(),
        median_template_gdt_ts=pl.median("template_gdt_ts"),
        median_gain=gain.median(),
        improved=(gain > 0).sum(),
        much_improved=(gain > LARGE_GAIN).sum(),
        much_worse=(gain < -LARGE_GAIN).sum(),
    )


@recorded("progress")
def progress(rounds: Iterable[str | os.PathLike[str]], output: str | os.PathLike[str] | None = None) -> pl.DataFrame:
    """Tell how far the best models of each round are ahead of its best templates.

    Parameters
    ----------
    rounds : iterable of paths
        Output folders of `assess`. A round without templates is left out, with a notice.
    output : path, optional
        By its ending, this file gets a page (`.html`), the figure (`.svg`), or the table of all units.

    Returns
    -------
    polars.DataFrame
        A row for each round, with its median gain in GDT_TS and the numbers of units that gained or lost.

    Examples
    --------
    >>> import foldgauge
    >>> done = foldgauge.assess("examples/round", "results/round", measures="gdt_ts", formula="gdt_ts")
    >>> foldgauge.progress(["results/round"]).select("round", "units").rows()
    [('round', 3)]
    """
    folders = [rounds] if isinstance(rounds, str | os.PathLike) else list(rounds)
    require_replaceable([output], (Path(folder, SUMMARY_FILE) for folder in folders))
    units, bare = read_gains(folders)
    for name in bare:
        logging.getLogger("foldgauge").warning(
            "%s is left out, since no unit has a template; %s.", name, TEMPLATE_ADVICE
        )
    summary, ending = summarise(units), Path(output or "").suffix.lower()
    if output and ending in PAGE_ENDINGS:
        write_page("progress.html", output, chart=gains(units), summary=table(summary, _TERMS), units=table(units))
    elif output and ending == ".svg":
        write_file(Path(output), gains(units).svg().encode())
    elif output:
        write_frame(units, output)
    return summary
