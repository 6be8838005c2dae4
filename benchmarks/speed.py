"""Time foldgauge beside its peers: `python benchmarks/speed.py [CASE...]`. See docs/performance.md."""

import sys
import tempfile
from pathlib import Path

import alignment
import clusters
import complexes
import confidence
import ensembles
import landscapes
import ligands
import nucleic
import predictors
import rounds
import scaling
import scoring
import sizes
import validation
import web
import xray
from harness import TARGET

MODULES = (
    scoring,
    validation,
    confidence,
    alignment,
    rounds,
    predictors,
    landscapes,
    clusters,
    ensembles,
    complexes,
    ligands,
    nucleic,
    xray,
    web,
    sizes,
    scaling,
)
CASES = {case.__name__: case for module in MODULES for case in module.CASES}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        raise SystemExit(f"unknown: {', '.join(unknown)}; the cases are {', '.join(CASES)}")
    print(f"Target: {TARGET.name}")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](Path(folder))
