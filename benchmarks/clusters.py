"""The plain RMSD matrix beside MDTraj (`pip install mdtraj`), and `cluster` on many models."""

import time

import numpy as np
from harness import FOLDGAUGE, MODELS, TARGET, bent, process, report, save

import foldgauge
from foldgauge.pairing.comparison import pair


def _complete_models():
    """The target's unit, and the models that have all its residues, cut to it."""
    target = foldgauge.Target(TARGET)
    found = (pair(target, foldgauge.read_structure(path)) for path in sorted(MODELS.iterdir()))
    return [c.model.take(c.residue_map) for c in found if len(c.matched) == len(target)]


def _cpu(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def plain_rmsd_matrix(folder, size=2000):
    """On one thread each. MDTraj gets centred frames, and fills the whole matrix row by row."""
    import mdtraj
    from threadpoolctl import threadpool_limits

    real, rng = _complete_models(), np.random.default_rng(0)
    ca = np.stack([bent(real[k % len(real)], 0.5, rng)[:, 1] for k in range(size)])
    frames = mdtraj.Trajectory(ca / 10, None)
    frames.center_coordinates()
    times, peer_times = [], []
    with threadpool_limits(1):
        for _ in range(3):
            taken, matrix = _cpu(lambda: foldgauge.rmsd_matrix(ca, 1, measure="rmsd_ca"))
            times.append(taken / (size * (size - 1) / 2))
            taken, rows = _cpu(
                lambda: [mdtraj.rmsd(frames, frames, k, parallel=False, precentered=True) for k in range(size)]
            )
            peer_times.append(taken / size**2)
    report(f"Plain RMSD of {ca.shape[1]} atoms, a pair computed", min(times), min(peer_times), "MDTraj")
    print(f"The largest difference is {np.abs(matrix - 10 * np.array(rows)).max():.2g} Å")


def _cluster(folder, size, measure):
    real, rng = _complete_models(), np.random.default_rng(0)
    for k in range(size):
        save(folder / f"models/{k}.pdb", real[k % len(real)], bent(real[k % len(real)], 0.5, rng))
    command = FOLDGAUGE, "cluster", folder / "models", "-o", folder / "out", "--measure", measure, "--threads", 2
    wall, cpu, peak = process(*command)
    print(f"{size:,} models of {len(real[0])} residues by {measure}: {wall:.0f} s, CPU {cpu:.0f} s, {peak:.0f} MB")


def cluster_by_rmsd(folder, size=10_000):
    _cluster(folder, size, "rmsd_ca")


def cluster_by_tm_score(folder, size=1000):
    _cluster(folder, size, "tm_score")


CASES = [plain_rmsd_matrix, cluster_by_rmsd, cluster_by_tm_score]
