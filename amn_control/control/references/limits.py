"""The bounds that references keep to."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from amn_control.control.plants import PLANTS
from amn_control.control.settings.description import JointLimits
from amn_control.control.settings.schema import Settings, of_joint

TURN = 2 * np.pi
TOP_SPEED = TURN  # rad/s, where nothing else is known
METRES_PER_RADIAN = 0.2  # turns a bound for a revolute joint into one for a prismatic joint


class MotionLimits:
    """Each joint's range, speed and acceleration. Give one value for all joints, or one each.

    `acceleration` bounds what a reference adds of its own accord: braking and catching up.
    `goal_acceleration` bounds what a goal may ask for. `radian` is what counts as one radian in
    the joint's own unit.
    """

    def __init__(
        self,
        joints: list[str],
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        velocity: ArrayLike = np.inf,
        acceleration: ArrayLike = 10.0,
        continuous: ArrayLike = False,
        goal_acceleration: ArrayLike = np.inf,
        radian: ArrayLike = 1.0,
    ) -> None:
        self.joints = list(joints)
        self.table = np.empty((7, len(joints)))  # the rows, in one array for compiled code
        rows = lower, upper, velocity, acceleration, continuous, goal_acceleration, radian
        for row, values in enumerate(rows):
            self.table[row] = values
        self.lower, self.upper, self.velocity, self.acceleration = self.table[:4]
        self.continuous, self.goal_acceleration, self.radian = self.table[4:]
        if not (self.lower <= self.upper).all():
            raise ValueError(f"lower limits {self.lower} must not exceed upper limits {self.upper}")
        if not ((self.table[2:4] > 0).all() and np.isfinite(self.acceleration).all()):
            raise ValueError("speed limits must be positive, and acceleration limits finite too")

    @classmethod
    def of(cls, settings: Settings, described: Sequence[JointLimits]) -> Self:
        """Take a robot description's limits, narrowed to what the commands can do."""
        joints, plant = settings["joints"], PLANTS[settings["command_interface"]]
        lower, upper, speed, continuous, prismatic = np.array(
            [(j.lower, j.upper, j.velocity, j.continuous, j.prismatic) for j in described]
        ).T
        radian = np.where(prismatic, METRES_PER_RADIAN, 1.0)
        given = [of_joint(settings, joint) for joint in joints]
        low, high, rate = np.array(  # NaN where unset, which fmin and fmax pass over
            [(j["limits.min"], j["limits.max"], j["limits.rate"]) for j in given], dtype=float
        ).T
        speed = np.fmin(speed, radian * (settings["goals.speed"] or np.inf))
        if plant.sets_pose:
            lower, upper, speed = np.fmax(lower, low), np.fmin(upper, high), np.fmin(speed, rate)
        elif plant.sets_speed and plant.jointed:
            speed = np.fmin(speed, np.fmax(-low, high))
        speed = np.where(np.isfinite(speed), speed, TOP_SPEED * radian)
        own, goals = settings["reference_acceleration"], settings["goals.acceleration"] * radian
        return cls(joints, lower, upper, speed, own, continuous, goals, radian)

    def whole_turns(self, difference: np.ndarray) -> np.ndarray:
        """Return the whole turns, in rad, in a difference of continuous joints' positions."""
        return self.continuous * TURN * np.round(difference / TURN)
