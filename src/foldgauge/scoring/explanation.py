"""One model in depth: its diagnosis, with scores by domain, chain, segment and interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..io.tables import Column, Row, frame
from ..kernels.types import Floats, Mask
from ..measures.confidence import plddt_profile
from ..measures.gdt import GDT_TS, gdt_ts
from ..measures.lddt import LDDT
from ..measures.measure import Measure
from ..measures.rmsd import RMSD_CA, ca_distances
from ..measures.tm import TM_SCORE
from ..pairing.comparison import Comparison
from ..structure.selection import residue_range, residue_ranges
from ..structure.structure import chain_label
from ..text import counted, joined
from .contact_changes import CONTACT_COLUMNS, INTERFACE_COLUMNS, contact_changes, contact_rows, interface_change_rows
from .diagnosis import diagnose
from .diagnosis.domains import RigidBodies
from .diagnosis.segments import Segment, lddt_ca_profile, shape_rmsd
from .diagnosis.sentences import LISTED, interface_name
from .ligands import ligand_columns, ligand_rows
from .result import Result, evaluate, measure_columns

_OF_DOMAINS, _OF_CHAINS = (GDT_TS, LDDT), (GDT_TS, TM_SCORE, LDDT, RMSD_CA)
_DOMAIN_COLUMNS = (
    *(Column("domain", int), Column("residues", str), Column("size", int), Column("rmsd_ca"), Column("angle")),
    *(Column("displacement"), Column("slide"), Column("hinges", str), Column("span", str)),
    *measure_columns(_OF_DOMAINS),
    Column("epsilon"),
)
_CHAIN_COLUMNS = (
    *(Column(name, str) for name in ("chain", "model_chain", "type")),
    *(Column("target_length", int), Column("matched", int), *measure_columns(_OF_CHAINS)),
    *(Column("mean_distance"), Column("plddt")),
)
_SEGMENT_COLUMNS = (
    *(Column("kind", str), Column("residues", str), Column("size", int), Column("domain", int), Column("shift", int)),
    *map(Column, ("mean_distance", "max_distance", "rmsd_ca", "lddt_ca", "plddt")),
)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Where and how one model is wrong, as `explain` returns it. Residues are named as in the target.

    Attributes
    ----------
    sentences : list of str
        The summary, which is also what the object prints as.
    result : Result
        The model's scores and note.
    epsilon : float
        The distance in Å within which a residue fits.
    domains, chains, segments, interfaces, contacts, ligands : polars.DataFrame
        The tables of the files that have these names.
    """

    sentences: list[str]
    result: Result
    epsilon: float
    domains: pl.DataFrame
    chains: pl.DataFrame
    segments: pl.DataFrame
    interfaces: pl.DataFrame
    contacts: pl.DataFrame
    ligands: pl.DataFrame

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


def explain_result(result: Result, measures: Sequence[Measure], epsilon: float) -> Explanation:
    """A docking pose lies in the target's own receptor, so all its tables but that of the ligands are empty."""
    comparison = result.compared()
    diagnosis, changes = diagnose(comparison, epsilon), [] if comparison.pose else comparison.derived(contact_changes)
    domains = [] if comparison.pose else _domain_rows(comparison, diagnosis.bodies)
    chains, interfaces = [] if comparison.pose else _chain_rows(comparison), interface_change_rows(result, changes)
    segments = [_segment_row(comparison, diagnosis.bodies, segment) for segment in diagnosis.segments]
    first = 2 if len(domains) > 1 else 1  # The sentences on the domains come first.
    sentences = [*diagnosis.sentences[:first], *_scores(comparison, domains, chains), *diagnosis.sentences[first:]]
    return Explanation(
        [*sentences, *_false_interfaces(interfaces)] or [f"The pose cannot be scored: {result.note}."],
        result,
        epsilon,
        frame(_DOMAIN_COLUMNS, domains),
        frame(_CHAIN_COLUMNS, chains),
        frame(_SEGMENT_COLUMNS, segments),
        frame(INTERFACE_COLUMNS, interfaces),
        frame(CONTACT_COLUMNS, contact_rows(comparison, changes)),
        frame(ligand_columns(measures)[1:], ligand_rows(result, measures)),
    )


def _part_scores(comparison: Comparison, residues: Mask, measures: Sequence[Measure]) -> Row:
    """The row of scores on some of the target's residues alone, with the same pairs."""
    if (residue_map := comparison.residue_map[residues]).max() < 0:
        return {"target_length": len(residue_map), "matched": 0, "gdt_ts": 0.0, "tm_score": 0.0, "lddt": 0.0}
    part = Comparison(comparison.target.on_residues(residues), comparison.model, residue_map, comparison.options)
    return evaluate("", part, measures).row()


def _domain_rows(comparison: Comparison, bodies: RigidBodies) -> list[Row]:
    unit, rows = comparison.target.unit, list[Row]()
    for label, domain in enumerate(bodies.domains):
        hinges = [residue_range(unit, first, last) for first, last, pair in bodies.hinges if max(pair) == label]
        residues, span = (residue_ranges(unit, np.flatnonzero(of == label)) for of in (bodies.members, bodies.spans))
        rows.append(
            {**_part_scores(comparison, bodies.spans == label, _OF_DOMAINS), **domain._asdict()}
            | {"domain": label + 1, "residues": ",".join(residues), "rmsd_ca": domain.rmsd, "span": ",".join(span)}
            | {"slide": bodies.slide(label), "hinges": ",".join(hinges), "epsilon": bodies.epsilon}
        )
    return rows


def _chain_rows(comparison: Comparison) -> list[Row]:
    unit, mapping, rows = comparison.target.unit, comparison.chain_mapping(), list[Row]()
    profiles = {"mean_distance": ca_distances(comparison), "plddt": plddt_profile(comparison)}
    for chain in comparison.target.chain_order():
        name, residues = unit.chain_names[chain], unit.chain == chain
        rows.append(
            {**_part_scores(comparison, residues, _OF_CHAINS), "chain": name, "model_chain": mapping[name]}
            | {"type": unit.chains[chain].type}
            | {column: _mean(values[residues]) for column, values in profiles.items()}
        )
    return rows


def _segment_row(comparison: Comparison, bodies: RigidBodies, segment: Segment) -> Row:
    first, last, kind, shift = segment
    row = {"kind": kind, "residues": residue_range(comparison.target.unit, first, last), "size": segment.size}
    if kind == "missing":
        return row
    distances, domain = bodies.distances[segment.residues], bodies.spans.item((first + last) // 2)
    return (
        row
        | {"domain": domain + 1 if domain >= 0 else None, "shift": shift or None}
        | {"mean_distance": _mean(distances), "max_distance": float(distances.max())}
        | {"rmsd_ca": shape_rmsd(comparison, first, last)}
        | {"lddt_ca": _mean(comparison.derived(lddt_ca_profile)[segment.residues])}
        | {"plddt": _mean(plddt_profile(comparison)[segment.residues])}
    )


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))


def _scores(comparison: Comparison, domains: list[Row], chains: list[Row]) -> Iterator[str]:
    parts = []
    if len(domains) > 1:
        parts.append(_range_of_scores("domain", {str(row["domain"]): row["gdt_ts"] for row in domains}))
    if len(chains) > 1:
        parts.append(_range_of_scores("chain", {chain_label(row["chain"]): row["gdt_ts"] for row in chains}))
    if parts:
        yield f"GDT_TS is {gdt_ts(comparison).value:.0f} overall. With a separate fit it is {'. It is '.join(parts)}."


def _range_of_scores(part: str, scores: dict[str, float]) -> str:
    named = {name: f"{score:.0f} for {part} {name}" for name, score in scores.items()}
    worst, *_, best = sorted(scores, key=scores.__getitem__)
    if round(scores[worst]) == round(scores[best]):
        return f"{scores[best]:.0f} for each {part}"
    return joined(list(named.values()), LISTED) if len(named) <= LISTED else f"between {named[worst]} and {named[best]}"


def _false_interfaces(interfaces: list[Row]) -> Iterator[str]:
    rows = sorted((row for row in interfaces if not row["contacts"]), key=lambda row: -row["false"])
    if names := [f"{interface_name(row)} ({counted(row['false'], 'contact')})" for row in rows]:
        yield f"Chains that are apart in the target touch in the model: {joined(names, LISTED)}."
