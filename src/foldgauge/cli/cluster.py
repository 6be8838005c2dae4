"""`foldgauge cluster`"""

import logging

from ..errors import InputError
from ..io.tables import write_frame
from ..options import Pair, Search
from .options import FolderOption, FormatOption, ThreadsOption, limit_threads


def cluster(
    *models: str,
    output: FolderOption,
    measure: str = "rmsd_ca",
    threshold: float | None = None,
    min_plddt: float | None = None,
    chain: str | None = None,
    residues: str | None = None,
    pair: Pair = "auto",
    search: Search = "casp",
    format: FormatOption = None,
    threads: ThreadsOption = None,
) -> int:
    """Compare models with each other, without a target: clusters, medoids and consensus.

    Parameters
    ----------
    models
        Files, folders or archives: up to 20,000 models by RMSD, and 5,000 by the other measures.
    measure
        `rmsd_ca`, `tm_score`, `gdt_ts`, `lddt`, `lddt_ca` or `dockq`.
    threshold
        Two models are neighbours if each scores this well against the other. The defaults for the measures are 2 Å,
        0.8, 75, 0.75, 0.8 and 0.49.
    min_plddt
        Leave out each model's residues with a lower pLDDT, such as 70.
    chain
        The chains that count, by author id: A, R,P, all, or H+L,A to make H and L one side of an interface.
    residues
        The residues that count, as in 12-45,60-99 or A:12-45,B:3-80.
    pair
        How residues are paired: `auto` by number or sequence, and only for one protein; the others for any sequence.
    search
        How hard GDT searches: `casp` agrees with the published values, `thorough` finds a little more.
    """
    limit_threads(threads)
    from ..workflows.cluster import cluster as cluster_models

    if not models:
        raise InputError("give two or more models, or a folder of them")
    found = cluster_models(
        models,
        output,
        measure=measure,
        threshold=threshold,
        min_plddt=min_plddt,
        chain=chain,
        residues=residues,
        pair=pair,
        search=search,
        threads=threads,
    )
    write_frame(found.table, None, format)
    log, count = logging.getLogger("foldgauge"), found.table["cluster"].max()
    log.warning("Clusters of %d models at %s %g: %s.", len(found.models), measure, found.threshold, count)
    log.warning("The consensus model is %s", found.consensus_model)
    log.warning("The report is %s", output / "report.html")
    return int((found.table["status"] == "error").any())
