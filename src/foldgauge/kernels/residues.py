"""From atom records to residues, whose heavy atoms stand in a fixed order."""

import math

import numpy as np

from .jit import allocating_helper, brief_kernel, helper, kernel
from .records import CERTAIN_BOUNDARY, NEW_SEGMENT, NINE, PACKED_ATOM, ZERO, Atoms, Sites, packed
from .types import Floats2, Ints, Ints2, Ints3

# A run is a stretch of records with one chain, number and residue name. In a nucleotide, P, C3' and O3' stand for N, CA
# and C.
FIRST, KIND, N_SITE, CA_SITE, C_SITE, BEGINS, CHAIN, DOUBTFUL = range(8)
NO_START, LIKELY_START, CERTAIN_START = range(3)  # the evidence that a run begins a molecule
MODIFIED = 2**16  # added to the kind of a name that may also be a ligand's
SLOTS = 14
PEPTIDE_BOND, PHOSPHATE_BOND = 2.0, 2.5  # Å between C and N, and between O3' and P, at most
LINKED_C3 = 7.8  # Å between the C3' atoms of neighbouring nucleotides, at most
TERMINAL_OXYGENS = ("OXT", "OT2", "OC2", "O2", "OT", "OCT2", "O''")
_N, _CA, _C, _O1, _OXT, _SE = map(packed, ["N", "CA", "C", "O1", "OXT", "SE"])
# CHARMM adds a cap's atoms to the residue that it caps: CAY before the first, and NT after the last.
_LAST_ATOMS, _CAY = tuple(map(packed, [*TERMINAL_OXYGENS, "NT"])), packed("CAY")
_CAPS = tuple(map(packed, ["ACE", "NME", "NMA", "NH2", "NHE", "NAC", "CT3"]))
_P, _C1_PRIME, _C3_PRIME, _O3_PRIME, _O5_PRIME = (
    (packed(name), packed(name.replace("'", "*"))) for name in ["P", "C1'", "C3'", "O3'", "O5'"]
)
_LONGEST_NUCLEOTIDE = 80  # records, with hydrogens and alternate positions
_HEAVY = sum(1 << letter - 64 for letter in b"CNOSPFBI")  # a bit for each letter that begins a heavy atom's name
_SEARCHED = 256  # of a residue's latest further atoms, for another position of one


@kernel
def find_runs(
    sites: Sites, names: Ints, kinds: Ints, unknown: int, unknown_nucleotide: int, states_chains: bool
) -> tuple[Ints, Ints2, bool, Ints]:
    """Each record's run (-1 if no polymer's), the runs, whether they are plain, and the records without a position.

    Plain runs are whole residues in order. `names` are the sorted residue names that have `kinds`. Any other
    residue with N, CA and C is of kind `unknown`, unless its name is a standard one with a fourth character.
    The kinds above that are nucleotides, and any other residue with a sugar in or after a nucleic acid is of kind
    `unknown_nucleotide`. In a file that `states_chains`, no run is a likely start of a molecule.
    """
    run_of_site, runs = np.empty(len(sites), np.int64), np.empty((len(sites), 8), np.int64)
    count, start, plain, is_closed, boundary = 0, 0, True, False, 0
    has_nucleotides, is_loose = False, False
    while start < len(sites):
        first, stop, n, ca, c = sites[start], start, -1, -1, -1
        has_oxt, has_last_atom, has_first_atom = False, False, False
        while stop < len(sites):
            site = sites[stop]
            if site.number != first.number or site.residue != first.residue or site.insertion != first.insertion:
                break
            if site.chain != first.chain or site.chain_end != first.chain_end:
                break
            if stop > start and site.name == first.name and site.altloc == first.altloc:
                break
            n = stop if n < 0 and site.name == _N else n
            ca = stop if ca < 0 and site.name == _CA else ca
            c = stop if c < 0 and site.name == _C else c
            has_oxt, has_first_atom = has_oxt or site.name == _OXT, has_first_atom or site.name == _CAY
            for name in _LAST_ATOMS:
                has_last_atom |= site.name == name
            stop += 1
        kind = _look_up(first.residue, names, kinds)
        is_nucleotide = kind >= 0 and kind % MODIFIED > unknown
        if is_nucleotide or (kind < 0 and stop - start > 2):
            p, c3 = _find(sites, start, stop, _P), _find(sites, start, stop, _C3_PRIME)
            o3 = _find(sites, start, stop, _O3_PRIME)
            if kind < 0 and c3 >= 0 and _find(sites, start, stop, _C1_PRIME) >= 0:
                next_p = _find(sites, stop, min(stop + _LONGEST_NUCLEOTIDE, len(sites)), _P)
                is_nucleotide = has_nucleotides or _are_bonded(sites, o3, next_p, PHOSPHATE_BOND)
                kind = unknown_nucleotide + MODIFIED if is_nucleotide else -1
            elif is_nucleotide and c3 < 0 and first.hetero:
                kind, is_nucleotide = -1, False
            if is_nucleotide:
                n, ca, c, has_last_atom, has_nucleotides = p, c3, o3, False, True
                has_first_atom = p < 0 and _find(sites, start, stop, _O5_PRIME) >= 0
        if kind < 0 and min(n, ca, c) >= 0:
            kind = _look_up(first.residue & 0xFFFFFF, names, kinds) if first.residue >> 32 == 0 else -1
            kind = (kind if 0 <= kind < unknown else unknown) + MODIFIED
        for i in range(start, stop):
            run_of_site[i] = count if kind >= 0 else -1
        if kind >= 0:
            run = runs[count]
            run[FIRST], run[KIND], run[N_SITE], run[CA_SITE], run[C_SITE] = start, kind % MODIFIED, n, ca, c
            run[DOUBTFUL], run[BEGINS], run[CHAIN] = first.hetero or kind >= MODIFIED, NO_START, 0
            plain, is_joined = plain and ca >= 0, False
            if count:
                last, boundary = sites[runs[count - 1, FIRST]], boundary | first.boundary
                same = first.chain == last.chain and first.chain_end == last.chain_end
                same = same and is_nucleotide == (runs[count - 1, KIND] > unknown)
                is_closed = is_closed or (has_first_atom and kind < unknown)
                # A strand begins without a phosphate, but a file may also just lack one.
                is_first = has_first_atom and is_nucleotide
                is_first = is_first and not _are_bonded(sites, runs[count - 1, CA_SITE], ca, LINKED_C3)
                # Across a gap the numbers jump. Without chain ids, the segment ids stand for them.
                is_no_gap = first.number == last.number + 1 or (boundary == NEW_SEGMENT and first.chain == 0)
                if boundary == CERTAIN_BOUNDARY or (boundary and is_closed):
                    run[BEGINS] = CERTAIN_START
                elif same and not states_chains and (is_closed or ((boundary or is_first) and is_no_gap)):
                    run[BEGINS] = LIKELY_START
                run[CHAIN] = runs[count - 1, CHAIN] + (not same)
                if same and plain:
                    is_joined = _are_bonded(sites, runs[count - 1, C_SITE], n, PEPTIDE_BOND)
                    is_backwards = _are_bonded(sites, c, runs[count - 1, N_SITE], PEPTIDE_BOND)
                    is_inserted = first.number == last.number and first.insertion != last.insertion
                    is_next = first.number > last.number or (is_inserted and is_joined)
                    plain = is_next and run[BEGINS] == NO_START and not is_backwards
            # A doubtful residue is plainly in the chain if it is bonded to a neighbour.
            plain, is_loose = plain and (is_joined or not is_loose), run[DOUBTFUL] > 0 and not is_joined
            # A modification's atoms may have any name.
            count, is_closed, boundary = count + 1, has_oxt or (has_last_atom and kind < MODIFIED), 0
        else:
            for name in _CAPS:
                if first.residue == name:
                    is_closed, boundary = True, boundary | first.boundary
        start = stop
    return run_of_site, runs[:count], plain and not is_loose, _find_unplaced(sites)


@helper
def _find(sites: Sites, start: int, stop: int, spellings: tuple[int, int]) -> int:
    for at in range(start, stop):
        if sites[at].name == spellings[0] or sites[at].name == spellings[1]:
            return at
    return -1


@helper
def _are_bonded(sites: Sites, a: int, b: int, longest: float) -> bool:
    squares = 0.0
    for axis in range(3):
        squares += (sites[a].xyz[axis] - sites[b].xyz[axis]) ** 2
    return min(a, b) >= 0 and squares < longest**2


@allocating_helper
def _find_unplaced(sites: Sites) -> Ints:
    """The records at 9999 on every axis, and the unoccupied ones that lie on a placeholder's point.

    Such a point holds three or more unoccupied heavy atoms, or it is the origin of a model that is mostly occupied.
    """
    unoccupied = 0
    for i in range(len(sites)):
        unoccupied += sites[i].occupancy <= 0
    # A hash table of the points, with each one's first record and its number of other atoms.
    mask = 1
    while mask < 2 * unoccupied:
        mask = 2 * mask + 1
    holders, others = np.zeros(mask + 1, np.int32), np.zeros(mask + 1, np.int32)
    entries = np.empty(len(sites), np.int64)
    for i in range(len(sites) if unoccupied else 0):
        site = sites[i]
        if site.occupancy <= 0:
            x, y, z = site.xyz[0], site.xyz[1], site.xyz[2]
            entry = (int(x * 1e6) * 73_856_093 + int(y * 1e6) * 19_349_663 + int(z * 1e6) * 83_492_791) >> 6 & mask
            for _ in range(_SEARCHED):
                holder = sites[holders[entry] - 1]
                if not holders[entry] or (holder.xyz[0] == x and holder.xyz[1] == y and holder.xyz[2] == z):
                    is_other = holder.name != site.name or holder.number != site.number
                    others[entry] += holders[entry] > 0 and is_other and _is_heavy(site.name)
                    holders[entry] = holders[entry] or i + 1
                    break
                entry = entry + 1 & mask
            else:
                entry = -1
            entries[i] = entry
    count = 0
    for i in range(len(sites)):
        x, y, z = abs(sites[i].xyz[0]), abs(sites[i].xyz[1]), abs(sites[i].xyz[2])
        is_unplaced = min(x, y, z) >= 9999 and max(x, y, z) <= 10_000
        if sites[i].occupancy <= 0 and not is_unplaced:
            is_unplaced = (entries[i] >= 0 and others[entries[i]] >= 2) or (
                x + y + z == 0 and 2 * unoccupied < len(sites)
            )
        if is_unplaced:
            entries[count], count = i, count + 1
    return entries[:count]


@helper
def _look_up(name: int, names: Ints, kinds: Ints) -> int:
    low, high = 0, len(names) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if names[middle] < name else (low, middle)
    return int(kinds[low]) if names[low] == name else -1


@helper
def _is_heavy(name: int) -> bool:
    letter = (name >> 8 if ZERO <= name & 255 <= NINE else name) & 255
    return bool(64 < letter < 96 and _HEAVY >> letter - 64 & 1)


@kernel
def find_slots(
    sites: Sites, residue_of_site: Ints, components: Ints, polymer: int, standard: Ints, atom_names: Ints3
) -> tuple[Ints, Ints]:
    """Each record's place among its residue's atoms (or -1), and the residues' numbers of atoms.

    `atom_names[component]` lists (name, slot) for the `standard[component]` atoms that come first. Further atoms follow
    in the file's order, and their alternate positions share a place. The first `polymer` residues lose hydrogens.
    """
    slots, sizes = np.empty(len(sites), np.int64), np.empty(len(components), np.int64)
    latest, earlier = np.empty(len(components), np.int64), np.empty(len(sites), np.int64)
    for residue in range(len(components)):
        sizes[residue], latest[residue] = standard[components[residue]], -1
    for i in range(len(sites)):
        residue, site, slots[i] = residue_of_site[i], sites[i], -1
        if residue < 0:
            continue
        component, entry = components[residue], 0
        while atom_names[component, entry, 1] >= 0 and atom_names[component, entry, 0] != site.name:
            entry += 1
        slot = -1 if site.hetero and site.name == _O1 else atom_names[component, entry, 1]
        if slot < 0 and (residue >= polymer or _is_heavy(site.name)):
            other = latest[residue] if site.altloc else -1
            for _ in range(_SEARCHED):
                if other < 0 or (sites[other].name == site.name and 0 != sites[other].altloc != site.altloc):
                    slot = slots[other] if other >= 0 else -1
                    break
                other = earlier[other]
            if slot < 0:
                slot, sizes[residue] = sizes[residue], sizes[residue] + 1
                earlier[i], latest[residue] = latest[residue], i
        slots[i] = slot
    return slots, sizes


@kernel
def choose_atoms(
    sites: Sites, residue_of_site: Ints, slots: Ints, starts: Ints, components: Ints, standard: Ints, atom_names: Ints3
) -> tuple[Atoms, Ints, Ints]:
    """The atoms without occupancies and B-factors, each one's record or -1, and the records that were not chosen.

    A residue takes the alternate conformer of its best-occupied atom, other conformers only fill what that one lacks,
    and of repeated atoms the first counts. A further atom gets the element that the file states, if any.
    """
    altlocs, best = np.zeros(len(components), np.int64), np.zeros(len(components))
    for i in range(len(sites)):
        residue = residue_of_site[i]
        if sites[i].altloc and residue >= 0 and (not altlocs[residue] or sites[i].occupancy > best[residue]):
            altlocs[residue], best[residue] = sites[i].altloc, sites[i].occupancy
    records = np.empty(starts[-1], np.int64)
    for atom in range(len(records)):
        records[atom] = -1
    for i in range(len(sites)):
        if slots[i] >= 0:
            atom, wanted = starts[residue_of_site[i]] + slots[i], altlocs[residue_of_site[i]]
            if records[atom] < 0 or (sites[i].altloc == wanted and 0 != sites[records[atom]].altloc != wanted):
                records[atom] = i
    atoms = np.zeros(len(records), PACKED_ATOM)
    for residue in range(len(components)):
        for atom in range(starts[residue], starts[residue + 1]):
            row, slot, site = atoms[atom], atom - starts[residue], sites[max(records[atom], 0)]
            row.name, row.element = site.name, site.element
            if slot < standard[components[residue]]:
                is_selenium = records[atom] >= 0 and site.name == _SE
                row.name = _SE if is_selenium else atom_names[components[residue], slot, 0]
                row.element = _SE if is_selenium else row.name & 255
            row.altloc = site.altloc if records[atom] >= 0 else 0
    alternates, count = np.empty(len(sites), np.int64), 0
    for i in range(len(sites)):
        if slots[i] >= 0 and 0 != atoms[starts[residue_of_site[i]] + slots[i]].altloc != sites[i].altloc:
            alternates[count], count = i, count + 1
    return atoms, records, alternates[:count]


@brief_kernel
def place_atoms(sites: Sites, named: Atoms, records: Ints) -> tuple[Atoms, Floats2]:
    """The atoms with their records' occupancies and B-factors, and their coordinates, which are NaN if absent."""
    atoms, xyz = np.zeros(len(records), PACKED_ATOM), np.empty((len(records), 3))
    for atom in range(len(records)):
        row, site = atoms[atom], sites[max(records[atom], 0)]
        row.name, row.element, row.altloc = named[atom].name, named[atom].element, named[atom].altloc
        if records[atom] >= 0:
            row.occupancy, row.b_factor = site.occupancy, site.b_factor
        for axis in range(3):
            xyz[atom, axis] = site.xyz[axis] if records[atom] >= 0 else math.nan
    return atoms, xyz


@brief_kernel
def are_same_atoms(sites: Sites, others: Sites) -> bool:
    """Whether two tables of one length name the same atoms, and agree in the occupancies that choose a conformer."""
    differences = 0
    for i in range(len(sites)):
        a, b = sites[i], others[i]
        differences |= (a.name ^ b.name) | (a.residue ^ b.residue) | (a.element ^ b.element) | (a.hetero != b.hetero)
        differences |= (a.chain ^ b.chain) | (a.chain_end ^ b.chain_end) | (a.molecule ^ b.molecule)
        differences |= (a.number ^ b.number) | (a.insertion ^ b.insertion) | (a.altloc ^ b.altloc)
        differences |= (a.altloc != 0) & (a.occupancy != b.occupancy)
    return differences == 0
