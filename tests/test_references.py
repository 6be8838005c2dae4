"""Agreement with the answers of TMscore, OpenStructure's lddt and Theseus, stored by scripts/make_references.py."""

import json

import numpy as np
import pytest
from samples import ENSEMBLE, EXAMPLES, ROOT, ROUND, one_row

import foldgauge

ANSWERS = json.loads((ROOT / "tests/data/references.json").read_text())
# The programs print three to five decimals, and `lddt` computes in single precision.
TOLERANCE = 6e-4


@pytest.mark.parametrize(("model", "expected"), ANSWERS["pairs"].items())
def test_pairs(model, expected):
    row = one_row(ROUND / f"targets/{model.split('/')[2]}.pdb.gz", EXAMPLES / model, measures=list(expected))
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=TOLERANCE)


@pytest.mark.parametrize(("model", "shares"), ANSWERS["gdt"].items())
def test_gdt_is_at_least_that_of_tmscore(model, shares):
    """Both programs report fits that they have found, so the better search has the higher values."""
    target = ROUND / f"targets/{model.split('/')[2]}.pdb.gz"
    rows = [one_row(target, EXAMPLES / model, measures="gdt_ts,gdt_ha", search=depth) for depth in ("casp", "thorough")]
    default, thorough = (np.array([row["gdt_ha"], row["gdt_ts"]]) for row in rows)
    counts, step = np.round(np.array(list(shares.values())) * rows[0]["target_length"]), 25 / rows[0]["target_length"]
    least = step * np.array([counts[:4].sum(), counts[1:].sum()]) - 1e-9
    assert (thorough >= least).all()
    # The default search is made to agree with CASP's, which may miss a residue at one cutoff.
    assert (default >= least - step).all() and (default <= least + 2.5).all()


@pytest.mark.parametrize(("model", "expected"), ANSWERS["lddt_multi"].items())
def test_several_references(model, expected):
    row = one_row(ENSEMBLE, EXAMPLES / model, measures="lddt_multi")
    assert row["lddt_multi"] == pytest.approx(expected, abs=TOLERANCE)


def test_likelihood_superposition_of_an_ensemble():
    fit = foldgauge.superpose_ml(ENSEMBLE)
    assert {"rmsd": fit.rmsd, "sigma": fit.sigma} == pytest.approx(ANSWERS["ensemble"], abs=1e-4)
