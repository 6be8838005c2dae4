"""One composition for models that are to be compared: so many copies of each of the target's proteins."""

import contextlib
import functools
import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

from ..errors import InputError
from ..io.sources import Source
from ..options import Options
from ..pairing.comparison import pair
from ..pairing.target import Target
from ..structure.structure import Structure, chain_label
from ..text import worded
from .models import Batch, Model, Plain
from .result import Result

Composition = tuple[int, ...]


def composition_of(target: Target, model: Structure, options: Options) -> Composition | None:
    """What a model would be scored on by itself. None if it cannot be scored."""
    try:
        return target.composition_of(pair(target, model, options).target.unit.chain_names)
    except InputError:
        return None


def with_most_chains(target: Target, models: Iterable[Model | Source], options: Options, threads: int | None) -> Target:
    """Fix the composition at the most copies of each protein that any of the models has, and log it."""
    found = Batch(lambda _, model: composition_of(target, model, options), lambda *_: None, models, threads, quiet=True)
    most = Counter[int]()
    for composition in set(found.map(lambda own: own or ())):
        most |= Counter(composition)
    if most:
        target = target.with_composition(tuple(sorted(most.elements())))
        logging.getLogger("foldgauge").warning("%s", composition_notice(target))
    return target


def describe_composition(target: Target, composition: Composition) -> str:
    """Such as `2 copies of chain A and chain P`."""
    names = target.in_standard_order().unit.chain_names
    counts = sorted((chain_label(names[protein]), count) for protein, count in Counter(composition).items())
    return " and ".join(f"{count} copies of chain {name}" if count > 1 else f"chain {name}" for name, count in counts)


def composition_notice(target: Target) -> str:
    if len(target.composition or ()) == len(target.entities()):
        return "Every model is scored on all the target's chains."
    copies = ", or the closest copies" if len(set(target.entities())) < len(target.entities()) else ""
    chosen = describe_composition(target, target.composition or ())
    return f"The target has chains {target.chain_list()}. Every model is scored on {chosen}{copies}."


@dataclass(frozen=True, kw_only=True)
class Scores(Batch[Result]):
    """Results that say, once all have been read, if they differ in composition."""

    target: Target

    def map(self, extract: Callable[[Result], Plain]) -> Generator[Plain]:
        seen = set[tuple[str, ...]]()
        with contextlib.closing(super().map(functools.partial(_with_chains, extract))) as extracts:
            for chains, plain in extracts:
                seen.add(chains)
                yield plain
        if len(seen := seen - {()}) > 1 and len(found := set(map(self.target.composition_of, seen))) > 1:
            logging.getLogger("foldgauge").warning(
                worded(
                    "The rows are scored on different chains (%s), so they do not compare. --chain fixes them for all."
                ),
                "; ".join(sorted(describe_composition(self.target, composition) for composition in found)),
            )


def _with_chains(extract: Callable[[Result], Plain], result: Result) -> tuple[tuple[str, ...], Plain]:
    return result.comparison.target.unit.chain_names if result.comparison else (), extract(result)
