"""Whole rounds: their layouts, their store, and the ways to run them."""

import contextlib
import errno
import functools
import gzip
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from samples import MODEL, MODELS, ROOT, ROUND, TARGET, atom_lines, in_chain, one_row, save, shifted

import foldgauge
from foldgauge import InputError
from foldgauge.io.files import open_output
from foldgauge.measures.gdt import GDT_TS
from foldgauge.options import Options
from foldgauge.parallel.store import key_parts

TABLES = ("scores.tsv", "ranking.tsv", "head_to_head.tsv")

assess = functools.partial(foldgauge.assess, landscapes=False)


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """Drawing the page takes most of a small round's time, and test_report.py covers it."""
    monkeypatch.setattr("foldgauge.workflows.rounds.assess.write_round_report", lambda *arguments: None)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A round that takes long enough to be interrupted, and its tables from one thread."""
    folder = tmp_path_factory.mktemp("large")
    shutil.copytree(ROUND / "targets", folder / "round/targets")
    for model in (ROUND / "models").glob("*/*"):
        (folder / "round/models" / model.parent.name).mkdir(parents=True, exist_ok=True)
        for number in range(1, 41):
            name = model.name.replace(".pdb", f"_TS{number}")
            content = gzip.compress(f"REMARK {number}\n".encode()) + model.read_bytes()
            (folder / "round/models" / model.parent.name / name).write_bytes(content)
    assess(folder / "round", folder / "out", threads=1)
    return folder / "round", tables(folder / "out")


@contextlib.contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_scores_are_those_of_score_and_rank_reads_them_back(command, tmp_path):
    done = command("assess", ROUND, "-o", tmp_path)
    scores, expected = pl.read_csv(tmp_path / "scores.tsv", separator="\t"), foldgauge.score(TARGET, MODELS)
    assert scores.columns[: 2 + expected.width] == ["unit", "group", "number", *expected.drop("chains").columns]
    assert scores.filter(unit="cytochrome")[expected.columns].drop("note").equals(expected.drop("note"))
    assert done.status == 0
    assert done.out == (tmp_path / "ranking.tsv").read_text() == command("rank", tmp_path / "scores.tsv").out
    assert list(done.rows[0])[:6] == ["rank", "group", "name", "units", "sum_z", "mean_z"]


def test_a_second_run_computes_only_what_is_new(tmp_path):
    folder, out = shutil.copytree(ROUND, tmp_path / "round"), tmp_path / "out"

    def counts(**options):
        done = assess(folder, out, formula="gdt_ts", **{"measures": "gdt_ts"} | options)
        return done.computed, done.reused

    assert counts() == (30, 0)
    (folder / "models/ldh/elm.pdb.gz").rename(folder / "models/ldh/oak.pdb.gz")
    shutil.copy(folder / "targets/mdh.pdb.gz", folder / "models/mdh/aster.pdb.gz")
    assert counts() == (1, 29)
    assert counts(search="thorough") == (30, 0)
    calls = []
    mine = foldgauge.Measure(name="mine", label="Mine", compute=lambda c: calls.append(c) or foldgauge.Score(1.0))
    assert counts(measures=mine) == (30, 0)
    assert counts(measures=[mine, "lddt"]) == (30, 0)
    assert (counts(measures=["lddt"]), len(calls)) == ((0, 30), 60)


def test_a_users_measure_is_never_stored_or_read_from_the_store(tmp_path):
    manifest = pl.DataFrame({"target": [TARGET], "model": [MODEL], "group": "a"})

    def value(measure):
        return assess(manifest, tmp_path, measures=["gdt_ts", measure], formula="gdt_ts").scores[0, 9]

    def constant(name, returned):
        return foldgauge.Measure(name=name, label=name, compute=lambda comparison: foldgauge.Score(returned))

    assert [value(constant("mine", returned)) for returned in (1.0, 2.0)] == [1.0, 2.0]
    real = one_row(TARGET, MODEL)["lddt"]
    assert [value(own) for own in (constant("lddt", 0.1), "lddt", constant("lddt", 0.2))] == [0.1, real, 0.2]


def test_a_new_option_is_part_of_the_key():
    @dataclass(frozen=True)
    class Later(Options):
        cutoff: float | None = None

    keys = [key_parts(own) for own in (Options(), Later(), Later(cutoff=0.0), Later(mapping="A:B"))]
    assert keys[0] == keys[1] and len({repr(key) for key in keys}) == 3


@pytest.mark.parametrize("kind", ["templates", "landscapes"])
@pytest.mark.parametrize("raised", ["pairing", "measure"])
def test_templates_and_landscapes_follow_the_revisions(tmp_path, monkeypatch, kind, raised):
    folder = shutil.copytree(ROUND, tmp_path / "round", ignore=shutil.ignore_patterns("?dh*", "tel*", "ku*", "che*"))

    def stored():
        foldgauge.assess(folder, tmp_path, measures="gdt_ts", formula="gdt_ts")
        return sum(len(pl.read_parquet(part)) for part in tmp_path.glob(f"store/{kind}.*"))

    before = stored()
    assert stored() == before > 0
    if raised == "pairing":
        monkeypatch.setattr("foldgauge.pairing.comparison.REVISION", 99)
    else:
        monkeypatch.setitem(vars(GDT_TS), "revision", 99)
    assert stored() == 2 * before


def submission(*models):
    blocks = [line for n, path in models for line in (f"MODEL  {n}", "PARENT N/A", *atom_lines(path), "TER", "END")]
    return ["PFRMAT TS", "TARGET T9999", *blocks]


def test_a_submission_numbers_its_own_models(tmp_path):
    files = {
        "a": {"backwards.ts": [(3, MODEL), (1, TARGET)]},
        "b": {"second.ts": [(2, MODEL)], "then_first.ts": [(1, TARGET)]},
        "c": {"x1.ts": [(1, TARGET)], "x2.ts": [(1, MODEL)]},  # Equal numbers say nothing.
        "d": {"T9999TS004_4": [(1, MODEL)]},  # The name goes first.
    }
    rows = [(str(save(tmp_path / n, submission(*own))), group) for group in files for n, own in files[group].items()]
    manifest = pl.DataFrame(rows, ["model", "group"], orient="row").with_columns(target=pl.lit(str(TARGET)))
    for _ in ("computed", "stored"):
        scores = assess(manifest, tmp_path / "out", formula="gdt_ts").scores
        assert scores.select("group", "number", pl.col("gdt_ts") == 100).rows() == [
            ("a", 3, False),
            ("a", 1, True),
            ("b", 2, False),
            ("b", 1, True),
            ("c", 1, True),
            ("c", 2, False),
            ("d", 4, False),
        ]


@pytest.mark.parametrize(
    ("files", "is_complex"),
    [
        ({"a_TS1": 2, "b_TS1": 2, **{f"c_TS{n}": 1 for n in range(1, 6)}}, True),
        ({"a_TS1": 1, "a_TS2": 2, "a_TS3": 2}, False),
        ({"a_TS1": 2, "b_TS6": 1, "c_TS1u": 1}, True),
        ({"a_TS1": 2, "b_TS1": "other protein", "c_TS1": "other protein"}, True),
        ({"a_TS1": "junk", "a_TS2": 1, "b_TS1": "junk"}, False),
        ({"T0001TS043_1": 1, "T0001TS43_2": 1, "b_TS1": 2}, True),
    ],
)
def test_each_groups_first_scorable_model_has_one_vote(tmp_path, files, is_complex):
    chain = in_chain(atom_lines(TARGET), "A")
    texts = {1: chain, 2: chain + shifted(in_chain(chain, "B"), 30), "junk": ["nothing"]}
    texts["other protein"] = atom_lines(ROUND / "targets/kunitz.pdb.gz")
    for name, kind in {"targets/T0001.pdb": 2, **{f"models/T0001/{name}": own for name, own in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        save(tmp_path / name, texts[kind])
    scores = assess(tmp_path, tmp_path / "out", formula="gdt_ts", measures="gdt_ts", models="best").scores
    assert set(scores["target_length"].drop_nulls()) == {len(foldgauge.Target(TARGET)) * (1 + is_complex)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": "hardest"}, "no unit has the class 'hardest'; there are FM"),
        ({"servers": True}, "no group is known to be a server"),
        ({"draw_members": True}, "no target is an ensemble"),
        ({"units": ["other"]}, "none of the listed units"),
    ],
)
def test_a_ranking_that_the_layout_rules_out_is_refused_before_scoring(tmp_path, options, cause):
    manifest = pl.DataFrame({"target": str(TARGET), "model": str(MODEL), "group": ["a", "b"], "class": "FM"})
    with pytest.raises(InputError, match=cause):
        assess(manifest, tmp_path, **options)
    assert not list(tmp_path.glob("store/*"))


def test_a_refused_ranking_costs_no_landscape(tmp_path):
    manifest = pl.DataFrame({"target": str(TARGET), "model": str(MODEL), "group": ["a", "b"], "number": 2})
    with pytest.raises(InputError, match="no scored model has the number 1"):
        foldgauge.assess(manifest, tmp_path, measures="gdt_ts", formula="gdt_ts")
    assert {part.name.partition(".")[0] for part in tmp_path.glob("store/*")} == {"scores", "pictures"}


def test_processes_give_the_table_of_threads(tmp_path, monkeypatch):
    expected = assess(ROUND, tmp_path / "threads", threads=1)
    monkeypatch.setattr("foldgauge.parallel.processes.MANY_CORES", 2)
    monkeypatch.setattr("foldgauge.parallel.workers.PATIENCE", 0)
    assert assess(ROUND, tmp_path / "processes", threads=2).scores.equals(expected.scores)


def test_a_store_of_format_1_is_read(tmp_path, monkeypatch):
    """The stored part was written for the examples without templates, with `rmsd_ca`, at revision 1 of the pairing."""
    monkeypatch.setattr("foldgauge.pairing.comparison.REVISION", 1)
    folder = shutil.copytree(ROUND, tmp_path / "round", ignore=shutil.ignore_patterns("templates"))
    shutil.copytree(ROOT / "tests/data/store_v1", tmp_path / "store")
    done = assess(folder, tmp_path, measures="rmsd_ca", formula="rmsd_ca")
    assert (done.computed, done.reused) == (0, 30)
    stored = done.scores.filter(model=str(folder / MODEL.relative_to(ROUND)))
    assert stored["rmsd_ca"][0] == pytest.approx(one_row(TARGET, MODEL)["rmsd_ca"])
    (tmp_path / "store/scores.v2.0.parquet").touch()
    with pytest.raises(InputError, match="later foldgauge"):
        assess(ROUND, tmp_path)


def test_casps_layout(tmp_path):
    folder = tmp_path / "round"
    files = [
        "T0001/T0001TS043_1",
        "T0001/T0001TS043_2-D2",
        "T0001/T0001TS043_3-D7",
        "T0009/x",
        "T0001/TR001TS043_1",
        "T0001TS005_1.gz",
    ]
    for name in [*(f"models/{file}" for file in files), "servers/Best-Server_TS1", "servers/mine.pdb"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODEL, folder / name)
    shutil.make_archive(folder / "models/T0001.3D.srv", "gztar", folder / "servers")
    (folder / "models/T0001/T0001TS006_1").write_text("nothing")
    (folder / "models/T0001/T0001TS007_1").write_bytes(MODEL.read_bytes() * 2)
    (folder / "targets").mkdir()
    for name in ("T0001.pdb.gz", "T0002.pdb.gz"):
        shutil.copy(TARGET, folder / "targets" / name)
    (folder / "Units.csv").write_text('Unit,Residues\nT0001-D1,"1-20,30-50"\nT0001-D2,51-103\nT0003-D1,1-9\n')
    (folder / "groups.csv").write_text("group;name;kind\n43;A7D;Human\n12;best-server;server\n")
    done = assess(folder, tmp_path / "out")

    both = {("043", 1), ("005", 1), ("006", 1), ("007", 1), ("007", 2), ("012", 1), ("mine", 1)}
    assert set(done.scores.filter(unit="T0001-D1")["group", "number"].rows()) == both
    assert set(done.scores.filter(unit="T0001-D2")["group", "number"].rows()) == both | {("043", 2)}
    first = done.scores.filter(group="043").row(0, named=True)
    assert (first["name"], first["lddt"]) == ("A7D", one_row(TARGET, MODEL, residues="1-20,30-50")["lddt"])
    assert done.scores.filter(status="error")["note"][0].startswith(f"{folder}/models/T0001/T0001TS006_1: no atom")
    assert {Path(name).name for name in done.not_assessed} == {
        "TR001TS043_1",
        "T0001TS043_3-D7",
        "T0009",
        "unit T0002",
        "unit T0003-D1",
    }
    assert done.ranking.table.filter(group="043")["name", "kind"].row(0) == ("A7D", "human")


def test_a_manifest_with_a_broken_target(command, tmp_path):
    shutil.copytree(ROUND, tmp_path / "data")
    rows = [f"data/targets/{u}.pdb.gz;data/models/{u}/{g}.pdb.gz;{g}" for u in ("ldh", "mdh") for g in ("aster", "elm")]
    rows += ["data/targets/ldh.pdb.gz;data/models/ldh;ASTER", "absent.pdb;data/models/ldh/elm.pdb.gz;elm"]
    (tmp_path / "m.csv").write_text("\n".join(["My benchmark", "Target;Model;Group", *rows]))
    done = command("assess", tmp_path / "m.csv", "-o", tmp_path / "out")
    scores = pl.read_csv(tmp_path / "out/scores.tsv", separator="\t")
    assert (done.status, [row["group"] for row in done.rows]) == (1, ["aster", "elm"])
    assert scores.filter(unit="ldh", group="aster")["number"].to_list() == [1, 2, 3, 4, 5, 6]
    assert "no such file" in scores.filter(unit="absent")["note"][0]
    assert [row["sum_z"] for row in done.rows] == [row["sum_z"] for row in command("rank", tmp_path / "out").rows]
    assert float(done.rows[0]["sum_z"]) > 0


def test_a_manifests_archive_is_numbered_by_name(tmp_path):
    with tarfile.open(tmp_path / "models.tar", "w") as archive:
        for file, name in ((MODEL, "ranked_10.pdb"), (ROOT / "LICENSE", "LICENSE"), (TARGET, "ranked_2.pdb")):
            archive.add(file, name)
    manifest = pl.DataFrame({"target": [TARGET], "model": [tmp_path / "models.tar"], "method": "mine"})
    scores = assess(manifest, tmp_path / "out").scores
    assert [Path(name).name for name in scores.sort("number")["model"]] == ["ranked_2.pdb", "ranked_10.pdb", "LICENSE"]


def test_threads_and_shards_give_the_same_tables(large, tmp_path):
    folder, expected = large
    shards = [assess(folder, tmp_path, shard=f"{index}/3", threads=3) for index in (1, 2, 3)]
    assert (sum(shard.computed for shard in shards), (tmp_path / "scores.tsv").exists()) == (1200, False)
    assert assess(folder, tmp_path).computed == 0
    assert tables(tmp_path) == expected


def test_a_killed_driver_resumes(large, tmp_path):
    folder, expected = large
    with started("foldgauge", "assess", folder, "-o", tmp_path, "--threads", 1, "--no-landscapes") as driver:
        wait_for(lambda: any(tmp_path.glob("store/*.parquet")))
        driver.send_signal(signal.SIGKILL)
    assert assess(folder, tmp_path).reused > 0
    assert tables(tmp_path) == expected


def test_two_runs_on_one_folder(large, tmp_path):
    folder, expected = large
    arguments = "foldgauge", "assess", folder, "-o", tmp_path, "--threads", 1, "--no-landscapes"
    with started(*arguments) as one, started(*arguments) as two:
        assert (one.wait(), two.wait()) == (0, 0)
    assert tables(tmp_path) == expected
    assert assess(folder, tmp_path).computed == 0


def test_a_cluster_that_loses_a_worker(large, tmp_path):
    import distributed

    folder, expected = large
    with contextlib.ExitStack() as stack:
        local = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        scheduler_file = "--scheduler-file", tmp_path / "scheduler.json"
        stack.enter_context(started("dask", "scheduler", *local, "--port", 0, *scheduler_file))
        worker = "dask", "worker", *local, *scheduler_file, "--nthreads", 1, "--no-nanny"
        doomed, _ = (stack.enter_context(started(*worker)) for _ in range(2))
        client = stack.enter_context(distributed.Client(scheduler_file=str(scheduler_file[1]), set_as_default=False))
        client.wait_for_workers(2, 120)
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(assess, folder, tmp_path, cluster=client.scheduler.address)
            wait_for(lambda: run.done() or any(tmp_path.glob("store/*.parquet")))
            assert not run.done(), run.result()
            doomed.kill()
            assert run.result(120).computed == 1200
    assert tables(tmp_path) == expected


def test_a_damaged_part_is_computed_again(tmp_path, caplog):
    for shard in ("1/2", "2/2", None):
        assess(ROUND, tmp_path, shard=shard)
    expected, part = tables(tmp_path), min(tmp_path.glob("store/*.parquet"))
    lost, damaged = len(pl.read_parquet(part)), bytearray(part.read_bytes())
    damaged[len(damaged) // 3] ^= 1
    part.write_bytes(damaged)
    assert assess(ROUND, tmp_path).computed == lost < 30
    assert "is damaged" in caplog.text
    assert tables(tmp_path) == expected


def test_a_full_disk_loses_nothing_that_is_stored(command, tmp_path, monkeypatch):
    stored = assess(ROUND, tmp_path, shard="1/2").computed

    def write_half(path, data):
        with open_output(path) as file:
            file.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("foldgauge.parallel.store.write_file", write_half)
        done = command("assess", ROUND, "-o", tmp_path)
    assert (done.status, "No space left" in done.err, len(list((tmp_path / "store").iterdir()))) == (2, True, 1)
    assert assess(ROUND, tmp_path).reused == stored


def test_casp13_ranks_as_its_published_scores_do(data, tmp_path):
    ours = assess(data / "casp13", tmp_path).ranking
    assert (len(ours.units), len(ours.groups), "T0951-D1" in ours.units) == (22, 10, False)
    published = foldgauge.rank(data / "casp13/tables").scores.join(
        ours.counted, on=["unit", "group", "number"], how="semi"
    )
    tiers = dict(ours.table["group", "tier"].rows())
    order = [tiers[group] for group in foldgauge.rank(published).table["group"]]
    assert order == sorted(order)


@pytest.fixture
def two_proteins(tmp_path):
    """A target with the chains K and U, and a model of each."""
    names = {"K": "kunitz", "U": "chemokine"}
    lines = [own for c, name in names.items() for own in in_chain(atom_lines(ROUND / f"targets/{name}.pdb.gz"), c)]
    models = ROUND / "models/kunitz/elm.pdb.gz", ROUND / "models/chemokine/aster.pdb.gz"
    return str(save(tmp_path / "both.pdb", lines)), *map(str, models)


def counted(done):
    return done.ranking.counted["unit", "group", "gdt_ts"].rows()


def test_models_of_different_proteins_are_never_ranked_together(two_proteins, tmp_path):
    """Both groups have the same two models, in another order, so they must tie on each protein."""
    target, k, u = two_proteins
    manifest = pl.DataFrame({"target": target, "model": ["absent.pdb", k, u, u, k], "group": [*"XXXYY"]})
    values = {chain: one_row(target, model, chain=chain)["gdt_ts"] for chain, model in (("K", k), ("U", u))}
    expected = [(f"both[{chain}]", group, value) for chain, value in values.items() for group in "XY"]
    for options in ({"landscapes": True}, {"units": ["both"]}):
        done = assess(manifest, tmp_path / "out", formula="gdt_ts", **options)
        assert (counted(done), done.failed["model"].to_list()) == (expected, ["absent.pdb"])
    cuts = pl.DataFrame({"unit": ["both", "both-D1"], "residues": [None, "1-40"]})
    done = assess(manifest.join(cuts, how="cross"), tmp_path / "out", formula="gdt_ts")
    assert done.ranking.units == ["both-D1[K]", "both-D1[U]"]


@pytest.mark.parametrize("in_one_file", [False, True])
def test_one_groups_other_protein_is_an_error(two_proteins, tmp_path, in_one_file):
    target, k, u = two_proteins
    models = [line for path in (k, u) for line in ("MODEL", *atom_lines(Path(path)), "ENDMDL")]
    odd = [str(save(tmp_path / "two.pdb", models))] if in_one_file else [k, u]
    manifest = pl.DataFrame({"target": target, "model": [*odd, u], "group": [*"X" * len(odd), "Y"]})
    done = assess(manifest, tmp_path / "out", formula="gdt_ts", models="best")
    assert counted(done) == [("both", group, one_row(target, u, chain="U")["gdt_ts"]) for group in "XY"]
    assert done.failed["group"].to_list() == ["X"]


def test_an_unranked_model_makes_no_unit(two_proteins, tmp_path):
    target, k, u = two_proteins
    sixth = [str(shutil.copy(k, tmp_path / f"{group}_TS6.pdb.gz")) for group in "XY"]
    manifest = pl.DataFrame({"target": target, "model": [u, u, *sixth], "group": [*"XYXY"], "number": [1, 1, 6, 6]})
    assert set(assess(manifest, tmp_path / "out", formula="gdt_ts").scores["unit"]) == {"both"}


def test_the_library_tells_of_failed_models(tmp_path, caplog):
    manifest = pd.DataFrame({"target": [TARGET] * 2, "model": [MODEL, "absent.pdb"], "group": ["<a>", "b"]})
    done = assess(manifest, tmp_path)
    assert "1 of 2 rows are errors" in caplog.text
    assert repr(done).startswith(f"1 models scored, 1 failed. The report is {tmp_path / 'report.html'}")
    assert all(text in done._repr_html_() for text in ("1 failed", "&lt;a&gt;", "sum_z", "gdt_ts_mean"))


def test_an_empty_shard_option_is_no_whole_run(tmp_path):
    with pytest.raises(InputError, match="I/N"):
        assess(ROUND, tmp_path, shard="")
