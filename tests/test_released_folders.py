"""The folders that version 0.1.0 wrote, which have no record, are recognised and resumed."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
from samples import ENSEMBLE, ROOT, ROUND

# The commands that wrote the archive's folders.
LINES = {
    "assess": "assess round -o assess --measures gdt_ts --formula gdt_ts",
    "study": "study round -o assess --experiment nmr",
    "landscape": "landscape round/targets/cytochrome.pdb.gz round/models/cytochrome -o landscape",
    "nmr": "ensemble nmr round/targets/chemokine.pdb.gz -o nmr --residues 10-30",
    "score": "score round/targets/chemokine.pdb.gz round/models/chemokine/aster.pdb.gz --superposed structures",
    "align": "align round/targets/cytochrome.pdb.gz round/templates/cytochrome --baseline structures",
    "xray": "ensemble xray model.cif data.mtz -o xray --ptls 0.3,0.9 --equilibration 1 --acquisition 2 --members 3",
}


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CLIBD_MON", raising=False)
    with tarfile.open(ROOT / "tests/data/release_0.1.0.tar.xz") as archive:
        archive.extractall(filter="data")
    names = [f"models/{unit}/{group}" for unit in ("chemokine", "cytochrome") for group in ("aster", "birch", "cedar")]
    for name in [*names, "targets/cytochrome", "templates/cytochrome/backbone_d1lfma_"]:
        Path("round", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROUND / f"{name}.pdb.gz", f"round/{name}.pdb.gz")
    shutil.copy(ENSEMBLE, "round/targets/chemokine.pdb.gz")
    return lambda line: command(*line.split())


def contents(*patterns):
    return {path: path.read_bytes() for pattern in patterns for path in Path().glob(pattern) if path.is_file()}


def released_scores():
    """The table of scores without `chains`, which that version did not have."""
    return pl.read_csv("assess/scores.tsv", separator="\t").drop("chains", strict=False).rows()


def test_scores_of_an_older_pairing_are_computed_anew(run):
    stored, scores = contents("assess/store/*"), released_scores()
    assert run(LINES["assess"]).status == 0
    assert released_scores() == scores
    assert pl.read_csv("assess/scores.tsv", separator="\t")["chains"].null_count() == 0
    assert contents("assess/store/*") != stored


def test_every_folder_is_resumed_without_computing_again(run, monkeypatch):
    monkeypatch.setattr("foldgauge.xray.refinement.refine", None)
    monkeypatch.setattr("foldgauge.pairing.comparison.REVISION", 1)
    monkeypatch.setattr("foldgauge.workflows.rounds.templates.REVISION", 2)
    stored, scores = contents("assess/store/*", "xray/ptls_*/*"), released_scores()
    results = contents("assess/templates.tsv", "xray/runs.tsv")
    for name, line in LINES.items():
        done = run(line)
        assert (done.status, "so it stays" in done.err) == (0, False), (name, done.err)
    # The release drew no pictures of single models, so those are new, with the landscapes that are made from them.
    now, new = contents("assess/store/*", "xray/ptls_*/*"), ("pictures.", "landscapes.")
    assert {path: now[path] for path in now if path in stored or not path.name.startswith(new)} == stored
    assert contents(*map(str, results)) == results
    assert Path("xray/ensemble.cif").read_bytes() == stored[Path("xray/ptls_0.9/ensemble.cif")]
    assert released_scores() == scores
    for folder in ("assess", "landscape", "nmr", "xray", "structures"):
        record = json.loads(Path(folder, "foldgauge.json").read_text())
        listed = {Path(folder, name) for entry in (record, *record["earlier"]) for name in entry["files"]}
        assert set(contents(f"{folder}/[!.]*.*", f"{folder}/figures/*")) == {*listed, Path(folder, "foldgauge.json")}


def test_their_results_are_protected(run):
    before = contents("**/*")
    for line in (
        "progress assess -o assess/report.html",
        "measures -o landscape/landscape.tsv",
        "measures -o xray/ptls_0.3/run.json",
        LINES["nmr"].replace("-o nmr", "-o xray"),
        LINES["landscape"].replace("-o landscape", "-o assess"),
    ):
        assert (run(line).status, contents("**/*") == before) == (2, True), line


def test_a_users_files_among_them_stay(run):
    table, figure = (Path("assess", name) for name in ("templates.tsv", "figures/view_mine.svg"))
    for path in (table, figure):
        path.write_text("mine")
    assert "templates.tsv was not written there" in run(LINES["assess"]).err
    table.unlink()
    assert (run(LINES["assess"]).status, figure.read_text()) == (0, "mine")


def test_results_without_a_successor_are_never_removed(run):
    before = contents("assess/landscapes.tsv", "assess/figures/view_*")
    for _ in range(2):
        done = run(f"{LINES['assess']} --no-landscapes")
        assert (done.status, "landscapes.tsv" in done.err, contents(*map(str, before))) == (0, True, before)
    assert run(LINES["assess"]).status == 0


def test_a_result_that_is_newer_than_its_run_was_edited(run):
    table, figure = Path("landscape/landscape.tsv"), Path("assess/figures/ranking.svg")
    for path in (table, figure):
        hour_later = path.stat().st_mtime + 3600
        path.write_bytes(path.read_bytes() + b"my remark")
        os.utime(path, (hour_later, hour_later))
    assert "landscape.tsv has been changed" in run(LINES["landscape"]).err
    assert run(LINES["assess"]).status == 0
    assert all(path.read_bytes().endswith(b"my remark") for path in (table, figure))


def test_a_copy_with_new_times_is_resumed(run):
    shutil.copytree("landscape", "copy", copy_function=shutil.copy)
    assert run(LINES["landscape"].replace("-o landscape", "-o copy")).status == 0
