"""What a structure file says besides its atoms: the experiment, the crystal, the chemistry and the assemblies."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels.types import Floats2
from .stated_bonds import BondRows, Bonds, Connections, bond_table, component_bonds

if TYPE_CHECKING:
    import gemmi

    from ..io.prediction import Prediction

Experiment = Literal["xray", "nmr"]
METHODS: dict[Experiment, str] = {"xray": "X-RAY DIFFRACTION", "nmr": "SOLUTION NMR"}
_MATRIX_TAGS = [tag for i in "123" for tag in (*(f"matrix[{i}][{j}]" for j in "123"), f"vector[{i}]")]
# An experiment's remarks may name AlphaFold as its starting model, so only the forms that predictors write count.
_PREDICTORS_HEADER = re.compile(rb"\n(TITLE +(ALPHAFOLD|ESMFOLD).* PREDICTION FOR |data_\S*_predicted_by_protenix)")
LOCAL_METRICS = b"\n_ma_qa_metric_local."


class Generator(NamedTuple):
    """The copies of some chains in an assembly."""

    chains: set[str]
    """In mmCIF these are `label_asym_id`s."""
    expression: str
    """The ids of the operators that make the copies, as mmCIF writes them: `1,2` or `(1-60)(61-88)`."""
    matrices: dict[str, Floats2]
    """The 4 by 4 matrix of each operator."""


@dataclass(frozen=True, eq=False)
class Header:
    """The text of a file without its atom records, which gemmi reads on first use. If it cannot, nothing is stated.

    Attributes
    ----------
    method, experiment, resolution, cell, space_group
        The method in the PDB's words and as `xray` or `nmr`, the resolution in Å, and the crystal. None if not stated.
    assemblies : dict
        For each assembly's id, pairs of chain ids and the 4 by 4 matrix that places a copy of these chains.
    """

    text: bytes = field(default=b"", repr=False)
    is_mmcif: bool = False
    is_assembly: bool = False
    """Whether the file's models are the copies in one biological assembly, and were read as one structure."""
    prediction: "Prediction | None" = field(default=None, repr=False)
    """What the predictor's folder says of the model."""
    records: NDArray[np.void] | None = field(default=None, repr=False)
    """The atom records in the file's order, which tokens follow. They are kept only if there is a PAE file."""
    plddt_fault: str = field(default="", repr=False)
    """Why pLDDT could not be read from ModelCIF's table or from the side file, if it was sought there."""
    conect: bytes = field(default=b"", repr=False)
    """A PDB file's CONECT records, after the HETATM records that they refer to."""
    ligand_notes: tuple[str, ...] = field(default=(), repr=False)
    """What a row's note must say of how the ligands were read."""

    @functools.cached_property
    def _block(self) -> "gemmi.cif.Block":
        import gemmi

        try:
            return gemmi.cif.read_string(self._ascii, check_level=0)[0]
        except (RuntimeError, ValueError, IndexError):
            return gemmi.cif.Block("unreadable")

    @functools.cached_property
    def _entry(self) -> "gemmi.Structure":
        import gemmi

        try:
            if self.is_mmcif:
                return gemmi.make_structure_from_block(self._block)
            # Without this line, which CASP's targets lack, gemmi passes over the figures of a refinement.
            lines = ["REMARK   3  DATA USED IN REFINEMENT.", *self._ascii.splitlines(), "END"]
            return gemmi.read_pdb_string("\n".join(lines))
        except (RuntimeError, ValueError, IndexError):
            return gemmi.Structure()

    @property
    def _ascii(self) -> str:
        return self.text.decode("ascii", "replace").replace("\ufffd", "?")

    def _rows(self, category: str, tags: list[str]) -> list[list[str]]:
        """Columns of an mmCIF category. There are no rows if one of them is absent."""
        from gemmi import cif

        table = self._block.find(f"_{category}.", tags)
        columns = [map(cif.as_string, table.column(at)) for at in range(len(tags))] if table else []
        return list(map(list, zip(*columns, strict=True)))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Header, tuple(getattr(self, column.name) for column in fields(self))

    @property
    def is_from_predictor(self) -> bool:
        """Whether the file lies in the output of a known predictor."""
        return bool(self.prediction and self.prediction.predictor)

    @functools.cached_property
    def states_plddt(self) -> bool:
        """Whether the folder or the text shows a predictor that gives pLDDT. ModelCIF of other methods does not."""
        if self.is_from_predictor or _PREDICTORS_HEADER.search(b"\n" + self.text[:4096]):
            return True
        return self.is_mmcif and b"\n_ma_" in self.text and (b"pLDDT" in self.text or self._is_by_alphafold)

    @property
    def _is_by_alphafold(self) -> bool:
        return not self.has_local_metrics and bool(re.search(rb"\n_software\.name +AlphaFold", self.text))

    @property
    def has_local_metrics(self) -> bool:
        return LOCAL_METRICS in self.text

    def local_plddt(self) -> dict[str, tuple[list[str], list[float]]]:
        """For each `label_asym_id` in ModelCIF's `ma_qa_metric_local`, its residues' names and their pLDDT."""
        from gemmi import cif

        metrics = [number for number, kind in self._rows("ma_qa_metric", ["id", "type"]) if kind.startswith("pLDDT")]
        rows = self._rows(
            "ma_qa_metric_local", ["label_seq_id", "metric_id", "label_asym_id", "label_comp_id", "metric_value"]
        )
        chains: dict[str, tuple[list[str], list[float]]] = {}
        for _, metric, label, name, value in sorted(rows, key=lambda row: row[0].zfill(12)):
            if metric in metrics:
                names, values = chains.setdefault(label, ([], []))
                names.append(name)
                values.append(cif.as_number(value))
        return chains

    @property
    def states_chains(self) -> bool:
        """Whether each chain id stands for one sequence, as in a PDB entry or a CASP submission."""
        return b"_entity_poly_seq." in self.text if self.is_mmcif else b"PFRMAT" in self.text or b"SEQRES" in self.text

    @functools.cached_property
    def parents(self) -> dict[str, str]:
        """The standard residue for each modified one's name, from MODRES or its counterparts in mmCIF."""
        if self.is_mmcif:
            pairs = self._rows("chem_comp", ["id", "mon_nstd_parent_comp_id"])
            for column in ("auth_comp_id", "label_comp_id"):
                pairs += self._rows("pdbx_struct_mod_residue", [column, "parent_comp_id"])
        else:
            pairs = [[line[12:15], line[24:27]] for line in self._ascii.splitlines() if line.startswith("MODRES")]
        return {name.strip().upper(): parent.strip().upper() for name, parent in pairs if parent.strip()}

    def bonds(self, name: str, place: tuple[str, str], atoms: Sequence[bytes]) -> Bonds | None:
        """The bonds that the file states among the atoms of the residue with this name, and this chain and number."""
        if self.conect:
            return self._connections.bonds((name, *place), atoms)
        return component_bonds(self._bond_table.get(name, ()), tuple(atoms)) if self._bond_table else None

    @functools.cached_property
    def _connections(self) -> Connections:
        return Connections(self.conect)

    @functools.cached_property
    def _bond_table(self) -> Mapping[str, BondRows]:
        return bond_table(self.text)

    @property
    def method(self) -> str | None:
        """A file that names no method, as CASP's targets do not, is a crystal's if it has a free R or symmetry."""
        entry = self._entry
        stated = [experiment.method for experiment in entry.meta.experiments] if self.is_mmcif else []
        if method := "; ".join(filter(None, stated)) or dict(entry.info).get("_exptl.method"):
            return " ".join(method.upper().split())
        has_free_r = any(0 < refinement.r_free < 1 for refinement in entry.meta.refinement)
        return METHODS["xray"] if has_free_r or self.space_group not in (None, "P 1") else None

    @property
    def experiment(self) -> Experiment | None:
        method = self.method or ""
        return "xray" if "X-RAY" in method else "nmr" if "NMR" in method else None

    @property
    def resolution(self) -> float | None:
        return self._entry.resolution or next(
            (fit.resolution_high for fit in self._entry.meta.refinement if fit.resolution_high > 0), None
        )

    @property
    def cell(self) -> tuple[float, ...] | None:
        """The three edges in Å and the three angles in degrees."""
        return tuple(self._entry.cell.parameters) if self._entry.cell.is_crystal() else None

    @property
    def space_group(self) -> str | None:
        is_placeholder = not (self.is_mmcif or self.cell)
        return None if is_placeholder else " ".join(self._entry.spacegroup_hm.upper().split()) or None

    @property
    def assemblies(self) -> dict[str, list[Generator]]:
        """By their ids, from REMARK 350 or `pdbx_struct_assembly_gen`."""
        assemblies: dict[str, list[Generator]] = {}
        if self.is_mmcif:  # gemmi's assemblies lack products of operators, and those whose `details` it does not know.
            from gemmi import cif

            matrices = {
                name: np.array([*map(cif.as_number, values), 0, 0, 0, 1]).reshape(4, 4)
                for name, *values in self._rows("pdbx_struct_oper_list", ["id", *_MATRIX_TAGS])
            }
            tags = ["assembly_id", "asym_id_list", "oper_expression"]
            for name, chains, expression in self._rows("pdbx_struct_assembly_gen", tags):
                generator = Generator(set(re.findall(r"[^\s,]+", chains)), expression, matrices)
                assemblies.setdefault(name, []).append(generator)
            return assemblies
        for assembly in self._entry.assemblies:
            assemblies[assembly.name] = []
            for listed in assembly.generators:
                matrices = {str(at): _matrix(operator.transform) for at, operator in enumerate(listed.operators)}
                assemblies[assembly.name].append(Generator(set(listed.chains), ",".join(matrices), matrices))
        return assemblies


def _matrix(transform: "gemmi.Transform") -> Floats2:
    return np.vstack([np.column_stack([transform.mat.tolist(), transform.vec.tolist()]), [0, 0, 0, 1]])


def entry_id(text: str) -> str:
    """A PDB id in lower case, and with four characters if it has such a form."""
    found = re.fullmatch(r"(?:pdb_0000)?([1-9][0-9a-z]{3})|pdb_[0-9a-z]{8}", text.strip().lower())
    if not found:
        raise InputError(f"{text[:40]!r} is no PDB id. Type one such as 2AXD or pdb_00002axd")
    return found[1] or found[0]
