"""The text that `amn init` writes."""

import json
import textwrap
import xml.etree.ElementTree as ET

import numpy as np

from amn_control.control.settings.description import (
    dynamics_only,
    joint_limits,
    moving_joints,
    pinocchio_model,
)
from amn_control.control.settings.schema import validate
from amn_control.control.settings.starting_gains import ROTOR_INERTIA, pid_gains

POSES = 200
DELAY_PERIODS = 2.5  # assumed for the gains: two in transit, and half of one in the hold

TEMPLATE = """\
# Written by `amn init`. docs/parameters.md lists every parameter.
/**:
  ros__parameters:
    # In the order of the `joints` of the forward_command_controller that takes the commands.
    joints: {joints}
    command_interface: {interface}
    # The rate of joint_states, in Hz.
    update_rate: {rate!r}

    # topics:
    #   state: /joint_states
    #   command: /forward_command_controller/commands

    # Keep what is learned: loaded at the start, saved periodically and at exit.
    # model:
    #   path: /path/to/model.npz

{advice}
    gains:
{gains}

    # Links' inertias and joints' limits. Joints that are not commanded count as fixed at zero.
    robot_description: |
{urdf}
"""
ADVICE = {
    "effort": "Starting gains from the URDF's inertias, {motors}. Try them with a hand on the "
    "emergency stop: lower d if a joint buzzes, and raise p and d together if it is soft.",
    "position": "The servos close the position loop; a slow integral removes what they leave.",
    "velocity": "p turns a position error into a speed. Lower it if a joint overshoots.",
}


def parameter_file(
    urdf: str,
    joints: list[str] | None,
    interface: str,
    rate: float,
    gravity_compensated: bool,
    direct_drive: bool,
) -> str:
    if gravity_compensated and interface != "effort":
        raise ValueError("--gravity-compensated is for --interface effort")
    joints = joints or _arm_joints(urdf)
    validate({"joints": joints, "update_rate": rate})
    joint_limits(urdf, joints)
    urdf = dynamics_only(urdf, joints)
    if interface == "effort":
        gains = pid_gains(_mass_matrices(urdf, joints, direct_drive), DELAY_PERIODS / rate)
        if gravity_compensated:  # the integral has no weight to take up
            gains[1] /= 4
    else:
        gains = np.outer(
            [0, min(4, rate / 10), 0] if interface == "position" else [min(10, rate / 10), 0, 0],
            [1.0] * len(joints),
        )

    motors = "with no motor inertia" if direct_drive else "plus that of typical geared motors"
    robot = ET.fromstring(urdf)
    ET.indent(robot)
    # JSON's quoting is valid YAML, and keeps a joint called `y` or `1` a name.
    rows = [
        f"      {json.dumps(joint)}: {{p: {p}, i: {i}, d: {d}}}"
        for joint, column in zip(joints, gains.T, strict=True)
        for p, i, d in [map(_decimal, column)]
    ]
    return TEMPLATE.format(
        joints=json.dumps(joints),
        interface=interface,
        rate=rate,
        advice=textwrap.indent(
            textwrap.fill(ADVICE[interface].format(motors=motors), 92), "    # "
        ),
        gains="\n".join(rows),
        urdf=textwrap.indent(ET.tostring(robot, encoding="unicode"), " " * 6),
    )


def _decimal(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="0")


def _arm_joints(urdf: str) -> list[str]:
    """Return the moving joints from root to tip, less those that others mimic: a gripper's."""
    robot = ET.fromstring(urdf)
    fingers = {mimic.get("joint") for mimic in robot.findall("joint/mimic")}
    wanted = moving_joints(urdf).keys() - fingers
    edges = [
        (parent.get("link"), joint.attrib["name"], child.get("link"))
        for joint in robot.findall("joint")
        for parent, child in zip(joint.findall("parent"), joint.findall("child"), strict=False)
    ]
    children = {child for _, _, child in edges}
    joints, pending = [], [edge for edge in edges if edge[0] not in children]
    while pending:
        _, name, link = pending.pop(0)
        joints += [name] if name in wanted else []
        pending[:0] = [edge for edge in edges if edge[0] == link]
        edges = [edge for edge in edges if edge[0] != link]
    if not joints:
        raise ValueError("the description has no moving joints; is it a macro that nothing calls?")
    return joints


def _mass_matrices(urdf: str, joints: list[str], direct_drive: bool) -> np.ndarray:
    """Return (poses, joints, joints) over the whole range."""
    import pinocchio

    limits = joint_limits(urdf, joints)
    effort = np.array([joint.effort for joint in limits])
    if not np.isfinite(effort).all():
        lacking = [joint for joint, limit in zip(joints, effort, strict=True) if limit == np.inf]
        raise ValueError(f"effort commands need a <limit effort> in the URDF for {lacking}")
    model = pinocchio_model(urdf, joints)
    data, order = model.createData(), [model.idx_vs[model.getJointId(joint)] for joint in joints]
    low, high = np.nan_to_num([(j.lower, j.upper) for j in limits], posinf=np.pi, neginf=-np.pi).T
    masses = []
    for position in np.random.default_rng(0).uniform(low, high, (POSES, len(joints))):
        displacement = np.zeros(len(joints))
        displacement[order] = position
        pose = pinocchio.integrate(model, pinocchio.neutral(model), displacement)
        upper = np.triu(pinocchio.crba(model, data, pose))
        masses.append((upper + np.triu(upper, 1).T)[np.ix_(order, order)])
    links = np.array(masses)
    weightless = [j for j, m in zip(joints, links[0].diagonal(), strict=True) if not m > 0]
    if weightless:
        raise ValueError(
            f"gains need an <inertial> in the URDF for the links moved by {weightless}"
        )
    return links if direct_drive else links + np.diag(ROTOR_INERTIA * effort)
