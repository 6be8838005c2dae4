"""The page of a ranked round."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import polars as pl

from ..errors import InputError
from ..io.outputs import require_replaceable
from ..ranking.counting import EmptyMeasuresError
from ..ranking.interfaces import class_counts, interfaces_verdict
from ..ranking.options import Models
from ..ranking.ranking import Ranking
from ..ranking.units import interface_measure, main_measure, summarise_units
from .comparisons import MAX_DENSITIES, Comparisons
from .explorer import Explorer, Group, Round, explore
from .figures.ranking import labels
from .figures.style import Drawing
from .figures.templates import gains
from .ligands import unit_ligands
from .notes import Outline, as_scored, summarise_notes, target_table
from .page import write_page
from .ranking import chart, ranking_content, ranking_table, ranking_terms
from .tables import Table, table
from .views import Mapped

_NEEDS_MODELS = "This ranking needs such models, and for servers each group's kind, from --groups."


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
    targets: Mapping[str, Outline]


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
    interface, explored = interface_measure(ranking), _explored(ranking, findings)
    content, complexes = ranking_content(ranking), _complexes(ranking)
    content |= {name: explored.linked(content[name]) for name in ("ranking_table", "pairs")}
    scores = findings.scores.with_columns(ranking.scores["group"].replace(_titles(ranking))) if findings else None
    write_page(
        "round.html",
        path,
        figures=findings.figures if findings else None,
        threads=threads,
        **content,
        notices=[*ranking.notices, *(findings.notices if findings else ())],
        variants=list(_variants(ranking, explored)),
        is_assessed=findings is not None,
        notes=None if scores is None else summarise_notes(scores),
        targets=findings and explored.linked(target_table(findings.targets, findings.scores)),
        interface_verdict=interfaces_verdict(complexes) if len(complexes) else "",
        dockq_classes=explored.linked(table(class_counts(complexes))),
        errors=None if scores is None else explored.linked(_errors(scores)),
        unassigned=table(unassigned),
        charted=compared.having(list(ranking.rules.quantities)),
        singles=singles,
        combined=combined,
        measure_pairs=compared.measure_pairs(),
        molprobity=molprobity,
        gains=gains(templated.with_columns(round=pl.lit(""))) if len(templated) else None,
        identity=compared.against_identity(templated) if len(templated) else None,
        units=explored.linked(_unit_table(ranking, units)),
        near_best=None if scores is None else _near_best(ranking, scores, explored),
        most_densities=MAX_DENSITIES,
        gdt_densities=compared.densities("gdt_ts"),
        interface=interface,
        interface_densities=compared.densities(interface.name) if interface else None,
        rmsd_densities=compared.rmsd_densities(landscapes),
        ligands=unit_ligands(landscapes, explored.units, ranking.scores),
        explored=explored,
    )


def _variants(ranking: Ranking, explored: Explorer) -> Iterator[tuple[str, str, Drawing | None, Table | None, str]]:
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
                yield *names, chart(other), explored.linked(ranking_table(other, ranking_terms(other))), ""


def _titles(ranking: Ranking) -> dict[str, str]:
    """How the page names each group, even one that is not ranked."""
    named = ranking.scores.unique("group")
    return dict(zip(named["group"], labels(named), strict=True))


def _explored(ranking: Ranking, findings: Findings | None) -> Explorer:
    scores, titles = findings.scores if findings else ranking.scores, _titles(ranking)
    models = scores.drop("z", "is_counted", "row", strict=False).with_columns(ranking.scores["group"])
    models = models.with_row_index("row").with_columns(title=pl.col("group").replace(titles))
    z_scores = ranking.z_scores.select("z", "is_counted", row=ranking.z_rows)
    models = models.join(z_scores, "row", "left", maintain_order="left").with_columns(
        pl.col("is_counted").fill_null(False)
    )
    groups = {row["group"]: Group(titles[row["group"]], _place(row, ranking)) for row in ranking.table.to_dicts()}
    lead, known = main_measure(ranking), ranking.rules.quantities
    names = dict.fromkeys([lead.name, "dockq", *scores.columns])
    measures = [known[name] for name in names if name in known and name in scores]
    shown = Round(models, measures, groups, ranking.units, ranking_terms(ranking), ranking.missing_z)
    if findings:
        shown = replace(shown, landscapes=findings.landscapes, targets=as_scored(findings.targets, scores))
    return explore(shown)


def _place(row: Mapping[str, Any], ranking: Ranking) -> list[str]:
    if not row["rank"]:
        return []
    sentence = f"It has rank {row['rank']} of {len(ranking.groups):,}, with a sum of Z of {row['sum_z']:z.2f}."
    if row["tier"]:
        sentence += f" In 95% of the resamples its rank is from {row['rank_low']} to {row['rank_high']}."
    return [sentence]


def _complexes(ranking: Ranking) -> pl.DataFrame:
    """Return the DockQ of the model that counts, for each group and each unit that has one."""
    dockq = pl.col("dockq") if "dockq" in ranking.counted else pl.lit(None, pl.Float64)
    scored = ranking.counted.select("group", "unit", dockq=dockq).drop_nulls()
    wanted = ranking.groups.select("group").join(scored.select("unit").unique(), how="cross", maintain_order="left")
    rows = wanted.join(scored, ["group", "unit"], "left", maintain_order="left")
    return rows.with_columns(pl.col("group").replace(_titles(ranking)))


def _errors(scores: pl.DataFrame) -> Table:
    return table(scores.filter(status="error").select("unit", "group", "model", cause="note"))


def _near_best(ranking: Ranking, scores: pl.DataFrame, explored: Explorer) -> Table | None:
    if "near_best" not in scores.columns:
        return None
    measure = main_measure(ranking)
    rows = scores.filter("near_best").sort(
        "unit", measure.name, descending=[False, measure.higher_is_better], maintain_order=True
    )
    shown = rows["unit", "group", "model", measure.name, f"{measure.name}_sd"]
    return explored.linked(table(shown, measures=[measure]))


def _unit_table(ranking: Ranking, units: pl.DataFrame) -> Table:
    shown = units.with_columns(
        pl.col("^best_(interface_|gdt_ha_)?group$").replace(_titles(ranking)),
        pl.col("^template$").str.replace(r".*[/\\]", ""),
        ranked=pl.col("unit").is_in(ranking.units),
    )
    return table(shown, measures=ranking.measures)
