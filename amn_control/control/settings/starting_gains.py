"""PID gains to start from, for effort-commanded joints."""

import numpy as np

BANDWIDTH = 20.0  # rad/s, where delay and coupling allow it
ROTOR_INERTIA = 0.002  # kg m^2 that a geared motor adds, per N m of its effort limit


def pid_gains(masses: np.ndarray, delay: float) -> np.ndarray:
    """Return rows p, i, d that suit every mass matrix in (poses, joints, joints).

    Each joint gets a well-damped loop around its typical inertia. Where it is lightest, d must
    stand the delay (d * delay / inertia < pi / 2). Where it is heaviest, p and d must stand the
    integral (i * inertia < p * d).
    """
    inertia = np.median(masses.diagonal(axis1=1, axis2=2), axis=0)
    lightest, heaviest = 1 / _diagonal_bound(np.linalg.inv(masses)), _diagonal_bound(masses)
    d = np.minimum(1.8 * BANDWIDTH * inertia, 1.2 * lightest / delay)
    p = np.minimum(d * min(BANDWIDTH / 1.8, 0.25 / delay), d**2 / inertia)
    return np.array([p, p * np.minimum(1.08 * p / d, 0.8 * d / heaviest), d])


def _diagonal_bound(matrices: np.ndarray) -> np.ndarray:
    """Return a diagonal matrix's entries, no smaller than any of these, by Gershgorin's discs."""
    scale = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
    return (scale * (np.abs(matrices) / scale[:, None, :]).sum(axis=2)).max(axis=0)
