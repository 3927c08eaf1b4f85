"""The reference in force, and the changes from one to the next."""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from amn_control.control.references.excitation import excitation
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import Path, brake, hold
from amn_control.control.references.stream import Stream

CLOCK_JUMP = 0.25  # s; a stamp older than this means that the clock was set back
SHORTEST_SETTLING = 0.15  # s


class ReferenceSource:
    """Each new reference starts from the last one sampled, at that sample's time.

    Call `hold` with the first measured pose, then `sample` once per state.
    """

    def __init__(self, limits: MotionLimits) -> None:
        self.limits = limits
        self.time = 0.0
        self.value = np.zeros((3, len(limits.joints)))
        self.current: Path | Stream = hold(self.value[0])
        self._asked = False
        # Compile now, so that the control loop never does.
        self.stream(0.0, self.value[0])
        self.sample(0.0)
        excitation(0.0, self.value[0], limits, seconds=1.0)
        self.hold(0.0, self.value[0])

    def sample(self, time: float) -> np.ndarray:
        """Return rows of position, velocity and acceleration. Later calls reuse the array."""
        if time < self.time:
            if time > self.time - CLOCK_JUMP:
                return self.value
            self.time = time
            self.brake()
        self.time = time
        self.value = self.current.sample(time)
        return self.value

    def hold(self, time: float, position: np.ndarray) -> None:
        """Stay at a measured pose, whatever came before."""
        self.current, self.time, self._asked = hold(position), time, False
        self.value = self.current.sample(time)

    def settle(self, time: float, position: np.ndarray, velocity: np.ndarray) -> None:
        """Bring a measured motion to rest, whatever came before."""
        self.hold(time, position)
        velocity, gentle = np.nan_to_num(velocity), copy(self.limits)
        # Braking a mere creep at the full rate would be a spike in the learned term.
        needed = 1.5 * np.abs(velocity).max() / SHORTEST_SETTLING + 1e-9
        gentle.acceleration = np.minimum(gentle.acceleration, needed)
        self.current = brake(time, position, velocity, gentle)

    def follow(self, path: Path) -> None:
        """Follow a path. The reference may have moved on while that was being planned."""
        path.fade_from(self.time, self.value[:1], self.limits)
        self.current, self._asked = path, True

    @property
    def driven(self) -> bool:
        """Whether a motion that someone asked for is under way, or yet to come."""
        return self._asked and self.time < self.current.end

    def brake(self) -> None:
        """Come to rest."""
        self.current = brake(self.time, self.value[0], self.value[1], self.limits)

    def stream(self, stamp: float, position: ArrayLike, velocity: ArrayLike | None = None) -> None:
        """Take a streamed set-point. A zero stamp means now."""
        if not isinstance(self.current, Stream):
            self.current, self._asked = Stream(self.time, self.value, self.limits), True
        self.current.push(stamp or self.time, position, velocity)
