"""What the table writer does for a person at a terminal, or with a spreadsheet."""

import polars as pl

from foldgauge.io.tables import Column, readable, write_frame


def test_what_all_notes_begin_with_is_said_once():
    notes = {
        "a": "paired by order",
        "b": "paired by order; no rpf: too short",
        "c": "paired by order; no rpf: too short",
    }
    rows = [{"model": name, "note": note} for name, note in notes.items()]
    shown = readable([Column("model", str), Column("note", str)], rows, 80)
    assert shown.endswith("\n\nall: paired by order\nb, c: no rpf: too short\n")


def test_each_block_of_a_wide_ranking_names_the_groups():
    columns = [Column("rank", int), Column("group", str), Column("gdt_ts_mean"), Column("lddt_mean")]
    shown = readable(columns, [{"rank": 1, "group": "elm", "gdt_ts_mean": 50.0, "lddt_mean": 0.5}], 30)
    assert [block.split() for block in shown.split("\n\n")] == [
        ["rank", "group", "gdt_ts_mean", "1", "elm", "50.000"],
        ["rank", "group", "lddt_mean", "1", "elm", "0.500"],
    ]


def test_a_heading_is_not_run_by_a_spreadsheet(tmp_path):
    write_frame(pl.DataFrame({"model": ["=a"], "=a": [1]}), tmp_path / "matrix.csv")
    assert (tmp_path / "matrix.csv").read_text() == "model,'=a\n'=a,1\n"
