"""`benchmark` and `assess` find predictors' samples, and take the most confident first."""

import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from oligomers import jostled, monomer, symmetric, write
from samples import EXAMPLES, changed, one_row

import foldgauge
from foldgauge import InputError
from foldgauge.io.sources import Source
from foldgauge.workflows.rounds.matching import TargetNames

PROTEIN = monomer("cytochrome")
TARGETS = {
    "1mon": [PROTEIN],
    "2hom": symmetric(monomer(length=50), "C2"),
    "3het": [PROTEIN.take(slice(55)), PROTEIN.take(slice(57, None))],
    "4pep": [PROTEIN.take(slice(85)), PROTEIN.take(slice(88, None))],
}
SCORES = {(1, 0): 0.31, (1, 1): 0.52, (3000000000, 0): 0.93, (3000000000, 1): 0.74}


def predict(folder, chains, rng, job=None):
    """AlphaFold 3's layout. The sample that sorts third is the most confident."""
    job = job or folder.name
    for (seed, sample), score in SCORES.items():
        stem = folder / f"seed-{seed}_sample-{sample}/{job}_seed-{seed}_sample-{sample}"
        write(stem.with_name(f"{stem.name}_model.cif"), jostled(chains, rng, 3 * (1 - score)))
        summary = {"ranking_score": score, "ptm": 0.5, "iptm": score}
        stem.with_name(f"{stem.name}_summary_confidences.json").write_text(json.dumps(summary))
    return folder


@pytest.fixture
def folders(tmp_path, rng):
    for name, chains in TARGETS.items():
        write(tmp_path / f"natives/{name.upper()}.cif", chains)
        predict(tmp_path / "new" / name, chains, rng)
        if name != "3het":
            write(tmp_path / f"old/pred_{name}.pdb", jostled(chains, rng, 2))
    write(tmp_path / "old/9odd.pdb", [PROTEIN])
    return tmp_path / "natives", {"new": tmp_path / "new", "old": tmp_path / "old"}


def run(targets, predictions, output, **options):
    return foldgauge.benchmark(targets, predictions, output=output, measures="lddt,dockq", **options)


def test_samples_have_the_scores_of_score_and_the_most_confident_first(folders, tmp_path, caplog):
    done = run(*folders, tmp_path / "out")
    new = done.samples.filter(predictor="new")
    assert new["category"].to_list() == [c for c in ("monomer", "homomer", "heteromer", "peptide") for _ in SCORES]
    assert new["ranking_score"].to_list() == sorted(SCORES.values(), reverse=True) * 4
    assert new["seed", "sample", "rank", "iptm"].row(0) == (3000000000, 0, 1, 0.93)
    for row in done.samples.filter(status="ok").to_dicts():
        alone = one_row(folders[0] / f"{row['unit']}.cif", row["model"], measures="lddt,dockq")
        assert (row["lddt"], row["dockq"]) == (alone["lddt"], alone["dockq"])
    types = dict(done.interfaces["unit", "type"].rows())
    assert types == {"2HOM": "protein-protein", "3HET": "protein-protein", "4PEP": "protein-peptide"}
    (top,) = done.summary.filter(predictor="new", category="all", measure="lddt", selection="top")["mean"]
    assert top == pytest.approx(new.filter(rank=1)["lddt"].mean())
    assert done.failures["unit", "predictor", "status"].rows() == [("3HET", "old", "missing")]
    assert "9odd.pdb" in caplog.text and "9odd.pdb" in done.report.read_text()


def test_a_manifest_an_archive_shards_and_the_table_all_give_one_summary(folders, tmp_path, caplog):
    targets, predictions = folders
    expected = run(*folders, tmp_path / "a")
    rows = expected.samples.filter(status="ok").reverse().select("unit", "model", "seed", "ranking_score", "predictor")
    manifest = rows.with_columns(target=pl.format("{}/{}.cif", pl.lit(str(targets)), "unit"))
    packed = predictions | {"new": shutil.make_archive(tmp_path / "packed", "gztar", predictions["new"])}
    for shard in ("1/2", "2/2"):
        assert run(*folders, tmp_path / "d", shard=shard).report is None
    caplog.clear()
    found = [run(*folders, tmp_path / "d")]
    assert "Scored 0 models (19 reused" in caplog.text
    found += [run(manifest, (), tmp_path / "b"), run(targets, packed, tmp_path / "c")]
    found.append(foldgauge.benchmark(scores=tmp_path / "a/samples.tsv", output=tmp_path / "e"))
    keys = ["predictor", "measure", "selection"]
    for done in found:
        means, wanted = (d.summary.filter(category="all").sort(keys)["mean"].to_list() for d in (done, expected))
        assert means == pytest.approx(wanted)


def test_a_second_run_reads_only_the_files_that_changed(folders, tmp_path, monkeypatch):
    monkeypatch.setattr("foldgauge.workflows.rounds.fingerprints._SETTLED", -1)
    before = run(*folders, tmp_path / "out").samples
    changed_file, other = (Path(name) for name in before["model"][:2])
    times = changed_file.stat()
    changed_file.write_bytes(other.read_bytes().ljust(times.st_size))
    os.utime(changed_file, ns=(times.st_atime_ns, times.st_mtime_ns))
    read, in_memory = [], Source.in_memory
    monkeypatch.setattr(Source, "in_memory", lambda self, *name: read.append(self.name) or in_memory(self, *name))
    after = run(*folders, tmp_path / "out").samples
    assert [name for name in read if "natives" not in name] == [str(changed_file)]
    assert after["lddt"][0] == before["lddt"][1] and after[1:].equals(before[1:])


def test_other_jobs_templates_and_copies_are_no_samples(tmp_path, rng, caplog):
    write(tmp_path / "natives/t1.cif", [PROTEIN])
    folder = predict(tmp_path / "p/batch_t1/t1", [PROTEIN], rng).parent
    shutil.make_archive(folder / "t1", "zip", folder, "t1")
    predict(folder / "t2", [PROTEIN], rng)
    for name in ("t1/native.cif", "t1/templates/1abc.cif"):
        write(folder / name, [PROTEIN])
    samples = run(tmp_path / "natives", {"p": tmp_path / "p"}, tmp_path / "out").samples
    assert samples["ranking_score"].to_list() == sorted(SCORES.values(), reverse=True)
    assert not samples["model"].str.contains("t2").any() and "native.cif" in caplog.text


def test_a_job_serves_all_the_units_of_its_target(tmp_path, rng):
    write(tmp_path / "natives/t1.cif", [PROTEIN])
    (tmp_path / "natives/units.tsv").write_text("unit\ttarget\tresidues\nfirst\tt1\t1-50\nsecond\tt1\t51-103\n")
    done = run(tmp_path / "natives", {"p": predict(tmp_path / "t1", [PROTEIN], rng)}, tmp_path / "out")
    assert done.samples.filter(rank=1)["unit", "matched"].rows() == [("first", 50), ("second", 53)]


def test_a_manifest_s_single_files_have_their_predictor_s_scores(tmp_path, rng):
    target = write(tmp_path / "t.pdb", [PROTEIN])
    models = sorted(map(str, predict(tmp_path / "t", [PROTEIN], rng).glob("*/*.cif")))
    listed = pl.DataFrame({"target": str(target), "model": models, "group": "g"})
    assert assessed(listed, tmp_path / "a")["number"].to_list() == [4, 3, 1, 2]
    stated = listed.with_columns(ranking_score=pl.Series([4, 3, 2, 1]))
    assert assessed(stated, tmp_path / "a")["number"].to_list() == [1, 2, 3, 4]


def test_an_interface_is_one_unit_whichever_copies_a_sample_takes(tmp_path, rng):
    first = TARGETS["3het"]
    second = [changed(chain, xyz=chain.xyz + 100) for chain in jostled(first, rng, 2)]
    target = write(tmp_path / "t.cif", [*first, *second])
    predictions = {name: write(tmp_path / f"{name}.pdb", chains) for name, chains in (("a", first), ("b", second))}
    done = run(target, predictions, tmp_path / "out")
    assert done.interfaces["interface", "chain_1"].rows() == [("A:B", "A"), ("A:B", "C")]
    assert done.failures.is_empty()


def test_a_broken_model_fails_and_a_broken_target_does_not(folders, tmp_path, command):
    (folders[0] / "2HOM.cif").write_text("no structure")
    next((tmp_path / "new/1mon/seed-3000000000_sample-0").glob("*.cif")).write_text("")
    done = command("benchmark", folders[0], f"new={tmp_path / 'new'}", "-o", tmp_path / "out", "--measures", "lddt")
    counts = {row["selection"]: (row["units"], row["failed"]) for row in done.rows if row["category"] == "all"}
    assert (done.status, counts["top"], counts["oracle"], "2HOM" in done.err) == (1, ("3", "1"), ("3", "0"), True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("natives", "NAME=FOLDER"),
        ("natives new", "NAME=FOLDER"),
        ("natives new=nowhere", "no such folder"),
        ("nowhere new=new", "no such file or folder"),
        ("natives new=new --scores s.tsv", "no targets"),
    ],
)
def test_mistakes_are_named(arguments, message, folders, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = command("benchmark", *arguments.split(), "-o", "out")
    assert (done.status, message in done.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("7XYZ/model.pdb", "7xyz"),
        ("fold_7xyz_a_run2.cif", "7xyz_A"),
        ("runs/7xyz-run2/1.pdb", "7xyz"),
        ("8abc.pdb.gz", "8abc-assembly1"),
        ("1/best.pdb", "1"),
        ("7xyz_model_1.pdb", "7xyz"),
        ("7xyzw.pdb", None),
        ("other_model_1.pdb", None),
        ("9two.pdb", None),
        ("7xyz_and_1st.pdb", None),
    ],
)
def test_a_file_is_matched_by_its_names(path, target):
    names = TargetNames(["7xyz", "7xyz_A", "8abc-assembly1", "1", "1st", "9two_A", "9two_B"])
    if target:
        assert names.find(Source(f"top/{path}"), "top").target == target
    else:
        with pytest.raises(InputError):
            names.find(Source(f"top/{path}"), "top")


def assessed(source, output):
    return foldgauge.assess(source, output, measures="gdt_ts", formula="gdt_ts", landscapes=False).scores


def test_a_round_numbers_samples_by_confidence_whatever_the_job_s_name(tmp_path, rng):
    write(tmp_path / "round/targets/t.pdb", [PROTEIN])
    for group, job in (("first", "a2"), ("second", "t2"), ("t", "t")):
        predict(tmp_path / "round/models/t" / group, [PROTEIN], rng, job)
    scores = assessed(tmp_path / "round", tmp_path / "out")
    first = dict(scores.filter(number=1)["group", "ranking_score"].rows())
    assert first == dict.fromkeys(("first", "second", "AlphaFold 3"), 0.93)
    assert len(scores) == 12


def test_a_manifest_s_scores_decide_and_a_choice_by_name_is_announced(tmp_path, rng, caplog):
    target = write(tmp_path / "t.pdb", [PROTEIN])
    models = [str(write(tmp_path / f"m/{name}.pdb", jostled([PROTEIN], rng, 1))) for name in "abc"]
    listed = pl.DataFrame({"target": str(target), "model": models, "group": "g", "ranking_score": [0.2, None, 0.7]})
    assert assessed(listed, tmp_path / "a")["number"].to_list() == [2, 3, 1]
    assert "names decide" not in caplog.text
    assessed(pl.DataFrame({"target": [str(target)], "model": str(tmp_path / "m"), "group": "g"}), tmp_path / "b")
    assert "Nothing says which model of g is the first, so their names decide" in caplog.text


def test_a_predictor_s_own_order_goes_before_its_rounded_scores(tmp_path):
    rows = {"unit": "t", "predictor": "p", "rank": [1, 2], "ranking_score": [0.80, 0.81], "dockq": [0.6, 0.1]}
    tables = pl.DataFrame(rows), pl.DataFrame(rows).drop("rank")
    assert [foldgauge.benchmark(scores=table, output=tmp_path).overview()["top"][0] for table in tables] == [0.6, 0.1]


def test_the_example_has_every_category(tmp_path):
    folders = {name: EXAMPLES / "benchmark" / name for name in ("one", "two")}
    samples = run(EXAMPLES / "benchmark/natives", folders, tmp_path).samples
    assert set(samples["category"]) == {"monomer", "homomer", "heteromer", "peptide"}
    assert samples.filter(status="ok")["plddt"].is_between(20, 100).all()
