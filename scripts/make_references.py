"""Store what independent programs say about the examples, for `tests/test_references.py`.

Needs Debian's tm-align (20190822), openstructure (2.3.1) and theseus (3.3.0).
"""

import gzip
import json
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
LDDT = ["lddt", "-l", "/var/cache/openstructure/compounds.chemlib"]
CHECKS = ["-f", "-p", "/usr/share/openstructure/stereo_chemical_props.txt", "-b", "12", "-a", "12"]


def run(*command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def after(label, text):
    return float(re.search(re.escape(label) + r"\s*[=:]?\s*([-0-9.]+)", text)[1])


def unpack(path, name):
    (folder / name).write_bytes(gzip.decompress(path.read_bytes()))
    return name


def lddt(*arguments):
    return after("Global LDDT score", run(*LDDT, *arguments))


def theseus(*files):
    text = run("theseus", *files)
    return {"rmsd": after("Classical LS pairwise <RMSD>", text), "sigma": after("Maximum Likelihood <sigma>", text)}


def tmscore_gdt(model_path):
    """TMscore's shares within 0.5, 1, 2, 4 and 8 Å. Its search is not made for GDT, so they are lower bounds."""
    target = unpack(EXAMPLES / f"round/targets/{model_path.parent.name}.pdb.gz", "target.pdb")
    text = run("TMscore", unpack(model_path, "model.pdb"), target)
    return {cutoff: after(f"%(d<{cutoff})", text) for cutoff in ("0.5", "1", "2", "4", "8")}


def pair(model_path):
    target = unpack(EXAMPLES / f"round/targets/{model_path.parent.name}.pdb.gz", "target.pdb")
    model = unpack(model_path, "model.pdb")
    tm = run("TMscore", model, target)
    return {
        "tm_score": after("\nTM-score", tm),
        "maxsub": after("MaxSub-score", tm),
        "rmsd_ca": after("RMSD of  the common residues", tm),
        "lddt": lddt(*CHECKS, model, target),
        "lddt_unchecked": lddt(model, target),
        "lddt_ca": lddt("-c", model, target),
        "rmsd_ml": theseus(model, target)["rmsd"],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        models = sorted((EXAMPLES / "round/models").glob("*/*"))
        answers = {"pairs": {str(path.relative_to(EXAMPLES)): pair(path) for path in models}}
        answers["gdt"] = {str(path.relative_to(EXAMPLES)): tmscore_gdt(path) for path in models}
        answers["ensemble"] = theseus(unpack(EXAMPLES / "chemokine_nmr.pdb.gz", "ensemble.pdb"))
        members = re.findall(r"(?ms)^MODEL.*?\n(.*?)^ENDMDL", (folder / "ensemble.pdb").read_text())
        for index, text in enumerate(members):
            (folder / f"member{index}.pdb").write_text(text)
        answers["lddt_multi"] = {
            str(path.relative_to(EXAMPLES)): lddt(
                *CHECKS, unpack(path, "model.pdb"), ",".join(f"member{index}.pdb" for index in range(len(members)))
            )
            for path in models
            if path.parent.name == "chemokine"
        }
    (ROOT / "tests/data/references.json").write_text(json.dumps(answers, indent=1) + "\n")
