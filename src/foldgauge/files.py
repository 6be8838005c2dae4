"""Write a file whole or not at all."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import InputError

PAGE_ENDINGS = (".html", ".htm")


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


def require_spared(inputs: Iterable[object], *outputs: str | os.PathLike[str] | None) -> None:
    """Refuse an output that is one of the input files. Inputs that are no paths are passed over."""
    existing = [path for path in outputs if path and os.path.isfile(path)]  # noqa: PTH113
    for given in inputs if existing else ():
        if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113, SIM102
            if any(Path(given).samefile(path) for path in existing):
                raise InputError(f"an output would replace the input {given}; choose another name")


def require_page_name(path: str | os.PathLike[str]) -> None:
    """A report's name that was forgotten before a list of models would otherwise cost the first of them."""
    if Path(path).suffix.lower() not in PAGE_ENDINGS:
        raise InputError(f"{path}: a report's name must end in .html")


def unused_name(text: str, used: set[str]) -> str:
    """A harmless file name like `text` that is not, in any letter case, among those `used`. It is added to them."""
    name = base = re.sub(r"[^\w.+-]", "_", text)[-100:].lstrip(".")
    while name.lower() in used:
        name = f"{base}_{len(used) + 1}" if name == base else f"{name}_"
    used.add(name.lower())
    return name
