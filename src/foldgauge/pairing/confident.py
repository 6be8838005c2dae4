"""The residues of a prediction whose place is trusted."""

import numpy as np

from ..kernels.types import Floats, Mask
from ..structure.polymers import Polymers
from .contacts import close_residues

CONTACT = 8.0  # Å between CA or C3' atoms
SMALLEST_DOMAIN = 30  # residues


def confident_residues(model: Polymers, plddt: Floats, least: float) -> Mask:
    """Those with a pLDDT of `least` or more, but for pieces that float on a floppy linker.

    pLDDT is local, so a helix in a disordered tail has a high one wherever it lies. A piece is a set of confident
    residues that touch each other and no other. One that is smaller than a domain is left out, unless it is the
    largest that its chain is in.
    """
    chosen = np.flatnonzero(plddt >= least)
    is_kept = np.zeros(len(model), bool)
    if len(chosen):
        first, second = np.divmod(close_residues(model.ca[chosen], chosen, CONTACT), len(chosen))
        pieces, residues, neighbours = np.arange(len(chosen)), np.r_[first, second], np.r_[second, first]
        # Each residue takes the lowest label among those that it touches.
        while (pieces[first] != pieces[second]).any():
            np.minimum.at(pieces, residues, pieces[neighbours])
            pieces = pieces[pieces]
        sizes, largest = np.bincount(pieces)[pieces], np.zeros(len(model.chain_names), np.int64)
        np.maximum.at(largest, model.chain[chosen], sizes)
        is_kept[chosen] = sizes >= np.minimum(largest[model.chain[chosen]], SMALLEST_DOMAIN)
    return is_kept
