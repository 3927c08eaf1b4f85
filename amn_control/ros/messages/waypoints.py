"""JointTrajectory messages to and from waypoints."""

import struct
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from amn_control.control.references.trajectory import Waypoint


def seconds(time: Time | Duration) -> float:
    return time.sec + 1e-9 * time.nanosec


def set_seconds(time: Time | Duration, value: float) -> None:
    time.sec, time.nanosec = divmod(round(value * 1e9), 10**9)


def point_count(data: bytes) -> int:
    """Return the number of points in a serialised JointTrajectory, without reading them."""
    number = struct.Struct("<I" if data[1] & 1 else ">I")  # CDR's header gives the byte order

    def after_string(offset: int) -> int:
        return offset + 4 + -(-number.unpack_from(data, offset)[0] // 4) * 4

    names_at = after_string(12)  # past that header, the stamp and the frame
    offset = names_at + 4
    for _ in range(number.unpack_from(data, names_at)[0]):
        offset = after_string(offset)
    return number.unpack_from(data, offset)[0]


def follow_arguments(message: Any) -> tuple[list[str], list[Waypoint], float]:
    """Return the names, points and start time that `trajectory` takes."""
    points = [
        Waypoint(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
        for p in message.points
    ]
    return list(message.joint_names), points, seconds(message.header.stamp)


def point_message(time: float, rows: np.ndarray) -> JointTrajectoryPoint:
    """Return the point whose positions, velocities and accelerations are the rows given."""
    point = JointTrajectoryPoint(**dict(zip(Waypoint._fields[1:], rows.tolist(), strict=False)))
    set_seconds(point.time_from_start, time)
    return point


def trajectory_message(
    joints: list[str], start: float, times: np.ndarray, states: np.ndarray
) -> JointTrajectory:
    """Return the trajectory through states, (points, 3, joints), at `times` after `start`."""
    points = [point_message(time, state) for time, state in zip(times, states, strict=True)]
    message = JointTrajectory(joint_names=joints, points=points)
    set_seconds(message.header.stamp, start)
    return message
