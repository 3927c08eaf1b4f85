"""When a FollowJointTrajectory goal ends, by joint_trajectory_controller's rules."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from amn_control.control.references.path import Path
from amn_control.control.references.source import ReferenceSource
from amn_control.control.references.trajectory import TrajectoryError

QUANTITIES = ("position", "velocity")
STOPPED_SPEED = 0.01  # the default goal tolerance; no other has a default
NO_TOLERANCE = -1.0


class Code(IntEnum):
    """The action's error codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Outcome(NamedTuple):
    code: Code
    reason: str


class Tolerance(Protocol):
    """As control_msgs/JointTolerance: 0 keeps the default, and -1 removes it."""

    name: str
    position: float
    velocity: float


class Goal:
    """A path with its tolerances. `goal_time` is how late it may end; 0 waits for ever."""

    def __init__(
        self,
        references: ReferenceSource,
        path: Path,
        path_tolerances: Iterable[Tolerance] = (),
        goal_tolerances: Iterable[Tolerance] = (),
        goal_time: float = 0.0,
    ) -> None:
        self._references, self._path = references, path
        joints = references.limits.joints
        self._on_path = _table(joints, path_tolerances, np.inf)
        self._at_goal = _table(joints, goal_tolerances, STOPPED_SPEED)
        self._deadline = path.end + _resolve("goal_time_tolerance", goal_time, np.inf)
        self._watch_path = bool(np.isfinite(self._on_path).any())

    def stop(self) -> None:
        """Brake, unless another reference has taken over."""
        if self._references.current is self._path:
            self._references.brake()

    def error(self, position: np.ndarray, velocity: np.ndarray | None) -> np.ndarray:
        """Return rows of position and velocity error; NaN where nothing was measured."""
        error = self._references.value[:2].copy()
        error[0] -= position
        error[0] -= self._references.limits.whole_turns(error[0])
        error[1] -= np.nan if velocity is None else velocity
        return error

    def check(self, position: np.ndarray, velocity: np.ndarray | None) -> Outcome | None:
        """Judge a state against the latest reference sample. None means carry on."""
        if self._references.current is not self._path:
            return Outcome(Code.INVALID_GOAL, "another reference took over, or control was lost")
        time = self._references.time
        if time < self._path.end:
            breach = self._watch_path and self._breach(position, velocity, self._on_path)
            return Outcome(Code.PATH_TOLERANCE_VIOLATED, breach) if breach else None
        breach = self._breach(position, velocity, self._at_goal)
        if breach:
            return Outcome(Code.GOAL_TOLERANCE_VIOLATED, breach) if time > self._deadline else None
        return Outcome(Code.SUCCESSFUL, "goal reached") if np.isfinite(position).all() else None

    def _breach(self, position: np.ndarray, velocity: np.ndarray | None, bounds: np.ndarray) -> str:
        error = self.error(position, velocity)
        outside = np.abs(error) > bounds
        if not outside.any():
            return ""
        row, joint = np.argwhere(outside)[0]
        return (
            f"{self._references.limits.joints[joint]} has a {QUANTITIES[row]} error of "
            f"{error[row, joint]:.4g}; its tolerance is {bounds[row, joint]:g}"
        )


def _table(joints: list[str], tolerances: Iterable[Tolerance], speed: float) -> np.ndarray:
    table = np.outer([np.inf, speed], np.ones(len(joints)))
    for tolerance in tolerances:
        if tolerance.name not in joints:
            raise TrajectoryError(f"a tolerance names {tolerance.name!r}; the joints are {joints}")
        column = table[:, joints.index(tolerance.name)]
        for row, quantity in enumerate(QUANTITIES):
            name = f"the {quantity} tolerance of {tolerance.name}"
            column[row] = _resolve(name, getattr(tolerance, quantity), column[row])
    return table


def _resolve(name: str, value: float, default: float) -> float:
    if value == NO_TOLERANCE:
        return np.inf
    if not value >= 0:
        raise TrajectoryError(f"{name} is {value:g}; it must be positive, 0 (default) or -1 (none)")
    return value or default
