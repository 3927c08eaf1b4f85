"""A model laid out for the compiled loop, with the work space that depends on its size.

As in `step/state.py`, only the module that a record names may write it. A target is a joint's
command beyond the nominal one, and every power here is in that unit squared.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from amn_control.bases.table import Table
from amn_control.jit.records import Rows
from amn_control.rules.memory import Memory


class Place:
    """Where a joint's weights are; -1 for what the model lacks. Written by `layout.py`."""

    output: int
    timing: int
    bends: int
    dead_band: int
    nominal: int  # the URDF's gravity torque; its dynamic torque is next
    tilt: int  # the first of two weights for sideways gravity
    first: int  # in `Network.functions`: those that it always uses...
    end: int  # ...and from here on its candidates
    first_candidate: int  # in `Network.candidates`
    end_candidate: int
    continuous: bool
    unit: float  # rad or m that stand for a radian
    peak: float  # the largest target that the saved model had learned


class Sample:
    """A joint's part of the block under way, and of the sample. Written by `windows.py`.

    The guide is the motion that the sample is taken along: the target, or else the measured one.
    """

    measured: float  # how much of the guide is measured, from 0 to 1
    mismatch: float  # position / s: target less measured velocity, smoothed
    mismatch_power: float
    position: float  # of the guide, in the latest step
    velocity: float
    error: float  # position: the guide less the measured one
    block_position: float  # integrals of those over the block
    block_velocity: float
    block_error: float
    first_position: float  # at the block's start
    first_velocity: float
    first_error: float
    error_rate: float  # position / s, over the block
    block_target: float
    block_course: float  # of the learned term
    plain_target: float  # of the window alone
    plain_error: float  # that less its prediction
    target: float  # of the sample
    slope: float  # of the target, per s
    bend: float  # per s^2
    carried_target: float  # what the next sample takes over from this one
    carried_slope: float
    carried_bend: float


class Fit:
    """How well a joint is predicted. Written by `update.py`."""

    power: float  # of the plain target
    precision: float  # that power over the least noise that a sample is taken to have
    noise: float  # the power of recent errors
    unit: float  # of the slope, as the timing weight sees it; 0 until that is learned
    load_unit: float  # the rated load, in the unit of the network's body; 0 until it is known
    updates: float
    prior_power: float  # of recent a priori errors
    posterior_power: float


class Trust:
    """Whether a joint's prediction helps. Written by `gate.py`."""

    trusted: float  # 0 or 1
    vouched: float  # updates for which what the user gave counts as certain
    last_target: float
    last_error: float
    target_swing: float  # the target, high-passed
    error_swing: float
    long_target_power: float  # of those swings, over about ten seconds
    long_error_power: float
    installed: bool  # the gate has seen this model


class Contest:
    """Recent powers with and without the learned term, in one regime. Written by `gate.py`."""

    helped: float
    plain: float
    losing: int  # samples in a row
    harms: bool


class Change:
    """Whether a joint's plant is not what was learned. Written by `changes.py`."""

    usual_noise: float
    usual_plain: float  # the power of the plain error, out of contact
    contact: int  # samples for which something may still be touching it
    tool_mass: float  # kg when the last link's weights were last reopened
    worse_for: int  # samples with more than the usual noise
    reopening: float  # the share of the prior that is being restored; 0 for none
    reopened: int  # functions done so far


class Ripple:
    """The search for a joint's ripple. Written by `ripple.py`."""

    angle: float  # position at the sample before
    samples: int  # in the spectrum
    proposed: int  # the bin that awaits proof, or 0
    forward: complex  # that bin's sums when it was proposed
    backward: complex
    energy: float
    proposed_at: int


class Response:
    """Written by `response.py`."""

    samples: int  # in the rough fit


class Output:
    place: Place
    sample: Sample
    fit: Fit
    trust: Trust
    slow: Contest
    fast: Contest
    change: Change
    ripple: Ripple
    response: Response


class Candidate:
    """A sub-network that is used only while it proves its worth. Written by `growth.py`."""

    first: int  # in `Network.functions`
    end: int
    live: bool
    samples: int  # in this round
    rounds: int  # in a row that called for a change
    without: float  # the summed squared error in this round, without the candidate
    gain: float  # how much less it is with it
    leaving: int  # functions still to be pruned


class Carrier:
    """A joint that carries a branch's last link. Written by `layout.py`."""

    joint: int
    tool: int  # in `Network.tools`
    at: int  # that link's ten functions for this joint, among the body's


class Tool:
    """What a branch's last link holds. Written by `payload.py`."""

    mass: float  # kg, beyond what the model has learned
    x: float  # m: its centre, in the link's frame
    y: float
    z: float
    limit: float  # kg: the most that is believed unannounced
    usual: float  # kg^2: the power of what the observer feels without a change
    weighing: float  # s of motion for which the mass is still being followed
    seconds: float  # for which it has been felt
    start: float  # kg when that began
    expected: float  # kg still to be added, on the strength of a known load
    announced: bool  # the user has said what it holds
    unsettled: float  # s for which it is too unsure to learn with


class Layout:
    """Written by `layout.py`. The table's terms are the body, the lagged one, then the rest."""

    body_terms: int
    first_plain_term: int
    live_terms: int  # those after these are candidates that are not in use
    live_axes: int
    first_body: int  # weight
    first_rate: int  # the weights of the RateOf term
    end_rate: int
    first_lagged: int
    first_derived: int  # signal; -1 if the model uses none
    learned_load: bool  # the load is the body's output, not the URDF's
    survey_length: int  # samples to see before the network is built; 0 if it is


class Active:
    """The functions that are active at the reference. Written by `feedforward.py`."""

    count: int
    earlier: int  # in the step before, kept for a RateOf term


class Window:
    """Written by `windows.py`."""

    step: int  # in the block under way
    seconds: float  # of that block
    blocks: int  # since the last break
    rising: int  # which of the three windows is in its first half; then the falling, the closed
    count: int  # functions active in the latest sample
    orthogonality: float  # of successive samples, from 0 to 1


class Reason(IntEnum):
    """Why the latest sample was or was not learned."""

    WAITING = 0
    LEARNING = 1
    FROZEN = 2
    STILL = 3
    OBSTRUCTED = 4
    TOUCHED = 5
    SURVEYING = 6


class Progress:
    """Written by `update.py`."""

    reason: Reason
    next_joint: int  # to learn the sample
    quarantine: int  # samples still to be left out
    still: int  # samples in a row without motion
    surveyed: float  # samples
    samples: int  # since the last break or quarantine
    sampled: bool  # every joint has had a sample since the last break


class Probe:
    """Written by `response.py`."""

    turn: int  # the column of the inertia that is read next
    rounds: int  # complete readings


class Chore(IntEnum):
    """What the loop leaves to Python."""

    NOTHING = 0
    BUILD = 1  # the survey is complete
    SORT = 2  # a candidate came into use, or went out of it


class Own:
    layout: Layout
    active: Active
    window: Window
    progress: Progress
    probe: Probe
    chore: Chore  # any stage may ask for one


KNOWN_LOADS = 8

# The trails: rows of the work space, each for one motion that the network is evaluated along.
AHEAD, GUIDE, SCRATCH, TRAILS = range(4)
# Two more rows of `indices` and `values`.
SAMPLE, EARLIER, ROWS = range(TRAILS, TRAILS + 3)
# Per joint in a window: the target, its two derivatives, and signals of the guide.
TARGET, SLOPE, BEND, POSITION, VELOCITY, ACCELERATION, FRICTION, BURDEN, SUMS = range(9)
ROUGH = SUMS - VELOCITY + 1  # terms of the rough plant: those from VELOCITY on, and a constant


class Wiring(NamedTuple):
    """How the network is evaluated."""

    table: Table
    sources: np.ndarray  # the signal behind each input of the basis
    owners: np.ndarray  # (size, 2): the range of outputs that each function serves
    lags: np.ndarray  # s, of the Lagged term
    carriers: Rows[Carrier]
    tools: Rows[Tool]
    known: np.ndarray  # (tools, KNOWN_LOADS, 2): masses seen before, and how often
    ripples: np.ndarray  # (joints, RIPPLES): per unit of position; 0 until found
    up: np.ndarray  # (3,)
    signals: np.ndarray  # (TRAILS, signals)
    lagged: np.ndarray  # (TRAILS, 1 + lags, products): the latest values, then each lag's state
    inputs: np.ndarray
    indices: np.ndarray  # (ROWS, room)
    values: np.ndarray
    predicted: np.ndarray  # (TRAILS, outputs)
    levers: np.ndarray  # (carriers,): the torque per kg of payload, at the reference


class Training(NamedTuple):
    """What learning needs beyond that."""

    windows: np.ndarray  # (3, size): each function's integral under the window
    sums: np.ndarray  # (3, SUMS * joints + extra inputs + 1): the same of signals; last, seconds
    functions: np.ndarray  # those that each joint may learn, as `Place` divides them
    carried: np.ndarray  # for each of those: what the next sample takes over from this one
    sampled: np.ndarray  # and its value in the latest sample
    shadow: np.ndarray  # (2, functions): a candidate's trial weights, and their variances
    candidates: Rows[Candidate]
    spectra: np.ndarray  # (joints, 3, bins): complex sums for each direction, and their energy
    inertia: np.ndarray  # (joints, joints): target per acceleration, as the model has it
    damping: np.ndarray  # (joints,): target per velocity
    rough: np.ndarray  # (joints, ROUGH + 2, ROUGH): a covariance, then weights and their gain
    work: np.ndarray  # (2, 2 * joints)
    learned_at: np.ndarray  # the positions and extra inputs of the last sample that was learned
    survey: np.ndarray  # (2, plain signals): mean and summed squared deviation


class Network(NamedTuple):
    own: Rows[Own]  # one
    outputs: Rows[Output]  # by joint
    memory: Memory
    wiring: Wiring
    training: Training
