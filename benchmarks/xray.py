"""Refinements of real crystals: the default and its error bars, the spread beside cctbx's, and data that are cut."""

import json
import shutil
import subprocess

import gemmi
import numpy as np
import polars as pl
from harness import DATA, FOLDGAUGE, bent, process, save
from scipy import stats

import foldgauge

ENTRIES = ("4xof", "3k0n", "8dyz", "6o2h", "5orl") if DATA.is_dir() else ()
FIGURES = ("ptls", "start_r_work", "start_r_free", "r_work", "r_free", "bond_rms", "min_gdt")


def files(entry):
    return DATA / f"xray/{entry}.pdb.gz", DATA / f"xray/{entry}.mtz.gz"


def refined(out, *arguments):
    """Run the command on one core and print its figures. Return its summary, with the CPU seconds and the peak MB."""
    # The status is 1 if the ensemble fits badly, which is a result too.
    command = "sh", "-c", '"$@"; test $? -le 1', "-", FOLDGAUGE, "ensemble", "xray", *arguments
    _, cpu, peak = process(*command, "--threads", 1, "-o", out)
    summary, tried = json.loads((out / "summary.json").read_text()), pl.read_csv(out / "runs.tsv", separator="\t")
    figures = ", ".join(f"{name} {summary[name]:.4g}" for name in FIGURES)
    print(f"{out.name}: {figures}; tried {tried['ptls'].to_list()}; {cpu:.0f} s, {peak:.0f} MB", flush=True)
    return summary | {"cpu": cpu}


def deviations(ensemble, model, folder):
    """Mean SDs of GDT_TS by its level, for 40 copies of the model that are bent more and more."""
    structure, rng = foldgauge.Target(model).unit, np.random.default_rng(0)
    for k, size in enumerate(np.geomspace(0.5, 9, 40)):
        save(folder / f"{k}.pdb", structure, bent(structure, size, rng))
    table = foldgauge.uncertainty(ensemble, folder, measures="gdt_ts", threads=1)
    level = (pl.col("gdt_ts_mean").clip(20, 99) // 20 * 20).alias("from")
    return {int(low): round(sd, 2) for low, sd in table.group_by(level).agg(pl.mean("gdt_ts_sd")).sort("from").rows()}


def xray(folder):
    """The default, in turns with one run at a pTLS of 0.6."""
    choices = {"default": (), "0.6": ("--ptls", 0.6)}
    summaries = {name: [] for name in choices}
    for entry in ENTRIES:
        for name, flags in choices.items():
            out = folder / f"{entry}_{name}"
            summaries[name].append(refined(out, *files(entry), *flags))
            print(f"  SD of GDT_TS by level: {deviations(out, files(entry)[0], folder / f'{entry}_models')}")
    for name, rows in summaries.items() if ENTRIES else ():
        table = pl.DataFrame(rows)
        gain = table["start_r_free"] - table["r_free"]
        print(
            f"{name}: mean minGDT {table['min_gdt'].mean():.2f}; gain in R-free {gain.mean():.4f} on average and "
            f"{gain.min():.4f} at least; {table['cpu'].sum():.0f} s"
        )


def xray_rmsf(folder):
    """The CA fluctuations of 4XOF in the crystal's frame, beside cctbx's: on its short schedule, and by default."""
    short = "--equilibration", 2, "--acquisition", 4, "--members", 50
    for name, flags in {"as_cctbx": ("--ptls", 0.8, *short), "4xof_default": ()}.items() if ENTRIES else ():
        refined(folder / name, *files("4xof"), *flags)
        members = gemmi.read_structure(str(folder / name / "ensemble.cif"))
        xyz = [[site.atom.pos.tolist() for site in member.all() if site.atom.name == "CA"] for member in members]
        rmsf = np.sqrt(np.var(xyz, axis=0).sum(axis=1))
        expected = np.loadtxt(DATA / "xray/4xof_reference_rmsf.tsv", skiprows=1)[:, 1]
        ratio, correlation = np.median(rmsf / expected), stats.spearmanr(rmsf, expected).statistic
        for what, values in {"RMSF": rmsf, "cctbx's": expected}.items():
            print(f"  {what}: median {np.median(values):.3f} Å, mean {values.mean():.3f}, most {values.max():.2f}")
        print(f"  median ratio {ratio:.2f}, rank correlation {correlation:.2f}")


def refined_anew(model, reflections, prefix):
    """Shake the model and refine it with Servalcat, so that it forgets the data that were cut. Set CLIBD_MON."""
    structure = gemmi.read_structure(str(model))
    structure.remove_hydrogens()
    structure.remove_alternative_conformations()
    for site in structure[0].all():
        site.atom.occ, site.atom.aniso = 1, gemmi.SMat33f(0, 0, 0, 0, 0, 0)
    structure.write_pdb(f"{prefix}_start.pdb")
    flags = "--source=xray", "--randomize=0.3", "--ncycle=15", "--hydrogen=no", "--adp=iso", "--newligand_continue"
    command = "servalcat", "refine_xtal_norefmac", "--hklin", reflections, "--model", f"{prefix}_start.pdb", *flags
    subprocess.run([*command, "-o", prefix], cwd=prefix.parent, capture_output=True, check=True)
    return f"{prefix}.pdb"


def xray_cut(folder):
    """The default on data that are cut, from the deposited model and from one that knows only those data."""
    for entry in ENTRIES:
        for limit in (2.0, 2.5):
            (model, whole), name = files(entry), f"{entry}_{limit}"
            mtz, reflections = gemmi.read_mtz_file(str(whole)), folder / f"{name}.mtz"
            mtz.set_data(mtz.array[mtz.make_d_array() >= limit])
            mtz.write_to_file(str(reflections))
            refined(folder / name, model, reflections)
            if shutil.which("servalcat"):
                refined(
                    folder / f"{name}_anew", refined_anew(model, reflections, folder / f"{name}_model"), reflections
                )


CASES = [xray, xray_rmsf, xray_cut]
