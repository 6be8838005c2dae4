"""PoseBusters (Buttenschoen et al. 2024) judges a pose's chemistry and geometry. Its authors' package is an extra."""

import contextlib
import functools
import importlib
import importlib.util
import logging
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..chemistry.components import POLYMERS
from ..errors import UndefinedError
from ..kernels.types import Floats2, Ints2
from ..pairing.comparison import Comparison
from ..pairing.ligands import candidates_of
from ..structure.ligands import Ligand, atomic_number
from ..structure.polymers import Polymers
from ..text import worded
from .assignment import Assignment, OverLigands
from .ligands import ligand_rmsd
from .measure import Measure

LIBRARY = "posebusters"
IS_INSTALLED = importlib.util.find_spec(LIBRARY) is not None
MAX_ATOMS = 150  # heavy ones. The 50 conformers of the energy check would take minutes for a larger ligand.
_REACH = 12.0  # Å. No check looks farther from the ligand than 6 Å.
# Charges are not read, but these valences imply one. Without it, RDKit would give a sulfonium ion a hydrogen.
_CHARGES = {("N", 4): 1, ("B", 4): -1, ("S", 3): 1, ("Se", 3): 1}
_running = threading.Lock()  # The package redirects RDKit's log for the whole process.


def pb_valid(comparison: Comparison) -> Assignment:
    """1 for a ligand that passes all of PoseBusters' checks, and 0 otherwise. Ligands pair as for `ligand_rmsd`."""
    if not IS_INSTALLED:
        raise UndefinedError(worded("it needs an extra: pip install 'foldgauge[posebusters]'"))
    return ligand_rmsd(comparison).with_values(lambda row: float(not pb_failed(comparison, row)))


def pb_failed(comparison: Comparison, row: int) -> str:
    """The failed checks of the model's ligand that is assigned to this one of the target, with semicolons."""
    return comparison.derived(_failed, row)


def _failed(comparison: Comparison, row: int) -> str:
    ligand = comparison.model_ligands()[ligand_rmsd(comparison).pairs[row].model_ligand]
    target = candidates_of(comparison).target
    match = target.matches(ligand).found[row]
    return ";".join(failed_checks(comparison.model, ligand, target.ligands[row], match.pairs[match.symmetries, 1]))


def failed_checks(polymers: Polymers, ligand: Ligand, template: Ligand, matches: Ints2) -> tuple[str, ...]:
    """The checks of the `dock` mode that a model's ligand fails against the model's polymers. It is PB-valid if none.

    If the model's file has no bond orders, they are those of `template`, the target's ligand. Each row of `matches`
    then has the model ligand's atom for each of the template's. A check that cannot be run counts as failed.
    """
    if not 1 < len(ligand.elements) <= MAX_ATOMS:
        raise UndefinedError(f"PoseBusters is run only on ligands of 2 to {MAX_ATOMS} heavy atoms")
    with _running, _without_logs():
        if ligand.molfile:
            molecule = _chem().MolFromMolBlock(ligand.molfile.decode("ascii", "replace"), False, False, False)
        elif ligand.orders is not None:
            molecule = _placed(ligand, ligand.coordinates)
        elif template.orders is None:
            raise UndefinedError("PoseBusters needs bond orders, which neither the model's nor the target's file has")
        elif len(template.elements) < len(ligand.elements):
            raise UndefinedError("PoseBusters needs bond orders, and the target's ligand lacks some atoms")
        else:
            molecule = _placed(template, _best_match(ligand, template, matches))
        if molecule is None:
            return ("mol_pred_loaded",)
        outcomes = _buster().bust(molecule, mol_cond=_pocket(polymers, ligand)).iloc[0]
    return tuple(check for check, passed in outcomes.items() if str(passed) != "True")


@contextlib.contextmanager
def _without_logs() -> Iterator[None]:
    """The package's second check turns RDKit's log on again, and sends it to Python's logger."""
    logger = logging.getLogger("rdkit")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with importlib.import_module("rdkit.rdBase").BlockLogs():
            yield
    finally:
        logger.disabled = was_disabled


@functools.cache
def _buster() -> Any:
    buster = importlib.import_module(LIBRARY).PoseBusters("dock")
    # It would log what the failed checks say already, and use every core in each of the workers.
    logging.getLogger(LIBRARY).setLevel(logging.ERROR)
    for module in buster.config["modules"]:
        if module["function"] == "energy_ratio":
            module["parameters"]["num_threads"] = 1
    return buster


def _chem() -> Any:
    return importlib.import_module("rdkit.Chem")


def _best_match(ligand: Ligand, template: Ligand, matches: Ints2) -> Floats2:
    """The ligand's coordinates in the order of the template's atoms.

    Matches ignore bond orders, so the one is taken under which the bonds' lengths agree best with the template's.
    """
    first, second = template.bonds.T
    wanted = np.linalg.norm(template.coordinates[first] - template.coordinates[second], axis=1)
    lengths = np.linalg.norm(ligand.coordinates[matches[:, first]] - ligand.coordinates[matches[:, second]], axis=2)
    return np.asarray(ligand.coordinates[matches[np.argmin(((lengths - wanted) ** 2).sum(axis=1))]])


def _placed(ligand: Ligand, coordinates: Floats2) -> Any:
    """A molecule with the ligand's bond orders and these coordinates. A fault in its chemistry is not the pose's."""
    assert ligand.orders is not None
    chem = _chem()
    molecule, conformer = chem.RWMol(), chem.Conformer(len(coordinates))
    for element in ligand.elements.tolist():
        molecule.AddAtom(chem.Atom(element))
    types = {1: chem.BondType.SINGLE, 2: chem.BondType.DOUBLE, 3: chem.BondType.TRIPLE, 4: chem.BondType.AROMATIC}
    for (first, second), order in zip(ligand.bonds.tolist(), ligand.orders.tolist(), strict=True):
        molecule.AddBond(first, second, types.get(order, chem.BondType.ZERO))
    for atom in molecule.GetAtoms():
        valence = sum(int(bond.GetBondTypeAsDouble()) for bond in atom.GetBonds())
        atom.SetFormalCharge(_CHARGES.get((atom.GetSymbol(), valence), 0))
    conformer.SetPositions(np.array(coordinates))
    molecule.AddConformer(conformer)
    if chem.SanitizeMol(molecule, catchErrors=True):
        raise UndefinedError(f"RDKit makes no molecule of the bond orders of {ligand.id}")
    chem.AssignStereochemistryFrom3D(molecule)
    return molecule.GetMol()


def _pocket(polymers: Polymers, ligand: Ligand) -> Any:
    """The polymer atoms near the ligand, or else the nearest one."""
    xyz = polymers.coordinates[: polymers.starts[len(polymers)]]
    centre = ligand.coordinates.mean(axis=0)
    distances, radius = np.linalg.norm(xyz - centre, axis=1), np.linalg.norm(ligand.coordinates - centre, axis=1).max()
    near = np.flatnonzero(distances <= max(radius + _REACH, np.nanmin(distances)))
    chem = _chem()
    pocket, conformer = chem.RWMol(), chem.Conformer(len(near))
    for symbol in polymers.atoms["element"][near].tolist():
        atom = chem.Atom(atomic_number(symbol))
        atom.SetMonomerInfo(chem.AtomPDBResidueInfo("X", residueName="UNK", isHeteroAtom=False))
        pocket.AddAtom(atom)
    conformer.SetPositions(xyz[near])
    pocket.AddConformer(conformer)
    return pocket.GetMol()


PB_VALID = Measure(
    name="pb_valid",
    label="PB-valid",
    meaning="The share of ligands whose pose passes all of PoseBusters' checks of chemistry and clashes.",
    compute=OverLigands(pb_valid, 0.0, ("pb_failed", pb_failed)),
    bounds=(0, 1),
    # A result that was stored without the extra must not be reused once the extra is installed.
    revision=2 if IS_INSTALLED else 0,
    citation="Buttenschoen et al. 2024",
    types=POLYMERS | {"ligand"},
)
