"""Numba's compiler, without the work that our kernels and their helpers do not need."""

from types import FunctionType
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import codegen, compiler, registry


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba optimises fully each function, then each helper with its callees, and then the kernel. Once is enough."""

    def _optimize_functions(self, module: Any) -> None:
        """Only make the code small, by turning its variables into values."""
        module.data_layout, passes = self._codegen._data_layout, llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_Library):
    """A helper's code is linked into the kernels that call it, so it needs no machine code and no address."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: object) -> None:
        pass


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        from .allocation import NUMPY  # It imports much of Numba that a run from the cache does not need.

        kind = _HelperLibrary if self.state.flags.no_cpython_wrapper else _Library
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.typingctx.refresh()  # so that it knows the functions in `NUMPY`
        names = function.__globals__ | {"np": NUMPY}
        return super().compile_extra(FunctionType(function.__code__, names, argdefs=function.__defaults__))


class Dispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a helper again for each constant that it is given. LLVM folds those after inlining."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)
