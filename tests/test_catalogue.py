"""Properties that every measure has."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from samples import EXAMPLES, MODEL, MODELS, ROOT, ROUND, TARGET, atom_lines, moved, number, one_row, put, save

import foldgauge
from foldgauge import CATALOGUE
from foldgauge.measures.cad import CAD_SCORES, IS_INSTALLED
from foldgauge.measures.catalogue import BETWEEN_CHAINS, BY_NAME, SETS

each_measure = pytest.mark.parametrize("measure", CATALOGUE, ids=lambda measure: measure.name)
# These examples are single proteins without pLDDT. test_interfaces.py and test_confidence.py have the other measures.
UNDEFINED = (*BETWEEN_CHAINS, BY_NAME["ase"], BY_NAME["qse"], *(() if IS_INSTALLED else CAD_SCORES))
DEFINED = [m for m in SETS["all"] if m not in UNDEFINED and "protein" in m.types and "ligand" not in m.types]
defined = pytest.mark.parametrize("measure", DEFINED, ids=lambda measure: measure.name)
compared = pytest.mark.parametrize("measure", [m for m in DEFINED if m.needs_target], ids=lambda measure: measure.name)


@pytest.fixture(scope="module")
def together():
    return one_row(TARGET, MODEL, measures="all")


@compared
def test_the_target_itself_scores_best(measure):
    sound = ROUND / "targets/chemokine.pdb.gz"  # no atom of it fails lDDT's checks
    row = one_row(sound, sound, measures=measure)
    best = (measure.bounds[1] or row["target_length"]) if measure.higher_is_better else 0
    assert row[measure.name] == pytest.approx(best, abs=1e-5)


@compared
def test_rigid_motion_changes_nothing(measure, together, rng):
    target, model = (moved(foldgauge.read_structure(path), rng) for path in (TARGET, MODEL))
    assert one_row(target, model, measures=measure)[measure.name] == pytest.approx(together[measure.name], abs=1e-4)


@defined
def test_value_does_not_depend_on_the_other_measures(measure, together):
    (result,) = foldgauge.score_each(TARGET, MODEL, measures=measure)
    assert result.scores[measure.name].value == together[measure.name]
    assert (result.scores[measure.name].per_residue is not None) == measure.per_residue


@each_measure
def test_measure_is_documented(measure):
    assert f"`{measure.name}`" in (ROOT / "docs/measures.md").read_text()


def _on_a_line(lines):
    return [put(line, 31, f"{index * 0.4:8.3f}{0:8.3f}{0:8.3f}") for index, line in enumerate(lines)]


DEGENERATE = {
    "one residue": lambda lines: [line for line in lines if number(line) == 5],
    "two residues": lambda lines: [line for line in lines if number(line) in (5, 6)],
    "one atom": lambda lines: lines[1:2],
    "CA only": lambda lines: [line for line in lines if line[12:16] == " CA "],
    "collinear": _on_a_line,
    "coincident": lambda lines: [put(line, 31, f"{1:8.3f}" * 3) for line in lines],
    "scattered": lambda lines: [put(line, 31, f"{index * 7919 % 9000:8.3f}") for index, line in enumerate(lines)],
}


@pytest.mark.parametrize("kind", DEGENERATE)
@pytest.mark.parametrize("side", ["model", "target", "both"])
def test_degenerate_input_gives_a_value_or_a_reason(kind, side, tmp_path):
    odd = save(tmp_path / "odd.pdb", DEGENERATE[kind](atom_lines()))
    row = one_row(TARGET if side == "model" else odd, MODEL if side == "target" else odd, measures="all")
    assert_values_or_reasons(row)


def assert_values_or_reasons(row):
    assert row["status"] == "ok", row["note"]
    for measure in SETS["all"]:
        value, (low, high) = row[measure.name], measure.bounds
        if value is None:
            assert measure.name in row["note"]
        else:
            assert (-math.inf if low is None else low) <= value <= (math.inf if high is None else high), measure.name


def test_missing_residues_count_against_a_model():
    target = foldgauge.read_structure(TARGET)
    row = one_row(target, target.take(np.arange(40)), measures="all")
    share = 40 / len(target)
    assert [row["gdt_ts"], row["gdt_ha"], row["gdc_all"]] == pytest.approx([100 * share] * 3)
    assert [row["tm_score"], row["maxsub"], row["rmsd_ca"]] == pytest.approx([share, share, 0], abs=1e-6)
    assert max(row["lddt"], row["rpf"], row["sphere_grinder"] / 100) < share


def test_counts_can_be_verified_from_their_superpositions():
    for search in ("casp", "thorough"):
        for result in foldgauge.score_each(TARGET, MODELS, measures="gdt_ts", search=search):
            (model, target), fits = result.comparison.ca_pairs(), result.gdt_fits()
            for cutoff, count in zip(fits.cutoffs, fits.counts, strict=True):
                transform = fits.superposition(cutoff)
                assert transform.rotation.T @ transform.rotation == pytest.approx(np.eye(3), abs=1e-12)
                assert (np.linalg.norm(transform.apply(model) - target, axis=1) <= cutoff).sum() == count
            assert (np.diff(fits.counts) >= 0).all()
            assert fits.gdt_ts == result.scores["gdt_ts"].value


def test_a_prepared_target_and_threads_change_nothing():
    expected = foldgauge.score(TARGET, [MODELS] * 8, measures="all", threads=1)
    target = foldgauge.Target(TARGET)
    assert foldgauge.score(target, [MODELS] * 8, measures="all", threads=4).equals(expected)
    assert foldgauge.score(pickle.loads(pickle.dumps(target)), [MODELS] * 8, measures="all").equals(expected)


def test_a_failing_measure_costs_only_its_own_model():
    def fragile(comparison):
        return foldgauge.Score(1 / ("cedar" not in comparison.model.name))

    table = foldgauge.score(TARGET, MODELS, measures=replace(CATALOGUE[0], name="mine", compute=fragile))
    assert table["mine"].to_list() == [1, 1, None, 1, 1]
    assert "ZeroDivisionError" in table["note"][2]


HAIRPIN, REPRESSOR = EXAMPLES / "hairpin_nmr.pdb.gz", EXAMPLES / "repressor_nmr.pdb.gz"


@pytest.mark.parametrize("path", [HAIRPIN, REPRESSOR], ids=lambda path: path.name)
def test_measures_of_nucleic_acids_have_the_same_properties(path, rng):
    target, model = foldgauge.read_structures(path)[:2]
    row, perfect = (one_row(target, structure, measures="all") for structure in (model, target))
    turned = one_row(moved(target, rng), moved(model, rng), measures="all")
    assert_values_or_reasons(row)
    for measure in SETS["all"]:
        if (value := row[measure.name]) is not None and measure.types != {"protein"}:
            assert one_row(target, model, measures=measure)[measure.name] == value, measure.name
            if measure.needs_target:
                assert turned[measure.name] == pytest.approx(value, abs=1e-4), measure.name
            # LGA_S3 counts runs within one chain, so no complex reaches 100.
            best = None if measure.name == "lga_s3" else measure.bounds[measure.higher_is_better]
            if measure.needs_target and best is not None:
                assert perfect[measure.name] == pytest.approx(best, abs=1e-5), measure.name


@pytest.mark.parametrize("kind", ["one residue", "two residues", "collinear", "coincident", "scattered"])
def test_degenerate_nucleic_acids_give_a_value_or_a_reason(kind, tmp_path):
    sound = foldgauge.read_structure(HAIRPIN)
    odd = save(
        tmp_path / "odd.pdb", DEGENERATE[kind](atom_lines(HAIRPIN)[: np.isfinite(sound.coordinates[:, 0]).sum()])
    )
    for target, model in [(sound, odd), (odd, sound), (odd, odd)]:
        assert_values_or_reasons(one_row(target, model, measures="all"))


def test_the_default_set_grows_with_what_is_scored():
    casp, interface, nucleic = ([measure.name for measure in SETS[name]] for name in ("casp", "interface", "nucleic"))
    complex_ = foldgauge.read_structure(REPRESSOR)
    cases = {"A": casp, "B": casp + nucleic, "A,B": casp + interface + nucleic, None: casp + interface + nucleic}
    for chain, expected in cases.items():
        assert [name for name in one_row(complex_, complex_, chain=chain) if name in BY_NAME] == expected
