"""RNA, DNA and their complexes in the writers, ensembles, alignments and reports. gemmi reads what is written."""

import gzip
import itertools

import gemmi
import numpy as np
import polars as pl
import pytest
from samples import HAIRPIN, REPRESSOR, TARGET, moved, put, save
from scipy.spatial.distance import pdist

import foldgauge
from foldgauge import read_structure, read_structures
from foldgauge.cli.main import run
from foldgauge.io.cartoons import cartoon, cartoon_text

HETERO = [
    "HETATM 9001 MG    MG A 101      10.000  11.000  12.000  1.00 30.00          MG",
    "HETATM 9002  C1  EOH L   1      20.000  21.000  22.000  1.00 30.00           C",
    "HETATM 9003  C2  EOH L   1      21.500  21.000  22.000  1.00 30.00           C",
    "HETATM 9004  O   EOH L   1      22.000  22.300  22.000  1.00 30.00           O",
]
WATER = "HETATM 9005  O   HOH A 201      30.000  31.000  32.000  1.00 30.00           O"


def members_of(path):
    """The atom records of each model."""
    models = gzip.decompress(path.read_bytes()).decode().split("ENDMDL")[:-1]
    return [[line for line in model.splitlines() if line.startswith(("ATOM", "TER"))] for model in models]


def atoms_in(path, model=0):
    sites = gemmi.read_structure(str(path))[model].all()
    return {(s.chain.name, s.residue.seqid.num, s.residue.name, s.atom.name): s.atom.pos.tolist() for s in sites}


def traces(path):
    """Each model's CA and C3' atoms."""
    entry = gemmi.read_structure(str(path))
    return np.array([[s.atom.pos.tolist() for s in model.all() if s.atom.name in ("CA", "C3'")] for model in entry])


def test_a_superposed_model_keeps_strands_ligands_and_ions(tmp_path, rng):
    target = save(tmp_path / "target.pdb", [*members_of(REPRESSOR)[0], *HETERO, WATER])
    (result,) = foldgauge.score_each(target, moved(read_structure(target), rng), measures="gdt_ts")
    written, expected = atoms_in(result.write_superposed(tmp_path / "model")), atoms_in(target)
    del expected["A", 201, "HOH", "O"]
    assert written.keys() == expected.keys()
    assert np.allclose([written[key] for key in expected], list(expected.values()), atol=0.002)


def test_a_ligands_long_name_does_not_change_the_format(tmp_path):
    entry = gemmi.read_structure(str(save(tmp_path / "given.pdb", [*members_of(HAIRPIN)[0], *HETERO])))
    entry[0]["L"][0].name = "LIG_B"
    (result,) = foldgauge.score_each(HAIRPIN, foldgauge.Structure.from_gemmi(entry), measures="gdt_ts")
    assert result.write_superposed(tmp_path / "model").name == "model.pdb"
    assert ("L", 1, "UNL", "C2") in atoms_in(tmp_path / "model.pdb")


def test_old_names_become_standard_and_a_modified_nucleotide_keeps_its_names(tmp_path):
    lines = members_of(HAIRPIN)[0][:-1]
    lines = [put(line, 18, "4SU") if int(line[22:26]) == 6 else line for line in lines]
    lines = [put(line, 13, " S4 ")[:77] + "S" if line[12:20] == " O4  4SU" else line for line in lines]
    old = [line.replace("'", "*").replace("OP1", "O1P").replace("  G A", "GUA A") for line in lines]
    (result,) = foldgauge.score_each(HAIRPIN, save(tmp_path / "old.pdb", old), measures="gdt_ts")
    expected = atoms_in(save(tmp_path / "new.pdb", lines))
    assert atoms_in(result.write_superposed(tmp_path / "model")).keys() == expected.keys()


def test_a_mixed_ensemble_is_written_with_its_ligands(tmp_path):
    models = [[f"MODEL {at:8}", *lines, *HETERO, "ENDMDL"] for at, lines in enumerate(members_of(REPRESSOR), 1)]
    given = save(tmp_path / "given.pdb", list(itertools.chain(*models)))
    found = foldgauge.nmr_ensemble(given, tmp_path / "out", threshold=100)
    for name, member in itertools.product(("ensemble.pdb", "ensemble.cif"), range(3)):
        written, expected = atoms_in(tmp_path / "out" / name, member), atoms_in(given, member)
        assert written.keys() == expected.keys()
        assert np.allclose(pdist([written[key] for key in expected]), pdist(list(expected.values())), atol=0.004)
    xyz = traces(tmp_path / "out/ensemble.pdb")
    rmsf = np.sqrt(np.square(xyz - xyz.mean(axis=0)).sum(axis=2).mean(axis=0))
    assert np.allclose(found.fluctuation["rmsf"], rmsf, atol=0.002)
    assert "crystal forms" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("path", [HAIRPIN, REPRESSOR])
def test_error_bars_are_the_spread_of_the_scores_against_each_member(path):
    members, measures = read_structures(path), ["gdt_ts", "lddt", "tm_score"]
    scores = pl.concat(foldgauge.score(member, members[1], measures=measures) for member in members)
    (row,) = foldgauge.uncertainty(path, members[1], measures=measures).to_dicts()
    for name in measures:
        assert (row[f"{name}_mean"], row[f"{name}_sd"]) == pytest.approx((scores[name].mean(), scores[name].std()))


def test_an_ensemble_of_arrays_covers_nucleotides():
    members = read_structures(HAIRPIN)
    coordinates = np.stack([member.coordinates for member in members])
    assert np.allclose(foldgauge.Ensemble(members[0], coordinates.copy()).ca, traces(HAIRPIN))
    assert foldgauge.superpose_ml(HAIRPIN).mean.shape == (14, 3)
    mixed = read_structure(REPRESSOR)
    coordinates = np.stack([mixed.coordinates] * 2)
    coordinates[1, mixed.atoms_of(np.array([0, 60]))] = np.nan
    assert [len(member.polymers) for member in foldgauge.Ensemble(mixed, coordinates)] == [73, 71]


def test_the_published_sds_give_no_verdict_on_nucleic_acids():
    target, a, b = read_structures(REPRESSOR)
    verdict = foldgauge.compare(target, a, b, experiment="nmr")
    assert verdict.table["significant"].count() == verdict.table["paper_threshold"].count() == 0
    assert "measured on proteins" in str(verdict)
    assert foldgauge.compare(target, a, b, experiment="nmr", chain="A").table["significant"].count() == 3
    sds = pl.DataFrame({"measure": "gdt_ts", "experiment": "nmr", "bin_low": 0, "bin_high": 100, "sd": 2.0})
    verdict = foldgauge.compare(target, a, b, measures="gdt_ts", experiment="nmr", sd_table=sds)
    assert verdict.table["threshold"][0] == pytest.approx(1.96 * 2**0.5 * 2)


def test_crystal_forms_of_an_rna(tmp_path):
    for at, group in enumerate(["P 43", "P 21 21 21"]):
        cell = f"CRYST1   40.000   40.000   90.000  90.00  90.00  90.00 {group}"
        save(tmp_path / f"{at}.pdb", ["EXPDTA    X-RAY DIFFRACTION", cell, *members_of(HAIRPIN)[0]])
    assert foldgauge.crystal_forms(tmp_path)["aligned", "gdt_ts"].rows() == [(14, 100.0)]


@pytest.mark.parametrize(("level", "is_plddt"), [(80, True), (30, False)])
def test_the_plddt_of_an_rna(level, is_plddt, tmp_path):
    lines = [put(line, 61, f"{level + int(line[22:26]):6.2f}") for line in members_of(HAIRPIN)[0][:-1]]
    found = foldgauge.confidence(save(tmp_path / "model.pdb", lines))["plddt"][0]
    assert found == (pytest.approx(level + 7.5) if is_plddt else None)


def test_a_chain_is_aligned_only_with_its_kind(tmp_path):
    target, template, _ = read_structures(REPRESSOR)
    columns = ["aligned", "identity", "rmsd_ca", "tm_score", "gdt_ts"]
    alone = foldgauge.align(target.select(chain="A"), template.select(chain="A"))
    assert foldgauge.align(target, template)[columns].equals(alone[columns])
    strands = foldgauge.align(target, [target, read_structure(HAIRPIN), TARGET], chain="C")
    assert strands["status"].to_list() == ["ok", "ok", "error"]
    assert strands["aligned", "identity", "tm_score"].row(0) == pytest.approx((11, 100, 1), abs=1e-4)
    assert "no protein chain" in foldgauge.align(TARGET, read_structure(HAIRPIN))["note"][0]


def test_identity_takes_u_and_t_as_one_base(tmp_path):
    as_dna = [
        f"{line[:18]}D{line[19].replace('U', 'T')}{line[20:]}" for line in members_of(HAIRPIN)[0] if line[:4] == "ATOM"
    ]
    template = read_structure(save(tmp_path / "dna.pdb", [line for line in as_dna if "O2'" not in line]))
    assert template.polymers.sequence == "ggcacttcggtgcc"
    assert foldgauge.align(HAIRPIN, template)["aligned", "identity"].row(0) == (14, 100)


def test_the_baseline_of_an_rna_scores_as_its_alignment(tmp_path):
    template = save(tmp_path / "template.pdb", [*members_of(HAIRPIN)[3], *HETERO])
    assert run(["align", str(HAIRPIN), str(template), f"--baseline={tmp_path}/out", f"-o={tmp_path}/a.tsv"]) == 0
    baseline = tmp_path / "out/template_baseline.pdb"
    names = {(residue, atom) for *_, residue, atom in atoms_in(baseline)}
    assert {("G", "C3'"), ("G", "O2'"), ("MG", "MG"), ("EOH", "O")} <= names and ("G", "N9") not in names
    aligned = pl.read_csv(tmp_path / "a.tsv", separator="\t")["tm_score"][0]
    assert foldgauge.score(HAIRPIN, baseline, measures="tm_score")["tm_score"][0] == pytest.approx(aligned)


def test_alignments_and_arrays_agree_with_us_align(data):
    expected = pl.read_csv(data / "nucleic/expected.tsv", separator="\t")
    expected = expected.filter(~pl.col("target").str.contains("PZ19?/"))  # These have two chains.
    found = [foldgauge.align(data / target, data / model)["tm_score"][0] for target, model in expected[:, :2].rows()]
    errors = np.array(found) - expected["tm_align"].to_numpy()
    assert errors.min() > -0.025 and 0 <= errors.mean() < 0.015
    first = expected.row(0, named=True)
    target, model = (read_structure(data / first[name]).polymers.ca for name in ("target", "model"))
    assert foldgauge.arrays.tm_score(target, model, nucleic=True) == pytest.approx(first["tm"], abs=0.001)


def test_a_cartoon_has_each_bases_watson_crick_atom():
    structure = read_structure(REPRESSOR).polymers
    drawn = gemmi.read_pdb_string(cartoon_text(structure, cartoon(structure, structure.coordinates)))[0]
    ends = {(residue.name, residue[-1].name) for chain in drawn for residue in chain if residue.name[0] == "D"}
    assert ends == {("DA", "N1"), ("DG", "N1"), ("DC", "N3"), ("DT", "N3")}


def test_an_rna_has_no_protein_columns_in_the_terminal_or_the_report(tmp_path, capsys):
    assert run(["score", str(HAIRPIN), str(HAIRPIN), "--format=table", f"--report={tmp_path}/r.html"]) == 0
    table, _, note = capsys.readouterr().out.rpartition("\n\n")
    assert "gdt_ts" in table and "gdc_sc" not in table and "gdc_sc" in note
    page = (tmp_path / "r.html").read_text()
    assert ">C3&#39; RMSD" in page and ">GDC_SC" not in page
