"""What the controller reports about itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Telemetry(NamedTuple):
    """Per-joint values of the latest step. The arrays are views that every step overwrites."""

    error: np.ndarray
    feedback: np.ndarray
    learned: np.ndarray
    prediction_error: np.ndarray


@dataclass(frozen=True)
class Status:
    """A summary for diagnostics."""

    learning: str  # "learning", or why not
    warnings: tuple[str, ...]  # what went wrong in the last few seconds, each with its cause
    advice: tuple[str, ...]
    figures: dict[str, float]  # by readable name: delay, error trend, basis counts, covariance...
