"""The measures on bare coordinates."""

import naive
import numpy as np
import pytest
from biotite.structure import AtomArray, lddt
from samples import HAIRPIN, MODELS, TARGET, random_walk, rotation

import foldgauge
from foldgauge import InputError, arrays

NATIVE = foldgauge.read_structure(TARGET)
STRUCTURES = [foldgauge.read_structure(path) for path in sorted(MODELS.iterdir())]
BATCH = np.stack([model.ca for model in STRUCTURES])
FUNCTIONS = {"gdt_ts": arrays.gdt_ts, "gdt_ha": arrays.gdt_ha, "tm_score": arrays.tm_score, "lddt_ca": arrays.lddt}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_arrays_score_as_files_do(name):
    expected = foldgauge.score(TARGET, MODELS, measures=name)[name].to_numpy()
    assert FUNCTIONS[name](NATIVE.ca, BATCH) == pytest.approx(expected)
    assert FUNCTIONS[name](NATIVE.ca, BATCH[2]).shape == ()
    crossed = FUNCTIONS[name](np.stack([NATIVE.ca, BATCH[0]])[:, None], BATCH)
    assert crossed[0] == pytest.approx(expected)
    assert crossed[1, 0] == pytest.approx(100 if "gdt" in name else 1)


@pytest.mark.parametrize("function", FUNCTIONS.values())
def test_masking_equals_slicing(function):
    lengths = np.array([103, 60, 17, 40, 0])
    mask = np.arange(103) < lengths[:, None]
    padded = np.where(mask[..., None], BATCH, np.inf)
    scores = function(np.where(mask[..., None], NATIVE.ca, 0), padded, mask=mask)
    assert scores[:4] == pytest.approx([function(NATIVE.ca[:n], BATCH[k, :n]) for k, n in enumerate(lengths[:4])])
    assert np.isnan(scores[4])
    assert np.isinf(padded[4]).all()


def test_missing_model_atoms_count_against_it():
    model = NATIVE.ca.copy()
    model[:50, 2] = np.nan
    assert arrays.gdt_ts(NATIVE.ca, [model, model * np.nan]) == pytest.approx([100 * 53 / 103, 0])


def test_all_atom_lddt_equals_biotite():
    present = ~np.isnan(NATIVE.xyz[..., 0])
    reference = AtomArray(present.sum())
    reference.coord, reference.res_id = NATIVE.xyz[present], NATIVE.number[np.nonzero(present)[0]]
    models = np.stack([model.xyz[present] for model in STRUCTURES])
    overall = arrays.lddt(reference.coord, models, residue=reference.res_id)
    assert overall == pytest.approx(lddt(reference, models), abs=1e-4)
    by_residue = arrays.lddt_per_residue(reference.coord, models, residue=reference.res_id)
    assert by_residue == pytest.approx(lddt(reference, models, aggregation="residue"), abs=1e-3)


def test_lddt_does_not_depend_on_atom_order(rng):
    target = random_walk(rng, 500)
    model, residue, order = target + rng.normal(size=target.shape), np.arange(500) // 7, rng.permutation(500)
    preserved, tests = naive.plain_lddt(model, target, residue)
    value = arrays.lddt(target[order], model[order], residue=residue[order])
    assert value == pytest.approx(preserved.sum() / tests.sum(), abs=1e-4)


def test_a_collapsed_target_is_refused():
    with pytest.raises(InputError, match="collapsed"):
        arrays.lddt(np.zeros((30_000, 3)), np.zeros((30_000, 3)))


def test_likelihood_superposition_with_missing_atoms(rng):
    core = random_walk(rng, 60)
    members = np.stack([(core + rng.normal(0, 0.1, core.shape)) @ rotation(rng) for _ in range(5)])
    members[0, :20] = members[1, 40:] = members[2, :45] = np.nan
    fit = foldgauge.superpose_ml(members)
    assert fit.rmsd == pytest.approx(0.1 * np.sqrt(6), rel=0.1)
    assert naive.rmsd(fit.mean, core) < 0.12


@pytest.mark.parametrize(
    ("target", "model"),
    [(BATCH[0], BATCH[0, 1:]), (BATCH[:2], BATCH), (BATCH[0, :, :2],) * 2, (BATCH[0], [BATCH[0], BATCH[0, 1:]])],
)
def test_bad_arrays(target, model):
    with pytest.raises(InputError):
        arrays.gdt_ts(target, model)


@pytest.mark.parametrize("function", FUNCTIONS.values())
def test_a_bad_sample_is_nan_and_the_others_are_scored(function, caplog):
    targets, models = np.tile(NATIVE.ca, (5, 1, 1)), BATCH.copy()
    models[0, 7, 1], targets[1, 9, 0], models[2] = np.inf, -np.inf, NATIVE.ca / 10
    scores = function(targets, models)
    assert np.isnan(scores[:3]).all()
    assert scores[3:] == pytest.approx(function(NATIVE.ca, BATCH[3:]))
    assert "1 of 5 samples are NaN: the model has a coordinate beyond" in caplog.text
    assert np.isnan(arrays.lddt_per_residue(targets, models)[:3]).all()


@pytest.mark.parametrize("function", [*FUNCTIONS.values(), arrays.lddt_per_residue])
@pytest.mark.parametrize("slots", [3, 4, 14, 37])
def test_an_axis_of_residues_is_refused(function, slots):
    xyz = np.zeros((2, 300, 37, 3))
    xyz[:, :103, :14] = np.nan_to_num(NATIVE.xyz)
    xyz = xyz[:, :, :slots]
    for target, mask in [(xyz, None), (xyz[0], None), (xyz, xyz.any(axis=-1))]:
        with pytest.raises(InputError, match=r"arrays\.score"):
            function(target, xyz, mask=mask)
    with pytest.raises(InputError, match=r"arrays\.score"):
        function(*[xyz.swapaxes(0, 1)] * 2)


def test_a_layout_with_ca_alone_is_refused():
    with pytest.raises(InputError, match=r"arrays\.score"):
        arrays.gdt_ts(NATIVE.xyz, NATIVE.xyz, mask=np.arange(14) == 1)


@pytest.mark.parametrize("xyz", [NATIVE.ca, NATIVE.coordinates, foldgauge.read_structure(HAIRPIN).polymers.ca])
@pytest.mark.parametrize(
    ("target", "model", "remedy"),
    [(0.1, 0.1, "by 10 "), (0.1, 1, "by 10 "), (1, 0.1, "by 10 "), (100, 100, "by 100"), (1, 100, "by 100")],
)
def test_other_units_are_refused(xyz, target, model, remedy):
    with pytest.raises(InputError, match=remedy):
        arrays.gdt_ts(xyz * target, [xyz * model] * 2)


def test_padding_without_a_mask_is_refused():
    with pytest.raises(InputError, match="give mask"):
        arrays.lddt(*[np.nan_to_num(NATIVE.xyz).reshape(-1, 3)] * 2)
    with pytest.raises(InputError, match="give mask"):
        arrays.lddt(*[np.pad(NATIVE.coordinates, [(0, 2), (0, 0)])] * 2)


@pytest.mark.parametrize("size", [3, 14, 37])
def test_legitimate_input_is_scored(size, rng):
    windows = np.stack([NATIVE.ca[start : start + size] for start in range(60)])
    atoms = np.stack([model.coordinates[:size] for model in STRUCTURES])
    conformers = np.array([atoms[0] @ rotation(rng) + rng.normal(0, 0.1, (size, 3)) for _ in range(60)])
    backbones = np.stack([NATIVE.xyz[start:, :4].reshape(-1, 3)[: max(size, 8)] for start in range(60)])
    shuffled = NATIVE.coordinates[rng.permutation(len(NATIVE.coordinates))][None]
    for targets in (windows, atoms, conformers, backbones, shuffled):
        assert arrays.lddt(targets, targets) == pytest.approx(1)
        for spread in (0, 0.01, 0.05, 0.17, 1, 17, 170):
            assert np.isfinite(arrays.lddt(targets, rng.normal(0, spread, targets.shape))).all()
