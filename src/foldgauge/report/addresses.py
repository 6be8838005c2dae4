"""The ways from a page to more about a model: the addresses of views within the page, and a command."""

import dataclasses
import functools
import shlex
from urllib.parse import urlencode

from ..options import Options, Selection


def address(**view: str) -> str:
    """Link to a `group`, to a `unit`, or to a unit's `model`, each by the name that the page shows."""
    return f"#{urlencode({kind: name for kind, name in view.items() if name}, errors='backslashreplace')}"


def explain_command(target: str, model: str, selection: Selection, options: Options) -> str:
    files = (shlex.quote(f"./{path}" if path.startswith("-") else path) for path in (target, model))
    return f"foldgauge explain {' '.join(files)} -o explained{_flags(selection)}{_flags(options)}"


@functools.lru_cache(maxsize=64)
def _flags(settings: Selection | Options) -> str:
    values = {field: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    given = {field.name.replace("_", "-"): value for field, value in values.items() if value != field.default}
    return "".join(f" --{name}={shlex.quote(str(value))}" for name, value in given.items())
