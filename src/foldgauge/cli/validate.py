"""`foldgauge validate`"""

import contextlib
from pathlib import Path

from ..errors import InputError
from ..table import open_table
from .bar import counted
from .options import FormatOption, OutputOption, ProtocolOption, ThreadsOption, require_different


def validate(
    *models: str,
    protocol: ProtocolOption = "current",
    details: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """MolProbity's score, clashes and outliers, with no target.

    Parameters
    ----------
    models
        PDB, CASP TS or mmCIF files, or folders, tar or zip archives of them.
    details
        Also write every clash and every outlier residue to this table.
    """
    from ..scoring.validation import COLUMNS, DETAIL_COLUMNS, validate_each

    if not models:
        raise InputError("give one or more models")
    require_different(output, details, inputs=models)
    results, failed = validate_each(models, protocol=protocol, threads=threads), False
    with contextlib.ExitStack() as stack:
        add_detail = stack.enter_context(open_table(DETAIL_COLUMNS, details)) if details else None
        add = stack.enter_context(open_table(COLUMNS, output, format))
        for result in counted(results, "Validating", output, format):
            add(result.row())
            failed |= result.validation is None
            if add_detail:
                list(map(add_detail, result.detail_rows()))
    return int(failed)
