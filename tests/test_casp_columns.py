"""The other columns of CASP's tables, and the presets that need them."""

import functools
import itertools
import json
import math

import numpy as np
import polars as pl
import pytest
from naive import distances
from oligomers import write
from samples import EXAMPLES, MODEL, ROOT, ROUND, TARGET, changed, one_row, random_walk, without_atoms
from test_confidence import PLDDT, with_column

import foldgauge
from foldgauge import InputError
from foldgauge.chemistry.components import ATOMS, NAMES
from foldgauge.kernels.equivalences import pair_in_order
from foldgauge.measures import cad
from foldgauge.measures.sov import dssp_states, segment_overlap
from foldgauge.ranking.formula import parse_formula

QUICK = ["backbone_torsions", "side_chain_torsions", "flexe", "codm", "conts", "sov"]
ALIGNED = ["al0_p", "al4_p", "ali_p"]
# measure: the largest mean and worst absolute differences from the published values
LIMITS = {
    "backbone_torsions": (0.0002, 0.002),
    "side_chain_torsions": (0.0002, 0.001),
    "qse": (0.25, 8.0),
    "flexe": (0.01, 0.01),
    "codm": (0.004, 0.006),
    "conts": (0.06, 4.0),
    "sov": (0.35, 15.0),
    "al0_p": (2.0, 100.0),
    "al4_p": (2.0, 100.0),
    "ali_p": (1.7, 100.0),
}
NATIVE, PREDICTED = map(foldgauge.read_structure, (TARGET, MODEL))


def dihedral(a, b, c, d):
    axis = (c - b) / np.linalg.norm(c - b)
    first, second = (v - (v @ axis) * axis for v in (a - b, d - c))
    return math.degrees(math.atan2(np.cross(axis, first) @ second, first @ second))


def haversine(degrees):
    return (1 - math.cos(math.radians(degrees))) / 2


def naive_backbone(target, model, numbers):
    def angles(xyz, i):
        path = [xyz[i - 1, 1], xyz[i - 1, 2], *xyz[i, :3], xyz[i + 1, 0]]
        is_linked = math.dist(path[1], path[2]) < 2.5 and math.dist(path[4], path[5]) < 2.5
        return np.array([dihedral(*path[k : k + 4]) if is_linked else np.nan for k in range(3)])

    inner = [i for i in range(1, len(target) - 1) if numbers[i + 1] - numbers[i - 1] == 2]
    return np.nanmean([np.mean([*map(haversine, angles(model, i) - angles(target, i))]) for i in inner])


def naive_side_chains(target, model, kinds):
    gamma = {"CYS": "SG", "SER": "OG", "THR": "OG1", "ILE": "CG1", "VAL": "CG1"}
    delta = {"ASN": "OD1", "ASP": "OD1", "HIS": "ND1", "MET": "SD"}
    delta |= dict.fromkeys(["ILE", "LEU", "PHE", "TRP", "TYR"], "CD1")
    errors = []
    for i, name in enumerate(NAMES[kind] for kind in kinds):
        if name not in ("GLY", "ALA"):
            atoms = ["N", "CA", "CB", gamma.get(name, "CG")]
            atoms += [] if name in ("CYS", "SER", "THR", "VAL") else [delta.get(name, "CD")]
            path = [ATOMS[kinds[i]].index(atom) for atom in atoms]
            chi1, *chi2 = (
                dihedral(*model[i, path[k : k + 4]]) % 360 - dihedral(*target[i, path[k : k + 4]]) % 360
                for k in range(len(path) - 3)
            )
            error = haversine(chi1)
            if chi2:
                error = 1 - 2 / 3 * (1 - error) - math.exp(-((chi1 / 30) ** 2)) * (1 - haversine(chi2[0])) / 3
            errors.append(error)
    return np.nanmean(errors)


def naive_distance_measures(target, model, numbers, chains):
    common = ~np.isnan(model[:, 0])
    n, i, j = common.sum(), *np.triu_indices(len(target), 1)
    t, m = distances(target)[i, j], distances(model)[i, j]
    is_contact = (t <= 8.44) & ((numbers[j] - numbers[i] >= 2) | (chains[i] != chains[j]))
    conts = 100 * np.nansum(2 ** -(((m - t) / (0.2 * t))[is_contact] ** 2)) / is_contact.sum()
    apart = np.where(chains[i] == chains[j], common.cumsum()[j] - common.cumsum()[i], np.inf)
    t, m, apart = (values[common[i] & common[j]] for values in (t, m, apart))
    springs = np.where(apart <= 3, 60 / apart**2, (6 / t.clip(3.8)) ** 6 * (t <= max(8, 2.9 * math.log(n) - 2.9)))
    weights = sum(1 / (d**2 * (1 + (d / 8) ** 2)) for d in (t, m)) * (apart >= 2)
    covariance = np.cov(t, m, aweights=weights)
    codm = covariance[0, 1] / math.sqrt(covariance.diagonal().prod()) * (n / len(target)) ** 2
    return {"conts": conts, "flexe": 0.2 * springs @ (t - m) ** 2 / n, "codm": codm}


@pytest.mark.parametrize(("name", "share"), [("cytochrome", 0), ("cytochrome", 0.08), ("mdh", 0.05)])
@pytest.mark.parametrize("chains", [1, 2])
def test_torsions_and_distances_follow_their_definitions(name, share, chains, rng):
    def read(path):
        whole = foldgauge.read_structure(path)
        split = changed(whole, chain=(whole.number > 50) * (chains - 1), chain_names=("A", "B")[:chains])
        return without_atoms(split, rng, share)

    target, model = read(ROUND / f"targets/{name}.pdb.gz"), read(ROUND / f"models/{name}/cedar.pdb.gz")
    (result,) = foldgauge.score_each(target, model, measures=QUICK)
    unit, xyz = result.comparison.target.unit, result.comparison.xyz
    numbers = unit.number + 1000 * unit.chain
    expected = naive_distance_measures(unit.ca, xyz[:, 1], numbers, unit.chain)
    expected["backbone_torsions"] = naive_backbone(unit.xyz, xyz, numbers)
    expected["side_chain_torsions"] = naive_side_chains(unit.xyz, xyz, unit.kind)
    assert len(unit.chain_names) == chains
    assert {name: result.scores[name].value for name in expected} == pytest.approx(expected, rel=1e-5)


def test_a_substituted_side_chain_is_not_scored():
    kinds = np.where(NATIVE.kind == NAMES.index("GLU"), NAMES.index("GLN"), NATIVE.kind)
    xyz = np.where((kinds != NATIVE.kind)[:, None, None], NATIVE.xyz + np.arange(14)[:, None] // 5, NATIVE.xyz)
    row = one_row(NATIVE, changed(NATIVE, kind=kinds, xyz=xyz), measures="side_chain_torsions")
    assert row["side_chain_torsions"] == 0


def test_states_are_those_of_mkdssp():
    classes = dict.fromkeys("HGI", 1) | dict.fromkeys("EB", 2)
    for path, letters in json.loads((ROOT / "tests/data/dssp.json").read_text()).items():
        structure = foldgauge.read_structure(ROUND / path).polymers
        states = dssp_states(structure, np.arange(len(structure)))
        pairs = zip(states[states >= 0], letters, strict=True)
        # Unlike the DSSP of CASP's time, mkdssp 4 also finds a pi helix where it overlaps an alpha helix.
        assert all(state == classes.get(letter, 0) for state, letter in pairs if letter != "I"), path


def test_segment_overlap_follows_its_definition(rng):
    def segments(states):
        runs = itertools.groupby(range(len(states)), lambda i: (states[i], chain[i]))
        return [(state, set(run)) for (state, _), run in runs]

    for _ in range(20):
        target, model, chain = (rng.integers(0, 3, 60).repeat(rng.integers(1, 9, 60))[:60] for _ in range(3))
        chain.sort()
        total = count = 0
        for state, a in segments(target):
            partners = [b for other, b in segments(model) if other == state and a & b]
            count += len(a) * max(len(partners), 1)
            for b in partners:
                allowance = min(len(a ^ b), len(a & b), len(a) // 2, len(b) // 2)
                total += len(a) * (len(a & b) + allowance) / len(a | b)
        assert segment_overlap(target, model, chain) == pytest.approx(100 * total / count)


def test_pairs_in_order_have_the_largest_sum(rng):
    for _ in range(10):
        target = random_walk(rng, 30)
        model = target[rng.random(30) < 0.8] + rng.normal(0, 1.5, 3)
        apart = np.linalg.norm(model[:, None] - target, axis=2)
        gains, best = (apart < 3.8) / (1 + (apart / 4) ** 2), np.zeros((len(model) + 1, len(target) + 1))
        for i, j in np.ndindex(gains.shape):
            best[i + 1, j + 1] = max(best[i, j] + gains[i, j], best[i, j + 1], best[i + 1, j])
        partners, nearest = pair_in_order(model, target, 3.8, 4.0)
        paired = np.flatnonzero(partners >= 0)
        assert (np.diff(partners[paired]) > 0).all() and gains[paired, partners[paired]].all()
        assert gains[paired, partners[paired]].sum() == pytest.approx(best[-1, -1])
        assert nearest.tolist() == np.where(apart.min(axis=1) < 3.8, apart.argmin(axis=1), -1).tolist()


@pytest.mark.parametrize(("shift", "counted"), [(0, [1, 1, 1]), (4, [0, 1, 1]), (5, [0, 0, 1])])
def test_a_threading_error_shows_in_the_aligned_residues(shift, counted):
    kept = NATIVE.take(np.arange(shift, len(NATIVE)))
    row = one_row(NATIVE, changed(kept, xyz=NATIVE.xyz[: len(kept)]), measures=ALIGNED)
    assert [row[name] for name in ALIGNED] == pytest.approx(np.multiply(counted, 100 * len(kept) / len(NATIVE)))


def test_a_trace_has_the_distance_measures_alone():
    trace = changed(NATIVE, xyz=np.where(np.arange(14)[:, None] == 1, NATIVE.xyz, np.nan))
    for pair in ((NATIVE, trace), (trace, NATIVE)):
        row = one_row(*pair, measures=QUICK)
        assert [row[name] for name in QUICK] == [None, None, 0, pytest.approx(1), 100, None]
        assert "lack N, C or O" in row["note"]


def test_a_complex_is_pooled_and_not_aligned(tmp_path):
    models = [changed(s, xyz=s.xyz + 200 * k) for k, s in enumerate([PREDICTED, NATIVE])]
    targets = [changed(NATIVE, xyz=NATIVE.xyz + 200 * k) for k in range(2)]
    row = one_row(write(tmp_path / "t.pdb", targets), write(tmp_path / "m.pdb", models), measures=QUICK + ALIGNED)
    alone = one_row(NATIVE, PREDICTED, measures=QUICK)
    assert row["conts"] == pytest.approx((alone["conts"] + 100) / 2) and alone["sov"] < row["sov"] < 100
    assert row["backbone_torsions"] == pytest.approx(alone["backbone_torsions"] / 2, rel=0.02)
    assert row["al0_p"] is None and "only a single chain" in row["note"]


def test_nucleic_acids_are_left_out():
    first, second, *_ = foldgauge.read_structures(EXAMPLES / "repressor_nmr.pdb.gz")
    chains = ",".join(first.chain_names)
    whole, protein = (one_row(first, second, measures=QUICK, chain=chain) for chain in ("all", chains))
    assert [whole[name] for name in QUICK] == pytest.approx([protein[name] for name in QUICK])
    assert "only the protein counts" in whole["note"]


def test_qse_follows_its_definition(tmp_path):
    estimates = (100 - PLDDT) / 2
    model = with_column(tmp_path / "m.pdb", estimates)
    residues = foldgauge.score_residues(TARGET, model, measures="gdt_ts").drop_nulls("model_number")
    errors = estimates[np.searchsorted(PREDICTED.number, residues["model_number"])], residues["ca_distance"].to_numpy()
    estimated, actual = (1 / (1 + (values.clip(0, 15) / 5) ** 2) for values in errors)
    row = one_row(TARGET, model, measures="qse")
    assert (row["qse"], row["note"]) == (pytest.approx(100 * (1 - np.abs(estimated - actual).mean())), "")
    assert "most are over 15" in one_row(TARGET, with_column(tmp_path / "m.pdb", 9 * estimates), measures="qse")["note"]


@pytest.mark.parametrize(
    ("values", "reason"),
    [(0 * PLDDT + 2, "constant"), (70 - PLDDT, "negative"), (PLDDT, "pLDDT"), (PLDDT / 100, "pLDDT")],
)
def test_other_columns_give_no_qse(values, reason, tmp_path):
    row = one_row(TARGET, with_column(tmp_path / "m.pdb", values), measures="qse")
    assert row["qse"] is None and reason in row["note"]


def test_a_column_of_mostly_unknown_errors_gives_qse(tmp_path):
    model = with_column(tmp_path / "m.pdb", np.where(np.arange(len(PLDDT)) < 10, 1.0, 99.99))
    assert one_row(TARGET, model, measures="qse")["qse"] is not None


def scored_pairs(data, published, measures):
    groups = published.partition_by("target_file")
    score = functools.partial(foldgauge.score, measures=measures, threads=1)
    tables = [score(data / group["target_file"][0], [data / file for file in group["model_file"]]) for group in groups]
    return pl.concat(groups), pl.concat(tables)


@pytest.fixture(scope="module")
def columns(data):
    return pl.read_csv(data / "columns.tsv", separator="\t", infer_schema_length=None)


def test_published_columns(data, columns):
    published, scores = scored_pairs(data, columns, list(LIMITS))
    assert scores["qse"].is_null().equals(published["qse"].is_null())
    for name, (mean, worst) in LIMITS.items():
        errors = (scores[name] - published[name]).abs()
        assert errors.null_count() == published[name].null_count(), name
        assert errors.mean() <= mean and errors.max() <= worst, name


@pytest.mark.skipif(not cad.IS_INSTALLED, reason="needs the extra `cad`")
def test_cad_ss_is_near_the_published_column(data, columns):
    published, scores = scored_pairs(data, columns.filter(pl.col("model_file").str.contains("T0955")), "cad_ss")
    assert (scores["cad_ss"] - published["cad_ss"]).to_list() == pytest.approx([0.03] * len(scores), abs=0.05)


def table_of(preset, rng):
    """Random scores with the preset's columns."""
    entries = pl.DataFrame(list(itertools.product("UVW", "abcde")), ["unit", "group"], orient="row")
    return entries.with_columns(**{name: rng.uniform(0.5, 1, len(entries)) for name in parse_formula(preset).weights})


@pytest.mark.parametrize(
    ("preset", "absent"),
    [("casp13_fm", ["qcs"]), ("casp14", ["dipdiff"]), ("casp15", ["dipdiff", "rellg"]), ("casp16", ["rellg_const"])],
)
def test_a_preset_runs_without_what_no_free_program_computes(preset, absent, rng):
    scores, formula = table_of(preset, rng), parse_formula(preset)
    full = foldgauge.rank(scores, formula=preset)
    assert f"sum_z_{absent[0]}" in full.table.columns and "free program" not in repr(full)
    expected = foldgauge.rank(scores, formula=formula.without(absent), floor=formula.floor).table
    for lacking in (scores.drop(absent), scores.with_columns(**dict.fromkeys(absent, math.nan))):
        ranking = foldgauge.rank(lacking, formula=preset)
        assert ranking.table.equals(expected) and ranking.rules.formula.text == formula.without(absent)
        assert f"no {' or '.join(absent)}, which no free program computes" in ranking.notices[0]
    with pytest.raises(InputError, match=f"needs {absent[0]}"):
        foldgauge.rank(scores.drop(absent), formula=formula.text)


@pytest.mark.parametrize(
    ("formula", "name", "other"),
    [("casp12", "qse", "ase"), ("casp15", "ase", "qse"), ("lddt + ase", "ase", "qse"), ("lddt + QSE", "qse", "ase")],
)
def test_one_form_of_ase_stands_for_the_other(formula, name, other, rng):
    scores = table_of(formula, rng)
    expected, ranking = (foldgauge.rank(table, formula=formula) for table in (scores, scores.rename({name: other})))
    assert ranking.table["group", "sum_z"].equals(expected.table["group", "sum_z"])
    assert f"No models have {name}, so {other}" in ranking.notices[0]
    both = foldgauge.rank(scores.with_columns(**{other: rng.random(len(scores))}), formula=formula)
    assert both.table.equals(expected.table)


@pytest.mark.parametrize(("preset", "name"), [("casp12", "qse"), ("casp16", "ase")])
def test_a_preset_runs_on_models_that_give_no_estimates(preset, name, rng):
    scores, formula = table_of(preset, rng), parse_formula(preset)
    empty = scores.with_columns(ase=math.nan, qse=math.nan)
    ranking = foldgauge.rank(empty, formula=preset)
    assert ranking.table.equals(foldgauge.rank(scores, formula=formula.without([name])).table)
    assert "No model gives pLDDT or errors" in ranking.notices[0]
    for table, text in ((scores.drop(name), preset), (empty, formula.text)):
        with pytest.raises(InputError, match=f"needs {name}"):
            foldgauge.rank(table, formula=text)


def test_models_with_the_other_form_of_ase_are_pointed_out(rng):
    is_first = pl.int_range(pl.len()) < 2
    scores = table_of("casp12", rng).with_columns(ase=pl.when(is_first).then("qse"), qse=pl.when(~is_first).then("qse"))
    assert "2 models have ase and no qse" in foldgauge.rank(scores, formula="casp12").notices[0]


def test_assess_points_out_b_factors_that_rank_as_errors(tmp_path, monkeypatch, rng):
    monkeypatch.setattr("foldgauge.workflows.rounds.assess.write_round_report", lambda *arguments: None)
    columns = {"small": 1 + rng.random(len(PLDDT)), "large": 20 + 10 * rng.random(len(PLDDT))}
    models = [str(with_column(tmp_path / f"{group}.pdb", values)) for group, values in columns.items()]
    round_ = pl.DataFrame({"target": str(TARGET), "model": models, "group": list(columns)})
    for formula, is_said in (("gdt_ts + qse", True), ("gdt_ts", False)):
        done = foldgauge.assess(round_, tmp_path / "out", measures="gdt_ts,qse", formula=formula, landscapes=False)
        assert ("models of large, qse reads the B-factors" in repr(done)) == is_said


def test_assess_names_the_extra_before_it_scores(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(cad, "IS_INSTALLED", False)
    with pytest.raises(InputError, match=r"needs cad_aa, .*foldgauge\[cad\].* --formula \"gdt_ha/3 \+ lddt/9"):
        foldgauge.assess(ROUND, tmp_path / "out", formula="casp12")
    with pytest.raises(InputError, match="nowhere"):
        foldgauge.assess(tmp_path / "nowhere", tmp_path / "out", measures="cad_ss")
    assert "cad_ss will be empty" in caplog.text and not (tmp_path / "out").exists()


@pytest.mark.skipif(not cad.IS_INSTALLED, reason="needs the extra `cad`")
def test_later_presets_run_from_coordinates(data, tmp_path, monkeypatch):
    models = sorted((data / "casp13/models/T0955").iterdir())
    round_ = pl.DataFrame({"model": list(map(str, models)), "group": [model.name[7:10] for model in models]})
    round_ = round_.with_columns(target=pl.lit(str(data / "casp13/targets/T0955-D1.pdb.gz")))
    assess = functools.partial(foldgauge.assess, round_, tmp_path, landscapes=False, threads=1)
    page = assess(formula="casp15").report.read_text()
    assert "no dipdiff or rellg" in page and "qse/6</code>" in page
    monkeypatch.setattr("foldgauge.workflows.rounds.assess.write_round_report", lambda *arguments: None)
    for preset in ("casp12", "casp13", "casp14", "casp16"):
        ranking = assess(formula=preset).ranking
        assert ranking.table["sum_z_qse"].count() == len(models)
        assert ranking.table.equals(foldgauge.rank(tmp_path / "scores.tsv", formula=preset).table)
