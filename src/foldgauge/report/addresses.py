"""The ways from a page to more about a model: the addresses of views within the page, and a command."""

import dataclasses
import functools
import re
import shlex
from urllib.parse import urlencode

from ..options import Options, Selection


def address(**view: str) -> str:
    """Link to a `group`, to a `unit`, or to a unit's `model`, each by the name that the page shows."""
    return f"#{urlencode({kind: name for kind, name in view.items() if name}, errors='backslashreplace')}"


def explain_command(target: str, model: str, selection: Selection, options: Options) -> str:
    """`model` is a name as in the table of `score`, which ends like `#3` for one of a file's several models."""
    file, number = re.fullmatch("(?s)(.*?)(?:#([0-9]+))?", model).groups()  # type: ignore[union-attr]
    files = " ".join(shlex.quote(f"./{path}" if path.startswith("-") else path) for path in (target, file))
    place = f" --model-number={number}" if number else ""
    return f"foldgauge explain {files} -o explained{place}{_flags(selection)}{_flags(options)}"


@functools.lru_cache(maxsize=64)
def _flags(settings: Selection | Options) -> str:
    values = {field: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    given = {field.name.replace("_", "-"): value for field, value in values.items() if value != field.default}
    given.pop("stride", None)  # The number of a model counts all frames.
    return "".join(f" --{name}={shlex.quote(str(value))}" for name, value in given.items())
