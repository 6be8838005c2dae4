"""Write the table of modified residues from the wwPDB Chemical Component Dictionary (CC0), as Biotite ships it."""

from pathlib import Path

from biotite.sequence import ProteinSequence
from biotite.structure.info import get_ccd

OUTPUT = Path(__file__).parents[1] / "src/foldgauge/data/parents.tsv"
STANDARD = {letter: ProteinSequence.convert_letter_1to3(letter) for letter in "ACDEFGHIKLMNPQRSTVWY"}

if __name__ == "__main__":
    table = get_ccd()["chem_comp"]
    columns = (table[name].as_array(str) for name in ("id", "type", "mon_nstd_parent_comp_id", "one_letter_code"))
    lines = []
    for name, kind, parent, letter in zip(*columns, strict=True):
        parent = parent.upper() if parent.upper() in STANDARD.values() else STANDARD.get(letter)
        if parent and "peptide" in kind.lower() and name not in STANDARD.values():
            lines.append(f"{name}\t{parent}\n")
    OUTPUT.write_text("".join(sorted(lines)))
