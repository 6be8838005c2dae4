"""Wall time of whole commands against the number of threads."""

import numpy as np
from harness import DATA, FOLDGAUGE, MODELS, TARGET, process, save

import foldgauge
from foldgauge.pairing.comparison import pair
from foldgauge.structure.writing import pdb_text
from foldgauge.threads import thread_count


def scaling(folder):
    target, rng = foldgauge.Target(TARGET), np.random.default_rng(0)
    real = [pair(target, foldgauge.read_structure(path)).xyz for path in sorted(MODELS.iterdir())]
    for k in range(3000):
        path = folder / f"models/{'few' if k < 100 else 'more'}/{k}.pdb"
        save(path, target.unit, real[k % len(real)] + rng.normal(0, 0.01, real[0].shape))
    members = [target.unit.xyz + rng.normal(0, 0.25, (len(target), 1, 3)) for _ in range(100)]
    (folder / "ensemble.pdb").write_text(pdb_text(target.unit, members, np.zeros(len(target))))
    jobs = {
        "score, 3,000 models": ["score", TARGET, folder / "models"],
        "uncertainty, 100 models and 100 members": ["uncertainty", folder / "ensemble.pdb", folder / "models/few"],
    }
    if DATA.is_dir():
        crystal = [DATA / f"xray/4xof.{ending}.gz" for ending in ("pdb", "mtz")]
        short = ["--equilibration=2", "--acquisition=4", "--members=50"]
        jobs["ensemble xray, 8 short runs"] = ["ensemble", "xray", *crystal, "--exhaustive", *short]
    process(FOLDGAUGE, "warmup")
    for name, command in jobs.items():
        for threads in (n for n in (1, 4, 16) if n <= thread_count(None)):
            output = folder / f"out{threads}{'' if 'xray' in command else '.tsv'}"
            wall, _, peak = process(FOLDGAUGE, *command, "-o", output, "--threads", threads)
            print(f"{name}, {threads} threads: {wall:.1f} s, {peak:.0f} MB", flush=True)


CASES = [scaling]
