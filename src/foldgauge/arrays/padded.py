"""Any measure for padded batches in the atom14 or atom37 layout."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chemistry.components import CA
from ..errors import InputError
from ..kernels.types import Floats
from ..measures.catalogue import Measures, resolve
from ..measures.measure import Measure
from ..options import ScoringKeywords, split_keywords
from ..pairing.target import Target
from ..parallel.workers import ordered_map, thread_count
from ..scoring.batch import read_target, start_scoring
from ..scoring.models import Model, cause_of
from ..scoring.result import Result, evaluate
from ..structure.padded import rows_of
from ..structure.structure import Structure
from .inputs import as_array, log_bad_samples
from .rows import pair_rows
from .samples import Batched, Index, Residues, Samples, batched, coordinates_of, mask_of

Scorer = Callable[[str, Structure], Result]


@dataclass(frozen=True, eq=False)
class BatchScores:
    """The scores of a batch. `scores["lddt"]` is short for `scores.values["lddt"]`.

    Attributes
    ----------
    values : mapping of str to array of shape (...)
        By the measure's name. NaN is a bad sample, or a measure that is undefined for it.
    per_residue : mapping of str to array of shape (..., residues)
        For the measures that have such values. They lie at the model's residues, as its pLDDT does, whichever of the
        target's chains each is mapped to. Padding and residues that the target lacks are NaN.
    failed : array of bool, of shape (...)
        Whether a sample could not be scored at all.
    notes : array of str, of shape (...)
        The reason for each NaN in `values`, and how the sample was paired, as in the `note` of `foldgauge.score`.
    """

    values: Mapping[str, Floats]
    per_residue: Mapping[str, Floats]
    failed: NDArray[np.bool_]
    notes: NDArray[np.object_]

    def __getitem__(self, name: str) -> Floats:
        return self.values[name]

    def __repr__(self) -> str:
        return f"<BatchScores of shape {self.failed.shape}, {self.failed.sum()} failed: {', '.join(self.values)}>"


class _Outcome(NamedTuple):
    note: str
    failed: bool
    values: dict[str, float]
    per_residue: dict[str, Floats]


def score(
    target: ArrayLike | Target | Model,
    model: ArrayLike,
    residue_types: ArrayLike,
    *,
    target_mask: ArrayLike | None = None,
    model_mask: ArrayLike | None = None,
    chains: ArrayLike | None = None,
    residue_numbers: ArrayLike | None = None,
    plddt: ArrayLike | None = None,
    measures: Measures = "casp",
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> BatchScores:
    """Score a padded batch of proteins in AlphaFold's atom14 or atom37 layout, as if each sample were a file.

    Each array has all the leading axes of `model`, any of which may have the length 1, or none of them. So one target
    may serve all samples. What a mask leaves out may hold anything.

    Parameters
    ----------
    target : array of shape (..., residues, 14 or 37, 3), or path, Structure or Target
        In Å. An array has the model's residues, with NaN or `target_mask` for what it lacks. All its chains count.
        A file or structure may have other chains and residues, and is paired as in `foldgauge.score`.
    model : array of shape (..., residues, 14 or 37, 3)
        In Å. Without `model_mask`, NaN is a missing atom. With it, NaN in an atom that it keeps makes a bad sample.
    residue_types : array of int, of shape (..., residues)
        AlphaFold's `aatype`: 0 to 20 for ARNDCQEGHILKMFPSTWYVX.
    target_mask, model_mask : array of shape (..., residues) or (..., residues, 14 or 37), optional
        1 for what exists, such as `all_atom_mask` for the target and `seq_mask` for the model. If the target lacks
        residues, `model_mask` is needed to tell those that are unresolved from padding.
    chains : array of int or str, of shape (..., residues), optional
        Each residue's chain, such as `asym_id`. By default there is one. Copies are mapped as fits best.
    residue_numbers : array of int, of shape (..., residues), optional
        Such as `residue_index`. They must rise within a chain. By default each chain counts from 1.
    plddt : array of shape (..., residues), optional
        The model's, for the measures that need it.
    measures, threads, **options
        As in `foldgauge.score`. The options name chains by their ids, as in `chain="1+2,3"`.

    Returns
    -------
    BatchScores
        Arrays with the leading axes of `model`. A bad sample is NaN, has its reason in `notes`, and is logged.

    Raises
    ------
    InputError
        If shapes or options do not fit, or if the one target of all samples is bad.

    Examples
    --------
    >>> import foldgauge, numpy as np
    >>> native = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
    >>> batch = np.stack([native.xyz + 10, native.xyz + np.inf])
    >>> scores = foldgauge.arrays.score(native.xyz, batch, native.kind, measures="lddt_unchecked,gdt_ts")
    >>> scores["gdt_ts"].tolist(), scores.failed.tolist()
    ([100.0, nan], [False, True])
    """
    selection, chosen = split_keywords(options)
    if chosen.model_ligands is not None:
        raise InputError("a padded batch has no ligands; give model_ligands to foldgauge.score")
    measures = measures if isinstance(measures, str | Measure) else list(measures)
    used, threads = resolve(measures, applicable=[] if chains is None else ["interface"]), thread_count(threads)
    xyz = coordinates_of("model", model)
    batch, (length, width) = xyz.shape[:-3], xyz.shape[-3:-1]

    def column(keyword: str, given: ArrayLike | None, kinds: str = "biuf") -> Batched | None:
        return None if given is None else batched(keyword, as_array(keyword, given, kinds), batch, (length,))

    residues = Residues(
        batched("residue_types", as_array("residue_types", residue_types), batch, (length,)),
        batched(
            "chains", as_array("chains", np.full(length, "A") if chains is None else chains, "iufU"), batch, (length,)
        ),
        column("residue_numbers", residue_numbers),
    )
    mask = mask_of("model", model_mask, batch, length, width)
    models = Samples("model", Batched(xyz), mask, residues, column("plddt", plddt))
    scorer_at: Callable[[Index], Scorer]
    if isinstance(target, str | os.PathLike | Structure | Target):
        if target_mask is not None:
            raise InputError("target_mask is for an array; cut a file or structure with chain and residues")
        used, results = start_scoring(read_target(target, selection), [], measures, chosen, threads)
        scorer_at = lambda _: results.function  # noqa: E731
    else:
        target_xyz = coordinates_of("target", target)
        targets = _targets(target_xyz, target_mask, models)
        keywords = vars(replace(selection, chain=selection.chain or (None if chains is None else "all")))

        @functools.lru_cache(maxsize=2 * threads)
        def prepared(at: Index) -> Scorer:
            cut = Target(targets.structure(at)[0], **keywords)
            applicable, _ = start_scoring(cut, [], measures, chosen, 1)
            return lambda name, structure: evaluate(name, pair_rows(cut, structure.polymers, chosen), applicable)

        scorer_at = lambda at: prepared(targets.first_like(at))  # noqa: E731
        if target_xyz.ndim == 3 and not any(targets.first_like(tuple(size - 1 for size in batch))):
            scorer_at((0,) * len(batch))

    def outcome(at: Index) -> _Outcome:
        try:
            scorer, (structure, remark) = scorer_at(at), models.structure(at)
            return _outcome(scorer("model", structure), remark, length)
        except Exception as error:
            return _Outcome(cause_of("model", error).removeprefix("model: "), True, {}, {})

    items = list(np.ndindex(batch))
    return _collected(list(ordered_map(outcome, items, threads if len(items) > 1 else 1)), used, batch, length)


def _targets(xyz: NDArray[Any], target_mask: ArrayLike | None, models: Samples) -> Samples:
    model_xyz = models.coordinates.values
    batch, length, width = model_xyz.shape[:-3], model_xyz.shape[-3], xyz.shape[-2]
    coordinates = batched("target", xyz, batch, (length, width, 3))
    mask = mask_of("target", target_mask, batch, length, width)
    lacks = np.isnan(coordinates.values[..., CA, 0])
    if mask is not None:
        lacks = lacks | ~mask.values[..., min(CA, mask.values.shape[-1] - 1)]
    if models.mask is None and (lacks & ~np.isnan(model_xyz[..., CA, 0])).any():
        raise InputError(
            "the target lacks residues, which may be padding or unresolved; give a model_mask that is 0 for padding "
            "alone, such as seq_mask"
        )
    return Samples("target", coordinates, mask, models.residues)


def _outcome(result: Result, remark: str, length: int) -> _Outcome:
    comparison, profiles = result.compared(), {}
    rows = rows_of(comparison.model)[comparison.residue_map[comparison.matched]]
    for name, found in result.scores.items():
        if found.per_residue is not None:
            profiles[name] = np.full(length, np.nan)
            profiles[name][rows] = found.per_residue[comparison.matched]
    missing = len(comparison.target) - len(rows)
    notes = [remark, f"the model lacks {missing} of the target's residues" if missing else "", result.note]
    return _Outcome(
        "; ".join(filter(None, notes)), False, {name: found.value for name, found in result.scores.items()}, profiles
    )


def _collected(outcomes: list[_Outcome], measures: tuple[Measure, ...], batch: Index, length: int) -> BatchScores:
    if failures := [outcome.note for outcome in outcomes if outcome.failed]:
        log_bad_samples(len(failures), len(outcomes), failures[0])
    names = dict.fromkeys([measure.name for measure in measures] + [name for o in outcomes for name in o.values])
    blank = np.full(length, np.nan)
    return BatchScores(
        {name: np.array([o.values.get(name, np.nan) for o in outcomes]).reshape(batch) for name in names},
        {
            measure.name: np.array([o.per_residue.get(measure.name, blank) for o in outcomes]).reshape(*batch, length)
            for measure in measures
            if measure.per_residue
        },
        np.array([outcome.failed for outcome in outcomes], bool).reshape(batch),
        np.array([outcome.note for outcome in outcomes], object).reshape(batch),
    )
