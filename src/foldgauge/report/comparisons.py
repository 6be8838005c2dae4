"""The parts of a round's page that look at its scores in other ways than its ranking does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..kernels.types import Floats
from ..measures.catalogue import INTERFACE
from ..measures.measure import Measure
from ..measures.rmsd import RMSD_CA
from ..ranking.ranking import Ranking, rank_first_models
from ..ranking.units import best_scores
from .figures.densities import unit_densities
from .figures.measures import best_against_best, summed_scores
from .figures.ranking import TOP, raw_means
from .figures.style import Drawing
from .views import Mapped

# These are the measures of Figures 2 and 7, 3, 4, 8 and 1 of Modi et al. 2016, in that order.
_SINGLE = ["gdt_ha", "gdc_all", "gdc_sc", "lddt", "sphere_grinder", "rpf", "gdt_ts", "tm_score", "molprobity"]
_SINGLE += ["inf_all"]
_GLOBAL = ["gdt_ha", "gdc_all", "lddt"]
_COMBINED = [["gdt_ha", "sphere_grinder"], ["gdt_ha", "lddt"], ["gdt_ha", "rpf"]]
_COMBINED += [[*_GLOBAL, "sphere_grinder"], [*_GLOBAL, "rpf"], [*_GLOBAL, "rpf", "sphere_grinder"]]
_PAIRS = [("gdt_ha", other) for other in ("gdt_ts", "gdc_all", "molprobity", "lddt", "rpf", "sphere_grinder")]
_PAIRS += [("lddt", "rpf"), ("lddt", "sphere_grinder"), ("rpf", "sphere_grinder"), ("lddt", "inf_all")]
_PARTS = ["molprobity", "cbeta_outliers", "rama_outliers", "rotamer_outliers", "clashscore"]
_AGAINST_IDENTITY = ["gdt_ha", "gdc_all", "lddt", "sphere_grinder"]
_INTERFACE = [measure.name for measure in INTERFACE]
_INTERFACE_PAIRS = [("tm_score", "dockq"), ("lddt", "dockq"), ("ics", "dockq")]
MAX_DENSITIES = 180  # units
_TOP_RMSD = 30  # Å
_SHORT = {"sphere_grinder": "SG"}


@dataclass(frozen=True)
class Comparisons:
    """Each method returns None for a figure if the scores lack what it needs."""

    ranking: Ranking

    def having(self, names: list[str]) -> list[Measure]:
        """Return those of the named measures that the scores have values for."""
        scores, known = self.ranking.scores, self.ranking.rules.quantities
        return [known[name] for name in names if name in scores.columns and scores[name].count()]

    def by_measure(self) -> tuple[Drawing | None, Drawing | None, Drawing | None]:
        """Chart the first models by single measures, by combinations, and by MolProbity's parts."""
        names = [measure.name for measure in self.having([*_SINGLE, *_INTERFACE])]
        if not (ranking := rank_first_models(self.ranking, names, _PARTS)):
            return None, None, None
        single = self.having(list(ranking.rules.formula.weights))
        labels, axis = {m.name: _SHORT.get(m.name, m.label) for m in single}, ranking.rules.score_label
        combined = {
            " + ".join(labels[name] for name in names): sum((pl.col(f"sum_z_{name}") for name in names), pl.lit(0))
            for names in _COMBINED
            if set(names) <= set(labels)
        }
        singles = summed_scores(ranking.table, {m.label: pl.col(f"sum_z_{m.name}") for m in single}, axis)
        return singles, summed_scores(ranking.table, combined, axis) if combined else None, self._molprobity(ranking)

    def _molprobity(self, first: Ranking) -> Drawing | None:
        """Chart MolProbity's parts for the leading groups, and for the one with the best MolProbity sum."""
        if "molprobity" not in first.rules.formula.weights:
            return None
        cleanest = first.table.sort("sum_z_molprobity", maintain_order=True)["group"][-1]
        rows = first.table.filter(pl.col("group").is_in([*self.ranking.table["group"].head(TOP), cleanest]))
        parts = [part for part in self.having(_PARTS) if part in first.measures]
        return raw_means(rows.sort("molprobity_filled", "group"), parts, len(parts))

    def best(self) -> pl.DataFrame:
        return best_scores(self.ranking.scores, self.having([*_SINGLE, *_INTERFACE]))

    def measure_pairs(self) -> Drawing | None:
        found = [measures for pair in _PAIRS + _INTERFACE_PAIRS if len(measures := self.having([*pair])) == 2]
        pairs = [(replace(x, label=f"Best {x.label}"), y) for x, y in found]
        return best_against_best(self.best(), pairs) if pairs else None

    def against_identity(self, units: pl.DataFrame) -> Drawing | None:
        identity = Measure(name="template_identity", label="Identity of the best template (%)", bounds=(0, 100))
        pairs = [(identity, measure) for measure in self.having(_AGAINST_IDENTITY) or self.having(["gdt_ts"])]
        return best_against_best(self.best().join(units, on="unit", maintain_order="left"), pairs)

    def densities(self, name: str) -> Drawing | None:
        if not (found := self.having([name])):
            return None
        rows = self.ranking.scores.drop_nulls(name).group_by("unit", maintain_order=True).agg(name)
        return _densities({unit: np.array(scores) for unit, scores in rows.rows()}, found[0])

    def rmsd_densities(self, landscapes: Mapping[str, Mapped]) -> Drawing | None:
        """Draw the densities of the CA RMSD in the scores, or where that is not a measure, in the landscapes."""
        rmsds = {unit: np.array(mapped.landscape.rmsd_ca) for unit, mapped in landscapes.items()}
        return self.densities(RMSD_CA.name) or _densities(rmsds, RMSD_CA)


def _densities(values: Mapping[str, Floats], measure: Measure) -> Drawing | None:
    shown = dict([(unit, scores) for unit, scores in values.items() if len(scores) > 2][:MAX_DENSITIES])
    return unit_densities(shown, measure.label, measure.bounds[1] or _TOP_RMSD) if shown else None
