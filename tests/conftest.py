import csv
import io
import os
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from oligomers import NAMES, write
from samples import ROOT, one_row

from foldgauge.cli.main import run


@pytest.fixture(scope="session")
def data():
    """Real CASP models with their published scores, which are not ours to distribute."""
    folder = Path(os.environ.get("FOLDGAUGE_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"the CASP reference data is not at {folder} (set FOLDGAUGE_DATA)")
    return folder


@pytest.fixture(scope="session")
def crystal(tmp_path_factory):
    """The model and reflections of a crystal that refines in a second."""
    import gemmi
    from crystals import as_source, boxed, fragment, reflections_of

    structure, folder = boxed(fragment(20, 33)), tmp_path_factory.mktemp("crystal")
    made = reflections_of(structure, 1.6)
    del structure[1:]
    structure.info["_exptl.method"] = "X-RAY DIFFRACTION"
    (folder / "model.cif").write_bytes(as_source(structure, "model.cif").content)
    mtz = gemmi.Mtz(with_base=True)
    mtz.spacegroup = structure.find_spacegroup()
    mtz.set_cell_for_all(structure.cell)
    for label, kind in [("FP", "F"), ("SIGFP", "Q"), ("FreeR_flag", "I")]:
        mtz.add_column(label, kind)
    mtz.set_data(np.column_stack([made.hkl, made.f_obs, 0.02 * made.f_obs, ~made.free]).astype(np.float32))
    mtz.write_to_file(str(folder / "data.mtz"))
    return folder / "model.cif", folder / "data.mtz"


@pytest.fixture
def unpacked(data, tmp_path):
    """Unpacks an archive of the reference data, such as `designs/rfantibody`, and gives its folder."""

    def unpack(name):
        with tarfile.open(data / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        return tmp_path / Path(name).name

    return unpack


@pytest.fixture
def rng():
    return np.random.default_rng(2016)


@pytest.fixture
def scored(tmp_path):
    """The row for two lists of chains, each saved as a file."""

    def call(target, model, names=NAMES, model_names=None, **options):
        paths = write(tmp_path / "t.pdb", target, names), write(tmp_path / "m.pdb", model, model_names or names)
        return one_row(*paths, **options)

    return call


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="module", autouse=True)
def _one_chromium():
    """A module's tests share a browser. It ends with them, since Playwright holds the thread's event loop."""
    yield
    if browser := sys.modules.get("browser"):
        browser.close_chromium()
