"""Slow and obvious twins of the ligand measures, for a target and a model whose chains are copies of one molecule."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

EXCHANGES = {"ASP": "OD", "GLU": "OE", "PHE": "CD CE", "TYR": "CD CE", "ARG": "NH", "LEU": "CD", "VAL": "CG"}
EXCHANGES |= dict.fromkeys(["A", "C", "G", "U"], "OP")
THRESHOLDS = np.array([0.5, 1, 2, 4])


def symmetries(ligand, model_ligand):
    """Each list of model atoms that has the elements of the target's atoms, and just their bonds."""
    bonds, model_bonds = ({*map(frozenset, side.bonds.tolist())} for side in (ligand, model_ligand))
    found, atoms = [{}], list(range(len(ligand.elements)))
    while atoms and found:
        # An atom that is bonded to a placed one comes next, which keeps the list short.
        atoms.remove(atom := max(atoms, key=lambda atom: any({atom, at} in bonds for at in found[0])))
        found = [
            images | {atom: image}
            for images in found
            for image in np.flatnonzero(model_ligand.elements == ligand.elements[atom]).tolist()
            if image not in images.values()
            and all(({atom, at} in bonds) == ({image, other} in model_bonds) for at, other in images.items())
        ]
    return sorted([images[atom] for atom in sorted(images)] for images in found)


def chains_of(structure):
    """For each chain, each (number, name) of a residue and each name of an atom, the position."""
    polymers, chains = structure.polymers, {}
    for residue in range(len(polymers)):
        chain, number, _, name = polymers.identify(residue)
        atoms = slice(*polymers.starts[residue : residue + 2])
        named = zip(polymers.atoms["name"][atoms].astype(str), polymers.coordinates[atoms], strict=True)
        chains.setdefault(chain, {})[number, name] = {n: x for n, x in named if n != "OXT" and not np.isnan(x[0])}
    return chains


def near(chains, ligand, radius, names=None):
    """The (chain, residue) pairs that have an atom, or one of those named, within the radius."""
    return [
        (chain, key)
        for chain, residues in chains.items()
        for key, atoms in residues.items()
        if (xyz := [x for name, x in atoms.items() if names is None or name in names])
        and cdist(xyz, ligand.coordinates).min() <= radius
    ]


def mappings(residues, model_residues):
    chains, others = (sorted({chain for chain, _ in listed}) for listed in (residues, model_residues))
    padded = others + [None] * (len(chains) - len(others))
    return [dict(zip(chains, chosen, strict=True)) for chosen in set(itertools.permutations(padded, len(chains)))]


def rmsd(target, ligand, model, model_ligand, *, in_pocket=False):
    """BiSyRMSD, or the pocket-aligned RMSD. The site must have three residues."""
    names = ["CA", "C1'" if in_pocket else "C3'"]
    site = near(target, ligand, 10, names) if in_pocket else near(target, ligand, 4)
    if in_pocket:
        chains = [chain for chain, _ in site]
        site = [(chain, key) for chain, key in site if chain == max(chains, key=chains.count)]
    values, ways = [], symmetries(ligand, model_ligand)
    for mapping in mappings(site, near(model, model_ligand, 25)):
        points = [
            (target[chain][key][name], model[mapping[chain]][key][name])
            for chain, key in site
            for name in names
            if name in model.get(mapping[chain], {}).get(key, {})
        ]
        fixed, mobile = np.array(points).transpose(1, 0, 2)
        turn = Rotation.align_vectors(fixed - fixed.mean(axis=0), mobile - mobile.mean(axis=0))[0]
        moved = turn.apply(model_ligand.coordinates - mobile.mean(axis=0)) + fixed.mean(axis=0)
        values += [np.sqrt(np.square(moved[way] - ligand.coordinates).sum(axis=1).mean()) for way in ways]
    return min(values)


def lddt_pli(target, ligand, model, model_ligand, *, with_added=True):
    """Every chain of the model around the ligand must be needed for the site."""
    shell, model_shell, values = near(target, ligand, 10), near(model, model_ligand, 10), []
    contacts = sum((cdist([*target[chain][key].values()], ligand.coordinates) < 6).sum() for chain, key in shell)
    for mapping, way in itertools.product(mappings(shell, model_shell), symmetries(ligand, model_ligand)):
        passed, tested = 0, contacts
        for chain, key in [(chain, key) for chain in mapping for other, key in model_shell if other == mapping[chain]]:
            atoms, model_atoms = target[chain].get(key, {}), model[mapping[chain]][key]
            if not (names := [name for name in atoms if name in model_atoms]):
                continue
            twins = {stem + a: stem + b for stem in EXCHANGES.get(key[1], "").split() for a, b in ("12", "21")}
            exchanged = [twins[name] if twins.get(name) in model_atoms else name for name in names]
            wanted = cdist([atoms[name] for name in names], ligand.coordinates)
            both = [cdist([model_atoms[n] for n in row], model_ligand.coordinates[way]) for row in (names, exchanged)]
            counted = (wanted < 6) | ((both[0] <= 6) & with_added)
            tested += (counted & (wanted >= 6)).sum()
            passed += max((abs(distances - wanted)[counted][:, None] <= THRESHOLDS).sum() for distances in both)
        values.append(passed / (4 * tested))
    return max(values)
