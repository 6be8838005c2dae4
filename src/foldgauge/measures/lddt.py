"""The local distance difference test (Mariani et al. 2013)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..chemistry.components import EQUIVALENT_ATOMS, PHOSPHATE_OXYGENS, POLYMER_ATOM_NAMES, POLYMERS, partner_slots
from ..errors import InputError, UndefinedError
from ..kernels.atoms import gather
from ..kernels.contacts import gather_rows, keep_within
from ..kernels.lanes import WIDTH
from ..kernels.lddt import count_preserved, exchange_names
from ..kernels.types import Float32s2, Float32s3, Floats, Floats2, Ints
from ..pairing.comparison import Comparison
from ..pairing.contacts import Contacts, contacts, padded_positions
from ..pairing.members import ensemble_of
from ..pairing.target import Target
from .interfaces import APART, require_chains
from .measure import Measure, Score
from .stereochemistry import plausible_atoms

RADIUS = 15.0  # Å
_SLOTS = POLYMER_ATOM_NAMES.shape[1]
_EXCHANGES = partner_slots(EQUIVALENT_ATOMS | PHOSPHATE_OXYGENS, _SLOTS)
_NOTED_SHARE = 0.05  # of the atoms, whose loss costs about a tenth of the score
_NO_GROUPS = np.zeros(1, np.int64)


@dataclass(frozen=True)
class Reference:
    """A target's atoms in the order that the kernels need, and the distances to be tested."""

    atoms: Ints
    """Indices into the flat coordinates; -1 pads."""
    residues: Ints
    groups: Ints
    """Where each residue's exchangeable atoms begin."""
    conformers: Float32s3
    contacts: Contacts
    tests: Floats
    """For each residue, four times the number of its distances."""

    def rows(self, xyz: Floats2) -> Float32s2:
        """A model's atoms in this order, under the names that preserve most."""
        rows = gather_rows(xyz, self.atoms)
        return exchange_names(rows, self.conformers, *self.contacts, self.groups) if len(self.groups) > 1 else rows

    def preserved(self, rows: Float32s2) -> Floats:
        return count_preserved(rows, self.conformers, *self.contacts, self.residues, len(self.tests))

    def score(self, xyz: Floats2) -> Score:
        tests = self.tests.sum()
        if not tests:
            raise UndefinedError(f"the target has no two residues within {RADIUS:.0f} Å")
        preserved = self.preserved(self.rows(xyz))
        return Score(float(preserved.sum() / tests), preserved / np.where(self.tests, self.tests, np.nan))


def prepare(
    xyz: Floats2, atoms: Ints, residues: Ints, length: int, groups: Ints = _NO_GROUPS, chains: Ints | None = None
) -> Reference:
    """The reference for `xyz[atoms]`, which belong to `residues` numbered from 0 to below `length`.

    With each residue's chain in `chains`, only the distances between chains are tested.
    """
    rows = gather_rows(xyz, atoms)
    close = contacts(rows, RADIUS, padded_positions(residues if chains is None else chains[residues], rows))
    return _with_tests(Reference(atoms, residues, groups, rows[None], close, np.zeros(length)))


def _with_tests(reference: Reference) -> Reference:
    return replace(reference, tests=reference.preserved(reference.conformers[0]))


def _ca_reference(target: Target) -> Reference:
    residues = np.arange(len(target))
    return prepare(target.unit.coordinates, target.unit.ca_atoms, residues, len(target))


def _all_atom_reference(target: Target, between_chains: bool = False) -> Reference:
    """Atoms with fixed names fill whole blocks; then come the exchangeable ones, pair by pair."""
    unit = target.unit
    residues, slots = unit.atom_residues, unit.atom_slots
    shifts = (_EXCHANGES[unit.kind[residues], np.minimum(slots, _SLOTS - 1)] - slots) * unit.is_standard
    shifts[unit.is_modified[residues]] = 0
    fixed = np.flatnonzero((shifts == 0) & unit.is_compared & ~np.isnan(unit.coordinates[:, 0]))
    fixed = np.concatenate([fixed, np.full(-len(fixed) % WIDTH, -1)])
    first = np.flatnonzero(shifts > 0)
    groups = len(fixed) + 2 * np.append(np.unique(residues[first], return_index=True)[1], len(first))
    atoms = np.concatenate([fixed, np.column_stack([first, first + shifts[first]]).ravel()])
    chains = target.sides() if between_chains else None
    return prepare(unit.coordinates, atoms, unit.atom_residues[np.maximum(atoms, 0)], len(target), groups, chains)


def _ensemble_reference(target: Target) -> Reference:
    reference = target.derived(_all_atom_reference)
    try:
        members = ensemble_of(target).coordinates
    except InputError as error:
        raise UndefinedError(str(error)) from None
    for xyz in members[1:]:
        rows = reference.rows(xyz)
        close = reference.contacts._replace(entries=keep_within(rows, *reference.contacts, RADIUS))
        reference = replace(reference, conformers=np.concatenate([reference.conformers, rows[None]]), contacts=close)
    return _with_tests(reference)


def _checked(comparison: Comparison) -> Floats2:
    if comparison.target.unit.has_nucleotides:
        return comparison.coordinates
    return gather(plausible_atoms(comparison.model, comparison.residue_map), comparison.atom_map)


def _removed(comparison: Comparison) -> str:
    paired, checked = comparison.coordinates, comparison.derived(_checked)
    before, after = (np.count_nonzero(~np.isnan(xyz[:, 0])) for xyz in (paired, checked))
    if (share := 1 - after / before) < _NOTED_SHARE:
        return ""
    return f"lDDT's checks remove {share:.0%} of the atoms for clashes or bad geometry (see lddt_unchecked)"


def _checked_score(reference: Reference, comparison: Comparison) -> Score:
    score = reference.score(comparison.derived_of_model(_checked))
    return Score(score.value, score.per_residue, comparison.derived_of_model(_removed))


def lddt(comparison: Comparison) -> Score:
    """The share of the target's heavy-atom distances under 15 Å that the model keeps within 0.5, 1, 2 and 4 Å.

    Distances within a residue are left out, and those to missing atoms fail. As in CASP's tables, atoms with
    implausible bonds, angles or clashes count as missing. Equivalent atom names are exchanged where that helps.
    """
    return _checked_score(comparison.target.derived(_all_atom_reference), comparison)


def lddt_unchecked(comparison: Comparison) -> Score:
    """lDDT without the stereochemistry checks, which is the default of the `lddt` program."""
    return comparison.target.derived(_all_atom_reference).score(comparison.coordinates)


def lddt_ca(comparison: Comparison) -> Score:
    """lDDT of the CA atoms alone, without checks: what AlphaFold's pLDDT predicts."""
    return comparison.target.derived(_ca_reference).score(comparison.coordinates)


def lddt_multi(comparison: Comparison) -> Score:
    """lDDT, with the checks, against all the target's conformers at once.

    A distance counts if it is under 15 Å in every conformer, and its tolerances start from the range that they span.
    """
    return _checked_score(comparison.target.derived(_ensemble_reference), comparison)


def ilddt(comparison: Comparison) -> Score:
    """lDDT, with the checks, of the distances between chains alone."""
    require_chains(comparison.target)
    reference = comparison.target.derived(_all_atom_reference, True)
    if not reference.tests.any():
        raise UndefinedError(APART)
    return _checked_score(reference, comparison)


def _declare(compute: Callable[[Comparison], Score], label: str) -> Measure:
    return Measure(
        name=compute.__name__,
        label=label,
        compute=compute,
        bounds=(0, 1),
        per_residue=True,
        decimals=3,
        citation="Mariani et al. 2013",
        types=POLYMERS,
    )


LDDT = _declare(lddt, "lDDT")
LDDT_UNCHECKED = _declare(lddt_unchecked, "lDDT, unchecked")
LDDT_CA = _declare(lddt_ca, "lDDT, CA only")
ILDDT = _declare(ilddt, "Interface lDDT")
LDDT_MULTI = _declare(lddt_multi, "lDDT, multi-reference")
NEWER_LDDTS: tuple[Measure, ...] = ()
