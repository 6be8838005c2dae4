"""Write `examples/` from the PDB entries in Debian's `theseus-examples` package.

The targets are real. The models are generated: each is its target with the torsion angles disturbed.
"""

import gzip
from pathlib import Path

import numpy as np

from foldgauge import read_structures
from foldgauge.chemistry.components import ATOM_NAMES, CA, CB, NAMES, C, N, O
from foldgauge.io.writing import pdb_text
from foldgauge.measures.stereochemistry import plausible_atoms
from foldgauge.structure.records import protein_records

SOURCE = Path("/usr/share/doc/theseus/examples")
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
        coordinates, has_atom = structure.coordinates.copy(), structure.slots >= 0
        coordinates[structure.slots[has_atom]] = xyz[has_atom]
        return len(plausible_atoms(structure.with_coordinates(coordinates), np.arange(len(structure))))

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


def write(path, structure, conformers, remark):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"REMARK 999 {remark}\n" + pdb_text(protein_records(structure, conformers))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    rng = np.random.default_rng(11)
    for unit, (file, first, last) in TARGETS.items():
        whole = read_structures(SOURCE / file)[0]
        target = whole.take((whole.number >= first) & (whole.number <= last))
        write(
            EXAMPLES / f"round/targets/{unit}.pdb.gz", target, [target.xyz], f"Heavy atoms cut from {Path(file).name}"
        )
        for group, degrees in GROUPS.items():
            xyz = disturbed(target, degrees * 100 / len(target) * rng.lognormal(0, 0.2), rng)
            write(EXAMPLES / f"round/models/{unit}/{group}.pdb.gz", target, [xyz], "Generated: not a real prediction")
    for unit, files in TEMPLATES.items():
        for name, template in ((Path(file).name, read_structures(SOURCE / file)[0]) for file in files):
            backbone = np.where(np.arange(template.xyz.shape[1])[:, None] < CB, template.xyz, np.nan)
            write(EXAMPLES / f"round/templates/{unit}/backbone_{name}", template, [backbone], f"Backbone of {name}")
    members = read_structures(SOURCE / "2sdf.pdb.gz")[:12]
    write(
        EXAMPLES / "chemokine_nmr.pdb.gz", members[0], [m.xyz for m in members], "12 NMR conformers of PDB entry 2SDF"
    )
