"""The addresses of the views within a page."""

from urllib.parse import urlencode


def address(**view: str) -> str:
    """Link to a `group`, to a `unit`, or to a unit's `model`, each by the name that the page shows."""
    return f"#{urlencode(view, errors='backslashreplace')}"
