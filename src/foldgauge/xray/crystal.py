"""Read a crystal structure, check it against its data, and cut it to one conformer."""

from collections import Counter

import gemmi
import numpy as np

from ..errors import InputError
from ..io.reading import is_mmcif, read_text
from ..io.sources import Source
from ..structure.records import Residue
from .atoms import B_PER_U, Atoms, bounded
from .lattice import transformed
from .reflections import Reflections

MAX_ATOMS = 25_000  # without hydrogens and waters
MAX_CELLS = 200  # that the box around a model may cover
CELL_TOLERANCE = 0.01, 1.0  # share of an edge; degrees


def read_model(source: Source, reflections: Reflections) -> Atoms:
    """Read the first conformer of the first model. An atom gets the summed occupancy of its alternatives."""
    structure = _parse(source)
    _check_symmetry(source.name, structure, reflections)
    if len(structure.ncs) * structure[0].count_atom_sites() > 20 * MAX_ATOMS:
        raise InputError(f"{source.name}: with its NCS copies it passes the limit of {MAX_ATOMS:,} atoms")
    structure.expand_ncs(gemmi.HowToNameCopiedChain.Short, merge_dist=0)
    structure.setup_entities()
    atoms = _columns(source.name, structure[0])
    solute = atoms.heavy & ~atoms.water
    if solute.sum() > MAX_ATOMS:
        raise InputError(
            f"{source.name}: it has {solute.sum():,} atoms besides hydrogens and waters, and the limit is {MAX_ATOMS:,}"
        )
    traced = np.isin(atoms.name[solute & atoms.polymer], ["CA", "P"])
    if not len(traced):
        raise InputError(f"{source.name}: it has no polymer to refine")
    if traced.mean() > 0.5:
        raise InputError(f"{source.name}: it is a CA-only trace, and refinement needs a model with all its atoms")
    if atoms.occupancy[solute].max() <= 0.5:  # The waters that refinement adds are fully occupied.
        raise InputError(
            f"{source.name}: no occupancy is over 0.5, as in a member of an ensemble; give the single refined model"
        )
    fractional = transformed(np.array(reflections.unit_cell.frac.mat.tolist()), atoms.xyz)
    if np.prod(np.ptp(fractional, axis=0) + 1) > MAX_CELLS or np.abs(fractional).max() > 1000:
        raise InputError(f"{source.name}: the atoms are strewn over more than {MAX_CELLS} unit cells")
    return atoms


def _parse(source: Source) -> gemmi.Structure:
    text = read_text(source).decode("utf-8", "replace").encode("ascii", "replace")
    try:
        if is_mmcif(text):
            structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
        else:
            structure = gemmi.read_pdb_string(text)
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"{source.name}: it is not a PDB or mmCIF model ({str(error).splitlines()[0]})") from None
    if not len(structure) or not structure[0].count_atom_sites():
        raise InputError(f"{source.name}: it has no atom records, so it is not a PDB or mmCIF model")
    del structure[1:]
    return structure


def _check_symmetry(name: str, structure: gemmi.Structure, reflections: Reflections) -> None:
    if not structure.cell.is_crystal():
        raise InputError(f"{name}: the model has no unit cell (CRYST1 or _cell), so it is not placed in a crystal")
    model_cell, data_cell = np.array(structure.cell.parameters), np.array(reflections.cell)
    limits = np.concatenate([CELL_TOLERANCE[0] * data_cell[:3], [CELL_TOLERANCE[1]] * 3])
    if not (np.abs(model_cell - data_cell) <= limits).all():
        cells = [" ".join(f"{value:g}" for value in cell) for cell in (model_cell, data_cell)]
        raise InputError(f"{name}: the model's cell ({cells[0]}) differs from that of the reflections ({cells[1]})")
    group = structure.find_spacegroup()
    if group is None or group.operations() != reflections.space_group.operations():
        raise InputError(
            f"{name}: the model's space group ({structure.spacegroup_hm or 'none'}) differs from that of the "
            f"reflections ({reflections.space_group_name})"
        )


def _columns(name: str, model: gemmi.Model) -> Atoms:
    residues: list[Residue] = []
    rows = []
    for chain in model:
        for found in chain:
            polymer = found.entity_type == gemmi.EntityType.Polymer
            residue = Residue(
                chain.name, found.name, found.seqid.num or 0, found.seqid.icode.strip(), polymer, found.is_water()
            )
            last = residues[-1] if residues else residue
            same_place = (last.chain, last.number, last.insertion) == (chain.name, residue.number, residue.insertion)
            if residues and same_place and all(atom.has_altloc() for atom in found):
                continue  # This is an alternative residue type at the same position.
            if not residue.water and len({(atom.name, atom.altloc) for atom in found}) < len(found):
                raise InputError(f"{name}: atoms of {chain.name} {found} share a name; give each a different one")
            occupancy: Counter[str] = Counter()
            first: dict[str, gemmi.Atom] = {}
            for atom in found:
                first.setdefault(atom.name, atom)
                occupancy[atom.name] += atom.occ  # type: ignore[assignment]
            for atom in first.values():
                if not 0 < atom.element.atomic_number <= 98:
                    raise InputError(f"{name}: atom {atom.name} of {chain.name} {found} has no known element")
                u = atom.aniso.as_mat33().tolist() if atom.aniso.nonzero() else np.eye(3) * atom.b_iso / B_PER_U
                element = "H" if atom.is_hydrogen() else atom.element.name
                rows.append((len(residues), atom.name, element, atom.pos.tolist(), u, occupancy[atom.name]))
            residues.append(residue)
    index, names, elements, xyz, tensors, occupancies = (np.array(column) for column in zip(*rows, strict=True))
    if not all(np.isfinite(column).all() for column in (xyz, tensors, occupancies)):
        raise InputError(f"{name}: a coordinate, occupancy or B-factor is not a number")
    return Atoms(tuple(residues), index, names, elements, xyz, bounded(tensors, 0.0), np.clip(occupancies, 0.0, 1.0))
