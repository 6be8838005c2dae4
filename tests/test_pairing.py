"""Residues and chains find their partners."""

import numpy as np
import pytest
from samples import MODEL, ROUND, TARGET, atom_lines, changed, in_chain, number, one_row, put, renumbered, save, shifted

import foldgauge
from foldgauge import InputError, Target, read_structure
from foldgauge.chemistry.components import LETTERS
from foldgauge.pairing.comparison import pair

LINES, NATIVE = atom_lines(), atom_lines(TARGET)
OTHER = atom_lines(ROUND / "targets/kunitz.pdb.gz")
CLEAN = one_row(TARGET, MODEL)


def with_gaps(structure, rng):
    kept = np.ones(len(structure), bool)
    for start in rng.integers(0, len(structure), 2):
        kept[start : start + rng.integers(1, 12)] = False
    return np.flatnonzero(kept)


@pytest.mark.parametrize("offset", [0, 1, -7, 1000])
def test_gaps_on_both_sides_never_pair_the_wrong_residues(offset, rng):
    whole = read_structure(TARGET)
    for _ in range(100):
        ours, theirs = with_gaps(whole, rng), with_gaps(whole, rng)
        model = changed(whole.take(theirs), number=whole.number[theirs] + offset)
        comparison = pair(Target(whole.take(ours)), model)
        assert ours[comparison.matched].tolist() == np.intersect1d(ours, theirs).tolist()
        assert theirs[comparison.residue_map[comparison.matched]].tolist() == ours[comparison.matched].tolist()


def test_a_chain_break_places_a_gap_among_equal_residues():
    whole = read_structure(TARGET)
    at = whole.sequence.index("KK")
    for lost in (at, at + 1):
        kept = np.delete(np.arange(len(whole)), lost)
        model = changed(whole.take(kept), number=np.arange(len(kept)) + 500)
        assert pair(Target(whole), model).matched.tolist() == kept.tolist()


def test_renumbering_is_noted_and_changes_no_score(tmp_path):
    row = one_row(TARGET, save(tmp_path / "m", renumbered(LINES, lambda n: n + 3 * (n > 95))))
    assert row == CLEAN | {"model": row["model"], "note": "paired by sequence"}


def test_a_cut_is_made_after_pairing(tmp_path):
    model = save(tmp_path / "m", renumbered(LINES, lambda n: n + 2))
    row, expected = (one_row(TARGET, path, residues="10 - 12; 40") for path in (model, MODEL))
    assert (row["target_length"], row["rmsd_ca"]) == (4, expected["rmsd_ca"])


def test_mutations_are_named_and_paired_by_atom_name(tmp_path):
    lines = [put(line, 18, "ALA") if number(line) == 20 else line for line in NATIVE]
    row = one_row(TARGET, save(tmp_path / "m", lines))
    assert (row["note"], row["gdt_ts"]) == ("mutations: VAL20>ALA", 100)
    assert row["gdc_all"] == pytest.approx(100 - 100 * (2 / 7) / 103)


def test_another_protein_is_an_error():
    for model in (ROUND / "targets").iterdir():
        row = one_row(TARGET, model, measures="gdt_ts")
        assert (row["status"] == "error" and "align" in row["note"]) == (model != TARGET)


def test_single_chain_models_find_their_target_chain(tmp_path):
    target = save(tmp_path / "t", in_chain(OTHER, "A") + in_chain(NATIVE, "B"))
    row = one_row(target, MODEL)
    assert {name: row[name] for name in CLEAN} == CLEAN | {"note": row["note"], "chains": "B"}
    assert row["note"].startswith("target chain B used, A left out; no dockq")


def test_the_closest_copy_in_a_model_counts_whatever_its_name(tmp_path):
    worse = atom_lines(MODEL.with_name("elm.pdb.gz"))
    for first, second, used in ((LINES, worse, "A used, B"), (worse, LINES, "B used, A")):
        row = one_row(TARGET, save(tmp_path / "m", in_chain(first, "A") + in_chain(second, "B")))
        assert (row["gdt_ts"], row["lddt"]) == (CLEAN["gdt_ts"], CLEAN["lddt"])
        assert row["note"] == f"model chain {used} left out"


def test_several_chains_on_both_sides_are_a_complex_unless_one_is_chosen(tmp_path):
    target = save(tmp_path / "t", in_chain(OTHER, "A") + in_chain(NATIVE, "B"))
    model = save(tmp_path / "m", in_chain(LINES, "A") + in_chain(shifted(OTHER, 99), "B"))
    assert one_row(target, model)["note"].startswith("mapping A:B,B:A")
    assert one_row(target, model, chain="B")["gdt_ts"] == CLEAN["gdt_ts"]
    with pytest.raises(InputError, match="it has A, B"):
        foldgauge.score(target, model, chain="C")


def test_nucleic_acids_and_ligands_are_named(tmp_path):
    extra = [put(LINES[0], 13, " C3'  DA N"), put(LINES[0], 13, "ZN    ZN Z"), put(LINES[0], 13, " O   HOH W")]
    assert (
        one_row(TARGET, save(tmp_path / "m", LINES + extra))["note"]
        == "model chain (blank) used, N left out; left out: ZN"
    )


@pytest.mark.parametrize("residues", ["", "a-b", "45-12", "500-600", "1-2-3"])
def test_bad_ranges(residues):
    with pytest.raises(InputError, match="residue"):
        Target(TARGET, residues=residues)


def joined(*parts):
    """One chain, numbered from 1, from stretches of atom lines."""
    lines, at = [], 0
    for part in parts:
        places = {old: at + new for new, old in enumerate(dict.fromkeys(map(number, part)), 1)}
        lines, at = lines + in_chain(renumbered(part, places.get), "A"), at + len(places)
    return lines


def up_to(lines, last):
    return [line for line in lines if number(line) <= last]


def test_one_copy_of_a_homodimer_serves_all_models(tmp_path):
    target = save(tmp_path / "t", in_chain(up_to(NATIVE, 80), "A") + in_chain(shifted(NATIVE, 60), "B"))
    models = [save(tmp_path / f"m{last}", up_to(NATIVE, last)) for last in (80, 81)]
    assert foldgauge.score(target, models)["gdt_ts"].to_list() == pytest.approx([8000 / 103, 8100 / 103])


def test_a_close_copy_beats_a_complete_one(tmp_path):
    model = save(tmp_path / "m", in_chain(LINES, "A") + in_chain(up_to(NATIVE, 102), "B"))
    assert one_row(TARGET, model)["gdt_ts"] == pytest.approx(10200 / 103)


def test_numbering_picks_the_repeat(tmp_path):
    target = save(tmp_path / "t", renumbered(NATIVE, lambda n: n + 103))
    model = save(tmp_path / "m", up_to(joined(shifted(LINES, 60), NATIVE), 205))
    assert one_row(target, model)["gdt_ts"] == pytest.approx(10200 / 103)


def test_chance_and_tags_do_not_make_one_protein(tmp_path):
    tag = up_to(atom_lines(ROUND / "targets/chemokine.pdb.gz"), 21)
    tagged = [save(tmp_path / name, joined(shifted(tag, 50), lines)) for name, lines in (("t", NATIVE), ("m", OTHER))]
    assert one_row(*tagged)["status"] == "error"
    touching = renumbered([line for line in NATIVE if number(line) == 103], lambda _: 0) + OTHER
    assert (
        one_row(TARGET, save(tmp_path / "m", in_chain(renumbered(touching, lambda n: n + 103), "A")))["status"]
        == "error"
    )


def test_a_lone_first_residue_is_paired_across_its_gap(tmp_path):
    target = save(tmp_path / "t", joined([line for line in NATIVE if not 1 < number(line) < 6]))
    assert one_row(target, TARGET)["rmsd_ca"] == pytest.approx(0, abs=1e-6)


def with_kinds(structure, where, kinds):
    """The backbone, with other amino acids at some residues."""
    kind = structure.kind.copy()
    kind[where] = kinds
    return changed(structure, kind=kind, xyz=np.where((np.arange(14) < 4)[:, None], structure.xyz, np.nan))


@pytest.mark.parametrize("offset", [0, 50])
def test_a_redesigned_loop_stays_in_register(offset, rng):
    whole = read_structure(TARGET)
    for _ in range(60):
        start, length = rng.integers(8, 70), rng.integers(6, 20)
        model = with_kinds(whole, slice(start, start + length), rng.integers(0, 20, length))
        assert pair(Target(whole), changed(model, number=model.number + offset)).residue_map.tolist() == [*range(103)]


@pytest.mark.parametrize("offset", [0, 50])
@pytest.mark.parametrize(("tag", "where"), [("MHHHHHHSSG", slice(10)), ("LEHHHHHH", slice(95, None))])
def test_a_tag_in_place_of_an_end_is_not_paired(tag, where, offset):
    whole = read_structure(TARGET)
    model = with_kinds(whole, where, [LETTERS.index(letter) for letter in tag])
    comparison = pair(Target(whole), changed(model, number=model.number + offset))
    assert comparison.matched.tolist() == np.delete(np.arange(103), where).tolist()
