"""Streamed set-points to a smooth reference, in two stages.

An estimator fits a parabola to each joint's recent set-points. A follower tracks that parabola:
without lag while the stream is smooth, and at a bounded speed when it steps or stops.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from amn_control.control.references.limits import TURN, MotionLimits
from amn_control.control.step.maths import clip, usable
from amn_control.jit import compiled, kernel

SLOWEST_PERIOD = 0.25  # s; set-points further apart are separate goals
SHORTEST_TIMEOUT = 0.05  # s
MISSED_PERIODS = 2.5
CATCH_UP_SPEED = 1.0  # after a step; at most half the joint's limit
BANDWIDTH = 50.0  # rad/s, of the follower's three poles
SUBSTEP = 0.0025  # s
ESTIMATOR_BANDWIDTH = (15.0, 200.0)  # rad/s, for the noisiest and the cleanest streams
ACCELERATION_NOISE = 0.1  # that the estimator's bandwidth is chosen for
FIRST_NOISE = 1e-3  # assumed until measured
LARGEST_NOISE = 0.02  # a set-point further than this from any smooth motion is a step
PROBATION = 0.3  # s that velocities must match the positions before they are used
AT_REST = 1e-3  # rad/s

# Rows of the state. The first three are the reference, the next three the estimate.
Q, V, A, SETPOINT, SENT_VELOCITY, DISCORD, AGREED, MOVE, MISS, NOISE, STEPPED = range(3, 14)
# Entries of the clock.
SAMPLED, STAMP, ARRIVED, PERIOD = range(4)


@kernel
def _agrees(s: np.ndarray, move: float, velocity: float, dt: float) -> bool:
    """Say whether the velocities sent match the positions. Some senders mean a speed limit."""
    previous, s[SENT_VELOCITY] = s[SENT_VELOCITY], velocity
    if not (usable(velocity) and usable(previous)):
        return False
    s[DISCORD] = math.exp(-10 * dt) * s[DISCORD] + move - dt * (velocity + previous) / 2
    agrees = abs(s[DISCORD]) < 1e-3 + 0.01 * abs(velocity) + 3 * s[NOISE]
    s[AGREED] = s[AGREED] + dt if agrees else 0.0
    return s[AGREED] > PROBATION


@kernel
def _estimate(s: np.ndarray, position: float, velocity: float, dt: float, most: float) -> None:
    """Update one joint's column by a fading-memory filter, as quick as its noise allows."""
    s[Q] += dt * (s[V] + dt * s[A] / 2)
    s[V] += dt * s[A]
    miss, move = position - s[Q], position - s[SETPOINT]
    smooth = most * dt**2 + LARGEST_NOISE
    wild = abs(miss) > smooth
    # One surprise is a step, which says nothing of the speed. Two in a row are motion.
    stepped = wild or (abs(miss - s[MISS]) > 6 * s[NOISE] + 1e-7 and not s[STEPPED])
    if wild and s[STEPPED]:
        s[V], s[A] = move / dt if abs(move - s[MOVE]) < smooth else 0.0, 0.0
    s[STEPPED], s[MOVE] = stepped, move
    if not stepped:
        s[NOISE] += 0.05 * (abs(miss - s[MISS]) - s[NOISE])
    if _agrees(s, move, velocity, dt):
        s[A] += (1 - math.exp(-2 * BANDWIDTH * dt)) * (velocity - s[V]) / dt
        s[Q], s[V], s[MISS] = position, velocity, miss
    elif stepped:
        s[Q] = position - s[MISS]
    else:
        # The acceleration's noise is about noise * (1 - memory) ** 2.5 / dt ** 2.
        quiet = 1 - (ACCELERATION_NOISE * dt**2 / (s[NOISE] + 1e-15)) ** 0.4
        slow, quick = ESTIMATOR_BANDWIDTH
        memory = clip(quiet, math.exp(-dt * quick), math.exp(-dt * slow))
        s[Q] += (1 - memory**3) * miss
        s[V] += 1.5 * (1 - memory) ** 2 * (1 + memory) * miss / dt
        s[A] += (1 - memory) ** 3 * miss / dt**2
        s[MISS] = miss
    s[A] = clip(s[A], -3 * most, 3 * most)


@compiled
def _push(
    state: np.ndarray, clock: np.ndarray, limits: np.ndarray, stamp: float, setpoint: np.ndarray
) -> None:
    dt = stamp - clock[STAMP]
    if -SLOWEST_PERIOD < dt < 1e-4:  # repeated, or overtaken by a newer one
        if dt < 0:
            return
        dt = 0.0
    fresh = not 0 <= dt <= SLOWEST_PERIOD
    if fresh:
        clock[PERIOD] = 0.0
    elif dt > 0:
        clock[PERIOD] = max(dt, 0.9 * clock[PERIOD])
    clock[STAMP], clock[ARRIVED] = stamp, clock[SAMPLED]
    for joint in range(state.shape[1]):
        s, position, velocity = state[:, joint], setpoint[0, joint], setpoint[1, joint]
        if not usable(position):
            position, velocity = s[SETPOINT], math.nan
        if limits[4, joint]:
            position -= TURN * np.rint((position - s[0 if fresh else SETPOINT]) / TURN)
        if fresh:
            s[Q:] = 0.0
            s[Q], s[SENT_VELOCITY], s[NOISE] = position, velocity, FIRST_NOISE
        elif dt > 0:
            _estimate(s, position, velocity, dt, limits[3, joint])
        else:
            s[Q] += position - s[SETPOINT]
        s[SETPOINT] = position


@kernel
def _approach(distance: float, deceleration: float) -> float:
    """Return the speed that closes a distance: linear when near, a square root when far."""
    knee = deceleration / (BANDWIDTH / 3)
    return math.copysign(math.sqrt(2 * deceleration * abs(distance) + knee**2) - knee, distance)


@kernel
def _follow(s: np.ndarray, limits: np.ndarray, live: bool, age: float, dt: float) -> None:
    """Move one joint's reference on by dt, towards the estimate as it is `age` after its stamp."""
    lower, upper, fastest, most = limits[0], limits[1], limits[2], limits[3]
    s[0] += dt * (s[1] + dt * s[2] / 2)
    s[1] += dt * s[2]
    if not lower <= s[0] <= upper and (s[0] > upper) == (s[1] > 0):
        s[0] -= dt * s[1]
        s[1] = s[2] = 0.0
    q, v, a = s[SETPOINT], 0.0, 0.0
    if live:
        q, v, a = s[Q] + age * (s[V] + age * s[A] / 2), s[V] + age * s[A], s[A]
    catch_up = min(CATCH_UP_SPEED, fastest / 2)
    wanted = v + clip(_approach(q - s[0], most / 2), -catch_up, catch_up)
    allowed = clip(wanted, _approach(lower - s[0], most / 2), _approach(upper - s[0], most / 2))
    allowed = clip(allowed, -fastest, fastest)
    if allowed != wanted:
        a = 0.0
    a += clip(BANDWIDTH * (allowed - s[1]), -most, most)
    s[2] += (1 - math.exp(-3 * BANDWIDTH * dt)) * (a - s[2])


@compiled
def _advance(state: np.ndarray, clock: np.ndarray, limits: np.ndarray, time: float) -> None:
    elapsed = min(time - clock[SAMPLED], SLOWEST_PERIOD)
    if not elapsed > 0:
        return
    clock[SAMPLED] = time
    timeout = max(MISSED_PERIODS * clock[PERIOD], SHORTEST_TIMEOUT)
    live = clock[PERIOD] > 0 and time - clock[ARRIVED] < timeout
    # The sender's clock may differ from the robot's: never extrapolate far on its word.
    age = time - clock[STAMP]
    if abs(clock[ARRIVED] - clock[STAMP]) > timeout:
        age = time - clock[ARRIVED]
    steps = math.ceil(elapsed / SUBSTEP)
    dt = elapsed / steps
    for joint in range(state.shape[1]):
        for left in range(steps - 1, -1, -1):
            _follow(state[:, joint], limits[:, joint], live, age - left * dt, dt)


class Stream:
    """Follows set-points, starting from `state`, (3, joints), at `time`.

    When they stop, it comes to rest at the last one.
    """

    def __init__(self, time: float, state: np.ndarray, limits: MotionLimits) -> None:
        self._state = np.zeros((STEPPED + 1, len(limits.joints)))
        self._value = self._state[:3]
        self._value[:], self._state[SETPOINT] = state, state[0]
        self._clock = np.array([time, time - 1e6, time, 0.0])
        self._limits = limits.table
        self._setpoint = np.empty((2, len(limits.joints)))

    @property
    def end(self) -> float:
        """When it is over: not while it moves, or while more set-points are due."""
        moving = np.abs(self._value[1]).max() > AT_REST
        return math.inf if moving else self._clock[ARRIVED] + SLOWEST_PERIOD

    def push(self, stamp: float, position: ArrayLike, velocity: ArrayLike | None = None) -> None:
        """Take a set-point. A NaN position keeps that joint's last; a NaN velocity is estimated."""
        self._setpoint[0] = position
        self._setpoint[1] = np.nan if velocity is None else velocity
        _push(self._state, self._clock, self._limits, stamp, self._setpoint)

    def sample(self, time: float) -> np.ndarray:
        """Return rows of position, velocity and acceleration. The next call reuses the array."""
        _advance(self._state, self._clock, self._limits, time)
        return self._value
