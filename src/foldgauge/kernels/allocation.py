"""`np.empty` and `np.zeros` for kernels. Numba's are compiled for each type of array, in a tenth of all the time."""

from types import ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_ALIGNMENT = 32  # bytes, as in Numba


def _allocator(is_zeroed: bool) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given, kind = signature.args[0], signature.return_type
        shape_type = types.UniTuple(types.intp, kind.ndim)
        if isinstance(given, types.BaseTuple):
            shape = cgutils.unpack_tuple(builder, context.cast(builder, values[0], given, shape_type))
        else:
            shape = [context.cast(builder, values[0], given, types.intp)]
        array = context.make_array(kind)(context, builder)
        sizes = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]  # the whole, then strides
        is_impossible = cgutils.false_bit
        for length in reversed(shape):
            size, overflows = cgutils.unpack_tuple(builder, builder.smul_with_overflow(sizes[0], length), 2)
            is_impossible = builder.or_(is_impossible, builder.or_(overflows, cgutils.is_neg_int(builder, length)))
            sizes.insert(0, size)
        with cgutils.if_unlikely(builder, is_impossible):
            context.call_conv.return_user_exc(builder, ValueError, ("an array's size is negative or too large",))
        memory = context.nrt.meminfo_alloc_aligned(builder, sizes[0], _ALIGNMENT)
        data = context.nrt.meminfo_data(builder, memory)
        if is_zeroed:
            cgutils.memset(builder, data, sizes[0], 0)
        populate_array(array, builder.bitcast(data, array.data.type), shape, sizes[1:], sizes[-1], memory)
        return array._getvalue()

    def allocate(_: Any, shape: Any, dtype: Any = None) -> Any:
        element = types.float64 if cgutils.is_nonelike(dtype) else parse_dtype(dtype)
        return types.Array(element, parse_shape(shape), "C")(shape, dtype or types.none), emit

    return intrinsic(allocate)


NUMPY = ModuleType(np.__name__)
"""What `np` means inside a kernel."""
vars(NUMPY).update(vars(np), empty=_allocator(is_zeroed=False), zeros=_allocator(is_zeroed=True))
