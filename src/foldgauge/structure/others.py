"""What a file holds besides protein."""

import functools

import numpy as np

from .structure import NOT_PROTEIN, Structure, chain_label

WATERS = (b"HOH", b"WAT", b"H2O", b"DOD", b"SOL", b"TIP", b"TIP3", b"TIP4", b"TP3", b"TP3M", b"T3P", b"SPC")
_SUGAR_ATOMS = (b"C1'", b"C1*", b"P")
_NUCLEOTIDES = [prefix + base for prefix in (b"", b"D", b"R") for base in (b"A", b"C", b"G", b"T", b"U", b"N", b"I")]
_TWO_LETTERS = ("CL", "BR", "SE", "FE", "MG", "ZN", "MN", "CU")
_LISTED = 10


@functools.lru_cache(maxsize=4096)
def element(name: bytes, residue: bytes, stated: bytes) -> str:
    """An atom's element: as the file states it, or else by its name. Empty for a water model's massless sites."""
    letters = name.lstrip(b"0123456789").decode("latin-1")
    if residue in WATERS:
        return letters[:1] if letters.startswith(("O", "H", "D")) else ""
    if stated.isalpha() and stated[:1] in name[:2]:
        return stated.decode()
    is_ion = name.rstrip(b"+-123") == residue.rstrip(b"+-123")
    return letters.rstrip("+-123") if is_ion else letters[:2] if letters[:2] in _TWO_LETTERS else letters[:1]


def describe_others(structure: Structure) -> str:
    """The nucleic-acid chains and other residues, but for water, that are no part of the protein. Empty if none."""
    if structure.residue_of_site.min() >= 0:
        return ""
    sites = structure.sites[structure.residue_of_site == NOT_PROTEIN]
    sites = sites[~np.isin(sites["residue"], WATERS) & (sites["altloc"] <= b"A")]
    nucleic = np.isin(sites["residue"], _NUCLEOTIDES)
    chains = np.unique(sites["chain"][nucleic & np.isin(sites["name"], _SUGAR_ATOMS)])
    names = [name.decode("latin-1") for name in np.unique(sites["residue"][~nucleic])]
    parts = [f"nucleic-acid chain {chain_label(chain.decode('latin-1'))}" for chain in chains] + names
    return ", ".join(parts[:_LISTED]) + (f" and {len(parts) - _LISTED} more" if len(parts) > _LISTED else "")
