"""Recognise the formats that are not read, so that an error can name them."""

import re

from ..text import worded
from .sources import without_compression

# What each is called, the endings of its name, and a pattern for how it begins.
_FORMATS = [
    # PQR has PDB's record names, but a charge and a radius follow the coordinates, and its columns are not fixed.
    (
        "a PQR file",
        "pqr",
        rb"(?m).*?^(?:ATOM|HETATM)[^\n.]{10,40}(?: *-?\d+\.\d+){3} +-0\.0*[1-9]\d* +[0-2]\.\d+[ \r]*$",
    ),
    (
        "a GROMACS file whose name does not end in .gro",
        "",
        rb"[^\n]*\n *\d+ *\r?\n[ \d]{5}[^\n]{10}[ \d]{5} *-?\d+\.\d",
    ),
    ("an XTC or TRR trajectory whose name does not end in .xtc or .trr", "", rb"\0\0\x07[\xc9\xcb\xe7]"),
    ("a TNG trajectory", "tng", rb".{0,64}GENERAL INFO"),
    ("a GROMACS run input (TPR)", "tpr", rb"\0{3}.\0{3}.VERSION"),
    ("a DCD trajectory whose name does not end in .dcd", "", rb"[\0T]{4,8}CORD"),
    ("a NetCDF trajectory or restart file", "nc ncdf netcdf ncrst", rb"CDF[\x01\x02\x05]"),
    ("an HDF5 file, such as a trajectory", "h5 h5md hdf5", rb"\x89HDF"),
    ("a LAMMPS trajectory", "lammpstrj", rb"ITEM: "),
    ("an Amber topology", "prmtop parm7", rb"%VERSION"),
    ("an Amber trajectory or restart file", "mdcrd inpcrd rst7", rb"[^\n]*\n *\d+[^\n]*\n(?: *-?\d+\.\d{7}){6}"),
    ("a CHARMM coordinate file (CRD)", "crd cor", rb"(?:\*[^\n]*\n)+ *\d+ *(?:EXT *)?\r?\n"),
    (worded("a PSF file outside --topology"), "psf", rb"PSF\b"),
    ("an MMTF file", "mmtf", rb"[\x80-\x8f\xde\xdf].*mmtfVersion"),
    ("a MOL2 file", "mol2", rb".*@<TRIPOS>"),
    ("an XYZ file", "xyz", rb" *\d+ *\r?\n[^\n]*\n *\w+(?:[ \t]+-?\d+\.\d+){3}"),
    ("a PDBML file", "", rb".*<PDBx:datablock"),
    ("an mmJSON file", "", rb'\s*\{\s*"data_'),
    ("a Maestro file", "mae maegz cms", rb"\s*\{\s*s_m_m2io_version"),
    ("a Rosetta silent file", "silent", rb"SEQUENCE: "),
    ("a PyMOL or ChimeraX session", "pse cxs", rb"# ChimeraX Session"),
    ("a small-molecule CIF file", "", rb".*\n\s?_atom_site_fract_x"),
    ("a file of reflections", "mtz", rb"MTZ |.*\n_refln\.index_h"),
    ("a density map", "mrc ccp4 map", rb".{208}MAP "),
    ("a FASTA file of sequences", "fasta fa", rb">[^\n]*\n[A-Z]"),
    ("a web page", "html", rb"(?i)\s*<(?:!doctype html|html)"),
    ("packed by compress, LZ4, 7-Zip or RAR", "z lz4 7z rar", rb"\x1f\x9d|\x04\x22\x4d\x18|7z\xbc\xaf|Rar!"),
]


def other_format(name: str, data: bytes, *, has_atoms: bool) -> str:
    """What a file is, by its first bytes or else by its name, or an empty string. Only PQR has PDB's atom records."""
    formats = _FORMATS[:1] if has_atoms else _FORMATS
    ending = without_compression(name).rpartition(".")[2].lower()
    by_content = (label for label, _, signature in formats if re.match(signature, data[:16_384], re.DOTALL))
    by_name = (label for label, endings, _ in formats if "." in name and ending in endings.split())
    return next(by_content, "") or next(by_name, "")
