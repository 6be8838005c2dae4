"""Values that a structure derives on first use, and those that structures with the same residues share."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from .recent import Recent

if TYPE_CHECKING:
    from .structure import Structure

Value = TypeVar("Value")


class View(Generic[Value]):
    """A read-only value that is derived on first use. Unlike `cached_property`, it makes no thread wait for another."""

    def __init__(self, derive: Callable[[Any], Value]) -> None:
        self._derive, self.__doc__ = derive, derive.__doc__

    def __get__(self, structure: "Structure", owner: object = None) -> Value:
        if structure is None:
            return self
        value = vars(structure)[self._derive.__name__] = self._derive(structure)
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
        return value


class LayoutView(View[Value]):
    """A view that depends on `chains` and `residues` alone, so that structures with the same layout share it."""

    def __get__(self, structure: "Structure", owner: object = None) -> Value:
        value = super().__get__(structure, owner)
        if structure is not None:
            structure._layout.views[self._derive.__name__] = value
        return value


class Layout(NamedTuple):
    """What the structures of one class that have the same chains and residues share."""

    key: Hashable
    views: dict[str, Any]
    derived: dict[Hashable, Any]


_layouts = Recent[Hashable, Layout]()


def shared_layout(key: Hashable, atoms: int) -> Layout:
    """The layout that a recent structure with this key has, or else a new one."""
    return _layouts.get(key) or _layouts.put(key, Layout(key, {}, {}), atoms)
