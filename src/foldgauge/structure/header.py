"""What a structure file says of its experiment."""

import contextlib
import re
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError
from .sources import Source

Experiment = Literal["xray", "nmr"]
METHODS: dict[Experiment, str] = {"xray": "X-RAY DIFFRACTION", "nmr": "SOLUTION NMR"}

_NUMBER = r"([0-9]+\.[0-9]*)"
_METHOD = re.compile(r"(?m)^EXPDTA +(.*)")
_EXPTL = re.compile(r"(?ms)^(?:loop_\s+)?_exptl\..*?(?=^(?:loop_|_(?!exptl\.))|\Z)")
_RESOLUTION = re.compile(
    r"(?m)^(?:REMARK   2 RESOLUTION\.|REMARK   3 +RESOLUTION RANGE HIGH \(ANGSTROMS\) *:"
    rf"|_refine\.ls_d_res_high)\s+{_NUMBER}"
)
_SPACE_GROUP = re.compile(
    r"""(?m)^CRYST1 +(?!1\.000).{40,48} ([A-Z] .{1,9})|^_symmetry\.space_group_name_H-M\s+['"](.*)['"]"""
)
_FREE_R = re.compile(r"(?m)^(?:REMARK   3 +FREE R VALUE *:|_refine\.ls_R_factor_R_free)\s+0\.")


@dataclass(frozen=True)
class Header:
    method: str | None
    resolution: float | None
    space_group: str | None

    @property
    def experiment(self) -> Experiment | None:
        return "xray" if "X-RAY" in (self.method or "") else "nmr" if "NMR" in (self.method or "") else None


def entry_id(text: str) -> str:
    """A PDB id in lower case, and with four characters if it has such a form."""
    found = re.fullmatch(r"(?:pdb_0000)?([1-9][0-9a-z]{3})|pdb_[0-9a-z]{8}", text.strip().lower())
    if not found:
        raise InputError(f"{text[:40]!r} is no PDB id. Type one such as 2AXD or pdb_00002axd")
    return found[1] or found[0]


def _cif_method(text: str) -> str | None:
    if found := _EXPTL.search(text):
        from gemmi import cif

        with contextlib.suppress(ValueError, RuntimeError):
            values = cif.read_string(f"data_x\n{found[0]}")[0].find_values("_exptl.method")
            return "; ".join(filter(None, map(cif.as_string, values))).upper() or None
    return None


def read_header(source: Source) -> Header:
    """A file that names no method, as CASP's targets do not, is a crystal's if it has a free R or symmetry."""
    text = source.read().decode("latin-1")

    def first(pattern: re.Pattern[str]) -> str | None:
        found = pattern.search(text)
        return " ".join(found[found.lastindex or 0].upper().split()) or None if found else None

    method, resolution, group = first(_METHOD) or _cif_method(text), first(_RESOLUTION), first(_SPACE_GROUP)
    if method is None and (_FREE_R.search(text) or group not in (None, "P 1")):
        method = METHODS["xray"]
    return Header(method, float(resolution) if resolution else None, group)
