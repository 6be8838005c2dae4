"""Input past a limit is refused plainly, in little memory, and at no cost to other models."""

import contextlib
import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from samples import ENSEMBLE, EXAMPLES, MODEL, TARGET, atom_lines, one_row, save

import foldgauge
from foldgauge import InputError
from foldgauge.ensembles import similarity
from foldgauge.io import molfiles, reading
from foldgauge.io.confidence_arrays import read_pae
from foldgauge.io.sources import Source, find_sources
from foldgauge.io.summaries import summary
from foldgauge.ranking import outcomes
from foldgauge.scoring import models
from foldgauge.structure import others
from foldgauge.workflows import cluster

LINES = atom_lines(TARGET)
LITTLE = 2**24  # bytes


@contextlib.contextmanager
def little_memory(most=LITTLE):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


def understated(name, method):
    """A zip archive whose member is far larger than it says."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, bytes(2 * LITTLE))
        archive.getinfo(name).file_size = 100
    return stream.getvalue()


def out_of_memory(*_):
    raise MemoryError


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_kind_of_zip_member_is_read_whole(method, tmp_path):
    contents = [np.random.default_rng(0).bytes(20_000), b"", b"ATOM"]
    with zipfile.ZipFile(tmp_path / "m.zip", "w", method) as archive:
        for at, content in enumerate(contents):
            archive.writestr(f"{at}.pdb", content)
    assert [source.stored() for source in find_sources(tmp_path / "m.zip")] == contents


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_member_cannot_swell_past_its_stated_size(method, tmp_path):
    (tmp_path / "m.zip").write_bytes(understated("m.pdb", method))
    (member,), scores = find_sources(tmp_path / "m.zip"), Source("scores.npz", understated("ptm.npy", method))
    with little_memory(), pytest.raises(InputError, match="CRC"):
        member.read()
    with little_memory(), pytest.raises(zipfile.BadZipFile):
        summary(scores)
    pae = Source("pae.npz", understated("pae.npy", method))
    with little_memory(), pytest.raises(InputError, match=r"CRC|damaged"):
        read_pae(pae, 3)


def test_a_key_counts_only_where_an_array_follows():
    text = b'{"fields": ["pae", "pae"], "pae" : [[1, 2], [3, 4]]}'
    assert read_pae(Source("pae.json", text), 2).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("title", [b"\r", b"ab "])
def test_a_molfile_that_is_too_large_is_refused_before_it_is_split(title):
    text = Source(str(EXAMPLES / "ligand/poses.sdf.gz")).read().partition(b"$$$$")[0]
    assert len(molfiles.read_molfile("m", title * 1000 + text, "m").elements) > 1
    text = title * 2**22 + text
    with little_memory(), pytest.raises(InputError, match="limit of 1 MiB"):
        molfiles.read_molfile("m", text, "m")


def test_the_remarks_of_a_submitted_ligand_are_not_listed():
    text = b"LIGAND 1 A\n" + b"xy\nLSCORE\n" * 10**6
    with little_memory(4 * len(text)):
        assert list(molfiles.submitted_ligands(text)) == [
            "left out LIGAND 1: the record is larger than the limit of 1 MiB"
        ]


def test_a_lack_of_memory_is_said_plainly(command, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "score_matrix", out_of_memory)
    done = command("cluster", ENSEMBLE, "-o", tmp_path)
    assert done.status == 2 and "not enough memory" in done.err
    row = similarity._row
    monkeypatch.setattr(similarity, "_row", lambda *given: (out_of_memory if len(given[3].xyz) > 1 else row)(*given))
    rows = foldgauge.compare_ensembles(ENSEMBLE, {"all": ENSEMBLE, "one": [foldgauge.read_structure(ENSEMBLE)]})
    assert rows["status"].to_list() == ["error", "ok"] and "not enough memory" in rows["note"][0]
    monkeypatch.setattr(models, "parse_with_poses", out_of_memory)
    assert "not enough memory" in one_row(TARGET, MODEL)["note"]


def test_a_trajectory_that_is_held_whole_has_the_limit_of_models(monkeypatch, tmp_path):
    atoms = [f"    1ALA  {name:>5}    1{0.15 * at:8.3f}   0.000   0.000" for at, name in enumerate(["N", "CA", "C"])]
    path = save(tmp_path / "md.gro", ["frame", "3", *atoms, "0 0 0"] * 3)
    monkeypatch.setattr(reading, "MAX_MODELS", 2)
    with pytest.raises(InputError, match="limit of 2 frames"):
        foldgauge.read_structures(path)
    assert len(foldgauge.read_structures(path, stride=2)) == 2


def test_the_lines_of_a_ligand_submission_are_not_listed(monkeypatch):
    text = "\n".join(["PFRMAT LG", "MODEL 1", *LINES, ""]).encode()
    reading.parse(Source("m", text))
    with little_memory():
        reading.parse(Source("m", text + b"##\n" * 10**6))
    monkeypatch.setattr(reading, "MAX_MODELS", 2)
    with pytest.raises(InputError, match="limit of 2 models"):
        reading.parse(Source("m", text + b"MODEL\n" * 2))


def test_a_ligand_that_is_too_large_is_named_with_the_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(others, "MAX_LIGAND_ATOMS", 2)
    ligand = [f"HETATM 9999  C{at}  BIG Z 901    {1.5 * at:8.3f}   0.000   0.000  1.00  0.00" for at in range(3)]
    path = save(tmp_path / "m.pdb", [*LINES, "TER", *ligand])
    assert "BIG (over the limit of 2 atoms)" in one_row(path, path, measures="ligand")["note"]


def test_too_many_predictors_are_refused_before_any_is_scored(monkeypatch, tmp_path):
    monkeypatch.setattr(outcomes, "MAX_PREDICTORS", 1)
    folder = EXAMPLES / "benchmark"
    with pytest.raises(InputError, match="there are 2 predictors"):
        foldgauge.benchmark(folder / "natives", {"a": folder / "one", "b": folder / "two"}, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()
