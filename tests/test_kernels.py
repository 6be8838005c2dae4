"""Each kernel against its naive twin."""

import naive
import numpy as np
import pytest
from samples import MODELS, TARGET, random_walk, rotation, without_atoms

import foldgauge
from foldgauge.kernels.contacts import gather_rows
from foldgauge.kernels.records import decimal
from foldgauge.kernels.superpose import longest_runs
from foldgauge.measures.gdt import CURVE_CUTOFFS, final_superposition
from foldgauge.pairing.contacts import contacts
from foldgauge.structure.superposition import least_squares

LINE = np.outer(np.arange(6.0), [1, 2, 3])
CUBE = np.array([[x, y, z] for x in (-1.0, 1) for y in (-1, 1) for z in (-1, 1)])


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LINE, LINE[::-1] * 1.1),
        (LINE, CUBE[:6]),
        (np.ones((5, 3)), CUBE[:5]),
        (np.ones((5, 3)), np.zeros((5, 3))),
        (CUBE, -CUBE),
        (CUBE, CUBE * [1, -1, -1]),
        (CUBE * [1, 2, 0], CUBE * [1, -2, 0]),
        (LINE[:2], CUBE[:2]),
        (LINE[:1], CUBE[:1]),
        (LINE + 1e-5 * CUBE[:6], LINE),
    ],
)
def test_fit_of_degenerate_points_is_a_best_proper_rotation(model, target, rng):
    for _ in range(20):
        turned = np.ascontiguousarray(model @ rotation(rng))
        fit = least_squares(turned, np.ascontiguousarray(target))
        assert fit.rotation @ fit.rotation.T == pytest.approx(np.eye(3), abs=1e-9)
        assert np.linalg.det(fit.rotation) == pytest.approx(1)
        reached = np.sqrt(np.mean(naive.gaps(fit.apply(turned), target) ** 2))
        assert reached == pytest.approx(naive.rmsd(turned, target), abs=1e-4)


def test_fit_equals_kabsch(rng):
    for size in rng.integers(3, 200, 100):
        model, target = random_walk(rng, size) + 500, random_walk(rng, size)
        assert least_squares(model, target).apply(model) == pytest.approx(naive.kabsch(model, target)(model), abs=1e-6)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 15, 16, 17, 33, 70])
def test_gdt_search_visits_what_the_naive_search_does(size, rng):
    target = random_walk(rng, size)
    model = (target + np.cumsum(rng.normal(0, 0.9, target.shape), axis=0)) @ rotation(rng)
    fits = foldgauge.arrays.gdt_fits(target, model)
    assert fits.counts.tolist() == naive.gdt_counts(model, target, CURVE_CUTOFFS).tolist()


def test_gdt_search_finds_a_scattered_core_at_the_end_of_a_long_chain(rng):
    """No seed is the core, so only the fit of a selected set, past the 64th block of pairs, brings all of it close."""
    target, core = random_walk(rng, 1100), np.flatnonzero(np.arange(1100) % 7)[-60:]
    model = target + rng.normal(0, 30, target.shape)
    model[1030:] = target[1030:] + np.array([0, 0, 4])
    noise = rng.normal(size=(60, 3))
    model[core] = target[core] + 0.4 * noise / np.linalg.norm(noise, axis=1, keepdims=True)
    assert (naive.gaps(naive.kabsch(model[core], target[core])(model[core]), target[core]) <= 0.5).sum() >= 55
    assert foldgauge.arrays.gdt_fits(target, model).counts[0] >= 55


@pytest.mark.parametrize("limit", [1.0, 2.0, 5.0])
def test_longest_runs(limit, rng):
    target = random_walk(rng, 45)
    model = target + rng.normal(0, 0.4 * limit, target.shape) + 3 * limit * (rng.random((45, 1)) < 0.1)
    assert longest_runs(model, target, limit).tolist() == naive.longest_runs(model, target, limit).tolist()


@pytest.mark.parametrize(("group", "lost"), [("aster", 0), ("cedar", 0.1), ("elm", 0.3)])
def test_all_atom_measures_with_missing_atoms(group, lost, rng):
    target = without_atoms(foldgauge.read_structure(TARGET), rng, lost / 3)
    model = without_atoms(foldgauge.read_structure(MODELS / f"{group}.pdb.gz"), rng, lost)
    (result,) = foldgauge.score_each(target, model, measures="lddt_unchecked,gdc_all,sphere_grinder,rpf")
    paired, row = result.comparison.xyz, result.row()
    overall, by_residue = naive.lddt(paired, target.xyz, target.kind)
    assert row["lddt_unchecked"] == pytest.approx(overall, abs=2e-5)
    assert result.scores["lddt_unchecked"].per_residue == pytest.approx(by_residue, abs=1e-3)
    superposed = final_superposition(result.comparison).apply(paired)
    assert row["gdc_all"] == pytest.approx(naive.gdc_all(superposed, target.xyz, target.kind))
    assert row["sphere_grinder"] == pytest.approx(naive.sphere_grinder(paired, target.xyz, target.kind))
    assert row["rpf"] == pytest.approx(naive.rpf(paired, target.xyz, target.kind, target.number), abs=1e-4)


@pytest.mark.parametrize(("size", "group_size"), [(1, 1), (16, 1), (17, 5), (300, 1), (300, 8), (300, 100)])
def test_contacts_are_all_the_close_pairs_of_different_groups(size, group_size, rng):
    xyz, groups = random_walk(rng, size), np.arange(size) // group_size
    xyz[rng.random(size) < 0.1] = np.nan
    starts, entries = contacts(gather_rows(xyz, np.arange(size)), 9.0, groups)
    listed = [
        [atom, (entry >> 16) * 16 + bit]
        for atom in range(size)
        for entry in entries[starts[atom] : starts[atom + 1]].tolist()
        for bit in range(16)
        if entry >> bit & 1
    ]
    assert listed == np.argwhere(np.tril((naive.distances(xyz) < 9) & (groups[:, None] != groups))).tolist()


@pytest.mark.parametrize(("tolerance", "passed"), [(0.5, 4), (1, 3), (2, 2), (4, 1)])
def test_an_error_equal_to_a_tolerance_passes_and_any_more_fails(tolerance, passed):
    def lddt(distance):
        return foldgauge.arrays.lddt(np.outer([0, 8], [1.0, 0, 0]), np.outer([0, distance], [1.0, 0, 0]))

    assert lddt(8 + tolerance) == lddt(8 - tolerance) == passed / 4
    assert lddt(8 + tolerance + 1e-5) == lddt(8 - tolerance - 1e-5) == (passed - 1) / 4


def test_rpf_refuses_a_large_collapsed_model():
    names, numbers = np.tile(["N", "CA", "C"], 7000), np.arange(7000).repeat(3)
    line = np.outer(np.arange(len(names)), [1.3, 0, 0])
    target, model = (foldgauge.Structure.from_arrays(xyz, names, "GLY", numbers) for xyz in (line, line * 1e-4))
    (row,) = foldgauge.score(target, model, measures="rpf").to_dicts()
    assert row["rpf"] is None
    assert "collapsed" in row["note"]


def test_numbers_are_read_as_python_reads_them(rng):
    import numba

    read = numba.njit(lambda text: decimal(text, 0, len(text)))
    good = ["0", "-0.0", "+1.5", " .5 ", "5.", "1e3", "-1.25E-2", "1e-30", "0.1234567890123456789012", "-999.999"]
    good += [f"{value:8.3f}" for value in rng.uniform(-999, 9999, 300)]
    for text in good:
        assert read(np.frombuffer(text.encode(), np.uint8)) == pytest.approx(float(text), rel=1e-15, abs=0), text
    for text in ["", "  ", "-", ".", "1 2", "1.2.3", "1,5", "nan", "inf", "***", "1e", "1e+", "1e ", "1e999", "4 -1.2"]:
        assert np.isnan(read(np.frombuffer(text.encode(), np.uint8))), text
