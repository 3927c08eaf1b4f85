"""What the hottest kernels need beyond `kernel`: inlining, unsigned indices, cheap arguments."""

from typing import Any

import numpy as np
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, register_model

from amn_control.compiled import Function, compiled, kernel

# Indexing with an unsigned number skips numba's test for a negative index.
unsigned: Any = np.uint64

intrinsic: Any = extending.intrinsic  # its callers do not pass the typing context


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
