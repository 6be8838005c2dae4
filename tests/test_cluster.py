"""All against all: each entry against `score`, clusters against a naive twin, and the output folder."""

import itertools
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from browser import opened, show_view
from oligomers import jostled, monomer, reference_cases, shuffled, write
from samples import EXAMPLES, ROUND, changed, moved, random_walk, rotation
from scipy.spatial.transform import Rotation

import foldgauge
from foldgauge import InputError
from foldgauge.workflows import cluster as workflow

KUNITZ = sorted((ROUND / "models/kunitz").iterdir())
NMR = EXAMPLES / "chemokine_nmr.pdb.gz"


def scored(models, measure, **options):
    rows = [foldgauge.score(target, models, measures=measure, threads=1, **options)[measure] for target in models]
    return np.array([row.to_numpy() for row in rows])


def assert_equals_score(models, measure, **options):
    found = foldgauge.cluster(models, measure=measure, **options)
    np.testing.assert_allclose(found.matrix, scored(models, measure, **options), rtol=1e-6, atol=2e-5)
    return found


def complexes(name, folder, rng):
    chains = next(target for case, target, _ in reference_cases() if case.startswith(name))
    return [write(folder / f"{at}.pdb", shuffled(jostled(chains, rng, 0.4 * at), rng)) for at in range(1, 4)]


def kabsch(a, b):
    both = ~np.isnan(a[:, 0] + b[:, 0])
    if both.sum() < 3:
        return np.nan
    a, b = (xyz[both] - xyz[both].mean(axis=0) for xyz in (a, b))
    return np.sqrt(np.square(Rotation.align_vectors(a, b)[0].apply(b) - a).sum() / len(a))


def test_plain_rmsds_equal_scipy(rng):
    walk = random_walk(rng, 30)
    ca = np.stack([(walk + rng.normal(0, 0.02 * k, walk.shape)) @ rotation(rng) + 9 * k for k in range(131)])
    ca[1], ca[2], ca[129, :10], ca[130, 12:], ca[128] = ca[0] + 1, -ca[0], np.nan, np.nan, np.nan
    matrix = foldgauge.rmsd_matrix(ca, 2, measure="rmsd_ca")
    np.testing.assert_array_equal(matrix, matrix.T)
    assert not matrix.diagonal().any()
    for a, b in itertools.combinations([0, 1, 2, 17, 63, 64, 127, 128, 129, 130], 2):
        assert matrix[a, b] == pytest.approx(kabsch(ca[a], ca[b]), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("measure", ["rmsd_ca", "rmsd_ml"])
def test_rmsd_matrix_takes_structures(measure):
    models = [*KUNITZ[:2], foldgauge.read_structure(KUNITZ[2]).take(slice(9, None))]
    np.testing.assert_allclose(foldgauge.rmsd_matrix(models, measure=measure), scored(models, measure), atol=2e-3)
    with pytest.raises(InputError, match="no such file"):
        foldgauge.rmsd_matrix([*models, "absent.pdb"])
    with pytest.raises(InputError, match="shape"):
        foldgauge.rmsd_matrix(np.zeros((5, 3)))


@pytest.mark.parametrize("measure", ["rmsd_ca", "rmsd_ml"])
@pytest.mark.parametrize("bad", [np.inf, -1e200])
def test_an_impossible_coordinate_gives_no_rmsd(measure, bad, rng):
    ca = np.stack([random_walk(rng, 30) for _ in range(3)])
    expected = foldgauge.rmsd_matrix(ca[::2], measure=measure)
    ca[1, 5, 0] = bad
    matrix = foldgauge.rmsd_matrix(ca.tolist(), measure=measure)
    assert np.isnan(matrix[1, ::2]).all() and np.isnan(matrix[::2, 1]).all()
    np.testing.assert_allclose(matrix[::2, ::2], expected, atol=1e-4)


def test_a_fragment_stands_for_no_whole_model():
    members = foldgauge.read_structures(NMR)[:5]
    found = foldgauge.cluster([*members, members[0].take(slice(20, 40))])
    assert found.table["consensus"].arg_min() == 5 and found.matrix[5].max() < 2 < np.sort(found.matrix[0, :5])[1]
    assert found.consensus_model in [member.name for member in members]
    assert found.table["medoid"].to_list() == [True] * 5 + [False] and "much shorter" in found.table["note"][5]


def test_pairs_without_a_score_are_announced(caplog):
    foldgauge.cluster([*KUNITZ[:2], *foldgauge.read_structures(NMR)[:2]])
    assert "8 of 12 pairs have no rmsd_ca" in caplog.text


@pytest.mark.parametrize("measure", ["rmsd_ca", "tm_score", "gdt_ts", "lddt"])
def test_models_of_different_lengths_and_numbers(measure):
    a, b, c, d, e = map(foldgauge.read_structure, KUNITZ)
    models = [a, b, c.take(slice(12, None)), d.take(slice(55)), changed(e, number=e.number + 7)]
    assert_equals_score(models, measure)


@pytest.mark.parametrize("measure", ["rmsd_ca", "tm_score", "dockq"])
@pytest.mark.parametrize("name", ["pieces", "ring"])
def test_complexes_are_mapped_chain_by_chain(name, measure, tmp_path, rng):
    assert_equals_score(complexes(name, tmp_path, rng), measure)


@pytest.mark.parametrize("options", [{"chain": "A"}, {"residues": "10-60"}, {"chain": "A,B", "pair": "sequence"}])
def test_options_apply_as_in_score(options, tmp_path, rng):
    assert_equals_score(complexes("pieces", tmp_path, rng), "tm_score", **options)


def test_designs_pair_by_order(rng):
    models = [changed(m, kind=rng.integers(0, 20, len(m))) for m in map(foldgauge.read_structure, KUNITZ[:3])]
    assert_equals_score(models, "tm_score", pair="order")
    with pytest.raises(InputError, match="--pair order"):
        foldgauge.cluster(models)


@pytest.mark.parametrize("measure", ["rmsd_ca", "tm_score", "lddt"])
@pytest.mark.parametrize("name", ["hairpin_nmr", "repressor_nmr"])
def test_nucleic_acids(name, measure):
    assert_equals_score(foldgauge.read_structures(EXAMPLES / f"{name}.pdb.gz")[:3], measure)


def test_clusters_equal_a_naive_twin():
    found = foldgauge.cluster(NMR, threshold=4)
    matrix, free = found.matrix.astype(float), set(range(12))
    consensus = matrix.sum(axis=0) / 11
    np.testing.assert_allclose(found.table["consensus"], consensus)
    assert found.consensus_model == found.models[consensus.argmin()]
    for number in itertools.count(1):
        if not free:
            break
        near = {a: {b for b in free if matrix[a, b] <= 4} for a in free}
        members = near[max(free, key=lambda a: (len(near[a]), -consensus[a]))]
        medoid = min(members, key=lambda a: (sum(matrix[a, b] for b in members), consensus[a]))
        rows = found.table.with_row_index().filter(cluster=number)
        assert (set(rows["index"]), rows.filter("medoid")["index"].to_list()) == (members, [medoid])
        free -= members
    assert 2 < number < 12


@pytest.mark.parametrize("measure", ["rmsd_ca", "tm_score"])
def test_order_and_names_decide_nothing(measure, rng):
    models, order = foldgauge.read_structures(NMR), rng.permutation(12)
    first = foldgauge.cluster(models, measure=measure, threads=1)
    second = foldgauge.cluster([replace(models[at], name="model") for at in order], measure=measure, threads=2)
    np.testing.assert_array_equal(first.matrix[np.ix_(order, order)], second.matrix)
    assert first.table[order].drop("model").equals(second.table.drop("model"))
    assert first.residues.equals(second.residues)
    assert len({"model", *second.models}) == 13


def test_agreement_along_the_chain():
    found = foldgauge.cluster(KUNITZ)
    others = [path for path in KUNITZ if str(path) != found.consensus_model]
    rows = foldgauge.score_residues(found.consensus_model, others, measures="lddt_ca")
    np.testing.assert_allclose(found.residues["lddt_ca"], rows["lddt_ca"].to_numpy().reshape(4, -1).mean(axis=0))
    assert set(found.residues["models"]) == {5}


def with_plddt(structure, values):
    atoms = structure.atoms.copy()
    atoms["b_factor"] = values[structure.atom_residues]
    return replace(structure, atoms=atoms)


@pytest.mark.parametrize("measure", ["rmsd_ca", "tm_score", "lddt_ca"])
def test_min_plddt_equals_score_of_the_cut_models(measure):
    models, cut = [], []
    for at, model in enumerate(map(foldgauge.read_structure, KUNITZ[:3])):
        values = np.interp(np.arange(len(model)), [4 + 3 * at, 14 + 3 * at, 60 - at, 70], [40, 90, 90, 40])
        models.append(with_plddt(model, values))
        cut.append(model.take(values >= 72))
    found = foldgauge.cluster([*models, with_plddt(model, 0 * values)], measure=measure, min_plddt=72)
    np.testing.assert_allclose(found.matrix, scored(cut, measure), atol=2e-5)
    assert found.table["residues"].to_list() == [*map(len, cut), None]
    assert "needs pLDDT" in found.table["note"][3]


def test_min_plddt_drops_a_helix_on_a_floppy_linker(data):
    models = sorted((data / "modern/colabfold_7w72").glob("PIGK*"))
    assert foldgauge.cluster(models).matrix.max() > 20
    assert foldgauge.cluster(models, min_plddt=70).matrix.max() < 1


def test_a_failed_model_costs_no_other(command, tmp_path):
    (broken := tmp_path / "broken.pdb").write_text("nothing")
    done = command("cluster", broken, ROUND / "targets/ldh.pdb.gz", *KUNITZ, "-o", out := tmp_path / "out")
    assert (done.status, [row["status"] for row in done.rows]) == (1, ["error"] * 2 + ["ok"] * 5)
    assert "not the target's protein" in done.rows[1]["note"]
    alone, matrix = foldgauge.cluster(KUNITZ), pl.read_csv(out / "matrix.tsv", separator="\t")
    assert matrix.columns == ["model", *matrix["model"]] == ["model", *map(str, KUNITZ)]
    np.testing.assert_allclose(matrix.drop("model"), alone.matrix, rtol=1e-6)
    table = pl.read_csv(out / "clusters.tsv", separator="\t")
    assert table[2:, :4].equals(alone.table[:, :4])
    assert json.loads((out / "foldgauge.json").read_text())["command"] == "cluster"
    with opened(out / "report.html") as page:
        show_view(page)


def test_copies_of_one_model(rng, tmp_path):
    found = foldgauge.cluster([monomer(), monomer(), moved(monomer(), rng)], tmp_path)
    assert found.matrix.max() < 1e-4
    assert (found.table["cluster"].to_list(), found.table["medoid"].sum()) == ([1, 1, 1], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "molprobity"}, "one of rmsd_ca"),
        ({"measure": "tm_score", "threshold": 2}, "0 to 1"),
        ({"min_plddt": 0.7}, "0 to 100"),
        ({"measure": "dockq"}, "one chain each"),
        ({"chain": "Z"}, "no chain Z"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        foldgauge.cluster(KUNITZ, **options)


def test_too_many_models_are_refused(monkeypatch):
    monkeypatch.setattr(workflow, "MAX_BY_RMSD", 4)
    for models in (KUNITZ[0].parent, NMR, itertools.repeat(KUNITZ[0])):
        with pytest.raises(InputError, match="limit of 4 models"):
            foldgauge.cluster(models)
