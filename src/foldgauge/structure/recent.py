"""Keep the results for a few recent models, since the next ones are often made of the same atoms."""

import threading
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_ENTRIES, _MOST_ATOMS = 64, 200_000


class Recent(Generic[Key, Value]):
    """The latest entries that were put in, for use by several threads. An entry's size is that of its structure."""

    def __init__(self) -> None:
        self._entries, self._atoms, self._lock = dict[Key, tuple[Value, int]](), 0, threading.Lock()

    def get(self, key: Key) -> Value | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Key, value: Value, atoms: int) -> Value:
        """Return the value, and keep it unless it is too large."""
        if atoms <= _MOST_ATOMS:
            with self._lock:
                self._atoms += atoms - self._entries.pop(key, (value, 0))[1]
                self._entries[key] = value, atoms
                while len(self._entries) > _MOST_ENTRIES or self._atoms > _MOST_ATOMS:
                    self._atoms -= self._entries.pop(next(iter(self._entries)))[1]
        return value
