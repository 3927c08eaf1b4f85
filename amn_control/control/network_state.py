"""A model laid out for the compiled loop, with the work space that depends on its size."""

from typing import NamedTuple

import numpy as np

from amn_control.bases.table import Table
from amn_control.control.state import record
from amn_control.rules.memory import Memory

# What a saved model knows of each output's signal, beside its weights.
CALIBRATION = (
    "power",
    "noise",
    "usual_noise",
    "precision",
    "unit",
    "peak",
    "updates",
    "trusted",
    "vouched",
)
OUTPUT = record(
    " ".join(CALIBRATION) + " target slope bend last_target last_error"
    " target_swing error_swing target_power error_power long_target_power long_error_power"
    " prior_power posterior_power reopening reversal_noise kept_power kept_peak kept_noise",
    "output timing bends dead_band surprises opposed worse_for reopened",
    "reopens_all reversing stuck",
)
NETWORK = record(
    "orthogonality survey_count",
    "reference_count sample_count rising survey_length first_load"
    " quarantine checkpoints calm fitting chore",
    "sampled installed troubled",
)


class Network(NamedTuple):
    """Joint j learns output `outputs[j].output`. Signals are q, qd, qdd of all joints, extras."""

    table: Table
    load_table: Table  # of the RateOf term, whose weights start at `first_load` unless that is -1
    memory: Memory
    own: np.ndarray  # (1,) NETWORK
    outputs: np.ndarray  # (joints,) OUTPUT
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
# What the loop leaves to Python: see `Keeper`, and the survey in `network.py`.
NOTHING, KEEP, PROPOSE, RESTORE, BUILD = range(5)
AT_REFERENCE, SAMPLE, SCRATCH = range(3)
