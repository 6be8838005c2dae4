"""Options that several subcommands take."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..io.files import require_page_name
from ..io.provenance import running_settings
from ..io.tables import Format, table_format
from ..options import Options, Protocol, Selection
from ..parallel.workers import thread_count


@dataclass(frozen=True)
class PolymerSelection(Selection):
    """The selection of a command that scores no ligand."""

    chain: Annotated[str | None, Parameter(help="The chains to use, by author id, as in A or R,P.")] = None
    ligand: Annotated[str | None, Parameter(parse=False)] = None
    target_ligands: Annotated[str | None, Parameter(parse=False)] = None


OUTPUT = Parameter(name=["--output", "-o"])
FormatOption = Annotated[Format | None, Parameter(help="Default: `table` on a terminal, `tsv` in a pipe.")]
OutputOption = Annotated[Path | None, OUTPUT, Parameter(help="Write to a .tsv, .csv, .json or .parquet file.")]
ThreadsOption = Annotated[int | None, Parameter(help="Default: all available cores. Results do not depend on it.")]
MeasuresOption = Annotated[
    str,
    Parameter(help="Measures or sets (casp, backbone, interface, nucleic, ligand, all); see `foldgauge measures`."),
]
_TARGET = Parameter(name="*", group="Target", allow_leading_hyphen=True)
SelectionFlags = Annotated[Selection, _TARGET]
PolymerSelectionFlags = Annotated[PolymerSelection, _TARGET]
ScoringFlags = Annotated[Options, Parameter(name="*", group="Pairing and scoring")]
ProtocolOption = Annotated[
    Protocol,
    Parameter(help="MolProbity as it runs today, or as it ran for CASP's tables of proteins and of nucleic acids."),
]
TopologyOption = Annotated[
    str | None,
    Parameter(
        help="The PDB, mmCIF, GRO or PSF file that names the atoms of an XTC, TRR or DCD trajectory. For several give "
        "a list with commas, or a pattern such as `{folder}/topology.pdb`."
    ),
]
StrideOption = Annotated[int, Parameter(help="Take only every so many frames of a trajectory, or models of a file.")]
FolderOption = Annotated[Path, OUTPUT, Parameter(help="The folder for the results.")]
SeedOption = Annotated[int, Parameter(help="The seed of the random draws.")]
ClusterOption = Annotated[str | None, Parameter(help="Run on the Dask scheduler at this address.")]
ExperimentOption = Annotated[
    Literal["xray", "nmr"] | None, Parameter(help="How the target was determined, if its file does not say.")
]


def check_outputs(
    output: Path | None,
    form: Format | None,
    *tables: Path | None,
    report: Path | None = None,
    inputs: Iterable[object] = (),
) -> None:
    """Check the output files that a command's options name, so that a bad one is refused before the work starts."""
    from ..io.outputs import require_replaceable

    if report:
        require_page_name(report)
    outputs, inputs = [output, *tables, report], list(inputs)
    require_replaceable(outputs, [*inputs, *(_ligand_files(inputs) if any(outputs) else ())])
    table_format(output, form)
    for table in tables:
        table_format(table, None)


def _ligand_files(inputs: Iterable[object]) -> Iterator[str]:
    """The files that the running command's options name beside these inputs."""
    from ..io.folders import files_in
    from ..io.ligand_files import files_of

    for pattern in filter(None, map(running_settings().get, ("target_ligands", "model_ligands", "topology"))):
        names = (
            name for given in inputs if isinstance(given, str | os.PathLike) for name in files_in(os.fspath(given))
        )
        yield from (file.name for name in names for file in files_of(name, pattern))


def limit_threads(threads: int | None) -> None:
    """Limit Polars's threads. Call this before Polars is imported, which is when it sizes its pool."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(thread_count(threads))
