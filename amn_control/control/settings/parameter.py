"""What a parameter is, and how one value is checked."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np


class ParameterError(ValueError):
    """A parameter is unknown, missing or out of range."""


@dataclass(frozen=True)
class Parameter:
    """Annotates a key of a TypedDict, from which `declared` takes its `name` and `type`.

    A default of None means that the value is worked out, as the description says.
    """

    default: Any
    description: str
    unit: str = ""
    range: tuple[float, float] = (-math.inf, math.inf)
    choices: tuple[str, ...] = ()
    live: bool = False
    required: bool = False
    name: str = ""
    type: Any = str  # bool, int, float, str, or list (of distinct names)

    def check(self, value: Any) -> Any:
        """Return the value as this parameter's type."""
        if self.type is list:
            return self._names(value)
        if self.type in (int, float):
            return self._number(value)
        if self.type is bool and not isinstance(value, bool | np.bool_):
            raise self._error("true or false", value)
        if self.choices and not (isinstance(value, str) and value in self.choices):
            raise self._error("one of " + ", ".join(self.choices), value)
        if self.type is str and not isinstance(value, str):
            raise self._error("text", value)
        return self.type(value)

    def _number(self, value: Any) -> float:
        low, high = self.range
        numeric = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if not (numeric and low <= value <= high and self.type(value) == value):
            wanted = "one whole number" if self.type is int else "one finite number"
            if high < math.inf:
                wanted += f" from {low:g} to {high:g}"
            elif low > -math.inf:
                wanted += f" of {low:g} or more"
            raise self._error(wanted, value)
        return self.type(value)

    def _names(self, value: Any) -> list[str]:
        listed = isinstance(value, list | tuple | np.ndarray)
        if not (listed and all(isinstance(name, str) and name for name in value)):
            raise self._error("a list of names (quote names such as y or 1 in YAML)", value)
        if len(set(value)) < len(value):
            raise self._error("a list without repeats", value)
        if len(value) > self.range[1]:
            raise ParameterError(
                f"{self.name} has {len(value)} names; the limit is {self.range[1]:g}"
            )
        return [str(name) for name in value]

    def _error(self, wanted: str, value: Any) -> ParameterError:
        return ParameterError(f"{self.name} must be {wanted}, not {value!r:.200}")


def declared(settings: type) -> tuple[Parameter, ...]:
    """The parameters of a TypedDict whose keys are `Annotated[type, Parameter(...)]`."""
    parameters = []
    for name, hint in get_type_hints(settings, include_extras=True).items():
        kind, parameter = get_args(hint)
        kind = list if get_origin(kind) is list else (*get_args(kind), kind)[0]
        parameters.append(replace(parameter, name=name, type=kind))
    return tuple(parameters)
