"""Objects that are described in full by their class name and constructor arguments."""

import inspect
import reprlib
from typing import Any, ClassVar, Self

import numpy as np

import amn_control
from amn_control.fixed import Fixed


class Described(Fixed):
    """Turns to and from a plain JSON spec: {"type": class name, argument: value, ...}.

    Defining a subclass registers it. One that the package exports is imported on demand.
    """

    _classes: ClassVar[dict[str, type["Described"]]] = {}

    def __init_subclass__(cls) -> None:
        Described._classes[cls.__name__] = cls

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments. By default, the attributes that have their names."""
        names = inspect.signature(self.__init__).parameters  # type: ignore[misc]
        if missing := [name for name in names if not hasattr(self, name)]:
            raise ValueError(
                f"{type(self).__name__} cannot be saved: keep {', '.join(missing)} in attributes "
                "of the same name, or override `arguments`"
            )
        return {name: getattr(self, name) for name in names}

    def to_spec(self) -> dict[str, Any]:
        return {"type": type(self).__name__, **_plain(self.arguments())}

    @classmethod
    def from_spec(cls, spec: dict[str, Any]) -> Self:
        name = str(spec.get("type"))
        if name in amn_control.__all__:
            getattr(amn_control, name)
        known = {key: kind for key, kind in cls._classes.items() if issubclass(kind, cls)}
        if name not in known:
            raise ValueError(
                f"unknown {cls.__name__.lower()} {name!r}: import the module that defines it, "
                f"or use one of {', '.join(sorted(known))}"
            )
        return known[name](**{key: _built(value) for key, value in spec.items() if key != "type"})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_spec, (self.to_spec(),)

    def __repr__(self) -> str:
        listed = (f"{key}={reprlib.repr(_plain(value))}" for key, value in self.arguments().items())
        return f"{type(self).__name__}({', '.join(listed)})"


def _plain(value: Any) -> Any:
    if isinstance(value, Described):
        return value.to_spec()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _built(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("type"), str):
        return Described.from_spec(value)
    return [_built(item) for item in value] if isinstance(value, list) else value
