"""What the hottest kernels need beyond `kernel`: inlining, unchecked indices, vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, register_model

from amn_control.compiled import Function, compiled, kernel

LANES = 8
# Indexing with an unsigned number skips numba's test for a negative index.
unsigned: Any = np.uint64

intrinsic: Any = extending.intrinsic  # its callers do not pass the typing context

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LANE = ir.IntType(32)


def inlined(function: Function) -> Function:
    """A `kernel` that merges into its caller, since passing many arrays costs more than it does."""
    dispatcher: Any = kernel(function)
    dispatcher.targetoptions["forceinline"] = True
    return dispatcher


def spliced(function: Function) -> Function:
    """A `kernel` whose source merges into its caller's. Every level of calls compiles all that is
    below it again, so this suits a thin function on top of much code."""
    dispatcher: Any = kernel(function)
    dispatcher.targetoptions["inline"] = "always"
    return dispatcher


def entry(function: Function) -> Function:
    """A `kernel` that Python can call."""
    dispatcher: Any = compiled(function)
    dispatcher.targetoptions["_nrt"] = False
    return dispatcher


class Address(types.Type):
    """The type of an argument that Python passes as the integer `address_of(box)`.

    That is quicker than passing the Box, which the caller must keep alive.
    """

    def __init__(self, box: Any) -> None:
        self.box = box
        super().__init__(f"Address({box})")


register_model(Address)(models.OpaqueModel)


@extending.unbox(Address)
def _unbox_address(kind: Any, number: Any, unboxer: Any) -> Any:
    return extending.NativeValue(unboxer.pyapi.long_as_voidptr(number))


def _payload(context: Any, builder: Any, box: Any, value: Any) -> Any:
    meminfo = context.make_helper(builder, box, value).meminfo
    return context.subtarget(enable_nrt=True).nrt.meminfo_data(builder, meminfo)


@intrinsic
def address_of(typing: Any, box: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(_payload(context, builder, box, arguments[0]), cgutils.intp_t)

    return types.uintp(box), build


@intrinsic
def contents(typing: Any, handle: Any) -> Any:
    """`box.value` inside a `kernel`, from a Box or its Address. Either passes as one pointer."""
    box = handle.box if isinstance(handle, Address) else handle

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _payload(context, builder, box, arguments[0]) if box is handle else arguments[0]
        payload = box.get_data_type()
        pointer = builder.bitcast(data, context.get_value_type(payload).as_pointer())
        return context.make_helper(builder, payload, ref=pointer).value

    return box.field_dict["value"](handle), build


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


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line. The system backs them only once they are written."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES)
    start = -spare.ctypes.data % (8 * LANES) // 8
    return spare[start : start + size].reshape(shape)
