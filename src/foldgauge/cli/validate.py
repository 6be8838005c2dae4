"""`foldgauge validate`"""

from pathlib import Path

from ..errors import InputError
from .options import (
    FormatOption,
    OutputOption,
    ProtocolOption,
    StrideOption,
    ThreadsOption,
    TopologyOption,
    check_outputs,
)


def validate(
    *models: str,
    protocol: ProtocolOption = "current",
    topology: TopologyOption = None,
    stride: StrideOption = 1,
    details: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Give each model's MolProbity score, clashes and outliers, with no target.

    Parameters
    ----------
    models
        PDB, CASP TS, mmCIF or BinaryCIF files, or folders, tar or zip archives of them.
    details
        Also write every clash and every outlier residue to this table.
    """
    from ..scoring.validation import COLUMNS, DETAIL_COLUMNS, detail_rows, validate_each
    from .results import write_results

    if not models:
        raise InputError("give one or more models")
    check_outputs(output, format, details, inputs=models)
    results = validate_each(models, protocol=protocol, topology=topology, stride=stride, threads=threads)
    return write_results(results, "Validating", COLUMNS, output, format, (details, DETAIL_COLUMNS, detail_rows))
