"""The one way in which commands write: into an output folder that keeps a record, or to a file that the user names.

Both are checked before the work starts. No input is ever replaced, and no result of another command.
"""

import contextlib
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from ..errors import InputError
from .files import is_stream, replacing
from .folder_record import RECORD_FILE, Written, checksum, is_first_release_structure, read_record, write_record
from .folders import files_in
from .provenance import provenance
from .sources import is_other_file

REPORT = "report.html"
_DEEPEST = 3  # levels of a folder's results, as in other_runs/ptls_0.6/run.json
_log = logging.getLogger("foldgauge.run")


def require_replaceable(outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[object] = ()) -> None:
    """Refuse files that the user names if they are each other, inputs, or the results in an output folder.

    An input that is a folder stands for the structure files in it. Inputs that are no paths are passed over.
    """
    names = [output for output in outputs if output and not Path(output).is_char_device()]
    paths = {Path(os.path.realpath(name)): name for name in names}
    if len(paths) < len(names):
        raise InputError("two of the output options name the same file")
    _require_no_input(paths, inputs)
    for path, name in paths.items():
        if Path(name).is_dir():
            raise InputError(f"{name}: cannot be written (it is a folder)")
        if not is_stream(Path(name)):
            _require_writable(path.parent, name)
        if path.name.lower() == RECORD_FILE:
            raise InputError(f"{name}: that name is kept for the record of an output folder; choose another")
        for folder in path.parents[:_DEEPEST] if path.is_file() else ():
            if command := _writer_of(folder, path.relative_to(folder).as_posix()):
                raise InputError(f"{name} is a result of `foldgauge {command}` in its folder; choose another name")


def holds(folder: Path, command: str) -> bool:
    """Whether an output folder has files of this command."""
    return any(run.command == command and run.files for run in read_record(folder))


class OutputFolder:
    """A folder that the running command may write into. Making one refuses whatever is in the way, and writes nothing.

    `names` are the files, or patterns of files, that the command may write. `stored` are the patterns of those that it
    keeps there by itself as they finish. If the command `shared_with` wrote the report, that gets its command's name.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        names: Sequence[str],
        inputs: Iterable[object],
        *,
        stored: Sequence[str] = (),
        shared_with: str | None = None,
    ) -> None:
        self.path, self._names, self._stored, self._shared_with = Path(path), names, stored, shared_with
        self._command, inputs = provenance()["command"], _paths(inputs)
        subfolders = [pattern.partition("/")[0] for pattern in stored]
        if any(name.endswith(".html") for name in names):
            subfolders.append("figures")
        for subfolder in ("", *subfolders):
            _require_writable(self.path / subfolder, path)
        if not all(map(is_other_file, names)):
            real = Path(os.path.realpath(path))
            if holder := next((given for given in inputs if real.is_relative_to(os.path.realpath(given))), None):
                raise InputError(f"{path} is inside {holder}, where its files would be taken for input; choose another")
        runs = read_record(self.path)
        present = [name for pattern in names for name in self._matching(pattern)]
        figures = [name for run in runs if run.command == self._command for name in run.files if "/" in name]
        _require_no_input([self.path / name for name in (*present, *figures)], inputs)
        # A pattern may match very many files. Those untouched since this command's last run are not read now.
        record = self.path / RECORD_FILE
        if record.exists() and runs[0].command == self._command:
            recorded = {name for run in runs if run.command == self._command for name in run.files} - {*names}
            since = record.stat().st_mtime
            present = [name for name in present if name not in recorded or _touched(self.path / name) >= since]
        self._require_free(present, runs)

    @contextlib.contextmanager
    def writing(self, *, keep_earlier: bool = False) -> Iterator[Path]:
        """Yield an empty folder for the new results, which replace the old ones only if the block succeeds.

        The command's earlier files that have no successor are removed, unless `keep_earlier` is set.
        """
        from filelock import FileLock

        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", self.path) as scratch:
            yield Path(scratch)
            # Two runs may share the folder, and its files should all come from one of them.
            with FileLock(self.path / ".foldgauge.lock"):
                self._publish(Path(scratch), keep_earlier)

    def _publish(self, scratch: Path, keep_earlier: bool) -> None:
        runs = read_record(self.path)
        new = {path.relative_to(scratch).as_posix(): path for path in sorted(scratch.rglob("*")) if path.is_file()}
        for name in [name for name in new if not _matches(name, self._names) and not self._is_free(name, runs)]:
            path = self.path / name
            _log.warning("%s is not foldgauge's or was edited, so it stays. The new figure is in the report.", path)
            del new[name]
        self._require_free(new, runs)
        if REPORT in new and (sharer := self._sharer(runs)):
            sharer.files[f"{sharer.command}.html"] = sharer.files[REPORT]
            write_record(self.path, runs)
            (self.path / REPORT).replace(self.path / f"{sharer.command}.html")
        files = {name: checksum(path) for name, path in new.items()}
        latest = Written(**provenance(), files=files, stored=list(self._stored))
        # Until all files are in place the record has both the old and the new, so that a killed run can be repeated.
        write_record(self.path, [latest, *runs])
        for name, path in new.items():
            with replacing(self.path / name) as place:
                shutil.move(path, place)
        for run in runs:
            run.files = {name: value for name, value in run.files.items() if name not in new}
            if run.command == self._command and not keep_earlier:
                self._retire(run)
        write_record(self.path, [latest, *(run for run in runs if run.files)])

    def _retire(self, run: Written) -> None:
        """Remove an earlier run's files that have no successor."""
        unchanged = {name: value for name, value in run.files.items() if _is_unchanged(self.path, name, run)}
        run.files = unchanged if run.recognised else {}
        if run.files:
            names = ", ".join(run.files)
            _log.warning(
                "%s: these results of version 0.1.0 are outdated, and you may delete them: %s.", self.path, names
            )
        for name in unchanged.keys() - run.files:
            (self.path / name).unlink()

    def _matching(self, pattern: str) -> list[str]:
        if "*" not in pattern:
            return [pattern] if os.path.lexists(self.path / pattern) else []
        return sorted(path.relative_to(self.path).as_posix() for path in self.path.glob(pattern))

    def _sharer(self, runs: list[Written]) -> Written | None:
        return next((r for r in runs if r.command == self._shared_with and _is_unchanged(self.path, REPORT, r)), None)

    def _is_free(self, name: str, runs: list[Written]) -> bool:
        if not os.path.lexists(self.path / name):
            return True
        if writers := [run for run in runs if name in run.files]:
            return any(run.command == self._command and _is_unchanged(self.path, name, run) for run in writers)
        return is_first_release_structure(self.path / name)

    def _require_free(self, names: Iterable[str], runs: list[Written]) -> None:
        for name in names:
            if name == REPORT and (sharer := self._sharer(runs)):
                name = f"{sharer.command}.html"
            if self._is_free(name, runs):
                continue
            writer = next((run for run in runs if name in run.files), None)
            if writer is None:
                cause = "was not written there by foldgauge"
            elif _is_unchanged(self.path, name, writer):
                cause = f"is a result of `foldgauge {writer.command}`"
            else:
                cause = "has been changed since foldgauge wrote it"
            raise InputError(f"{self.path / name} {cause}, and is not replaced; move it, or choose another folder")


def _is_unchanged(folder: Path, name: str, run: Written) -> bool:
    path = folder / name
    return name in run.files and path.is_file() and not path.is_symlink() and checksum(path) == run.files[name]


def _touched(path: Path) -> float:
    """When the file was last written, or moved to this name."""
    return max(path.lstat().st_mtime, path.lstat().st_ctime)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(PurePosixPath("/", name).match(f"/{pattern}") for pattern in patterns)


def _writer_of(folder: Path, name: str) -> str | None:
    with contextlib.suppress(InputError, OSError):  # A record that cannot be read vouches for nothing.
        runs = read_record(folder)
        return next((run.command for run in runs if name in run.files or _matches(name, run.stored)), None)
    return None


def _paths(inputs: Iterable[object]) -> list[str]:
    return list(dict.fromkeys(os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)))


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for all names and links of one regular file."""
    with contextlib.suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
            return status.st_dev, status.st_ino
    return None


def _require_no_input(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    if existing := set(map(_identity, outputs)) - {None}:
        for file in (file for given in _paths(inputs) for file in files_in(given)):
            if _identity(file) in existing:
                raise InputError(f"an output would replace the input {file}; choose another name")


def _require_writable(folder: Path, name: object) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{name}: cannot be written ({nearest} is not a folder)")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{name}: cannot be written ({nearest} is read-only)")
