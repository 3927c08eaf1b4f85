"""A level loop whose gain changes with both the level and the valve's opening."""

import math
from typing import Any

import numpy as np

from amn_control.control.references.excitation import multisine
from amn_control.simulation.plant import Plant

START, REACH, HEIGHT = 0.5, 0.35, 1.0  # m
FULL_FLOW = 0.02  # m^3/s
DRAIN = 0.009  # m^3/s at a level of 1 m


class Tank(Plant):
    """A conical tank that drains through an orifice. The command opens its inlet, from 0 to 1."""

    interface = "process"

    def __init__(self, rate: float = 10.0, delay: int | None = None, seed: int = 0) -> None:
        super().__init__(rate, round(0.5 * rate) if delay is None else delay, seed, noise=[3e-4])
        self.joints = ["level"]
        self.position = np.array([START])
        self.gains = np.array([[7.0], [6.0], [0.0]])

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"limits.level.min": 0.0, "limits.level.max": 1.0}

    def motion(self, seconds: float, seed: int = 0) -> np.ndarray:
        start = np.array([START])
        return multisine(self._times(seconds), start, start, np.array([REACH]), seed, pace=0.06)

    def _advance(self, command: np.ndarray) -> None:
        level, opening = float(self.position[0]), min(max(float(command[0]), 0.0), 1.0)
        flow = FULL_FLOW * opening * (0.3 + 0.7 * opening) - DRAIN * math.sqrt(level)
        area = math.pi * (0.08 + 0.2 * level) ** 2
        self.position[0] = min(max(level + flow / area / self.rate, 0.0), HEIGHT)
