"""Waypoints to a path, with joint_trajectory_controller's splines but never a jump or a swing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amn_control.control.references.feasibility import TrajectoryError, check
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import SHORTEST_FADE, Path, brake, through

AT_REST = 1e-4  # planners leave a rounding error in the final velocity
MOST_POINTS = 10_000  # reading more would hold up the control thread
LONGEST_WAIT = 10.0  # s; a later start is a stamp from another clock, or will be forgotten
START_SLACK = 0.15  # rad from the reference; a plan starts from a measurement, which lags and sags
DETOUR = 0.01  # rad beyond the braking distance, from where it is better to brake first
LONGEST_DETOUR = 0.05  # rad beyond the braking distance, on the way to the first point


class Waypoint(NamedTuple):
    time: float  # s from the start
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


def check_size(points: int) -> None:
    if not 0 < points <= MOST_POINTS:
        raise TrajectoryError(
            f"it has {points or 'no'} points, and must have 1 to {MOST_POINTS}; "
            "points 20 ms apart, with velocities, are enough for a smooth path"
        )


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
    short way to the first point. Raises TrajectoryError for what the joints cannot follow.
    """
    if sorted(names) != sorted(limits.joints):
        raise TrajectoryError(f"its joints are {list(names)}; they must be {limits.joints}")
    check_size(len(points))
    if start > now + LONGEST_WAIT:
        raise TrajectoryError(
            f"its stamp is {start - now:.4g} s ahead of the joint states', and may be "
            f"{LONGEST_WAIT:g} s at most; a zero stamp means now"
        )
    states = _states(points, len(names))[:, :, [names.index(joint) for joint in limits.joints]]
    times = (start or now) + np.array([point.time for point in points], dtype=float)
    early = np.flatnonzero(~(np.diff(times, prepend=-np.inf) > 0))
    if len(early):
        raise TrajectoryError(f"times must increase, and that of point {early[0]} does not")
    if times[-1] < now:
        raise TrajectoryError(f"it ended {now - times[-1]:.3f} s ago")
    for joint, speed in zip(limits.joints, states[-1, 1], strict=True):
        if abs(speed) > AT_REST:
            raise TrajectoryError(f"{joint} ends at velocity {speed:g}; it must end at rest")
    states[:, 0] -= limits.whole_turns(states[0, 0] - state[0])
    if times[0] <= now:
        return _joined(times, states, now, state, limits)
    try:
        return _approached(times, states, now, state, limits)
    except TrajectoryError as error:
        if times[0] > now + SHORTEST_FADE:
            raise
        try:  # it may only be that its first point is too soon to be reached exactly
            return _joined(times, states, now, state, limits)
        except TrajectoryError:
            raise error from None


def _approached(
    times: np.ndarray, states: np.ndarray, now: float, state: np.ndarray, limits: MotionLimits
) -> Path:
    """Spline to the first point. Brake first where that would carry the present speed too far."""
    stop = brake(now, state[0], state[1], limits)
    rest = stop.sample(stop.end).copy()
    low = np.min([state[0], rest[0], states[0, 0]], axis=0)
    high = np.max([state[0], rest[0], states[0, 0]], axis=0)

    def detours(path: Path) -> np.ndarray:
        q = path.sample_many(np.linspace(now, times[0], 50))[:, 0]
        return np.maximum(q - high, low - q).max(axis=0) / limits.radian

    path = through(np.append(now, times), np.concatenate([[state], states]))
    if detours(path).max() > DETOUR and now < stop.end < times[0]:
        braking = np.concatenate([stop.sample_many(stop.times), states])
        path = through(np.append(stop.times, times), braking)
    check(path, now, state, limits)
    if (found := detours(path)).max() > LONGEST_DETOUR:
        j = found.argmax()
        raise TrajectoryError(
            f"{limits.joints[j]} would swing {found[j] * limits.radian[j]:.3g} out of its way to "
            "reach the first point with its velocity; begin with the present state"
        )
    return path


def _joined(
    times: np.ndarray, states: np.ndarray, now: float, state: np.ndarray, limits: MotionLimits
) -> Path:
    """Join a trajectory that has begun, or is about to, where it passes near the present pose."""
    if times[0] > now:
        before = states[0].copy()
        before[0] -= np.nan_to_num(before[1]) * (times[0] - now)
        before[2] = np.nan
        times, states = np.append(now, times), np.concatenate([[before], states])
    path = through(times, states)
    apart = np.abs(path.sample(now)[0] - state[0])
    j = (apart / limits.radian).argmax()
    if apart[j] > START_SLACK * limits.radian[j]:
        raise TrajectoryError(
            f"it began {now - times[0]:.3g} s ago, and now has {limits.joints[j]} {apart[j]:.3g} "
            "from where it is; give the first point time to be reached"
        )
    cornered = len(times) > 1 and np.isnan(states[:2, 1]).any()  # so its speed steps anyway
    path.fade_from(now, state[: 1 if cornered else 2], limits)
    check(path, now, state, limits)
    return path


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
