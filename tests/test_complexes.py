"""The chains of a complex find their partners, in every command."""

import itertools

import gemmi
import numpy as np
import pytest
from oligomers import NAMES, jostled, monomer, shuffled, symmetric, write
from samples import MODEL, TARGET, changed, one_row
from scipy.spatial.transform import Rotation

import foldgauge
from foldgauge import InputError, Target, read_structure
from foldgauge.io.writing import pdb_text
from foldgauge.pairing import chains, geometry
from foldgauge.pairing.comparison import pair
from foldgauge.structure.records import polymer_records

SMALL = monomer(length=40)
DIMER, TRIMER = symmetric(SMALL, "C2"), symmetric(SMALL, "C3")
PIECES = [monomer("cytochrome").take(slice(*span)) for span in ((0, 60), (63, None))]


def values(row):
    return {name: value for name, value in row.items() if name not in ("model", "note", "chains")}


@pytest.mark.parametrize("group", ["C2", "C12", "D3", "I"])
def test_names_and_order_of_chains_change_no_score(group, tmp_path, rng):
    target = symmetric(SMALL, group)
    model, names = jostled(target, rng, 0.7), rng.permutation(list(NAMES)).tolist()
    measures = "casp,lcs_2,qs_global,lrmsd"
    plain = one_row(write(tmp_path / "t.cif", target), write(tmp_path / "m.cif", model), measures=measures)
    write(tmp_path / "t.cif", shuffled(target, rng), names[::-1])
    row = one_row(tmp_path / "t.cif", write(tmp_path / "m.cif", shuffled(model, rng), names), measures=measures)
    assert values(row) == values(plain)
    assert row["rmsd_ca"] < 2.5 and row["matched"] == len(SMALL) * len(target)


def test_blank_chain_ids_change_no_score(scored, tmp_path, rng):
    model = jostled(TRIMER, rng, 0.5)
    expected = scored(TRIMER, model)
    assert values(one_row(tmp_path / "t.pdb", write(tmp_path / "b.pdb", model[::-1], [""] * 3))) == values(expected)


@pytest.mark.parametrize("group", ["C5", "C12", "D4", "O"])
def test_chains_that_do_not_touch_are_placed_too(group, scored, rng):
    apart = [changed(chain, xyz=chain.xyz + 3 * chain.ca.mean(axis=0)) for chain in symmetric(SMALL, group)]
    row = scored(apart, shuffled(apart, rng), measures="rmsd_ca,interface")
    assert row["rmsd_ca"] < 0.01
    assert row["note"].endswith("no dockq, qs_score, ics, ips, ilddt: the target's chains do not touch")


def test_a_filament_is_found_from_either_end(scored, rng):
    turns = [Rotation.from_euler("z", 47 * step, degrees=True).as_matrix() for step in range(30)]
    centred = SMALL.xyz - SMALL.ca.mean(axis=0) + [25, 0, 0]
    helix = [changed(SMALL, xyz=centred @ turn.T + [0, 0, 4 * step]) for step, turn in enumerate(turns)]
    assert scored(helix, shuffled(jostled(helix, rng, 0.5), rng), measures="rmsd_ca")["rmsd_ca"] < 1.5


def naive_optimum(terms):
    count, copies = terms.single.shape
    options = np.array(list(set(itertools.permutations([*range(copies), *[-1] * (count - copies)], count))))
    totals = sum(np.where(options[:, i] >= 0, terms.single[i, options[:, i]], 0) for i in range(count))
    for i, j in np.argwhere(np.triu(terms.edges >= 0)):
        a, b = options[:, i], options[:, j]
        totals = totals + np.where((a >= 0) & (b >= 0), terms.double[terms.edges[i, j], a, b], 0)
    return dict(zip(map(tuple, options.tolist()), totals, strict=True))


@pytest.mark.parametrize("group", ["C3", "D2", "C5", "C6", "D3"])
def test_both_searches_find_the_best_of_all_mappings(group, tmp_path, rng, monkeypatch):
    def checked(terms, scores):
        found, totals = geometry.heuristic_mapping(terms, scores), naive_optimum(terms)
        exhaustive = geometry.exhaustive_mapping(terms, np.full(len(scores), -1))
        assert [totals[tuple(own)] for own in (found, exhaustive)] == pytest.approx(
            [max(totals.values())] * 2, abs=1e-7
        )
        calls.append(found)
        return found

    monkeypatch.setattr(chains, "heuristic_mapping", checked)
    copies, calls = jostled(symmetric(SMALL, group), rng, 0.3), []
    target = Target(write(tmp_path / "t.pdb", copies), chain="all")
    for size, change in itertools.product((0.5, 1, 2, 3, 5), (-1, 0, 0, 1)):
        model = shuffled(jostled([*copies, SMALL][: len(copies) + change], rng, size), rng)
        pair(target, read_structure(write(tmp_path / "m.pdb", model)))
    assert len(calls) == 20


def test_a_missing_chain_counts_against_a_model_if_the_chains_are_fixed(scored):
    assert scored(TRIMER, TRIMER[:2])["gdt_ts"] == 100
    row = scored(TRIMER, TRIMER[:2], chain="all", measures="gdt_ts,interface,qs_best")
    assert "the model lacks target chain " in row["note"]
    assert [row[name] for name in ("gdt_ts", "dockq", "qs_score", "ics", "qs_best")] == pytest.approx(
        [200 / 3, 1 / 3, 1 / 3, 1 / 2, 1], abs=1e-3
    )


def test_a_spare_chain_is_named_and_counts_only_in_qs_global(scored):
    row = scored(TRIMER[:2], TRIMER, measures="interface,qs_global")
    assert "left out" in row["note"]
    assert [row["dockq"], row["qs_score"], row["ics"], row["qs_global"]] == pytest.approx([1, 1, 1, 1 / 3], abs=1e-3)


def test_sequence_comes_before_geometry(scored):
    def variant(chain):
        return changed(chain, kind=np.where(np.arange(len(chain)) == 20, 7, chain.kind), xyz=backbone(chain))

    def backbone(chain):
        return np.where((np.arange(14) < 4)[:, None], chain.xyz, np.nan)

    a, b, c = jostled(TRIMER, np.random.default_rng(1), 2)
    assert scored([variant(a), b, c], [a, variant(b), c])["note"].startswith("mapping A:B,")
    assert scored([variant(a), b], [a], chain="A,B")["note"].startswith("mapping B:A;")
    # A mutation that only one copy resolves makes no other protein of it.
    note = scored([variant(a), b.take(np.arange(40) != 20), c.take(np.arange(40) != 20)], [c, a, b])["note"]
    assert note.startswith("mapping A:B,B:C,C:A; mutations: A:GLY")


def test_a_mapping_by_hand(scored):
    assert scored(TRIMER, TRIMER, mapping="B:C")["gdt_ts"] == 100
    row = scored(TRIMER, TRIMER, mapping="A:B, B:A")
    assert row["note"] == "mapping A:B,B:A,C:C" and row["gdt_ts"] < 60
    assert scored(TRIMER, TRIMER, chain="A", mapping="A:C")["note"] == "mapping A:C; model chains A, B left out"
    assert "no chain Z" in scored(TRIMER, TRIMER, mapping="A:Z")["note"]
    assert scored(PIECES, PIECES, mapping="A:B")["note"].startswith("mapping A:B")
    assert "uses its chain B twice" in scored(TRIMER, TRIMER, mapping="A:B,C:B")["note"]
    for bad in ("", "AB", "A:B,A:C", "Z:A", "A:"):
        with pytest.raises(InputError):
            scored(TRIMER, TRIMER, mapping=bad)


def test_chains_and_residues_choose_the_unit(scored, tmp_path):
    for options, length in [
        ({"chain": "C, A"}, 80),
        ({"residues": "11-20"}, 30),
        ({"residues": "A:11-20,25,C:15-19"}, 16),
        ({"residues": "A:,B: 11-20"}, 50),
        ({"residues": "B:11-20"}, 10),
    ]:
        row = scored(TRIMER, TRIMER[::-1], **options)
        assert (row["target_length"], row["gdt_ts"], "dockq" in row) == (length, 100, length > 10)
    with pytest.raises(InputError, match="in chains A, B, C"):
        Target(tmp_path / "t.pdb", residues="Q:11-20")


def test_rows_that_differ_in_composition_are_announced(tmp_path, caplog):
    target, single = write(tmp_path / "t.pdb", PIECES), write(tmp_path / "m.pdb", PIECES[1:])
    assert foldgauge.score(target, [single, single])["target_length"].to_list() == [40, 40]
    assert "do not compare" not in caplog.text
    table = foldgauge.score(target, [single, target, MODEL.parent.with_name("ldh") / MODEL.name])
    assert table["gdt_ts", "dockq", "chains"].rows() == [(100, None, "B"), (100, 1, "A,B"), (None, None, None)]
    assert "do not compare" in caplog.text


@pytest.mark.parametrize("ending", ["pdb", "cif"])
def test_an_assembly_is_built_from_the_header(ending, tmp_path, command):
    turns = Rotation.create_group("C3").as_matrix()
    header = ["BIOMOLECULE: 1", "APPLY THE FOLLOWING TO CHAINS: A"] + [
        f"  BIOMT{row + 1} {at:3}{''.join(f'{value:10.6f}' for value in turn[row])}{0:15.5f}"
        for at, turn in enumerate(turns, 1)
        for row in range(3)
    ]
    path = write(tmp_path / "t.pdb", [TRIMER[0], PIECES[0]])
    path.write_text("".join(f"REMARK 350 {line}\n" for line in header) + path.read_text())
    if ending == "cif":
        entry, path = gemmi.read_structure(str(path)), tmp_path / "t.cif"
        entry.setup_entities()
        entry.make_mmcif_document().write_file(str(path))
    model = write(tmp_path / "m.pdb", TRIMER)
    (row,) = command("score", path, model, "--assembly", 1).rows
    assert (row["target_length"], float(row["gdt_ha"])) == ("120", 100) and "A#3:" in row["note"]
    for cut in (["--residues", "A:1-30"], ["--residues", "1-30", "--chain", "A"]):
        (part,) = command("score", path, model, "--assembly", 1, *cut).rows
        assert int(part["target_length"]) == 3 * len(Target(path, chain="A", residues="1-30"))
    assert "no assembly 2; it has 1" in command("score", path, model, "--assembly", 2).err
    assert "none of the chains B" in command("score", path, model, "--assembly", 1, "--chain", "B").err
    assert "it has none" in command("score", TARGET, MODEL, "--assembly", 1).err


def test_tables_and_report_of_a_complex(tmp_path, command):
    target, model = write(tmp_path / "t.pdb", PIECES[::-1]), write(tmp_path / "m.pdb", PIECES, "XY")
    files = [tmp_path / name for name in ("i.csv", "r.csv", "page.html")]
    done = command("score", target, model, "--per-interface", files[0], "--per-residue", files[1], "--report", files[2])
    assert list(done.rows[0])[-6:] == ["dockq", "qs_score", "ics", "ips", "ilddt", "chains"]
    assert files[0].read_text().splitlines()[1].split(",")[1:5] == ["A", "B", "Y", "X"]
    residues = [line.split(",") for line in files[1].read_text().splitlines()[1:]]
    assert [(row[1], row[-2]) for row in residues] == [("A", "Y")] * 40 + [("B", "X")] * 60
    assert 'id="interfaces"' in files[2].read_text()


def test_uncertainty_of_a_complex(tmp_path, rng):
    members = [write(tmp_path / f"e{at}.pdb", jostled(PIECES[::-1], rng, 0.3)) for at in range(3)]
    model = write(tmp_path / "m.pdb", jostled(PIECES, rng, 1))
    table = foldgauge.uncertainty(members, model, measures="dockq,lddt,qs_score", per_member=True)
    for row, member in zip(table.to_dicts(), members, strict=True):
        alone = one_row(member, model)
        assert [row[name] for name in ("dockq", "lddt", "qs_score")] == [
            alone[n] for n in ("dockq", "lddt", "qs_score")
        ]


def test_a_round_never_takes_a_chain_s_scores_for_the_complex_s(tmp_path, rng):
    models = tmp_path / "round/models/two"
    for folder in (models, tmp_path / "round/targets"):
        folder.mkdir(parents=True)
    target = write(tmp_path / "round/targets/two.pdb", PIECES)
    for name in "ab":
        write(models / f"{name}.pdb", jostled(PIECES[:1], rng, 1))
    first = foldgauge.assess(tmp_path / "round", tmp_path / "out", landscapes=False).scores
    assert first["target_length"].to_list() == [60, 60] and "dockq" not in first.columns
    for name, size in zip("cde", (0.3, 1, 3), strict=True):
        write(models / f"{name}.pdb", jostled(PIECES[::-1], rng, size))
    done = foldgauge.assess(tmp_path / "round", tmp_path / "out", formula="casp15_multimer")
    expected = foldgauge.score(target, models, chain="all")
    assert done.scores.select(expected.columns).equals(expected)
    assert done.ranking.table["group"][0] == "c"


def test_predictors_by_products_are_passed_over(tmp_path):
    others = """templates/fold_x_template_hit_0_chains_a.cif x_env/templates_101/1abc.cif x_env/pdb70_a3m.ffdata
        x_confidences.json.zst lightning_logs/version_0/events.out.tfevents.1.host.2.0 msas/a.aligned.pqt x.done.txt"""
    for name in ("seed-1_sample-0/model.pdb", *others.split()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(pdb_text(polymer_records(SMALL)))
    assert one_row(SMALL, tmp_path)["model"].endswith("model.pdb")


ODD = {
    "one residue each": lambda chain: chain.take([5]),
    "CA only": lambda chain: changed(chain, xyz=np.where((np.arange(14) == 1)[:, None], chain.xyz, np.nan)),
    "all in one place": lambda chain: TRIMER[0],
    "coincident atoms": lambda chain: changed(chain, xyz=0 * chain.xyz),
}


@pytest.mark.parametrize("kind", ODD)
def test_degenerate_complexes_give_a_value_or_a_reason(kind, scored):
    odd = [ODD[kind](chain) for chain in TRIMER]
    for target, model in ((TRIMER, odd), (odd, TRIMER), (odd, odd)):
        row = scored(target, model, measures="all")
        assert row["status"] == "ok", row["note"]
        assert all(name in row["note"] for name, value in row.items() if value is None)
        assert all(0 <= (row[name] or 0) <= 1 for name in ("dockq", "qs_score", "qs_global", "ics", "ips", "ilddt"))
