"""The parameter schema as ROS declarations, and ROS parameters as plain values."""

import math
from collections.abc import Iterable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from amn_control.control.settings.parameter import Parameter
from amn_control.control.settings.schema import schema
from amn_control.ros.internals import given_parameters

_OF_ROS_ITSELF = ("qos_overrides.", "start_type_description_service")


def declare_given(node: Node) -> None:
    """Declare whatever was passed in."""
    for name in given_parameters(node):
        if not node.has_parameter(name):
            node.declare_parameter(name, descriptor=ParameterDescriptor(dynamic_typing=True))


def declare(node: Node, joints: list[str]) -> None:
    """Describe every parameter. Typing is dynamic, so that `50` passes for `50.0`."""
    for name, parameter in schema(joints).items():
        descriptor = ParameterDescriptor(
            description=parameter.description,
            additional_constraints=_constraints(parameter),
            dynamic_typing=True,
        )
        if node.has_parameter(name):
            node.set_descriptor(name, descriptor)
        else:
            default = None if parameter.type is list else parameter.default  # [] has no type
            node.declare_parameter(name, default, descriptor)


def plain_values(parameters: Iterable[Any]) -> dict[str, Any]:
    """Return the values by name; None where a parameter is not set."""
    return {p.name: p.value for p in parameters if not p.name.startswith(_OF_ROS_ITSELF)}


def _constraints(parameter: Parameter) -> str:
    low, high = parameter.range
    ranged = parameter.type in (int, float) and low > -math.inf
    parts = (
        " or ".join(parameter.choices),
        f"{low:g} to {high:g}" if ranged else "",
        parameter.unit,
        "live" if parameter.live else "fixed while configured",
    )
    return "; ".join(filter(None, parts))
