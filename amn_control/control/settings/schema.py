"""Every parameter, declared once. ROS declarations and the reference page derive from here."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, TypedDict, cast

from amn_control.control.plants import INTERFACES
from amn_control.control.settings.node import NodeSettings
from amn_control.control.settings.parameter import Parameter, ParameterError, declared

MAX_JOINTS = 32
_NOT_NEGATIVE = (0.0, math.inf)
_POSITIVE = (1e-9, math.inf)

ControlSettings = TypedDict(
    "ControlSettings",
    {
        "joints": Annotated[
            list[str],
            Parameter(None, "Names, in command order.", range=(1, MAX_JOINTS), required=True),
        ],
        "command_interface": Annotated[
            str,
            Parameter(
                "effort",
                "What a command means. `twist` is a mobile base, `process` a single loop.",
                choices=INTERFACES,
            ),
        ],
        "update_rate": Annotated[
            float,
            Parameter(
                None,
                "Expected state rate. The actual step comes from the stamps.",
                "Hz",
                (1e-3, 1e4),
                required=True,
            ),
        ],
        "robot_description": Annotated[
            str,
            Parameter("", "URDF text: gives limits, continuous joints and the rigid-body term."),
        ],
        "mode": Annotated[
            str,
            Parameter(
                "track",
                "`track` follows a reference, `correct` adds to another controller's commands, and "
                "`passive` only learns from them.",
                choices=("track", "correct", "passive"),
                live=True,
            ),
        ],
        "gravity_compensated": Annotated[
            bool | None,
            Parameter(
                None,
                "Whether the drives carry the arm's weight. If false, a new torque controller "
                "holds the URDF's weight from its first command. If unset, that is learned.",
            ),
        ],
        "continuous_joints": Annotated[
            list[str], Parameter([], "Joints that wrap at ±π, beside the URDF's.")
        ],
        "loop_delay": Annotated[
            float | None,
            Parameter(
                None,
                "From a state to its command taking effect. Estimated online if unset.",
                "s",
                _NOT_NEGATIVE,
                live=True,
            ),
        ],
        "model.basis": Annotated[
            str,
            Parameter(
                "bspline",
                "The associative memory's kind.",
                choices=("bspline", "neuro_fuzzy", "cmac", "rbf"),
            ),
        ],
        "model.path": Annotated[
            str, Parameter("", "Loaded if it exists; saved periodically and at exit.")
        ],
        "model.rules": Annotated[
            str, Parameter("", "YAML file of fuzzy rules that a new model starts from.")
        ],
        "model.extra_inputs": Annotated[
            list[str], Parameter([], "Names of further signals to learn from.", range=(0, 8))
        ],
        "model.budget": Annotated[
            int,
            Parameter(
                768,
                "Basis functions per joint that get a covariance row. Bounds the cost of a step.",
                range=(16, 4096),
            ),
        ],
        "learning.rule": Annotated[
            str,
            Parameter(
                "rls",
                "How the weights are updated.",
                choices=("rls", "nlms", "lms", "stochastic_approximation", "ud"),
            ),
        ],
        "learning.enabled": Annotated[
            bool, Parameter(True, "False freezes the weights and keeps the correction.", live=True)
        ],
        "learning.forgetting": Annotated[
            float,
            Parameter(
                0.99999,
                "Forgetting factor per update of `rls` and `ud`; 1 never forgets.",
                range=(0.9, 1.0),
            ),
        ],
        "correction.enabled": Annotated[
            bool, Parameter(True, "False fades the learned term out and leaves the PID.", live=True)
        ],
    },
)
# Each joint has these, with its name after the first dot: `gains.elbow.p`.
JointSettings = TypedDict(
    "JointSettings",
    {
        "gains.p": Annotated[
            float, Parameter(0.0, "Proportional gain.", "", _NOT_NEGATIVE, live=True)
        ],
        "gains.i": Annotated[
            float, Parameter(0.0, "Integral gain.", "1/s", _NOT_NEGATIVE, live=True)
        ],
        "gains.d": Annotated[
            float, Parameter(0.0, "Derivative gain.", "s", _NOT_NEGATIVE, live=True)
        ],
        "limits.min": Annotated[
            float | None, Parameter(None, "Lowest command. The URDF's if unset.", "command")
        ],
        "limits.max": Annotated[
            float | None, Parameter(None, "Highest command. The URDF's if unset.", "command")
        ],
        "limits.rate": Annotated[
            float | None,
            Parameter(
                None,
                "Fastest change of the command. Derived from the other limits if unset.",
                "command/s",
                _POSITIVE,
            ),
        ],
        "limits.correction": Annotated[
            float | None,
            Parameter(
                None,
                "Largest learned term. Follows the commands learned from if unset.",
                "command",
                _NOT_NEGATIVE,
            ),
        ],
        "limits.error": Annotated[
            float | None,
            Parameter(
                None,
                "Extra error at which a stalled joint counts as obstructed: 0.05 rad or 0.01 m "
                "if unset.",
                "rad or m",
                _POSITIVE,
            ),
        ],
    },
)


class Settings(ControlSettings, NodeSettings):
    """Every parameter's checked value, by name. `of_joint` reads those that name a joint."""


_GENERAL, _PER_JOINT, _NODE = map(declared, (ControlSettings, JointSettings, NodeSettings))
JOINTS = _GENERAL[0]


def of_joint(settings: Mapping[str, Any], joint: str) -> JointSettings:
    return cast(JointSettings, {p.name: settings[_for_joint(p.name, joint)] for p in _PER_JOINT})


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return the settings with these values, which are not checked."""
    return cast(Settings, {**settings, **changes})


def _for_joint(name: str, joint: str) -> str:
    return name.replace(".", f".{joint}.")


def schema(joints: Sequence[str]) -> dict[str, Parameter]:
    """Return every parameter of a controller for these joints, by name."""
    per_joint = [replace(p, name=_for_joint(p.name, joint)) for joint in joints for p in _PER_JOINT]
    return {p.name: p for p in (*_GENERAL, *per_joint, *_NODE)}


def validate(values: Mapping[str, Any]) -> Settings:
    """Return all settings: the given values, checked, over the defaults."""
    joints = JOINTS.check(values.get("joints", []))
    if not joints:
        raise ParameterError("joints is required: list at least one name")
    known = schema(joints)
    settings = {name: p.default for name, p in known.items()} | _checked(values, known)
    for parameter in known.values():
        if parameter.required and settings[parameter.name] is None:
            raise ParameterError(f"{parameter.name} is required. {parameter.description}")
    for joint in settings["continuous_joints"]:
        if joint not in joints:
            raise ParameterError(
                f"continuous_joints names {joint!r}; the joints are {', '.join(joints)}"
            )
    return cast(Settings, settings)


def validate_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return the settings after a change to live parameters."""
    known = schema(settings["joints"])
    checked = _checked(changes, known)
    for name, value in checked.items():
        if not known[name].live and value != settings.get(name):
            live = ", ".join(p.name for p in schema(["<joint>"]).values() if p.live)
            raise ParameterError(f"{name} cannot change while configured; these can: {live}")
    if (checked.get("mode", settings["mode"]) == "track") != (settings["mode"] == "track"):
        raise ParameterError("mode can change while configured only between passive and correct")
    return changed(settings, checked)


def _checked(values: Mapping[str, Any], known: dict[str, Parameter]) -> dict[str, Any]:
    for name in values:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            joints = [key[len("gains.") : -2] for key in known if key.endswith(".p")]
            raise ParameterError(
                f"unknown parameter {name}.{hint} Valid names: {', '.join(schema(['<joint>']))}; "
                f"<joint> is one of {', '.join(joints)}"
            )
    return {
        name: known[name].default if value is None else known[name].check(value)
        for name, value in values.items()
    }
