"""A child process that runs the command on one job after another, and that can be killed to end a job."""

import contextlib
import importlib
import json
import logging
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ..cli import bar
from ..cli.main import run
from ..errors import InputError
from ..io.archives import members
from ..io.files import write_file
from ..io.layouts import SIDE_FILE
from ..io.sources import ARCHIVES, Source
from .job import LOG, RESULTS, UNPACKED, Job
from .limits import Limits

_PROGRESS_SECONDS = 0.2


def work(pipe: Connection, limits: Limits, refining: bool) -> None:
    """Receive jobs with their folders and threads. For each, send tuples of progress, then its record's changes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    last = 0.0

    def report(done: int, total: int | None, remark: str = "") -> None:
        nonlocal last
        if time.monotonic() - last > _PROGRESS_SECONDS:
            last = time.monotonic()
            pipe.send((done, total, remark))

    bar.WATCHER.set(report)
    # Loading these while idle takes two seconds off the first job.
    for module in ("workflows.ensembles", "report.target", "web.commands"):
        importlib.import_module(f"foldgauge.{module}")
    importlib.import_module("foldgauge.kernels.jit").compile_all()
    if hasattr(os, "nice"):  # Serving pages has priority. Any sooner, and a busy machine would start workers slowly.
        os.nice(15 if refining else 5)
    pipe.send("ready")
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            job, folder, threads = pipe.recv()
            with contextlib.chdir(folder):
                changes = _attempt(job, limits, threads)
            pipe.send(changes)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _attempt(job: Job, limits: Limits, threads: int) -> dict[str, Any]:
    from .commands import OPTIONAL_TABLES, as_one, command  # The server itself need not load the readers.
    from .contents import contents

    try:
        if job.pdb_id and not job.inputs:
            return _fetch(job.pdb_id, limits)
        _require_size(job, limits)
        if job.kind == "target":
            write_file(Path(RESULTS, "target.json"), json.dumps(contents(as_one(job, "target"))).encode())
            return {"state": "done"}
        shutil.rmtree(UNPACKED, ignore_errors=True)  # An interrupted run may have left it.
        with (
            Path(LOG).open("w", 1, "utf-8", "backslashreplace") as log,
            Path(os.devnull).open("w", encoding="utf-8", errors="backslashreplace") as nowhere,
            contextlib.redirect_stderr(log),
            contextlib.redirect_stdout(nowhere),
        ):
            status = run([*command(job), f"--threads={threads}"])
        if status < 2:
            for table in OPTIONAL_TABLES.values():
                if job.kind == "scores" and table.read_bytes().count(b"\n") < 2:
                    table.unlink()  # The target has no interface, or no ligand.
            return {"state": "done"}
        raise InputError(Path(LOG).read_text("utf-8").rpartition("foldgauge: ")[2].strip())
    except InputError as error:
        return {"state": "failed", "message": str(error)[:2000]}
    except Exception:
        logging.getLogger("foldgauge").error("A job failed:\n%s", traceback.format_exc())
        sys.stderr.flush()
        return {"state": "failed", "message": "foldgauge has a fault here. The server's operator can see the details"}


def _fetch(pdb_id: str, limits: Limits) -> dict[str, Any]:
    """Download an entry, and return the changes that queue the job again as if the files had been uploaded."""
    from ..io.downloads import cache_folder, fetch_entry, trim_cache

    try:
        entry, inputs = fetch_entry(pdb_id), {}
        for role, path in {"coordinates": entry.coordinates, "reflections": entry.reflections}.items():
            if path:
                Path(role).mkdir(exist_ok=True)
                inputs[role] = [str(shutil.copyfile(path, f"{role}/{path.name}"))]
    except InputError as error:  # A visitor must not learn the server's paths.
        raise InputError(str(error).replace(str(cache_folder()), "downloads")) from None
    finally:
        trim_cache(limits.downloads_mb * 2**20)
    return {"state": "queued", "inputs": inputs, "origin": entry.origin}


def _files_in(upload: str) -> Iterable[Source]:
    """Its structures, and a tar archive's side files. A search would first put all of these aside on the disk."""
    if not upload.lower().endswith(ARCHIVES):
        return [Source(upload)]
    return (file for file, is_other in members(upload, SIDE_FILE.search) if not is_other or file.content)


def _require_size(job: Job, limits: Limits) -> None:
    size = 0
    for source in (file for paths in job.inputs.values() for path in paths for file in _files_in(path)):
        with contextlib.suppress(InputError):  # The command gives an unreadable file an error row.
            size += len(source.read())
        if size > limits.unpacked_mb * 2**20:
            raise InputError(f"the files unpack to over the limit of {limits.unpacked_mb:g} MiB. Send fewer at a time")
