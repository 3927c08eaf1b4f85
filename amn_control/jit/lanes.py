"""Arithmetic on eight floats at once, for loops whose shape the compiler would not find."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from amn_control.jit.decorators import portable
from amn_control.jit.intrinsics import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LANE = ir.IntType(32)


class _Lanes(types.Type):
    """Eight floats in registers. LLVM splits them to suit the processor."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, LANES)(order))


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """array[start : start + 8] of a contiguous float array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _lanes(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array[start : start + 8] = lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _LANE(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float64), build


@intrinsic
def multiply_add(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    """first * second + addend in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f64")
        return builder.call(function, arguments)

    return _lanes(_lanes, _lanes, _lanes), build


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for distance in (4, 2, 1):
            order = [lane ^ distance for lane in range(LANES)]
            vector = builder.fadd(vector, _shuffle(builder, vector, order))
        return builder.extract_element(vector, _LANE(0))

    return types.float64(_lanes), build


@portable
def blocks_for(count: int) -> int:
    return (count + LANES - 1) // LANES


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line. The system backs them only once they are written."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES)
    start = -spare.ctypes.data % (8 * LANES) // 8
    return spare[start : start + size].reshape(shape)
