"""A benchmark's summary against published tables, SciPy and naive twins."""

import itertools
import statistics

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import foldgauge
from foldgauge.io.outputs import OutputFolder
from foldgauge.ranking.benchmark import summarise
from foldgauge.ranking.outcomes import with_missing
from foldgauge.ranking.samples import read_samples
from foldgauge.stats.bootstrap import mean_interval, rate_interval
from foldgauge.stats.signed_rank import holm, signed_rank_p
from foldgauge.workflows.benchmark import SummaryRules, write_benchmark


def summarised(table, failures="count", interfaces=None):
    return summarise(with_missing(read_samples(table)[0]), interfaces, None, (), failures == "count", 0)


def one(table, measure="dockq", selection="top", category="all", **more):
    (row,) = table.filter(measure=measure, selection=selection, category=category, **more).to_dicts()
    return row


def frame(columns, *rows):
    return pl.DataFrame(list(rows), columns.split(), orient="row")


def test_published_antibodies(unpacked):
    folder = unpacked("benchmark/af3_antibodies")
    names = {"PDB_short": "unit", "Rank": "ranking_score", "Protein_type": "class"}
    table = pl.read_csv(folder / "samples.csv").filter(Seed=1).rename(names).with_columns(predictor=pl.lit("af3"))
    summary = summarised(table.with_columns(pl.concat_str("unit", "class"))).summary  # One entry is in both classes.
    for expected in pl.read_csv(folder / "published_summary.tsv", separator="\t").to_dicts():
        row = one(summary, category=expected["Protein_type"])
        shares = -100 * np.diff([1, row["success"], row["success_049"], row["success_080"], 0])
        assert [row["units"], *shares] == pytest.approx(list(expected.values())[1:], abs=0.0051)


@pytest.mark.parametrize("measure", ["dockq", "lddt"])
def test_pxmeter(unpacked, measure):
    folder = unpacked("benchmark/pxmeter_sample")
    rows = pl.read_csv(folder / "RecentPDB_metrics_sample50.csv", null_values=[""], infer_schema_length=None)
    unit = pl.concat_str("entry_id", "chain_id_1", "chain_id_2", separator="_", ignore_nulls=True)
    true = pl.col(measure)
    rankers = {"best": true, "worst": -true, "median": -(true - true.median().over("unit")).abs()}
    rankers["best.gpde"] = -pl.col("gpde")
    for expected in pl.read_csv(folder / f"expected_{measure}.tsv", separator="\t").to_dicts():
        name, kind = expected["ranker"], "chain" if expected["eval_type"] == "Intra-Protein" else "interface"
        table = rows.filter(type=kind).with_columns(unit=unit, predictor=pl.lit("protenix"))
        ranker = rankers.get(name, pl.col(name.removeprefix("best.")))
        table = table.select("unit", "predictor", "cluster_id", measure, ranking_score=ranker)
        row = one(summarised(table, "drop").summary, measure, "oracle" if name == "best" else "top")
        found = [row["cluster_success"], row["success"]] if measure == "dockq" else [row["mean"]]
        assert row["clusters"] == expected["cluster_num"]
        assert found == pytest.approx(list(expected.values())[4:], abs=1e-6), name


def test_foldbench(unpacked):
    folder = unpacked("benchmark/foldbench_example")
    cells = {"rmsd_lddt-pli_success_rate": ("ligand_rmsd", "lddt_pli"), "dockq_score_success_rate": ("dockq",)}
    for target, metric, expected in pl.read_csv(folder / "summary_table.csv").rows():
        program = "dockqv2" if target.endswith("dna") and metric != "lddt" else "ost"
        table = pl.read_csv(folder / f"raw/{target}_{program}.csv").with_columns(predictor=pl.lit("Protenix"))
        rmsd = "ligand_rmsd" if target.endswith("ligand") else "rmsd_ca"
        summary = summarised(table.rename({"rmsd": rmsd}, strict=False), "drop").summary
        if metric in cells:
            assert {100 * one(summary, measure)["success"] for measure in cells[metric]} == {expected}
        else:
            measure = rmsd if metric == "rmsd" else metric.replace("-", "_")
            assert one(summary, measure)["mean"] == pytest.approx(expected, abs=0.00501), (target, metric)


def random_samples(rng):
    """Samples with ties, errors, empty cells, missing units and uneven seeds, in no order."""
    rows = []
    for unit, predictor in itertools.product(range(9), "abc"):
        category = "monomer" if unit % 3 == 0 else "heteromer"
        described = {"unit": f"u{unit}", "predictor": predictor, "category": category, "cluster": f"c{unit % 7}"}
        for seed, sample in itertools.product(range(rng.integers(predictor == "a", 4)), range(2)):
            is_sound = (predictor, seed, sample) == ("a", 0, 0)
            status = "ok" if is_sound or rng.random() < 0.8 else "error"
            dockq = round(rng.random(), 2) if category != "monomer" and (is_sound or rng.random() < 0.9) else None
            values = {"dockq": dockq, "rmsd_ca": 20 * rng.random(), "ranking_score": round(rng.random(), 1)}
            rows.append(described | {"seed": seed, "sample": sample, "status": status} | values)
    return [rows[at] for at in rng.permutation(len(rows))]


def naive_units(rows, predictor, measure, selection, failures, passes=False, seeds=None):
    """Return each unit's value, by plain loops."""
    worst = 0 if measure == "dockq" else max(row[measure] for row in rows if row["status"] == "ok")
    found = {}
    for unit in {row["unit"] for row in rows if row[measure] is not None}:
        samples = [row for row in rows if (row["unit"], row["predictor"]) == (unit, predictor)]
        samples.sort(key=lambda row: -row["ranking_score"])
        values = [(row["seed"], row[measure] if row["status"] == "ok" else None) for row in samples] or [(0, None)]
        values = [(seed, worst if v is None else v) for seed, v in values if v is not None or failures == "count"]
        given = {seed for seed, _ in values}
        pick = {"top": lambda v: v[0], "oracle": max if measure == "dockq" else min, "mean": statistics.mean}[selection]
        if values:
            found[unit] = statistics.mean(
                pick([float(v >= 0.23) if passes else v for seed, v in values if seed in choice])
                for choice in itertools.combinations(given, min(seeds or len(given), len(given)))
            )
    return found


def naive_clusters(values):
    clusters = [[value for unit, value in values.items() if int(unit[1:]) % 7 == cluster] for cluster in range(7)]
    return [statistics.mean(members) for members in clusters if members]


@pytest.mark.parametrize("failures", ["count", "drop"])
@pytest.mark.parametrize("seed", range(6))
def test_random_tables_against_plain_loops(seed, failures):
    rows = random_samples(np.random.default_rng(seed))
    found = summarised(pl.DataFrame(rows, infer_schema_length=None), failures)

    def units(row, who="predictor", **options):
        values = naive_units(rows, row[who], row["measure"], row["selection"], failures, **options)
        members = {sample["unit"] for sample in rows if row["category"] in ("all", sample["category"])}
        return {unit: value for unit, value in values.items() if unit in members}

    for row in found.summary.drop_nulls("mean").to_dicts() + found.seeds.to_dicts():
        values = units(row, seeds=row.get("seeds"))
        assert row.get("units", len(values)) == len(values)
        assert row["mean"] == pytest.approx(np.mean(naive_clusters(values)))
        if row["measure"] == "dockq":
            passes = units(row, passes=True, seeds=row.get("seeds"))
            assert row["success"] == pytest.approx(np.mean(naive_clusters(passes)))
        if row.get("low") is not None:
            assert 0 <= row["low"] <= row["mean"] <= row["high"] <= (1 if row["measure"] == "dockq" else np.inf)
    assert len(found.head_to_head) == len(found.summary) == 3 * 3 * 5  # Monomers have no DockQ.
    for row in found.head_to_head.drop_nulls("difference").to_dicts():
        first, second = units(row), units(row, "other")
        differences = np.round(naive_clusters({u: first[u] - second[u] for u in first.keys() & second.keys()}), 10)
        assert row["difference"] == pytest.approx(differences.mean(), abs=1e-9)
        assert row["p_value"] == pytest.approx(naive_p(differences))
        assert row["wins"] == ((differences > 0) if row["measure"] == "dockq" else (differences < 0)).sum()
        assert row["p_value"] <= row["p_adjusted"] <= 3 * row["p_value"] + 1e-12


def naive_p(differences):
    signed = differences[differences != 0]
    ranks = stats.rankdata(np.abs(signed))
    sums = np.array([ranks @ signs for signs in itertools.product((-1, 1), repeat=len(ranks))])
    return (np.abs(sums) >= abs(ranks @ np.sign(signed))).mean()


def test_a_result_depends_on_neither_the_other_predictors_nor_the_order_of_units(rng):
    table = pl.DataFrame(random_samples(rng), infer_schema_length=None)
    alone = table.filter(predictor="a").sort("unit", descending=True, maintain_order=True)
    together = summarised(table).summary.filter(predictor="a", measure="dockq")
    assert_frame_equal(together, summarised(alone).summary.filter(measure="dockq"))


@pytest.mark.parametrize(("size", "decimals", "method"), [(9, 9, "exact"), (50, 9, "exact"), (300, 1, "asymptotic")])
def test_signed_rank_against_scipy(rng, size, decimals, method):
    differences = rng.normal(0.2, 1, size).round(decimals)
    assert signed_rank_p(differences) == pytest.approx(stats.wilcoxon(differences, method=method).pvalue)


def test_signs_and_holm():
    assert signed_rank_p(np.repeat([1.0, -1, 0], [70, 45, 9])) == pytest.approx(stats.binomtest(70, 115).pvalue)
    assert holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005])) == pytest.approx(
        [0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True
    )


@pytest.mark.parametrize("passed", [0, 3, 5])
def test_rate_intervals_against_scipy(passed):
    expected = stats.binomtest(passed, 5).proportion_ci(method="wilson")
    assert rate_interval(np.array([passed / 5]), np.array([5.0]))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("units", [3, 8, 100])
def test_intervals_cover_the_true_mean(rng, units):
    low, high = mean_interval(rng.beta(2, 2, (2000, units)), 0)
    assert 0.91 < ((low <= 0.5) & (high >= 0.5)).mean() < 0.97


def test_confidences_against_scipy(rng):
    rmsd = rng.uniform(1, 9, (12, 5))
    score, plddt = np.sort(-rmsd + rng.normal(0, 2, rmsd.shape))[:, ::-1], 90 - rmsd + rng.normal(0, 2, rmsd.shape)
    columns = {"rmsd_ca": rmsd.ravel(), "ranking_score": score.ravel(), "plddt": plddt.ravel()}
    table = pl.DataFrame({"unit": np.repeat(range(12), 5), "predictor": "a"} | columns)
    (row,) = summarised(table).confidence.filter(confidence="plddt").to_dicts()
    assert row["across_units"] == pytest.approx(stats.spearmanr(plddt[:, 0], -rmsd[:, 0])[0])
    assert row["within_units"] == pytest.approx(
        np.mean([stats.spearmanr(p, -r)[0] for p, r in zip(plddt, rmsd, strict=True)])
    )
    assert row["loss"] == pytest.approx((rmsd[range(12), plddt.argmax(axis=1)] - rmsd.min(axis=1)).mean())


def test_units_that_nobody_predicted_fail_in_the_measures_of_their_category():
    table = frame(
        "unit predictor category status dockq lddt",
        ("m1", "a", "monomer", "ok", None, 0.9),
        ("m2", "a", "monomer", "missing", None, None),
        ("h1", "a", "heteromer", "ok", 0.6, 0.7),
        ("h2", "a", "homomer", "error", -1, -1),
    )
    found = summarised(table)
    assert [one(found.summary)[name] for name in ("units", "failed", "mean")] == [2, 1, 0.3]
    assert [one(found.summary, "lddt")[name] for name in ("units", "failed", "mean")] == [4, 2, 0.4]
    assert found.failures["unit"].sort().to_list() == ["h2", "m2"]


def test_a_failed_ligand_never_passes_though_it_takes_a_passing_value():
    table = frame("unit predictor ligand_rmsd", ("x", "a", 0.5), ("y", "a", 1.5), ("x", "b", 0.5))
    row = one(summarised(table).summary, "ligand_rmsd", "oracle", predictor="b")
    assert (row["mean"], row["success"]) == (1.0, 0.5)


def test_interfaces_are_units_of_their_type(tmp_path):
    samples = frame(
        "unit predictor category model ranking_score status dockq",
        ("t", "a", "heteromer", "a1", 0.9, "ok", 0.5),
        ("t", "a", "heteromer", "a2", 0.8, "ok", 0.6),
        ("t", "b", "heteromer", "b1", 0.9, "error", None),
        ("t", "b", "heteromer", "b2", 0.1, "ok", 0.4),
        ("lost", "a", "peptide", None, None, "missing", None),
    )
    interfaces = frame(
        "unit predictor model interface dockq",
        *[("t", "a", "a1", "A-B", 0.2), ("t", "a", "a1", "A-B", 0.4), ("t", "a", "a1", "A-C", 0.7)],
        *[("t", "a", "a2", "A-B", 0.9), ("t", "a", "a2", "A-C", 0.1), ("t", "b", "b2", "A-B", 0.4)],
    ).with_columns(type=pl.lit("protein-protein"))
    folder, rules = OutputFolder(tmp_path, ["report.html"], []), SummaryRules("count", None, 0)
    done = write_benchmark(samples, interfaces, None, folder, ["Take <care>."], {"x.cif": "It has no target."}, rules)
    rows = done.summary.filter(category="protein-protein")
    assert rows["mean"].to_list() == pytest.approx([0.5, 0, 0.8, 0.2, 0.5, 0.1])
    assert rows["failed"].to_list() == [0, 2, 0, 1, 0, 1]
    assert one(done.summary, category="protein-peptide", predictor="a")["failed"] == 1
    assert done.failures.filter(model="b2")["note"].to_list() == ["It has no value of dockq for the interface A-C."]
    assert (tmp_path / "interfaces.tsv").exists()
    assert all(text in done.report.read_text() for text in ("Take &lt;care&gt;.", "It has no target."))


@pytest.mark.parametrize("failures", ["count", "drop"])
def test_a_benchmark_in_which_everything_failed(tmp_path, failures):
    samples = frame(
        "unit predictor status dockq rmsd_ca", ("t", "a", "error", None, None), ("t", "b", "missing", None, None)
    )
    done = write_benchmark(samples, None, None, OutputFolder(tmp_path, [], []), [], {}, SummaryRules(failures, None, 0))
    assert set(done.summary["failed"]) == {1}


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        ([0.1, 0.2, 0.3], "It takes 6 independent units to tell it from old"),
        ([0.1, 0.2, 0.3, 0.1, 0.2, 0.15], "Chance is unlikely to explain its lead over old"),
        ([0.1, -0.2, 0.3, -0.1, 0.2, 0.15], "It cannot be told apart from old"),
        ([-0.01] * 19 + [0.4], "the interval of the mean includes zero"),
    ],
)
@pytest.mark.parametrize(("measure", "sign"), [("dockq", 1), ("irmsd", -1)])
def test_verdicts(leads, expected, measure, sign):
    rows = [(at, name, 0.5 + sign * by) for at, lead in enumerate(leads) for name, by in (("old", 0.0), ("new", lead))]
    (text,) = summarised(frame(f"unit predictor {measure}", *rows)).verdicts["all"]
    assert text.startswith("new has the ")
    assert expected in text
    assert f"lead {np.mean(leads):.2f}"[:-1] in text


def test_the_command_reads_its_own_samples_back(command, tmp_path, rng):
    table = pl.DataFrame(random_samples(rng), infer_schema_length=None)
    table.select(unit=pl.col("unit").str.to_uppercase(), cluster="cluster").write_csv(tmp_path / "clusters.csv")
    odd = table.drop("cluster").with_columns(pl.col("predictor").replace({"a": "=a", "b": "<b>$x$", "c": "007"}))
    odd.write_parquet(tmp_path / "scores.parquet")
    first, second = tmp_path / "first", tmp_path / "second"
    done = command(
        "benchmark", "--scores", tmp_path / "scores.parquet", "--clusters", tmp_path / "clusters.csv", "-o", first
    )
    assert done.status == 0, done.err
    assert {row["predictor"] for row in done.rows} == {"'=a", "<b>$x$", "007"}
    assert "within 7 clusters" in done.err
    assert "<b>$x$" not in (first / "report.html").read_text()
    assert "benchmark" in (first / "foldgauge.json").read_text()
    assert command("benchmark", "--scores", first / "samples.tsv", "-o", second).out == done.out
    assert command("benchmark", "--scores", first / "samples.tsv", "-o", first).status == 2


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text(
        "\ufeffOur run\r\nTarget;Method;DockQ;Time\r\n1E10;AF3;0,1;4\r\n1E10;af3;0,9;4\r\n\r\n1e10;b;0,5;4\r\n"
    )
    samples, notices = read_samples(path)
    assert samples["unit", "predictor", "dockq"].rows() == [
        ("1E10", "AF3", 0.1),
        ("1E10", "AF3", 0.9),
        ("1E10", "b", 0.5),
    ]
    assert "time" in notices[0]
    found = summarised(path)
    assert one(found.summary, predictor="AF3")["mean"] == 0.1
    assert any("no ranking_score" in notice for notice in found.notices)


def test_a_sample_without_a_ranking_score_ranks_last():
    found = summarised(frame("unit predictor ranking_score dockq", ("x", "a", None, 0.9), ("x", "a", -99.0, 0.1)))
    assert one(found.summary)["mean"] == 0.1
    assert any("go last or by their rank: 1 unit of a" in notice for notice in found.notices)


def test_chains_that_differ_in_case_and_classes_named_as_categories_stay_apart():
    table = frame(
        "unit predictor category class lddt", ("x_A", "a", "peptide", "all", 0.2), ("x_a", "a", None, "peptide", 0.4)
    )
    rows = summarised(table).summary.filter(selection="top")
    assert dict(rows["category", "mean"].rows()) == pytest.approx(
        {"all": 0.3, "peptide": 0.2, "class all": 0.2, "class peptide": 0.4}
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("unit,predictor,lddt\nx,a,85", {}, "line 2: lddt '85' of predictor a in unit x is outside"),
        ("unit,predictor,score\nx,a,1", {}, "no values of a measure.*score"),
        ("unit,predictor,lddt\n", {}, "no rows"),
        pytest.param("unit,method,lddt" + "".join(f"\nx,{at},1" for at in range(301)), {}, "301 predictors", id="many"),
        ("unit,predictor,lddt,class\nx,a,1,easy\nx,b,1,hard", {}, "line 3: class 'hard' differs"),
        ("unit,predictor,lddt\nx,a,1", {"failures": "skip"}, "count or drop"),
        ("unit,predictor,lddt\nx,a,1", {"clusters": frame("unit cluster", ("y", "1"))}, "names none of the units"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, text, options, message):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(foldgauge.InputError, match=message):
        foldgauge.benchmark(scores=tmp_path / "scores.csv", output=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_notice_names_the_units_that_a_predictor_lacks(tmp_path):
    table = pl.DataFrame({"unit": ["T1", "T2", "T1"], "predictor": ["new", "new", "old"], "dockq": [0.8, 0.6, 0.3]})
    assert "old has no prediction of 1 unit (T2)." in foldgauge.benchmark(scores=table, output=tmp_path).notices
