"""The tables of a page, formatted for the macro in `table.html`."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape

import polars as pl

from ..measures.dockq import dockq_class
from ..measures.measure import Measure
from ..ranking.columns import quantities
from ..ranking.verdicts import p_text
from .terms import TERMS, Term, measure_terms

MAX_TABLE_ROWS = 2000
_NAMING = ("name", "model", "group", "predictor", "ensemble", "unit", "round", "ligand", "measure")
# Rows that differ in these are no rivals.
_APART = ("unit", "composition", "category", "measure", "ligand", "chain", "chain_1", "chain_2", "span", "segment")
_CLASSED = ("dockq", "best_dockq")
_LONG_TEXT = ("note", "cause", "reason", "whose", "ranges")


@dataclass(frozen=True)
class Table:
    """A table has the cells to show, and a term for each column with its label, meaning and direction."""

    frame: pl.DataFrame
    terms: list[Term]
    count: int
    """This counts all rows, whether they are shown or not."""
    links: dict[str, Sequence[str | None]] = field(default_factory=dict)
    """For a column's name, the address that each of its cells leads to."""

    @property
    def rows(self) -> int:
        """The number of rows that are shown."""
        return len(self.frame)

    def linked(self, **addresses: Sequence[str | None]) -> "Table":
        """Make links of the cells in those of the named columns that are shown."""
        return replace(self, links=self.links | addresses)

    @functools.cached_property
    def kinds(self) -> list[str]:
        """Each column's class in the style sheet. The one that best tells the rows apart is the `name`."""
        texts = [self.frame[name] for name in _NAMING if self.frame.schema.get(name) == pl.String]
        key = max(texts, key=lambda column: column.drop_nulls().n_unique()).name if texts else None
        return [
            "name" if name == key else "text" if name in _LONG_TEXT else "number" if _is_numeric(kind) else ""
            for name, kind in self.frame.schema.items()
        ]

    @functools.cached_property
    def body(self) -> str:
        """The rows as HTML, in which all text is escaped. A template's loop over the cells is ten times as slow."""
        apart = [self.frame[name].to_list() for name in _APART if name in self.frame]
        rivals: dict[object, list[int]] = {}
        for at, contest in enumerate(zip(*apart, strict=True) if apart else [()] * self.rows):
            rivals.setdefault(contest, []).append(at)
        contests = [rows for rows in rivals.values() if len(rows) > 1]
        columns = []
        for column, term, kind in zip(self.frame, self.terms, self.kinds, strict=True):
            texts = _texts(column, term)
            if links := self.links.get(column.name):
                pairs = zip(texts, links[: self.rows], strict=True)
                texts = [f'<a href="{escape(link)}">{text}</a>' if text and link else text for text, link in pairs]
            if term.higher_is_better is not None and column.dtype.is_float():
                for at in _best_rows(self._contenders(column), contests, term.higher_is_better):
                    texts[at] = f"<b>{texts[at]}</b>"
            start = f'<td class="{kind}">' if kind else "<td>"
            columns.append([f"{start}{text}</td>" for text in texts])
        return "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))

    def _contenders(self, column: pl.Series) -> list[float | None]:
        """A mean that leaves out more units than others do is flattered by that, and does not compete."""
        missing = "missing" if column.name == "mean_z" else re.sub("_mean$", "_missing", column.name)
        if missing != column.name and missing in self.frame:
            column = column.set(self.frame[missing] > self.frame[missing].min(), None)
        return column.to_list()


def table(frame: pl.DataFrame, terms: Mapping[str, Term] | None = None, measures: Iterable[Measure] = ()) -> Table:
    """Show the frame's columns, except those that are empty, each under the term that its name stands for.

    `terms` has those that differ on this page, and `measures` a user's own. A column of lists holds intervals.
    A model's DockQ is followed by its class.
    """
    shown = frame.head(MAX_TABLE_ROWS)
    shown = shown[[column.name for column in shown if _has_values(column)]]
    for name in filter(shown.columns.__contains__, _CLASSED):
        classes = [None if value is None else dockq_class(value) for value in shown[name]]
        shown = shown.insert_column(shown.columns.index(name) + 1, pl.Series(f"{name}_class", classes, pl.String))
    known = _known_terms(tuple(measures))
    found = [
        (terms or {}).get(name) or known.get(name) or Term(name.replace("_", " ").capitalize())
        for name in shown.columns
    ]
    return Table(shown, found, len(frame))


@functools.lru_cache(8)
def _known_terms(measures: tuple[Measure, ...]) -> dict[str, Term]:
    return measure_terms(quantities().values()) | TERMS | measure_terms(measures)


def _has_values(column: pl.Series) -> bool:
    return bool((column.str.len_bytes() > 0).any()) if column.dtype == pl.String else column.count() > 0


def _is_numeric(kind: pl.DataType) -> bool:
    return kind.is_numeric() or kind == pl.List


def _texts(column: pl.Series, term: Term) -> list[str]:
    cells, spec = column.to_list(), f"z.{term.decimals}f"
    if term.is_p_value:
        return ["" if cell is None else escape(p_text(cell)) for cell in cells]
    if column.dtype.is_float():
        return ["" if cell is None else format(cell, spec) for cell in cells]
    if column.dtype == pl.List:
        return ["" if ends is None else f"{ends[0]:{spec}} to {ends[1]:{spec}}" for ends in cells]
    if column.dtype == pl.Boolean:
        return ["" if cell is None else "yes" if cell else "no" for cell in cells]
    return ["" if cell is None else escape(str(cell)) for cell in cells]


def labelled(frame: pl.DataFrame, measures: Iterable[Measure]) -> pl.DataFrame:
    """Put the measures' labels in place of their names in the column `measure`."""
    return frame.with_columns(pl.col("measure").replace({measure.name: measure.label for measure in measures}))


def interval(low: str, high: str) -> pl.Expr:
    """Join two columns into one of intervals."""
    return pl.when(pl.col(low).is_not_null(), pl.col(high).is_not_null()).then(pl.concat_list(low, high))


def _best_rows(values: list[float | None], contests: list[list[int]], higher_is_better: bool) -> list[int]:
    """Find the rows with the best value, among the rows of each contest in which the values differ."""
    found = []
    for rows in contests:
        if len(distinct := {value for at in rows if (value := values[at]) is not None}) > 1:
            best = max(distinct) if higher_is_better else min(distinct)
            found += [at for at in rows if values[at] == best]
    return found
