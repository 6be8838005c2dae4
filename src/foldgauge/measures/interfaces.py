"""The contacts between chains, and the measures that count them: ICS and IPS (Lafita et al. 2018)."""

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.contacts import atoms_of_partners
from ..kernels.interfaces import overlap
from ..kernels.types import Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import touching_residues
from ..pairing.target import Target
from ..structure.polymers import Polymers
from .measure import Measure, Score

CONTACT = 5.0  # Å between heavy atoms
APART = "the target's chains do not touch"


def require_chains(target: Target) -> None:
    if not target.is_complex:
        is_whole = len(target.conformers[0].chain_names) == 1
        raise UndefinedError("the target is one chain" if is_whole else "only one chain is scored")
    if not target.derived(_has_sides):
        raise UndefinedError("all chains are on one side")


def _has_sides(target: Target) -> bool:
    return bool(np.ptp(target.sides()))


def target_contacts(target: Target, cutoff: float = CONTACT) -> Ints:
    """The residue pairs between chains, coded as by `close_residues` and sorted."""
    require_chains(target)
    found = target.derived(_target_contacts, cutoff)
    if not len(found):
        raise UndefinedError(APART)
    return found


def _target_contacts(target: Target, cutoff: float) -> Ints:
    return np.sort(_contacts(target.unit, np.arange(len(target)), target.sides(), cutoff))


def model_contacts(comparison: Comparison) -> Ints:
    """As the target's but unsorted, among the model's residues that have a partner, with all their atoms."""
    return comparison.derived(_model_contacts)


def _model_contacts(comparison: Comparison) -> Ints:
    return _contacts(comparison.model, comparison.residue_map, comparison.target.sides(), CONTACT)


def _contacts(structure: Polymers, residue_map: Ints, sides: Ints, cutoff: float) -> Ints:
    atoms, residues = atoms_of_partners(structure.coordinates, structure.starts, structure.is_compared, residue_map)
    return touching_residues(structure.coordinates, atoms, residues, sides, cutoff)


def _overlap(comparison: Comparison) -> tuple[int, float, float]:
    return overlap(target_contacts(comparison.target), model_contacts(comparison), len(comparison.target))


def ics(comparison: Comparison) -> Score:
    """The F1 score of the residue pairs between chains that have heavy atoms within 5 Å, over all interfaces.

    Contacts of missing residues are missed. Those of residues that the target lacks are not counted.
    """
    return Score(comparison.derived(_overlap)[1])


def ips(comparison: Comparison) -> Score:
    """The Jaccard index of the residues that take part in the contacts of ICS."""
    return Score(comparison.derived(_overlap)[2])


ICS = Measure(
    name="ics",
    label="ICS",
    meaning="How well the contacts between chains match the target's, as an F1 score.",
    compute=ics,
    bounds=(0, 1),
    decimals=3,
    citation="Lafita et al. 2018",
    types=POLYMERS,
)
IPS = Measure(
    name="ips",
    label="IPS",
    meaning="How well the set of residues in the interfaces matches the target's, as a Jaccard index.",
    compute=ips,
    bounds=(0, 1),
    decimals=3,
    citation="Lafita et al. 2018",
    types=POLYMERS,
)
