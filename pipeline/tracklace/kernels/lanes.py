"""Sixteen numbers that a kernel treats as one, for loops too short for Numba to vectorise by itself.

Arithmetic, comparisons, `min` and `max` work lane by lane, and a plain number counts for every lane.
LLVM maps the lanes onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

_Value = TypeVar("_Value", bound=np.generic)
Lanes: TypeAlias = Any  # only inside kernels; arithmetic is for float32, comparisons for int32 too

LANES = 16

_ELEMENTS = {types.float32: ir.FloatType(), types.int32: ir.IntType(32), types.boolean: ir.IntType(1)}
_FUSED = ["contract"]  # a product and a sum may become one instruction
_INLINE = {"forceinline": True, "no_cfunc_wrapper": True}
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype, self.vector = dtype, ir.VectorType(_ELEMENTS[dtype], LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The values from `start` on, counting through a contiguous array as if it were flat."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LanesType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """The inverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LanesType(array.dtype)), emit


@intrinsic
def counting(_: Any, start: Any) -> Any:
    """`start`, `start + 1` and so on, as int32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(_spread(builder, values[0]), _INDICES(list(range(LANES))))

    return _LanesType(types.int32)(types.int32), emit


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    """One float32 or int32 in every lane."""
    return _LanesType(value)(value), lambda context, builder, signature, values: _spread(builder, values[0])


@intrinsic
def where(_: Any, chosen: Any, these: Any, others: Any) -> Any:
    """As `np.where`."""
    kind = _kind(these, others)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *(_spread(builder, value) for value in values[1:]))

    return kind(chosen, _fitted(these, kind), _fitted(others, kind)), emit


def padded(values: NDArray[_Value]) -> NDArray[_Value]:
    """A copy with zeros after it, so that lanes can be loaded from any of its places."""
    return np.concatenate([values, np.zeros(LANES, values.dtype)])


def _address(context: Any, builder: Any, array: Any, value: Any, start: Any) -> Any:
    assert array.layout == "C", "lanes need a contiguous array"
    parts = context.make_array(array)(context, builder, value)
    if context.enable_boundscheck:
        for place in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, place, parts.nitems)
    return builder.bitcast(builder.gep(parts.data, [start]), _LanesType(array.dtype).vector.as_pointer())


def _kind(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, _LanesType)), None)


def _fitted(operand: Any, kind: _LanesType) -> Any:
    """The type that Numba should convert an operand to."""
    return kind if isinstance(operand, _LanesType) else kind.dtype


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDICES.element(0))
    return builder.shuffle_vector(one, one, _INDICES(None))


def _compared(builder: Any, a: Any, b: Any, relation: str) -> Any:
    is_float = isinstance(a.type.element, ir.FloatType)
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(relation, a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compared(builder, b, a, ">"), b, a)  # as in Python, a NaN that comes second loses


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compared(builder, b, a, "<"), b, a)


def _sum(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FUSED)


def _reduction(instruction: Callable[..., Any]) -> Any:
    """A function from lanes to the one number that combining them all gives."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [lanes] = values
        for distance in (8, 4, 2, 1):
            swapped = builder.shuffle_vector(lanes, lanes, _INDICES([k ^ distance for k in range(LANES)]))
            lanes = instruction(builder, lanes, swapped)
        return builder.extract_element(lanes, _INDICES.element(0))

    return intrinsic(lambda _, lanes: (lanes.dtype(lanes), emit))


def _define(function: Any, instruction: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba a function of two operands, at least one of which is lanes."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(builder, *(_spread(builder, value) for value in values))

        kind = _kind(a, b)
        return (_LanesType(types.boolean) if compares else kind)(_fitted(a, kind), _fitted(b, kind)), emit

    overload(function, _INLINE)(lambda a, b: (lambda a, b: apply(a, b)) if _kind(a, b) else None)


def _squaring(lanes: Any, power: Any) -> Any:
    is_square = _kind(lanes) and getattr(power, "literal_value", None) == 2
    return (lambda a, b: a * a) if is_square else None


largest, smallest, total = _reduction(_larger), _reduction(_smaller), _reduction(_sum)

_define(operator.add, _sum)
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
overload(operator.pow, _INLINE, prefer_literal=True)(lambda a, b: _squaring(a, b))
_define(max, _larger)
_define(min, _smaller)
for _name, _relation in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), partial(_compared, relation=_relation), compares=True)
