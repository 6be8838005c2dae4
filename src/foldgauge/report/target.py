"""The page of one target's models, for `score --report` and `landscape`."""

import contextlib
import heapq
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import InputError, UndefinedError
from ..io.tables import Row, frame
from ..kernels.types import Floats2
from ..measures.confidence import calibration
from ..measures.dockq import DOCKQ
from ..measures.gdt import GDT_TS
from ..measures.measure import NO_POLYMER, Measure
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..ranking.interfaces import interface_verdict
from ..ranking.landscape import Landscape, Sample, make_landscape, sketch
from ..ranking.portraits import Portrait, portrait, target_portrait
from ..scoring.chains import Composition, describe_composition
from ..scoring.interfaces import INTERFACE_COLUMNS, interface_rows
from ..scoring.models import as_text
from ..scoring.result import Result, row_note, score_columns
from ..structure.structure import chain_label
from .addresses import explain_command
from .figures.confidence import binned, calibration_figure
from .figures.style import Drawing
from .ligands import LigandReport
from .notes import outline, summarise_notes
from .page import write_page
from .tables import Table, table
from .views import Mapped, UnitView, best_first, keep_most_useful, model_names, unit_view

_KEPT_PORTRAITS = 3000  # of the best models, of which the table lists fewer
MAX_INTERFACES = 200  # rows, after which no further model's are listed


def _without_polymer_note(result: Result) -> Result:
    """The page shows no polymer scores of a docking pose, so its note need not say why there are none."""
    if not (result.comparison and result.comparison.pose):
        return result
    reasons = {name: why for name, why in result.reasons.items() if why != NO_POLYMER}
    remarks = {name: score.remark for name, score in result.scores.items()}
    return replace(result, note=row_note((), remarks, reasons)) if remarks or reasons else result


class TargetReport:
    """This watches results go by, and keeps what their page needs. Without `portraits` it only maps them."""

    def __init__(
        self, target: Target, measures: Sequence[Measure], threads: int | None, *, portraits: bool = True
    ) -> None:
        self.target, self.measures, self.threads, self._has_portraits = target, measures, threads, portraits
        self._leading_first = sorted(measures, key=lambda each: (each.name != GDT_TS.name, each.name != DOCKQ.name))
        self._rows: list[Row] = []
        self._samples: defaultdict[Composition, Sample] = defaultdict(Sample)
        self._positions: defaultdict[Composition, list[int]] = defaultdict(list)
        self._portraits: dict[int, Portrait] = {}
        self._scored: dict[str, Target] = {}
        self._commands: dict[int, str] = {}
        self._interfaces: list[Row] = []
        self._bins: Floats2 | None = None
        self._confidence: dict[int, tuple[float, float]] = {}
        self._ligands = LigandReport(measures)

    def add(self, result: Result) -> None:
        row, comparison = len(self._rows), result.comparison
        self._rows.append(_without_polymer_note(result).row())
        self._ligands.add(result)
        if comparison and self._has_portraits:
            self._note_command(row, result.model, comparison)
        if comparison is None or comparison.pose:
            return
        composition = () if self.target.is_fixed else self.target.composition_of(comparison.target.unit.chain_names)
        self._samples[composition].add(row, sketch(comparison))
        self._positions[composition].append(row)
        if self._has_portraits:
            self._note_portrait(row, comparison)
            self._note_confidence(row, comparison)
            self._interfaces += interface_rows(result) if len(self._interfaces) < MAX_INTERFACES else []

    def _note_command(self, row: int, name: str, comparison: Comparison) -> None:
        selection = self.target.selection
        if not (self.target.is_fixed or comparison.pose):
            selection = replace(selection, chain=comparison.target.chain_list())
        self._commands[row] = explain_command(as_text(self.target.path), name, selection, comparison.options)

    def _note_portrait(self, row: int, comparison: Comparison) -> None:
        chains = comparison.target.chain_list()
        self._portraits[row], self._scored[chains] = portrait(comparison), comparison.target
        if len(self._portraits) > 2 * _KEPT_PORTRAITS:
            best = heapq.nsmallest(_KEPT_PORTRAITS, self._portraits, self._sort_key)
            self._portraits = {row: self._portraits[row] for row in best}

    def _sort_key(self, row: int) -> list[float]:
        """Order the models by their scores, as the table does."""
        values = ((self._rows[row].get(measure.name), measure.higher_is_better) for measure in self._leading_first)
        return [math.inf if value is None else -value if is_reversed else value for value, is_reversed in values]

    def _note_confidence(self, row: int, comparison: Comparison) -> None:
        with contextlib.suppress(UndefinedError):
            predicted, actual = comparison.derived(calibration)
            self._bins = binned(predicted, actual) + (0 if self._bins is None else self._bins)
            self._confidence[row] = float(np.nanmean(predicted)), float(np.nanmean(actual))

    def scores(self) -> pl.DataFrame:
        return frame(score_columns(self.measures), self._rows)

    def landscapes(self) -> dict[Composition, Landscape]:
        """Models of different compositions do not compare, so each composition has a separate landscape."""
        found = {}
        for composition in sorted(self._samples, key=lambda key: (-len(self._positions[key]), key)):
            with contextlib.suppress(InputError):
                found[composition] = make_landscape(self.target, self._samples[composition].sketches(), self.threads)
        return found

    def view(self, landscapes: Mapping[Composition, Landscape]) -> UnitView:
        """List the models that were scored, the best first. Those of the commonest composition come before the rest."""
        scores, atoms = self.scores().with_row_index("row"), self.target.unit.trace_name
        compositions = sorted(self._positions, key=lambda key: (-len(self._positions[key]), key))
        titles = {key: describe_composition(self.target, key) for key in compositions if len(compositions) > 1}
        title_of_row = {row: title for key, title in titles.items() for row in self._positions[key]}
        rows = scores.filter(status="ok").with_columns(
            command=pl.col("row").replace_strict(self._commands, default=None, return_dtype=pl.String),
            composition=pl.col("row").replace_strict(title_of_row, default=None, return_dtype=pl.Enum(titles.values())),
        )
        measures = [
            replace(measure, label=measure.label.replace("CA ", f"{atoms} ")) for measure in self._leading_first
        ]
        filled = [measure for measure in measures if rows[measure.name].count()]
        rows = rows.sort("composition", *map(best_first, filled[:1]), nulls_last=True, maintain_order=True)
        rows = rows.with_columns(model_names(rows), pl.col("composition").cast(str))
        columns = [
            "model",
            "composition",
            "matched",
            *([] if self.target.is_fixed or not self._samples else ["chains"]),
        ]
        columns += [measure.name for measure in measures] + (["note"] if rows["note"].n_unique() > 1 else [])
        mapped = {}
        for composition, landscape in landscapes.items():
            places = {row: at for at, row in enumerate(self._positions[composition])}
            landscape = replace(landscape, positions=[places[row] for row in landscape.positions])
            mapped[titles.get(composition, self.name)] = Mapped(landscape, scores[list(places)])
        targets = {chains: target_portrait(target) for chains, target in self._scored.items()}
        view = unit_view("", rows, table(rows[columns], measures=measures), self._portraits, targets, mapped)
        keep_most_useful([view])
        return view

    @property
    def name(self) -> str:
        return Path(as_text(self.target.path)).name

    def write(
        self, path: str | os.PathLike[str], landscapes: Mapping[Composition, Landscape], figures: Path | None = None
    ) -> None:
        scores, view = self.scores(), self.view(landscapes)
        names = pl.Series([view.names.get(row) for row in range(len(scores))], dtype=pl.String)
        interfaces = frame(INTERFACE_COLUMNS, self._interfaces)
        chains = {chain_label(name) for target in self._scored.values() for name in target.unit.chain_names}
        write_page(
            "target.html",
            path,
            figures=figures,
            name=self.name,
            unit=view,
            outline=outline(self.target).on_chains(chains) if chains else outline(self.target),
            notes=summarise_notes(scores.with_columns(model=names), "model"),
            interface_verdict=self._interface_verdict(scores, view),
            are_poses=bool(view.models) and not self._samples,
            ligands=self._ligands.section(view),
            length=scores["target_length"].max() if scores["target_length"].drop_nulls().n_unique() == 1 else None,
            interfaces=self._with_models(interfaces, view),
            more_interfaces=len(interfaces) >= MAX_INTERFACES,
            calibration=self._calibration(view),
            confident=len(self._confidence),
            errors=table(scores.filter(status="error").select(cause="note")),
        )

    def _interface_verdict(self, scores: pl.DataFrame, view: UnitView) -> str:
        """Models of different compositions do not compare, so no best one is named among them."""
        rows = scores.with_row_index("row").drop_nulls("dockq") if "dockq" in scores else scores.clear()
        if not len(rows) or not any(set(rows["row"]) <= set(positions) for positions in self._positions.values()):
            return ""
        return interface_verdict([view.names[row] for row in rows["row"]], rows["dockq"].to_list())

    def _with_models(self, rows: pl.DataFrame, view: UnitView) -> Table:
        """Make a table whose models have their short names and their links."""
        row_of = {self._rows[row]["model"]: row for row in view.names}
        found = [row_of[model] for model in rows["model"]]
        named = rows.with_columns(model=pl.Series([view.names[row] for row in found], dtype=pl.String))
        return table(named).linked(model=list(map(view.addresses.get, found)))

    def _calibration(self, view: UnitView) -> Drawing | None:
        if self._bins is None:
            return None
        names, addresses = ([known.get(row, "") for row in self._confidence] for known in (view.names, view.addresses))
        return calibration_figure(self.name, self._bins, list(self._confidence.values()), names, addresses)
