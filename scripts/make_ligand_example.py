"""Write `examples/ligand/` from PDB entry 1S3V, as the `posebusters` package has it.

The target is real. The poses and the model are generated: the crystal's ligand with its torsions disturbed, and moved.
"""

import gzip
from importlib.resources import files

import numpy as np
from make_examples import EXAMPLES, disturbed, flat
from rdkit import Chem
from rdkit.Chem import rdMolTransforms
from scipy.spatial.transform import Rotation

from foldgauge import read_structure
from foldgauge.chemistry.components import CA
from foldgauge.io.writing import pdb_text
from foldgauge.structure.records import polymer_records

SOURCE = files("posebusters") / "datasets/pdb/1s3v"
ERRORS = (0.15, 0.4, 1.0, 2.0, 5.0)  # of each pose, roughly in Å
ROTATABLE = Chem.MolFromSmarts("*~[!D1]-&!@[!D1]~*")


def moved(ligand, error, rng):
    pose = Chem.Mol(ligand)
    conformer, crystal = pose.GetConformer(), ligand.GetConformer().GetPositions()
    for atoms in {frozenset(match[1:3]): match for match in pose.GetSubstructMatches(ROTATABLE)}.values():
        angle = rdMolTransforms.GetDihedralDeg(conformer, *atoms)
        rdMolTransforms.SetDihedralDeg(conformer, *atoms, angle + rng.normal(0, 12 * error))
    turn = Rotation.from_rotvec(rng.normal(0, 6 * error, 3), degrees=True).as_matrix()
    xyz = fitted(conformer.GetPositions(), conformer.GetPositions(), crystal) - crystal.mean(axis=0)
    conformer.SetPositions(xyz @ turn.T + crystal.mean(axis=0) + rng.normal(0, 0.5 * error, 3))
    return pose


def fitted(xyz, mobile, fixed):
    """Move `xyz` by the motion that superposes `mobile` on `fixed`."""
    turn = Rotation.align_vectors(fixed - fixed.mean(axis=0), mobile - mobile.mean(axis=0))[0]
    return (xyz - mobile.mean(axis=0)) @ turn.as_matrix().T + fixed.mean(axis=0)


def complex_text(protein, xyz, ligand, name, remark, *, with_bonds):
    """The ligand follows the protein as residue 301 of chain A."""
    lines = [
        line
        for line in pdb_text(polymer_records(protein, [flat(protein, xyz)])).splitlines()
        if line.startswith(("ATOM", "TER"))
    ]
    first = len(lines) + 1
    for at, (atom, (x, y, z)) in enumerate(zip(ligand.GetAtoms(), ligand.GetConformer().GetPositions(), strict=True)):
        symbol, place = atom.GetSymbol(), f"{x:8.3f}{y:8.3f}{z:8.3f}"
        lines.append(f"HETATM{first + at:5}  {symbol + str(at + 1):4}{name} A 301    {place}  1.00  0.00{symbol:>12}")
    Chem.Kekulize(ligand := Chem.Mol(ligand), clearAromaticFlags=True)
    for atom in ligand.GetAtoms() if with_bonds else ():  # A partner is listed twice for a double bond.
        bonds = [bond for bond in atom.GetBonds() for _ in range(int(bond.GetBondTypeAsDouble()))]
        serials = [atom.GetIdx(), *(bond.GetOtherAtomIdx(atom.GetIdx()) for bond in bonds)]
        lines.append("CONECT" + "".join(f"{first + serial:5}" for serial in serials))
    return "\n".join([f"REMARK 999 {remark}", *lines, "END\n"])


if __name__ == "__main__":
    rng = np.random.default_rng(19)
    protein = read_structure(SOURCE / "1s3v_protein_one_lig_removed.pdb")
    ligand = Chem.MolFromMolFile(str(SOURCE / "1s3v_ligand.sdf"))
    poses = [moved(ligand, error, rng) for error in ERRORS]
    for number, pose in enumerate(poses, 1):
        pose.SetProp("_Name", f"generated pose {number}")
    xyz, generated = disturbed(protein, 0.6, rng), "Generated: not a real prediction"
    texts = {
        "dhfr.pdb.gz": complex_text(protein, protein.xyz, ligand, "TQD", "Heavy atoms cut from 1S3V", with_bonds=True),
        "model.pdb.gz": complex_text(
            protein, fitted(xyz, xyz[:, CA], protein.ca), poses[1], "LIG", generated, with_bonds=False
        ),
        "poses.sdf.gz": "".join(Chem.MolToMolBlock(pose) + "$$$$\n" for pose in poses),
    }
    (EXAMPLES / "ligand").mkdir(exist_ok=True)
    for name, text in texts.items():
        (EXAMPLES / "ligand" / name).write_bytes(gzip.compress(text.encode(), mtime=0))
