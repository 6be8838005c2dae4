"""Ligands in `assess` and `benchmark`: one set for each target, and the rules of success."""

import gzip

import polars as pl
import pytest
from samples import EXAMPLES, in_chain, one_row, put, save, shifted

import foldgauge

LINES = gzip.decompress((EXAMPLES / "ligand/dhfr.pdb.gz").read_bytes()).decode().splitlines()
PROTEIN = [line for line in LINES if line.startswith("ATOM")]
DRUG = [line for line in LINES if line.startswith("HETATM")]


def ion(symbol, atom):
    """It lies 2.5 Å from one of the protein's atoms."""
    line = put(put(put(PROTEIN[atom], 1, "HETATM"), 13, f"{symbol}    {symbol} A 400"), 77, symbol)
    return in_chain(shifted([line], 2.5), symbol[0])


ZINC, BUFFER = ion("ZN", 100), ion("CL", 900)


@pytest.fixture
def folders(tmp_path):
    def make(**groups):
        for name, ligands in {"targets": DRUG + ZINC + BUFFER, **groups}.items():
            (tmp_path / name).mkdir(exist_ok=True)
            save(tmp_path / name / "dhfr.pdb", PROTEIN + ligands)
        return tmp_path / "targets", {name: tmp_path / name for name in groups}

    return make


def test_leaving_out_a_hard_ligand_never_pays(folders, tmp_path):
    targets, groups = folders(good=DRUG + ZINC, poor=shifted(DRUG, 3) + ZINC, shy=ZINC)
    done = foldgauge.benchmark(targets, groups, output=tmp_path / "out", threads=1)
    assert "dhfr: Every model is scored on the ligands TQD, ZN." in done.notices
    poor = one_row(targets / "dhfr.pdb", groups["poor"], measures="ligand")
    assert done.samples["lddt_pli"].to_list() == pytest.approx([1, poor["lddt_pli"], 0.5])
    assert done.samples["ligand_rmsd"].to_list() == pytest.approx([0, 1.5, None], abs=1e-3)
    rows = pl.read_csv(tmp_path / "out/ligands.tsv", separator="\t")
    assert rows["name"].to_list() == ["TQD", "ZN"] * 3
    assert rows["ligand_rmsd"].to_list() == pytest.approx([0, 0, 3, 0, None, 0], abs=1e-3)
    assert "has no ligand with its atoms" in rows["note"][4]
    for measure, rule in (("ligand_rmsd", "success_foldbench"), ("pocket_rmsd", "success")):
        top = done.summary.filter(measure=measure, selection="top")
        assert top.filter(category="ligand")[rule].to_list() == [1, 0, 0]
        assert top.filter(category="ion")[rule].to_list() == [1, 1, 1]
    assert "for the ligand TQD" in done.failures["note"][-1]


def test_the_vote_turns_with_more_groups_and_stored_scores_follow(folders, tmp_path):
    def lddt_pli(**groups):
        done = foldgauge.benchmark(*folders(**groups), output=tmp_path / "out", threads=1)
        return done.samples["lddt_pli"].to_list() if "lddt_pli" in done.samples else done.notices

    assert lddt_pli(a=ZINC, b=DRUG + ZINC) == [0.5, 1]
    assert lddt_pli(a=ZINC, b=DRUG + ZINC, c=ZINC) == [1, 1, 1]
    assert any("No ligand counts" in notice for notice in lddt_pli(a=[], b=DRUG, c=[]))


def test_assess_ranks_by_a_ligand_measure(folders, tmp_path):
    targets, groups = folders(far=shifted(DRUG, 2), near=shifted(DRUG, 0.7), none=[])
    rows = [(str(targets / "dhfr.pdb"), str(folder / "dhfr.pdb"), name) for name, folder in groups.items()]
    manifest = pl.DataFrame(rows, ["target", "model", "group"], orient="row")
    done = foldgauge.assess(manifest, tmp_path / "out", formula="lddt_pli", landscapes=False, threads=1)
    assert done.ranking.table["group"].to_list() == ["near", "far", "none"]
    assert done.scores.filter(group="none")["lddt_pli"].item() == 0


def test_joint_rules_of_success_in_a_table(tmp_path):
    table = pl.DataFrame({"unit": list("abcd"), "predictor": "p", "ligand_rmsd": [1, 1, 3, None]})
    table = table.with_columns(
        lddt_pli=pl.Series([0.9, 0.7, 0.9, 0]), pocket_rmsd="ligand_rmsd", pb_valid=pl.Series([0, 1, 1, 1])
    )
    top = foldgauge.benchmark(scores=table, output=tmp_path).summary.filter(selection="top")
    assert top.filter(measure="ligand_rmsd")["units", "success", "success_foldbench"].row(0) == (4, 0.5, 0.25)
    assert top.filter(measure="pocket_rmsd")["success", "success_pb_valid"].row(0) == (0.5, 0.25)


def renumbered(lines, number):
    return [put(line, 23, f"{number:4}") for line in lines]


def top(done, category, measure):
    return done.summary.filter(category=category, measure=measure, selection="top")


def test_a_model_needs_only_as_many_copies_as_the_groups_predict(folders, tmp_path):
    second = renumbered(ion("ZN", 700), 401)
    done = foldgauge.benchmark(*folders(targets=ZINC + second, a=ZINC, b=second), output=tmp_path / "out", threads=1)
    assert done.samples["ligand_rmsd"].head(2).to_list() == pytest.approx([0, 0], abs=1e-3)
    groups = folders(targets=ZINC + second, a=ZINC, b=ZINC + second)
    done = foldgauge.benchmark(groups[0], {name: groups[1][name] for name in "ab"}, output=tmp_path / "out", threads=1)
    assert done.samples["lddt_pli"].to_list() == [0.5, 1]
    assert top(done, "ion", "ligand_rmsd")["failed"].to_list() == [1, 0]


def test_measures_that_choose_different_copies_all_count(data, tmp_path):
    """OpenStructure gives this model's RMSD to one copy of G3D, and its lDDT-PLI to the other."""
    folder = data / "ligands/1r8q"
    groups = {"p": folder / "P84080_model_02.cif.gz"}
    done = foldgauge.benchmark(folder / "1r8q.cif.gz", groups, output=tmp_path, threads=1)
    assert top(done, "ligand", "ligand_rmsd")["failed", "mean"].row(0) == pytest.approx((0, 0.0424), abs=1e-4)
    assert top(done, "ligand", "lddt_pli")["mean"].item() == pytest.approx(0.9996, abs=1e-4)


def test_molecules_with_one_name_are_told_apart(folders, tmp_path):
    zinc, chloride = ([put(line, 18, "LIG") for line in lines] for lines in (ZINC, BUFFER))
    targets, groups = folders(targets=zinc + chloride, a=ZINC + shifted(BUFFER, 3))
    done = foldgauge.benchmark(targets, {"a": groups["a"]}, output=tmp_path / "out", threads=1)
    assert top(done, "ion", "ligand_rmsd")["units", "success"].row(0) == (2, 0.5)


def test_a_distorted_ligand_is_a_failure_and_does_not_drop_its_unit(folders, tmp_path):
    done = foldgauge.benchmark(*folders(a=shifted(DRUG[:1], 9) + DRUG[1:]), output=tmp_path / "out", threads=1)
    assert top(done, "ligand", "lddt_pli")["success"].item() == 0
    assert "with other bonds" in done.ligands["note"].item()


def test_docking_poses_are_ranked_samples(folders, tmp_path):
    targets, groups = folders(cofolded=shifted(DRUG, 1))
    poses, docked = EXAMPLES / "ligand/poses.sdf.gz", tmp_path / "docked"
    alone = foldgauge.score(targets / "dhfr.pdb", poses, measures="ligand_rmsd")["ligand_rmsd"].to_list()
    docked.mkdir()
    (docked / "dhfr.sdf").write_bytes(b"broken\n$$$$\n" + gzip.decompress(poses.read_bytes()))
    done = foldgauge.benchmark(targets, groups | {"docked": docked}, output=tmp_path / "out", threads=1)
    rows = done.samples.filter(predictor="docked")
    assert rows["rank"].to_list() == [1, 2, 3, 4, 5, 6] and rows["ligand_rmsd"].to_list() == [None, *alone]
    assert rows["note"][0].startswith(f"{docked.as_posix()}/dhfr.sdf#1") and not rows["plddt"].count()
    assert set(done.ligands.filter(predictor="docked")["model_ligand"]) == {"pose"}
    assert top(done, "all", "lddt")["units", "failed"].rows() == [(1, 0), (0, 0)]

    (tmp_path / "models/dhfr").mkdir(parents=True)
    (tmp_path / "models/dhfr/vina.sdf.gz").write_bytes(poses.read_bytes())
    done = foldgauge.assess(tmp_path, tmp_path / "round", formula="lddt_pli", threads=1)
    assert done.scores["group", "number", "ligand_rmsd"].row(1) == ("vina", 2, alone[1])


def test_a_manifest_names_each_units_ligand(folders, tmp_path):
    targets, groups = folders(a=shifted(DRUG, 3) + ZINC)
    rows = [(str(targets / "dhfr.pdb"), str(groups["a"] / "dhfr.pdb"), "a", name, name) for name in ("TQD", "ZN")]
    manifest = pl.DataFrame(rows, ["target", "model", "group", "unit", "ligand"], orient="row")
    done = foldgauge.benchmark(manifest, output=tmp_path / "out", threads=1)
    assert done.samples["ligand_rmsd"].to_list() == pytest.approx([3, 0], abs=1e-3)
