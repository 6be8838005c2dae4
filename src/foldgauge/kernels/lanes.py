"""Sixteen floats as one value inside a kernel, which LLVM maps onto whatever vector registers the processor has.

Lanes take `+ - * /`, `abs` and `math.sqrt`, and mix with scalars. A comparison gives an integer with one bit per
lane, so `if a < b` asks whether any lane is less. As with scalars, NaN fails every comparison.
Lanes of integers have no sign. They take `+ - * | &`, comparisons, `where` and, with 32 bits, `bit_count`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import allocating_helper
from .types import Float32s

WIDTH = 16
Lanes: TypeAlias = Any


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def load(array: Any, index: int | tuple[int, ...]) -> Lanes:
    """The sixteen elements that start at `index`."""


def store(array: Any, index: int | tuple[int, ...], value: Lanes) -> None:
    """Write sixteen elements from `index` on, converted to the array's precision."""


def spread(scalar: Any) -> Lanes:
    """The number in every lane."""


def where(mask: Any, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """`chosen` in the lanes whose bit is set. It takes scalars too, so one formula can serve both."""


def total(value: Lanes) -> Any:
    """The sum over the lanes."""


def least(value: Lanes) -> Any:
    """The least of the lanes."""


def halvings(top: float, value: Lanes) -> Lanes:
    """How many of top, top / 2, top / 4 and so on are at least a float32 without a sign. It is 0 or less for NaN."""


def bit_count(mask: int) -> Any:
    """The number of set bits."""


def lowest_bit(mask: int) -> Any:
    """The position of the lowest set bit."""


def transpose(source: Any, result: Any) -> None:
    """Transpose the first sixteen by sixteen elements of one contiguous array into another of the same type."""


def upper_halves(first: Lanes, second: Lanes) -> Lanes:
    """The upper sixteen bits of two float32 in each lane's 32. For numbers without a sign they keep the order."""


def tally_above(tallies: Lanes, halves: Lanes, limits: Lanes) -> Lanes:
    """Add 1 to each half of a lane of `tallies` where that of `halves` exceeds that of `limits`, up to 65,535."""


def tallied(tallies: Lanes) -> Lanes:
    """The sum of each lane's two halves, as a float32."""


@allocating_helper
def aligned_zeros(size: int) -> Float32s:
    """Zeros that start on a cache line, so that no load of a whole block straddles two."""
    spare = np.zeros(size + WIDTH, np.float32)
    skip = -(np.int64(spare.ctypes.data) >> 2) & WIDTH - 1
    return spare[skip : skip + size]


def _define(function: Any, typer: Callable[..., Any], *patterns: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Teach Numba a function: `typer` gives the result's type, and the decorated function emits the code."""

    def register(emit: Any) -> Any:
        type_callable(function)(lambda context: typer)
        for pattern in patterns:
            lower_builtin(function, *pattern)(emit)
        return emit

    return register


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _convert(context: Any, builder: Any, value: Any, source: Any, wanted: Any) -> Any:
    if not isinstance(wanted, _LanesType):
        return context.cast(builder, value, source, wanted)
    vector = context.get_value_type(wanted)
    if isinstance(source, _LanesType):
        if isinstance(wanted.dtype, types.Integer):  # Integer lanes are only ever widened, and have no sign.
            return value if source == wanted else builder.zext(value, vector)
        resize = builder.fpext if source.dtype.bitwidth < wanted.dtype.bitwidth else builder.fptrunc
        return value if source == wanted else resize(value, vector)
    first = builder.insert_element(vector(None), context.cast(builder, value, source, wanted.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _operands(context: Any, builder: Any, kinds: Any, values: Any, wanted: Any) -> list[Any]:
    return [_convert(context, builder, value, kind, wanted) for value, kind in zip(values, kinds, strict=True)]


def _llvm(builder: Any, name: str, kind: _LanesType, result: Any, arguments: list[Any], **options: Any) -> Any:
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.v{WIDTH}f{kind.dtype.bitwidth}")
    return builder.call(function, arguments, **options)


_MIXED = ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType))


def _arithmetic(function: Any, instruction: str) -> None:
    @_define(function, lambda a, b: _lanes_among(a, b), *_MIXED)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature.args, values, signature.return_type)
        if isinstance(signature.return_type.dtype, types.Integer):
            return getattr(builder, instruction.removeprefix("f"))(*operands)
        return getattr(builder, instruction)(*operands, flags=("contract",))


def _comparison(function: Any, symbol: str) -> None:
    @_define(function, lambda a, b: types.int64 if _lanes_among(a, b) else None, *_MIXED)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature.args, values, _lanes_among(*signature.args))
        is_integer = isinstance(_lanes_among(*signature.args).dtype, types.Integer)
        holds = (builder.icmp_unsigned if is_integer else builder.fcmp_ordered)(symbol, *operands)
        return builder.zext(builder.bitcast(holds, ir.IntType(WIDTH)), ir.IntType(64))


def _unary(function: Any, name: str) -> None:
    @_define(function, lambda a: _lanes_among(a), (_LanesType,))
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _llvm(builder, name, signature.return_type, values[0].type, list(values))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _arithmetic(getattr(operator, _name), _instruction)
    _arithmetic(getattr(operator, f"i{_name}"), _instruction)
_arithmetic(operator.or_, "or_")
_arithmetic(operator.and_, "and_")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="}.items():
    _comparison(getattr(operator, _name), _symbol)
_unary(abs, "fabs")
_unary(math.sqrt, "sqrt")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    several = isinstance(index_kind, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if several else [values[1]]
    indices = _operands(context, builder, index_kind if several else [index_kind], indices, types.intp)
    element = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, values[0]), indices
    )
    return builder.bitcast(element, context.get_value_type(_LanesType(kind.dtype)).as_pointer())


@_define(load, lambda array, index: _LanesType(array.dtype), (types.Array, types.Any))
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=4)


@_define(store, lambda array, index, value: types.none, (types.Array, types.Any, types.Any))
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = _convert(context, builder, values[2], signature.args[2], _LanesType(signature.args[0].dtype))
    builder.store(value, _address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@_define(spread, lambda scalar: _LanesType(scalar), (types.Number,))
def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _convert(context, builder, values[0], signature.args[0], signature.return_type)


@_define(where, lambda mask, a, b: _lanes_among(a, b) or types.float64, (types.Any, types.Any, types.Any))
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    mask = values[0]
    if isinstance(signature.return_type, _LanesType):
        mask = builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(mask, *_operands(context, builder, signature.args[1:], values[1:], signature.return_type))


@_define(total, lambda value: value.dtype, (_LanesType,))
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    scalar = values[0].type.element
    return _llvm(
        builder, "vector.reduce.fadd", signature.args[0], scalar, [scalar(0), values[0]], fastmath=("reassoc",)
    )


@_define(halvings, lambda top, value: value, (types.Float, _LanesType))
def _halvings(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # Floats without a sign are ordered like their bits, and halving one takes 1 from the bits above the lowest 23.
    operands = _operands(context, builder, signature.args, values, signature.return_type)
    top, value = (builder.bitcast(operand, _WORDS) for operand in operands)
    below = builder.sub(builder.add(top, _WORDS([1 << 23] * WIDTH)), value)
    return builder.sitofp(builder.ashr(below, _WORDS([23] * WIDTH)), values[1].type)


@_define(least, lambda value: value.dtype, (_LanesType,))
def _least(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _llvm(builder, "vector.reduce.fmin", signature.args[0], values[0].type.element, list(values))


@_define(bit_count, lambda mask: _lanes_among(mask) or types.int64, (types.int64,), (_LanesType,))
def _bit_count(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if not _lanes_among(*signature.args):
        return builder.ctpop(values[0])
    prototype = ir.FunctionType(values[0].type, [values[0].type])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, f"llvm.ctpop.v{WIDTH}i32"), values)


@_define(lowest_bit, lambda mask: types.int64, (types.int64,))
def _lowest_bit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.cttz(values[0], ir.IntType(1)(0))


_WORDS, _HALVES = ir.VectorType(ir.IntType(32), WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)


@_define(upper_halves, lambda first, second: first, (_LanesType, _LanesType))
def _upper_halves(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first, second = (builder.bitcast(value, _WORDS) for value in values)
    halves = builder.or_(builder.lshr(first, _WORDS([16] * WIDTH)), builder.and_(second, _WORDS([-65536] * WIDTH)))
    return builder.bitcast(halves, values[0].type)


@_define(tally_above, lambda tallies, halves, limits: tallies, (_LanesType, _LanesType, _LanesType))
def _tally_above(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    tallies, halves, limits = (builder.bitcast(value, _HALVES) for value in values)
    # A sum that saturates cannot overflow, and LLVM makes one masked instruction of it and the choice.
    add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_HALVES, [_HALVES] * 2), f"llvm.uadd.sat.v{2 * WIDTH}i16"
    )
    raised = builder.call(add, [tallies, _HALVES([1] * 2 * WIDTH)])
    return builder.bitcast(builder.select(builder.icmp_signed(">", halves, limits), raised, tallies), values[0].type)


@_define(tallied, lambda tallies: _LanesType(types.float32), (_LanesType,))
def _tallied(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = builder.bitcast(values[0], _WORDS)
    halves = builder.lshr(words, _WORDS([16] * WIDTH)), builder.and_(words, _WORDS([65535] * WIDTH))
    return builder.sitofp(builder.add(*halves), context.get_value_type(signature.return_type))


@_define(transpose, lambda source, result: types.none, (types.Array, types.Array))
def _transpose(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(_LanesType(signature.args[0].dtype))
    source, result = (
        builder.bitcast(context.make_array(kind)(context, builder, value).data, vector.as_pointer())
        for kind, value in zip(signature.args, values, strict=True)
    )
    half = WIDTH // 2
    rows = [builder.load(cgutils.gep(builder, source, k), align=4) for k in range(WIDTH)]
    zips = [_WORDS([first + k // 2 + k % 2 * WIDTH for k in range(WIDTH)]) for first in (0, half)]
    for _ in range(4):  # Each round of interleaving moves one bit of an element's index from the row to the column.
        rows = [builder.shuffle_vector(rows[k], rows[k + half], order) for k in range(half) for order in zips]
    for k, row in enumerate(rows):
        builder.store(row, cgutils.gep(builder, result, k), align=4)
    return context.get_dummy_value()
