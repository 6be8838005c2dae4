"""The local distance difference test (Mariani et al. 2013)."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..chemistry.components import EQUIVALENT_ATOMS, PHOSPHATE_OXYGENS, POLYMERS, partner_slots
from ..errors import InputError, UndefinedError
from ..kernels.contacts import gather_rows, keep_within
from ..kernels.lanes import WIDTH
from ..kernels.lddt import count_preserved, count_tests
from ..kernels.residues import SLOTS
from ..kernels.stereochemistry import gather_kept
from ..kernels.types import Float32s2, Float32s3, Floats, Floats2, Ints, Ints2
from ..pairing.comparison import Comparison
from ..pairing.contacts import Contacts, contacts
from ..pairing.members import ensemble_of
from ..pairing.target import Target, ensemble_or_self
from ..structure.polymers import Polymers
from .exchanges import exchangeable_pairs
from .interfaces import APART, require_chains
from .measure import Measure, Score
from .stereochemistry import plausible_atoms
from .stereochemistry_ost import plausible_atoms_ost, unnumbered_breaks

RADIUS = 15.0  # Å
_EXCHANGES = partner_slots(EQUIVALENT_ATOMS | PHOSPHATE_OXYGENS)
_NOTED_SHARE = 0.05  # of the atoms, whose loss costs about a tenth of the score
_REASON = "for clashes or bad geometry (see lddt_unchecked)"
REMOVED_PERCENT = r"lDDT's checks remove (\d+)% of the (?:model's )?atoms"
"""A pattern that finds in a note how much of a model the checks of `lddt` removed."""
_NO_GROUPS = np.zeros(1, np.int64)

Checked = tuple[Floats2, float]  # the coordinates that pass the checks, and the share of the atoms that do not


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

    def preserved(self, rows: Float32s2) -> Floats:
        """For each residue, the tests that a model passes. Its `rows` are given the names that preserve most."""
        return count_preserved(rows, self.conformers, *self.contacts, self.groups, self.residues, len(self.tests))

    @functools.cached_property
    def _divisors(self) -> tuple[float, Floats]:
        return float(self.tests.sum()), np.where(self.tests, self.tests, np.nan)

    def score(self, xyz: Floats2) -> Score:
        overall, by_residue = self._divisors
        if not overall:
            raise UndefinedError(f"the target has no two residues within {RADIUS:.0f} Å")
        preserved = self.preserved(gather_rows(xyz, self.atoms))
        return Score(float(preserved.sum()) / overall, preserved / by_residue)


def prepare(
    xyz: Floats2, atoms: Ints, residues: Ints, length: int, groups: Ints = _NO_GROUPS, chains: Ints | None = None
) -> Reference:
    """The reference for `xyz[atoms]`, which belong to `residues` numbered from 0 to below `length`.

    With each residue's chain in `chains`, only the distances between chains are tested.
    """
    rows = gather_rows(xyz, atoms)
    close = contacts(rows, RADIUS, residues if chains is None else chains[residues])
    return Reference(atoms, residues, groups, rows[None], close, count_tests(*close, residues, length))


def _ca_reference(target: Target) -> Reference:
    residues = np.arange(len(target))
    return prepare(target.unit.coordinates, target.unit.ca_atoms, residues, len(target))


def exchanges_of(unit: Polymers) -> Ints2:
    """For each residue and slot, the slot that it may be exchanged with. A modified nucleotide has none."""
    return np.where(unit.is_modified[:, None], np.arange(SLOTS), _EXCHANGES[unit.kind])


def _atom_reference(target: Target, between_chains: bool, is_checked: bool) -> Reference:
    """Atoms with fixed names fill whole blocks; then come the exchangeable ones, pair by pair."""
    unit = target.unit
    xyz = target.derived(_checked_target)[0] if is_checked else unit.coordinates
    pairs, bounds = exchangeable_pairs(unit, exchanges_of(unit), by_residue=True)
    is_fixed = unit.is_compared & ~np.isnan(xyz[:, 0])
    is_fixed[pairs] = False
    fixed = np.flatnonzero(is_fixed)
    atoms = np.concatenate([fixed, np.full(-len(fixed) % WIDTH, -1), pairs.ravel()])
    groups = len(atoms) - pairs.size + 2 * bounds
    chains = target.sides() if between_chains else None
    return prepare(xyz, atoms, unit.atom_residues[np.maximum(atoms, 0)], len(target), groups, chains)


def _reference(target: Target, *, between_chains: bool = False, newer_checks: bool = False) -> Reference:
    """A target that the checks leave whole has one reference for the scores with and without them."""
    is_checked = newer_checks and target.derived(_checked_target)[1] > 0
    return target.derived(_atom_reference, between_chains, is_checked)


def _ensemble_reference(target: Target) -> Reference:
    unit = target.unit
    reference = _reference(target, newer_checks=unit.has_nucleotides)
    try:
        members = ensemble_of(target).coordinates
    except InputError as error:
        raise UndefinedError(str(error)) from None
    for xyz in members[1:]:
        if unit.has_nucleotides:
            xyz, _ = gather_kept(xyz, plausible_atoms_ost(unit.with_coordinates(xyz)), np.arange(len(xyz)))
        reference.preserved(rows := gather_rows(xyz, reference.atoms))
        close = reference.contacts._replace(entries=keep_within(rows, *reference.contacts, RADIUS))
        reference = replace(reference, conformers=np.concatenate([reference.conformers, rows[None]]), contacts=close)
    return replace(reference, tests=count_tests(*reference.contacts, reference.residues, len(target)))


def _checked_target(target: Target) -> Checked:
    """The unit after the newer checks, which see its chains uncut."""
    whole, atoms = target.whole, target.whole.atoms_of(target.kept)
    xyz, share = gather_kept(
        whole.coordinates, plausible_atoms_ost(whole), np.where(whole.is_compared[atoms], atoms, -1)
    )
    if share == 1:
        raise UndefinedError(f"the checks remove all of the target's atoms {_REASON}")
    return xyz, share


def _classic_model(comparison: Comparison) -> Checked:
    model = comparison.model
    return gather_kept(model.coordinates, plausible_atoms(model, comparison.residue_map), comparison.atom_map)


def _breaks(target: Target) -> tuple[int, ...]:
    """The unit's residues before which the chain breaks, although their number is the next."""
    is_break, ensemble = unnumbered_breaks(target.whole)[target.kept], ensemble_or_self(target)
    if ensemble is not target and len(ensemble) == len(target):
        # A member is cut to the unit, so only its ensemble knows of the links to the residues outside.
        follows_cut = np.diff(ensemble.kept, prepend=-1) > 1
        is_break |= follows_cut & np.isin(np.arange(len(target)), ensemble.derived(_breaks))
    return tuple(np.flatnonzero(is_break).tolist())


def _newer_model(comparison: Comparison, breaks: tuple[int, ...]) -> Checked:
    """A model that is numbered like the target must have no break between consecutive numbers, as in CASP.

    It may break at the target's `breaks`, which can differ among the members of an ensemble.
    """
    model, target, matched = comparison.model, comparison.target, comparison.matched
    partners = comparison.residue_map[matched]
    by_number = np.full(len(model), np.array_equal(model.number[partners], target.unit.number[matched]))
    by_number[[partner for residue in breaks if (partner := comparison.residue_map[residue]) >= 0]] = False
    return gather_kept(model.coordinates, plausible_atoms_ost(model, by_number=by_number), comparison.atom_map)


def _checked_score(reference: Reference, comparison: Comparison, newer_checks: bool) -> Score:
    if newer_checks:
        xyz, share = comparison.derived_of_model(_newer_model, comparison.target.derived(_breaks))
        name = "lDDT" if comparison.target.unit.has_nucleotides else "lddt_ost"
        losses = {"the model's atoms": share, "the target's atoms": comparison.target.derived(_checked_target)[1]}
    else:
        xyz, share = comparison.derived_of_model(_classic_model)
        name, losses = "lDDT", {"the atoms": share}
    noted = [f"{lost:.0%} of {atoms}" for atoms, lost in losses.items() if lost >= _NOTED_SHARE]
    score, remark = reference.score(xyz), f"{name}'s checks remove {' and '.join(noted)} {_REASON}" if noted else ""
    return Score(score.value, score.per_residue, remark)


def lddt(comparison: Comparison) -> Score:
    """The share of the target's heavy-atom distances under 15 Å that the model keeps within 0.5, 1, 2 and 4 Å.

    Distances within a residue are left out, and those to missing atoms fail. As in CASP's tables, atoms with
    implausible bonds, angles or clashes count as missing. Equivalent atom names are exchanged where that helps.
    The classic checks know only proteins, so for a target with nucleic acids this is `lddt_ost`.
    """
    if comparison.target.unit.has_nucleotides:
        return lddt_ost(comparison)
    return comparison.derived(_lddt, False)


def lddt_ost(comparison: Comparison) -> Score:
    """lDDT with the checks of OpenStructure 2.4 and later, as in CASP15, CASP16, CAMEO and FoldBench.

    They test the links between residues too, and see the whole model. They are also applied to the target, whose
    faulty atoms are left out of the score.
    """
    return comparison.derived(_lddt, True)


def _lddt(comparison: Comparison, newer_checks: bool) -> Score:
    return _checked_score(_reference(comparison.target, newer_checks=newer_checks), comparison, newer_checks)


def lddt_unchecked(comparison: Comparison) -> Score:
    """lDDT without the stereochemistry checks, which is the default of the `lddt` program."""
    return _reference(comparison.target).score(comparison.coordinates)


def lddt_ca(comparison: Comparison) -> Score:
    """lDDT of the CA atoms alone, without checks: what AlphaFold's pLDDT predicts."""
    return comparison.target.derived(_ca_reference).score(comparison.coordinates)


def lddt_multi(comparison: Comparison) -> Score:
    """lDDT, with the checks, against all the target's conformers at once.

    A distance counts if it is under 15 Å in every conformer, and its tolerances start from the range that they span.
    """
    target = comparison.target
    return _checked_score(target.derived(_ensemble_reference), comparison, target.unit.has_nucleotides)


def ilddt(comparison: Comparison) -> Score:
    """lDDT, with the checks, of the distances between chains alone."""
    require_chains(comparison.target)
    newer_checks = comparison.target.unit.has_nucleotides
    reference = _reference(comparison.target, between_chains=True, newer_checks=newer_checks)
    if not reference.tests.any():
        raise UndefinedError(APART)
    return _checked_score(reference, comparison, newer_checks)


def _declare(compute: Callable[[Comparison], Score], label: str, meaning: str) -> Measure:
    return Measure(
        name=compute.__name__,
        label=label,
        meaning=meaning,
        compute=compute,
        bounds=(0, 1),
        per_residue=True,
        decimals=3,
        citation="Mariani et al. 2013",
        types=POLYMERS,
    )


LDDT = _declare(
    lddt,
    "lDDT",
    "The share of the target's distances under 15 Å that are kept, where atoms with bad geometry count as lost.",
)
LDDT_UNCHECKED = _declare(
    lddt_unchecked,
    "lDDT, unchecked",
    "The share of the target's distances under 15 Å that are kept, with no check of geometry.",
)
LDDT_CA = _declare(lddt_ca, "lDDT, CA only", "The share of the target's CA distances under 15 Å that are kept.")
ILDDT = _declare(
    ilddt, "Interface lDDT", "The share of the target's distances under 15 Å between chains that are kept."
)
LDDT_MULTI = _declare(
    lddt_multi,
    "lDDT, multi-reference",
    "The share of local distances that stay near the range of the target's conformers.",
)
LDDT_OST = _declare(
    lddt_ost,
    "lDDT, OpenStructure's newer checks",
    "The share of the target's distances under 15 Å that are kept, with the checks of geometry of CASP15 and 16.",
)
