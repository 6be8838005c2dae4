"""`foldgauge ensemble`"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from ..errors import InputError
from ..table import Format, write_frame
from .options import ChainOption, FolderOption, FormatOption, OutputOption, ResiduesOption, SeedOption, ThreadsOption

if TYPE_CHECKING:
    from ..report.ensembles import EnsembleResult

ensemble = App(name="ensemble", help="Make ensembles of a target, and describe them.")


def print_summary(result: "EnsembleResult", output: Path, form: Format | None) -> None:
    import polars as pl

    write_frame(pl.DataFrame([result.summary]), None, form)
    logging.getLogger("foldgauge").warning("The ensemble and report.html are in %s", output)


@ensemble.command
def nmr(
    source: str,
    /,
    *,
    output: FolderOption,
    threshold: float = 3.5,
    residues: ResiduesOption = None,
    chain: ChainOption = None,
    seed: SeedOption = 0,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Superpose an NMR ensemble, and remove its floppy residues.

    Parameters
    ----------
    source
        A file with several models, or a folder of files.
    threshold
        Remove a residue if two members' CA atoms are further apart than this, in Å.
    """
    from ..report.ensembles import nmr_ensemble

    result = nmr_ensemble(
        source, output, threshold=threshold, residues=residues, chain=chain, seed=seed, threads=threads
    )
    print_summary(result, output, format)


@ensemble.command
def stats(
    *ensembles: str,
    residues: ResiduesOption = None,
    chain: ChainOption = None,
    seed: SeedOption = 0,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """The central member, selfGDT and minGDT of each ensemble."""
    from ..ensembles.spread import ensemble_stats

    table = ensemble_stats(ensembles, residues=residues, chain=chain, seed=seed, threads=threads)
    write_frame(table, output, format)
    return int((table["status"] == "error").any())


@ensemble.command
def forms(
    *structures: str,
    ensembles: Annotated[list[str] | None, Parameter(name="--ensemble")] = None,
    report: Path | None = None,
    seed: SeedOption = 0,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Compare the crystal forms of each protein, as a control for ensembles.

    Parameters
    ----------
    structures
        Crystal structures: files, folders or archives.
    ensembles
        An ensemble to show beside them in the report. May be repeated.
    report
        Also write an HTML page with the plot.
    """
    from ..ensembles.forms import crystal_forms
    from ..ensembles.spread import ensemble_stats
    from ..report.ensembles import write_forms_report

    if ensembles and not report:
        raise InputError("--ensemble is shown in the report, so give --report FILE too")
    table = crystal_forms(structures, threads=threads)
    if report:
        write_forms_report(table, ensemble_stats(ensembles, seed=seed, threads=threads) if ensembles else None, report)
    write_frame(table, output, format)
    return int((table["status"] == "error").any())
