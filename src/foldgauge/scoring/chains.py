"""Decide once for all models whether a target with several chains is scored as a complex."""

import logging
from collections.abc import Iterable

from ..pairing.target import Target
from ..structure.sources import Source
from ..structure.structure import Structure, chain_label
from .models import Batch, Model, Models, as_iterable, rereadable


def is_undecided(target: Target) -> bool:
    return len(target.unit.chain_names) > 1 and not (target.is_complex or target.is_decided)


def are_complexes(models: Iterable[Model | Source], threads: int | None) -> bool:
    """True unless most of the models that can be read have one chain."""

    def vote(name: str, model: Structure) -> int:
        return 1 if len(model.chain_names) > 1 else -1

    return sum(Batch(vote, lambda name, cause: 0, models, threads, quiet=True).map(int)) >= 0


def choice_notice(target: Target) -> str:
    chains = ", ".join(chain_label(target.unit.chain_names[index]) for index in target.chain_order())
    how = "all of them, as a complex; `chain` chooses fewer" if target.is_complex else "the one that it matches best"
    return f"The target has chains {chains}. Each model is scored on {how}."


def with_chains_chosen(target: Target, models: Models, threads: int | None) -> tuple[Target, Iterable[Model | Source]]:
    """The target to score on, and the models, which may have been read once."""
    if not is_undecided(target):
        return target, as_iterable(models)
    given = [rereadable(model) for model in as_iterable(models)]
    chosen = target.as_complex() if are_complexes(given, threads) else target
    logging.getLogger("foldgauge").warning("%s", choice_notice(chosen))
    return chosen, given
