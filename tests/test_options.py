"""The options that select and pair reach every function, command and table that scores."""

import dataclasses
import itertools

import polars as pl
import pytest
from samples import ENSEMBLE, atom_lines, in_chain, save, shifted

import foldgauge
from foldgauge.options import Options, ScoringKeywords, Selection

ALL = atom_lines(ENSEMBLE)
MEMBERS = [in_chain(ALL[at : at + len(ALL) // 12], "A") for at in range(0, len(ALL) // 4, len(ALL) // 12)]
CHOSEN = {"assembly": "1", "residues": "A:10-40", "mapping": "A:Y"}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """An ensemble whose assembly is a dimer, and that dimer as the chains X and Y."""
    monkeypatch.chdir(tmp_path)
    header = ["EXPDTA    SOLUTION NMR", "REMARK 350 BIOMOLECULE: 1", "REMARK 350 APPLY THE FOLLOWING TO CHAINS: A"]
    for copy, row in itertools.product((1, 2), range(3)):
        turn = "".join(f"{row == column:10.6f}" for column in range(3))
        header.append(f"REMARK 350   BIOMT{row + 1}{copy:4}{turn}{25 * (copy - 1) * (row == 0):15.5f}")
    for folder in ("targets", "models/t"):
        (tmp_path / folder).mkdir(parents=True)
    save(tmp_path / "targets/t.pdb", header + [line for own in MEMBERS for line in ("MODEL", *own, "ENDMDL")])
    save(tmp_path / "models/t/m.pdb", in_chain(shifted(MEMBERS[0], 25), "X") + in_chain(MEMBERS[0], "Y"))
    return "targets/t.pdb", "models/t/m.pdb"


def test_the_keywords_are_the_fields():
    fields = [field.name for own in (Selection, Options) for field in dataclasses.fields(own)]
    assert list(ScoringKeywords.__annotations__) == fields


@pytest.mark.parametrize("name", ["score", "uncertainty", "landscape", "compare", "explain", "assess", "study"])
def test_every_command_takes_them(name, files, command, tmp_path):
    flags = [f"--{key}={value}" for key, value in CHOSEN.items()]
    inputs = [*files, "-o", "out"] if name in ("landscape", "explain") else files
    inputs = [*files, files[1]] if name == "compare" else inputs
    done = command(name, *([".", "-o", "out"] if name in ("assess", "study") else inputs), *flags)
    assert done.status == 0, done.err
    if name == "study":
        assert pl.read_csv("out/study_scores.tsv", separator="\t")["target_length"].to_list() == [62]
    else:
        assert "mapping A:Y,A#2:X" in (
            (tmp_path / "out/scores.tsv").read_text() if name == "assess" else done.out + done.err
        )


def test_a_manifest_and_a_list_of_units_give_them_too(files, tmp_path):
    expected = foldgauge.uncertainty(*files, measures="gdt_ts", **CHOSEN).row(0, named=True)
    assert expected["target_length"] == 62
    options = {"measures": "gdt_ts", "formula": "gdt_ts", "landscapes": False}
    rows = pl.DataFrame({"target": files[0], "model": files[1], "group": ["right", "swapped"]} | CHOSEN)
    scores = foldgauge.assess(rows.with_columns(mapping=pl.Series(["A:Y", "A:X"])), "out", **options).scores
    assert scores["note"].to_list() == ["mapping A:Y,A#2:X", "mapping A:X,A#2:Y"]
    assert scores["gdt_ts"][0] == expected["gdt_ts_mean"] > scores["gdt_ts"][1]
    (tmp_path / "units.csv").write_text("Unit;Assembly;Residues;Mapping\nt;1.0;A:10-40;A : Y\n")
    again = foldgauge.assess(".", "out", **options)
    assert (again.computed, again.scores["gdt_ts"][0]) == (0, expected["gdt_ts_mean"])


def test_an_unknown_keyword_is_refused(files):
    with pytest.raises(TypeError, match="chian"):
        foldgauge.score(*files, chian="A")
