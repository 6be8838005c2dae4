"""`foldgauge align`"""

import contextlib
from pathlib import Path

from ..errors import InputError
from ..table import open_table
from .bar import counted
from .options import ChainOption, FormatOption, OutputOption, ResiduesOption, ThreadsOption, require_different
from .score import unused_stem


def align(
    target: str,
    /,
    *templates: str,
    residues: ResiduesOption = None,
    chain: ChainOption = None,
    alignment: Path | None = None,
    baseline: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Align other proteins with a target by structure alone, a row for each.

    Parameters
    ----------
    target
        The experimental structure: PDB or mmCIF, gzipped or not.
    templates
        PDB, CASP TS or mmCIF files, or folders, tar or zip archives of them.
    alignment
        Also write the aligned residue pairs, with their distances, to this table.
    baseline
        Also write each template's superposed backbone, as a model of the target, into this folder.
    """
    from ..scoring.alignment import COLUMNS, PAIR_COLUMNS, align_each

    if not templates:
        raise InputError("give one or more templates after the target")
    require_different(output, alignment, inputs=(target, *templates))
    if baseline and any(baseline.resolve().is_relative_to(Path(template).resolve()) for template in templates):
        raise InputError(f"{baseline} is inside a folder of templates, where its files would be taken for templates")
    results = align_each(target, templates, residues=residues, chain=chain, threads=threads)
    stems, failed = set[str](), False
    with contextlib.ExitStack() as stack:
        if baseline:
            baseline.mkdir(parents=True, exist_ok=True)
        add_pair = stack.enter_context(open_table(PAIR_COLUMNS, alignment)) if alignment else None
        add = stack.enter_context(open_table(COLUMNS, output, format))
        for result in counted(results, "Aligning", output, format):
            add(result.row())
            failed |= result.comparison is None
            if add_pair:
                list(map(add_pair, result.pair_rows()))
            if baseline and result.comparison is not None:
                result.write_baseline(baseline / unused_stem(result.model, stems, "baseline"))
    return int(failed)
