"""Each model's scores over the members of an ensemble."""

import functools
import logging
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..kernels.jit import Floats
from ..measures.catalogue import Measures, are_built_in, resolve
from ..measures.measure import Measure
from ..pairing.comparison import Comparison, Options, Search, pair
from ..pairing.members import check_members
from ..pairing.target import Target
from ..scoring.chains import with_chains_chosen
from ..scoring.members import member_scores, varies
from ..scoring.models import Batch, Models
from ..scoring.result import STATUS_COLUMNS, long_rows, measure_columns, note_of
from ..structure.structure import Structure
from ..table import Column, Row, frame
from .ensemble import FLEXIBLE, Ensemble, read_ensemble

if TYPE_CHECKING:
    import polars as pl

DEFAULT_MEASURES = "gdt_ts,gdt_ha,lddt"
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True)
class Spread:
    """One model's values against each member. Without a `comparison` it could not be scored, and `note` says why."""

    model: str
    note: str = ""
    comparison: Comparison | None = None
    values: Mapping[str, Floats] = field(default_factory=dict)

    def row(self) -> Row:
        if self.comparison is None:
            return {"model": self.model, "status": "error", "note": self.note}
        members = len(self.comparison.target.other_conformers) + 1
        row: dict[str, object] = {"model": self.model, "status": "ok", "note": self.note, "members": members}
        row |= {"target_length": len(self.comparison.target), "matched": len(self.comparison.matched)}
        for name, own in self.values.items():
            low, high = np.quantile(own, [0.025, 0.975]).tolist()
            parts = {
                "mean": float(own.mean()),
                "sd": sample_sd(own),
                "low": low,
                "high": high,
                "normality": normality(own),
            }
            row |= {f"{name}_{part}": value for part, value in parts.items()}
        return row

    def member_rows(self) -> list[Row]:
        members = enumerate(zip(*(own.tolist() for own in self.values.values()), strict=True), 1)
        return [
            {"model": self.model, "member": at, **dict(zip(self.values, cells, strict=True))} for at, cells in members
        ]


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
    ]


def member_columns(measures: Sequence[Measure]) -> list[Column]:
    return [Column("model", str), Column("member", int), *measure_columns(measures)]


def ensemble_notices(target: Target) -> list[str]:
    """Raises if the members differ too much."""
    notices = [target.derived(check_members)]
    if Ensemble.of(target).is_flexible():
        notices.append(
            f"Some residues differ by over {FLEXIBLE} Å between members; `foldgauge ensemble nmr` removes them."
        )
    return list(filter(None, notices))


def read_with_notices(ensemble: Target | Models, residues: str | None, chain: str | None) -> Target:
    target = read_ensemble(ensemble, residues, chain)
    for notice in ensemble_notices(target):
        _log.warning("%s", notice)
    return target


def spreads(
    target: Target, models: Models, measures: Sequence[Measure], search: Search, threads: int | None
) -> Batch[Spread]:
    options = Options(search)
    chosen, given = with_chains_chosen(target, models, threads)

    def run(name: str, model: Structure) -> Spread:
        comparison = pair(chosen, model, options)
        values, remarks, reasons = member_scores(comparison, measures)
        return Spread(name, note_of(comparison.notes, remarks.values(), reasons), comparison, values)

    return Batch(run, Spread, given, threads, are_built_in(measures))


def uncertainty(
    ensemble: Target | Models,
    models: Models,
    *,
    measures: Measures = DEFAULT_MEASURES,
    residues: str | None = None,
    chain: str | None = None,
    search: Search = "casp",
    per_member: bool = False,
    threads: int | None = None,
) -> "pl.DataFrame":
    """Each model's mean, SD, middle 95% and normality over the ensemble's members; with `per_member`, each value."""
    chosen = varying(measures)
    results = spreads(read_with_notices(ensemble, residues, chain), models, chosen, search, threads)
    if per_member:
        return frame(member_columns(chosen), long_rows(results, Spread.member_rows))
    return frame(columns(chosen), results.map(Spread.row))
