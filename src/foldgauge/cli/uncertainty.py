"""`foldgauge uncertainty`"""

import contextlib
from pathlib import Path

from ..errors import InputError
from ..table import open_table
from .bar import counted
from .options import (
    ChainOption,
    FormatOption,
    MeasuresOption,
    OutputOption,
    ResiduesOption,
    SearchOption,
    ThreadsOption,
    require_different,
)


def uncertainty(
    ensemble: str,
    /,
    *models: str,
    measures: MeasuresOption = "gdt_ts,gdt_ha,lddt",
    residues: ResiduesOption = None,
    chain: ChainOption = None,
    search: SearchOption = "casp",
    per_member: Path | None = None,
    report: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Each model's mean, SD and range over the members of an ensemble.

    Parameters
    ----------
    ensemble
        A file with several models, a folder of files, or the output folder of `foldgauge ensemble`.
    models
        Files, folders or archives.
    per_member
        Also write the score against each member to this table.
    report
        Also write an HTML page.
    """
    from ..ensembles.ensemble import read_ensemble
    from ..ensembles.uncertainty import columns, member_columns, spreads, varying

    if not models:
        raise InputError("give one or more models after the ensemble")
    require_different(output, per_member, report=report, inputs=(ensemble, *models))
    chosen, page, failed = varying(measures), None, False
    results = spreads(read_ensemble(ensemble, residues, chain), models, chosen, search, threads)
    if report:
        from ..report.ensembles import UncertaintyReport

        page = UncertaintyReport(chosen)
    with contextlib.ExitStack() as stack:
        add_member = stack.enter_context(open_table(member_columns(chosen), per_member)) if per_member else None
        add = stack.enter_context(open_table(columns(chosen), output, format))
        for result in counted(page.watch(results) if page else results, "Scoring", output, format):
            add(result.row())
            failed |= result.comparison is None
            if add_member:
                list(map(add_member, result.member_rows()))
    if page and report:
        page.write(report)
    return int(failed)
