"""Rounds with complexes: interfaces count where they exist, and a single chain loses nothing for having none."""

import numpy as np
import polars as pl
import pytest
from oligomers import jostled, monomer, symmetric, write

import foldgauge

CASP11 = {"gdt_ha": 1, "gdc_all": 1, "lddt": 1, "sphere_grinder": 1, "molprobity": -0.2}
MULTIMER = dict.fromkeys(["ics", "ips", "lddt", "tm_score"], 0.25)
GROUPS = list("abcd")  # Among four models no Z-score is below -1.5, so neither the second pass nor the floor acts.


@pytest.fixture
def scores(rng):
    units = ["single", "lone", "dimer", "trimer"]
    table = pl.DataFrame({"unit": np.repeat(units, 4), "group": GROUPS * 4})
    table = table.with_columns(pl.Series(name, rng.uniform(0.5, 1, 16)) for name in [*(CASP11 | MULTIMER), "dockq"])
    return table.with_columns(pl.when(pl.col("unit").is_in(units[2:])).then(pl.col("ics", "ips", "dockq")))


def naive_sums(scores, units, weights):
    total = np.zeros(len(GROUPS))
    for unit in units:
        for name, weight in weights.items():
            values = scores.filter(unit=unit)[name].to_numpy()
            total += weight * (values - values.mean()) / values.std(ddof=1)
    return total


def by_group(ranking, column="sum_z"):
    return ranking.table.sort("group")[column].to_numpy()


def test_complexes_alone_are_ranked_by_casp15_multimer(scores):
    expected = naive_sums(scores, ["dimer", "trimer"], MULTIMER)
    failed = pl.DataFrame({"unit": "unreadable", "group": GROUPS})
    complexes = pl.concat([scores.drop_nulls("ics"), failed], how="diagonal")
    for ranking in (foldgauge.rank(complexes), foldgauge.rank(scores, units=["dimer", "trimer"])):
        assert by_group(ranking) == pytest.approx(expected)
        assert "All units are complexes, so they are ranked by casp15_multimer" in ranking.notices[0]
        assert {"dockq_mean", "ics_mean", "ips_mean"} <= set(ranking.overview().columns)


def test_each_kind_of_unit_has_its_preset_and_the_same_weight(scores):
    singles, ranking = naive_sums(scores, ["single", "lone"], CASP11), foldgauge.rank(scores)
    assert by_group(ranking) == pytest.approx(singles + 4.2 * naive_sums(scores, ["dimer", "trimer"], MULTIMER))
    assert "The complexes (dimer, trimer) are ranked by casp15_multimer" in ranking.notices[0]
    assert by_group(foldgauge.rank(scores, units=["single", "lone"])) == pytest.approx(singles)
    as_released = foldgauge.rank(scores, formula="casp11")
    assert by_group(as_released) == pytest.approx(naive_sums(scores, scores["unit"].unique(), CASP11))


@pytest.mark.parametrize("unit", ["single", "dimer"])
def test_a_missing_model_costs_the_same_in_either_kind_of_unit(unit, scores):
    lacking = scores.filter((pl.col("unit") != unit) | (pl.col("group") != "a"))
    whole, ranking = (foldgauge.rank(table, floor=-3) for table in (scores, lacking))
    others = whole.counted.filter(pl.col("unit") != unit, group="a")
    assert by_group(ranking)[0] == pytest.approx(others["z"].sum() - 3 * 4.2)
    assert by_group(ranking, "sum_z_ics")[0] == pytest.approx(others["z_ics"].sum() - (3 if unit == "dimer" else 0))


def test_a_single_chain_is_ranked_by_the_other_measures_of_a_formula(scores):
    ranking = foldgauge.rank(scores, formula="casp15_multimer")
    singles = naive_sums(scores, ["single", "lone"], {"lddt": 0.5, "tm_score": 0.5})
    assert by_group(ranking) == pytest.approx(singles + naive_sums(scores, ["dimer", "trimer"], MULTIMER))
    assert by_group(ranking, "sum_z_ics") == pytest.approx(naive_sums(scores, ["dimer", "trimer"], {"ics": 1}))
    assert "In lone, single there is no ics or ips" in ranking.notices[1]
    assert "ics and ips stand for them" in ranking.notices[0]


def test_the_prediction_centers_tables_keep_casp11_and_the_floor(scores):
    names = [f"T110{at // 4}TS00{at % 4 + 1}_1" for at in range(16)]
    published = scores.drop("unit").with_columns(model=pl.Series(names))
    assert by_group(foldgauge.rank(published)) == pytest.approx(naive_sums(scores, scores["unit"].unique(), CASP11))
    expected = naive_sums(scores, ["dimer", "trimer"], {"ics": 1}) - 2 * 2
    expected += naive_sums(scores, scores["unit"].unique(), {"lddt": 1})
    assert by_group(foldgauge.rank(published, formula="ics + lddt")) == pytest.approx(expected)


@pytest.mark.parametrize(("is_mixed", "measures"), [(False, "gdt_ts"), (True, "casp")])
def test_rank_repeats_the_ranking_of_assess(is_mixed, measures, tmp_path, rng):
    targets = {"dimer": symmetric(monomer(), "C2")} | ({"single": [monomer("kunitz")]} if is_mixed else {})
    for unit, chains in targets.items():
        write(tmp_path / f"round/targets/{unit}.pdb", chains)
        for group, size in zip(GROUPS, (0.2, 0.5, 1, 2), strict=True):
            write(tmp_path / f"round/models/{unit}/{group}.pdb", jostled(chains, rng, size))
    done = foldgauge.assess(tmp_path / "round", tmp_path / "out", measures=measures, landscapes=False, threads=1)
    again = foldgauge.rank(tmp_path / "out/scores.tsv")
    assert "casp15_multimer" in done.ranking.notices[0] == again.notices[0]
    assert by_group(again) == pytest.approx(by_group(done.ranking))

    name, label = ("dockq", "DockQ") if is_mixed else ("ics", "ICS")
    units = pl.read_csv(tmp_path / "out/unit_summary.tsv", separator="\t")
    values = done.scores[name].drop_nulls().to_numpy()
    expected = pytest.approx((np.median(values), values.max()), abs=1e-3)
    assert units.filter(unit="dimer")[f"median_{name}", f"best_{name}"].row(0) == expected
    assert f"Median {label}" in done.report.read_text()
    assert label in (tmp_path / "out/figures/interface_densities.svg").read_text()


def test_casps_rna_targets_are_no_refinement_targets(scores):
    names = {"single": "R1091", "lone": "R1107", "dimer": "R1205", "trimer": "T1104"}
    ranking = foldgauge.rank(scores.with_columns(pl.col("unit").replace(names)), formula="lddt")
    assert ranking.units == ["R1107", "R1205", "T1104"]
