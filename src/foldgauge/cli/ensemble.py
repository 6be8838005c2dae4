"""`foldgauge ensemble`"""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from ..errors import InputError
from ..io.tables import Format, open_table, write_frame
from ..options import Pair
from ..text import worded
from .bar import progress
from .options import (
    ClusterOption,
    FolderOption,
    FormatOption,
    OutputOption,
    PolymerSelection,
    PolymerSelectionFlags,
    SeedOption,
    StrideOption,
    ThreadsOption,
    TopologyOption,
    check_outputs,
)

if TYPE_CHECKING:
    from ..workflows.ensembles import EnsembleResult

ensemble = App(name="ensemble", help="Make ensembles of a target, describe them, and compare them.")


def print_summary(result: "EnsembleResult", output: Path, form: Format | None) -> None:
    import polars as pl

    write_frame(pl.DataFrame([result.summary]), None, form)
    if sys.stderr.isatty():
        logging.getLogger("foldgauge").warning("The ensemble and report.html are in %s", output)


@ensemble.command
def nmr(
    source: str,
    /,
    *,
    output: FolderOption,
    threshold: float = 3.5,
    selection: PolymerSelectionFlags = PolymerSelection(),
    topology: TopologyOption = None,
    stride: StrideOption = 1,
    seed: SeedOption = 0,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Superpose an NMR ensemble, and remove its floppy residues.

    Parameters
    ----------
    source
        A file with several models, a trajectory, or a folder of files.
    threshold
        Remove a residue if two members' CA or C3' atoms are further apart than this, in Å.
    """
    from ..workflows.ensembles import nmr_ensemble

    result = nmr_ensemble(
        source,
        output,
        threshold=threshold,
        topology=topology,
        stride=stride,
        seed=seed,
        threads=threads,
        **vars(selection),
    )
    print_summary(result, output, format)


@ensemble.command
def stats(
    *ensembles: str,
    selection: PolymerSelectionFlags = PolymerSelection(),
    topology: TopologyOption = None,
    stride: StrideOption = 1,
    seed: SeedOption = 0,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Find the central member, selfGDT and minGDT of each ensemble.

    Parameters
    ----------
    ensembles
        Each is a file with several models, a trajectory, a folder of files, or the output folder of `ensemble nmr`.
    """
    from ..ensembles.spread import ensemble_stats

    check_outputs(output, format, inputs=ensembles)
    table = ensemble_stats(ensembles, topology=topology, stride=stride, seed=seed, threads=threads, **vars(selection))
    write_frame(table, output, format)
    return int((table["status"] == "error").any())


@ensemble.command
def compare(
    reference: str,
    /,
    *ensembles: str,
    start: str | None = None,
    atoms: Literal["ca", "heavy"] = "ca",
    chain: str | None = None,
    residues: str | None = None,
    pair: Pair = "auto",
    mapping: str | None = None,
    topology: TopologyOption = None,
    stride: StrideOption = 1,
    seed: SeedOption = 0,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Compare ensembles with a reference by the measures of AlphaFlow and BioEmu, a row for each.

    Parameters
    ----------
    reference
        A simulation or the known states: a trajectory, a file with several models, a folder or an archive.
    ensembles
        Each is one ensemble, given in the same ways.
    start
        The structure that all members are fitted on, and whose contacts are native. Default: the reference's first.
    atoms
        The atoms of rmsf_r and rmwd. The other measures use CA.
    chain
        The starting structure's chains that count, as in A or R,P. Default: all.
    residues
        Cut it to these residues, as in 12-45,60-99 or A:12-45,B:3-80.
    pair
        How residues are paired, as in `score`.
    mapping
        The ensembles' chain for some or all of the starting structure's, as in R:A,P:B.
    """
    from ..ensembles.similarity import COLUMNS, compare_ensembles

    if not ensembles:
        raise InputError("give one or more ensembles after the reference")
    check_outputs(output, format, inputs=(reference, *ensembles, start))
    settings: dict[str, Any] = {"chain": chain, "residues": residues, "pair": pair, "mapping": mapping}
    settings |= {"topology": topology, "stride": stride, "seed": seed, "threads": threads}
    table = compare_ensembles(reference, ensembles, start=start, atoms=atoms, **settings)
    with open_table(COLUMNS, output, format) as add:
        for row in table.iter_rows(named=True):
            add(row)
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
    """Compare the crystal forms of each protein or nucleic acid, as a control for ensembles.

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
    check_outputs(output, format, report=report, inputs=[*structures, *(ensembles or ())])
    table = crystal_forms(structures, threads=threads)
    if report:
        write_forms_report(table, ensemble_stats(ensembles, seed=seed, threads=threads) if ensembles else None, report)
    write_frame(table, output, format)
    return int((table["status"] == "error").any())


@Parameter(name="*", group="Refinement")
@dataclass(frozen=True)
class RefinementFlags:
    ptls: str | None = None
    """The share of atoms that the TLS model is fitted to. Of several values, with commas between them, the largest
    whose R-free is lower than the input's is chosen. The default is 0.9, or less if R-free does not gain there."""
    exhaustive: bool = False
    """Try the paper's eight values of pTLS, from 0 to 1."""
    restraints: Path | None = None
    """A CIF file of restraints for ligands."""
    column: str | None = None
    """The column of amplitudes or intensities. By default it is chosen and stated."""
    free_flag: str | None = None
    """The free set, as LABEL, VALUE or LABEL=VALUE."""
    equilibration: float = 10
    """The length of the equilibration, in units of the averaging time."""
    acquisition: float = 20
    """The length of the acquisition, in units of the averaging time."""
    members: int = 200
    """About how many members to keep."""
    cluster: ClusterOption = None


def _refine(
    make: Callable[..., "EnsembleResult"],
    inputs: list[str],
    output: Path,
    flags: RefinementFlags,
    form: Format | None,
    **keywords: Any,
) -> int:
    """Make an ensemble with the refinement's flags, print its summary, and return the exit status."""
    from ..xray.choice import EXHAUSTIVE_PTLS

    keywords |= vars(flags)
    try:
        values = list(map(float, (keywords.pop("ptls") or "").replace(",", " ").split()))
    except ValueError:
        raise InputError(f"{worded('--ptls')} takes numbers from 0 to 1, such as 0.6,0.8, not {flags.ptls!r}") from None
    if keywords.pop("exhaustive"):
        values += EXHAUSTIVE_PTLS
    with progress("Refining") as advance:
        result = make(*inputs, output, progress=advance, ptls=values or None, **keywords)
    print_summary(result, output, form)
    return int(not result.summary.get("fits", True) or result.summary.get("failed_runs", 0) > 0)


@ensemble.command
def xray(
    model: str,
    reflections: str,
    /,
    *,
    output: FolderOption,
    flags: RefinementFlags = RefinementFlags(),
    seed: SeedOption = 0,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Refine an ensemble against a crystal's reflections.

    Parameters
    ----------
    model
        The refined structure, as PDB or mmCIF with its cell.
    reflections
        An MTZ or structure-factor mmCIF file with a free set.
    """
    from ..workflows.ensembles import xray_ensemble

    return _refine(xray_ensemble, [model, reflections], output, flags, format, seed=seed, threads=threads)


@ensemble.command
def from_pdb(
    pdb_id: str,
    /,
    *,
    output: FolderOption,
    threshold: float = 3.5,
    flags: RefinementFlags = RefinementFlags(),
    seed: SeedOption = 0,
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Download an entry, and make its NMR or X-ray ensemble.

    Parameters
    ----------
    pdb_id
        The entry's id, such as 2AXD or pdb_00002axd.
    threshold
        For an NMR entry, the threshold of `ensemble nmr`, in Å.
    """
    from ..workflows.ensembles import pdb_ensemble

    return _refine(pdb_ensemble, [pdb_id], output, flags, format, threshold=threshold, seed=seed, threads=threads)
