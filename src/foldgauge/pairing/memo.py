"""Share intermediate results between measures."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar, cast

Value = TypeVar("Value")


class Memo:
    """Lets an object keep what is derived from it. A derived value must depend only on the object and the arguments."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def derived(self: Self, function: Callable[..., Value], *arguments: Hashable) -> Value:
        """`function(self, *arguments)`, computed once even if several threads ask."""
        key = (function, *arguments)
        if key not in self._values:
            with self._lock:
                if key not in self._values:
                    self._values[key] = function(self, *arguments)
        return cast(Value, self._values[key])

    def known(self, function: Callable[..., Value], *arguments: Hashable) -> Value | None:
        """The derived value if it has been computed."""
        return self._values.get((function, *arguments))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_values", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Memo.__init__(self)
