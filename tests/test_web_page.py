"""The server's page in Chromium, from form to download."""

import gzip
import os
import re

import pytest
from browser import opened, show_model, show_view, wait_for_model
from playwright.sync_api import expect
from samples import ENSEMBLE, MODEL, MODELS, REPRESSOR, ROUND, TARGET
from servers import Archives, Server, coordinates_path, entry_text, members_of, zipped

import foldgauge

CHEMOKINES = sorted((ROUND / "models/chemokine").iterdir())
RUNS = {"first": MODEL, "second": MODELS / "elm.pdb.gz"}
SHELL = re.compile(r"(?<!\S)--[a-z]|`foldgauge|foldgauge (explain|score|ensemble|uncertainty|compare|align)")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Archives() as archives, Server(folder / "jobs", archives.environment(folder / "downloads")) as server:
        archives.files[coordinates_path("1nmr")] = entry_text("SOLUTION NMR")
        server.run("targets", [("target", TARGET)])  # `expect` would not wait for the workers to start.
        yield server


@pytest.fixture(scope="module")
def tab(server):
    with opened(server.url, may_refuse=True) as page:
        yield page


@pytest.fixture
def page(tab, server):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto(server.url)
    return tab


def upload(name, content):
    return {"name": name, "mimeType": "", "buffer": content}


def look(page, name):
    for frame in page.frames:
        assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not SHELL.search(frame.inner_text("body"))
    if folder := os.environ.get("FOLDGAUGE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def result(page, action, name, state="Done"):
    """The frame with the controls, once the job that `action` starts has its report."""
    with page.expect_navigation():
        action()
    page.frame_locator("iframe").locator("#state", has_text=state).wait_for(timeout=100_000)
    look(page, name)
    return page.main_frame.child_frames[-1]


def step(page, controls, form, name, **values):
    """Open a form that builds on the job, fill it, and send it."""
    if controls.is_hidden(f"#{form}"):
        controls.click(f"[data-opens={form}]:visible")
    for field, value in values.items():
        place = controls.locator(f"#{form} [name={field}]")
        is_choice = place.evaluate("element => element.tagName") == "SELECT"
        (place.select_option if is_choice else place.fill if isinstance(value, str) else place.set_input_files)(value)
    return result(page, controls.locator(f"#{form} .main").click, name)


def downloaded(page, controls, name):
    with page.expect_download() as download:
        controls.get_by_role("link", name=name, exact=True).click()
    return download.value.path().read_text()


def test_nmr_by_keyboard_on_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 700})
    look(page, "start_phone")
    page.focus("[name=pdb_id]")
    page.keyboard.type("1NMR")
    controls = result(page, lambda: page.keyboard.press("Enter"), "nmr")
    show_view(page)
    page.get_by_role("slider").press("End")
    last = foldgauge.nmr_ensemble(ENSEMBLE, tmp_path, threshold=2).fluctuation.row(-1, named=True)
    assert f"{last['number']}: {last['rmsf']:.2f} Å, removed" in page.inner_text("output")
    controls.press("[data-opens=retrim]", "Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type("2")
    controls = result(page, lambda: page.keyboard.press("Enter"), "retrimmed")
    assert downloaded(page, controls, "ensemble.pdb") == (tmp_path / "ensemble.pdb").read_text()
    controls = step(page, controls, "against", "error_bars", models=CHEMOKINES)
    assert controls.inner_text("h1") == "Error bars against 1nmr, trimmed at 2 Å"
    best = foldgauge.uncertainty(tmp_path, CHEMOKINES).sort("gdt_ts_mean")["model"][-1]
    assert page.locator("#scores tbody .name").first.inner_text() in best
    assert "gdt_ts_sd" in downloaded(page, controls, "uncertainty.tsv")
    controls = result(page, controls.locator("#parent a").click, "parent")
    assert controls.inner_text("h1") == "Ensemble of 1nmr, trimmed at 2 Å"


def test_a_crystal_without_reflections_is_mended_refined_and_trimmed(page, crystal):
    page.set_input_files("[name=coordinates]", crystal[0])
    page.click("#ensemble summary")
    for name, value in {"equilibration": "1", "acquisition": "2", "members": "10"}.items():
        page.fill(f"[name={name}]", value)
    page.click("#ensemble .main")
    expect(page.locator("#panels #ensemble .fault")).to_contain_text("needs the reflections")
    look(page, "no_reflections")
    controls = step(page, page, "ensemble", "xray", reflections=crystal[1])
    assert "R-free" in page.inner_text(".verdict")
    controls = step(page, controls, "further", "further", ptls="0.2, 1")
    assert page.locator("#ptls tbody tr").count() == 3
    controls = step(page, controls, "retrim", "xray_trimmed", threshold="1")
    assert re.fullmatch(r"Ensemble of model.cif, refined at pTLS [\d.]+, trimmed at 1 Å", controls.inner_text("h1"))
    assert downloaded(page, controls, "ensemble.pdb").count("ENDMDL") == 10


def test_a_mistake_is_mended_beside_the_form_and_settings_are_stated(page):
    page.set_input_files("#scores [name=target]", REPRESSOR)
    page.set_input_files("#scores [name=models]", upload("模型 é.pdb", members_of(REPRESSOR)[1]))
    chains = list(foldgauge.read_structure(REPRESSOR).polymers.chain_names)
    expect(page.locator("#scores .chains b")).to_have_text([f"Chain {name}" for name in chains])
    page.fill("#scores [name=chain]", "X")
    page.click("#scores summary")
    page.select_option("#scores [name=pair]", "number")
    page.click("#scores summary")
    expect(page.locator("#scores summary")).to_contain_text("in force: Pair residues: by number")
    look(page, "filled")
    page.click("#scores .main")
    expect(page.locator("#panels #scores .fault")).to_contain_text("has no chain X")
    assert page.input_value("#scores [name=chain]") == "X"
    for name in chains:
        page.check(f"#scores .chains [value={name}]")
    look(page, "mistake")
    controls = step(page, page, "scores", "complex")
    assert controls.inner_text("h1").endswith(f"chain {','.join(chains)}")
    assert "Pair residues: by number" in controls.inner_text("#settings")
    assert "模型_é.pdb" in page.inner_text("#scores") and "protein-dna" in downloaded(page, controls, "interfaces.tsv")


def test_a_refusal_opens_the_field_that_it_is_about(page):
    page.set_input_files("[name=coordinates]", ENSEMBLE)
    page.click("#ensemble summary")
    page.fill("#ensemble [name=threshold]", "0")
    page.click("#ensemble summary")
    page.click("#ensemble .main")
    expect(page.locator("#ensemble .fault")).to_have_text("“Threshold”: it should be greater than 0.")
    expect(page.locator("#ensemble [name=threshold]")).to_be_focused()
    assert page.text_content("#ensemble .upload").startswith("Sent ")
    look(page, "refusal")


def test_namesakes_in_a_zip_are_compared_and_explained(page):
    name = "<img src=x onerror=alert(1)>.pdb"
    files = {f"{run}/ranked_0.pdb": gzip.decompress(path.read_bytes()) for run, path in RUNS.items()}
    page.set_input_files("#scores [name=target]", upload(name, TARGET.read_bytes()))
    controls = step(page, page, "scores", "scores", models=upload("runs.zip", zipped(files)))
    assert controls.inner_text("h1") == f"Scores against {name}"
    assert str(foldgauge.score(TARGET, [MODEL])["lddt"][0]) in downloaded(page, controls, "scores.tsv")

    scores = page.url
    page.locator("#scores").get_by_role("link", name="second/").click()
    page.reload()
    expect(page.locator("tr.selected")).to_contain_text("second/")
    show_model(page)
    controls = page.main_frame.child_frames[-1]
    controls.click("[data-opens=explain]")
    controls = step(page, controls, "explain", "explanation")
    assert "Model: runs.zip/second/ranked_0.pdb" in controls.inner_text("#settings")
    assert f"{foldgauge.score(TARGET, RUNS['second'])['gdt_ts'][0]:.2f}" in page.inner_text("main")
    assert downloaded(page, controls, "view.pml")

    page.goto(scores)
    controls = page.frame_locator("iframe")
    controls.locator("[data-opens=compare]").click()
    controls.locator("[name=b]").select_option(index=0)
    controls.locator("#compare .main").click()
    expect(controls.locator("#compare .fault")).to_contain_text("the same model")
    look(page, "same_model")
    step(
        page,
        page.main_frame.child_frames[-1],
        "compare",
        "comparison",
        b="second/ranked_0.pdb",
        experiment="xray",
    )
    assert re.search(r"A is \S*first/ranked_0.pdb, and B is \S*second/ranked_0.pdb", page.inner_text("main"))


def test_an_ensemble_of_many_files_and_a_job_without_any_score(page):
    members = [upload(f"{at}.pdb", text) for at, text in enumerate(members_of(ENSEMBLE))]
    page.set_input_files("#scores [name=target]", members)
    expect(page.locator("[name=ensemble]")).to_be_checked()
    page.set_input_files("#scores [name=models]", MODEL)
    controls = result(page, page.locator("#scores .main").click, "none_scored", "Failed: no model")
    expect(controls.locator("#scores .fault")).to_contain_text("set “Pair residues” to “by order”")
    controls.get_by_label("Remove the earlier Models").click()
    controls = step(page, controls, "scores", "untrimmed", models=CHEMOKINES[0])
    assert controls.inner_text("h1") == "Error bars against 0.pdb and 11 more, as given, without trimming"
    assert controls.inner_text("#state") == "Done."


@pytest.mark.parametrize("form", ["ensemble", "scores", "clusters"])
def test_an_example_runs_with_one_click_and_stays_deleted(page, server, form):
    controls = result(page, page.locator(f"#{form} [data-example]").click, f"example_{form}")
    assert re.search("chemokine|aster", page.title())
    if form == "scores":  # The report opens at the best model, which is not the first file.
        wait_for_model(page, "birch.pdb")
        controls.click("[data-opens=explain]")
        assert controls.input_value("#explain [name=model]") == "models/birch.pdb.gz"
    page.locator("nav a").last.click()  # This leaves the job in the history.
    controls.evaluate("confirm = () => true; 0")
    controls.click("#delete")
    page.wait_for_url(f"{server.url}/")
    page.go_back()
    expect(page.locator("#fault")).to_contain_text("no such job")
