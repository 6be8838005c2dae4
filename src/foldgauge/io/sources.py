"""A structure file's name and bytes, and the one function by which commands find such files."""

import contextlib
import importlib
import io
import logging
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from isal import isal_zlib

from ..errors import InputError
from ..text import COMPRESSIONS
from .prediction import Prediction

MAX_BYTES = 256 * 2**20  # of one file, as stored and decompressed

ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# The module that reads each kind of compressed file, and how such a file begins. pzstd begins with a frame to skip.
_DECOMPRESSORS = {
    "isal.igzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9](1AY|\x17rE)"),
    "lzma": re.compile(rb"\xfd7zXZ"),
    ZSTD: re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_COMPRESSED = re.compile(b"|".join(signature.pattern for signature in _DECOMPRESSORS.values()))
COMPRESSED_ENDING = rf"(?:\.(?:{'|'.join(COMPRESSIONS)}))?"
_STRUCTURE = r"\.(?:pdb[0-9]*|ent|cif|mmcif|bcif)"
STRUCTURE_ENDING = rf"(?i){_STRUCTURE}{COMPRESSED_ENDING}$"
"""A pattern for `re` and polars that finds the end of a structure file's name, such as `.cif` or `.pdb1.gz`."""
_ASSEMBLY_ENDING = re.compile(rf"(?i)\.pdb[0-9]+{COMPRESSED_ENDING}$")
_TRAJECTORY = r"\.(xtc|trr|dcd|gro)"
_TRAJECTORY_ENDING = re.compile(rf"(?i){_TRAJECTORY}{COMPRESSED_ENDING}$")
TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")
ARCHIVES = (*TAR_ENDINGS, ".zip")
_OTHER_ENDINGS = """
    a3m afa aln bib bibtex cfg ckpt css csv db doc docx done err fa faa fas fasta ffdata ffindex gif h5 hhr htm html ini
    ipynb jpeg jpg js json jsonl log m8 md mol mol2 mrc mtz npy npz out parquet pdf pickle pkl pml png pqt pse pt py
    rst sd sdf sh sto svg toml tsv txt xls xlsx xml yaml yml
    cpt edr itp mdp ndx psf top tpr xvg
"""
OTHER_ENDINGS = frozenset(_OTHER_ENDINGS.split())
# What predictors leave beside their models: AlphaFold Server's and ColabFold's templates, and Boltz's training logs.
_BY_PRODUCTS = re.compile(r"_template_hit_[0-9]+_chains_|(^|/)(templates_1[0-9]{2}/|events\.out\.tfevents\.)")
DAMAGED = (OSError, EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Source:
    """A file on disk, an archive member with its content, or the reason why either cannot be read.

    The parts of `name` are separated by `/` on every platform, so other code may split it there.
    """

    name: str
    content: bytes | None = None
    fault: str = ""
    is_named_assembly: bool = False
    """Whether the name ends like `.pdb1`, which says that its models may be the copies in one assembly."""
    prediction: Prediction | None = None
    """Set for a model that was found in a predictor's folder or archive."""
    load: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)
    """Reads an archive member whose content is not held, such as a prediction's side file."""
    ligand_files: tuple["Source", ...] = ()
    """The files beside it whose ligands take the place of those in it."""
    trajectory_format: str = ""
    """`xtc`, `trr`, `dcd` or `gro`, if the name ends so."""
    topologies: tuple["Source", ...] = ()
    """The files of which one names the atoms of this trajectory."""
    stride: int = 1
    """Only every so many of its frames or models are read."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name.replace(os.sep, "/"))
        object.__setattr__(
            self, "is_named_assembly", self.is_named_assembly or bool(_ASSEMBLY_ENDING.search(self.name))
        )
        if ending := _TRAJECTORY_ENDING.search(self.name):
            object.__setattr__(self, "trajectory_format", ending[1].lower())

    def stored(self, limit: int | None = None) -> bytes:
        """The content, still compressed if it is."""
        limit = limit or MAX_BYTES
        if self.fault:
            raise InputError(f"{self.name}: {self.fault}")
        if self.content is not None:
            return self.content
        try:
            data = self.load() if self.load else _file_content(self.name, limit)
        except (*DAMAGED, RuntimeError, ValueError) as error:
            raise InputError(f"{self.name}: {fault_of(error)}") from None
        if data is None or len(data) > limit:
            raise InputError(f"{self.name}: {too_large(limit)}")
        return data

    def in_memory(self, name: str | None = None) -> "Source":
        """This file with its content, to be read where the disk is out of reach. Another name changes no result."""
        from .reading import may_need_plddt_file  # These modules import this one.
        from .simulation_files import require_extra

        if self.trajectory_format:  # The lack of the extra must not be stored as the file's result.
            require_extra(self.name)
        # A ligand's id, and a topology's name in a stored reason, is its file's name without the folder.
        ligands, topologies = (
            tuple(file.in_memory(file.name.rpartition("/")[2]) for file in files)
            for files in (self.ligand_files, self.topologies)
        )
        loaded = replace(
            self, name=name or self.name, content=self.stored(), ligand_files=ligands, topologies=topologies
        )
        if not self.prediction:
            return loaded
        side = self.prediction.plddt_file
        try:  # The side file's name appears in stored reasons, so it has no path.
            side = Source("the pLDDT file", side.stored()) if side and may_need_plddt_file(loaded) else None
        except InputError:
            side = Source("the pLDDT file", fault="it cannot be read")
        return replace(loaded, prediction=replace(self.prediction, pae_file=None, plddt_file=side))

    def key_parts(self) -> tuple[bytes | str, ...]:
        """All that a result can depend on, for the key under which it is stored."""
        parts: list[bytes | str] = (
            [self.content or b"", "assembly"] if self.is_named_assembly else [self.content or b""]
        )
        if self.prediction and self.prediction.predictor:  # The folder is evidence that the B-factors are pLDDT.
            side = self.prediction.plddt_file
            parts += ["predicted", side.fault, side.content or b""] if side else ["predicted"]
        for file in self.ligand_files:
            parts += ["ligands", file.name, file.content or b""]
        if self.trajectory_format:
            parts += [self.trajectory_format, *(part for file in self.topologies for part in file.key_parts())]
        if self.stride > 1:
            parts.append(f"stride {self.stride}")
        return tuple(parts)

    def beginning(self, size: int) -> bytes:
        """The first bytes of the decompressed content, at little cost."""
        return self._decompressed(self.stored(), size)

    def read(self, limit: int | None = None) -> bytes:
        """The decompressed content."""
        limit = limit or MAX_BYTES
        data = self._decompressed(self.stored(limit), limit + 1)
        if len(data) > limit:
            raise InputError(f"{self.name}: {too_large(limit)}")
        return data

    def _decompressed(self, data: bytes, size: int) -> bytes:
        """No more than `size` bytes. They are read in pieces, since a stream sets aside all that it is asked for."""
        if not is_compressed(data):
            return data[:size]
        pieces = []
        try:
            with decompressing(io.BytesIO(data)) as stream:
                while piece := stream.read(min(size, 2**20 + 16 * len(data))):
                    pieces.append(piece)
                    size -= len(piece)
        except DAMAGED as error:
            raise InputError(f"{self.name}: {fault_of(error)}") from None
        return b"".join(pieces)


def _file_content(name: str, limit: int) -> bytes | None:
    with open(name, "rb") as file:  # noqa: PTH123
        size = os.fstat(file.fileno()).st_size
        return None if size > limit else file.read(size or limit + 1)


def is_compressed(data: bytes) -> bool:
    return bool(_COMPRESSED.match(data))


@contextlib.contextmanager
def decompressing(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content of a file, which its first bytes show to be compressed or not."""
    start = file.read(8)
    file.seek(0)
    name = next((name for name, signature in _DECOMPRESSORS.items() if signature.match(start)), None)
    if name is None:
        yield file
        return
    module = importlib.import_module(name)
    damaged = (module.ZstdError,) if name == ZSTD else ()  # `DAMAGED` cannot list it without importing it.
    try:
        with module.open(file) as stream:
            yield stream
    except damaged as error:
        raise OSError(str(error)) from None


def without_compression(name: str) -> str:
    """`m.pdb` for `m.pdb.gz`."""
    stem, dot, ending = name.rpartition(".")
    return stem if dot and ending.lower() in COMPRESSIONS else name


def without_archive_ending(name: str) -> str:
    """`run` for `run.tar.gz`."""
    return next((name[: -len(ending)] for ending in ARCHIVES if name.lower().endswith(ending)), name)


def without_endings(name: str) -> str:
    """`m` for `m.pdb.gz`, and `m#2` for the second model in it, `m.pdb.gz#2`."""
    return re.sub(rf"(?i)(?:{_STRUCTURE}|{_TRAJECTORY})?{COMPRESSED_ENDING}(?=(?:#[0-9]+)?$)", "", name)


def too_large(limit: int) -> str:
    return f"larger than the limit of {limit >> 20} MiB, stored or decompressed"


def find_sources(path: str | os.PathLike[str], *, tally: dict[str, int] | None = None) -> Iterator[Source]:
    """The file itself, or the structure files of a folder or an archive.

    Predictions come first, each once: jobs in natural order, and a job's most confident sample first. Other structure
    files follow, in a folder's natural order or an archive's stored order.
    The number of files passed over is logged, or else entered in `tally`.
    """
    name = os.fspath(path)
    if not (os.path.isdir(name) or name.lower().endswith(ARCHIVES)):  # noqa: PTH112
        is_in_archive = any(f"{ending}/" in name.lower() for ending in ARCHIVES)
        yield (is_in_archive and _member(name)) or Source(name)
        return
    from .search import search

    found = passed_over = 0
    for source in search(name):
        if source is None:
            passed_over += 1
        else:
            found += 1
            yield source
    if passed_over and tally is not None:
        tally[name] = passed_over
    elif passed_over:
        logging.getLogger("foldgauge").warning("%s: passed over %d hidden or non-structure files", name, passed_over)
    if not found:
        yield Source(name, fault="holds no structure files")


def _member(name: str) -> Source | None:
    """The file in an archive that tables call by this name, such as `models.zip/first.cif`."""
    path = Path(name)
    archives = (folder for folder in path.parents if folder.name.lower().endswith(ARCHIVES) and folder.is_file())
    members = (source for archive in archives for source in find_sources(archive, tally={}))
    return next((source for source in members if Path(source.name) == path), None)


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted so that `model_2` comes before `model_10`."""
    return sorted(names, key=lambda name: (natural_key(name), name))


def natural_key(name: str) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def is_other_file(name: str) -> bool:
    """Whether a path inside a folder or archive is hidden, a predictor's by-product, or by its ending no structure."""
    parts = name.lower().split("/")
    hidden = any(part == "__macosx" or (part.startswith(".") and part.strip(".")) for part in parts)
    stem, _, ending = without_compression(parts[-1]).rpartition(".")
    return hidden or bool(_BY_PRODUCTS.search(name)) or (bool(stem) and ending in OTHER_ENDINGS)


def fault_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"cannot be unpacked ({str(error).splitlines()[0].rstrip(':') if str(error) else 'it is cut short'})"
