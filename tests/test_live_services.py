"""Downloads from the real wwPDB archive and PDB-REDO, which the other tests replace by stand-ins."""

import os

import pytest

import foldgauge
from foldgauge.errors import InputError
from foldgauge.io import downloads
from foldgauge.xray.refinement import read_inputs

pytestmark = pytest.mark.skipif(
    os.environ.get("FOLDGAUGE_LIVE_TESTS") != "1",
    reason="these need the real wwPDB archive and PDB-REDO; set FOLDGAUGE_LIVE_TESTS=1 on a machine that reaches them",
)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("FOLDGAUGE_DOWNLOADS", str(tmp_path / "downloads"))


@pytest.mark.parametrize("code", ["2AXD", "pdb_00002axd"])
def test_an_nmr_entry_becomes_an_ensemble(code, tmp_path):
    made = foldgauge.pdb_ensemble(code, tmp_path / "ensemble")
    assert made.summary["members"] > 1 and made.fluctuation["kept"].any()


def test_a_crystal_comes_from_pdb_redo_and_can_be_refined():
    entry = downloads.fetch_entry("3K0N")
    assert entry.origin == "PDB-REDO"
    assert read_inputs(entry.coordinates, entry.reflections, None, None, None).reflections.free.any()


def test_the_archive_has_a_crystal_s_reflections():
    coordinates, reflections = (downloads._download(downloads.ARCHIVE, *at) for at in downloads._archive_paths("3k0n"))
    assert read_inputs(coordinates, reflections, None, None, None).reflections.free.any()


@pytest.mark.parametrize(("code", "cause"), [("6X18", "ELECTRON MICROSCOPY"), ("pdb_9zzzzzzz", "has no entry")])
def test_an_entry_without_an_ensemble_is_told_from_an_outage(code, cause):
    with pytest.raises(InputError, match=cause):
        downloads.fetch_entry(code)
