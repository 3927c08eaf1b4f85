"""What the compiled loop keeps from step to step, whatever the network."""

from typing import NamedTuple

import numpy as np

from amn_control.jit import inlined

EFFORT, POSITION, VELOCITY, TWIST, PROCESS = range(5)
# Why the latest sample was or was not learned.
WAITING, LEARNING, FROZEN, STILL, OBSTRUCTED, SURPRISED, SURVEYING = range(7)
# Events. Each is remembered with its step and its joint.
NOT_FINITE, WILD, STAMP, GAP, BAD_REFERENCE, BLOCKED = range(6)
HARMFUL, MISTAKEN, UNSURE, CHANGED, EVENTS = range(6, 11)
# Rows of State.given.
GIVEN_POSITION, GIVEN_VELOCITY, GIVEN_COMMAND = range(3)


def record(floats: str, ints: str = "", flags: str = "") -> np.dtype:
    groups = ((floats, np.float64), (ints, np.int64), (flags, np.bool_))
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()], align=True)


LOOP = record(
    # Settings; the clock; the delay; the block of steps under way.
    "period hop freshness gap longest_delay  time dt  delay  block_time",
    "interface block_steps blocks_per_hop joints_per_step"
    " steps accepted rejected agreeing stale breaks  head stored"
    " block_step blocks next_joint reason",
    "learning correcting fixed_delay beside  fresh restarted commanding taking_over",
)
JOINT = record(
    "p i d  low high rate slew cap lower upper tolerance rejoin_speed"  # settings
    " position velocity turns last_position last_velocity"  # sensing
    " estimate estimate_velocity estimate_acceleration suspect jitter velocity_jitter"
    " wanted wanted_velocity wanted_acceleration jerk"  # the reference as given
    " target target_velocity target_acceleration  offset offset_velocity withheld"  # as governed
    " usual_error anchor anchor_error anchor_integral stalled_for debt probe"
    " error integral feedback correction command steady need"  # the law
    " forward lagged carry share confidence peak prediction_error"  # the learned term
    " effect_low effect_mean rest_low rest_mean effect_power rest_power"
    " error_power plain_error_power plain_samples benched_for bench  recent_error settled_error"
    " block_position block_velocity block_first_position block_first_velocity",
    flags="continuous blocked strained saturated was_saturated",
)


class State(NamedTuple):
    loop: np.ndarray  # (1,) LOOP
    joints: np.ndarray  # (joints,) JOINT
    given: np.ndarray  # (3, joints): position, velocity, and a nominal or observed command
    reference: np.ndarray  # (3, joints)
    extra: np.ndarray  # the extra inputs as given
    known_extra: np.ndarray  # their latest finite values
    out: np.ndarray  # (joints,): the command
    events: np.ndarray  # (EVENTS, 3): how often, the latest step, its joint
    times: np.ndarray  # a ring of the times of past commands
    history: np.ndarray  # (ring, 2, joints): each command, and the integral of those before


@inlined
def note(state: State, event: int, joint: int) -> None:
    entry = state.events[event]
    entry[0], entry[1], entry[2] = entry[0] + 1, state.loop[0].steps, joint


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def blend(dt: float, time_constant: float) -> float:
    """The gain of a first-order low-pass filter, stable for any step."""
    return dt / (dt + time_constant)


@inlined
def wrap(angle: float) -> float:
    return angle - 2.0 * np.pi * np.rint(angle / (2.0 * np.pi))


@inlined
def nominal_of(interface: int, position: float, velocity: float) -> float:
    """The command that a perfect drive would need."""
    if interface == VELOCITY:
        return velocity
    return position if interface in (POSITION, TWIST) else 0.0
