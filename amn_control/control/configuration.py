"""Turns settings into the compiled loop's State."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from amn_control.control.correction import SLEW_TIME
from amn_control.control.network import FIRST_ORDER
from amn_control.control.plants import INTERFACES
from amn_control.control.settings.description import JointLimits
from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import Settings
from amn_control.control.state import EVENTS, JOINT, LOOP, State

_BLOCK, _HOP = 0.008, 0.04  # s: between evaluations of the basis, and between samples
_FEWEST_BLOCKS = 3
_LONGEST_DELAY, _LONGEST_DELAY_PERIODS = 0.5, 100
_RISE_TIME = 0.005  # s from zero to the effort limit
_TOLERANCE, _REJOIN_SPEED = 0.05, 0.5  # rad and rad/s
_METRES_PER_RADIAN = 0.2  # scales those two for a prismatic joint
_TOP_SPEED, _TOP_ACCELERATION = 2 * math.pi, 50.0  # where nothing else is known


def new_state(settings: Settings, limits: Sequence[JointLimits]) -> State:
    count, period = len(limits), 1 / settings["update_rate"]
    loop, joints = np.zeros(1, LOOP), np.zeros(count, JOINT)
    # A first-order plant's rate is a difference of measurements, which one step makes too noisy.
    fewest_steps = 2 if settings["command_interface"] in FIRST_ORDER else 1
    block_steps = max(round(_BLOCK / period), fewest_steps)
    blocks = max(round(_HOP / (block_steps * period)), _FEWEST_BLOCKS)
    longest_delay = max(_LONGEST_DELAY, _LONGEST_DELAY_PERIODS * period)
    loop["interface"] = INTERFACES.index(settings["command_interface"])
    loop["period"], loop["hop"] = period, blocks * block_steps * period
    loop["block_steps"], loop["blocks_per_hop"] = block_steps, blocks
    loop["joints_per_step"] = -(-count // (blocks * block_steps - 1))
    loop["gap"], loop["longest_delay"] = max(5.5 * period, 0.03), longest_delay
    loop["next_joint"] = count
    # A velocity drive's inverse holds one more derivative, so its samples need more smoothing.
    loop["freshness"] = 0.25 if settings["command_interface"] == "velocity" else 1.0
    for joint, name, limit in zip(joints, settings["joints"], limits, strict=True):
        _set_limits(joint, name, limit, settings)
    # Twice what is needed, in case states come faster than expected.
    ring = 2 * (round(longest_delay / period) + block_steps + 4)
    extras = len(settings["model.extra_inputs"])
    state = State(
        loop,
        joints,
        np.full((3, count), np.nan),
        np.zeros((3, count)),
        np.full(extras, np.nan),
        np.zeros(extras),
        np.clip(np.zeros(count), joints["low"], joints["high"]),
        np.zeros((EVENTS, 3), np.int64),
        np.zeros(ring),
        np.zeros((ring, 2, count)),
    )
    apply_live(state, settings)
    return state


def apply_live(state: State, settings: Settings) -> None:
    """Check the live settings, and only then apply them."""
    loop, names, delay = state.loop[0], settings["joints"], settings["loop_delay"]
    gains = {term: [settings.get(f"gains.{name}.{term}") for name in names] for term in "pid"}
    if delay is not None and delay > loop["longest_delay"]:
        raise ParameterError(f"loop_delay must be at most {loop['longest_delay']:g} s, not {delay}")
    if settings["command_interface"] == "effort" and settings["mode"] == "track":
        for name, gain in zip(names, gains["p"], strict=True):
            if gain == 0:
                raise ParameterError(f"gains.{name}.p must be above 0, or nothing holds the joint")
    for term, values in gains.items():
        state.joints[term] = values
    loop["learning"], loop["correcting"] = (
        settings["learning.enabled"],
        settings["correction.enabled"],
    )
    loop["beside"], loop["fixed_delay"] = settings["mode"] != "track", delay is not None
    if delay is not None:
        loop["delay"] = delay


def _set_limits(joint: np.void, name: str, limit: JointLimits, settings: Settings) -> None:
    unit = _METRES_PER_RADIAN if limit.prismatic else 1.0
    interface = settings["command_interface"]
    low, high = {
        "effort": (-limit.effort, limit.effort),
        "position": (limit.lower, limit.upper),
        "velocity": (-limit.velocity, limit.velocity),
    }.get(interface, (-math.inf, math.inf))

    def given(key: str, default: float) -> float:
        value: Any = settings.get(f"limits.{name}.{key}")
        return default if value is None else value

    # The URDF's limits bind whatever else is given.
    low, high = max(given("min", low), low), min(given("max", high), high)
    if not low < high:
        raise ParameterError(f"limits.{name}.min must be below its max, not {low:g} and {high:g}")
    if interface in ("velocity", "twist") and not low <= 0 <= high:
        raise ParameterError(f"limits.{name}.min and max must allow 0, not {low:g} and {high:g}")
    rate = {
        "effort": max(-low, high) / _RISE_TIME,
        "position": limit.velocity if limit.velocity < math.inf else _TOP_SPEED * unit,
        "velocity": _TOP_ACCELERATION * unit,
    }.get(interface, math.inf)
    joint["low"], joint["high"], joint["rate"] = low, high, given("rate", rate)
    slew = max(-low, high) / SLEW_TIME if interface == "effort" else math.inf
    joint["slew"] = min(slew, joint["rate"])
    joint["lower"], joint["upper"] = (
        (low, high) if interface == "position" else (limit.lower, limit.upper)
    )
    joint["cap"], joint["continuous"] = given("correction", -1.0), limit.continuous
    joint["continuous"] &= interface != "position" or high - low == math.inf
    joint["tolerance"] = given("error", _TOLERANCE * unit)
    joint["rejoin_speed"] = min(_REJOIN_SPEED * unit, 0.5 * limit.velocity)
