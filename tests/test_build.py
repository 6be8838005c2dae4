"""A build needs only Python and pip."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from samples import ROOT


@pytest.mark.skipif(
    not os.environ.get("FOLDGAUGE_BUILD_TEST"), reason="it needs PyPI and npm; set FOLDGAUGE_BUILD_TEST"
)
def test_a_wheel_that_is_built_without_npm_has_the_script_libraries(tmp_path):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "vendor", "tests", "docs"))
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, source]
    subprocess.run(command, env=os.environ | {"PATH": str(tmp_path)}, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for name, mark in {"3dmol": b"createViewer", "d3": b"bisectRight", "plot": b"pointerX"}.items():
            script = wheel.read(f"foldgauge/report/static/vendor/{name}.js")
            assert mark in script and b"Copyright" in script[:3000]
