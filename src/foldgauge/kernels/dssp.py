"""Helices and strands from the backbone's hydrogen bonds, by the rules of DSSP (Kabsch and Sander 1983).

`acceptors[j]` has the two residues whose C=O binds the N-H of residue j best, with -1 for none. Residues of one
`piece` have no chain break between them.
"""

import math

import numpy as np

from .alignment import COIL, HELIX, STRAND
from .contacts import MASK, first_atom
from .geometry import between, point, squared_distance, step, unit
from .jit import helper, kernel
from .lanes import lowest_bit
from .types import Floats2, Ints, Ints2, Mask

BOND_REACH = 9.0  # Å between CA atoms
_COUPLING, _WEAKEST, _STRONGEST = 27.888, -0.5, -9.9  # kcal Å/mol, and kcal/mol
_N, _CA, _C, _O = range(4)


@helper
def _energy(xyz: Floats2, hydrogens: Floats2, acceptor: int, donor: int) -> float:
    c, o = point(xyz, 4 * acceptor + _C), point(xyz, 4 * acceptor + _O)
    n, h = point(xyz, 4 * donor + _N), point(hydrogens, donor)
    on, ch, oh, cn = squared_distance(o, n), squared_distance(c, h), squared_distance(o, h), squared_distance(c, n)
    if min(on, ch, oh, cn) < 0.5**2:
        return _STRONGEST
    energy = _COUPLING * (1 / math.sqrt(on) + 1 / math.sqrt(ch) - 1 / math.sqrt(oh) - 1 / math.sqrt(cn))
    return float(_STRONGEST if energy < _STRONGEST else np.rint(1000 * energy) / 1000)


@kernel
def hydrogen_bonds(xyz: Floats2, is_donor: Mask, starts: Ints, entries: Ints) -> Ints2:
    """The `acceptors`, from N, CA, C and O of each residue in turn, and a contact list of the CA atoms."""
    count = len(is_donor)
    acceptors, energies, hydrogens = np.empty((count, 2), np.int64), np.empty((count, 2)), np.empty((count, 3))
    for i in range(count):
        acceptors[i, 0] = acceptors[i, 1] = -1
        energies[i, 0] = energies[i, 1] = _WEAKEST
        before = 4 * max(i - 1, 0)
        hydrogen = step(point(xyz, 4 * i + _N), unit(between(point(xyz, before + _O), point(xyz, before + _C))), 1.0)
        hydrogens[i, 0], hydrogens[i, 1], hydrogens[i, 2] = hydrogen
    for i in range(count):
        for entry in entries[starts[i] : starts[i + 1]]:
            mask = entry & MASK
            while mask:
                j, mask = first_atom(entry) + lowest_bit(mask), mask & mask - 1
                for acceptor, donor in ((i, j), (j, i)):
                    if is_donor[donor] and donor != acceptor + 1:
                        energy = _energy(xyz, hydrogens, acceptor, donor)
                        if energy < energies[donor, 0]:
                            acceptors[donor, 1], energies[donor, 1] = acceptors[donor, 0], energies[donor, 0]
                            acceptors[donor, 0], energies[donor, 0] = acceptor, energy
                        elif energy < energies[donor, 1]:
                            acceptors[donor, 1], energies[donor, 1] = acceptor, energy
    return acceptors


@helper
def _binds(acceptors: Ints2, acceptor: int, donor: int) -> bool:
    return bool((acceptors[donor, 0] == acceptor) | (acceptors[donor, 1] == acceptor))


@helper
def _bridge(acceptors: Ints2, piece: Ints, i: int, j: int) -> int:
    """1 if the residues form a parallel bridge, -1 if an antiparallel one, and otherwise 0."""
    if j + 1 >= len(piece) or piece[i - 1] != piece[i + 1] or piece[j - 1] != piece[j + 1]:
        return 0
    if (_binds(acceptors, i - 1, j) & _binds(acceptors, j, i + 1)) | (
        _binds(acceptors, j - 1, i) & _binds(acceptors, i, j + 1)
    ):
        return 1
    if (_binds(acceptors, i, j) & _binds(acceptors, j, i)) | (
        _binds(acceptors, i - 1, j + 1) & _binds(acceptors, j - 1, i + 1)
    ):
        return -1
    return 0


@helper
def _next_partner(acceptors: Ints2, i: int, last: int) -> int:
    """The first j after `last` that could form a bridge with i, for which j or j - 1 must bind i or i + 1."""
    found = len(acceptors)
    for k in range(8):
        j = acceptors[i + (k & 1), k >> 1 & 1] + (k >> 2)
        found = j if last < j < found else found
    return found


@helper
def _find_ladders(acceptors: Ints2, piece: Ints, ladders: Ints2) -> int:
    """List each run of bridges as its first and last i, and its first and last j, which are negated if antiparallel."""
    count = 0
    for i in range(1, len(piece) - 1):
        j = _next_partner(acceptors, i, i + 2)
        while j < len(piece):
            signed = j * _bridge(acceptors, piece, i, j)
            if signed:
                at = count - 1
                while at >= 0 and (ladders[at, 1] != i - 1 or ladders[at, 3] != signed - 1):
                    at -= 1
                if at < 0:
                    at, count = count, count + 1
                    ladders[at, 0], ladders[at, 2] = i, signed
                ladders[at, 1], ladders[at, 3] = i, signed
            j = _next_partner(acceptors, i, j)
    return count


@helper
def _is_bulge(ladder: Ints, later: Ints, piece: Ints) -> bool:
    """Whether at most one residue lies between two ladders on one strand, and at most four on the other."""
    along, across = later[0] - ladder[1], later[2] - ladder[3]
    is_unbroken = (piece[ladder[0]] == piece[later[1]]) & (piece[abs(ladder[2])] == piece[abs(later[3])])
    return bool(is_unbroken & (along > 0) & (across >= 0) & (min(along, across) <= 2) & (max(along, across) <= 5))


@kernel
def assign_states(acceptors: Ints2, piece: Ints) -> Ints:
    """Each residue's class: `HELIX` for DSSP's H, G and I, `STRAND` for E and B, and otherwise `COIL`."""
    states, ladders = np.zeros(len(piece), np.int64), np.empty((8 * len(piece), 4), np.int64)
    count, is_joined = _find_ladders(acceptors, piece, ladders), np.zeros(len(ladders), np.int64)
    for at in range(count):
        ladder = ladders[at]
        for later in range(count if is_joined[at] else at + 1, count):
            if not is_joined[later] and _is_bulge(ladder, ladders[later], piece):
                ladder[1], ladder[3], is_joined[later] = ladders[later, 1], ladders[later, 3], 1
        for end in (0, 2):
            for i in range(ladder[end], ladder[end + 1] + 1):
                states[abs(i)] = STRAND
    for turn in (4, 3, 5):  # Until the end, a helical residue's state is the length of its turn.
        for i in range(1, len(piece) - turn):
            is_helix = piece[i - 1] == piece[i + turn]
            is_helix &= _binds(acceptors, i - 1, i - 1 + turn) & _binds(acceptors, i, i + turn)
            for k in range(i, i + turn):
                is_helix &= (turn == 4) | (states[k] == COIL) | (states[k] == turn)
            for k in range(i, i + turn * is_helix):
                states[k] = turn
    for i in range(len(piece)):
        states[i] = HELIX if states[i] > STRAND else states[i]
    return states
