"""Structural alignment beside TMalign (Debian: tm-align; the homologues are in theseus-examples).

`tmtools` from PyPI, which is TMalign as a library, is run by the Python in `PEERS_PYTHON`.
"""

import itertools
import pickle
import random
import re
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
from harness import DATA, ROOT, peer, report, save, tiled

import foldgauge
from foldgauge.options import Selection
from foldgauge.pairing.structural import MAX_LENGTH
from foldgauge.scoring.alignment import align_each, read_chain

FAMILIES = Path("/usr/share/doc/theseus/examples")
TEMPLATES = 10  # for each target, as one batch
TMTOOLS = """
import pickle, sys, time, tmtools
pairs, start = pickle.load(open(sys.argv[1], "rb")), time.process_time()
for pair in pairs:
    tmtools.tm_align(*pair)
print((time.process_time() - start) / len(pairs))
"""


def batches(paths, count, rng):
    """Random targets, each with other files as its templates."""
    return [
        (target, rng.sample([path for path in paths if path != target], min(TEMPLATES, len(paths) - 1)))
        for target in rng.sample(paths, min(count, len(paths)))
    ]


def fragment(path, rng):
    chain = foldgauge.read_structure(path).polymers.split()[0]
    length = min(len(chain), rng.randint(20, 80))
    return chain.take(np.arange(length) + rng.randint(0, len(chain) - length))


def aligned(target, templates):
    return [result.row()["tm_score"] for result in align_each(read_chain(target, Selection()), templates, threads=1)]


def tm_align(target, template):
    """TM-score by the target's length, and CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    text = subprocess.run(["TMalign", template, target], capture_output=True, text=True, check=True).stdout
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return float(re.search(r"TM-score= *([\d.]+) .*Chain_2", text)[1]), spent


def compare(what, jobs, folder):
    paths = sorted({path for target, templates in jobs for path in (target, *templates)})
    plain = {p: save(folder / f"{k}.pdb", foldgauge.read_structure(p).polymers.split()[0]) for k, p in enumerate(paths)}
    jobs = [(plain[target], [plain[template] for template in templates]) for target, templates in jobs]
    aligned(*jobs[0])
    start = time.process_time()
    scores = [score for job in jobs for score in aligned(*job)]
    spent = (time.process_time() - start) / len(scores)
    expected, theirs = np.array([tm_align(target, template) for target, templates in jobs for template in templates]).T
    gain = scores - expected
    print(
        f"{what}, {len(gain)} pairs, TMalign's mean {expected.mean():.2f}: TM-score less TMalign's has mean "
        f"{gain.mean():+.4f}, least {gain.min():+.4f}, most {gain.max():+.4f}; {(gain < -0.01).sum()} below -0.01"
    )
    report(f"{what}, a pair", spent, theirs.mean(), "TMalign")
    chains = {path: foldgauge.read_structure(path) for path in plain.values()}
    pairs = [(chains[template], chains[target]) for target, templates in jobs for template in templates]
    (folder / "pairs").write_bytes(pickle.dumps([(a.ca, b.ca, a.sequence, b.sequence) for a, b in pairs]))
    report(f"{what}, a pair", spent, peer(TMTOOLS, folder / "pairs"), "tmtools, without reading")


def align(folder):
    rng = random.Random(2309)
    families = [sorted((FAMILIES / name).glob("*.pdb.gz")) for name in ("cytochromes", "ldh", "trypsins")]
    if all(families):
        compare("Homologues", [job for family in families for job in batches(family, 12, rng)], folder)
        mixed = [(rng.choice(a), rng.sample(b, TEMPLATES)) for a, b in [*itertools.permutations(families, 2)] * 3]
        compare("Across families", mixed, folder)
    targets = sorted(DATA.glob("casp1[234]/targets/*")) or sorted(ROOT.glob("examples/round/targets/*"))
    compare("Unrelated targets", batches(targets, 70, rng), folder)
    pieces = [save(folder / f"piece{k}.pdb", fragment(path, rng)) for k, path in enumerate(targets)]
    compare("Fragments of 20 to 80 residues", batches(pieces, 40, rng), folder)


def align_long(folder):
    target, template = (foldgauge.read_structure(ROOT / f"examples/round/targets/{n}.pdb.gz") for n in ("ldh", "mdh"))
    aligned(target, template)
    for length in (1000, MAX_LENGTH):
        pair = [tiled(one, length // len(one) + 1).take(np.arange(length)) for one in (target, template)]
        start = time.process_time()
        aligned(*pair)
        report(f"Two chains of {length} residues", time.process_time() - start)


CASES = [align, align_long]
