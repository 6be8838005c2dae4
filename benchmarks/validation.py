"""MolProbity's analysis beside Probe (Debian: king-probe), which is given our hydrogens and only finds contacts."""

import numpy as np
from harness import MODELS, mean_cpu, report, seconds, tiled

import foldgauge
from foldgauge.io.writing import mmcif_text
from foldgauge.measures.molprobity.clashes import find_clashes
from foldgauge.structure.records import polymer_records

PROBE = ["king-probe", "-u", "-q", "-mc", "-het", "-once", "-NOVDWOUT", "ALL", "ALL"]


def with_hydrogens(model, path):
    clashes = find_clashes(foldgauge.read_structure(model), "current", with_others=False)
    lines = []
    for atom in np.flatnonzero(~np.isnan((xyz := clashes.conformers[0].xyz)[:, 0])):
        _, number, _, residue, name = clashes.describe(atom)
        place = "".join(f"{value:8.3f}" for value in xyz[atom])
        lines.append(
            f"ATOM  {len(lines) + 1:5} {name.ljust(3):>4} {residue} A{number:4}    {place}  1.00  0.00{name[0]:>12}"
        )
    path.write_text("\n".join(lines) + "\n")
    return path


def molprobity(folder):
    """Up to six models of every fourth protein."""
    ratios = []
    for protein in sorted(MODELS.parent.iterdir())[::4]:
        models = sorted(protein.iterdir())
        files = [with_hydrogens(model, folder / f"{k}.pdb") for k, model in enumerate(models[:: len(models) // 6 + 1])]
        each = seconds(lambda files=files: foldgauge.validate(files * 8, threads=1)) / len(files) / 8
        probe, size = mean_cpu([*PROBE, file] for file in files), len(foldgauge.read_structure(files[0]))
        report(f"MolProbity's six columns, {protein.name}, {size} residues", each, probe, "Probe alone")
        ratios.append(probe / each)
    print(f"MolProbity's six columns: {min(ratios):.0f} to {max(ratios):.0f}x Probe alone")


def molprobity_large(folder):
    model = foldgauge.read_structure(min(MODELS.iterdir()))
    atoms = int((~np.isnan(model.xyz[..., 0])).sum())
    for copies in (1, 20_000 // atoms + 1, 200_000 // atoms + 1):
        many = tiled(model, copies)
        (folder / "many.cif").write_text(mmcif_text(polymer_records(many)))
        report(f"validate, {copies * atoms:,} heavy atoms", seconds(lambda: foldgauge.validate(folder / "many.cif")))


CASES = [molprobity, molprobity_large]
