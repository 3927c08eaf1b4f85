"""How the interfaces differ. A new one is a row here, and its terms in `network/`."""

import math
from typing import NamedTuple

import numpy as np


class Plant(NamedTuple):
    """One `command_interface`. Its command is one of three things: a load, a pose or a speed."""

    # It has joints, with positions and velocities. If not, it is of first order: `position` is
    # any measurement, and `velocity` that measurement's rate.
    jointed: bool
    # The command holds a load, so no constant command is sure to keep the plant at rest.
    carries_load: bool = False
    # The command is where to be.
    sets_pose: bool = False
    # The command is how fast to go, so zero means rest.
    sets_speed: bool = False

    # How much of the position, or else of the velocity, is the `nominal` command.
    per_position: float = 0.0
    per_velocity: float = 0.0

    # A reading can miss its prediction by, in the position's unit and beyond the noise:
    #     jump + jump_share * |position| + jump_speed * dt + jump_acceleration * dt^2
    jump: float = 0.0
    jump_share: float = 0.0
    jump_speed: float = 0.0
    jump_acceleration: float = 0.0

    least_motion: float = 0.0  # in the position's unit; a sample that moved less teaches nothing
    # A training sample is a window, less `zero` times the window before, plus `pole` times the
    # sample before. A zero keeps slow disturbances out, and a pole noise.
    zero: float = 0.0
    pole: float = 0.0

    # A correction may be this, plus what was learned at rest, plus these times the reference's
    # size, speed and acceleration.
    cap: float = 0.0
    cap_position: float = 0.0
    cap_velocity: float = 0.0
    cap_acceleration: float = 0.0

    top_rate: float = math.inf  # command/s for a revolute joint, where the URDF implies none

    @property
    def torque(self) -> bool:
        return self.jointed and self.carries_load


_ARM = Plant(jointed=True, jump=0.002, jump_acceleration=50.0, least_motion=0.001)

PLANTS = {
    "effort": _ARM._replace(carries_load=True, zero=0.8),
    "position": _ARM._replace(
        sets_pose=True, per_position=1.0, top_rate=2 * math.pi, zero=0.75,
        cap=0.1, cap_velocity=0.3, cap_acceleration=0.03,
    ),
    # Its inverse holds one more derivative, so its samples need smoothing.
    "velocity": _ARM._replace(
        sets_speed=True, per_velocity=1.0, top_rate=50.0, pole=0.6,
        cap=0.25, cap_velocity=0.5, cap_acceleration=0.3,
    ),
    "twist": Plant(
        jointed=False, sets_speed=True, per_position=1.0, jump=0.1, jump_speed=5.0,
        least_motion=0.005, cap=0.2, cap_position=0.6, cap_velocity=0.8,
    ),
    "process": Plant(jointed=False, carries_load=True, jump_share=0.02),
}  # fmt: skip
INTERFACES = tuple(PLANTS)
ARM_INTERFACES = tuple(name for name, plant in PLANTS.items() if plant.jointed)


def nominal[T: (float, np.ndarray)](plant: Plant, position: T, velocity: T) -> T:
    """The command that a perfect drive would need."""
    if plant.per_velocity:
        return plant.per_velocity * velocity
    return plant.per_position * position
