"""Complexes beside DockQ (PyPI: DockQ, best in an environment of its own) and OpenStructure (Debian: python3-ost)."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import DATA, FOLDGAUGE, ROOT, changed, process, report, save, seconds

import foldgauge
from foldgauge.kernels.mapping import mapping_value
from foldgauge.pairing import geometry

sys.path += [str(ROOT / "tests"), str(ROOT / "scripts")]

import make_complex_references as peers
import oligomers

RECEPTOR = DATA / "modern/glp1r_6x18"
# DockQ as a library, with its start-up and the target's reading left out of the time, and its mapping given.
BATCH = """
import json, sys, time
from DockQ.DockQ import load_PDB, run_on_all_native_interfaces
target, start = load_PDB(sys.argv[1]), time.perf_counter()
values = [run_on_all_native_interfaces(load_PDB(path), target, {"A": "A", "B": "B"})[1] for path in sys.argv[2:]]
print(json.dumps([(time.perf_counter() - start) / len(values), values]))
"""


def receptor_files(folder):
    """6X18's receptor and peptide as chains A and B, and models of both, all with the peptide numbered from 1."""

    def saved(name, structure):
        receptor, peptide = sorted(structure.polymers.split(), key=len, reverse=True)
        peptide = changed(peptide, number=peptide.number - peptide.number[0] + 1)
        return save(folder / f"{name}.pdb", oligomers.joined([receptor, peptide]))

    models = {path.name: foldgauge.read_structure(path) for path in sorted(RECEPTOR.glob("[abc]*"))}
    target = saved("target", foldgauge.Target(RECEPTOR / "6x18.cif.gz", chain="R,P").unit)
    return target, [saved(name, model) for name, model in models.items() if len(model.chain_names) == 2]


def dockq(folder):
    if not (RECEPTOR.is_dir() and (program := shutil.which("DockQ"))):
        print("dockq: needs the reference data, and DockQ on the PATH")
        return
    target, models = receptor_files(folder)
    copies = [shutil.copy(model, folder / f"{k}.pdb") for k, model in enumerate(models * 5)]
    python = Path(program).resolve().with_name("python")
    theirs, values = json.loads(subprocess.run([python, "-c", BATCH, target, *copies], stdout=subprocess.PIPE).stdout)
    prepared = foldgauge.Target(target, chain="A,B")
    ours = seconds(lambda: foldgauge.score(prepared, copies, measures="dockq", threads=1)) / len(copies)
    report("DockQ of 6X18's receptor and peptide, from files", ours, theirs, "DockQ")
    rows = foldgauge.score(prepared, models, measures="dockq,qs_score,qs_global").to_dicts()
    for model, row, aligned in zip(models, rows, values, strict=False):
        qs, numbered = peers.qs(target, model, "AB"), peers.dockq(target, model, "AB")["AB"]["dockq"]
        print(
            f"{model.name}: dockq {row['dockq']:.4f}, DockQ {aligned:.4f}, with --no_align {numbered:.4f}; "
            f"qs_score {row['qs_score']:.4f}, QS-best {qs['qs_best']:.4f}; "
            f"qs_global {row['qs_global']:.4f}, {qs['qs_global']:.4f}"
        )


def capsid(folder):
    rng = np.random.default_rng(0)
    # The longest example has 187 residues, so 13 more are set beside it.
    chain = oligomers.joined([oligomers.monomer("telomere"), oligomers.monomer("telomere", 13)])
    tail = chain.xyz[-13:] + np.eye(3)[0] * (np.nanmax(chain.xyz[..., 0]) - np.nanmin(chain.xyz[-13:, :, 0]) + 4)
    chain = changed(chain, xyz=np.concatenate([chain.xyz[:-13], tail]), number=np.arange(1, 201))
    copies = oligomers.symmetric(chain, "I")
    target = oligomers.write(folder / "target.cif", copies)
    for size in (1, 3, 10):
        model = oligomers.write(folder / "model.cif", oligomers.shuffled(oligomers.jostled(copies, rng, size), rng))
        wall, _, memory = process(FOLDGAUGE, "score", target, model)
        print(f"60 chains of 200 residues, shuffled and moved by {size} Å: {wall:.1f} s, {memory:.0f} MB")


def mapping(folder):
    """How often the heuristic alone is as good as the exhaustive search, or for many copies as the true mapping."""
    rng, chain = np.random.default_rng(0), oligomers.monomer()
    for groups, trials in ((("C2", "C3", "D2", "C4", "C5", "C6", "D3"), 40), (("C12", "D6", "T", "O", "I"), 5)):
        targets = [oligomers.jostled(oligomers.symmetric(chain, group), rng, 0.2) for group in groups]
        for size in (1, 2, 4, 8):
            wins = [heuristic_wins(copies, size, rng) for copies in targets for _ in range(trials)]
            print(f"{', '.join(groups)}, chains moved by {size} Å: {sum(wins)} of {len(wins)}")


def heuristic_wins(copies, size, rng):
    count, length = len(copies), len(copies[0])
    target, order = foldgauge.Target(oligomers.joined(copies)), rng.permutation(count)
    model = oligomers.joined(oligomers.jostled([copies[at] for at in order], rng, size))
    residue_map, scores = (
        length * np.arange(count)[:, None] + np.tile(np.arange(length), count),
        np.full((count, count), 2.0),
    )
    terms, true = geometry.mapping_terms(target, model, residue_map, scores), np.argsort(order)
    rival = geometry.exhaustive_mapping(terms, true) if count <= 6 else true
    return mapping_value(*terms, geometry.heuristic_mapping(terms, scores)) >= mapping_value(*terms, rival) - 1e-8


CASES = [dockq, capsid, mapping]
