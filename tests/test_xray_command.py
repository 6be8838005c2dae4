"""`foldgauge ensemble xray`, on a small made crystal."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from browser import opened, show_view
from crystals import as_source, fragment
from samples import ENSEMBLE

import foldgauge
from foldgauge.xray import refinement

SHORT = {"equilibration": 1, "acquisition": 2, "members": 12}
FLAGS = [f"--{name}={value}" for name, value in SHORT.items()]


@pytest.fixture
def started(monkeypatch):
    """The settings of each refinement that is started."""
    calls, refine = [], refinement.refine

    def counted(model, reflections, settings, *rest):
        calls.append(settings)
        return refine(model, reflections, settings, *rest)

    monkeypatch.setattr(refinement, "refine", counted)
    return calls


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def test_the_largest_ptls_that_gains_is_chosen_and_feeds_uncertainty(command, crystal, tmp_path):
    out = tmp_path / "out"
    assert command("ensemble", "xray", *crystal, "-o", out, "--ptls", "0.9,0.3", *FLAGS).status == 0
    runs, summary = pl.read_csv(out / "runs.tsv", separator="\t"), json.loads((out / "summary.json").read_text())
    assert runs["ptls"].to_list() == [0.3, 0.9]
    assert summary["ptls"] == 0.9 and runs["r_free"].max() < summary["start_r_free"]
    assert (out / "ensemble.cif").read_bytes() == (out / f"ptls_{summary['ptls']}/ensemble.cif").read_bytes()
    for ensemble in (out, out / "ensemble.cif", out / "ensemble.pdb"):
        (row,) = foldgauge.uncertainty(ensemble, [crystal[0]]).to_dicts()
        assert row["members"] == 12 and 0 < row["lddt_sd"] < 0.1
    with opened(out / "report.html") as page:
        assert f"{summary['start_r_free']:.3f}" in page.inner_text(".verdict")
        assert "0.9 is the largest at which R-free gains" in page.inner_text("#ptls")
        show_view(page)


@pytest.fixture
def gains(monkeypatch):
    """The gains in R-free by pTLS that a test sets. They are put on one brief refinement."""
    by_ptls, refine, made = {}, refinement.refine, []

    def staged(model, reflections, settings, *rest):
        if by_ptls[settings.ptls] is None:
            raise foldgauge.InputError("it blew up")
        if not made:
            made.append(
                refine(model, reflections, replace(settings, equilibration=0, acquisition=1, members=3, tx=0.1))
            )
        return replace(made[0], ptls=settings.ptls, r_free=made[0].start_r_free - by_ptls[settings.ptls])

    monkeypatch.setattr(refinement, "refine", staged)
    return by_ptls


@pytest.mark.parametrize(
    ("values", "expected", "chosen"),
    [
        (None, {0.9: 0.001}, 0.9),
        (None, {0.9: 0.0, 0.8: 0.001}, 0.8),
        (None, {0.9: -0.002, 0.8: -0.01}, 0.9),
        (None, {0.9: -0.02, 0.8: -0.006, 0.6: -0.004}, 0.6),
        (None, {0.9: None, 0.8: 0.01}, 0.8),
        ([0.2, 0.4, 0.7, 1], {0.2: 0.05, 0.4: -0.01, 0.7: 0.001, 1: -0.001}, 0.7),
    ],
)
def test_which_values_are_tried_and_chosen(crystal, tmp_path, gains, started, values, expected, chosen):
    gains |= expected
    summary = foldgauge.xray_ensemble(*crystal, tmp_path, ptls=values, threads=1).summary
    assert [settings.ptls for settings in started] == list(expected) and summary["ptls"] == chosen
    assert ("is chosen for having the lowest" in (tmp_path / "report.html").read_text()) == (expected[chosen] <= 0)


def test_the_default_looks_above_a_stored_run_and_repeats_none(crystal, tmp_path, gains, started, caplog):
    gains |= {0.6: 0.05, 0.9: -0.01, 0.8: 0.01}
    asked = 0.6, None, None, 0.6
    chosen = [foldgauge.xray_ensemble(*crystal, tmp_path, ptls=ptls, threads=1).summary["ptls"] for ptls in asked]
    assert chosen == [0.6, 0.8, 0.8, 0.8] and [settings.ptls for settings in started] == [0.6, 0.9, 0.8]
    assert caplog.text.count("The earlier run at pTLS 0.8 is chosen") == 1


def test_finished_runs_survive_an_interruption(crystal, tmp_path, monkeypatch):
    refined, refine = [], refinement.refine

    def interrupted(model, reflections, settings, *rest):
        refined.append(settings.ptls)
        if refined == [0.3, 0.9]:
            raise KeyboardInterrupt
        return refine(model, reflections, settings, *rest)

    monkeypatch.setattr("foldgauge.parallel.processes.MANY_CORES", 2)
    whole = foldgauge.xray_ensemble(*crystal, tmp_path / "whole", ptls=[0.3, 0.9], threads=2, **SHORT)  # on processes
    monkeypatch.setattr(refinement, "refine", interrupted)
    with pytest.raises(KeyboardInterrupt):
        foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=[0.3, 0.9], threads=1, **SHORT)
    resumed = foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=[0.3, 0.9], threads=1, **SHORT)
    assert refined == [0.3, 0.9, 0.9] and resumed.summary == whole.summary
    for value in (0.3, 0.9):
        assert foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=value, **SHORT).summary == whole.summary
    with pytest.raises(foldgauge.InputError, match="would replace"):
        foldgauge.xray_ensemble(tmp_path / "cut/ptls_0.3/ensemble.cif", crystal[1], tmp_path / "cut")
    with pytest.raises(foldgauge.InputError, match="result of `foldgauge ensemble xray`"):
        foldgauge.nmr_ensemble(ENSEMBLE, tmp_path / "cut")
    with pytest.raises(foldgauge.InputError, match="cannot be written"):
        foldgauge.xray_ensemble(*crystal, tmp_path / "cut/runs.tsv")
    assert foldgauge.xray_ensemble(*crystal, tmp_path / "cut", ptls=0.3, seed=1, **SHORT).summary != whole.summary
    assert refined[3:] == [0.3]


def test_runs_of_other_settings_and_inputs_stay_and_are_found_again(crystal, tmp_path, started, caplog):
    out, other = tmp_path / "out", tmp_path / "other.cif"
    other.write_bytes(crystal[0].read_bytes() + b"# edited\n")
    first = foldgauge.xray_ensemble(*crystal, out, ptls=[0.3, 0.9], threads=1, **SHORT)
    files = contents(out, "*") | contents(out, "ptls_*/*")
    for name in ("report.html", "foldgauge.json"):  # which state the values of pTLS that were asked for
        del files[Path(name)]
    second = foldgauge.xray_ensemble(*crystal, out, ptls=0.3, seed=1, threads=1, **SHORT)
    assert [path.name for path in out.glob("ptls_*")] == ["ptls_0.3"] and second.summary != first.summary
    assert f"kept as {out / 'other_runs/ptls_0.9'}" in caplog.text
    foldgauge.xray_ensemble(other, crystal[1], out, ptls=0.3, threads=1, **SHORT)
    origins = [json.loads(text)["origin"] for text in contents(out, "**/run.json").values()]
    assert sorted((Path(origin["model"]).stem, origin["seed"], origin["ptls"]) for origin in origins) == [
        ("model", 0, 0.3),
        ("model", 0, 0.9),
        ("model", 1, 0.3),
        ("other", 0, 0.3),
    ]
    assert foldgauge.xray_ensemble(*crystal, out, ptls=0.3, seed=1, **SHORT).summary == second.summary
    assert foldgauge.xray_ensemble(*crystal, out, ptls=0.3, **SHORT).summary == first.summary
    again = contents(out, "*") | contents(out, "ptls_*/*")
    assert again.items() >= files.items() and len(started) == 4
    # A command that fails moves nothing.
    other.write_bytes(as_source(fragment(20, 33), "nmr.cif").content)
    with pytest.raises(foldgauge.InputError, match="cell"):
        foldgauge.xray_ensemble(other, crystal[1], out, ptls=0.3, **SHORT)
    assert contents(out, "*") | contents(out, "ptls_*/*") == again


@pytest.mark.parametrize("name", ["ensemble.cif", "ensemble.pdb.gz", "run.json", "a later format"])
def test_a_run_that_cannot_be_used_is_kept_and_repeated(crystal, tmp_path, name):
    foldgauge.xray_ensemble(*crystal, tmp_path, threads=1, **SHORT)
    folder = tmp_path / "ptls_0.9"
    intact = contents(folder, "*")
    if name == "a later format":
        (folder / "run.json").write_text(json.dumps(json.loads(intact[Path("run.json")]) | {"format": 3}))
    else:
        (folder / name).unlink()  # It may be a hard link to the folder's own ensemble.
        (folder / name).write_bytes(intact[Path(name)][:-100])
    spoiled = contents(folder, "*")
    foldgauge.xray_ensemble(*crystal, tmp_path, threads=1, **SHORT)
    assert contents(folder, "*") == intact and contents(tmp_path / "other_runs/ptls_0.9", "*") == spoiled


def test_the_chosen_run_is_parsed_once_and_takes_no_room_twice(crystal, tmp_path, monkeypatch, caplog):
    parsed, parse = [], refinement.parse
    monkeypatch.setattr(refinement, "parse", lambda source: parsed.append(source) or parse(source))
    foldgauge.xray_ensemble(*crystal, tmp_path, threads=1, **SHORT)
    folder, files = tmp_path / "ptls_0.9", contents(tmp_path, "*")
    assert len(parsed) == 1 and (tmp_path / "ensemble.cif").samefile(folder / "ensemble.cif")
    assert gzip.decompress((folder / "ensemble.pdb.gz").read_bytes()) == files[Path("ensemble.pdb")]

    def unsupported(self, target):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", unsupported)
    foldgauge.xray_ensemble(*crystal, tmp_path, **SHORT)
    assert contents(tmp_path, "*") == files
    assert not (tmp_path / "ensemble.cif").samefile(folder / "ensemble.cif")
    (folder / "ensemble.pdb.gz").unlink()
    foldgauge.xray_ensemble(*crystal, tmp_path, **SHORT)
    assert "no ensemble.pdb" in caplog.text and not (tmp_path / "ensemble.pdb").exists()


def test_a_failed_run_costs_no_other(command, crystal, tmp_path, monkeypatch):
    refine = refinement.refine

    def failing(model, reflections, settings, *rest):
        if settings.ptls == 0.3:
            raise foldgauge.InputError("it blew up")
        return refine(model, reflections, settings, *rest)

    monkeypatch.setattr(refinement, "refine", failing)
    run = command("ensemble", "xray", *crystal, "-o", tmp_path, "--ptls=0.3,0.9", "--threads=1", *FLAGS)
    assert run.status == 1 and "pTLS 0.3 failed: it blew up" in run.err
    assert [(row["ptls"], row["failed_runs"]) for row in run.rows] == [("0.9", "1")]


def test_an_ensemble_that_fits_worse_exits_1(command, crystal, tmp_path, monkeypatch):
    monkeypatch.setattr("foldgauge.workflows.ensembles.CLEARLY_WORSE", -1)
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
        ([*crystal, "--members", "1001"], "from 2 to 1,000"),
        ([crystal[0], tmp_path / "none.mtz"], "no such file"),
        (crystal[::-1], "model.cif"),
        ([tmp_path / "nmr.pdb", crystal[1]], "cell"),
    ]:
        run = command("ensemble", "xray", *arguments, "-o", tmp_path / "out")
        assert run.status == 2 and cause in run.err.splitlines()[-1]
