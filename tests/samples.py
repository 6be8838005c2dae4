"""Example files, and ways to vary them."""

import gzip
from pathlib import Path

import numpy as np

import foldgauge
from foldgauge.chemistry.components import ATOM_NAMES, ELEMENTS, NAMES
from foldgauge.kernels.records import ATOM
from foldgauge.structure.structure import RESIDUE, Chain

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
ROUND = EXAMPLES / "round"
TARGET = ROUND / "targets/cytochrome.pdb.gz"
MODELS = ROUND / "models/cytochrome"
MODEL = MODELS / "cedar.pdb.gz"
ENSEMBLE = EXAMPLES / "chemokine_nmr.pdb.gz"
HAIRPIN = EXAMPLES / "hairpin_nmr.pdb.gz"
REPRESSOR = EXAMPLES / "repressor_nmr.pdb.gz"


def atom_lines(path=MODEL):
    return [line for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line.startswith("ATOM")]


def number(line):
    return int(line[22:26])


def put(line, column, text):
    """The line with `text` written from a 1-based column on."""
    return line[: column - 1] + text + line[column - 1 + len(text) :]


def renumbered(lines, change):
    return [put(line, 23, f"{change(number(line)):4}") for line in lines]


def in_chain(lines, chain):
    return [put(line, 22, chain) for line in lines]


def shifted(lines, by):
    return [put(line, 31, f"{float(line[30:38]) + by:8.3f}") for line in lines]


def save(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def one_row(target, model, **options):
    (row,) = foldgauge.score(target, model, **options).to_dicts()
    return row


def rotation(rng):
    q = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    return q * np.linalg.det(q)


def moved(structure, rng):
    return structure.with_coordinates(structure.coordinates @ rotation(rng).T + rng.normal(0, 50, 3))


def changed(structure, *, chain_names=None, **views):
    """The amino acids' standard atoms, with other values in the views xyz, number, insertion, kind or chain."""
    names = "xyz", "number", "insertion", "kind", "chain"
    xyz, number, insertion, kind, chain = (views.pop(name, getattr(structure, name)) for name in names)
    assert not views
    residues, has_slot = np.zeros(len(kind), RESIDUE), ATOM_NAMES[kind] != ""
    columns = {"name": np.array(NAMES)[kind], "component": kind, "size": has_slot.sum(axis=1)}
    for column, values in (columns | {"chain": chain, "number": number, "insertion": insertion}).items():
        residues[column] = values
    atoms = np.zeros(has_slot.sum(), ATOM)
    atoms["name"], atoms["element"], atoms["occupancy"] = ATOM_NAMES[kind][has_slot], ELEMENTS[kind][has_slot], 1
    chains = tuple(map(Chain, chain_names or structure.chain_names))
    return foldgauge.Structure(structure.name, chains, residues, atoms, xyz[has_slot])


def flat(structure, xyz):
    """Arrange coordinates that are shaped like `structure.xyz` like `structure.coordinates`."""
    coordinates, has_atom = structure.coordinates.copy(), structure.slots >= 0
    coordinates[structure.slots[has_atom]] = xyz[has_atom]
    return coordinates


def without_atoms(structure, rng, share):
    """Drop a share of the atoms other than CA, and as large a share of the residues."""
    lost = rng.random(structure.slots.shape) < share
    lost[:, 1] = False
    coordinates = structure.coordinates.copy()
    coordinates[structure.slots[lost & (structure.slots >= 0)]] = np.nan
    return structure.with_coordinates(coordinates).take(rng.random(len(structure)) >= share)


def random_walk(rng, length):
    steps = rng.normal(size=(length, 3))
    return np.cumsum(3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)
