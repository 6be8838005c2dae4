"""Score many models against one target."""

import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..errors import InputError
from ..io.tables import frame
from ..measures.catalogue import Measures, applicable_sets, are_built_in, resolve
from ..measures.measure import Measure
from ..measures.pose import POSE_RMSD, frame_of
from ..options import Options, ScoringKeywords, Selection, split_keywords
from ..pairing.comparison import Comparison, Poses, pair
from ..pairing.counterparts import scored_pairs
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..structure.ligands import Ligand
from ..structure.structure import Structure
from ..text import worded
from .chains import Scores, with_most_chains
from .models import Batch, Model, Models, rereadable, with_frames, with_ligand_files
from .result import Result, evaluate, long_rows, residue_columns, score_columns

if TYPE_CHECKING:
    import polars as pl

_log = logging.getLogger("foldgauge")


def score(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> "pl.DataFrame":
    """Score models against a target.

    Parameters
    ----------
    target : path, Structure or Target
        Of several conformers the first is used. A `Target` keeps its preparation between calls, and is itself given
        `chain`, `residues`, `assembly`, `ligand` and `target_ligands`.
    models : path or Structure, or an iterable of them
        A path is a file, a folder or an archive. Biotite's and gemmi's structures are taken too. An SDF holds
        docking poses in the target's own receptor, a row each.
    measures : str or Measure, or an iterable of them
        Names from `CATALOGUE` or the sets `casp`, `backbone`, `interface`, `nucleic`, `ligand` and `all`, in a list
        or with commas.
    threads : int, optional
        By default all available cores are used. Results do not depend on it.
    chain : str, optional
        The author's ids of the target's chains that count, as in `"A"`, `"R,P"` or `"all"`. `"H+L,A"` makes H and L
        one side of an interface. By default a model is scored on the chains that it has.
    residues : str, optional
        Cuts the target to ranges of the author's numbers, as in `"12-45,60-99"` or `"A:12-45,B:3-80"`.
    assembly : str, optional
        Builds the target's biological assembly with this id, usually `"1"`.
    ligand : str, optional
        The target's ligands that count, by name or id, as in `"ATP,A:301"`. By default those count that a model has.
    target_ligands, model_ligands : str, optional
        SDF, MOL or PDB files, with commas, whose ligands take the place of those in the structure's own file. For
        several models give a pattern, such as `"{model}_ligand*.sdf"` or `"{folder}/ligand.sdf"`.
    search : {"casp", "thorough"}
        How hard GDT searches. The default agrees with CASP's published values, and the other finds a little more.
    protocol : {"current", "casp"}
        MolProbity as it runs today (the default), or as it ran for CASP's tables of proteins and of nucleic acids.
    mapping : str, optional
        The model's chain for some or all of the target's, as in `"R:A,P:B"`. The others are found.
    pair : {"auto", "number", "order", "sequence"}
        How residues are paired. The default uses numbers or sequence, and refuses a model of another protein. The
        others take any sequence, such as a design's.
    superpose_on : str, optional
        Residues of the target's file, written like `residues`. Adds `pose_rmsd`, the CA RMSD after a fit on them.
    topology : path, optional
        The PDB, mmCIF, GRO or PSF file that names the atoms of models that are XTC, TRR or DCD trajectories. Of a list,
        each takes the one with its number of atoms. A pattern is written as for `model_ligands`.
    stride : int
        Takes only every so many frames of a trajectory, or models of a file, from the first on.

    Returns
    -------
    polars.DataFrame
        A row for each model, in the order given. A model that cannot be scored has the `status` `error`, and an
        undefined measure is null. `note` gives the cause of either, and says how the model was paired.

    Raises
    ------
    InputError
        If the target or an option cannot be used, or no model is given.

    Examples
    --------
    >>> import foldgauge
    >>> target = "examples/round/targets/kunitz.pdb.gz"
    >>> foldgauge.score(target, "examples/round/models/kunitz", measures="gdt_ts,lddt").columns
    ['model', 'status', 'note', 'target_length', 'matched', 'gdt_ts', 'lddt', 'chains']
    >>> foldgauge.score(target, target, residues="11-60").select("matched", "gdt_ts").rows()
    [(50, 100.0)]
    """
    selection, chosen = split_keywords(options)
    used, results = start_scoring(read_target(target, selection), models, measures, chosen, threads)
    return frame(score_columns(used), results.map(Result.row))


def score_residues(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> "pl.DataFrame":
    """Score models against a target, residue by residue.

    Parameters
    ----------
    target, models, measures, threads, **options
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each model and residue of the target, with `ca_distance` in Å, each measure that has per-residue
        values, and the model's `plddt`. A model that cannot be scored is only logged.

    Examples
    --------
    >>> import foldgauge
    >>> target = "examples/round/targets/kunitz.pdb.gz"
    >>> foldgauge.score_residues(target, target, measures="lddt").select("number", "residue", "lddt").row(0)
    (1, 'ASP', 1.0)
    """
    selection, chosen = split_keywords(options)
    used, results = start_scoring(read_target(target, selection), models, measures, chosen, threads)
    return frame(residue_columns(used), long_rows(results, Result.residue_rows))


def score_each(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> Iterator[Result]:
    """Score models against a target one at a time, so that memory does not grow with their number.

    Parameters
    ----------
    target, models, measures, threads, **options
        As in `score`.

    Returns
    -------
    iterator of Result
        One for each model, in the order given.

    Examples
    --------
    >>> import foldgauge
    >>> target = "examples/round/targets/kunitz.pdb.gz"
    >>> [(result.status, result.scores["gdt_ts"].value) for result in foldgauge.score_each(target, target)]
    [('ok', 100.0)]
    """
    selection, chosen = split_keywords(options)
    return iter(start_scoring(read_target(target, selection), models, measures, chosen, threads)[1])


def start_scoring(
    target: Target,
    models: Models,
    measures: Measures,
    options: Options,
    threads: int | None,
    *,
    over_members: bool = False,
    among: Models | None = None,
    prepare: Callable[[Comparison], object] | None = None,
) -> tuple[tuple[Measure, ...], Batch[Result]]:
    """Return the measures, of which a complex may have more, and the results, which are computed as they are read.

    `over_members` is as in `evaluate`. With `among`, which may be empty, all models are scored on the most chains that
    any of them or of those has.
    `prepare` is called on each comparison before its measures, which can then share what it has derived.
    """
    measures = measures if isinstance(measures, str | Measure) else list(measures)
    chosen, threads = resolve(measures), thread_count(threads)
    scored_pairs(target, options)  # A chain that the target lacks is refused at once.
    given = with_frames(models, options)
    if options.model_ligands is not None:
        given = with_ligand_files(given, options.model_ligands)
    if among is not None and not target.is_fixed:
        given = list(map(rereadable, given))
        target = with_most_chains(target, [*given, *with_frames(among, options)], options, threads)
    elif not target.is_fixed:
        _log.warning("The target has chains %s. Each model is scored on those that it has.", target.chain_list())
    chosen = resolve(measures, applicable=applicable_sets(target))
    if options.superpose_on is not None:
        frame_of(target, options.superpose_on)  # A selection that fits nothing is refused at once.
        chosen = resolve([*chosen, POSE_RMSD])

    def run(name: str, model: Structure | Ligand, poses: Poses | None = None) -> Result:
        comparison = pair(target, model, options, poses)
        if prepare and not comparison.pose:
            prepare(comparison)
        return evaluate(name, comparison, chosen, over_members=over_members)

    return chosen, Scores(run, Result, given, threads, are_built_in(chosen), of_pose=run, target=target)


def as_prepared(target: Target, selection: Selection) -> Target:
    if selection != Selection():
        raise InputError(
            "give residues, chain, assembly, ligand and target_ligands to Target(...) when the target is prepared"
        )
    return target


def read_target(source: Target | Model, selection: Selection) -> Target:
    """Make the target for scores against one conformer, and log how it was read."""
    if isinstance(source, Target):
        return as_prepared(source, selection)
    if isinstance(source, str | os.PathLike) and (members := Path(source, "ensemble.cif")).is_file():
        raise InputError(f"{source} is the folder of an ensemble; give {members} to use its first member")
    target = Target(source, **vars(selection))
    if target.is_ensemble:
        count = len(target.conformers)
        _log.warning(
            worded("The target has %d conformers and the first is used; `foldgauge uncertainty` uses all."), count
        )
    for notice in target.notices():
        _log.warning("%s", notice)
    return target
