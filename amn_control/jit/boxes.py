"""Many arrays behind one pointer, so that a call from Python is cheap."""

from collections.abc import Callable
from typing import Any

from numba import extending, float64, int64, typeof
from numba.core import cgutils, types
from numba.experimental import structref
from numba.extending import models, register_model

from amn_control.jit.intrinsics import intrinsic

# Argument types for `by_address`. A vector may have any stride.
INTEGER, NUMBER, VECTOR, TABLE = int64, float64, float64[:], float64[:, ::1]


@structref.register
class _BoxType(types.StructRef):
    pass


class Box(structref.StructRefProxy):
    """A tuple of arrays behind one pointer, read as `box.value` in a `compiled` function.

    Numba unpacks every array argument on every call, which costs more than a small update.
    Build it in a `compiled` function of the module that defines the tuple, so that the cache
    follows that definition.
    """

    value: Any


structref.define_proxy(Box, _BoxType, ["value"])


class _Address(types.Type):
    """The type of an argument that Python passes as the integer `address_of(box)`.

    That is quicker than passing the Box, which the caller must keep alive.
    """

    def __init__(self, box: Any) -> None:
        self.box = box
        super().__init__(f"Address({box})")


register_model(_Address)(models.OpaqueModel)


@extending.unbox(_Address)
def _unbox_address(kind: Any, number: Any, unboxer: Any) -> Any:
    return extending.NativeValue(unboxer.pyapi.long_as_voidptr(number))


def by_address(function: Any, box: Box, *arguments: Any) -> Callable[..., Any]:
    """An `entry` compiled for `address_of(box)` and these types, which its caller must ensure.

    The result skips numba's dispatch, which costs more than a small update.
    """
    return function.compile((_Address(typeof(box)), *arguments))


def payload_of(context: Any, builder: Any, box: Any, value: Any) -> Any:
    if isinstance(box, _Address):
        return value
    meminfo = context.make_helper(builder, box, value).meminfo
    return context.subtarget(enable_nrt=True).nrt.meminfo_data(builder, meminfo)


@intrinsic
def address_of(typing: Any, box: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(payload_of(context, builder, box, arguments[0]), cgutils.intp_t)

    return types.uintp(box), build


@intrinsic
def contents(typing: Any, handle: Any) -> Any:
    """`box.value` inside a `kernel`, from a Box or its address. Either passes as one pointer."""
    box = handle.box if isinstance(handle, _Address) else handle

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = payload_of(context, builder, handle, arguments[0])
        payload = box.get_data_type()
        pointer = builder.bitcast(data, context.get_value_type(payload).as_pointer())
        return context.make_helper(builder, payload, ref=pointer).value

    return box.field_dict["value"](handle), build
