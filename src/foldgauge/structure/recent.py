"""Keep the results for a few recent models, since the next ones are often made of the same atoms."""

import threading
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_ATOMS = 50_000


class Recent(Generic[Key, Value]):
    """The latest entries that were put in, for use by several threads."""

    def __init__(self, size: int) -> None:
        self._size, self._entries, self._lock = size, dict[Key, Value](), threading.Lock()

    def get(self, key: Key) -> Value | None:
        return self._entries.get(key)

    def put(self, key: Key, value: Value, atoms: int) -> Value:
        """Return the value. It is not kept for a structure of so many `atoms` that it would take much memory."""
        if atoms <= _MOST_ATOMS:
            with self._lock:
                self._entries[key] = value
                if len(self._entries) > self._size:
                    del self._entries[next(iter(self._entries))]
        return value
