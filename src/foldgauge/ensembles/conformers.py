"""Superpose several structures of one chain."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..io.reading import parse
from ..io.sources import find_sources
from ..kernels.records import MAX_COORDINATE
from ..measures.likelihood import LikelihoodFit, fit_likelihood
from ..options import Selection, SelectionKeywords
from ..pairing.comparison import pair
from ..pairing.structural import single_chain
from ..pairing.target import Target
from ..scoring.models import Models, as_iterable
from ..structure.structure import Structure


def read_all(models: Models) -> list[Structure]:
    """Every model in files, folders and archives. The first fault is raised."""
    structures = []
    for item in as_iterable(models):
        if isinstance(item, Structure):
            structures.append(item)
        else:
            structures += [model.structure() for source in find_sources(item) for model in parse(source)]
    return structures


def superpose_ml(structures: Models | NDArray[np.float64], **selection: Unpack[SelectionKeywords]) -> LikelihoodFit:
    """Superpose two or more structures of one chain by maximum likelihood, under which floppy parts weigh little.

    Parameters
    ----------
    structures : paths or Structures, or an array of shape (structures, atoms, 3)
        Each is paired with the first, as a model is with its target, and fitted on the CA or C3' atoms of the first
        one's residues. An array has NaN for missing atoms.
    **selection
        `chain`, `residues` and `assembly`, as in `score`. They must leave one chain, or one protein chain beside
        nucleic acids, which are then left out. An array takes none.

    Returns
    -------
    LikelihoodFit

    Examples
    --------
    >>> import foldgauge
    >>> fit = foldgauge.superpose_ml("examples/chemokine_nmr.pdb.gz", residues="11-60")
    >>> len(fit.superpositions), fit.mean.shape
    (12, (50, 3))
    """
    if isinstance(structures, np.ndarray):
        if Selection(**selection) != Selection():
            raise InputError("an array has no chains or residue numbers to select by; slice it instead")
        xyz = structures.astype(np.float64)
        if xyz.ndim != 3 or xyz.shape[2] != 3 or (np.abs(xyz) > MAX_COORDINATE).any():
            raise InputError(f"coordinates must be within ±{MAX_COORDINATE:,.0f} Å and of shape (structures, atoms, 3)")
        xyz[np.isnan(xyz).any(axis=-1)] = np.nan
        return fit_likelihood(xyz)
    members = read_all(structures)
    if len(members) < 2:
        raise InputError(f"a superposition needs two or more structures, not {len(members)}")
    target = single_chain(Target(members[0], **selection))
    if target.is_complex:
        raise InputError(f"{members[0].name} has several chains; name one")
    paired = [pair(target, member).coordinates[target.unit.ca_atoms] for member in members[1:]]
    return fit_likelihood(np.stack([target.unit.ca, *paired]))
