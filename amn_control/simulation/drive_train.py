"""A cobot's joint drive: a servo, a motor with Maxwell-slip friction, and an elastic gear.

Angles and speeds are those of the gear's output. Torques and inertias are divided by the joint's
effort limit, so that one `Drive` suits joints of any size. The unit "limit" is that effort.
"""

import math
from dataclasses import dataclass

import numpy as np

from amn_control.jit import compiled, kernel, portable
from amn_control.jit.records import Rows
from amn_control.simulation.arm import INTERFACES

EFFORT, POSITION = INTERFACES.index("effort"), INTERFACES.index("position")

# Friction is a set of sliders on springs, which let go one after another.
SLIDER_TRAVELS = (0.05, 0.15, 0.4, 1.0)  # shares of the presliding distance
SLIDER_SHARES = (0.3, 0.3, 0.25, 0.15)  # shares of the dry friction
SLIDER_DAMPING = 0.002  # s


@dataclass(frozen=True)
class Drive:
    """A drive's constants. The last six are faults, which a sound drive does not have."""

    rotor: float = 0.008  # kg m^2 per N m of limit
    motor_lag: float = 0.0015  # s, of the current loop

    dry: float = 0.03  # limits, sliding without load
    stiction: float = 0.35  # share by which dry friction is larger at rest
    stribeck_speed: float = 0.02  # rad/s over which that share falls by e
    film_lag: float = 0.02  # s by which it follows the speed
    presliding: float = 1.2e-3  # rad, until the last slider lets go
    driving_loss: float = 0.11  # more dry friction per unit of load, when the motor drives it
    backdriving_loss: float = 0.07  # the same, when the load drives the motor
    viscous: float = 0.045  # limits per rad/s, when cold

    warming_time: float = 600.0  # s
    idle_warming: float = 8.0  # K, from the electronics and the brake's coil
    friction_warming: float = 400.0  # K per W lost, times the limit in N m
    thinning: float = 45.0  # K over which viscous friction falls by e

    backlash: float = 2e-4  # rad, from one flank to the other
    soft_stiffness: float = 70.0  # limits per rad, below the knee
    firm_stiffness: float = 110.0  # limits per rad, above it
    knee: float = 0.15  # limits
    hysteresis: float = 0.008  # limits: half the height of the loop of torque over twist
    hysteresis_twist: float = 3e-4  # rad over which that builds up
    gear_damping: float = 0.12  # limits per rad/s
    second_harmonic: float = 1.5e-4  # rad of transmission error, twice per turn of the motor
    fourth_harmonic: float = 4e-5  # rad, four times per turn

    encoder_step: float = 2 * math.pi / 2**15  # rad, on the link
    motor_counts: float = 4096.0  # per turn of the motor; its encoder gives the speed
    speed_lag: float = 0.0015  # s, of the filter on that speed

    position_gain: float = 25.0  # 1/s, of the servo's outer loop
    speed_gain: float = 1.2  # limits per rad/s, of its inner loop
    speed_reset: float = 12.0  # 1/s, of the inner loop's integrator

    tight_spot: float = 0.0  # limits of further dry friction, at its worst
    tight_place: float = 0.3  # rad
    tight_width: float = 0.08  # rad from that place to where it has fallen by e
    cogging: float = 0.0  # limits
    cogging_period: float = 0.17  # rad
    neighbour_drag: float = 0.0  # limits of the weaker joint per rad/s of speed over the next one


class DriveState:
    rated: float  # N m: the limit that the drive was built for
    ratio: float  # turns of the motor per turn of the link
    phase: float  # rad, of the transmission error
    angle: float  # rad, of the motor
    speed: float  # rad/s, of the motor
    torque: float  # limits, of the motor
    counted_angle: float  # rad, as the motor's encoder last read
    sensed_speed: float  # rad/s
    integral: float  # limits, in the servo
    film: float  # 0 at rest, 1 once the lubricant parts the surfaces
    warmth: float  # K above cold
    twist: float  # rad, across the gear
    rubbing: float  # -1 to 1: the share of the hysteresis that acts


@compiled
def advance(
    interface: int,
    drives: Rows[Drive],
    states: Rows[DriveState],
    sliders: np.ndarray,
    effort_limit: np.ndarray,
    command: np.ndarray,
    position: np.ndarray,
    velocity: np.ndarray,
    dt: float,
    link_torque: np.ndarray,
) -> None:
    """Move each motor on by `dt`, and write what its gear does to the link, in N m."""
    for j in range(len(command)):
        drive, state = drives[j], states[j]
        most = effort_limit[j] / state.rated
        if interface == EFFORT:
            wanted = command[j] / state.rated
        elif interface == POSITION:
            seen = drive.encoder_step * np.rint(position[j] / drive.encoder_step)
            wanted = _servo(drive, state, drive.position_gain * (command[j] - seen), most, dt)
        else:
            wanted = _servo(drive, state, command[j], most, dt)
        state.torque += _closing(dt, drive.motor_lag) * (_within(wanted, most) - state.torque)

        error, slope = transmission_error(drive, state)
        load = _gear(drive, state, state.angle + error - position[j], dt)
        friction = _friction(drive, state, sliders[j], load, dt)
        cogging = drive.cogging * math.sin(2 * math.pi * state.angle / drive.cogging_period)
        state.speed += dt * (state.torque - load * (1 + slope) - friction - cogging) / drive.rotor
        state.angle += dt * state.speed
        _sense_speed(drive, state, dt)

        settled = drive.idle_warming + drive.friction_warming * friction * state.speed
        state.warmth += dt / drive.warming_time * (settled - state.warmth)
        link_torque[j] = state.rated * load

    for j in range(len(command) - 1):
        weaker = min(states[j].rated, states[j + 1].rated)
        drag = drives[j].neighbour_drag * weaker * (velocity[j] - velocity[j + 1])
        link_torque[j] -= drag
        link_torque[j + 1] += drag


def preload(drive: Drive, state: DriveState, position: float, load: float) -> None:
    """Wind up a drive at rest, so that it holds `load`, in limits, with its link at `position`."""
    soft = _within(load, drive.knee)
    state.twist = soft / drive.soft_stiffness + (load - soft) / drive.firm_stiffness
    state.twist += np.sign(load) * drive.backlash / 2
    state.torque = state.integral = load
    place_motor(drive, state, position)


def place_motor(drive: Drive, state: DriveState, position: float) -> None:
    """Put the motor where its gear keeps the present twist, with the link at `position`."""
    for _ in range(8):  # the error depends on the angle, but only slightly
        state.angle = position + state.twist - transmission_error(drive, state)[0]
    state.counted_angle = _counted(drive, state)


@portable
def transmission_error(drive: Drive, state: DriveState) -> tuple[float, float]:
    """Return how far an unloaded link leads its motor, in rad, and the slope of that."""
    cycles = 2 * state.ratio
    wave = cycles * state.angle + state.phase
    second, fourth = drive.second_harmonic, drive.fourth_harmonic
    error = second * math.sin(wave) + fourth * math.sin(2 * wave)
    return error, cycles * (second * math.cos(wave) + 2 * fourth * math.cos(2 * wave))


@kernel
def _servo(drive: Drive, state: DriveState, speed: float, most: float, dt: float) -> float:
    push = drive.speed_gain * (speed - state.sensed_speed)
    state.integral = _within(state.integral + dt * drive.speed_reset * push, most)
    return push + state.integral


@kernel
def _gear(drive: Drive, state: DriveState, twist: float, dt: float) -> float:
    """Return the torque that the gear carries."""
    change, state.twist = twist - state.twist, twist
    state.rubbing = _within(state.rubbing + change / drive.hysteresis_twist, 1.0)
    strain = twist - _within(twist, drive.backlash / 2)
    soft = _within(strain, drive.knee / drive.soft_stiffness)
    spring = drive.soft_stiffness * soft + drive.firm_stiffness * (strain - soft)
    return spring + drive.hysteresis * state.rubbing + drive.gear_damping * change / dt


@kernel
def _friction(
    drive: Drive, state: DriveState, sliders: np.ndarray, load: float, dt: float
) -> float:
    grip = 0.0  # -1 to 1: the share of the dry friction that acts
    for i in range(len(SLIDER_TRAVELS)):
        before = sliders[i]
        travel = SLIDER_TRAVELS[i] * drive.presliding
        sliders[i] = _within(before + dt * state.speed / travel, 1.0)
        grip += SLIDER_SHARES[i] * (sliders[i] + SLIDER_DAMPING * (sliders[i] - before) / dt)

    film = 1 - math.exp(-abs(state.speed) / drive.stribeck_speed)
    state.film += _closing(dt, drive.film_lag) * (film - state.film)
    loss = drive.driving_loss if grip * load > 0 else drive.backdriving_loss
    dry = drive.dry + loss * abs(load)
    if drive.tight_spot:
        distance = (state.angle - drive.tight_place) / drive.tight_width
        dry += drive.tight_spot * math.exp(-distance * distance)
    viscous = drive.viscous * math.exp(-state.warmth / drive.thinning)
    return grip * dry * (1 + drive.stiction * (1 - state.film)) + viscous * state.speed


@kernel
def _sense_speed(drive: Drive, state: DriveState, dt: float) -> None:
    counted = _counted(drive, state)
    speed, state.counted_angle = (counted - state.counted_angle) / dt, counted
    state.sensed_speed += _closing(dt, drive.speed_lag) * (speed - state.sensed_speed)


@portable
def _counted(drive: Drive, state: DriveState) -> float:
    step = 2 * math.pi / (drive.motor_counts * state.ratio)
    return step * np.rint(state.angle / step)


@portable
def _within(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


@kernel
def _closing(dt: float, lag: float) -> float:
    """Return the share of its gap that a first-order lag closes in `dt`."""
    return 1 - math.exp(-dt / lag) if lag > 0 else 1.0
