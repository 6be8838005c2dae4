"""Ligands in reports, superposed files, ensembles and `lddt_af3`."""

import base64
import gzip
import html
import json
import re

import gemmi
import numpy as np
import pytest
from browser import opened, show_view
from samples import ROOT

import foldgauge
from foldgauge.cli.main import run

TARGET, MODEL, POSES = (ROOT / "examples/ligand" / name for name in ("dhfr.pdb.gz", "model.pdb.gz", "poses.sdf.gz"))
MARKUP = "<img src=x onerror=alert(1)>"


def lines_of(path):
    return [line for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line[:4] in ("ATOM", "HETA")]


def xyz_of(lines):
    return np.array([[float(line[at : at + 8]) for at in (30, 38, 46)] for line in lines])


def placed(lines, xyz, chain="A"):
    return [
        f"{line[:21]}{chain}{line[22:30]}{x:8.3f}{y:8.3f}{z:8.3f}{line[54:]}"
        for line, (x, y, z) in zip(lines, xyz, strict=True)
    ]


def with_ligand_shifted(shift, *, turned=False):
    """The target with its ligand moved, and then perhaps turned as a whole, so that only a superposition undoes it."""
    lines = lines_of(TARGET)
    xyz = xyz_of(lines) + np.outer([line[17:20] == "TQD" for line in lines], [shift, 0, 0])
    return placed(lines, xyz[:, [1, 2, 0]] + 20 if turned else xyz)


def written(path, *models):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"MODEL {at:8}\n" + "\n".join(lines) + "\nENDMDL\n" for at, lines in enumerate(models, 1)))
    return path


def command(*arguments):
    return run([*map(str, arguments), "--threads=1"])


def ligand_section(path):
    """The section's text, and its views."""
    text = re.search('<section id="ligands">(.*?)</section>', path.read_text(), re.DOTALL)[1]
    packed = re.findall('gzip">(.*?)</script>', text)
    return html.unescape(text), [json.loads(gzip.decompress(base64.b64decode(view)))["view"] for view in packed]


def offsets(view):
    """For each pose, how far its atoms lie from those of the target's ligand."""
    target = np.array(view["layers"][0]["ligand"]["coordinates"])
    return [np.array(layer["ligand"]["coordinates"]) - target for layer in view["layers"][3:]]


def test_poses_are_superposed_on_the_site(tmp_path):
    models = [written(tmp_path / f"by_{shift}.pdb", with_ligand_shifted(shift, turned=True)) for shift in (3, 1)]
    assert command("score", TARGET, *models, "--measures=ligand", "--report", tmp_path / "r.html") == 0
    text, (view,) = ligand_section(tmp_path / "r.html")
    assert "TQD (A:301): by_1.pdb has the pose right, with an RMSD of 1.00 Å. No other is under 2 Å." in text
    for shift, offset, layer in zip((1, 3), offsets(view), view["layers"][3:], strict=True):
        assert np.allclose(offset, [shift, 0, 0], atol=0.02)
        assert np.allclose(layer["site"]["coordinates"], view["layers"][1]["site"]["coordinates"], atol=0.02)
        assert len(layer["ligand"]["bonds"]) == 29  # 27 atoms and three rings


def test_models_without_the_ligand_get_no_section(tmp_path):
    bare = written(tmp_path / "bare.pdb", [line for line in lines_of(TARGET) if line.startswith("ATOM")])
    assert command("score", TARGET, bare, "--measures=gdt_ts,ligand", "--report", tmp_path / "r.html") == 0
    assert 'id="ligands"' not in (tmp_path / "r.html").read_text()


def test_a_page_of_docking_poses_has_only_ligands_and_keeps_titles_as_text(tmp_path):
    records = gzip.decompress(POSES.read_bytes()).decode().split("$$$$\n")[:-1]
    titled = [f"{MARKUP}\n{record.partition(chr(10))[2]}$$$$\n" for record in records]
    (poses := tmp_path / "poses.sdf").write_text("".join(titled[::-1] * 50))
    (known := tmp_path / "known.sdf").write_text(titled[0])
    report = tmp_path / "r.html"
    assert command("score", TARGET, poses, "--target-ligands", known, "--report", report) == 0
    text, (view,) = ligand_section(report)
    assert "poses.sdf#5 has the pose right, with an RMSD of 0.00 Å" in text
    assert "of 250 are under 2 Å" in text and "Only the first models" in text
    assert [layer["label"].partition(",")[0][10:] for layer in view["layers"][3:]] == [
        "5",
        "10",
        "15",
        "20",
        "1",
        "246",
    ]
    with opened(report) as page:
        show_view(page, section="#ligands")
        shown = page.locator("main").inner_text()
        assert MARKUP in shown and "Landscape" not in shown and "gdt" not in shown.lower()


def test_a_round_shows_its_ligands_also_from_the_store(tmp_path):
    written(tmp_path / "round/targets/dhfr.pdb", lines_of(TARGET))
    for group, shift in {"aster": 3, "birch": 1, "cedar": 1.5}.items():
        written(tmp_path / f"round/models/dhfr/{group}.pdb", with_ligand_shifted(shift, turned=True))
    for _ in range(2):
        done = foldgauge.assess(tmp_path / "round", tmp_path / "out", measures="ligand", formula="lddt_pli", threads=1)
        text, (view,) = ligand_section(done.report)
        assert "birch.pdb has the pose right, with an RMSD of 1.00 Å. It is the closest, and 2 of 3" in text
        assert [offset.mean(axis=0).round(1).tolist() for offset in offsets(view)] == [[x, 0, 0] for x in (1, 1.5, 3)]


def test_members_keep_their_ligands_through_an_nmr_ensemble(tmp_path):
    members = [with_ligand_shifted(shift, turned=shift == 1) for shift in (0, 1, 0.5)]
    members = [placed(lines[:1], xyz_of(lines[:1]) + 0.1 * at) + lines[1:] for at, lines in enumerate(members)]
    ensemble, far = written(tmp_path / "e.pdb", *members), written(tmp_path / "far.pdb", with_ligand_shifted(5))
    foldgauge.nmr_ensemble(ensemble, tmp_path / "nmr", threads=1)
    for source in (ensemble, tmp_path / "nmr", tmp_path / "nmr/ensemble.pdb"):
        table = foldgauge.uncertainty(source, far, measures="ligand_rmsd", per_member=True)
        assert table["ligand_rmsd"].to_list() == pytest.approx([5, 4, 4.5], abs=0.005)
    assert command("compare", ensemble, TARGET, far, "--measures=ligand", "--report", tmp_path / "c.html") == 0
    assert command("uncertainty", ensemble, POSES, "--measures=ligand", "--report", tmp_path / "u.html") == 0
    assert "A is better than B by lDDT-PLI" in (tmp_path / "c.html").read_text()
    assert all("first member alone" in ligand_section(tmp_path / page)[0] for page in ("c.html", "u.html"))


def test_superposed_poses_have_their_ligand_and_its_bonds(tmp_path):
    result = list(foldgauge.score_each(TARGET, POSES, measures="ligand"))[-1]
    path = result.write_superposed(tmp_path / "pose")
    structure = gemmi.read_structure(str(path))
    (ligand,) = [residue for residue in structure[0][-1] if residue.het_flag == "H"]
    record = gzip.decompress(POSES.read_bytes()).decode().split("$$$$\n")[-2].splitlines()
    atoms, bonds = int(record[3][:3]), int(record[3][3:6])
    expected = [list(map(float, line.split()[:3])) for line in record[4 : 4 + atoms]]
    assert np.allclose([atom.pos.tolist() for atom in ligand], expected, atol=1e-3)
    for a, b, order in (map(int, line.split()[:3]) for line in record[4 + atoms : 4 + atoms + bonds]):
        assert structure.conect_map[ligand[a - 1].serial].count(ligand[b - 1].serial) == order
    assert sum(len(set(partners)) for partners in structure.conect_map.values()) == 2 * bonds


def test_superposed_chains_keep_their_file_s_order(tmp_path):
    lines = [line for line in lines_of(TARGET) if line.startswith("ATOM")]
    chains = {"Z": lines[:400], "B": lines, "K": lines[:900]}
    model = [
        line for at, (name, part) in enumerate(chains.items()) for line in placed(part, xyz_of(part) + 50 * at, name)
    ]
    (result,) = foldgauge.score_each(TARGET, written(tmp_path / "m.pdb", model), measures="rmsd_ca")
    found = gemmi.read_structure(str(result.write_superposed(tmp_path / "out")))[0]
    assert [(chain.name, chain[5][0].b_iso) for chain in found] == [("Z", -1), ("B", 0), ("K", -1)]


def test_commands_without_ligand_scores_refuse_ligand_flags():
    assert command("align", TARGET, MODEL, "--ligand=TQD") == command("ensemble", "stats", TARGET, "--ligand=TQD") == 2


def test_af3_style_counts_the_copy_of_a_ligand_that_suits_the_chain_mapping(tmp_path):
    def dimer(first, second):
        lines = [*first, *placed(second, xyz_of(second) + 70, "B")]
        return sorted(lines, key=lambda line: line.startswith("HETATM"))

    lines = lines_of(TARGET)
    target, model = dimer(lines, lines), dimer(with_ligand_shifted(3), with_ligand_shifted(0.7))
    paths = written(tmp_path / "t.pdb", target), written(tmp_path / "m.pdb", model)
    values = []
    for shift in (3, 0.7):
        a, b = (xyz_of([x for x in of if x[12:16] != " OXT"]) for of in (lines, with_ligand_shifted(shift)))
        a, b = (np.linalg.norm(xyz[:, None] - xyz, axis=2) for xyz in (a, b))
        values.append((np.abs(a - b)[(a > 0) & (a < 15), None] < [0.5, 1, 2, 4]).mean())
    assert foldgauge.score(*paths, measures="lddt_af3")["lddt_af3"][0] == pytest.approx(np.mean(values), abs=1e-5)
    found = foldgauge.score(*paths, measures="lddt_af3", chain="A", mapping="A:B")
    assert found["lddt_af3"][0] == pytest.approx(values[1], abs=1e-5)


def test_af3_style_agrees_with_pxmeter_on_ligands(data):
    """The values are PXMeter 1.1.1's. The first target has six sugars, and the second two copies of its ligand."""
    cases = {("7n0a/7n0a_ref", "7n0a/7n0a_model"): 0.884137, ("1r8q/1r8q", "1r8q/P84080_model_02"): 0.999413}
    for names, expected in cases.items():
        found = foldgauge.score(*(data / f"ligands/{name}.cif.gz" for name in names), measures="lddt_af3")
        assert found["lddt_af3"][0] == pytest.approx(expected, abs=1e-5)
