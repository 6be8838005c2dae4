"""Write atom records as PDB or mmCIF text.

The text of each row is made once, as a template that every model fills with its numbers.
"""

import functools
import itertools
import os
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..kernels.types import Floats, Floats2, Ints
from ..structure.ligands import ligands_of
from ..structure.records import Records, append_ligands, polymer_records
from ..structure.structure import Structure
from .files import write_file

_SITE_COLUMNS = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_entity_id label_seq_id "
    "pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id pdbx_PDB_model_num"
)
_LAST_SERIAL = 99_999
_TENSOR_COLUMNS = "id U[1][1] U[2][2] U[3][3] U[1][2] U[1][3] U[2][3]"


@dataclass(frozen=True)
class StructureText:
    ending: str
    text: str

    def write(self, stem: str | os.PathLike[str]) -> Path:
        path = Path(f"{os.fspath(stem)}{self.ending}")
        write_file(path, self.text.encode("latin-1"))
        return path


def structure_text(structure: Structure, b_factors: Floats, ligands: Structure) -> StructureText:
    """The polymers, with a B-factor for each residue, and then the ligands. It is mmCIF if PDB cannot hold them."""
    records = append_ligands(polymer_records(structure, b_factors=b_factors), [ligands])
    short = with_short_names(records)
    if not fits_pdb(short):
        return StructureText(".cif", mmcif_text(records))
    atom_count = int(np.count_nonzero(~np.isnan(short.models[0][:, 0])))
    return StructureText(".pdb", pdb_text(short, _conect(ligands, atom_count)))


def _conect(ligands: Structure, atom_count: int) -> str:
    """The bonds of the ligands that end a file of so many atoms. A double bond is listed twice, as is the custom."""
    if not len(ligands.atoms) or atom_count > _LAST_SERIAL:
        return ""
    is_present, lines = ~np.isnan(ligands.coordinates[:, 0]), list[str]()
    serials = atom_count - is_present.sum() + is_present.cumsum()
    for ligand in ligands_of(ligands):
        atoms = ligands.atoms_of(np.array([ligand.residue]))
        if len(numbers := serials[atoms[is_present[atoms]]]) != len(ligand.elements):
            continue  # The residue holds several molecules.
        # No record can say that a bond is aromatic, and a ligand with only some of its orders would be misread.
        has_orders = ligand.orders is not None and np.isin(ligand.orders, (1, 2, 3)).all()
        bonds = numbers[ligand.bonds].repeat(ligand.orders if has_orders else 1, axis=0).tolist()
        for serial, pairs in itertools.groupby(sorted([*bonds, *(bond[::-1] for bond in bonds)]), lambda pair: pair[0]):
            partners = [f"{partner:5}" for _, partner in pairs]
            lines += [f"CONECT{serial:5}{''.join(partners[at : at + 4])}\n" for at in range(0, len(partners), 4)]
    return "".join(lines)


def with_short_names(records: Records) -> Records:
    """A ligand whose name is too long for PDB's columns becomes UNL, so that its name does not decide the format."""
    residues = [one if one.polymer or len(one.name) <= 3 else one._replace(name="UNL") for one in records.residues]
    return replace(records, residues=residues)


def fits_pdb(records: Records) -> bool:
    """Whether PDB's fixed columns can hold the names, residue numbers and coordinates."""
    return (
        all(len(one.chain) <= 1 and len(one.name) <= 3 and -999 <= one.number <= 9999 for one in records.residues)
        and max(map(len, records.name)) <= 4
        and not any(((model[:, :3] < -999.999) | (model[:, :3] > 9999.999)).any() for model in records.models)
    )


def pdb_text(records: Records, conect: str = "") -> str:
    """If the models have displacement tensors, each heavy atom gets an ANISOU record."""
    places = [f"{r.name:>3} {r.chain:1}{r.number:4}{r.insertion:1}".replace("%", "%%") for r in records.residues]
    groups = ["HETATM" if residue.hetero else "ATOM  " for residue in records.residues]
    # The customary two decimals would round a member's share of a large ensemble to zero or to double.
    decimals = 2 if np.abs(records.occupancy - records.occupancy.round(2)).max() < 1e-6 else 4
    has_tensor, rows = _has_tensor(records), []
    for (index, name, element, altloc, occupancy), anisotropic in zip(_atoms(records), has_tensor, strict=True):
        label, element = f"%5d {_pdb_name(name, element, altloc)}{places[index]}", element.upper()
        tensor = f"ANISOU{label} %7d%7d%7d%7d%7d%7d{element:>8}\n" if anisotropic else ""
        rows.append(f"{groups[index]}{label}   %8.3f%8.3f%8.3f{occupancy:6.{decimals}f}%6.2f{element:>12}\n{tensor}")
    polymers = np.array([f"{r.chain} {r.label}" if r.polymer else "" for r in records.residues])[records.residue]
    templates, parts = np.array(rows, object), []
    for number, (atoms, model) in enumerate(_models(records), 1):
        lines, polymer, serial = templates[atoms], polymers[atoms], np.arange(1, len(atoms) + 1) % (_LAST_SERIAL + 1)
        lines[(polymer != "") & (polymer != np.append(polymer[1:], ""))] += "TER\n"
        columns = serial, model[:, :3], model[:, 3].clip(-99.99, 999.99), serial, np.rint(1e4 * model[:, 4:])
        values = np.column_stack(columns)
        values = values[has_tensor[atoms, None] | (np.arange(values.shape[1]) < 5)]
        parts += [f"MODEL {number:8}\n", _filled("".join(lines), values), "ENDMDL\n"]
    return "".join([*parts, conect, "END\n"])


def mmcif_text(records: Records, beginning: str = "data_foldgauge\n") -> str:
    """As `pdb_text`, for any size. `beginning` opens the data block, and may go on with further categories."""
    molecules: dict[tuple[str, object], int] = {}
    lengths, places = Counter[int](), []
    for index, residue in enumerate(records.residues):
        kind = "polymer" if residue.polymer else "water" if residue.water else "non-polymer"
        key = kind, index if kind == "non-polymer" else (residue.chain, residue.label)
        entity = molecules.setdefault(key, len(molecules) + 1)
        lengths[entity] += 1
        label = f"{_quoted(residue.name)} {_letters(entity)} {entity} {lengths[entity] if residue.polymer else '.'}"
        author = f"{residue.number} {_quoted(residue.chain)}"
        places.append(("HETATM" if residue.hetero else "ATOM", f"{label} {_quoted(residue.insertion)}", author))
    rows = [
        f"{places[index][0]} %d {element or '?'} {_quoted(name)} {_quoted(altloc, '.')} {places[index][1]} "
        f"%.3f %.3f %.3f {occupancy:.4g} %.2f {places[index][2]} %d\n"
        for index, name, element, altloc, occupancy in _atoms(records)
    ]
    parts = [beginning, _loop("entity", "id type"), *(f"{at} {kind}\n" for (kind, _), at in molecules.items())]
    parts.append(_loop("atom_site", _SITE_COLUMNS))
    templates, has_tensor, first = np.array(rows, object), _has_tensor(records), 1
    tensors = [_loop("atom_site_anisotrop", _TENSOR_COLUMNS)] if has_tensor.any() else []
    for number, (atoms, model) in enumerate(_models(records), 1):
        serial, first = first + np.arange(len(atoms)), first + len(atoms)
        values = np.column_stack([serial, model[:, :4], np.full(len(atoms), number)])
        parts.append(_filled("".join(templates[atoms]), values))
        values = np.column_stack([serial, model[:, 4:]])[has_tensor[atoms]]
        tensors.append(_filled("%d %.4f %.4f %.4f %.4f %.4f %.4f\n" * len(values), values))
    return "".join(parts + tensors)


def _atoms(records: Records) -> Iterator[tuple[int, str, str, str, float]]:
    columns = records.residue.tolist(), records.name, records.element, records.altloc, records.occupancy.tolist()
    return zip(*columns, strict=True)


def _models(records: Records) -> Iterator[tuple[Ints, Floats2]]:
    """The atoms that each model has, and their numbers. An unknown B-factor becomes 0."""
    for model in records.models:
        atoms = np.flatnonzero(~np.isnan(model[:, 0]))
        values = model[atoms]
        yield atoms, np.where(np.isnan(values), 0.0, values)


def _has_tensor(records: Records) -> NDArray[np.bool_]:
    return np.array(records.element) != "H" if records.models[0].shape[1] > 4 else np.zeros(len(records.name), bool)


@functools.lru_cache(maxsize=4096)
def _pdb_name(name: str, element: str, altloc: str) -> str:
    return f"{name if len(name) == 4 or len(element) == 2 else ' ' + name:4}{altloc:1}".replace("%", "%%")


@functools.lru_cache(maxsize=4096)
def _quoted(word: str, blank: str = "?") -> str:
    quote = "" if word.isalnum() else '"' if "'" in word else "'"
    return f"{quote}{word}{quote}".replace("%", "%%") if word else blank


def _letters(number: int) -> str:
    return _letters((number - 1) // 26) + string.ascii_uppercase[(number - 1) % 26] if number else ""


def _loop(category: str, columns: str) -> str:
    return "loop_\n" + "".join(f"_{category}.{column}\n" for column in columns.split())


def _filled(template: str, values: NDArray[np.float64]) -> str:
    return template % tuple(values.ravel().tolist())
