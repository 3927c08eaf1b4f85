"""Topics, message types and time-outs, where the settings leave them to the interface."""

from typing import Any, NamedTuple

from rclpy.exceptions import NameValidationException

from amn_control.control.plants import PLANTS, Plant
from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import Settings, changed
from amn_control.ros.messages.formats import (
    ArrayFormat,
    ControllerStateFormat,
    Format,
    ScalarFormat,
    TwistFormat,
)


class Wiring(NamedTuple):
    """An interface's default topics and time-out."""

    state: str
    command: str
    nominal: str
    reference: str
    nominal_types: tuple[str, ...]  # that another controller's commands may have, the default first
    nominal_timeout: float = 0.2  # s


_ARM = Wiring(
    *("joint_states", "~/commands", "~/nominal", "~/reference"),
    ("Float64MultiArray", "JointTrajectoryControllerState"),
)
_BASE = Wiring("odom", "~/cmd_vel", "cmd_vel", "~/reference", ("TwistStamped", "Twist"), 0.5)
_LOOP = Wiring("~/measurement", "~/output", "~/nominal", "~/setpoint", ("Float64",))
_TOPICS = ("topics.state", "topics.command", "topics.nominal", "topics.reference")


def is_base(plant: Plant) -> bool:
    return plant.sets_speed and not plant.jointed


def plant_of(settings: Settings) -> Plant:
    return PLANTS[settings["command_interface"]]


def _wiring(settings: Settings) -> Wiring:
    plant = plant_of(settings)
    return _ARM if plant.jointed else _BASE if is_base(plant) else _LOOP


def complete(settings: Settings) -> Settings:
    """Return the settings with every topic, type and time-out filled in."""
    interface, joints, wiring = settings["command_interface"], settings["joints"], _wiring(settings)
    types = wiring.nominal_types
    period = 1 / settings["update_rate"]
    state_timeout = settings["timeouts.state"] or 0.05 + 5 * period
    nominal_type = settings["topics.nominal_type"] or types[0]
    if nominal_type not in types:
        raise ParameterError(f"topics.nominal_type must be {' or '.join(types)} for {interface}")
    if wiring is _LOOP and len(joints) > 1:
        raise ParameterError(f"joints must hold one name for a process loop, not {len(joints)}")
    per_joint = len(settings["topics.joint_commands"])
    if per_joint not in (0, len(joints)) or (per_joint and wiring is _BASE):
        raise ParameterError(
            f"topics.joint_commands has {per_joint} topics for {len(joints)} joints; "
            "it takes one for each joint of an arm, or none"
        )
    defaults: dict[str, Any] = dict(zip(_TOPICS, wiring, strict=False)) | {
        "topics.nominal_type": nominal_type,
        "topics.command_type": nominal_type if wiring is _BASE else None,
        "timeouts.state": state_timeout,
        "timeouts.nominal": max(wiring.nominal_timeout, state_timeout),
        "timeouts.guard": 0.024 + 3 * period,
        "guard.required": wiring is not _BASE and not plant_of(settings).sets_pose,
    }
    return changed(settings, {k: v for k, v in defaults.items() if settings.get(k) in (None, "")})


def resolved(node: Any, settings: Settings) -> Settings:
    """Return complete settings with absolute, remapped topics, as another node needs them."""

    def resolve(name: str, topic: Any) -> str:
        try:
            return node.resolve_topic_name(topic)
        except (NameValidationException, RuntimeError) as error:
            raise ParameterError(f"{name}: {topic!r} is not a valid topic name") from error

    topics = {name: resolve(name, settings.get(name)) for name in (*_TOPICS, "topics.payload")}
    each = [resolve("topics.joint_commands", topic) for topic in settings["topics.joint_commands"]]
    return changed(settings, topics | {"topics.joint_commands": each})


def command_formats(settings: Settings) -> dict[str, Format]:
    """Return the format of each topic that commands go to."""
    joints, topic = settings["joints"], settings["topics.command"]
    if settings["topics.joint_commands"]:
        return {name: ScalarFormat(j) for j, name in enumerate(settings["topics.joint_commands"])}
    if _wiring(settings) is _BASE:
        return {topic: TwistFormat(joints, settings["topics.command_type"] == "TwistStamped")}
    if _wiring(settings) is _LOOP:
        return {topic: ScalarFormat()}
    return {topic: ArrayFormat(len(joints))}


def nominal_format(settings: Settings) -> Format:
    joints, kind = settings["joints"], settings["topics.nominal_type"]
    if kind == "JointTrajectoryControllerState":
        return ControllerStateFormat(joints, plant_of(settings))
    if kind.startswith("Twist"):
        return TwistFormat(joints, kind == "TwistStamped")
    return ScalarFormat() if kind == "Float64" else ArrayFormat(len(joints))
