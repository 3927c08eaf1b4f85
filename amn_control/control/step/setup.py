"""Turns settings into the compiled loop's State."""

import math
from collections.abc import Sequence

import numpy as np

from amn_control.control.adapt.delay import set_delay
from amn_control.control.plants import PLANTS, Plant
from amn_control.control.settings.description import JointLimits
from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import JointSettings, Settings, of_joint
from amn_control.control.step.gate import SLEW_TIME
from amn_control.control.step.state import Event, Given, Joint, Limits, Loop, Sighting, State
from amn_control.jit.records import column, rows_of

_BLOCK, _HOP = 0.008, 0.04  # s: between evaluations of the basis, and between samples
_FEWEST_BLOCKS = 3
_LONGEST_DELAY, _LONGEST_DELAY_PERIODS = 0.5, 100
_RISE_TIME = 0.005  # s from zero to the effort limit
_TOLERANCE, _REJOIN_SPEED = 0.05, 0.5  # rad and rad/s
_BRAKING = 10.0  # rad/s^2
_METRES_PER_RADIAN = 0.2  # scales those three for a prismatic joint


def new_state(settings: Settings, limits: Sequence[JointLimits]) -> State:
    count, period = len(limits), 1 / settings["update_rate"]
    loop, joints, given = rows_of(Loop), rows_of(Joint, count), rows_of(Given, count)
    setup, plant = loop[0].setup, PLANTS[settings["command_interface"]]
    # A first-order plant's rate is a difference of measurements, which one step makes too noisy.
    steps = max(round(_BLOCK / period), 1 if plant.jointed else 2)
    blocks = max(round(_HOP / (steps * period)), _FEWEST_BLOCKS)
    setup.plant, setup.period, setup.hop = plant, period, blocks * steps * period
    setup.block_steps, setup.blocks_per_hop = steps, blocks
    setup.joints_per_step = -(-count // (blocks * steps - 1))
    setup.gap = max(5.5 * period, 0.03)
    setup.longest_delay = max(_LONGEST_DELAY, _LONGEST_DELAY_PERIODS * period)
    for joint, name, limit in zip(joints, settings["joints"], limits, strict=True):
        _set_limits(joint.limits, name, limit, plant, of_joint(settings, name))
    column(given, lambda joint: joint.command)[:] = np.nan
    # Twice what is needed, in case states come faster than expected.
    ring = 2 * (round(setup.longest_delay / period) + steps + 4)
    extras = len(settings["model.extra_inputs"])
    state = State(
        loop,
        joints,
        given,
        np.zeros((3, count)),
        np.full(extras, np.nan),
        np.zeros(extras),
        np.array([min(max(0.0, joint.limits.low), joint.limits.high) for joint in joints]),
        rows_of(Sighting, len(Event)),
        np.zeros(ring),
        np.zeros((ring, 2, 2 * count)),
    )
    apply_live(state, settings)
    return state


def apply_live(state: State, settings: Settings) -> None:
    """Check the live settings, and only then apply them."""
    setup, delay = state.loop[0].setup, settings["loop_delay"]
    gains = {name: of_joint(settings, name) for name in settings["joints"]}
    if delay is not None and delay > setup.longest_delay:
        raise ParameterError(f"loop_delay must be at most {setup.longest_delay:g} s, not {delay}")
    if PLANTS[settings["command_interface"]].torque and settings["mode"] == "track":
        for name, own in gains.items():
            if own["gains.p"] == 0:
                raise ParameterError(f"gains.{name}.p must be above 0, or nothing holds the joint")
    for joint, own in zip(state.joints, gains.values(), strict=True):
        limits = joint.limits
        limits.p, limits.i, limits.d = own["gains.p"], own["gains.i"], own["gains.d"]
    setup.can_hold = all(own["gains.p"] for own in gains.values())
    setup.learning, setup.correcting = settings["learning.enabled"], settings["correction.enabled"]
    setup.beside, setup.fixed_delay = settings["mode"] != "track", delay is not None
    if delay is not None:
        set_delay(state.loop[0], delay)


def _set_limits(
    limits: Limits, name: str, urdf: JointLimits, plant: Plant, given: JointSettings
) -> None:
    unit = _METRES_PER_RADIAN if urdf.prismatic else 1.0
    most = urdf.effort if plant.carries_load else urdf.velocity
    low, high = (urdf.lower, urdf.upper) if plant.sets_pose else (-most, most)
    # The URDF's limits bind whatever else is given.
    low = max(_given(given["limits.min"], low), low)
    high = min(_given(given["limits.max"], high), high)
    if not low < high:
        raise ParameterError(f"limits.{name}.min must be below its max, not {low:g} and {high:g}")
    if plant.sets_speed and not low <= 0 <= high:
        raise ParameterError(f"limits.{name}.min and max must allow 0, not {low:g} and {high:g}")
    rate, slew = plant.top_rate * unit, math.inf
    if plant.torque:
        rate, slew = max(-low, high) / _RISE_TIME, max(-low, high) / SLEW_TIME
    elif plant.sets_pose and urdf.velocity < math.inf:
        rate = urdf.velocity
    limits.low, limits.high, limits.rate = low, high, _given(given["limits.rate"], rate)
    limits.slew = min(slew, limits.rate)
    limits.lower, limits.upper = (low, high) if plant.sets_pose else (urdf.lower, urdf.upper)
    limits.cap = _given(given["limits.correction"], -1.0)
    limits.continuous = urdf.continuous and (not plant.sets_pose or high - low == math.inf)
    limits.tolerance = _given(given["limits.error"], _TOLERANCE * unit)
    limits.top_speed, limits.braking, limits.unit = urdf.velocity, _BRAKING * unit, unit
    limits.rejoin_speed = min(_REJOIN_SPEED * unit, 0.5 * urdf.velocity)


def _given(value: float | None, default: float) -> float:
    return default if value is None else value
