"""The bounds that references keep to."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from amn_control.control.settings.description import JointLimits

TURN = 2 * np.pi


class MotionLimits:
    """Each joint's range, speed and acceleration. Give one value for all joints, or one each.

    `acceleration` bounds what a reference adds of its own accord: braking and catching up.
    """

    def __init__(
        self,
        joints: list[str],
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        velocity: ArrayLike = np.inf,
        acceleration: ArrayLike = 10.0,
        continuous: ArrayLike = False,
    ) -> None:
        self.joints = list(joints)
        self.table = np.empty((5, len(joints)))  # the rows, in one array for compiled code
        for row, values in enumerate((lower, upper, velocity, acceleration, continuous)):
            self.table[row] = values
        self.lower, self.upper, self.velocity, self.acceleration, self.continuous = self.table
        if not (self.lower <= self.upper).all():
            raise ValueError(f"lower limits {self.lower} must not exceed upper limits {self.upper}")
        if not ((self.table[2:4] > 0).all() and np.isfinite(self.acceleration).all()):
            raise ValueError("speed limits must be positive, and acceleration limits finite too")

    @classmethod
    def of(cls, joints: list[str], limits: Sequence[JointLimits]) -> "MotionLimits":
        """Take the limits from a robot description."""
        lower, upper, velocity, continuous = np.array(
            [(j.lower, j.upper, j.velocity, j.continuous) for j in limits]
        ).T
        return cls(joints, lower, upper, velocity, continuous=continuous)

    def whole_turns(self, difference: np.ndarray) -> np.ndarray:
        """Return the whole turns, in rad, in a difference of continuous joints' positions."""
        return self.continuous * TURN * np.round(difference / TURN)
