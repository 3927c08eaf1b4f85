"""Whether the joints can follow a path: all of it, and not only its waypoints."""

import numpy as np

from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import Path

RANGE_SLACK = 0.01  # a plan may start from a measurement just outside the range
SPEED_SLACK = 1.05  # splines overshoot a plan that is made at the limit
CORNER_TIME = 0.1  # s that a joint gets for the step in speed between two straight pieces
_FRACTIONS = np.linspace(0, 0.999999, 13)  # of each piece
_BATCH = 2000  # samples at a time, since the control thread waits while they are taken


class TrajectoryError(ValueError):
    """The trajectory is rejected, and the previous reference stays."""


def check(path: Path, now: float, state: np.ndarray, limits: MotionLimits) -> None:
    """Raise TrajectoryError unless joints in `state`, (3, joints) at `now`, can follow the path."""
    lower = np.minimum(limits.lower, state[0]) - RANGE_SLACK
    upper = np.maximum(limits.upper, state[0]) + RANGE_SLACK
    knots = np.unique(np.maximum([now, *path.knots()], now))
    times = np.append(knots[:-1, None] + np.diff(knots)[:, None] * _FRACTIONS, knots[-1])
    lowest, highest = state[0].copy(), state[0].copy()
    speed, acceleration = np.zeros((2, len(limits.joints)))
    for batch in np.array_split(times, len(times) // _BATCH + 1):
        q, v, a = path.sample_many(batch).swapaxes(0, 1)
        earlier = path.sample_many(batch - CORNER_TIME)[:, 1]
        earlier[batch - CORNER_TIME < now] = state[1]
        lowest, highest = np.minimum(lowest, q.min(axis=0)), np.maximum(highest, q.max(axis=0))
        speed = np.maximum(speed, np.abs(v).max(axis=0))
        hardest = np.maximum(np.abs(a), np.abs(v - earlier) / CORNER_TIME)
        acceleration = np.maximum(acceleration, hardest.max(axis=0))
    for j, joint in enumerate(limits.joints):
        if not lower[j] <= lowest[j] <= highest[j] <= upper[j]:
            raise TrajectoryError(
                f"it puts {joint} at {lowest[j] if lowest[j] < lower[j] else highest[j]:.4g}, "
                f"outside its range of {limits.lower[j]:g} to {limits.upper[j]:g}"
            )
        if not speed[j] <= SPEED_SLACK * limits.velocity[j]:
            raise TrajectoryError(
                f"it takes {joint} to a speed of {speed[j]:.3g}; "
                f"the limit is {limits.velocity[j]:.3g}"
            )
        if not acceleration[j] <= limits.goal_acceleration[j]:
            raise TrajectoryError(
                f"it takes {joint} to an acceleration of {acceleration[j]:.3g}; "
                f"goals.acceleration allows {limits.goal_acceleration[j]:.3g}"
            )
