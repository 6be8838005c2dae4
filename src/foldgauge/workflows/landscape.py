"""Map one target's models, and write the output folder of `landscape`."""

import os
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from ..errors import InputError
from ..io.outputs import REPORT, OutputFolder
from ..io.provenance import recorded
from ..io.tables import write_frame
from ..measures.catalogue import Measures, resolve
from ..measures.gdt import GDT_TS
from ..measures.rmsd import RMSD_ML
from ..options import ScoringKeywords, split_keywords
from ..pairing.target import Target
from ..ranking.landscape import mode_column, pictures, sketch
from ..report.target import TargetReport
from ..scoring.batch import read_target, start_scoring
from ..scoring.models import Model, Models, as_iterable, source_files


@dataclass(frozen=True)
class ModelMap:
    """One target's models on a map, as `landscape` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        Each model's scores, its place (`mds_1`, `mds_2`), its `mode` of GDT_TS, and its `role` if it is marked.
    variance_shares : list of float
        The share of the variance on each of the map's first ten axes.
    """

    table: pl.DataFrame
    variance_shares: list[float]


@recorded("landscape")
def landscape(
    target: Target | Model,
    models: Models,
    output: str | os.PathLike[str] | None = None,
    *,
    measures: Measures = "gdc_all,lddt,sphere_grinder",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> ModelMap:
    """Map a target's models by their RMSDs to each other, and find the modes of their GDT_TS.

    Parameters
    ----------
    target, models, measures, threads, **options
        As in `score`. `gdt_ts` and `rmsd_ml` are always computed.
    output : path, optional
        The folder for `landscape.tsv`, `report.html` and `figures/`. Without it nothing is written.

    Returns
    -------
    ModelMap

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.landscape("examples/round/targets/kunitz.pdb.gz", "examples/round/models/kunitz").table.columns[:7]
    ['model', 'gdt_ts', 'rmsd_ml', 'mds_1', 'mds_2', 'mode', 'role']
    """
    models = list(as_iterable(models))
    inputs = source_files([target, *models])
    folder = None if output is None else OutputFolder(output, ["landscape.tsv", REPORT], inputs)
    chosen = resolve([GDT_TS, RMSD_ML, *resolve(measures)])
    selection, settings = split_keywords(options)
    report = TargetReport(unit := read_target(target, selection), chosen, threads, portraits=bool(folder))
    for result in start_scoring(
        unit, models, chosen, settings, threads, among=(), prepare=pictures if folder else sketch
    )[1]:
        report.add(result)
    scores, landscapes = report.scores(), report.landscapes()
    found = next(iter(landscapes.values()), None)
    if found is None:
        raise InputError(f"no model can be mapped; the first: {scores['note'][0] if len(scores) else 'none is given'}")
    roles: dict[int, list[str]] = {}
    for role, at in found.marks.items():
        roles.setdefault(at, []).append(role)
    places = [
        (position, *found.mds[at], ", ".join(roles.get(at, [])) or None) for at, position in enumerate(found.positions)
    ]
    placed = pl.DataFrame(places, {"index": pl.UInt32, "mds_1": float, "mds_2": float, "role": str}, orient="row")
    mode = mode_column(scores["gdt_ts"])
    first = ["model", "gdt_ts", "rmsd_ml", "mds_1", "mds_2", "mode", "role"]
    rows = scores.with_row_index().join(placed, on="index", how="left", maintain_order="left").with_columns(mode=mode)
    rows = rows.select(*first, pl.exclude("index", *first))
    if folder:
        with folder.writing() as new:
            write_frame(rows, new / "landscape.tsv")
            report.write(new / REPORT, landscapes, new / "figures")
    return ModelMap(rows, found.variance_shares)
