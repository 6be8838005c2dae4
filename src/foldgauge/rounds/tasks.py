"""The work that a thread or a cluster's worker does. A task carries its files' contents, so workers need no disk."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..measures.measure import Measure
from ..pairing.comparison import Comparison, Options, pair
from ..pairing.target import Target
from ..scoring.members import member_scores, varies
from ..scoring.models import cause_of
from ..scoring.result import compute_all
from ..structure.reading import parse
from ..structure.sources import Source

Record = dict[str, object]
_preparing = threading.Lock()


@dataclass(frozen=True)
class TargetSpec:
    """What makes a unit's `Target`. `key` is the hash of it all."""

    key: str
    sources: tuple[Source, ...] = field(compare=False)
    chain: str | None
    residues: str | None
    as_complex: bool = False

    def prepared(self) -> Target:
        with _preparing:
            return _prepare(self)


@functools.lru_cache(maxsize=24)
def _prepare(spec: TargetSpec) -> Target:
    conformers = [model.structure() for source in spec.sources for model in parse(source)]
    target = Target(conformers, residues=spec.residues, chain=spec.chain)
    return target.as_complex() if spec.as_complex else target


@dataclass(frozen=True)
class Job:
    """The measures that one file still needs against one unit."""

    key: str
    target: TargetSpec
    measures: tuple[Measure, ...]


Task = Sequence[tuple[Source, Sequence[Job]]]


def value_column(measure: Measure) -> str:
    return f"{measure.name}@{measure.revision}"


def reason_column(measure: Measure) -> str:
    return f"{value_column(measure)}:reason"


def remark_column(measure: Measure) -> str:
    return f"{value_column(measure)}:remark"


def members_column(measure: Measure) -> str:
    return f"{value_column(measure)}:members"


def _results(comparison: Comparison, measures: Sequence[Measure]) -> Record:
    """Against an ensemble, a measure's value is its mean over the members."""
    spread = [m for m in measures if comparison.target.other_conformers and varies(m)]
    scores, reasons = compute_all(comparison, {m.name: m.compute for m in measures if m not in spread})
    record: Record = {value_column(m): scores[m.name].value for m in measures if m.name in scores}
    remarks = {name: score.remark for name, score in scores.items()}
    if spread:
        values, more, undefined = member_scores(comparison, spread)
        record |= {value_column(m): float(values[m.name].mean()) for m in spread if m.name in values}
        record |= {members_column(m): values[m.name].tolist() for m in spread if m.name in values}
        remarks, reasons = remarks | more, reasons | undefined
    record |= {remark_column(m): remarks[m.name] for m in measures if remarks.get(m.name)}
    return record | {reason_column(m): reasons[m.name] for m in measures if m.name in reasons}


def run_task(task: Task, options: Options) -> list[Record]:
    """A record for each model and job: `key`, `index` and `count` in its file, and its results or an `error`."""
    records: list[Record] = []
    for source, jobs in task:
        try:
            models = parse(source)
        except Exception as error:
            records += [{"key": job.key, "index": 1, "count": 1, "error": cause_of(source.name, error)} for job in jobs]
            continue
        for index, model in enumerate(models, 1):
            structure = functools.cache(model.structure)
            for job in jobs:
                record: Record = {"key": job.key, "index": index, "count": len(models)}
                try:
                    comparison = pair(job.target.prepared(), structure(), options)
                    record |= _results(comparison, job.measures)
                except Exception as error:
                    records.append(record | {"error": cause_of(model.name, error)})
                    continue
                record |= {"note": "; ".join(comparison.notes), "target_length": len(comparison.target)}
                records.append(record | {"matched": len(comparison.matched)})
    return records
