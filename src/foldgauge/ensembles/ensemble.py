"""Read, superpose and write ensembles."""

import contextlib
import itertools
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.files import write_file
from ..io.writing import fits_pdb, mmcif_text, pdb_text, with_short_names
from ..measures.likelihood import fit_likelihood
from ..options import Options, Selection
from ..pairing.members import MAX_MEMBERS, check_members, ensemble_of
from ..pairing.target import Target
from ..scoring.batch import as_prepared
from ..scoring.models import Model, Models, as_iterable
from ..structure.ensemble import Ensemble
from ..structure.header import METHODS, Experiment
from ..structure.records import append_ligands, ligands_beside, polymer_records
from ..structure.structure import Structure
from ..structure.superposition import least_squares
from ..text import worded
from .conformers import each_member

# Å between two members' CA atoms, above which CASP removes a residue from an NMR target. We apply it to C3' too.
FLEXIBLE = 3.5
ENSEMBLE_FILE = "ensemble.cif"


def checked_ensemble(target: Target) -> Ensemble:
    """Raises `InputError` if a member lacks much of what the others have."""
    target.derived(check_members)
    return ensemble_of(target)


def superposed(ensemble: Ensemble) -> Ensemble:
    """By maximum likelihood, under which a floppy part weighs little, and in the first member's frame."""
    fits = fit_likelihood(ensemble.ca).superpositions
    members = zip(fits, ensemble.coordinates, strict=True)
    coordinates = np.stack([(fit.apply(xyz) - fits[0].translation) @ fits[0].rotation for fit, xyz in members])
    return Ensemble(ensemble.structure.with_coordinates(coordinates[0]), coordinates)


def is_flexible(ensemble: Ensemble) -> bool:
    """Whether residues are over 3.5 Å apart, both as the members lie and as they would be superposed."""
    return bool((ensemble.max_distance > FLEXIBLE).any() and (superposed(ensemble).max_distance > FLEXIBLE).any())


def member_ligands(target: Target, placed: Ensemble) -> list[Structure]:
    """Each member's ligands and ions, moved as the member was to make `placed` of the target's ensemble."""
    ligands = [ligands_beside(member, target.unit.chain_names) for member in target.conformers]
    fits = map(least_squares, ensemble_of(target).ca, placed.ca)
    return [found.with_coordinates(fit.apply(found.coordinates)) for found, fit in zip(ligands, fits, strict=True)]


def write_members(ensemble: Ensemble, ligands: list[Structure], folder: Path, experiment: Experiment) -> None:
    """With the RMSF of each residue's CA or C3' atom in the B-factor column."""
    records = append_ligands(polymer_records(ensemble.structure, list(ensemble.coordinates), ensemble.rmsf), ligands)
    method = METHODS[experiment]
    texts = {ENSEMBLE_FILE: f"{mmcif_text(records)}_exptl.method '{method}'\n"}
    if fits_pdb(short := with_short_names(records)):
        texts["ensemble.pdb"] = f"EXPDTA    {method}\n{pdb_text(short)}"
    else:
        logging.getLogger("foldgauge").warning("PDB's columns cannot hold this ensemble, so only mmCIF is written.")
    for name, text in texts.items():
        write_file(folder / name, text.encode("latin-1"))


def ensemble_path(path: str | os.PathLike[str]) -> str:
    """An output folder of `ensemble` holds its members twice, and stands for its mmCIF file."""
    file = Path(path, ENSEMBLE_FILE) if Path(path, ENSEMBLE_FILE).is_file() else Path(path)
    fits = True
    if file.stem == Path(ENSEMBLE_FILE).stem:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            fits = json.loads(file.with_name("summary.json").read_bytes()).get("fits", True)
    if not fits:
        raise InputError(f"{path} fits its reflections clearly worse than its input does. Try other values of pTLS")
    return os.fspath(path if file == Path(path) else file)


def ensemble_inputs(source: Models) -> Iterator[Model]:
    return (item if isinstance(item, Structure) else ensemble_path(item) for item in as_iterable(source))


def ensemble_members(source: Models, options: Options) -> list[Structure]:
    """Reading stops at the limit, which a trajectory may pass many times over."""
    members = list(itertools.islice(each_member(ensemble_inputs(source), options), MAX_MEMBERS + 1))
    if len(members) > MAX_MEMBERS:
        raise InputError(
            f"{members[-1].name}: it is member {len(members):,}, and the limit is {MAX_MEMBERS:,}; "
            + worded("--stride takes fewer frames of a trajectory or models of a file")
        )
    return members


def read_conformers(source: Target | Models, selection: Selection, options: Options = Options()) -> Target:
    """A file of models, a trajectory, a folder or archive of files, or loaded structures, as one target."""
    if isinstance(source, Target):
        return as_prepared(source, selection)
    return Target(ensemble_members(source, options), **vars(selection))


def read_ensemble(source: Target | Models, selection: Selection, options: Options = Options()) -> Target:
    return as_ensemble(read_conformers(source, selection, options))


def as_ensemble(target: Target) -> Target:
    """Raises `InputError` unless the target has several members, which can all be paired with the first."""
    if not target.is_ensemble:
        raise InputError(
            f"{target.unit.name} has one member, and an ensemble needs two or more; "
            + worded("`foldgauge compare` can use the published SDs for a single structure of a protein")
        )
    ensemble_of(target)
    return target
