"""Write the restraints of the amino acids from Debian's `refmac-dictionary`, with only the columns that are read."""

import sys
from pathlib import Path

import gemmi

DATA = Path(__file__).parents[1] / "src/foldgauge/data"
NAMES = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL"
ENDS = [f"atom_id_{n}" for n in (1, 2, 3, 4)]
COLUMNS = {
    "_chem_comp_atom.": ["atom_id", "type_symbol", "type_energy"],
    "_chem_comp_bond.": [*ENDS[:2], "type", "value_dist", "value_dist_esd"],
    "_chem_comp_angle.": [*ENDS[:3], "value_angle", "value_angle_esd"],
    "_chem_comp_tor.": ["id", *ENDS, "value_angle", "value_angle_esd", "period"],
    "_chem_comp_plane_atom.": ["plane_id", "atom_id", "dist_esd"],
}


def tables(folder, name):
    text = (folder / name[0].lower() / f"{name}.cif").read_text().replace("sinlge", "single")
    block = gemmi.cif.read_string(text[text.index("data_") :])[f"comp_{name}"]  # HIS starts with a stray letter
    found = {category: [list(row) for row in block.find(category, tags)] for category, tags in COLUMNS.items()}
    hydrogens = {atom for atom, element, _ in found["_chem_comp_atom."] if element == "H"}
    for category in list(COLUMNS)[2:]:
        found[category] = [row for row in found[category] if hydrogens.isdisjoint(row)]
    return found


def selenomethionine(folder):
    """Methionine with the selenium's own bonds and angle, as the rest of the dictionary's MSE is generic."""
    found, own = tables(folder, "MET"), tables(folder, "MSE")
    for rows in found.values():
        rows[:] = [["SE" if word in ("SD", "S", "S2") else word for word in row] for row in rows]
    for category, atoms in (("_chem_comp_bond.", 2), ("_chem_comp_angle.", 3)):
        values = {frozenset(row[:atoms]): row[-2] for row in own[category]}
        for row in found[category]:
            if "SE" in row[atoms - 2 : 2]:
                row[-2] = values[frozenset(row[:atoms])]
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/refmac/monomers")
    monomers = {name: tables(folder, name) for name in NAMES.split()} | {"MSE": selenomethionine(folder)}
    lines = ["# Cut from the Refmac dictionary by scripts/pack_monomers.py. See monomers_LICENSE.txt."]
    for name, found in monomers.items():
        lines.append(f"data_comp_{name}")
        for category, rows in found.items():
            if rows:
                lines.append(" ".join(["loop_", *(category + tag for tag in ["comp_id", *COLUMNS[category]])]))
                lines += [" ".join([name, *row]) for row in rows]
    (DATA / "monomers.cif").write_text("\n".join(lines) + "\n")
    terms = ["doc/refmac-dictionary/copyright", "common-licenses/LGPL-3", "common-licenses/GPL-3"]
    (DATA / "monomers_LICENSE.txt").write_text("\n\n".join(Path("/usr/share", name).read_text() for name in terms))
