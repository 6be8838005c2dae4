"""`foldgauge align`"""

from pathlib import Path

from ..errors import InputError
from .options import FormatOption, OutputOption, PolymerSelection, PolymerSelectionFlags, ThreadsOption, check_outputs


def align(
    target: str,
    /,
    *templates: str,
    selection: PolymerSelectionFlags = PolymerSelection(),
    alignment: Path | None = None,
    baseline: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Align other proteins or nucleic acids with a target by structure alone, and print a row for each.

    Parameters
    ----------
    target
        The experimental structure: PDB, mmCIF or BinaryCIF, compressed or not.
    templates
        PDB, CASP TS, mmCIF or BinaryCIF files, or folders, tar or zip archives of them.
    alignment
        Also write the aligned residue pairs, with their distances, to this table.
    baseline
        Also write each template's superposed backbone, as a model of the target, into this folder.
    """
    from ..scoring.alignment import COLUMNS, PAIR_COLUMNS, align_each, pair_rows, read_chain
    from ..scoring.alignment import baseline as baseline_of
    from .results import structure_folder, write_results

    if not templates:
        raise InputError("give one or more templates after the target")
    check_outputs(output, format, alignment, inputs=(target, *templates))
    folder = structure_folder(baseline, "baseline", (target, *templates))
    results = align_each(read_chain(target, selection), templates, threads)
    return write_results(
        results,
        "Aligning",
        COLUMNS,
        output,
        format,
        (alignment, PAIR_COLUMNS, pair_rows),
        structures=(folder, "baseline", lambda result: baseline_of(result.compared())) if folder else None,
    )
