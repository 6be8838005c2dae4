"""Score many models against one target."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..measures.catalogue import Measures, are_built_in, resolve
from ..measures.measure import Measure
from ..pairing.chains import parse_mapping
from ..pairing.comparison import Options, Protocol, Search, pair
from ..pairing.target import Target, chain_index, empty_ranges, listed_chains
from ..structure.others import describe_others
from ..structure.structure import Structure, chain_label
from ..table import frame
from ..threads import thread_count
from .chains import with_chains_chosen
from .models import Batch, Model, Models
from .result import Result, evaluate, long_rows, residue_columns, score_columns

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
    assembly: str | None = None,
    mapping: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> "pl.DataFrame":
    """A row of scores for each model, in the order given.

    `models` are files, folders, archives or structures. A model that cannot be scored gets a row with status `error`.
    A `Target` keeps its preparation between calls; `residues`, `chain` and `assembly` are then given to it, not here.
    `mapping`, as in `"R:A,P:B"`, names the model's chain for some or all of the target's.
    """
    chosen, results = start_scoring(
        target, models, measures, Options(search, protocol, parse_mapping(mapping)), residues, chain, assembly, threads
    )
    return frame(score_columns(chosen), results.map(Result.row))


def score_residues(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    residues: str | None = None,
    chain: str | None = None,
    assembly: str | None = None,
    mapping: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> "pl.DataFrame":
    """As `score`, with a row for each model and target residue. A model that cannot be scored is only logged."""
    chosen, results = start_scoring(
        target, models, measures, Options(search, protocol, parse_mapping(mapping)), residues, chain, assembly, threads
    )
    return frame(residue_columns(chosen), long_rows(results, Result.residue_rows))


def score_each(
    target: Target | Model,
    models: Models,
    *,
    measures: Measures = "casp",
    residues: str | None = None,
    chain: str | None = None,
    assembly: str | None = None,
    mapping: str | None = None,
    search: Search = "casp",
    protocol: Protocol = "current",
    threads: int | None = None,
) -> Iterator[Result]:
    """As `score`, but one `Result` at a time, so that memory does not grow with the number of models."""
    options = Options(search, protocol, parse_mapping(mapping))
    return iter(start_scoring(target, models, measures, options, residues, chain, assembly, threads)[1])


def start_scoring(
    target: Target | Model,
    models: Models,
    measures: Measures,
    options: Options,
    residues: str | None = None,
    chain: str | None = None,
    assembly: str | None = None,
    threads: int | None = None,
    unlisted: Sequence[Measure] = (),
) -> tuple[tuple[Measure, ...], Batch[Result]]:
    """The measures, of which a complex may have more, and the results. These have the `unlisted` measures too."""
    measures = measures if isinstance(measures, str | Measure) else list(measures)
    chosen, threads = resolve(measures), thread_count(threads)
    if isinstance(target, Target) and (residues or chain or assembly):
        raise InputError("give residues, chain and assembly to Target(...) when the target is prepared")
    unit = target if isinstance(target, Target) else read_target(target, residues, chain, assembly)
    for name, _ in options.mapping:
        chain_index(unit.unit, name)
    unit, given = with_chains_chosen(unit.as_complex() if options.mapping else unit, models, threads)
    chosen = resolve(measures, for_complex=True) if unit.is_complex else chosen

    def run(name: str, model: Structure) -> Result:
        return evaluate(name, pair(unit, model, options), (*unlisted, *chosen))

    return chosen, Batch(run, Result, given, threads, are_built_in(chosen))


def read_target(source: Model, residues: str | None, chain: str | None, assembly: str | None = None) -> Target:
    if isinstance(source, str | os.PathLike) and (members := Path(source, "ensemble.cif")).is_file():
        raise InputError(f"{source} is the folder of an ensemble; give {members} to use its first member")
    target = Target(source, residues=residues, chain=chain, assembly=assembly)
    if count := len(target.other_conformers):
        _log.warning("The target has %d conformers and the first is used; `foldgauge uncertainty` uses all.", count + 1)
    for notice in target_notices(target, chain):
        _log.warning("%s", notice)
    return target


def target_notices(target: Target, chain: str | None) -> Iterator[str]:
    """What a user should know of how the target was read."""
    if (chain is None or target.is_complex) and (others := describe_others(target.whole)):
        yield f"Left out of the target: {others}."
    if len(target.whole.chain_names) > 1 == len(target.unit.chain_names):
        yield f"Only chain {chain_label(target.unit.chain_names[0])} of the target has these residues."
    elif cut := [chain_label(name) for name in target.whole.chain_names if name not in target.unit.chain_names]:
        yield f"Chains of the target without these residues are left out: {', '.join(cut)}."
    left_out = [name for name in target.first.chain_names if name not in target.whole.chain_names]
    for own in listed_chains(chain) if chain else ():
        if namesakes := [name for name in left_out if name.startswith(f"{own}#")]:
            yield f"Further chains of the target have the id {own} and are left out: {', '.join(namesakes)}."
    if empty := empty_ranges(target.whole, target.residues):
        yield f"The target has no residue in {', '.join(empty)}."
