"""Keep compiled kernels on disk between runs.

Numba's own cache misses edits to a callee in another file, ignores a folder that it cannot write to, and runs
whatever machine code a damaged file holds.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime import _nrt_python

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The cache of one kernel, for Numba's dispatcher. A file holds a checksum and then the pickled code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.removeprefix(f'{__package__}.')}.{function.__name__}"

    def load_overload(self, signature: object, context: Any) -> Any:
        """The compiled kernel, or None if its file is missing or damaged. Numba then compiles and saves it."""
        _link_runtime()
        with contextlib.suppress(OSError):
            stored = self._path(context.codegen()).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(code).digest():
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _say_once("Compiling kernels that are new to this machine, for up to a minute, to keep for later runs.")
        return None

    def save_overload(self, signature: object, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # The code holds addresses that are valid only in this process.
            return
        code, path = serialize.dumps(_machine_code(compiled)), self._path(compiled.codegen)
        scratch = path.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
            scratch.replace(path)
        except OSError as error:
            _say_once(
                f"The kernel cache cannot be written ({error.strerror}), so the next run will compile again. "
                "Set NUMBA_CACHE_DIR to a writable folder with free space."
            )
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()

    def _path(self, codegen: Any) -> Path:
        """Each processor type and compiler version has its own file, so unlike machines can share the folder."""
        build = codegen.magic_tuple(), numba.__version__, llvmlite.__version__, sys.version
        root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("foldgauge")
        return Path(root, f"kernels-{_source_hash()}", f"{self._name}-{_short_hash(repr(build).encode())}.nbc")


def _machine_code(compiled: Any) -> tuple[Any, ...]:
    """The arguments of `CompileResult._rebuild`, without what only serves to link a kernel into other code.

    That is the LLVM code, of which Numba then needs just the entry's name, and the callees' Python modules.
    """
    library, descriptor = compiled.library, compiled.fndesc
    entry = llvmlite.binding.parse_assembly(f'define void @"{descriptor.llvm_cpython_wrapper_name}"() {{ret void}}')
    descriptor.typemap = descriptor.calltypes = None
    code = library.name, "object", (library._get_compiled_object(), entry.as_bitcode())
    return code, descriptor, compiled.environment, compiled.signature, False, (), "", (), ()


@functools.cache
def _link_runtime() -> None:
    """Machine code needs only the C functions of Numba's runtime. Its compiler would take 0.2 s more to load."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@functools.cache
def _source_hash() -> str:
    return _short_hash(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def _say_once(notice: str) -> None:
    logging.getLogger("foldgauge.run").warning(notice)
