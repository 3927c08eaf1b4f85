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
    """Where a joint's weights are; -1 for a term that the model lacks. Written by `layout.py`."""

    output: int
    timing: int
    bends: int
    dead_band: int
    peak: float  # the largest target that the saved model had learned


class Sample:
    """A joint's part of the training sample, and of the next block. Written by `windows.py`."""

    target: float
    slope: float  # of the target, per s
    bend: float  # per s^2
    block_position: float  # the integrals over the block
    block_velocity: float
    first_position: float  # at the block's start
    first_velocity: float


class Fit:
    """How well a joint is predicted. Written by `update.py`."""

    power: float  # of the target
    precision: float  # that power over the least noise that a sample is taken to have
    noise: float  # the power of recent errors
    reversal_noise: float  # the same near zero speed
    unit: float  # of the slope, as the timing weight sees it; 0 until that is learned
    updates: float
    prior_power: float  # of recent a priori errors
    posterior_power: float
    reversing: bool
    stuck: bool


class Trust:
    """Whether a joint's prediction helps. Written by `gate.py`."""

    trusted: float  # 0 or 1
    vouched: float  # updates for which rules that the user gave count as certain
    last_target: float
    last_error: float
    target_swing: float  # the target, high-passed
    error_swing: float
    target_power: float  # of those swings
    error_power: float
    long_target_power: float  # the same over about ten seconds
    long_error_power: float
    opposed: int  # samples in a row in which the feedback fought the correction
    installed: bool  # the gate has seen this model


class Change:
    """Whether a joint's plant has changed. Written by `changes.py`."""

    usual_noise: float
    surprises: int  # outliers in a row
    worse_for: int  # samples with more than the usual noise
    reopening: float  # the share of the prior that is being restored; 0 for none
    reopened: int  # functions done so far
    reopens_all: bool


class Kept:
    """A joint's calibration at the last checkpoint. Written by `checkpoint.py`."""

    power: float
    peak: float
    noise: float


class Output:
    place: Place
    sample: Sample
    fit: Fit
    trust: Trust
    change: Change
    kept: Kept


class Layout:
    """Written by `layout.py`."""

    first_load: int  # where the weights of the RateOf term start, or -1
    survey_length: int  # samples to see before the network is built; 0 if it is


class Active:
    """How many functions are active at the reference. Written by `feedforward.py`."""

    plain: int
    all: int  # with those of the load's rate


class Window:
    """Written by `windows.py`."""

    step: int  # in the block under way
    seconds: float  # of that block
    blocks: int  # since the last break
    rising: int  # which of the two windows is in its first half
    count: int  # functions active in the sample
    orthogonality: float  # of successive samples, from 0 to 1


class Reason(IntEnum):
    """Why the latest sample was or was not learned."""

    WAITING = 0
    LEARNING = 1
    FROZEN = 2
    STILL = 3
    OBSTRUCTED = 4
    SURPRISED = 5
    SURVEYING = 6


class Progress:
    """Written by `update.py`."""

    reason: Reason
    next_joint: int  # to learn the sample
    quarantine: int  # samples still to be left out after an obstruction
    surveyed: float  # samples
    sampled: bool  # every joint has had a sample since the last break


class Chore(IntEnum):
    """What the loop leaves to Python: see `Keeper`, and the survey in `design.py`."""

    NOTHING = 0
    KEEP = 1
    PROPOSE = 2
    RESTORE = 3
    BUILD = 4


class Keeping:
    """Written by `checkpoint.py`."""

    checkpoints: int
    calm: int  # untroubled samples in a row
    fitting: int  # samples in a row that the kept weights explain
    troubled: bool


class Own:
    layout: Layout
    active: Active
    window: Window
    progress: Progress
    keeping: Keeping
    chore: Chore  # any stage may ask for one


class Network(NamedTuple):
    """Signals are q, qd and qdd of all joints, then the extra inputs."""

    table: Table
    load_table: Table  # of the RateOf term
    memory: Memory
    own: Rows[Own]  # one
    outputs: Rows[Output]  # by joint
    sources: np.ndarray  # the signal behind each input of the basis
    volatile: np.ndarray  # (outputs, size): the variance that a change of the plant restores
    checkpoints: np.ndarray  # (2, size, outputs): earlier weights
    signals: np.ndarray
    inputs: np.ndarray
    indices: np.ndarray  # (3, room): active at the reference, in the sample, and scratch
    values: np.ndarray  # (3, size + 1)
    predicted: np.ndarray  # (outputs,)
    block: np.ndarray  # (3, joints): the target of this block and of the last, and its command
    # Two overlapping windows of each function's value, then of what `windows.py` lists.
    windows: np.ndarray  # (2, size)
    window_signals: np.ndarray  # (2, SUMS * joints + signals + 1)
    previous: np.ndarray  # (size,): the last sample
    learned_at: np.ndarray  # the signals of the last sample that was learned
    survey: np.ndarray  # (2, signals): mean and summed squared deviation


# Per joint in a window: the target and its two derivatives.
TARGET, SLOPE, BEND, SUMS = range(4)
AT_REFERENCE, SAMPLE, SCRATCH = range(3)
