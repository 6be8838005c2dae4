"""`foldgauge ensemble xray`, on a small made crystal."""

import json

import polars as pl
import pytest
from browser import opened, show_view
from crystals import as_source, fragment
from samples import ENSEMBLE

import foldgauge
from foldgauge import refinement

SHORT = {"equilibration": 1, "acquisition": 2, "members": 12}
FLAGS = [f"--{name}={value}" for name, value in SHORT.items()]


def test_the_lowest_r_free_is_chosen_and_feeds_uncertainty(command, crystal, tmp_path):
    out = tmp_path / "out"
    assert command("ensemble", "xray", *crystal, "-o", out, "--ptls", "0.9,0.3", *FLAGS).status == 0
    runs, summary = pl.read_csv(out / "runs.tsv", separator="\t"), json.loads((out / "summary.json").read_text())
    assert runs["ptls"].to_list() == [0.3, 0.9]
    assert summary["r_free"] == runs["r_free"].min() < summary["start_r_free"]
    assert (out / "ensemble.cif").read_bytes() == (out / f"ptls_{summary['ptls']}/ensemble.cif").read_bytes()
    for ensemble in (out, out / "ensemble.cif", out / "ensemble.pdb"):
        (row,) = foldgauge.uncertainty(ensemble, [crystal[0]]).to_dicts()
        assert row["members"] == 12 and 0 < row["lddt_sd"] < 0.1
    with opened(out / "report.html") as page:
        assert f"{summary['start_r_free']:.3f}" in page.inner_text(".verdict")
        show_view(page)


def test_finished_runs_survive_an_interruption(crystal, tmp_path, monkeypatch):
    refined, refine = [], refinement.refine

    def interrupted(model, reflections, settings, *rest):
        refined.append(settings.ptls)
        if refined == [0.3, 0.9]:
            raise KeyboardInterrupt
        return refine(model, reflections, settings, *rest)

    monkeypatch.setattr("foldgauge.processes.FEWEST_PROCESSES", 2)
    whole = foldgauge.xray_ensemble(*crystal, tmp_path / "whole", ptls=[0.3, 0.9], threads=2, **SHORT)  # on processes
    monkeypatch.setattr(refinement, "refine", interrupted)
    with pytest.raises(KeyboardInterrupt):
        foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=[0.3, 0.9], threads=1, **SHORT)
    resumed = foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=[0.3, 0.9], threads=1, **SHORT)
    assert refined == [0.3, 0.9, 0.9] and resumed.summary == whole.summary
    for value in (0.3, 0.9):
        assert foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=value, **SHORT).summary == whole.summary
    with pytest.raises(foldgauge.InputError, match="would replace"):
        foldgauge.xray_ensemble(tmp_path / "cut/ptls_0.3/ensemble.pdb", crystal[1], tmp_path / "cut")
    with pytest.raises(foldgauge.InputError, match="holds X-ray"):
        foldgauge.nmr_ensemble(ENSEMBLE, tmp_path / "cut")
    with pytest.raises(foldgauge.InputError, match="cannot be written"):
        foldgauge.xray_ensemble(*crystal, tmp_path / "cut/runs.tsv")
    assert foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=0.3, seed=1, **SHORT).summary != whole.summary
    assert refined[3:] == [0.3]


def test_an_ensemble_that_fits_worse_exits_1(command, crystal, tmp_path, monkeypatch):
    monkeypatch.setattr(refinement, "CLEARLY_WORSE", -1)
    run = command("ensemble", "xray", *crystal, "-o", tmp_path, *FLAGS)
    assert run.status == 1 and "clearly worse" in run.err and "clearly worse" in (tmp_path / "report.html").read_text()
    for ensemble in (tmp_path, tmp_path / "ensemble.pdb"):
        assert "clearly worse" in command("uncertainty", ensemble, crystal[0]).err
    assert command("ensemble", "xray", *crystal, "-o", tmp_path, *FLAGS).status == 1


def test_bad_input(command, crystal, tmp_path):
    (tmp_path / "nmr.pdb").write_bytes(as_source(fragment(20, 33)).content)
    for arguments, cause in [
        ([*crystal, "--ptls", "1.5"], "0 to 1"),
        ([*crystal, "--ptls", "half"], "0 to 1"),
        ([*crystal, "--members", "1"], "members"),
        ([crystal[0], tmp_path / "none.mtz"], "no such file"),
        (crystal[::-1], "model.cif"),
        ([tmp_path / "nmr.pdb", crystal[1]], "cell"),
    ]:
        run = command("ensemble", "xray", *arguments, "-o", tmp_path / "out")
        assert run.status == 2 and cause in run.err.splitlines()[-1]
