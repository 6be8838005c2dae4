"""The page of one target's models, for `score --report` and `landscape`."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import InputError, UndefinedError
from ..io.tables import Column, Row, frame
from ..kernels.types import Floats2
from ..measures.catalogue import BY_NAME
from ..measures.confidence import calibration
from ..measures.measure import NO_POLYMER
from ..pairing.comparison import Comparison
from ..pairing.target import Target
from ..ranking.columns import quantities
from ..ranking.landscape import Landscape, Sample, make_landscape, sketch
from ..scoring.chains import Composition, describe_composition
from ..scoring.interfaces import INTERFACE_COLUMNS, interface_rows
from ..scoring.result import Result, row_note
from ..text import short_names
from .addresses import address
from .figures.confidence import binned, calibration_figure
from .ligands import LigandReport
from .page import write_page
from .tables import table
from .views import Mapped, landscape_view, trace_name

MAX_INTERFACES = 200  # rows, after which no further model's are listed


def _without_polymer_note(result: Result) -> Result:
    """The page shows no polymer scores of a docking pose, so its note need not say why there are none."""
    if not (result.comparison and result.comparison.pose):
        return result
    reasons = {name: why for name, why in result.reasons.items() if why != NO_POLYMER}
    remarks = {name: score.remark for name, score in result.scores.items()}
    return replace(result, note=row_note((), remarks, reasons)) if remarks or reasons else result


class TargetReport:
    """Watches results go by, and keeps what their page needs."""

    def __init__(self, target: Target, columns: Iterable[Column], threads: int | None) -> None:
        self.target, self.columns, self.threads = target, list(columns), threads
        self._rows: list[Row] = []
        self._samples: defaultdict[Composition, Sample] = defaultdict(Sample)
        self._positions: defaultdict[Composition, list[int]] = defaultdict(list)
        self._interfaces: list[Row] = []
        self._bins: Floats2 | None = None
        self._confidence: dict[int, tuple[float, float]] = {}
        self._ligands = LigandReport([BY_NAME[column.name] for column in self.columns if column.name in BY_NAME])

    def add(self, result: Result) -> None:
        if result.comparison is not None and not result.comparison.pose:
            chains = result.comparison.target.unit.chain_names
            composition = () if self.target.is_fixed else self.target.composition_of(chains)
            self._samples[composition].add(len(self._rows), sketch(result.comparison))
            self._positions[composition].append(len(self._rows))
            self._note_confidence(result.comparison)
            self._interfaces += interface_rows(result) if len(self._interfaces) < MAX_INTERFACES else []
        self._ligands.add(result)
        self._rows.append(_without_polymer_note(result).row())

    def _note_confidence(self, comparison: Comparison) -> None:
        with contextlib.suppress(UndefinedError):
            predicted, actual = comparison.derived(calibration)
            self._bins = binned(predicted, actual) + (0 if self._bins is None else self._bins)
            self._confidence[len(self._rows)] = float(np.nanmean(predicted)), float(np.nanmean(actual))

    def scores(self) -> pl.DataFrame:
        return frame(self.columns, self._rows)

    def landscapes(self) -> dict[Composition, Landscape]:
        """Models of different compositions do not compare, so each composition has a separate landscape."""
        found = {}
        for composition in sorted(self._samples, key=lambda key: (-len(self._positions[key]), key)):
            with contextlib.suppress(InputError):
                found[composition] = make_landscape(self._samples[composition].sketches(), self.threads)
        return found

    def write(
        self, path: str | os.PathLike[str], landscapes: dict[Composition, Landscape], figures: Path | None = None
    ) -> None:
        scores, known = self.scores(), quantities()
        shown = scores.filter(status="ok")
        atoms = trace_name(self.target.unit)
        are_poses = len(shown) > 0 and not self._samples
        columns = ["model", "matched", *([] if self.target.is_fixed or are_poses else ["chains"])]
        measures = [
            replace(known[n], label=known[n].label.replace("CA ", f"{atoms} ")) for n in shown.columns if n in known
        ]
        columns += [measure.name for measure in measures]
        is_note_shared = len(shown) > 0 and shown["note"].n_unique() == 1
        name, is_mixed = Path(self.target.unit.name).name, len(self._samples) > 1
        views = [
            landscape_view(
                describe_composition(self.target, composition) if is_mixed else name,
                Mapped(landscape, scores["model"].to_list(), scores[self._positions[composition]]),
                atoms,
            )
            for composition, landscape in landscapes.items()
        ]
        interfaces = frame(INTERFACE_COLUMNS, self._interfaces)
        write_page(
            "target.html",
            path,
            figures=figures,
            name=name,
            is_mixed=is_mixed,
            are_poses=are_poses,
            ligands=self._ligands.section(),
            length=scores["target_length"].max() if scores["target_length"].drop_nulls().n_unique() == 1 else None,
            scores=table(shown[columns if is_note_shared else [*columns, "note"]], measures=measures),
            note=shown["note"][0] if is_note_shared else "",
            interfaces=table(interfaces),
            more_interfaces=len(interfaces) >= MAX_INTERFACES,
            calibration=None
            if self._bins is None
            else calibration_figure(name, self._bins, list(self._confidence.values()), confident, addresses),
            confident=len(self._confidence),
            errors=table(scores.filter(status="error").select(cause="note")),
            views=views,
        )
