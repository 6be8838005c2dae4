"""From a ranking to its groups, units and models, as a browser shows them."""

import base64
import gzip
import json
import re
import shlex
import shutil
import zipfile
import zlib

import gemmi
import numpy as np
import polars as pl
import pytest
from browser import opened, show_model, wait_for_model
from oligomers import NAMES, monomer, symmetric, write
from playwright.sync_api import expect
from samples import EXAMPLES, MODEL, MODELS, ROUND, TARGET, atom_lines, number, save

import foldgauge
from foldgauge.ranking.portraits import packed
from foldgauge.report import explorer, views


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explored")
    shutil.copytree(ROUND, folder / "round", ignore=shutil.ignore_patterns("templates"))
    for path in (folder / "round/models/ldh").glob("birch*"):
        path.unlink()
    foldgauge.assess(folder / "round", folder / "out", measures="gdt_ts,lddt", formula="gdt_ts")
    return folder / "out"


def parts(report):
    """What a page has packed, by address."""
    found = re.findall(r'data-address="([^"]*)">([^<]*)<', report.read_text())
    return {address: json.loads(gzip.decompress(base64.b64decode(text))) for address, text in found}


def cells(table):
    headings = table.locator("th").all_text_contents()
    rows = table.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_from_the_ranking_to_a_group_a_unit_and_a_model(out):
    counted = pl.read_csv(out / "z_scores.tsv", separator="\t").filter("is_counted", group="birch")
    scores = pl.read_csv(out / "scores.tsv", separator="\t").filter(unit="kunitz")
    with opened(out / "report.html") as page:
        page.locator("#ranking table").first.get_by_role("link", name="birch").click()
        expect(page.locator("#opened")).to_contain_text("no model that counts in 1 unit: ldh.")
        expect(page.locator("#ranking")).to_be_hidden()
        shown = {row["Unit"]: row["Z-score"] for row in cells(page.locator("#opened table"))}
        assert shown == {unit: f"{z:.2f}" for unit, z in counted["unit", "z"].rows()} | {"ldh": "-2.00"}

        page.locator("#opened table").get_by_role("link", name="kunitz").click()
        expect(page.locator("#opened h2")).to_have_text("Unit kunitz")
        rows = cells(page.locator("#opened table"))
        assert [row["GDT_TS"] for row in rows] == [f"{value:.2f}" for value in scores["gdt_ts"].sort(descending=True)]

        name = rows[-1]["Model"]
        page.locator("#opened table").get_by_role("link", name=name, exact=True).click()
        section = show_model(page, name)
        assert rows[-1]["lDDT"] in section.locator("dl").inner_text()
        assert section.locator(".pictures svg").count() == 3
        section.get_by_label("Colour by").select_option("chain")
        expect(section.locator(".key")).to_contain_text("Chain")

        page.reload()
        expect(show_model(page, name).locator(".key")).to_contain_text("Chain")
        page.go_back()
        wait_for_model(page, rows[0]["Model"])
        page.go_back()
        expect(page.locator("#opened h2")).to_have_text("birch")
        expect(page.locator("#model")).to_be_hidden()
        page.go_back()
        expect(page.locator("#ranking table").first).to_be_in_viewport()

        page.goto(f"{page.url.partition('#')[0]}#unit=<b>none")
        expect(page.locator("#opened")).to_contain_text("This report has no unit <b>none.")


def test_a_point_of_the_map_names_its_model_and_selects_it(out):
    with opened(out / "report.html") as page:
        page.evaluate("location.hash = '#unit=ldh'")
        point = page.locator("#opened svg a:has(path, use)").last
        name = point.locator("title").text_content()
        point.click()
        wait_for_model(page, name)
        assert page.locator("tr.selected td").first.inner_text() == name
        assert {link.text_content() for link in page.locator("svg a.selected title").all()} == {name}


def test_by_keyboard_on_a_phone(out):
    with opened(out / "report.html") as page:
        page.set_viewport_size({"width": 400, "height": 700})

        def press_on(selector, key="Enter"):
            for _ in range(150):
                page.keyboard.press("Tab")
                if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                    return page.keyboard.press(key)
            pytest.fail(f"the keyboard does not reach {selector}")

        for view in ("#ranking td a", "#opened td a[href^='#unit=cyt']:not([href*=model])", ".models td a"):
            address = page.url
            press_on(view)
            page.wait_for_url(lambda url, address=address: url != address)
            page.locator("#opened:focus, #model:focus").wait_for()
            assert page.evaluate("document.documentElement.scrollWidth") <= 400
        names = page.locator(".models td.name").all_text_contents()
        wait_for_model(page, names[0])
        press_on("[data-step='1']")
        canvas = show_model(page, names[1]).locator("canvas")
        camera = "modelSection.scene.viewer.getView()"
        before = page.evaluate(camera)
        press_on(".viewer", "ArrowLeft")
        page.keyboard.press("+")
        assert page.evaluate(camera) != pytest.approx(before)
        page.keyboard.press("0")
        assert page.evaluate(camera) == pytest.approx(before)

        canvas.hover()
        place = page.evaluate("scrollY")
        page.mouse.wheel(0, -200)
        page.wait_for_function("place => scrollY < place", arg=place)
        size = "text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a"
        assert min(page.locator("svg text:visible").evaluate_all(f"texts => texts.map({size})")) >= 9


def test_the_pictures_have_the_values_of_the_tables(command, tmp_path):
    partial = save(tmp_path / "partial.pdb", [line for line in atom_lines() if not 30 <= number(line) <= 36])
    command("score", TARGET, partial, "--report", tmp_path / "r.html", "--superposed", tmp_path / "fitted")
    residues = foldgauge.score_residues(TARGET, partial, measures="lddt")
    fitted = gemmi.read_structure(str(next((tmp_path / "fitted").glob("partial*"))))[0]
    with opened(tmp_path / "r.html") as page:
        section = show_model(page)
        profiles = page.evaluate("modelSection.profiles")
        assert profiles["distance"] == pytest.approx(residues["ca_distance"].to_numpy(), abs=0.051, nan_ok=True)
        assert profiles["lddt"] == pytest.approx(100 * residues["lddt"].to_numpy(), abs=0.51, nan_ok=True)
        drawn = page.evaluate(
            "modelSection.scene.added[0].selectedAtoms({atom: 'CA'}).map(a => [a.resi, a.x, a.y, a.z])"
        )
        expected = {residue.seqid.num: residue["CA"][0].pos.tolist() for residue in fitted[0]}
        shifts = np.array([np.subtract(expected[place], xyz) for place, *xyz in drawn])
        assert len(drawn) == residues["ca_distance"].count() and np.ptp(shifts, axis=0).max() < 0.11
        section.get_by_label("Residue", exact=False).first.fill("2")
        assert f"{residues['ca_distance'][2]:.1f} Å off" in section.locator("output").inner_text()


def test_interfaces_chains_and_ligands_in_3d(command, tmp_path):
    chains = symmetric(monomer(), "C2")
    target, model = write(tmp_path / "t.pdb", chains, NAMES), write(tmp_path / "m.pdb", chains, NAMES)
    command("score", target, model, "--report", tmp_path / "complex.html")
    ligand = EXAMPLES / "ligand"
    command("score", ligand / "dhfr.pdb.gz", ligand / "model.pdb.gz", "--report", tmp_path / "ligand.html")
    with opened(tmp_path / "complex.html") as page:
        section = show_model(page)
        plain = section.locator("canvas").screenshot()
        section.get_by_label("Interfaces").check()
        expect(section.locator(".interface-key")).to_contain_text("Only in the model")
        assert section.locator("canvas").screenshot() != plain
        section.get_by_label("Colour by").select_option("chain")
        expect(section.locator(".key > span")).to_have_count(2)
    (shown,) = parts(tmp_path / "ligand.html").values()
    sizes = [sorted(len(each["elements"]) for each in side["ligands"]) for side in shown["targets"].values()]
    assert sizes[0] and shown["models"][0]["portrait"]["ligands"]


def test_a_page_that_would_be_too_large_keeps_the_most_useful_models(out, monkeypatch, tmp_path):
    whole = {address: part["models"] for address, part in parts(out / "report.html").items() if "models" in part}
    assert all(model["portrait"]["atoms"] for models in whole.values() for model in models)
    best = sum(len(models[0]["portrait"]["atoms"]) for models in whole.values())
    monkeypatch.setattr(views, "COORDINATE_BYTES", best)
    shutil.copytree(out, tmp_path / "out")
    foldgauge.assess(out.parent / "round", tmp_path / "out", measures="gdt_ts,lddt", formula="gdt_ts")
    cut = parts(tmp_path / "out/report.html")
    for address, models in whole.items():
        assert [bool(model["portrait"]["atoms"]) for model in cut[address]["models"]] == [True] + [False] * len(
            models[1:]
        )
    with opened(tmp_path / "out/report.html") as page:
        name = whole["#unit=ldh"][-1]["name"]
        page.evaluate("address => { location.hash = address }", f"#unit=ldh&model={name}")
        expect(page.locator(".left-out")).to_be_visible()
        expect(page.locator(".command")).to_contain_text("foldgauge explain")
        expect(page.locator(".pictures svg")).to_have_count(3)


def test_the_pictures_do_not_depend_on_what_was_stored(out, tmp_path):
    options = {"measures": "gdt_ts,lddt", "formula": "gdt_ts"}
    foldgauge.assess(out.parent / "round", tmp_path, landscapes=False, **options)
    foldgauge.assess(out.parent / "round", tmp_path, **options)
    assert parts(tmp_path / "report.html") == parts(out / "report.html")


def test_the_command_explains_the_model_as_it_was_scored(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = atom_lines(MODELS / "aster.pdb.gz")
    with zipfile.ZipFile("it's.zip", "w") as archive:
        archive.writestr("a b/two.pdb", "\n".join(["MODEL 1", *other, "ENDMDL", "MODEL 2", *atom_lines(), "ENDMDL"]))
    command("score", TARGET, "it's.zip", "--residues", "10-60", "--report", "r.html")
    (model,) = (model for model in parts(tmp_path / "r.html")["#"]["models"] if model["name"].endswith("#2"))
    assert command(*shlex.split(model["command"])[1:]).status == 0
    expected = foldgauge.explain(TARGET, MODEL, residues="10-60").chains["gdt_ts"].to_list()
    assert pl.read_csv("explained/chains.tsv", separator="\t")["gdt_ts"].to_list() == pytest.approx(expected)


def test_a_benchmarks_predictors_and_samples_open(tmp_path):
    folder = EXAMPLES / "benchmark"
    done = foldgauge.benchmark(folder / "natives", {name: folder / name for name in ("one", "two")}, output=tmp_path)
    top = done.samples.filter(predictor="two", rank=1)
    with opened(done.report) as page:
        page.locator("#scores table").first.get_by_role("link", name="two").first.click()
        expect(page.locator("#opened h2")).to_have_text("two")
        shown = {row["Unit"]: row["lDDT"] for row in cells(page.locator("#opened table")) if row["lDDT"]}
        assert shown == {unit: f"{value:.3f}" for unit, value in top["unit", "lddt"].drop_nulls().rows()}
        link = page.locator("#opened td a[href*=model]").first
        name = link.inner_text()
        link.click()
        show_model(page, name)


def test_a_very_large_ranking_lists_the_best_models_of_each_unit(monkeypatch, tmp_path):
    monkeypatch.setattr(explorer, "MAX_ROWS", 4)
    scores = pl.DataFrame({"unit": list("uuuvvv"), "group": list("abcabc"), "rmsd_ca": [3.0, 1, 2, 4, 6, 5]})
    foldgauge.write_round_report(foldgauge.rank(scores, formula="rmsd_ca"), tmp_path / "r.html")
    found = parts(tmp_path / "r.html")
    assert [[model["name"][0] for model in found[f"#unit={unit}"]["models"]] for unit in "uv"] == [
        list("bc"),
        list("ac"),
    ]
    assert "1 more row" in found["#unit=u"]["markup"] and len(found) == 4


def test_packed_numbers_come_back(rng):
    rows = rng.integers(-16_000, 16_001, (3, 200))
    low, high = np.frombuffer(zlib.decompress(base64.b64decode(packed(rows))), np.uint8).astype(int).reshape(2, 3, -1)
    steps = low + 256 * high
    assert np.where(steps % 2, -(steps + 1) // 2, steps // 2).cumsum(axis=1).tolist() == rows.tolist()
