"""Modi's Tables I and II, and each model's Z-scores."""

import statistics

import polars as pl
import pytest

import foldgauge
from foldgauge.ranking.units import summarise_units

ROWS = [
    ("T1", "a", 1, "human", 80, 60),
    ("T1", "a", 2, "human", 85, 70),
    ("T1", "b", 1, "server", 90, 50),
    ("T1", "c", 1, "server", 40, 20),
    ("T1", "c", 2, "server", 30, 10),
    ("T2", "b", 1, "server", 50, 30),
    ("T2", "c", 0, "server", 60, 45),
    ("T2", "c", 1, "server", 55, 35),
]
SCORES = pl.DataFrame(ROWS, ["unit", "group", "number", "kind", "gdt_ts", "gdt_ha"], orient="row")
NEW = ["pool", "median_first_gdt_ha", "best_gdt_ha", "best_gdt_ha_group", "best_gdt_ha_number", "best_gdt_ha_model"]


@pytest.mark.parametrize("models", ["first", "best"])
def test_the_median_gdt_ha_of_first_models_and_the_best_model(models):
    summary = summarise_units(foldgauge.rank(SCORES, formula="gdt_ts", models=models))
    assert summary.columns[-len(NEW) :] == NEW
    assert summary[NEW[:-1]].rows() == [("all", 50, 70, "a", 2), ("servers", 37.5, 45, "c", 0)]
    assert summary["median_gdt_ts", "best_group"].rows() == [(80, "b"), (55, "c")]


def test_models_without_numbers_have_no_median_of_first_models():
    summary = summarise_units(foldgauge.rank(SCORES.drop("number", "gdt_ts"), formula="gdt_ha", models="best"))
    assert summary["median_gdt_ha", "median_first_gdt_ha", "best_gdt_ha"].rows() == [(50, None, 70), (35, None, 45)]


@pytest.mark.parametrize(("models", "counted"), [("first", [True] * 3), ("best", [False, True, True, True, False])])
def test_each_models_z_scores(models, counted, command, tmp_path):
    SCORES.filter(unit="T1").write_csv(tmp_path / "scores.csv")
    options = "--formula", "gdt_ha + 0.5*gdt_ts", "--models", models, "--z-scores", tmp_path / "z.csv"
    done = command("rank", tmp_path / "scores.csv", *options)
    table = pl.read_csv(tmp_path / "z.csv")
    rows = [row for row in ROWS[:5] if models == "best" or row[2] == 1]
    for name, values in (("gdt_ts", [row[4] for row in rows]), ("gdt_ha", [row[5] for row in rows])):
        expected = [(value - statistics.mean(values)) / statistics.stdev(values) for value in values]
        assert table[f"z_{name}"].to_list() == pytest.approx(expected)
    assert table["z"].to_list() == pytest.approx((table["z_gdt_ha"] + table["z_gdt_ts"] / 2).to_list())
    assert table["is_counted"].to_list() == counted
    sums = {row["group"]: float(row["sum_z"]) for row in done.rows}
    assert dict(table.filter("is_counted")["group", "z"].rows()) == pytest.approx(sums)
