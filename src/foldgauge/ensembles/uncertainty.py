"""Each model's scores over the members of an ensemble."""

import functools
import logging
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ..errors import InputError
from ..io.tables import Column, Row, frame
from ..kernels.types import Floats
from ..measures.catalogue import Measures, resolve
from ..measures.measure import Measure
from ..options import Options, ScoringKeywords, Selection, split_keywords
from ..pairing.members import check_members
from ..pairing.target import Target
from ..scoring.batch import start_scoring
from ..scoring.models import Batch, Models
from ..scoring.result import CHAINS, STATUS_COLUMNS, Result, long_rows, measure_columns, varies
from ..text import worded
from .ensemble import FLEXIBLE, checked_ensemble, is_flexible, read_ensemble

if TYPE_CHECKING:
    import polars as pl

DEFAULT_MEASURES = "gdt_ts,gdt_ha,lddt"
_log = logging.getLogger("foldgauge")


def member_values(result: Result) -> dict[str, Floats]:
    """For each defined measure, its value against each member, or its one value if the target is no ensemble."""
    return {name: np.array([s.value]) if s.members is None else s.members for name, s in result.scores.items()}


def spread_row(result: Result) -> Row:
    """A model's row in the table of `uncertainty`."""
    row = dict(result.row())
    for name, values in member_values(result).items():
        low, high = np.quantile(values, [0.025, 0.975]).tolist()
        parts = {"mean": row[name], "sd": sample_sd(values), "low": low, "high": high, "normality": normality(values)}
        row |= {f"{name}_{part}": value for part, value in parts.items()}
    return row


def member_rows(result: Result) -> list[Row]:
    members = enumerate(zip(*(values.tolist() for values in member_values(result).values()), strict=True), 1)
    return [{"model": result.model, "member": at, **dict(zip(result.scores, row, strict=True))} for at, row in members]


def sample_sd(values: Floats) -> float:
    return float((values - values[0]).std(ddof=1))


def normality(values: Floats) -> float | None:
    """R² of the normal probability plot; None for under three values, or if all are equal."""
    if len(values) < 3 or not np.ptp(values):
        return None
    return float(np.corrcoef(np.sort(values), _normal_scores(len(values)))[0, 1] ** 2)


@functools.cache
def _normal_scores(count: int) -> list[float]:
    """Filliben's medians of the order statistics."""
    last = 0.5 ** (1 / count)
    shares = [1 - last, *((rank - 0.3175) / (count + 0.365) for rank in range(2, count)), last]
    return [statistics.NormalDist().inv_cdf(share) for share in shares]


def varying(measures: Measures) -> tuple[Measure, ...]:
    chosen = resolve(measures)
    if not any(map(varies, chosen)):
        raise InputError(f"{', '.join(m.name for m in chosen)} would be the same against every member")
    if skipped := [measure.name for measure in chosen if not varies(measure)]:
        _log.warning("Left out, as the same against every member: %s.", ", ".join(skipped))
    return tuple(filter(varies, chosen))


def columns(measures: Sequence[Measure]) -> list[Column]:
    first = [
        Column(f"{m.name}_{part}", float, m.decimals + (part == "sd")) for m in measures for part in ("mean", "sd")
    ]
    rest = [Column(f"{m.name}_{part}", float, m.decimals) for m in measures for part in ("low", "high", "normality")]
    return [
        *STATUS_COLUMNS,
        Column("members", int),
        *first,
        *rest,
        Column("target_length", int),
        Column("matched", int),
        CHAINS,
    ]


def member_columns(measures: Sequence[Measure]) -> list[Column]:
    return [Column("model", str), Column("member", int), *measure_columns(measures)]


def ensemble_notices(target: Target) -> list[str]:
    """Raises if the members differ too much."""
    notices = [target.derived(check_members)]
    if is_flexible(checked_ensemble(target)):
        notices.append(
            f"The ensemble is untrimmed, which lowers every score. Some residues differ by over {FLEXIBLE} Å between "
            + worded("members; `foldgauge ensemble nmr` removes them.")
        )
    return list(filter(None, notices))


def spreads(
    ensemble: Target | Models,
    models: Models,
    measures: Sequence[Measure],
    selection: Selection,
    options: Options,
    threads: int | None,
) -> Batch[Result]:
    """As `uncertainty`, but one result at a time."""
    target = read_ensemble(ensemble, selection, options)
    for notice in ensemble_notices(target):
        _log.warning("%s", notice)
    return start_scoring(target, models, measures, options, threads, over_members=True)[1]


def uncertainty(
    ensemble: Target | Models,
    models: Models,
    *,
    measures: Measures = DEFAULT_MEASURES,
    per_member: bool = False,
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> "pl.DataFrame":
    """Give scores error bars, by scoring each model against every member of an ensemble.

    Parameters
    ----------
    ensemble : path, Ensemble, Target, or an iterable of Structures
        A path is a file with several models, a folder of files, or the output folder of an ensemble.
    per_member : bool
        Return a row for each model and member, with the values themselves.
    models, measures, threads, **options
        As in `score`.

    Returns
    -------
    polars.DataFrame
        A row for each model, with `MEASURE_mean`, `_sd`, the middle 95% from `_low` to `_high`, and `_normality`.

    Examples
    --------
    >>> import foldgauge
    >>> table = foldgauge.uncertainty("examples/chemokine_nmr.pdb.gz", "examples/round/models/chemokine")
    >>> len(table), table.columns[3:6]
    (5, ['members', 'gdt_ts_mean', 'gdt_ts_sd'])
    """
    chosen = varying(measures)
    results = spreads(ensemble, models, chosen, *split_keywords(options), threads)
    if per_member:
        return frame(member_columns(chosen), long_rows(results, member_rows))
    return frame(columns(chosen), results.map(spread_row))
