"""List and read the members of zip and tar archives."""

import bz2
import contextlib
import functools
import importlib
import os
import struct
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from . import sources
from .folders import Listed
from .layouts import SIDE_FILE
from .sources import ARCHIVES, DAMAGED, TAR_ENDINGS, Source, decompressing, fault_of, is_other_file, too_large

MAX_SKIPPED_BYTES = 4 * 2**30  # of a tar member, which must be decompressed even to be passed over
ZIP_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the name and the extra field, which follow it.
_SIDE_FILES_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Extent:
    """Reads a member of an uncompressed tar archive where it lies."""

    archive: str
    offset: int
    size: int

    def __call__(self) -> bytes:
        with Path(self.archive).open("rb") as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if len(data) < self.size:
            raise EOFError
        return data


class Spool:
    """Keeps members of a tar archive for later: the first bytes in memory, the rest compressed in a temporary file."""

    def __init__(self, memory: int) -> None:
        self.memory_left = memory
        self._lock = threading.Lock()

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def keep(self, source: Source) -> Source:
        """A source that gives the same content for as long as it lives."""
        if source.content is None:
            return source
        self.memory_left -= len(source.content)
        if self.memory_left >= 0:
            return source
        if isinstance(source.load, _Extent):
            return replace(source, content=None)
        packed = importlib.import_module(sources.ZSTD).compress(source.content, 1)
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(packed)
        except OSError as error:
            return Source(source.name, fault=f"cannot be kept in the folder for temporary files ({fault_of(error)})")
        return Source(source.name, load=functools.partial(self._read, offset, len(packed)))

    def _read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            packed = self._file.read(size)
        return bytes(importlib.import_module(sources.ZSTD).decompress(packed))


def members(archive: str, is_needed: Callable[[str], object]) -> Iterator[Listed]:
    """The files in their stored order, and then the archive itself with a fault if it is damaged.

    A tar archive is read as a stream, so its models come with their content, as do the other files whose names
    `is_needed` accepts. Side files, and all members of a zip archive, have a `load` that works in any process.
    """
    try:
        if archive.lower().endswith(TAR_ENDINGS):
            yield from _tar(archive, lambda name, is_other: not is_other or is_needed(name))
        else:
            yield from _zip(archive)
    except (*DAMAGED, NotImplementedError, ValueError) as error:
        yield Source(archive, fault=fault_of(error)), False


def _member(archive: str, member: str, size: int, load: Callable[[], bytes], fault: str) -> Listed:
    if size > sources.MAX_BYTES:
        fault = too_large(sources.MAX_BYTES)
    elif member.lower().endswith(ARCHIVES):
        fault = "an archive inside an archive is not opened"
    return Source(f"{archive}/{member.removeprefix('./')}", fault=fault, load=load), is_other_file(member)


def _tar(name: str, is_read: Callable[[str, bool], object]) -> Iterator[Listed]:
    with Path(name).open("rb") as stored, decompressing(stored) as stream, tarfile.TarFile(fileobj=stream) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory grows with the archive
            if member.size > MAX_SKIPPED_BYTES:
                raise tarfile.TarError(f"{member.name} is over the limit of {MAX_SKIPPED_BYTES >> 30} GiB")
            if member.isdir():
                continue
            load: Callable[[], bytes]
            if stream is stored and not member.issparse():
                load = _Extent(name, member.offset_data, member.size)
            else:
                load = functools.partial(_tar_side_file, name, member.name.removeprefix("./"))
            fault = "" if member.isfile() else "not a regular file"
            source, is_other = _member(name, member.name, member.size, load, fault)
            if not source.fault and is_read(source.name, is_other) and (file := archive.extractfile(member)):
                source = replace(source, content=file.read())
            yield source, is_other
        # tarfile takes a cut at a header for the end. Reading on brings out a missing end mark or a wrong checksum.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(2**20)[: tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it has no end mark")


def _tar_side_file(archive: str, member: str) -> bytes:
    status = Path(archive).stat()
    with _SIDE_FILES_LOCK:
        files = _tar_side_files(archive, status.st_ino, status.st_size, status.st_mtime_ns)
    if (file := files.get(Source(f"{archive}/{member}").name)) is None:
        raise EOFError
    return file.stored()


@functools.lru_cache(maxsize=64)
def _tar_side_files(archive: str, *_version: int) -> dict[str, Source]:
    """A compressed tar archive can only be read from its start, so one pass keeps all of its side files."""
    spool, files = Spool(memory=0), {}
    with contextlib.suppress(*DAMAGED):  # The search has reported the damage, and the files before it are whole.
        for file, _ in _tar(archive, lambda name, _: SIDE_FILE.search(name)):
            if file.content is not None:
                files[file.name] = spool.keep(file)
    return files


def _zip(name: str) -> Iterator[Listed]:
    with zipfile.ZipFile(name) as archive:
        listed = archive.infolist()
    for member in listed:
        inner = member.filename.replace("\\", "/")  # Some Windows programs write backslashes.
        if not inner.endswith("/"):
            fault = "cannot be unpacked (it is encrypted)" if member.flag_bits & 1 else ""
            yield _member(name, inner, member.file_size, functools.partial(_zip_member, name, member), fault)


def _zip_member(archive: str, member: zipfile.ZipInfo) -> bytes:
    """Opening a `ZipFile` for each member would parse the list of all members each time."""
    with Path(archive).open("rb") as file:
        return zip_content(file, member)


def zip_content(file: IO[bytes], member: zipfile.ZipInfo) -> bytes:
    """A member of the zip archive in `file`. Little more is unpacked than the size that the archive states for it."""
    file.seek(member.header_offset)
    file.seek(sum(ZIP_HEADER.unpack(file.read(ZIP_HEADER.size).ljust(ZIP_HEADER.size))), os.SEEK_CUR)
    # Except with deflate, zipfile unpacks all that it reads. Its least is 4 KiB, which in bzip2 can hold gigabytes.
    if member.compress_type == zipfile.ZIP_BZIP2:
        with bz2.open(file) as unpacked:
            content = unpacked.read(member.file_size)
        if zlib.crc32(content) != member.CRC:
            raise zipfile.BadZipFile(f"Bad CRC-32 for file {member.filename!r}")
        return content
    with zipfile.ZipExtFile(file, "r", member) as stream:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return stream.read(member.file_size + 1)
        return b"".join(iter(lambda: stream.read1(4096), b""))
