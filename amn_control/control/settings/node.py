"""Parameters that only the ROS nodes read, and the names of their per-joint topics."""

import math
import re
from typing import Annotated, TypedDict

from amn_control.control.settings.parameter import Parameter

SIGNALS = ("tracking_error", "feedback", "learned", "prediction_error")  # as Controller.telemetry
_POSITIVE = (1e-6, math.inf)
_TWISTS = ("Twist", "TwistStamped")

# What is unset by default has its type once the node has filled it in.
NodeSettings = TypedDict(
    "NodeSettings",
    {
        "autostart": Annotated[
            bool, Parameter(True, "Configure and activate without a lifecycle manager.")
        ],
        "use_sim_time": Annotated[bool, Parameter(False, "Measure time-outs on `/clock`.")],
        "topics.state": Annotated[
            str,
            Parameter(
                None, "If unset: `joint_states`; `odom` for a base; `~/measurement` for a loop."
            ),
        ],
        "topics.command": Annotated[
            str,
            Parameter(
                None, "If unset: `~/commands`; `~/cmd_vel` for a base; `~/output` for a loop."
            ),
        ],
        "topics.command_type": Annotated[
            str,
            Parameter(
                None,
                "What a base's drive takes. The same as `topics.nominal_type` if unset.",
                choices=_TWISTS,
            ),
        ],
        "topics.joint_commands": Annotated[
            list[str], Parameter([], "One `Float64` topic per joint, in place of `topics.command`.")
        ],
        "topics.nominal": Annotated[
            str,
            Parameter(
                None, "Another controller's commands. If unset: `~/nominal`; `cmd_vel` for a base."
            ),
        ],
        "topics.nominal_type": Annotated[
            str,
            Parameter(
                None,
                "If unset: `Float64MultiArray`; `TwistStamped` for a base; `Float64` for a loop.",
                choices=(
                    "Float64MultiArray",
                    "JointTrajectoryControllerState",
                    *_TWISTS,
                    "Float64",
                ),
            ),
        ],
        "topics.reference": Annotated[
            str,
            Parameter(
                None, "Streamed set-points. If unset: `~/reference`; `~/setpoint` for a loop."
            ),
        ],
        "topics.trajectory": Annotated[
            str, Parameter("~/joint_trajectory", "Trajectories to follow.")
        ],
        "topics.action": Annotated[
            str,
            Parameter(
                "~/follow_joint_trajectory", "The action, served where control_msgs is installed."
            ),
        ],
        "topics.payload": Annotated[
            str, Parameter("~/payload", "The mass, in kg, that the tool holds from now on.")
        ],
        "timeouts.state": Annotated[
            float,
            Parameter(
                None,
                "Without a complete state for this long, stop. If unset: 50 ms plus five periods.",
                "s",
                _POSITIVE,
            ),
        ],
        "timeouts.nominal": Annotated[
            float,
            Parameter(
                None,
                "Without another controller's command for this long, stop. If unset: 0.2 s, or "
                "0.5 s for a base, and no less than `timeouts.state`.",
                "s",
                _POSITIVE,
            ),
        ],
        "timeouts.guard": Annotated[
            float,
            Parameter(
                None,
                "When states go unanswered for this long, the guard takes over. If unset: "
                "24 ms plus three periods.",
                "s",
                _POSITIVE,
            ),
        ],
        "guard.required": Annotated[
            bool,
            Parameter(
                None,
                "Move only while `amn_guard` watches. If unset: true for effort, velocity and "
                "process, whose last command would go on acting.",
            ),
        ],
        "goals.speed": Annotated[
            float | None,
            Parameter(
                None,
                "Fastest that a goal or a stream may move a joint. The URDF's limit binds too; "
                "2π where there is neither.",
                "rad/s",
                _POSITIVE,
            ),
        ],
        "goals.acceleration": Annotated[
            float, Parameter(30.0, "A goal that needs more is rejected.", "rad/s²", _POSITIVE)
        ],
        "goals.path_tolerance": Annotated[
            float,
            Parameter(
                0.15,
                "An arm stops when it is further than this from where its reference has just been.",
                "rad",
                _POSITIVE,
                live=True,
            ),
        ],
        "goals.goal_tolerance": Annotated[
            float,
            Parameter(0.05, "How near its end a goal must get.", "rad", _POSITIVE, live=True),
        ],
        "goals.time_tolerance": Annotated[
            float, Parameter(2.0, "How late it may get there.", "s", _POSITIVE, live=True)
        ],
        "model.save_period": Annotated[
            float, Parameter(60.0, "Between saves of the model.", "s", (0.5, math.inf))
        ],
        "telemetry_rate": Annotated[
            float, Parameter(100.0, "Highest rate of the per-joint topics.", "Hz", _POSITIVE)
        ],
        "reference_acceleration": Annotated[
            float,
            Parameter(
                10.0,
                "Bounds braking, and catching up with a streamed set-point that steps.",
                "rad/s²",
                _POSITIVE,
            ),
        ],
        "excitation.seconds": Annotated[
            float, Parameter(120.0, "Its length.", "s", (1.0, 3600.0), live=True)
        ],
        "excitation.reach": Annotated[
            float, Parameter(0.4, "How far each joint strays.", "rad", _POSITIVE, live=True)
        ],
        "excitation.speed": Annotated[
            float, Parameter(0.5, "Each joint's top speed.", "rad/s", _POSITIVE, live=True)
        ],
    },
)


def topic_token(joint: str) -> str:
    """Return a joint's name as it may stand in a topic's."""
    return re.sub(r"^(?=\d)", "joint_", re.sub(r"[\W_]+", "_", joint, flags=re.ASCII))
