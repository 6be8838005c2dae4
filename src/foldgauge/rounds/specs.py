"""Each unit's target, with the choice of its chains made once for all its models."""

import functools
import logging
from collections.abc import Iterator
from dataclasses import replace

from ..ensembles.ensemble import FLEXIBLE, Ensemble, ensemble_path
from ..errors import InputError
from ..execution.store import digest
from ..pairing.members import check_members
from ..pairing.target import Target
from ..scoring.batch import target_notices
from ..scoring.chains import are_complexes, choice_notice, is_undecided
from ..scoring.models import as_text
from ..structure.sources import Source, find_sources
from .layout import Round, Unit
from .tasks import TargetSpec


class UnitSpecs:
    def __init__(self, round_: Round) -> None:
        self.round = round_
        self.notices: dict[str, dict[str, None]] = {}
        """The units that each notice about a target applies to."""
        self.spec = functools.lru_cache(maxsize=64)(self._spec)
        self._voted = functools.cache(self._has_complexes)
        self._failed: dict[Unit, str] = {}

    def any_complex(self) -> bool:
        specs = map(self.spec, self.round.units)
        return any(isinstance(spec, TargetSpec) and spec.prepared().is_complex for spec in specs)

    def _has_complexes(self, unit: Unit) -> bool:
        return are_complexes((entry.source for entry in self.round.entries_of(unit)), None)

    def _spec(self, unit: Unit) -> TargetSpec | str:
        """The unit's target, or what is wrong with it."""
        try:
            return self._failed.get(unit) or self._checked(unit)
        except InputError as error:
            logging.getLogger("foldgauge").warning("Unit %s cannot be scored: %s", unit.name, error)
            return self._failed.setdefault(unit, as_text(f"target: {error}"))

    def _checked(self, unit: Unit) -> TargetSpec:
        sources = tuple(Source(own.name, own.stored()) for own in find_sources(ensemble_path(unit.target), tally={}))
        key = digest(*(source.content for source in sources), unit.chain, unit.residues)
        spec = TargetSpec(key, sources, unit.chain, unit.residues)
        target = spec.prepared()
        notices = [*target_notices(target, unit.chain), *_ensemble_notices(target)]
        if is_undecided(target):
            # More models can turn the vote, and scores on one chain must not then be taken for the complex's.
            spec = replace(spec, key=digest(key, "complex"), as_complex=True) if self._voted(unit) else spec
            notices.append(choice_notice(spec.prepared()))
        for notice in notices:
            self.notices.setdefault(notice, {})[unit.name] = None
        return spec


def _ensemble_notices(target: Target) -> Iterator[str]:
    if target.other_conformers:
        yield "The target is an ensemble, so scores are means over its members."
        if notice := check_members(target):
            yield notice
        if Ensemble.of(target).count_flexible():
            yield f"Some residues differ by over {FLEXIBLE} Å between members; `foldgauge ensemble nmr` removes them."
