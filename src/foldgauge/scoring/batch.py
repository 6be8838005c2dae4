"""Score many models against one target."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..measures.catalogue import Measures, resolve
from ..pairing.comparison import Options, Protocol, Search, pair
from ..pairing.target import Target, empty_ranges
from ..structure.others import describe_others
from ..structure.sources import Source
from ..structure.structure import Structure, chain_label
from ..table import frame
from ..threads import thread_count
from .models import Model, Models, as_iterable, map_models, rereadable
from .result import Result, evaluate, residue_columns, score_columns

if TYPE_CHECKING:
    import polars as pl

_log = logging.getLogger("foldgauge")


def score(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    residues: str | None = None,
    chain: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> "pl.DataFrame":
    """A row of scores for each model, in the order given.

    `models` are files, folders, archives or structures. A model that cannot be scored gets a row with status `error`.
    A `Target` keeps its preparation between calls; `residues` and `chain` are then given to it, not here.
    """
    chosen = resolve(measures)
    results = score_each(
        target,
        models,
        measures=chosen,
        residues=residues,
        chain=chain,
        search=search,
        protocol=protocol,
        threads=threads,
    )
    return frame(score_columns(chosen), (result.row() for result in results))


def score_residues(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    residues: str | None = None,
    chain: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> "pl.DataFrame":
    """As `score`, with a row for each model and target residue. A model that cannot be scored is only logged."""
    chosen, rows = resolve(measures), []
    for result in score_each(
        target,
        models,
        measures=chosen,
        residues=residues,
        chain=chain,
        search=search,
        protocol=protocol,
        threads=threads,
    ):
        if result.comparison is None:
            _log.warning("%s", result.note)
        rows += result.residue_rows()
    return frame(residue_columns(chosen), rows)


def score_each(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    residues: str | None = None,
    chain: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> Iterator[Result]:
    """As `score`, but one `Result` at a time, so that memory does not grow with the number of models."""
    chosen, options, threads = resolve(measures), Options(search, protocol), thread_count(threads)
    if isinstance(target, Target) and (residues or chain):
        raise InputError("give residues and chain to Target(...) when the target is prepared")
    unit = target if isinstance(target, Target) else read_target(target, residues, chain)
    given = with_chains_chosen(unit, models, threads)
    return map_models(lambda name, model: evaluate(name, pair(unit, model, options), chosen), Result, given, threads)


def read_target(source: Model, residues: str | None, chain: str | None) -> Target:
    if isinstance(source, str | os.PathLike) and (members := Path(source, "ensemble.cif")).is_file():
        raise InputError(f"{source} is the folder of an ensemble; give {members} to use its first member")
    target = Target(source, residues=residues, chain=chain)
    if count := len(target.other_conformers):
        _log.warning("The target has %d conformers and the first is used; `foldgauge uncertainty` uses all.", count + 1)
    for notice in target_notices(target, chain):
        _log.warning("%s", notice)
    return target


def target_notices(target: Target, chain: str | None) -> Iterator[str]:
    """What a user should know of how the target was read."""
    if chain is None and (others := describe_others(target.whole)):
        yield f"Left out of the target: {others}."
    if len(target.whole.chain_names) > 1 == len(target.unit.chain_names):
        yield f"Only chain {chain_label(target.unit.chain_names[0])} of the target has these residues."
    if chain and (namesakes := [name for name in target.first.chain_names if name.startswith(f"{chain}#")]):
        yield f"Further chains of the target have the id {chain} and are left out: {', '.join(namesakes)}."
    if empty := empty_ranges(target.whole, target.residues):
        yield f"The target has no residue in {', '.join(empty)}."


def with_chains_chosen(target: Target, models: Models, threads: int | None) -> Iterable[Model | Source]:
    """The models, once it is settled that a target with several chains can score them."""
    if len(target.unit.chain_names) == 1:
        return as_iterable(models)
    given = [rereadable(model) for model in as_iterable(models)]
    require_single_chains(target, given, threads)
    chains = ", ".join(map(chain_label, target.unit.chain_names))
    _log.warning("The target has chains %s. Each model is scored on the one that it matches best.", chains)
    return given


def require_single_chains(target: Target, models: Iterable[Model | Source], threads: int | None) -> None:
    def is_single(name: str, model: Structure) -> int:
        return 1 if len(model.chain_names) == 1 else -1

    chains = ", ".join(map(chain_label, target.unit.chain_names))
    votes = [vote for vote in map_models(is_single, lambda name, cause: 0, models, threads, quiet=True) if vote]
    if votes and sum(votes) <= 0:
        raise InputError(
            f"the target (chains {chains}) and the models both have several chains, and complexes are not scored; "
            "name one of the target's chains with --chain, or in a round's column `chain`"
        )
