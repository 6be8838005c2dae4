"""The summary of a diagnosis in words."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from ...errors import UndefinedError
from ...io.tables import Row
from ...kernels.types import Ints
from ...measures.assignment import counted_pairs
from ...measures.dockq import dockq_class
from ...measures.ligands import ligand_rmsd
from ...measures.rmsd import rmsd_ca
from ...pairing.comparison import Comparison
from ...structure.ligands import Ligand
from ...structure.polymers import Polymers
from ...structure.selection import residue_range, residue_ranges
from ...structure.structure import chain_label
from ...text import abridged, counted, joined
from ..interfaces import interface_rows
from ..result import Result
from .domains import FEWEST, RigidBodies
from .segments import CONFIDENT, Segment

RIGHT_POSE = 2.0  # Å of ligand RMSD
LISTED = 3
_NEARLY_ALL = 0.85


def describe(comparison: Comparison, bodies: RigidBodies, segments: list[Segment]) -> list[str]:
    """A docking pose lies in the target's own receptor, so only its ligand is described."""
    if comparison.pose:
        return list(_ligands(comparison))
    return [
        _fit(comparison, bodies),
        *_motions(comparison.target.unit, bodies),
        *_segments(comparison.target.unit, bodies, segments),
        *_interfaces(comparison),
        *_ligands(comparison),
    ]


def _extent(unit: Polymers, spans: Ints, domain: int) -> str:
    return abridged(residue_ranges(unit, (spans == domain).nonzero()[0]), LISTED + 1)


def _fit(comparison: Comparison, bodies: RigidBodies) -> str:
    unit, domains, matched = comparison.target.unit, bodies.domains, len(comparison.matched)
    within, fitted = f"within {bodies.epsilon:g} Å", sum(domain.size for domain in domains)
    total = f"the {matched:,} residues" + (" that it has" if matched < len(unit) else "")
    fitting = f"{fitted:,} of {total}" if fitted < matched else total.replace("the", "all", 1)
    if matched < FEWEST:
        return f"The model has only {counted(matched, 'residue')} of the target, too few to find a rigid domain."
    if not domains:
        largest = f"; the largest piece that does has {bodies.largest_set} of {total}" if bodies.largest_set else ""
        rmsd = comparison.derived(rmsd_ca).value
        return f"No domain of the model fits the target {within} (RMSD {rmsd:.1f} Å over all residues){largest}."
    if len(domains) == 1:
        share = f"{fitting} are {within} (RMSD {domains[0].rmsd:.1f} Å)"
        if fitted >= _NEARLY_ALL * matched:
            return f"The model fits the target as one rigid body: {share}."
        return f"{'Only part' if 2 * fitted < matched else 'The core'} of the model fits the target: {share}."
    parts = [
        f"domain {label + 1} ({_extent(unit, bodies.spans, label)}; RMSD {domain.rmsd:.1f} Å)"
        for label, domain in enumerate(domains[:LISTED])
    ]
    return (
        f"The model has {len(domains)} rigid domains that fit the target one at a time, with {fitting} {within}: "
        f"{joined(parts + [''] * (len(domains) - LISTED), LISTED)}."
    )


def _motions(unit: Polymers, bodies: RigidBodies) -> Iterator[str]:
    parts = []
    for label, domain in enumerate(bodies.domains[1:LISTED], 1):
        hinges = [residue_range(unit, first, last) for first, last, pair in bodies.hinges if max(pair) == label]
        where = f" ({'hinges' if len(hinges) > 1 else 'hinge'} at {joined(hinges, LISTED)})" if hinges else ""
        parts.append(
            f"domain {label + 1} is turned by {domain.angle:.0f}° and moved by {domain.displacement:.1f} Å{where}"
        )
    if parts:
        yield f"Relative to domain 1, {', and '.join(parts)}."


def _segments(unit: Polymers, bodies: RigidBodies, segments: list[Segment]) -> Iterator[str]:
    kinds = dict[str, list[Segment]]()
    for segment in sorted(segments, key=lambda segment: -segment.size):
        kinds.setdefault(segment.kind, []).append(segment)

    def listed(kind: str) -> str:
        names = [residue_range(unit, segment.first, segment.last) for segment in kinds[kind][:LISTED]]
        for at, segment in enumerate(kinds[kind][:LISTED]):
            if segment.shift:
                names[at] += f" (by {segment.shift:+})"
            elif kind in ("wrong", "displaced"):
                names[at] += f" (up to {bodies.distances[segment.residues].max():.1f} Å off)"
        return joined(names + [""] * (len(kinds[kind]) - LISTED), LISTED)

    def size(kind: str) -> str:
        return counted(sum(segment.size for segment in kinds[kind]), "residue")

    if "missing" in kinds:
        yield f"The model lacks {size('missing')} of the target: {listed('missing')}."
    # Without a domain nearly every residue is wrong, and which ones are depends on an arbitrary fit.
    clauses = [f"the backbone is wrong at {listed('wrong')}"] if "wrong" in kinds and bodies.domains else []
    if "displaced" in kinds and bodies.domains:
        clauses.append(f"the backbone has the right shape in the wrong place at {listed('displaced')}")
    if clauses:
        text = "; ".join([clauses[0], *(clause.replace("the backbone", "it", 1) for clause in clauses[1:])])
        yield f"With each domain fitted by itself, {text}." if len(bodies.domains) > 1 else f"T{text[1:]}."
    if "register shift" in kinds:
        yield f"The sequence is out of register at {listed('register shift')}."
    if (kind := "confident but wrong") in kinds:
        yield f"The model is confident (pLDDT {CONFIDENT:.0f} or more) of {size(kind)} that are wrong: {listed(kind)}."


def interface_name(row: Row) -> str:
    return f"{chain_label(row['chain_1'])} and {chain_label(row['chain_2'])}"


def _quality(dockq: float) -> str:
    name = dockq_class(dockq)
    return f"of {name} quality" if name in ("medium", "high") else name


def _interfaces(comparison: Comparison) -> Iterator[str]:
    rows = interface_rows(Result("", "", comparison)) if comparison.target.is_complex else []
    if not rows:
        return
    worst = min(rows, key=lambda row: (row["dockq"], -row["contacts"]))
    name, contacts = interface_name(worst), worst["contacts"]
    kept = f"with {round(worst['fnat'] * contacts):,} of its {contacts:,} contacts"
    if contacts == 1:
        kept = f"{'with' if worst['fnat'] else 'without'} its only contact"
    kept = f"DockQ {worst['dockq']:.2f}, {kept}"
    if len(rows) == 1:
        yield f"The interface between {name} is {_quality(worst['dockq'])}: {kept}."
        return
    counts = Counter(_quality(row["dockq"]) for row in sorted(rows, key=lambda row: -row["dockq"]))
    parts = [f"{count} {'is' if count == 1 else 'are'} {quality}" for quality, count in counts.items()]
    opening = f"Of the {len(rows)} interfaces, {joined(parts, len(parts))}"
    if len(counts) == 1:
        opening = f"{'Both' if len(rows) == 2 else f'All {len(rows)}'} interfaces are {next(iter(counts))}"
    yield f"{opening}; the worst is between {name} ({kept})."


def _ligand_name(ligand: Ligand) -> str:
    return ligand.id if ligand.name in ligand.id else f"{ligand.name} {ligand.id}"


def _ligands(comparison: Comparison) -> Iterator[str]:
    with contextlib.suppress(UndefinedError):
        if not (comparison.target.has_ligands and (comparison.model_ligands() or comparison.target.wanted_ligands)):
            return
        found = comparison.derived(ligand_rmsd)
        (pairs, lacking), ligands = counted_pairs(found), found.candidates.target.ligands
        names = {row: _ligand_name(ligands[row]) for row in (*pairs, *lacking)}
        rows = sorted(pairs, key=lambda row: -pairs[row].value)
        wrong = [f"{names[row]} ({pairs[row].value:.1f} Å)" for row in rows if pairs[row].value >= RIGHT_POSE]
        clauses = []
        if len(rows) == 1:
            verdict = "wrong" if wrong else "right"
            clauses.append(f"ligand {names[rows[0]]} has the {verdict} pose (RMSD {pairs[rows[0]].value:.1f} Å)")
        elif rows:
            right = f"{len(rows) - len(wrong)} of the {len(rows)} ligands" if wrong else f"all {len(rows)} ligands"
            clauses.append(f"the pose is right (RMSD under {RIGHT_POSE:.0f} Å) for {right}")
            clauses += [f"it is wrong for {joined(wrong, LISTED)}"] if wrong else []
        clauses += [f"the model has no pose for {joined([names[row] for row in lacking], LISTED)}"] if lacking else []
        if text := "; ".join(clauses):
            yield f"{text[0].upper()}{text[1:]}."
