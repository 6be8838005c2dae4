"""Scoring beside TMscore, OpenStructure's lddt (Debian: tm-align, openstructure) and Biotite."""

import itertools
import os
import time

import numpy as np
from harness import FOLDGAUGE, MODELS, PROTEINS, TARGET, mean_cpu, plain_files, process, report, save, seconds, tiled

import foldgauge
from foldgauge.measures.catalogue import resolve
from foldgauge.pairing.comparison import Comparison
from foldgauge.scoring.result import evaluate

LDDT = ["lddt", "-f", "-l", "/var/cache/openstructure/compounds.chemlib"]
LDDT += ["-p", "/usr/share/openstructure/stereo_chemical_props.txt"]


def per_model(target, models, measures, threads=1):
    """Seconds a model through the library, reading included."""
    many = models * (600 // len(models) + 1)
    return seconds(lambda: foldgauge.score(target, many, measures=measures, threads=threads)) / len(many)


def backbone(folder):
    ratios = []
    for protein in PROTEINS:
        target, models = plain_files(folder, *protein)
        peer = mean_cpu(["TMscore", model, target] for model in models)
        spent = per_model(target, models, "gdt_ts,gdt_ha,tm_score")
        report(f"GDT_TS, GDT_HA and TM-score of {len(foldgauge.Target(target))} residues", spent, peer, "TMscore")
        ratios.append(peer / spent)
    print(f"Over these proteins: {min(ratios):.1f}x to {max(ratios):.1f}x")


def lddt(folder):
    for protein in PROTEINS:
        target, models = plain_files(folder, *protein)
        peer = mean_cpu([*LDDT, model, target] for model in models[:: len(models) // 4])
        size = f"{len(foldgauge.Target(target))} residues"
        report(f"lDDT with checks, {size}", per_model(target, models, "lddt"), peer, "lddt")
        report(f"All CASP measures, {size}", per_model(target, models, "casp"), peer, "lddt alone")


def columns(folder):
    """The CPU time of CASP's other columns, for a model that is paired and has its GDT."""
    target = foldgauge.Target(TARGET)
    paired = [result.comparison for result in foldgauge.score_each(target, MODELS, measures="rmsd_ca")][::4]
    steps = "gdt_ts", "backbone_torsions,side_chain_torsions,qse,conts,codm,flexe,sov", "al0_p,al4_p,ali_p"
    times = np.zeros((5, len(steps)))
    for spent, known in itertools.product(times, paired):
        comparison = Comparison(known.target, known.model, known.residue_map, known.options)
        for step, measures in enumerate(map(resolve, steps)):
            start = time.thread_time()
            evaluate("", comparison, measures)
            spent[step] += time.thread_time() - start
    for names, best in zip(steps, times.min(axis=0), strict=True):
        report(f"{len(target)} residues, {names}", best / len(paired))


def arrays(folder):
    from biotite import structure

    target = foldgauge.Target(TARGET)
    present = ~np.isnan(target.unit.xyz[..., 0])
    models = np.stack([result.comparison.xyz[present] for result in foldgauge.score_each(target, MODELS)][:32])
    reference = structure.AtomArray(present.sum())
    reference.coord, reference.res_id = target.unit.xyz[present], np.nonzero(present)[0]
    for what, batch in (("one pair", models[0]), (f"a batch of {len(models)}", models)):
        ours = seconds(
            lambda b=batch: foldgauge.arrays.lddt(reference.coord, b, residue=reference.res_id, threads=1), 9
        )
        report(f"lDDT from arrays, {what}", ours, seconds(lambda b=batch: structure.lddt(reference, b)), "Biotite")


def threads(folder):
    target, models = plain_files(folder)
    for measures in ("casp", "backbone", "lddt"):
        one, two = (per_model(target, models, measures, count) for count in (1, 2))
        report(f"{measures} on two threads", two, one, "on one")


def start(folder):
    command = [FOLDGAUGE, "score", TARGET, min(MODELS.iterdir())]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    print(f"First run: {process(*command, env=environment)[0]:.1f} s")
    print(f"One pair as a process: {min(process(*command, env=environment)[0] for _ in range(5)):.2f} s")


def large(folder):
    target = foldgauge.Target(TARGET)
    results = list(foldgauge.score_each(target, MODELS, measures="rmsd_ca"))[:10]
    copies = 3000 // len(target) + 1
    whole = tiled(target.unit, copies)
    moved = [r.comparison.derived(foldgauge.measures.gdt.final_superposition).apply(r.comparison.xyz) for r in results]
    files = [
        save(folder / f"{k}.pdb", whole, whole.xyz + np.tile(xyz - target.unit.xyz, (copies, 1, 1)))
        for k, xyz in enumerate(moved)
    ]
    for count in (100, 400):
        wall, _, peak = process(FOLDGAUGE, "score", save(folder / "t.pdb", whole), *(files * count)[:count])
        print(f"{len(whole)} residues, {count} models: {wall:.1f} s, {peak:.0f} MB")


CASES = [backbone, lddt, columns, arrays, threads, start, large]
