"""What every simulated plant offers, and a loop that runs a policy on one."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# (time, position, velocity, reference) -> command, as Controller.step
Policy = Callable[[float, np.ndarray, Any, np.ndarray], np.ndarray]


class Plant(ABC):
    """Call `measure`, then `step` with a command, once per period.

    A command takes effect `delay` periods later and stays until the next. Set `ignoring` to
    have the plant drop commands.
    """

    joints: list[str]
    interface: str  # the controller's command_interface
    position: np.ndarray  # the true state, free of noise; it changes in place
    gains: np.ndarray  # rows p, i, d, tuned for this plant

    def __init__(self, rate: float, delay: int, seed: int, noise: ArrayLike) -> None:
        self.rate, self.steps, self.ignoring = float(rate), 0, False
        self._in_flight: deque[np.ndarray | None] = deque([None] * delay)
        self._command: np.ndarray | None = None
        self._deviation = np.asarray(noise, dtype=float)
        self._rng = np.random.default_rng(seed)
        self._draws: list[np.ndarray] = []

    @property
    def time(self) -> float:
        return self.steps / self.rate

    def measure(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the noisy position, and the velocity where the plant has a sensor for it."""
        return self.position + self._noise(), None

    def step(self, command: ArrayLike | None) -> None:
        """Advance one period. None sends nothing new."""
        sent = None if command is None else np.array(command, dtype=float)
        if sent is not None and not (sent.shape == self.position.shape and sent @ sent < np.inf):
            raise ValueError(f"a command is {len(self.joints)} finite numbers, not {sent}")
        self._in_flight.append(sent)
        arrived = self._in_flight.popleft()
        if arrived is not None and not self.ignoring:
            self._command = arrived
        if self._command is not None:  # the brakes are on until the first command
            self._advance(self._command)
        self.steps += 1

    def parameters(self) -> dict[str, Any]:
        """Return what Controller.from_parameters needs for this plant."""
        basics = {"joints": self.joints, "command_interface": self.interface}
        gains = {
            f"gains.{joint}.{term}": float(gain)
            for joint, column in zip(self.joints, self.gains.T, strict=True)
            for term, gain in zip("pid", column, strict=True)
        }
        return basics | {"update_rate": self.rate} | gains

    @abstractmethod
    def motion(self, seconds: float, seed: int = 0) -> np.ndarray:
        """Return a smooth random reference, (steps, 3, joints), from and to the starting state."""

    @abstractmethod
    def _advance(self, command: np.ndarray) -> None: ...

    def _times(self, seconds: float) -> np.ndarray:
        return np.arange(round(seconds * self.rate)) / self.rate

    def _noise(self) -> np.ndarray:
        if not self._draws:  # drawn in blocks, which is far quicker
            block = self._rng.standard_normal((1024, *self._deviation.shape))
            self._draws = list(self._deviation * block)
        return self._draws.pop()


def follow(plant: Plant, policy: Policy, reference: np.ndarray) -> np.ndarray:
    """Run on from the plant's present state; return the true error at each step."""
    positions = np.empty_like(reference[:, 0])
    for k, target in enumerate(reference):
        positions[k] = plant.position
        plant.step(policy(plant.time, *plant.measure(), target))
    return reference[:, 0] - positions


def pid(plant: Plant, gains: np.ndarray | None = None) -> Policy:
    """Return the textbook baseline: the interface's nominal command plus a PID."""
    p, i, d = plant.gains if gains is None else gains
    integral = np.zeros(len(plant.joints))
    nominal_row = {"position": 0, "twist": 0, "velocity": 1}.get(plant.interface)
    per_step = i / plant.rate

    def policy(time: float, position: np.ndarray, velocity: Any, target: np.ndarray) -> np.ndarray:
        error = target[0] - position
        integral[:] += per_step * error
        command = p * error + integral
        if velocity is not None:
            command += d * (target[1] - velocity)
        return command if nominal_row is None else command + target[nominal_row]

    return policy


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
