"""The server's page in Chromium, from form to download."""

import os

import pytest
from browser import opened, show_view
from samples import ENSEMBLE, MODEL, MODELS, ROUND, TARGET
from servers import Archives, Server, coordinates_path, entry_text

import foldgauge


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Archives() as archives, Server(folder / "jobs", archives.environment(folder / "downloads")) as server:
        archives.files[coordinates_path("1nmr")] = entry_text("SOLUTION NMR")
        yield server


def result(page, action, name):
    """The report's frame, once the job that `action` starts is done."""
    with page.expect_navigation():
        action()
    page.locator("#state", has_text="Done").wait_for(timeout=200_000)
    report = page.frame_locator("iframe")
    report.locator("nav a").first.wait_for()
    frame = page.main_frame.child_frames[0]
    show_view(frame)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("FOLDGAUGE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)
    return frame


def downloaded(page, name, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    download.value.save_as(folder / name)
    return folder / name


def test_nmr_by_keyboard_on_a_phone(server, tmp_path):
    with opened(server.url) as page:
        page.set_viewport_size({"width": 375, "height": 700})
        for _ in range(2):
            page.keyboard.press("Tab")
        page.keyboard.type("1NMR")
        report = result(page, lambda: page.keyboard.press("Enter"), "nmr")
        report.get_by_role("slider").press("End")
        last = foldgauge.nmr_ensemble(ENSEMBLE, tmp_path / "own", threshold=2).fluctuation.row(-1, named=True)
        assert f"{last['number']}: {last['rmsf']:.2f} Å, removed" in report.inner_text("output")
        report.locator(".track img").hover()
        assert abs(int(report.get_by_role("slider").input_value()) - 0.478 * 67) < 1
        page.fill("#retrim input", "2")
        result(page, lambda: page.keyboard.press("Enter"), "retrimmed")
        assert downloaded(page, "ensemble.pdb", tmp_path).read_text() == (tmp_path / "own/ensemble.pdb").read_text()
        page.set_input_files("#against input", sorted((ROUND / "models/chemokine").iterdir()))
        result(page, page.locator("#against button").click, "error_bars")
        assert "gdt_ts_sd" in downloaded(page, "uncertainty.tsv", tmp_path).read_text()


def test_a_short_xray_run(server, crystal, tmp_path):
    with opened(server.url) as page:
        page.set_input_files("[name=coordinates]", crystal[0])
        page.set_input_files("[name=reflections]", crystal[1])
        page.click("#ensemble summary")
        for name, value in {"equilibration": "1", "acquisition": "2", "members": "10"}.items():
            page.fill(f"[name={name}]", value)
        assert "R-free" in result(page, page.locator("#ensemble .main").click, "xray").inner_text(".verdict")
        page.fill("#further input", "0.2, 1")
        assert result(page, page.locator("#further button").click, "further").locator("#ptls tbody tr").count() == 3
        assert len(foldgauge.read_structures(downloaded(page, "ensemble.cif", tmp_path))) == 10


def test_scores_and_a_comparison_keep_names_as_text(server, tmp_path):
    name = "<img src=x onerror=alert(1)>.pdb"
    with opened(server.url) as page:
        page.set_input_files("[name=target]", {"name": name, "mimeType": "", "buffer": TARGET.read_bytes()})
        page.set_input_files("#scores [name=models]", [MODEL, MODELS / "elm.pdb.gz"])
        result(page, page.locator("#scores .main").click, "scores")
        assert page.inner_text("h1") == f"Scores against {name}"
        assert str(foldgauge.score(TARGET, [MODEL])["lddt"][0]) in downloaded(page, "scores.tsv", tmp_path).read_text()
        page.select_option("[name=experiment]", "xray")
        assert "better" in result(page, page.locator("#compare button").click, "comparison").inner_text("main")


@pytest.mark.parametrize("example", ["coordinates", "target"])
def test_an_example_runs_with_one_click(server, example):
    with opened(server.url) as page:
        result(page, page.locator(f"[data-example={example}]").click, f"example_{example}")
        assert "chemokine" in page.title()
