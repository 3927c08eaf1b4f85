"""The rows that a fit works on: a bounded, even sample of a log of any length."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from amn_control.experiments.logs.log import Log
from amn_control.experiments.logs.samples import SMOOTHING_SECONDS, Samples, moving, spread
from amn_control.experiments.logs.table import LogError

_MOST_ROWS = 32_000
_FEWEST_ROWS = 40
_WILD_LEAP = 3.0
# A row slower than this share of the top speed is at rest, and is picked this much less often.
_RESTING_SPEED, _RESTING_WORTH = 0.03, 0.1


def inputs_of(samples: Samples) -> np.ndarray:
    return np.hstack([samples.position, samples.velocity, samples.acceleration])


def output_columns(log: Log) -> list[int]:
    return [log.joints.index(joint) for joint in log.outputs]


def targets_of(log: Log, samples: Samples) -> np.ndarray:
    return getattr(samples, str(log.target))[:, output_columns(log)]


def sampled(log: Log, most: int = _MOST_ROWS) -> tuple[Samples, np.ndarray]:
    """At most `most` evenly spaced rows with nothing missing or wild, and their numbers."""
    kept: list[Samples] = []
    numbers = np.empty(0, int)
    read, complete, stride = 0, 0, 1
    for chunk in log.chunks(progress="Reading"):
        inputs, targets = inputs_of(chunk), targets_of(log, chunk)
        rows = np.flatnonzero(np.isfinite(np.hstack([inputs, targets])).all(axis=1))
        rows = rows[sound_rows(inputs[rows], targets[rows], log.rate)]
        chosen = rows[-complete % stride :: stride]
        kept.append(chunk[chosen])
        numbers = np.append(numbers, read + chosen)
        read, complete = read + len(chunk), complete + len(rows)
        while len(numbers) > most:
            kept, numbers, stride = [Samples.joined(kept)[::2]], numbers[::2], 2 * stride
    if complete < _FEWEST_ROWS:
        raise LogError(
            f"{log.path} has {complete} rows with every joint's position and {log.target}, and a "
            f"fit needs {_FEWEST_ROWS}. Record for longer, or leave joints out with --joints"
        )
    return Samples.joined(kept), numbers


def sound_rows(inputs: np.ndarray, targets: np.ndarray, rate: float | None) -> np.ndarray:
    """A mask of the successive rows that no wild sample has touched, nor its derivatives."""
    wild = np.any([_wild(values) for values in (*np.hsplit(inputs, 3), targets)], axis=0)
    reach = max(5, round(SMOOTHING_SECONDS * (rate or 0)))
    return ~maximum_filter1d(wild, 2 * reach + 1)


def _wild(values: np.ndarray) -> np.ndarray:
    """The rows that leap from their neighbours by far more than the signal's whole range."""
    smooth = median_filter(values, (5, 1), mode="mirror")
    ranges = spread(smooth)
    limits = _WILD_LEAP * np.maximum(ranges, 0.1 * ranges.max())
    return (abs(values - smooth) > limits).any(axis=1)


def telling_rows(samples: Samples, most: int) -> np.ndarray:
    """The numbers of at most `most` rows, in order, with few from where the robot rests."""
    speed = np.linalg.norm(samples.velocity, axis=1)
    worth = np.where(speed > _RESTING_SPEED * np.percentile(speed, 99.9), 1, _RESTING_WORTH)
    total = np.cumsum(worth) if worth.sum() >= _FEWEST_ROWS else np.arange(len(worth)) + 1.0
    marks = np.floor(total * min(1, most / total[-1]))
    return np.flatnonzero(np.diff(marks, prepend=0))


def moving_joints(log: Log, samples: Samples) -> dict[int, str]:
    """The names of the joints that move in these rows, by their column."""
    columns = np.flatnonzero(moving(samples.position)).tolist()
    if not columns or not spread(targets_of(log, samples)).any():
        raise LogError(
            f"{log.path} has no motion, or a constant {log.target}, in the rows that hold every "
            f"joint's position and {log.target}: nothing can be learned"
        )
    return {column: log.joints[column] for column in columns}
