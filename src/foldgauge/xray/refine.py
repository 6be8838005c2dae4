"""Time-averaged ensemble refinement of one model against its reflections."""

import math
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np

from ..errors import InputError
from ..io.sources import Source
from ..pairing.members import MAX_MEMBERS
from ..structure.records import Residue
from .acquisition import Acquisition
from .atoms import B_PER_U, Atoms, b_factors
from .averaging import MOST_BOND_RMS, Averaging, Member, Start
from .crystal import read_model
from .deposition import ensemble_texts
from .dynamics import UPDATE
from .experiment import Experiment
from .reflections import Reflections
from .restraints import restrain
from .scaling import r_factors
from .tls import LEAST_ATOMS, Tls, fit_tls, wilson_b

REVISION = 1  # Raise it when stored runs are wrong, or must for another reason not be reused.

THERMAL_B = 1.5  # Å² that even the stillest atoms gain by moving, and that the TLS must not count again
MOST_START_R = 0.45  # unrelated amplitudes give about 0.55
MAX_UPDATES = 1_000_000  # of 20 fs
MAX_WRITTEN_ATOMS = 2_000_000  # over all members, which keeps the mmCIF file small enough to read back


@dataclass(frozen=True)
class Settings:
    """`ptls` is the share of atoms that the TLS model is fitted to, and the smaller it is the more the atoms move.

    `tx` is the averaging time in ps, by default 2 / d_min². `equilibration` and `acquisition` are multiples of it.
    """

    ptls: float = 0.9
    seed: int = 0
    equilibration: float = 10
    acquisition: float = 20
    members: int = 200
    tx: float | None = None

    def __post_init__(self) -> None:
        def require(name: str, kind: type, low: float, high: float) -> None:
            value = getattr(self, name.lower())
            if not (issubclass(type(value), kind) and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                raise InputError(f"{name} is {value}, and must be {number} from {low:,} to {high:,}")

        require("pTLS", Real, 0, 1)
        require("seed", Integral, 0, 2**64 - 1)
        require("equilibration", Real, 0, 10_000)
        require("acquisition", Real, 1, 10_000)
        require("members", Integral, 2, MAX_MEMBERS)
        if self.tx is not None:
            require("tx", Real, UPDATE, 1000)


@dataclass(frozen=True)
class Refined:
    """An ensemble, with the R values of its members as written and those of the input cut to one conformer.

    `bond_rms` (Å) and `angle_rms` (degrees) are over the heavy atoms of all members. `pdb` is None if that format
    cannot hold the ensemble.
    """

    ptls: float
    r_work: float
    r_free: float
    start_r_work: float
    start_r_free: float
    bond_rms: float
    angle_rms: float
    members: int
    mmcif: str = field(repr=False)
    pdb: str | None = field(repr=False)
    notices: tuple[str, ...]


def refine(
    model: Source,
    reflections: Reflections,
    settings: Settings,
    restraints: Source | None = None,
    progress: Callable[[int, int, float, float], None] | None = None,
) -> Refined:
    """Refine an ensemble by a variant of the method of Burnley et al. 2012, eLife 1:e00311.

    One copy of the model moves by restrained dynamics while the data restrain a running average of its structure
    factors. Unlike the paper's, the force comes from a blurred map with a fixed weight, and the heat is drawn off by
    friction. `progress` gets the updates done, their total, and the running R-work and R-free; what it raises ends
    the run.
    """
    experiment = Experiment.of(reflections)
    tx = settings.tx or max(round(2 * float(experiment.s2.max()), 1), 0.1)
    equilibration, acquisition = _updates(settings, tx)
    given = read_model(model, reflections)
    f_calc, f_mask = experiment.mean_factors([given])
    scale = experiment.fit_scale(f_calc, f_mask)
    start_r = r_factors(reflections, scale.model(f_calc, f_mask))
    if not start_r[0] <= MOST_START_R:
        raise InputError(
            f"{model.name}: the model does not match the reflections: its R-work is {start_r[0]:.2f}, and the limit "
            f"is {MOST_START_R}. Check that both are of the same entry and indexed alike"
        )
    atoms, force_field, notices = restrain(given, experiment.lattice, restraints)
    tls = fit_tls(atoms, settings.ptls, wilson_b(reflections)).lowered(THERMAL_B)
    if atoms.heavy.sum() <= LEAST_ATOMS:
        notices.append(f"A TLS fit needs over {LEAST_ATOMS} atoms, so all have 0.8 of the Wilson B, whatever the pTLS.")
    room = MAX_WRITTEN_ATOMS // (len(atoms) + int(atoms.heavy.sum()) // 4)
    count = min(settings.members, acquisition, room)
    if count < settings.members:
        cause = "the acquisition has no more updates" if count == acquisition else "more would make too large a file"
        notices.append(f"The ensemble has {count} members instead of {settings.members}: {cause}.")

    start = Start(f_calc, f_mask, scale, given.xyz[given.water & given.heavy])
    run = Averaging(experiment, atoms, force_field, tls, start, tx, settings.seed)
    collected, total = Acquisition(experiment, acquisition, count), equilibration + acquisition
    for done in range(1, total + 1):
        run.step(equilibrating=done <= equilibration)
        if done > equilibration:
            collected.add(*run.snapshot())
        if progress:
            progress(done, total, run.r_work, run.r_free)

    members = collected.members()
    strains = [(force_field.bond_rms(member.xyz), force_field.angle_rms(member.xyz)) for member in members]
    bond_rms, angle_rms = np.sqrt(np.square(strains).mean(axis=0)).tolist()
    if bond_rms > MOST_BOND_RMS:
        raise InputError(f"the refinement blew up: bond lengths are off by {bond_rms:.2f} Å rms. Check the restraints")
    conformers = _conformers(atoms, tls, members)
    f_calc, f_mask = experiment.mean_factors(conformers)
    r = r_factors(reflections, experiment.fit_scale(f_calc, f_mask).model(f_calc, f_mask))
    texts = ensemble_texts(conformers, reflections, *r)
    return Refined(settings.ptls, *r, *start_r, bond_rms, angle_rms, count, *texts, tuple(notices))


def _updates(settings: Settings, tx: float) -> tuple[int, int]:
    equilibration, acquisition = (
        math.ceil(n * tx / UPDATE - 1e-6) for n in (settings.equilibration, settings.acquisition)
    )
    if equilibration + acquisition > MAX_UPDATES:
        length = (equilibration + acquisition) * UPDATE
        raise InputError(f"the schedule is {length:,.0f} ps long, and the limit is {MAX_UPDATES * UPDATE:,.0f}")
    return equilibration, acquisition


def _conformers(atoms: Atoms, tls: Tls, members: list[Member]) -> list[Atoms]:
    """Return the members as they are written: residue by residue, with isotropic hydrogens, and the waters last."""
    used, residue = np.unique(atoms.residue, return_inverse=True)
    residues = [atoms.residues[index] for index in used]
    taken = {one.chain for one in residues}
    chain = next(
        name for name in ["W", *string.ascii_letters, *string.digits, "wat", max(taken) + "w"] if name not in taken
    )
    most = max(len(member.xyz) for member in members) - len(atoms)
    table = (*residues, *(Residue(chain, "HOH", n + 1, "", polymer=False, water=True) for n in range(most)))
    residue = np.append(residue, len(residues) + np.arange(most))
    order = np.argsort(residue, kind="stable")
    names, elements = (np.array([*column, *"O" * most])[order] for column in (atoms.name, atoms.element))
    residue, occupancy = residue[order], np.append(atoms.occupancy, np.ones(most))[order]
    conformers = []
    for member in members:
        n = len(member.xyz)
        xyz, hydrogen = member.xyz[order[:n]], elements[:n] == "H"
        u = tls.displacements(xyz, member.groups[order[:n]])
        u[hydrogen] = np.eye(3) * (b_factors(u[hydrogen]) / B_PER_U)[:, None, None]
        conformers.append(Atoms(table, residue[:n], names[:n], elements[:n], xyz, u, occupancy[:n]))
    return conformers
