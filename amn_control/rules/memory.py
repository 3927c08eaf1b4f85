"""Everything that a learning rule remembers, in one type for all rules.

A channel is a group of outputs that learn together: all of them, or one each when the prior
differs between outputs. Arrays that a rule does not use are empty.
"""

from typing import NamedTuple

import numpy as np

from amn_control.jit import inlined
from amn_control.jit.lanes import LANES, aligned_zeros, blocks_for

LMS, NLMS, STOCHASTIC, RLS, UD = range(5)
# What LMS does with a sample that breaks its stability bound.
UNSTABLE = ("refuse", "limit", "allow")
# RLS applies its covariance updates this many at a time.
BATCH = 8

SETTINGS = np.dtype(
    [
        (name, np.int64)
        for name in ("kind", "initialise", "unstable", "replay", "capacity", "budget")
    ]
    + [(name, np.float64) for name in ("rate", "dead_zone", "faint", "half_life", "forgetting")]
)
_COVARIANCE_STATE = np.dtype(
    [(name, np.int64) for name in ("visited", "bank", "waiting", "applied")]
    + [("spread", np.float64)]
)
_REPLAY_STATE = np.dtype([(name, np.int64) for name in ("oldest", "stored", "head")])
_MAX_POOL = 2**22
_MAX_BYTES = 2**32


class Covariance(NamedTuple):
    """A function takes the next slot when first active. Slots within the budget have a row."""

    state: np.ndarray  # (channels,) records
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

    state: np.ndarray  # (channels,) records
    spans: np.ndarray  # (channels, capacity, 2): start in the pool, and count
    targets: np.ndarray  # (channels, capacity, its outputs + 1): last, the step per error
    indices: np.ndarray  # (channels, pool)
    values: np.ndarray  # (channels, pool)


class Memory(NamedTuple):
    settings: np.ndarray  # (1,) record
    weights: np.ndarray  # (size, outputs)
    prior: np.ndarray  # (channels, size); for RLS and UD, times the initial covariance
    support: np.ndarray  # (channels, size): the sum of |value| times the sample's weight
    errors: np.ndarray  # (outputs,): the latest a priori errors
    covariance: Covariance
    replay: Replay


@inlined
def outputs_of(memory: Memory, channel: int) -> tuple[int, int]:
    """The range of outputs that a channel learns."""
    return (0, len(memory.errors)) if len(memory.prior) == 1 else (channel, channel + 1)


def matrix_length(slots: int) -> int:
    """How many floats of `Covariance.matrix` hold the rows of this many slots."""
    blocks = blocks_for(slots)
    return blocks * (blocks + 1) // 2 * LANES**2


def _lengths(settings: np.ndarray, size: int, max_active: int) -> tuple[int, int, int, int]:
    """For each channel: functions with a variance, with a row, stored samples, and their pool."""
    budget, capacity = min(int(settings["budget"][0]), size), int(settings["capacity"][0])
    # A filtered sample is the union of several, so it may have more than max_active functions.
    pool = max(min(capacity * min(size, 2 * max_active), _MAX_POOL), size) if capacity else 0
    return size if settings["kind"][0] >= RLS else 0, budget, capacity, pool


def bytes_needed(
    settings: np.ndarray, size: int, outputs: int, channels: int, max_active: int
) -> int:
    """The most that a Memory's arrays take, once every function is visited, but for scratch."""
    tracked, budget, capacity, pool = _lengths(settings, size, max_active)
    floats = 2 * (size + tracked + BATCH * budget) + matrix_length(budget)
    floats += capacity * (outputs // channels + 3)
    return 8 * size * outputs + channels * (8 * floats + 12 * pool)


def allocate(settings: np.ndarray, prior: np.ndarray, outputs: int, max_active: int) -> Memory:
    channels, size = prior.shape
    tracked, budget, capacity, pool = _lengths(settings, size, max_active)
    rows, width = blocks_for(budget) * LANES, outputs // channels + 1
    if (needed := bytes_needed(settings, size, outputs, channels, max_active)) > _MAX_BYTES:
        raise ValueError(
            f"this learner could need {needed / 2**30:.1f} GiB, and the limit is "
            f"{_MAX_BYTES >> 30} GiB: use a smaller basis, budget or replay capacity"
        )
    covariance = Covariance(
        np.zeros(channels, _COVARIANCE_STATE),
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
        np.zeros(channels, _REPLAY_STATE),
        np.zeros((channels, capacity, 2), np.int64),
        np.zeros((channels, capacity, width)),
        np.zeros((channels, pool), np.uint32),
        np.zeros((channels, pool)),
    )
    weights, support = np.zeros((size, outputs)), np.zeros((channels, size))
    return Memory(settings, weights, prior, support, np.zeros(outputs), covariance, replay)
