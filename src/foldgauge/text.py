"""Wording that messages in all layers share."""

from collections.abc import Sequence


def abridged(names: Sequence[str], most: int) -> str:
    """The first `most` names with commas between them, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
