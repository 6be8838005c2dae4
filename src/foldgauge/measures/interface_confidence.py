"""How confident a predictor is of each pair of chains: ipSAE, pDockQ, pDockQ2, LIS and the mean PAE.

The definitions are those of version 4 of the Dunbrack lab's `ipsae` script. In the direction from chain A to chain B,
A's residues are the PAE's rows, on which the structures are aligned.
"""

from typing import NamedTuple

import numpy as np

from ..chemistry.components import C1_PRIME, CA, CB, STANDARD_SIZES, UNKNOWN
from ..errors import InputError, UndefinedError
from ..io.confidence_arrays import read_pae
from ..kernels.pae import pae_scores
from ..kernels.types import Floats, Floats2, Ints
from ..pairing.contacts import close_residues
from ..pairing.plddt import atom_plddt
from ..structure.structure import Structure
from ..structure.tokens import record_tokens

PAE_CUTOFF = 10.0  # Å, the default for ipSAE
CONTACT_DISTANCE = 8.0  # Å between CB atoms, with CA for Gly and C3' for nucleotides
PDOCKQ2_D0 = 10.0  # Å
# The height, slope, midpoint and floor of the logistic curves of Bryant et al. 2022 and Zhu et al. 2023.
PDOCKQ_CURVE, PDOCKQ2_CURVE = (0.724, 0.052, 152.611, 0.018), (1.31, 0.075, 84.733, 0.005)
NAMES = ("ipsae", "pdockq", "pdockq2", "lis", "mean_pae")


class InterfaceConfidence(NamedTuple):
    chain_count: int
    """The number of polymer chains, which are the first of the model's `chains`."""
    scores: dict[str, Floats2]
    """A matrix of chains by chains for each of `NAMES` that is defined."""
    reasons: dict[str, str]
    """Why each of the others is undefined."""


def interface_confidence(model: Structure, pae_cutoff: float = PAE_CUTOFF) -> InterfaceConfidence:
    """Score every directed pair of polymer chains. For a single chain, no PAE file is read."""
    atoms = _contact_atoms(model)
    chain = model.residues["chain"][: len(atoms)].astype(np.int64)
    count = int(chain[-1]) + 1
    found = InterfaceConfidence(count, {}, {})
    if count == 1:
        return found
    try:
        pae, rows = _read_pae(model)
        is_nucleic = np.array([each.type != "protein" for each in model.chains[:count]])
        matrices = pae_scores(pae, rows, chain.searchsorted(np.arange(count + 1)), is_nucleic, float(pae_cutoff))
        found.scores.update(zip(("ipsae", "lis", "mean_pae"), matrices, strict=True))
    except (InputError, UndefinedError) as error:
        found.reasons.update(dict.fromkeys(("ipsae", "pdockq2", "lis", "mean_pae"), str(error)))
    try:
        plddt = atom_plddt(model.polymers)[atoms]
        first, second = _contacts(model.coordinates[atoms], chain)
    except UndefinedError as error:
        found.reasons.update({name: found.reasons.get(name, str(error)) for name in ("pdockq", "pdockq2")})
        return found

    def sums(residues: Ints, other_chains: Ints, weights: Floats | None = None) -> Floats2:
        return (
            np.bincount(chain[residues] * count + other_chains, weights, count**2).reshape(count, count).astype(float)
        )

    contacts = sums(first, chain[second])
    touching, touched_chains = np.divmod(np.unique(first * count + chain[second]), count)
    sizes, totals = sums(touching, touched_chains), sums(touching, touched_chains, plddt[touching])
    interface_plddt = (totals + totals.T) / np.maximum(sizes + sizes.T, 1)
    found.scores["pdockq"] = _logistic(interface_plddt * np.log10(np.maximum(contacts, 1)), *PDOCKQ_CURVE)
    if "pdockq2" not in found.reasons:
        agreement = sums(first, chain[second], 1 / (1 + (pae[rows[first], rows[second]] / PDOCKQ2_D0) ** 2))
        found.scores["pdockq2"] = _logistic(interface_plddt * agreement / np.maximum(contacts, 1), *PDOCKQ2_CURVE)
    for name in {"pdockq", "pdockq2"} & set(found.scores):
        found.scores[name][contacts == 0] = 0
    return found


def _logistic(x: Floats2, height: float, slope: float, midpoint: float, floor: float) -> Floats2:
    return np.asarray(height / (1 + np.exp(-slope * (x - midpoint))) + floor)


def _contact_atoms(model: Structure) -> Ints:
    """CA stands in for a CB that an amino acid lacks."""
    atoms = model.polymers.ca_atoms.copy()
    with_cb = np.flatnonzero((STANDARD_SIZES[model.kind] > CB) & (model.kind <= UNKNOWN))
    atoms[with_cb[~np.isnan(model.coordinates[model.starts[with_cb] + CB, 0])]] += CB - CA
    return atoms


def _contacts(xyz: Floats2, chain: Ints) -> tuple[Ints, Ints]:
    """The residues of each contact between chains, in both directions. The search itself has only 32-bit floats."""
    first, second = np.divmod(close_residues(xyz, chain, CONTACT_DISTANCE + 0.01), len(chain))
    is_close = np.linalg.norm(xyz[first] - xyz[second], axis=1) <= CONTACT_DISTANCE
    first, second = first[is_close], second[is_close]
    return np.concatenate([first, second]), np.concatenate([second, first])


def _read_pae(model: Structure) -> tuple[Floats2, Ints]:
    """The matrix, and the row of each amino acid and nucleotide, which is the token of its CA or C1' atom."""
    prediction, records = model.header.prediction, model.header.records
    if prediction is None or prediction.pae_file is None or records is None:
        raise UndefinedError("no PAE file was found for the model")
    tokens = record_tokens(records)
    # A structure orders and names its chains anew, so an atom is found in the file by its position in space.
    centres = np.flatnonzero((records["name"] == b"CA") | (records["name"] == b"C1'"))
    token_at = dict(zip(_positions(records["xyz"][centres]), tokens[centres].tolist(), strict=True))
    kinds = model.polymers.kind
    atoms = model.starts[: len(kinds)] + np.where(kinds > UNKNOWN, C1_PRIME, CA)
    rows = [token_at.get(position) for position in _positions(model.coordinates[atoms])]
    if None in rows or len(set(rows)) < len(rows):
        raise UndefinedError("not every residue has a CA or C1' atom in a place of its own, which would give its token")
    return read_pae(prediction.pae_file, int(tokens[-1]) + 1), np.array(rows, np.int64)


def _positions(xyz: Floats2) -> list[bytes]:
    return list(np.ascontiguousarray(xyz).view("V24").ravel().tolist())
