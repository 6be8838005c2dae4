"""What a file holds besides protein."""

import numpy as np

from .structure import Structure, chain_label

WATERS = (b"HOH", b"WAT", b"H2O", b"DOD", b"SOL", b"TIP", b"TIP3", b"TIP4", b"TP3", b"TP3M", b"T3P", b"SPC")
_SUGAR_ATOMS = (b"C1'", b"C1*", b"P")
_NUCLEOTIDES = [prefix + base for prefix in (b"", b"D", b"R") for base in (b"A", b"C", b"G", b"T", b"U", b"N", b"I")]
_LISTED = 10


def describe_others(structure: Structure) -> str:
    """The nucleic-acid chains and other residues, but for water, that are no part of the protein. Empty if none."""
    if structure.residue_of_site.min() >= 0:
        return ""
    sites = structure.sites[structure.residue_of_site < 0]
    sites = sites[~np.isin(sites["residue"], WATERS) & (sites["altloc"] <= b"A")]
    nucleic = np.isin(sites["residue"], _NUCLEOTIDES)
    chains = np.unique(sites["chain"][nucleic & np.isin(sites["name"], _SUGAR_ATOMS)])
    names = [name.decode("latin-1") for name in np.unique(sites["residue"][~nucleic])]
    parts = [f"nucleic-acid chain {chain_label(chain.decode('latin-1'))}" for chain in chains] + names
    return ", ".join(parts[:_LISTED]) + (f" and {len(parts) - _LISTED} more" if len(parts) > _LISTED else "")
