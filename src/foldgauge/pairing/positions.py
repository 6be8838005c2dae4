"""How far apart residues are in the sequence."""

import numpy as np

from ..kernels.types import Ints


def sequence_positions(chain: Ints, number: Ints, reach: int) -> Ints:
    """Rising positions whose differences, up to `reach`, are those of the residue numbers.

    An inserted residue counts as one more step. A wider gap, or another chain, puts two residues just out of reach.
    """
    steps = np.where(chain[1:] != chain[:-1], reach + 1, np.abs(number[1:] - number[:-1]).clip(1, reach + 1))
    return np.concatenate([[0], steps.cumsum()])
