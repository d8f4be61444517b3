"""Sixteen numbers that a kernel treats as one, for loops too short for Numba to vectorise by itself.

Arithmetic, comparisons, `min` and `max` work lane by lane, with a plain number standing for sixteen of itself.
LLVM maps the lanes onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any  # of float32, int32 or bool; they exist only inside kernels

LANES = 16

_ELEMENTS = {types.float32: ir.FloatType(), types.int32: ir.IntType(32), types.boolean: ir.IntType(1)}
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
    """The values from `start` on, counting through a contiguous array as if it were flat. Unchecked."""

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
def counting(_: Any) -> Any:
    """0 to 15, as int32."""
    return _LanesType(types.int32)(), lambda *_: _INDICES(list(range(LANES)))


@intrinsic
def where(_: Any, chosen: Any, these: Any, others: Any) -> Any:
    """As `np.where`."""
    kind = _kind(these, others)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *(_spread(builder, value) for value in values[1:]))

    return kind(chosen, _fitted(these, kind), _fitted(others, kind)), emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [best] = values
        for distance in (8, 4, 2, 1):
            swapped = builder.shuffle_vector(best, best, _INDICES([k ^ distance for k in range(LANES)]))
            best = _larger(builder, best, swapped)
        return builder.extract_element(best, _INDICES.element(0))

    return lanes.dtype(lanes), emit


@intrinsic
def first_true(_: Any, flags: Any) -> Any:
    """The first lane that is true, or `LANES` if none is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zeros = builder.cttz(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(1)(0))
        return builder.zext(zeros, ir.IntType(64))

    return types.int64(flags), emit


def _address(context: Any, builder: Any, array: Any, value: Any, start: Any) -> Any:
    assert array.layout == "C", "lanes need a contiguous array"
    first = builder.gep(context.make_array(array)(context, builder, value).data, [start])
    return builder.bitcast(first, _LanesType(array.dtype).vector.as_pointer())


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


def _compared(builder: Any, relation: str, a: Any, b: Any) -> Any:
    is_float = isinstance(a.type.element, ir.FloatType)
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(relation, a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compared(builder, ">", a, b), a, b)


def _define(function: Any, instruction: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba a function of two operands, at least one of which is lanes."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(builder, *(_spread(builder, value) for value in values))

        kind = _kind(a, b)
        return (_LanesType(types.boolean) if compares else kind)(_fitted(a, kind), _fitted(b, kind)), emit

    overload(function, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if _kind(a, b) else None
    )


# Arithmetic is for float32; "contract" lets a product and a sum become one instruction.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define(max, _larger)
_define(min, lambda builder, a, b: builder.select(_compared(builder, "<", a, b), a, b))
_define(operator.lt, lambda builder, a, b: _compared(builder, "<", a, b), compares=True)
_define(operator.le, lambda builder, a, b: _compared(builder, "<=", a, b), compares=True)
_define(operator.eq, lambda builder, a, b: _compared(builder, "==", a, b), compares=True)
_define(operator.gt, lambda builder, a, b: _compared(builder, ">", a, b), compares=True)
