"""What the controller takes from a URDF: limits, continuous joints and the kinematic tree."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amn_control.control.settings.parameter import ParameterError

_MOVING = ("revolute", "continuous", "prismatic")


@dataclass(frozen=True)
class JointLimits:
    """One joint's limits in SI units. What the URDF does not give is infinite."""

    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    effort: float = math.inf
    continuous: bool = False
    prismatic: bool = False


def moving_joints(urdf: str) -> dict[str, JointLimits]:
    """Return the joints that can be commanded, in the file's order."""
    try:
        elements = ET.fromstring(urdf.strip()).findall("joint")
        return {
            joint.get("name", ""): _limits(joint)
            for joint in elements
            if joint.get("type") in _MOVING and joint.find("mimic") is None
        }
    except (ET.ParseError, ValueError) as error:
        raise ParameterError(
            f"robot_description must be the text of a URDF, not a path or xacro: {error}"
        ) from error


def joint_limits(urdf: str, joints: Sequence[str]) -> list[JointLimits]:
    """Return the limits of these joints; none if the description is empty."""
    if not urdf:
        return [JointLimits()] * len(joints)
    described = moving_joints(urdf)
    for joint in joints:
        if joint not in described:
            raise ParameterError(
                f"joints names {joint!r}; robot_description has {', '.join(described)}"
            )
    return [described[joint] for joint in joints]


def pinocchio_model(urdf: str, joints: Sequence[str]) -> Any:
    """Return Pinocchio's model of the robot, with all other joints locked at zero."""
    import pinocchio

    joint_limits(urdf, joints)
    try:
        return pinocchio.buildModelFromXML(dynamics_only(urdf, joints))
    except ValueError as error:
        raise ParameterError(f"robot_description is not a valid URDF: {error}") from error


def dynamics_only(urdf: str, joints: Sequence[str]) -> str:
    """Drop meshes and plugins, and fix every joint but those named."""
    robot = ET.fromstring(urdf.strip())
    robot[:] = [child for child in robot if child.tag in ("link", "joint")]
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
    for joint in robot.findall("joint"):
        if joint.get("name") not in joints:
            joint.set("type", "fixed")
            joint[:] = [child for child in joint if child.tag != "mimic"]
    return ET.tostring(robot, encoding="unicode")


def _limits(joint: ET.Element) -> JointLimits:
    given = joint.find("limit")
    lower, upper, velocity, effort = (
        0.0 if given is None else float(given.get(name, 0))
        for name in ("lower", "upper", "velocity", "effort")
    )
    continuous = joint.get("type") == "continuous"
    if continuous or not lower < upper:
        lower, upper = -math.inf, math.inf
    # Exporters write 0 or -1 where they know no limit.
    velocity, effort = (limit if limit > 0 else math.inf for limit in (velocity, effort))
    return JointLimits(lower, upper, velocity, effort, continuous, joint.get("type") == "prismatic")
