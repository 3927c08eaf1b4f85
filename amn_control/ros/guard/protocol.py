"""What the controller and its guard tell each other, so that only one of them commands at a time.

| Topic | From | Holds |
|---|---|---|
| settings | controller | what to watch, as latched JSON |
| heartbeat | controller | how to stop without states, or nothing once the guard is not wanted |
| claim | controller | a number; the guard stops commanding, and grants that number |
| status | guard | the number granted, or 0 after a take-over, and any command that it left |

The guard takes over only when states have gone unanswered for `timeouts.guard`. So each command
or grant is a lease for a little less than that, and a controller without one must claim another.
"""

from array import array
from typing import Any, NamedTuple, Self

import numpy as np
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

SETTINGS, HEARTBEAT, CLAIM, STATUS = (
    f"/guard/{name}" for name in ("settings", "heartbeat", "claim", "status")
)
STATUS_PERIOD = 0.1  # s


class Heartbeat(NamedTuple):
    resting: np.ndarray  # the stop command
    braking: np.ndarray  # the command that goes before it
    braking_time: float = 0.0  # s
    leaving: bool = False  # the controller falls silent on purpose

    @classmethod
    def read(cls, message: Any, size: int) -> Self | None:
        if len(message.data) != 2 * size + 2:
            return None
        data = np.array(message.data)
        return cls(data[:size], data[size:-2], data[-2], bool(data[-1]))

    def data(self) -> array:
        tail = array("d", (self.braking_time, self.leaving))
        return array("d", self.resting.tobytes() + self.braking.tobytes()) + tail


class GuardStatus(NamedTuple):
    granted: int = 0
    command: tuple[float, ...] = ()  # which the plant still has from the guard
    rescued: bool = False  # the controller fell silent without a word

    @classmethod
    def read(cls, message: Any) -> Self:
        return cls(message.layout.data_offset, tuple(message.data), bool(message.layout.dim))

    def write(self) -> Float64MultiArray:
        message = Float64MultiArray(data=self.command)
        message.layout.data_offset = self.granted
        message.layout.dim = [MultiArrayDimension(label="rescued")] * self.rescued
        return message
