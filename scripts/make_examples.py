"""Write `examples/` from the PDB entries in Debian's `theseus-examples`, `python-biopython-doc` and `mdtraj`.

Run it in a folder where the first two are unpacked by `dpkg -x PACKAGE .`, and the third by `apt-get source mdtraj`.
The targets are real. The models are generated: each is its target with the torsion angles disturbed.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

from foldgauge import read_structures
from foldgauge.chemistry.components import ATOM_NAMES, CA, CB, NAMES, C, N, O
from foldgauge.io.writing import pdb_text
from foldgauge.measures.stereochemistry import plausible_atoms
from foldgauge.structure.records import polymer_records

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from samples import flat

SOURCE = Path("usr/share/doc/theseus/examples")
EXAMPLES = Path(__file__).parents[1] / "examples"
# unit: file, first and last residue number
TARGETS = {
    "kunitz": ("1adz.pdb.gz", 1, 71),
    "chemokine": ("2sdf.pdb.gz", 1, 67),
    "cytochrome": ("cytochromes/d1cih__.pdb.gz", 1, 103),
    "telomere": ("1s40.pdb.gz", 1, 200),
    "ldh": ("ldh/1a5z_A.pdb.gz", 1, 163),
    "mdh": ("ldh/1emd_A.pdb.gz", 1, 146),
}
TEMPLATES = {
    "cytochrome": ["cytochromes/d1lfma_.pdb.gz", "cytochromes/d1m60a_.pdb.gz"],
    "ldh": ["ldh/1ldm_A.pdb.gz"],
    "mdh": ["ldh/1mld_A.pdb.gz"],
}
# name: file, and how many of its conformers are kept
ENSEMBLES = {
    "chemokine": (SOURCE / "2sdf.pdb.gz", 12),
    "hairpin": (Path("mdtraj-1.9.7/tests/data/2koc.pdb"), 8),
    "repressor": (Path("usr/share/doc/python-biopython-doc/Tests/PDB/1LCD.pdb.gz"), 3),
}
# group: typical error of the backbone torsions, in degrees, for a chain of 100 residues
GROUPS = {"aster": 2.0, "birch": 2.2, "cedar": 5.0, "dahlia": 6.0, "elm": 14.0}


def turn(points, start, end, degrees):
    """Rotate points about the bond from start to end (Rodrigues's formula)."""
    axis, offset, angle = (end - start) / np.linalg.norm(end - start), points - end, np.radians(degrees)
    along = (offset @ axis)[..., None] * axis
    return end + along + (offset - along) * np.cos(angle) + np.cross(axis, offset) * np.sin(angle)


def disturbed(structure, degrees, rng):
    """Turn each residue's torsions in turn, and take back nine in ten of the moves that make a severe clash."""

    def sound_atoms(xyz):
        return len(plausible_atoms(structure.with_coordinates(flat(structure, xyz)), np.arange(len(structure))))

    kept = structure.xyz
    for i, kind in enumerate(structure.kind):
        xyz, (phi, psi, chi) = kept.copy(), rng.normal(0, degrees, 3) * [1, 1, 4]
        if NAMES[kind] != "PRO":
            bond = xyz[i, N].copy(), xyz[i, CA].copy()
            xyz[i, C:], xyz[i + 1 :] = turn(xyz[i, C:], *bond, phi), turn(xyz[i + 1 :], *bond, phi)
            if ATOM_NAMES[kind, CB + 1]:
                xyz[i, CB + 1 :] = turn(xyz[i, CB + 1 :], xyz[i, CA], xyz[i, CB], chi)
        bond = xyz[i, CA].copy(), xyz[i, C].copy()
        xyz[i, O], xyz[i + 1 :] = turn(xyz[i, O], *bond, psi), turn(xyz[i + 1 :], *bond, psi)
        if sound_atoms(xyz) >= sound_atoms(kept) or rng.random() < 0.1:
            kept = xyz
    return kept


def write(path, members, remark):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"REMARK 999 {remark}\n" + pdb_text(polymer_records(members[0], [member.coordinates for member in members]))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    for name, (file, count) in ENSEMBLES.items():
        members = [member.polymers.take(slice(None)) for member in read_structures(file)[:count]]
        write(EXAMPLES / f"{name}_nmr.pdb.gz", members, f"{count} NMR conformers of PDB entry {file.name[:4].upper()}")
    rng = np.random.default_rng(11)
    for unit, (file, first, last) in TARGETS.items():
        whole = read_structures(SOURCE / file)[0]
        target = whole.take((whole.number >= first) & (whole.number <= last))
        write(EXAMPLES / f"round/targets/{unit}.pdb.gz", [target], f"Heavy atoms cut from {Path(file).name}")
        for group, degrees in GROUPS.items():
            xyz = disturbed(target, degrees * 100 / len(target) * rng.lognormal(0, 0.2), rng)
            model = target.with_coordinates(flat(target, xyz))
            write(EXAMPLES / f"round/models/{unit}/{group}.pdb.gz", [model], "Generated: not a real prediction")
    for unit, files in TEMPLATES.items():
        for name, template in ((Path(file).name, read_structures(SOURCE / file)[0]) for file in files):
            backbone = template.with_coordinates(
                np.where(template.polymers.is_backbone[:, None], template.coordinates, np.nan)
            )
            write(EXAMPLES / f"round/templates/{unit}/backbone_{name}", [backbone], f"Backbone of {name}")
