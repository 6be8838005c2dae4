"""Download and cache a PDB entry's files from the wwPDB archive and PDB-REDO."""

import contextlib
import logging
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ..errors import InputError
from ..structure.header import Experiment, entry_id
from .files import replacing
from .reading import read_header
from .sources import MAX_BYTES, Source

TIMEOUTS = (10, 30)  # s, to connect and between two pieces of a reply
MAX_SECONDS = 300  # for one file
CACHE_DAYS = 30  # Copies expire, because entries are revised now and then.
RETRY = Retry(total=2, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), respect_retry_after_header=False)
_log = logging.getLogger("foldgauge")


@dataclass(frozen=True)
class Service:
    name: str
    variable: str
    address: str
    folder: str


ARCHIVE = Service("the wwPDB archive", "FOLDGAUGE_PDB_URL", "https://files.wwpdb.org", "wwpdb")
PDB_REDO = Service("PDB-REDO", "FOLDGAUGE_PDB_REDO_URL", "https://pdb-redo.eu", "pdb-redo")


class _UnavailableError(InputError):
    pass


@dataclass(frozen=True)
class Entry:
    """`reflections` is None for NMR."""

    coordinates: Path
    reflections: Path | None
    origin: str


def experiment_of(source: Source) -> Experiment | None:
    """Return the file's kind of experiment, or None if it names none. A method that gives no ensemble is an error."""
    header = read_header(source)
    if header.method and not header.experiment:
        raise InputError(
            f"{source.name}: its method is {header.method:.60}, and ensembles come only from NMR or X-ray data. "
            "You can still score models against it"
        )
    return header.experiment


def fetch_entry(pdb_id: str) -> Entry:
    """Download an entry. For a crystal, the model and reflections are both PDB-REDO's, or else both the archive's."""
    code = entry_id(pdb_id)
    coordinate_paths, reflection_paths = _archive_paths(code)
    deposited = _download(ARCHIVE, *coordinate_paths)
    if not deposited:
        raise InputError(f"the wwPDB archive has no entry {code}. Check the id: it may be obsolete or not yet released")
    if experiment_of(Source(code, deposited.read_bytes())) != "xray":
        return Entry(deposited, None, ARCHIVE.name)
    origin = ARCHIVE.name
    try:
        model = _download(PDB_REDO, f"db/{code}/{code}_final.cif")
        if model and (reflections := _download(PDB_REDO, f"db/{code}/{code}_final.mtz")):
            return Entry(model, reflections, PDB_REDO.name)
    except _UnavailableError:
        origin += ", as PDB-REDO is not answering"
    if reflections := _download(ARCHIVE, *reflection_paths):
        return Entry(deposited, reflections, origin)
    raise InputError(
        f"{code} is a crystal structure without deposited reflections, so it cannot be refined. Give your own "
        "reflections with the model, or compare models by the published SDs"
    )


def _archive_paths(code: str) -> tuple[list[str], list[str]]:
    """Return the paths of an entry's coordinates, and those of its reflections, in each layout that may hold them."""
    extended = f"pdb_0000{code}" if len(code) == 4 else code
    stem = f"pub/wwpdb/pdb/data/entries/{code[-3:-1]}/{extended}/structures/{extended}"
    coordinates, reflections = [f"{stem}.cif.gz"], [f"{stem}-sf.cif.gz"]
    if len(code) == 4:
        divided = "pub/pdb/data/structures/divided"  # The wwPDB keeps this layout until 21 July 2027.
        coordinates.insert(0, f"{divided}/mmCIF/{code[1:3]}/{code}.cif.gz")
        reflections.insert(0, f"{divided}/structure_factors/{code[1:3]}/r{code}sf.ent.gz")
    return coordinates, reflections


def cache_folder() -> Path:
    return Path(os.environ.get("FOLDGAUGE_DOWNLOADS") or platformdirs.user_cache_path("foldgauge") / "downloads")


def trim_cache(most_bytes: float) -> None:
    """Remove the oldest copies until the others take no more than this."""
    copies = []
    for path in (path for service in (ARCHIVE, PDB_REDO) for path in (cache_folder() / service.folder).glob("[!.]*")):
        with contextlib.suppress(OSError):  # Another process may be trimming too.
            copies.append((path.stat().st_mtime, path.stat().st_size, path))
    for _, size, path in sorted(copies, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            with contextlib.suppress(OSError):
                path.unlink()


def _download(service: Service, *paths: str) -> Path | None:
    """Return the cached copy of a file that may be at any of the paths, or None if the service has no such file.

    The copy is named after the first path, whichever has the file. An old copy is used while the service is down.
    """
    copy = cache_folder() / service.folder / paths[0].rpartition("/")[2]
    if copy.exists() and time.time() - copy.stat().st_mtime < CACHE_DAYS * 86_400:
        return copy
    try:
        content = _get_any(service, paths)
    except _UnavailableError:
        if not copy.exists():
            raise
        _log.warning("An older copy of %s is used, because %s is not answering.", copy.name, service.name)
        return copy
    if content is None:
        return None
    with replacing(copy) as scratch:
        scratch.write_bytes(content)
    return copy


def _get_any(service: Service, paths: tuple[str, ...]) -> bytes | None:
    """Return the file from the first path that gives it, or None if the service says of every path that it has none."""
    failures = []
    for path in paths:
        try:
            if content := _get(service, path):
                return content
        except _UnavailableError as error:
            failures.append(error)
    if len(failures) == len(paths):
        raise failures[-1]
    if failures:
        raise _UnavailableError(f"{failures[0]}. Its other layout has no such file, so check the id too")
    return None


def _get(service: Service, path: str) -> bytes | None:
    def unavailable(cause: str) -> InputError:
        # The address stays out of the message, which a server shows to visitors.
        return _UnavailableError(f"{service.name} is not answering ({cause}). Try again later, or give the files")

    address = (os.environ.get(service.variable) or service.address).rstrip("/")
    content, start = bytearray(), time.monotonic()
    try:
        with requests.Session() as session:
            session.mount(address, HTTPAdapter(max_retries=RETRY))
            reply = session.get(f"{address}/{path}", timeout=TIMEOUTS, stream=True)
            if reply.status_code in (404, 410):
                return None
            if reply.status_code != 200:
                raise unavailable(f"HTTP status {reply.status_code}")
            for piece in reply.iter_content(2**14):
                content += piece
                if len(content) > MAX_BYTES or time.monotonic() - start > MAX_SECONDS:
                    raise unavailable(f"the file takes over {MAX_BYTES >> 20} MiB or {MAX_SECONDS} s")
    except requests.RequestException as error:
        raise unavailable(type(error).__name__) from None
    # A proxy's page, a maintenance page or a cut gzip file must not enter the cache.
    with contextlib.suppress(InputError):
        if re.match(rb"MTZ |\s*(#.*\s+)*data_", Source(service.name, bytes(content)).read()[:4096]):
            return bytes(content)
    raise unavailable("it sent something other than the file")
