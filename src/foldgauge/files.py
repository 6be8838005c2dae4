"""Write a file whole or not at all."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block succeeds. A pipe or device is written directly."""
    if path.exists() and not path.is_file():
        yield path
        return
    final = path.resolve()
    scratch = final.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
    try:
        yield scratch
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def unused_name(text: str, used: set[str]) -> str:
    """A harmless file name like `text` that is not, in any letter case, among those `used`. It is added to them."""
    name = base = re.sub(r"[^\w.+-]", "_", text)[-100:].lstrip(".")
    while name.lower() in used:
        name = f"{base}_{len(used) + 1}" if name == base else f"{name}_"
    used.add(name.lower())
    return name
