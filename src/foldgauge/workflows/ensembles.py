"""Make the ensemble of an NMR entry, a crystal or a PDB id, and write its output folder."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from ..ensembles.ensemble import FLEXIBLE, member_ligands, read_ensemble, write_members
from ..ensembles.nmr import Trimmed, trim
from ..ensembles.spread import spread
from ..errors import InputError
from ..io.downloads import fetch_entry
from ..io.files import write_file
from ..io.folder_record import XRAY_RUNS
from ..io.outputs import REPORT, OutputFolder
from ..io.provenance import recorded
from ..io.tables import write_frame
from ..options import Options, Selection, SelectionKeywords
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..report.ensembles import SHOWN_MEMBERS, members_layer, residue_track
from ..report.figures.ensembles import CRYSTAL_FORMS, against_ptls, fluctuation
from ..report.page import View, write_page
from ..report.tables import table
from ..scoring.models import Models, as_iterable, as_text, source_files
from ..structure.ensemble import Ensemble
from ..structure.header import Experiment
from ..xray.choice import DEFAULT_PTLS, best_run
from ..xray.refine import Settings
from ..xray.refinement import RunProgress, read_inputs, refine_all
from ..xray.runs import Run, publish_files, require_room

_log = logging.getLogger("foldgauge")
SUMMARY_FORMAT = 1
ENSEMBLE_FILES = ("ensemble.cif", "ensemble.pdb", "fluctuation.tsv", "summary.json", REPORT)


@dataclass(frozen=True)
class EnsembleResult:
    """What `nmr_ensemble`, `xray_ensemble` and `pdb_ensemble` return.

    Attributes
    ----------
    summary : dict
        The figures of `summary.json`: those of `ensemble_stats` for NMR, and the R values for a crystal.
    fluctuation : polars.DataFrame
        Each residue's `rmsf` and `max_distance` in Å, and whether it is `kept`.
    ensemble : Ensemble
        The members' proteins and nucleic acids. It serves as the target of `uncertainty` and `compare`.
    """

    summary: dict[str, Any]
    fluctuation: pl.DataFrame = field(repr=False)
    ensemble: Ensemble = field(repr=False)


def write_ensemble(
    trimmed: Trimmed,
    folder: Path,
    summary: Mapping[str, Any],
    experiment: Experiment,
    threshold: float | None,
    *,
    template: str | None = None,
    **more: Any,
) -> EnsembleResult:
    """The files that go beside every ensemble. `more` goes to the page."""
    residues = trimmed.fluctuation()
    write_frame(residues, folder / "fluctuation.tsv")
    # Both layers hang on the whole structure, and so share its centre.
    whole = trimmed.whole
    layers = [members_layer("Members", whole, coloured=True, residues=trimmed.kept)]
    if not trimmed.kept.all():
        layers.append(
            replace(members_layer("Removed residues", whole, coloured=False, residues=~trimmed.kept), shown=False)
        )
    atoms = whole.structure.polymers.trace_name
    caption = (
        f"{atoms} fluctuation. Point at a residue to find it in the 3D view, which shows up to {SHOWN_MEMBERS} members."
    )
    name = Path(summary["ensemble"]).name
    figure = fluctuation(name, residues, threshold, atoms)
    view = View("fluctuation", figure, caption, layers, residue_track(whole, residues))
    shown = table(residues.rename({"number": "residue_number"}))
    given: dict[str, Any] = {"summary": summary, "residues": shown, "total": len(residues), "views": [view]}
    given |= {"name": name, "has_nucleotides": whole.structure.polymers.has_nucleotides}
    given["atoms"] = atoms
    write_page(template or f"ensemble_{experiment}.html", folder / REPORT, figures=folder / "figures", **given, **more)
    text = json.dumps({**summary, "experiment": experiment, "format": SUMMARY_FORMAT}, indent=1)
    write_file(folder / "summary.json", f"{text}\n".encode())
    return EnsembleResult(dict(summary), residues, trimmed.ensemble)


@recorded("ensemble nmr")
def nmr_ensemble(
    source: Target | Models,
    output: str | os.PathLike[str] | None = None,
    *,
    threshold: float = FLEXIBLE,
    topology: str | None = None,
    stride: int = 1,
    seed: int = 0,
    threads: int | None = None,
    **selection: Unpack[SelectionKeywords],
) -> EnsembleResult:
    """Superpose the members of an ensemble and remove its floppy residues, as CASP does.

    Parameters
    ----------
    source : path, Ensemble, Target, or an iterable of Structures
        A path is a file with several models, a trajectory, or a folder of files.
    output : path, optional
        The folder for the ensemble, its tables and its report. Without it nothing is written.
    threshold : float
        A residue is removed if any two members' CA or C3' atoms are further apart than this, in Å.
    topology, stride, seed, threads, **selection
        As in `ensemble_stats`.

    Returns
    -------
    EnsembleResult

    Examples
    --------
    >>> import foldgauge
    >>> trimmed = foldgauge.nmr_ensemble("examples/chemokine_nmr.pdb.gz")
    >>> len(trimmed.ensemble), len(trimmed.ensemble.structure) == trimmed.fluctuation["kept"].sum()
    (12, True)
    """
    items = [] if isinstance(source, Target) else list(as_iterable(source))
    options = Options(topology=topology, stride=stride)
    target = read_ensemble(source if isinstance(source, Target) else items, Selection(**selection), options)
    folder = None if output is None else OutputFolder(output, ENSEMBLE_FILES, source_files([*items, target, topology]))
    trimmed = trim(target, threshold)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else target.unit.name
    summary = {"ensemble": as_text(name), **spread(trimmed.ensemble, seed, threads), "threshold": threshold}
    if folder is None:
        return EnsembleResult(summary, trimmed.fluctuation(), trimmed.ensemble)
    experiment = target.unit.header.experiment or "nmr"
    with folder.writing() as new:
        write_members(trimmed.ensemble, member_ligands(target, trimmed.whole), new, experiment)
        return write_ensemble(trimmed, new, summary, experiment, threshold, template="ensemble_nmr.html")


CLEARLY_WORSE = 0.02  # of R-free above the input's, beyond what another seed would change
MAX_RUNS = 32


@recorded("ensemble xray")
def xray_ensemble(
    model: str | os.PathLike[str],
    reflections: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    ptls: float | Iterable[float] | None = None,
    restraints: str | os.PathLike[str] | None = None,
    column: str | None = None,
    free_flag: str | None = None,
    equilibration: float = Settings.equilibration,
    acquisition: float = Settings.acquisition,
    members: int = Settings.members,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    progress: RunProgress | None = None,
) -> EnsembleResult:
    """Refine an ensemble against a crystal's reflections at one or more values of pTLS, and choose among them.

    The largest pTLS whose R-free is lower than the input's is chosen. If there is none, the lowest R-free is.

    Parameters
    ----------
    model, reflections : path
        The crystal structure, and its reflections as MTZ or mmCIF.
    output : path
        The folder for the results and all runs. Runs that it already holds are not repeated, and take part in the
        choice. Those of other inputs or settings are set aside there until they are asked for again.
    ptls : float, or an iterable of floats, optional
        The share of atoms that the TLS model is fitted to. A lower value leaves more motion to the members. By default
        0.9 is tried, and lower values only if R-free does not gain.
    restraints : path, optional
        A monomer-library CIF file for ligands, which otherwise keep the geometry of the input.
    column, free_flag : str, optional
        Override the choice of the data and of the free set.
    equilibration, acquisition : float
        The lengths of the two phases, in units of the averaging time.
    members, seed : int
        The most members that are kept, and the seed of the dynamics.
    threads, cluster
        As in `assess`.
    progress : function, optional
        Called as `progress(percent, 100, text)`.

    Returns
    -------
    EnsembleResult
        Its summary's `fits` is false if the ensemble fits the data clearly worse than the input does.

    Examples
    --------
    >>> import foldgauge
    >>> refined = foldgauge.xray_ensemble("model.cif", "data.mtz", "results/crystal")  # doctest: +SKIP
    """
    out = Path(output)
    asked = DEFAULT_PTLS if ptls is None else ptls if isinstance(ptls, Iterable) else [ptls]
    values = sorted(set(map(float, asked)))
    if not 0 < len(values) <= MAX_RUNS:
        raise InputError(f"give 1 to {MAX_RUNS} values of pTLS, not {len(values)}")
    # Making the settings checks them, before anything is read.
    settings, *_ = (Settings(value, seed, float(equilibration), float(acquisition), members) for value in values)
    folder = OutputFolder(out, [*ENSEMBLE_FILES, "runs.tsv"], [model, reflections, restraints], stored=XRAY_RUNS)
    require_room(out, values, [model, reflections, restraints])
    inputs = read_inputs(model, reflections, restraints, column, free_flag)
    _log.warning("%s.", inputs.reflections.choice)

    wanted = None if ptls is None else values
    runs, ensemble, failures = refine_all(out, inputs, settings, wanted, thread_count(threads), cluster, progress)
    best = best_run(runs)
    notices = [*dict.fromkeys(text for run in runs for text in run.notices)]
    notices += [f"The run at pTLS {value:g} failed: {failures[value]}" for value in sorted(failures)]
    if wanted and best.figures["ptls"] not in wanted:
        notices.append(
            f"The earlier run at pTLS {best.figures['ptls']:g} is chosen over those that were asked for. "
            "To use another run, give its ptls_ folder as the ensemble."
        )
    r_free, start_r_free = best.figures["r_free"], best.figures["start_r_free"]
    fits = r_free <= start_r_free + CLEARLY_WORSE
    if not fits:
        notices.append(
            f"The ensemble fits the data clearly worse than its input (R-free {r_free:.3f} against "
            f"{start_r_free:.3f}). Do not use it for error bars; try other values of pTLS."
        )
    summary = {"ensemble": inputs.origin["model"], **best.figures, "fits": fits, "failed_runs": len(failures)}
    with folder.writing() as new:
        if not publish_files(best, new):
            notices.append("There is no ensemble.pdb: that format cannot hold this ensemble, or its run lost the file.")
        for notice in notices:
            _log.warning("%s", notice)
        return _describe(new, ensemble, summary, runs, [f"{inputs.reflections.choice}.", *notices])


def _describe(
    out: Path, ensemble: Ensemble, summary: dict[str, Any], runs: list[Run], notices: list[str]
) -> EnsembleResult:
    rows = pl.DataFrame([run.figures for run in runs])
    rows = rows.select("ptls", "r_work", "r_free", pl.exclude("ptls", "r_work", "r_free"))
    write_frame(rows, out / "runs.tsv")
    whole = Trimmed(ensemble, np.ones(len(ensemble.structure), bool))
    chart = against_ptls(Path(summary["ensemble"]).name, rows, summary["ptls"])
    page: dict[str, Any] = {"runs": table(rows), "chart": chart}
    return write_ensemble(whole, out, summary, "xray", None, crystal_forms=CRYSTAL_FORMS, notices=notices, **page)


def pdb_ensemble(
    pdb_id: str,
    output: str | os.PathLike[str],
    *,
    threshold: float = FLEXIBLE,
    seed: int = 0,
    threads: int | None = None,
    **refinement: Any,
) -> EnsembleResult:
    """Download a PDB entry, and run `nmr_ensemble` or `xray_ensemble` on it, whichever suits it.

    Parameters
    ----------
    pdb_id : str
        Such as `"2AXD"` or `"pdb_00002axd"`.
    output, threshold, seed, threads
        As in `nmr_ensemble`. `threshold` does not apply to a crystal.
    **refinement
        Further keywords of `xray_ensemble`.

    Returns
    -------
    EnsembleResult

    Examples
    --------
    >>> import foldgauge
    >>> ensemble = foldgauge.pdb_ensemble("2AXD", "results/2axd").ensemble  # doctest: +SKIP
    """
    entry = fetch_entry(pdb_id)
    _log.warning("The files are from %s.", entry.origin)
    if entry.reflections:
        return xray_ensemble(entry.coordinates, entry.reflections, output, seed=seed, threads=threads, **refinement)
    return nmr_ensemble(entry.coordinates, output, threshold=threshold, seed=seed, threads=threads)
