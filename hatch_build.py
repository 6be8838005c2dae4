"""Fetch the 3D viewer, 3Dmol.js (BSD licence), from npm when the package is built. Git ignores the files."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "3dmol@2.5.5"
SHA512 = "kqNHouGqq3YfW58174tdERvm0XYTmP0tavQKOqIw1ouc2OJ7epkXEFrtEkVXV0clBZT2Ze2xHRC/qxX0u0qCdw=="
FILES = {"3Dmol-LICENSE.txt": "package/LICENSE", "3Dmol-min.js": "package/build/3Dmol-min.js"}


class Viewer(BuildHookInterface):
    def initialize(self, version, build_data):
        folder = Path(self.root, "src/foldgauge/report/static")
        if all((folder / name).exists() for name in FILES):
            return
        with tempfile.TemporaryDirectory() as scratch:
            try:
                command = [shutil.which("npm") or "npm", "pack", "--silent", "--ignore-scripts", PACKAGE]
                subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=120)
            except (OSError, subprocess.SubprocessError) as error:
                self.app.display_warning(f"The 3D viewer is left out, because npm could not fetch it: {error}")
                return
            (packed,) = Path(scratch).glob("*.tgz")
            if base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode() != SHA512:
                raise RuntimeError(f"{PACKAGE} does not have the expected checksum")
            with tarfile.open(packed) as archive:
                for name, member in FILES.items():
                    (folder / name).write_bytes(archive.extractfile(member).read())
