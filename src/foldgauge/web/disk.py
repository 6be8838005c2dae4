"""Share files between jobs, and count the space that all of them take."""

import contextlib
import os
import shutil
from collections import Counter
from pathlib import Path

_BLOCK = 4096  # bytes, of which even a tiny file takes one
Files = set[tuple[int, int]]
"""Each file's inode and size, which all of its hard links have in common."""


def share(source: str | Path, copy: str | Path) -> None:
    """Give a file a second name, so that either job can be deleted. No job changes a file in place."""
    try:
        os.link(source, copy)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(source, copy)


def files_under(folder: Path) -> Files:
    found = Files()
    for parent, folders, files in os.walk(folder):
        for name in (".", *folders, *files):
            with contextlib.suppress(FileNotFoundError):  # A running job renames its files.
                status = Path(parent, name).stat()
                found.add((status.st_ino, -(-status.st_size // _BLOCK) * _BLOCK))
    return found


class Disk:
    """Each job's files when it was submitted or finished, so that a running job's output counts only against itself."""

    def __init__(self) -> None:
        self._files: dict[str, Files] = {}
        self._users = Counter[tuple[int, int]]()
        self.used = 0

    def growth(self, files: Files) -> int:
        """The bytes of those files that no job has yet."""
        return sum(file[1] for file in files if file not in self._users)

    def add(self, identity: str, files: Files) -> None:
        self.remove(identity)
        self.used += self.growth(files)
        self._files[identity] = files
        self._users.update(files)

    def remove(self, identity: str) -> None:
        for file in self._files.pop(identity, ()):
            self._users[file] -= 1
            if not self._users[file]:
                del self._users[file]
                self.used -= file[1]
