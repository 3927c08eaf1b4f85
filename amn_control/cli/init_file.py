"""The text that `amn init` writes."""

import json
import textwrap
import xml.etree.ElementTree as ET
from collections.abc import Sequence

import numpy as np

from amn_control.cli.init_gains import Loop, effort_gains, servo_gains
from amn_control.cli.init_robot import doubtful_efforts, doubtful_velocities, dynamics_of
from amn_control.control.plants import PLANTS
from amn_control.control.settings.description import dynamics_only, joint_limits

TEMPLATE = """\
# Written by `amn init`. docs/parameters.md lists every parameter. Start with the guard:
#   ros2 launch amn_control controller.launch.py config:=<this file>
/**:
  ros__parameters:
    # In the order of the `joints` of the forward_command_controller that takes the commands.
    joints: {joints}
    command_interface: {interface}
    # The rate of joint_states, in Hz.
    update_rate: {rate!r}
{gravity}
    # topics:
    #   state: /joint_states
    #   command: /forward_command_controller/commands

    # What is learned: loaded at the start, saved periodically and at exit.
    model:
      path: {model}

{advice}
    gains:
{gains}
{limits}
    # Links' inertias and joints' limits. Joints that are not commanded count as fixed at zero.
    robot_description: |
{urdf}
"""
GRAVITY = """
    # Whether the drives carry the arm's weight. A wrong value makes the arm drop or rise.
    {}gravity_compensated: {}
"""
LIMITS = """
    # The motors' limits. They hold even if robot_description is replaced.
    limits:
{}
"""
ADVICE = {
    "effort": "Starting gains for up to {delay:g} periods of delay, from the URDF's inertias "
    "{motors}. Try them with a hand on the emergency stop: lower d if a joint buzzes, and raise p "
    "and d together if it is soft.",
    "position": "The servos close the position loop; a slow integral removes what they leave.",
    "velocity": "p turns a position error into a speed. Lower it if a joint overshoots.",
}


def check_robot(urdf: str, joints: Sequence[str], torque: bool, given: Sequence[str]) -> None:
    """Refuse a URDF that cannot be true. The limits named in `given` are the user's own."""
    doubts = {}
    if torque:
        inertias = dynamics_of(urdf, joints).mass[0].diagonal()
        if weightless := [j for j, mass in zip(joints, inertias, strict=True) if not mass > 0]:
            raise ValueError(
                f"gains need an <inertial> in the URDF for the links moved by {weightless}"
            )
        doubts["effort"] = doubtful_efforts(urdf, joints)
    doubts["velocity"] = doubtful_velocities(urdf, joints)
    if doubts := {name: doubt for name, doubt in doubts.items() if doubt and name not in given}:
        options = " and ".join(f"--{name}-limit" for name in doubts)
        raise ValueError(
            f"in the URDF, {', and '.join(doubts.values())}. Give the motors' real limits with "
            f"{options}: one number for all, or one for each of {', '.join(joints)}"
        )


def parameter_file(urdf: str, joints: list[str], interface: str, loop: Loop, model: str) -> str:
    limits, urdf = joint_limits(urdf, joints), dynamics_only(urdf, joints)
    gravity = bounds = ""
    if PLANTS[interface].torque:
        gains = effort_gains(joints, limits, dynamics_of(urdf, joints), loop)
        unknown = loop.gravity_compensated is None
        gravity = GRAVITY.format("# " * unknown, json.dumps(bool(loop.gravity_compensated)))
        efforts = np.array([limit.effort for limit in limits])
        bounds = LIMITS.format(_rows(joints, 12, min=-efforts, max=efforts))
    else:
        gains = servo_gains(interface, loop, len(joints))
    motors = "alone" if loop.direct_drive else "and those of typical geared motors"
    advice = ADVICE[interface].format(motors=motors, delay=loop.delay)
    robot = ET.fromstring(urdf)
    ET.indent(robot)
    # JSON's quoting is valid YAML, and keeps a joint called `y` or `1` a name.
    return TEMPLATE.format(
        joints=json.dumps(joints),
        interface=interface,
        rate=loop.rate,
        gravity=gravity,
        model=json.dumps(model, ensure_ascii=False),
        advice=textwrap.indent(textwrap.fill(advice, 92), "    # "),
        gains=_rows(joints, 3, p=gains[0], i=gains[1], d=gains[2]),
        limits=bounds,
        urdf=textwrap.indent(ET.tostring(robot, encoding="unicode"), " " * 6),
    )


def _rows(joints: Sequence[str], digits: int, **columns: np.ndarray) -> str:
    def cell(name: str, value: float) -> str:
        return f"{name}: {np.format_float_positional(value, digits, fractional=False, trim='0')}"

    cells = [", ".join(cell(n, x[j]) for n, x in columns.items()) for j in range(len(joints))]
    return "\n".join(f"      {json.dumps(j)}: {{{x}}}" for j, x in zip(joints, cells, strict=True))
