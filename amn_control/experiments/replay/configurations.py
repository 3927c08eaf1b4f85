"""The sets of node parameters that a replay compares."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import yaml

from amn_control.control.settings.parameter import ParameterError

MAX_CONFIGURATIONS = 1000
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")

Parameters = dict[str, Any]


def read_parameter_file(path: Path) -> Parameters:
    """The controller's parameters, by dotted name, from a ROS 2 file or a plain mapping."""
    document = _yaml(path.read_text("utf-8-sig"), str(path))
    if not isinstance(document, dict):
        raise ParameterError(f"{path} must map parameter names to values")
    nodes: dict[str, Parameters] = {}
    for name, value in _dotted(document):
        node, _, parameter = name.rpartition("ros__parameters.")
        nodes.setdefault(node.rstrip("."), {})[parameter] = value
    shared = nodes.pop("/**", {})
    ours = [node for node in nodes if node.endswith("amn_controller")] or list(nodes)
    if len(ours) > 1:
        raise ParameterError(f"{path} has several nodes ({', '.join(ours)}); keep the controller's")
    return shared | (nodes[ours[0]] if ours else {})


def configurations(
    files: Sequence[Path], settings: Sequence[str], sweeps: Sequence[str]
) -> dict[str, Parameters]:
    """Every file with every combination of swept values, by label.

    A setting is `name=value`, and a sweep `name=a,b,c`. Values are YAML.
    """
    fixed = {name: _value(_yaml(text, name)) for name, text in map(_assignment, settings)}
    axes: dict[str, list[Any]] = {}
    for name, text in map(_assignment, sweeps):
        axes.setdefault(name, []).extend(map(_value, _yaml(f"[{text}]", name)))
    count = max(len(files), 1) * prod(map(len, axes.values()))
    if count > MAX_CONFIGURATIONS:
        raise ParameterError(f"that is {count} configurations; the limit is {MAX_CONFIGURATIONS}")
    bases = {str(file): read_parameter_file(file) for file in files} or {"": {}}
    found = {}
    for (file, base), values in product(bases.items(), product(*axes.values())):
        swept = dict(zip(axes, values, strict=True))
        label = " ".join([file, *(f"{name}={value}" for name, value in swept.items())]).strip()
        found[label or " ".join(settings) or "defaults"] = base | fixed | swept
    return found


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value.strip():
        raise ParameterError(f"{text!r} must have the form name=value")
    return name.rstrip(":").strip(), value


def _yaml(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ParameterError(f"{origin} is not valid YAML: {error}") from None


def _value(value: Any) -> Any:
    """ROS reads 1e-3 as a number, where PyYAML wants 1.0e-3."""
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value


def _dotted(mapping: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _value(value)
