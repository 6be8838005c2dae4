"""What the figures say and where they put it, read from their SVG and their axes."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import polars as pl
import pytest
from samples import EXAMPLES, ROUND

import foldgauge
from foldgauge.measures.catalogue import BY_NAME
from foldgauge.ranking.landscape import Landscape
from foldgauge.report.figures.confidence import binned, calibration_figure
from foldgauge.report.figures.densities import unit_densities
from foldgauge.report.figures.ensembles import forms_beside_ensembles, member_scores
from foldgauge.report.figures.landscape import landscape_figure
from foldgauge.report.figures.ligands import pose_scores
from foldgauge.report.figures.measures import best_against_best
from foldgauge.report.figures.style import CHAIN_COLOURS
from foldgauge.report.figures.templates import gains

SVG, HREF = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}href"
GDT_TS, LDDT = BY_NAME["gdt_ts"], BY_NAME["lddt"]


def texts(svg):
    return [text.text for text in ET.fromstring(svg).iter(f"{SVG}text")]


def dots(svg):
    """Each linked dot's address and place."""
    links = [(link.get(HREF), link[0]) for link in ET.fromstring(svg).iter(f"{SVG}a")]
    return [(to, float(dot.get("x", 0)), float(dot.get("y", 0))) for to, dot in links if dot.tag != f"{SVG}text"]


def read_x(svg, x, first, second):
    """The value at a place, by two labels of the axis."""
    places = {text.text: float(text.get("x")) for text in ET.fromstring(svg).iter(f"{SVG}text")}
    low, high = (float(label.replace("\N{MINUS SIGN}", "-")) for label in (first, second))
    return low + (high - low) * (np.asarray(x) - places[first]) / (places[second] - places[first])


def landscape(count, chains=()):
    """The first model is perfect, and each further one is worse."""
    steps, rows = np.linspace(0, 1, count), list(range(min(count, 20)))
    fields = {
        "positions": list(range(count)),
        "gdt_ts": (100 - 70 * steps).tolist(),
        "rmsd_ml": (900 * steps).tolist(),
        "rmsd_ca": (9 * steps).tolist(),
        "mds": np.outer(steps, [9, 3]).tolist(),
        "curves": np.outer(100 - 70 * steps, np.ones(20)).tolist(),
        "target_mds": [0, 0],
        "variance_shares": [0.9, 0.1],
        "marks": {"best model": 0, "single mode": count // 2},
        "strip_models": rows,
        "strips": np.full((len(rows), 60), 0.5).tolist(),
        "numbers": list(range(1, 31)) * 2,
        "chains": list(chains),
    }
    names = [f"a_job_with_a_name_that_is_far_too_long_model_{at}.cif" for at in range(count)]
    shown = Landscape(**fields)
    return landscape_figure("T1 <&>", shown, names, [f"#{at}" for at in range(count)], {LDDT: 1 - steps}, "CA").svg()


@pytest.mark.parametrize("count", [1, 4, 3000])
def test_every_model_of_a_landscape_is_a_link_in_both_panels(count):
    svg = landscape(count)
    assert sorted(to for to, *_ in dots(svg)) == sorted([f"#{at}" for at in range(count)] * 2)
    assert "_blank" not in svg
    assert "<style" not in svg


def test_a_landscape_says_what_it_shows():
    said = texts(landscape(200))
    assert {"T1 <&>", "One mode", "CA RMSD (Å)", "Colour: CA RMSD (Å) to the target"} <= set(said)
    assert {"Map by maximum-likelihood RMSD", "GDT curves: a sample, 150 of 200"} <= set(said)
    assert any("a sample, 20 of 200" in text for text in said)
    assert all(any(text.endswith(f"_model_{at}") for text in said) for at in range(20))
    assert max(int(text) for text in said if text.isdigit()) == 100


def test_a_handful_has_no_modes_and_is_no_sample():
    assert not re.search(r"mode\b|modes|sample", " ".join(texts(landscape(4))))
    few = unit_densities({"u": np.array([20.0, 21, 50, 80])}, "GDT_TS", 100).svg()
    assert "opacity" not in few
    table = pl.DataFrame({"round": "r", "template_gdt_ts": [40.0, 99], "best_gdt_ts": [60.0, 100], "gain": [20.0, 1]})
    assert "Density" not in texts(gains(table).svg())


def test_the_target_lies_on_top_and_lets_clicks_through():
    shapes = [group for group in ET.fromstring(landscape(4))[-1] if group.tag == f"{SVG}g"]
    for group in shapes[-3:]:
        assert group.get("pointer-events") == "none"
        assert "stroke: #ffffff" in group.find(f".//{SVG}use").get("style")


def test_chains_are_named_and_coloured(tmp_path):
    foldgauge.nmr_ensemble(EXAMPLES / "repressor_nmr.pdb.gz", tmp_path / "nmr")
    foldgauge.cluster(ROUND / "models/ldh", tmp_path / "cluster")
    saved = [next(tmp_path.glob(f"*/figures/*{name}.svg")).read_text() for name in ("fluctuation", "agreement")]
    assert "repressor_nmr" in texts(saved[0])
    for svg in (saved[0], landscape(4, "A" * 30 + "B" * 30)):
        assert {"Chain A", "Chain B"} <= set(texts(svg))
        assert all(f"fill: {colour}" in svg for colour in CHAIN_COLOURS[:2])
    assert any(text.startswith("Agreement with") for text in texts(saved[1]))


@pytest.mark.parametrize("count", [1, 5, 40])
def test_calibration_names_the_most_over_confident(count):
    means = [(90.0, 90.0 - at) for at in range(count)]
    names, addresses = ([f"{start}{at}" for at in range(count)] for start in "m#")
    svg = calibration_figure("T1", binned(*np.transpose(means)), means, names, addresses).svg()
    assert {text for text in texts(svg) if text[0] == "m"} == {f"m{at} (+{at}.0)" for at in range(count)[-10:]}
    assert sorted(to for to, *_ in dots(svg)) == sorted(addresses)


def test_a_model_without_an_address_is_no_link():
    svg = calibration_figure("T1", binned(np.ones(1), np.ones(1)), [(90, 80), (95, 90)], "ab", ["#a", ""]).svg()
    assert {link.get(HREF) for link in ET.fromstring(svg).iter(f"{SVG}a")} == {"#a"}


def _lines(svg, style):
    """The x of each point of the last path with this style."""
    path = [path for path in ET.fromstring(svg).iter(f"{SVG}path") if style in path.get("style", "")][-1]
    return [float(x) for x in re.findall(r"[ML] (\S+)", path.get("d"))]


def test_uncertainty_is_drawn_with_its_interval():
    values = {"gdt_ts": np.linspace(60, 100, 41)}
    svg = member_scores("T1", ["m"], [values], [GDT_TS], None).svg()
    spans = [path.get("d") for path in ET.fromstring(svg).iter(f"{SVG}path") if path.get("d").count("M") == 3]
    ends = [float(x) for x in re.findall(r"[ML] (\S+)", spans[0])[:2]]
    assert read_x(svg, ends, "60", "100") == pytest.approx([61, 99], abs=0.1)
    verdict = foldgauge.compare_scores(60, 58, experiment="nmr").table
    svg = member_scores("T1", "AB", [{"gdt_ts": np.array([x])} for x in (60.0, 58.0)], [GDT_TS], verdict).svg()
    half = 1.96 * 2**0.5 * 1.23  # from the published SD
    ends = _lines(svg, "fill: none; stroke: #d55e00")
    assert read_x(svg, ends, "0", "2") == pytest.approx([2 - half, 2 + half], abs=0.02)


def test_no_axis_passes_a_bound():
    forms = pl.DataFrame({"protein": 1, "forms": 3, "gdt_ts": [100.0, 90], "min_gdt": 90.0})
    table = pl.DataFrame({"round": "r", "template_gdt_ts": [1.0, 100], "best_gdt_ts": [2.0, 100], "gain": [1.0, 0]})
    for drawing in (forms_beside_ensembles(forms, None), gains(table)):
        for axes in drawing.function.__wrapped__(*drawing.arguments).axes:
            assert max(*axes.get_xlim(), *axes.get_ylim()) <= 100
    svg = calibration_figure("T1", binned(np.ones(1), np.ones(1)), [(100, 100), (95, 90)], "ab", ["#a", "#b"]).svg()
    diagonal = _lines(svg, "stroke-dasharray")
    assert max(x for _, x, _ in dots(svg)) == pytest.approx(diagonal[-1])
    best = pl.DataFrame({"gdt_ts": [0.0, 50, 100], "lddt": [0.0, 0.9, 1], "only_servers": False})
    for drawing in (best_against_best(best, [(GDT_TS, LDDT)]), pose_scores("L", np.array([0.0, 9]), np.eye(2)[0], {})):
        root = ET.fromstring(drawing.svg())
        top = next(float(text.get("y")) for text in root.iter(f"{SVG}text") if text.text == "1") - 3.3
        heights = [
            float(y) for path in root.findall(f".//{SVG}g/{SVG}g/{SVG}path")[1:] for y in path.get("d").split()[2::3]
        ]
        assert min(heights) == pytest.approx(top, abs=0.1)
