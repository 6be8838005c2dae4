"""The HTML pages, as a browser shows them."""

import shutil
import xml.etree.ElementTree as ET

import matplotlib
import polars as pl
import pytest
from browser import opened, show_model
from samples import MODELS, ROUND, TARGET

import foldgauge

HOSTILE = {"aster": "<script>alert(1)<script>", "birch": "=1+1", "cedar": '$x^$ & "quoted" 蛋白'}


@pytest.fixture(scope="module")
def assessed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shutil.copytree(ROUND, folder / "round")
    for path in (folder / "round/models").glob("*/*"):
        group = path.name.partition(".")[0]
        path.rename(path.with_name(f"{HOSTILE.get(group, group + '_TS1')}.pdb.gz"))
    (folder / "round/models/ldh/broken.pdb").write_text("<b>no atoms</b>")
    foldgauge.assess(folder / "round", folder / "out")
    return folder


def test_click_through_the_round(assessed):
    with opened(assessed / "out/report.html") as page:
        assert "1 failed" in page.locator("#summary").inner_text()
        for link in page.locator("nav a").all():
            link.click()
        for summary in page.locator("summary").all():
            summary.click()
        for image in page.locator("figure[data-name] img").all():
            assert image.evaluate("i => (i.loading = 'eager', i.decode()).then(() => i.naturalWidth)") > 0
        ranking = page.locator("#ranking table").first
        groups = ranking.locator("tbody tr:visible td:nth-child(2)")
        before = groups.all_inner_texts()
        assert set(HOSTILE.values()) < set(before)
        for order in (before, before[::-1]):
            ranking.get_by_role("button", name="Sum of Z").click()
            assert groups.all_inner_texts() == order
        page.locator("#ranking input").first.fill("=1+")
        assert groups.all_inner_texts() == ["=1+1"]
        for unit in ("ldh", "kunitz"):
            page.locator("nav a", has_text="Units").click()
            page.locator("#units").get_by_role("link", name=unit).click()
            page.locator("#opened h2", has_text=unit).wait_for()
            assert set(HOSTILE.values()) < set(page.locator("#opened td:nth-child(2)").all_inner_texts())
        page.locator("#opened").get_by_role("link", name=HOSTILE["cedar"]).first.click()
        assert HOSTILE["cedar"] in show_model(page, f"{HOSTILE['cedar']}.pdb").inner_text()
        page.locator("#model").get_by_role("link", name=HOSTILE["cedar"]).click()
        assert page.locator("#opened .by-unit svg").get_attribute("aria-label").startswith(HOSTILE["cedar"])


def test_names_stay_text_in_tables_and_figures(assessed):
    assert "'=1+1" in pl.read_csv(assessed / "out/ranking.tsv", separator="\t")["group"]
    assert "=1+1" in foldgauge.rank(assessed / "out").table["group"]
    figures = {path.stem: "".join(ET.parse(path).getroot().itertext()) for path in (assessed / "out/figures").iterdir()}
    assert all(name in figures["ranking"] for name in HOSTILE.values())
    assert {"head_to_head", "single_measures", "molprobity_parts", "view_ldh"} < set(figures)


def test_landscapes_are_stored(assessed, monkeypatch):
    before = (assessed / "out/report.html").read_bytes()
    monkeypatch.delattr("foldgauge.workflows.rounds.landscapes.make_landscape")
    foldgauge.assess(assessed / "round", assessed / "out")
    assert (assessed / "out/report.html").read_bytes() == before
    ours = pl.read_csv(assessed / "out/landscapes.tsv", separator="\t").filter(unit="cytochrome").sort("gdt_ts")
    alone = foldgauge.landscape(TARGET, MODELS).table.sort("gdt_ts")
    assert ours["rmsd_ml", "mds_1"].to_numpy() == pytest.approx(alone["rmsd_ml", "mds_1"].to_numpy(), abs=0.002)


def test_a_section_without_data_says_what_to_supply(command, tmp_path):
    (tmp_path / "t.csv").write_text("unit,group,rmsd_ca\nu,a,1\nu,b,2\n")
    assert command("rank", tmp_path / "t.csv", "--formula", "rmsd_ca", "--report", tmp_path / "r.html").status == 0
    with opened(tmp_path / "r.html") as page:
        missing = " ".join(page.locator(".missing").all_text_contents())
        assert all(hint in missing for hint in ("--groups", "five or more units"))


def test_the_page_of_one_target(command, tmp_path):
    plain, done = (command("score", TARGET, MODELS, *more) for more in ([], ["--report", tmp_path / "r.html"]))
    assert done.out == plain.out
    with opened(tmp_path / "r.html") as page:
        best = max(float(row["gdt_ts"]) for row in done.rows)
        assert f"{best:.2f}" in page.locator("#scores tbody tr").first.inner_text()
        assert f"{best:.2f}" in show_model(page).inner_text()


def test_assess_writes_the_z_scores_that_it_sums(assessed):
    models, groups = (pl.read_csv(assessed / f"out/{name}.tsv", separator="\t") for name in ("z_scores", "ranking"))
    sums = models.filter("is_counted").group_by("group").agg(pl.sum("z"))
    assert dict(sums.rows()) == pytest.approx(dict(groups.filter(missing=0)["group", "sum_z"].rows()))


def test_gains_over_templates_and_progress(assessed, command, tmp_path):
    units = pl.read_csv(assessed / "out/unit_summary.tsv", separator="\t")
    baseline = foldgauge.align(TARGET, ROUND / "templates/cytochrome")["gdt_ts"].max()
    gain = foldgauge.score(TARGET, MODELS)["gdt_ts"].max() - baseline
    assert (units["gain"].count(), units.filter(unit="cytochrome")["gain"][0]) == (3, pytest.approx(gain))
    shutil.copytree(assessed / "out", tmp_path / "later")
    done = command("progress", assessed / "out", tmp_path / "later", "-o", tmp_path / "p.html")
    assert [(row["round"], float(row["median_gain"])) for row in done.rows] == [
        (name, units["gain"].median()) for name in ("out", "later")
    ]
    with opened(tmp_path / "p.html") as page:
        assert page.locator("#units tbody tr").count() == 6
    assert "no finished output folder" in command("progress", tmp_path).err


def test_figures_ignore_the_users_matplotlib_settings(tmp_path):
    with matplotlib.rc_context({"axes.facecolor": "#123456"}):
        foldgauge.landscape(TARGET, MODELS, tmp_path)
    assert "#123456" not in next((tmp_path / "figures").iterdir()).read_text()
