"""The measures between chains, against DockQ, OpenStructure, Biotite and their definitions."""

import gzip
import itertools
import json

import naive
import numpy as np
import polars as pl
import pytest
from biotite import structure as biotite
from biotite.structure.io import load_structure
from oligomers import jostled, reference_cases, write
from samples import REPRESSOR, ROOT, one_row

import foldgauge
from foldgauge.measures.catalogue import BETWEEN_CHAINS
from foldgauge.scoring.interfaces import interface_rows

ANSWERS = json.loads((ROOT / "tests/data/complexes.json").read_text())
CASES = {name: case for name, *case in reference_cases()}


def result_of(name, folder):
    target, model = (write(folder / f"{side}.pdb", chains) for side, chains in zip("tm", CASES[name], strict=True))
    mapping = ",".join(f"{chain}:{chain}" for chain in "ABCD"[: len(CASES[name][0])])
    (result,) = foldgauge.score_each(target, model, measures=BETWEEN_CHAINS, mapping=mapping)
    return result


@pytest.mark.parametrize("name", CASES)
def test_dockq_and_qs_agree_with_their_programs(name, tmp_path):
    result, answer = result_of(name, tmp_path), ANSWERS[name]
    rows = {row["chain_1"] + row["chain_2"]: row for row in interface_rows(result)}
    assert rows.keys() == answer["dockq"][0].keys()
    for chains, row in rows.items():
        expected = min((order[chains] for order in answer["dockq"]), key=lambda parts: parts["lrmsd"])
        assert {part: row[part] for part in expected} == pytest.approx(expected, abs=1e-4)
    scores = result.row()
    assert scores["dockq"] == pytest.approx(np.mean([row["dockq"] for row in rows.values()]))
    assert scores["fnonnat"] == pytest.approx(
        np.mean([r["fnonnat"] for r in rows.values() if r["fnonnat"] is not None])
    )
    weighted = sum(row["dockq"] * row["contacts"] for row in rows.values())
    assert scores["dockq_wave"] == pytest.approx(weighted / sum(row["contacts"] for row in rows.values()))
    expected = [answer["qs_global"], answer["qs_global"], answer["qs_best"]]
    assert [scores["qs_score"], scores["qs_global"], scores["qs_best"]] == pytest.approx(expected, abs=1e-5)


def naive_contacts(structure):
    return {
        (structure.identify(a), structure.identify(b))
        for a, b in itertools.combinations(range(len(structure)), 2)
        if structure.chain[a] != structure.chain[b]
        and (naive.gaps(structure.xyz[a][:, None], structure.xyz[b]) < 5).any()
    }


@pytest.mark.parametrize("name", ["pieces 1", "pieces cut short"])
def test_ics_and_ips_follow_their_definitions(name, tmp_path):
    row = result_of(name, tmp_path).row()
    native, predicted = (naive_contacts(foldgauge.read_structure(tmp_path / f"{side}.pdb")) for side in "tm")
    precision, recall = (len(native & predicted) / len(contacts) for contacts in (predicted, native))
    target_patch, model_patch = (set(itertools.chain(*contacts)) for contacts in (native, predicted))
    assert row["ics"] == pytest.approx(2 / (1 / precision + 1 / recall))
    assert row["ips"] == pytest.approx(len(target_patch & model_patch) / len(target_patch | model_patch))


def test_interface_lddt_agrees_with_biotite(tmp_path, rng):
    # CA atoms alone, moved a little, leave nothing to the checks and the exchange of names, which Biotite lacks.
    target = CASES["pieces 1"][0]
    for side, chains in (("t", target), ("m", jostled(target, rng, 0.5))):
        path = write(tmp_path / f"{side}.pdb", chains)
        path.write_text("\n".join(line for line in path.read_text().splitlines() if line[12:16] == " CA "))
    paths = tmp_path / "t.pdb", tmp_path / "m.pdb"
    expected = biotite.lddt(*map(load_structure, paths), exclude_same_chain=True)
    assert one_row(*paths)["ilddt"] == pytest.approx(expected, abs=1e-4)


def test_a_complex_itself_scores_best(tmp_path):
    path = write(tmp_path / "t.pdb", CASES["pieces 1"][0])
    row = one_row(path, path, measures=BETWEEN_CHAINS)
    for measure in BETWEEN_CHAINS:
        assert row[measure.name] == pytest.approx(int(measure.higher_is_better), abs=0.01), measure.name


def test_a_receptor_and_its_peptide(data):
    """DockQ 2.1.3 with --no_align, and OpenStructure 2.3.1, on files numbered alike; see benchmarks/complexes.py."""
    folder = data / "modern/glp1r_6x18"
    models = [folder / "af3_fold_glp_1r_and_glp_1_model_0.cif.gz", folder / "boltz_glp1r_glp1_model_0.cif.gz"]
    table = foldgauge.score(folder / "6x18.cif.gz", models, chain="R,P", measures="dockq,qs_score,qs_global")
    assert table["dockq"].to_list() == pytest.approx([0.8054, 0.7847], abs=0.001)
    assert table["qs_score"].to_list() == pytest.approx([0.9031, 0.9129], abs=0.001)
    assert table["qs_global"].to_list() == pytest.approx([0.9005, 0.8877], abs=0.001)


@pytest.mark.parametrize("target", ["1A2K_r_l_b.pdb.gz", "7n0a_ref.cif.gz", "native.pdb.gz"])
def test_dockq_wave_agrees_with_openstructure(target, data):
    table = pl.read_csv(data / "assemblies/expected.tsv", separator="\t")
    expected = table.row(by_predicate=pl.col("target").str.ends_with(target), named=True)
    row = one_row(data / expected["target"], data / expected["model"], measures="dockq_wave")
    assert row["dockq_wave"] == pytest.approx(expected["dockq_wave"], abs=0.001)


def test_chains_that_the_model_has_apart_have_no_fnonnat(tmp_path):
    target = write(tmp_path / "t.pdb", CASES["dimer 1"][0])
    lines = target.read_text().splitlines()
    moved = [f"{x[:30]}{float(x[30:38]) + 200:8.3f}{x[38:]}" if x[:4] + x[21:22] == "ATOMB" else x for x in lines]
    (tmp_path / "m.pdb").write_text("\n".join(moved))
    row = one_row(target, tmp_path / "m.pdb", measures="fnat,fnonnat")
    assert (row["fnat"], row["fnonnat"]) == (0, None)
    assert "none of the target's interfaces" in row["note"]


@pytest.mark.parametrize("sample", range(5))
def test_lddt_of_protenix_models(sample, data):
    stem = data / "modern/protenix_5sbj/5sbj-assembly1"
    with gzip.open(f"{stem}_42_{sample}_structure_ost.json.gz") as file:
        expected = json.load(file)["lddt"]
    row = one_row(f"{stem}.cif.gz", f"{stem}_seed_42_sample_{sample}.cif.gz", measures="lddt")
    # OpenStructure builds a CB on each AIB and takes the other conformer of an aspartate; see docs/agreement.md.
    assert row["lddt"] == pytest.approx(expected, abs=0.01)


def test_the_library_gives_the_table_of_interfaces(command, tmp_path):
    path = tmp_path / "interfaces.parquet"
    assert (
        command("score", REPRESSOR, REPRESSOR, "--measures=dockq", "--chain=A,B+C", "--per-interface", path).status == 0
    )
    table = foldgauge.score_interfaces(REPRESSOR, REPRESSOR, chain="A,B+C")
    assert table["chain_2"].to_list() == ["B+C"] * 3 and table.equals(pl.read_parquet(path))
