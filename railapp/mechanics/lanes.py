"""Sixteen numbers as one value inside a kernel, so that a sweep keeps its running sums in vector registers.

LLVM splits the vector to fit whichever processor compiles it. Arrays are C-contiguous and indexed flat.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

WIDTH = 16


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return (_Lanes(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Doubles are rounded into an array of singles."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address = _address(context, builder, array, *values[:2])
        narrowed = builder.fptrunc(values[2], context.get_value_type(_Lanes(array.dtype)))
        builder.store(narrowed, address, align=4)

    return (types.void(array, types.intp, lanes), emit) if array.layout == "C" else None


@intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(blank, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return _Lanes(number)(number), emit


@intrinsic
def exceeds(_typing: Any, first: Any, second: Any) -> Any:
    """Whether the first is the larger in any lane."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(first, first), emit


def _pairwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_typing: Any, first: Any, second: Any) -> Any:
        return first(first, first), lambda _context, builder, _signature, values: operation(builder, *values)

    return intrinsic(typed)


plus = _pairwise(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
times = _pairwise(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
larger = _pairwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _pairwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
