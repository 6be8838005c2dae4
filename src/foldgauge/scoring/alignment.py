"""Align many templates with one target by structure alone."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ..chemistry.components import LETTERS, POLYMERS
from ..io.sources import Source
from ..io.tables import Column, Row, frame
from ..io.writing import StructureText, structure_text
from ..kernels.types import Floats
from ..measures.gdt import GDT_TS
from ..measures.measure import Measure, Score
from ..measures.rmsd import RMSD_CA
from ..measures.tm import TM_SCORE
from ..options import Options, Selection, SelectionKeywords
from ..pairing.comparison import Comparison
from ..pairing.structural import pair_by_structure, require_alignable, single_chain
from ..pairing.target import Target
from ..parallel.workers import thread_count
from ..structure.records import ligands_beside
from ..structure.structure import Structure, chain_label
from .batch import read_target
from .models import Batch, Model, Models, as_iterable, with_frames
from .result import DISTANCE, STATUS_COLUMNS, Result, evaluate, measure_columns

if TYPE_CHECKING:
    import polars as pl

_LETTERS = np.array(list(LETTERS.replace("t", "u")))  # A base has one letter in RNA and DNA, and T counts as U.


def _aligned(comparison: Comparison) -> Score:
    return Score(len(comparison.matched))


def _identity(comparison: Comparison) -> Score:
    matched = comparison.matched
    letters = _LETTERS[comparison.target.unit.kind[matched]]
    is_same = letters == _LETTERS[comparison.model.kind[comparison.residue_map[matched]]]
    return Score(100 * int((is_same & (letters != "X") & (letters != "n")).sum()) / len(matched))


MEASURES = (
    Measure(name="aligned", label="Aligned", compute=_aligned, needs_target=False, types=POLYMERS),
    Measure(name="identity", label="Identity (%)", compute=_identity, needs_target=False, decimals=1, types=POLYMERS),
    *(RMSD_CA, TM_SCORE, GDT_TS),
)
COLUMNS = (*STATUS_COLUMNS, Column("aligned", int), *measure_columns(MEASURES[1:]))
_RESIDUE = {"chain": str, "number": int, "insertion": str, "residue": str}
PAIR_COLUMNS = (
    Column("model", str),
    *(Column(prefix + name, kind) for prefix in ("", "template_") for name, kind in _RESIDUE.items()),
    Column(DISTANCE),
)


def pair_rows(result: Result) -> list[Row]:
    """A row for each aligned pair, with its CA or C3' distance under the alignment's superposition."""
    if (comparison := result.comparison) is None:
        return []
    unit, template, matched = comparison.target.unit, comparison.model, comparison.matched
    pairs = zip(
        matched.tolist(), comparison.residue_map[matched].tolist(), _distances(comparison).tolist(), strict=True
    )
    names = [column.name for column in PAIR_COLUMNS]
    return [
        dict(zip(names, [result.model, *unit.identify(i), *template.identify(j), distance], strict=True))
        for i, j, distance in pairs
    ]


def baseline(comparison: Comparison) -> StructureText:
    """The template's superposed backbone under the target's residue names and numbers, with the distances as B.

    The ligands and ions of the template's chain follow.
    """
    unit, template = comparison.target.unit, comparison.model
    backbone = unit.with_coordinates(np.where(unit.is_backbone[:, None], comparison.coordinates, np.nan))
    ligands = ligands_beside(template, [template.chain_names[template.chain[comparison.residue_map.max()]]])
    return structure_text(backbone.take(comparison.matched), _distances(comparison), ligands)


def _distances(comparison: Comparison) -> Floats:
    distances: Floats = np.linalg.norm(np.subtract(*comparison.ca_pairs()), axis=1)
    return distances


def align(
    target: Target | Model,
    templates: Models,
    *,
    topology: str | None = None,
    stride: int = 1,
    threads: int | None = None,
    **selection: Unpack[SelectionKeywords],
) -> "pl.DataFrame":
    """Align templates with a target by structure alone, whatever their sequences.

    A protein is aligned with a template's proteins, and RNA or DNA with its nucleic acids.

    Parameters
    ----------
    templates : path or Structure, or an iterable of them
        Files, folders, archives or loaded structures.
    target, topology, stride, threads, **selection
        As in `score`. The selection is `chain`, `residues` and `assembly`.

    Returns
    -------
    polars.DataFrame
        A row for each template, in the order given. `tm_score` and `gdt_ts` are normalised by the target's length, and
        `identity` (percent) and `rmsd_ca` are of the aligned pairs. One that cannot be aligned has `status` `error`.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.align("examples/round/targets/ldh.pdb.gz", "examples/round/templates/ldh").columns
    ['model', 'status', 'note', 'aligned', 'identity', 'rmsd_ca', 'tm_score', 'gdt_ts']
    """
    files = with_frames(templates, Options(topology=topology, stride=stride))
    return frame(COLUMNS, align_each(read_chain(target, Selection(**selection)), files, threads).map(Result.row))


def read_chain(source: Target | Model, selection: Selection) -> Target:
    """Read the target of an alignment. One protein chain beside nucleic acids need not be named."""
    target = read_target(source, selection)
    if (chain := single_chain(target)) is not target:
        notice = "The target's protein, chain %s, is aligned. Name a strand with --chain to align that."
        logging.getLogger("foldgauge").warning(notice, chain_label(chain.unit.chain_names[0]))
    return chain


def align_each(
    target: Target, templates: Model | Iterable[Model | Source], threads: int | None, *, over_members: bool = False
) -> Batch[Result]:
    """As `align`, but one result at a time. `over_members` is as in `evaluate`."""
    require_alignable(target)

    def run(name: str, template: Structure) -> Result:
        return evaluate(name, pair_by_structure(target, template), MEASURES, over_members=over_members)

    return Batch(run, Result, as_iterable(templates), thread_count(threads))
