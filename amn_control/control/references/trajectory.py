"""Waypoints to a path, as ros2_control's joint_trajectory_controller reads a JointTrajectory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import Path, through

AT_REST = 1e-4  # planners leave a rounding error in the final velocity
RANGE_SLACK = 0.01  # a plan may start from a measurement just outside the range


class Waypoint(NamedTuple):
    time: float  # s from the start
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


class TrajectoryError(ValueError):
    """The trajectory is rejected, and the previous reference stays."""


def trajectory(
    names: Sequence[str],
    points: Sequence[Waypoint],
    start: float,
    now: float,
    state: np.ndarray,
    limits: MotionLimits,
) -> Path:
    """Return the path from `state`, (3, joints) at `now`, through the points.

    Their times count from `start`, or from now if that is zero. A continuous joint takes the
    short way to the first point.
    """
    if sorted(names) != sorted(limits.joints):
        raise TrajectoryError(f"its joints are {list(names)}; they must be {limits.joints}")
    if not points:
        raise TrajectoryError("it has no points")
    states = _states(points, len(names))[:, :, [names.index(joint) for joint in limits.joints]]
    times = (start or now) + np.array([point.time for point in points], dtype=float)
    early = np.flatnonzero(~(np.diff(times, prepend=-np.inf) > 0))
    if len(early):
        raise TrajectoryError(f"times must increase, and that of point {early[0]} does not")
    if times[-1] < now:
        raise TrajectoryError(f"it ended {now - times[-1]:.3f} s ago")
    _check_motion(states, state[0], limits)
    states[:, 0] -= limits.whole_turns(states[0, 0] - state[0])
    if times[0] > now:
        times, states = np.append(now, times), np.concatenate([state[None], states])
    return through(times, states)


def _states(points: Sequence[Waypoint], joints: int) -> np.ndarray:
    """Return (points, 3, joints), with NaN for derivatives that are not given."""
    states = np.full((len(points), 3, joints), np.nan)
    for row, field in enumerate(Waypoint._fields[1:]):
        lists = [getattr(point, field) for point in points]
        lengths = np.array([len(values) for values in lists])
        given = lengths == joints
        wrong = np.flatnonzero(~given & ((lengths > 0) | (row == 0)))
        if len(wrong):
            raise TrajectoryError(
                f"point {wrong[0]} has {lengths[wrong[0]]} {field} for {joints} joints"
            )
        states[given, row] = np.concatenate(lists).reshape(-1, joints)
        wrong = np.flatnonzero(given & ~np.isfinite(states[:, row]).all(axis=1))
        if len(wrong):
            raise TrajectoryError(f"the {field} of point {wrong[0]} are not finite")
    return states


def _check_motion(states: np.ndarray, position: np.ndarray, limits: MotionLimits) -> None:
    for joint, speed in zip(limits.joints, states[-1, 1], strict=True):
        if abs(speed) > AT_REST:
            raise TrajectoryError(f"{joint} ends at velocity {speed:g}; it must end at rest")
    lower = np.minimum(limits.lower, position) - RANGE_SLACK
    upper = np.maximum(limits.upper, position) + RANGE_SLACK
    outside = np.argwhere((states[:, 0] < lower) | (states[:, 0] > upper))
    if len(outside):
        point, j = outside[0]
        raise TrajectoryError(
            f"point {point} puts {limits.joints[j]} at {states[point, 0, j]:g}, "
            f"outside its range of {limits.lower[j]:g} to {limits.upper[j]:g}"
        )
