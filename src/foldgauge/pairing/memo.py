"""Share intermediate results between measures."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar

Value = TypeVar("Value")


class Memo:
    """A read-only object that keeps what is derived from it.

    A derived value must depend only on the object and the arguments.
    """

    _values: dict[Hashable, Any]
    _lock: threading.RLock

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes, _values={}, _lock=threading.RLock())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def derived(self: Self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `function(self, *arguments)`, which is computed once even if several threads ask for it."""
        key = (function, *arguments)
        if key not in self._values:
            with self._lock:
                if key not in self._values:
                    self._values[key] = function(self, *arguments)
        return self._values[key]  # type: ignore[no-any-return]

    def known(self, function: Callable[..., Value], *arguments: Hashable) -> Value | None:
        """Return the derived value if it has been computed."""
        return self._values.get((function, *arguments))

    def _replace(self, **changes: Any) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, **changes, _values={}, _lock=threading.RLock())
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_values", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Memo.__init__(self, **state)
