"""Whole runs of ensemble refinement."""

import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gemmi
import numpy as np
import pytest
from crystals import add_residue, as_source, boxed, fragment, gemmi_factors, positions, reflections_of
from scipy import stats
from test_xray_dynamics import NITRATE, peptide, ring

import foldgauge
from foldgauge.errors import InputError
from foldgauge.io.sources import Source
from foldgauge.xray import averaging, crystal
from foldgauge.xray.acquisition import Acquisition
from foldgauge.xray.experiment import Experiment
from foldgauge.xray.lattice import Lattice
from foldgauge.xray.refine import Settings, refine
from foldgauge.xray.reflections import Reflections
from foldgauge.xray.scaling import fit_scale, r_factors

BRIEF = Settings(equilibration=1, acquisition=1, members=4, tx=0.2)


def read_text(text):
    cif = text.startswith("data_")
    structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0]) if cif else gemmi.read_pdb_string(text)
    structure.setup_cell_images()
    return structure


def ca_spread(structure):
    xyz = [[site.atom.pos.tolist() for site in model.all() if site.atom.name == "CA"] for model in structure]
    return np.sqrt(np.var(xyz, axis=0).sum(axis=1))


def recomputed_r(structure, reflections):
    factors = gemmi_factors(structure, reflections.hkl)
    lattice = Lattice.of(reflections.unit_cell, reflections.space_group)
    return r_factors(reflections, fit_scale(reflections, lattice, *factors).model(*factors))


@pytest.fixture(scope="module")
def small():
    structure = boxed(peptide(20, 34))
    return structure, reflections_of(structure, 1.8)


@pytest.fixture(scope="module")
def mobile():
    """Data from NMR conformers whose last residues fray, and a start that is one of them with B from their spread."""
    truth = fragment(12, 67)
    core = [[site.atom.pos for site in model.all() if site.residue.seqid.num < 60] for model in truth]
    for model, points in zip(truth, core, strict=True):
        model.transform_pos_and_adp(gemmi.superpose_positions(core[0], points).transform)
    start = boxed(truth).clone()
    del start[1:]
    variance = np.var([positions(model) for model in truth], axis=0).mean(axis=1)
    for site, u in zip(start[0].all(), variance, strict=True):
        site.atom.b_iso += min(8 * np.pi**2 * u, 60)
    reflections = reflections_of(truth, 1.8)
    return truth, reflections, refine(as_source(start), reflections, Settings(0.3, 0, 4, 6, members=40))


def test_a_known_ensemble_is_recovered(mobile):
    truth, _, refined = mobile
    assert refined.r_free < refined.start_r_free - 0.03
    assert refined.bond_rms < 0.02 and refined.angle_rms < 3
    expected, found = ca_spread(truth), ca_spread(read_text(refined.mmcif))
    order = np.argsort(expected)
    assert found[order[-5:]].mean() > 2 * found[order[:25]].mean()
    assert stats.spearmanr(expected, found).statistic > 0.6


@pytest.mark.parametrize("form", ["mmcif", "pdb"])
def test_the_files_hold_the_ensemble_and_give_its_r(mobile, form, tmp_path):
    truth, reflections, refined = mobile
    structure = read_text(getattr(refined, form))
    assert len(structure) == refined.members == 40
    assert structure.cell.parameters == pytest.approx(reflections.cell)
    assert structure.spacegroup_hm == "P 1" and structure.info["_exptl.method"] == "X-RAY DIFFRACTION"
    assert all(site.atom.occ == pytest.approx(1 / 40) for site in structure[7].all())
    assert all(site.atom.aniso.nonzero() != site.atom.is_hydrogen() for site in structure[7].all())
    assert recomputed_r(structure, reflections) == pytest.approx((refined.r_work, refined.r_free), abs=0.003)
    (tmp_path / "ensemble").write_text(getattr(refined, form))
    assert [len(member) for member in foldgauge.read_structures(tmp_path / "ensemble")] == [len(truth[0][0])] * 40


def test_a_seed_fixes_the_ensemble_on_any_thread_and_from_either_format(small):
    structure, reflections = small
    first = refine(as_source(structure), reflections, BRIEF)
    zipped = Source("model.cif.gz", gzip.compress(as_source(structure, "model.cif").content))
    jobs = [(as_source(structure), reflections, BRIEF), (zipped, reflections, BRIEF)]
    jobs.append((zipped, reflections, replace(BRIEF, seed=1)))
    with ThreadPoolExecutor(3) as pool:
        same, converted, other = pool.map(lambda job: refine(*job), pickle.loads(pickle.dumps(jobs)))
    assert pickle.loads(pickle.dumps(same)) == first == converted
    assert other.mmcif != first.mmcif


def test_free_amplitudes_move_no_atom_except_through_sigma_a(small, monkeypatch):
    structure, reflections = small
    sigma_a = np.full(len(reflections.hkl), 0.95)
    monkeypatch.setattr(averaging.Likelihood, "estimate_sigma_a", lambda self, f_model: self.set_sigma_a(sigma_a))
    spoiled = replace(reflections, f_obs=np.where(reflections.free, reflections.f_obs[::-1], reflections.f_obs))
    first, second = (refine(as_source(structure), data, BRIEF) for data in (reflections, spoiled))
    assert second.r_free > first.r_free + 0.2
    assert first.pdb.split("CRYST1")[1] == second.pdb.split("CRYST1")[1]


def test_progress_is_reported_and_can_stop_the_run(small):
    calls = []

    def stop(done, total, r_work, r_free):
        calls.append((done, total, 0 < r_work < 0.4, 0 < r_free < 0.4))
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        refine(as_source(small[0]), small[1], BRIEF, progress=stop)
    assert calls == [(1, 20, True, True), (2, 20, True, True)]


def test_chains_ions_and_long_names_in_a_centred_cell():
    structure = peptide(20, 34)
    xyz = positions(structure[0])
    for site in structure[0].all():
        site.atom.pos += gemmi.Position(*(2 - xyz.min(axis=0)))
    a, b, c = np.ceil(np.ptp(xyz, axis=0) + 4)
    twin = structure[0][0].clone()
    twin.name = "Second"
    for atom in (atom for residue in twin for atom in residue):
        atom.pos += gemmi.Position(0, 0, c)
    structure[0].add_chain(twin)
    add_residue(structure, "CL", 90, [("CL", "Cl", (0, 3, 0))])
    structure[0]["A"][-1][0].occ = 0.5  # on the two-fold axis
    structure.cell, structure.spacegroup_hm = gemmi.UnitCell(4 * a, b, 2 * c, 90, 90, 90), "C 1 2 1"
    reflections = reflections_of(structure, 2.2)
    refined = refine(as_source(structure, "model.cif"), reflections, replace(BRIEF, ptls=1, members=50))
    assert refined.pdb is None and refined.members == 10 and "10 members instead of 50" in refined.notices[0]
    written = read_text(refined.mmcif)
    ion = written[-1]["A"]["90"][0][0]
    assert len(written[-1]["Second"]) == 15 and ion.occ == pytest.approx(0.05) and np.hypot(ion.pos.x, ion.pos.z) < 1
    assert recomputed_r(written, reflections) == pytest.approx((refined.r_work, refined.r_free), abs=0.003)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ptls": -0.1}, "pTLS is -0.1"),
        ({"ptls": 1.2}, "pTLS is 1.2"),
        ({"ptls": np.nan}, "pTLS is nan"),
        ({"seed": -1}, "seed"),
        ({"equilibration": -1}, "equilibration"),
        ({"acquisition": 0}, "acquisition"),
        ({"members": 0}, "members"),
        ({"members": 2.5}, "whole number"),
        ({"tx": 0}, "tx"),
        ({"tx": 100, "acquisition": 1000}, "schedule"),
    ],
)
def test_bad_settings_are_refused(small, change, cause):
    with pytest.raises(InputError, match=cause):
        refine(as_source(small[0]), small[1], replace(BRIEF, **change))


def test_bad_models_are_refused(small, monkeypatch):
    lines = as_source(small[0]).content.decode().splitlines(keepends=True)
    cell, *atoms = (line for line in lines if line.startswith(("CRYST1", "ATOM")))
    faults = {
        "no atom records": ["nothing here"],
        "not a PDB or mmCIF": ["data_x\nloop_ 'open"],
        "no unit cell": atoms,
        "cell .* differs": [f"CRYST1{float(cell[6:15]) + 2:9.3f}{cell[15:]}", *atoms],
        "space group .* differs": [cell.replace("P 1 ", "P 21"), *atoms],
        "CA-only": [cell, *(line for line in atoms if line[12:16] == " CA ")],
        "does not match": [cell, *(line[:30] + line[38:46] + line[30:38] + line[46:] for line in atoms)],
        "member of an ensemble": [cell, *(line[:54] + "  0.02" + line[60:] for line in atoms)],
        "share a name": [cell, atoms[0], atoms[1][:12] + atoms[0][12:16] + atoms[1][16:], *atoms[2:]],
        "strewn": [cell, *atoms[:-1], atoms[-1][:30] + "9999.000" * 3 + atoms[-1][54:]],
        "not a number": [cell, *atoms[:-1], atoms[-1][:30] + "     nan" + atoms[-1][38:]],
    }
    for cause, text in faults.items():
        with pytest.raises(InputError, match=f"bad.pdb: .*{cause}"):
            refine(Source("bad.pdb", "".join(text).encode()), small[1], BRIEF)
    monkeypatch.setattr(crystal, "MAX_ATOMS", 100)
    with pytest.raises(InputError, match="limit is 100"):
        refine(as_source(small[0]), small[1], BRIEF)


def test_bad_reflections_are_refused(small):
    structure, reflections = small
    faults = {
        "grid of .* limit": {"hkl": reflections.hkl * 30},
        "0 free reflections": {"free": np.zeros_like(reflections.free)},
        "not a number": {"f_obs": np.append(reflections.f_obs[1:], np.inf)},
    }
    for cause, change in faults.items():
        with pytest.raises(InputError, match=cause):
            refine(as_source(structure), replace(reflections, **change), BRIEF)


def test_a_blow_up_ends_in_an_error(small, monkeypatch):
    structure = small[0].clone()
    centre = positions(structure[0]).max(axis=0)
    oxygens = [(f"O{n + 1}", "O", xyz) for n, xyz in enumerate(ring(3, 1.25, centre))]
    add_residue(structure, "NO3", 90, [("N", "N", centre), *oxygens])
    with pytest.raises(InputError, match="blew up"):
        refine(as_source(structure), small[1], BRIEF, Source("absurd.cif", NITRATE.format(900).encode()))
    for weight in (1e12, np.nan):
        monkeypatch.setattr(averaging, "WEIGHT", weight)
        with pytest.raises(InputError, match="blew up"):
            refine(as_source(small[0]), small[1], BRIEF)


def refined_ubiquitin(data, settings, d_min=0.0):
    mtz = gemmi.read_mtz_file(str(data / "xray/4xof.mtz.gz"))
    f_obs, flag = (mtz.column_with_label(label).array.astype(float) for label in ("FP", "FreeR_flag"))
    kept = np.isfinite(f_obs) & (mtz.make_d_array() >= d_min)
    columns = [column[kept] for column in (mtz.make_miller_array(), f_obs, flag == 0)]
    reflections = Reflections(mtz.cell.parameters, mtz.spacegroup.xhm(), *columns)
    return refine(Source(str(data / "xray/4xof.pdb.gz")), reflections, settings)


def test_few_reflections_are_not_overfitted(data):
    """Servalcat 0.4.105 refines one shaken model against these reflections to an R-free of 0.2225."""
    refined = refined_ubiquitin(data, Settings(members=30), d_min=2.5)
    assert refined.r_free < 0.2225 and refined.bond_rms < 0.008


def test_ubiquitin_matches_the_reference_program(data):
    """cctbx reaches an R-free of 0.175 on this schedule."""
    refined = refined_ubiquitin(data, Settings(0.8, 0, 2, 4))
    assert refined.r_free < 0.18 and refined.bond_rms < 0.02
    expected = np.loadtxt(data / "xray/4xof_reference_rmsf.tsv", skiprows=1)[:, 1]
    assert stats.spearmanr(ca_spread(read_text(refined.mmcif)), expected).statistic > 0.9


def test_the_members_leave_out_a_stretch_that_fits_badly(small):
    structure, reflections = small
    good = gemmi_factors(structure, reflections.hkl)
    acquisition = Acquisition(Experiment.of(reflections), 100, 20)
    for update in range(100):
        acquisition.add(update, good[0] + (update >= 70) * good[0][::-1], good[1])
    chosen = acquisition.members()
    assert len(set(chosen)) == 20 and max(chosen) < 70 and np.ptp(chosen) > 40
