"""What the pages say: the verdict, notices, meanings, and tables on paper and on a phone."""

import html
import io
import logging
import re
import shutil
import unicodedata

import numpy as np
import polars as pl
import pytest
from browser import opened
from pypdf import PdfReader
from samples import ROUND

import foldgauge
from foldgauge.ranking.columns import quantities
from foldgauge.ranking.ema.grades import grade_measures
from foldgauge.ranking.interfaces import class_counts, interface_verdict, interfaces_verdict
from foldgauge.ranking.winners import winner_sentences
from foldgauge.report.notes import outline, summarise_notes
from foldgauge.report.tables import table

NMR, MODELS = ROUND.parent / "chemokine_nmr.pdb.gz", ROUND / "models/chemokine"
LONG = "a_predictor_with_a_very_long_name_that_differs_only_at_its_end_model_{}"


def text_of(path):
    """The page's text, without its scripts and styles, after checking that every heading is explained."""
    page = re.sub(r"<(script|style)\b.*?</\1>", "", path.read_text(), flags=re.S)
    assert page.count("<th ") and 'id="glossary"' in page
    assert re.findall(r'<th [^>]*title=""[^>]*>(.*?)<', page) == []
    assert [label for label in re.findall(r"<th [^>]*>(.*?)<", page) if re.search("[a-z]_", label)] == []
    assert not re.search(r"Settings:.*\w_\w+ = ", page, re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def scores_of(**groups):
    rows = [(f"u{at}", group, value) for group, values in groups.items() for at, value in enumerate(values)]
    return pl.DataFrame(rows, {"unit": str, "group": str, "gdt_ts": float}, orient="row").drop_nulls()


def test_the_verdict_says_what_missing_models_do_to_it():
    # The leader is ahead on all that it has. With the floor for its last unit it loses any resample with two of those.
    scores = scores_of(a=[80] * 6 + [None], b=[70] * 7, c=[50] * 7, d=[40] * 7)
    ranking = foldgauge.rank(scores, formula="gdt_ts")
    pair = ranking.head_to_head.row(by_predicate=(pl.col("group") == "a") & (pl.col("other") == "b"), named=True)
    assert pair["wins"] == 1
    assert pair["wins_all"] == pytest.approx((6 / 7) ** 7 + (6 / 7) ** 6, abs=0.05)
    verdict, *basis = winner_sentences(ranking)
    assert verdict == "a ranks first. It cannot be told apart from b."
    assert "(1 in all, of a)" in basis[0] and "clearly ahead of b, but that leaves out the missing" in basis[-1]


@pytest.mark.parametrize("seed", range(4))
def test_verdict_tiers_and_head_to_head_agree(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((8, 7)) < 0.06, None, rng.normal(60 - 3 * np.arange(8)[:, None], 5, (8, 7)))
    ranking = foldgauge.rank(scores_of(**{f"g{at}": row for at, row in enumerate(values)}), formula="gdt_ts")
    leader, *others = ranking.table["group"]
    wins = dict(ranking.head_to_head.filter(group=leader)["other", "wins_all"].rows())
    verdict, *basis = winner_sentences(ranking)
    assert re.findall(r"g\d", verdict) == ranking.table.filter(tier=1)["group"].to_list()
    rivals = re.findall(r"g\d", " ".join([verdict, *(text for text in basis if "further down" in text)]))[1:]
    assert rivals == [other for other in others if wins[other] < 0.95]
    assert ranking.table.filter(tier=2)["group"][0] == next(other for other in others if wins[other] >= 0.95)


@pytest.mark.parametrize("units", [2, 6])
def test_a_tie_names_no_one_winner(units, tmp_path):
    scores = scores_of(a=[70] * units, b=[70] * units, c=[30] * units)
    assert "a and b tie for first place." in repr(foldgauge.rank(scores, formula="gdt_ts"))
    if units == 2:
        done = foldgauge.benchmark(scores=scores.rename({"group": "predictor"}), output=tmp_path)
        assert "a and b tie for the highest mean GDT_TS" in text_of(done.report)


def test_every_measure_has_a_meaning():
    for measure in (*quantities().values(), *grade_measures(quantities()["lddt"])):
        assert re.fullmatch(r"[A-Z].{20,}\.", measure.meaning), measure.name


def test_interfaces_are_classed_as_in_capri():
    shown = table(pl.DataFrame({"dockq": [0.229, 0.23, 0.49, 0.8, None]})).frame
    assert shown["dockq_class"].to_list() == ["incorrect", "acceptable", "medium", "high", None]
    assert "a and b have the best interface, with a DockQ of 0.500 (medium). 2 of 3" in interface_verdict(
        list("abc"), [0.5, 0.5, 0.1]
    )
    models = pl.DataFrame({"group": list("aaabbb"), "unit": list("xyzxyz"), "dockq": [0.9, None, 0.1, 0.3, 0.5, 0.2]})
    assert class_counts(models).rows() == [("b", 2, 0, 1, 1, 1, 0), ("a", 1, 1, 0, 0, 1, 1)]
    assert re.match("b has .* in 2 of 3 complexes, and the next group in 1. In 1 unit, no", interfaces_verdict(models))


def test_the_best_is_marked_only_among_rivals():
    body = table(pl.DataFrame({"unit": list("xxyyz"), "rmsd_ca": [2.0, 1.0, 5.0, 6.0, 0.5], "p": 1e-9})).body
    assert re.findall("<b>(.*?)</b>", body) == ["1.000", "5.000"]
    assert body.count("&lt; 0.001") == 5
    means = pl.DataFrame({"gdt_ts_mean": [90.0, 60.0, 50.0], "gdt_ts_missing": [4, 0, 0]})
    assert re.findall("<b>(.*?)</b>", table(means).body) == ["60.00"]


def test_notes_are_summarised_by_kind_and_group():
    notes = [f"mutations: A{at}>GLY; lDDT's checks remove {at % 40 + 55}% of the atoms" for at in range(13_000)]
    scores = pl.DataFrame({"group": ["bad"] * 13_000 + ["good"] * 13_000, "note": notes + [None] * 13_000})
    found = summarise_notes(scores.with_columns(status=pl.lit("ok")))
    assert found.kinds.frame.drop("note").rows() == [(13_000, "bad (13000 of 13000)")] * 2
    assert found.kinds.frame["note"].to_list() == ["mutations: …", "lDDT's checks remove 55 to 94% of the atoms"]
    assert len(found.warnings) == 1 and "bad" in found.warnings[0] and "good" not in found.warnings[0]


def test_an_outline_has_the_file_and_the_residues():
    text = str(outline(foldgauge.Target(NMR, residues="20-30,41-50")))
    assert text.startswith("The target is chemokine_nmr.pdb.gz: chain A, residues 20-30, 41-50 (21 in all).")
    assert "untrimmed ensemble of 12" in str(outline(foldgauge.Target(NMR)))


@pytest.mark.parametrize("name", ["uncertainty", "compare"])
def test_pages_of_an_ensemble_say_that_it_is_untrimmed(name, command, tmp_path):
    models = MODELS / "aster.pdb.gz", MODELS / "birch.pdb.gz"
    assert command(name, NMR, *models, "--measures", "gdt_ts", "--report", tmp_path / "r.html").status == 0
    text = text_of(tmp_path / "r.html")
    assert "The ensemble is untrimmed" in text and "The target is chemokine_nmr.pdb.gz: chain A" in text


def test_warnings_of_a_round_reach_its_page_and_progress_passes_over_it(command, tmp_path, caplog):
    (tmp_path / "round/targets").mkdir(parents=True)
    shutil.copy(NMR, tmp_path / "round/targets/chemokine.pdb.gz")
    models = shutil.copytree(MODELS, tmp_path / "round/models/chemokine")
    (models / ".hidden").write_text("")
    with caplog.at_level(logging.WARNING, "foldgauge"):
        done = foldgauge.assess(
            tmp_path / "round", tmp_path / "bare", measures="gdt_ts", formula="lddt", landscapes=False
        )
    text = text_of(done.report)
    logged = [record.getMessage() for record in caplog.records if record.name == "foldgauge"]
    assert len(logged) >= 4 and [notice for notice in logged if notice not in text] == []
    assert "untrimmed" in text and "chemokine.pdb.gz chain A, residues" in text

    (tmp_path / "full").mkdir()
    row = {"unit": "x", "template": "t", "template_identity": 30, "template_gdt_ts": 50, "best_gdt_ts": 70, "gain": 20}
    pl.DataFrame([row]).write_csv(tmp_path / "full/unit_summary.tsv", separator="\t")
    done = command("progress", tmp_path / "bare", tmp_path / "full", "-o", tmp_path / "p.html")
    assert (done.status, [row["round"] for row in done.rows]) == (0, ["full"])
    assert "bare is left out, since no unit has a template" in text_of(tmp_path / "p.html")
    assert command("progress", tmp_path / "bare").status == 2


def test_tables_on_paper_on_a_phone_and_by_keyboard(command, tmp_path):
    rng, names = np.random.default_rng(0), ["gdt_ts", "lddt", "tm_score", "dockq", "qs_score", "ics", "ips", "ilddt"]
    rows = [(f"u{unit}", LONG.format(group), *rng.random(len(names))) for unit in range(5) for group in range(30)]
    pl.DataFrame(rows[1:], ["unit", "group", *names], orient="row").write_csv(tmp_path / "t.csv")
    assert command("rank", tmp_path / "t.csv", "--formula", "gdt_ts", "--report", tmp_path / "r.html").status == 0
    text = text_of(tmp_path / "r.html")
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= set(re.findall(r"--[a-z-]+", command("rank", "--help").out))
    assert "templates/" not in text and "has the interface right" in text.replace("each have", "has")

    with opened(tmp_path / "r.html") as page:
        cells = page.locator("main td, main th, dt").all_text_contents()
        sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
        texts = [unicodedata.normalize("NFKC", sheet.extract_text()) for sheet in sheets]  # This parts ligatures.
        assert sum("Difference" in text for text in texts) > 4  # Each page repeats the headings.
        printed = "".join("".join(texts).split())
        assert [cell for cell in set(cells) if "".join(cell.split()) not in printed] == []
        assert page.locator(".printed, #ranking details[open]").count() == 0

        page.set_viewport_size({"width": 400, "height": 700})
        region = page.locator("#ranking .table").first
        region.get_by_role("button", name="Mean lDDT", exact=True).press("Enter")
        assert "Range: 0 to 1. Higher is better." in page.locator("#ranking .meaning").first.inner_text()
        best = pl.read_csv(tmp_path / "t.csv").group_by("group").agg(pl.mean("lddt")).sort("lddt").row(-1)
        name, value = region.locator("td.name").first, region.locator("tbody tr").first.get_by_text(f"{best[1]:.3f}")
        assert name.inner_text() == best[0]
        left, right = name.bounding_box(), value.last.bounding_box()
        assert 0 <= left["x"] < left["x"] + left["width"] <= right["x"] < right["x"] + right["width"] <= 400
        assert name.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
        start = region.evaluate("region => region.scrollLeft")
        region.press("ArrowLeft")
        while region.evaluate("region => region.scrollLeft") == start:
            page.wait_for_timeout(20)
