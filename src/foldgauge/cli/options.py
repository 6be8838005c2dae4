"""Options that several subcommands take."""

import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..errors import InputError
from ..table import Format
from ..threads import thread_count

FormatOption = Annotated[Format | None, Parameter(help="Default: `table` on a terminal, `tsv` in a pipe.")]
OutputOption = Annotated[
    Path | None, Parameter(name=["--output", "-o"], help="Write to a .tsv, .csv, .json or .parquet file.")
]
ThreadsOption = Annotated[int | None, Parameter(help="Default: all available cores. Results do not depend on it.")]
MeasuresOption = Annotated[
    str, Parameter(help="Measures or sets (casp, backbone, all), with commas. `foldgauge measures` lists them.")
]
ResiduesOption = Annotated[
    str | None, Parameter(allow_leading_hyphen=True, help="Cut the target to these residue numbers, as in 12-45,60-99.")
]
ChainOption = Annotated[str | None, Parameter(help="The target's chain, by author id.")]
SearchOption = Annotated[
    Literal["casp", "thorough"],
    Parameter(help="How hard GDT searches: `casp` agrees with the published values, `thorough` finds a little more."),
]
ProtocolOption = Annotated[
    Literal["current", "casp"],
    Parameter(help="MolProbity as it runs today, or as it ran for the CASP13 and 14 tables (flips, an older radius)."),
]
FolderOption = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder for the results.")]
SeedOption = Annotated[int, Parameter(help="For the random draws.")]
ClusterOption = Annotated[str | None, Parameter(help="Run on the Dask scheduler at this address.")]
ExperimentOption = Annotated[
    Literal["xray", "nmr"] | None, Parameter(help="How the target was determined, if its file does not say.")
]


def require_different(*outputs: Path | None) -> None:
    paths = [path.resolve() for path in outputs if path]
    if len(set(paths)) < len(paths):
        raise InputError("two of the output options name the same file")


def limit_threads(threads: int | None) -> None:
    """Polars sizes its pool when it is imported, so call this before."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(thread_count(threads))
