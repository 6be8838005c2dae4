"""Tables as people type them and as other programs save them, and tables that are too large."""

import gzip
import shutil

import polars as pl
import pytest
from samples import MODEL, TARGET

import foldgauge
from foldgauge import InputError
from foldgauge.io import sheets
from foldgauge.io.casp_qa import read_qa
from foldgauge.ranking.lists import read_groups, read_units
from foldgauge.ranking.units import read_gains
from foldgauge.workflows.rounds.reading import read_round


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def folder(tmp_path):
    """A round with one target and one model."""
    for file, name in ((TARGET, "targets/T1.pdb.gz"), (MODEL, "models/T1/mine.pdb.gz")):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(file, tmp_path / name)
    return tmp_path


CLEAN = "unit\tgroup\tgdt_ts\nA\t043\t50.5\nA\t007\t40.25\nB\t043\t61\nB\t007\t\n"
TYPED = {
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "a spreadsheet's CSV": "\ufeff" + CLEAN.replace("\t", ",").replace(",0", ",").replace("\n", ",,\r\n") + ",,,,\r\n",
    "title, capitals and empty rows": "Scores by unit group\n\n"
    + CLEAN.upper().replace("_", "-").replace("\n", "\n\n"),
    "quotes and spaces": '"unit", "group", "gdt_ts"\n"A", "43", 50.5\na , 7, 40.25\nB, 043, 61\nB, 007, N/A\n',
    "aligned": "unit group  gdt_ts\nA    043    50.5\nA    007    40.25\nB    043    61\nB    007    -\n",
    "the header twice": CLEAN.replace("B\t043", "unit\tgroup\tgdt_ts\nB\t043"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "R's write.table": '"unit" "group" "GDT.TS" "kind"\n"A" "43" 50.5 NA\n"A" 7 40.25 NA\nB 43 61 NA\nB 7 NA NA\n',
    "Markdown": "```\n" + CLEAN.replace("\t", " | ").replace("ts\n", "ts (%)\n---|:-:|--:\n") + "```\n",
    "two files with byte-order marks": "\ufeff" + CLEAN.replace("B\t043", "\ufeffunit\tgroup\tgdt_ts\nB\t043"),
    "rows commented out": CLEAN + "#C\t043\t99\n# C\t007\t1\n#7xyz\t043\t9\n",
}


@pytest.mark.parametrize("form", TYPED)
def test_tables_as_people_save_them(form, tmp_path):
    (tmp_path / "t").write_bytes(TYPED[form].encode())
    table = foldgauge.rank(tmp_path / "t", formula="gdt_ts").table
    assert table["group", "units", "gdt_ts_mean"].rows() == [("043", 2, 55.75), ("007", 1, 40.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("61", "sixty"), "line 4: gdt_ts 'sixty' is not a number"),
        (CLEAN.replace("\t", ",").replace(".", ","), "line 2: the row has more cells"),
        (CLEAN.replace("B\t043", "\n\t043"), "line 5: unit is empty"),
        (CLEAN.replace("group", "team"), "header with the columns unit, group"),
        (CLEAN.replace("gdt_ts", "lddt"), "needs gdt_ts"),
        (CLEAN.replace("50.5", '"50.5'), "quotation mark"),
        (CLEAN.replace("\t007", '\t"007').replace('"007\t\n', '007"\t9\n'), "quotation mark"),
        (CLEAN + "unit\tgdt_ts\tgroup\nC\t50\t7\n", "line 6: a second header"),
        (CLEAN.replace("\t", " "), "line 5: the row has fewer cells"),
        ("unit,group,gdt_ts,\nA,043,50,5,\n", "line 2: the row has more cells"),
        (CLEAN + "C\tN/A\t50\n", "line 6: group 'N/A' is empty"),
    ],
)
def test_ambiguous_tables_name_the_cause(text, message, tmp_path):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        foldgauge.rank(tmp_path / "t", formula="gdt_ts")


@pytest.mark.parametrize("other", ["Mu\u0308ller lab-1", "MÜLLER\xa0 lab-1", "Müller lab\N{EN DASH}1\u200b"])
def test_names_that_look_alike_are_one(other):
    name = "Müller lab-1"
    scores = pl.DataFrame({"unit": [name, other, "B"], "group": [name, "x", other], "gdt_ts": [10.0, 20.0, 30.0]})
    table = foldgauge.rank(scores, formula="gdt_ts").table
    assert dict(table["group", "units"].rows()) == {name: 2, "x": 1}
    ranking = foldgauge.rank(scores, formula="gdt_ts", units=[other], groups=pl.DataFrame({"group": 7, "name": other}))
    assert (ranking.units, ranking.table["group"].to_list()) == ([name], ["x", "007"])


@pytest.mark.parametrize(
    "text",
    [
        'Units,,\n\nunit,residues,class\nA,"1-20,30-40",FM\n',
        "Units, CASP14\nexported today\nunit\tresidues\tclass\nA\t1 \N{EN DASH} 20, 30-40\tFM\n",
        "Units\nunit target chain residues class pool\nA - - 1-20,30-40 FM -\n",
        '"unit","target","chain","residues","class","pool"\n"A",NA,N/A,"1-20,30-40","FM",NA\n',
    ],
)
def test_units_under_a_title_and_with_marks_for_empty_cells(text, saved):
    (row,) = read_units(saved(text)).to_dicts()
    assert {name: cell for name, cell in row.items() if cell is not None} == {
        "unit": "A",
        "residues": "1-20,30-40",
        "class": "FM",
    }


@pytest.mark.parametrize("text", ["A\nB", '"A"\r\n\r\n"B"\r\n', "# my choice\nA \nB\n", "Units\nunit\nA\nB\n"])
def test_a_bare_list_of_units(text, saved):
    assert read_units(saved(text))["unit"].to_list() == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\nB,C\n", "line 2: the row is not one name"),
        ("A\tFM\nB\tTBM\n", "line 1: the row is not one name"),
        ('unit\n"A\n', "quotation mark"),
        ("\n", "header with the columns unit"),
        ("unit,residues,class\nA,1-20,30-40\n", "line 2: residues '1-20' is followed by another range"),
        ("unit\tchain\nA\tb\nA\tB\n", "line 3: unit 'A' is listed before"),
    ],
)
def test_ambiguous_units_name_the_cause(text, message, saved):
    with pytest.raises(InputError, match=message):
        read_units(saved(text))


@pytest.mark.parametrize(
    "text", ["group name kind\n1 - server\n2 - -\n", "Group #;Group Name;Group Type\n1;NA;Server\n2;NA;NA\n"]
)
def test_groups(text, saved):
    assert read_groups(saved(text)).rows() == [("001", None, "server"), ("002", None, None)]


def test_what_is_not_read_is_named(saved, tmp_path, caplog):
    saved(CLEAN + "#C\t043\t1\n", "a.tsv"), saved("", "b.xlsx")
    assert foldgauge.rank(tmp_path, formula="gdt_ts").units == ["A", "B"]
    assert read_round(saved("target,model,group,range\nt,m,g,1-20\n")).units[0].selection.residues is None
    for notice in ("not read as tables: b.xlsx", "1 lines that start with #", "columns not used: range"):
        assert notice in caplog.text


def test_a_manifests_cuts_are_one_unit_however_they_are_spaced(saved, tmp_path):
    found = read_round(saved("target;model;group;residues\nt.pdb;~draft.pdb;a;1-20,30-40\nt.pdb;m;b;1 - 20, 30-40\n"))
    assert [unit.name for unit in found.units] == ["t:1-20,30-40"]
    assert found.origins[0].path == str(tmp_path / "~draft.pdb")


@pytest.mark.parametrize("name", ["units.tsv.gz", "Units.tsv.txt"])
def test_a_rounds_units_are_found_under_other_endings(name, folder, saved):
    text = b"unit\tresidues\nT1-D1\t1-50\n"
    saved(gzip.compress(text) if name.endswith(".gz") else text, name)
    assert [(unit.name, unit.selection.residues) for unit in read_round(folder).units] == [("T1-D1", "1-50")]


def test_a_rounds_workbook_is_not_passed_over(folder, saved):
    saved("", "units.xlsx")
    with pytest.raises(InputError, match=r"save it as units\.csv"):
        read_round(folder)


def test_a_row_of_totals_is_no_unit(saved, tmp_path):
    saved("unit\ttemplate\tgain\nA\t1abc\t2\nB\t\t\nTotal\t\t2\n", "unit_summary.tsv")
    with pytest.raises(InputError, match="line 4: template is empty"):
        read_gains([tmp_path])


def test_a_small_file_cannot_stand_for_a_huge_table(saved, tmp_path):
    with pytest.raises(InputError, match="over the limit of 200,000,000 cells"):
        foldgauge.rank(saved("unit,group" + "," * 16_000 + "\n" + "A,b\n" * 13_000))
    with pytest.raises(InputError, match="over the limit of 200,000,000 cells"):
        foldgauge.rank(saved("unit,group" + "\n" * 34_000_000))
    with pytest.raises(InputError, match="limit of 5,000,000 lines"):
        read_qa(str(saved("PFRMAT QA" + "\n" * 5_000_001)))
    rows = sheets.MAX_TABLE_CELLS // 1000 + 1
    pl.select(pl.repeat(True, rows).alias(str(at)) for at in range(1000)).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="over the limit of 200,000,000 cells"):
        foldgauge.rank(tmp_path / "t.parquet")
