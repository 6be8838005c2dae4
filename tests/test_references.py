"""Agreement with the answers of TMscore, OpenStructure's lddt and Theseus, stored by scripts/make_references.py."""

import json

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


@pytest.mark.parametrize(("model", "expected"), ANSWERS["lddt_multi"].items())
def test_several_references(model, expected):
    row = one_row(ENSEMBLE, EXAMPLES / model, measures="lddt_multi")
    assert row["lddt_multi"] == pytest.approx(expected, abs=TOLERANCE)


def test_likelihood_superposition_of_an_ensemble():
    fit = foldgauge.superpose_ml(ENSEMBLE)
    assert {"rmsd": fit.rmsd, "sigma": fit.sigma} == pytest.approx(ANSWERS["ensemble"], abs=1e-4)
