"""Topics, message types and time-outs, where the settings leave them to the interface."""

from typing import Any

from rclpy.exceptions import NameValidationException

from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import Settings
from amn_control.ros.formats import (
    ArrayFormat,
    ControllerStateFormat,
    Format,
    ScalarFormat,
    TwistFormat,
)

_TOPICS = ("topics.state", "topics.command", "topics.nominal", "topics.reference")
_ARM = (
    ("joint_states", "~/commands", "~/nominal", "~/reference"),
    ("Float64MultiArray", "JointTrajectoryControllerState"),
)
# The default topics, and the types that nominal commands may have, the default first.
_JOBS = {
    "twist": (("odom", "~/cmd_vel", "cmd_vel", "~/reference"), ("TwistStamped", "Twist")),
    "process": (("~/measurement", "~/output", "~/nominal", "~/setpoint"), ("Float64",)),
}


def complete(settings: Settings) -> Settings:
    """Return the settings with every topic, type and time-out filled in."""
    interface, joints = settings["command_interface"], settings["joints"]
    topics, types = _JOBS.get(interface, _ARM)
    period = 1 / settings["update_rate"]
    state_timeout = settings["timeouts.state"] or 0.05 + 5 * period
    nominal_type = settings["topics.nominal_type"] or types[0]
    if nominal_type not in types:
        raise ParameterError(f"topics.nominal_type must be {' or '.join(types)} for {interface}")
    if interface == "process" and len(joints) > 1:
        raise ParameterError(f"joints must hold one name for a process loop, not {len(joints)}")
    per_joint = len(settings["topics.joint_commands"])
    if per_joint not in (0, len(joints)) or (per_joint and interface == "twist"):
        raise ParameterError(
            f"topics.joint_commands has {per_joint} topics for {len(joints)} joints; "
            "it takes one for each joint of an arm, or none"
        )
    defaults = dict(zip(_TOPICS, topics, strict=True)) | {
        "topics.nominal_type": nominal_type,
        "topics.command_type": nominal_type if interface == "twist" else None,
        "timeouts.state": state_timeout,
        "timeouts.nominal": max(0.5 if interface == "twist" else 0.2, state_timeout),
        "timeouts.guard": 0.024 + 3 * period,
    }
    return settings | {name: settings[name] or value for name, value in defaults.items()}


def resolved(node: Any, settings: Settings) -> Settings:
    """Return complete settings with absolute, remapped topics, as another node needs them."""

    def resolve(name: str, topic: str) -> str:
        try:
            return node.resolve_topic_name(topic)
        except (NameValidationException, RuntimeError) as error:
            raise ParameterError(f"{name}: {topic!r} is not a valid topic name") from error

    per_joint = "topics.joint_commands"
    topics: Settings = {name: resolve(name, settings[name]) for name in _TOPICS}
    return settings | topics | {per_joint: [resolve(per_joint, t) for t in settings[per_joint]]}


def command_formats(settings: Settings) -> dict[str, Format]:
    """Return the format of each topic that commands go to."""
    joints, topic = settings["joints"], settings["topics.command"]
    if settings["topics.joint_commands"]:
        return {name: ScalarFormat(j) for j, name in enumerate(settings["topics.joint_commands"])}
    if settings["command_interface"] == "twist":
        return {topic: TwistFormat(joints, settings["topics.command_type"] == "TwistStamped")}
    if settings["command_interface"] == "process":
        return {topic: ScalarFormat()}
    return {topic: ArrayFormat(len(joints))}


def nominal_format(settings: Settings) -> Format:
    joints, kind = settings["joints"], settings["topics.nominal_type"]
    if kind == "JointTrajectoryControllerState":
        return ControllerStateFormat(joints, settings["command_interface"])
    if kind.startswith("Twist"):
        return TwistFormat(joints, kind == "TwistStamped")
    return ScalarFormat() if kind == "Float64" else ArrayFormat(len(joints))
