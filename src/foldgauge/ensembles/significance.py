"""Is one model really better than another?"""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from ..errors import InputError
from ..io.sheets import SheetSource, read_sheet
from ..io.tables import Column, Row, frame
from ..kernels.types import Floats
from ..measures.catalogue import BY_NAME, Measures, resolve
from ..measures.measure import Measure
from ..options import ScoringKeywords, split_keywords
from ..pairing.comparison import Comparison
from ..pairing.members import distinct_members
from ..pairing.target import Target
from ..scoring.batch import start_scoring
from ..scoring.models import Model, Models, as_text
from ..scoring.result import Result
from ..structure.header import Experiment
from ..text import worded
from .ensemble import read_conformers
from .uncertainty import DEFAULT_MEASURES, ensemble_notices, member_values, sample_sd, varying

Z_95 = 1.96
_TIE = 1e-9
SHORT_TARGET = 100  # residues
# Li et al. 2016: the largest mean SD of any bin of scores, on proteins.
PUBLISHED_SDS = {
    "xray": {"gdt_ts": 0.3, "gdt_ha": 0.45, "lddt": 0.0051},
    "nmr": {"gdt_ts": 1.23, "gdt_ha": 2.36, "lddt": 0.0131},
}
_EXPERIMENTS = {"xray": "xray", "x-ray": "xray", "nmr": "nmr"}
EXPERIMENT_NAMES = {"xray": "X-ray", "nmr": "NMR"}
_ALL_CONFORMERS = (
    "All {} conformers of the target count here, and each score is their mean. It differs from a plain score, which is "
    "against the first conformer alone."
)
_FOR_PROTEINS = "The published SDs were measured on proteins, and do not hold for RNA or DNA."
COLUMNS = [
    Column("measure", str),
    *map(Column, ("a", "b", "difference", "low", "high")),
    Column("significant", bool),
    Column("basis", str),
    *map(Column, ("threshold", "paper_threshold")),
    Column("note", str),
]


@dataclass(frozen=True)
class Verdict:
    """Whether two models can be told apart. Printing it gives the answer in words.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each measure. `difference` is A less B, and is `significant` if its size is over `threshold`.
    cautions : tuple of str
        What bears on the answer, such as residues that a model lacks.
    comparisons, member_values : tuples
        For A and for B, the `Comparison` and each measure's values against the members. Empty from `compare_scores`.
    """

    table: pl.DataFrame
    cautions: tuple[str, ...]
    comparisons: tuple[Comparison, ...] = ()
    member_values: tuple[Mapping[str, Floats], ...] = ()

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.names, *self.table["note"], *self.cautions]))

    __repr__ = __str__

    @property
    def names(self) -> str:
        names = list(map(model_name, self.comparisons))
        return f"A is {names[0]}, and B is {names[1]}." if names else ""


def model_name(comparison: Comparison) -> str:
    return as_text(comparison.pose.id if comparison.pose else comparison.model.name)


def paired_threshold(a: Floats, b: Floats) -> float | None:
    """Student's t times the SD of the differences over two or more distinct members.

    Their number is arbitrary, so the SD is not divided by its root. None if A and B differ by the same amount against
    every member: a discrete score does so by chance, and then says nothing about its spread.
    """
    from scipy import special

    if (sd := sample_sd(a - b)) > _TIE:
        return float(special.stdtrit(len(a) - 1, 0.975)) * sd
    return 0.0 if abs(a[0] - b[0]) <= _TIE else None


def is_significant(difference: float, threshold: float | None) -> bool | None:
    return None if threshold is None else bool(abs(difference) > threshold + _TIE)


def _undecided(measure: Measure, a: float, b: float, basis: str, note: str) -> Row:
    return {"measure": measure.name, "a": a, "b": b, "difference": a - b, "basis": basis, "note": note}


def _by_members(measure: Measure, x: Floats, y: Floats, distinct: list[int]) -> Row:
    a, b, threshold = float(x.mean()), float(y.mean()), paired_threshold(x[distinct], y[distinct])
    source = f"{len(distinct)} distinct members" if len(distinct) < len(x) else f"{len(x)} members"
    if threshold is None:
        note = f"No verdict by {measure.label}: the difference is the same for all {source}, so its spread is unknown."
        return _undecided(measure, a, b, "ensemble", note)
    return _row(measure, a, b, threshold, "ensemble", source)


def _row(measure: Measure, a: float, b: float, threshold: float, basis: str, source: str) -> dict[str, object]:
    difference, digits = a - b, measure.decimals
    significant = is_significant(difference, threshold)
    leader, other = "AB" if (difference > 0) == measure.higher_is_better else "BA"
    answer = f"{leader} is better than {other}" if significant else "A and B cannot be told apart"
    sizes = f"they differ by {abs(difference):.{digits}f}, and chance explains up to {threshold:.{digits}f}"
    cells = {"a": a, "b": b, "difference": difference}
    lowest, highest = measure.bounds
    span = math.inf if lowest is None or highest is None else highest - lowest
    cells |= {"low": max(difference - threshold, -span), "high": min(difference + threshold, span)}
    note = f"{answer} by {measure.label}: {sizes} ({source})."
    return {
        "measure": measure.name,
        **cells,
        "significant": significant,
        "basis": basis,
        "threshold": threshold,
        "note": note,
    }


def _by_typical_sd(
    measure: Measure, a: float, b: float, experiment: str, study: pl.DataFrame | None, *, lacking: str = ""
) -> Row:
    """`lacking` names the kind of target, if the paper has no SDs for it."""
    published = None if lacking else PUBLISHED_SDS[experiment].get(measure.name)
    kind = EXPERIMENT_NAMES.get(experiment)
    if study is not None and len(bins := study.filter(measure=measure.name, experiment=experiment)):
        sd = bins.sort((pl.col("middle") - (a + b) / 2).abs(), -pl.col("sd"))["sd"][0]
        if not sd:
            return _undecided(measure, a, b, "study", f"No verdict by {measure.label}: your study's SD is 0.")
        basis, source = "study", f"your study's {kind} SD of {sd:.3g}"
    elif published:
        sd, basis = published, "published"
        source = f"the published {kind} SD of {sd:.3g}; the paper's threshold for a single score is {2 * sd:.3g}"
    else:
        subject = f"{measure.label} of {lacking}" if lacking else measure.label
        note = f"No SD is known for {subject}, so only an ensemble can tell."
        return _undecided(measure, a, b, "published", note)
    return _row(measure, a, b, Z_95 * math.sqrt(2) * sd, basis, source) | {
        "paper_threshold": published and 2 * published
    }


def _read_sds(source: SheetSource | None, experiment: Experiment | None) -> pl.DataFrame | None:
    if experiment not in PUBLISHED_SDS:
        raise InputError(
            worded("the published SDs are for X-ray and NMR targets; say which with --experiment xray or nmr")
        )
    if source is None:
        return None
    sheet = read_sheet(source, ["measure", "experiment", "bin_low", "bin_high", "sd"])
    sds, middle = sheet.numbers("sd"), (sheet.numbers("bin_low") + sheet.numbers("bin_high")) / 2
    sheet.refuse(sds < 0, "sd", "is negative")
    spellings = {"measure": {name: name for name in BY_NAME}, "experiment": _EXPERIMENTS}
    names = {name: sheet.choice(name, valid).fill_null(sheet.required(name)) for name, valid in spellings.items()}
    table = pl.DataFrame(names | {"middle": middle, "sd": sds}).drop_nulls()
    if experiment not in table["experiment"]:
        raise InputError(f"the table of SDs has no row for the experiment {experiment}")
    return table


def _caution(length: int | None) -> str:
    if length is not None and length < SHORT_TARGET:
        return (
            f"This target has only {length} residues. Short targets vary more than these SDs say, and need an ensemble."
        )
    return "These SDs are averages over many targets. Short targets vary more, and need an ensemble."


def _method_caution(method: str, borrowed: Experiment | None) -> str:
    start = f"The target's method is {method.lower():.60}, for which the paper (Li et al. 2016) has no SDs."
    if borrowed:
        return f"{start} Those of {EXPERIMENT_NAMES[borrowed]} targets are used as you asked, and may not hold."
    return f"{start} {worded('--experiment')} borrows those of X-ray or NMR targets."


def compare_scores(
    a: float,
    b: float,
    *,
    measure: str = "gdt_ts",
    experiment: Experiment | None = None,
    sd_table: SheetSource | None = None,
) -> Verdict:
    """Tell whether two scores against one target differ by more than the typical flexibility of targets explains.

    Parameters
    ----------
    a, b : float
        The scores of the models A and B.
    measure : str
        Their measure. There are published SDs for `gdt_ts`, `gdt_ha` and `lddt` of proteins.
    experiment : {"xray", "nmr"}
        How the target was determined. It must be given.
    sd_table
        As in `compare`.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> import foldgauge
    >>> [foldgauge.compare_scores(60, 58, experiment=kind).table["significant"][0] for kind in ("xray", "nmr")]
    [True, False]
    """
    (chosen, *others), study = resolve(measure), _read_sds(sd_table, experiment)
    low, high = chosen.bounds
    if others:
        raise InputError("two scores are of one measure; name just that one")
    for value in (a, b):
        if not math.isfinite(value) or (low is not None and value < low) or (high is not None and value > high):
            raise InputError(f"{value} is no value of {chosen.name}, which runs from {low} to {high}")
    assert experiment
    cautions = (_caution(None),) if study is not None else (_caution(None), _FOR_PROTEINS)
    return Verdict(frame(COLUMNS, [_by_typical_sd(chosen, a, b, experiment, study)]), cautions)


def compare(
    target: Target | Models,
    a: Model,
    b: Model,
    *,
    measures: Measures = DEFAULT_MEASURES,
    experiment: Experiment | None = None,
    sd_table: SheetSource | None = None,
    among: Models | None = None,
    threads: int | None = None,
    **options: Unpack[ScoringKeywords],
) -> Verdict:
    """Tell whether one model is really better than another, given the flexibility of their target.

    Parameters
    ----------
    target : path, Structure, Ensemble or Target
        The members of an ensemble give the threshold. For a single structure, typical SDs give it. The published ones
        are for proteins, so there is then no verdict on nucleic acids without `sd_table`. Nor is there one on a
        target by another method, such as cryo-EM, unless `experiment` says whose SDs to borrow.
    a, b : path or Structure
        One model each. Both are scored on the most chains that either has.
    experiment : {"xray", "nmr"}, optional
        How a single structure was determined. By default its file says.
    sd_table : path or data frame, optional
        The `sd_table` of a `study`, which replaces the published SDs of Li et al. 2016.
    among : paths or Structures, optional
        Further models, whose chains also count in the choice of chains.
    measures, threads, **options
        As in `score`.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> import foldgauge
    >>> model = "examples/round/models/chemokine/aster.pdb.gz"
    >>> verdict = foldgauge.compare("examples/chemokine_nmr.pdb.gz", model, model, measures="gdt_ts")
    >>> verdict.table.select("difference", "significant", "basis").rows()
    [(0.0, False, 'ensemble')]
    """
    selection, settings = split_keywords(options)
    unit, chosen = read_conformers(target, selection, settings), varying(measures)
    distinct = distinct_members(unit)
    if has_spread := len(distinct) > 1:
        if sd_table is not None:
            raise InputError("the target is an ensemble, whose members give the threshold; leave out --sd-table")
        cautions = [_ALL_CONFORMERS.format(len(unit.conformers)), *ensemble_notices(unit)]
    elif unit.is_ensemble:
        logging.getLogger("foldgauge").warning("The target's members are identical, and count as one structure.")
    _, results = start_scoring(unit, [a, b], chosen, settings, threads, over_members=has_spread, among=among or ())
    first, second = _two(list(results))
    comparisons = tuple(result.comparison for result in (first, second) if result.comparison)
    scored, header = comparisons[0].target.unit, unit.unit.header
    experiment, other_method = experiment or header.experiment, None if header.experiment else header.method
    lacking, study = "nucleic acids" if scored.has_nucleotides else "", None
    if not has_spread and sd_table is None and lacking:
        cautions = [_FOR_PROTEINS, worded("--chain compares the proteins alone.") if "protein" in scored.types else ""]
    elif not has_spread and sd_table is None and other_method and not experiment:
        lacking, cautions = "such a target", [_method_caution(other_method, None)]
    elif not has_spread:
        study = _read_sds(sd_table, experiment)
        cautions = [_method_caution(other_method, experiment) if other_method else "", _caution(len(scored))]
    values = member_values(first), member_values(second)
    rows: list[Row] = []
    for measure in chosen:
        x, y = (scores.get(measure.name) for scores in values)
        if x is None or y is None:
            rows.append({"measure": measure.name, "note": (first if x is None else second).note})
        elif len(x) > 1:
            rows.append(_by_members(measure, x, y, distinct))
        else:
            rows.append(_by_typical_sd(measure, x.item(), y.item(), experiment or "", study, lacking=lacking))
    notes = [f"{letter}: {note}." for letter, note in (("A", first.note), ("B", second.note)) if note]
    if first.model == second.model and isinstance(a, str | os.PathLike):
        notes.append("A and B are the same file.")
    return Verdict(
        frame(COLUMNS, rows), (*notes, *_coverage(*comparisons), *filter(None, cautions)), comparisons, values
    )


def _coverage(a: Comparison, b: Comparison) -> list[str]:
    if np.array_equal(a.matched, b.matched):
        return []
    return [
        f"A has {len(a.matched)} and B has {len(b.matched)} of the target's {len(a.target)} residues, and what a model "
        f"lacks counts against it. {worded('--residues')} compares them on a part that both have."
    ]


def _two(results: Sequence[Result]) -> Sequence[Result]:
    if len(results) != 2:
        raise InputError(f"A and B must be one model each, but together they are {len(results)}")
    for result in results:
        if result.comparison is None:
            raise InputError(result.note)
    first, second = (result.comparison.chain_mapping() for result in results if result.comparison)
    if first.keys() == second.keys() and not any(None not in (first[name], second[name]) for name in first):
        raise InputError("A and B are models of different chains of the target")
    return results
