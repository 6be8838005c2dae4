"""Ensembles, and the error bars that they give."""

import gzip
import itertools
import json
import shutil
import statistics

import numpy as np
import polars as pl
import pytest
from browser import opened, show_view
from samples import ENSEMBLE, MODEL, ROUND, TARGET, atom_lines, changed, flat, in_chain, moved, save
from scipy import stats

import foldgauge
from foldgauge import InputError, read_structure, read_structures
from foldgauge.io.writing import pdb_text
from foldgauge.structure.records import polymer_records

MEMBERS = read_structures(ENSEMBLE)
CHEMOKINES = ROUND / "models/chemokine"
ASTER, ELM = CHEMOKINES / "aster.pdb.gz", CHEMOKINES / "elm.pdb.gz"


def by_member(models, measure, members=MEMBERS):
    """One `score` for each member: rows are models."""
    return np.column_stack([foldgauge.score(member, models, measures=measure)[measure] for member in members])


def jittered(structure, rng, size, count=8):
    return [structure.xyz + rng.normal(0, size, (len(structure), 1, 3)) for _ in range(count)]


def save_ensemble(path, structure, members, method="SOLUTION NMR"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"EXPDTA    {method}\n" + pdb_text(polymer_records(structure, [flat(structure, xyz) for xyz in members]))
    )
    return path


def test_a_floppy_tail_does_not_spoil_the_core(rng, tmp_path):
    native, members = read_structure(TARGET), []
    for xyz in jittered(native, rng, 0.15):
        xyz[70:] += rng.normal(0, 15, 3)
        members.append(moved(changed(native, xyz=xyz), rng))
    result = foldgauge.nmr_ensemble(members, tmp_path)
    assert result.fluctuation["kept"].to_list() == [True] * 70 + [False] * 33
    assert result.fluctuation["rmsf"][:70].mean() == pytest.approx(0.15 * np.sqrt(3 * 7 / 8), rel=0.1)


def test_nmr_command(command, tmp_path):
    done = command("ensemble", "nmr", ENSEMBLE, "-o", tmp_path, "--threshold", 3)
    summary, table = (
        json.loads((tmp_path / "summary.json").read_text()),
        pl.read_csv(tmp_path / "fluctuation.tsv", separator="\t"),
    )
    for name in ("ensemble.cif", "ensemble.pdb"):
        ca = np.stack([member.ca for member in read_structures(tmp_path / name)])
        apart = np.linalg.norm(ca[:, None] - ca, axis=3).max(axis=(0, 1))
        assert apart == pytest.approx(table.filter("kept")["max_distance"].to_numpy(), abs=0.002)
    assert apart.max() <= 3 < table.filter(~pl.col("kept"))["max_distance"].min()
    again = command("ensemble", "stats", tmp_path).rows[0]
    assert (int(again["members"]), float(again["min_gdt"])) == (12, pytest.approx(summary["min_gdt"], abs=0.1))
    assert int(done.rows[0]["residues"]) == summary["residues"] == table["kept"].sum() < 67
    assert "ensemble nmr" not in command("uncertainty", tmp_path, ASTER).err
    with opened(tmp_path / "report.html") as page:
        show_view(page)


def test_stats_follow_their_definitions():
    scores = by_member(MEMBERS, "gdt_ts")
    central = scores.sum(axis=1).argmax()
    own = np.delete(scores[central], central)
    lowest = [min(scores[a, b], scores[a, c], scores[b, c]) for a, b, c in itertools.combinations(range(12), 3)]
    row = foldgauge.ensemble_stats(ENSEMBLE).row(0, named=True)
    assert row["central"] == central + 1
    # The search can find a residue more in one direction than in the other.
    expected = [own.mean(), statistics.stdev(own), np.mean(lowest)]
    assert [row["self_gdt_mean"], row["self_gdt_sd"], row["min_gdt"]] == pytest.approx(expected, abs=0.1)


def test_the_odd_ensemble_is_flagged(rng, tmp_path):
    native = read_structure(ROUND / "targets/kunitz.pdb.gz")
    paths = [
        save_ensemble(tmp_path / str(k), native, jittered(native, rng, 2 if k == 3 else 0.4, 5)) for k in range(16)
    ]
    assert foldgauge.ensemble_stats(paths)["outlier"].arg_true().to_list() == [3]


def test_2axd_agrees_with_lga(data):
    path = data / "nmr/2axd.pdb.gz"
    row, first = foldgauge.ensemble_stats(path), foldgauge.uncertainty(path, read_structure(path))
    ours = [row["self_gdt_mean"][0], row["min_gdt"][0], first["gdt_ts_mean"][0], first["gdt_ts_sd"][0]]
    assert ours == pytest.approx([77.63, 72.63, 79.41, 6.98], abs=0.6)


def test_uncertainty_is_the_spread_of_single_scores(command, tmp_path):
    done = command(
        "uncertainty", ENSEMBLE, CHEMOKINES, "--per-member", tmp_path / "m.csv", "--report", tmp_path / "r.html"
    )
    assert "ensemble nmr" in done.err
    assert list(done.rows[0])[:6] == ["model", "status", "note", "members", "gdt_ts_mean", "gdt_ts_sd"]
    for measure in ("gdt_ts", "lddt"):
        expected = by_member(CHEMOKINES, measure)
        assert pl.read_csv(tmp_path / "m.csv")[measure].to_numpy() == pytest.approx(expected.ravel())
        for row, own in zip(done.rows, expected, strict=True):
            ours = [float(row[f"{measure}_{part}"]) for part in ("mean", "sd", "normality")]
            assert ours == pytest.approx([own.mean(), statistics.stdev(own), stats.probplot(own)[1][2] ** 2])
    with opened(tmp_path / "r.html") as page:
        show_view(page)


def test_members_with_other_numbers_and_residues():
    varied = [MEMBERS[0], changed(MEMBERS[1], number=MEMBERS[1].number + 7), MEMBERS[2].take(np.arange(4, 64))]
    ours = foldgauge.uncertainty(varied, ASTER, measures="gdt_ts", per_member=True)["gdt_ts"]
    assert ours.to_numpy() == pytest.approx(by_member(ASTER, "gdt_ts", varied)[0])


def test_a_few_missing_residues_get_a_notice(caplog):
    for members in itertools.permutations([MEMBERS[0], MEMBERS[1].take(np.arange(3, 67))]):
        caplog.clear()
        assert foldgauge.uncertainty(members, ASTER)["status"][0] == "ok"
        assert "1 of 2 members" in caplog.text


def ca_only(member):
    return changed(member, xyz=np.where(np.arange(14)[:, None] == 1, member.xyz, np.nan))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("place", [0, 5])
@pytest.mark.parametrize(
    ("odd", "lack"),
    [
        (MEMBERS[5].take(np.arange(19, 35)), "residues"),
        (MEMBERS[5].take(np.arange(5)), "residues"),
        (ca_only(MEMBERS[5]), "atoms"),
    ],
)
def test_a_member_that_lacks_much_is_refused(odd, lack, place, tmp_path):
    members, message = [*MEMBERS[:place], odd, *MEMBERS[place:5]], f"member {place + 1} has only .* {lack}"
    with pytest.raises(InputError, match=message):
        foldgauge.uncertainty(members, ASTER)
    with pytest.raises(InputError, match=message):
        foldgauge.compare(members, ASTER, ELM)
    with pytest.raises(InputError, match=None if len(odd) == 5 and not place else message):
        foldgauge.nmr_ensemble(members, tmp_path)
    assert not list(tmp_path.iterdir())


def test_residues_of_one_member_have_no_fluctuation(tmp_path):
    members = [MEMBERS[0], *(member.take(np.arange(8, 63)) for member in MEMBERS[1:])]
    alone = foldgauge.nmr_ensemble(members, tmp_path).fluctuation.filter(~pl.col("number").is_between(9, 63))
    assert alone["rmsf", "max_distance", "kept"].rows() == [(None, None, False)] * 12


def complex_of(path, **chains):
    lines = [pdb_text(polymer_records(own)).splitlines() for own in chains.values()]
    atoms = [in_chain([x for x in own if x.startswith("ATOM")], name) for name, own in zip(chains, lines, strict=True)]
    return read_structure(save(path, [line for own in atoms for line in (*own, "TER")]))


def test_one_chain_never_stands_for_two(tmp_path):
    first = complex_of(tmp_path / "first", A=MEMBERS[0], B=MEMBERS[1])
    lacking = complex_of(tmp_path / "lacking", A=MEMBERS[2])
    renamed = complex_of(tmp_path / "renamed", C=MEMBERS[2], D=MEMBERS[3])
    for chain in (None, "B"):
        with pytest.raises(InputError, match=r"lacking lacks chain B of .*first"):
            foldgauge.uncertainty([first, lacking], ASTER, chain=chain)
        with pytest.raises(InputError, match="renamed: it is unclear if chain C or D"):
            foldgauge.uncertainty([first, renamed], ASTER, chain=chain)
    half_renamed = complex_of(tmp_path / "half", A=MEMBERS[2], D=MEMBERS[3])
    ours = foldgauge.uncertainty([first, half_renamed], ASTER, chain="B", per_member=True)["gdt_ts"]
    assert ours.to_numpy() == pytest.approx(by_member(ASTER, "gdt_ts", MEMBERS[1:4:2])[0])


def test_different_chains_are_found_by_sequence(tmp_path):
    other = read_structure(TARGET)
    members = [complex_of(tmp_path / "1", A=MEMBERS[0], B=other), complex_of(tmp_path / "2", A=other, B=MEMBERS[1])]
    ours = foldgauge.uncertainty(members, ASTER, per_member=True)["gdt_ts"]
    assert ours.to_numpy() == pytest.approx(by_member(ASTER, "gdt_ts", MEMBERS[:2])[0])


def test_what_is_no_ensemble():
    with pytest.raises(InputError, match="one member"):
        foldgauge.uncertainty(TARGET, MODEL)
    with pytest.raises(InputError, match="not the protein"):
        foldgauge.uncertainty([MEMBERS[0], read_structure(TARGET)], MODEL)
    with pytest.raises(InputError, match="none of the target's residues 40-60"):
        foldgauge.uncertainty([MEMBERS[0], MEMBERS[1].take(np.arange(30))], ASTER, residues="40-60")


def test_the_papers_example_is_not_significant(command):
    done = command("compare", "--scores", 58.20, 57.72, "--measures", "gdt_ts", "--experiment", "xray")
    (row,) = done.rows
    assert (row["significant"], row["basis"], "cannot be told apart" in done.err) == ("false", "published", True)
    assert [float(row[name]) for name in ("threshold", "paper_threshold")] == pytest.approx([0.83, 0.6], abs=0.005)
    assert not foldgauge.compare_scores(58.2, 57.5, experiment="xray").table["significant"][0]
    assert "B is better" in str(foldgauge.compare_scores(57, 58, experiment="xray"))
    assert "no value of lddt" in command("compare", "--scores", 58, 57, "--measures", "lddt", "--experiment", "nmr").err


def test_compare_by_members(command, tmp_path):
    distances = np.subtract(*by_member([ASTER, ELM], "rmsd_ca"))
    done = command("compare", ENSEMBLE, ASTER, ELM, "--measures", "rmsd_ca", "--report", tmp_path / "r.html")
    (row,) = done.rows
    half = stats.t.ppf(0.975, 11) * statistics.stdev(distances)
    assert [float(row["low"]), float(row["high"])] == pytest.approx([distances.mean() - half, distances.mean() + half])
    assert (row["basis"], "A is better than B" in row["note"]) == ("ensemble", distances.mean() < -half)
    assert not foldgauge.compare(ENSEMBLE, ASTER, ASTER).table["significant"].any()
    with opened(tmp_path / "r.html") as page:
        show_view(page)


def test_identical_members_count_once(rng):
    copies = [moved(MEMBERS[0], rng) for _ in range(5)]
    verdict = foldgauge.compare(copies, ASTER, ELM, measures="gdt_ts", experiment="nmr")
    assert verdict.table["basis", "threshold"].row(0) == ("published", pytest.approx(1.96 * 2**0.5 * 1.23))
    distances = np.subtract(*by_member([ASTER, ELM], "rmsd_ca", MEMBERS[:2]))
    verdict = foldgauge.compare([*copies, MEMBERS[1]], ASTER, ELM, measures="rmsd_ca")
    assert verdict.table["threshold"][0] == pytest.approx(12.706 * statistics.stdev(distances), rel=1e-4)


def test_scores_that_do_not_vary_give_no_verdict(rng, tmp_path):
    native = MEMBERS[0]
    bent = native.xyz + 30 * (np.arange(67) == 66)[:, None, None]
    for unit, size in {"still": 0.02, "same": 0}.items():
        target = save_ensemble(tmp_path / f"targets/{unit}.pdb", native, jittered(native, rng, size, 3))
        models = [
            save_ensemble(tmp_path / f"models/{unit}/{n}.pdb", native, [x])
            for n, x in zip("ab", (native.xyz, bent), strict=True)
        ]
    row = foldgauge.compare(target.with_stem("still"), *models, measures="gdt_ts").table
    assert row["difference", "significant", "threshold"].row(0) == (pytest.approx(100 / 67), None, None)
    done = foldgauge.assess(tmp_path, tmp_path / "out", measures="gdt_ts", formula="gdt_ts", landscapes=False)
    assert done.scores.sort("unit", "group")["near_best"].to_list() == [None, None, True, None]


@pytest.mark.parametrize(
    ("header", "sd"),
    [
        ("EXPDTA    X-RAY DIFFRACTION", 0.3),
        ("EXPDTA    SOLUTION NMR", 1.23),
        ("REMARK   3   FREE R VALUE     : 0.25", 0.3),
    ],
)
def test_the_experiment_is_read_from_the_file(header, sd, tmp_path):
    verdict = foldgauge.compare(
        save(tmp_path / "t", [header, *atom_lines(TARGET)]), MODEL, TARGET, measures="gdt_ts,rpf"
    )
    assert verdict.table["paper_threshold"].to_list() == [2 * sd, None]


def test_or_else_asked_for(tmp_path):
    with pytest.raises(InputError, match="--experiment"):
        foldgauge.compare(save(tmp_path / "t", ["REMARK", *atom_lines(TARGET)]), MODEL, TARGET)


def test_crystal_forms(command, tmp_path):
    def crystal(name, lines, group, resolution):
        cell = f"CRYST1{50:9.3f}{50:9.3f}{50:9.3f}{90:7.2f}{90:7.2f}{90:7.2f} {group:11}   4"
        save(tmp_path / name, [f"REMARK   2 RESOLUTION. {resolution:7.2f} ANGSTROMS.", cell, *lines])

    native = atom_lines(TARGET)
    crystal("a", native, "P 21 21 21", 1.5)
    crystal("coarse", atom_lines(MODEL), "P 21 21 21", 2.5)
    crystal("c", [line for line in native if int(line[22:26]) > 5], "C 1 2 1", 2.0)
    crystal("other", atom_lines(ASTER), "P 43", 1.0)
    (row,) = command("ensemble", "forms", tmp_path, "--ensemble", ENSEMBLE, "--report", tmp_path / "r.html").rows
    assert (row["a"][-1], row["space_group_b"], row["aligned"], float(row["min_gdt"])) == ("a", "C 1 2 1", "98", 100)


def test_lysozymes_four_space_groups(data):
    table = foldgauge.crystal_forms(data / "crystal_forms")
    assert (len(table), table["min_gdt"][0] > 95) == (6, True)  # the paper found no protein below 95


@pytest.fixture(scope="module")
def flexible_round(tmp_path_factory):
    """The examples with five of their targets as ensembles, and a twin of one group."""
    folder, rng = shutil.copytree(ROUND, tmp_path_factory.mktemp("flexible") / "round"), np.random.default_rng(1)
    for at, path in enumerate(sorted((folder / "targets").iterdir())[:5]):
        native, method = read_structure(path), "SOLUTION NMR" if at % 2 else "X-RAY DIFFRACTION"
        save_ensemble(path, native, jittered(native, rng, 0.5 if at % 2 else 0.15), method)
    for models in (folder / "models").iterdir():
        (models / "twin.pdb").write_bytes(gzip.decompress((models / "aster.pdb.gz").read_bytes()))
    return folder


def test_assess_with_ensembles(flexible_round, tmp_path):
    done = foldgauge.assess(flexible_round, tmp_path, landscapes=False, draw_members=True)
    target, rows = flexible_round / "targets/cytochrome.pdb.gz", done.scores.filter(unit="cytochrome")
    expected = foldgauge.uncertainty(target, flexible_round / "models/cytochrome")
    assert rows["gdt_ts", "lddt_sd"].to_numpy() == pytest.approx(expected["gdt_ts_mean", "lddt_sd"].to_numpy())
    best = rows.sort("gdt_ts")["model"][-1]
    assert rows["near_best"].to_list() == [
        not foldgauge.compare(target, best, m).table["significant"][0] for m in rows["model"]
    ]
    assert done.scores.filter(unit="telomere")["near_best", "gdt_ts_sd"].count().row(0) == (0, 0)
    assert "cannot be told from the best" in (tmp_path / "report.html").read_text()
    ranks = done.ranking.table.filter(pl.col("group").is_in(["aster", "twin", "elm"]))["rank_low", "rank_high"].rows()
    assert (ranks[0] == ranks[1], ranks[2]) == (True, (6, 6))


def test_a_copy_of_the_template_gains_nothing(tmp_path):
    save_ensemble(tmp_path / "targets/c.pdb", MEMBERS[0], [member.xyz for member in MEMBERS])
    for folder in ("models", "templates"):
        copy = save_ensemble(tmp_path / folder / "c/copy.pdb", MEMBERS[0], [MEMBERS[0].xyz])
    foldgauge.assess(tmp_path, tmp_path / "out", measures="gdt_ts", formula="gdt_ts")
    units, mapped = (pl.read_csv(tmp_path / f"out/{n}.tsv", separator="\t") for n in ("unit_summary", "landscapes"))
    assert units["template_gdt_ts", "gain"].row(0) == pytest.approx((by_member(copy, "gdt_ts").mean(), 0))
    assert mapped["gdt_ts"].to_list() == [100]


def test_a_broken_target_fails_in_a_study(flexible_round, command, tmp_path):
    folder = shutil.copytree(flexible_round, tmp_path / "round")
    (folder / "targets/cytochrome.pdb.gz").write_text("broken")
    assert command("study", folder, "-o", tmp_path / "out").status == 1
    assert pl.read_csv(tmp_path / "out/failed.tsv", separator="\t")["unit"].to_list() == ["cytochrome"] * 6


def test_drawing_members_widens_the_intervals(rng):
    from foldgauge.ranking.ranking import rank_by
    from foldgauge.ranking.rules import make_rules

    table = pl.DataFrame(
        [(unit, g, 50 + 0.1 * (g == "a")) for unit in range(9) for g in "ab"], ["unit", "group", "gdt_ts"], orient="row"
    )
    members = pl.DataFrame({"gdt_ts:members": [list(value + rng.normal(0, 3, 20)) for value in table["gdt_ts"]]})
    fixed, drawn = (rank_by(table, make_rules({"formula": "gdt_ts"}), own).table for own in (None, members))
    assert (fixed["tier"].to_list(), drawn["tier"].to_list(), drawn["rank_high"][0]) == ([1, 2], [1, 1], 2)


def test_study(flexible_round, command, tmp_path):
    assert command("study", flexible_round, "-o", tmp_path).status == 0
    rows, table, fits = (
        pl.read_csv(tmp_path / f"{n}.tsv", separator="\t") for n in ("study_scores", "sd_table", "regressions")
    )
    assert len(rows) == 30
    assert {*table["bin_low"], *table["bin_high"]} <= {k / 10 for k in range(1001)}
    for row in table.filter(measure="gdt_ts").to_dicts():
        own = rows.filter(
            pl.col("gdt_ts").is_between(row["bin_low"], row["bin_high"], "left"), experiment=row["experiment"]
        )
        assert row["sd"] == pytest.approx(own["gdt_ts_sd"].mean())
    nmr = rows.filter(experiment="nmr")
    slope = np.linalg.lstsq(nmr["gdt_ts_sd"].to_numpy()[:, None], nmr["gdt_ha_sd"].to_numpy())[0][0]
    assert fits.filter(measure="gdt_ha", experiment="nmr")["sd_slope"][0] == pytest.approx(slope)
    own = table.filter(measure="gdt_ts", experiment="nmr").row(0, named=True)
    verdict = foldgauge.compare_scores(
        own["bin_low"] + 4, own["bin_low"] + 5, experiment="nmr", sd_table=tmp_path / "sd_table.tsv"
    )
    expected = ("study", pytest.approx(1.96 * 2**0.5 * own["sd"]), 2.46)
    assert verdict.table["basis", "threshold", "paper_threshold"].row(0) == expected
    assert "paper" not in str(verdict)
    with pytest.raises(InputError, match="--sd-table"):
        foldgauge.compare(ENSEMBLE, ASTER, ELM, sd_table=tmp_path / "sd_table.tsv")
    with opened(tmp_path / "report.html") as page:
        assert page.locator("img").count() == 7


def test_the_studys_filters():
    from foldgauge.ensembles.study import analyse
    from foldgauge.workflows.rounds.study import MEASURES

    ensembles = pl.DataFrame(
        {"unit": ["x", "n"], "experiment": ["xray", "nmr"], "self_gdt_mean": 99.0, "self_gdt_sd": 1.0}
    )
    cases = [("x", 201, 0.2)] * 20 + [("x", 200, 0.2), ("x", 300, 9.0), ("n", 150, 1.0), ("n", 149, 5.0)]
    scores = pl.DataFrame(cases, ["unit", "matched", "sd"], orient="row").with_columns(
        *(pl.lit(text).alias(name) for name, text in {"status": "ok", "group": "g", "model": "m", "note": ""}.items()),
        *(pl.lit(0.55).alias(m.name) for m in MEASURES),
        *(pl.col("sd").alias(f"{m.name}_sd") for m in MEASURES),
        number=1,
        target_length=300,
    )
    table = analyse(scores, ensembles, MEASURES).sd_table.filter(measure="gdt_ts")
    assert table["experiment", "models", "sd"].rows() == [("nmr", 1, 1.0), ("xray", 20, 0.2)]


def test_a_partial_model_is_pointed_out(command, tmp_path):
    whole = ROUND / "models/chemokine/aster.pdb.gz"
    part = save(tmp_path / "part.pdb", [line for line in atom_lines(whole) if int(line[22:26]) <= 40])
    done = command("compare", ENSEMBLE, part, whole, "--report", tmp_path / "page.html")
    for text in (done.err, (tmp_path / "page.html").read_text()):
        assert [text.count(own) for own in (f"A is {part},", "A has 40 and B has 67 of", "over 3.5 Å")] == [1, 1, 1]
    assert foldgauge.uncertainty(ENSEMBLE, part)["target_length", "matched"].row(0) == (67, 40)


@pytest.mark.parametrize("cell", [{"experiment": "nmr."}, {"measure": "gdtts"}])
def test_a_mistyped_row_of_sds_is_refused(cell):
    row = {"measure": "GDT_TS", "experiment": "NMR", "bin_low": 50, "bin_high": 60, "sd": 1.0}
    with pytest.raises(InputError, match=f"line 2: {next(iter(cell))}"):
        foldgauge.compare_scores(55, 56, experiment="nmr", sd_table=pl.DataFrame([row, row | cell]))
