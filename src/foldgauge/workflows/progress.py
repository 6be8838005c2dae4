"""Several rounds against their templates (Modi et al. 2016, Figures 14 and 15)."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ..io.files import PAGE_ENDINGS, write_file
from ..io.outputs import require_replaceable
from ..io.provenance import recorded
from ..io.tables import write_frame
from ..ranking.units import SUMMARY_FILE, read_gains
from ..report.figures.templates import gains
from ..report.page import write_page
from ..report.tables import table

LARGE_GAIN = 15  # GDT_TS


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
        Output folders of `assess`, for rounds that have templates.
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
    units = read_gains(folders)
    summary, ending = summarise(units), Path(output or "").suffix.lower()
    if output and ending in PAGE_ENDINGS:
        headings = [
            "Round",
            "Units",
            "Median template GDT_TS",
            "Median gain",
            "Gain > 0",
            f"Gain > {LARGE_GAIN}",
            f"Gain < -{LARGE_GAIN}",
        ]
        rows = ["Round", "Unit", "Template identity (%)", "Template GDT_TS", "Best GDT_TS", "Gain"]
        tables = [
            table(shown, dict(zip(shown.columns, names, strict=True)))
            for shown, names in ((summary, headings), (units, rows))
        ]
        write_page("progress.html", output, chart=gains(units), summary=tables[0], units=tables[1])
    elif output and ending == ".svg":
        write_file(Path(output), gains(units).svg().encode())
    elif output:
        write_frame(units, output)
    return summary
