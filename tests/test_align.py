"""Structural alignment: against TM-align's stored answers and a plain twin, its properties, and the command."""

import csv
import json

import numpy as np
import pytest
from samples import MODELS, ROOT, ROUND, TARGET, atom_lines, changed, in_chain, moved, random_walk, save, shifted

import foldgauge
from foldgauge.kernels.alignment import HELIX, STRAND, fit_runs, refine, secondary_structure
from foldgauge.kernels.superpose import fit
from foldgauge.pairing.structural import MAX_LENGTH
from foldgauge.scoring.alignment import align_each

LDH, MDH = ROUND / "targets/ldh.pdb.gz", ROUND / "targets/mdh.pdb.gz"


def aligned(target, template):
    return next(iter(align_each(foldgauge.Target(target), template, 1)))


def with_ca(ca):
    chain = foldgauge.read_structure(TARGET).take(np.zeros(len(ca), int))
    return changed(chain, xyz=np.repeat(ca[:, None], 14, axis=1), number=np.arange(len(ca)) + 1)


def test_agrees_with_tm_align():
    differences = {True: [], False: []}
    for expected in json.loads((ROOT / "tests/data/alignments.json").read_text()):
        (row,) = foldgauge.align(ROUND / expected["target"], ROUND / expected["template"]).to_dicts()
        differences[expected["tm_score"] > 0.5].append(row["tm_score"] - expected["tm_score"])
        if expected["tm_score"] > 0.9:
            # Close structures leave no choice. Further apart, different alignments score nearly the same.
            assert row["aligned"] == expected["aligned"]
            assert row["identity"] == pytest.approx(expected["identity"], abs=0.1)
            assert row["rmsd_ca"] == pytest.approx(expected["rmsd_ca"], abs=0.01)
    for found in differences.values():
        assert np.mean(found) >= -0.005
        assert -0.05 <= min(found) <= max(found) <= 0.1


def plain_best_sum(earned, gap):
    """The best sum of pairs in order, less `gap` for each pair that is not last and not followed by its neighbours."""
    ending = earned.copy()
    for i, j in np.ndindex(earned.shape):
        if i and j:
            ending[i, j] += max(0, ending[i - 1, j - 1], ending[:i, :j].max() - gap)
    return max(ending[-1, -1], ending.max() - gap, 0)


@pytest.mark.parametrize("gap", [0.0, 0.3])
@pytest.mark.parametrize("columns", [31, 32, 33, 70])  # The trace holds 32 columns in a word.
def test_every_lane_finds_the_best_path(rng, gap, columns):
    target, template = (random_walk(rng, length).astype(np.float32) for length in (23, columns))
    classes, bonus = rng.integers(3, size=23), rng.random((3, columns), np.float32)
    starts = np.array([fit(target[:5].astype(float), template[k : k + 5].astype(float), np.ones(5)) for k in range(19)])
    _, _, found = refine(target, template, classes, bonus, starts, np.array([[3.0, gap, 0.2]]), 1)
    for transform, residue_map in zip(starts.reshape(-1, 3, 4), found, strict=True):
        squares = np.square((target @ transform[:, :3].T + transform[:, 3])[:, None] - template).sum(axis=2)
        earned = 1 / (1 + squares / 9) + 0.2 * bonus[classes]
        i = np.flatnonzero(residue_map >= 0)
        gaps = (np.diff([*i, 23]) > 1) | (np.diff([*residue_map[i], columns]) > 1)
        assert (np.diff(residue_map[i]) > 0).all()
        assert earned[i, residue_map[i]].sum() - gap * gaps.sum() == pytest.approx(
            plain_best_sum(earned, gap), abs=1e-3
        )


def test_runs_get_the_plain_fit(rng):
    target, template = (random_walk(rng, length).astype(np.float32) for length in (40, 50))
    runs = np.column_stack([rng.integers(20, size=21), rng.integers(30, size=21), rng.integers(6, 21, size=21)])
    for (i, j, length), transform in zip(runs, fit_runs(target, template, runs, 3.0, 0)[0], strict=True):
        expected = fit(target[i : i + length].astype(float), template[j : j + length].astype(float), np.ones(length))
        assert transform == pytest.approx(expected, abs=0.01)


def test_secondary_structure():
    k = np.arange(12)
    helix = np.column_stack([2.3 * np.cos(np.radians(100 * k)), 2.3 * np.sin(np.radians(100 * k)), 1.5 * k])
    strand = np.column_stack([3.3 * k, 1.9 * (k % 2), 0 * k])
    assert set(secondary_structure(helix.astype(np.float32))[2:-2]) == {HELIX}
    assert set(secondary_structure(strand.astype(np.float32))[2:-2]) == {STRAND}


@pytest.mark.parametrize("path", sorted(ROUND.glob("targets/*")), ids=lambda path: path.name)
def test_a_moved_copy_with_deletions_is_found(path, rng):
    target = foldgauge.read_structure(path)
    kept = np.ones(len(target), bool)
    assert aligned(target, target).row()["tm_score"] == pytest.approx(1)
    kept[:4] = kept[20:31] = kept[45] = False
    result = aligned(target, moved(target.take(kept), rng))
    assert (result.comparison.residue_map == np.where(kept, np.cumsum(kept) - 1, -1)).all()
    row = result.row()
    assert [row["identity"], row["gdt_ts"], row["tm_score"]] == pytest.approx([100, 100 * kept.mean(), kept.mean()])
    assert row["rmsd_ca"] < 0.002


def test_neither_place_nor_sequence_matters(rng):
    template = foldgauge.read_structure(MDH)
    other = changed(moved(template, rng), kind=rng.permutation(template.kind), number=template.number[::-1].copy())
    assert (aligned(LDH, template).comparison.residue_map == aligned(LDH, other).comparison.residue_map).all()


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 17, 50])
@pytest.mark.parametrize("shape", ["walk", "line", "point", "scattered"])
def test_short_and_degenerate_chains(rng, length, shape):
    walk = random_walk(rng, length)
    line = np.arange(length)[:, None] * [3.8, 0, 0]
    odd = with_ca({"walk": walk, "line": line, "point": 0 * walk, "scattered": 300 * walk}[shape])
    protein = foldgauge.read_structure(TARGET)
    for target, template in ((odd, protein), (protein, odd), (odd, odd)):
        row = aligned(target, template).row()
        assert 1 <= row["aligned"] <= length and 0 < row["tm_score"] <= 1 and 0 <= row["gdt_ts"] <= 100
        assert ("rmsd_ca" in row) == (row["aligned"] >= 3) == ("no rmsd_ca" not in row["note"])
    assert row["tm_score"] == pytest.approx(1, abs=1e-3)


def test_limits(rng):
    long = with_ca(random_walk(rng, MAX_LENGTH + 1))
    with pytest.raises(foldgauge.InputError, match=str(MAX_LENGTH)):
        foldgauge.align(long, TARGET)
    rows = foldgauge.align(TARGET, [long, with_ca(1e30 * random_walk(rng, 9)), TARGET])
    assert rows["status"].to_list() == ["error", "error", "ok"]
    assert "unexpected" not in "".join(rows["note"])


def test_chains(command, tmp_path):
    both = save(tmp_path / "both.pdb", in_chain(atom_lines(TARGET), "A") + in_chain(shifted(atom_lines(MDH), 90), "B"))
    two, one = command("align", LDH, both, MDH).rows
    assert two["note"] == "template chain B used, A left out"
    assert (two["aligned"], two["identity"]) == (one["aligned"], one["identity"])
    refused = command("align", both, LDH)
    assert refused.status == 2 and "--chain" in refused.err
    assert float(command("align", both, MDH, "--chain", "B").rows[0]["gdt_ts"]) == 100


def test_command(command, tmp_path):
    arguments = "align", LDH, ROUND / "targets", tmp_path / "absent.pdb", MODELS
    done = command(*arguments, "--threads", 1)
    assert done.status == 1 and [row["status"] for row in done.rows].count("error") == 1
    assert list(done.rows[0]) == ["model", "status", "note", "aligned", "identity", "rmsd_ca", "tm_score", "gdt_ts"]
    assert command(*arguments, "--threads", 3).out == done.out
    assert command("align", LDH).status == 2
    assert command("align", LDH, tmp_path, "--baseline", tmp_path / "inside").status == 2


@pytest.mark.parametrize("cut", [(), ("--residues", "30-70,90-140")])
def test_baselines_and_pairs(command, tmp_path, cut):
    table, folder = tmp_path / "pairs.csv", tmp_path / "baselines"
    rows = command("align", LDH, ROUND / "targets", *cut, "--baseline", folder, "--alignment", table).rows
    scored = command("score", LDH, folder, *cut, "--measures", "backbone").rows
    pairs = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == 6
    for row, again in zip(rows, scored, strict=True):
        assert (row["gdt_ts"], row["aligned"], again["note"]) == (again["gdt_ts"], again["matched"], "")
        own = [pair for pair in pairs if pair["model"] == row["model"]]
        same = [pair["residue"] == pair["template_residue"] for pair in own]
        assert 100 * np.mean(same) == pytest.approx(float(row["identity"]))
        distances, length = np.array([float(pair["ca_distance"]) for pair in own]), int(again["target_length"])
        d0 = 1.24 * np.cbrt(length - 15) - 1.8
        assert (1 / (1 + (distances / d0) ** 2)).sum() / length == pytest.approx(float(row["tm_score"]), abs=0.005)
