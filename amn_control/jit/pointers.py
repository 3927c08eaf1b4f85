"""A tuple of arrays that compiled functions pass as one pointer.

By value, every call would copy several words for each array, and take as much longer to compile.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from amn_control.jit.boxes import payload_of
from amn_control.jit.intrinsics import intrinsic


class _Pointer(types.Type):
    """To a NamedTuple. A field that is one too is read as another pointer."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Pointer({target})")

    @property
    def key(self) -> Any:
        return self.target

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.target.instance_class.__name__, ()  # the whole name would be kilobytes long

    def field(self, name: str) -> Any:
        kind = self.target[self.target.fields.index(name)]
        return _Pointer(kind) if isinstance(kind, types.BaseNamedTuple) else kind


register_model(_Pointer)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Pointer

    def generic_resolve(self, pointer: Any, name: str) -> Any:  # type: ignore[override]
        return pointer.field(name) if name in pointer.target.fields else None


@lower_getattr_generic(_Pointer)
def _read_field(context: Any, builder: Any, pointer: Any, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_data_type(pointer.target).as_pointer())
    place = cgutils.gep_inbounds(builder, whole, 0, pointer.target.fields.index(name))
    if isinstance(pointer.field(name), _Pointer):
        return builder.bitcast(place, cgutils.voidptr_t)
    stored = builder.load(place)
    stored.set_metadata("invariant.load", builder.module.add_metadata([]))  # tuples never change
    return context.data_model_manager[pointer.field(name)].from_data(builder, stored)


@intrinsic
def pointer_into(typing: Any, box: Any) -> Any:
    """Like `contents`, for a NamedTuple whose fields are read by name."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return payload_of(context, builder, box, arguments[0])

    return _Pointer(getattr(box, "box", box).field_dict["value"])(box), build
