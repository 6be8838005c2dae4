"""The work that a thread or a cluster's worker does. A task carries its files' contents, so workers need no disk."""

import contextlib
import functools
import json
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import UndefinedError
from ...io.molfiles import Record as Molfile
from ...io.reading import ParsedModel, parse, parse_with_poses
from ...io.sources import Source
from ...measures.dockq import DOCKQ
from ...measures.measure import Measure
from ...options import Options, Selection
from ...pairing.comparison import pair
from ...pairing.ligands import molecule_names, with_copies
from ...pairing.plddt import mean_plddt
from ...pairing.target import Target
from ...scoring.interfaces import interface_rows
from ...scoring.ligands import ligand_rows
from ...scoring.models import cause_of
from ...scoring.result import Result, evaluate
from ...structure.ligands import Ligand
from ...structure.structure import Structure
from .pictures import picture_records

Record = dict[str, object]
# What is stored of each model beside its measures. A part of the store may lack a column that was added later.
RECORD = {"key": str, "index": int, "count": int, "error": str, "note": str}
RECORD |= {"target_length": int, "matched": int, "chains": str}
# A benchmark also stores the mean pLDDT, and JSON lists of the interfaces and the ligands, which have these keys.
DETAILS = {"plddt": float, "interfaces": str, "ligands": str}
LIGAND: dict[str, Any] = {"ligand": str, "name": str, "molecule": str, "atoms": int, "model_ligand": str, "note": str}
INTERFACE: dict[str, Any] = dict.fromkeys(("interface", "type", "chain_1", "chain_2"), str)
INTERFACE |= dict.fromkeys(("dockq", "fnat", "fnonnat", "irmsd", "lrmsd"), float)
_PARTS = {"": float, ":reason": str, ":remark": str, ":members": list[float]}
_preparing = threading.Lock()


@dataclass(frozen=True)
class TargetSpec:
    """What makes a unit's `Target`. `key` is the hash of it all."""

    key: str
    sources: tuple[Source, ...] = field(compare=False)
    selection: Selection
    composition: tuple[int, ...] | None = None
    ligands: tuple[tuple[int, int], ...] | None = None
    """Each of the target's ligands that counts, with the most copies of it that a model needs."""

    def prepared(self) -> Target:
        with _preparing:
            return _prepare(self)


@functools.lru_cache(maxsize=24)
def _prepare(spec: TargetSpec) -> Target:
    conformers = [model.structure() for source in spec.sources for model in parse(source)]
    target = Target(conformers, **vars(spec.selection))
    target = target if spec.ligands is None else with_copies(target, dict(spec.ligands))
    return target if spec.composition is None else target.with_composition(spec.composition)


@dataclass(frozen=True)
class Job:
    """The measures that one file still needs against one unit."""

    key: str
    target: TargetSpec
    options: Options
    measures: tuple[Measure, ...]
    with_details: bool = False
    with_pictures: bool = False
    """Whether its records also get `pictures`, which share the work of the measures but have their own store."""


Task = Sequence[tuple[Source, Sequence[Job]]]


def column(measure: Measure, part: str = "") -> str:
    """The name under which a measure's value, or one of its other `_PARTS`, is stored."""
    return f"{measure.name}@{measure.revision}{part}"


def measure_columns(measures: Iterable[Measure]) -> dict[str, Any]:
    return {column(measure, part): kind for measure in measures for part, kind in _PARTS.items()}


def ligand_value_columns(measures: Iterable[Measure]) -> dict[str, str]:
    """For each ligand measure, the column of a benchmark's store that lists its values in the order of `ligands`.

    A copy that is not in the sample's mean has None, and an RMSD that the sample lacks is NaN.
    """
    return {measure.name: column(measure, ":ligands") for measure in measures if "ligand" in measure.types}


def _record(result: Result, measures: Sequence[Measure]) -> Record:
    """A result as the store keeps it. The note is kept in parts, since a later run may ask for other measures."""
    assert result.comparison
    row = result.row()
    record: Record = {name: row[name] for name in ("target_length", "matched", "chains")}
    for measure in measures:
        if score := result.scores.get(measure.name):
            record |= {column(measure): score.value, column(measure, ":remark"): score.remark or None}
            record[column(measure, ":members")] = None if score.members is None else score.members.tolist()
        record[column(measure, ":reason")] = result.reasons.get(measure.name)
    return record | {"note": "; ".join(result.comparison.notes)}


def _details(target: Target, result: Result, measures: Sequence[Measure]) -> Record:
    record: Record = {}
    comparison = result.compared()
    with contextlib.suppress(UndefinedError):
        record["plddt"] = None if comparison.pose else mean_plddt(comparison.model)
    if DOCKQ.name in result.scores:
        rows = interface_rows(result, target)
        record["interfaces"] = json.dumps([{key: row[key] for key in INTERFACE} for row in rows])
    if target.wanted_ligands and (columns := ligand_value_columns(measures)):
        # The notes are those of the set `ligand`, so that they do not depend on which run stored them.
        noted, scored, names = ligand_rows(result), ligand_rows(result, measures), molecule_names(target)
        ligands: list[dict[str, Any]] = [
            {**noted[at], "molecule": names.get(at), "counts": scored[at]["counts"]} for at in target.wanted_ligands
        ]
        record["ligands"] = json.dumps([{key: row[key] for key in LIGAND} for row in ligands])
        record |= {stored: [row["counts"].get(name) for row in ligands] for name, stored in columns.items()}
    return record


def _content(model: ParsedModel | Molfile) -> Structure | Ligand:
    """A pose is not named for its file, since files with one content share their results."""
    content = model.content()
    return replace(content, id="pose") if isinstance(content, Ligand) else content


def run_task(task: Task) -> list[Record]:
    """A record for each model and job: `key`, `index` and `count` in its file, and its results or an `error`."""
    records: list[Record] = []
    for source, jobs in task:
        try:
            models: Sequence[ParsedModel | Molfile] = parse_with_poses(source)
        except Exception as error:
            records += [{"key": job.key, "index": 1, "count": 1, "error": cause_of(source.name, error)} for job in jobs]
            continue
        for index, model in enumerate(models, 1):
            content = functools.cache(functools.partial(_content, model))
            for job in jobs:
                record: Record = {"key": job.key, "index": index, "count": len(models)}
                try:
                    comparison = pair(target := job.target.prepared(), content(), job.options)
                    if job.with_pictures and not comparison.pose:
                        record["pictures"] = picture_records(job.key, index, comparison)
                    result = evaluate(model.name, comparison, job.measures, over_members=True)
                    record |= _record(result, job.measures)
                    record |= _details(target, result, job.measures) if job.with_details else {}
                except Exception as error:
                    record["error"] = cause_of(model.name, error)
                records.append(record)
    return records
