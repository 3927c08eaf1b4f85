"""A differential-drive base that does not do quite what it is told."""

import math

import numpy as np

from amn_control.control.references.excitation import multisine
from amn_control.simulation.plant import Plant

DEAD_BAND = np.array([0.05, 0.12])  # m/s, rad/s
GAIN_POSITIVE, GAIN_NEGATIVE = np.array([0.9, 0.7]), np.array([0.75, 0.82])
LAG = np.array([0.25, 0.18])  # s
TOP_SPEED = np.array([1.5, 3.0])
REACH = np.array([0.9, 1.6])


class MobileBase(Plant):
    """Twist in and out, with dead band, asymmetry, coupling, lag and 150 ms of delay."""

    interface = "twist"

    def __init__(self, rate: float = 40.0, delay: int | None = None, seed: int = 0) -> None:
        periods = round(0.15 * rate) if delay is None else delay
        super().__init__(rate, periods, seed, noise=[0.002, 0.004])
        self.joints = ["linear_x", "angular_z"]
        self.position = np.zeros(2)
        self.gains = np.array([[1.75, 1.75], [10.0, 10.0], [0.0, 0.0]])
        self._response = 1 - np.exp(-1 / rate / LAG)

    def motion(self, seconds: float, seed: int = 0) -> np.ndarray:
        return multisine(self._times(seconds), np.zeros(2), np.zeros(2), REACH, seed, pace=0.6)

    def _advance(self, command: np.ndarray) -> None:
        command = np.clip(command, -TOP_SPEED, TOP_SPEED)
        beyond = command - np.clip(command, -DEAD_BAND, DEAD_BAND)
        forward, turn = beyond * np.where(beyond > 0, GAIN_POSITIVE, GAIN_NEGATIVE)
        # Turning scrubs off speed, and unequal wheels make the base veer.
        settled = (forward * (1 - 0.12 * math.fabs(turn)), turn + 0.2 * forward)
        self.position += self._response * (settled - self.position)
