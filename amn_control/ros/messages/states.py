"""State messages to samples: a time, and each joint's position and velocity."""

import math
from collections.abc import Callable, Sequence
from typing import Any, override

import numpy as np
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64

from amn_control.control.step.maths import LARGEST
from amn_control.ros.messages.formats import TwistFormat
from amn_control.ros.messages.waypoints import seconds


class States:
    """After `read` returns True, the attributes hold a new sample with finite positions."""

    kind: Any
    repeated = False  # the sample is the one before, stamp and all
    doubtful = False  # the samples so far may be a relay's defaults
    replaced = False  # set when earlier samples turn out not to have been the plant's

    def __init__(self, joints: Sequence[str], clock: Callable[[], float]) -> None:
        self.joints = list(joints)
        self.time = 0.0
        self.position = np.full(len(joints), np.nan)
        self.velocity = np.full(len(joints), np.nan)
        self._clock = clock
        self._timed_at, self._earlier = 0.0, b""

    def read(self, message: Any) -> bool:
        raise NotImplementedError

    def missing(self) -> list[str]:
        """Return the joints that the next sample still waits for."""
        return self.joints

    def _set_time(self, stamp: float) -> None:
        """Without a stamp, go on from the last one by the node's clock."""
        now, values = self._clock(), self.position.tobytes()
        self.repeated, self._earlier = (
            bool(stamp) and (stamp, values) == (self.time, self._earlier),
            values,
        )
        self.time, self._timed_at = stamp or self.time + (now - self._timed_at), now

    def _accept(self, stamp: float, position: Sequence[float]) -> bool:
        if not math.hypot(*position) < LARGEST:
            return False
        self.position[:] = position
        self._set_time(stamp)
        return True


class Measurements(States):
    kind = Float64

    @override
    def read(self, message: Any) -> bool:
        return self._accept(0.0, (message.data,))


class Twists(States):
    kind = Odometry

    def __init__(self, joints: Sequence[str], clock: Callable[[], float]) -> None:
        super().__init__(joints, clock)
        self._format = TwistFormat(joints, stamped=False)

    @override
    def read(self, message: Any) -> bool:
        return self._accept(seconds(message.header.stamp), self._format.read(message.twist))
