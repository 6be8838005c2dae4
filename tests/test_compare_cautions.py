"""What a comparison says of the things that decide it."""

from samples import ENSEMBLE, MODEL, MODELS, ROUND, TARGET, atom_lines

import foldgauge


def test_a_cryo_em_target_has_no_verdict_unless_sds_are_borrowed(tmp_path):
    target = tmp_path / "t.pdb"
    target.write_text("\n".join(["EXPDTA    ELECTRON MICROSCOPY", *atom_lines(TARGET)]))
    plain, borrowed = (foldgauge.compare(target, MODEL, MODELS / "elm.pdb.gz", experiment=x) for x in (None, "xray"))
    assert plain.table["significant"].is_null().all() and plain.table["a"].equals(borrowed.table["a"])
    assert all("electron microscopy, for which the paper" in str(verdict) for verdict in (plain, borrowed))
    assert borrowed.table["significant"].all() and "Those of X-ray targets are used" in str(borrowed)


def test_all_conformers_are_said_to_count_and_one_file_is_said_to_be_both():
    model = ROUND / "models/chemokine/aster.pdb.gz"
    text = str(foldgauge.compare(ENSEMBLE, model, model, measures="lddt"))
    assert "All 12 conformers of the target count" in text and "A and B are the same file" in text
