"""The page of clustered models."""

import os
from pathlib import Path

import polars as pl

from ..ranking.clusters import Overview
from ..text import short_names
from .figures.clusters import agreement, matrix_and_map
from .figures.residues import SEQUENCE_SPAN
from .figures.style import PALETTE
from .page import Layer, Track, View, write_page
from .tables import table
from .terms import TERMS, Term

_SHOWN_AT_FIRST = 3


def write_clusters(shown: Overview, models: pl.DataFrame, residues: pl.DataFrame, path: Path, figures: Path) -> None:
    measure, placed = shown.measure, models.filter(pl.col("status") == "ok")
    folder = "".join(os.path.commonprefix(placed["model"].to_list()).rpartition("/")[:2])  # noqa: RUF071
    models = models.with_columns(pl.col("model").str.strip_prefix(folder))
    models = models.sort("consensus", "model", descending=[measure.higher_is_better, False], nulls_last=True)
    sizes = placed.group_by("cluster").agg(models=pl.len(), share=100 * pl.len() / len(placed))
    clusters = models.filter("medoid").join(sizes, on="cluster").sort("cluster")
    layers = [
        Layer(f"Cluster {at + 1}: {clusters['model'][at]}", PALETTE[at], text, shown=at < _SHOWN_AT_FIRST)
        for at, text in shown.backbones.items()
    ]
    labels = [
        f"{row['residue']} {row['chain']} {row['number']}{row['insertion'] or ''}"
        + ("" if row["lddt_ca"] is None else f": lDDT {row['lddt_ca']:.2f}")
        for row in residues.iter_rows(named=True)
    ]
    centres = (shown.reference.ca - shown.reference.ca.mean(axis=0)).round(1).tolist()
    caption = (
        "How well the other models agree with the consensus model. Below are the medoids of the largest clusters, "
        "superposed on it, with the residues that count."
    )
    consensus = shown.reference.name.removeprefix(folder)
    chart = agreement(f"Agreement with {consensus}", residues, shown.reference.trace_name)
    meaning = f"A model's mean {measure.label} against the other models, which is no proof of accuracy."
    terms = {"consensus": Term("Consensus", meaning, measure.higher_is_better, measure.decimals)}
    write_page(
        "clusters.html",
        path,
        figures=figures,
        shown=shown,
        folder=folder,
        count=len(placed),
        failed=len(models) - len(placed),
        best=models.row(by_predicate=pl.col("model") == consensus, named=True),
        chart=matrix_and_map(shown, short_names(shown.names), len(placed)),
        clusters=table(
            clusters["cluster", "models", "share", "model", "consensus"], terms | {"model": TERMS["medoid"]}
        ),
        models=table(models.with_columns(pl.when("medoid").then("medoid")), terms),
        views=[View("agreement", chart, caption, layers, Track(SEQUENCE_SPAN, labels, centres))],
    )
