"""Default refinements of real crystals, and the error bars that they give."""

import json

import numpy as np
import polars as pl
from harness import DATA, FOLDGAUGE, bent, process, save

import foldgauge

ENTRIES = ("4xof", "3k0n", "8dyz", "6o2h", "5orl")


def deviations(ensemble, model, folder):
    """Mean SDs of GDT_TS by its level, for 40 copies of the model that are bent more and more."""
    structure, rng = foldgauge.Target(model).unit, np.random.default_rng(0)
    for k, size in enumerate(np.geomspace(0.5, 9, 40)):
        save(folder / f"{k}.pdb", structure, bent(structure, size, rng))
    table = foldgauge.uncertainty(ensemble, folder, measures="gdt_ts")
    level = (pl.col("gdt_ts_mean").clip(20, 99) // 20 * 20).alias("from")
    return {int(low): round(sd, 2) for low, sd in table.group_by(level).agg(pl.mean("gdt_ts_sd")).sort("from").rows()}


def xray(folder):
    for entry in ENTRIES if DATA.is_dir() else ():
        model, out = DATA / f"xray/{entry}.pdb.gz", folder / entry
        command = FOLDGAUGE, "ensemble", "xray", model, DATA / f"xray/{entry}.mtz.gz", "--threads", 1
        _, cpu, peak = process(*command, "-o", out)
        print(f"{entry}: {cpu:.0f} s, {peak:.0f} MB, {json.loads((out / 'summary.json').read_text())}")
        print(f"  SD of GDT_TS by level: {deviations(out, model, folder / f'{entry}_models')}", flush=True)


CASES = [xray]
