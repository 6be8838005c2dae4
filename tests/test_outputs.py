"""Outputs replace neither inputs nor the results of other commands."""

import hashlib
import importlib.metadata
import inspect
import json
import os
import pkgutil
import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from samples import ENSEMBLE, ROUND, atom_lines, save

import foldgauge
from foldgauge import InputError, cli
from foldgauge.io.provenance import provenance, recording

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
        "score target round/models --superposed round/models/c/new",
        "score target b -o x.tsv --per-residue ./x.tsv",
        "score target b -o round/foldgauge.json",
        "measures -o round",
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
    assert "`foldgauge ensemble nmr`" in run("landscape target b -o out").err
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


FOLDERS = [
    f"assess round -o {{}} {QUICK}",
    "study round -o {} --experiment nmr",
    "landscape target a.pdb b -o {}",
    "ensemble nmr target -o {}",
    "ensemble xray model.cif data.mtz -o {} --equilibration 1 --acquisition 1 --members 2",
    "score target a.pdb b --measures gdt_ts --superposed {}",
    "align target a.pdb b --baseline {}",
]


@pytest.mark.parametrize("line", FOLDERS, ids=lambda line: "-".join(line.split()[:2]))
def test_no_command_touches_foreign_files_or_inputs_in_its_folder(line, run, crystal, tmp_path):
    """A clean run tells the names. Then each is taken by a user's file, and by a link to an input."""
    for file in crystal:
        shutil.copy(file, tmp_path)
    assert run(line.format("clean")).status == 0
    names = sorted(path.relative_to(tmp_path / "clean") for path in contents(tmp_path / "clean"))
    record = json.loads(Path("clean/foldgauge.json").read_text())
    for name, checksum in record["files"].items():
        assert hashlib.sha256(Path("clean", name).read_bytes()).hexdigest() == checksum
    names = [name for name in names if name.parts[0] != "store" and not name.name.startswith(".")]
    assert {*record["files"], "foldgauge.json"} == {name.as_posix() for name in names if "ptls" not in name.parent.name}
    figures = [name for name in names if name.parts[0] == "figures"]
    inputs = [word for word in line.split()[1:] if Path(word).is_file()] or [
        "round/models/c/b",
        "round/targets/c.pdb.gz",
    ]
    rng = random.Random(line)

    def write_own(path):
        path.write_text("mine")

    def symlink(path):
        path.symlink_to(tmp_path / rng.choice(inputs))

    def hard_link(path):
        path.hardlink_to(rng.choice(inputs))

    def attempt(taken, make):
        shutil.rmtree("out", ignore_errors=True)
        for name in taken:
            Path("out", name).parent.mkdir(parents=True, exist_ok=True)
            make(Path("out", name))
        before = contents(tmp_path)
        return run(line.format("out")).status, before, contents(tmp_path)

    for name in sorted({*names} - {*figures}):
        for make in (write_own, symlink, hard_link):
            status, before, after = attempt([name], make)
            assert (status, after == before) == (2, True), (name, make)
    others = ["notes.txt", "figures/mine.svg", "figures/view_mine.svg", "store/scores.v1.mine.parquet", "ptls_mine/x"]
    status, before, after = attempt([*figures, *others], rng.choice([write_own, symlink]))
    assert (status, after.items() >= before.items()) == (0, True)


@pytest.mark.parametrize(
    "line",
    [
        *(f"score target round/models {flag} {{}}.tsv" for flag in ("-o", "--per-residue", "--per-interface")),
        "score target round/models --gdt-curve {}.csv",
        "score target round/models --report {}.html",
        "validate round/models --details {}.tsv",
        "align target round/models --alignment {}.tsv",
        "uncertainty target round/models --per-member {}.json",
        "uncertainty target round/models --report {}.html",
        "compare target a.pdb b --among round/models --report {}.html",
        "ensemble stats round/models -o {}.tsv",
        "ensemble forms round/models --report {}.html",
    ],
)
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_named_file_replaces_an_input_through_a_link(line, link, run, tmp_path):
    link(tmp_path / "round/models/c/b", line.split()[-1].format("link"))
    before, done = contents(tmp_path), run(line.format("link"))
    assert (done.status, "would replace the input" in done.err, contents(tmp_path)) == (2, True, before)


def test_results_in_a_folder_are_replaced_by_their_own_command_alone(run, tmp_path):
    assert run(f"assess round -o out {QUICK} --no-landscapes").status == 0
    before = contents(tmp_path)
    part = next(Path("out/store").glob("scores.*"))
    Path("link.html").symlink_to("out/report.html")
    for line in (
        "progress out -o out/report.html",
        "progress out -o link.html",
        "progress out -o out/figures/template_gain.svg",
        "rank out/scores.tsv --formula gdt_ts -o out/ranking.tsv",
        "measures -o out/templates.tsv",
        f"score target b -o {part}",
        f"assess round -o out {QUICK} --class TBM",
    ):
        assert run(line).status == 2, line
    with pytest.raises(InputError, match="foldgauge assess"):
        foldgauge.write_round_report(foldgauge.rank("out", formula="gdt_ts"), "out/report.html")
    Path("link.html").unlink()
    assert contents(tmp_path).items() >= before.items()
    assert [run("progress out -o out/progress.tsv").status for _ in range(2)] == [0, 0]


def test_an_edited_result_is_the_users(run):
    assert run("landscape target a.pdb b -o out").status == 0
    figure = next(Path("out/figures").iterdir())
    figure.write_text("retouched")
    done = run("landscape target a.pdb b -o out")
    assert (done.status, "it stays" in done.err, figure.read_text()) == (0, True, "retouched")
    Path("out/landscape.tsv").write_text("annotated")
    assert "has been changed" in run("landscape target a.pdb b -o out").err


@pytest.mark.parametrize("failing", ["foldgauge.report.page._write", "foldgauge.io.outputs.shutil.move"])
def test_a_run_that_dies_while_writing_can_be_repeated(run, tmp_path, monkeypatch, failing):
    assert run("ensemble nmr target -o out").status == 0
    before, moves, move = contents(tmp_path / "out"), iter([1, 1]), shutil.move

    def die(*arguments):
        if "move" not in failing or not next(moves, 0):
            raise KeyboardInterrupt
        move(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(failing, die)
        assert run("ensemble nmr target -o out --threshold 2").status == 130
    assert (contents(tmp_path / "out") == before) == ("move" not in failing)
    assert run("ensemble nmr target -o out").status == 0
    assert contents(tmp_path / "out") == before


def test_structures_of_several_runs_gather_in_one_folder(run):
    for model in ("a.pdb", "b", "b"):
        assert run(f"score target {model} --measures gdt_ts --superposed out").status == 0
    assert sorted(path.name for path in Path("out").glob("*.pdb")) == ["a_superposed.pdb", "b_superposed.pdb"]
    assert "would replace the input" in run("score target a.pdb out/a_superposed.pdb --superposed out").err
    (result,) = foldgauge.score_each("target", "a.pdb")
    with pytest.raises(InputError, match="would replace the input"):
        result.write_superposed("a")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_replaced_file_keeps_its_mode(run, mode):
    lines = "score target b -o scores.tsv", "ensemble nmr target -o out"
    for line, path in zip(lines, map(Path, ["scores.tsv", "out/ensemble.cif"]), strict=True):
        run(line)
        path.chmod(mode)
        assert (run(line).status, path.stat().st_mode & 0o777) == (0, mode)


def test_results_state_their_version_and_settings(run):
    version = importlib.metadata.version("foldgauge")
    run("score target b --search thorough -o scores.parquet --report scores.html")
    foldgauge.landscape("target", ["a.pdb", "b"], "out", search="thorough", residues="5-60")
    stated = json.loads(pl.read_parquet_metadata("scores.parquet")["foldgauge"])
    assert (stated["version"], stated["command"]) == (version, "score")
    assert stated["settings"].items() >= {"search": "thorough", "protocol": "current"}.items()
    record = json.loads(Path("out/foldgauge.json").read_text())
    assert record.items() >= {"format": 1, "version": version, "command": "landscape"}.items()
    assert record["settings"].items() >= {"search": "thorough", "residues": "5-60"}.items()
    for page in ("scores.html", "out/report.html"):
        assert all(text in Path(page).read_text() for text in (f"foldgauge {version}", "search = thorough"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "later foldgauge"), ({"files": {"../b": ""}}, "damaged"), ({"x": 1}, "damaged")],
)
def test_a_record_that_cannot_be_trusted_is_refused(run, change, cause):
    run("score target b --measures gdt_ts --superposed out")
    record = Path("out/foldgauge.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    assert cause in run("score target b --superposed out").err


def test_no_path_of_an_output_is_a_setting():
    """Every option of a command that takes a path is an output, unless it is listed here."""
    modules = [importlib.import_module(f"foldgauge.cli.{found.name}") for found in pkgutil.iter_modules(cli.__path__)]
    stated = set()
    for function in (value for module in modules for value in vars(module).values() if inspect.isfunction(value)):
        options = [
            option
            for option in inspect.signature(function).parameters.values()
            if option.kind is option.KEYWORD_ONLY and "Path" in str(option.annotation)
        ]
        with recording("", inspect.Signature(options).bind(**{option.name: Path("x") for option in options})):
            stated |= {*provenance()["settings"]}
    assert stated == {"sd_table", "scores", "clusters", "units", "groups"}


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="this system has no names for descriptors")
@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("line", ["measures -o", "rank scores.csv --formula gdt_ts -o"])
def test_a_descriptor_is_continued(run, line, mode):
    Path("scores.csv").write_text("unit,group,gdt_ts\nU,a,50\n")
    run(f"{line} table.tsv")
    with Path("log").open(mode, buffering=0) as log:
        Path("stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before\n")
        assert run(f"{line} stdout").status == 0
        log.write(b"after\n")
    assert Path("log").read_bytes() == b"before\n" + Path("table.tsv").read_bytes() + b"after\n"


def test_several_outputs_may_be_discarded(run):
    assert run(f"score target b --measures gdt_ts -o {os.devnull} --per-residue {os.devnull}").status == 0


@pytest.mark.parametrize("between", [[], ["align target b --baseline out"]])
def test_an_edited_structure_is_refused_before_the_work(run, monkeypatch, between):
    line = "score target b --measures gdt_ts --superposed out"
    run(line)
    Path("out/b_superposed.pdb").write_text("mine")
    assert [run(other).status for other in between] == [0] * len(between)
    monkeypatch.setattr("foldgauge.scoring.batch.read_target", None)
    assert "has been changed" in run(line).err


@pytest.mark.parametrize(("line", "name"), [(0, "store"), (0, "figures"), (1, "figures"), (2, "figures")])
def test_a_file_in_a_subfolders_place_is_refused_before_the_work(run, line, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert f"out: cannot be written ({Path('out', name)} is not a folder)" in run(FOLDERS[line].format("out")).err
    assert [path.name for path in Path("out").iterdir()] == [name]


def test_rank_protects_exactly_the_tables_that_it_reads(run):
    Path("out").mkdir()
    Path("out/T1.csv").write_text("unit,group,gdt_ts\nU,a,50\n")
    assert "would replace the input" in run("rank out --formula gdt_ts -o out/T1.csv").err
    assert [run("rank out --formula gdt_ts -o out/mine.json").status for _ in range(2)] == [0, 0]
    shutil.copy("out/T1.csv", "out/scores.tsv")
    assert [run("rank out --formula gdt_ts -o out/mine.tsv").status for _ in range(2)] == [0, 0]
    assert "would replace the input" in run("rank out --formula gdt_ts -o out/scores.tsv").err
