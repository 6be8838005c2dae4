"""The page of a study of uncertainty."""

from collections.abc import Sequence
from pathlib import Path

from ..ensembles.study import Study
from ..measures.measure import Measure
from .figures.study import flexibility_by_score, measure_against_reference, sd_against_mean, sd_by_length
from .page import write_page
from .tables import table


def write_study_report(study: Study, measures: Sequence[Measure], models: int, path: Path) -> None:
    reference = measures[0]
    precise = dict.fromkeys(["sd", "sd_normalised", "sd_slope"], 4)
    write_page(
        "study.html",
        path,
        figures=path.with_name("figures"),
        study=study,
        models=models,
        ensembles=table(study.ensembles),
        binned=[(measure, sd_against_mean(study, measure)) for measure in measures],
        flexibility=flexibility_by_score(study, reference),
        against=[(measure, measure_against_reference(study, reference, measure)) for measure in measures[1:]],
        lengths=sd_by_length(study, reference),
        sd_table=table(study.sd_table, None, precise),
        regressions=table(study.regressions, None, precise),
    )
