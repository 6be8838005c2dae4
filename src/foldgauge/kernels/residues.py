"""From atom records to residues with a fixed slot for each heavy atom."""

import math

import numpy as np

from .jit import Floats3, Ints, Ints2, Ints3, helper, kernel
from .records import CERTAIN_BOUNDARY, Sites, packed

# A run is a stretch of records with one chain, number and residue name.
FIRST, KIND, CA_SITE, TERMINAL, CHAIN, DOUBTFUL = range(6)
MODIFIED = 32  # added to the kind of a name that may also be a ligand's
SLOTS = 14
TERMINAL_OXYGENS = ("OXT", "OT2", "OC2", "O2")
_N, _CA, _C, _OXT, _OT2, _OC2, _O2 = map(packed, ["N", "CA", "C", *TERMINAL_OXYGENS])


@kernel
def find_runs(sites: Sites, names: Ints, kinds: Ints, unknown: int) -> tuple[Ints, Ints2, bool]:
    """Each record's run (-1 if no amino acid), the runs, and whether they are plain residues in rising order.

    `names` are the sorted residue names that have `kinds`. Any other residue with N, CA and C is of kind `unknown`.
    """
    run_of_site, runs = np.empty(len(sites), np.int64), np.empty((len(sites), 6), np.int64)
    count, start, plain = 0, 0, True
    while start < len(sites):
        first, stop, ca, has_n, has_c, terminal = sites[start], start, -1, False, False, False
        while stop < len(sites):
            site = sites[stop]
            if site.number != first.number or site.residue != first.residue or site.insertion != first.insertion:
                break
            if site.chain != first.chain or site.chain_end != first.chain_end:
                break
            if stop > start and site.name == first.name and site.altloc == first.altloc:
                break
            ca = stop if ca < 0 and site.name == _CA else ca
            has_n, has_c = has_n or site.name == _N, has_c or site.name == _C
            terminal = terminal or site.name == _OXT or site.name == _OT2 or site.name == _OC2 or site.name == _O2
            stop += 1
        kind = _look_up(first.residue, names, kinds)
        kind = unknown + MODIFIED if kind < 0 and has_n and has_c and ca >= 0 else kind
        for i in range(start, stop):
            run_of_site[i] = count if kind >= 0 else -1
        if kind >= 0:
            runs[count, DOUBTFUL] = first.hetero or kind >= MODIFIED
            plain = plain and ca >= 0 and not runs[count, DOUBTFUL]
            chain = 0
            if count:
                last = sites[runs[count - 1, FIRST]]
                same = first.chain == last.chain and first.chain_end == last.chain_end
                chain = runs[count - 1, CHAIN] + (not same)
                ends = first.boundary + runs[count - 1, TERMINAL] >= CERTAIN_BOUNDARY
                plain = plain and (not same or (first.number > last.number and not ends))
            runs[count, FIRST], runs[count, KIND], runs[count, CA_SITE] = start, kind % MODIFIED, ca
            runs[count, TERMINAL], runs[count, CHAIN] = terminal, chain
            count += 1
        start = stop
    return run_of_site, runs[:count], plain


@helper
def _look_up(name: int, names: Ints, kinds: Ints) -> int:
    low, high = 0, len(names) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if names[middle] < name else (low, middle)
    return int(kinds[low]) if names[low] == name else -1


@kernel
def place_atoms(sites: Sites, residue_of_site: Ints, kinds: Ints, atom_names: Ints3) -> tuple[Ints2, Floats3]:
    """The record (or -1) and the coordinates (or NaN) of each residue's slots.

    `atom_names[kind]` lists (name, slot). A residue takes the alternate conformer of its best-occupied atom, other
    conformers only fill what that one lacks, and of repeated atoms the first counts.
    """
    altlocs, best = np.zeros(len(kinds), np.int64), np.zeros(len(kinds))
    for i in range(len(sites)):
        residue = residue_of_site[i]
        if sites[i].altloc and residue >= 0 and (not altlocs[residue] or sites[i].occupancy > best[residue]):
            altlocs[residue], best[residue] = sites[i].altloc, sites[i].occupancy
    records, xyz = np.empty((len(kinds), SLOTS), np.int64), np.empty((len(kinds), SLOTS, 3))
    for residue in range(len(kinds)):
        for slot in range(SLOTS):
            records[residue, slot] = -1
            xyz[residue, slot, 0] = xyz[residue, slot, 1] = xyz[residue, slot, 2] = math.nan
    for i in range(len(sites)):
        residue, site = residue_of_site[i], sites[i]
        if residue < 0:
            continue
        for entry in range(atom_names.shape[1]):
            if atom_names[kinds[residue], entry, 0] == site.name:
                slot, wanted = atom_names[kinds[residue], entry, 1], altlocs[residue]
                held = records[residue, slot]
                if slot >= 0 and (held < 0 or (site.altloc == wanted and 0 != sites[held].altloc != wanted)):
                    records[residue, slot] = i
                    for axis in range(3):
                        xyz[residue, slot, axis] = site.xyz[axis]
                break
    return records, xyz
