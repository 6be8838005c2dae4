"""What the benchmarks share: their input, and ways to time a call or a process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import foldgauge
from foldgauge.io.writing import pdb_text
from foldgauge.pairing.comparison import pair
from foldgauge.structure.records import polymer_records

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from samples import changed, flat  # noqa: E402

DATA = Path(os.environ.get("FOLDGAUGE_DATA", ROOT.parent / "shared/data"))
FOLDGAUGE = Path(sys.executable).with_name("foldgauge")
PEERS = os.environ.get("PEERS_PYTHON", sys.executable)
if DATA.is_dir():
    TARGET, MODELS = DATA / "casp13/targets/T0951-D1.pdb.gz", DATA / "casp13/models/T0951"
else:
    TARGET, MODELS = ROOT / "examples/round/targets/telomere.pdb.gz", ROOT / "examples/round/models/telomere"
PROTEINS = [(TARGET, MODELS)]
if DATA.is_dir():
    _OTHERS = "T1019s1", "T0970", "T1001", "T0969"
    PROTEINS += [(DATA / f"casp13/targets/{name}-D1.pdb.gz", DATA / f"casp13/models/{name}") for name in _OTHERS]


def seconds(call, repeats=3):
    """The best wall time."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return best


# A child inherits its parent's peak memory, so a small process starts and measures it.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def process(*command, **options):
    """Wall seconds, CPU seconds and peak MB of a program."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    return tuple(map(float, subprocess.run(launch, stdout=subprocess.PIPE, check=True, **options).stdout.split()))


def mean_cpu(commands, **options):
    return float(np.mean([process(*command, **options)[1] for command in commands]))


def peer(script, *arguments):
    """The seconds that a script prints when `PEERS_PYTHON` runs it on one thread, or None if it fails."""
    environment = os.environ | dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    run = subprocess.run([PEERS, "-c", script, *arguments], env=environment, capture_output=True, text=True)
    if run.returncode:
        print(f"The peer fails: {run.stderr.splitlines()[-1][:100]}")
    return None if run.returncode else float(run.stdout)


def save(path, structure, xyz=None):
    named = changed(structure, chain_names=tuple(name or "A" for name in structure.chain_names))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(pdb_text(polymer_records(named, [flat(named, structure.xyz if xyz is None else xyz)])))
    return path


def plain_files(folder, source=TARGET, models=MODELS):
    """The target, and the models cut to it, as plain PDB files that every program reads."""
    target = foldgauge.Target(source)
    comparisons = [pair(target, foldgauge.read_structure(path)) for path in sorted(models.iterdir())]
    files = [save(folder / f"model{k}.pdb", c.model.take(c.residue_map[c.matched])) for k, c in enumerate(comparisons)]
    return save(folder / "target.pdb", target.unit), files


def tiled(structure, copies):
    """One long chain made of copies set side by side on a grid."""
    side, rows = int(np.ceil(copies ** (1 / 3))), np.tile(np.arange(len(structure)), copies)
    spacing = np.ptp(structure.ca, axis=0) + 6
    offsets = spacing * np.array(np.unravel_index(np.arange(copies), (side,) * 3)).T.repeat(len(structure), axis=0)
    many = structure.take(rows)
    return changed(many, xyz=many.xyz + offsets[:, None], number=np.arange(len(rows)) + 1)


def bent(structure, size, rng):
    """Coordinates moved by about `size` Å in smooth waves, each residue as a whole."""
    waves = np.sin(structure.ca @ rng.normal(0, 0.12, (3, 12)) + rng.uniform(0, 2 * np.pi, 12))
    shift = waves @ rng.normal(0, size / 18**0.5, (12, 3)) + rng.normal(0, 0.15, structure.ca.shape)
    return structure.xyz + shift[:, None]


def report(what, ours, peer=None, name=""):
    ratio = f"; {name} {peer * 1e3:.4g} ms: {peer / ours:.1f}x" if peer else ""
    print(f"{what}: {ours * 1e3:.3g} ms{ratio}", flush=True)
