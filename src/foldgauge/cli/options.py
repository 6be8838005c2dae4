"""Options that several subcommands take."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..errors import InputError
from ..files import require_page_name, require_spared
from ..table import Format
from ..threads import thread_count

FormatOption = Annotated[Format | None, Parameter(help="Default: `table` on a terminal, `tsv` in a pipe.")]
OutputOption = Annotated[
    Path | None, Parameter(name=["--output", "-o"], help="Write to a .tsv, .csv, .json or .parquet file.")
]
ThreadsOption = Annotated[int | None, Parameter(help="Default: all available cores. Results do not depend on it.")]
MeasuresOption = Annotated[
    str,
    Parameter(help="Measures or sets (casp, backbone, interface, all), with commas; see `foldgauge measures`."),
]
ResiduesOption = Annotated[
    str | None,
    Parameter(allow_leading_hyphen=True, help="Cut the target to these residues, as in 12-45,60-99 or A:12-45,B:3-80."),
]
ChainOption = Annotated[str | None, Parameter(help="The target's chain or chains, by author id, as in A or R,P.")]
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


def require_different(
    *outputs: Path | None, report: Path | None = None, inputs: Sequence[str | Path | None] = ()
) -> None:
    """Refuse outputs that would replace each other, an input, or a structure file in a folder among the inputs."""
    from ..structure.sources import is_other_file

    if report:
        require_page_name(report)
    paths = [path.resolve() for path in (*outputs, report) if path]
    structures = [path for path in paths if not is_other_file(path.name)]
    inside = [path for path in structures if any(own and Path(own).resolve() in path.parents for own in inputs)]
    require_spared([*inputs, *inside], *paths)
    if len(set(paths)) < len(paths):
        raise InputError("two of the output options name the same file")


def limit_threads(threads: int | None) -> None:
    """Polars sizes its pool when it is imported, so call this before."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(thread_count(threads))
