"""Long trajectories and large ensembles."""

import warnings

import numpy as np
from harness import FOLDGAUGE, TARGET, bent, process, save

import foldgauge


def _simulate(folder, name, count, residues, seed=0):
    """An XTC file of bent copies of the target's first residues. Returns it with its topology."""
    import MDAnalysis

    whole, rng = foldgauge.Target(TARGET).unit, np.random.default_rng(seed)
    unit = whole.take(np.arange(min(residues, len(whole))))
    topology, is_present = save(folder / "topology.pdb", unit), ~np.isnan(unit.xyz[..., 0])
    with warnings.catch_warnings(action="ignore"):
        universe = MDAnalysis.Universe(topology)
        universe.dimensions = [90, 90, 90, 90, 90, 90]
        with MDAnalysis.Writer(str(folder / name), len(universe.atoms)) as writer:
            for _ in range(count):
                universe.atoms.positions = bent(unit, rng.uniform(0.5, 1), rng)[is_present] % 90
                writer.write(universe.atoms)
    return folder / name, topology


def _print(what, *command):
    wall, cpu, peak = process(FOLDGAUGE, *command, "--threads", 2)
    print(f"{what}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB", flush=True)


def frames(folder):
    short, topology = _simulate(folder, "short.xtc", 1000, 100)
    with (long := folder / "long.xtc").open("wb") as file:
        file.writelines(100 * [short.read_bytes()])
    flags = "--topology", topology, "--measures", "rmsd_ca,gdt_ts"
    _print("1,000 frames of 100 residues", "score", topology, short, *flags)
    _print("100,000 frames of 100 residues", "score", topology, long, *flags)


def large_ensembles(folder):
    for size in (67, 214):
        first, topology = _simulate(folder, "first.xtc", 1000, size)
        _print(f"ensemble stats, 1,000 members of {size} residues", "ensemble", "stats", first, "--topology", topology)
    second, _ = _simulate(folder, "second.xtc", 1000, size, seed=1)
    _print("ensemble compare, 1,000 against 1,000", "ensemble", "compare", first, second, "--topology", topology)


CASES = [frames, large_ensembles]
