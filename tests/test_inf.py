"""INF and its base annotation: against published values, RNApolis and a naive twin."""

import json
import math

import numpy as np
import polars as pl
import pytest
from base_annotation import as_pseudouridine, interactions
from samples import EXAMPLES, MODEL, ROOT, TARGET, one_row, rotation

import foldgauge
from foldgauge.kernels.bases import CLASSES
from foldgauge.measures.inf import annotate

HAIRPIN, REPRESSOR = (foldgauge.read_structure(EXAMPLES / f"{name}_nmr.pdb.gz") for name in ("hairpin", "repressor"))
COLUMNS = ["inf_all", "inf_wc", "inf_nwc", "inf_stack"]
NAMES = [a + b + c for a in "ct" for b in "WHS" for c in "WHS"] + [f"stack {a}{b}" for a in "53" for b in "53"]


def annotated(structure):
    count = len(structure.polymers)
    keys = annotate(structure.polymers, np.arange(count)).interactions.tolist()
    return {(*divmod(key // CLASSES, count), NAMES[key % CLASSES]) for key in keys}


def scores(target, model, **options):
    row = one_row(target, model, measures="nucleic", **options)
    return [row[column] for column in COLUMNS]


def shaken(structure, rng, spread):
    return structure.with_coordinates(structure.coordinates + rng.normal(0, spread, structure.coordinates.shape))


def test_published_values(data):
    table = pl.read_csv(data / "nucleic/expected.tsv", separator="\t").drop_nulls("pub_inf_all")
    found = pl.concat(
        foldgauge.score(data / target, [data / model for model in rows["model"]], measures="nucleic")[COLUMNS]
        for (target,), rows in table.group_by("target", maintain_order=True)
    )
    assert found["inf_all"].null_count() == 0
    for column, limit in zip(COLUMNS, [0.035, 0.06, 0.25, 0.05], strict=True):
        assert (found[column] - table[f"pub_{column}"]).abs().mean() < limit, column


@pytest.mark.parametrize(("name", "structure"), [("hairpin_nmr", HAIRPIN), ("repressor_nmr", REPRESSOR)])
def test_annotation_agrees_with_rnapolis(name, structure):
    expected = json.loads((ROOT / "tests/data/nucleic.json").read_text())[name]
    labels = ["{}{}".format(*structure.identify(at)) for at in range(len(structure.polymers))]
    found = {f"{labels[i]} {labels[j]} {kind}" for i, j, kind in annotated(structure)}
    assert {pair for pair in found if "cWW" in pair} == {pair for pair in expected["pairs"] if "cWW" in pair}
    stacks = {pair.split(" stack")[0] for pair in found if "stack" in pair}
    assert len(stacks & {*expected["stacks"]}) >= 0.8 * math.sqrt(len(stacks) * len(expected["stacks"]))


def test_the_uucg_loop_has_its_known_pair():
    """The U and the G of this loop form a trans pair of the sugar edge and the Watson-Crick edge."""
    assert (5, 8, "tSW") in annotated(HAIRPIN)


def test_annotation_equals_its_naive_twin_on_heaps_of_nucleotides(rng):
    seen = set()
    for structure in [HAIRPIN.polymers, REPRESSOR.select(chain="B,C").polymers] * 12:
        xyz = structure.coordinates.copy()
        for residue in range(len(structure)):
            atoms = xyz[structure.starts[residue] : structure.starts[residue + 1]]
            base = atoms[-8:] - atoms[-8:].mean(axis=0)
            flat = np.linalg.svd(base)[2]
            turn = np.eye(3)
            turn[:2, :2] = np.linalg.qr(rng.normal(size=(2, 2)))[0] * rng.choice([-1, 1], 2)
            atoms[:] = (atoms - atoms[-8:].mean(axis=0)) @ flat.T @ turn + rng.uniform(0, [16, 16, 4])
        heap = structure.with_coordinates(xyz @ rotation(rng))
        expected = interactions(heap)
        assert annotated(heap) == expected
        seen |= {kind for *_, kind in expected}
    assert seen == set(NAMES)


def test_inf_follows_its_formula_and_is_symmetric(rng):
    for structure in (HAIRPIN, REPRESSOR):
        target, model = shaken(structure, rng, 0.1), shaken(structure, rng, 0.6)
        expected, found = interactions(target), interactions(model)
        value = len(expected & found) / math.sqrt(len(expected) * len(found))
        assert scores(target, model)[0] == pytest.approx(value) == scores(model, target)[0]
        assert 0 < value < 1


def test_a_base_that_the_model_lacks_is_missed_and_one_that_the_target_lacks_is_ignored():
    everything = interactions(HAIRPIN)
    recall = sum(2 not in triple[:2] for triple in everything) / len(everything)
    xyz = HAIRPIN.coordinates.copy()
    xyz[HAIRPIN.starts[3] - 1] = np.nan
    for lacking in (HAIRPIN.take(np.arange(14) != 2), HAIRPIN.with_coordinates(xyz)):
        assert scores(HAIRPIN, lacking)[:2] == pytest.approx([math.sqrt(recall), math.sqrt(4 / 5)])
        assert scores(lacking, HAIRPIN) == [1, 1, 1, 1]


def test_the_order_of_the_model_s_chains_changes_nothing():
    protein, first, second = REPRESSOR.chain_residues
    assert scores(REPRESSOR, REPRESSOR.take(np.concatenate([protein, second, first]))) == scores(REPRESSOR, REPRESSOR)
    assert scores(REPRESSOR, REPRESSOR)[0] == 1


@pytest.mark.parametrize("number", [6, 11])
def test_pseudouridine_interacts_as_the_uridine_in_its_place(number):
    assert scores(as_pseudouridine(HAIRPIN, number), HAIRPIN) == [1, 1, 1, 1]


def test_an_empty_set_has_a_reason():
    def note(target, model, **options):
        return one_row(target, model, measures="nucleic", **options)["note"]

    trace = foldgauge.Structure.from_arrays(
        HAIRPIN.polymers.ca, "C3'", list(HAIRPIN.polymers.sequence.upper()), range(1, 15)
    )
    assert scores(TARGET, MODEL) == scores(HAIRPIN, trace) == scores(trace, HAIRPIN) == [None] * 4
    assert "only nucleic acids have this measure" in note(TARGET, MODEL)
    assert "no inf_all: the model has no paired or stacked bases" in note(HAIRPIN, trace)
    assert "no inf_wc: the target has no Watson-Crick pairs" in note(HAIRPIN, HAIRPIN, residues="1-5")
    assert scores(REPRESSOR, REPRESSOR.select(chain="A"), chain="all") == [None] * 4
