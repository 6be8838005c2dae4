"""Store DSSP's states of some examples, for `tests/test_casp_columns.py`. Needs mkdssp 4.6 (conda-forge: dssp)."""

import gzip
import json
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROUND = ROOT / "examples/round"


def states(path):
    """A letter for each residue of the first model that has a whole backbone."""
    lines = [
        line for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line.startswith(("ATOM", "MODEL"))
    ]
    first_model = "\n".join(lines).removeprefix("MODEL").partition("\nMODEL")[0].splitlines()
    atoms = [f"{line[:21]}{line[21].strip() or 'A'}{line[22:]}" for line in first_model if line.startswith("ATOM")]
    with tempfile.NamedTemporaryFile("w", suffix=".pdb") as file:
        print(
            "HEADER    EXAMPLE",
            "CRYST1    1.000    1.000    1.000  90.00  90.00  90.00 P 1",
            *atoms,
            "END",
            sep="\n",
            file=file,
            flush=True,
        )
        command = ["mkdssp", "--output-format", "dssp", file.name]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return "".join(
        row[16].strip() or "-" for row in text.partition("  #  RESIDUE")[2].splitlines()[1:] if row[13] != "!"
    )


if __name__ == "__main__":
    paths = sorted([*ROUND.glob("targets/*"), *ROUND.glob("models/*/cedar.*"), *ROUND.glob("templates/*/*")])
    found = {path.relative_to(ROUND).as_posix(): states(path) for path in paths}
    (ROOT / "tests/data/dssp.json").write_text(json.dumps(found, indent=0) + "\n")
