"""A naive twin of the base annotation, and a modified nucleotide to try it on."""

import itertools

import numpy as np

import foldgauge

DONORS = {"A": "N6 C2 C8", "C": "N4 C5 C6", "G": "N1 N2 C8", "U": "N3 C5 C6", "T": "N3 C6"}
ACCEPTORS = {"A": "N1 N3 N7", "C": "O2 N3", "G": "O6 N3 N7", "U": "O2 O4", "T": "O2 O4"}
# The pairs whose bases show the same face, as Leontis and Westhof's table of strand orientations has them.
CIS_IF_SAME_FACE = {"WH", "HW", "HS", "SH"}


def as_pseudouridine(structure, number):
    """The structure with the atoms of one uridine named as those in the same places of a pseudouridine."""
    names = {"N1": "C5", "C2": "C4", "O2": "O4"}
    names |= {new: old for old, new in names.items()}
    atoms = structure.to_biotite()
    chosen = atoms.res_id == number
    atoms.atom_name[chosen] = [names.get(name, name) for name in atoms.atom_name[chosen]]
    atoms.element[chosen], atoms.res_name[chosen] = [name[0] for name in atoms.atom_name[chosen]], "PSU"
    return foldgauge.Structure.from_biotite(atoms)


class Base:
    def __init__(self, structure, residue):
        span, self.letter = slice(*structure.starts[residue : residue + 2]), structure.sequence[residue].upper()
        self.atoms = dict(zip(structure.atoms["name"][span].astype(str), structure.coordinates[span], strict=True))
        names = "N1 C6 C5 C4 N3 C2 N7 C8 N9" if self.letter in "AG" else "N3 C4 C5 C6 N1 C2"
        rings = np.array([self.atoms[name] for name in names.split()])
        self.centroid, self.origin = rings.mean(axis=0), rings[:6].mean(axis=0)
        spokes = rings[:6] - self.origin
        normal = np.cross(spokes, np.roll(spokes, -1, axis=0)).sum(axis=0)
        self.normal, self.ahead = normal / np.linalg.norm(normal), spokes[0] / np.linalg.norm(spokes[0])

    def edge(self, bonded, partners):
        if "O2'" in bonded:
            return "S"
        direction = np.mean(partners, axis=0) - self.origin
        angle = np.degrees(np.arctan2(direction @ np.cross(self.normal, self.ahead), direction @ self.ahead))
        return "W" if abs(angle) < 60 else "H" if angle > 0 else "S"

    def bonds_to(self, other):
        for donor, acceptor in itertools.product(
            [*DONORS[self.letter].split(), "O2'"], [*ACCEPTORS[other.letter].split(), "O2'"]
        ):
            limit = 3.5 if donor[0] != "C" else 3.8 if acceptor != "O2'" else 0
            if np.linalg.norm(self.atoms.get(donor, np.nan) - other.atoms.get(acceptor, np.nan)) < limit:
                yield donor, acceptor


def interaction(a, b):
    apart = b.centroid - a.centroid
    heights, cosine = np.array([apart @ a.normal, -apart @ b.normal]), a.normal @ b.normal
    distance, rise, angle = np.linalg.norm(apart), np.abs(heights).mean(), np.degrees(np.arccos(min(abs(cosine), 1)))
    if distance < 5 and rise > 2.5 and angle < 35:
        return "stack " + "".join("35"[int(height < 0)] for height in heights)
    if not (distance < 9 and rise < 2 and angle < 65):
        return None
    bonds = {*a.bonds_to(b), *((x, y) for y, x in b.bonds_to(a))}
    has_polar = any("C" not in x + y and (x, y) != ("O2'", "O2'") for x, y in bonds)
    if not has_polar or all("O2'" in bond for bond in bonds):
        return None
    of_a, of_b = zip(*bonds, strict=True)
    edges = a.edge(of_a, [b.atoms[name] for name in of_b]) + b.edge(of_b, [a.atoms[name] for name in of_a])
    return ("c" if (cosine > 0) == (edges in CIS_IF_SAME_FACE) else "t") + edges


def interactions(structure):
    """Triples of two residues and a class, such as `cWW` or `stack 35`."""
    structure = structure.polymers
    bases = {at: Base(structure, at) for at, letter in enumerate(structure.sequence) if letter.islower()}
    found = ((i, j, interaction(bases[i], bases[j])) for i, j in itertools.combinations(bases, 2))
    return {triple for triple in found if triple[2]}
