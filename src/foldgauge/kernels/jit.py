"""The decorators that compile kernels."""

import functools
import gc
import importlib
import pkgutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar, cast, get_origin

import numba
import numpy as np

from .cache import KernelCache
from .compiler import Dispatcher, Pipeline

P = ParamSpec("P")
R = TypeVar("R")


_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_compiling = threading.Lock()
_kernels: list[Callable[[], Any]] = []


def kernel(function: Callable[P, R], *, release_gil: bool = True) -> Callable[P, R]:
    """Compile a function that Python calls: on first use, for its annotated types only, and without the GIL.

    One signature per kernel means that read-only and writable arrays share the code, and that processes which
    fill the cache at the same time write the same files.
    """
    compiled: Any = None

    def ready() -> Any:
        nonlocal compiled
        with _compiling:
            compiled = compiled or _compile(function, release_gil)
        return compiled

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (compiled or ready())(*arguments)

    _kernels.append(ready)
    return cast(Callable[P, R], call)


def brief_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel that is done sooner than another thread could take the GIL and hand it back, and so keeps it."""
    return kernel(function, release_gil=False)


def compile_all() -> None:
    for module in pkgutil.walk_packages([str(Path(__file__).parent)], f"{__package__}."):
        importlib.import_module(module.name)
    for ready in _kernels:
        ready()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call. It is inlined, and cannot allocate or return arrays."""
    return cast(Callable[P, R], _Helper(function, forceinline=True, _nrt=False))


def rare_helper(function: Callable[P, R]) -> Callable[P, R]:
    """A helper for rare cases. It need not be inlined, which keeps its callers small and quick to compile."""
    return cast(Callable[P, R], _Helper(function, _nrt=False))


def allocating_helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call and that makes new arrays."""
    return cast(Callable[P, R], _Helper(function))


class _Helper:
    """Its dispatcher is made when a kernel that calls it is compiled, so a run from the cache makes none."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        self._function, self._options = function, options

    @functools.cached_property
    def _numba_type_(self) -> Any:
        # Numba's type has only a weak reference to the dispatcher.
        self._dispatcher = _dispatcher(self._function, no_cpython_wrapper=True, **self._options)
        return self._dispatcher._numba_type_


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    return Dispatcher(function, targetoptions=_OPTIONS | options, pipeline_class=Pipeline)


def _compile(function: Callable[..., Any], release_gil: bool) -> Any:
    dispatcher = _dispatcher(function, nogil=release_gil)
    dispatcher._cache = KernelCache(function)
    signature = tuple(_numba_type(p.annotation) for p in dispatcher._compiler.pysig.parameters.values())
    # Compiling makes millions of objects, which Python would otherwise search for cycles again and again.
    collects = gc.isenabled()
    gc.disable()
    try:
        dispatcher.compile(signature)
    finally:
        if collects:
            gc.enable()
    dispatcher.disable_compile()
    return dispatcher


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is not Annotated:
        return _SCALARS[annotation]
    dtype, axes, *writable = annotation.__metadata__
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C", readonly=not writable)
