"""The page of a study of uncertainty."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ..ensembles.significance import EXPERIMENT_NAMES
from ..ensembles.study import Study
from ..measures.measure import Measure
from .figures.study import flexibility_by_score, measure_against_reference, sd_against_mean, sd_by_length
from .notes import Outline, summarise_notes, target_table
from .page import write_page
from .tables import Table, labelled, table


def write_study_report(
    study: Study,
    measures: Sequence[Measure],
    scores: pl.DataFrame,
    targets: Mapping[str, Outline],
    notices: list[str],
    path: Path,
) -> None:
    """`scores` has the rows of all the models, whether they count or not."""
    reference = measures[0]

    def shown(frame: pl.DataFrame) -> Table:
        return table(frame.with_columns(pl.col("experiment").replace(EXPERIMENT_NAMES)))

    write_page(
        "study.html",
        path,
        figures=path.with_name("figures"),
        study=study,
        measures=measures,
        models=len(scores),
        notices=notices,
        notes=summarise_notes(scores),
        targets=target_table(targets, scores),
        ensembles=shown(study.ensembles),
        binned=[(measure, sd_against_mean(study, measure)) for measure in measures],
        flexibility=flexibility_by_score(study, reference),
        against=[(measure, measure_against_reference(study, reference, measure)) for measure in measures[1:]],
        lengths=sd_by_length(study, reference),
        sd_table=shown(labelled(study.sd_table, measures)),
        regressions=shown(labelled(study.regressions, measures)),
    )
