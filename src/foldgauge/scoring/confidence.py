"""What predictors say of their models and of each pair of chains, with no target."""

import functools
import itertools
import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import InputError
from ..io.tables import Column, Row, frame
from ..measures.interface_confidence import NAMES, PAE_CUTOFF, interface_confidence
from ..measures.measure import Measure, Score
from ..options import Options
from ..pairing.comparison import Comparison
from ..pairing.plddt import mean_plddt
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..structure.structure import Structure
from .models import Batch, Models, as_iterable, as_text
from .result import STATUS_COLUMNS, Result, evaluate, long_rows, note_of

if TYPE_CHECKING:
    import polars as pl

_STATED = {"predictor": str, "job": str, "seed": int, "sample": int, "rank": int, "ranking_score": float}
COLUMNS = (
    *STATUS_COLUMNS,
    *itertools.starmap(Column, _STATED.items()),
    Column("plddt", float, 2),
    Column("ptm"),
    Column("iptm"),
)
PAIR_COLUMNS = (*(Column(name, str) for name in ("model", "chain_1", "chain_2")), *map(Column, NAMES))
_PLDDT = Measure(name="plddt", label="pLDDT", compute=lambda pair: Score(mean_plddt(pair.model)), types=POLYMERS)
_BY_NAME = "ranked by name, since nothing says which sample is the most confident"


def confidence(models: Models, *, threads: int | None = None) -> "pl.DataFrame":
    """List each prediction with its predictor's confidence, the most confident of each job first.

    Parameters
    ----------
    models, threads
        As in `score`. A predictor's output is given as its folder or archive.

    Returns
    -------
    polars.DataFrame
        A row for each model, with `predictor`, `job`, `seed`, `sample`, `rank`, `ranking_score`, the mean `plddt` from
        0 to 100, `ptm` and `iptm`. What the predictor did not write is null.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.confidence("examples/round/models/kunitz").columns[3:]
    ['predictor', 'job', 'seed', 'sample', 'rank', 'ranking_score', 'plddt', 'ptm', 'iptm']
    """
    return frame(COLUMNS, confidence_each(models, threads=threads).map(confidence_row))


def confidence_interfaces(
    models: Models, *, pae_cutoff: float = PAE_CUTOFF, threads: int | None = None
) -> "pl.DataFrame":
    """Give ipSAE, pDockQ, pDockQ2, LIS and the mean PAE for each directed pair of protein or nucleic-acid chains.

    Parameters
    ----------
    models, threads
        As in `confidence`.
    pae_cutoff : float
        ipSAE counts the pairs of residues whose PAE is below this, in Å.

    Returns
    -------
    polars.DataFrame
        A row for each model, `chain_1` and `chain_2`. The residues of `chain_1` are the PAE's rows. A value is null if
        the PAE or pLDDT that it needs is missing. The reason is logged, and so is a model that cannot be read.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.confidence_interfaces("examples/round/models/kunitz").columns
    ['model', 'chain_1', 'chain_2', 'ipsae', 'pdockq', 'pdockq2', 'lis', 'mean_pae']
    """
    results = confidence_each(models, pae_cutoff=pae_cutoff, with_pairs=True, threads=threads)
    return frame(PAIR_COLUMNS, long_rows(results, pair_rows, log_reasons=True))


def confidence_each(
    models: Models, *, pae_cutoff: float = PAE_CUTOFF, with_pairs: bool = False, threads: int | None = None
) -> Batch[Result]:
    """PAE files are read only `with_pairs`."""
    if not 0 < pae_cutoff < math.inf:
        raise InputError(f"the PAE cutoff must be a number above 0, not {pae_cutoff}")
    run = functools.partial(_evaluate, pae_cutoff if with_pairs else None)
    return Batch(run, Result, as_iterable(models), thread_count(threads))


def _evaluate(pae_cutoff: float | None, name: str, model: Structure) -> Result:
    prediction = model.header.prediction
    notes = [_BY_NAME if prediction.is_ranked_by_name else None, prediction.note] if prediction else []
    result = evaluate(name, Comparison(Target(model), model, np.arange(len(model.polymers)), Options()), [_PLDDT])
    pairs = None if pae_cutoff is None else interface_confidence(model, pae_cutoff)
    reasons = {**result.reasons, **(pairs.reasons if pairs else {})}
    return replace(result, note=as_text(note_of(notes, [], reasons)), reasons=reasons, _pairs=pairs)


def confidence_row(result: Result) -> Row:
    prediction = result.comparison.model.header.prediction if result.comparison else None
    if prediction is None:
        return result.row()
    stated = {name: getattr(prediction, name) for name in (*_STATED, "ptm", "iptm")}
    return {**result.row(), **stated, "job": as_text(prediction.job)}


def pair_rows(result: Result) -> list[Row]:
    """A row for each directed pair of polymer chains, the proteins first."""
    if result._pairs is None:
        return []
    chains, scores = result.compared().model.chains, {name: m.tolist() for name, m in result._pairs.scores.items()}
    return [
        {"model": result.model, "chain_1": chains[a].name, "chain_2": chains[b].name}
        | {name: matrix[a][b] for name, matrix in scores.items()}
        for a, b in itertools.permutations(range(result._pairs.chain_count), 2)
    ]
