"""Set-points in any unit: a base's twist, a loop's set-point, another controller's velocity."""

from collections.abc import Sequence

import numpy as np

MISSED_PERIODS = 2.5


class Setpoint:
    """Passes each set-point on unchanged, with its slope while the stream is smooth.

    The slope is the smaller of the last two, and zero if they disagree, so a step has none.
    """

    def __init__(self, size: int) -> None:
        self._value = np.zeros((3, size))
        self._slope = np.zeros(size)
        self._time = self._smooth_until = -np.inf

    def push(self, time: float, values: Sequence[float] | np.ndarray) -> None:
        elapsed = time - self._time
        if elapsed > 0:
            slope = (values - self._value[0]) / elapsed
            low, high = np.minimum(slope, self._slope), np.maximum(slope, self._slope)
            self._value[1] = np.minimum(np.maximum(low, 0.0), high)
            self._slope = slope
            self._smooth_until = time + MISSED_PERIODS * elapsed
        elif elapsed < 0:
            self._value[1] = self._slope[:] = 0.0
        self._value[0], self._time = values, time

    def sample(self, time: float) -> np.ndarray:
        """Return rows of value, slope and zeros. The next call reuses the array."""
        if time > self._smooth_until:
            self._value[1] = 0.0
        return self._value
