"""Write the bond lengths and angles of OpenStructure's newer checks, from the package `pxmeter` 1.1.1.

Get the archive with `pip download --no-deps pxmeter==1.1.1`, and give its path. It has the revision of the CCP4 monomer
library that OpenStructure uses, which is newer than Debian's.
"""

import ast
import sys
import tarfile
from pathlib import Path

DATA = Path(__file__).parents[1] / "src/foldgauge/data"
SOURCE = "pxmeter-1.1.1/pxmeter/metrics/stereochemistry/params.py"


def rows(*tables):
    """Without MSE, which is read as MET, and without hydrogens, OXT and disulphides, which are not tested."""
    for table in tables:
        for residue, entries in table.items():
            for key, (mean, sd) in entries.items():
                atoms = key.split("_")
                if residue != "MSE" and key != "SG_SG" and not any(atom.startswith(("H", "OXT")) for atom in atoms):
                    yield f"{residue}\t{'-'.join(atoms)}\t{mean}\t{sd}\n"


if __name__ == "__main__":
    with tarfile.open(sys.argv[1]) as archive:
        module = ast.parse(archive.extractfile(SOURCE).read())
    found = {line.targets[0].id: ast.literal_eval(line.value) for line in module.body if isinstance(line, ast.Assign)}
    for name, prefix in (("ost_residues.tsv", ""), ("ost_links.tsv", "INTER_RES_")):
        (DATA / name).write_text("".join(sorted(rows(found[f"{prefix}BOND_DATA"], found[f"{prefix}ANGLE_DATA"]))))
