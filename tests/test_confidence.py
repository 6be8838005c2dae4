"""ASE and its plot, and CAD-score."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from samples import MODEL, TARGET, one_row

import foldgauge
from foldgauge.io.writing import pdb_text
from foldgauge.measures import cad
from foldgauge.structure.records import polymer_records

STRUCTURE = foldgauge.read_structure(MODEL)
BURIAL = (np.linalg.norm(STRUCTURE.ca - STRUCTURE.ca[:, None], axis=2) < 10).sum(axis=1)
PLDDT = np.round(50 + 45 * BURIAL / BURIAL.max())


def with_column(path, values):
    path.write_text(pdb_text(polymer_records(STRUCTURE, (), values)))
    return path


@pytest.mark.parametrize("scale", [1, 0.01])
def test_ase_follows_its_definition_on_either_scale(scale, tmp_path, command):
    model = with_column(tmp_path / "m.pdb", scale * PLDDT)
    residues = foldgauge.score_residues(TARGET, model, measures="lddt").drop_nulls("model_number")
    claimed = PLDDT[np.searchsorted(STRUCTURE.number, residues["model_number"])]
    (row,) = command("score", TARGET, model, "--measures", "ase", "--report", tmp_path / "page.html").rows
    assert float(row["ase"]) == pytest.approx(100 * (1 - np.abs(claimed / 100 - residues["lddt"].to_numpy()).mean()))
    assert 'id="confidence"' in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "values", [0 * PLDDT, 0 * PLDDT + 50, 2 * PLDDT, PLDDT - 70, PLDDT / 10, 130 - PLDDT, (1.5 * PLDDT).clip(0, 99.99)]
)
def test_other_columns_give_no_ase(values, tmp_path):
    row = one_row(TARGET, with_column(tmp_path / "m.pdb", values), measures="ase")
    assert row["ase"] is None and "no pLDDT" in row["note"]


def test_random_numbers_are_no_plddt(tmp_path, rng):
    models = [with_column(tmp_path / f"{k}.pdb", rng.uniform(60, 100, len(PLDDT))) for k in range(20)]
    assert foldgauge.confidence(models)["plddt"].null_count() == len(models)


@pytest.mark.parametrize(
    ("line", "is_plddt"),
    [("TITLE     ALPHAFOLD MONOMER V2.0 PREDICTION FOR X", True), ("REMARK 200 STARTING MODEL: ALPHAFOLD", False)],
)
def test_a_predictors_header_is_evidence(line, is_plddt, tmp_path):
    model = with_column(tmp_path / "m.pdb", 130 - PLDDT)
    model.write_text(f"{line}\n{model.read_text()}")
    assert foldgauge.confidence(model)["plddt"].item() == (pytest.approx(130 - PLDDT.mean()) if is_plddt else None)


def test_real_columns_are_told_apart(data):
    def has_ase(path):
        return (
            one_row(path, path, measures="ase", chain=foldgauge.read_structure(path).chain_names[0])["ase"] is not None
        )

    assert all(map(has_ase, [*data.glob("modern/*/af*"), *data.glob("modern/*/*rank_0*")][:6]))
    assert not any(map(has_ase, [*data.glob("crystal_forms/*"), *data.glob("casp14/models/*/*")][:15]))


def test_cad_names_its_extra(monkeypatch):
    monkeypatch.setattr(cad, "IS_INSTALLED", False)
    assert "foldgauge[cad]" in one_row(TARGET, MODEL, measures="cad_aa")["note"]


@pytest.mark.skipif(not cad.IS_INSTALLED, reason="needs the extra `cad`")
def test_cad_is_near_the_published_column(data):
    with gzip.open(data / "casp13/tables/T0955-D1.txt.gz", "rt") as file:
        header, *rows = (line.split() for line in file if line.strip())
    published = {row[1]: float(row[header.index("CAD_AA")]) for row in rows}
    table = foldgauge.score(data / "casp13/targets/T0955-D1.pdb.gz", data / "casp13/models/T0955", measures="cad_aa")
    expected = [published[Path(model).stem + "-D1"] for model in table["model"]]
    assert table["cad_aa"].to_list() == pytest.approx(expected, abs=0.05)
