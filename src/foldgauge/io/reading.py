"""Read PDB, CASP TS, mmCIF and BinaryCIF files into structures, and ligands from the files beside them."""

import codecs
import contextlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import records
from ..kernels.pdb import parse_pdb
from ..kernels.types import Ints2
from ..options import Options
from ..structure.assemble import assemble, assemble_ligands
from ..structure.copies import group_copies, join_copies, may_hold_copies
from ..structure.header import LOCAL_METRICS, Header
from ..structure.ligands import Ligand, ligands_of, overlap_notes, with_ligands
from ..structure.stated_bonds import conect_records
from ..structure.structure import Structure
from ..text import worded
from .atom_site import mmcif_tables
from .binary_cif import binary_cif_text, is_binary_cif
from .column_21 import assign_column_21
from .molfiles import Record, is_sdf, records_of, submitted_ligands
from .other_formats import other_format
from .plddt import is_constant, with_plddt
from .prediction import Prediction
from .sources import ARCHIVES, Source, is_compressed, without_compression

MAX_MODELS = 100_000  # in one file
MAX_ADDED_LIGANDS = 1_000  # in the files beside one structure, or in one model of CASP's LG format

_MMCIF = re.compile(rb"(?:\s|#[^\r\n]*+)*+(?:data_|loop_)", re.IGNORECASE)
_ARCHIVE = re.compile(rb"PK\x03\x04|.{257}ustar[ \0]", re.DOTALL)
_CHARGE_AND_RADIUS = re.compile(rb"-0\.\d+ +[0-2]\.\d+ *\r?\n")  # a quick first test for PQR
_SUBMISSION = re.compile(rb"PFRMAT[ \t]+(?:TS|LG)")
_LIGAND_SUBMISSION = re.compile(rb"PFRMAT[ \t]+LG")
_FAULTS = {
    records.CUT_SHORT: "the atom record is cut short",
    records.BAD_COORDINATE: f"a coordinate is not a number within ±{records.MAX_COORDINATE:,.0f} Å",
    records.BAD_NUMBER: "the residue number is not a whole number",
    records.LONG_CHAIN_NAME: "the chain name is longer than the limit of 16 characters",
    records.TOO_MANY: f"the file passes the limit of {records.MAX_RECORDS:,} atoms",
}


@dataclass(frozen=True)
class ParsedModel:
    """One model's atom records, or what is wrong with them. A bad model spoils no other in its file."""

    name: str
    sites: NDArray[np.void]
    header: Header
    fault: str = ""
    ligands: tuple[Ligand, ...] = ()
    """From molfiles, or from other files. They take the place of those among the atom records."""
    assembled: Structure | None = None
    """A trajectory's frame, which has no atom records."""

    def structure(self) -> Structure:
        if self.fault:
            raise InputError(self.fault)
        structure = self.assembled or assemble(self.name, self.sites, self.header)
        return with_ligands(structure, self.ligands) if self.ligands else structure

    def content(self) -> Structure:
        """What is paired with a target, which for the record of an SDF is a ligand."""
        return self.structure()


def read_structures(path: str | os.PathLike[str], *, topology: str | None = None, stride: int = 1) -> list[Structure]:
    """Read every model of a structure file.

    Parameters
    ----------
    path : path
        As in `read_structure`, or a trajectory.
    topology, stride
        As in `score`.

    Returns
    -------
    list of Structure
        If there are several, their names end in `#1`, `#2` and so on. A fault in any of them raises `InputError`.

    Examples
    --------
    >>> import foldgauge
    >>> len(foldgauge.read_structures("examples/chemokine_nmr.pdb.gz"))
    12
    """
    from .trajectories import with_topology  # That module imports this one.

    (source,) = with_topology([Source(os.fspath(path))], "", Options(topology=topology, stride=stride))
    return [model.structure() for model in parse(source)]


def read_structure(path: str | os.PathLike[str]) -> Structure:
    """Read the first model of a structure file.

    Parameters
    ----------
    path : path
        A PDB, CASP TS, mmCIF or BinaryCIF file, compressed or not. Its content tells its format.

    Returns
    -------
    Structure
        The heavy atoms of all its molecules. A file that cannot be read or has no polymer raises `InputError`.

    Examples
    --------
    >>> import foldgauge
    >>> foldgauge.read_structure("examples/round/targets/kunitz.pdb.gz")
    <Structure 'examples/round/targets/kunitz.pdb.gz': 71 residues, chains ('A',)>
    """
    return parse(Source(os.fspath(path)))[0].structure()


def read_text(source: Source) -> bytes:
    """The text of a structure file. BinaryCIF comes as mmCIF."""
    data = source.read().removeprefix(codecs.BOM_UTF8)
    return binary_cif_text(source.name, data) if is_binary_cif(data) else data


def parse(source: Source) -> list[ParsedModel]:
    """The models of a structure file, of which there is at least one. The copies in an assembly are one model."""
    if source.trajectory_format:
        from .trajectories import read_frames  # That module imports this one.

        frames = list(itertools.islice(read_frames(source), MAX_MODELS + 1))
        if len(frames) > MAX_MODELS:
            raise InputError(
                f"{source.name}: it has more than the limit of {MAX_MODELS:,} frames; "
                + worded("--stride takes fewer of them")
            )
        return frames
    return _parse(source, read_text(source))


def parse_with_poses(source: Source) -> list[ParsedModel] | list[Record]:
    """As `parse`, but an SDF gives its records, each of which is a docking pose."""
    if source.trajectory_format:
        return parse(source)
    data = read_text(source)
    if not is_sdf(source.name, data):
        return _parse(source, data)
    if source.ligand_files:
        raise InputError(f"{source.name}: it holds docking poses, so {worded('--model-ligands')} does not apply to it")
    return records_of(source.name, data)


def read_ligands(files: Iterable[Source]) -> tuple[Ligand, ...]:
    """The ligands in SDF, MOL, PDB or mmCIF files. Each has its file's name as its id, with `#2` for the second."""
    ligands: list[Ligand] = []
    for file in files:
        data = read_text(file)
        if is_sdf(file.name, data):
            ligands += [record.content() for record in records_of(file.name, data)[: MAX_ADDED_LIGANDS + 1]]
        else:
            ligands += _ligands_among_records(file, data)
        if len(ligands) > MAX_ADDED_LIGANDS:
            raise InputError(f"{file.name}: more than the limit of {MAX_ADDED_LIGANDS:,} ligands beside one structure")
    return tuple(ligands)


def _ligands_among_records(file: Source, data: bytes) -> list[Ligand]:
    model, *others = _parse(file, data)
    if model.fault or others:
        raise InputError(model.fault or f"{file.name}: it has several models, and a file of ligands must have one")
    molecules = assemble_ligands(file.name, model.sites, model.header)
    if not (found := model.ligands or (ligands_of(molecules) if molecules.chains else ())):
        raise InputError(f"{file.name}: it has no ligand; give a peptide that counts as one as an SDF")
    label = without_compression(file.name.rpartition("/")[2])
    return [replace(ligand, id=f"{label}#{at}" if len(found) > 1 else label) for at, ligand in enumerate(found, 1)]


def _parse(source: Source, data: bytes) -> list[ParsedModel]:
    if _ARCHIVE.match(data) or is_compressed(data):
        advice = f"the name of an archive of models must end in {', '.join(ARCHIVES)}"
        if source.name.lower().endswith(ARCHIVES):
            advice = "unpack it, and give one of its files"
        raise InputError(
            f"{source.name}: an archive, or compressed twice, where one structure file is expected; {advice}"
        )
    tables, header = mmcif_tables(source.name, data) if is_mmcif(data) else _pdb_tables(source.name, data)
    count = sum(len(set(models[:, records.MODEL_NAME].tolist())) for _, models in tables)
    if not count:
        _refuse_other_format(source.name, data, has_atoms=False)
        cause = (
            "no atom records, so it is not a PDB, CASP TS or mmCIF structure" if data.strip() else "the file is empty"
        )
        raise InputError(f"{source.name}: {cause}")
    if count > MAX_MODELS:
        raise InputError(f"{source.name}: {count:,} models, and the limit is {MAX_MODELS:,} in one file")
    parsed: list[ParsedModel] = []
    for sites, models in tables:
        # mmCIF may list chain by chain, so that each model comes in several pieces.
        pieces_by_model: dict[int, list[list[int]]] = {}
        for *piece, model in models.tolist():
            pieces_by_model.setdefault(model, []).append(piece)
        for pieces in pieces_by_model.values():
            faults = (f"{source.name}, line {line}: {_FAULTS[fault]}" for *_, fault, line in pieces if fault)
            parts = [sites[start:stop].view(records.SITE) for start, stop, *_ in pieces]
            whole = parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=records.SITE)
            parsed.append(ParsedModel(source.name, whole, header, next(faults, "")))
    if _LIGAND_SUBMISSION.search(data, 0, 256) or data.find(b"\nM  END", -1024) > 0:
        parsed = _with_submitted_ligands(source.name, parsed, data)
    if count > 1 and (source.is_named_assembly or may_hold_copies(header)):
        parsed = _with_joined_copies(parsed, source.is_named_assembly)
    if source.ligand_files:
        if len(parsed) > 1:
            raise InputError(f"{source.name}: it has {len(parsed)} models, and ligands in other files can fit only one")
        ligands = read_ligands(source.ligand_files)
        header = replace(parsed[0].header, ligand_notes=overlap_notes(ligands))
        parsed = [replace(parsed[0], header=header, ligands=ligands)]
    if len(parsed) == 1:
        return [_with_confidence(parsed[0], source.prediction)]
    return [replace(model, name=f"{source.name}#{number}") for number, model in enumerate(parsed, 1)][:: source.stride]


def _with_submitted_ligands(name: str, models: list[ParsedModel], data: bytes) -> list[ParsedModel]:
    """In CASP's LG format, molfiles follow each model's receptor. A broken one costs only that ligand."""
    starts = [found.start() + 1 for found in itertools.islice(re.finditer(rb"\nMODEL\b", data), MAX_MODELS + 1)]
    if len(starts) > MAX_MODELS:
        raise InputError(f"{name}: it has more than the limit of {MAX_MODELS:,} models in one file")
    blocks, completed = [data[start:stop] for start, stop in itertools.pairwise([0, *starts, len(data)])], []
    ends = np.cumsum([block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n") for block in blocks])
    ends[-1] += 1  # The last line may have no line end.
    places = [int(ends.searchsorted(model.sites["line"][0])) if len(model.sites) else -1 for model in models]
    receptors = Counter(places)
    for model, place in zip(models, places, strict=True):
        found: list[Ligand | str] = ["left out: the ligands, since no MODEL records say whose they are"]
        if place >= 0 and receptors[place] == 1:
            found = list(itertools.islice(submitted_ligands(blocks[place]), MAX_ADDED_LIGANDS + 1))
        if len(found) > MAX_ADDED_LIGANDS:
            found = [f"left out: the ligands, which are more than the limit of {MAX_ADDED_LIGANDS:,}"]
        header = replace(model.header, ligand_notes=tuple(item for item in found if isinstance(item, str)))
        ligands = tuple(item for item in found if isinstance(item, Ligand))
        completed.append(replace(model, header=header, ligands=ligands))
    return completed


def _with_confidence(model: ParsedModel, prediction: Prediction | None) -> ParsedModel:
    """The model with what its predictor says of it. A damaged table or side file costs only the pLDDT."""
    header = model.header
    if not (prediction or header.states_plddt):
        return model
    if prediction:
        header = replace(header, prediction=prediction, records=model.sites if prediction.pae_file else None)
    try:
        return replace(model, header=header, sites=model.sites if model.fault else with_plddt(model.sites, header))
    except InputError as error:
        return replace(model, header=replace(header, plddt_fault=str(error)))


def may_need_plddt_file(source: Source) -> bool:
    """Whether `parse` may turn to the side file. It does not if the file has the table or its first B-factors vary."""
    with contextlib.suppress(InputError):  # Parsing the file reports the fault.
        data = read_text(source)
        if LOCAL_METRICS in data:
            return False
        beginning = data[: data.find(b"\nATOM", data.find(b"\nATOM") + 4096) + 1 or None]
        return is_constant(parse(Source(source.name, beginning))[0].sites["b_factor"])
    return True


def _with_joined_copies(models: list[ParsedModel], is_named_assembly: bool) -> list[ParsedModel]:
    """A bad copy spoils its whole assembly, and so does a bad model that cannot be told from a copy."""
    header, sound = replace(models[0].header, is_assembly=True), [model for model in models if not model.fault]
    groups = group_copies([model.sites for model in sound], models[0].header, is_named_assembly=is_named_assembly)
    if len(sound) < len(models):
        is_assembly = len(groups) < len(sound) or (is_named_assembly and len(groups) < 2)
        return [next(model for model in models if model.fault)] if is_assembly else models
    return [
        replace(models[first], sites=join_copies([models[at].sites for at in (first, *copies)]), header=header)
        if copies
        else models[first]
        for first, *copies in groups
    ]


def _refuse_other_format(name: str, data: bytes, *, has_atoms: bool) -> None:
    if not has_atoms and is_sdf(name, data):
        raise InputError(
            f"{name}: it is an SDF or MOL file, which has no polymer. "
            + worded(
                "Give it to `foldgauge score` as a model of docking poses, or with --target-ligands or --model-ligands"
            )
        )
    if label := other_format(name, data, has_atoms=has_atoms):
        raise InputError(f"{name}: it is {label}, which foldgauge does not read; give a PDB or mmCIF file")


def _pdb_tables(name: str, data: bytes) -> tuple[list[tuple[records.Sites, Ints2]], Header]:
    """The atom records, and the text before the first."""
    sites, models, first_record, fills_column_21 = parse_pdb(np.frombuffer(data, np.uint8))
    if len(models) and (".pqr" in name.lower() or _CHARGE_AND_RADIUS.search(data, first_record, first_record + 4096)):
        _refuse_other_format(name, data[first_record:], has_atoms=True)
    if fills_column_21:
        assign_column_21(sites)
    return [(sites, models)], Header(data[:first_record], conect=conect_records(data))


def read_header(source: Source) -> Header:
    """The header of any file, even one that holds no protein."""
    data = read_text(source)
    return Header(data, is_mmcif(data))


def submitted_numbers(source: Source) -> tuple[int, ...]:
    """The number after `MODEL` for each model of a CASP submission. Empty for other files, and if numbers repeat."""
    with contextlib.suppress(InputError):  # Parsing the file reports the fault.
        if not source.prediction and _SUBMISSION.search(source.beginning(4096)):
            blocks = [block for block in re.split(rb"\n(?=MODEL|END)", source.read()) if b"\nATOM" in block]
            found = [re.match(rb"MODEL[ \t]+([0-9]{1,4})\b", block) for block in blocks]
            numbers = tuple(int(number[1]) for number in found if number)
            return numbers if len(set(numbers)) == len(blocks) else ()
    return ()


def is_mmcif(data: bytes) -> bool:
    return bool(_MMCIF.match(data))
