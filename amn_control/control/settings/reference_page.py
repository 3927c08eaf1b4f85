"""Writes docs/parameters.md from the parameters' declarations."""

import json
import math

from amn_control.control.settings.parameter import Parameter
from amn_control.control.settings.schema import schema

_INTRODUCTION = """# Parameters

The node's parameters, which are also the keys of `Controller.from_parameters`. A live parameter
can change while the controller runs. A whole number is accepted for a float. `make docs` writes
this page.

| Name | Default | Values | Live | Meaning |
|---|---|---|---|---|
"""


def reference_page() -> str:
    return _INTRODUCTION + "".join(map(_row, schema(["<joint>"]).values()))


def _row(parameter: Parameter) -> str:
    low, high = parameter.range
    values = ", ".join(f"`{choice}`" for choice in parameter.choices) or parameter.type.__name__
    if high < math.inf:
        values += f", {low:g} to {high:g}"
    elif low > -math.inf:
        values += f", ≥ {low:g}"
    default = "unset" if parameter.default is None else f"`{json.dumps(parameter.default)}`"
    cells = (
        f"`{parameter.name}`",
        "required" if parameter.required else default,
        values + (f" ({parameter.unit})" if parameter.unit else ""),
        "yes" if parameter.live else "",
        parameter.description,
    )
    return f"| {' | '.join(cells)} |\n"


if __name__ == "__main__":
    print(reference_page(), end="")
