"""What `amn init` takes from a URDF: the arm's joints, their dynamics and their limits."""

import re
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amn_control.control.settings.description import joint_limits, moving_joints, pinocchio_model

POSES = 200
_GRIPPER = re.compile(r"grip|finger|thumb|knuckle|jaw|claw", re.I)
_BRISK = 10.0  # rad/s^2 or m/s^2
# Over what the most loaded joint needs. The UR5, Panda, xArm7 and Z1 have 1.5 to 3.
_MOST_RESERVE = 15.0
_SMALL_MOTOR = 50.0  # N m; only small arms have the same motor in every joint
_FASTEST = 50.0  # rad/s or m/s


class Dynamics(NamedTuple):
    """The links alone, in poses all over the joints' ranges."""

    mass: np.ndarray  # (poses, joints, joints)
    weight: np.ndarray  # (poses, joints): the effort that holds the pose
    toppling: np.ndarray  # (poses, joints, joints): how that changes with the pose
    need: np.ndarray  # (joints,): the most effort to hold and move the links, however mounted


def arm_joints(urdf: str) -> list[str]:
    """Return the moving joints from root to tip, less a gripper's: so named, or mimicked."""
    robot = ET.fromstring(urdf)
    moving = moving_joints(urdf).keys() - {m.get("joint") for m in robot.findall("joint/mimic")}
    wanted = {joint for joint in moving if not _GRIPPER.search(joint)} or moving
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


def with_limits(urdf: str, joints: Sequence[str], name: str, values: Sequence[float]) -> str:
    """Return the URDF with this limit, "effort" or "velocity", of the joints replaced."""
    if len(values) not in (1, len(joints)) or not all(0 < value < np.inf for value in values):
        raise ValueError(
            f"--{name}-limit takes one positive number, or one for each of {', '.join(joints)}"
        )
    robot = ET.fromstring(urdf)
    elements = {joint.get("name"): joint for joint in robot.findall("joint")}
    for joint, value in zip(joints, np.broadcast_to(values, len(joints)).tolist(), strict=True):
        limit = elements[joint].find("limit")
        if limit is None:
            limit = ET.SubElement(elements[joint], "limit", effort="0", velocity="0")
        limit.set(name, repr(value))
    return ET.tostring(robot, encoding="unicode")


def doubtful_velocities(urdf: str, joints: Sequence[str]) -> str:
    """Return what is wrong with the velocity limits, if anything."""
    limits = zip(joints, joint_limits(urdf, joints), strict=True)
    odd = [joint for joint, limit in limits if limit.velocity > _FASTEST]
    return f"<limit velocity> is missing, 0 or a placeholder for {', '.join(odd)}" if odd else ""


def doubtful_efforts(urdf: str, joints: Sequence[str]) -> str:
    """Return what is wrong with the effort limits, beside the whole robot's masses."""
    limits = moving_joints(urdf)
    every, whole = list(limits), dynamics_of(urdf, list(limits))
    if lacking := [joint for joint in joints if limits[joint].effort == np.inf]:
        return f"<limit effort> is missing or 0 for {', '.join(lacking)}"
    for joint in joints:
        effort, alike = limits[joint].effort, limits[joint].prismatic
        need = whole.need[[limit.prismatic == alike for limit in limits.values()]].max()
        usual = np.median(abs(whole.weight[:, every.index(joint)]))
        if effort > _MOST_RESERVE * need:
            return f"<limit effort> is {effort:g} for {joint}, but no joint needs over {need:.2g}"
        if effort < usual:
            return f"<limit effort> is {effort:g} for {joint}, which carries {usual:.2g} or more"
    efforts = {limits[joint].effort for joint in joints}
    if len(joints) > 4 and len(efforts) == 1 and (effort := efforts.pop()) >= _SMALL_MOTOR:
        return f"<limit effort> is {effort:g} for every joint, from the base to the wrist"
    return ""


def dynamics_of(urdf: str, joints: Sequence[str]) -> Dynamics:
    import pinocchio

    model = pinocchio_model(urdf, joints)
    data, order = model.createData(), [model.idx_vs[model.getJointId(joint)] for joint in joints]
    ranges = [(limit.lower, limit.upper) for limit in joint_limits(urdf, joints)]
    low, high = np.nan_to_num(ranges, posinf=np.pi, neginf=-np.pi).T
    gravities = np.linalg.norm(model.gravity.linear) * -np.eye(3)  # the upright one is last
    masses, weights, slopes = [], [], []
    for position in np.random.default_rng(0).uniform(low, high, (POSES, len(joints))):
        displacement = np.zeros(len(joints))
        displacement[order] = position
        pose = pinocchio.integrate(model, pinocchio.neutral(model), displacement)
        upper = np.triu(pinocchio.crba(model, data, pose))
        masses.append((upper + np.triu(upper, 1).T)[np.ix_(order, order)])
        for gravity in gravities:
            model.gravity.linear = gravity
            weights.append(pinocchio.computeGeneralizedGravity(model, data, pose)[order])
        slope = pinocchio.computeGeneralizedGravityDerivatives(model, data, pose)
        slopes.append(np.reshape(slope, upper.shape)[np.ix_(order, order)])
    mass, weight = np.array(masses), np.reshape(weights, (POSES, 3, len(joints)))
    moving = _BRISK * mass.diagonal(axis1=1, axis2=2)
    need = np.maximum(np.linalg.norm(weight, axis=1), moving).max(axis=0)
    return Dynamics(mass, weight[:, -1], np.array(slopes), need)
