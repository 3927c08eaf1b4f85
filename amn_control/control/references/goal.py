"""When a goal ends. A FollowJointTrajectory goal may bring tolerances of its own."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from amn_control.control.references.corridor import PERSISTENCE
from amn_control.control.references.feasibility import TrajectoryError
from amn_control.control.references.path import Path
from amn_control.control.references.source import ReferenceSource

QUANTITIES = ("position", "velocity")
STOPPED_SPEED = 0.01  # success waits for this while there is time
NO_TOLERANCE = -1.0


class Code(IntEnum):
    """The action's error codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


VIOLATIONS = (Code.PATH_TOLERANCE_VIOLATED, Code.GOAL_TOLERANCE_VIOLATED)


class Outcome(NamedTuple):
    code: Code
    reason: str


class Tolerance(Protocol):
    """As control_msgs/JointTolerance: 0 keeps the default, and -1 removes it."""

    name: str
    position: float
    velocity: float


class Tolerances(NamedTuple):
    """What applies to a goal that names none."""

    path: float  # rad, the corridor's width
    goal: float  # rad
    time: float  # s after the path's end, to get within the goal tolerance


class Goal:
    """A path with its tolerances. `outcome` is None until it has ended."""

    def __init__(
        self,
        references: ReferenceSource,
        path: Path,
        defaults: Tolerances,
        path_tolerances: Iterable[Tolerance] = (),
        goal_tolerances: Iterable[Tolerance] = (),
        goal_time: float = 0.0,
    ) -> None:
        self._references, self.path = references, path
        self.outcome: Outcome | None = None
        limits = references.limits
        self._on_path = _table(limits.joints, path_tolerances)
        # A joint with a tolerance of its own is held to that, and not to the corridor.
        self.width = np.where(np.isnan(self._on_path[0]), defaults.path * limits.radian, np.inf)
        self._watch_path = bool(np.isfinite(self._on_path).any())
        self._at_goal = at_goal = _table(limits.joints, goal_tolerances)
        at_goal[0] = np.where(np.isnan(at_goal[0]), defaults.goal * limits.radian, at_goal[0])
        self._settled = np.where(np.isnan(at_goal), STOPPED_SPEED, at_goal)
        self._grace = _resolve("goal_time_tolerance", goal_time, defaults.time)
        self._breaches = 0

    def end(self, outcome: Outcome) -> None:
        """The first outcome stands."""
        self.outcome = self.outcome or outcome

    def cancel(self, outcome: Outcome) -> None:
        """End, and brake unless another reference has taken over."""
        self.end(outcome)
        if self._references.current is self.path:
            self._references.brake()

    def violated(self, breach: str) -> Outcome:
        on_path = self._references.time < self.path.end
        code = Code.PATH_TOLERANCE_VIOLATED if on_path else Code.GOAL_TOLERANCE_VIOLATED
        return Outcome(code, breach)

    def error(self, position: np.ndarray, velocity: np.ndarray | None) -> np.ndarray:
        """Return rows of position and velocity error; NaN where nothing was measured."""
        error = self._references.value[:2].copy()
        error[0] -= position
        error[0] -= self._references.limits.whole_turns(error[0])
        error[1] -= np.nan if velocity is None else velocity
        return error

    def check(self, position: np.ndarray, velocity: np.ndarray | None) -> Outcome | None:
        """Judge a state against the latest reference sample. None means carry on."""
        if self._references.current is not self.path:
            return Outcome(Code.INVALID_GOAL, "another reference took over")
        late = self._references.time - self.path.end
        if late < 0:
            breach = self._breach(position, velocity, self._on_path) if self._watch_path else ""
        else:
            overdue = late > self._grace
            breach = self._breach(position, velocity, self._at_goal if overdue else self._settled)
            if not breach and np.isfinite(position).all():
                return Outcome(Code.SUCCESSFUL, "goal reached")
            breach = breach if overdue else ""
        self._breaches = self._breaches + 1 if breach else 0
        return self.violated(breach) if self._breaches >= PERSISTENCE else None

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


def _table(joints: list[str], tolerances: Iterable[Tolerance]) -> np.ndarray:
    """Return rows of position and velocity tolerance, with NaN where none is given."""
    table = np.full((len(QUANTITIES), len(joints)), np.nan)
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
