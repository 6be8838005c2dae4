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
    assert any("Most groups have no ligand" in notice for notice in lddt_pli(a=[], b=DRUG, c=[]))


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
