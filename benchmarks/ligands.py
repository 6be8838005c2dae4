"""Ligands beside `peppr` and `spyrmsd` from PyPI, and targets with many copies of a ligand. Times are CPU times.

The peers are run by the Python in `PEERS_PYTHON`. `spyrmsd` needs `rdkit` and `rustworkx` there.
"""

import functools
import gzip
import itertools
import time
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import DATA, ROOT, peer, report
from scipy.spatial.transform import Rotation

import foldgauge
from foldgauge.structure.ligands import Ligand, ligands_of, with_ligands

POSES = 10_000
# Each prints its CPU seconds, without the imports but with the reading of all files.
PEPPR = """
import sys, time, warnings, peppr
from pathlib import Path
from peppr.cli import _load_system
warnings.simplefilter("ignore")
def run():
    start = time.process_time()
    target, *models = (_load_system(Path(name)) for name in sys.argv[1:])
    evaluator = peppr.Evaluator([peppr.BiSyRMSD(2), peppr.LDDTPLIScore()])
    evaluator.feed("one", target, models)
    evaluator.get_results()
    return time.process_time() - start
print(min(run(), run()))
"""
SPYRMSD = """
import sys, time
from spyrmsd import io, rmsd
start = time.process_time()
rmsd.rmsdwrapper(io.loadmol(sys.argv[1]), io.loadallmols(sys.argv[2]))
print(time.process_time() - start)
"""


def scoring(target, models, measures, repeats=3, **options):
    call = functools.partial(foldgauge.score, target, models, measures=measures, threads=1, **options)
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


def unpacked(path, folder):
    (plain := folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return plain


def cofolding(folder):
    """peppr's own examples. The target is read and prepared for 3 models, and for 24."""
    for name, repeats in itertools.product(("7jto", "7znt"), (1, 8)):
        target, *models = (unpacked(path, folder) for path in sorted((DATA / "ligands" / name).iterdir())[::-1])
        seconds = scoring(target, models * repeats, "ligand_rmsd,lddt_pli")
        report(f"{name}, {3 * repeats} models", seconds, peer(PEPPR, target, *models * repeats), "peppr")


def docking(folder):
    """Poses in one SDF: GOLD's, with hydrogens and data fields, and the example's, which have only heavy atoms."""
    gold, example = DATA / "ligands/1g9v/1G9V_RQ3_", ROOT / "examples/ligand"
    cases = {
        "GOLD": (f"{gold}protein.pdb.gz", f"{gold}ligands.sdf.gz", f"{gold}gold_redock.sdf.gz"),
        "example": (example / "dhfr.pdb.gz", example / "poses.sdf.gz", example / "poses.sdf.gz"),
    }
    for name, (target, *files) in cases.items():
        (first, *_), records = (gzip.decompress(Path(file).read_bytes()).split(b"$$$$\n")[:-1] for file in files)
        (ligand := folder / "ligand.sdf").write_bytes(first + b"$$$$\n")
        (poses := folder / "poses.sdf").write_bytes(b"$$$$\n".join([*records * (POSES // len(records)), b""]))
        seconds = scoring(target, poses, "ligand_rmsd", target_ligands=ligand)
        report(f"{POSES:,} poses of {name}, ligand_rmsd", seconds, peer(SPYRMSD, ligand, poses), "spyrmsd")
        report(f"{POSES:,} poses of {name}, ligand", scoring(target, poses, "ligand", 1, target_ligands=ligand))


def many_ligands(folder):
    """A shell of 60 chains with a ligand each, and a complex with 500 ions."""
    rng, monomer = np.random.default_rng(60), foldgauge.read_structure(ROOT / "examples/ligand/dhfr.pdb.gz")
    (ligand,), protein = ligands_of(monomer), monomer.take(slice(None))
    shift = np.array([9.0, 18.0, 80.0]) - protein.ca.mean(axis=0)
    turns = Rotation.create_group("I").as_matrix()
    xyz = np.concatenate([(protein.coordinates + shift) @ turn.T for turn in turns])
    residues = protein.residues[np.tile(protein.atom_residues, 60)]
    chains = np.repeat([f"C{at}" for at in range(60)], len(protein.atoms))
    names = np.tile(protein.atoms["name"], 60).astype(str), residues["name"].astype(str)
    shell = foldgauge.Structure.from_arrays(xyz, *names, residues["number"], chains)
    copies = [replace(ligand, coordinates=(ligand.coordinates + shift) @ turn.T) for turn in turns]
    places = shell.ca[rng.choice(6 * len(protein), 500, replace=False)] + rng.normal(0, 1, (500, 3))
    ions = [Ligand("MG", "MG", np.array([12]), place[None], np.zeros((0, 2), np.int64)) for place in places]
    cases = {
        "60 chains, 60 ligands": (shell, copies),
        "6 chains, 500 ions": (shell.take(slice(6 * len(protein))), ions),
    }
    for what, (polymers, ligands) in cases.items():
        target = with_ligands(polymers, ligands)
        model = target.with_coordinates(target.coordinates + rng.normal(0, 0.3, target.coordinates.shape))
        prepared = foldgauge.Target(target, chain="all")
        for measures in ("rmsd_ca", "ligand"):
            report(f"{what}, {measures}", scoring(prepared, model, measures, 2))


CASES = [cofolding, docking, many_ligands] if DATA.is_dir() else [many_ligands]
