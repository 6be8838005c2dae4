"""All-atom lDDT of 64 samples of a protein, beside Biotite and the dense formula in PyTorch, on one thread.

The argument `biotite` leaves PyTorch out. The peers are timed on a few samples, in turns with foldgauge, by CPU time.
"""

import sys
import time

import biotite
import numpy as np
from biotite.structure import AtomArray, lddt
from harness import DATA, TARGET, bent, report

import foldgauge
from foldgauge import arrays

SAMPLES, FEW, ROUNDS = 64, 8, 5
PROTEINS = "T1001", "T0951", "T0969"  # of 139, 266 and 354 residues
WITH_TORCH = sys.argv[1:] != ["biotite"]
if WITH_TORCH:
    import torch

    torch.set_num_threads(1)


def dense_lddt(target, model, residue):
    """Both full matrices of distances, as training code computes it, but over the existing atoms alone."""
    target, model, residue = map(torch.from_numpy, (target, model, residue))
    reference, predicted = torch.cdist(target, target), torch.cdist(model, model)
    is_tested = (reference < 15) & (residue[:, None] != residue)
    error = (reference - predicted).abs()
    passed = sum((error < tolerance).float() for tolerance in (0.5, 1, 2, 4))
    return float((passed * is_tested).sum() / (4 * is_tested.sum()))


def biotite_lddt(target, models, residue):
    reference = AtomArray(len(target))
    reference.coord, reference.res_id = target, residue
    return lddt(reference, models)


def cpu_seconds(calls):
    """The best time of each call, which take turns."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(ROUNDS):
        for name, call in calls.items():
            start = time.process_time()
            call()
            best[name] = min(best[name], time.process_time() - start)
    return best


def compare(native):
    """Report each case for one protein, and return its ratio to Biotite."""
    rng = np.random.default_rng(0)
    exists = ~np.isnan(native.xyz[..., 0])
    residue = np.nonzero(exists)[0]
    models = np.nan_to_num([bent(native, 2, rng) for _ in range(SAMPLES)]).astype(np.float32)
    targets = np.nan_to_num([bent(native, 0.5, rng) for _ in range(SAMPLES)]).astype(np.float32)
    flat_models, flat_targets = models[:, exists].copy(), targets[:, exists].copy()
    # With a target for each sample the numbers differ too, so that samples share nothing, as with other sequences.
    numbers = np.arange(len(native)) + np.arange(SAMPLES)[:, None]

    def padded(target, numbers):
        given = {"target_mask": exists, "model_mask": exists, "residue_numbers": numbers}
        scores = arrays.score(target, models, native.kind, **given, measures="lddt_unchecked", threads=1)
        return scores["lddt_unchecked"]

    calls = {
        ("score", "a target each"): lambda: padded(targets, numbers),
        ("lddt", "a target each"): lambda: arrays.lddt(flat_targets, flat_models, residue=residue, threads=1),
        ("score", "one target"): lambda: padded(targets[0], numbers[0]),
        ("lddt", "one target"): lambda: arrays.lddt(flat_targets[0], flat_models, residue=residue, threads=1),
        "one": lambda: biotite_lddt(flat_targets[0], flat_models[:1], residue),
        "few": lambda: biotite_lddt(flat_targets[0], flat_models[:FEW], residue),
    }
    if WITH_TORCH:
        calls["dense"] = lambda: [dense_lddt(flat_targets[0], flat_models[0], residue)]
    first = [call()[0] for call in calls.values()]
    print(f"{len(native)} residues. All give the first sample an lDDT from {min(first):.4f} to {max(first):.4f}.")
    times = cpu_seconds(calls)
    one, few, dense = (times.pop(name, None) for name in ("one", "few", "dense"))
    peers = {"a target each": SAMPLES * one, "one target": one + (SAMPLES - 1) * (few - one) / (FEW - 1)}
    for (function, case), seconds in times.items():
        report(f"arrays.{function}, {case}", seconds, peers[case], f"Biotite {biotite.__version__}")
        if dense:
            report(f"arrays.{function}, {case}", seconds, SAMPLES * dense, f"dense PyTorch {torch.__version__}")
    return {key: peers[key[1]] / seconds for key, seconds in times.items()}


paths = [DATA / f"casp13/targets/{name}-D1.pdb.gz" for name in PROTEINS] if DATA.is_dir() else [TARGET]
ratios = [compare(foldgauge.read_structure(path).take(slice(None))) for path in paths]
for function, case in ratios[0]:
    found = [of_protein[function, case] for of_protein in ratios]
    print(f"arrays.{function}, {case}: {min(found):.0f}x to {max(found):.0f}x Biotite")
