"""No ranking rests on a value that is no score, on a guessed direction, or on the units that a group left out."""

import re
import shlex
import shutil
import xml.etree.ElementTree as ET

import polars as pl
import pytest
from samples import MODEL, ROUND, TARGET, atom_lines, save

import foldgauge
from foldgauge import InputError
from foldgauge.ranking.formula import PRESETS, parse_formula
from foldgauge.ranking.units import summarise_units
from foldgauge.report.comparisons import Comparisons
from foldgauge.report.round import write_round_report
from foldgauge.workflows.rounds.reading import read_round


def frame(columns, rows):
    return pl.DataFrame(rows, columns.split(), orient="row", infer_schema_length=None)


def column(ranking, name):
    return dict(ranking.table["group", name].rows())


@pytest.mark.parametrize(
    ("name", "value", "limits"),
    [("lddt", 50.6, "0 to 1"), ("rmsd_ca", -1, "from 0"), ("gdt_ts", 999, "0 to 100"), ("qcs", -1, "0 to 100")],
)
def test_an_impossible_value_in_the_formula_is_refused(name, value, limits, tmp_path):
    (tmp_path / "t.csv").write_text(f"unit,group,{name}\nU,a,0.9\nU,bad,{value}\n")
    with pytest.raises(InputError, match=f"t.csv, line 3: {name} '{value}' of group bad .* range, {limits};"):
        foldgauge.rank(tmp_path / "t.csv", formula=name)
    pl.read_csv(tmp_path / "t.csv").write_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match=r"t\.parquet, line 2"):
        foldgauge.rank(tmp_path / "t.parquet", formula=name)


def test_rounding_at_the_ends_is_allowed():
    ranking = foldgauge.rank(frame("unit group lddt", [("U", "a", 1.0004), ("U", "b", -0.0004)]), formula="lddt")
    assert column(ranking, "lddt_mean") == {"a": 1, "b": 0}


def test_an_impossible_value_outside_the_formula_is_missing():
    rows = [("U", "a", 0.9, 80.0), ("U", "b", 0.8, 70.0), ("U", "bad", 0.7, 999.0)]
    ranking = foldgauge.rank(frame("unit group lddt gdt_ts", rows), formula="lddt")
    assert column(ranking, "gdt_ts_mean") == {"a": 80, "b": 70, "bad": None}
    assert summarise_units(ranking)["best_group", "median_gdt_ts"].row(0) == ("a", 75)
    assert "line 3: gdt_ts '999.0'" in ranking.notices[0]


def test_a_users_measure_states_its_direction_and_bounds(tmp_path):
    def assess(top):
        size = foldgauge.Measure(
            name="size",
            label="Size",
            compute=lambda comparison: foldgauge.Score(len(comparison.matched)),
            bounds=(0, top),
            higher_is_better=False,
        )
        return foldgauge.assess(ROUND, tmp_path, measures=[size], formula="size", landscapes=False)

    assert not assess(None).ranking.measures[0].higher_is_better
    with pytest.raises(InputError, match=r"size .* range, 0 to 1"):
        assess(1)


CENTER = """#  Model  GR#  GDT_TS  AL0_P  AL4_P  ALI_P  QCS
1  T0001TS001_1-D1  001  95  0  0  0  -1.00
2  T0001TS002_1-D1  002  60  106.71  70  80  50
3  T0001TS003_1-D1  003  20  0  0  30  40
"""


def test_the_centers_failure_marks_are_missing(tmp_path):
    (tmp_path / "t").write_text(CENTER)
    ranking = foldgauge.rank(tmp_path / "t", formula="gdt_ts + qcs + al4_p")
    assert column(ranking, "qcs_mean") == {"001": None, "002": 50, "003": 40}
    assert column(ranking, "al4_p_mean") == {"001": None, "002": 70, "003": 0}
    assert ranking.scores["al0_p"].to_list() == [None, None, 0]
    assert "1 of qcs, 2 of al0_p" in ranking.notices[0]


def test_nobody_has_a_rank_if_every_run_failed(tmp_path):
    (tmp_path / "t").write_text(CENTER.replace("  50\n", "  -1\n").replace("  40\n", "  -1\n"))
    ranking = foldgauge.rank(tmp_path / "t", formula="qcs")
    assert ranking.table["rank", "qcs_mean"].rows() == [(None, None)] * 3
    write_round_report(ranking, tmp_path / "r.html")
    assert "ranks first" not in (tmp_path / "r.html").read_text()
    assert column(foldgauge.rank(tmp_path / "t", formula="gdt_ts + qcs"), "rank") == {"001": 1, "002": 2, "003": 3}


def test_an_unknown_column_needs_its_direction(command, tmp_path):
    (tmp_path / "t.csv").write_text("unit,group,RMSD,lddt\nU,near,1,0.9\nU,far,9,0.2\n")

    def rank(*options):
        return command("rank", tmp_path / "t.csv", "--formula", *options)

    assert (rank("RMSD").status, "--lower-is-better rmsd" in rank("RMSD").err) == (2, True)
    assert rank("RMSD", "--lower-is-better", "RMSD").rows[0]["group"] == "near"
    assert rank("RMSD", "--higher-is-better", "rmsd").rows[0]["group"] == "far"
    assert rank("RMSD", "--higher-is-better", "rmsd", "--lower-is-better", "rmsd").status == 2
    assert "higher is already better" in rank("lddt", "--lower-is-better", "lddt").err
    assert "needs rmds" in rank("rmds").err


def with_ase(having):
    """Groups a to h in falling order, of which the last few have ASE."""
    rows = [
        (unit, group, 90.0 - 10 * at, 50.0 + at if at >= 8 - having else None)
        for unit in "UV"
        for at, group in enumerate("abcdefgh")
    ]
    return frame("unit group gdt_ha ase", rows)


def test_a_mostly_empty_measure_is_refused_with_a_formula_to_paste(command, tmp_path):
    with_ase(2).write_csv(tmp_path / "t.csv")
    done = command("rank", tmp_path / "t.csv", "--formula", "gdt_ha/3 + 3*ase", "--floor", "0")
    offer = done.err.partition("rest, use ")[2].strip()
    assert (done.status, offer) == (2, '--formula "gdt_ha/3" --floor 0')
    assert "ase is empty for 12 of 16 models" in done.err
    assert command("rank", tmp_path / "t.csv", *shlex.split(offer)).rows[0]["group"] == "a"
    with pytest.raises(InputError, match="12 of 16"):
        foldgauge.rank(with_ase(2), formula="ase", models="best")
    assert "ase is empty for 8 of 16 models" in repr(foldgauge.rank(with_ase(4), formula="gdt_ha + ase"))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_offered_formula_keeps_the_other_weights(preset):
    formula = parse_formula(preset)
    first, *rest = formula.weights
    assert parse_formula(formula.without([first])).weights == pytest.approx({n: formula.weights[n] for n in rest})


def test_failed_models_and_monomers_do_not_make_a_measure_empty():
    rows = [(unit, group, lddt, None) for unit in "UVW" for group, lddt in (("a", 0.9), ("b", 0.8))]
    rows += [("complex", "a", 0.9, 0.7), ("complex", "b", 0.8, 0.6), *(("complex", g, None, None) for g in "cde")]
    ranking = foldgauge.rank(frame("unit group lddt dockq", rows), formula="lddt + dockq")
    assert ranking.table["group", "missing", "lddt_missing", "dockq_missing"].rows()[:3] == [
        ("a", 0, 0, 0),
        ("b", 0, 0, 0),
        ("c", 4, 4, 1),
    ]


def test_a_mostly_empty_measure_leaves_the_reports_other_panels():
    scores = with_ase(2).rename({"ase": "gdc_sc"})
    singles = Comparisons(foldgauge.rank(scores, formula="gdt_ha")).by_measure()[0]
    assert re.findall("GD[TC]_[A-Z]+", "".join(ET.fromstring(singles.svg()).itertext())) == ["GDT_HA"]


def test_model_0_renumbers_its_own_unit_only():
    rows = [("U", "a", 0, 90.0), ("U", "a", 1, 10.0), ("V", "a", 1, 70.0), ("V", "a", 2, 20.0)]
    ranking = foldgauge.rank(frame("unit group number gdt_ts", rows), formula="gdt_ts")
    assert ranking.counted["unit", "gdt_ts"].rows() == [("U", 90), ("V", 70)]


def test_oligomers_in_tables():
    names = ["T1109TS035_1", "T1109TS035_1o", "T1109oTS035_2", "H1106TS035_1", "H1106TS035_2o"]
    scores = foldgauge.rank(pl.DataFrame({"Model": names, "GR#": 35, "lddt": 0.5}), formula="lddt").scores
    assert scores["unit", "number"].rows() == [("T1109", 1), ("T1109o", 1), ("T1109o", 2), ("H1106", 1), ("H1106", 2)]


def test_oligomers_in_a_round(tmp_path):
    models = ["T1109o/T1109TS035_1o", "T1109o/T1110TS035_1o", "T1109TS035_2o", "T1110TS035_3o"]
    for name in ("targets/T1109o.pdb", "targets/T1110.pdb", *(f"models/{model}" for model in models)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(TARGET if name.startswith("targets") else MODEL, tmp_path / f"{name}.gz")
    found = {(entry.units[0].name, entry.group, entry.number) for entry in read_round(tmp_path).entries()}
    assert found == {("T1109o", "035", 1), ("T1109o", "035", 2), ("T1110", "035", 3)}


def test_intervals_stay_on_the_scale():
    """With two units, t is 12.706 and the standard error half their difference."""
    rows = [("U", "a", 0.9), ("V", "a", 0.1), ("U", "b", 0.02), ("V", "b", 0.04)]
    ranking = foldgauge.rank(frame("unit group dockq", rows), formula="dockq")
    assert ranking.table["dockq_low", "dockq_high"].rows() == [(0, 1), (0, pytest.approx(0.03 + 0.12706, abs=1e-4))]
    assert ranking.head_to_head["dockq_low", "dockq_high"].rows() == [(-1, 1)] * 2


def test_failing_on_the_hardest_unit_does_not_pay(tmp_path):
    rows = [("easy", "a", 90.0, 1.0), ("easy", "quitter", 80.0, 1.5), ("easy", "c", 70.0, None)]
    rows += [("hard", "a", 30.0, 3.0), ("hard", "c", 20.0, 4.0)]
    ranking = foldgauge.rank(frame("unit group gdt_ts molprobity", rows), formula="gdt_ts + molprobity")
    assert column(ranking, "gdt_ts_mean") == {"a": 60, "quitter": 80, "c": 45}
    assert column(ranking, "gdt_ts_filled") == {"a": 60, "quitter": 50, "c": 45}
    assert column(ranking, "molprobity_missing") == {"a": 0, "quitter": 1, "c": 1}
    assert {"missing", "gdt_ts_missing"} < set(ranking.overview().columns)
    assert ranking.head_to_head.filter(group="a", other="c")["units", "molprobity_units"].row(0) == (2, 1)
    drawn = Comparisons(ranking).by_measure()[2].arguments[0]
    assert drawn["group", "molprobity_filled"].rows() == [("a", 2), ("c", 2.75), ("quitter", 2.75)]
    write_round_report(ranking, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text().lower().count("missing</th>") >= 3


def test_the_report_shortens_windows_paths(tmp_path):
    scores = frame("unit group model gdt_ts", [("U", "a", "C:\\work\\best.pdb", 90.0)])
    write_round_report(foldgauge.rank(scores, formula="gdt_ts"), tmp_path / "r.html")
    assert ">best.pdb</a></td>" in (tmp_path / "r.html").read_text()


def named_as_in_casp(measure, values):
    rows = [(f"T100{unit}TS00{at}_1", f"00{at}", value) for unit in range(5) for at, value in enumerate(values, 1)]
    return frame(f"model group {measure}", rows)


@pytest.mark.parametrize(("name", "value"), [("lddt", "85.1"), ("qcs", "-7"), ("al0_p", "140"), ("gdt_ts", "999")])
def test_another_scale_is_no_mark_of_a_failed_run(name, value):
    with pytest.raises(InputError, match=f"line 2: {name} '{value}' of group 002 in unit T1000 is outside"):
        foldgauge.rank(named_as_in_casp(name, ["0.5", value, "0.6", "0"]), formula=name)


@pytest.mark.parametrize(("name", "mark"), [("qcs", "-1.00"), ("molprobity", "inf"), ("codm", "nan")])
def test_marks_for_most_models_make_a_measure_mostly_empty(name, mark):
    with pytest.raises(InputError, match=f"{name} is empty for 15 of 20 models"):
        foldgauge.rank(named_as_in_casp(name, [mark, mark, mark, "1"]), formula=name)


@pytest.mark.parametrize(("status", "value"), [("error", 99.0), ("Failed", -1.0)])
def test_a_row_that_is_an_error_counts_as_missing(status, value):
    rows = [("U", "a", "ok", 50.0), ("U", "b", None, 40.0), ("U", "c", status, value)]
    ranking = foldgauge.rank(frame("unit group status gdt_ts", rows), formula="gdt_ts")
    assert ranking.table["group", "gdt_ts_mean"].rows() == [("a", 50), ("b", 40), ("c", None)]
    assert "status" in ranking.notices[0]


def test_any_number_of_samples_count_unless_a_row_is_not_ranked():
    rows = [("U", "a", number, 10.0 * number, number < 7) for number in range(1, 8)]
    scores = frame("unit group number gdt_ts ranked", rows)
    best = [foldgauge.rank(table, formula="gdt_ts", models="best") for table in (scores.drop("ranked"), scores)]
    assert [ranking.counted["number"].item() for ranking in best] == [7, 6]


def test_a_negative_number_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 1: number '-1'"):
        foldgauge.rank(frame("unit group number gdt_ts", [("U", "a", -1, 50.0)]), formula="gdt_ts", models="best")
    with pytest.raises(InputError, match="line 1: number '-1'"):
        foldgauge.assess(frame("target model group number", [(str(TARGET), str(MODEL), "a", -1)]), tmp_path)


def test_the_reports_sentences_are_apart(tmp_path):
    write_round_report(foldgauge.rank(named_as_in_casp("qcs", [50, 40]), formula="qcs"), tmp_path / "r.html")
    assert re.search(r"ranks first\.\s+It ", (tmp_path / "r.html").read_text())


@pytest.mark.parametrize(("number", "winner"), [(None, 1), (1, 6)])
def test_a_submissions_sixth_model_is_ranked_only_if_a_manifest_numbers_it(number, winner, tmp_path):
    blocks = [[f"MODEL  {n}", *atom_lines(TARGET if n == 6 else MODEL), "END"] for n in range(1, 7)]
    save(tmp_path / "a.ts", ["PFRMAT TS", *(line for block in blocks for line in block)])
    manifest = frame("target model group number", [(str(TARGET), str(tmp_path / "a.ts"), "a", number)])
    options = {"formula": "gdt_ts", "models": "best"}
    done = foldgauge.assess(manifest, tmp_path / "out", measures="gdt_ts", landscapes=False, **options)
    for ranking in (done.ranking, foldgauge.rank(tmp_path / "out", **options)):
        assert ranking.counted["number"].to_list() == [winner]
