"""What the compiled loop keeps from step to step, whatever the network.

Each stage has a record, which any stage may read and only the module that it names may write.
Positions are in rad or m; "command" is the unit of the interface's command.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from amn_control.control.plants import Plant
from amn_control.jit import inlined
from amn_control.jit.records import Rows


class Setup:
    """The settings of the whole loop. Written by `setup.py`."""

    plant: Plant
    period: float  # s between states, as expected
    gap: float  # s: a longer wait for a state is a break in the stream
    hop: float  # s between training samples
    block_steps: int  # steps that are averaged for one evaluation of the basis
    blocks_per_hop: int
    joints_per_step: int  # that learn in one step
    longest_delay: float  # s
    fixed_delay: bool  # the user gave the delay
    learning: bool
    correcting: bool
    beside: bool  # another controller supplies the nominal command
    can_hold: bool  # every joint has a proportional gain


class Limits:
    """One joint's gains and limits. Written by `setup.py`."""

    p: float  # command / position
    i: float  # command / (position s)
    d: float  # command s / position
    low: float  # command
    high: float
    rate: float  # command / s
    slew: float  # command / s, for reference steps and the correction
    cap: float  # command: the largest correction, or negative to derive it
    lower: float  # position
    upper: float
    tolerance: float  # position: the error that counts as large
    rejoin_speed: float  # position / s, at which the joint glides back to its reference
    top_speed: float  # position / s: the URDF's limit
    braking: float  # position / s^2, in a stop
    unit: float  # position that stands for a radian
    continuous: bool  # the position wraps at ±π


class Clock:
    """The stream of states. Written by `sensing.py`."""

    time: float  # s: the latest usable stamp
    dt: float  # s since the state before; 0 while the stamps stand
    steps: int  # states given
    accepted: int  # states used
    rejected: int  # states dropped in a row
    agreeing: int  # of those, how many in a row tell the same story
    stale: int  # stamps in a row that did not advance
    breaks: int  # breaks in a row while commanding
    slow: int  # states in a row that came far later than expected
    restarted: bool  # this state follows a break, so nothing can be differenced across it


class Sensed:
    """One joint's screened state. Written by `readings.py`."""

    position: float  # unwrapped, if the joint is continuous
    velocity: float  # measured, or else estimated
    turns: float  # position less the driver's own reading
    last_position: float  # of the state before
    last_velocity: float
    estimate: float  # position, of the filter that estimates the velocity
    estimate_velocity: float
    estimate_acceleration: float
    jitter: float  # position: the mean miss of a prediction from the state before
    velocity_jitter: float  # position / s: the mean change between states
    reading: float  # the latest position as the driver gave it
    reported: float  # and its velocity
    moved: float  # position, between the last two readings
    resolution: float  # the smallest such move so far
    flutter: float  # the share of moves that turn round
    lively: bool  # the same reading cannot come again, unless it is old
    swift: bool  # it moved too far in the last step to stop dead
    repeating: float  # s for which the reading has been the same
    coasted: float  # s for which the position has been reckoned instead
    travel: float  # position: recent motion by the readings
    reported_travel: float  # and by the reported velocity
    doubts: int  # comparisons that must agree before the reported velocity is used again


class Target:
    """What one joint tracks: target = wanted - offset. Written by `governor.py`."""

    wanted: float  # position: the reference as given
    wanted_velocity: float
    wanted_acceleration: float
    jerk: float  # of the reference, filtered
    step: float  # position: how far the target jumped in this step
    usual_step: float  # the mean size of that
    rejoined: bool  # the target was moved to the joint in this step
    allowance: float  # position: the jump that may pass without a glide
    offset: float  # position: what the target still has to glide
    offset_velocity: float
    position: float
    velocity: float
    acceleration: float
    error: float  # position less the sensed one


class Stall:
    """Whether one joint is held back. Written by `governor.py`."""

    usual_error: float  # position: sag and lag
    anchor: float  # position at which the joint was last seen to move
    anchor_error: float  # the usual error at that time
    anchor_integral: float  # command: the integral at that time
    seconds: float  # since then
    owed: float  # position: the integral of a velocity command since then
    probe: float  # position / s: the velocity command for a blocked joint
    was_saturated: bool
    strained: bool  # far from its target, and stalled or saturated
    blocked: bool  # it only leans on the obstacle


class Range:
    """Speeds that were lately asked for."""

    low: float
    high: float


class Watch:
    """Whether one joint behaves. Written by `watch.py`."""

    seconds: float  # since the start
    speed: float  # position / s, smoothed; a base's is its measurement
    asked: Range  # by the target
    commanded: Range
    calm: bool
    proof: float  # 1 or more once the joint is known to obey
    stray: float  # position: motion away from the target that nobody asked for
    farthest: float  # of a process's stray
    adrift_for: float  # s near that
    swings: int  # in a run
    swing: float  # position / s: the peak of the latest, with its sign
    last_swing: float  # the size of the one before
    earlier_swing: float  # and of the one before that, to the same side
    pause: float  # s since the latest began
    level: float  # position / s: the last that a runaway has passed
    doubling: float  # s since then
    last_doubling: float
    quick: int  # doublings in a row that did not slow down
    reversal: float  # position / s at which the joint was found to act in reverse
    waited: float  # s for which the target has moved and the reading has not
    missed: float  # position: how far it has moved
    push: float  # command: the feedback when the reading last changed


class Cause(IntEnum):
    """Why the controller has stopped."""

    RUNNING = 0
    REQUESTED = 1
    FROZEN = 2
    SLOW_STATES = 3
    RINGING = 4
    REVERSED = 5
    TOO_FAST = 6
    STRAYED = 7
    REFERENCE_TOO_FAST = 8


class Halt:
    """The stop. Written by `halt.py`."""

    cause: Cause
    joint: int  # that showed it
    anchored: bool  # each joint has its Hold
    seconds: float  # since then
    duration: float  # s of braking
    softened_for: float  # s since the gains were last lowered
    softening: float  # the share of the loop's bandwidth that was given up, from 0 to 1


class Hold:
    """One joint in a stop. Written by `halt.py`."""

    origin: float  # position where braking began
    speed: float  # position / s at that time
    reversed: bool  # its feedback is turned round
    mark: float  # position at which a servo was last seen to move
    still: float  # s since then
    eased: float  # position by which its command has come nearer since then
    slack: float  # position: the distance from its command that a load explains


class Forward:
    """The network's output for one joint. Written by `feedforward.py`."""

    value: float  # command
    linear: float  # command: the weights times the active functions
    course: float  # command: the sum of the value's changes, without those that learning made
    jump: float  # command: how far a step of the target has just moved the value
    usable: bool
    lagged: float  # command: the raw output, through this joint's own lag


class Gate:
    """How much of the network's output one joint gets. Written by `gate.py`."""

    correction: float  # command: share * forward + carry, capped and rate-limited
    share: float  # from 0 to 1
    carry: float  # command: hides jumps of the weights, and decays
    doubt: float  # the prediction's recent variance over the target's
    confidence: float  # from 0 to 1, by the prediction's variance
    peak: float  # command: the largest that was learned from, beyond what the motion allows
    pace: float  # position / s: the target's recent speed
    on_probation: bool  # a saved model was applied from the first command
    # Beside another controller that holds a load:
    error_power: float  # position^2: recent tracking error
    plain_error_power: float  # the same without a correction
    plain_seconds: float  # for which that was seen
    benched_for: float  # s until the correction may return
    bench: float  # s: the length of the latest such spell


class Observer:
    """One joint's unexplained load. Written by `observer.py`."""

    load: float  # command
    usual: float  # command: the load before the payload last changed
    unexplained: float  # command: what is still missing from that, smoothed
    error: float  # position, in the step before
    error_rate: float  # position / s
    change: float  # of that rate, in this step
    caution: float  # the share of the bandwidth that was given up
    bias: float  # position / s: of the driver's velocity
    mean_error: float  # position
    side: float  # of the latest swing of what is unexplained
    swings: int  # in quick succession
    pause: float  # s since the latest
    known: bool  # the step before can be differenced
    active: bool


class Pid:
    """One joint's feedback and command. Written by `pid.py`."""

    integral: float  # command
    withheld: float  # command: what a reference step has yet to add through p
    feedback: float  # command
    command: float
    steady: float  # command: its smoothed part that is neither nominal nor learned
    lasting: float  # command: the same, smoothed for longer than the joint can swing
    resting: float  # command: all beyond the nominal one, when last at rest
    rested: bool  # that is known
    need: float  # command: the largest that good tracking has taken
    saturated: bool


class Score:
    """One joint's mean squared error, for the diagnostics. Written by `law.py`."""

    recent: float
    settled: float


class Prediction:
    """Written by `adapt/update.py`."""

    error: float  # command: one joint's latest a priori error


class Duty:
    """Who commands the plant. Written by `loop.py`."""

    commanding: bool  # the plant's present command is our last one
    taking_over: bool  # the next command goes on from another controller's
    braking_time: float  # s for which the latest blind command still changes
    guided: bool  # the latest step has a target that the plant was meant to follow
    unlearned: bool  # the latest step has yet to be learned from


class Timing:
    """Written by `adapt/delay.py`."""

    delay: float  # s from a state to its command taking effect


class Ring:
    """The place in `State.times` and `State.history`. Written by `adapt/history.py`."""

    head: int  # the latest entry
    stored: int  # entries in an unbroken run


class Loop:
    setup: Setup
    clock: Clock
    duty: Duty
    halt: Halt
    timing: Timing
    ring: Ring


class Joint:
    limits: Limits
    sensed: Sensed
    target: Target
    stall: Stall
    watch: Watch
    hold: Hold
    forward: Forward
    gate: Gate
    pid: Pid
    observer: Observer
    score: Score
    prediction: Prediction


class Given:
    """What the caller passed for one joint, unchecked."""

    position: float
    velocity: float
    command: float  # another controller's
    suspect: float  # the latest position that the screen did not believe


class Event(IntEnum):
    """What the diagnostics warn of."""

    NOT_FINITE = 0
    WILD = 1
    STAMP = 2
    GAP = 3
    BAD_REFERENCE = 4
    BLOCKED = 5
    HARMFUL = 6
    MISTAKEN = 7
    UNSURE = 8
    CHANGED = 9
    TOUCHED = 10


class Sighting:
    """The latest occurrence of an Event."""

    step: int  # 0 for never
    joint: int


class State(NamedTuple):
    loop: Rows[Loop]  # one
    joints: Rows[Joint]
    given: Rows[Given]
    reference: np.ndarray  # (3, joints): position, velocity and acceleration, unchecked
    extra: np.ndarray  # the extra inputs as given
    known_extra: np.ndarray  # their latest finite values
    out: np.ndarray  # (joints,): the command
    events: Rows[Sighting]  # by Event
    times: np.ndarray  # a ring of the times of past commands
    history: np.ndarray  # (ring, 2, 2 * joints): commands, then courses; and their integrals


@inlined
def note(state: State, event: Event, joint: int) -> None:
    sighting = state.events[event.value]
    sighting.step, sighting.joint = state.loop[0].clock.steps, joint
