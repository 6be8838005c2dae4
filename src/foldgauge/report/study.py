"""The page of a study of uncertainty."""

from collections.abc import Sequence
from pathlib import Path

from ..ensembles.study import Study
from ..measures.measure import Measure
from .figures.study import flexibility_by_score, measure_against_reference, sd_against_mean, sd_by_length
from .page import write_page
from .tables import labelled, table


def write_study_report(study: Study, measures: Sequence[Measure], models: int, path: Path) -> None:
    reference = measures[0]
    write_page(
        "study.html",
        path,
        figures=path.with_name("figures"),
        study=study,
        measures=measures,
        models=models,
        ensembles=table(study.ensembles),
        binned=[(measure, sd_against_mean(study, measure)) for measure in measures],
        flexibility=flexibility_by_score(study, reference),
        against=[(measure, measure_against_reference(study, reference, measure)) for measure in measures[1:]],
        lengths=sd_by_length(study, reference),
        sd_table=table(labelled(study.sd_table, measures)),
        regressions=table(labelled(study.regressions, measures)),
    )
