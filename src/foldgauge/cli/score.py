"""`foldgauge score`"""

import functools
from pathlib import Path

from ..errors import InputError
from ..options import Options, Selection
from .options import (
    FormatOption,
    MeasuresOption,
    OutputOption,
    ScoringFlags,
    SelectionFlags,
    ThreadsOption,
    check_outputs,
)


def score(
    target: str,
    /,
    *models: str,
    measures: MeasuresOption = "casp",
    selection: SelectionFlags = Selection(),
    options: ScoringFlags = Options(),
    per_residue: Path | None = None,
    per_interface: Path | None = None,
    per_ligand: Path | None = None,
    gdt_curve: Path | None = None,
    superposed: Path | None = None,
    b_factor: str = "ca_distance",
    report: Path | None = None,
    format: FormatOption = None,
    output: OutputOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Score models against a target, a row for each.

    Parameters
    ----------
    target
        The experimental structure: PDB, mmCIF or BinaryCIF, compressed or not.
    models
        PDB, CASP TS, mmCIF or BinaryCIF files, folders or archives of them, or a predictor's output. Docking poses in
        an SDF and the frames of an XTC, TRR, DCD or GRO file get a row each.
    per_residue
        Also write each residue's values to this table.
    per_interface
        Also write DockQ and its parts for each pair of touching chains to this table.
    per_ligand
        Also write the scores of each of the target's ligands to this table.
    gdt_curve
        Also write the GDT count at 20 cutoffs, with each superposition, to this table.
    superposed
        Also write the models, superposed on the target, into this folder.
    b_factor
        What the B-factor column of --superposed holds: ca_distance, or a per-residue measure such as lddt.
    report
        Also write an HTML page with the scores, the models' landscape, the ligands' poses and 3D views.
    """
    from ..scoring.batch import read_target, start_scoring
    from ..scoring.interfaces import INTERFACE_COLUMNS, interface_rows
    from ..scoring.ligands import ligand_columns, ligand_rows
    from ..scoring.result import CURVE_COLUMNS, Result, profile_measure, residue_columns, score_columns
    from .results import structure_folder, write_results

    if not models:
        raise InputError("give one or more models after the target")
    tables = per_residue, per_interface, per_ligand, gdt_curve
    check_outputs(output, format, *tables, report=report, inputs=(target, *models))
    folder = structure_folder(superposed, "superposed", (target, *models))
    profile_measure(b_factor)
    unit, page = read_target(target, selection), None
    if report:
        from ..ranking.landscape import pictures
        from ..report.target import TargetReport
    chosen, results = start_scoring(unit, models, measures, options, threads, prepare=pictures if report else None)
    if report:
        page = TargetReport(unit, chosen, threads)
    status = write_results(
        results,
        "Scoring",
        score_columns(chosen),
        output,
        format,
        (per_residue, residue_columns(chosen), Result.residue_rows),
        (per_interface, INTERFACE_COLUMNS, interface_rows),
        (per_ligand, ligand_columns(chosen), functools.partial(ligand_rows, measures=chosen)),
        (gdt_curve, CURVE_COLUMNS, Result.curve_rows),
        structures=(folder, "superposed", lambda result: result.superposed(b_factor)) if folder else None,
        watch=page.add if page else None,
    )
    if page and report:
        page.write(report, page.landscapes())
    return status
