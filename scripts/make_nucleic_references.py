"""Store what RNApolis, Reduce and Probe say about the examples with nucleic acids, for the tests of INF and clashes.

Needs RNApolis (0.11.5, from PyPI), the command `reduce` (3.3, in conda-forge's ambertools 22) and Debian's king-probe
(2.21).
"""

import json
import subprocess
import tempfile
from pathlib import Path

import gemmi
from rnapolis.annotator import extract_base_interactions
from rnapolis.parser import read_3d_structure

ROOT = Path(__file__).parents[1]
# These are the options of phenix.clashscore.
REDUCE = ["-quiet", "-oh", "-his", "-flip", "-keep", "-allalt", "-limit120", "-pen9999"]
PROBE = ["-u", "-q", "-mc", "-het", "-once", "-NOVDWOUT", "-CON", "ogt0 not water", "ogt0"]


def interactions(path: Path) -> dict[str, list[str]]:
    with path.open() as file:
        found = extract_base_interactions(read_3d_structure(file))

    def residues(pair) -> str:
        return " ".join(f"{residue.chain}{residue.number}" for residue in (pair.nt1, pair.nt2))

    pairs = [f"{residues(pair)} {pair.lw.value}" for pair in found.base_pairs]
    return {"pairs": pairs, "stacks": list(map(residues, found.stackings))}


def clashes(path: Path, options: list[str]) -> dict[str, object]:
    built = subprocess.run(["reduce", *options, *REDUCE, path], text=True, capture_output=True, check=False).stdout
    path.with_suffix(".H").write_text(built)
    dots = subprocess.check_output(["king-probe", *options, *PROBE, path.with_suffix(".H")], text=True)
    clashing, bonded = set(), set()
    for fields in (line.split(":") for line in dots.splitlines()):
        pair = " ".join(sorted(f"{atom[:2].strip()}{int(atom[2:6])}:{atom[11:15].strip()}" for atom in fields[3:5]))
        if fields[2] == "hb":
            bonded.add(pair)
        elif float(fields[7]) <= -0.4:
            clashing.add(pair)
    return {"atoms": sum(line.startswith("ATOM") for line in built.splitlines()), "clashes": sorted(clashing - bonded)}


def main() -> None:
    references = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hairpin_nmr", "repressor_nmr"):
            structure, path = gemmi.read_structure(str(ROOT / f"examples/{name}.pdb.gz")), Path(folder, "first.pdb")
            del structure[1:]
            structure.remove_ligands_and_waters()
            structure.write_minimal_pdb(str(path))
            references[name] = interactions(path) | {"current": clashes(path, []), "casp": clashes(path, ["-nuclear"])}
    (ROOT / "tests/data/nucleic.json").write_text(json.dumps(references, indent=1) + "\n")


if __name__ == "__main__":
    main()
