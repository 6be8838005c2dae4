"""Estimates of model accuracy: their grades, their forms, and what cannot be matched or graded."""

import numpy as np
import polars as pl
import pytest
from browser import opened
from samples import EXAMPLES
from scipy import stats

import foldgauge
from foldgauge import InputError

GRADES = ["pearson", "spearman", "loss", "auroc"]
MODELS = ["a", "b", "c", "d", "e"]
TRUE, GUESS = [0.9, 0.8, 0.5, 0.4, 0.2], [0.7, 0.8, 0.4, 0.1, 0.3]
SCORES = pl.DataFrame({"target": "T1", "model": MODELS, "tm_score": TRUE})
ESTIMATES = pl.DataFrame({"target": "T1", "model": MODELS, "My-Method": GUESS})


def naive(estimates, true):
    estimates, true = np.array(estimates), np.array(true)
    is_good = true >= np.percentile(true, 75)
    wins = [(good > bad) + (good == bad) / 2 for good in estimates[is_good] for bad in estimates[~is_good]]
    loss = true.max() - true[estimates == estimates.max()].mean()
    correlations = stats.pearsonr(estimates, true)[0], stats.spearmanr(estimates, true)[0]
    return pytest.approx((*correlations, loss, np.mean(wins)))


def grades(*arguments, **options):
    table = foldgauge.ema(*arguments, **options).per_target
    return {(unit, group): tuple(rest) for unit, group, *rest in table["unit", "group", *GRADES].rows()}


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def qa(records, target="T1", author="mine", index=1, mode=2):
    return f"PFRMAT QA\nTARGET {target}\nAUTHOR {author}\nMETHOD A model\nMODEL {index}\nQMODE {mode}\n{records}END\n"


def test_casp16s_grades(unpacked):
    folder = unpacked("benchmark/casp16_ema")
    found = foldgauge.ema(folder / "true", folder / "predicted").per_target
    published = pl.read_csv(folder / "graded_metrics.csv")
    both = published.join(found, left_on=["Target", "Model"], right_on=["unit", "group"], how="left")
    assert both["pearson"].count() == 711
    for name in ("Pearson", "Spearman", "Loss", "AUROC"):
        np.testing.assert_allclose(both[name.lower()], both[name], atol=1e-14, rtol=0)


def test_grades_and_ranking_with_ties_and_gaps(rng):
    true = rng.uniform(0.3, 1, (6, 20)).round(1)
    guesses = {f"m{noise}": (true + rng.normal(0, noise / 10, true.shape)).round(1) for noise in range(1, 5)}
    guesses["m2"][:, :4] = np.nan
    names = {"target": np.repeat(list("ABCDEF"), 20), "model": np.tile([f"x{at}" for at in range(20)], 6)}
    estimates = pl.DataFrame(names | {name: values.ravel() for name, values in guesses.items()})
    arguments = pl.DataFrame(names | {"tm_score": true.ravel()}), estimates.sample(fraction=1, shuffle=True, seed=0)
    found, sums = grades(*arguments), np.zeros(4)
    for at, unit in enumerate("ABCDEF"):
        for name, values in guesses.items():
            given = ~np.isnan(values[at])
            assert found[unit, name] == naive(values[at, given], true[at, given])
        # With four methods, none can be two SDs below the mean, so one pass is enough.
        z = np.nan_to_num(stats.zscore(np.array([found[unit, name] for name in guesses]) * [1, 1, -1, 1], ddof=1))
        sums += z.clip(0) @ [0.5, 0.5, 1, 1]
    result = foldgauge.ema(*arguments)
    table = result.ranking.table.sort("group")
    assert table["sum_z"].to_list() == pytest.approx(sums)
    assert table["rank_low"].count() == 4
    assert "m2 in A, which is on 16 of 20" in " ".join(result.notices)


LONG = "model,method,estimate\n" + lines(MODELS, ["mine"] * 5, GUESS)
PLAIN = "model,score\n" + lines(MODELS, GUESS)
FORMS = {
    "wide": {"all.csv": "Target;Model;mine;remark\n" + lines(["t1"] * 5, MODELS, GUESS, MODELS, separator=";")},
    "long": {"T1.csv": LONG},
    "melted": {"T1.csv": "model,variable,value\n" + lines(MODELS, ["mine"] * 5, GUESS)},
    "repeated": {"T1.csv": LONG, "copy/T1.csv": LONG},
    "a folder for each method": {"mine/T1.csv": PLAIN},
    "a folder for each target": {"T1/mine.csv": PLAIN},
    "both in the name": {"T1_mine.csv": PLAIN},
    "paths": {"T1.csv": "model,mine\n" + lines([f".\\run\\{name.upper()}.pdb.gz" for name in MODELS], GUESS)},
    "QMODE 1": {"x": qa(lines(MODELS, GUESS, separator=" ") + "f X\n", mode=1).replace("\n", "\r\n")},
    "CASP14": {"x": qa(lines(MODELS, GUESS, ["1.5 X\n3.0 4.25\nX 2.0"] * 5, separator=" "))},
    "CASP15": {"x": qa(lines(MODELS, GUESS, TRUE, ["A1:0.9 A2:0.5\nB7:0.1"] * 5, separator=" "))},
    "stages": {
        "1.qa": qa("a 0.1\nb 0.2\n"),
        "2.qa": qa(lines(MODELS, GUESS, separator=" "), index=2),
        "picks.qa": qa("a b c d e\n", index=3, mode=3),
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_estimates(form, tmp_path):
    scores = pl.concat([SCORES, SCORES.with_columns(target=pl.lit("T2"))])
    assert grades(scores, saved(tmp_path, FORMS[form])) == {("T1", "mine"): naive(GUESS, TRUE)}


def test_qa_files_have_two_estimates_and_numbered_groups(tmp_path):
    models = [f"T1109TS00{at}_1o" for at in range(5)]
    scores = pl.DataFrame({"model_name": [f"{name}.pdb" for name in models], "tm_score": TRUE, "dockq_wave": TRUE})
    interface = [0.1, 0.3, 0.2, 0.9, 0.5]
    files = {"T1109QA014_1": qa(lines(models, GUESS, interface, separator=" "), "T1109", "1234-5678-9000")}
    files["T1109QA020_1"] = qa(lines(models, GUESS, "XXXXX", separator=" "), "T1109")
    folder, overall = saved(tmp_path, files), {("T1109o", group): naive(GUESS, TRUE) for group in ("014", "020")}
    assert grades(scores, folder) == grades(scores, folder, measure="dockq_wave", qa_score="overall") == overall
    assert grades(scores, folder, measure="dockq_wave") == {("T1109o", "014"): naive(interface, TRUE)}


def test_the_prediction_centers_domains_take_the_whole_models_estimate():
    models = [f"T0759TS00{at}_1" for at in range(6)]
    names = [f"{model}-D{domain}" for domain in (1, 2) for model in models]
    true = 100 * np.array([TRUE, TRUE[::-1]])
    scores = pl.DataFrame({"Model": names, "GR#": "1", "GDT_TS": [*true[0], -1, *true[1], -1]})
    found = grades(scores, pl.DataFrame({"model": models, "x": [*GUESS, 1.0]}), measure="GDT-TS")
    assert found == {(f"T0759-D{at + 1}", "x"): naive(GUESS, true[at]) for at in range(2)}


def test_samples_are_told_apart_by_their_paths():
    paths = [f"out/seed_{at}/model_0.cif" for at in range(5)]
    columns = {"unit": "T1", "predictor": "p", "seed": range(5), "model": paths, "status": "ok", "tm_score": TRUE}
    samples = pl.DataFrame(columns | {"lddt": TRUE, "ranking_score": GUESS})
    assert grades(samples, samples) == {("T1", "ranking_score"): naive(GUESS, TRUE)}
    for names in ([path.removeprefix("out/") for path in paths], [f"/home/{path}" for path in paths]):
        assert grades(samples, pl.DataFrame({"model": names, "x": GUESS})) == {("T1", "x"): naive(GUESS, TRUE)}
    with pytest.raises(InputError, match="fits several models"):
        grades(samples, pl.DataFrame({"model": ["model_0"], "x": [1]}))
    with pytest.raises(InputError, match="no estimate is for a model"):
        grades(samples, pl.DataFrame({"model": [f"other/{path[4:]}" for path in paths], "x": GUESS}))


def test_lower_is_better():
    errors = np.array([1.0, 2.0, 4.0, 3.0, 9.0])
    scores, expected = SCORES.with_columns(rmsd_ca=errors, error=errors), {("T1", "My-Method"): naive(GUESS, -errors)}
    assert grades(scores, ESTIMATES, measure="rmsd_ca") == expected
    assert grades(scores, ESTIMATES, measure="error", lower_is_better="error") == expected
    assert "Higher is taken to be better for error" in foldgauge.ema(scores, ESTIMATES, measure="error").notices[0]
    energies = ESTIMATES.with_columns(-pl.col("My-Method"))
    assert grades(scores, energies, measure="rmsd_ca", lower_is_better="My-Method") == expected
    assert "must be named in --lower-is-better" in foldgauge.ema(scores, energies).notices[-1]
    clashes = grades(scores, energies.rename({"My-Method": "Clash Score"}), measure="rmsd_ca")
    assert list(clashes.values()) == list(expected.values())


def test_what_gets_no_grade_is_named(tmp_path):
    poor = SCORES.with_columns(pl.col("tm_score") / 2, target=pl.lit("T2"))
    table = "model,good,same,flat,few,none\n" + lines(MODELS, GUESS, GUESS, [1] * 5, [1, 2, 3, "", "X"], [""] * 5)
    files = {"T1.csv": table + "f,1,1,1,1,\n", "T2.csv": table, "T3.csv": table}
    result = foldgauge.ema(pl.concat([SCORES, poor]), saved(tmp_path, files))
    rows = {group: tuple(rest) for group, *rest in result.per_target.filter(unit="T1")["group", *GRADES].rows()}
    assert rows["good"] == naive(GUESS, TRUE)
    assert (rows["flat"], rows["few"]) == ((None, None, pytest.approx(0.34), 0.5), (None,) * 4)
    assert result.ranking.units == ["T1"]
    said = " ".join(result.notices)
    for words in ("6 models are left out", "f of T1", "(see --min-best): T2", "few in T1", "flat in T1", ": none."):
        assert words in said
    loose = grades(pl.concat([SCORES, poor]), tmp_path, min_best=0, min_coverage=0.6)
    assert loose["T2", "few"] == naive([1, 2, 3], np.array(TRUE[:3]) / 2)


@pytest.mark.parametrize(
    ("scores", "estimates", "options", "message"),
    [
        (SCORES, ESTIMATES.with_columns(target=pl.lit("T2")), {}, "name a of T2.*true scores a of T1"),
        (SCORES, pl.concat([ESTIMATES, ESTIMATES.with_columns(pl.nth(2) / 2)]), {}, "two estimates by My-Method: 0.7"),
        (pl.concat([SCORES, SCORES.with_columns(pl.nth(2) / 2)]), ESTIMATES, {}, "a of T1 has two true scores"),
        (pl.concat([SCORES, SCORES.with_columns(target=pl.lit("T2"))]), ESTIMATES[:, 1:], {}, "add a column `target`"),
        (SCORES, ESTIMATES.head(3), {}, "under 80% of the models"),
        (SCORES.head(2), ESTIMATES, {}, "fewer than 3 models"),
        (SCORES.with_columns(tm_score=0.7), ESTIMATES, {}, "all true scores are equal"),
        (SCORES.with_columns(pl.nth(2) * 100), ESTIMATES, {}, "outside the measure's range"),
        (SCORES, ESTIMATES.with_columns(x=pl.Series(["1", "2", "3", "4", "o.5"])), {}, "line 5: x 'o.5' is not a"),
        (SCORES, ESTIMATES[:, :2], {}, "there are no estimates"),
        (SCORES, ESTIMATES, {"measure": "lddt"}, "no column lddt; .* from tm_score"),
        (SCORES, ESTIMATES, {"lower_is_better": "mine"}, "neither the measure nor a method"),
        (SCORES, ESTIMATES, {"formula": "gdt_ts"}, "weighted sum of pearson"),
        (SCORES, ESTIMATES, {"min_best": 60}, "from 0 to 1"),
    ],
)
def test_refusals(scores, estimates, options, message):
    with pytest.raises(InputError, match=message):
        foldgauge.ema(scores, estimates, **options)


def test_the_command_and_its_report(command, tmp_path):
    inputs = [EXAMPLES / "ema" / name for name in ("scores.tsv", "estimates.csv", "qa")]
    done = command("ema", *inputs, "--per-target", tmp_path / "t.tsv", "--report", tmp_path / "r.html")
    table = pl.read_csv(tmp_path / "t.tsv", separator="\t")
    means = dict(table.group_by("group").agg(pl.mean("spearman")).rows())
    assert {row["group"]: float(row["spearman_mean"]) for row in done.rows} == pytest.approx(means)
    with opened(tmp_path / "r.html") as page:
        assert done.rows[0]["group"] in page.locator(".verdict").inner_text()
        assert page.locator("#targets tbody tr").count() == len(table) == 18
    refused = command("ema", inputs[0], tmp_path / "t.tsv", "-o", tmp_path / "t.tsv")
    assert (refused.status, "input" in refused.err) == (2, True)
