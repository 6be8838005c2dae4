"""A benchmark of one predictor on generated targets of about 500 residues, in AlphaFold 3's layout."""

import json

import numpy as np
from harness import FOLDGAUGE, bent, changed, flat, process, tiled
from oligomers import joined, monomer, symmetric

from foldgauge.io.writing import mmcif_text
from foldgauge.structure.records import polymer_records

SEEDS = SAMPLES = 5


def docked(chains, other):
    """The chains, and a further one that is slid along x until it touches them."""
    ca = np.concatenate([chain.ca for chain in chains])
    centred = other.xyz - other.ca.mean(axis=0) + ca.mean(axis=0)
    for x in range(120, 0, -1):
        if np.linalg.norm(centred[:, 1, None] + [x, 0, 0] - ca, axis=2).min() < 5:
            return [*chains, changed(other, xyz=centred + np.array([x, 0, 0]))]
    raise AssertionError("the chains never touch")


def generate(folder, targets):
    """Monomers, homotrimers and heterotrimers in turn. Targets reuse the coordinates in files that differ."""
    rng, ldh, kinds = np.random.default_rng(5), monomer("ldh"), []
    for chains in ([tiled(ldh, 3)], symmetric(ldh, "C3"), docked(docked([monomer("telomere")], ldh), monomer("mdh"))):
        whole = joined(chains)
        shapes = [bent(whole, size, rng) for size in np.geomspace(0.5, 6, SEEDS * SAMPLES)]
        plddt = 80 + 15 * np.sin(np.arange(len(whole)) / 9)
        from_one = joined(
            [changed(c, number=np.arange(len(c)) + 1, insertion=np.zeros_like(c.insertion)) for c in chains]
        )
        native = mmcif_text(polymer_records(whole))
        kinds.append([native, *(mmcif_text(polymer_records(from_one, [flat(from_one, xyz)], plddt)) for xyz in shapes)])
    (folder / "natives").mkdir(parents=True)
    for at in range(targets):
        name, (native, *models) = f"t{at}", kinds[at % len(kinds)]
        (folder / f"natives/{name}.cif").write_text(f"# {name}\n{native}")
        table = ["seed,sample,ranking_score"]
        for place, model in enumerate(rng.permutation(len(models))):
            seed, sample, score = *divmod(place, SAMPLES), 0.9 - model / 50 + rng.normal(0, 0.1)
            stem = folder / f"predicted/{name}/seed-{seed}_sample-{sample}/{name}_seed-{seed}_sample-{sample}"
            stem.parent.mkdir(parents=True)
            stem.with_name(f"{stem.name}_model.cif").write_text(f"# {name}\n{models[model]}")
            summary = dict.fromkeys(("ranking_score", "ptm", "iptm"), round(score, 2))
            stem.with_name(f"{stem.name}_summary_confidences.json").write_text(json.dumps(summary))
            table.append(f"{seed},{sample},{score}")
        (folder / f"predicted/{name}/{name}_ranking_scores.csv").write_text("\n".join(table))
    return folder


def many_targets(folder):
    """The larger run writes 11 GB of mmCIF files."""
    for targets in (150, 1500):
        made = generate(folder / str(targets), targets)
        command = [FOLDGAUGE, "benchmark", made / "natives", f"one={made / 'predicted'}", "-o", made / "out"]
        for what in ("first run", "second run"):
            wall, _, peak = process(*command, "--threads", 2)
            print(f"benchmark of {targets:,} targets with 25 samples, {what}: {wall:.0f} s, {peak:.0f} MB", flush=True)


CASES = [many_targets]
