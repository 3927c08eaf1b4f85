"""Smooth random motion, which shows the learner many speeds and directions."""

import numpy as np

from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import Path, through

FREQUENCIES = (0.05, 0.45)  # Hz
SINES = 5
FADE_SECONDS = 3.0
KNOT_SPACING = 0.1  # s
RANGE_MARGIN = 0.05  # of the range, kept clear at each end
SPEED_SHARE = 0.25  # of each joint's speed limit
LONGEST = 3600.0  # s


def multisine(
    times: np.ndarray,
    start: np.ndarray,
    centre: np.ndarray,
    reach: np.ndarray,
    seed: int,
    pace: float = 1.0,
) -> np.ndarray:
    """Return (times, 3, joints): from rest at `start`, within `reach` of `centre`, and back.

    Times count from zero, and `pace` scales the frequencies.
    """
    rng = np.random.default_rng(seed)
    wave = np.zeros((3, len(times), len(start)))
    wave[0] = centre - start
    for _ in range(SINES):
        omega = 2 * np.pi * pace * rng.uniform(*FREQUENCIES, len(start))
        angle = times[:, None] * omega + rng.uniform(0, 2 * np.pi, len(start))
        sine, cosine = reach / SINES * np.sin(angle), reach / SINES * np.cos(angle)
        wave += [sine, omega * cosine, -(omega**2) * sine]

    ramp = min(FADE_SECONDS / pace, times[-1] / 2)
    fades = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 0], [0, 0, 0]], dtype=float)[:, :, None]
    knots, kept = np.unique([0, ramp, times[-1] - ramp, times[-1]], return_index=True)
    f, df, ddf = through(knots, fades[kept]).sample_many(times).swapaxes(0, 1)
    q, v, a = wave
    return np.stack([start + f * q, df * q + f * v, ddf * q + 2 * df * v + f * a], axis=1)


def excitation(
    time: float,
    position: np.ndarray,
    limits: MotionLimits,
    seconds: float = 120.0,
    reach: float = 0.4,
    speed: float = 0.5,
    seed: int = 0,
) -> Path:
    """Wander within `reach` of `position`, no faster than `speed`, and come back to rest there.

    The motion keeps clear of the joints' limits. It knows nothing of obstacles.
    """
    if not (1 <= seconds <= LONGEST and 0 < reach < np.inf and speed > 0):
        raise ValueError(f"an excitation lasts 1 to {LONGEST:g} s, with a positive reach and speed")
    span = limits.upper - limits.lower
    margin = RANGE_MARGIN * np.where(np.isfinite(span), span, 0)
    low, high = (
        np.clip(position + side * reach, limits.lower + margin, limits.upper - margin)
        for side in (-1, 1)
    )
    times = np.linspace(0, seconds, int(seconds / KNOT_SPACING) + 1)
    motion = multisine(times, 0 * position, (low + high) / 2 - position, (high - low) / 2, seed)
    # Shrinking the motion towards its start keeps it inside the range.
    allowed = np.minimum(speed, SPEED_SHARE * limits.velocity)
    motion /= np.maximum(1, np.abs(motion[:, 1]).max(axis=0) / allowed)
    motion[:, 0] += position
    return through(time + times, motion)
