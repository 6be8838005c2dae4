"""How well generated or simulated ensembles reproduce a reference ensemble."""

import itertools
import logging
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from ..errors import InputError
from ..io.tables import Column, frame
from ..kernels.types import Floats2, Floats3, Ints, Mask
from ..measures.lddt import prepare
from ..options import Options, Pair, Selection, SelectionKeywords
from ..pairing.comparison import pair
from ..pairing.target import Target
from ..parallel.workers import ordered_map
from ..scoring.models import Model, Models, as_text, cause_of
from ..scoring.pairs import rmsd_matrix
from ..structure.structure import Structure, chain_label
from ..structure.superposition import least_squares
from . import distributions
from .conformers import each_member
from .ensemble import ensemble_inputs
from .spread import by_radius

Atoms = Literal["ca", "heavy"]
# The most members of an ensemble that enter a measure over pairs: of RMSD and PCA, of best matches, and of diversity.
SAMPLE, MATCHED_SAMPLE, DIVERSITY_SAMPLE = 1000, 250, 100
COVERED = 3.0  # Å of RMSD, within which BioEmu counts a state as found
_MEASURES = "pairwise_rmsd rmsf_r rmwd pca_w2 weak_contacts transient_contacts precision recall"
_MORE = "diversity coverage k_recall reference_pairwise_rmsd rmwd_translation rmwd_variance joint_pca_w2 pc_similarity"
COLUMNS = (
    Column("ensemble", str),
    Column("members", int),
    *(Column(name, float, 3) for name in f"{_MEASURES} {_MORE}".split()),
    *(Column(name, int) for name in ("reference_members", "residues")),
    *(Column(name, str) for name in ("status", "note")),
)
_LISTED_NOTES = 5
_REMAPPED = "members differ in their chain mapping; if they are a simulation's frames, give them as a trajectory"


@dataclass(frozen=True)
class _Paired:
    """An ensemble's coordinates of some of the starting structure's atoms, and what pairing had to say."""

    xyz: Floats3
    notes: list[str]


def _paired(target: Target, atoms: Ints, members: Iterable[Structure], options: Options) -> _Paired:
    """Copies of a chain do not trade places during a simulation, so all its frames keep the first frame's mapping."""
    notes: dict[str, None] = {}

    def coordinates() -> Iterable[Floats2]:
        table, kept = None, options
        for member in members:
            is_next_frame, table = member.atoms is table, member.atoms
            comparison = pair(target, member, kept if is_next_frame else options)
            if not is_next_frame and len(member.polymers.chain_names) > 1:
                pairs = [pair for pair in comparison.chain_mapping().items() if pair[1] is not None]
                kept = replace(options, mapping=",".join(f"{chain_label(a)}:{chain_label(b or '')}" for a, b in pairs))
            skipped = "left out" if is_next_frame else "left out:"  # The first frame has named the unused chains.
            notes.update(dict.fromkeys(note for note in comparison.notes if skipped not in note))
            yield comparison.coordinates[atoms]

    member_type: Any = np.dtype((np.float64, (len(atoms), 3)))
    xyz = np.fromiter(coordinates(), member_type)
    if not len(xyz):
        raise InputError("an ensemble has no members")
    mappings = [note for note in notes if note.startswith("mapping")]
    others = [note for note in notes if note not in mappings][:_LISTED_NOTES]
    return _Paired(xyz, others + (mappings if len(mappings) < 2 else [_REMAPPED]))


def _fitted(xyz: Floats3, chosen: Mask, start: Floats2) -> Floats3:
    """The chosen atoms, with each member fitted on those of the starting structure."""
    fitted, goal = xyz.compress(chosen, axis=1), start[chosen]
    for member in fitted:
        member[:] = least_squares(member, goal).apply(member)
    return fitted


def _drawn(xyz: Floats3, size: int, seed: int) -> Floats3:
    return xyz if len(xyz) <= size else xyz[np.random.default_rng(seed).permutation(by_radius(xyz))[:size]]


def _of_atoms(reference: Floats3, ensemble: Floats3) -> dict[str, float | None]:
    moments = distributions.moments(reference), distributions.moments(ensemble)
    parts = distributions.rmwd_parts(*moments)
    row = {"rmwd": math.hypot(*parts), "rmwd_translation": parts[0], "rmwd_variance": parts[1]}
    return row | {"rmsf_r": distributions.rmsf_correlation(moments[0][1], moments[1][1])}


def _of_components(reference: Floats3, ensemble: Floats3, seed: int) -> dict[str, float | None]:
    size = min(len(reference), len(ensemble), SAMPLE)
    samples = _drawn(reference, size, seed), _drawn(ensemble, size, seed)
    first, second, joint = map(distributions.principal_components, (reference, ensemble, np.concatenate(samples)))
    cosine = None if first is None or second is None else min(abs(float(first[:, 0] @ second[:, 0])), 1.0)
    return {
        "pca_w2": distributions.pca_w2(*samples, first),
        "joint_pca_w2": distributions.pca_w2(*samples, joint),
        "pc_similarity": cosine,
        "pairwise_rmsd": distributions.pairwise_rmsd(_drawn(ensemble, SAMPLE, seed)),
        "reference_pairwise_rmsd": distributions.pairwise_rmsd(_drawn(reference, SAMPLE, seed)),
    }


def _of_contacts(reference: Floats3, ensemble: Floats3, start: Floats2) -> dict[str, float | None]:
    native, *shares = map(distributions.contact_shares, (start[None], reference, ensemble))
    weak = [(native > 0) & (share < distributions.WEAK) for share in shares]
    transient = [(native == 0) & (share > distributions.TRANSIENT) for share in shares]
    return {"weak_contacts": distributions.jaccard(*weak), "transient_contacts": distributions.jaccard(*transient)}


def _lddts(targets: Floats3, models: Floats3, threads: int | None) -> Floats2:
    """The CA lDDT of each model (columns) against each target (rows)."""
    atoms = np.arange(targets.shape[1])

    def row(target: Floats2) -> list[float]:
        reference = prepare(target, atoms, atoms, len(atoms))
        return [reference.score(xyz).value for xyz in models] if reference.tests.any() else [math.nan] * len(models)

    return np.array(list(ordered_map(row, targets, threads)))


def _of_best_matches(reference: Floats3, ensemble: Floats3, seed: int, threads: int | None) -> dict[str, float | None]:
    """The fewer states the reference has, the more members are tried against them."""
    states = _drawn(reference, MATCHED_SAMPLE, seed)
    members, few = (_drawn(ensemble, size, seed) for size in (MATCHED_SAMPLE**2 // len(states), DIVERSITY_SAMPLE))
    lddt = _lddts(states, members, threads)
    pools = (
        np.concatenate([states, members[at : at + MATCHED_SAMPLE]]) for at in range(0, len(members), MATCHED_SAMPLE)
    )
    rmsds = (rmsd_matrix(pool, threads, measure="rmsd_ca")[: len(states), len(states) :] for pool in pools)
    closest = np.min([block.min(axis=1) for block in rmsds], axis=0)
    within = _lddts(few, few, threads)[~np.eye(len(few), dtype=bool)]
    return {
        "precision": float(lddt.max(axis=0).mean()),
        "recall": float(lddt.max(axis=1).mean()),
        "diversity": float(1 - within.mean()) if len(within) else None,
        "coverage": float((closest < COVERED).mean()),
        "k_recall": float(closest.mean()),
    }


def _row(
    target: Target, atoms: Ints, reference: _Paired, ensemble: _Paired, seed: int, threads: int | None
) -> dict[str, Any]:
    start, both = target.unit.coordinates[atoms], (reference.xyz, ensemble.xyz)
    common = ~np.isnan(reference.xyz[..., 0].sum(axis=0) + ensemble.xyz[..., 0].sum(axis=0))
    trace, notes = common & np.isin(atoms, target.unit.ca_atoms), ensemble.notes
    if trace.sum() < 3:
        raise InputError("under three residues are in every member of both ensembles")
    if trace.sum() < len(target):
        notes = [f"only {trace.sum()} of {len(target)} residues are in every member of both ensembles", *notes]
    first, second = (_fitted(xyz, trace, start) for xyz in both)
    row = _of_atoms(*((first, second) if (common == trace).all() else (_fitted(xyz, common, start) for xyz in both)))
    row |= _of_components(first, second, seed) | _of_contacts(first, second, start[trace])
    row |= _of_best_matches(first, second, seed, threads)
    sizes = {"members": len(second), "reference_members": len(first), "residues": int(trace.sum())}
    return row | sizes | {"status": "ok", "note": "; ".join(notes)}


def compare_ensembles(
    reference: Models,
    ensembles: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, Models],
    *,
    start: Model | None = None,
    atoms: Atoms = "ca",
    topology: str | None = None,
    stride: int = 1,
    pair: Pair = "auto",
    mapping: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **selection: Unpack[SelectionKeywords],
) -> pl.DataFrame:
    """Compare ensembles with a reference, by the measures of the AlphaFlow and BioEmu papers.

    Parameters
    ----------
    reference : path, Ensemble, or an iterable of paths or Structures
        A simulation, or the known states. A path is a trajectory, a file with several models, a folder or an archive.
    ensembles : path, an iterable of paths, or a mapping from names to ensembles
        Each is one ensemble, given like `reference`.
    start : path or Structure, optional
        Every member is paired with it and fitted on it, and its contacts are the native ones. By default it is the
        reference's first member.
    atoms : {"ca", "heavy"}
        The atoms of `rmsf_r` and `rmwd`. The other measures use CA, or C3' for a nucleotide.
    seed : int
        For the members that are drawn from a large ensemble, or to make two ensembles equal in size.
    topology, stride, pair, mapping, threads, **selection
        As in `score`. The selection is `chain` and `residues`, of `start`.

    Returns
    -------
    polars.DataFrame
        A row for each ensemble, on the atoms that every member of it and of the reference has. Distances are in Å,
        and an undefined measure is null. An ensemble that cannot be compared has the `status` `error`.

    Examples
    --------
    >>> import foldgauge
    >>> nmr = "examples/chemokine_nmr.pdb.gz"
    >>> foldgauge.compare_ensembles(nmr, nmr).select("members", "weak_contacts", "recall").rows()
    [(12, 1.0, 1.0)]
    """
    options = Options(pair=pair, mapping=mapping, topology=topology, stride=stride)
    if atoms not in ("ca", "heavy"):
        raise InputError(f"atoms must be ca or heavy, not {atoms!r}")
    if seed < 0:
        raise InputError("the seed must not be negative")
    members = each_member(ensemble_inputs(reference), options)
    head = list(itertools.islice(members, 1))
    target = _start(head if start is None else each_member(start, replace(options, stride=1)), Selection(**selection))
    unit = target.unit
    chosen = unit.ca_atoms if atoms == "ca" else np.flatnonzero(unit.is_compared & ~np.isnan(unit.coordinates[:, 0]))
    states = _paired(target, chosen, itertools.chain(head, members), replace(options, mapping=None))
    if notes := [note for note in states.notes if not note.startswith("mapping")]:
        logging.getLogger("foldgauge").warning("The reference: %s.", "; ".join(notes))
    paths = [ensembles] if isinstance(ensembles, str | os.PathLike) else ensembles
    rows = []
    for name, given in ensembles.items() if isinstance(ensembles, Mapping) else ((_name(p), p) for p in paths):
        try:
            paired = _paired(target, chosen, each_member(ensemble_inputs(given), options), options)
            row = _row(target, chosen, states, paired, seed, threads)
        except (InputError, MemoryError) as error:
            row = {"status": "error", "note": cause_of(name, error)}
        rows.append(row | {"ensemble": as_text(name)})
    if not any(row["status"] == "ok" for row in rows):
        raise InputError(rows[0]["note"] if rows else "give one or more ensembles after the reference")
    return frame(COLUMNS, rows)


def _name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError('give an ensemble that is in memory with a name, as in {"samples": ensemble}')
    return str(os.fspath(path))


def _start(structures: Iterable[Structure], selection: Selection) -> Target:
    """The first of the structures, on which all chains count unless some are chosen."""
    if selection.assembly is not None:
        raise InputError("ensembles are compared as they are, so no assembly can be built")
    target = Target(list(itertools.islice(structures, 1)), **vars(selection))
    return target if target.is_fixed else Target(target.conformers, **vars(replace(selection, chain="all")))
