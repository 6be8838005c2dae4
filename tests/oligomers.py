"""Complexes made from the example proteins, for tests, references and benchmarks."""

import itertools
import string

import numpy as np
from samples import ROUND, changed
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldgauge import read_structure
from foldgauge.io.writing import mmcif_text, pdb_text
from foldgauge.structure.records import polymer_records

NAMES = string.ascii_uppercase + string.ascii_lowercase + string.digits


def monomer(name="chemokine", length=None):
    return read_structure(ROUND / f"targets/{name}.pdb.gz").take(slice(length))


def joined(chains, names=NAMES):
    """One structure of several chains. Only their coordinates and residues are kept, so save it before scoring.

    Neighbours that have one name become one chain, unless the name is blank.
    """
    columns = {
        name: np.concatenate([getattr(chain, name) for chain in chains])
        for name in ("number", "insertion", "kind", "xyz")
    }
    begins = [at == 0 or not names[at] or names[at] != names[at - 1] for at in range(len(chains))]
    index = np.repeat(np.cumsum(begins) - 1, [len(chain) for chain in chains])
    return changed(chains[0], chain_names=tuple(itertools.compress(names, begins)), chain=index, **columns)


def write(path, chains, names=NAMES):
    whole, render = joined(chains, names), mmcif_text if path.suffix == ".cif" else pdb_text
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render(polymer_records(whole)))
    return path


def symmetric(chain, group):
    """Copies under a point group such as C12, D3 or I, drawn together until they touch."""
    turns, centred = Rotation.create_group(group).as_matrix(), chain.xyz - chain.ca.mean(axis=0)
    atoms, outwards = centred[~np.isnan(centred[..., 0])], np.array([0.9, 0.25, 0.36])
    tree = KDTree(atoms)
    for radius in np.arange(12.0 * len(turns) ** 0.7 + 30, 0, -0.5):
        shift = radius * outwards
        near = [turn for turn in turns if 1e-6 < np.linalg.norm(turn @ shift - shift) < 80]
        if any(tree.query((atoms + shift) @ turn.T - shift, distance_upper_bound=3.2)[0].min() < 3.2 for turn in near):
            return [changed(chain, xyz=(centred + shift) @ turn.T) for turn in turns]
    raise AssertionError("the copies never touch")


def jostled(chains, rng, size):
    """Each chain shifted by about `size` Å along each axis and turned by four degrees for each, its residues less."""
    found = []
    for chain in chains:
        centre, turn = chain.ca.mean(axis=0), Rotation.from_rotvec(rng.normal(0, 4 * size, 3), degrees=True)
        shifts = rng.normal(0, size, 3) + rng.normal(0, 0.1 * min(size, 2), (len(chain), 1, 3))
        found.append(changed(chain, xyz=(chain.xyz - centre) @ turn.as_matrix().T + centre + shifts))
    return found


def shuffled(chains, rng):
    return [chains[at] for at in rng.permutation(len(chains))]


def reference_cases():
    """Targets and models whose chains correspond in order, by name."""
    rng = np.random.default_rng(9)
    # A protein cut in three is a complex with large, real interfaces.
    pieces = [monomer("telomere").take(slice(*span)) for span in ((0, 75), (78, 135), (138, None))]
    targets = {"pieces": pieces, "dimer": symmetric(monomer(), "C2"), "ring": symmetric(monomer("kunitz"), "C4")}
    for name, target in targets.items():
        for size in (0.3, 1, 3):
            yield f"{name} {size}", target, jostled(target, rng, size)
    yield "pieces cut short", pieces, [chain.take(slice(12, None)) for chain in jostled(pieces, rng, 0.5)]
