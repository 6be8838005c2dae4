"""Outputs replace neither inputs nor the results of other commands."""

import json
import shutil

import pytest
from samples import ENSEMBLE, ROUND, atom_lines, save

import foldgauge
from foldgauge import InputError

QUICK = "--measures gdt_ts --formula gdt_ts"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """In a folder with an ensemble, two models, and a round of them."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ENSEMBLE, "target")
    for folder in ("round/targets", "round/models/c", "round/templates/c"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ENSEMBLE, "round/targets/c.pdb.gz")
    for name, model in {"a.pdb": "aster", "b": "birch"}.items():
        for folder in (".", "round/models/c", "round/templates/c"):
            save(tmp_path / folder / name, atom_lines(ROUND / f"models/chemokine/{model}.pdb.gz"))
    return lambda line: command(*line.split())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "score target --report a.pdb b",
        "score target b --format tsv -o b",
        "score target round/models --format tsv -o round/models/c/b",
        "uncertainty target b --report target",
        "uncertainty target b --format csv -o target",
        "compare target a.pdb b --report b",
        "compare target a.pdb b --format json -o b",
        "align target b --format tsv -o target",
        "validate b --format tsv -o b",
        "ensemble stats target --format tsv -o a.pdb",
    ],
)
def test_inputs_are_spared(line, run, tmp_path):
    before = contents(tmp_path)
    assert (run(line).status, contents(tmp_path)) == (2, before)


def test_an_ensemble_is_not_written_over_its_source(run, tmp_path):
    path = shutil.copy(ENSEMBLE, tmp_path / "round/ensemble.pdb")
    for source in ([path], iter([path]), foldgauge.read_structures(path), foldgauge.Target(path)):
        with pytest.raises(InputError, match="would replace"):
            foldgauge.nmr_ensemble(source, "round")


def test_an_ensembles_folder(run, tmp_path):
    models = [["MODEL", *atom_lines(ENSEMBLE)[: len(atom_lines(ENSEMBLE)) // 12], "ENDMDL"]] * 2
    save(tmp_path / "crystal", ["EXPDTA    X-RAY DIFFRACTION", *models[0], *models[1]])
    assert run("ensemble nmr crystal -o out").status == 0
    assert json.loads((tmp_path / "out/summary.json").read_text())["experiment"] == "xray"
    assert (tmp_path / "out/ensemble.pdb").read_text().startswith("EXPDTA    X-RAY")
    for line in ("score out b", "align out b", "landscape out b -o map"):
        assert "ensemble.cif" in run(line).err
    assert "`foldgauge ensemble`" in run("landscape target b -o out").err
    assert run("landscape target a.pdb b -o map").status == 0
    assert "`foldgauge landscape`" in run("ensemble nmr target -o map").err


def test_a_shared_folder(run, tmp_path):
    out = tmp_path / "out"
    assert run("study round -o out --experiment nmr").status == 0
    study, figures = (out / "report.html").read_bytes(), contents(out / "figures")
    assert run(f"assess round -o out {QUICK}").status == 0
    assert (out / "study.html").read_bytes() == study
    before = contents(out)
    for line in (
        "landscape target b -o out",
        "ensemble nmr target -o out",
        "progress out -o out/unit_summary.tsv",
        "rank out/scores.tsv --formula gdt_ts --head-to-head out/scores.tsv",
        f"assess round -o out {QUICK} --units out/unit_summary.tsv",
    ):
        assert (run(line).status, contents(out)) == (2, before), line
    optional = {out / "figures/template_gain.svg", out / "figures/view_c.svg"}
    assert optional <= set(before)
    shutil.rmtree("round/templates")
    assert run(f"assess round -o out {QUICK} --no-landscapes").status == 0
    left = contents(out / "figures")
    assert (optional & set(left), figures.items() <= left.items()) == (set(), True)
