import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT

from foldgauge.cli.main import run


@pytest.fixture(scope="session")
def data():
    """Real CASP models with their published scores, which are not ours to distribute."""
    folder = Path(os.environ.get("FOLDGAUGE_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"the CASP reference data is not at {folder} (set FOLDGAUGE_DATA)")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(2016)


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
