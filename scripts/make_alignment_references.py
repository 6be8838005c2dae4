"""Store TM-align's scores for pairs of the examples, for `tests/test_align.py`. Needs Debian's tm-align (20190822)."""

import gzip
import itertools
import json
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROUND = ROOT / "examples/round"


def tm_align(target, template, folder):
    for name, path in (("target.pdb", target), ("template.pdb", template)):
        Path(folder, name).write_bytes(gzip.decompress(path.read_bytes()))
    command = ["TMalign", "template.pdb", "target.pdb"]
    text = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    aligned, rmsd, identity = re.search(r"Aligned length= *(\d+), RMSD= *([\d.]+), .*= *([\d.]+)", text).groups()
    return {
        "target": str(target.relative_to(ROUND)),
        "template": str(template.relative_to(ROUND)),
        "aligned": int(aligned),
        "identity": round(100 * float(identity), 1),
        "rmsd_ca": float(rmsd),
        "tm_score": float(re.search(r"TM-score= *([\d.]+) .*Chain_2", text)[1]),
    }


if __name__ == "__main__":
    pairs = [*itertools.permutations(sorted(ROUND.glob("targets/*")), 2)]
    pairs += [(ROUND / f"targets/{model.parent.name}.pdb.gz", model) for model in sorted(ROUND.glob("models/*/*"))]
    with tempfile.TemporaryDirectory() as scratch:
        lines = [json.dumps(tm_align(*pair, scratch)) for pair in pairs]
    (ROOT / "tests/data/alignments.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
