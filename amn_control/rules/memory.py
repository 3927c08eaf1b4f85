"""Everything that a learning rule remembers, in one type for all rules.

A channel is a group of outputs that learn together: all of them, or one each when the prior
differs between outputs. Arrays that a rule does not use are empty.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from amn_control.jit import inlined, portable
from amn_control.jit.lanes import LANES, aligned_zeros, blocks_for
from amn_control.jit.records import Rows, rows_of

# RLS applies its covariance updates this many at a time.
BATCH = 8
_MAX_POOL = 2**22
_MAX_BYTES = 2**32


class RuleKind(IntEnum):
    LMS = 0
    NLMS = 1
    STOCHASTIC = 2
    RLS = 3
    UD = 4


class Unstable(IntEnum):
    """What LMS does with a sample that breaks its stability bound."""

    REFUSE = 0
    LIMIT = 1
    ALLOW = 2


class RuleSettings:
    """A rule's arguments, as `online.py` describes them. Those that it lacks are 0."""

    kind: RuleKind
    initialise: bool
    unstable: Unstable
    replay: int  # samples relearned in each update
    capacity: int  # samples stored
    budget: int  # functions that get a covariance row
    rate: float
    dead_zone: float  # in the target's unit
    faint: float  # in the unit of the basis values
    half_life: float  # of support
    forgetting: float


class CovarianceState:
    visited: int  # slots in use
    bank: int  # which of the two banks of pending updates is filling
    waiting: int  # updates in that bank
    applied: int  # leading rows of the matrix that already hold the other bank
    spread: float  # phi' P phi of the sample being learned


class ReplayState:
    """Counters that only grow, and are taken modulo their ring's length."""

    oldest: int  # the number of the oldest valid sample
    stored: int  # samples ever stored
    head: int  # the next position in the pool


class Covariance(NamedTuple):
    """A function takes the next slot when first active. Slots within the budget have a row."""

    state: Rows[CovarianceState]  # (channels,)
    slots: np.ndarray  # (channels, size): each function's slot plus one, or 0
    functions: np.ndarray  # (channels, size), by slot
    variances: np.ndarray  # (channels, size), by slot
    matrix: np.ndarray  # (channels, ...): the lower triangle in tiles (RLS), or U and D (UD)
    pending: np.ndarray  # (channels, 2, BATCH, rows): updates not yet in the matrix
    signs: np.ndarray  # (channels, 2, BATCH)
    work: np.ndarray  # (3, rows): phi, P phi and U' phi, by slot
    blocks: np.ndarray  # scratch: the blocks of slots where phi is not zero
    factors: np.ndarray  # scratch: one tile


class Replay(NamedTuple):
    """A ring of the latest samples, whose activations lie in a second ring, the pool."""

    state: Rows[ReplayState]  # (channels,)
    spans: np.ndarray  # (channels, capacity, 2): start in the pool, and count
    targets: np.ndarray  # (channels, capacity, its outputs + 1): last, the step per error
    indices: np.ndarray  # (channels, pool)
    values: np.ndarray  # (channels, pool)


class Memory(NamedTuple):
    settings: Rows[RuleSettings]  # (1,)
    weights: np.ndarray  # (size, outputs)
    prior: np.ndarray  # (channels, size); for RLS and UD, times the initial covariance
    support: np.ndarray  # (channels, size): the sum of |value| times the sample's weight
    errors: np.ndarray  # (outputs,): the latest a priori errors
    covariance: Covariance
    replay: Replay


@portable
def least_squares(settings: RuleSettings) -> bool:
    """Whether the rule keeps a covariance. The others follow the gradient."""
    return settings.kind >= RuleKind.RLS


@inlined
def outputs_of(memory: Memory, channel: int) -> tuple[int, int]:
    """The range of outputs that a channel learns."""
    return (0, len(memory.errors)) if len(memory.prior) == 1 else (channel, channel + 1)


def matrix_length(slots: int) -> int:
    """How many floats of `Covariance.matrix` hold the rows of this many slots."""
    blocks = blocks_for(slots)
    return blocks * (blocks + 1) // 2 * LANES**2


def _lengths(settings: RuleSettings, size: int, max_active: int) -> tuple[int, int, int, int]:
    """For each channel: functions with a variance, with a row, stored samples, and their pool."""
    budget, capacity = min(int(settings.budget), size), int(settings.capacity)
    # A filtered sample is the union of several, so it may have more than max_active functions.
    pool = max(min(capacity * min(size, 2 * max_active), _MAX_POOL), size) if capacity else 0
    return size if least_squares(settings) else 0, budget, capacity, pool


def bytes_needed(
    settings: RuleSettings, size: int, outputs: int, channels: int, max_active: int
) -> int:
    """The most that a Memory's arrays take, once every function is visited, but for scratch."""
    tracked, budget, capacity, pool = _lengths(settings, size, max_active)
    floats = 2 * (size + tracked + BATCH * budget) + matrix_length(budget)
    floats += capacity * (outputs // channels + 3)
    return 8 * size * outputs + channels * (8 * floats + 12 * pool)


def allocate(
    settings: Rows[RuleSettings], prior: np.ndarray, outputs: int, max_active: int
) -> Memory:
    channels, size = prior.shape
    tracked, budget, capacity, pool = _lengths(settings[0], size, max_active)
    rows, width = blocks_for(budget) * LANES, outputs // channels + 1
    if (needed := bytes_needed(settings[0], size, outputs, channels, max_active)) > _MAX_BYTES:
        raise ValueError(
            f"this learner could need {needed / 2**30:.1f} GiB, and the limit is "
            f"{_MAX_BYTES >> 30} GiB: use a smaller basis, budget or replay capacity"
        )
    covariance = Covariance(
        rows_of(CovarianceState, channels),
        np.zeros((channels, tracked), np.uint32),
        np.zeros((channels, tracked), np.uint32),
        np.zeros((channels, tracked)),
        aligned_zeros(channels, matrix_length(budget)),
        aligned_zeros(channels, 2, BATCH, rows),
        np.zeros((channels, 2, BATCH)),
        aligned_zeros(3, rows),
        np.zeros(rows // LANES, np.int64),
        aligned_zeros(BATCH * LANES),
    )
    replay = Replay(
        rows_of(ReplayState, channels),
        np.zeros((channels, capacity, 2), np.int64),
        np.zeros((channels, capacity, width)),
        np.zeros((channels, pool), np.uint32),
        np.zeros((channels, pool)),
    )
    weights, support = np.zeros((size, outputs)), np.zeros((channels, size))
    return Memory(settings, weights, prior, support, np.zeros(outputs), covariance, replay)
