"""A reference made of polynomial pieces. Holding, braking and trajectories are all paths."""

import numpy as np

from amn_control.control.references.limits import MotionLimits
from amn_control.jit import compiled

SHORTEST_FADE = 0.25  # s
FADE_SPEED = 0.5  # rad/s, the fastest that an offset is closed
_PEAK = 1.875  # times its mean speed, of a quintic from rest to rest


@compiled
def _sample(times: np.ndarray, pieces: np.ndarray, time: float, out: np.ndarray) -> None:
    time = max(time, times[0])
    piece, after = 0, len(times)
    while after - piece > 1:
        middle = (piece + after) // 2
        if times[middle] <= time:
            piece = middle
        else:
            after = middle
    s = time - times[piece]
    for joint in range(out.shape[1]):
        q = v = half_a = 0.0
        for power in range(5, -1, -1):  # Horner's scheme, with two derivatives
            half_a = half_a * s + v
            v = v * s + q
            q = q * s + pieces[piece, power, joint]
        out[0, joint], out[1, joint], out[2, joint] = q, v, 2 * half_a


@compiled
def _sample_many(times: np.ndarray, pieces: np.ndarray, at: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(at)):
        _sample(times, pieces, at[k], out[k])


class Path:
    """From times[k] on, position = sum of pieces[k, p] * (time - times[k]) ** p, for p up to 5.

    The last piece is constant, and lasts for ever. `fade_from` adds an offset to the beginning.
    """

    def __init__(self, times: np.ndarray, pieces: np.ndarray) -> None:
        self.times, self.pieces = times, pieces
        self.end = float(times[-1])
        self._value = np.zeros((3, pieces.shape[2]))
        self._offset: Path | None = None

    def sample(self, time: float) -> np.ndarray:
        """Return rows of position, velocity and acceleration. The next call reuses the array."""
        _sample(self.times, self.pieces, time, self._value)
        if self._offset and time < self._offset.end:
            self._value += self._offset.sample(time)
        return self._value

    def sample_many(self, times: np.ndarray) -> np.ndarray:
        """Return (times, 3, joints)."""
        values = np.empty((len(times), *self._value.shape))
        _sample_many(self.times, self.pieces, times, values)
        return values + self._offset.sample_many(times) if self._offset else values

    def knots(self) -> np.ndarray:
        """Return the times between which it is one polynomial, in any order."""
        return np.append(self.times, self._offset.times) if self._offset else self.times

    def fade_from(self, time: float, rows: np.ndarray, limits: MotionLimits) -> None:
        """Begin at `time` with these rows, position and perhaps velocity, and rejoin gently."""
        states = np.zeros((2, *self._value.shape))
        if self._offset:
            states[0] = self._offset.sample(time)
        states[0, : len(rows)] += rows - self.sample(time)[: len(rows)]
        if states.any():
            distance = np.abs(states[0, 0] / limits.radian).max()
            end = time + max(SHORTEST_FADE, _PEAK * distance / FADE_SPEED)
            self._offset, self.end = through(np.array([time, end]), states), max(self.end, end)


def through(times: np.ndarray, states: np.ndarray) -> Path:
    """Join states, (points, 3, joints), at increasing times, and hold the last position.

    NaN marks a derivative as not given. A piece is linear, cubic where both of its ends have
    velocities, and quintic where they have accelerations too.
    """
    span = np.diff(times)[:, None]
    (q0, v0, a0), (q1, v1, a1) = states[:-1].swapaxes(0, 1), states[1:].swapaxes(0, 1)
    slope = (q1 - q0) / span
    linear = np.isnan(v0 + v1)
    v0, v1 = np.where(linear, slope, v0), np.where(linear, slope, v1)
    lag0, lag1 = (slope - v0) / span, (slope - v1) / span
    # Given the cubic's own end accelerations, the quintic is that cubic.
    cubic = linear | np.isnan(a0 + a1)
    a0, a1 = np.where(cubic, 4 * lag0 + 2 * lag1, a0), np.where(cubic, -2 * lag0 - 4 * lag1, a1)
    pieces = np.zeros((len(times), 6, states.shape[2]))
    pieces[:, 0] = states[:, 0]
    pieces[:-1, 1] = v0
    pieces[:-1, 2] = a0 / 2
    pieces[:-1, 3] = (6 * lag0 + 4 * lag1 - 1.5 * a0 + 0.5 * a1) / span
    pieces[:-1, 4] = (-8 * lag0 - 7 * lag1 + 1.5 * a0 - a1) / span**2
    pieces[:-1, 5] = (3 * lag0 + 3 * lag1 - 0.5 * a0 + 0.5 * a1) / span**3
    return Path(times, pieces)


def hold(position: np.ndarray) -> Path:
    """Stay at a position."""
    pieces = np.zeros((1, 6, len(position)))
    pieces[0, 0] = position
    return Path(np.zeros(1), pieces)


def brake(time: float, position: np.ndarray, velocity: np.ndarray, limits: MotionLimits) -> Path:
    """Slow to rest along a straight line, with a deceleration that starts and ends at zero.

    The peak is the acceleration limit, or more where a joint would otherwise leave its range.
    """
    moving = velocity != 0
    speed = np.abs(velocity)
    room = np.where(velocity > 0, limits.upper - position, position - limits.lower)
    duration = min(
        np.max(1.5 * speed / limits.acceleration),
        np.min(2 * room[moving] / speed[moving], initial=np.inf),
    )
    if not duration > 1e-4:  # at rest, or at the end of the range already
        return hold(position)
    states = np.zeros((2, 3, len(position)))
    states[0, 0], states[0, 1], states[1, 0] = (
        position,
        velocity,
        position + velocity * duration / 2,
    )
    return through(np.array([time, time + duration]), states)
