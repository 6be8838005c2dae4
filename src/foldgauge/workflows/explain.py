"""Explain one model, and write the output folder of `explain`."""

import itertools
import logging
import numbers
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

import numpy as np

from ..errors import InputError
from ..io.outputs import REPORT, OutputFolder
from ..io.provenance import recorded
from ..io.tables import write_frame
from ..io.viewer_scripts import write_viewer_scripts
from ..io.writing import structure_text
from ..measures.catalogue import Measures
from ..measures.rmsd import ca_distances
from ..options import ScoringKeywords, split_keywords
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..scoring.batch import read_target, start_scoring
from ..scoring.diagnosis.domains import EPSILON
from ..scoring.explanation import Explanation, explain_result
from ..scoring.models import Model, source_files
from ..scoring.result import DISTANCE, Result
from ..structure.records import NO_B_FACTOR, ligands_beside
from ..text import worded

LEAST_EPSILON, MOST_EPSILON = 0.5, 10.0  # Å
_TABLES = ("domains", "chains", "segments", "interfaces", "contacts", "ligands")
_STRUCTURES = ("target.pdb", "target.cif", "model.pdb", "model.cif")
_FILES = (*(f"{name}.tsv" for name in _TABLES), *_STRUCTURES, "view.pml", "view.cxc", REPORT)


@recorded("explain")
def explain(
    target: Target | Model,
    model: Model,
    output: str | os.PathLike[str] | None = None,
    *,
    epsilon: float = EPSILON,
    model_number: int = 1,
    measures: Measures = "casp",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> Explanation:
    """Say where and how one model is wrong: domains and hinges, chains, segments, interfaces and ligands.

    Parameters
    ----------
    target : path, Structure or Target
        Of several conformers the first is used.
    model : path or Structure
    output : path, optional
        The folder for the tables, both structures superposed, `view.pml`, `view.cxc` and `report.html`. Without it
        nothing is written.
    epsilon : float
        A residue fits if its domain's superposition brings it within this many Å, from 0.5 to 10. A smaller value
        finds more domains and more wrong segments.
    model_number : int
        Which model to explain if the path holds several, from 1, in the order of the rows of `score`. In a
        predictor's folder the first is the most confident.
    measures, threads, **options
        As in `score`.

    Returns
    -------
    Explanation

    Raises
    ------
    InputError
        If the target, the model or an option cannot be used.

    Examples
    --------
    >>> import foldgauge
    >>> found = foldgauge.explain("examples/round/targets/ldh.pdb.gz", "examples/round/models/ldh/dahlia.pdb.gz")
    >>> [(span, round(angle)) for span, angle in found.domains["span", "angle"].rows()]
    [('22-99', 0), ('100-163', 32)]
    """
    if not (isinstance(epsilon, numbers.Real) and LEAST_EPSILON <= epsilon <= MOST_EPSILON):
        raise InputError(f"epsilon must be from {LEAST_EPSILON:g} to {MOST_EPSILON:g} Å, not {epsilon!r}")
    if not (isinstance(model_number, numbers.Integral) and model_number >= 1):
        raise InputError(f"the model's number must be a whole number from 1, not {model_number!r}")
    (selection, settings), threads = split_keywords(options), thread_count(threads)
    inputs = source_files([target, model, settings.topology, settings.model_ligands, selection.target_ligands])
    folder = None if output is None else OutputFolder(output, _FILES, inputs)
    used, results = start_scoring(read_target(target, selection), model, measures, settings, 1)
    found = explain_result(_chosen(results, model_number), used, float(epsilon))
    if folder:
        from ..report.explanation import write_explanation

        with folder.writing() as new:
            for name in _TABLES:
                write_frame(getattr(found, name), new / f"{name}.tsv")
            _write_structures(found.result, new)
            write_explanation(found, used, new / REPORT, new / "figures", threads)
    return found


def _chosen(results: Iterable[Result], number: int) -> Result:
    last = dict(itertools.islice(enumerate(results, 1), number - 1, number + 1))
    if number not in last:
        raise InputError(f"model number {number} was asked for, but there are fewer models")
    if number == 1 and len(last) > 1:
        notice = worded("There are several models, and the first is explained: %s. --model-number chooses another.")
        logging.getLogger("foldgauge").warning(notice, last[number].model)
    return last[number]


def _write_structures(result: Result, folder: Path) -> None:
    """Both have each residue's distance under the final superposition as their B-factor."""
    comparison = result.compared()
    unit, distances = comparison.target.unit, np.nan_to_num(ca_distances(comparison), nan=NO_B_FACTOR)
    target = structure_text(unit, distances, ligands_beside(comparison.target.conformers[0], unit.chain_names))
    write_viewer_scripts(target.write(folder / "target"), result.superposed(DISTANCE).write(folder / "model"))
