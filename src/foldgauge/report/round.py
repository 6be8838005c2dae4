"""The page of a ranked round."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import polars as pl

from ..errors import InputError
from ..io.outputs import require_replaceable
from ..ranking.counting import EmptyMeasuresError
from ..ranking.options import Models
from ..ranking.ranking import Ranking
from ..ranking.units import interface_measure, main_measure, summarise_units
from .comparisons import MAX_DENSITIES, Comparisons
from .figures.style import Drawing
from .figures.templates import gains
from .ligands import unit_ligands
from .page import write_page
from .ranking import chart, group_labels, ranking_content, ranking_table, ranking_terms
from .tables import Table, table
from .views import Mapped, landscape_view

_NEEDS_MODELS = "This ranking needs such models, and for servers each group's kind, from groups.tsv or --groups."


@dataclass(frozen=True)
class Findings:
    """What `assess` knows beyond the table of scores."""

    scores: pl.DataFrame
    not_assessed: Mapping[str, str]
    units: pl.DataFrame
    landscapes: Mapping[str, Mapped]
    figures: Path
    notices: list[str]
    """These say how the targets were read."""


def write_round_report(
    ranking: Ranking, path: str | os.PathLike[str], findings: Findings | None = None, threads: int | None = None
) -> None:
    """Write the page of a ranking.

    Parameters
    ----------
    ranking : Ranking
        From `rank` or `assess`.
    path : path
        The file, which must end in `.html`. The results in an output folder are not replaced.
    findings : optional
        The landscapes and templates that `assess` adds to its page. Leave it out.
    threads
        As in `score`.

    Examples
    --------
    >>> import foldgauge, polars as pl
    >>> scores = pl.DataFrame({"unit": "T1", "group": ["a", "b", "c"], "gdt_ts": [50, 70, 60]})
    >>> foldgauge.write_round_report(foldgauge.rank(scores, formula="gdt_ts"), "ranking.html")
    """
    require_replaceable([path])
    compared = Comparisons(ranking)
    units, landscapes = (findings.units, findings.landscapes) if findings else (summarise_units(ranking), {})
    unassigned = pl.DataFrame(
        list(findings.not_assessed.items()) if findings else [], {"subject": str, "reason": str}, orient="row"
    )
    templated = units.drop_nulls("gain") if "gain" in units.columns else units.clear()
    singles, combined, molprobity = compared.by_measure()
    interface = interface_measure(ranking)
    write_page(
        "round.html",
        path,
        figures=findings.figures if findings else None,
        threads=threads,
        **ranking_content(ranking),
        notices=[*ranking.notices, *(findings.notices if findings else ())],
        variants=list(_variants(ranking)),
        errors=findings and table(findings.scores.filter(status="error").select("unit", "group", cause="note")),
        unassigned=table(unassigned),
        singles=singles,
        combined=combined,
        measure_pairs=compared.measure_pairs(),
        molprobity=molprobity,
        gains=gains(templated.with_columns(round=pl.lit(""))) if len(templated) else None,
        identity=compared.against_identity(templated) if len(templated) else None,
        units=_unit_table(ranking, units),
        near_best=findings and _near_best(ranking, findings.scores),
        most_densities=MAX_DENSITIES,
        gdt_densities=compared.densities("gdt_ts"),
        interface=interface,
        interface_densities=compared.densities(interface.name) if interface else None,
        rmsd_densities=compared.rmsd_densities(landscapes),
        ligands=unit_ligands(landscapes),
        views=[landscape_view(unit, mapped) for unit, mapped in landscapes.items()],
    )


def _variants(ranking: Ranking) -> Iterator[tuple[str, str, Drawing | None, Table | None, str]]:
    """Yield each other ranking's title, file name, chart and table, or else the reason why there is none."""
    settings = ranking.rules.settings
    for servers, models in itertools.product((False, True), get_args(Models)):
        if (servers, models) != (settings.servers, settings.models):
            who = "servers" if servers else "all groups"
            names = f"{models.capitalize()} models of {who}", f"ranking_{models}_{who.replace(' ', '_')}"
            try:
                other = Ranking(ranking.scores, ranking.rules.with_settings(servers=servers, models=models))
            except EmptyMeasuresError as error:
                yield *names, None, None, f"There is no such ranking, because {error}."
            except InputError:
                yield *names, None, None, _NEEDS_MODELS
            else:
                yield *names, chart(other), ranking_table(other, ranking_terms(other)), ""


def _near_best(ranking: Ranking, scores: pl.DataFrame) -> Table | None:
    if "near_best" not in scores.columns:
        return None
    measure = main_measure(ranking)
    rows = scores.filter("near_best").sort(
        "unit", measure.name, descending=[False, measure.higher_is_better], maintain_order=True
    )
    return table(rows["unit", "group", "number", measure.name, f"{measure.name}_sd"], measures=[measure])


def _unit_table(ranking: Ranking, units: pl.DataFrame) -> Table:
    shown = units.with_columns(
        pl.col("^best_(interface_|gdt_ha_)?group$").replace(group_labels(ranking)),
        pl.col("^(best_(gdt_ha_)?model|template)$").str.replace(r".*[/\\]", ""),
        ranked=pl.col("unit").is_in(ranking.units),
    )
    return table(shown, measures=ranking.measures)
