"""Dynamics restrained by running averages of the structure factors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..kernels.types import Floats2, Floats3, Ints
from ..kernels.xray.arrays import Complex64s
from .atoms import Atoms, b_factors
from .density import Density, form_factor
from .dynamics import UPDATE, Dynamics
from .experiment import Experiment
from .likelihood import Likelihood
from .restraints import Restraints
from .scaling import Scale, r_factors
from .solvent import RADII, mask_radii
from .tls import Tls
from .waters import anchor, review_waters

WEIGHT = 60.0  # of the X-ray term, per atom and work reflection
FORCE_BLUR = 15.0  # Å², added to the mean B so that fine detail does not rule the force
CONTACT_UPDATES, WATER_UPDATES, SPRING_UPDATES = 2, 6, 125  # updates of 20 fs between renewals
SIGMA_A_GAIN = 0.001  # the fall in R-free after which sigma-A is estimated again
# The weight is eased while the bonds' rms strain exceeds a limit. Fewer reflections need a tighter one, or the atoms
# fit their noise. The limit is interpolated over the resolution, and both are in Å.
RESOLUTIONS, BOND_LIMITS = (1.7, 2.0, 2.5), (0.018, 0.009, 0.006)
EASING_TIME, LEAST_EASING = 0.3, 0.02  # ps; share of the weight
MOST_R, MOST_BOND_RMS = 0.75, 0.25


@dataclass(frozen=True, eq=False)
class Member:
    """A member has the solute's atoms followed by its waters, and the TLS group of each atom."""

    xyz: Floats2
    groups: Ints


@dataclass(frozen=True, eq=False)
class Start:
    """The input model's structure factors and waters, and their scale."""

    f_calc: Complex64s
    f_mask: Complex64s
    scale: Scale
    waters: Floats2


class Averaging:
    """The state of one run. `step` takes it 20 fs further."""

    def __init__(
        self, experiment: Experiment, atoms: Atoms, restraints: Restraints, tls: Tls, start: Start, tx: float, seed: int
    ) -> None:
        self._experiment, self._restraints, self._tls, self._scale = experiment, restraints, tls, start.scale
        self._f_calc, self._f_mask, self._tx = start.f_calc.copy(), start.f_mask.copy(), tx
        self._f_model = start.scale.model(start.f_calc, start.f_mask)
        self._heavy = np.flatnonzero(atoms.heavy)
        self._radii = mask_radii(atoms.element[self._heavy])
        reflections, s2 = experiment.reflections, experiment.s2
        u = tls.displacements(atoms.xyz, tls.groups)
        self._likelihood = Likelihood(reflections, self._f_model)
        self._density = Density(experiment.fourier, s2, atoms.element, atoms.occupancy, u)
        self._weight = WEIGHT * len(atoms) / int((~reflections.free).sum())
        blur = b_factors(u[self._heavy]).mean() + FORCE_BLUR
        self._filter = (start.scale.overall * form_factor("N", s2) * np.exp(-blur * s2 / 4)).astype(np.float32)
        self._potential = np.zeros(experiment.fourier.shape, np.float32)
        self._dynamics = Dynamics(atoms, restraints, experiment.lattice, np.random.default_rng(seed))
        self._place_waters(start.waters, np.empty(0, np.int64))
        self._done, self._easing = 0, 1.0
        self._bond_limit = float(np.interp(reflections.d_spacings.min(), RESOLUTIONS, BOND_LIMITS))
        self.r_work, self.r_free = r_factors(reflections, self._f_model)
        self._r_free_at_estimate = self.r_free

    def step(self, *, equilibrating: bool) -> None:
        dynamics = self._dynamics
        if self._done % WATER_UPDATES == 0:
            self._renew_solvent()
        elif self._done % CONTACT_UPDATES == 0:
            dynamics.list_contacts()
        self._present_f_calc, rows = self._density.factors(dynamics.xyz)
        share = 1 - math.exp(-UPDATE / self._tx)
        self._f_calc += share * (self._present_f_calc - self._f_calc)
        self._f_mask += share * (self._present_mask - self._f_mask)
        self._f_model = self._scale.model(self._f_calc, self._f_mask)
        self.r_work, self.r_free = r_factors(self._experiment.reflections, self._f_model)
        if not self.r_work <= MOST_R:
            raise self._blown_up(f"the running R-work is {self.r_work:.2f}")
        if equilibrating:
            self._adapt_target()
        fourier = self._experiment.fourier
        reached = ndimage.maximum_filter(rows, 5, mode="wrap")  # room for the atoms to move
        fourier.spline(self._likelihood.gradient(self._f_model) * self._filter, reached, self._potential)
        if not dynamics.advance(self._easing * self._pull, self._potential, fourier.to_grid):
            raise self._blown_up("atoms have left the crystal or their coordinates are not finite")
        self._done += 1
        self._ease_weight()
        if self._done % SPRING_UPDATES == 0:
            dynamics.draw_springs()
        else:
            dynamics.relax_springs()

    def snapshot(self) -> tuple[Member, Complex64s, Complex64s]:
        """Return the current atoms, with the latest F_calc and F_mask."""
        return Member(self._dynamics.xyz.copy(), self._groups), self._present_f_calc, self._present_mask

    def _ease_weight(self) -> None:
        """Lower the X-ray weight while the bonds are strained, as happens when the reflections are few and fit well."""
        bond_rms = self._restraints.bond_rms(self._dynamics.xyz)
        if bond_rms > MOST_BOND_RMS and self._done > SPRING_UPDATES:
            raise self._blown_up(f"bond lengths are off by {bond_rms:.2f} Å rms")
        excess = min((bond_rms / self._bond_limit) ** 2 - 1, 3.0)
        self._easing = min(max(self._easing * math.exp(-excess * UPDATE / EASING_TIME), LEAST_EASING), 1.0)

    def _adapt_target(self) -> None:
        if (self._done + 1) % max(round(self._tx / UPDATE), 1) == 0:
            # A mean of masks is smoother than the input's. The overall scale stays: it sets the amount of motion.
            fitted = self._experiment.fit_scale(self._f_calc, self._f_mask)
            self._scale = Scale(self._scale.overall, fitted.solvent)
            self._f_model = self._scale.model(self._f_calc, self._f_mask)
            self._likelihood.refresh_normalisation(self._f_model)
        if self.r_free < self._r_free_at_estimate - SIGMA_A_GAIN:
            self._likelihood.estimate_sigma_a(self._f_model)
            self._r_free_at_estimate = self.r_free

    def _renew_solvent(self) -> None:
        experiment, dynamics = self._experiment, self._dynamics
        density, difference = map(experiment.fourier.map, self._likelihood.maps(self._f_model))
        solute, waters = dynamics.xyz[self._heavy], dynamics.waters
        kept, new = review_waters(experiment.lattice, experiment.fourier, density, difference, solute, waters)
        self._place_waters(np.concatenate([waters[kept], new]), np.flatnonzero(kept))
        u: Floats3 = self._tls.displacements(dynamics.xyz, self._groups)
        self._density.set_displacements(u)
        self._pull = self._weight * self._density.weights
        radii = np.append(self._radii, np.full(len(dynamics.waters), RADII["O"]))
        self._present_mask = experiment.solvent.factors(
            experiment.solvent.mask(np.concatenate([solute, dynamics.waters]), radii)
        )

    def _place_waters(self, waters: Floats2, former: Ints) -> None:
        which, xyz, nearest = anchor(self._experiment.lattice, waters, self._dynamics.xyz[self._heavy])
        self._dynamics.set_waters(xyz, former[which[which < len(former)]])
        self._groups = np.concatenate([self._tls.groups, self._tls.groups[self._heavy[nearest]]])

    def _blown_up(self, sign: str) -> InputError:
        return InputError(
            f"the refinement blew up after {self._done * UPDATE:.2f} ps: {sign}. "
            "Check the model for overlapping atoms, and the restraints of its ligands"
        )
