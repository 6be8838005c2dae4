"""A generated round of CASP11's size, and rankings of large tables."""

import gzip

import numpy as np
import polars as pl
from harness import DATA, FOLDGAUGE, MODELS, TARGET, process, save
from reports import time_report

import foldgauge
from foldgauge.pairing.comparison import pair


def generate_round(folder, units=81, models=321, residues=200):
    """Real models cut to 200 residues, each turned and jittered. Units reuse the coordinates in files that differ."""
    rng, whole = np.random.default_rng(11), foldgauge.Target(TARGET).unit
    target = foldgauge.Target(whole.take(np.arange(min(residues, len(whole)))))
    comparisons = [pair(target, foldgauge.read_structure(path)) for path in sorted(MODELS.iterdir())]
    bodies = []
    for k in range(models):
        comparison = comparisons[k % len(comparisons)]
        model, turn = (
            comparison.model.take(comparison.residue_map[comparison.matched]),
            np.linalg.qr(rng.normal(size=(3, 3)))[0],
        )
        xyz = model.xyz @ (turn * np.linalg.det(turn)) + rng.normal(0, 0.01, model.xyz.shape)
        bodies.append(gzip.compress(save(folder / "scratch.pdb", model, xyz).read_bytes()))
    for unit in (f"T{k:04}" for k in range(units)):
        save(folder / f"targets/{unit}.pdb", target.unit)
        (folder / "models" / unit).mkdir(parents=True)
        for k, body in enumerate(rng.permutation(models)):
            name = f"{unit}TS{k // 5 + 1:03}_{k % 5 + 1}"
            (folder / "models" / unit / name).write_bytes(gzip.compress(f"REMARK {name}\n".encode()) + bodies[body])
    return folder


def casp11_round(folder):
    command = [FOLDGAUGE, "assess", generate_round(folder / "round"), "-o", folder / "out", "--threads", 2]
    steps = {"81 units and 26,001 models": [], "Then only the report": []}
    for what, options in steps.items():
        wall, _, peak = process(*command, *options)
        print(f"{what}: {wall:.0f} s, {peak:.0f} MB", flush=True)
    time_report(folder / "out/report.html")


def rank(folder):
    if DATA.is_dir():
        command = [FOLDGAUGE, "rank", DATA / "casp14/tables", "--units", DATA / "casp14/ranked_units.tsv"]
        runs = [process(*command, "--formula", "gdt_ts", "--head-to-head", folder / "h.tsv") for _ in range(3)]
        print(f"rank CASP14 with all head-to-head bootstraps: {min(runs)[0]:.1f} s")
    rng = np.random.default_rng(0)
    for units, groups, models in ((1000, 200, 5), (333_334, 3, 1)):
        unit, group, number = np.indices((units, groups, models)).reshape(3, -1)
        table = pl.DataFrame({"unit": unit, "group": group, "number": number + 1})
        names = ["gdt_ha", "gdc_all", "lddt", "sphere_grinder", "molprobity"]
        table.with_columns(**{name: 0.5 + rng.beta(2 + group / 50, 2) / 2 for name in names}).write_csv(
            folder / "t.tsv", separator="\t"
        )
        wall, _, peak = process(
            FOLDGAUGE, "rank", folder / "t.tsv", "--models", "best", "--head-to-head", folder / "h.tsv"
        )
        print(f"rank {len(table):,} rows, {units:,} units, {groups} groups: {wall:.1f} s, {peak:.0f} MB")


CASES = [casp11_round, rank]
