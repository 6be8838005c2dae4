"""`confidence`: pLDDT from each of its places, tokens, side files and the scores of chain pairs."""

import csv
import io
import itertools
import json
import pickle
from collections import defaultdict

import numpy as np
import pytest
from samples import MODEL, TARGET, one_row

import foldgauge
from foldgauge.io.confidence_arrays import read_pae
from foldgauge.io.sources import Source, find_sources
from foldgauge.io.writing import pdb_text
from foldgauge.structure.records import polymer_records

SCORES = ("ipsae", "pdockq", "pdockq2", "lis", "mean_pae")
ATOMS = {
    "ALA": "N CA C O CB",
    "GLY": "N CA C O",
    "SEP": "N CA CB OG C O P",
    "DA": "P C3' C1'",
    "LIG": "C1 C2 O1",
    "CA": "CA",
}
# A Structure has the proteins first, so this order of chains differs from its own.
CHAINS = {"A": ["LIG"], "B": ["DA"] * 12, "C": ["ALA", "SEP", "GLY"] * 14, "D": ["CA"], "E": ["ALA", "GLY"] * 30}


def boltz_folder(folder, text, **arrays):
    (job := folder / "predictions/job").mkdir(parents=True)
    (job / "job_model_0.pdb").write_text(text)
    (job / "confidence_job_model_0.json").write_text('{"confidence_score": 0.7, "ptm": 0.6, "iptm": 0.5}')
    for name, values in arrays.items():
        np.savez_compressed(job / f"{name}_job_model_0.npz", **{name: values})
    return folder


def made_complex(rng):
    """PDB text, the count of tokens, and for each polymer chain its residues' token, contact atom and pLDDT there."""
    lines, tokens, residues = [], 0, defaultdict(list)
    for place, (chain, names) in enumerate(CHAINS.items()):
        for number, name in enumerate(names, 1):
            atoms, is_standard = ATOMS[name].split(), name in ("ALA", "GLY", "DA")
            xyz = np.round(rng.normal([3.8 * number, 3.0 * place, 0], 0.3, (len(atoms), 3)), 3)
            plddt = np.round(rng.uniform(60, 99, len(atoms)), 2)
            for atom, (x, y, z), value in zip(atoms, xyz, plddt, strict=True):
                record = "ATOM" if is_standard else "HETATM"
                lines.append(
                    f"{record:6}{len(lines) + 1:5}  {atom:3} {name:>3} {chain}{number:4}    "
                    f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{value:6.2f}{'CA' if name == 'CA' else atom[0]:>12}\n"
                )
            if chain in "BCE":
                at = atoms.index({"GLY": "CA", "DA": "C3'"}.get(name, "CB"))
                residues[chain].append((tokens + (0 if is_standard else atoms.index("CA")), xyz[at], plddt[at]))
            tokens += 1 if is_standard else len(atoms)
    return "".join(lines), tokens, residues


def naive_scores(pae, first, second, has_nucleotide, cutoff):
    errors = np.array([[pae[a[0], b[0]] for b in second] for a in first])
    by_row = [0.0]
    for row in errors:
        if len(close := row[row < cutoff]):
            d0 = max(2 if has_nucleotide else 1, 1.24 * (max(len(close), 26) - 15) ** (1 / 3) - 1.8)
            by_row.append(np.mean(1 / (1 + (close / d0) ** 2)))
    i, j = np.nonzero([[np.linalg.norm(a[1] - b[1]) <= 8 for b in second] for a in first])
    pdockq = pdockq2 = 0
    if len(i):
        plddt = np.mean([first[at][2] for at in set(i)] + [second[at][2] for at in set(j)])
        pdockq = 0.724 / (1 + np.exp(-0.052 * (plddt * np.log10(len(i)) - 152.611))) + 0.018
        pdockq2 = 1.31 / (1 + np.exp(-0.075 * (plddt * np.mean(1 / (1 + (errors[i, j] / 10) ** 2)) - 84.733))) + 0.005
    return max(by_row), pdockq, pdockq2, np.mean(1 - errors[errors < 12] / 12), errors.mean()


@pytest.mark.parametrize("cutoff", [10, 15])
def test_chain_pairs_equal_a_naive_twin(cutoff, tmp_path, rng):
    text, tokens, residues = made_complex(rng)
    pae = np.round(rng.uniform(0, 18, (tokens, tokens)), 1)
    table = foldgauge.confidence_interfaces(boltz_folder(tmp_path, text, pae=pae), pae_cutoff=cutoff)
    assert sorted(table["chain_1", "chain_2"].rows()) == list(itertools.permutations("BCE", 2))
    for _, a, b, *scores in table.rows():
        assert scores == pytest.approx(naive_scores(pae, residues[a], residues[b], "B" in (a, b), cutoff), abs=1e-6)


@pytest.mark.parametrize("pae", [np.ones((115, 115)), np.array([print], object), np.full((203, 203), np.nan)])
def test_a_bad_matrix_costs_only_its_values(pae, tmp_path, rng, command):
    folder = boltz_folder(tmp_path / "in", made_complex(rng)[0], pae=pae)
    assert command("confidence", folder).rows[0]["note"] == ""  # The file is not read.
    done = command("confidence", folder, "--per-interface", tmp_path / "pairs.json")
    (row,) = done.rows
    assert done.status == 0 and row["plddt"] and row["iptm"] == "0.5"
    assert "no ipsae, pdockq2, lis, mean_pae: " in row["note"] and "pae_job_model_0.npz" in row["note"]
    for pair in json.loads((tmp_path / "pairs.json").read_text()):
        assert [name for name in SCORES if pair[name] is not None] == ["pdockq"]


def test_errors_and_outputs_behave_as_in_other_commands(tmp_path, command):
    (bad := tmp_path / "bad.pdb").write_text("no atoms")
    done = command("confidence", MODEL, bad)
    assert done.status == 1 and [row["status"] for row in done.rows] == ["ok", "error"]
    assert "no plddt" in done.rows[0]["note"]
    assert command("confidence", bad, "--per-interface", bad).status == 2
    assert command("confidence", MODEL, "--pae-cutoff", "0").status == 2


@pytest.mark.parametrize("indent", [None, 2])
def test_json_numbers_equal_the_standard_library(indent, rng):
    pae = [[round(value, int(rng.integers(0, 18))) for value in row] for row in 10 ** rng.uniform(-7, 2, (40, 40))]
    pae[0][:3] = 0, 31, 7
    text = json.dumps({"name": "pae", "max_pae": 31.75, "pae": pae}, indent=indent, default=float).encode()
    assert read_pae(Source("f", text), 40) == pytest.approx(np.array(pae), rel=1e-14, abs=1e-16)


@pytest.mark.parametrize(
    "array",
    ["[[1,2],[3,4", "[[1,2],[3,4.", "[[1,2,3],[4]]", "[[1,2],[3,NaN]]", "[[1,2],[-3,4]]", "[]", "[1,2,3,4]", "3"],
)
def test_damaged_json_is_refused(array):
    with pytest.raises(foldgauge.InputError):
        read_pae(Source("f", f'{{"pae": {array}'.encode()), 2)


def test_npy_is_read_in_either_order_and_never_beyond_its_data():
    pae, stream = np.arange(9.0).reshape(3, 3), io.BytesIO()
    np.save(stream, np.asfortranarray(pae, np.float16))
    assert (read_pae(Source("f", stream.getvalue()), 3) == pae).all()
    with pytest.raises(foldgauge.InputError):
        read_pae(Source("f", stream.getvalue().replace(b"(3, 3), }" + b" " * 12, b"(9999999, 9999999), }")), 3)


def with_b_factors(values):
    structure = foldgauge.read_structure(MODEL)
    return pdb_text(polymer_records(structure, (), np.resize(values, len(structure))))


def test_a_side_file_serves_score_and_assess_and_is_in_the_key(tmp_path, rng):
    numbers = foldgauge.read_structure(MODEL).number
    manifest, ases = tmp_path / "models.csv", []
    for name in "ab":
        plddt = rng.uniform(0.3, 1, len(numbers))
        folder = boltz_folder(tmp_path / name, with_b_factors(1.0), plddt=plddt)
        residues = foldgauge.score_residues(TARGET, folder, measures="lddt").drop_nulls("model_number")
        claimed = 100 * plddt[numbers.searchsorted(residues["model_number"])]
        assert residues["plddt"].to_list() == pytest.approx(claimed)
        manifest.write_text(f"target,model,group\n{TARGET},{folder},one\n{TARGET},{MODEL},two\n")
        done = foldgauge.assess(manifest, tmp_path / "out", measures="ase,gdt_ts", formula="gdt_ts", landscapes=False)
        ases.append(done.scores.filter(group="one")["ase"].item())
        assert ases[-1] == pytest.approx(100 - np.abs(claimed - 100 * residues["lddt"].to_numpy()).mean())
    assert ases[0] != ases[1]


def test_a_side_file_is_left_alone_if_the_b_factors_serve(tmp_path, rng):
    folder = boltz_folder(tmp_path, with_b_factors(rng.uniform(30, 99, 500)), plddt=np.array([print], object))
    (source,) = find_sources(folder)
    assert source.prediction.plddt_file and source.in_memory().prediction.plddt_file is None
    assert one_row(TARGET, folder, measures="ase")["ase"] is not None
    (result,) = foldgauge.score_each(TARGET, folder, measures="ase")
    assert pickle.loads(pickle.dumps(result.comparison.model)).header.states_plddt


def test_a_damaged_side_file_costs_only_the_plddt(tmp_path):
    row = one_row(TARGET, boltz_folder(tmp_path, with_b_factors(1.0), plddt=np.ones(5)), measures="ase,gdt_ts")
    assert row["gdt_ts"] and row["ase"] is None and "it has 5 values" in row["note"]


def test_older_boltz_files_have_their_plddt_in_the_table(data):
    import gemmi

    path = data / "modern/glp1r_6x18/boltz_glp1r_glp1_model_0.cif.gz"
    listed = gemmi.cif.read(str(path))[0].find_values("_ma_qa_metric_local.metric_value")
    assert foldgauge.confidence(path)["plddt"].item() == pytest.approx(100 * np.mean([*map(float, listed)]))


@pytest.mark.parametrize(
    "case", ["af2_homodimer", "af3_pdl1", "boltz_pdl1", "chai_6x18", "five_1brs", "server_aurka", "server_zif268"]
)
def test_real_folders_agree_with_the_ipsae_script(case, data, unpacked):
    table = foldgauge.confidence_interfaces(unpacked(f"predictors/{case}") / "output")
    found = {(model.split(f"/{case}/")[-1], a, b): scores for model, a, b, *scores in table.rows()}
    with (data / "predictors/expected.tsv").open() as file:
        expected = [row for row in csv.DictReader(file, delimiter="\t") if row["case"] == case]
    assert len(found) == len(expected)
    for row in expected:
        wanted = [float(row[name]) for name in SCORES]
        assert found[row["file"], row["chain_1"], row["chain_2"]] == pytest.approx(wanted, abs=0.001)


def test_a_file_that_is_named_alone_finds_its_side_files(tmp_path, rng):
    text, tokens, _ = made_complex(rng)
    folder = boltz_folder(tmp_path, text, pae=rng.uniform(0, 18, (tokens, tokens)))
    assert foldgauge.confidence_interfaces(folder.rglob("*.pdb")).equals(foldgauge.confidence_interfaces(folder))
    assert foldgauge.confidence(folder.rglob("*.pdb"))["predictor", "ranking_score"].rows() == [("Boltz", 0.7)]


def test_a_rank_by_name_is_noted(tmp_path):
    for sample in range(2):
        (tmp_path / f"pred.model_idx_{sample}.cif").write_text(with_b_factors([70.0, 80.0]))
    assert all("ranked by name" in note for note in foldgauge.confidence(tmp_path)["note"])


@pytest.mark.parametrize("array", ["[7, []]", "[5, [1, 2], [3, 4]]"])
def test_a_number_beside_the_rows_of_a_matrix_is_refused(array):
    with pytest.raises(InputError, match="uneven"):
        read_pae(Source("pae.json", f'{{"pae": {array}}}'.encode()), 2)
