"""From a ranking to its groups, units and models, as a browser shows them."""

import base64
import gzip
import html
import json
import logging
import re
import shlex
import shutil
import zipfile
import zlib
from urllib.parse import parse_qsl

import gemmi
import numpy as np
import polars as pl
import pytest
from browser import opened, show_model, wait_for_model
from oligomers import NAMES, monomer, symmetric, write
from playwright.sync_api import expect
from samples import EXAMPLES, MODEL, MODELS, ROUND, TARGET, atom_lines, number, save

import foldgauge
from foldgauge.io.provenance import logged_warnings, recorded
from foldgauge.parallel.workers import ordered_map
from foldgauge.ranking.portraits import packed
from foldgauge.report import explorer, target, views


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


def rows_of(markup):
    """The cells of the first table, by heading."""
    table = markup[markup.index("<table>") : markup.index("</table>")]
    rows = [re.findall("<t[hd](?: [^>]*)?>(.*?)</t[hd]>", row) for row in table.split("<tr>")[1:]]
    return [dict(zip(rows[0], (re.sub("<[^>]*>", "", cell) for cell in row), strict=True)) for row in rows[1:]]


def links_after(text, start):
    """The text and the parameters of each link in the first table after `start`."""
    table = text[text.index(start) :].partition("</table>")[0]
    found = re.findall('<td[^>]*><a href="#([^"]*)">([^<]*)<', table)
    return [(name, dict(parse_qsl(html.unescape(address)))) for address, name in found]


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
    files = [write(tmp_path / f"{name}.pdb", chains, NAMES) for name in ("t", "long_name_" * 9, "other")]
    command("score", *files, "--measures", "gdt_ts,dockq", "--report", tmp_path / "complex.html")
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

        first = section.get_attribute("data-shown")
        section.get_by_role("button", name="Next").click()
        wait_for_model(page, "other.pdb")
        page.get_by_role("link", name="Landscape").click()
        page.wait_for_function("() => location.hash === '#landscape' && history.state")
        page.reload()
        wait_for_model(page, "other.pdb")
        page.evaluate("history.go(-2)")
        wait_for_model(page, first)
        page.set_viewport_size({"width": 400, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 400")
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


@pytest.mark.parametrize("numbers", [None, [0, 1, 0, 1], [2, 1, 2, 1]])
def test_each_model_has_its_z_score_however_it_is_numbered(numbers, tmp_path):
    values = np.array([50.0, 70, 60, 40])
    scores = pl.DataFrame({"unit": "u", "group": list("aabb"), "gdt_ts": values})
    scores = scores if numbers is None else scores.with_columns(number=pl.Series(numbers))
    foldgauge.write_round_report(foldgauge.rank(scores, formula="gdt_ts", models="best"), tmp_path / "r.html")
    found, z = parts(tmp_path / "r.html"), (values - values.mean()) / values.std(ddof=1)
    shown = [(row["Z-score"], row["Counts"]) for row in rows_of(found["#unit=u"]["markup"])]
    assert shown == [(f"{z[at]:.2f}", "yes" if at in (1, 2) else "no") for at in (1, 2, 0, 3)]
    assert [(row["GDT_TS"], row["Place"]) for row in rows_of(found["#group=b"]["markup"])] == [("60.00", "2")]


def test_a_monomer_counts_in_a_benchmark_that_dockq_leads(tmp_path):
    scores = {"unit": list("cmmcmm"), "predictor": list("aaabbb"), "ranking_score": [1.0, 0.9, 0.5] * 2}
    scores |= {"dockq": [0.5, None, None, 0.3, None, None], "lddt": [0.8, 0.6, 0.7, 0.7, 0.9, 0.5]}
    done = foldgauge.benchmark(scores=pl.DataFrame(scores), failures="drop", output=tmp_path)
    found, text = parts(done.report), done.report.read_text()
    assert [(row["lDDT"], row["Place"]) for row in rows_of(found["#group=a"]["markup"])] == [
        ("0.800", "1"),
        ("0.600", "2"),
    ]
    assert [row["lDDT"] for row in rows_of(found["#unit=m"]["markup"])] == ["0.900", "0.700", "0.600", "0.500"]
    by_unit = rows_of(text[text.index('<section id="units"') :])
    assert [(row["Measure"], row["b"]) for row in by_unit] == [("DockQ", "0.300"), ("lDDT", "0.900")]


def test_the_tables_of_a_round_link_what_they_name(tmp_path):
    ligand, lines = EXAMPLES / "ligand", ["unit,group,target,model"]
    (tmp_path / "bad.pdb").write_text("no structure")
    for group, model in {"a&b": "model.pdb.gz", "c": tmp_path / "bad.pdb", "d": "poses.sdf.gz"}.items():
        lines.append(f"u 1,{group},{ligand / 'dhfr.pdb.gz'},{ligand / model}")
    lines += [f"v,{group},{ligand / 'dhfr.pdb.gz'},{ligand / 'model.pdb.gz'}" for group in ("a&b", "c")]
    foldgauge.assess(save(tmp_path / "round.csv", lines), tmp_path / "out", measures="gdt_ts,ligand", formula="gdt_ts")
    text, unit = (tmp_path / "out/report.html").read_text(), {"unit": "u 1"}
    failed = [("u 1", unit), ("c", {"group": "c"}), ("bad.pdb", unit | {"model": "bad.pdb"})]
    assert links_after(text, " failed.") == failed
    best = ("model.pdb", unit | {"model": "model.pdb"})
    assert links_after(text, '<section id="units"')[:3] == [("u 1", unit), ("a&amp;b", {"group": "a&b"}), best]
    assert links_after(text, '<section id="ligands"')[:2] == [("u 1", unit), best]
    assert links_after(text, "Paired differences")[:2] == [("a&amp;b", {"group": "a&b"}), ("c", {"group": "c"})]
    assert "leaves out docking poses and other models without pictures, 5 in all" in text
    assert not any(model["is_cut"] for model in parts(tmp_path / "out/report.html")["#unit=u+1"]["models"])


def test_of_very_many_models_those_that_lead_the_table_keep_their_pictures(command, monkeypatch, tmp_path):
    monkeypatch.setattr(target, "_KEPT_PORTRAITS", 1)
    partial = save(tmp_path / "partial.pdb", [line for line in atom_lines(TARGET) if number(line) < 30])
    command("score", TARGET, partial, MODELS, "--measures", "rmsd_ca", "--report", tmp_path / "r.html")
    models = parts(tmp_path / "r.html")["#"]["models"]
    assert models[0]["name"] == "partial.pdb" and models[0]["portrait"] and any(model["is_cut"] for model in models)


def test_a_workers_warning_reaches_the_page():
    def warn(name):
        logging.getLogger("foldgauge").warning("%s", name)

    @recorded("score")
    def run():
        list(ordered_map(warn, "abc", 2))
        return sorted(logged_warnings())

    assert run() == list("abc")


def test_packed_numbers_come_back(rng):
    rows = rng.integers(-16_000, 16_001, (3, 200))
    low, high = np.frombuffer(zlib.decompress(base64.b64decode(packed(rows))), np.uint8).astype(int).reshape(2, 3, -1)
    steps = low + 256 * high
    assert np.where(steps % 2, -(steps + 1) // 2, steps // 2).cumsum(axis=1).tolist() == rows.tolist()
