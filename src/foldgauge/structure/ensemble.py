"""Several conformers of one structure, as one array of coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..kernels.types import Floats, Floats3, Ints, Mask
from .structure import Structure


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """The members of an NMR or X-ray ensemble, which share the residues and atoms of `structure`.

    Iterating over an ensemble gives each member as a `Structure`, and `Target` takes a whole one.

    Parameters
    ----------
    structure : Structure
        The first member. `ca`, `rmsf` and the other columns cover the residues that its length counts. For a complex
        of proteins and nucleic acids, give `structure.polymers` to have them go on with the nucleotides' C3' atoms.
    coordinates : array of shape (members, atoms, 3)
        In Å and in the order of `structure.atoms`, with NaN where a member lacks an atom.

    Examples
    --------
    >>> import foldgauge, numpy as np
    >>> first = foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
    >>> ensemble = foldgauge.Ensemble(first, np.stack([first.coordinates, first.coordinates + [2.0, 0, 0]]))
    >>> len(ensemble), ensemble.rmsf[:3].round(3).tolist()
    (2, [1.0, 1.0, 1.0])
    """

    structure: Structure
    coordinates: Floats3

    def __post_init__(self) -> None:
        if self.coordinates.shape[1:] != self.structure.coordinates.shape:
            raise InputError(
                f"the coordinates of an ensemble of {len(self.structure.atoms)} atoms must have the shape "
                f"(members, {len(self.structure.atoms)}, 3), not {self.coordinates.shape}"
            )
        self.coordinates.flags.writeable = False
        if not len(self.structure):
            object.__setattr__(self, "structure", self.structure.polymers)

    def __len__(self) -> int:
        return len(self.coordinates)

    def __iter__(self) -> Iterator[Structure]:
        return map(self.member, range(len(self)))

    def __repr__(self) -> str:
        return f"<Ensemble {self.structure.name!r}: {len(self)} members of {len(self.structure.polymers)} residues>"

    def member(self, index: int) -> Structure:
        """One member, without the residues whose CA or C3' atom it lacks."""
        whole = self.structure.with_coordinates(self.coordinates[index])
        whole = replace(whole, name=f"{whole.name.removesuffix('#1')}#{index + 1}")
        present = ~np.isnan(self.coordinates[index, self.structure.polymers.ca_atoms, 0])
        return whole if present.all() else whole.take(present)

    def take(self, residues: Mask) -> "Ensemble":
        """The ensemble cut to the residues of a mask."""
        atoms = self.structure.atoms_of(np.flatnonzero(residues))
        return Ensemble(self.structure.take(residues), self.coordinates.take(atoms, axis=1))

    @property
    def ca(self) -> Floats3:
        """Of shape (members, residues, 3)."""
        return self.coordinates.take(self.structure.ca_atoms, axis=1)

    @property
    def coverage(self) -> Ints:
        """How many members have each residue. With only one, its `rmsf` and `max_distance` are NaN."""
        return np.asarray((~np.isnan(self.ca[..., 0])).sum(axis=0))

    @property
    def rmsf(self) -> Floats:
        """The fluctuation of each CA or C3' atom about its mean place, as the members lie."""
        squares = np.nanmean(np.square(self.ca - np.nanmean(self.ca, axis=0)).sum(axis=2), axis=0)
        return np.where(self.coverage > 1, np.sqrt(squares), np.nan)

    @property
    def max_distance(self) -> Floats:
        """The largest distance between any two members' CA or C3' atoms, as they lie."""
        ca = self.ca
        squares = np.fmax.reduce([np.fmax.reduce(np.square(ca[at:] - ca[at]).sum(axis=2)) for at in range(len(ca))])
        return np.where(self.coverage > 1, np.sqrt(squares), np.nan)
