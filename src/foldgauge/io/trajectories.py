"""Turn the frames of a trajectory into structures, one at a time."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..chemistry.components import WATERS
from ..errors import InputError
from ..kernels.records import MAX_COORDINATE, SITE
from ..options import Options
from ..structure.assemble import assemble
from ..structure.header import Header
from ..structure.periodic import Molecules, in_one_piece, is_periodic
from ..structure.structure import NO_ALTERNATES, Structure
from ..text import worded
from .folders import files_in
from .ligand_files import files_of
from .reading import ParsedModel, parse, read_text
from .simulation_files import UNREADABLE, Frame, open_frames
from .sources import Source
from .topologies import atom_records

CUT_SHORT = "the frame is cut short, damaged or of another size, so the trajectory is read no further"
_NO_SITES = np.zeros(0, SITE)
# Å between the CA atoms of neighbours, and between N and CA, CA and C, and C and the next N
_CA_STEP, _BONDS = 3.8, (1.46, 1.52, 1.33)
_DOUBTFUL, _IMPOSSIBLE = 0.4, 2.5  # Å by which the median of such a length is off
_log = logging.getLogger("foldgauge")


def with_topology(sources: Iterable[Source], path: str, options: Options) -> Iterator[Source]:
    """The files that were found at a path, each with its topologies and the stride.

    In a folder, a file that is the topology of a trajectory there is no model, and is left out.
    """

    def topologies(source: Source) -> tuple[Source, ...]:
        is_bare = source.trajectory_format not in ("", "gro")
        return files_of(source.name, options.topology) if is_bare and options.topology else ()

    names = files_in(path) if options.topology and path else ()
    taken = {os.path.realpath(file.name) for name in names for file in topologies(Source(name))}
    for source in sources:
        if not (options.topology or options.stride > 1):
            yield source
        elif not (taken and os.path.realpath(source.name) in taken):
            yield replace(source, topologies=topologies(source), stride=options.stride)


def read_frames(source: Source) -> Iterator[ParsedModel]:
    """Every `stride`th frame, named by its number from 1. A fault of the file or a frame is in that model."""
    found = False
    try:
        for model in _frames(source):
            found = True
            yield model
        if not found:
            raise InputError(f"{source.name}: none of the frames that are read has positions")
    except InputError as error:
        yield ParsedModel(source.name, _NO_SITES, Header(), str(error))


def _frames(source: Source) -> Iterator[ParsedModel]:
    if source.ligand_files:
        raise InputError(f"{source.name}: it is a trajectory, and ligands in other files can fit only one model")
    if source.trajectory_format != "gro" and not (source.topologies or source.fault):
        raise InputError(
            f"{source.name}: a trajectory holds only coordinates. It can be a model or an ensemble, "
            + worded("if --topology gives a PDB, mmCIF, GRO or PSF file that names its atoms")
        )
    topology = None
    with open_frames(source) as (count, read):
        for index in range(0, count, source.stride):
            name = source.name if count == 1 and source.trajectory_format == "gro" else f"{source.name}#{index + 1}"
            try:
                with np.errstate(all="ignore"):  # Coordinates that overflow are refused below.
                    frame = read(index)
            except UNREADABLE:
                yield ParsedModel(name, _NO_SITES, Header(), f"{name}: {CUT_SHORT}")
                return
            if frame is not None and not np.abs(frame[0]).max() <= MAX_COORDINATE:
                fault = f"{name}: a coordinate is not a number within ±{MAX_COORDINATE:,.0f} Å"
                yield ParsedModel(name, _NO_SITES, Header(), fault)
            elif frame is not None:
                topology = topology or _Topology(source, frame)
                structure = topology.structure(name, frame)
                yield ParsedModel(name, _NO_SITES, structure.header, assembled=structure)


class _Topology:
    """The residues and chains of all frames, which are found once, and where each atom is in a frame."""

    def __init__(self, source: Source, first: Frame) -> None:
        (xyz, box), self._name, self._has_moved = first, source.name, False
        name, sites, header = _fitting_topology(source, len(xyz))
        kept = np.flatnonzero(~np.isin(sites["residue"], WATERS))
        sites = sites.take(kept)
        sites["xyz"] = in_one_piece(xyz[kept].astype(np.float64), box) if is_periodic(box) else xyz[kept]
        sites["occupancy"], sites["b_factor"] = 1.0, kept  # This column carries each atom's index through `assemble`.
        found = assemble(name, sites, header)
        atoms, self._absent = found.atoms.copy(), np.flatnonzero(np.isnan(found.coordinates[:, 0]))
        self._places = np.nan_to_num(atoms["b_factor"]).astype(np.int64)
        atoms["b_factor"] = np.nan
        self._structure = replace(found, atoms=atoms, alternates=NO_ALTERNATES).polymers
        self._molecules = Molecules(found)
        _check_lengths(found, source.name, name)

    def structure(self, name: str, frame: Frame) -> Structure:
        positions, box = frame
        xyz = positions.take(self._places, axis=0).astype(np.float64)
        xyz[self._absent] = np.nan
        if is_periodic(box):
            wrapped, xyz = xyz, self._molecules.made_whole(xyz, box)
            polymer = slice(self._structure.starts[len(self._structure)])
            if not self._has_moved and (np.abs(xyz[polymer] - wrapped[polymer]) > 1).any():
                self._has_moved = True
                _log.warning("%s: molecules that are split across the periodic box are made whole.", self._name)
        # Rounded as in a PDB file, a frame scores exactly as it does when it is saved as one.
        return replace(self._structure, name=name, coordinates=xyz.round(3))


def _fitting_topology(source: Source, size: int) -> tuple[str, NDArray[np.void], Header]:
    """The name, atom records and header of the one topology that has as many atoms as the frames."""
    found = [(file.name, *_atoms_of(file)) for file in source.topologies or [source]]
    fitting = [(name, sites, header) for name, sites, header in found if len(sites) == size]
    if not fitting:
        counts = " and ".join(f"{name} has {len(sites):,}" for name, sites, _ in found)
        raise InputError(
            f"{source.name}: its frames have {size:,} atoms, but {counts}. A topology must list the same atoms in the "
            "same order, with any hydrogens, water and ions"
        )
    if len(fitting) > 1:
        raise InputError(
            f"{source.name}: both {fitting[0][0]} and {fitting[1][0]} have its {size:,} atoms. Give one topology, or a "
            "pattern such as '{model}.pdb' or '{folder}/topology.pdb'"
        )
    return fitting[0]


def _atoms_of(file: Source) -> tuple[NDArray[np.void], Header]:
    text = read_text(file)
    if file.trajectory_format == "gro" or text.startswith(b"PSF"):
        return atom_records(file.name, text, file.trajectory_format or "psf"), Header()
    if file.trajectory_format:
        raise InputError(f"{file.name}: it names no atoms; a topology is a PDB, mmCIF, GRO or PSF file")
    model = parse(replace(file, content=text))[0]
    if model.fault:
        raise InputError(model.fault)
    return model.sites, model.header


def _check_lengths(structure: Structure, trajectory: str, topology: str) -> None:
    """A topology whose atoms are in another order, or coordinates in another unit, show in a protein's backbone."""
    n, ca, c = structure.xyz[:, :3].transpose(1, 0, 2)
    linked = np.flatnonzero(np.diff(structure.number) == 1)
    steps = ca[linked + 1] - ca[linked], ca - n, c - ca, n[linked + 1] - c[linked]
    lengths = [np.linalg.norm(step[~np.isnan(step[:, 0])], axis=1) for step in steps]
    usual = zip(lengths, (_CA_STEP, *_BONDS), strict=True)
    error = max((abs(float(np.median(found)) - length) for found, length in usual if len(found)), default=0.0)
    text = (
        f"{trajectory}: lengths in the backbone are off by {error:.1f} Å in the first frame. Check that {topology} "
        "lists the atoms in the frames' order, and that the coordinates are in the format's unit"
    )
    if error > _IMPOSSIBLE:
        raise InputError(text)
    if error > _DOUBTFUL:
        _log.warning("%s.", text)
