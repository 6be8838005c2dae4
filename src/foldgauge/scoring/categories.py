"""The kinds of target by which a benchmark is broken down."""

from ..pairing.target import Target
from ..pairing.unlike import LONGEST_PEPTIDE
from .chains import Composition
from .interfaces import molecule_types

PROTEIN_CATEGORIES = ("monomer", "homomer", "heteromer", "peptide")
SINGLE_CHAINS = ("monomer", "rna", "dna")


def category_of(target: Target, composition: Composition) -> str:
    """For proteins `monomer`, `homomer`, `heteromer`, or `peptide` for a heteromer with a chain of up to 40 residues.

    With nucleic acids it is `rna`, `dna`, or for several chains a name such as `protein-dna complex`.
    """
    chains = [target.in_standard_order().chains()[at].whole for at in composition]
    if (types := molecule_types(chain.chains[0].type for chain in chains)) != ["protein"]:
        return "-".join(types) + (" complex" if len(chains) > 1 else "")
    if len(set(composition)) == 1:
        return "monomer" if len(composition) == 1 else "homomer"
    return "peptide" if any(len(chain) <= LONGEST_PEPTIDE for chain in chains) else "heteromer"


def likeliest_interface(category: str) -> str | None:
    """The type of interface that a target of this category most likely has."""
    if category.endswith(" complex"):
        return "-".join((2 * category.removesuffix(" complex").split("-"))[:2])
    return {"homomer": "protein-protein", "heteromer": "protein-protein", "peptide": "protein-peptide"}.get(category)
