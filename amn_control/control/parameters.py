"""Every parameter, declared once. ROS declarations and the reference page derive from here."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from amn_control.control.node_parameters import NODE_PARAMETERS
from amn_control.control.parameter import Parameter, ParameterError

Settings = dict[str, Any]

INTERFACES = ("effort", "position", "velocity", "twist", "process")
MAX_JOINTS = 32
_NOT_NEGATIVE = (0.0, math.inf)
_POSITIVE = (1e-9, math.inf)

JOINTS = Parameter(
    "joints", list, None, "Names, in command order.", range=(1, MAX_JOINTS), required=True
)
_GENERAL = (
    JOINTS,
    Parameter(
        "command_interface",
        str,
        "effort",
        "What a command means. `twist` is a mobile base, `process` a single loop.",
        choices=INTERFACES,
    ),
    Parameter(
        "update_rate",
        float,
        None,
        "Expected state rate. The actual step comes from the stamps.",
        "Hz",
        (1e-3, 1e4),
        required=True,
    ),
    Parameter(
        "robot_description",
        str,
        "",
        "URDF text: gives limits, continuous joints and the rigid-body term.",
    ),
    Parameter(
        "mode",
        str,
        "track",
        "`track` follows a reference, `correct` adds to another controller's commands, and "
        "`passive` only learns from them.",
        choices=("track", "correct", "passive"),
        live=True,
    ),
    Parameter("continuous_joints", list, [], "Joints that wrap at ±π, beside the URDF's."),
    Parameter(
        "loop_delay",
        float,
        None,
        "From a state to its command taking effect. Estimated online if unset.",
        "s",
        _NOT_NEGATIVE,
        live=True,
    ),
    Parameter(
        "model.basis",
        str,
        "bspline",
        "The associative memory's kind.",
        choices=("bspline", "neuro_fuzzy", "cmac", "rbf"),
    ),
    Parameter("model.path", str, "", "Loaded if it exists; saved periodically and at exit."),
    Parameter("model.rules", str, "", "YAML file of fuzzy rules that a new model starts from."),
    Parameter(
        "model.extra_inputs", list, [], "Names of further signals to learn from.", range=(0, 8)
    ),
    Parameter(
        "model.budget",
        int,
        768,
        "Basis functions per joint that get a covariance row. Bounds the cost of a step.",
        range=(16, 4096),
    ),
    Parameter(
        "learning.rule",
        str,
        "rls",
        "How the weights are updated.",
        choices=("rls", "nlms", "lms", "stochastic_approximation", "ud"),
    ),
    Parameter(
        "learning.enabled",
        bool,
        True,
        "False freezes the weights and keeps the correction.",
        live=True,
    ),
    Parameter(
        "learning.forgetting",
        float,
        0.99999,
        "Forgetting factor per update of `rls` and `ud`; 1 never forgets.",
        range=(0.9, 1.0),
    ),
    Parameter(
        "correction.enabled",
        bool,
        True,
        "False fades the learned term out and leaves the PID.",
        live=True,
    ),
)
_PER_JOINT = (
    Parameter("gains.{}.p", float, 0.0, "Proportional gain.", "", _NOT_NEGATIVE, live=True),
    Parameter("gains.{}.i", float, 0.0, "Integral gain.", "1/s", _NOT_NEGATIVE, live=True),
    Parameter("gains.{}.d", float, 0.0, "Derivative gain.", "s", _NOT_NEGATIVE, live=True),
    Parameter("limits.{}.min", float, None, "Lowest command. The URDF's if unset.", "command"),
    Parameter("limits.{}.max", float, None, "Highest command. The URDF's if unset.", "command"),
    Parameter(
        "limits.{}.rate",
        float,
        None,
        "Fastest change of the command. Derived from the other limits if unset.",
        "command/s",
        _POSITIVE,
    ),
    Parameter(
        "limits.{}.correction",
        float,
        None,
        "Largest learned term. Follows the commands learned from if unset.",
        "command",
        _NOT_NEGATIVE,
    ),
    Parameter(
        "limits.{}.error",
        float,
        None,
        "Extra error at which a stalled joint counts as obstructed: 0.05 rad or 0.01 m if unset.",
        "rad or m",
        _POSITIVE,
    ),
)


def schema(joints: Sequence[str]) -> dict[str, Parameter]:
    """Return every parameter of a controller for these joints, by name."""
    per_joint = [replace(p, name=p.name.format(joint)) for joint in joints for p in _PER_JOINT]
    return {p.name: p for p in (*_GENERAL, *per_joint, *NODE_PARAMETERS)}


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
    return settings


def validate_changes(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Return the settings after a change to live parameters."""
    known = schema(settings["joints"])
    checked = _checked(changes, known)
    for name, value in checked.items():
        if not known[name].live and value != settings[name]:
            live = ", ".join(p.name for p in schema(["<joint>"]).values() if p.live)
            raise ParameterError(f"{name} cannot change while configured; these can: {live}")
    if (checked.get("mode", settings["mode"]) == "track") != (settings["mode"] == "track"):
        raise ParameterError("mode can change while configured only between passive and correct")
    return settings | checked


def _checked(values: Mapping[str, Any], known: dict[str, Parameter]) -> Settings:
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
