"""Many models against a large ensemble."""

import numpy as np
from harness import FOLDGAUGE, MODELS, TARGET, flat, process, save

import foldgauge
from foldgauge.io.writing import pdb_text
from foldgauge.pairing.comparison import pair
from foldgauge.structure.records import polymer_records


def uncertainty(folder):
    whole, rng = foldgauge.Target(TARGET).unit, np.random.default_rng(0)
    target = foldgauge.Target(whole.take(np.arange(min(150, len(whole)))))
    members = [target.unit.xyz + rng.normal(0, 0.25, (len(target), 1, 3)) for _ in range(100)]
    (folder / "ensemble.pdb").write_text(
        pdb_text(polymer_records(target.unit, [flat(target.unit, xyz) for xyz in members]))
    )
    real = [pair(target, foldgauge.read_structure(path)).xyz for path in sorted(MODELS.iterdir())]
    for k in range(500):
        save(folder / f"models/{k}.pdb", target.unit, real[k % len(real)] + rng.normal(0, 0.01, real[0].shape))
    wall, _, peak = process(FOLDGAUGE, "uncertainty", folder / "ensemble.pdb", folder / "models", "--threads", 2)
    print(f"500 models against 100 members of {len(target)} residues: {wall:.0f} s, {peak:.0f} MB")


CASES = [uncertainty]
