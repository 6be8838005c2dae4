"""Agreement with the scores that CASP published for real models."""

import numpy as np
import polars as pl
import pytest

import foldgauge

# measure: the largest mean and worst absolute differences
LIMITS = {
    "gdt_ts": (0.25, 2.5),
    "gdt_ha": (0.38, 3.0),
    "gdc_sc": (0.4, 10.0),
    "gdc_all": (0.4, 10.0),
    "rmsd_ca": (0.001, 0.003),
    "rmsd_all": (0.005, 0.1),
    "tm_score": (0.004, 0.02),
    "lddt": (0.005, 0.05),
    "sphere_grinder": (0.1, 2.0),
    "rpf": (0.006, 0.03),
}


def scored(data, table, **options):
    groups = table.partition_by("target_file")
    rows = [foldgauge.score(data / g["target_file"][0], [data / f for f in g["model_file"]], **options) for g in groups]
    return pl.concat(groups), pl.concat(rows)


@pytest.fixture(scope="module")
def pairs(data):
    return scored(data, pl.read_csv(data / "pairs.tsv", separator="\t", infer_schema_length=None))


@pytest.mark.parametrize("measure", LIMITS)
def test_published_scores(pairs, measure):
    published, ours = pairs
    errors = (ours[measure] - published[measure]).abs()
    if measure == "tm_score":
        # CASP12's column is a structural alignment's score: TMscore itself is up to 0.18 below it.
        errors = errors.filter(published["round"] != "casp12")
    assert errors.null_count() == 0
    assert errors.mean() <= LIMITS[measure][0]
    assert errors.max() <= LIMITS[measure][1]


def test_thorough_search_reaches_the_published_values(data, pairs):
    published, default = pairs
    _, thorough = scored(data, published, measures="gdt_ts,gdt_ha", search="thorough")
    for measure in ("gdt_ts", "gdt_ha"):
        assert (thorough[measure] >= default[measure]).all()
        assert (thorough[measure] >= published[measure] - 0.011).mean() >= 0.98


def test_gdt_curves_follow_lga(data):
    curves = pl.read_csv(data / "gdt_curves.tsv", separator="\t")
    errors = []
    for unit, model, length, *counts in curves.rows()[::3]:
        target = data / model.split("/")[0] / f"targets/{unit}.pdb.gz"
        (result,) = foldgauge.score_each(target, data / model, measures="gdt_ts")
        errors.append(result.gdt_fits().percent - 100 * np.array(counts) / length)
    assert np.abs(errors).mean(axis=0).max() < 1


@pytest.mark.parametrize(("domain", "residues"), [("D1", "12-45"), ("D2", "46-107")])
def test_domains_cut_from_a_whole_target(data, domain, residues):
    published = pl.read_csv(data / "casp11/T0759.tsv", separator="\t")
    models = [data / file for file in published["model_file"]]
    ours = foldgauge.score(data / "casp11/targets/T0759.pdb.gz", models, residues=residues, measures="gdt_ts")
    assert (ours["gdt_ts"] - published[f"gdt_ts_{domain}"]).abs().mean() <= 0.6


def test_every_casp_model_is_read(data):
    files = sorted(data.glob("casp*/models/*/*"))
    assert len(files) > 500
    for file in files:
        (structure,) = foldgauge.read_structures(file)
        assert len(structure.chain_names) == 1, file
