"""Parameters that only the ROS nodes read, and the names of their per-joint topics."""

import math
import re

from amn_control.control.parameter import Parameter

SIGNALS = ("tracking_error", "feedback", "learned", "prediction_error")  # as Controller.telemetry
_POSITIVE = (1e-6, math.inf)
_TWISTS = ("Twist", "TwistStamped")


def _topic(name: str, description: str) -> Parameter:
    return Parameter(f"topics.{name}", str, None, description)


NODE_PARAMETERS = (
    Parameter("autostart", bool, True, "Configure and activate without a lifecycle manager."),
    Parameter("use_sim_time", bool, False, "Measure time-outs on `/clock`."),
    _topic("state", "If unset: `joint_states`; `odom` for a base; `~/measurement` for a loop."),
    _topic("command", "If unset: `~/commands`; `~/cmd_vel` for a base; `~/output` for a loop."),
    Parameter(
        "topics.command_type",
        str,
        None,
        "What a base's drive takes. The same as `topics.nominal_type` if unset.",
        choices=_TWISTS,
    ),
    Parameter(
        "topics.joint_commands",
        list,
        [],
        "One `Float64` topic per joint, in place of `topics.command`.",
    ),
    _topic(
        "nominal", "Another controller's commands. If unset: `~/nominal`; `cmd_vel` for a base."
    ),
    Parameter(
        "topics.nominal_type",
        str,
        None,
        "If unset: `Float64MultiArray`; `TwistStamped` for a base; `Float64` for a loop.",
        choices=("Float64MultiArray", "JointTrajectoryControllerState", *_TWISTS, "Float64"),
    ),
    _topic("reference", "Streamed set-points. If unset: `~/reference`; `~/setpoint` for a loop."),
    Parameter("topics.trajectory", str, "~/joint_trajectory", "Trajectories to follow."),
    Parameter(
        "topics.action",
        str,
        "~/follow_joint_trajectory",
        "The action, served where control_msgs is installed.",
    ),
    Parameter(
        "timeouts.state",
        float,
        None,
        "Without a complete state for this long, stop. If unset: 50 ms plus five periods.",
        "s",
        _POSITIVE,
    ),
    Parameter(
        "timeouts.nominal",
        float,
        None,
        "Without another controller's command for this long, stop. If unset: 0.2 s, or 0.5 s for "
        "a base, and no less than `timeouts.state`.",
        "s",
        _POSITIVE,
    ),
    Parameter(
        "timeouts.guard",
        float,
        None,
        "When states go unanswered for this long, the guard takes over. If unset: 24 ms plus "
        "three periods.",
        "s",
        _POSITIVE,
    ),
    Parameter(
        "model.save_period", float, 60.0, "Between saves of the model.", "s", (0.5, math.inf)
    ),
    Parameter(
        "telemetry_rate", float, 100.0, "Highest rate of the per-joint topics.", "Hz", _POSITIVE
    ),
    Parameter(
        "reference_acceleration",
        float,
        10.0,
        "Bounds braking, and catching up with a streamed set-point that steps.",
        "rad/s²",
        _POSITIVE,
    ),
    Parameter("excitation.seconds", float, 120.0, "Its length.", "s", (1.0, 3600.0), live=True),
    Parameter(
        "excitation.reach", float, 0.4, "How far each joint strays.", "rad", _POSITIVE, live=True
    ),
    Parameter(
        "excitation.speed", float, 0.5, "Each joint's top speed.", "rad/s", _POSITIVE, live=True
    ),
)


def topic_token(joint: str) -> str:
    """Return a joint's name as it may stand in a topic's."""
    return re.sub(r"^(?=\d)", "joint_", re.sub(r"[\W_]+", "_", joint, flags=re.ASCII))
